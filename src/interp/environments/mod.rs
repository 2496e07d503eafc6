//! `source`, and the tools that give the shell that calls them a Python environment.

pub mod python;
pub mod toolchains;

use std::sync::Arc;

use super::interpreter::{Frame, Interpreter};
use super::state::modes::Mode;
use super::state::shell::{Environment, EnvironmentKind};
use super::trace::call::{Access, Arg, Call};
use super::trace::journal::{Journal, Topic, Usage};
use crate::catalog::lists::places;
use crate::catalog::{ArgRef, EnvironmentTool, Trait};
use crate::interp::CheckKind;
use crate::interp::builtins::directory::is_literal;
use crate::interp::state::modes::Opaque;
use crate::interp::trace::events::digest;
use crate::interp::trace::journal::{Stamp, setter_of};
use crate::model::{Effect, Span, Value, glob_matches, path, value};

/// `name` is an environment's name, or its path from `directory`.
fn conda_runner(program: &str, name: &str, directory: &str) -> EnvironmentKind {
    let (selector, name) =
        if name.contains('/') { ("-p", path::resolve(directory, name)) } else { ("-n", Value::assembled(name)) };
    let live_output = (path::file_name(program) == "conda").then_some("--no-capture-output");
    let words = [program, "run"].into_iter().chain(live_output).chain([selector, &name]);
    EnvironmentKind::Runner(Arc::new(words.map(Value::assembled).collect()))
}

/// The folder in which conda is installed, if activating this environment put that on `PATH`.
fn conda_root<'e>(environment: &'e Environment, conda: &EnvironmentTool) -> Option<&'e str> {
    match &environment.kind {
        EnvironmentKind::Venv(root) => Some(&**root).filter(|root| conda.is_loaded_by(path::file_name(root))),
        EnvironmentKind::Runner(words) => path::parent(words.first()?)?.strip_suffix("/bin"),
        EnvironmentKind::Project(..) => None,
    }
}

/// The environment where it is not known which of two ways the shell took.
pub fn either(mine: Option<Environment>, theirs: &Option<Environment>, journal: &mut Journal) -> Option<Environment> {
    let uncertain = match (&mine, theirs) {
        (Some(mine), Some(theirs)) => mine.kind != theirs.kind || mine.uncertain || theirs.uncertain,
        _ => true,
    };
    let [one, other] = [&mine, theirs].map(|environment| environment.as_ref()?.origin);
    let latest = theirs.iter().cloned().chain(mine).max_by_key(|environment| setter_of(environment.origin))?;
    Some(Environment { uncertain, origin: journal.either(one, other), ..latest })
}

/// On many systems it returns at once in a shell that is not interactive.
fn is_bashrc(file: &str) -> bool {
    path::file_name(file) == ".bashrc"
}

