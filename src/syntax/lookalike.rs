//! Characters that only look like those of a command or a data format.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Quote,
    /// It is also an arrow, or the sign for inches or minutes.
    ForeignQuote,
    Dash,
    Hyphen,
    Space,
    Invisible,
    /// Invisible, but a part of some scripts and of emoji.
    Joiner,
    LineBreak,
    /// Full-width, or an ellipsis.
    Punctuation,
    /// It opens a terminal's colour code.
    Escape,
}

/// A character that editors and chat programs put in. It displays as its name and code.
#[derive(Clone, Copy, Debug)]
pub struct Lookalike {
    pub character: char,
    pub kind: Kind,
    /// What was typed or meant.
    pub plain: &'static str,
    name: &'static str,
}

/// The characters of U+FF01 to U+FF5E.
const PRINTABLE: &str =
    r##"!"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstuvwxyz{|}~"##;

pub fn lookalike(character: char) -> Option<Lookalike> {
    let (kind, name, plain) = match character {
        ' '..='~' => return None,
        '“' | '”' | '„' | '‟' | '＂' => (Kind::Quote, "a typographic double quote", "\""),
        '‘' | '’' | '‚' | '‛' | '＇' => (Kind::Quote, "a typographic single quote", "'"),
        '«' | '»' | '″' => (Kind::ForeignQuote, "a typographic double quote", "\""),
        '′' | '´' => (Kind::ForeignQuote, "a typographic single quote", "'"),
        '–' | '‒' => (Kind::Dash, "an en dash", "-"),
        '—' | '―' => (Kind::Dash, "an em dash", "--"),
        '−' => (Kind::Dash, "a minus sign", "-"),
        '－' | '﹣' => (Kind::Dash, "a full-width hyphen", "-"),
        '‐' | '‑' => (Kind::Hyphen, "a typographic hyphen", "-"),
        '\u{A0}' | '\u{202F}' | '\u{2007}' => (Kind::Space, "a non-breaking space", " "),
        '\u{2000}'..='\u{200A}' | '\u{205F}' | '\u{1680}' | '\u{3000}' => (Kind::Space, "a typographic space", " "),
        '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' => {
            (Kind::Invisible, "an invisible character", "")
        }
        '\u{FEFF}' | '\u{AD}' | '\u{61C}' | '\u{180E}' | '\u{1A}' => (Kind::Invisible, "an invisible character", ""),
        '\u{200C}' | '\u{200D}' | '\u{34F}' | '\u{FE00}'..='\u{FE0F}' => (Kind::Joiner, "an invisible character", ""),
        '\r' => (Kind::LineBreak, "a carriage return", "\n"),
        '\u{B}' | '\u{C}' | '\u{85}' | '\u{2028}' | '\u{2029}' => (Kind::LineBreak, "a line separator", "\n"),
        '…' => (Kind::Punctuation, "an ellipsis", "..."),
        '\u{FF01}'..='\u{FF5E}' => {
            let at = character as usize - 0xFF01;
            (Kind::Punctuation, "a full-width character", PRINTABLE.get(at..=at)?)
        }
        '\u{1B}' => (Kind::Escape, "a terminal's escape character", ""),
        _ => return None,
    };
    Some(Lookalike { character, kind, plain, name })
}

impl fmt::Display for Lookalike {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (U+{:04X})", self.name, u32::from(self.character))
    }
}

pub fn first(text: &str) -> Option<Lookalike> {
    text.chars().find_map(lookalike)
}

/// `text` as it would be without them.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    text.chars().for_each(|character| match lookalike(character) {
        Some(found) => plain.push_str(found.plain),
        None => plain.push(character),
    });
    plain
}

/// The text inside typographic quotes that enclose all of `text`.
pub fn enclosed(text: &str) -> Option<&str> {
    let quote = |character| lookalike(character).filter(|found| found.kind == Kind::Quote).map(|found| found.plain);
    let mut characters = text.chars();
    let (open, close) = (quote(characters.next()?)?, quote(characters.next_back()?)?);
    let inside = characters.as_str();
    (open == close && !inside.contains(|character| quote(character) == Some(open))).then_some(inside)
}

/// Words for the end of an error about `line`, if a pasted character may have caused it.
pub fn hint(line: &str) -> String {
    first(line.trim_end_matches(['\r', '\n'])).map(|found| format!("; the line holds {found}")).unwrap_or_default()
}
