//! YAML text to a tree.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::node::{Content, Entry, Kind, Node, Style};
use crate::input::error::{Fault, MAX_INPUT_BYTES, MAX_NESTING, MAX_VALUES, Result};
use crate::model::Span;

/// To YAML and to the shell, any other space is a character of the text.
pub const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

/// The memory, in bytes, that the copies made for anchors and aliases may take.
const MAX_ALIAS_BYTES: usize = 2 * MAX_INPUT_BYTES;

/// Reads each document in `range` of `text`.
pub fn documents(text: &str, range: Span) -> Result<Vec<Node<'_>>> {
    let ends_no_line =
        |&(at, _): &(usize, &str)| text.as_bytes().get(range.start + at + 1).is_some_and(|&next| next != b'\n');
    if let Some((at, _)) = range.of(text).match_indices('\r').find(ends_no_line) {
        return Err(Fault::new(range.start + at, "this carriage return has no line feed after it"));
    }
    let mut builder = Builder {
        text,
        range,
        events: Parser::new_from_str(range.of(text)),
        cursor: Cursor { line: 1, column: 0, line_start: range.start, at: range.start },
        last_end: range.start,
        anchors: HashMap::new(),
        copied: 0,
        values: 0,
    };
    let mut documents = Vec::new();
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            (event, span) => documents.push(builder.node(event, span, 0, false)?),
        }
    }
}

/// The last place that was looked up, since the parser counts characters and the tree counts bytes.
struct Cursor {
    line: usize,
    column: usize,
    line_start: usize,
    at: usize,
}

struct Builder<'a> {
    text: &'a str,
    range: Span,
    events: Parser<'a, StrInput<'a>>,
    cursor: Cursor,
    last_end: usize,
    anchors: HashMap<usize, Node<'a>>,
    copied: usize,
    values: usize,
}

impl<'a> Builder<'a> {
    fn offset(&mut self, marker: Marker) -> usize {
        let (text, range, cursor) = (self.text, self.range, &mut self.cursor);
        while cursor.line != marker.line() {
            let line_start = if cursor.line < marker.line() {
                let Some(length) = Span::new(cursor.at, range.end).of(text).find('\n') else { return range.end };
                cursor.line += 1;
                cursor.at + length + 1
            } else {
                cursor.line -= 1;
                let before = Span::new(range.start, cursor.line_start.saturating_sub(1)).of(text);
                range.start + before.rfind('\n').map_or(0, |at| at + 1)
            };
            (cursor.column, cursor.line_start, cursor.at) = (0, line_start, line_start);
        }
        while cursor.column > marker.col() {
            cursor.at -= Span::new(0, cursor.at).of(text).chars().next_back().map_or(0, char::len_utf8);
            cursor.column -= 1;
        }
        let ahead = Span::new(cursor.at, range.end).of(text).chars().take_while(|&c| c != '\n');
        for c in ahead.take(marker.col() - cursor.column) {
            cursor.at += c.len_utf8();
            cursor.column += 1;
        }
        cursor.at
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.events.next_event() {
            Some(Ok((event, span))) => Ok((event, Span::new(self.offset(span.start), self.offset(span.end)))),
            Some(Err(error)) => {
                Err(Fault::new(self.offset(*error.marker()), format!("invalid YAML: {}", error.info())))
            }
            None => Ok((Event::StreamEnd, Span::at(self.range.end))),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize, in_flow: bool) -> Result<Node<'a>> {
        let span = without_properties(self.text, span);
        self.values += 1;
        let (node, anchor) = match event {
            _ if self.values > MAX_VALUES => return Err(Fault::too_many_values(span.start)),
            Event::Scalar(text, style, anchor, _) => (self.scalar(text, style, span, in_flow), anchor),
            Event::Alias(anchor) => (self.alias(anchor, span, depth)?, 0),
            Event::SequenceStart(..) | Event::MappingStart(..) if depth >= MAX_NESTING => {
                return Err(Fault::too_deep(span.start));
            }
            Event::SequenceStart(anchor, _) => {
                let (items, span) = self.children(span, '[', depth, in_flow)?;
                (Node { span, value: Content::List(items) }, anchor)
            }
            Event::MappingStart(anchor, _) => {
                let (children, span) = self.children(span, '{', depth, in_flow)?;
                (Node { span, value: Content::Map(entries(children)?) }, anchor)
            }
            _ => return Err(Fault::new(span.start, "invalid YAML: a value is missing")),
        };
        self.last_end = node.span.end;
        if anchor != 0 {
            self.charge(weight(&node).0, span)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, open: Span, bracket: char, depth: usize, in_flow: bool) -> Result<(Vec<Node<'a>>, Span)> {
        let bracketed = open.of(self.text).starts_with(bracket);
        let mut children = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, close) => {
                    let end = if bracketed { close.start + 1 } else { self.last_end };
                    return Ok((children, Span::new(open.start, end.max(open.start))));
                }
                (event, span) => children.push(self.node(event, span, depth + 1, in_flow || bracketed)?),
            }
        }
    }

    fn scalar(&self, text: Cow<'a, str>, style: ScalarStyle, span: Span, in_flow: bool) -> Node<'a> {
        let written = span.of(self.text);
        let trimmed = |tail: &str| {
            let end = span.start + written.trim_end_matches(BLANKS).len();
            Span::new(end - tail.trim_matches(BLANKS).len(), end)
        };
        let after_header = written.split_once('\n').map_or("", |(_, content)| content);
        let quoted = |quote| Span::new(span.start, span.start + quoted_length(written, quote));
        let (style, span) = match style {
            ScalarStyle::Plain if text.is_empty() || (text == "~" && written != "~") => {
                (Style::Plain { in_flow }, Span::at(self.last_end))
            }
            ScalarStyle::Plain => (Style::Plain { in_flow }, trimmed(written)),
            ScalarStyle::SingleQuoted => (Style::SingleQuoted, quoted(b'\'')),
            ScalarStyle::DoubleQuoted => (Style::DoubleQuoted, quoted(b'"')),
            ScalarStyle::Literal => (Style::Literal, trimmed(after_header)),
            ScalarStyle::Folded => (Style::Folded, trimmed(after_header)),
        };
        let (text, kind) = match style {
            Style::Plain { .. } => (text.clone(), plain_kind(&text)),
            // The line break that ends a block is part of the file's layout.
            Style::Literal | Style::Folded => (Cow::Owned(text.trim_end_matches(BLANKS).to_owned()), Kind::String),
            _ => (text, Kind::String),
        };
        Node { span, value: Content::Scalar { text, kind, style } }
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: usize) -> Result<Node<'a>> {
        let unknown = || Fault::new(span.start, "invalid YAML: this alias refers to a value that holds it");
        let (bytes, height) = self.anchors.get(&anchor).map(weight).ok_or_else(unknown)?;
        if depth + height > MAX_NESTING {
            return Err(Fault::too_deep(span.start));
        }
        self.charge(bytes, span)?;
        let mut value = self.anchors.get(&anchor).ok_or_else(unknown)?.value.clone();
        if let Content::Scalar { style, .. } = &mut value {
            *style = Style::Alias;
        }
        Ok(Node { span, value })
    }

    fn charge(&mut self, bytes: usize, span: Span) -> Result<()> {
        self.copied += bytes;
        if self.copied > MAX_ALIAS_BYTES {
            let message = format!("the YAML aliases expand to more than the limit of {} MB", MAX_ALIAS_BYTES >> 20);
            return Err(Fault::new(span.start, message));
        }
        Ok(())
    }
}

