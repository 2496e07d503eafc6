//! Verifies that steps which were typed at a prompt reach the shell or the program that it belongs to.

use std::ops::Range;

use super::calls::is_within;
use super::{Mismatch, Verified, is_read_alike};
use crate::interp::{Call, Trace};

pub struct Typed {
    /// The steps in the original, and what stands for them in the candidate.
    pub before: Range<usize>,
    pub after: Range<usize>,
    /// What a program must be fed. Without it, the steps are shell and must make the same calls.
    pub input: Option<String>,
}

pub fn typed_steps(old: &Trace<'_>, new: &Trace<'_>, all: &[Typed]) -> Result<Verified, Vec<Mismatch>> {
    let is_same = |old: &&Call<'_>, new: &&Call<'_>| {
        old.kind == new.kind && old.span().of(&old.source.text) == new.span().of(&new.source.text)
    };
    let is_kept = |typed: &&Typed| {
        let old_calls: Vec<_> =
            typed.before.clone().flat_map(|step| old.calls_of(step)).filter(|call| call.parent.is_none()).collect();
        let new_calls: Vec<_> = typed.after.clone().flat_map(|step| new.calls_of(step)).collect();
        typed.after.clone().all(|step| is_read_alike(new, step))
            && match &typed.input {
                Some(input) => new_calls.iter().any(|call| call.context.stdin.text() == Some(input)),
                None => is_within(&old_calls, &new_calls, is_same),
            }
    };
    let faults: Vec<_> = all
        .iter()
        .filter(|typed| !is_kept(typed))
        .map(|typed| Mismatch(typed.before.start.saturating_sub(1)))
        .collect();
    if faults.is_empty() { Ok(Verified(())) } else { Err(faults) }
}
