//! What a command does with its working directory, seen without knowing which that is.

use std::path::Path;

use crate::catalog::Catalog;
use crate::intent;
use crate::interp::{self, Access, Call, CallKind, Memory, Setup, StepText, View};
use crate::model::value::{self, HOME, START};
use crate::model::{Effect, Executor, Step, Value, path};

#[derive(Debug, Default)]
pub struct Course {
    /// It ends in a directory that was meant for it alone.
    pub visit: Option<Value>,
    pub uses_directory: bool,
    /// It is written from where the command before it started, as a second `cd app && ...` is.
    pub is_from_base: bool,
    /// The operand of the `cd` that it opens with.
    pub first_cd: Option<Value>,
    /// It starts a program that may do more than read.
    pub acts: bool,
    /// What it deletes or replaces by a relative path.
    pub destroys: Vec<Value>,
}

/// One course for each of `commands`, which follow one another.
pub fn courses(catalog: &Catalog, memory: &Memory, commands: &[&str]) -> Vec<Course> {
    let step = Step::default();
    let steps: Vec<_> = commands.iter().map(|text| StepText { text, step: &step, scope: None }).collect();
    let (executor, view, memory) = (Executor::Stateless, View::Meant, Some(memory));
    let setup =
        Setup { catalog, executor, view, host: None, memory, substitutions: &[], resolves_targets: false, tracks: &[] };
    let trace = interp::follow(&steps, setup);
    let scopes = intent::scopes(&steps, &trace);
    let course = |index: usize| {
        let (step, calls) = (&trace.steps[index], trace.calls_of(index));
        let acts = |call: &Call<'_>| {
            !call.is_known() || (call.kind == CallKind::Program && call.effects.iter().any(|it| *it != Effect::Read))
        };
        let targets = calls.iter().filter(|call| call.is_local()).flat_map(|call| &call.targets);
        let lost = targets
            .filter(|it| it.access.effect() == Effect::Delete || matches!(it.access, Access::Write | Access::Empty));
        let first_cd = calls.first().filter(|call| call.name() == "cd" && call.command.start == 0).map(|call| {
            let mut operands = call.args().iter().filter(|arg| !arg.value.starts_with('-') || arg.value == "-");
            operands.next().map_or_else(|| Value::assembled(HOME), |arg| arg.value.clone())
        });
        Course {
            visit: (!scopes[index].directory_lasts).then(|| step.last_directory.clone()),
            uses_directory: step.uses_directory || step.source.is_err() || trace.exceeded.is_some(),
            is_from_base: scopes[index].from_base,
            first_cd,
            acts: calls.iter().any(acts),
            destroys: lost.map(|target| target.path.clone()).filter(|path| path.starts_with(START)).collect(),
        }
    };
    (0..trace.steps.len()).map(course).collect()
}

/// `path` for a command that starts in `directory`, if all of it is known.
pub fn located(path: &str, directory: Option<&str>) -> Option<String> {
    let whole = match (path.strip_prefix(START), path.strip_prefix(HOME)) {
        (Some(rest), _) => format!("{}{rest}", directory?),
        (_, Some(rest)) => format!("{}{rest}", std::env::var("HOME").ok()?),
        _ => path.to_owned(),
    };
    (whole.starts_with('/') && value::is_known(&whole)).then(|| path::resolve("/", &whole).to_string())
}

impl Course {
    /// Where it can run when the directory that it was meant for is not to be had.
    pub fn refuge(&self, moves: bool) -> Option<String> {
        match &self.first_cd {
            Some(target) => located(target, None).filter(|path| Path::new(path).is_dir()),
            None => (!self.uses_directory && !moves).then(|| "/".to_owned()),
        }
    }
}
