//! Which repairs are made in a file that people maintain: the short and sure ones. The rest are suggestions.

use super::Patch;
use crate::catalog::{Trait, Wait};
use crate::checks::Subject;
use crate::interp::{SetterId, Topic};
use crate::model::{Effect, Finding, Remedy, Risk};

/// The most text that one repair adds, in bytes.
const LONGEST: usize = 40;
/// The most commands that the repair of one activation changes.
const MOST_CALLS: usize = 8;

/// `is_for_agent` says that the file, or a setting, rules out a person at the terminal.
pub fn is_mergeable(
    subject: &Subject<'_, '_>,
    finding: &Finding,
    text: &str,
    patch: &Patch,
    is_for_agent: bool,
) -> bool {
    let added: usize = patch.edits.iter().map(|edit| edit.text.len().saturating_sub(edit.span.len())).sum();
    let removed: usize = patch.edits.iter().filter(|edit| edit.text.is_empty()).map(|edit| edit.span.len()).sum();
    let is_short =
        added <= LONGEST && removed < text.trim().len() && patch.edits.iter().all(|it| !it.text.contains('\n'));
    let call = finding.call.and_then(|call| subject.trace.calls.get(call));
    let is_sure = match subject.catalog.rule(&finding.rule).and_then(|rule| rule.waits) {
        None => true,
        // Only an installer's question has one answer, whoever reads it.
        Some(Wait::Prompt) => call.is_some_and(|call| {
            let mut risks =
                call.reading.iter().flat_map(|it| it.matches.iter().map(|found| found.rule.risk).chain([it.risk]));
            let removes =
                call.has_effect(Effect::Uninstall) || call.has_effect(Effect::Delete) || call.is(Trait::Removes);
            !removes && risks.all(|risk| risk < Some(Risk::High)) && call.has_effect(Effect::Install)
        }),
        // A person wants the screen, or the log as it grows.
        Some(Wait::Screen | Wait::Follow | Wait::Flood | Wait::Terminal | Wait::Pager | Wait::Editor) => is_for_agent,
        Some(Wait::Input | Wait::Password | Wait::Server | Wait::Walk) => false,
    };
    is_short && is_sure && finding.remedy.as_ref().is_some_and(|(_, remedy)| stays_in_place(remedy))
}

/// Whether a few calls by path, in the steps of `remedies`, do away with all need of an activation.
pub fn are_mergeable_calls<'r>(
    subject: &Subject<'_, '_>,
    setter: SetterId,
    remedies: impl Iterator<Item = (&'r (SetterId, usize), &'r Remedy)>,
) -> bool {
    let by_path = |remedy: &Remedy| matches!(remedy, Remedy::All(all) if all.iter().all(|one| matches!(one, Remedy::CallFromVenv { .. } | Remedy::ExpandAlias { .. })));
    let steps: Vec<usize> = remedies.filter(|(_, remedy)| by_path(remedy)).map(|((_, step), _)| *step).collect();
    let undoes = |by| subject.trace.journal.get(by).is_some_and(|by| by.topic == Topic::Deactivation);
    let mut reads = subject.trace.reads.iter().filter(|read| read.setter == setter && !read.by.is_some_and(undoes));
    steps.len() <= MOST_CALLS && reads.all(|read| steps.contains(&read.step))
}

/// Whether it changes a command's own words, and adds no command and no wrapper.
fn stays_in_place(remedy: &Remedy) -> bool {
    match remedy {
        Remedy::All(remedies) => remedies.iter().all(stays_in_place),
        Remedy::FirstOf(remedies) => remedies.first().is_some_and(stays_in_place),
        Remedy::OnFinalText(remedy) => stays_in_place(remedy),
        Remedy::Background { .. }
        | Remedy::DetachJob { .. }
        | Remedy::Wrap { .. }
        | Remedy::HandToBash
        | Remedy::MakeVenv { .. }
        | Remedy::PutOnPath { .. }
        | Remedy::Load { .. }
        | Remedy::RunLines { .. }
        | Remedy::RunFirst { .. } => false,
        _ => true,
    }
}
