//! Splits a stream into messages, and finds the id of one that cannot be read, so that its sender gets an answer.

use std::io::{self, BufRead};

use super::message::Id;

const MAX_LINE_BYTES: usize = 64 << 20;
pub const TOO_LONG: &str = "the message is longer than the limit of 64 MiB";
const MAX_TOKEN_BYTES: usize = 1024;

pub enum Line {
    /// With its line end, if it had one.
    Whole(Vec<u8>),
    TooLong(Outline),
}

/// `None` at the end of the stream.
pub fn read(source: &mut impl BufRead) -> io::Result<Option<Line>> {
    let (mut line, mut outline) = (Vec::new(), None);
    loop {
        let available = match source.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            available => available?,
        };
        let end = available.iter().position(|byte| *byte == b'\n');
        let piece = end.map_or(available, |end| &available[..=end]);
        if outline.is_none() && line.len() + piece.len() > MAX_LINE_BYTES {
            outline = Some(Outline::of(&std::mem::take(&mut line)));
        }
        match &mut outline {
            Some(outline) => outline.feed(piece),
            None => line.extend_from_slice(piece),
        }
        let length = piece.len();
        source.consume(length);
        if end.is_some() || length == 0 {
            return Ok(outline.map(Line::TooLong).or((!line.is_empty()).then_some(Line::Whole(line))));
        }
    }
}

/// What the outermost keys of a message show, however broken the rest is.
#[derive(Default)]
pub struct Outline {
    id: Option<Id>,
    pub is_response: bool,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    /// The key or value that is being read, and the key of that value.
    token: Vec<u8>,
    key: Vec<u8>,
}

impl Outline {
    pub fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    pub fn id(&self) -> Option<Id> {
        self.id.clone().or_else(|| Id::read(&self.token).filter(|_| self.key == br#""id""#))
    }

    fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.in_string {
                self.in_string = self.is_escaped || byte != b'"';
                self.is_escaped = !self.is_escaped && byte == b'\\';
            } else {
                match byte {
                    b'"' => self.in_string = true,
                    b'{' | b'[' => self.depth += 1,
                    b':' if self.depth == 1 => {
                        self.key = std::mem::take(&mut self.token);
                        self.is_response |= self.key == br#""result""# || self.key == br#""error""#;
                    }
                    b',' | b'}' | b']' => {
                        if self.depth == 1 {
                            self.id = self.id();
                            self.token.clear();
                            self.key.clear();
                        }
                        self.depth = self.depth.saturating_sub(usize::from(byte != b','));
                    }
                    _ => {}
                }
                if b"{[:,}] \t\r\n".contains(&byte) {
                    continue;
                }
            }
            if self.depth == 1 && self.token.len() < MAX_TOKEN_BYTES {
                self.token.push(byte);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_found_wherever_the_message_breaks() {
        for (message, id, is_response) in [
            (r#"{"id": 7, "method": "tools/call", "params": {"name": "#, Some("7"), false),
            (r#"{"params": {"id": 1, "x": "\"}, \"id\": 2"}, "id": "a, b"} junk"#, Some(r#""a, b""#), false),
            (r#"{"result": [NaN], "id": 3"#, Some("3"), true),
            (r#"{"params": {"id": 1, "result": 2}}"#, None, false),
            ("]]} starting the server: id 4", None, false),
        ] {
            let outline = Outline::of(message.as_bytes());
            assert_eq!((outline.id(), outline.is_response), (id.and_then(|id| Id::read(id.as_bytes())), is_response));
        }
    }
}
