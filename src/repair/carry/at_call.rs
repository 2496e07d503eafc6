//! State that is carried at the very call that needs it: Python environments and aliases.

use std::collections::BTreeSet;

use crate::checks::Scene;
use crate::interp::environments::python::{self, Need};
use crate::interp::{Call, CallKind, EnvironmentKind, Read, Setter, Topic};
use crate::model::path::{self, Route};
use crate::model::{Edit, Value, value};
use crate::repair::{insert_after, insert_before, replace_arg, venv};
use crate::syntax::quote;

/// Edits of the reading step that do away with `read`.
pub fn edits(scene: &Scene<'_, '_>, read: &Read, setter: &Setter) -> Option<Vec<Edit>> {
    let call = scene.trace.calls.get(read.call?)?;
    if !matches!(call.place(), crate::model::Place::Step(step, _) if step == read.step) {
        return None;
    }
    if setter.topic == Topic::Alias {
        return replace_arg(call, 0, setter.path.as_ref()?);
    }
    let environment = call.environment.as_ref().filter(|environment| !environment.uncertain)?;
    let step = scene.trace.steps.get(read.step)?;
    let route = |call: &Call<'_>, path: &str| {
        // A lost directory is carried only into a step that uses it, so any other takes the whole path.
        let is_elsewhere = call.directory == step.meant_directory && call.directory != step.base;
        let directory = if is_elsewhere && !step.uses_directory { "/" } else { &call.directory };
        venv::route_from_outside(scene.trace, call, directory, path)
    };
    match &environment.kind {
        EnvironmentKind::Venv(venv) if call.need == Some(Need::Direct) => {
            replace_arg(call, 0, &route(call, &venv::program_in(venv, call))?.word())
        }
        EnvironmentKind::Venv(venv) => {
            let path = route(venv::head(scene.trace, call), venv)?.absolute_text()?;
            let variables = format!("VIRTUAL_ENV=\"{path}\" PATH=\"{path}/bin:$PATH\" ");
            let sets_path = call.steering.iter().any(|(name, _)| name == "PATH")
                && call.command.of(&call.source.text).contains("PATH=");
            call.source.lift_all([Edit::insert(call.command.start, variables)]).filter(|_| !sets_path)
        }
        // The other user has neither the tool on `PATH` nor its environments.
        _ if environment.cleared => None,
        EnvironmentKind::Runner(words) => {
            let written = |word: &Value| match word.contains('/') {
                true => route(call, word).map(|route| as_path(&route)),
                false => value::is_known(word).then(|| quote(word).into_owned()),
            };
            through_runner(call, &words.iter().map(written).collect::<Option<Vec<_>>>()?)
        }
        // `poetry run` takes the project of the directory that it runs in.
        EnvironmentKind::Project(tool, project) => {
            let is_in_project = call.directory == project.path && !venv::wanders(scene.trace, call);
            through_runner(call, &[tool.clone(), "run".to_owned()]).filter(|_| is_in_project)
        }
    }
}

fn as_path(route: &Route) -> String {
    let word = route.word();
    if word.contains('/') { word } else { format!("./{word}") }
}

/// `words` are shell, already quoted.
fn through_runner(call: &Call<'_>, words: &[String]) -> Option<Vec<Edit>> {
    let runner = words.first()?;
    let is_runner = path::file_name(runner) == call.name();
    if call.kind == CallKind::Builtin {
        return Some(Vec::new());
    }
    if !is_runner && !matches!(call.name(), "conda" | "mamba") {
        return insert_before(call, 0, &words.join(" "));
    }
    let mut edits = match runner.contains('/') {
        true => replace_arg(call, 0, runner).filter(|_| is_runner)?,
        false => Vec::new(),
    };
    let subcommand_length = match call.operands().take(3).collect::<Vec<_>>().as_slice() {
        ["install" | "list" | "remove" | "uninstall" | "update" | "upgrade", ..] => 1,
        ["export" | "run" | "compare" | "doctor", ..] => 1,
        ["env", "export", ..] => 2,
        ["env", "config", "vars"] => 4,
        _ => 0,
    };
    if let [_, _, .., selector, name] = words
        && subcommand_length > 0
        && !call.has_option(&["-n", "-p"])
    {
        let last = call.reading.as_ref()?.operands.get(subcommand_length - 1)?;
        edits.extend(insert_after(call, last + 1, &format!("{selector} {name}"))?);
    }
    Some(edits)
}

/// After `deactivate` the system's Python is meant. Once that step is gone, `command` is what says so.
pub fn after_deactivation(scene: &Scene<'_, '_>, from_step: usize) -> Vec<(usize, Edit)> {
    let names: BTreeSet<&String> = scene
        .trace
        .world
        .venvs_oldest_first()
        .into_iter()
        .flat_map(|venv| &venv.packages)
        .map(|(name, _)| name)
        .collect();
    let packages: Vec<String> = names.into_iter().take(1024).cloned().collect();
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
