//! Why an input cannot be read, and the limits on what is.

use crate::syntax::lookalike;

/// The largest input, in bytes.
pub const MAX_INPUT_BYTES: usize = 16 * 1024 * 1024;
/// The most steps in one input.
pub const MAX_STEPS: usize = 100_000;
/// The most lists, objects and scalars in one JSON value or YAML text.
pub const MAX_VALUES: usize = 1_000_000;
/// The deepest nesting of lists and objects.
pub const MAX_NESTING: usize = 128;

/// Why an input cannot be read or written back.
#[derive(Clone, Debug)]
pub struct InputError {
    /// The cause, without the place.
    pub message: String,
    /// Line and column, from 1, in characters.
    pub position: Option<(usize, usize)>,
    /// The input is some other program's, or holds no commands, so a walk of a folder may skip it.
    pub unrelated: bool,
}

impl InputError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), position: None, unrelated: false }
    }
}

impl std::fmt::Display for InputError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.position {
            Some((line, column)) => write!(out, "line {line}, column {column}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl std::error::Error for InputError {}

/// An `InputError` whose place is still a byte offset.
#[derive(Clone, Debug)]
pub struct Fault {
    pub at: usize,
    pub message: String,
    pub unrelated: bool,
}

pub type Result<T, E = Fault> = std::result::Result<T, E>;

impl Fault {
    pub fn new(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), unrelated: false }
    }

    pub fn unrelated(at: usize, message: impl Into<String>) -> Self {
        Self { unrelated: true, ..Self::new(at, message) }
    }

    pub fn too_deep(at: usize) -> Self {
        Self::new(at, format!("the data is nested more than {MAX_NESTING} levels deep"))
    }

    pub fn too_many_values(at: usize) -> Self {
        Self::new(at, format!("the data has more than {MAX_VALUES} values"))
    }

    pub fn placed_in(self, text: &str) -> InputError {
        let before = (0..=self.at.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        let is_named = self.message.contains("(U+");
        let hint = lookalike_near(text, before.len(), line).filter(|_| !is_named).unwrap_or_default();
        InputError { message: self.message + &hint, position: Some((line, column)), unrelated: self.unrelated }
    }
}

/// Words on a pasted character that may have caused the fault at `at`, on line number `line`.
/// A parser often notices one only on the next line.
fn lookalike_near(text: &str, at: usize, line: usize) -> Option<String> {
    let (before, after) = text.split_at_checked(at)?;
    let mut earlier = before.rsplit('\n');
    let (own, previous) = (earlier.next()?, earlier.next().unwrap_or_default().trim_end_matches('\r'));
    let nearest = [(after.lines().next().unwrap_or_default(), line), (own, line), (previous, line - 1)];
    nearest.into_iter().find_map(|(text, line)| Some(format!("; line {line} holds {}", lookalike::first(text)?)))
}

/// Text from the input, in backticks and short enough for a message.
pub fn cite(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown: String = text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(LONGEST).is_some() {
        shown.push_str("...");
    }
    format!("`{shown}`")
}
