//! Code fences in model output.

use super::marks::{next_tagged_call, opens_like_json};
use super::{Tally, cut_short, reject_stray_commands};
use crate::input::data::Found;
use crate::input::data::node::spells_any;
use crate::input::detect::opens_like_yaml;
use crate::input::error::Result;
use crate::input::reader::{Reader, Source};
use crate::model::Span;

const SHELLS: &[&str] = &["bash", "sh", "shell", "zsh", "ksh", "dash", "shell_script", "mswea_bash_command"];
const TRANSCRIPTS: &[&str] = &["console", "terminal", "shell_session", "sh_session", "bash_session"];
const JSONS: &[&str] = &["json", "jsonl", "jsonc", "json5", "tool_call", "tool"];
const YAMLS: &[&str] = &["yaml", "yml"];
const WORDS: &[&str] = &["text", "txt", "plain", "plaintext"];
/// Languages that an executor might run. Any other fence, such as `nginx`, only shows a file.
const PROGRAMS: &[&str] = &[
    "python",
    "python3",
    "py",
    "tool_code",
    "javascript",
    "js",
    "node",
    "ruby",
    "perl",
    "php",
    "sql",
    "powershell",
    "pwsh",
    "ps1",
    "cmd",
    "bat",
    "fish",
];

struct Fence<'a> {
    language: &'a str,
    body: Span,
    indent: &'a str,
    end: usize,
}

/// The fence that opens `range`, or `None` if it is never closed.
fn parse(text: &str, range: Span) -> Option<Fence<'_>> {
    let rest = range.of(text);
    let sign = rest.chars().next()?;
    let after_run = rest.trim_start_matches(sign);
    let run = rest.get(..rest.len() - after_run.len())?;
    let info = after_run.trim_start_matches([' ', '\t']);
    let word = info.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c)).next()?;
    let info_start = range.end - info.len();
    let is_known = [SHELLS, TRANSCRIPTS, JSONS, YAMLS, WORDS, PROGRAMS].iter().any(|names| spells_any(word, names));
    let (length, _) = info
        .match_indices([sign, '\n'])
        .find(|&(at, found)| found == "\n" || info.get(at..).is_some_and(|rest| rest.starts_with(run)))?;
    if info.get(length..)?.starts_with(run) {
        let language = if is_known && length > word.len() { word } else { "" };
        let body = Span::new(info_start + language.len(), info_start + length);
        return Some(Fence { language, body, indent: "", end: body.end + run.len() });
    }
    let mut lines = info.split_inclusive('\n');
    let first_line = lines.next()?;
    // After the language come attributes such as `title="x"`, or else the body itself.
    let attributes = first_line.get(word.len()..)?;
    let only_attributes =
        attributes.split_whitespace().all(|word| word.contains('=') && !word.contains(['$', '`', ';']));
    let language = if is_known || only_attributes { word } else { "" };
    let start = info_start + if only_attributes { first_line.len() } else { language.len() };
    let before = Span::new(0, range.start).of(text);
    let unindented = before.trim_end_matches([' ', '\t']);
    let indent = if unindented.is_empty() || unindented.ends_with('\n') { before.get(unindented.len()..)? } else { "" };
    let mut at = info_start + first_line.len();
    for line in lines {
        if line.trim_end().ends_with(run) {
            let content = line.trim_end().trim_end_matches(sign).trim_end();
            return Some(Fence { language, body: Span::new(start, at + content.len()), indent, end: at + line.len() });
        }
        at += line.len();
    }
    None
}

impl Reader<'_> {
    /// Reads the fence that opens `range`, and gives the offset after it.
    pub fn fence(&mut self, source: Source<'_>, range: Span, tally: &mut Tally) -> Result<usize> {
        let fence = parse(source.text, range).ok_or_else(|| cut_short(source, range.start, "fence"))?;
        let found = self.fence_body(source, &fence)?;
        tally.add(source, range.start, found)?;
        Ok(fence.end)
    }

    fn fence_body(&mut self, source: Source<'_>, fence: &Fence<'_>) -> Result<Found> {
        let (body, content) = (fence.body, fence.body.of(source.text).trim_start());
        let is = |names| spells_any(fence.language, names);
        let (is_shell, is_untagged) = (is(SHELLS) || is(TRANSCRIPTS), fence.language.is_empty());
        let first_call = next_tagged_call(source.text, body);
        if content.is_empty() {
            Ok(Found::Nothing)
        } else if first_call.is_some_and(|call| call.at == body.end - content.len()) {
            self.model_output(source, body)
        } else if is(JSONS) || (opens_like_json(content) && (is_shell || is_untagged || is(WORDS))) {
            self.json_values(source, body)
        } else if is(YAMLS) || (is_untagged && opens_like_yaml(content) && source.yaml(body).is_ok()) {
            self.yaml_documents(source, &source.yaml(body)?)
        } else if (is_shell || is_untagged)
            && (content.starts_with("$ ") || (is(TRANSCRIPTS) && content.starts_with("# ")))
        {
            self.transcript(source, body)
        } else if is_shell || is_untagged {
            let first = self.plan.steps.len();
            self.shell(source, body, fence.indent)?;
            Ok(if self.plan.steps.len() > first { Found::Commands } else { Found::Nothing })
        } else if first_call.is_some() {
            self.tagged_calls_in(source, body, body.end).map(|_| Found::Calls)
        } else if is(PROGRAMS) {
            self.foreign_code(fence.language, source.input_span(body)).map(|()| Found::Nothing)
        } else if is(WORDS) {
            reject_stray_commands(source, body).map(|()| Found::Nothing)
        } else {
            Ok(Found::Nothing)
        }
    }

    /// Commands behind prompts, with their output between them.
    fn transcript(&mut self, source: Source<'_>, body: Span) -> Result<Found> {
        let (mut at, mut command_start) = (body.start, None);
        let is_root = body.of(source.text).trim_start().starts_with('#');
        for line in body.of(source.text).split_inclusive('\n') {
            let end = at + line.len();
            let typed =
                line.trim_start().strip_prefix("$ ").or(line.trim_start().strip_prefix("# ").filter(|_| is_root));
            match command_start.take().or(typed.map(|typed| end - typed.len())) {
                Some(start) if line.trim_end().ends_with(['\\', '|']) && end < body.end => command_start = Some(start),
                Some(start) => self.shell(source, Span::new(start, end), "")?,
                None => reject_stray_commands(source, Span::new(at, end))?,
            }
            at = end;
        }
        Ok(Found::Commands)
    }
}
