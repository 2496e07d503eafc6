//! Calls that were meant to use the packages of a virtual environment, but do not reach it.

use std::rc::Rc;

use super::launcher;
use crate::catalog::{Language, Role, Trait};
use crate::checks::Subject;
use crate::interp::Call;
use crate::interp::environments::python::{self, Need};
use crate::model::path::Route;
use crate::model::{Effect, Executor, Finding, FixKind, Remedy, Severity, Value, value};

/// A virtual environment that later calls are meant to use.
#[derive(Default)]
pub struct Known {
    pub path: Value,
    pub packages: Vec<String>,
    /// A repair puts the packages there, so it must also bring along what uses them.
    pub is_repair: bool,
    /// That repair must make it, too.
    pub is_unmade: bool,
    /// A `~` in its path is the home of the user to whom `sudo` or `su` changed.
    pub is_other_users: bool,
    /// It was made with `sudo`, so only that can install into it.
    pub needs_sudo: bool,
    /// Packages were installed with `sudo`, so what runs with `sudo` counts on them too.
    pub is_for_all_users: bool,
}

impl Known {
    /// The environment at `path`, as `call` names it.
    pub fn at(subject: &Subject<'_, '_>, call: &Call<'_>, path: Value) -> Self {
        let is_other_users = !subject.trace.is_expanded_by_caller(call)
            || subject.trace.wrappers(call).any(|wrapper| wrapper.is(Trait::Elevates) && wrapper.is_login());
        Self { path, is_other_users, ..Self::default() }
    }

    pub fn call_from(&self, call: &Call<'_>) -> Option<Remedy> {
        let is_out_of_reach = self.is_other_users && !call.context.elevated && self.path.starts_with(value::HOME);
        (!is_out_of_reach).then(|| Remedy::CallFromVenv {
            call: call.index,
            venv: self.path.clone(),
            is_outside: !self.is_other_users,
        })
    }

    /// In a file that people maintain, making an environment is only suggested, and so is all that counts on it.
    pub fn fix_kind(&self, subject: &Subject<'_, '_>) -> FixKind {
        if self.is_unmade && subject.kind.is_maintained() { FixKind::Suggestion } else { FixKind::Repair }
    }

    fn lists(&self, call: &Call<'_>) -> bool {
        self.packages.iter().any(|package| python::provides(package, call))
    }

    /// Whether a repair has moved packages here that programs may import.
    fn took_packages(&self) -> bool {
        self.is_repair && self.packages.iter().any(|name| !matches!(name.as_str(), "pip" | "wheel" | "setuptools"))
    }

    /// Whether the program is looked up on `PATH`, or named where it would be but for the repair.
    fn is_bare(&self, subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
        // `command python` asks for the one on `PATH`, and a step that sets `PATH` has made its own choice.
        let is_deliberate = subject
            .trace
            .wrappers(call)
            .next()
            .is_some_and(|wrapper| wrapper.name() == "command" && Rc::ptr_eq(&wrapper.source, &call.source))
            || call.steering.iter().any(|(name, text)| name == "PATH" && text.contains(&*self.path));
        let is_in_old_place =
            call.folder().is_some_and(|folder| folder.ends_with(".local/bin") || call.is_installed_program());
        !is_deliberate
            && !call.context.managed
            && (call.program() == call.name() || (self.is_repair && is_in_old_place))
    }

    /// Whether `call` sees other packages than it would have without the repair. `module` is what `python -m` runs.
    fn misses_moved_packages(&self, call: &Call<'_>, module: Option<&Call<'_>>) -> bool {
        let mut code =
            call.captured(&Role::Code(Language::Python)).map(|piece| call.text(piece)).chain(call.context.stdin.text());
        self.took_packages()
            && (module.unwrap_or(call).canonical_name() == "pip"
                || (call.is_python() && module.is_none() && code.any(|code| code.contains("import"))))
    }

    pub fn called_bare(&self, subject: &Subject<'_, '_>, index: usize) -> Option<Finding> {
        let call = subject.trace.calls.get(index)?;
        if !std::ptr::eq(launcher(subject, call), call) || call.environment.is_some() || !self.is_bare(subject, call) {
            return None;
        }
        let module = subject.trace.carried_by(index).filter(|_| call.captured(&Role::Module).next().is_some());
        let program = module.unwrap_or(call);
        if program.canonical_name() == "venv" || (program.canonical_name() == "pip" && python::installs(program)) {
            return None;
        }
        if !python::wants_packages(call, module, &self.packages) && !self.misses_moved_packages(call, module) {
            return None;
        }
        let is_on_host = !self.is_repair
            && subject.host.is_some_and(|host| host.has_program(call.name()))
            && (call.is(Trait::PythonTool) || call.has_effect(Effect::Execute));
        let is_elsewhere = is_on_host || python::is_installed_globally(&subject.trace.world, call.name());
        if is_elsewhere && !call.is_python() && call.canonical_name() != "pip" && !self.lists(call) {
            return None;
        }
        Some(self.finding(subject, index, call, "is not called from there", self.call_from(call)))
    }

    /// A command of one of the packages, while another environment is the plan's concern.
    pub fn command_called_bare(&self, subject: &Subject<'_, '_>, index: usize) -> Option<Finding> {
        let call = subject.trace.calls.get(index)?;
        let is_wanted = self.lists(call) && call.canonical_name() != "pip" && call.need != Some(Need::Direct);
        (is_wanted && self.is_bare(subject, call))
            .then(|| self.finding(subject, index, call, "is not called from there", self.call_from(call)))
    }

    /// A script, a task runner or an unknown program, which may start Python or one of the moved commands.
    pub fn used_indirectly(&self, subject: &Subject<'_, '_>, index: usize) -> Option<Finding> {
        let call = subject.trace.calls.get(index).filter(|_| self.took_packages())?;
        let is_piped_code = call.args().iter().all(|arg| arg.value.starts_with('-'))
            && call.is_known()
            && call.context.stdin.text().is_some();
        let seeks_command = call.canonical_name() == "which"
            && call.operands().any(|name| self.packages.iter().any(|package| python::may_provide(package, name)));
        let runs_anything = (call.has_effect(Effect::Execute) || !call.is_known()) && !is_piped_code;
        let has_own_python = call.is_python()
            || call.environment.is_some()
            || call.context.managed
            || python::venv_of_program(call)
                .is_some_and(|venv| venv == self.path || subject.trace.world.venvs.contains_key(&venv));
        let is_other_user = call.context.elevated && !self.is_for_all_users && !self.is_other_users;
        if !(runs_anything || seeks_command) || has_own_python || is_other_user {
            return None;
        }
        let remedy = Remedy::PutOnPath { call: index, venv: self.path.clone() };
        Some(self.finding(subject, index, call, "does not have that on its `PATH`", Some(remedy)))
    }

    fn finding(
        &self,
        subject: &Subject<'_, '_>,
        index: usize,
        call: &Call<'_>,
        fault: &str,
        remedy: Option<Remedy>,
    ) -> Finding {
        let shown = Route::shortest(&call.directory, &self.path)
            .map_or_else(|| value::display(&self.path).into_owned(), |route| route.word());
        let message = format!("The plan's Python packages go into `{shown}`, but this `{}` {fault}.", call.name());
        let severity = if subject.executor == Executor::Human { Severity::Warning } else { Severity::Error };
        let finding = Finding::new("venv-tool-called-bare", severity, call.place(), message);
        finding.call(Some(index)).remedy(self.fix_kind(subject), remedy)
    }
}
