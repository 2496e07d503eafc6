//! Lines of a doc as one text, with each placeholder masked as an unknown value.

use rustc_hash::FxHashMap;

use crate::model::value::{UNKNOWN, is_identifier};
use crate::model::{Plan, Span, TextMap};

const LONGEST_PLACEHOLDER: usize = 200;
/// Sixteen markers that have no meaning of their own, and so can number the masks.
const FIRST_DIGIT: u32 = 0xFDE0;

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub text: String,
    pub map: TextMap,
}

#[derive(Debug, Default)]
pub struct Masks {
    /// Mask and placeholder, in the order of their numbers.
    pub pairs: Vec<(String, String)>,
    numbers: FxHashMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Shell,
    /// Here brackets and single braces are never placeholders.
    Json,
}

impl Masks {
    pub fn excerpt(&mut self, text: &str, lines: &[Span], separator: char, language: Language) -> Excerpt {
        let mut excerpt = Excerpt { text: String::new(), map: TextMap::default() };
        for (index, span) in lines.iter().enumerate() {
            excerpt.text.extend((index > 0).then_some(separator));
            excerpt.map.anchor(excerpt.text.len(), span.start);
            let (line, mut copied) = (span.of(text), 0);
            for found in placeholders(line, language) {
                excerpt.text.extend([&line[copied..found.start], self.mask(found.of(line))]);
                excerpt.map.anchor(excerpt.text.len(), span.start + found.end);
                copied = found.end;
            }
            excerpt.text.push_str(&line[copied..]);
        }
        excerpt
    }

    pub fn mask(&mut self, placeholder: &str) -> &str {
        let next = self.pairs.len();
        let number = *self.numbers.entry(placeholder.to_owned()).or_insert(next);
        if number == next {
            let digits = format!("{number:x}");
            let digits = digits.chars().filter_map(|digit| char::from_u32(FIRST_DIGIT + digit.to_digit(16)?));
            self.pairs.push(([UNKNOWN].into_iter().chain(digits).chain([UNKNOWN]).collect(), placeholder.to_owned()));
        }
        &self.pairs[number].0
    }

    /// `text` with its placeholders back.
    pub fn restore(&self, text: &str) -> String {
        unmask(&self.pairs, text)
    }
}

impl Plan {
    /// `text` with a doc's placeholders put back.
    pub fn unmasked(&self, text: &str) -> String {
        unmask(&self.masks, text)
    }
}

fn unmask(pairs: &[(String, String)], mut text: &str) -> String {
    let add = |number: usize, digit: char| {
        let digit = u32::from(digit).checked_sub(FIRST_DIGIT).filter(|digit| *digit < 16)?;
        number.checked_mul(16)?.checked_add(digit as usize)
    };
    let mut restored = String::new();
    while let Some((before, after)) = text.split_once(UNKNOWN) {
        restored.push_str(before);
        let mask = after.split_once(UNKNOWN).filter(|(digits, _)| !digits.is_empty());
        match mask.and_then(|(digits, rest)| Some((pairs.get(digits.chars().try_fold(0, add)?)?, rest))) {
            Some(((_, placeholder), rest)) => {
                restored.push_str(placeholder);
                text = rest;
            }
            None => {
                restored.push(UNKNOWN);
                text = after;
            }
        }
    }
    restored + text
}

fn placeholders(line: &str, language: Language) -> Vec<Span> {
    let (mut found, mut quote) = (Vec::<Span>::new(), None);
    let is_markup = line.contains("</");
    // As in `xargs -I{name}`.
    let has_own_braces = line.contains("-I");
    for (at, character) in line.char_indices() {
        if found.last().is_some_and(|last| at < last.end) {
            continue;
        }
        let (before, rest) = line.split_at(at);
        let rest = || &rest[..rest.char_indices().nth(LONGEST_PLACEHOLDER).map_or(rest.len(), |(end, _)| end)];
        let length = match character {
            '\'' | '"' if quote.is_none_or(|open| open == character) => {
                quote = quote.xor(Some(character));
                None
            }
            '<' if !before.ends_with('<') && (!is_markup || quote.is_none()) => angled(rest()),
            '$' | '{' if rest().trim_start_matches('$').starts_with("{{") => rest().find("}}").map(|end| end + 2),
            '|' => substitution(rest()),
            '…' if quote.is_none() => Some(character.len_utf8()),
            _ if language == Language::Json || quote == Some('\'') => None,
            '{' if !before.ends_with(['$', '%', '@', '^']) && !has_own_braces => braced(rest()),
            '[' if quote.is_none() && (before.is_empty() || before.ends_with([' ', '=', '/', '-', '@', ':'])) => {
                bracketed(rest())
            }
            _ => None,
        };
        found.extend(length.map(|length| Span::new(at, at + length)));
    }
    found
}

/// The length of `<name>` or `<<name>>`, unless it is a pair of redirections such as `<in >out`.
fn angled(text: &str) -> Option<usize> {
    let brackets = if text.starts_with("<<") { 2 } else { 1 };
    let mut depth = 0;
    let end = text.find(|character| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth == 0
    })?;
    let (name, after) = (text.get(brackets..end + 1 - brackets)?, &text[end + 1..]);
    let is_padded = name.starts_with(' ') || name.ends_with(' ');
    // A redirection needs a target, and has one after its `>`.
    if after.trim_start().is_empty() || after.trim_start().starts_with(['|', ';', '"', '\'', ')']) {
        return (name.contains(char::is_alphanumeric) && !name.starts_with('(') && !name.contains(['"', ';']))
            .then_some(end + 1);
    }
    let is_shell = name.contains(['"', ';', '&', '$', '`'])
        || name.contains(" | ") && name.contains(" -")
        || name.ends_with(" 2")
        || name.ends_with(" 1");
    let is_name = name.starts_with(|first: char| first.is_alphanumeric() || "_./#".contains(first));
    (is_name && !is_padded && !is_shell && (brackets == 1 || text[..=end].ends_with(">>"))).then_some(end + 1)
}

/// The length of `|NAME|`, which reStructuredText fills in.
fn substitution(text: &str) -> Option<usize> {
    let (name, _) = text[1..].split_once('|')?;
    (name.len() > 2 && is_identifier(name) && !name.contains(char::is_lowercase)).then_some(name.len() + 2)
}

fn braced(text: &str) -> Option<usize> {
    let name = text.get(1..text.find('}')?)?;
    (name.len() > 1 && is_identifier(&name.replace('-', "_"))).then_some(name.len() + 2)
}

/// The length of `[some name]`. A class of characters has no run of four letters.
fn bracketed(text: &str) -> Option<usize> {
    let name = text.get(1..text.find(']')?)?;
    let is_words = name.starts_with(char::is_alphabetic)
        && name.chars().all(|character| character.is_alphanumeric() || " _-|.".contains(character));
    (is_words && name.split([' ', '_', '-', '|']).any(|word| word.len() > 3)).then_some(name.len() + 2)
}
