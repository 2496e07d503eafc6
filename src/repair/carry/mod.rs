//! Carries lost state into the steps that count on it.
//!
//! A Python environment is carried at each call. Other state is set again in front of the step, in a subshell,
//! so that the result also works where state lasts. What cannot be set twice makes the steps one.

mod at_call;
mod replay;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use self::replay::{Blocked, as_prefix, long_ways, replay};
use super::compose::{Member, compose};
use super::removal::remove_commands;
use crate::checks::Subject;
use crate::checks::lost_state::matters;
use crate::interp::{Read, Setter, SetterId, Topic, is_tracked_cd};
use crate::model::{Edit, Executor, PlanKind, Revision, StepKind};

/// Set-up commands in one plan, beyond which a repair is no help to anyone.
const MOST_REPLAYED: usize = 500_000;

pub enum Carried {
    /// The repaired plan, and the setters that it takes care of.
    Plan(Vec<Revision>, BTreeSet<SetterId>),
    /// Steps must be joined across a `cd` that the executor follows only while it is a step of its own.
    JoinsTrackedCd,
    TooLarge,
}

/// Repairs as many of the losses of `wanted` as can be.
pub fn carry_state(subject: &Subject<'_, '_>, revisions: &[Revision], mut wanted: BTreeSet<SetterId>) -> Carried {
    for _ in 0..4 {
        let mut carrier = Carrier::new(subject, &wanted);
        let groups = carrier.groups();
        if !subject.one_at_a_time && groups.iter().any(|group| carrier.joins_tracked_cd(group)) {
            return Carried::JoinsTrackedCd;
        }
        let plan = carrier.repair(&groups, revisions);
        if carrier.replayed > MOST_REPLAYED {
            return Carried::TooLarge;
        }
        let failed = carrier.failed;
        if failed.is_empty() {
            return Carried::Plan(plan, wanted);
        }
        wanted.retain(|id| !failed.contains(id));
    }
    Carried::Plan(revisions.to_vec(), BTreeSet::new())
}

struct Carrier<'a, 'c> {
    subject: &'a Subject<'a, 'c>,
    /// By step: what must be set again in front of it, all that it reads, and edits inside it.
    roots: Vec<Vec<&'a Read>>,
    reads: Vec<Vec<&'a Read>>,
    edits: Vec<Vec<Edit>>,
    /// Setters that are of no more use where they stand.
    spare: BTreeSet<SetterId>,
    /// Setters whose loss is left as it is, so they must stay.
    left: BTreeSet<SetterId>,
    failed: BTreeSet<SetterId>,
    read_later: BTreeSet<SetterId>,
    /// Setters whose state is still there when the plan ends.
    in_force: BTreeSet<SetterId>,
    long_ways: BTreeSet<SetterId>,
    replayed: usize,
}

impl<'a, 'c> Carrier<'a, 'c> {
    fn new(subject: &'a Subject<'a, 'c>, wanted: &BTreeSet<SetterId>) -> Self {
        let (trace, count) = (subject.trace, subject.steps.len());
        let mut carrier = Self {
            subject,
            roots: vec![Vec::new(); count],
            reads: vec![Vec::new(); count],
            edits: vec![Vec::new(); count],
            spare: BTreeSet::new(),
            left: BTreeSet::new(),
            failed: BTreeSet::new(),
            read_later: trace.reads.iter().map(|read| read.setter).collect(),
            long_ways: long_ways(subject),
            in_force: trace.shell.origins().collect(),
            replayed: 0,
        };
        for read in trace.reads.iter().filter(|read| read.step < count) {
            let Some(setter) = trace.journal.get(read.setter) else { continue };
            let by = read.by.and_then(|id| Some((id, trace.journal.get(id)?)));
            let is_dropped = |(id, by): &(SetterId, &Setter)| {
                by.topic == Topic::Deactivation || (carrier.is_removable(*id, by) && !subject.one_at_a_time)
            };
            if !matters(trace, read) {
                carrier.reads[read.step].push(read);
                carrier.roots[read.step]
                    .extend(Some(read).filter(|read| read.by.is_none() || by.is_some_and(|(_, by)| by.used)));
            } else if !wanted.contains(&read.setter) {
                carrier.left.insert(read.setter);
            } else if let Some((id, _)) = by.filter(is_dropped) {
                carrier.spare.extend([id, read.setter]);
                carrier.reads[read.step].push(read);
            } else if let Some(edits) = at_call::edits(subject, read, setter) {
                carrier.spare.insert(read.setter);
                carrier.edits[read.step].extend(edits);
            } else if setter.topic == Topic::Alias {
                carrier.failed.insert(read.setter);
            } else {
                carrier.roots[read.step].push(read);
                carrier.reads[read.step].push(read);
            }
        }
        carrier
    }

    /// A sourced file may do work besides setting state, so it stays unless a later step loads it instead.
    fn is_last_load(&self, id: SetterId, setter: &Setter) -> bool {
        setter.topic == Topic::Sourced && self.in_force.contains(&id) && !self.read_later.contains(&id)
    }

