//! `source`, and the tools that change the shell that calls them: venv, conda, poetry, pipenv, nvm and pyenv.

use std::sync::Arc;

use super::call::{Access, Arg, Call};
use super::journal::{Topic, Usage};
use super::shell::{Environment, EnvironmentKind, Mode, Value};
use super::trace::NoteKind;
use super::walker::{Frame, Walker};
use super::{path, value};
use crate::catalog::Effect;
use crate::span::Span;
use crate::syntax::quote;

/// nvm is a shell function, which a new shell does not have.
const LOAD_NVM: &str = r#". "${NVM_DIR:-$HOME/.nvm}/nvm.sh""#;

fn conda_runner(program: &str, name: &str) -> EnvironmentKind {
    let selector = if name.contains('/') { "-p" } else { "-n" };
    let live_output = (program == "conda").then_some("--no-capture-output");
    let words = [program, "run"].into_iter().chain(live_output).chain([selector, name]);
    EnvironmentKind::Runner(Arc::new(words.map(str::to_owned).collect()))
}

impl Walker<'_, '_> {
    pub fn source(&mut self, args: &[Arg], index: usize, frame: &Frame) -> String {
        let [file, rest @ ..] = args else { return String::new() };
        self.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Execute));
        if path::file_name(&file.value) == "activate"
            && let Some(name) = rest.first().filter(|name| value::is_known(&name.value))
        {
            self.activate(conda_runner("conda", &name.value));
            return String::new();
        }
        self.add_call_targets(index, Access::Read, &file.value, file.span, frame);
        let resolved = path::resolve(&self.shell.directory.path, &file.value);
        if let Some(venv) = resolved.strip_suffix("/bin/activate") {
            self.activate(EnvironmentKind::Venv(venv.into()));
            return String::new();
        }
        if let Some(text) = frame.context.stdin.text().filter(|_| super::redirect::is_stdin(&resolved)) {
            return self.run_file_text(&resolved, text.to_owned(), index, frame);
        }
        self.origin(Topic::Sourced);
        if let Some(setter) = self.current_setter().filter(|_| rest.is_empty()) {
            setter.path = Some(resolved.clone());
        }
        let Some(content) = self.world.content(&frame.context.machine, &resolved).map(str::to_owned) else {
            let was_impure = self.unit.impure;
            self.in_subshell(|walker| walker.glimpse_file(&resolved, Some("sh"), rest, index, frame));
            self.unit.impure = was_impure;
            self.read_modes(Usage::Inherited, frame, file.span, |mode| *mode == Mode::AllExport);
            self.set_mode(Mode::Sourced(resolved), Topic::Sourced);
            return value::unknown();
        };
        let output = self.run_file_text(&resolved, content.clone(), index, frame);
        if !self.world.is_whole(&frame.context.machine, &resolved) || !value::is_known(&content) {
            self.set_mode(Mode::Sourced(resolved), Topic::Sourced);
        }
        output
    }

    fn activate(&mut self, kind: EnvironmentKind) {
        let origin = self.origin(Topic::Activation);
        self.shell.environment = Some(Environment { kind, origin, cleared: false });
    }

    pub fn deactivate(&mut self, frame: &Frame, span: Span) {
        let active = self.shell.environment.take();
        self.read(active.and_then(|environment| environment.origin), Usage::Named, frame, span);
        self.origin(Topic::Deactivation);
    }

    /// Says whether the shell has loaded anything that could define a tool's function, and notes it if not.
    fn require_loaded(&mut self, loader: String, frame: &Frame, span: Span) -> bool {
        let is_loaded = self.shell.modes.iter().any(|(mode, _)| matches!(mode, Mode::Sourced(_)));
        if !is_loaded {
            self.note(NoteKind::NotLoaded(loader), frame, span, Some(self.calls.len()));
        }
        is_loaded
    }

    /// Follows a call that changes the shell itself, and says whether it is one.
    pub fn change_environment(&mut self, call: &Call<'_>, frame: &Frame) -> bool {
        let words: Vec<&str> =
            call.args().iter().map(|arg| arg.value.as_str()).filter(|word| !word.starts_with("--")).collect();
        let (program, span) = (call.name(), call.span());
        if !words.iter().all(|word| value::is_known(word)) {
            return false;
        }
        match (program, words.as_slice()) {
            ("conda" | "mamba" | "micromamba", ["activate", name @ ..]) => {
                let name = name.first().unwrap_or(&"base");
                if path::is_relative(name) && name.contains('/') {
                    self.read_directory(frame, span);
                }
                let hook = if program == "conda" { "shell.posix hook" } else { "shell hook --shell posix" };
                self.require_loaded(format!(r#"eval "$({program} {hook})""#), frame, span);
                self.activate(conda_runner(program, name));
            }
            ("conda" | "mamba" | "micromamba", ["deactivate"]) => self.deactivate(frame, span),
            ("poetry" | "pipenv" | "hatch" | "pixi", ["shell"]) if self.tracks_state() => {
                self.activate(EnvironmentKind::Runner(Arc::new(vec![program.to_owned(), "run".to_owned()])));
            }
            ("workon", [name]) => {
                self.activate(EnvironmentKind::Venv(self.with_home(&format!("~/.virtualenvs/{name}")).into()))
            }
            ("pyenv", ["shell" | "activate", version]) => {
                self.declare("export", &[Arg::implied(format!("PYENV_VERSION={version}"), span)], frame, span);
                self.unit.replay = Some(format!("export PYENV_VERSION={}", quote(version)));
            }
            ("pyenv", ["deactivate"]) => {
                let old = self.shell.variables.get("PYENV_VERSION").and_then(|variable| variable.origin);
                self.read(old, Usage::Named, frame, span);
                self.origin(Topic::Deactivation);
                self.shadow_variable("PYENV_VERSION", Value::Unset);
            }
            ("nvm", [action @ ("use" | "install"), version @ ..]) => {
                let is_loaded = self.require_loaded(LOAD_NVM.to_owned(), frame, span);
                self.read_modes(Usage::Named, frame, span, |mode| matches!(mode, Mode::Sourced(_)));
                if version.is_empty() && !call.args().iter().any(|arg| arg.value.starts_with("--")) {
                    self.read_directory(frame, span);
                }
                let choice: String = call.args().iter().skip(1).map(|arg| format!(" {}", quote(&arg.value))).collect();
                let load = if is_loaded { String::new() } else { format!("{LOAD_NVM} && ") };
                self.set_mode(Mode::Node, Topic::Setting);
                self.unit.replay = Some(format!("{load}nvm use{choice} >/dev/null"));
                // An install must stay where it is, and only its choice of version is carried.
                self.unit.stays = *action == "install";
            }
            _ => return false,
        }
        true
    }
}
