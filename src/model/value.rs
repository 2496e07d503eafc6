//! Values with unknown stretches.
//!
//! A value is text in which Unicode noncharacters, the markers, stand for what a plan cannot show. They pass through
//! quoting, nested shells and embedded code like any letter, so `curl URL > a; sh a` is seen to run downloaded code.

use std::borrow::{Borrow, Cow};
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;

use ecow::EcoString;
use serde::{Deserialize, Serialize};

/// Any text, possibly none.
pub const UNKNOWN: char = '\u{FDD0}';
pub const UNKNOWN_TEXT: &str = "\u{FDD0}";
/// The user's home directory.
pub const HOME: char = '\u{FDD1}';
/// The directory in which the plan starts.
pub const START: char = '\u{FDD2}';
/// A name that `mktemp` made up.
pub const FRESH: char = '\u{FDD3}';
/// Whatever a search finds below a directory.
pub const FOUND: char = '\u{FDD4}';
/// The id of a process that the plan started.
pub const PROCESS: char = '\u{FDD5}';
/// Text from the network.
pub const DOWNLOADED: char = '\u{FDD6}';
/// Text that holds credentials.
pub const SECRET: char = '\u{FDD7}';
/// Shell set-up that a well-known tool printed.
pub const SETUP: char = '\u{FDD8}';
/// Text that was decoded or decrypted.
pub const DECODED: char = '\u{FDD9}';
/// A number, date or name: never empty, and with no slash or shell syntax.
pub const WORD: char = '\u{FDDA}';
/// A user's scheduled jobs, as `crontab -l` lists them.
pub const CRON_TABLE: char = '\u{FDDB}';

/// Text that may hold markers. Copies share their text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Value(EcoString);

impl Value {
    /// The one way in for text that planlint did not make: a step's `env` or `cwd`, a file, a decoded escape.
    /// A character that would pass for a marker becomes `UNKNOWN`, which is never harmless.
    pub fn from_outside(text: &str) -> Self {
        if is_known(text) { Self(text.into()) } else { Self(text.replace(is_marker, UNKNOWN_TEXT).into()) }
    }

    /// For text made only of other values, literals of planlint's own, and the words of a parsed step.
    pub fn assembled(text: impl Into<EcoString>) -> Self {
        Self(text.into())
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn push(&mut self, addition: &str) {
        if !addition.is_empty() {
            self.0.push_str(addition);
        }
    }

    pub fn concat(parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.push(part.as_ref()));
        whole
    }

    pub fn mark(&mut self, marker: char) {
        self.0.push(marker);
    }

    /// With a line end, as a program prints it.
    pub fn line(mut self) -> Self {
        self.push("\n");
        self
    }
}

impl Deref for Value {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Value {
    fn as_ref(&self) -> &str {
        self
    }
}

impl AsRef<OsStr> for Value {
    fn as_ref(&self) -> &OsStr {
        self.as_str().as_ref()
    }
}

impl Borrow<str> for Value {
    fn borrow(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

/// With its markers, for assembling other values. `display` is for people.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self)
    }
}

pub fn is_marker(character: char) -> bool {
    ('\u{FDD0}'..='\u{FDEF}').contains(&character)
}

/// `Value::from_outside`, for the character that an escape spells.
pub fn from_escape(character: char) -> char {
    if is_marker(character) { UNKNOWN } else { character }
}

#[inline]
pub fn is_known(value: &str) -> bool {
    value.is_ascii() || !value.contains(is_marker)
}

/// `value.contains(marker)`, but quick where the answer is no. Markers differ only in their last byte.
pub fn holds(value: &str, marker: char) -> bool {
    value.as_bytes().contains(&(0x80 | (marker as u32 & 0x3F) as u8)) && value.contains(marker)
}

/// Whether the marker could stand for anything at all, a path or nothing included.
pub fn is_opaque(character: char) -> bool {
    matches!(character, UNKNOWN | DOWNLOADED | SECRET | SETUP | DECODED | CRON_TABLE)
}

pub fn has_opaque(value: &str) -> bool {
    !value.is_ascii() && value.contains(is_opaque)
}

pub fn unknown() -> Value {
    Value::assembled(UNKNOWN)
}

/// Unknown text that is made from `inputs`, and so is as downloaded, decoded or secret as they are.
pub fn derived_from<'a>(inputs: impl IntoIterator<Item = &'a str>) -> Value {
    let mut result = unknown();
    for input in inputs.into_iter().filter(|input| !input.is_ascii()) {
        for taint in [DOWNLOADED, DECODED, SECRET, CRON_TABLE] {
            if holds(input, taint) && !result.contains(taint) {
                result.mark(taint);
            }
        }
    }
    result
}

/// The value as a person reads it.
pub fn display(value: &str) -> Cow<'_, str> {
    if is_known(value) {
        return Cow::Borrowed(value);
    }
    let mut shown = String::new();
    for character in value.chars() {
        match character {
            HOME => shown.push('~'),
            START => shown.push('.'),
            FOUND => shown.push_str("**"),
            _ if !is_marker(character) => shown.push(character),
            _ if shown.ends_with('…') => {}
            _ => shown.push('…'),
        }
    }
    Cow::Owned(shown)
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_cannot_pass_for_a_marker() {
        for marker in '\u{FDD0}'..='\u{FDEF}' {
            assert_eq!(*Value::from_outside(&format!("a{marker}é")), format!("a{UNKNOWN}é"));
        }
    }

    #[test]
    fn a_value_holds_only_its_own_markers() {
        for marker in '\u{FDD0}'..='\u{FDEF}' {
            assert!(holds(&format!("a/{marker}/b"), marker));
            assert_eq!(holds("Ðð \u{FDD2}", marker), marker == START);
        }
    }
}
