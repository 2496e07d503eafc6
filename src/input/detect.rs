//! Decides what an input is.
//!
//! A wrong guess must never hide a command. So text is model output only where its marks cannot be a command's
//! data, and what opens like JSON is never taken for shell.

use std::path::Path;

use serde::de::IgnoredAny;

use super::data::node::spells_any;
use super::data::steps::LIST_KEYS;
use super::data::{Found, json};
use super::error::{Fault, Result};
use super::output::marks::{Mark, MarkKind, next_mark, opens_like_json};
use super::output::prose;
use super::reader::{Reader, Source};
use crate::model::{InputFormat, Span, StepKind};
use crate::syntax::{self, ParseErrorKind};

/// The formats that hold a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Json,
    Yaml,
    Script,
    Model,
    ByContent,
}

pub fn format_of_extension(path: &str) -> InputFormat {
    let extension = Path::new(path).extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    match extension.to_ascii_lowercase().as_str() {
        "json" | "jsonl" | "ndjson" => InputFormat::Json,
        "yaml" | "yml" => InputFormat::Yaml,
        "sh" | "bash" => InputFormat::Shell,
        "md" | "markdown" | "mdx" | "mdc" => InputFormat::Markdown,
        "rst" => InputFormat::Rst,
        "txt" => InputFormat::Text,
        _ => InputFormat::Auto,
    }
}

const NO_PLAN: &str =
    "no commands were found: expected a list of steps, a `plan`, `steps` or `commands` key, or tool calls";

impl Reader<'_> {
    pub fn read(&mut self, source: Source<'_>, range: Span, dialect: Dialect) -> Result<()> {
        let start =
            json::content_start(source.text, range).ok_or_else(|| Fault::new(range.start, "the input is empty"))?;
        let content = Span::new(start, range.end).of(source.text);
        let found = match dialect {
            Dialect::Script => return self.script(source, range),
            Dialect::ByContent if content.starts_with("#!") => return self.script(source, range),
            Dialect::ByContent | Dialect::Model if is_lone_scalar(content) => {
                return Err(Fault::new(start, "the input is a lone JSON value; send the plan or the command itself"));
            }
            // A reply that was saved as it came.
            Dialect::Json if content.starts_with("```") || content.starts_with('<') => self.reply(source, range)?,
            Dialect::Yaml if content.starts_with("```") => self.reply(source, range)?,
            Dialect::Json => self.json_values(source, range)?,
            Dialect::Yaml => self.yaml_documents(source, &source.yaml(range)?)?,
            Dialect::Model => self.reply(source, range)?,
            Dialect::ByContent => self.any_text(source, range)?,
        };
        self.finish_conversation()?;
        match found {
            Found::Nothing if matches!(dialect, Dialect::Json | Dialect::Yaml) => Err(Fault::unrelated(start, NO_PLAN)),
            Found::Nothing => Err(Fault {
                unrelated: opens_like_json(content) || opens_like_yaml(content),
                ..Fault::new(start, NO_PLAN)
            }),
            _ if self.plan.steps.is_empty() && self.plan.declared.is_none() => Err(Fault::new(start, NO_PLAN)),
            _ => Ok(()),
        }
    }

    /// JSON, YAML, model output or shell, whichever `range` holds.
    pub fn any_text(&mut self, source: Source<'_>, range: Span) -> Result<Found> {
        match self.structured_text(source, range, is_model_output)? {
            Some(found) => Ok(found),
            None => self.loose_shell(source, range),
        }
    }

    /// Text that is known to come from a model, so any mark in it counts.
    fn reply(&mut self, source: Source<'_>, range: Span) -> Result<Found> {
        match self.structured_text(source, range, |_, _, _| true)? {
            Some(found) => Ok(found),
            None => self.loose_shell(source, range),
        }
    }

    /// The text of a model's message, which is more often words than shell.
    pub fn message_text(&mut self, source: Source<'_>) -> Result<Found> {
        let has_tags = |text: &str, range, mark| text.contains("<tool_call>") || is_model_output(text, range, mark);
        match self.structured_text(source, source.whole(), has_tags)? {
            Some(found) => Ok(found),
            None if source.text.trim_start().lines().next().is_some_and(prose::line_is_command) => {
                self.loose_shell(source, source.whole())
            }
            None => Ok(Found::Nothing),
        }
    }

    /// Reads `range` unless it is plain shell or plain words.
    fn structured_text(
        &mut self,
        source: Source<'_>,
        range: Span,
        counts: impl Fn(&str, Span, Mark) -> bool,
    ) -> Result<Option<Found>> {
        let text = range.of(source.text);
        if opens_like_json(text.trim_start()) {
            return self.model_output(source, range).map(Some);
        }
        let mark = next_mark(source.text, range);
        if opens_like_yaml(text) {
            match source.yaml(range) {
                Ok(documents) => {
                    let found = self.yaml_documents(source, &documents)?;
                    if found != Found::Nothing || mark.is_none() {
                        return Ok(Some(found));
                    }
                }
                Err(fault) if mark.is_none() && is_surely_yaml(text) => return Err(fault),
                Err(_) => {}
            }
        }
        match mark {
            Some(mark) if counts(source.text, range, mark) => self.model_output(source, range).map(Some),
            _ => Ok(None),
        }
    }

    /// Shell that nothing marks as such. Words alone are no plan.
    pub fn loose_shell(&mut self, source: Source<'_>, range: Span) -> Result<Found> {
        let first = self.plan.steps.len();
        self.shell(source, range, "")?;
        if self.plan.steps.iter().skip(first).any(|step| step.kind == StepKind::Shell) {
            return Ok(Found::Commands);
        }
        self.plan.steps.truncate(first);
        self.slots.iter_mut().for_each(|slots| slots.truncate(first));
        Ok(Found::Nothing)
    }
}

