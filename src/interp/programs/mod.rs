//! A call of an external program: what the catalogue says of it, and what it inherits.

pub mod code;
pub mod credentials;
mod deferred;
pub mod destination;
mod find;
mod kubeconfig;
pub mod mounts;
pub mod output;
pub mod redirection;
mod replacements;
pub mod selections;
mod targets;
mod tasks;
mod unpacked;
mod workspaces;
mod wrappers;

use std::path::Path;

use smallvec::SmallVec;

use super::environments::python;
use super::interpreter::{Frame, Interpreter};
use super::state::modes::{Mode, Which};
use super::state::shell::Binding;
use super::trace::call::{Access, Arg, Call, CallKind};
use super::trace::journal::Usage;
use crate::catalog::lists::{services, variables};
use crate::catalog::{ArgRef, Packages, Role, Trait};
use crate::interp::CheckKind;
use crate::interp::environments::toolchains;
use crate::model::value::{self, PROCESS};
use crate::model::{Effect, Span, Value, glob_matches, path};

/// The kind of thing that a repository is when the plan cloned it.
pub const CLONE: &str = "clone";

/// Whether even a program that ignores most of its environment may use the variable.
fn affects_plain_program(program: &str, variable: &str) -> bool {
    variables::OF_EVERY_PROGRAM.iter().any(|pattern| glob_matches(pattern, variable))
        || variable.split('_').next().is_some_and(|start| start.eq_ignore_ascii_case(program))
}

/// Whether a word that the catalogue gives no role could be a path from the working directory.
fn may_be_relative_path(word: &str) -> bool {
    if !word.bytes().any(|byte| byte == b'.') {
        return false;
    }
    let word = word.split_once(['=']).map_or(word, |(_, given)| given).trim_start_matches('@');
    let has_extension = word.rsplit_once(['.']).is_some_and(|(_, ending)| {
        matches!(
            ending,
            "yaml"
                | "yml"
                | "json"
                | "txt"
                | "conf"
                | "deb"
                | "rpm"
                | "sql"
                | "sh"
                | "pem"
                | "tgz"
                | "gz"
                | "zip"
                | "toml"
                | "env"
        )
    });
    (word.starts_with('.') || has_extension) && path::is_relative(word) && !word.contains("://")
}

/// `/etc/init.d/ssh` has the name of a program, but controls the service.
pub fn is_init_script(call: &Call<'_>) -> bool {
    matches!(call.folder(), Some("/etc/init.d" | "/etc/rc.d" | "/etc/rc.d/init.d"))
}

fn holds_relative_path(variable: &str, text: &str) -> bool {
    let is_for_paths = ["FILE", "CONFIG", "PATH", "DIR", "HOME", "CREDENTIALS", "BUNDLE"]
        .iter()
        .any(|ending| variable.ends_with(ending));
    let is_relative = |part: &str| !part.is_empty() && path::is_relative(part);
    if is_for_paths { !text.contains("://") && text.split(':').any(is_relative) } else { may_be_relative_path(text) }
}

/// The kind of a thing, with where it lives.
pub fn scoped_kind(call: &Call<'_>, kind: &str) -> String {
    variables::SCOPE_OPTIONS
        .iter()
        .filter_map(|scope| call.option_value(scope))
        .fold(kind.to_owned(), |kind, scope| format!("{kind}@{scope}"))
}

impl Interpreter<'_, '_> {
    pub fn program(&mut self, argv: Vec<Arg>, command: Span, frame: &Frame) -> Value {
        let mut call = self.new_call(CallKind::Program, argv, command, frame);
        call.reading =
            self.setup.catalog.read(call.name(), call.args()).filter(|_| !is_init_script(&call)).map(Box::new);
        call.effects =
            SmallVec::from_slice(call.reading.as_ref().map_or(&[Effect::Execute], |reading| reading.effects));
        if !call.is_installed_program() && python::venv_of_program(&call).is_none() {
            call.add_effect(Effect::Execute);
        }
        if frame.parent.is_none() && self.change_environment(&call, frame) {
            self.push_call(call);
            return Value::default();
        }
        self.act();
        if !self.shell.variables.is_empty() {
            let exported = |name: &&str| {
                let variable = self
                    .shell
                    .variables
                    .get(name)
                    .filter(|variable| variable.exported && variable.value != Binding::Unset)?;
                Some(((*name).to_owned(), Value::assembled(variable.value.first())))
            };
            call.steering = variables::STEERING.iter().filter_map(exported).collect();
        }
        if !self.budget.spend(self.search_work(&call)) {
            return Value::default();
        }
        call.redirected_by = self.redirecting_variable(&call);
        self.resolve_destination(&mut call);
        call.own = self.own_arguments(&call);
        call.in_own_clone = call.canonical_name() == "git" && self.is_in_own_clone(&call);
        let index = self.push_call(call);
        self.resolve_roles(index, frame);
        self.use_environment(index, frame);
        if let Some(venv) = self
            .recorder
            .calls
            .get(index)
            .and_then(python::venv_of_program)
            .filter(|_| frame.context.must_succeed && self.tracks_state())
        {
            self.check(&venv, CheckKind::Program, frame);
        }
        self.inherit(index, frame);
        self.check_sent_secrets(index, frame);
        let input = self.all_input(index, frame);
        let carried = self.nested(|interp| interp.follow_carried(index, frame));
        self.follow_deferred(index, &input, frame);
        if self.recorder.calls.get(index).is_some_and(Call::may_change) {
            self.check_replacements(index, &input, frame);
            self.change_files(index, &input, frame);
            self.note_unpacked(index, &input);
            self.note_python_changes(index);
            self.note_node_tools(index);
        }
        self.note_creations(index, frame);
        carried.unwrap_or_else(|| self.output_of(index, input))
    }

