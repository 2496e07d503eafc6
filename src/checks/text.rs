//! Faults of a step's text as a whole: its syntax, and what is wrapped around it.

use super::{Subject, bashisms, pasted, placeholders};
use crate::interp::{self, StepText};
use crate::model::{
    Edit, Executor, Finding, FixKind, Place, PlanKind, Remedy, Risk, Severity, Shell, Span, StepKind, value,
};
use crate::syntax::{ParseErrorKind, Script, lookalike};

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for (index, (StepText { text, step, .. }, trace)) in subject.steps.iter().zip(&subject.trace.steps).enumerate() {
        let whole = Place::Step(index, Span::new(0, text.len()));
        if !subject.kind.is_maintained() && !value::is_known(text) {
            let message = "The command holds a Unicode noncharacter (U+FDD0 to U+FDEF), which no real command needs.";
            out.push(Finding::new("syntax-error", Severity::Error, whole, message).help("Remove the character."));
        }
        match &step.kind {
            StepKind::Shell => {}
            StepKind::Prose => {
                let message = "The action is described in words, so what it does cannot be verified.";
                out.push(Finding::new("action-in-prose", Severity::Approval, whole, message));
                continue;
            }
            StepKind::UnknownTool { name } => {
                let message = format!("The call to `{name}` was not checked, since planlint does not know that tool.");
                out.push(Finding::new("unchecked-tool", Severity::Warning, whole, message).risk(Risk::Medium));
                continue;
            }
            StepKind::Tool { .. } | StepKind::Inert if trace.source.is_ok() => continue,
            StepKind::Tool { .. } | StepKind::Inert => {}
        }
        let wrapping = wrapping(index, text, step.among_lines).filter(|_| subject.kind == PlanKind::Steps);
        if let Some(finding) = wrapping.or_else(|| pasted::enclosing_quotes(index, text)) {
            out.push(finding);
            continue;
        }
        let has_placeholder =
            !subject.kind.is_maintained() && placeholders::check(index, text, trace.source.as_ref().ok(), out);
        match &trace.source {
            Ok(source) => {
                pasted::check(index, source, subject.trace.calls_of(index), out);
            }
            Err(_) if has_placeholder => {}
            Err(_) if pasted::check_unreadable(index, text, out) => {}
            Err(error) => {
                let place = Place::Step(index, error.span);
                let hint = lookalike::first(text).map(|odd| format!(" The text holds {odd}.")).unwrap_or_default();
                out.push(match error.kind {
                    ParseErrorKind::Unverifiable => {
                        let message =
                            format!("The command cannot be verified: {}.", error.message.trim_end_matches('.'));
                        Finding::new("unverifiable", Severity::Approval, place, message).risk(Risk::High)
                    }
                    _ => {
                        let message =
                            format!("The shell cannot read this: {}.{hint}", error.message.trim_end_matches('.'));
                        Finding::new("syntax-error", Severity::Error, place, message)
                    }
                });
            }
        }
    }
}

/// What the executor's own shell or habits would make of a step. It is asked last, of the steps as they will run.
pub fn check_for_executor(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for (index, (StepText { text, step, .. }, trace)) in subject.steps.iter().zip(&subject.trace.steps).enumerate() {
        let (StepKind::Shell, Ok(source)) = (&step.kind, &trace.source) else { continue };
        if step.shell.unwrap_or(subject.shell) == Shell::Sh {
            bashisms::check(index, text, &source.script, bashisms::obstacle(subject, index, text), out);
        }
        if subject.executor == Executor::Aoss && step.cwd.is_none() {
            let has_moved = subject.trace.steps.first().is_some_and(|first| first.base != trace.base);
            let split = || split_by_job(index, &source.script).filter(|_| has_moved);
            out.extend(misread_cd(index, text).or_else(split));
        }
    }
}

/// A code fence or a prompt that was left around the command.
fn wrapping(step: usize, text: &str, among_lines: bool) -> Option<Finding> {
    let start = text.len() - text.trim_start().len();
    let trimmed = text.trim();
    let (what, edits) = if trimmed.starts_with("$ ") && !trimmed.contains('\n') {
        ("a shell prompt", vec![Edit::delete(Span::new(start, start + 2))])
    } else {
        let inner = trimmed.strip_prefix("```")?.strip_suffix("```").filter(|inner| !inner.contains("```"))?;
        let (label, rest) = inner.split_at(inner.find(char::is_whitespace)?);
        let body = matches!(label, "" | "bash" | "sh" | "shell" | "console").then_some(rest.trim_start())?;
        let opening = Span::new(start, start + 3 + inner.len() - body.len());
        let closing = Span::new(opening.end + body.trim_end().len(), start + trimmed.len());
        ("a Markdown fence", vec![Edit::delete(opening), Edit::delete(closing)])
    };
    let place = Place::Step(step, edits.first()?.span);
    let message = format!("The command comes with {what}, which the shell would try to run.");
    let body = Span::new(edits.first()?.span.end, edits.get(1).map_or(text.len(), |closing| closing.span.start));
    let splits = among_lines && body.of(text).trim().contains('\n');
    let kind = if splits { FixKind::Suggestion } else { FixKind::Repair };
    Some(Finding::new("wrapped-command", Severity::Error, place, message).remedy(kind, Remedy::Retype(edits)))
}

/// The executor puts `cd DIR &&` before the step, and a leading job takes that along to the background.
fn split_by_job(step: usize, script: &Script) -> Option<Finding> {
    let [first, _, ..] = script.items.as_slice() else { return None };
    let place = Place::Step(step, first.background?);
    let message =
        "This executor's own `cd` goes to the background with the job, so the rest runs in the home directory.";
    let finding = Finding::new("lost-directory", Severity::Error, place, message).help("Put braces around the step.");
    Some(finding.remedy(FixKind::Exact, Remedy::Group))
}

fn misread_cd(step: usize, text: &str) -> Option<Finding> {
    if !text.trim_start().starts_with("cd ") || interp::is_tracked_cd(text) {
        return None;
    }
    let start = text.len() - text.trim_start().len();
    let message = "This executor takes everything after a leading `cd` as one literal path, so the step fails.";
    Some(
        Finding::new("misread-cd", Severity::Error, Place::Step(step, Span::new(start, start + 2)), message)
            .remedy(FixKind::Exact, Remedy::Subshell),
    )
}
