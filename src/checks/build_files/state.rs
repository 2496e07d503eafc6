//! Lost state in a build file. Its author mostly knows that each step has its own shell, so less counts as a mistake.

use crate::catalog::Trait;
use crate::checks::Subject;
use crate::interp::environments::python;
use crate::interp::{Call, EnvironmentKind, Read, Setter, Topic, Usage};
use crate::model::{BuildFile, Severity, path, value};

/// How bad it is that `reads` miss what `setter` set; `None` if they were not meant to have it.
pub fn loss(subject: &Subject<'_, '_>, setter: &Setter, reads: &[&Read]) -> Option<Severity> {
    let is_named = reads.iter().any(|read| read.usage == Usage::Named);
    let first_word = setter.text.split_whitespace().next().unwrap_or_default();
    // A compound command sets things on the way to its own work.
    let is_idle = !setter.used && !matches!(first_word, "if" | "for" | "while" | "until" | "case" | "{");
    let (is_sure, is_likely) = match setter.topic {
        Topic::Directory => {
            let is_likely = is_idle && ends_step(subject, setter) && !goes_back(subject, setter);
            (is_likely && !reads.iter().any(|read| names_folder(subject, setter, read.step)), is_likely)
        }
        Topic::Activation if is_on_path(subject, reads) => (false, false),
        Topic::Activation => {
            let calls = reads.iter().filter(|read| read.usage > Usage::Inherited);
            let mut calls = calls.filter_map(|read| subject.trace.calls.get(read.call?)).peekable();
            let is_needed = calls.peek().is_some();
            // A step may mean the system's Python, but hardly a tool that only the environment has.
            let needs_tool = calls.any(|call| !call.is_python() && !matches!(call.canonical_name(), "pip" | "uv"));
            // A step that installs for itself has no use for an environment that has done its work.
            let stands_alone = !is_idle
                && reads.first().is_some_and(|read| subject.trace.calls_of(read.step).iter().any(python::installs));
            (((is_idle && is_needed) || needs_tool) && !stands_alone, (is_idle || is_needed) && !stands_alone)
        }
        Topic::Variable => {
            let is_inherited = reads.iter().any(|read| read.usage >= Usage::Inherited);
            // A step that overrides one of the file's variables for itself leaves the file's own to the others.
            let is_override = || {
                reads
                    .iter()
                    .take(1)
                    .flat_map(|read| provided(subject, read.step))
                    .any(|(name, _)| setter.text.contains(&format!("{name}=")))
            };
            (if is_idle { is_inherited } else { is_named && !is_override() }, false)
        }
        Topic::Function | Topic::Alias | Topic::Result => (is_named, false),
        Topic::Setting => (false, is_idle && matches!(first_word, "set" | "shopt" | "umask" | "ulimit" | "trap")),
        Topic::Sourced => (false, is_idle),
        Topic::Deactivation | Topic::Exit | Topic::PlanKey => (false, false),
    };
    is_sure.then_some(Severity::Error).or(is_likely.then_some(Severity::Warning))
}

/// As `cmake --build build` does after `cd build`, which shows that it is written from outside.
fn names_folder(subject: &Subject<'_, '_>, cd: &Setter, step: usize) -> bool {
    let folder = cd.text.split_whitespace().nth(1).unwrap_or_default().trim_matches(['"', '\'']);
    let folder = folder.trim_start_matches("./").trim_end_matches('/');
    let names_it = |call: &Call<'_>| {
        // In `npm run build` the word is a task.
        let is_task = [Trait::RunsPackageScript, Trait::RunsMakefile].iter().any(|it| call.is(*it));
        let words = call.argv.iter().filter_map(|arg| arg.value.trim_start_matches("./").strip_prefix(folder));
        words.into_iter().any(|rest| rest.starts_with('/') || (rest.is_empty() && !is_task))
    };
    path::is_relative(folder) && subject.trace.calls_of(step).iter().any(names_it)
}

