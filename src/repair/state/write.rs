//! Writes each group of steps as one step.

use std::collections::BTreeSet;

use super::setup::change_directory;
use super::{Form, Group, Planner};
use crate::catalog::Trait;
use crate::interp::environments::python;
use crate::interp::{Call, CallKind, Topic, Usage};
use crate::model::{Edit, Executor, PlanKind, Revision, Span, StepKind};
use crate::repair::call_edits::insert_before;
use crate::repair::compose::{Member, compose};
use crate::repair::removal::remove_commands;
use crate::syntax::{self, CommandKind};

impl Planner<'_, '_> {
    pub(super) fn write(&self, groups: &[Group], revisions: &[Revision]) -> Option<Vec<Revision>> {
        let trace = self.subject.trace;
        let mut edits = vec![Vec::new(); revisions.len()];
        let mut first_deactivation = None;
        for (group, step) in groups.iter().flat_map(|group| group.steps.clone().map(move |step| (group, step))) {
            let dropped = trace.setters_of(step).filter(|(id, _)| group.dropped.contains(id)).map(|(_, setter)| setter);
            first_deactivation = first_deactivation
                .or(dropped.clone().any(|setter| setter.topic == Topic::Deactivation).then_some(step));
            let spans: Vec<Span> = dropped.map(|setter| setter.span).collect();
            if !spans.is_empty() {
                edits[step] = remove_commands(trace.source(step)?, &spans);
            }
        }
        for (step, edit) in first_deactivation.map(|step| self.after_deactivation(step)).unwrap_or_default() {
            edits[step].push(edit);
        }
        let mut plan = Vec::new();
        for group in groups {
            let revision = self.write_group(group, revisions, &mut edits)?;
            plan.extend(
                Some(revision)
                    .filter(|new| !new.text.trim().is_empty() || new.text == revisions[group.steps.start].text),
            );
        }
        Some(plan)
    }

    fn write_group(&self, group: &Group, revisions: &[Revision], edits: &mut [Vec<Edit>]) -> Option<Revision> {
        let (trace, first) = (self.subject.trace, group.steps.start);
        let mut setup: Vec<String> = group.setup.commands.iter().map(|(text, _)| text.clone()).collect();
        if let Some((count, prefix)) = self.as_prefix(group) {
            setup.truncate(setup.len() - count);
            edits[first].insert(0, prefix);
        }
        let mut edited: Vec<Revision> = group.steps.clone().map(|step| revisions[step].edited(&edits[step])).collect();
        let moves = self.subject.executor == Executor::Cwd
            && group.steps.clone().any(|step| trace.calls_of(step).iter().any(Call::changes_directory));
        if edited.len() == 1 && setup.is_empty() && (moves || !self.must_be_enclosed(group)) {
            return edited.pop();
        }
        if self.subject.steps[first].step.kind != StepKind::Shell {
            return None;
        }
        // This option changes how the shell reads, which it does a line at a time.
        let changes_syntax = edited.len() > 1
            && group.steps.clone().any(|step| {
                trace.calls_of(step).iter().any(|call| call.name() == "shopt" && call.line().contains("extglob"))
            });
        let last_to_use_directory = group.steps.clone().rfind(|step| moves || trace.steps[*step].uses_directory);
        let (mut members, mut here) = (Vec::new(), group.setup.here.clone());
        for (index, revision) in group.steps.clone().zip(&edited) {
            let step = &trace.steps[index];
            let has_own_state = step.leaves_directory
                || trace.setters_of(index).any(|(_, setter)| setter.local && setter.topic != Topic::Result);
            let apart = index + 1 < group.steps.end
                && has_own_state
                && self
                    .read_later
                    .range(step.setters.clone())
                    .all(|id| trace.journal.get(*id).is_some_and(|setter| setter.step != Some(index)));
            if here.is_none() {
                here = Some(step.meant_directory.clone());
            }
            if !apart && step.last_directory != step.meant_directory {
                here = Some(step.last_directory.clone());
            }
            let next = trace
                .steps
                .get(index + 1)
                .filter(|_| last_to_use_directory > Some(index))
                .map(|next| &next.meant_directory);
            let then = next
                .filter(|next| here.as_ref() != Some(next))
                .and_then(|next| Some((change_directory(here.as_ref(), next)?, next)));
            // An empty member is left out, and so is what would follow it.
            let then = then.filter(|_| {
                !revision.text.trim().is_empty()
                    && (apart
                        || step.leaves_directory
                        || self.subject.steps[index + 1].scope.is_some_and(|scope| scope.from_base)
                        || self.subject.steps[index].scope.is_some_and(|scope| scope.from_base))
            });
            here = then.as_ref().map(|(_, next)| (*next).clone()).or(here);
            members.push(Member {
                revision,
                apart,
                ends_list: step.relies_on_errexit,
                ends_line: changes_syntax,
                then: then.map(|(command, _)| command),
            });
        }
        // Parentheses hide a command from such an executor's rules, and matter only if it would keep a `cd`.
        let keeps_cd = self.subject.executor != Executor::Stateless && setup.iter().any(|text| text.starts_with("cd "));
        let is_bare = self.subject.is_matched_as_text() && !keeps_cd;
        // `$$` names the outer shell, so a signal sent there would miss a subshell's traps.
        let signals_itself = group
            .steps
            .clone()
            .flat_map(|step| trace.calls_of(step))
            .any(|call| call.name() == "kill" && call.span().of(&call.source.text).contains("$$"));
        compose(&setup, &members, !moves && !changes_syntax && !is_bare && !signals_itself)
    }

