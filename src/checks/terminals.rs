//! Commands in a terminal of their own, as under `tmux`. The step does not wait for them, and later steps can type there.

use super::Subject;
use crate::catalog::Trait;
use crate::model::{Finding, Place, Severity};

/// Drops the findings from `first_hang` on that lie in such a terminal. Keys may go to any program, so what is wrong
/// with them as shell is only a warning.
pub fn spare(subject: &Subject<'_, '_>, first_hang: usize, findings: &mut Vec<Finding>) {
    let calls = subject.trace.calls.iter().filter(|call| call.is(Trait::OwnTerminal));
    let mut terminals: Vec<_> = calls
        .filter_map(|call| match call.place() {
            Place::Step(step, span) => Some((step, span, call)),
            Place::Input(_) => None,
        })
        .collect();
    if terminals.is_empty() {
        return;
    }
    terminals.sort_by_key(|(step, span, _)| (*step, span.start));
    let mut position = 0;
    findings.retain_mut(|finding| {
        position += 1;
        let Place::Step(step, span) = finding.place else { return true };
        let before = terminals.partition_point(|(other, around, _)| (*other, around.start) <= (step, span.start));
        let Some((_, _, terminal)) = terminals[..before].last().filter(|(other, around, terminal)| {
            *other == step && around.contains(span) && finding.call != Some(terminal.index)
        }) else {
            return true;
        };
        if terminal.is(Trait::Types) && finding.risk.is_none() && finding.severity == Severity::Error {
            (finding.severity, finding.remedy) = (Severity::Warning, None);
        }
        position <= first_hang
    });
}
