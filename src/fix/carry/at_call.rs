//! State that is carried at the very call that needs it: Python environments and aliases.

use crate::checks::Scene;
use crate::fix::{call_from_venv, insert_after, insert_before, replace_arg};
use crate::flow::path::Route;
use crate::flow::python::{self, Need};
use crate::flow::{Call, CallKind, EnvironmentKind, Read, Setter, Topic};
use crate::span::Edit;
use crate::syntax::quote;

/// Edits of the reading step that do away with `read`.
pub fn edits(scene: &Scene<'_, '_>, read: &Read, setter: &Setter) -> Option<Vec<Edit>> {
    let call = scene.trace.calls.get(read.call?)?;
    if !matches!(call.place(), crate::finding::Place::Step(step, _) if step == read.step) {
        return None;
    }
    if setter.topic == Topic::Alias {
        return replace_arg(call, 0, setter.path.as_ref()?);
    }
    match &call.environment.as_ref()?.kind {
        EnvironmentKind::Runner(words) => through_runner(call, words),
        EnvironmentKind::Venv(venv) => {
            let step = scene.trace.steps.get(read.step)?;
            // A lost directory is carried only into a step that uses it, so any other takes the whole path.
            let is_elsewhere = call.directory == step.meant_directory && call.directory != step.base;
            let directory = if is_elsewhere && !step.uses_directory { "/" } else { &call.directory };
            if call.need == Some(Need::Direct) {
                return call_from_venv(call, directory, venv);
            }
            let path = Route::shortest(directory, venv)?.absolute_text()?;
            let variables = format!("VIRTUAL_ENV=\"{path}\" PATH=\"{path}/bin:$PATH\" ");
            let sets_path = call.steering.iter().any(|(name, _)| name == "PATH")
                && call.command.of(&call.source.text).contains("PATH=");
            call.source.lift_all([Edit::insert(call.command.start, variables)]).filter(|_| !sets_path)
        }
    }
}

fn through_runner(call: &Call<'_>, words: &[String]) -> Option<Vec<Edit>> {
    let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
    let is_manager =
        words.first().is_some_and(|manager| manager == call.name()) || matches!(call.name(), "conda" | "mamba");
    if call.kind == CallKind::Builtin {
        return Some(Vec::new());
    }
    if !is_manager {
        return insert_before(call, 0, &quoted.join(" "));
    }
    let acts_on_active =
        matches!(call.operands().next(), Some("install" | "list" | "remove" | "uninstall" | "update" | "upgrade"));
    match quoted.as_slice() {
        [_, _, .., selector, name] if acts_on_active && !call.has_option(&["-n", "-p"]) => {
            insert_after(call, call.reading.as_ref()?.operands.first()? + 1, &format!("{selector} {name}"))
        }
        _ => Some(Vec::new()),
    }
}

/// After `deactivate` the system's Python is meant. Once that step is gone, `command` is what says so.
pub fn after_deactivation(scene: &Scene<'_, '_>, from_step: usize) -> Vec<(usize, Edit)> {
    let packages: Vec<String> = scene
        .trace
        .world
        .venvs_oldest_first()
        .into_iter()
        .flat_map(|venv| &venv.packages)
        .map(|(name, _)| name.clone())
        .take(1024)
        .collect();
    let calls = scene.trace.calls.iter().enumerate().filter(|(_, call)| {
        call.step >= from_step
            && call.environment.is_none()
            && call.parent.is_none()
            && call.program() == call.name()
            && call.source.is_step(call.step)
    });
    let mistakable =
        calls.filter(|(index, call)| python::wants_packages(call, scene.trace.carried_by(*index), &packages));
    mistakable.filter_map(|(_, call)| Some((call.step, insert_before(call, 0, "command")?.pop()?))).collect()
}
