//! Raw model output: plans and calls among words, reasoning, fences and tags.

mod fence;
mod guessed;
pub mod mapped;
pub mod marks;
pub mod messages;
pub mod mistakes;
pub mod patch;
pub mod prose;
mod tags;
pub mod tools;

use self::marks::{Mark, MarkKind, next_mark, next_tagged_call, opens_like_json, opens_line, unfinished_mark};
use super::data::Found;
use super::data::json::{self, Strings};
use super::data::node::Node;
use super::error::Result;
use super::reader::{Reader, Source};
use crate::model::{Span, StepKind};

/// The ends of a turn, which a server that is set up wrongly leaves in the text.
const STOP_WORDS: &[&str] =
    &["<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|endoftext|>", "<|end|>", "<end_of_turn>", "</s>"];

/// What a reply has held so far.
pub struct Tally(pub Found);

impl Tally {
    /// Calls may follow calls, and commands commands. Of any other mix, an executor might take either part.
    pub fn add(&mut self, source: Source<'_>, at: usize, found: Found) -> Result<()> {
        let mix = match (self.0, found) {
            (_, Found::Nothing) => return Ok(()),
            (Found::Nothing, _) | (Found::Calls, Found::Calls) | (Found::Commands, Found::Commands) => {
                self.0 = found;
                return Ok(());
            }
            (Found::Plan, Found::Plan) => "two plans",
            (Found::Plan, Found::Calls) | (Found::Calls, Found::Plan) => "both a plan and tool calls",
            (Found::Plan, _) | (_, Found::Plan) => "both a plan and a block of shell",
            _ => "both tool calls and a block of shell",
        };
        Err(source.fault(at, format!("the input is ambiguous: it holds {mix}")))
    }
}

