//! Hangs inside a script or task that is read from a file. Its text cannot be repaired, but a server can be moved whole.

use super::lost_state::excerpt;
use super::{Subject, background, hangs};
use crate::catalog::lists::words;
use crate::catalog::{Role, Wait};
use crate::interp::{Call, CallKind};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity};

/// Reports the first hang that each typed command is sure to reach.
pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let mut reported = None;
    for call in subject.trace.calls.iter().filter(|call| call.context.skimmed && !call.context.skippable) {
        let mut rules = call.reading.iter().flat_map(|reading| &reading.matches).map(|found| found.rule);
        let Some((rule, wait)) = rules.find_map(|rule| {
            let wait =
                rule.waits.filter(|wait| !matches!(wait, Wait::Input | Wait::Walk | Wait::Flood | Wait::Pager))?;
            hangs::severity(subject, call, wait).filter(|_| !rule.guess).map(|_| (rule, wait))
        }) else {
            continue;
        };
        let Some(typed) = subject.trace.wrappers(call).find(|wrapper| !wrapper.context.skimmed) else { continue };
        if reported.replace(typed.index) == Some(typed.index) || background::waits(typed, wait) {
            continue;
        }
        let message = format!("`{}` runs `{}`: {}", excerpt(&typed.line()), excerpt(&call.line()), rule.why);
        let finding = Finding::new(rule.id.clone(), Severity::Warning, typed.place(), message).call(Some(typed.index));
        let is_movable = wait == Wait::Server
            && !background::waits(typed, Wait::Follow)
            && background::movable(subject, typed).is_some();
        out.push(match is_movable {
            true => Finding { severity: Severity::Error, ..finding }
                .remedy(FixKind::Repair, Remedy::Background { call: typed.index }),
            false => finding,
        });
    }
}

/// Whether the task that the call runs was read, and all of it is known to end.
pub fn is_known_to_end(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    let later = subject.trace.calls.iter().skip(call.index + 1);
    let mut inside = later.take_while(|inner| inner.context.skimmed && inner.parent >= Some(call.index)).peekable();
    let ends = |inner: &Call<'_>| {
        let runs_code = inner.language().is_some() || inner.captured(&Role::Script).next().is_some();
        let may_serve = inner.has_effect(Effect::Start)
            || inner.args().iter().any(|arg| words::SERVING.contains(&arg.value.trim_start_matches('-')))
            || inner.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.waits.is_some());
        inner.kind == CallKind::Builtin
            || (inner.is_known() && inner.is_installed_program() && !runs_code && !may_serve)
    };
    inside.peek().is_some() && inside.all(ends)
}
