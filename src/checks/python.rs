//! Python packages that land outside the virtual environment, or are called from outside it.

mod users;

use std::path::Path;

use super::Subject;
use crate::catalog::lists::packages;
use crate::catalog::{Packages, Role, Trait};
use crate::checks::python::users::Known;
use crate::interp::environments::python::{self, Need};
use crate::interp::{Call, CallKind, EnvironmentKind};
use crate::model::{
    Distribution, Effect, Executor, Finding, FixKind, PlanKind, Remedy, Severity, Span, Target, Value, path, value,
};

/// What the plan has installed of Python with apt so far.
#[derive(Default)]
struct SystemPython<'a, 'c> {
    /// The first install, and the position in it after which another package can be named.
    install: Option<(&'a Call<'c>, usize)>,
    has_pip: bool,
    has_venv: bool,
    /// It installs libraries, which a new environment must still see.
    has_libraries: bool,
}

impl<'a, 'c> SystemPython<'a, 'c> {
    fn note(&mut self, apt: &'a Call<'c>) {
        for piece in apt.captured(&Role::Package) {
            let name = apt.text(piece);
            let is_pip = matches!(name, "python3-pip" | "python-pip" | "pip" | "pip3");
            // A wrong name is replaced in the same round, so an insertion must not touch it.
            let after = piece.index + usize::from(!matches!(name, "python-pip" | "pip3"));
            if (is_pip && !self.has_pip) || (self.install.is_none() && matches!(name, "python3" | "python3-dev")) {
                self.install = Some((apt, after));
            }
            self.has_pip |= is_pip;
            self.has_libraries |=
                name.strip_prefix("python3-").is_some_and(|library| !packages::PYTHON_ITSELF.contains(&library));
            self.has_venv |= name.ends_with("venv") || (name.starts_with("python3") && name.ends_with("-full"));
        }
    }