    /// Notes the shell state that the program of call `index` may use.
    fn inherit(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let span = call.span();
        let is_transparent = call.effects.is_empty() && !call.is(Trait::Remote) && !call.is(Trait::Container);
        let names_path = || {
            let is_plain = call
                .reading
                .as_ref()
                .is_some_and(|reading| reading.captures.iter().all(|capture| capture.role != &Role::Command));
            is_plain && call.args().iter().any(|arg| may_be_relative_path(&arg.value))
        };
        let uses_directory = (call.name().len() < call.program().len() && path::is_relative(call.program()))
            || (!is_transparent && (!call.is(Trait::Anywhere) || names_path()));
        if self.shell.is_bare() {
            if uses_directory {
                self.read_directory(frame, span);
            }
            return;
        }
        let uses_environment = !is_transparent && !call.is(Trait::IgnoresEnvironment);
        let creates_files = call.may_change();
        let steering: &[String] = call.reading.as_ref().map_or(&[], |reading| &reading.program.variables);
        let (program, catalog) = (call.canonical_name().to_owned(), self.setup.catalog);
        let printed = if call.canonical_name() == "printenv" { call.args() } else { &[] };
        let printed: Vec<Value> = printed.iter().map(|arg| arg.value.clone()).collect();
        let inherits_path = uses_environment
            && self.tracks_state()
            && self.shell.variables.exported().any(|(name, variable)| {
                !self.is_for_earlier_step(variable.origin) && holds_relative_path(name, variable.value.first())
            });
        if uses_directory || inherits_path {
            self.read_directory(frame, span);
        }
        self.read_exports(frame, span, |name| {
            if steering.iter().any(|pattern| glob_matches(pattern, name)) || printed.iter().any(|wanted| wanted == name)
            {
                return Some(Usage::Steers);
            }
            let is_plain_path = name == "PATH" && !uses_environment;
            (uses_environment || (affects_plain_program(&program, name) && !is_plain_path && !is_transparent))
                .then_some(Usage::Inherited)
        });
        self.read_modes(Usage::Inherited, frame, span, |mode| match mode {
            Mode::Umask => creates_files,
            Mode::Limit(_) => !is_transparent,
            Mode::Sourced(file) => uses_environment && !toolchains::only_defines_tool(catalog, file),
            _ => false,
        });
        self.use_toolchains(index, uses_environment, frame);
        self.read(
            self.shell.functions.get("command_not_found_handle").and_then(|handler| handler.origin),
            Usage::Inherited,
            frame,
            span,
        );
        if self
            .recorder
            .calls
            .get(index)
            .is_some_and(|call| call.name() == "kill" && call.args().iter().any(|arg| arg.value.starts_with('%')))
        {
            self.read_jobs(Which::First, frame, span);
        }
    }

    /// Standard input and the files that call `index` reads, in order.
    fn all_input(&mut self, index: usize, frame: &Frame) -> Value {
        let Some(call) = self.recorder.calls.get(index) else { return Value::default() };
        let files = call
            .targets
            .iter()
            .filter(|target| matches!(target.access, Access::Read | Access::Walk) && !target.after_failed_cd);
        let reads_stdin = files.clone().next().is_none() || call.args().iter().any(|arg| arg.value == "-");
        let mut input = Value::default();
        for file in files {
            if !self.budget.is_spent() {
                let content = self.content_of(&file.path, &frame.context.machine);
                self.budget.grow(&mut input, &content);
            }
        }
        self.budget.grow(&mut input, frame.context.stdin.text().filter(|_| reads_stdin).unwrap_or_default());
        input
    }

    /// The work of looking for the call's arguments among the plan's own processes.
    fn search_work(&self, call: &Call<'_>) -> usize {
        let seeks_process = || {
            call.is(Trait::PrintsPids)
                || call.is(Trait::PrintsPortOwners)
                || call.canonical_name() == "fuser"
                || call.captured(&Role::Process).next().is_some()
        };
        let processes = self.world.processes.len().min(super::limits::REMEMBERED);
        let per_process = || call.args().iter().map(|arg| 1 + arg.value.len()).sum::<usize>();
        if processes > 0 && seeks_process() { processes * per_process() } else { 0 }
    }