impl Reader<'_> {
    pub fn model_output(&mut self, source: Source<'_>, range: Span) -> Result<Found> {
        let text = source.text;
        let start = json::content_start(text, range).unwrap_or(range.end);
        let mut tally = Tally(Found::Nothing);
        let mut at = if opens_like_json(Span::new(start, range.end).of(text)) {
            self.leading_json(source, Span::new(start, range.end), &mut tally)?
        } else if let Some(close) = unopened_reasoning(text, range) {
            let first_line = Span::new(start, close.start).of(text).lines().next().unwrap_or_default();
            reject_stray_commands(source, Span::new(start, start + first_line.len()))?;
            self.reasoning(source, Span::new(start, range.end), "</think>", &mut tally)?
        } else {
            start
        };
        let mut only_reasoned = true;
        while let Some(mark) = next_mark(text, Span::new(at, range.end)) {
            reject_stray_commands(source, Span::new(at, mark.at))?;
            only_reasoned &= matches!(mark.kind, MarkKind::Reasoning(_));
            at = self.marked(source, Span::new(at, range.end), mark, &mut tally)?;
        }
        let rest = Span::new(at, range.end);
        if let Some(length) = unfinished_mark(rest.of(text)) {
            return Err(source.fault(at + length, "the output is cut short at the start of a call"));
        }
        if only_reasoned && tally.0 == Found::Nothing && at > start && !opens_like_json(Span::new(start, at).of(text)) {
            return self.any_text(source, rest);
        }
        reject_stray_commands(source, rest)?;
        Ok(tally.0)
    }

    /// Reads what starts at `mark`, and gives the offset after it.
    fn marked(&mut self, source: Source<'_>, range: Span, mark: Mark, tally: &mut Tally) -> Result<usize> {
        let rest = Span::new(mark.at, range.end);
        match mark.kind {
            MarkKind::Fence => self.fence(source, rest, tally),
            MarkKind::Json => self.json_among_words(source, range, mark.at, tally),
            MarkKind::Calls(..) | MarkKind::Function => {
                tally.add(source, mark.at, Found::Calls)?;
                self.tagged_call(source, rest, mark.kind)
            }
            MarkKind::Reasoning(close) if opens_line(source.text, range, mark.at) => {
                self.reasoning(source, rest, close, tally)
            }
            MarkKind::Reasoning(close) | MarkKind::ReasoningEnd(close) => Ok(mark.at + close.len() - 1),
            MarkKind::Code => {
                let length =
                    rest.of(source.text).find("</code>").ok_or_else(|| cut_short(source, mark.at, "</code>"))?;
                self.foreign_code("python", source.input_span(Span::new(mark.at, mark.at + length)))?;
                Ok(mark.at + length + "</code>".len())
            }
            MarkKind::Stray => Err(source.fault(mark.at, "this parameter is outside any `<function=...>`")),
        }
    }

    /// Skips reasoning up to `close`. A tagged call ends it early, because servers run such a call.
    fn reasoning(&mut self, source: Source<'_>, range: Span, close: &str, tally: &mut Tally) -> Result<usize> {
        let closed_at = range.of(source.text).find(close).map(|length| range.start + length);
        let inside = Span::new(range.start, closed_at.unwrap_or(range.end));
        if next_tagged_call(source.text, inside).is_some() {
            tally.add(source, range.start, Found::Calls)?;
            let end = self.tagged_calls_in(source, inside, range.end)?;
            return Ok(closed_at.filter(|&at| at >= end).map_or(end, |at| at + close.len()));
        }
        closed_at.map(|at| at + close.len()).ok_or_else(|| cut_short(source, range.start, close))
    }

    /// Reads the JSON values that the text opens with. Only a sentence or a mark may follow them.
    fn leading_json(&mut self, source: Source<'_>, range: Span, tally: &mut Tally) -> Result<usize> {
        let end = self.json_run(source, range, tally)?;
        let Some(next) = json::content_start(source.text, Span::new(end, range.end)) else { return Ok(range.end) };
        let rest = Span::new(next, range.end);
        let first_line = rest.of(source.text).lines().next().unwrap_or_default();
        let is_stop_word = STOP_WORDS.contains(&rest.of(source.text).trim_end());
        if is_stop_word
            || prose::is_sentence(first_line)
            || next_mark(source.text, rest).is_some_and(|mark| mark.at == next)
        {
            return Ok(end);
        }
        Err(source.fault(next, "invalid JSON: there is more text after the value"))
    }

    fn json_among_words(&mut self, source: Source<'_>, range: Span, at: usize, tally: &mut Tally) -> Result<usize> {
        let before = Span::new(range.start, at).of(source.text).trim_end();
        let strings = if before.ends_with("Action:") { Strings::Multiline } else { Strings::Strict };
        let node = source.first_json(Span::new(at, range.end), strings)?;
        // As in: open the ports ["80", "443"].
        let is_name = |item: &Node<'_>| item.string().is_some_and(|s| !s.contains(' ') && !prose::holds_command(s));
        let is_announced = before.ends_with(':') || opens_line(source.text, range, at);
        if node.is_map() || is_announced || !node.items().iter().all(is_name) {
            let found = self.document(source, &node)?;
            tally.add(source, at, found)?;
        }
        let after = Span::new(node.span.end, range.end).of(source.text).trim_start();
        let goes_on = after.strip_prefix(',').map_or(after, str::trim_start);
        if after.starts_with([']', '}']) || (goes_on.starts_with('"') && goes_on.len() < after.len()) {
            return Err(source.fault(range.end - after.len(), "invalid JSON: there is more of it after the value"));
        }
        Ok(node.span.end)
    }

    /// Notes code in another language, which a planner's executor may run but planlint does not read.
    pub fn foreign_code(&mut self, language: &str, span: Span) -> Result<()> {
        self.push_label(StepKind::UnknownTool { name: language.to_owned() }, &format!("{language} code"), span)
    }
}

pub fn cut_short(source: Source<'_>, at: usize, missing: &str) -> super::error::Fault {
    source.fault(at, format!("the output is cut short: this has no closing {missing}"))
}

/// The end of reasoning whose opening tag was in the prompt. One inside a string or a fence is only text.
fn unopened_reasoning(text: &str, range: Span) -> Option<Span> {
    let (before, after) = range.of(text).split_once("</think>")?;
    let at = range.start + before.len();
    let stands_alone =
        opens_line(text, range, at) || after.starts_with(['\n', '\r']) || after.starts_with("<tool_call>");
    let in_fence = before.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    (stands_alone && !in_fence && !before.contains("<think>")).then(|| Span::new(at, range.end - after.len()))
}

/// Words around a plan are not checked, so a command among them would go unread.
pub fn reject_stray_commands(source: Source<'_>, words: Span) -> Result<()> {
    let mut at = words.start;
    for line in words.of(source.text).split_inclusive('\n') {
        if prose::line_is_command(line) {
            let message = "the input is ambiguous: this looks like a command, but it stands outside the plan";
            return Err(source.fault(at + line.len() - line.trim_start().len(), message));
        }
        at += line.len();
    }
    Ok(())
}