    /// The install that should have named `python3-venv` too.
    fn lacking_venv(&self) -> Option<(&'a Call<'c>, usize)> {
        self.install.filter(|_| !self.has_venv)
    }
}

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let may_concern = |call: &Call<'_>| {
        call.has_effect(Effect::Install)
            || call.environment.is_some()
            || matches!(call.canonical_name(), "venv" | "virtualenv" | "uv")
    };
    if subject.trace.world.venvs.is_empty() && !subject.trace.calls.iter().any(may_concern) {
        return;
    }
    let mut earlier = subject
        .trace
        .world
        .venvs_oldest_first()
        .into_iter()
        .filter(|venv| venv.made_in.is_none() && venv.packages.iter().any(|(_, step)| step.is_none()));
    let mut latest = earlier.next_back().map(|venv| {
        let packages = venv.packages.iter().filter(|(_, step)| step.is_none()).map(|(name, _)| name.clone()).collect();
        Known { path: venv.path.clone(), packages, ..Known::default() }
    });
    // The environment of a repair, once the plan has gone on to another. Its commands are still there.
    let mut displaced: Option<Known> = None;
    let (mut system, mut step) = (SystemPython::default(), 0);
    let (mut unseeded, mut on_path): (Option<&Call<'_>>, Option<&Call<'_>>) = (None, None);
    for (index, call) in subject.trace.calls.iter().enumerate() {
        if subject.steps.iter().take(call.step + 1).skip(step + 1).any(|text| text.step.fresh) {
            (latest, displaced, system) = (None, None, SystemPython::default());
        }
        step = call.step;
        // After `deactivate`, the system's Python is meant.
        if call.kind == CallKind::Builtin && call.name() == "deactivate" {
            latest.take_if(|known| !known.is_repair);
        }
        if call.kind != CallKind::Program || !call.is_local() || call.context.skimmed {
            continue;
        }
        for known in [&mut latest, &mut displaced] {
            known.take_if(|known| python::removes(call, &known.path));
        }
        if call.canonical_name() == "pip" {
            out.extend(unseeded.take_if(|maker| is_in_venv_of(subject, call, maker)).and_then(seed_with_pip));
        } else if python::installs(call) && python::installed_packages(call).iter().any(|name| name == "pip") {
            unseeded = None;
        }
        if !on_path.is_some_and(|outer| subject.trace.wrappers(call).any(|wrapper| std::ptr::eq(wrapper, outer))) {
            let direct = latest.as_ref().and_then(|known| known.called_bare(subject, index));
            match direct.or_else(|| displaced.as_ref()?.command_called_bare(subject, index)) {
                Some(finding) => out.push(finding),
                None => {
                    let indirect = latest.as_ref().and_then(|known| known.used_indirectly(subject, index));
                    on_path = indirect.as_ref().map(|_| call);
                    out.extend(indirect);
                }
            }
        }
        let mut turn_to = |latest: &mut Option<Known>, path: Value| {
            let known = Known::at(subject, call, path);
            let old = std::mem::replace(latest, Some(known).filter(|known| !value::has_opaque(&known.path)));
            displaced = old.filter(|old| old.is_repair).or(displaced.take());
        };
        if call.packages() == Some(Packages::Debian) && call.has_effect(Effect::Install) {
            system.note(call);
        } else if let Some(made) = python::made_venv(call) {
            unseeded = Some(call).filter(|call| call.canonical_name() == "uv" && !call.has_option(&["--seed"]));
            out.extend(system.lacking_venv().and_then(|(apt, at)| without_venv_package(subject, call, apt, at)));
            turn_to(&mut latest, made);
            latest.iter_mut().for_each(|known| known.needs_sudo = call.context.elevated);
        } else if call.has_effect(Effect::Permissions) {
            latest.iter_mut().for_each(|known| known.needs_sudo = false);
        } else if call.environment.as_ref().is_some_and(|environment| environment.cleared)
            && call.need == Some(Need::Direct)
        {
            out.extend(cleared_by_sudo(index, call));
        } else if python::installs(call) {
            let active = call.environment.as_ref().filter(|active| !active.uncertain).and_then(|active| active.venv());
            // uv installs into the `.venv` of its directory, active or not.
            let beside = || {
                Some(path::resolve(&call.directory, ".venv")).filter(|venv| {
                    call.canonical_name() == "uv"
                        && !call.has_option(&["--system", "--python"])
                        && subject.trace.world.venvs.contains_key(venv)
                })
            };
            if let Some(venv) =
                python::venv_of_installer(launcher(subject, call)).or(active.map(Value::assembled)).or_else(beside)
            {
                if latest.as_ref().is_none_or(|known| known.path != venv) {
                    turn_to(&mut latest, venv);
                }
            } else if !outside_venv(subject, index, &mut latest, &system, out) {
                continue;
            }
            if let Some(known) = latest.as_mut().filter(|known| known.packages.len() < 1024) {
                known.packages.extend(python::installed_packages(call));
                known.is_for_all_users |= call.context.elevated;
            }
        }
    }
}

/// The `python` of `python -m pip`, or else the call itself.
fn launcher<'a, 'c>(subject: &Subject<'a, 'c>, call: &'a Call<'c>) -> &'a Call<'c> {
    subject
        .trace
        .wrappers(call)
        .next()
        .filter(|wrapper| wrapper.captured(&Role::Module).next().is_some())
        .unwrap_or(call)
}

fn is_in_venv_of(subject: &Subject<'_, '_>, call: &Call<'_>, maker: &Call<'_>) -> bool {
    let launcher = launcher(subject, call);
    let active = || launcher.environment.as_ref()?.venv().map(Value::assembled);
    python::venv_of_program(launcher).or_else(active) == python::made_venv(maker)
}

fn seed_with_pip(uv: &Call<'_>) -> Option<Finding> {
    let subcommand = uv.reading.as_ref()?.operands.first()? + 1;
    let message = "`uv venv` puts no pip into the environment, but a later command runs pip there.";
    let finding = Finding::new("venv-without-pip", Severity::Error, uv.place(), message);
    Some(finding.remedy(FixKind::Repair, Remedy::add_word(uv.index, subcommand, "--seed")))
}

/// Debian splits what `python3 -m venv` needs off its Python. The machine may have it already, so this only warns.
fn without_venv_package(subject: &Subject<'_, '_>, maker: &Call<'_>, apt: &Call<'_>, at: usize) -> Option<Finding> {
    let python = launcher(subject, maker);
    let is_split = matches!(subject.target?.distribution, Distribution::Debian | Distribution::Ubuntu);
    let is_system = python.is_installed_program() && python.environment.is_none() && !python.context.managed;
    if !is_split || !is_system || maker.canonical_name() != "venv" || maker.has_option(&["--without-pip"]) {
        return None;
    }
    let message = "The plan goes on to run `python3 -m venv`, which takes the package `python3-venv`.";
    let finding = Finding::new("venv-package-missing", Severity::Warning, apt.place(), message);
    Some(finding.remedy(FixKind::Repair, Remedy::add_word(apt.index, at, "python3-venv")))
}

