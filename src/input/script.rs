//! Shell text to steps: one for each top-level line, or group of lines that belong together.

use super::data::node::Style;
use super::error::{Fault, Result, cite};
use super::output::prose;
use super::reader::{Reader, Source};
use super::write::slot::{Holder, Removal, Slot, Written, line_end, own_lines};
use crate::model::{PlanKind, Shell, Span, Step, StepKind, TextMap};
use crate::syntax;

/// The steps of `text`. Text that does not parse is one step, so that the check reports it.
pub fn split(text: &str) -> Vec<Span> {
    let start = text.len() - text.trim_start_matches([' ', '\t', '\n']).len();
    let whole = Span::new(start, text.trim_end_matches('\n').len());
    if !whole.of(text).contains('\n') {
        return if is_filler(whole.of(text)) { Vec::new() } else { vec![whole] };
    }
    let Ok(script) = syntax::parse(text) else { return vec![whole] };
    let mut steps: Vec<Span> = Vec::new();
    for item in &script.items {
        let span = item.background.map_or(item.span, |ampersand| item.span.to(ampersand));
        match steps.last_mut() {
            Some(step) if !ends_line(Span::new(step.end, span.start).of(text)) => step.end = span.end,
            Some(step) => {
                take_in_documents(text, step, span.start);
                steps.push(span);
            }
            None => steps.push(span),
        }
    }
    if let Some(step) = steps.last_mut() {
        take_in_documents(text, step, text.len());
    }
    steps
}

fn is_filler(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t']);
    line.is_empty() || line.starts_with('#')
}

fn ends_line(gap: &str) -> bool {
    gap.contains('#') || gap.match_indices('\n').any(|(at, _)| !Span::new(0, at).of(gap).ends_with('\\'))
}

/// Extends `step` over the here-documents that follow it: all that stands before `limit` and is no comment.
fn take_in_documents(text: &str, step: &mut Span, limit: usize) {
    let delimiter_is_a_comment =
        |after: &str| after.trim_start_matches(['-', ' ', '\t', '\'', '"', '\\']).starts_with('#');
    let keeps_comments = step.of(text).split("<<").skip(1).any(delimiter_is_a_comment);
    let mut at = step.end;
    for (index, line) in Span::new(step.end, limit).of(text).split('\n').enumerate() {
        if index > 0 && (!is_filler(line) || (keeps_comments && !line.trim().is_empty())) {
            step.end = at + line.len();
        }
        at += line.len() + 1;
    }
}

/// `range` of `text` with plain line ends and without `indent`, and its map back to `text`.
fn normalised(text: &str, range: Span, indent: &str) -> (String, TextMap) {
    let (mut plain, mut map, mut at) =
        (String::with_capacity(range.len()), TextMap::starting_at(range.start), range.start);
    let mut shifted = false;
    for line in range.of(text).split_inclusive('\n') {
        let content = line.strip_prefix(indent).unwrap_or(line);
        if shifted || content.len() < line.len() {
            map.anchor(plain.len(), at + line.len() - content.len());
        }
        let before_crlf = content.strip_suffix("\r\n");
        shifted = before_crlf.is_some();
        plain.extend([before_crlf.unwrap_or(content), if shifted { "\n" } else { "" }]);
        at += line.len();
    }
    (plain, map)
}

/// The shell that a script's first line names.
pub fn interpreter(line: &str) -> Result<Shell, String> {
    fn base_name(word: &str) -> &str {
        word.rsplit('/').next().unwrap_or(word)
    }
    let launches =
        |word: &&str| matches!(base_name(word), "env" | "busybox") || word.starts_with('-') || word.contains('=');
    let mut words = line.split_whitespace().skip_while(launches);
    let shell = match words.next().map(base_name) {
        Some("bash" | "zsh" | "ksh" | "mksh") => Shell::Bash,
        Some("sh" | "dash" | "ash") => Shell::Sh,
        other => return Err(format!("this is a script for {}, not for a shell", cite(other.unwrap_or(line)))),
    };
    if words.any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c')) {
        return Err("the `#!` line holds a command of its own, which is not checked".to_owned());
    }
    Ok(shell)
}

impl Reader<'_> {
    pub fn script(&mut self, source: Source<'_>, range: Span) -> Result<()> {
        self.plan.kind = PlanKind::Script;
        if let Some(line) = range.of(source.text).lines().next().and_then(|line| line.strip_prefix("#!")) {
            let fault = |message| Fault { unrelated: true, ..source.fault(range.start, message) };
            self.plan.shell = Some(interpreter(line).map_err(fault)?);
        }
        self.shell(source, range, "")?;
        if !self.plan.steps.is_empty() {
            return Ok(());
        }
        Err(match range.of(source.text).replace("\r\n", "").contains('\r') {
            true => Fault::new(range.start, "the script's lines end in CR alone, so a shell reads it as one comment"),
            false => Fault::unrelated(range.start, "the script has no commands"),
        })
    }

    /// Adds the steps in `range`, whose lines are indented by `indent`.
    pub fn shell(&mut self, source: Source<'_>, range: Span, indent: &str) -> Result<()> {
        let (text, to_source) = normalised(source.text, range, indent);
        let spans = split(&text);
        self.plan.has_bare_shell |= source.depth == 0;
        let line_break = if self.slots.is_some() { [line_end(source.text), indent].concat() } else { String::new() };
        let input_span = |span: &Span| source.input_span(to_source.span(*span));
        for (index, span) in spans.iter().enumerate() {
            let command = span.of(&text);
            let in_words = self.plan.kind != PlanKind::Script && prose::is_sentence(command);
            let map = TextMap::starting_at(span.start).through(&to_source, span.len());
            let step = Step {
                kind: if in_words { StepKind::Prose } else { StepKind::Shell },
                text: command.to_owned(),
                map: source.input_map(map, span.len()),
                among_lines: true,
                ..Step::default()
            };
            self.push(step, |step| Slot {
                holder: Holder::Lines(Written {
                    text: step.text.clone(),
                    map: step.map.clone(),
                    span: input_span(span),
                    style: Style::Raw,
                    line_break: line_break.clone(),
                }),
                depth: source.depth,
                removal: Some(Removal {
                    start: input_span(span).start,
                    span: source.input_span(own_lines(source.text, to_source.span(*span))),
                    commas: false,
                    previous_end: index.checked_sub(1).and_then(|i| spans.get(i)).map(|span| input_span(span).end),
                    next_start: spans.get(index + 1).map(|span| input_span(span).start),
                }),
                substitutions: None,
            })?;
        }
        Ok(())
    }
}
