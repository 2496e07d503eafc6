//! Which calls belong to a Python environment, and what the plan installs into one.

use crate::catalog::lists::packages;
use crate::catalog::{Language, Role, Trait};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::{Environment, EnvironmentKind};
use crate::interp::state::world::{Venv, World};
use crate::interp::trace::call::{Access, Call, CallKind, Machine};
use crate::interp::trace::journal::Usage;
use crate::model::{Effect, Value, glob_matches, path, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The program is the environment's own, so it can be called by its path.
    Direct,
    /// The program is, or reports on, part of Python's tooling, but may not be in the environment.
    Tool,
    /// The program might start something from the environment.
    Indirect,
}

/// Stands for packages that the plan does not name, as with `-r requirements.txt`.
const ANY_PACKAGE: &str = "*";

/// The kind of thing that a command is when the plan installed it with pipx or `uv tool`.
const GLOBAL_TOOL: &str = "python-tool";

/// The kind of thing that a package is when the plan installed it with conda.
const CONDA_PACKAGE: &str = "conda-package";

const MOST_PACKAGES: usize = 1024;

/// The name in a requirement such as `Uvicorn[standard]>=0.2`.
pub fn package_name(requirement: &str) -> String {
    let end = requirement.find(|character: char| !character.is_alphanumeric() && !"-_.".contains(character));
    requirement[..end.unwrap_or(requirement.len())].to_lowercase().replace('_', "-")
}

fn has_other_name(package: &str, command: &str) -> bool {
    packages::PYTHON_COMMANDS.iter().any(|row| row[0] == package && row[1..].contains(&command))
}

/// Whether `package` could bring a command of this name.
pub fn may_provide(package: &str, command: &str) -> bool {
    package == command || has_other_name(package, command)
}

/// Whether installing `package` gives the program that `call` starts.
pub fn provides(package: &str, call: &Call<'_>) -> bool {
    has_other_name(package, call.name())
        || (!call.is_known() && package.strip_prefix(call.name()).is_some_and(|rest| rest.starts_with('-')))
        || (package == call.name() && (!call.is_known() || call.is(Trait::PythonTool) || is_often_global(package)))
}

/// Whether the plan installs the command for the whole machine or user.
pub fn is_installed_globally(world: &World, command: &str) -> bool {
    let others = packages::PYTHON_COMMANDS.iter().filter(|row| row[1..].contains(&command)).map(|row| row[0]);
    others.chain([command]).any(|package| {
        world.installed.contains(package)
            || world.installed.contains(&format!("python3-{package}"))
            || world.owns_thing(&Machine::Local, GLOBAL_TOOL, package)
    })
}

/// Whether the call deletes the virtual environment, or moves it, which breaks it as well.
pub fn removes(call: &Call<'_>, venv: &str) -> bool {
    call.targets.iter().any(|target| {
        matches!(target.access, Access::DeleteTree | Access::Move)
            && !target.after_failed_cd
            && path::ancestors(venv).any(|folder| {
                path::parent(folder) == path::parent(&target.path)
                    && (path::file_name(folder).starts_with('.') == path::file_name(&target.path).starts_with('.'))
                    && glob_matches(path::file_name(&target.path), path::file_name(folder))
            })
    })
}

/// The virtual environment in which a program such as `env/bin/pip` lies.
pub fn venv_of_program(call: &Call<'_>) -> Option<Value> {
    let directory = call.folder().filter(|_| !call.is_installed_program())?;
    path::resolve(&call.directory, directory).strip_suffix("/bin").map(Value::assembled)
}

/// The virtual environment that an installer's own place selects. uv pays no heed to where it lies.
pub fn venv_of_installer(call: &Call<'_>) -> Option<Value> {
    venv_of_program(call).filter(|_| call.canonical_name() != "uv")
}

/// The virtual environment that the call makes.
pub fn made_venv(call: &Call<'_>) -> Option<Value> {
    let mut operands = call.operands();
    let made = match call.canonical_name() {
        "venv" | "virtualenv" => operands.next()?,
        "uv" if operands.next() == Some("venv") => operands.next().unwrap_or(".venv"),
        _ => return None,
    };
    Some(path::resolve(&call.directory, made))
}

/// Whether the call is `pip install` or `uv pip install`.
pub fn installs(call: &Call<'_>) -> bool {
    let subcommand: &[&str] = match call.canonical_name() {
        "pip" => &["install"],
        "uv" => &["pip", "install"],
        _ => return false,
    };
    call.has_effect(Effect::Install) && call.operands().take(subcommand.len()).eq(subcommand.iter().copied())
}

