//! JSON text to a tree. serde_json gives no positions, and a finding must point into the user's file.

use std::borrow::Cow;

use super::node::{Content, Entry, Kind, Node, Style};
use crate::input::error::{Fault, MAX_NESTING, MAX_VALUES, Result, cite};
use crate::model::Span;

const USUAL_STRING_BYTES: usize = 128;

/// Whether a string may hold a raw line break or tab, as smolagents allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strings {
    Strict,
    Multiline,
}

/// Reads the first value in `range` of `text`, and leaves what follows it.
pub fn first_value(text: &str, range: Span, strings: Strings) -> Result<Node<'_>> {
    Parser { text: text.get(..range.end).unwrap_or(text), at: range.start, strings, values: 0 }.value(0)
}

/// The offset of the first thing in `range` that is not white space.
pub fn content_start(text: &str, range: Span) -> Option<usize> {
    range.of(text).bytes().position(|byte| !is_space(byte)).map(|blank| range.start + blank)
}

/// `text` as it stands between the quotes of a JSON string.
pub fn escape(text: &str) -> String {
    let quoted = quote(text);
    Span::new(1, quoted.len() - 1).of(&quoted).to_owned()
}

pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    strings: Strings,
    values: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(&byte) if is_space(byte) => self.at += 1,
                other => return other.copied(),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Fault {
        let message = match self.rest().chars().next() {
            Some(found) => format!("invalid JSON: expected {what}, found {}", cite(&found.to_string())),
            None => format!("the JSON is cut short: expected {what}"),
        };
        Fault::new(self.at, message)
    }

    fn value(&mut self, depth: usize) -> Result<Node<'a>> {
        let first = self.peek();
        let start = self.at;
        self.values += 1;
        let value = match first {
            _ if self.values > MAX_VALUES => return Err(Fault::too_many_values(start)),
            Some(b'[' | b'{') if depth >= MAX_NESTING => return Err(Fault::too_deep(start)),
            Some(b'[') => Content::List(self.sequence(b']', "`,` or `]`", |parser| parser.value(depth + 1))?),
            Some(b'{') => Content::Map(self.sequence(b'}', "`,` or `}`", |parser| parser.entry(depth + 1))?),
            Some(b'"') => Content::Scalar { text: self.string()?, kind: Kind::String, style: Style::Json },
            _ => self.word()?,
        };
        Ok(Node { span: Span::new(start, self.at), value })
    }

    fn sequence<T>(&mut self, close: u8, next: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return Err(self.expected(next));
            }
            // `push` would reserve four for the many lists that hold one.
            items.reserve_exact(usize::from(items.is_empty()));
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn entry(&mut self, depth: usize) -> Result<Entry<'a>> {
        if self.peek() != Some(b'"') {
            return Err(self.expected("a key in double quotes"));
        }
        let start = self.at;
        let key = self.string()?;
        let key_span = Span::new(start, self.at);
        if !self.eat(b':') {
            return Err(self.expected("`:`"));
        }
        Ok(Entry { key, key_span, node: self.value(depth)? })
    }

    fn word(&mut self) -> Result<Content<'a>> {
        let rest = self.rest();
        let text = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).next().unwrap_or_default();
        let kind = match text {
            "null" => Kind::Null,
            "true" | "false" => Kind::Bool,
            _ if text.parse::<serde_json::Number>().is_ok() => Kind::Number,
            _ => return Err(self.expected("a value")),
        };
        self.at += text.len();
        Ok(Content::Scalar { text: Cow::Borrowed(text), kind, style: Style::Json })
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        self.at += 1;
        let mut decoded = String::new();
        loop {
            let rest = self.rest();
            let length = rest.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' ')).unwrap_or(rest.len());
            let run = rest.get(..length).unwrap_or_default();
            self.at += length;
            let special = match rest.as_bytes().get(length) {
                Some(b'"') => {
                    self.at += 1;
                    return Ok(if decoded.is_empty() { Cow::Borrowed(run) } else { Cow::Owned(decoded + run) });
                }
                Some(b'\\') => self.escaped()?,
                Some(&byte) if is_space(byte) && self.strings == Strings::Multiline => {
                    self.at += 1;
                    char::from(byte)
                }
                Some(_) => {
                    let message = "invalid JSON: a string holds a raw line break or control character";
                    return Err(Fault::new(self.at, message));
                }
                None => return Err(self.expected("the closing `\"`")),
            };
            if decoded.is_empty() {
                decoded.reserve(rest.len().min(USUAL_STRING_BYTES));
            }
            decoded.push_str(run);
            decoded.push(special);
        }
    }

    fn escaped(&mut self) -> Result<char> {
        let start = self.at;
        let simple = match self.text.as_bytes().get(start + 1) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'r') => '\r',
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'u') => {
                let decoded = char::decode_utf16(std::iter::from_fn(|| self.code_unit())).next().and_then(Result::ok);
                return decoded.ok_or_else(|| Fault::new(start, "invalid JSON: this `\\u` escape is no character"));
            }
            Some(_) => return Err(Fault::new(start, "invalid JSON: unknown escape; write a backslash as `\\\\`")),
            None => return Err(Fault::new(start, "the JSON is cut short inside a string")),
        };
        self.at += 2;
        Ok(simple)
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
        self.at += 6;
        u16::from_str_radix(digits, 16).ok()
    }
}