fn cleared_by_sudo(index: usize, call: &Call<'_>) -> Option<Finding> {
    let environment = call.environment.as_ref()?;
    let from_variable = |variable| Remedy::CallFromVariable { call: index, variable };
    let remedy = match &environment.kind {
        _ if environment.uncertain => None,
        EnvironmentKind::Venv(venv) => Some(Remedy::FirstOf(vec![
            Remedy::CallFromVenv { call: index, venv: venv.clone(), is_outside: true },
            from_variable("VIRTUAL_ENV"),
        ])),
        EnvironmentKind::Runner(_) => Some(from_variable("CONDA_PREFIX")),
        EnvironmentKind::Project(..) => None,
    };
    let message =
        format!("`sudo` resets `PATH`, so this is the system's `{}` and not the active environment's.", call.name());
    let finding = Finding::new("sudo-ignores-venv", Severity::Error, call.place(), message).call(Some(index));
    Some(finding.remedy(FixKind::Repair, remedy))
}

/// Whether the distribution's Python refuses pip (PEP 668).
fn is_managed(target: &Target) -> bool {
    if let Some(managed) = target.facts.as_ref().and_then(|facts| facts.pip_managed) {
        return managed;
    }
    let version = target.version.as_deref().and_then(|version| {
        let mut numbers = version.split('.').map(str::parse::<u32>);
        Some((numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)))
    });
    let is_at_least = |first| version.is_none_or(|version| version >= first);
    match target.distribution {
        Distribution::Debian => is_at_least((12, 0)),
        Distribution::Ubuntu => is_at_least((23, 4)),
        Distribution::Alpine => is_at_least((3, 19)),
        Distribution::Suse => is_at_least((16, 0)),
        Distribution::Arch => true,
        Distribution::Fedora | Distribution::RedHat => false,
    }
}