pub fn installed_packages(call: &Call<'_>) -> Vec<String> {
    let is_unnamed = |text: &str| text.contains('/') || text.starts_with('.') || !value::is_known(text);
    let named = call.captured(&Role::Package).map(|piece| call.text(piece));
    let mut names: Vec<String> =
        named.map(|text| if is_unnamed(text) { ANY_PACKAGE.to_owned() } else { package_name(text) }).collect();
    if call.has_option(&["-r", "-e"]) {
        names.push(ANY_PACKAGE.to_owned());
        names.extend(call.known_files.iter().flat_map(|(_, text)| text.lines().take(MOST_PACKAGES)).map(package_name));
    }
    names
}

fn is_often_global(name: &str) -> bool {
    packages::OFTEN_GLOBAL.contains(&name) || name.starts_with("ansible")
}

/// Whether a bare call was meant to use a virtual environment with these packages. `module` is what `python -m` runs.
pub fn wants_packages(call: &Call<'_>, module: Option<&Call<'_>>, packages: &[String]) -> bool {
    let is_open = packages.iter().any(|package| package == ANY_PACKAGE);
    let is_project_tool = |call: &Call<'_>| call.is(Trait::PythonTool) && !is_often_global(call.name());
    let supplies =
        |call: &Call<'_>| packages.iter().any(|package| provides(package, call)) || (is_open && is_project_tool(call));
    if !call.is_python() {
        return call.canonical_name() != "pip" && supplies(call);
    }
    if let Some(module) = module.filter(|_| call.captured(&Role::Module).next().is_some()) {
        return supplies(module) || (!module.is_known() && !packages.is_empty());
    }
    let mut code =
        call.captured(&Role::Code(Language::Python)).map(|piece| call.text(piece)).chain(call.context.stdin.text());
    let runs_script = call.captured(&Role::Script).any(|script| call.text(script) != "-");
    let imports =
        |code: &str| packages.iter().any(|package| code.contains(&package.replace('-', "_")) && package != ANY_PACKAGE);
    if runs_script {
        packages.iter().any(|package| !matches!(package.as_str(), "pip" | "wheel" | "setuptools"))
    } else {
        code.any(imports)
    }
}

/// Whether this Python makes the active environment again, which may have been deleted to that end.
fn remakes(python: &Call<'_>, active: Option<&str>) -> bool {
    python.captured(&Role::Module).any(|module| python.text(module) == "venv")
        && python.args().iter().any(|arg| Some(path::resolve(&python.directory, &arg.value).as_str()) == active)
}

fn is_from_conda(program: &str, world: &World) -> bool {
    let package = packages::CONDA_COMMANDS.iter().find(|row| row[1..].contains(&program)).map_or(program, |row| row[0]);
    world.owns_thing(&Machine::Local, CONDA_PACKAGE, package)
}

fn need(call: &Call<'_>, active: Option<&str>, venv: Option<&Venv>, world: &World) -> Option<Need> {
    let name = call.name();
    if call.kind == CallKind::Builtin || matches!(name, "which" | "whereis") {
        let asks_for_tool =
            call.args().iter().any(|arg| ["python", "pip"].iter().any(|start| arg.value.starts_with(start)));
        return Some(if asks_for_tool { Need::Tool } else { Need::Indirect });
    }
    if call.program() != name {
        let runs_code = venv_of_program(call).is_none() && (call.has_effect(Effect::Execute) || !call.is_known());
        return runs_code.then_some(Need::Indirect);
    }
    if call.is_python() && remakes(call, active) {
        return None;
    }
    let packages = || venv.iter().flat_map(|venv| &venv.packages).map(|(package, _)| package.as_str());
    let may_hold_anything = venv.is_none_or(|venv| !venv.is_made) || packages().any(|package| package == ANY_PACKAGE);
    let is_often_global = is_often_global(name);
    let is_project_tool =
        call.is(Trait::PythonTool) && may_hold_anything && !is_often_global && !is_installed_globally(world, name);
    if matches!(name, "python" | "python3" | "pip" | "pip3")
        || is_project_tool
        || packages().any(|package| provides(package, call))
    {
        // Whether something has made a deleted environment again shows only on `PATH`.
        let needs_variables =
            venv.is_some_and(|venv| venv.is_deleted) || call.is(Trait::ReadsActivation) && !call.is_python();
        Some(if needs_variables { Need::Tool } else { Need::Direct })
    } else if (active.is_none() && is_from_conda(name, world))
        || call.is(Trait::PythonTool)
        || is_often_global
        || call.is_python()
        || call.canonical_name() == "pip"
    {
        Some(Need::Tool)
    } else {
        let prints_environment = matches!(call.canonical_name(), "env" | "printenv") && *call.effects == [Effect::Read];
        (call.has_effect(Effect::Execute) || !call.is_known() || prints_environment).then_some(Need::Indirect)
    }
}

