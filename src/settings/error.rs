//! A mistake in a settings file or a rule file.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use crate::catalog::RuleFileError;
use crate::report::Lines;
use crate::span::Span;

/// It displays as `path:line:column: message`.
#[derive(Debug)]
pub struct SettingsError {
    pub path: String,
    /// The file's text and the place in it, unless the file could not be read.
    pub place: Option<(String, Span)>,
    pub message: String,
}

impl SettingsError {
    pub fn of_file(path: &Path, message: impl fmt::Display) -> Self {
        Self { path: path.display().to_string(), place: None, message: message.to_string() }
    }

    pub fn at(path: &Path, text: &str, range: Range<usize>, message: impl fmt::Display) -> Self {
        Self { place: Some((text.to_owned(), Span::new(range.start, range.end))), ..Self::of_file(path, message) }
    }
}

impl From<RuleFileError> for SettingsError {
    fn from(error: RuleFileError) -> Self {
        Self { path: error.path, place: Some((error.text, error.span)), message: error.message }
    }
}

impl fmt::Display for SettingsError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.path)?;
        if let Some((text, span)) = &self.place {
            let (line, column) = Lines::new(text).position(span.start);
            write!(out, ":{line}:{column}")?;
        }
        write!(out, ": {}", self.message)
    }
}

impl std::error::Error for SettingsError {}
