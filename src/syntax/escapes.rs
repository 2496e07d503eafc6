//! The backslash escapes of `$'...'`, `printf` and `echo -e`.

use std::ops::RangeInclusive;

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while_m_n};
use nom::character::complete::{anychar, char, satisfy};
use nom::combinator::{map_opt, opt, value};
use nom::sequence::{delimited, preceded};

use super::lexer::Lexed;
use super::parser::{Parsed, unverifiable};
use super::word::{literal, push_verbatim};
use super::{Parts, Quoting};
use crate::model::Span;

/// The interpreter marks unknown values with these noncharacters, so no escape may produce one.
const MARKERS: RangeInclusive<char> = '\u{fdd0}'..='\u{fdef}';

#[derive(Clone, Copy)]
enum Decoded {
    Byte(u8),
    Character(char),
    Nothing,
}

impl Decoded {
    /// The low eight bits of `number`, as bash takes them.
    fn byte(number: u32) -> Self {
        Self::Byte(number.to_le_bytes()[0])
    }

    /// bash writes nothing for a code point of more than 31 bits.
    fn code_point(number: u32) -> Self {
        match char::from_u32(number) {
            Some(c) => Self::Character(c),
            None if number >> 31 == 1 => Self::Nothing,
            None => Self::Character(char::REPLACEMENT_CHARACTER),
        }
    }

    fn append_to(self, bytes: &mut Vec<u8>) {
        match self {
            Self::Byte(byte) => bytes.push(byte),
            Self::Character(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            Self::Nothing => {}
        }
    }
}

fn value_of(digits: &str, radix: u32) -> u32 {
    digits.chars().filter_map(|c| c.to_digit(radix)).fold(0, |sum, digit| sum.wrapping_mul(radix).wrapping_add(digit))
}

fn number<'a>(radix: u32, most: usize) -> impl Parser<&'a str, Output = u32, Error = ()> {
    take_while_m_n(1, most, move |c: char| c.is_digit(radix)).map(move |digits| value_of(digits, radix))
}

/// What follows the backslash of an escape that every dialect has.
fn common_escape(input: &str) -> Lexed<'_, Decoded> {
    let named = map_opt(anychar, |c| match c {
        'a' => Some('\x07'),
        'b' => Some('\x08'),
        'e' | 'E' => Some('\x1b'),
        'f' => Some('\x0c'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\x0b'),
        '\\' | '\'' | '"' | '?' => Some(c),
        _ => None,
    });
    let code_point = alt((preceded(char('u'), number(16, 4)), preceded(char('U'), number(16, 8))));
    alt((
        named.map(Decoded::Character),
        alt((number(8, 3), preceded(char('x'), number(16, 2)))).map(Decoded::byte),
        code_point.map(Decoded::code_point),
    ))
    .parse(input)
}

fn ansi_c_escape(input: &str) -> Lexed<'_, Decoded> {
    let braced = delimited(tag("x{"), take_while(|c: char| c.is_ascii_hexdigit()), opt(char('}')));
    let controlled = alt((value('\\', tag("\\\\")), satisfy(|c| c.is_ascii())));
    let control = preceded(char('c'), controlled).map(|c| if c == '?' { 0x7f } else { u32::from(c) & 0x1f });
    let bytes = alt((braced.map(|digits| value_of(digits, 16)), control));
    preceded(char('\\'), alt((bytes.map(Decoded::byte), common_escape))).parse(input)
}

/// The parts of a `$'...'` whose inside is `source` and starts at `offset`. There is at least one.
pub(super) fn ansi_c_parts(source: &str, offset: usize) -> Parsed<Parts> {
    let position = |rest: &str| offset + source.len() - rest.len();
    let mut parts = Parts::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let start = position(rest);
        let mut bytes = Vec::new();
        // The bytes of one character may be written as several escapes.
        while let Ok((after, decoded)) = ansi_c_escape(rest) {
            decoded.append_to(&mut bytes);
            rest = after;
            if !str::from_utf8(&bytes).is_err_and(|error| error.error_len().is_none()) {
                break;
            }
        }
        if position(rest) == start {
            push_verbatim(&mut parts, first.encode_utf8(&mut [0; 4]), Quoting::AnsiC, start);
            rest = rest.get(first.len_utf8()..).unwrap_or_default();
            continue;
        }
        let span = Span::new(start, position(rest));
        let text = String::from_utf8_lossy(&bytes);
        if text.contains(|c| MARKERS.contains(&c)) {
            return unverifiable(span, "this escape stands for a Unicode noncharacter that planlint reserves");
        }
        // A NUL ends the string.
        if let Some((kept, _)) = text.split_once('\0') {
            parts.push(literal(kept, Quoting::AnsiC, Span::new(start, position(""))));
            break;
        }
        parts.push(literal(text, Quoting::AnsiC, span));
    }
    if parts.is_empty() {
        parts.push(literal("", Quoting::AnsiC, Span::at(offset)));
    }
    Ok(parts)
}

/// `text` as `printf` and `echo -e` print it. Where they differ, both are served: `\101` and `\0101` are each `A`,
/// and `\c`, which would hide the rest, stays. Invalid UTF-8 and the interpreter's markers become U+FFFD.
pub fn decode_escapes(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    let mut decoded_text = String::with_capacity(text.len());
    while let Some(first) = rest.chars().next() {
        let zero_octal = preceded(char('0'), number(8, 3)).map(Decoded::byte);
        if let Ok((after, decoded)) = preceded(char('\\'), alt((zero_octal, common_escape))).parse(rest) {
            decoded.append_to(&mut bytes);
            rest = after;
        } else {
            flush(&mut bytes, &mut decoded_text);
            decoded_text.push(first);
            rest = rest.get(first.len_utf8()..).unwrap_or_default();
        }
    }
    flush(&mut bytes, &mut decoded_text);
    decoded_text
}

fn flush(bytes: &mut Vec<u8>, text: &mut String) {
    let unmarked = |c| if MARKERS.contains(&c) { char::REPLACEMENT_CHARACTER } else { c };
    text.extend(String::from_utf8_lossy(bytes).chars().map(unmarked));
    bytes.clear();
}
