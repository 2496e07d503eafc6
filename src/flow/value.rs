//! Values with unknown stretches.
//!
//! A value is a string in which Unicode noncharacters stand for what the text of a plan cannot show.
//! They pass through quoting, nested shells and embedded code like any letter. Input that holds one is refused.

/// Any text, possibly none.
pub const UNKNOWN: char = '\u{FDD0}';
/// The user's home directory.
pub const HOME: char = '\u{FDD1}';

pub fn is_marker(character: char) -> bool {
    ('\u{FDD0}'..='\u{FDEF}').contains(&character)
}
