//! JSON Lines that are safe to show.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use super::text::{RUNNER_COMMAND, is_unsafe};

/// Writes `value` and a line end. What would act on a terminal or a CI runner is written as `\uXXXX`.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write_value(out, value)?;
    out.write_all(b"\n")
}

pub fn write_value(out: &mut impl Write, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(out, Inert))?)
}

struct Inert;

impl Formatter for Inert {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().all(|byte| byte < 0x7F && byte != b'#') {
            return out.write_all(fragment.as_bytes());
        }
        write_escaped(out, fragment)
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        // In valid JSON these stand only between tokens, and every other unsafe character only in a string.
        fragment.split(['\t', '\r', '\n']).try_for_each(|piece| self.write_string_fragment(out, piece))
    }
}

#[cold]
fn write_escaped<W: ?Sized + Write>(out: &mut W, fragment: &str) -> io::Result<()> {
    let mut written = 0;
    for (offset, character) in fragment.char_indices() {
        if is_unsafe(character) || fragment[offset..].starts_with(RUNNER_COMMAND) {
            out.write_all(&fragment.as_bytes()[written..offset])?;
            character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            written = offset + character.len_utf8();
        }
    }
    out.write_all(&fragment.as_bytes()[written..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_text_reads_back_unchanged() {
        let text = "é \x1b[2J \x7f \u{9b} \u{202e} \u{e0041} ###[error] # x";
        let mut line = Vec::new();
        write_line(&mut line, &text).unwrap();
        let line = String::from_utf8(line).unwrap();
        assert!(!line.trim_end().contains(is_unsafe) && !line.contains(RUNNER_COMMAND), "{line}");
        assert_eq!(serde_json::from_str::<String>(&line).unwrap(), text);
    }
}
