//! A mistake in a settings file or a rule file.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use crate::catalog::RuleFileError;
use crate::model::{Lines, Span};
use crate::syntax::lookalike;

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
        let line_start = text.get(..range.start).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
        let hint = lookalike::hint(text.get(line_start..).and_then(|rest| rest.lines().next()).unwrap_or_default());
        let place = Some((text.to_owned(), Span::new(range.start, range.end)));
        Self { place, ..Self::of_file(path, format_args!("{message}{hint}")) }
    }
}

impl From<RuleFileError> for SettingsError {
    fn from(error: RuleFileError) -> Self {
        Self::at(Path::new(&error.path), &error.text, error.span.start..error.span.end, error.message)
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
