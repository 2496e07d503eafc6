//! Compares a unit of a build file with the same unit once the file itself keeps its state.

use super::Verified;
use crate::interp::{Call, CallKind, Trace};
use crate::model::value;

/// Both traces are of the steps as they were meant. Every program must keep its arguments and its directory. Builtins
/// may come and go, since the repair replaces setters. That the state now lasts is for the next check to show.
pub fn idiom(old: &Trace<'_>, new: &Trace<'_>) -> Option<Verified> {
    let is_alike = |(before, after): (&&Call<'_>, &&Call<'_>)| {
        // A value that goes through `GITHUB_ENV` is no longer known.
        let mut words = before.argv.iter().zip(&after.argv);
        before.argv.len() == after.argv.len()
            && words.all(|(was, is)| was.value == is.value || is.value.contains(value::UNKNOWN))
            && (before.directory == after.directory || !old.steps[before.step].uses_directory)
    };
    let (before, after) = (programs(old), programs(new));
    let unread = |trace: &Trace<'_>| (0..trace.steps.len()).filter(|step| trace.source(*step).is_none()).count();
    (unread(new) == unread(old) && before.len() == after.len() && before.iter().zip(&after).all(is_alike))
        .then_some(Verified(()))
}

fn programs<'t, 'c>(trace: &'t Trace<'c>) -> Vec<&'t Call<'c>> {
    trace.calls.iter().filter(|call| call.kind == CallKind::Program && !call.only_prints()).collect()
}
