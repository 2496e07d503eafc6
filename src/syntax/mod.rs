//! Shell text to a small typed tree.

mod tree;

use std::borrow::Cow;

pub use tree::*;

use crate::span::Span;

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
    /// The text is nested too deeply.
    Limit,
}

/// Reads `text` as `bash -O extglob` does.
pub fn parse(text: &str) -> Result<Script, ParseError> {
    unimplemented!("SCAFFOLD")
}

/// `value` as one shell word that reads back unchanged in bash and sh, quoted only if it must be.
pub fn quote(value: &str) -> Cow<'_, str> {
    shell_words::quote(value)
}