impl Interpreter<'_, '_> {
    pub fn source(&mut self, args: &[Arg], index: usize, frame: &Frame) -> Value {
        let [file, rest @ ..] = args else { return Value::default() };
        self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Execute));
        let resolved = path::resolve(&self.shell.directory.path, &file.value);
        if let Some(name) = rest.first().filter(|_| path::file_name(&file.value) == "activate") {
            if [file, name].iter().any(|arg| path::is_relative(&arg.value) && arg.value.contains('/')) {
                self.read_directory(frame, file.span);
            }
            let conda =
                if file.value.contains('/') { path::resolve(&resolved, "../conda") } else { Value::assembled("conda") };
            self.activate(conda_runner(&conda, &name.value, &self.shell.directory.path), frame, file.span);
            return Value::default();
        }
        self.add_call_targets(index, Access::Read, &file.value, file.span, frame);
        if let Some(venv) = resolved.strip_suffix("/bin/activate") {
            if self.world.content(&frame.context.machine, &resolved).is_some() {
                // The plan has added to the script.
                self.load_unknown(resolved.clone(), false, frame, file.span);
            }
            self.activate(EnvironmentKind::Venv(Value::assembled(venv)), frame, file.span);
            return Value::default();
        }
        self.act();
        if let Some(text) = frame.context.stdin.text().filter(|_| super::commands::redirect::is_stdin(&resolved)) {
            return self.run_file_text(&resolved, Value::assembled(text), index, frame);
        }
        self.setter(Topic::Sourced);
        let span = self.recorder.calls.get(index).map_or(file.span, Call::span);
        let Some(content) = self.world.content(&frame.context.machine, &resolved).map(Value::assembled) else {
            self.in_subshell(|interp| interp.skim_file(&resolved, Some("sh"), rest, index, frame));

            self.load_file(resolved, frame, span);
            return value::unknown();
        };
        if is_bashrc(&resolved) && !self.world.is_whole(&frame.context.machine, &resolved) {
            let added = (ArgRef { index: 0, start: 0 }, content.clone());
            self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.known_files = vec![added.clone()]);
        }
        let output = self.run_file_text(&resolved, content.clone(), index, frame);
        if !self.world.is_whole(&frame.context.machine, &resolved) || !value::is_known(&content) {
            self.load_file(resolved, frame, span);
        }
        output
    }

    /// Notes code whose text is not known. It may set any variable, and a script may do anything else as well.
    pub fn load_unknown(&mut self, name: Value, is_script: bool, frame: &Frame, span: Span) {
        self.read_everything(frame, span);
        if is_script {
            self.read_directory(frame, span);
            if !frame.context.tested {
                self.rely_on_errexit(span);
            }
            self.set_opaque(Opaque::Script, frame, span);
        } else if !frame.context.tested && self.shell.has_mode(&Mode::ErrExit) {
            self.rely_on_errexit(span);
        }
        self.set_mode(Mode::Sourced(name), Topic::Sourced, "", span);
    }

    fn load_file(&mut self, file: Value, frame: &Frame, span: Span) {
        let is_listed = |pattern: &&str| {
            glob_matches(pattern, if pattern.starts_with('/') { &file } else { path::file_name(&file) })
        };
        let is_script =
            !places::VARIABLE_FILES.iter().any(is_listed) && !toolchains::is_loader(self.setup.catalog, &file);
        self.load_unknown(file, is_script, frame, span);
    }

    fn active_origin(&self) -> Option<Stamp> {
        self.shell.environment.as_ref()?.origin
    }

    fn activate(&mut self, kind: EnvironmentKind, frame: &Frame, span: Span) {
        if frame.context.skippable {
            self.read(self.active_origin(), Usage::Named, frame, span);
        }
        if self.shell.modes.iter().any(|(mode, _)| matches!(mode, Mode::Trap(_))) {
            // What the trap runs will have it too.
            self.act();
        }
        self.replace(self.active_origin());
        let mut origin = self.stamp(Topic::Activation, span.of(&frame.source.text), span);
        if let (EnvironmentKind::Venv(venv), Some(stamp)) = (&kind, &mut origin) {
            let is_made = self.world.venvs.get(venv).is_some_and(|venv| venv.is_made && !venv.is_deleted);
            self.check(venv, if is_made { CheckKind::Sure } else { CheckKind::MayFail }, frame);
            let (command, disturbed) = (self.recorder.command, self.recorder.journal.history.disturbed(venv));
            let is_in_place = self.shell.directory.is_by_path() || self.recorder.statement.directory.is_none();
            stamp.by_path = is_literal(venv) && is_in_place && !command.acts && !command.is_computed;
            stamp.version = digest((venv, disturbed, (!stamp.by_path).then_some(stamp.version)));
            if let Some(setter) = self.current_setter().filter(|_| stamp.by_path && frame.parent.is_none()) {
                setter.path = Some(venv.clone());
            }
        }
        self.shell.environment = Some(Environment { kind, origin, cleared: false, uncertain: false });
    }

    pub fn deactivate(&mut self, frame: &Frame, span: Span) {
        if self.shell.environment.is_none() {
            // It fails.
            self.act();
        }
        self.read(self.active_origin(), Usage::Named, frame, span);
        let origin = self.stamp(Topic::Deactivation, "", span);
        let perhaps_active = self.shell.environment.take().filter(|_| frame.context.skippable && origin.is_some());
        self.shell.environment = perhaps_active.map(|active| Environment { origin, uncertain: true, ..active });
    }

    /// The directory and the variables of the inner shell end with it.
    pub fn leave_project_shell(&mut self, frame: &Frame, span: Span) {
        if let Some(Environment { kind: EnvironmentKind::Project(_, outer), origin, .. }) =
            self.shell.environment.clone()
        {
            // Nothing undoes a `cd` that the executor has followed, so such a shell has no repair.
            if setter_of(self.shell.directory.origin).is_none() && self.shell.directory.path != outer.path {
                self.act();
            }
            self.shell.directory = outer;
            self.budget.spend(self.shell.variables.weight());
            self.shell.variables.retain(|variable| setter_of(variable.origin) <= setter_of(origin));
        }
        self.deactivate(frame, span);
    }

    fn activate_conda(&mut self, call: &Call<'_>, conda: &EnvironmentTool, name: &str, frame: &Frame) {
        let (tool, span) = (call.name(), call.span());
        if path::is_relative(name) && name.contains('/') {
            self.read_directory(frame, span);
        }
        let mut root = self.shell.environment.as_ref().and_then(|active| conda_root(active, conda)).map(str::to_owned);
        if root.is_some() {
            self.read(self.active_origin(), Usage::Named, frame, span);
        } else {
            self.require_loaded(call, conda, Some(Topic::Activation), frame);
            root = self.shell.modes.iter().rev().find_map(|(mode, _)| match mode {
                Mode::Sourced(file) => file.strip_suffix("/etc/profile.d/conda.sh").map(str::to_owned),
                _ => None,
            });
        }
        let program = match root.filter(|root| tool != "micromamba" && !root.is_empty()) {
            Some(root) => format!("{root}/bin/{tool}"),
            None => tool.to_owned(),
        };
        self.activate(conda_runner(&program, name, &self.shell.directory.path), frame, span);
    }

    /// Follows a call that changes the shell itself, and says whether that is all it does.
    pub fn change_environment(&mut self, call: &Call<'_>, frame: &Frame) -> bool {
        let (tool, span) =
            (call.reading.as_ref().and_then(|reading| reading.program.environment.as_deref()), call.span());
        match tool {
            Some(tool) if call.is(Trait::Activates) => {
                match (&tool.folder, call.operands().collect::<Vec<_>>().as_slice()) {
                    (Some(folder), [name, ..]) => {
                        let venv = self.with_home(&format!("{folder}/{name}"));
                        self.activate(EnvironmentKind::Venv(venv), frame, span);
                    }
                    (Some(_), []) => return false,
                    (None, operands) => self.activate_conda(call, tool, operands.get(1).unwrap_or(&"base"), frame),
                }
            }
            _ if call.is(Trait::Deactivates) => self.deactivate(frame, span),
            _ if call.is(Trait::OpensEnvironment) && self.tracks_state() => {
                self.read_directory(frame, span);
                self.activate(
                    EnvironmentKind::Project(call.name().to_owned(), self.shell.directory.clone()),
                    frame,
                    span,
                );
            }
            Some(tool) => {
                self.choose_toolchain(call, tool, frame);
                return false;
            }
            None => return false,
        }
        true
    }

    /// Whether the `exit` at `span` is a step of its own that closes the shell of `poetry shell` or its kin.
    pub fn is_leaving_project_shell(&self, frame: &Frame, span: Span) -> bool {
        matches!(&self.shell.environment, Some(Environment { kind: EnvironmentKind::Project(..), .. }))
            && frame.source.is_step(self.recorder.step)
            && span.len() == frame.source.text.trim().len()
    }
}
