//! Shell text to a small typed tree.
//!
//! Our own descent reads the text, since tree-sitter alone can hide commands. `docs/parser.md` has the reasons.

mod command;
mod compound;
mod condition;
mod document;
mod escapes;
mod expansion;
mod lexer;
pub mod lookalike;
mod parser;
mod quote;
mod redirect;
mod route;
mod second_reader;
pub use self::second_reader::{SecondReading, second_reading};
mod terminators;
#[cfg(test)]
pub mod tests;
mod tree;
mod walk;
mod word;

pub use escapes::decode_escapes;
pub use quote::{escape_in, quote};
pub use terminators::Terminators;
pub use tree::*;
pub use walk::{Visitor, has_open_document, walk};

use crate::model::Span;

/// How deeply compound commands, substitutions and expansions may nest, all counted together.
/// It bounds the stack of anything that walks a tree.
pub const MAX_DEPTH: usize = 64;

/// How large a tree may be. A word or an expansion counts 1, a simple command 2 and a compound command 10, which is
/// roughly what each costs in time and memory.
pub const MAX_SIZE: usize = 1_000_000;

/// Why text has no tree.
#[derive(Clone, Debug, PartialEq)]
pub struct ParseError {
    pub kind: ParseErrorKind,
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    /// bash rejects the text.
    Syntax,
    /// bash rejects the text, but more lines could complete it: an open quote, `if`, `&&` or the like.
    Incomplete,
    /// The text may be valid, but the reading could not be confirmed.
    Unverifiable,
    /// The text is nested too deeply, or its tree would be too large.
    Limit,
}

/// Reads `text` as `bash -O extglob` does.
pub fn parse(text: &str) -> Result<Script, ParseError> {
    parse_and_measure(text).0
}

/// Also returns how much was built, in the units of `MAX_SIZE`.
pub fn parse_and_measure(text: &str) -> (Result<Script, ParseError>, usize) {
    if let Some(offset) = memchr::memchr(0, text.as_bytes()) {
        let message = "a NUL character (U+0000) cannot be part of a command".into();
        return (Err(ParseError { kind: ParseErrorKind::Syntax, span: Span::new(offset, offset + 1), message }), 0);
    }
    let mut parser = parser::Parser::new(text);
    (parser.script().map_err(|error| *error), parser.size)
}