    fn is_removable(&self, id: SetterId, setter: &Setter) -> bool {
        setter.step.is_some()
            && setter.replay.is_some()
            && !setter.used
            && !setter.kept
            && !self.is_last_load(id, setter)
    }

    fn fail(&mut self, steps: RangeInclusive<usize>) {
        self.failed.extend(self.roots.get(steps).unwrap_or_default().iter().flatten().map(|read| read.setter));
    }

    /// The runs of steps that become one step each.
    fn groups(&mut self) -> Vec<RangeInclusive<usize>> {
        let mut groups: Vec<RangeInclusive<usize>> = Vec::new();
        for step in 0..self.roots.len() {
            let mut first = step;
            for index in 0..self.roots[step].len() {
                // Where one read is blocked, the step's others can still be repaired.
                let read = self.roots[step][index];
                let is_inside = groups.last().is_some_and(|last| last.end() + 1 == step && *last.start() == first);
                if self.replayed > MOST_REPLAYED || (is_inside && first == 0) {
                    break;
                }
                match replay(self.subject, &[read], step, &self.long_ways) {
                    Ok(found) => self.replayed += found.setters.len() + 1,
                    Err(Blocked(Some(from))) if !self.subject.one_at_a_time || from < step => first = first.min(from),
                    Err(Blocked(_)) => drop(self.failed.insert(read.setter)),
                }
            }
            while let Some(last) = groups.pop_if(|last| *last.end() >= first) {
                first = first.min(*last.start());
            }
            groups.push(first..=step);
        }
        self.widened(groups)
    }

    /// Joined steps also keep their idle commands, and what those read may tie them to still earlier steps.
    fn widened(&mut self, mut groups: Vec<RangeInclusive<usize>>) -> Vec<RangeInclusive<usize>> {
        let mut settled = Vec::new();
        while let Some(mut group) = groups.pop() {
            while group.start() < group.end() && self.replayed <= MOST_REPLAYED {
                let reads = self.reads[group.clone()].concat();
                self.replayed += reads.len();
                let Err(Blocked(Some(from))) = replay(self.subject, &reads, *group.start(), &self.long_ways) else {
                    break;
                };
                let Some(earlier) = groups.drain(groups.partition_point(|other| *other.end() < from)..).next() else {
                    break;
                };
                group = *earlier.start()..=*group.end();
            }
            settled.push(group);
        }
        settled.reverse();
        settled
    }

    fn joins_tracked_cd(&self, group: &RangeInclusive<usize>) -> bool {
        self.subject.executor == Executor::Aoss
            && group.start() < group.end()
            && self.subject.steps[group.clone()].iter().any(|step| is_tracked_cd(step.text))
    }

    fn can_join(&self, group: &RangeInclusive<usize>) -> bool {
        let (steps, traces) = (&self.subject.steps[group.clone()], &self.subject.trace.steps[group.clone()]);
        let Some(first) = steps.first().map(|first| first.step) else { return false };
        let is_alike = steps.iter().map(|text| text.step).all(|step| {
            step.kind == StepKind::Shell
                && !step.separate
                && !step.background
                && !step.isolated
                && step.cwd == first.cwd
                && step.env == first.env
        });
        // Inside an `&&` list, `set -e` does nothing.
        is_alike && !self.joins_tracked_cd(group) && traces.iter().rev().skip(1).all(|trace| !trace.relies_on_errexit)
    }

    /// Whether the step ends in a directory that was for itself alone, while a later one of its group needs the old.
    fn must_be_apart(&self, step: usize, group: &RangeInclusive<usize>) -> bool {
        let traces = &self.subject.trace.steps;
        self.subject.executor != Executor::Cwd
            && traces[step].leaves_directory
            && traces[step + 1..=*group.end()].iter().take(64).any(|later| later.uses_directory)
    }

    /// Whether the step sets state, and all of it was for itself alone.
    fn sets_only_for_itself(&self, step: usize) -> bool {
        let trace = self.subject.trace;
        let mut setters = trace.journal.setters.range(trace.steps[step].setters.clone()).peekable();
        setters.peek().is_some()
            && !trace.steps[step].changes_directory
            && setters.all(|(id, setter)| setter.local && !self.read_later.contains(id))
    }

    fn repair(&mut self, groups: &[RangeInclusive<usize>], revisions: &[Revision]) -> Vec<Revision> {
        let (mut setups, mut way_ends) = (Vec::new(), Vec::new());
        for group in groups {
            let is_joined = group.start() < group.end();
            let reads: Vec<&Read> =
                if is_joined { self.reads[group.clone()].concat() } else { self.roots[*group.start()].clone() };
            let found = (self.replayed <= MOST_REPLAYED && (!is_joined || self.can_join(group)))
                .then(|| replay(self.subject, &reads, *group.start(), &self.long_ways));
            let Some(Ok(found)) = found else {
                self.fail_blocked(group);
                setups.push(Vec::new());
                continue;
            };
            self.replayed += found.commands.iter().map(|command| 1 + command.len() / 32).sum::<usize>();
            way_ends.extend(found.way_ends);
            self.spare.extend(found.setters);
            setups.push(found.commands);
        }
        self.spare.extend(self.subject.trace.journal.closure(way_ends).into_keys());
        self.remove_spare(groups);
        let mut plan = Vec::new();
        for (group, setup) in groups.iter().zip(setups) {
            match self.rebuild(group, &setup, revisions) {
                Some(revision) => plan.extend(Some(revision).filter(|revision| {
                    !revision.text.trim().is_empty() || revision.text == revisions[*group.start()].text
                })),
                None => self.fail(group.clone()),
            }
        }
        plan
    }