    fn own_arguments(&self, call: &Call<'_>) -> Vec<ArgRef> {
        let Some(reading) = &call.reading else { return Vec::new() };
        let machine = &call.context.machine;
        let captures = reading.captures.iter().chain(reading.matches.iter().flat_map(|found| &found.captures));
        let own = captures.filter(|capture| {
            let text = call.text(capture.arg);
            match capture.role {
                Role::Own(kind) if kind == "port" => {
                    call.is_local() && self.is_own_port(text.trim_end_matches("/tcp").trim_end_matches("/udp"))
                }
                Role::Own(kind) if kind == "container" && text.chars().eq([PROCESS]) => true,
                Role::Own(kind) => self.world.owns_thing(machine, &scoped_kind(call, kind), text),
                Role::Service => self.world.installed_service(machine, text.trim_end_matches(".service")),
                // 0 is the step's own process group.
                Role::Pid => {
                    text.starts_with('%') || text == "0" || text.chars().eq([PROCESS]) || self.is_own_pid(call, text)
                }
                Role::Process => call.is_local() && self.is_own_process(text),
                _ => false,
            }
        });
        own.map(|capture| capture.arg).collect()
    }

    /// Over a session a clone comes to hold real work, so only a whole plan's clone counts.
    fn is_in_own_clone(&self, git: &Call<'_>) -> bool {
        let folders = git.captured(&Role::Directory).map(|piece| git.text(piece));
        let directory = folders.fold(git.directory.clone(), |directory, folder| path::resolve(&directory, folder));
        let machine = &git.context.machine;
        self.setup.memory.is_none()
            && self.shell.directory.fallbacks.is_empty()
            && !git.has_effect(Effect::Send)
            && !git.has_option(&["--git-dir", "--work-tree"])
            && self.shell.variables.iter().all(|(name, _)| !name.starts_with("GIT_"))
            && path::ancestors(&directory).any(|above| self.world.owns_thing(machine, CLONE, above))
            && self.world.owns(machine, &directory)
    }

    /// Whether `pattern` singles out something that the plan started in the background.
    pub fn is_own_process(&self, pattern: &str) -> bool {
        let pattern = pattern.trim_matches(['^', '$']).replace(['\\', '[', ']'], "");
        let wanted = format!("*{}*", pattern.replace(".*", "*"));
        pattern.len() > 2
            && !services::GENERIC_PROCESSES.iter().any(|generic| generic.contains(&pattern))
            && self.world.processes.iter().rev().take(super::limits::REMEMBERED).any(|line| glob_matches(&wanted, line))
    }

    /// Whether a live process, or a near ancestor of it, has the arguments of one that the plan started.
    fn is_own_pid(&self, call: &Call<'_>, pid: &str) -> bool {
        /// As from a server up to the `npm run dev` that started it.
        const GENERATIONS: usize = 4;
        let Some(host) = self.setup.host.filter(|_| call.is_local() && !self.world.processes.is_empty()) else {
            return false;
        };
        let about = |pid: u32, file: &str| host.read(Path::new(&format!("/proc/{pid}/{file}")));
        let parent = |pid: &u32| about(*pid, "stat")?.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok();
        let family = std::iter::successors(pid.parse().ok(), parent).take(GENERATIONS);
        family.filter_map(|pid| about(pid, "cmdline")).any(|running| {
            let running = running.trim_end_matches('\0').replace('\0', " ");
            self.world.processes.iter().any(|line| line.contains(' ') && running.ends_with(line.as_str()))
        })
    }

    /// Records the packages, things and processes that call `index` brings about.
    fn note_creations(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let machine = &frame.context.machine;
        // `pgrep nginx` or `cat nginx.conf` soon ends, and does not make nginx the plan's own.
        let soon_ends = !call.may_change() && call.reading.as_ref().is_some_and(|reading| reading.matches.is_empty());
        if frame.context.background && call.is_local() && !call.effects.is_empty() && !soon_ends {
            let words = std::iter::once(call.name()).chain(call.args().iter().map(|arg| arg.value.as_str()));
            let line: String = words.collect::<Vec<_>>().join(" ").chars().take(512).collect();
            self.world.processes.push(value::display(&line).into_owned());
        }
        let is_system = call.packages().is_some_and(|kind| !matches!(kind, Packages::Python | Packages::Node));
        for capture in call.reading.iter().flat_map(|reading| &reading.captures) {
            let text = call.text(capture.arg);
            match capture.role {
                Role::Package if is_system => {
                    self.world.note_installed(machine, text.split('=').next().unwrap_or(text))
                }
                Role::New(kind) if frame.context.must_succeed => {
                    self.world.note_thing(machine, &scoped_kind(call, kind), text)
                }
                _ => {}
            }
        }
    }
}