/// Whether its step does no more work after it.
fn ends_step(subject: &Subject<'_, '_>, setter: &Setter) -> bool {
    let calls = setter.step.map_or(&[][..], |step| subject.trace.calls_of(step));
    calls.iter().rev().take_while(|call| !call.changes_directory()).all(|call| call.only_prints())
}

/// Whether it only tidies up after an earlier `cd`.
fn goes_back(subject: &Subject<'_, '_>, setter: &Setter) -> bool {
    let calls = setter.step.map_or(&[][..], |step| subject.trace.calls_of(step));
    let operand = setter.text.split_whitespace().nth(1).unwrap_or("-").trim_matches(['"', '\'']);
    let mut earlier = subject.trace.calls.iter().take_while(|call| Some(call.step) <= setter.step);
    let is_second = calls.iter().filter(|call| call.changes_directory()).nth(1).is_some();
    match operand.starts_with("..") || operand == "-" {
        true => is_second || earlier.any(|call| call.changes_directory() && Some(call.step) < setter.step),
        false => is_second && (operand.starts_with(['/', '$', '~']) || !value::is_known(operand)),
    }
}

/// Whether the file has put the environment, or something unknown, first on the `PATH` of the first reader.
fn is_on_path(subject: &Subject<'_, '_>, reads: &[&Read]) -> bool {
    let Some(read) = reads.first() else { return false };
    let environment = read.call.and_then(|call| subject.trace.calls.get(call)?.environment.as_ref());
    let name = match environment.map(|active| &active.kind) {
        Some(EnvironmentKind::Venv(venv)) => path::file_name(venv),
        _ => "",
    };
    provided_path(subject, read.step).is_some_and(|text| {
        text.contains(&format!("{name}/bin")) || text.split(':').next().is_some_and(|first| !value::is_known(first))
    })
}

/// The `PATH` that the file has set for a step.
pub fn provided_path<'a>(subject: &Subject<'a, '_>, step: usize) -> Option<&'a str> {
    provided(subject, step).find(|(name, _)| name == "PATH").map(|(_, text)| text.as_str())
}

/// The variables that the file has set for a step, the latest first.
fn provided<'a>(subject: &Subject<'a, '_>, step: usize) -> impl Iterator<Item = &'a (String, String)> + use<'a> {
    let steps = subject.steps.iter().take(step + 1).rev().filter_map(|text| text.step.provided.as_ref());
    let own = subject.steps.get(step).into_iter().flat_map(|text| &text.step.env);
    own.chain(steps.flat_map(|provided| provided.variables.iter().rev()))
}

/// How the file itself makes such state last.
pub fn advice(file: BuildFile, topic: Topic) -> &'static str {
    match (file, topic) {
        (BuildFile::Dockerfile, Topic::Directory) => "Use `WORKDIR`, which holds for the rest of the stage.",
        (BuildFile::Dockerfile, Topic::Variable) => "Use `ENV` or `ARG`, or set and use it in one `RUN`.",
        (BuildFile::Dockerfile, Topic::Activation) => "Put the environment's `bin` first on `PATH`, with `ENV`.",
        (BuildFile::Dockerfile, _) => "Put both commands in one `RUN`.",
        (BuildFile::Workflow, Topic::Directory) => "Give the later steps a `working-directory`.",
        (BuildFile::Workflow, Topic::Variable) => {
            "Append `NAME=value` to `$GITHUB_ENV`, or a folder to `$GITHUB_PATH`."
        }
        (BuildFile::Workflow, Topic::Activation) => "Append the environment's `bin` to `$GITHUB_PATH`.",
        (BuildFile::Workflow, _) => "Put both commands in one `run`.",
        (BuildFile::Makefile, _) => "Join the lines with `&& \\`, or set `.ONESHELL`.",
        (BuildFile::Justfile, _) => "Join the lines with `&& \\`, or start the recipe with a `#!` line.",
    }
}
