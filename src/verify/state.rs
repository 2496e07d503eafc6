//! Verifies a repair of lost state: the executor must do with the candidate what one shell does with the original.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::{Mismatch, Verified, is_read_alike};
use crate::interp::{Call, CallKind, CheckKind, Event, SetterId, Trace};

/// `meant` follows the original as it was meant, and `actual` the candidate as it will run. The steps that read one of
/// `left` declare that they stay wrong. `keeps_failures` is false where a setter may go although it can fail.
pub fn state(
    meant: &Trace<'_>,
    actual: &Trace<'_>,
    left: &BTreeSet<SetterId>,
    keeps_failures: bool,
) -> Result<Verified, Mismatch> {
    let excused = excused_steps(meant, left);
    let is_same_event = |old: &&Event, new: &&Event| {
        excused.contains(&old.step)
            || (old.state, old.must_succeed, old.skippable) == (new.state, new.must_succeed, new.skippable)
    };
    compare(meant.events.list.iter(), actual.events.list.iter(), is_same_event, |event| event.step)?;
    let is_same = |old: &&Call<'_>, new: &&Call<'_>| {
        if excused.contains(&old.step) { old.name() == new.name() } else { is_same_call(old, new) }
    };
    compare(acting_calls(meant), acting_calls(actual), is_same, |call| call.step)?;

    let may_fail = meant
        .events
        .checks
        .iter()
        .filter(|check| check.kind == CheckKind::MayFail && keeps_failures && excused.is_empty());
    for check in may_fail {
        let checks = &actual.events.checks;
        let mut at_that_time = checks[checks.partition_point(|other| other.time < check.time)..]
            .iter()
            .take_while(|other| other.time == check.time);
        if !at_that_time.any(|other| check.is_implied_by(other.time, &other.path)) {
            return Err(Mismatch(meant.steps.partition_point(|step| step.time < check.time)));
        }
    }

    let texts: FxHashSet<&str> =
        meant.steps.iter().filter_map(|step| Some(step.source.as_ref().ok()?.text.as_str())).collect();
    let unreadable = |trace: &Trace<'_>| trace.steps.iter().filter(|step| step.source.is_err()).count();
    let mut rewritten = (0..actual.steps.len())
        .filter(|step| actual.source(*step).is_some_and(|source| !texts.contains(source.text.as_str())));
    if unreadable(actual) > unreadable(meant) || !rewritten.all(|step| is_read_alike(actual, step)) {
        return Err(Mismatch(0));
    }
    Ok(Verified(()))
}

fn compare<T>(
    mut old: impl Iterator<Item = T>,
    mut new: impl Iterator<Item = T>,
    is_same: impl Fn(&T, &T) -> bool,
    step: impl Fn(&T) -> usize,
) -> Result<(), Mismatch> {
    loop {
        match (old.next(), new.next()) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if is_same(&old, &new) => {}
            (old, _) => return Err(Mismatch(old.as_ref().map_or(0, step))),
        }
    }
}

/// The steps that read what is left, also through a setter that does.
fn excused_steps(meant: &Trace<'_>, left: &BTreeSet<SetterId>) -> BTreeSet<usize> {
    let mut wrong = left.clone();
    for (id, setter) in &meant.journal.setters {
        if setter.needs.iter().any(|need| wrong.contains(need)) {
            wrong.insert(*id);
        }
    }
    meant.reads.iter().filter(|read| wrong.contains(&read.setter)).map(|read| read.step).collect()
}

/// The calls of all events. `command` only says how the next word is looked up.
fn acting_calls<'t, 'c>(trace: &'t Trace<'c>) -> impl Iterator<Item = &'t Call<'c>> {
    let mut acts = vec![false; trace.calls.len()];
    for event in &trace.events.list {
        acts.get_mut(event.calls.clone()).unwrap_or_default().fill(true);
    }
    trace
        .calls
        .iter()
        .filter(move |call| acts[call.index] && !(call.kind == CallKind::Builtin && call.name() == "command"))
}

fn is_same_call(old: &Call<'_>, new: &Call<'_>) -> bool {
    let (before, after) = (&old.context, &new.context);
    old.kind == new.kind
        && old.argv.iter().map(|arg| &arg.value).eq(new.argv.iter().map(|arg| &arg.value))
        && old
            .targets
            .iter()
            .map(|target| (target.access, &target.path))
            .eq(new.targets.iter().map(|target| (target.access, &target.path)))
        && (&before.machine, before.elevated, before.background) == (&after.machine, after.elevated, after.background)
        && (before.stdin.text(), before.stdout, before.stderr) == (after.stdin.text(), after.stdout, after.stderr)
}
