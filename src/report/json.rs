//! JSON Lines that are safe to show.

use std::io::{self, Write};

use serde::Serialize;

use super::text::{RUNNER_COMMAND, is_unsafe};

/// Writes `value` and a line end. What would act on a terminal or a CI runner is written as `\uXXXX`.
pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = Vec::new();
    push_line(&mut line, value)?;
    out.write_all(&line)
}

/// The same for a buffer, which saves a copy.
pub fn push_line(out: &mut Vec<u8>, value: &impl Serialize) -> io::Result<()> {
    let start = out.len();
    serde_json::to_writer(&mut *out, value)?;
    // With no early end, the compiler tests many bytes at a time.
    let is_plain = |is_plain, byte: &u8| is_plain & (b' '..0x7F).contains(byte) & (*byte != b'#');
    if !out[start..].iter().fold(true, is_plain) {
        let json = out.split_off(start);
        write_escaped(out, &String::from_utf8_lossy(&json))?;
    }
    out.write_all(b"\n")
}

fn write_escaped(out: &mut dyn Write, json: &str) -> io::Result<()> {
    let mut written = 0;
    for (offset, character) in json.char_indices() {
        if is_unsafe(character) || json[offset..].starts_with(RUNNER_COMMAND) {
            out.write_all(&json.as_bytes()[written..offset])?;
            // In valid JSON these stand only between tokens, and every other unsafe character only in a string.
            if !matches!(character, '\t' | '\r' | '\n') {
                character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| write!(out, "\\u{unit:04x}"))?;
            }
            written = offset + character.len_utf8();
        }
    }
    out.write_all(&json.as_bytes()[written..])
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
