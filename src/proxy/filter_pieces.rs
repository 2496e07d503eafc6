//! Cuts a stream into whole commands and whole tool calls, without reading past the end of one.

use std::io::{self, BufRead};

use serde::de::IgnoredAny;

use crate::input::opens_like_yaml;
use crate::machine::files::{append_line, not_utf8};
use crate::model::InputFormat;
use crate::syntax::{self, ParseErrorKind};

/// An unfinished piece is parsed again as lines arrive. This bounds the total for one piece.
const MAX_PARSED_BYTES: usize = 32 << 20;
/// A sign that starts a command or an expansion takes as long to parse as so many bytes of plain words.
const BYTES_PER_SIGN: usize = 14;
/// What opens and closes a tool call or a plan in raw model output.
const BRACKETS: [(&str, &str); 3] = [("<tool_call>", "</tool_call>"), ("<function=", "</function>"), ("```", "```")];

pub struct Piece {
    pub kind: Kind,
    /// Whole lines.
    pub text: String,
    /// Where it starts in the stream, from 1.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An empty line, or a comment.
    Blank,
    /// One command. Its line ends are LF, so that a shell runs just what was checked.
    Shell,
    /// JSON, or a tool call in a model's own markup.
    Data,
}

/// What a piece that is still open is waiting for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Shell,
    HereDocument,
    Data,
    /// No line matters until one holds this text.
    Until(&'static str),
}

pub struct Pieces<Source> {
    source: Source,
    format: Option<InputFormat>,
    lines_read: usize,
}

impl<Source: BufRead> Pieces<Source> {
    pub fn new(source: Source, format: Option<InputFormat>) -> Self {
        Self { source, format, lines_read: 0 }
    }

    fn read(&mut self) -> io::Result<Option<Piece>> {
        let line = self.lines_read + 1;
        let (mut text, mut terminators) = (String::new(), syntax::Terminators::default());
        let (mut state, mut parsed, mut signs) = (Err(Open::Shell), 0, 0);
        while let Err(open) = state
            && let Some(next) = self.next_line(text.len())?
        {
            text.push_str(&next);
            let may_end = match open {
                Open::HereDocument => terminators.may_include(&next),
                Open::Until(closer) => next.contains(closer),
                Open::Shell | Open::Data => true,
            };
            if open != Open::HereDocument {
                terminators.note(&next);
                signs += next.matches(['\n', ';', '|', '&', '(', '$']).count();
            }
            if may_end {
                parsed += text.len() + signs * BYTES_PER_SIGN;
                if parsed > MAX_PARSED_BYTES {
                    return Err(io::Error::other(format!("what starts at line {line} is too long for a stream")));
                }
                state = self.classify(&text);
            }
        }
        // What the stream leaves unfinished is for the checker to refuse.
        let kind = state.unwrap_or_else(|open| match open {
            Open::Shell | Open::HereDocument => Kind::Shell,
            Open::Data | Open::Until(_) => Kind::Data,
        });
        if kind == Kind::Shell && self.format != Some(InputFormat::Shell) && opens_like_yaml(&text) {
            // As shell, `- reboot` would pass for a call of an unknown program.
            return Err(io::Error::other(format!(
                "line {line} looks like YAML, which only `filter` without --stream reads"
            )));
        }
        if kind == Kind::Shell {
            text = text.replace("\r\n", "\n");
        }
        Ok((!text.is_empty()).then_some(Piece { kind, text, line }))
    }

    fn next_line(&mut self, gathered: usize) -> io::Result<Option<String>> {
        let mut bytes = Vec::new();
        if !append_line(&mut self.source, &mut bytes)? {
            return Ok(None);
        }
        if (gathered + bytes.len()) as u64 > crate::machine::files::MAX_INPUT_BYTES {
            return Err(crate::machine::files::too_large(crate::machine::files::MAX_INPUT_BYTES));
        }
        self.lines_read += 1;
        let line = String::from_utf8(bytes)
            .map_err(|error| io::Error::other(format!("line {} {}", self.lines_read, not_utf8(error.as_bytes()))))?;
        Ok(Some(match line.strip_prefix('\u{FEFF}') {
            Some(rest) if self.lines_read == 1 => rest.to_owned(),
            _ => line,
        }))
    }

