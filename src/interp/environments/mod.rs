//! `source`, and the tools that change the shell that calls them: venv, conda, poetry, pipenv and pyenv.

pub mod python;
pub mod toolchains;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::interpreter::{Frame, Interpreter};
use super::state::shell::{Binding, Environment, EnvironmentKind, Mode};
use super::trace::NoteKind;
use super::trace::call::{Access, Arg, Call};
use super::trace::journal::{Journal, SetterId, Topic, Usage};
use crate::catalog::ArgRef;
use crate::model::{Effect, Span, Value, path, value};
use crate::syntax::quote;

/// `name` is an environment's name, or its path from `directory`.
fn conda_runner(program: &str, name: &str, directory: &str) -> EnvironmentKind {
    let (selector, name) =
        if name.contains('/') { ("-p", path::resolve(directory, name)) } else { ("-n", Value::assembled(name)) };
    let live_output = (path::file_name(program) == "conda").then_some("--no-capture-output");
    let words = [program, "run"].into_iter().chain(live_output).chain([selector, &name]);
    EnvironmentKind::Runner(Arc::new(words.map(Value::assembled).collect()))
}

/// Whether a path or a command is part of an installation of conda.
pub fn names_conda(text: &str) -> bool {
    ["conda", "mamba", "miniforge"].iter().any(|name| text.contains(name))
}

/// The folder in which conda is installed, if activating this environment put that on `PATH`.
fn conda_root(environment: &Environment) -> Option<&str> {
    match &environment.kind {
        EnvironmentKind::Venv(root) => Some(&**root).filter(|root| names_conda(path::file_name(root))),
        EnvironmentKind::Runner(words) => path::parent(words.first()?)?.strip_suffix("/bin"),
        EnvironmentKind::Project(..) => None,
    }
}

/// Shell that activates the environment in which `TOOL shell` would open a shell.
fn project_activation(tool: &str) -> Option<&'static str> {
    Some(match tool {
        "poetry" => r#". "$(poetry env info --path)/bin/activate""#,
        "pipenv" => r#". "$(pipenv --venv)/bin/activate""#,
        "hatch" => r#". "$(hatch env find)/bin/activate""#,
        "pixi" => r#"eval "$(pixi shell-hook)""#,
        _ => return None,
    })
}

/// The environment where it is not known which of two ways the shell took.
pub fn either(mine: Option<Environment>, theirs: &Option<Environment>) -> Option<Environment> {
    let uncertain = match (&mine, theirs) {
        (Some(mine), Some(theirs)) => mine.kind != theirs.kind || mine.uncertain || theirs.uncertain,
        _ => true,
    };
    let latest = theirs.iter().cloned().chain(mine).max_by_key(|environment| environment.origin)?;
    Some(Environment { uncertain, ..latest })
}

