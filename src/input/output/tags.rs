//! Tool calls that a model writes between tags: JSON in `<tool_call>`, and Qwen3-Coder's `<function=...>`.

use std::borrow::Cow;

use super::cut_short;
use super::marks::{MarkKind, next_tagged_call, opens_like_json};
use crate::input::data::json::{self, Strings};
use crate::input::data::node::{Content, Entry, Node, spells_any};
use crate::input::data::steps::Scope;
use crate::input::error::{Result, cite};
use crate::input::reader::{Reader, Source};
use crate::model::Span;

/// Parameters whose value may be JSON. Without the tool's schema, any other is a string.
const TYPED_PARAMETERS: &[&str] = &["command", "cmd", "commands", "args", "argv", "env", "edits"];

impl Reader<'_> {
    /// Reads each tagged call that starts in `range` and ends by `limit`, and gives the offset after the last.
    pub fn tagged_calls_in(&mut self, source: Source<'_>, range: Span, limit: usize) -> Result<usize> {
        let mut at = range.start;
        while let Some(mark) = next_tagged_call(source.text, Span::new(at, range.end)) {
            at = self.tagged_call(source, Span::new(mark.at, limit), mark.kind)?;
        }
        Ok(at)
    }

    /// Reads the call that opens `range`, and gives the offset after it.
    pub fn tagged_call(&mut self, source: Source<'_>, range: Span, kind: MarkKind) -> Result<usize> {
        let MarkKind::Calls(open, close) = kind else { return self.function(source, range) };
        let (mut at, mut is_empty) = (range.start + open.len(), true);
        while let Some(next) = json::content_start(source.text, Span::new(at, range.end)) {
            let rest = Span::new(next, range.end);
            let text = rest.of(source.text);
            at = if text.starts_with(close) && !is_empty {
                return Ok(next + close.len());
            } else if text.starts_with("<function=") {
                self.function(source, rest)?
            } else if text.starts_with(['{', '[']) {
                let node = source.first_json(rest, Strings::Strict)?;
                self.calls(source, &node)?;
                node.span.end
            } else {
                let expected = if is_empty { "a tool call".to_owned() } else { format!("`{close}`") };
                return Err(source.fault(next, format!("expected {expected} after `{open}`")));
            };
            is_empty = false;
        }
        // Servers accept a last call that is whole but for its closing tag, which is often their stop word.
        if is_empty { Err(cut_short(source, range.start, &format!("`{close}`"))) } else { Ok(range.end) }
    }

    fn function(&mut self, source: Source<'_>, range: Span) -> Result<usize> {
        let (name, mut at) = opening_tag(source, range, "<function=")?;
        let mut entries = Vec::new();
        let mut arguments = None;
        let end = loop {
            let next = json::content_start(source.text, Span::new(at, range.end));
            let rest = Span::new(next.ok_or_else(|| cut_short(source, range.start, "`</function>`"))?, range.end);
            let text = rest.of(source.text);
            if text.starts_with("</function>") {
                break rest.start + "</function>".len();
            } else if text.starts_with("<parameter=") && arguments.is_none() {
                let (entry, end) = parameter(source, rest)?;
                entries.push(entry);
                at = end;
            } else if text.starts_with('{') && entries.is_empty() && arguments.is_none() {
                // Llama writes the arguments as JSON.
                at = arguments.insert(source.first_json(rest, Strings::Strict)?).span.end;
            } else {
                return Err(source.fault(rest.start, "expected `<parameter=...>` or `</function>`"));
            }
        };
        let span = Span::new(range.start, end);
        let arguments = arguments.unwrap_or(Node { span, value: Content::Map(entries) });
        source.reject_unclear_keys(&arguments)?;
        self.tool(source, name, &arguments, span, &Scope::default())?;
        Ok(end)
    }
}

/// The name in the tag that opens `range`, and the offset after the tag.
fn opening_tag<'a>(source: Source<'a>, range: Span, open: &str) -> Result<(&'a str, usize)> {
    let inner = Span::new(range.start + open.len(), range.end);
    let (name, _) = inner.of(source.text).split_once('>').ok_or_else(|| cut_short(source, range.start, "`>`"))?;
    if name.contains(['<', '\n']) {
        return Err(source.fault(inner.start, format!("{} is not a name", cite(name))));
    }
    Ok((name.trim().trim_matches('"'), inner.start + name.len() + 1))
}

fn parameter(source: Source<'_>, range: Span) -> Result<(Entry<'_>, usize)> {
    const CLOSE: &str = "</parameter>";
    let (key, start) = opening_tag(source, range, "<parameter=")?;
    let rest = Span::new(start, range.end).of(source.text);
    let (padded, _) = rest.split_once(CLOSE).ok_or_else(|| cut_short(source, range.start, "`</parameter>`"))?;
    if let Some(at) = padded.find("\n<parameter=").or_else(|| padded.find("\n</function>")) {
        return Err(source.fault(start + at + 1, format!("the parameter {} has no closing `{CLOSE}`", cite(key))));
    }
    // One line break on each side is layout.
    let opened = padded.strip_prefix("\r\n").or_else(|| padded.strip_prefix('\n')).unwrap_or(padded);
    let value = opened.strip_suffix("\r\n").or_else(|| opened.strip_suffix('\n')).unwrap_or(opened);
    let value_start = start + padded.len() - opened.len();
    let span = Span::new(value_start, value_start + value.len());
    let is_json = match spells_any(key, TYPED_PARAMETERS) {
        true => opens_like_json(value.trim_start()),
        false => matches!(value, "true" | "false"),
    };
    let node = match is_json {
        true => source.only_json(span)?,
        false if value.contains("\r\n") => Node::raw(value.replace("\r\n", "\n"), span),
        false => Node::raw(value, span),
    };
    let entry = Entry { key: Cow::Borrowed(key), key_span: Span::new(range.start, start), node };
    Ok((entry, start + padded.len() + CLOSE.len()))
}