/// Reports a pip install into the system's Python, and says whether a repair moves it to `latest`.
fn outside_venv(
    subject: &Subject<'_, '_>,
    index: usize,
    latest: &mut Option<Known>,
    system: &SystemPython<'_, '_>,
    out: &mut Vec<Finding>,
) -> bool {
    let Some(call) = subject.trace.calls.get(index) else { return false };
    let launcher = launcher(subject, call);
    let is_deliberate = call.has_option(&["--target", "--prefix", "--root", "--break-system-packages", "--python"])
        || call.steering.iter().any(|(name, _)| name == "PIP_BREAK_SYSTEM_PACKAGES");
    let has_environment =
        launcher.environment.is_some() || launcher.context.managed || !launcher.is_installed_program();
    if is_deliberate || has_environment || call.canonical_name() != "pip" {
        return false;
    }
    let has_path = || super::build_files::provided_path(subject, call.step).is_some();
    if subject.kind.build().is_some_and(|build| !build.is_stock || has_path()) {
        return false;
    }
    let is_certain = latest.is_some()
        || match (subject.host, subject.target) {
            (Some(host), _) if host.has_program("pip") || host.has_program("pip3") || !system.has_pip => {
                host.pip_is_managed()
            }
            (_, Some(target)) => is_managed(target),
            _ => system.has_pip,
        };
    if !is_certain {
        // Nothing is known of where a doc's reader installs things.
        if subject.host.is_none() && !subject.kind.is_maintained() {
            let message = "pip runs outside a virtual environment, which current Debian, Ubuntu and Alpine refuse.";
            out.push(Finding::new("pip-outside-venv", Severity::Warning, launcher.place(), message).call(Some(index)));
        }
        return false;
    }
    let mut make = None;
    let message = if latest.is_some() {
        "pip installs into the system's Python here, and not into the plan's virtual environment."
    } else {
        "This Python is externally managed (PEP 668), so pip refuses to install outside a virtual environment."
    };
    let known = latest.get_or_insert_with(|| {
        let candidates = [".venv", "venv", "env"].map(|name| path::resolve(&call.directory, name));
        let existing =
            subject.host.and_then(|host| candidates.iter().find(|venv| host.exists(&Path::new(venv).join("bin/pip"))));
        if let Some(existing) = existing {
            return Known::at(subject, call, existing.clone());
        }
        out.extend(system.lacking_venv().filter(|_| !subject.kind.is_maintained()).map(|(apt, at)| {
            let message = "The virtual environment that pip needs here takes the package `python3-venv`.";
            Finding::new("pip-outside-venv", Severity::Error, apt.place(), message)
                .remedy(FixKind::Repair, Remedy::add_word(apt.index, at, "python3-venv"))
        }));
        let switch = switch_for_venv(subject, launcher);
        let (name, path) = match new_venv_name(subject, call) {
            _ if switch.is_none() && is_left_behind(subject, call) => {
                ("~/.venv-tools", Value::assembled(format!("{}/.venv-tools", value::HOME)))
            }
            name => (name, path::resolve(&call.directory, name)),
        };
        make =
            Some(Remedy::MakeVenv { call: launcher.index, name, switch, sees_system_packages: system.has_libraries });
        Known { is_unmade: true, needs_sudo: switch.is_some(), ..Known::at(subject, call, path) }
    });
    known.is_repair = true;
    let from_venv = known.call_from(launcher).filter(|_| call.context.elevated || !known.needs_sudo);
    let without_user = Remedy::RemoveOption { call: index, option: "--user" };
    let remedy = from_venv.map(|from_venv| Remedy::All(make.into_iter().chain([from_venv, without_user]).collect()));
    let severity = if subject.executor == Executor::Human && subject.kind == PlanKind::Doc {
        Severity::Warning
    } else {
        Severity::Error
    };
    out.push(
        Finding::new("pip-outside-venv", severity, launcher.place(), message)
            .call(Some(index))
            .remedy(known.fix_kind(subject), remedy),
    );
    // Nothing is made for text that may be no command.
    let is_doubtful = subject.steps.get(call.step).is_some_and(|text| text.step.doubtful);
    latest.take_if(|known| known.is_unmade && is_doubtful).is_none()
}

/// `.venv`, unless the plan or a tool that it installs takes that name for the project's own environment.
fn new_venv_name(subject: &Subject<'_, '_>, pip: &Call<'_>) -> &'static str {
    let usual = path::resolve(&pip.directory, ".venv");
    let is_taken = subject.trace.world.venvs.contains_key(&usual)
        || python::installed_packages(pip)
            .iter()
            .any(|name| matches!(name.as_str(), "uv" | "poetry" | "pipenv" | "pdm"));
    if is_taken { ".venv-tools" } else { ".venv" }
}

/// Whether the executor starts a later step in a directory from which the plan shows no way back to pip's.
fn is_left_behind(subject: &Subject<'_, '_>, pip: &Call<'_>) -> bool {
    const MOST_STEPS: usize = 1024;
    let later = subject.steps.iter().zip(&subject.trace.steps).skip(pip.step + 1).take(MOST_STEPS);
    pip.directory.starts_with(value::START)
        && subject.trace.is_expanded_by_caller(pip)
        && later.take_while(|(text, _)| !text.step.fresh).any(|(_, step)| !step.base.starts_with(value::START))
}

/// Where the `sudo` of a pip command stands, if the plain user could not make the environment or pip could not write to it.
fn switch_for_venv(subject: &Subject<'_, '_>, pip: &Call<'_>) -> Option<Span> {
    let (mut inner, mut wrappers) = (pip.span(), subject.trace.wrappers(pip));
    let switch = loop {
        let wrapper = wrappers.next().filter(|wrapper| wrapper.shares_command(pip))?;
        if wrapper.is(Trait::Elevates) {
            break wrapper;
        }
        inner = wrapper.span();
    };
    let is_writable = pip.directory.starts_with([value::START, value::HOME])
        || path::below("/tmp", &pip.directory).is_some()
        || subject.host.is_some_and(|host| host.directory() == &*pip.directory);
    let is_needed = !is_writable || switch.has_option(&["-u"]) || switch.is_login();
    is_needed.then(|| Span::new(switch.span().start, inner.start))
}