    /// Later steps now set for themselves what this one still sets, so it must not seem to reach them as well.
    fn must_be_enclosed(&self, group: &Group) -> bool {
        let mut staying =
            self.subject.trace.setters_of(group.steps.start).filter(|(id, _)| !group.dropped.contains(id));
        let is_in_plan = self.subject.kind != PlanKind::Doc && !self.subject.one_at_a_time;
        is_in_plan
            && !staying.clone().any(|(id, _)| self.left.contains(id))
            && staying.any(|(id, setter)| {
                self.read_later.contains(id)
                    || (!setter.local
                        && setter.topic != Topic::Result
                        && (group.precedes_copies
                            || (self.form == Form::Enclosed && setter.topic == Topic::Directory)
                            || self.spare.contains(id)
                            || (setter.topic == Topic::Setting && !self.in_force.contains(id))))
            })
    }

    /// `A=1 B=2 `, and how many of the last set-up commands that stands for, if the step is one program.
    fn as_prefix(&self, group: &Group) -> Option<(usize, Edit)> {
        let (trace, step) = (self.subject.trace, group.steps.start);
        let ([item], Some(call)) = (trace.source(step)?.script.items.as_slice(), trace.calls_of(step).first()) else {
            return None;
        };
        if group.steps.len() > 1
            || self.subject.is_matched_as_text()
            || item.background.is_some()
            || item.span != call.command
            || call.kind != CallKind::Program
            || call.is(Trait::Elevates)
        {
            return None;
        }
        let reads = self.reads(group.steps.clone(), &group.dropped);
        let named: BTreeSet<_> =
            reads.iter().filter(|read| read.usage == Usage::Named).map(|read| read.setter).collect();
        let assignments = group.setup.commands.iter().rev().map_while(|(text, setter)| {
            let assignment = text.strip_prefix("export ").filter(|_| setter.is_some_and(|id| !named.contains(&id)))?.trim();
            let parsed = syntax::parse(assignment).ok()?;
            let command = parsed.items.first()?.pipelines.first()?.stages.first()?;
            // `export A=1 B=$A` reads the old `A`, where `A=1 B=$A program` reads the new one.
            let is_same = matches!(&command.kind, CommandKind::Simple { assignments, words } if words.is_empty() && (assignments.len() == 1 || !assignment.contains('$')));
            (is_same && command.redirects.is_empty() && !assignment.contains("=(") && !(assignment.contains('{') && assignment.contains(','))).then_some(assignment)
        });
        let assignments: Vec<&str> = assignments.collect();
        let prefix: String = assignments.iter().rev().flat_map(|assignment| [assignment, " "]).collect();
        (!assignments.is_empty()).then(|| (assignments.len(), Edit::insert(item.span.start, prefix)))
    }

    /// After `deactivate` the system's Python is meant. Once that command is gone, `command` is what says so.
    fn after_deactivation(&self, from_step: usize) -> Vec<(usize, Edit)> {
        let trace = self.subject.trace;
        let names: BTreeSet<&String> =
            trace.world.venvs.values().flat_map(|venv| &venv.packages).map(|(name, _)| name).collect();
        let packages: Vec<String> = names.into_iter().take(1024).cloned().collect();
        let calls = trace.calls.iter().filter(|call| {
            call.step >= from_step
                && call.environment.is_none()
                && call.parent.is_none()
                && call.program() == call.name()
                && call.source.is_step(call.step)
        });
        let mistakable = calls.filter(|call| python::wants_packages(call, trace.carried_by(call.index), &packages));
        mistakable.filter_map(|call| Some((call.step, insert_before(call, 0, "command")?.pop()?))).collect()
    }
}
