//! State that is carried at the very call that needs it: Python environments and aliases.

use std::collections::BTreeSet;

use crate::checks::Subject;
use crate::interp::environments::python::{self, Need};
use crate::interp::{Call, EnvironmentKind, Read, Setter, Topic};
use crate::model::Edit;
use crate::repair::call_edits::{insert_before, replace_arg};
use crate::repair::venv;

/// Edits of the reading step that do away with `read`.
pub fn edits(subject: &Subject<'_, '_>, read: &Read, setter: &Setter) -> Option<Vec<Edit>> {
    let call = subject.trace.calls.get(read.call?)?;
    if !matches!(call.place(), crate::model::Place::Step(step, _) if step == read.step) {
        return None;
    }
    if setter.topic == Topic::Alias {
        return replace_arg(call, 0, setter.path.as_ref()?);
    }
    let environment = call.environment.as_ref().filter(|environment| !environment.uncertain)?;
    let step = subject.trace.steps.get(read.step)?;
    let route = |call: &Call<'_>, path: &str| {
        // A lost directory is carried only into a step that uses it, so any other takes the whole path.
        let is_elsewhere = call.directory == step.meant_directory && call.directory != step.base;
        let directory = if is_elsewhere && !step.uses_directory { "/" } else { &call.directory };
        venv::route_from_outside(subject.trace, call, directory, path)
    };
    match &environment.kind {
        EnvironmentKind::Venv(venv) if call.need == Some(Need::Direct) => {
            replace_arg(call, 0, &route(call, &venv::program_in(venv, call))?.word())
        }
        EnvironmentKind::Venv(venv) => {
            let path = route(venv::head(subject.trace, call), venv)?.absolute_text()?;
            let variables = format!("VIRTUAL_ENV=\"{path}\" PATH=\"{path}/bin:$PATH\" ");
            let sets_path = call.steering.iter().any(|(name, _)| name == "PATH")
                && call.command.of(&call.source.text).contains("PATH=");
            call.source.lift_all([Edit::insert(call.command.start, variables)]).filter(|_| !sets_path)
        }
        _ => crate::repair::runner::run_in_environment(subject.trace, call),
    }
}

/// After `deactivate` the system's Python is meant. Once that step is gone, `command` is what says so.
pub fn after_deactivation(subject: &Subject<'_, '_>, from_step: usize) -> Vec<(usize, Edit)> {
    let names: BTreeSet<&String> = subject
        .trace
        .world
        .venvs_oldest_first()
        .into_iter()
        .flat_map(|venv| &venv.packages)
        .map(|(name, _)| name)
        .collect();
    let packages: Vec<String> = names.into_iter().take(1024).cloned().collect();
    let calls = subject.trace.calls.iter().enumerate().filter(|(_, call)| {
        call.step >= from_step
            && call.environment.is_none()
            && call.parent.is_none()
            && call.program() == call.name()
            && call.source.is_step(call.step)
    });
    let mistakable =
        calls.filter(|(index, call)| python::wants_packages(call, subject.trace.carried_by(*index), &packages));
    mistakable.filter_map(|(_, call)| Some((call.step, insert_before(call, 0, "command")?.pop()?))).collect()
}
