//! Finds the line on which a command ends. It is read again for each line that it grows by.

use std::cell::Cell;

use super::commands::{comment_start, masked};
use super::outline::{margin, tail};
use crate::input::error::{Fault, Result};
use crate::model::Span;
use crate::syntax::{self, ParseErrorKind, Terminators};

/// Past this many bytes read, a command takes the rest of its block.
const MOST_FOR_COMMAND: usize = 4 << 20;
/// Bytes that may be read for all of a doc's commands, and more for each of its own bytes.
const MOST_FOR_DOC: usize = 12 << 20;
const MORE_PER_BYTE: usize = 16;

pub struct Extents {
    bytes_left: Cell<usize>,
    /// The command at which none were left.
    exhausted_at: Cell<Option<usize>>,
}

impl Extents {
    pub fn for_doc(text: &str) -> Self {
        Self { bytes_left: Cell::new(MOST_FOR_DOC + text.len() * MORE_PER_BYTE), exhausted_at: Cell::new(None) }
    }

    /// Fails if some command was cut short, so that the doc's commands are not all known.
    pub fn finish(self) -> Result<()> {
        let message = "the doc is past a limit: its unfinished commands take too much work to tell apart";
        self.exhausted_at.get().map_or(Ok(()), |at| Err(Fault::new(at, message)))
    }

    fn spend(&self, bytes: usize, command_start: usize) -> bool {
        match self.bytes_left.get().checked_sub(bytes) {
            Some(left) => self.bytes_left.set(left),
            None => self.exhausted_at.set(self.exhausted_at.get().or(Some(command_start))),
        }
        self.exhausted_at.get().is_none()
    }

    /// The lines of the command that starts with `first` and may go on in `rest`.
    /// With a `column`, there is no markup to end the block, so a command that never ends is left at one line.
    pub fn of(&self, text: &str, first: Span, rest: &[Span], column: Option<usize>) -> Vec<Span> {
        let mut lines = vec![first];
        let (mut command, mut reread) = (masked(text, &lines), 0);
        let (mut shows_second_prompt, mut rest) = (None, rest.iter());
        let (mut lack, mut terminators) = (Lack::Syntax, Terminators::default());
        loop {
            let newest = command.rsplit('\n').next().unwrap_or_default();
            let may_end = lack != Lack::Terminator || terminators.may_include(newest);
            reread += if may_end { command.len() } else { 0 };
            let is_read = may_end && reread <= MOST_FOR_COMMAND;
            if !self.spend(if is_read { command.len() } else { newest.len() + 1 }, first.start) {
                return vec![first];
            }
            if lack != Lack::Terminator {
                terminators.note(newest);
            }
            if may_end {
                lack = if is_read { Lack::of(&command) } else { Lack::Unknown };
            }
            if lack == Lack::Nothing {
                return lines;
            }
            let is_next_command = |line: &str| {
                lack == Lack::Syntax
                    && (line.trim_start().starts_with("$ ") || (column.is_some() && line.trim().is_empty()))
            };
            let is_outside = |line: &str| column.is_some_and(|column| margin(line) < column && !line.trim().is_empty());
            let Some(&span) = rest.next().filter(|span| !is_next_command(span.of(text)) && !is_outside(span.of(text)))
            else {
                break;
            };
            let line = span.of(text);
            let line = column.map_or(line, |column| {
                line.get(column.min(margin(line))..).filter(|_| !line.starts_with('\t')).unwrap_or(line.trim_start())
            });
            let prompted = line.strip_prefix("> ").or(line.strip_prefix('>').filter(|rest| rest.is_empty()));
            // After a backslash, `> file` is a redirection.
            let is_prompt = *shows_second_prompt.get_or_insert_with(|| {
                prompted.is_some_and(|rest| {
                    !command.ends_with('\\') || rest.trim().contains(' ') || rest.trim_start().starts_with('-')
                })
            });
            lines.push(tail(span, prompted.filter(|_| is_prompt).unwrap_or(line)));
            command.extend(["\n", &masked(text, &lines[lines.len() - 1..])]);
        }
        let blanks = lines.iter().rev().take_while(|line| line.of(text).trim().is_empty()).count();
        lines.truncate(if column.is_some() && reread <= MOST_FOR_COMMAND { 1 } else { (lines.len() - blanks).max(1) });
        lines
    }
}

/// What a shell would still wait for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lack {
    Nothing,
    Syntax,
    /// The end line of a here-document.
    Terminator,
    /// More syntax, or perhaps an end line first.
    Unknown,
}

impl Lack {
    fn of(command: &str) -> Self {
        let is_continued = command.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        match syntax::parse(command) {
            Ok(script) if command.contains("<<") && syntax::has_open_document(&script) => Self::Terminator,
            Ok(_) if is_continued && comment_start(command).is_none() => Self::Syntax,
            Err(error) if error.kind == ParseErrorKind::Incomplete || is_continued => {
                if command.contains("<<") {
                    Self::Unknown
                } else {
                    Self::Syntax
                }
            }
            _ => Self::Nothing,
        }
    }
}