/// Whether `text` is JSON's `null`, a number or a string. As shell it would pass for the name of an unknown program,
/// while whoever decodes it would run something else.
fn is_lone_scalar(text: &str) -> bool {
    let text = text.trim_end();
    let names_a_program = text.starts_with("\"$") && !text.contains([' ', '\\']);
    let opens_a_scalar = text == "null" || text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '"');
    opens_a_scalar && !names_a_program && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether the first line that is no comment starts a YAML document, list or mapping.
pub fn opens_like_yaml(text: &str) -> bool {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default();
    let word = first.split([' ', '\t']).next().unwrap_or_default();
    let is_key = |key: &str| {
        !key.is_empty()
            && key.trim_matches(['"', '\'']).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            && !matches!(key, "Thought" | "Action")
    };
    matches!(word, "-" | "---" | "%YAML") || word.strip_suffix(':').is_some_and(is_key)
}

/// Whether text that does not parse was still meant as a YAML plan.
fn is_surely_yaml(text: &str) -> bool {
    let opens_plan = |line: &str| line.split_once(':').is_some_and(|(key, _)| spells_any(key, LIST_KEYS));
    text.lines().any(|line| line.trim_start().starts_with("- ") || line.starts_with("---") || opens_plan(line))
}

/// Whether `mark`, the first in `range`, is part of a model's reply and not of a command.
fn is_model_output(text: &str, range: Span, mark: Mark) -> bool {
    let lead = Span::new(range.start, mark.at).of(text);
    let Some(first_line) = lead.lines().find(|line| !line.trim().is_empty()) else { return true };
    if prose::introduces(first_line) {
        return true;
    }
    let is_operand = mark.kind == MarkKind::Json && prose::holds_command(lead.rsplit('\n').next().unwrap_or_default());
    let last_tag = range.of(text).rfind("<tool_call>").and_then(|at| range.of(text).get(..at));
    (!is_operand && ends_at_top_level(lead)) || last_tag.is_some_and(ends_at_top_level)
}

/// Whether a shell that has read `lead` is outside every quote, comment, substitution and here-document.
/// Only there is a stray `)` a syntax error.
fn ends_at_top_level(lead: &str) -> bool {
    syntax::parse(&format!("{} )", lead.replace("\r\n", "\n"))).is_err_and(|error| error.kind == ParseErrorKind::Syntax)
}