    /// Gives up on the reads that made `group` necessary.
    fn fail_blocked(&mut self, group: &RangeInclusive<usize>) {
        let reads = self.roots[group.clone()].concat();
        let blocked: Vec<SetterId> = reads
            .iter()
            .filter(|read| replay(self.subject, &[read], read.step, &self.long_ways).is_err())
            .map(|read| read.setter)
            .collect();
        if blocked.is_empty() { self.fail(group.clone()) } else { self.failed.extend(blocked) }
    }

    /// Takes out the setters that were carried, and those that only built on them.
    fn remove_spare(&mut self, groups: &[RangeInclusive<usize>]) {
        let is_alone = |step: usize| {
            groups
                .get(groups.partition_point(|group| *group.end() < step))
                .is_some_and(|group| group.start() == group.end())
        };
        let journal = &self.subject.trace.journal;
        let mut needed_by_left = journal.closure(self.left.iter().copied());
        for (id, load) in journal.setters.iter().filter(|(id, setter)| self.is_last_load(**id, setter)) {
            needed_by_left.extend(journal.closure([*id]).into_iter().filter(|(_, setter)| setter.step == load.step));
        }
        // With a `cd` gone, an earlier one that it had replaced would seem to last.
        let is_cd = |id: &&SetterId| journal.get(**id).is_some_and(|setter| setter.topic == Topic::Directory);
        let last_spare_cd = self.spare.iter().rfind(is_cd).copied();
        // So would a variable that was replaced or unset.
        let is_replaced = |id: &SetterId, setter: &Setter| match setter.topic {
            Topic::Directory => Some(*id) < last_spare_cd,
            Topic::Variable => {
                self.subject.kind != PlanKind::Doc && !self.in_force.contains(id) && !self.read_later.contains(id)
            }
            _ => false,
        };
        let mut removed = BTreeSet::new();
        let mut spans: BTreeMap<usize, Vec<_>> = BTreeMap::new();
        let mut first_deactivation = None;
        for (id, setter) in &self.subject.trace.journal.setters {
            let is_spare = self.spare.contains(id)
                || is_replaced(id, setter)
                || setter.needs.iter().any(|need| removed.contains(need));
            let is_deactivation = setter.topic == Topic::Deactivation;
            let can_go = if is_deactivation {
                setter.replay.is_some()
            } else {
                self.is_removable(*id, setter) && !self.subject.one_at_a_time
            };
            if let Some(step) =
                setter.step.filter(|step| is_spare && can_go && is_alone(*step) && !needed_by_left.contains_key(id))
            {
                removed.insert(*id);
                spans.entry(step).or_default().push(setter.span);
                first_deactivation = first_deactivation.or(is_deactivation.then_some(step));
            }
        }
        for (step, spans) in spans {
            if let Some(source) = self.subject.trace.source(step) {
                self.edits[step].extend(remove_commands(source, &spans));
            }
        }
        for (step, edit) in
            first_deactivation.map(|step| at_call::after_deactivation(self.subject, step)).unwrap_or_default()
        {
            self.edits[step].push(edit);
        }
    }

    fn rebuild(&self, group: &RangeInclusive<usize>, setup: &[String], revisions: &[Revision]) -> Option<Revision> {
        let first = *group.start();
        let mut edited: Vec<Revision> = group.clone().map(|step| revisions[step].edited(&self.edits[step])).collect();
        if first == *group.end() {
            if setup.is_empty() {
                return edited.pop();
            }
            if self.subject.steps[first].step.kind != StepKind::Shell {
                return None;
            }
            if let Some((at, prefix)) = as_prefix(self.subject, setup, &self.roots[first], first) {
                let edits = [vec![Edit::insert(at, prefix)], self.edits[first].clone()].concat();
                return Some(revisions[first].edited(&edits));
            }
        }
        let mut members = Vec::new();
        for (step, revision) in group.clone().zip(&edited) {
            let apart = self.must_be_apart(step, group);
            let is_its_own = |read: &&Read| {
                self.subject.trace.journal.get(read.setter).is_some_and(|setter| setter.step == Some(step))
            };
            if apart && self.roots[step..=*group.end()].iter().flatten().any(is_its_own) {
                return None;
            }
            members.push(Member { revision, apart: apart || (step < *group.end() && self.sets_only_for_itself(step)) });
        }
        let moves = self.subject.trace.steps[group.clone()].iter().any(|step| step.changes_directory);
        compose(setup, &members, !(moves && self.subject.executor == Executor::Cwd))
    }
}
