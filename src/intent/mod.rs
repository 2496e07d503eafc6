//! Which state a plan's author meant to last. It is decided once, from the commands of the original.
//!
//! State that a step ends on lasts, and state that the step goes on to use was for that step. The interpreter knows
//! that much from the step alone. This layer adds what only other steps show.

mod directory;

use std::collections::BTreeSet;

use self::directory::Directories;
use crate::catalog::Trait;
use crate::interp::{Scope, Setter, SetterId, StepText, Topic, Trace, Usage};
use crate::model::{Effect, path};

/// The scope of each step, from a trace that was made without any.
pub fn scopes(steps: &[StepText<'_>], trace: &Trace<'_>) -> Vec<Scope> {
    let reads = trace.reads.iter().filter(|read| read.usage != Usage::Neutral);
    let read_later: BTreeSet<SetterId> = reads.map(|read| read.setter).collect();
    let directories = Directories::new(steps, trace);
    let mut scopes: Vec<Scope> = Vec::new();
    let mut own_cd_has_lasted = false;
    for (index, step) in trace.steps.iter().enumerate() {
        let is_wanted = |id: &SetterId, setter: &Setter| {
            !setter.used
                && (setter.topic == Topic::Activation
                    || (read_later.contains(id)
                        && matches!(setter.topic, Topic::Variable | Topic::Sourced | Topic::Function)))
        };
        // Who ends a step on state for the next has one shell in mind.
        let ends_on_state = trace.setters_of(index).next_back().is_some_and(|(id, setter)| is_wanted(id, setter))
            && index + 1 < steps.len();
        let from_base = directories.repeats_lost_cd(index);
        let is_own =
            step.leaves_directory && steps[index].step.cwd.is_none() && step.last_directory != step.meant_directory;
        let goes_on = own_cd_has_lasted && !from_base;
        let directory_lasts =
            !step.leaves_directory || (is_own && (goes_on || directories.lasts(index, ends_on_state)));
        if step.last_directory != step.meant_directory || steps[index].step.fresh {
            own_cd_has_lasted = is_own && directory_lasts;
        }
        let state_lasts = read_later.range(step.setters.clone()).next().is_some();
        let scope = Scope { directory_lasts, state_lasts, from_base, is_doubtful: false };
        scopes.push(Scope { is_doubtful: doubtful_setter(trace, index, scope).is_some(), ..scope });
    }
    scopes
}

/// Whether the scopes say anything that the trace has not assumed.
pub fn changes(trace: &Trace<'_>, scopes: &[Scope]) -> bool {
    trace.steps.iter().zip(scopes).enumerate().any(|(index, (step, scope))| {
        let has_local_state =
            || trace.setters_of(index).any(|(_, setter)| setter.local && setter.topic != Topic::Directory);
        scope.from_base || (scope.directory_lasts && step.leaves_directory) || (scope.state_lasts && has_local_state())
    })
}

/// What a step set for itself alone, where the next step looks as if it had counted on it too.
pub fn doubtful_setter<'t>(trace: &'t Trace<'_>, index: usize, scope: Scope) -> Option<&'t Setter> {
    let (step, next) = (trace.steps.get(index)?, trace.steps.get(index + 1)?);
    let calls = trace.calls_of(index + 1);
    let follower = calls.first().filter(|_| next.setters.is_empty())?;
    let is_wanted = |setter: &&Setter| match setter.topic {
        Topic::Directory => {
            let (folder, mut words) = (
                &step.last_directory,
                calls.iter().flat_map(|call| {
                    call.argv.iter().map(|arg| &arg.value).chain(call.targets.iter().map(|target| &target.path))
                }),
            );
            let works_there = |call: &crate::interp::Call<'_>| {
                call.has_effect(Effect::Execute)
                    || call.is(Trait::UsesProject)
                    || call.targets.iter().any(|target| target.in_start && target.access.effect() != Effect::Read)
            };
            !scope.directory_lasts
                && *folder != step.meant_directory
                && next.uses_directory
                && calls.iter().any(works_there)
                && trace.world.exists(&follower.context.machine, folder)
                && !words.any(|word| word.split([' ', '/', '=']).any(|name| name == path::file_name(folder)))
                && calls.iter().all(|call| !call.changes_directory())
        }
        Topic::Variable | Topic::Sourced => {
            let is_bare = follower.command.start == follower.span().start
                && (follower.has_effect(Effect::Execute) || follower.is(Trait::UsesProject));
            !scope.state_lasts
                && is_bare
                && trace.calls_of(index).last().is_some_and(|call| call.name() == follower.name())
        }
        _ => false,
    };
    trace.setters_of(index).map(|(_, setter)| setter).filter(|setter| setter.local).rfind(is_wanted)
}
