//! Placeholders that a model left for someone else to fill in.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::interp::Source;
use crate::model::{Finding, Place, Severity, Span};
use crate::syntax::{Command, CommandKind, Part, PartKind, Quoting, RedirectKind, Script, Visitor, Word, walk};

/// Says whether it found one.
pub fn check(step: usize, text: &str, source: Option<&Rc<Source>>, out: &mut Vec<Finding>) -> bool {
    let opens_name = |at: usize| text.as_bytes().get(at + 1).is_some_and(|next| *next != b'}');
    if !memchr::memchr2_iter(b'<', b'{', text.as_bytes()).any(opens_name) {
        return false;
    }
    let (closed, markers) = (names_after(text, &["</"], '>'), names_after(text, &["-I{", "-I {"], '}'));
    let mut search = Search { text, closed, markers, program: "", found: Vec::new(), in_text: Vec::new() };
    match source {
        Some(source) => walk(&source.script, &mut search),
        // `<name>` at the end of a command is a syntax error, which would be the less useful thing to say.
        None => {
            search.found.extend(enclosed(text, '<', '>').filter(|span| !search.closed.contains(inside(span.of(text)))))
        }
    }
    for span in search.found.iter().take(super::MOST_FINDINGS + 1) {
        let message = format!("`{}` is a placeholder that was never filled in.", span.of(text));
        out.push(Finding::new("unfilled-placeholder", Severity::Error, Place::Step(step, *span), message));
    }
    for span in search.in_text.iter().take(super::MOST_FINDINGS + 1) {
        let message = format!("`{}` looks like a placeholder that was never filled in.", span.of(text));
        out.push(Finding::new("unfilled-placeholder", Severity::Warning, Place::Step(step, *span), message));
    }
    !search.found.is_empty()
}

/// Each `<name>` or `{name}`, with its brackets.
fn enclosed(text: &str, open: char, close: char) -> impl Iterator<Item = Span> {
    text.match_indices(open).filter_map(move |(start, _)| {
        let rest = &text[start + 1..];
        let length =
            rest.bytes().take(64).take_while(|byte| byte.is_ascii_alphanumeric() || b"_-. ".contains(byte)).count();
        let (name, after) = rest.split_at(length);
        let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic()) && !name.ends_with(' ');
        (is_name && after.starts_with(close) && !text[..start].ends_with(open))
            .then(|| Span::new(start, start + length + 2))
    })
}

/// The names that stand between one of `openers` and `close`.
fn names_after<'t>(text: &'t str, openers: &[&str], close: char) -> FxHashSet<&'t str> {
    let rests = openers
        .iter()
        .filter(|opener| text.contains(**opener))
        .flat_map(|opener| text.match_indices(opener))
        .map(|(at, opener)| &text[at + opener.len()..]);
    rests.filter_map(|rest| Some(&rest[..rest.char_indices().take(65).find(|(_, next)| *next == close)?.0])).collect()
}

fn inside(bracketed: &str) -> &str {
    &bracketed[1..bracketed.len() - 1]
}

fn is_upper_case(placeholder: &str) -> bool {
    placeholder.len() > 3
        && !placeholder.contains(|character: char| character.is_lowercase() || matches!(character, ' ' | '.'))
}

struct Search<'t> {
    text: &'t str,
    /// Tags that have an end tag, and so are markup.
    closed: FxHashSet<&'t str>,
    /// What `xargs -I` fills in.
    markers: FxHashSet<&'t str>,
    /// The program of the latest simple command.
    program: &'t str,
    found: Vec<Span>,
    /// Those in quoted text, where one may be just what is meant: in a template, or in place of a secret.
    in_text: Vec<Span>,
}

impl Search<'_> {
    fn writes_text(&self) -> bool {
        matches!(self.program, "" | "echo" | "printf" | "sed" | "perl")
    }

    /// Whether the placeholder at `span` of `literal` is what the command looks for or speaks of.
    fn is_mentioned(&self, literal: &str, span: Span) -> bool {
        let before = &literal[..span.start];
        match self.program {
            "grep" | "egrep" | "fgrep" | "rg" | "ag" => true,
            // In the pattern of `s/pattern/text/`, an odd number of its three signs has gone before.
            "sed" | "perl" => {
                let sign = literal.strip_prefix('s').and_then(|rest| rest.chars().next());
                sign.is_some_and(|sign| before.len() < 1024 && before.matches(sign).count() % 3 == 1)
            }
            "git" | "gh" => before.ends_with(' ') && literal[span.end..].starts_with(' '),
            _ => false,
        }
    }
}

impl Visitor for Search<'_> {
    fn command(&mut self, command: &Command) {
        if let CommandKind::Simple { words, .. } = &command.kind {
            self.program = words.iter().map(|word| word.span.of(self.text)).find(|word| *word != "sudo").unwrap_or("");
        }
        for redirect in command.redirects.iter().filter(|redirect| redirect.kind == RedirectKind::Read) {
            let start = redirect.span.start + redirect.span.of(self.text).find('<').unwrap_or(0);
            let rest = Span::new(start, command.span.end).of(self.text);
            let rest = rest.get(..rest.len().min(80)).unwrap_or(rest);
            let Some(span) = enclosed(rest, '<', '>').next().filter(|span| span.start == 0) else { continue };
            // `sort <in>out` is two real redirects.
            if !rest[span.end..].starts_with(char::is_alphanumeric)
                && !span.of(rest).contains(". ")
                && !span.of(rest).ends_with(" 2>")
            {
                self.found.push(Span::new(start, start + span.end));
            }
        }
    }

    fn word(&mut self, word: &Word) {
        for part in &word.parts {
            let PartKind::Literal(literal) = &part.kind else { continue };
            if literal.len() != part.span.len() || !literal.contains(['<', '{']) {
                continue;
            }
            let in_step = |span: Span| Span::new(part.span.start + span.start, part.span.start + span.end);
            let angled = enclosed(literal, '<', '>').filter(|span| {
                let name = span.of(literal);
                let lower = name.to_lowercase();
                ["<your", "<insert", "<replace", "<change"]
                    .iter()
                    .any(|start| lower.starts_with(start) && lower.len() > start.len() + 2)
                    && !self.closed.contains(inside(name))
                    && !self.is_mentioned(literal, *span)
            });
            let angled: Vec<Span> = angled.map(in_step).collect();
            let is_address = literal.split_once("://").is_some_and(|(scheme, rest)| {
                scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !rest.contains(char::is_whitespace)
            }) && !self.writes_text();
            if is_address { &mut self.found } else { &mut self.in_text }.extend(angled);
            // Braces are everyday syntax in quoted code, in git revisions and in formats.
            let is_plain = part.quoting == Quoting::None
                || (part.quoting == Quoting::Double && literal.contains("://") && !literal.contains(' '));
            let braced = enclosed(literal, '{', '}').filter(|span| {
                let name = span.of(literal);
                is_plain
                    && is_upper_case(name)
                    && !literal[..span.start].ends_with(['%', '@', '^', '$'])
                    && !self.markers.contains(inside(name))
                    && !self.is_mentioned(literal, *span)
            });
            let braced: Vec<Span> = braced.map(in_step).collect();
            if self.writes_text() && part.quoting != Quoting::None { &mut self.in_text } else { &mut self.found }
                .extend(braced);
        }
    }

    fn escaped_substitution(&mut self, _part: &Part, _text: &str, _script: &Script) {}
}
