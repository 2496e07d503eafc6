//! What a plan does that can be seen from outside its shell. `verify` compares two plans by this.
//!
//! A command acts if it does more than set state that the interpreter models: it starts a program, prints, looks at
//! files or the clock, or changes the shell in some other way. Each such command is one event.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::call::Access;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::limits;
use crate::model::{Span, Value, glob_matches, has_glob, path};

#[derive(Debug, Default)]
pub struct Events {
    /// In the order in which they end, so a substitution comes before its command.
    pub list: Vec<Event>,
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub struct Event {
    pub step: usize,
    pub calls: Range<usize>,
    /// A digest of the versions of all the state that it reads.
    pub state: u64,
    pub must_succeed: bool,
    pub skippable: bool,
}

/// A command that is no event, but ends the plan if `path` cannot be entered at this time.
#[derive(Debug)]
pub struct Check {
    pub time: u64,
    pub path: Value,
    pub kind: CheckKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckKind {
    MayFail,
    /// The path is known to be there.
    Sure,
    /// A program runs from there, so the check stays whatever becomes of the setters.
    Program,
}

/// The time, counted in events, and when paths stopped naming what they had named.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub time: u64,
    removed: BTreeMap<Value, u64>,
    removed_by_pattern: Vec<(Value, u64)>,
}

/// The command that is being followed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Open {
    /// Where its reads start in `Recorder::seen`.
    pub first_seen: usize,
    pub acts: bool,
    /// Its words depend on a variable.
    pub is_computed: bool,
}

pub fn digest(parts: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    parts.hash(&mut hasher);
    hasher.finish()
}

/// A digest of a set.
pub fn digest_all(versions: impl Iterator<Item = u64>) -> u64 {
    let mut versions: SmallVec<[u64; 8]> = versions.collect();
    versions.sort_unstable();
    versions.dedup();
    match *versions {
        [] => 0,
        // Adding one keeps a version of 0 apart from none.
        [only] => only.wrapping_add(1),
        _ => digest(versions),
    }
}

impl Check {
    /// Whether passing a check of `path` at `time` implies passing this one.
    pub fn is_implied_by(&self, time: u64, path: &str) -> bool {
        self.time == time && path::below(&self.path, path).is_some()
    }
}

impl History {
    /// When `path` or a folder above it was last moved or deleted, or 0.
    pub fn disturbed(&self, path: &str) -> u64 {
        let times = path::ancestors(path).flat_map(|above| {
            let matched = self.removed_by_pattern.iter().filter(move |(pattern, _)| {
                path::parent(pattern) == path::parent(above)
                    && glob_matches(path::file_name(pattern), path::file_name(above))
            });
            matched.map(|(_, time)| time).chain(self.removed.get(above))
        });
        times.copied().max().unwrap_or(0)
    }

    fn note_removed(&mut self, path: &Value) {
        if has_glob(path) {
            self.removed_by_pattern.retain(|(pattern, _)| pattern != path);
            self.removed_by_pattern.push((path.clone(), self.time));
        } else {
            self.removed.insert(path.clone(), self.time);
        }
    }

    /// Forgets all that does not bear on `paths`.
    pub fn keep_for<'p>(&mut self, paths: impl Iterator<Item = &'p Value>) {
        let times = paths.map(|path| (path.clone(), self.disturbed(path))).filter(|(_, time)| *time > 0);
        self.removed = times.take(limits::REMEMBERED).collect();
        self.removed_by_pattern.clear();
    }
}

impl Interpreter<'_, '_> {
    /// Notes that the current command does more than set state that is modelled.
    pub fn act(&mut self) {
        self.recorder.command.acts = true;
        self.recorder.statement.impure = true;
    }

    /// Follows one command, and records it as an event if it acts.
    pub fn observed<T>(&mut self, frame: &Frame, span: Span, follow: impl FnOnce(&mut Self) -> T) -> T {
        if !self.tracks_state() {
            return follow(self);
        }
        let (first_seen, first_call) = (self.recorder.seen.len(), self.recorder.calls.len());
        let outer = std::mem::replace(&mut self.recorder.command, Open { first_seen, ..Open::default() });
        self.read_errexit(frame, span);
        let result = follow(self);
        let acts = self.recorder.command.acts;
        if acts {
            self.read_ambient(frame, span);
            self.end_event(first_call, frame);
        }
        self.recorder.seen.truncate(first_seen);
        self.recorder.command = Open { acts: outer.acts || acts, ..outer };
        result
    }

    fn end_event(&mut self, first_call: usize, frame: &Frame) {
        let recorder = &mut self.recorder;
        let seen = recorder.seen.get(recorder.command.first_seen..).unwrap_or_default();
        let (state, calls) = (digest_all(seen.iter().map(|(_, version)| *version)), first_call..recorder.calls.len());
        self.budget.spend(seen.len() / 32 + recorder.journal.history.removed_by_pattern.len() / 16);
        let (must_succeed, skippable) = (frame.context.must_succeed, frame.context.skippable);
        recorder.journal.history.time += 1;
        // The calls of inner events have had their turn.
        let first_own = recorder.events.list.last().map_or(0, |inner| inner.calls.end).max(first_call);
        let own = recorder.calls.get(first_own..).unwrap_or_default().iter().filter(|call| call.is_local());
        for target in own.flat_map(|call| &call.targets) {
            if matches!(target.access, Access::Move | Access::Delete | Access::DeleteTree | Access::DeleteEmpty) {
                recorder.journal.history.note_removed(&target.path);
            }
        }
        recorder.events.list.push(Event { step: recorder.step, calls, state, must_succeed, skippable });
    }

    /// Notes that the plan ends here unless `path` can be entered.
    pub fn check(&mut self, path: &Value, kind: CheckKind, frame: &Frame) {
        if !frame.context.must_succeed {
            // What comes after it then depends on the files as they are now.
            return self.act();
        }
        let (time, index) = (self.recorder.journal.history.time, self.recorder.events.checks.len());
        self.recorder.events.checks.push(Check { time, path: path.clone(), kind });
        if let Some(setter) = self.current_setter().filter(|_| kind == CheckKind::MayFail) {
            setter.check = Some(index);
        }
    }
}