    fn classify(&self, text: &str) -> Result<Kind, Open> {
        let start = text.trim_start_matches([' ', '\t', '\r', '\n']);
        // A lone CR ends a line for some readers, so a comment that holds one is checked.
        if start.is_empty()
            || (text.trim_start_matches([' ', '\t']).starts_with('#') && !start.trim_end().contains(['\r', '\n']))
        {
            return Ok(Kind::Blank);
        }
        match self.format {
            Some(InputFormat::Shell) => shell(text),
            Some(InputFormat::Json) => data(start).unwrap_or(Ok(Kind::Data)),
            _ => data(start).unwrap_or_else(|| shell(text)),
        }
    }
}

impl<Source: BufRead> Iterator for Pieces<Source> {
    type Item = io::Result<Piece>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// `None` for text that is not data.
fn data(text: &str) -> Option<Result<Kind, Open>> {
    // Thoughts and a label belong to the call that follows them.
    let call = match text.strip_prefix("<think>").map(|thoughts| thoughts.split_once("</think>")) {
        Some(None) => return Some(Err(Open::Until("</think>"))),
        Some(Some((_, call))) => call.trim_start(),
        None => text,
    };
    let call = call.strip_prefix("Action:").map_or(call, str::trim_start);
    for (opener, closer) in BRACKETS {
        if let Some(inside) = call.strip_prefix(opener) {
            return Some(if inside.contains(closer) { Ok(Kind::Data) } else { Err(Open::Until(closer)) });
        }
    }
    let is_marked = call.len() < text.len();
    // `{ ls; }` and `[ -f x ]` are shell. A lone string with a blank is no program's name, and whoever
    // decoded it as JSON would run something else than what was checked.
    if !is_marked && !call.starts_with(['{', '[', '"']) {
        return None;
    }
    match serde_json::from_str::<IgnoredAny>(call) {
        _ if call.starts_with('"') && !call.trim_end().contains([' ', '\\']) => None,
        Ok(_) => Some(Ok(Kind::Data)),
        Err(error) if error.is_eof() => Some(Err(Open::Data)),
        Err(_) => (is_marked || looks_like_json(call)).then_some(Ok(Kind::Data)),
    }
}

/// Broken JSON must be refused as that, and not pass as a call of an unknown program.
fn looks_like_json(text: &str) -> bool {
    let opens_with_key = text.strip_prefix('{').and_then(|rest| rest.trim_start().strip_prefix('"')?.split_once('"'));
    ["{\"", "[\"", "[{", "{'", "['"].iter().any(|start| text.starts_with(start))
        || opens_with_key.is_some_and(|(_, rest)| rest.trim_start().starts_with(':'))
}

fn shell(text: &str) -> Result<Kind, Open> {
    let text = text.replace("\r\n", "\n");
    let line = text.strip_suffix('\n').unwrap_or(&text);
    let is_continued = (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
    match syntax::parse(&text) {
        Err(error) if error.kind == ParseErrorKind::Incomplete => Err(Open::Shell),
        // A stray parenthesis is an error anywhere but in a here-document that is still open.
        Ok(_) if text.contains("<<") && syntax::parse(&format!("{line}\n\n)\n")).is_ok() => Err(Open::HereDocument),
        _ if is_continued => Err(Open::Shell),
        _ => Ok(Kind::Shell),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_ends_where_its_command_or_call_does() {
        let expected = [
            (Kind::Blank, "# note \\\n"),
            (Kind::Shell, "ls \\\n  -l\n"),
            (Kind::Shell, "if true; then\n  echo 'a\n\nb'\nfi\n"),
            (Kind::Shell, "cat <<'A' <<-B\n)\nB\nA\n# x\n\tB\n"),
            (Kind::Shell, "echo $((1 << 2))\n"),
            (Kind::Shell, "[ \"$a\" = b ]\n"),
            (Kind::Shell, "{\n  ls\n}\n"),
            (Kind::Shell, "\"$EDITOR\"\n"),
            (Kind::Blank, "\n"),
            (Kind::Data, "{\n \"command\": \"ls\"\n}\n"),
            (Kind::Data, "{\"command\": ls}\n"),
            (Kind::Data, "\"ls -l\"\n"),
            (Kind::Data, "<think>\nhm\n</think>\n<tool_call>\n{}\n</tool_call>\n"),
            (Kind::Data, "{\"cut\": "),
        ];
        let stream: String = expected.iter().map(|(_, text)| *text).collect();
        let pieces: Vec<_> = Pieces::new(stream.as_bytes(), None).map(Result::unwrap).collect();
        assert_eq!(pieces.iter().map(|piece| (piece.kind, piece.text.as_str())).collect::<Vec<_>>(), expected);
        assert_eq!(pieces[2].line, 4);
    }
}
