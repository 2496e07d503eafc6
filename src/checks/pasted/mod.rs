//! Characters that an editor or a chat program put in place of the shell's own, and here-documents that never end.

mod dashes;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::MOST_FINDINGS;
use crate::catalog::Trait;
use crate::interp::{Call, Source};
use crate::model::{Edit, Finding, FixKind, Place, Remedy, Severity, Span};
use crate::syntax::lookalike::{self, Kind, Lookalike, lookalike};
use crate::syntax::{self, Command, Part, PartKind, Quoting, Redirect, RedirectKind, Script, Visitor, Word, walk};

const RULE: &str = "lookalike-character";

const LONGEST_RUN: usize = 64;

/// What to make of one character.
#[derive(Clone, Copy)]
enum Treatment {
    Replace(&'static str),
    /// It is wrong, but what was meant is a guess.
    Refuse(Option<&'static str>),
    /// It may be meant.
    Warn(&'static str),
}

fn needs_a_look(text: &str) -> bool {
    // With no early exit, the bytes are compared many at a time.
    let is_odd = |byte| !matches!(byte, b' '..=b'~' | b'\n' | b'\t') | (byte == b'<');
    text.bytes().fold(false, |found, byte| found | is_odd(byte))
}

fn holds_a_space(text: &str) -> bool {
    text.chars().filter_map(lookalike).any(|found| found.kind == Kind::Space)
}

/// Looks at the text of step `step`, and at the shell text inside it that `calls` come from.
pub fn check(step: usize, source: &Rc<Source>, calls: &[Call<'_>], out: &mut Vec<Finding>) {
    if !needs_a_look(&source.text) {
        return;
    }
    let has_lookalike = lookalike::first(&source.text).is_some();
    let calls = if has_lookalike { calls } else { &[] };
    // A wrapper comes before what it carries, so each word ends up with the program that reads it.
    let is_stray_sign = |call: &&Call<'_>| call.parent.is_some() && lookalike::plain(call.program()).starts_with('-');
    let programs = calls.iter().filter(|call| !is_stray_sign(call));
    let words = programs.flat_map(|call| call.argv.iter().map(move |arg| ((Rc::as_ptr(&call.source), arg.span), call)));
    let readers: FxHashMap<_, _> = words.collect();
    let mut seen = FxHashSet::default();
    let nested = calls.iter().map(|call| &call.source).filter(|source| source.is_spelled_out_in_parent());
    for source in std::iter::once(source).chain(nested).filter(|source| seen.insert(Rc::as_ptr(source))) {
        let is_foreign_quote = |character: &char| lookalike(*character).is_some_and(|it| it.kind == Kind::ForeignQuote);
        let quotes = if has_lookalike { source.text.chars().filter(is_foreign_quote).count() } else { 0 };
        let mut search = Search { step, source, readers: &readers, has_foreign_quotes: quotes % 2 == 0, out };
        walk(&source.script, &mut search);
    }
}

/// For a step that the shell cannot read. Says whether its line ends are the cause.
pub fn check_unreadable(step: usize, text: &str, out: &mut Vec<Finding>) -> bool {
    let ends = text.match_indices('\r').filter(|(at, _)| matches!(text.as_bytes().get(at + 1), None | Some(b'\n')));
    let edits: Vec<Edit> = ends.map(|(at, _)| Edit::delete(Span::new(at, at + 1))).collect();
    let (Some(first), Some(found)) = (edits.first(), lookalike('\r')) else { return false };
    let is_cause = syntax::parse(text.replace("\r\n", "\n").trim_end_matches('\r')).is_ok();
    if is_cause {
        out.push(
            finding(Place::Step(step, first.span), found, Severity::Error)
                .remedy(FixKind::Repair, Remedy::Retype(edits)),
        );
    }
    is_cause
}

/// Typographic quotes around a whole command are the sentence's or the file's. Made plain, they would name a program.
pub fn enclosing_quotes(step: usize, text: &str) -> Option<Finding> {
    if text.starts_with(|first: char| first.is_ascii()) {
        return None;
    }
    let (quoted, found) = (text.trim_end(), lookalike::first(text)?);
    let inside = lookalike::enclosed(quoted).filter(|inside| inside.contains(' '))?;
    let opening = Span::new(0, found.character.len_utf8());
    let edits = vec![Edit::delete(opening), Edit::delete(Span::new(opening.end + inside.len(), quoted.len()))];
    Some(finding(Place::Step(step, opening), found, Severity::Error).remedy(FixKind::Repair, Remedy::Retype(edits)))
}

fn finding(place: Place, found: Lookalike, severity: Severity) -> Finding {
    Finding::new(RULE, severity, place, format!("The command holds {found}, which the shell takes as part of a word."))
}

struct Search<'a, 'c> {
    step: usize,
    source: &'a Rc<Source>,
    readers: &'a FxHashMap<(*const Source, Span), &'a Call<'c>>,
    /// They come in pairs.
    has_foreign_quotes: bool,
    out: &'a mut Vec<Finding>,
}

/// What is known of the word that a character stands in.
struct Surroundings<'a, 'c> {
    reader: Option<&'a Call<'c>>,
    is_program: bool,
    is_prose: bool,
    /// Outside quotes, so that it is really several words.
    holds_a_space: bool,
    /// It has no letter of another script, whose punctuation the character might be.
    is_latin: bool,
}

impl Search<'_, '_> {
    fn report(&mut self, at: usize, found: Lookalike, treatment: Treatment) {
        if self.out.len() > MOST_FINDINGS {
            return;
        }
        let span = Span::new(at, at + found.character.len_utf8());
        let (severity, kind, plain) = match treatment {
            Treatment::Replace(plain) => (Severity::Error, FixKind::Repair, Some(plain)),
            Treatment::Refuse(guess) => (Severity::Error, FixKind::Suggestion, guess),
            Treatment::Warn(guess) => (Severity::Warning, FixKind::Suggestion, Some(guess)),
        };
        let edits = plain.and_then(|plain| self.source.lift_all([Edit::replace(span, plain)]));
        self.out.push(finding(self.source.place(span), found, severity).remedy(kind, edits.map(Remedy::Retype)));
    }

    /// `before` and `after` are the rest of the unquoted text around the character, which stands at `at`.
    fn treatment(
        &self,
        found: Lookalike,
        at: usize,
        [before, after]: [&str; 2],
        word: &Surroundings<'_, '_>,
    ) -> Option<Treatment> {
        let plain = Treatment::Replace(found.plain);
        Some(match found.kind {
            Kind::Quote
                if found.plain == "'"
                    && before.ends_with(char::is_alphabetic)
                    && after.starts_with(char::is_alphabetic) =>
            {
                return None;
            }
            Kind::Quote | Kind::Hyphen | Kind::Space | Kind::Invisible => plain,
            Kind::ForeignQuote if self.has_foreign_quotes && !word.is_prose => plain,
            // Its word is known once the spaces are put right.
            Kind::Dash if word.holds_a_space => return None,
            Kind::Dash => dashes::treatment(found, before, after, word)?,
            Kind::Joiner if word.is_latin => plain,
            Kind::LineBreak if self.ends_line(at, found) => Treatment::Replace(""),
            // It may part two commands, or only wrap one.
            Kind::LineBreak => Treatment::Refuse(Some(found.plain)),
            Kind::Punctuation if word.is_latin => match found.plain {
                ">" | "<" | "|" | "&" | ";" if word.is_prose => Treatment::Refuse(Some(found.plain)),
                "$" if word.is_prose => Treatment::Warn(found.plain),
                _ if word.is_prose => return None,
                // On its own, it stands for words that were left out.
                "..." if !before.ends_with('/') && (before.is_empty() || after.is_empty()) => {
                    Treatment::Warn(found.plain)
                }
                "," => Treatment::Refuse(None),
                _ => plain,
            },
            Kind::Escape if word.is_program => Treatment::Refuse(None),
            Kind::ForeignQuote | Kind::Joiner | Kind::Punctuation | Kind::Escape => return None,
        })
    }

    /// Whether only blanks and other line breaks follow it on its line. A run that is too long to see through does not.
    fn ends_line(&self, at: usize, found: Lookalike) -> bool {
        let rest = self.source.text.get(at + found.character.len_utf8()..).unwrap_or_default();
        let is_blank = |next: &char| {
            matches!(next, ' ' | '\t')
                || lookalike(*next).is_some_and(|it| matches!(it.kind, Kind::LineBreak | Kind::Space | Kind::Invisible))
        };
        let after = rest.chars().enumerate().find(|(count, next)| !is_blank(next) || *count == LONGEST_RUN);
        after.is_none_or(|(_, next)| next == '\n')
    }

    /// An escaped character is meant, unless the backslash was to continue the line.
    fn after_backslash(&mut self, at: usize, found: Lookalike) {
        if matches!(found.kind, Kind::Space | Kind::Invisible | Kind::LineBreak) && self.ends_line(at, found) {
            let is_last = at + found.character.len_utf8() == self.source.text.len();
            self.report(at, found, if is_last { Treatment::Refuse(None) } else { Treatment::Replace("") });
        }
    }

    fn open_document(&mut self, redirect: &Redirect) {
        let (text, before) = (&self.source.text, self.out.len());
        let delimiter = redirect.span.of(text).rsplit("<<").next().unwrap_or_default().trim_start_matches(['-', ' ']);
        let bare = |text: &str| lookalike::plain(text).replace(['\'', '"', '\\'], "").trim().to_owned();
        let (wanted, mut line_start) = (bare(delimiter), redirect.target.span.start);
        let end_line = redirect.target.span.of(text).split_inclusive('\n').find_map(|line| {
            let start = line_start;
            line_start += line.len();
            (line.len() <= 4 * delimiter.len() + 16 && bare(line) == wanted).then_some((start, line))
        });
        let opener = (redirect.span.end - delimiter.len(), delimiter);
        for (start, line) in end_line.into_iter().flat_map(|end_line| [opener, end_line]) {
            for (at, found) in line.char_indices().filter_map(|(at, character)| Some((at, lookalike(character)?))) {
                let plain = if matches!(found.kind, Kind::Space | Kind::LineBreak) { "" } else { found.plain };
                self.report(start + at, found, Treatment::Replace(plain));
            }
        }
        if self.out.len() == before && self.source.is_step(self.step) {
            let message = "The here-document has no end line, so it takes all the text that follows.";
            let place = Place::Step(self.step, redirect.span);
            self.out.push(Finding::new("unterminated-heredoc", Severity::Warning, place, message));
        }
    }
}

impl Visitor for Search<'_, '_> {
    fn command(&mut self, command: &Command) {
        let is_open = |redirect: &&Redirect| redirect.kind == RedirectKind::HereDocument { terminated: false };
        command.redirects.iter().filter(is_open).for_each(|redirect| self.open_document(redirect));
    }

    fn word(&mut self, word: &Word) {
        let written = word.span.of(&self.source.text);
        let own_text = word.parts.iter().filter_map(|part| match &part.kind {
            PartKind::Literal(text) => Some((part, text)),
            _ => None,
        });
        if own_text.clone().all(|(_, text)| lookalike::first(text).is_none()) {
            return;
        }
        let reader = self.readers.get(&(Rc::as_ptr(self.source), word.span)).copied();
        let is_program = reader.and_then(|call| call.argv.first()).is_some_and(|program| program.span == word.span);
        let surroundings = Surroundings {
            reader,
            is_program,
            holds_a_space: own_text.clone().any(|(part, text)| part.quoting == Quoting::None && holds_a_space(text)),
            is_prose: !is_program
                && reader.is_some_and(|call| call.is(Trait::PrintsProse) || matches!(call.name(), "echo" | "printf")),
            is_latin: written.chars().all(|character| character.is_ascii() || lookalike(character).is_some()),
        };
        for (part, text) in own_text {
            let Some(start) = part.span.end.checked_sub(text.len()) else { continue };
            for (at, found) in text.char_indices().filter_map(|(at, character)| Some((at, lookalike(character)?))) {
                let around = [&text[..at], &text[at + found.character.len_utf8()..]];
                let treatment = match part.quoting {
                    Quoting::None => self.treatment(found, start + at, around, &surroundings),
                    Quoting::Escaped => {
                        self.after_backslash(start + at, found);
                        None
                    }
                    // So an argv is written.
                    Quoting::Single if word.parts.len() == 1 && at == 0 => {
                        dashes::in_quotes(found, around[1], &surroundings)
                    }
                    _ => None,
                };
                treatment.into_iter().for_each(|treatment| self.report(start + at, found, treatment));
            }
        }
    }

    fn escaped_substitution(&mut self, _part: &Part, _text: &str, _script: &Script) {}
}