impl Interpreter<'_, '_> {
    /// The environment that is active, or that the plan set up by hand with `VIRTUAL_ENV` or `PATH`.
    pub fn active_environment(&self) -> Option<Environment> {
        if self.shell.variables.is_empty() {
            return self.shell.environment.clone();
        }
        let first = |name: &str| self.shell.variables.get(name).map(|variable| variable.value.first());
        let on_path = first("PATH").and_then(|path| path.split(':').next()?.strip_suffix("/bin"));
        let by_hand = on_path
            .map(|venv| path::resolve(&self.shell.directory.path, venv))
            .filter(|venv| first("VIRTUAL_ENV").is_some() || self.world.venvs.contains_key(venv));
        let by_hand = by_hand.map(|venv| Environment {
            kind: EnvironmentKind::Venv(venv),
            origin: None,
            cleared: false,
            uncertain: false,
        });
        by_hand.or_else(|| self.shell.environment.clone())
    }

    /// Works out how call `index` depends on the active environment, and notes the read.
    pub fn use_environment(&mut self, index: usize, frame: &Frame) {
        let Some(environment) = self.active_environment() else { return };
        let Some(call) = self.recorder.calls.get_mut(index) else { return };
        let venv = environment.venv().and_then(|path| self.world.venvs.get(path));
        let runs_in_active = call.canonical_name() == "conda" && venv.is_none() && !call.has_option(&["-n", "-p"]);
        let is_wrapper =
            !runs_in_active && call.effects.is_empty() && call.kind == CallKind::Program && !call.is_python();
        // A tool that is told which environment is meant does not need it to be active.
        let is_told = match &environment.kind {
            EnvironmentKind::Runner(_) => call.canonical_name() == "conda" && !runs_in_active,
            EnvironmentKind::Project(tool, _) => call.name() == tool,
            // uv finds `.venv` by itself, and only `uv pip` heeds an activation.
            EnvironmentKind::Venv(venv) => {
                call.canonical_name() == "uv"
                    && path::parent(venv).is_some_and(|project| path::below(project, &call.directory).is_some())
                    && path::file_name(venv) == ".venv"
            }
        };
        let found = need(call, environment.venv(), venv, &self.world).filter(|need| {
            !frame.context.managed && !is_wrapper && !is_told && (!environment.cleared || *need == Need::Direct)
        });
        let (origin, span) = (environment.origin, call.span());
        (call.environment, call.need) = (Some(Box::new(environment)), found);
        if let Some(need) = found {
            let usage = if need == Need::Indirect { Usage::Inherited } else { Usage::Steers };
            self.read_for_call(origin, usage, frame, span, Some(index));
        }
    }

    /// Records the environments that call `index` makes or installs into.
    pub fn note_python_changes(&mut self, index: usize) {
        let Some(call) = self.recorder.calls.get(index).filter(|call| call.is_local()) else { return };
        if let Some(made) = made_venv(call) {
            let venv = self.world.venv_mut(&made);
            (venv.is_made, venv.is_deleted, venv.made_in) = (true, false, Some(self.recorder.step));
        } else if let Some(active) =
            call.environment.as_deref().and_then(Environment::venv).filter(|venv| removes(call, venv))
        {
            self.world.venv_mut(active).is_deleted = true;
        } else if call.has_effect(Effect::Install)
            && (call.canonical_name() == "pipx" || call.operands().next() == Some("tool"))
        {
            for name in installed_packages(call) {
                self.world.note_thing(&Machine::Local, GLOBAL_TOOL, &name);
            }
        } else if call.canonical_name() == "conda" {
            for requirement in call.captured(&Role::Package).map(|piece| call.text(piece)) {
                let name = package_name(requirement.rsplit("::").next().unwrap_or(requirement));
                self.world.note_thing(&Machine::Local, CONDA_PACKAGE, &name);
            }
        } else if installs(call) {
            let launcher =
                call.parent.and_then(|parent| self.recorder.calls.get(parent)).filter(|parent| parent.is_python());
            let active = call.environment.as_deref().and_then(Environment::venv).map(Value::assembled);
            let Some(venv) = venv_of_installer(launcher.unwrap_or(call)).or(active) else { return };
            let packages = &mut self.world.venv_mut(&venv).packages;
            for name in installed_packages(call) {
                if packages.len() < MOST_PACKAGES && packages.iter().all(|(known, _)| *known != name) {
                    packages.push((name, Some(self.recorder.step)));
                }
            }
        }
    }
}
