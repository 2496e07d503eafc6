//! Gives each step the state that it counts on and its executor loses.
//!
//! A setter that only sets a known value is copied in front of the step. Otherwise the steps from the setter to its
//! reader become one. Nothing here has to be right: `verify` compares the result with the original.

mod setup;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use self::setup::{Blocked, Setup};
use crate::checks::Subject;
use crate::interp::{CheckKind, Read, Setter, SetterId, Topic, Usage, is_tracked_cd};
use crate::model::{Executor, PlanKind, Revision, StepKind, Value};

/// Reads that are looked at for one candidate.
const MOST_WORK: usize = 2_000_000;

/// From the most readable to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Short,
    /// Also a `cd` that nothing reads goes into parentheses, so that it cannot seem meant for later steps.
    Enclosed,
    /// Nothing is copied from one step to another.
    Joined,
    /// All steps become one.
    Whole,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::Short, Self::Enclosed, Self::Joined, Self::Whole];
}

pub struct Candidate {
    pub plan: Vec<Revision>,
    /// The setters whose loss it leaves as it is.
    pub left: BTreeSet<SetterId>,
}

/// Steps that become one.
struct Group {
    steps: Range<usize>,
    setup: Setup,
    dropped: BTreeSet<SetterId>,
    precedes_copies: bool,
}

struct Planner<'a, 'c> {
    subject: &'a Subject<'a, 'c>,
    form: Form,
    left: BTreeSet<SetterId>,
    read_later: BTreeSet<SetterId>,
    /// Activations and aliases that no call needs any more, and their deactivations.
    spare: BTreeSet<SetterId>,
    /// Setters whose state is still there when the plan ends.
    in_force: BTreeSet<SetterId>,
    /// By time, the paths without which the groups so far end the plan.
    checked: BTreeMap<u64, Vec<Value>>,
    /// A later group repeats a setter's text, which must not seem to read what was set in between.
    has_copies: bool,
    work: usize,
}

/// Carries all lost state but that of `left`. `None` if the steps cannot be written in this form.
pub fn carry_state(
    subject: &Subject<'_, '_>,
    revisions: &[Revision],
    left: &BTreeSet<SetterId>,
    form: Form,
) -> Option<Candidate> {
    let trace = subject.trace;
    let mut planner = Planner {
        subject,
        form,
        left: BTreeSet::new(),
        read_later: trace.reads.iter().map(|read| read.setter).collect(),
        spare: spare(subject),
        in_force: trace.shell.origins().collect(),
        checked: BTreeMap::new(),
        has_copies: false,
        work: 0,
    };
    planner.left.extend(left);
    for check in trace.events.checks.iter().filter(|check| check.kind == CheckKind::Program) {
        planner.checked.entry(check.time).or_default().push(check.path.clone());
    }
    let groups = planner.groups()?;
    Some(Candidate { plan: planner.write(&groups, revisions)?, left: planner.left })
}

fn spare(subject: &Subject<'_, '_>) -> BTreeSet<SetterId> {
    let journal = &subject.trace.journal;
    let is_undoing = |by| journal.get(by).is_some_and(|by| by.topic == Topic::Deactivation);
    let needed: BTreeSet<_> =
        subject.trace.reads.iter().filter(|read| !read.by.is_some_and(is_undoing)).map(|read| read.setter).collect();
    let mut spare = BTreeSet::new();
    for (id, setter) in
        journal.setters.iter().filter(|(id, setter)| !needed.contains(id) && (!setter.used || setter.step.is_none()))
    {
        let undoes_spare = setter.topic == Topic::Deactivation && setter.needs.iter().all(|need| spare.contains(need));
        if undoes_spare || matches!(setter.topic, Topic::Activation | Topic::Alias) {
            spare.insert(*id);
        }
    }
    spare
}