/// Sourcing a file again does not give the same state once a call has replaced or removed it.
pub fn outdate_sourced_files(journal: &mut Journal, calls: &[Call<'_>]) {
    let mut loads = journal.setters.values_mut().filter(|setter| setter.topic == Topic::Sourced).peekable();
    if loads.peek().is_none() {
        return;
    }
    let mut replaced: FxHashMap<&str, Vec<(Option<usize>, usize)>> = FxHashMap::default();
    for call in calls.iter().filter(|call| call.is_local()) {
        // What is added to a file, as to `~/.bashrc`, is for the steps that follow.
        let is_lost = |access| {
            matches!(access, Access::Write | Access::Empty | Access::Move | Access::Delete | Access::DeleteTree)
        };
        for target in call.targets.iter().filter(|target| is_lost(target.access) && !target.after_failed_cd) {
            let start = if call.source.is_step(call.step) { call.command.start } else { 0 };
            replaced.entry(&target.path).or_default().push((Some(call.step), start));
        }
    }
    replaced.values_mut().for_each(|places| places.sort_unstable());
    for load in loads {
        let changes = load.path.iter().flat_map(|file| path::ancestors(file)).filter_map(|above| replaced.get(above));
        let first_after = |places: &Vec<(Option<usize>, usize)>| {
            places.get(places.partition_point(|place| *place < (load.step, load.span.end)))?.0
        };
        load.outdated_in = changes.filter_map(first_after).min();
    }
}

/// On many systems it returns at once in a shell that is not interactive.
fn is_bashrc(file: &str) -> bool {
    path::file_name(file) == ".bashrc"
}

/// Whether later steps run even if this command does not.
fn may_be_skipped(frame: &Frame) -> bool {
    frame.context.conditional && !frame.context.must_succeed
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
            self.activate(EnvironmentKind::Venv(Value::assembled(venv)), frame, file.span);
            return Value::default();
        }
        if let Some(text) = frame.context.stdin.text().filter(|_| super::commands::redirect::is_stdin(&resolved)) {
            return self.run_file_text(&resolved, Value::assembled(text), index, frame);
        }
        self.origin(Topic::Sourced);
        if let Some(setter) = self.current_setter().filter(|_| rest.is_empty()) {
            setter.path = Some(resolved.clone());
        }
        let Some(content) = self.world.content(&frame.context.machine, &resolved).map(Value::assembled) else {
            let was_impure = self.recorder.statement.impure;
            self.in_subshell(|interp| interp.skim_file(&resolved, Some("sh"), rest, index, frame));
            self.recorder.statement.impure = was_impure;
            self.read_modes(Usage::Inherited, frame, file.span, |mode| *mode == Mode::AllExport);
            self.set_mode(Mode::Sourced(resolved), Topic::Sourced);
            return value::unknown();
        };
        if is_bashrc(&resolved) && !self.world.is_whole(&frame.context.machine, &resolved) {
            let added = (ArgRef { index: 0, start: 0 }, content.clone());
            self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.known_files = vec![added.clone()]);
        }
        let output = self.run_file_text(&resolved, content.clone(), index, frame);
        if !self.world.is_whole(&frame.context.machine, &resolved) || !value::is_known(&content) {
            self.set_mode(Mode::Sourced(resolved), Topic::Sourced);
        }
        output
    }

    fn active_origin(&self) -> Option<SetterId> {
        self.shell.environment.as_ref()?.origin
    }

    fn activate(&mut self, kind: EnvironmentKind, frame: &Frame, span: Span) {
        if may_be_skipped(frame) && self.control.subshells == 0 {
            self.read(self.active_origin(), Usage::Named, frame, span);
        }
        let origin = self.origin(Topic::Activation);
        self.shell.environment = Some(Environment { kind, origin, cleared: false, uncertain: false });
    }

    pub fn deactivate(&mut self, frame: &Frame, span: Span) {
        self.read(self.active_origin(), Usage::Named, frame, span);
        let origin = self.origin(Topic::Deactivation);
        let perhaps_active = self.shell.environment.take().filter(|_| may_be_skipped(frame) && origin.is_some());
        self.shell.environment = perhaps_active.map(|active| Environment { origin, uncertain: true, ..active });
    }

    /// Whether the `exit` at `span` is a step of its own that closes the shell of `poetry shell` or its kin.
    pub fn is_leaving_project_shell(&self, frame: &Frame, span: Span) -> bool {
        matches!(&self.shell.environment, Some(Environment { kind: EnvironmentKind::Project(..), .. }))
            && frame.source.is_step(self.recorder.step)
            && span.len() == frame.source.text.trim().len()
    }

    /// The directory and the variables of the inner shell end with it.
    pub fn leave_project_shell(&mut self, frame: &Frame, span: Span) {
        if let Some(Environment { kind: EnvironmentKind::Project(_, outer), origin, .. }) =
            self.shell.environment.clone()
        {
            // Nothing undoes a `cd` that the executor has followed, so such a shell has no repair.
            if self.shell.directory.origin.is_none() && self.shell.directory.path != outer.path {
                self.recorder.statement.impure = true;
                origin
                    .and_then(|id| self.recorder.journal.get_mut(id))
                    .into_iter()
                    .for_each(|opener| opener.replay = None);
            }
            self.shell.directory = outer;
            self.budget.spend(self.shell.variables.weight());
            self.shell.variables.retain(|variable| variable.origin <= origin);
        }
        self.deactivate(frame, span);
    }

    /// Says whether the shell has loaded anything that could define a tool's function, and notes it if not.
    pub fn require_loaded(&mut self, loader: &str, frame: &Frame, span: Span) -> bool {
        let is_loaded =
            self.shell.modes.iter().any(|(mode, _)| matches!(mode, Mode::Sourced(file) if !is_bashrc(file)));
        if !is_loaded {
            self.note(NoteKind::NotLoaded(loader.to_owned()), frame, span, Some(self.recorder.calls.len()));
        }
        is_loaded
    }

    fn activate_conda(&mut self, call: &Call<'_>, name: &str, frame: &Frame) {
        let (tool, span) = (call.name(), call.span());
        if path::is_relative(name) && name.contains('/') {
            self.read_directory(frame, span);
        }
        let mut root = self.shell.environment.as_ref().and_then(conda_root).map(str::to_owned);
        if root.is_some() {
            self.read(self.active_origin(), Usage::Named, frame, span);
        } else {
            let hook = if tool == "conda" { "shell.posix hook" } else { "shell hook --shell posix" };
            let loader = format!(r#"eval "$({tool} {hook})""#);
            if !self.require_loaded(&loader, frame, span) {
                self.recorder.statement.replay = Some(format!("{loader} && {}", span.of(&call.source.text)));
            }
            root = self.shell.modes.iter().rev().find_map(|(mode, _)| match mode {
                Mode::Sourced(file) => file.strip_suffix("/etc/profile.d/conda.sh").map(str::to_owned),
                _ => None,
            });
        }
        let may_define_it = |text: &str| names_conda(text) || text.ends_with("rc") || text.ends_with("profile");
        self.read_modes(Usage::Named, frame, span, |mode| matches!(mode, Mode::Sourced(text) if may_define_it(text)));
        let program = match root.filter(|root| tool != "micromamba" && !root.is_empty()) {
            Some(root) => format!("{root}/bin/{tool}"),
            None => tool.to_owned(),
        };
        self.activate(conda_runner(&program, name, &self.shell.directory.path), frame, span);
    }

    /// Follows a call that changes the shell itself, and says whether it is one.
    pub fn change_environment(&mut self, call: &Call<'_>, frame: &Frame) -> bool {
        let mut words = call.args().iter().map(|arg| arg.value.as_str()).filter(|word| !word.starts_with("--"));
        let (program, span) = (call.name(), call.span());
        match (program, [words.next(), words.next(), words.next()]) {
            ("conda" | "mamba" | "micromamba", [Some("activate"), name, _]) => {
                self.activate_conda(call, name.unwrap_or("base"), frame);
            }
            ("conda" | "mamba" | "micromamba", [Some("deactivate"), None, _]) => self.deactivate(frame, span),
            (_, [Some("shell"), None, _]) if self.tracks_state() && project_activation(program).is_some() => {
                self.read_directory(frame, span);
                self.activate(EnvironmentKind::Project(program.to_owned(), self.shell.directory.clone()), frame, span);
                self.recorder.statement.replay = project_activation(program).map(str::to_owned);
            }
            ("workon", [Some(name), None, _]) => {
                let venv = self.with_home(&format!("~/.virtualenvs/{name}"));
                self.activate(EnvironmentKind::Venv(venv.into()), frame, span);
            }
            ("pyenv", [Some("shell" | "activate"), Some(version), None]) if value::is_known(version) => {
                self.declare(
                    "export",
                    &[Arg::implied(Value::assembled(format!("PYENV_VERSION={version}")), span)],
                    frame,
                    span,
                );
                self.recorder.statement.replay = Some(format!("export PYENV_VERSION={}", quote(version)));
            }
            ("pyenv", [Some("deactivate"), None, _]) => {
                let old = self.shell.variables.get("PYENV_VERSION").and_then(|variable| variable.origin);
                self.read(old, Usage::Named, frame, span);
                self.origin(Topic::Deactivation);
                self.shadow_variable("PYENV_VERSION", Binding::Unset);
            }
            (_, [action, ..]) => return self.choose_toolchain(call, action.unwrap_or_default(), frame),
        }
        true
    }
}