/// The parser's span of a value includes its anchor and tag.
fn without_properties(text: &str, span: Span) -> Span {
    let mut rest = span.of(text);
    while rest.starts_with(['&', '!']) {
        rest = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
    }
    Span::new(span.end - rest.len(), span.end)
}

/// Pairs keys with values, and takes in what a merge key (`<<`) names.
fn entries(children: Vec<Node<'_>>) -> Result<Vec<Entry<'_>>> {
    let (mut entries, mut merged) = (Vec::new(), Vec::new());
    let mut children = children.into_iter();
    while let (Some(key), Some(node)) = (children.next(), children.next()) {
        match key.value {
            Content::Scalar { text, style: Style::Plain { .. }, .. } if text == "<<" => {
                merged.extend(std::iter::once(&node).chain(node.items()).flat_map(Node::entries).cloned());
            }
            Content::Scalar { text, .. } => entries.push(Entry { key: text, key_span: key.span, node }),
            _ => return Err(Fault::new(key.span.start, "a key must be text; quote a command that starts with `{`")),
        }
    }
    if !merged.is_empty() {
        let mut seen: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        entries.extend(merged.into_iter().filter(|entry| seen.insert(entry.key.clone())));
    }
    Ok(entries)
}

/// The bytes that a copy of `node` takes, and how many levels it has.
fn weight(node: &Node<'_>) -> (usize, usize) {
    let keys: usize = node.entries().iter().map(|entry| entry.key.len()).sum();
    let own = size_of::<Entry<'_>>() + keys + node.scalar().map_or(0, str::len);
    let children = node.items().iter().chain(node.entries().iter().map(|entry| &entry.node));
    children.map(weight).fold((own, 0), |(bytes, height), child| (bytes + child.0, height.max(child.1 + 1)))
}

/// The parser's span of a quoted scalar can run on over blanks and a comment.
fn quoted_length(written: &str, quote: u8) -> usize {
    let bytes = written.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        let escapes_next =
            if quote == b'"' { byte == b'\\' } else { byte == quote && bytes.get(at + 1) == Some(&quote) };
        if byte == quote && !escapes_next {
            return at + 1;
        }
        at += 1 + usize::from(escapes_next);
    }
    written.len()
}

/// What an unquoted scalar stands for.
fn plain_kind(text: &str) -> Kind {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Kind::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Kind::Bool,
        _ if text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() => Kind::Number,
        _ => Kind::String,
    }
}