impl<'a> Planner<'a, '_> {
    /// They are worked out from the last, since a setter can go only once it is known who stands in for it.
    fn groups(&mut self) -> Option<Vec<Group>> {
        let count = self.subject.steps.len();
        let (mut groups, mut end) = (Vec::new(), count);
        let mut first =
            if self.form == Form::Whole { self.can_join(0..count).then_some(0)? } else { count.checked_sub(1)? };
        while self.work < MOST_WORK {
            let dropped = self.dropped(first..end);
            let reads = self.reads(first..end, &dropped);
            self.work += 1 + reads.len() + end - first;
            match self.setup(first..end, &reads) {
                Ok(setup) => {
                    self.note_checks(first..end, &setup, &dropped);
                    let precedes_copies = self.has_copies;
                    self.has_copies |= setup.commands.iter().any(|(_, copied)| copied.is_some());
                    groups.push(Group { steps: first..end, setup, dropped, precedes_copies });
                    if first == 0 {
                        groups.reverse();
                        return Some(groups);
                    }
                    (first, end) = (first - 1, first);
                }
                Err(Blocked { from: Some(from), .. }) if self.can_join(from..self.reach(from..end)) => {
                    (first, end) = (from, self.reach(from..end));
                    groups.retain(|group: &Group| group.steps.start >= end);
                }
                Err(Blocked { root, .. }) => drop(self.left.insert(root)),
            }
        }
        None
    }

    /// Where a group must end. The `aoss` executor no longer follows a `cd` in it, so no step can start from there.
    fn reach(&self, steps: Range<usize>) -> usize {
        let has_tracked_cd = self.subject.executor == Executor::Aoss
            && self.subject.steps[steps.clone()].iter().any(|step| is_tracked_cd(step.text));
        if has_tracked_cd { self.subject.steps.len() } else { steps.end }
    }

    fn can_join(&self, steps: Range<usize>) -> bool {
        let mut steps = self.subject.steps[steps].iter().map(|text| text.step).peekable();
        let Some(first) = steps.peek().copied() else { return false };
        steps.all(|step| {
            step.kind == StepKind::Shell
                && !step.separate
                && !step.background
                && !step.isolated
                && !step.doubtful
                && step.cwd == first.cwd
                && step.env == first.env
        })
    }

    /// What the steps read from before them, once `dropped` is gone.
    fn reads(&self, steps: Range<usize>, dropped: &BTreeSet<SetterId>) -> Vec<&'a Read> {
        let trace = self.subject.trace;
        let [start, end] = [steps.start, steps.end].map(|step| trace.reads.partition_point(|read| read.step < step));
        let is_outside = |id| trace.journal.get(id).is_some_and(|setter| setter.step < Some(steps.start));
        let is_needed = |read: &&Read| {
            read.usage != Usage::Neutral
                && !self.left.contains(&read.setter)
                && read.by.is_none_or(|by| !dropped.contains(&by))
        };
        trace.reads[start..end].iter().filter(is_needed).filter(|read| is_outside(read.setter)).collect()
    }

    /// The setters that are of no more use where they stand: spare ones, and those that a step of its own ends on.
    fn dropped(&self, steps: Range<usize>) -> BTreeSet<SetterId> {
        let (subject, trace) = (self.subject, self.subject.trace);
        let (mut dropped, mut needed, mut staying) = (BTreeSet::new(), BTreeSet::<SetterId>::new(), Vec::new());
        for step in steps.clone().rev() {
            let mut statements = trace
                .source(step)
                .into_iter()
                .flat_map(|source| &source.script.items)
                .flat_map(|item| &item.pipelines)
                .rev();
            let mut is_at_end = steps.len() == 1;
            for (id, setter) in trace.setters_of(step).rev() {
                is_at_end &= setter.pure && statements.next().is_some_and(|last| last.span == setter.span);
                let is_superseded = self.has_copies
                    || setter.topic == Topic::Setting
                    || self.read_later.contains(id)
                    || !self.in_force.contains(id)
                    || !setter.needs.is_empty();
                let is_environment = matches!(setter.topic, Topic::Activation | Topic::Deactivation);
                let may_go = match (subject.one_at_a_time, subject.kind) {
                    (true, _) => setter.topic == Topic::Deactivation,
                    (false, PlanKind::Doc) => {
                        let own = subject.steps[step];
                        is_environment && !(own.step.stays && setter.span.len() == own.text.trim().len())
                    }
                    (false, _) => true,
                };
                let is_idle = setter.pure && !setter.used && !needed.contains(id) && !self.is_left(*id, setter);
                if may_go
                    && is_idle
                    && (self.spare.contains(id) || (is_at_end && is_superseded))
                    && self.fails_elsewhere(setter, &staying)
                {
                    dropped.insert(*id);
                } else {
                    needed.extend(&setter.needs);
                    staying.extend(setter.check);
                }
            }
        }
        // An activation that stays keeps its deactivation.
        let stays = |id: &SetterId| {
            !dropped.contains(id) && trace.journal.get(*id).is_some_and(|setter| setter.step >= Some(steps.start))
        };
        let undoes_what_stays = |id: &&SetterId| {
            trace
                .journal
                .get(**id)
                .is_some_and(|setter| setter.topic == Topic::Deactivation && setter.needs.iter().any(stays))
        };
        dropped.iter().filter(|id| !undoes_what_stays(id)).copied().collect()
    }

    fn is_left(&self, id: SetterId, setter: &Setter) -> bool {
        self.left.contains(&id)
            || (setter.topic != Topic::Activation && setter.needs.iter().any(|need| self.left.contains(need)))
    }

    /// Whether the plan still ends where `setter` would have failed. `staying` are the checks of the same group.
    fn fails_elsewhere(&self, setter: &Setter, staying: &[usize]) -> bool {
        let checks = &self.subject.trace.events.checks;
        // Who reads a doc sees the failure, whichever line it comes from.
        let Some(check) =
            setter.check.and_then(|index| checks.get(index)).filter(|_| self.subject.kind != PlanKind::Doc)
        else {
            return true;
        };
        let own = staying.iter().filter_map(|index| checks.get(*index)).map(|other| (other.time, &other.path));
        let later = self.checked.get(&check.time).into_iter().flatten().map(|path| (check.time, path));
        own.chain(later).any(|(time, path)| check.is_implied_by(time, path))
    }

    fn note_checks(&mut self, steps: Range<usize>, setup: &Setup, dropped: &BTreeSet<SetterId>) {
        let trace = self.subject.trace;
        self.checked.entry(trace.steps[steps.start].time).or_default().extend(setup.checks.iter().cloned());
        let staying = steps.flat_map(|step| trace.setters_of(step)).filter(|(id, _)| !dropped.contains(id));
        for check in staying.filter_map(|(_, setter)| trace.events.checks.get(setter.check?)) {
            self.checked.entry(check.time).or_default().push(check.path.clone());
        }
    }
}
