//! Python packages that land outside the virtual environment, or are called from outside it.

use std::path::Path;
use std::rc::Rc;

use super::Scene;
use crate::catalog::{Effect, Role, Trait};
use crate::finding::Finding;
use crate::fix::{call_from_venv, insert_after, remove_options};
use crate::flow::path::{self, Route};
use crate::flow::python::{self, Need};
use crate::flow::{Call, CallKind, value};
use crate::input::PlanKind;
use crate::report::{FixKind, Severity};
use crate::settings::{Distribution, Executor, Target};
use crate::span::Edit;

/// A virtual environment that later calls are meant to use.
struct Known {
    path: String,
    packages: Vec<String>,
    /// A repair puts the packages there, so it must also bring along what uses them.
    is_repair: bool,
}

pub fn check(scene: &Scene<'_, '_>, out: &mut Vec<Finding>) {
    let mut earlier = scene
        .trace
        .world
        .venvs_oldest_first()
        .into_iter()
        .filter(|venv| venv.made_in.is_none() && venv.packages.iter().any(|(_, step)| step.is_none()));
    let mut latest = earlier.next_back().map(|venv| {
        let packages = venv.packages.iter().filter(|(_, step)| step.is_none()).map(|(name, _)| name.clone()).collect();
        Known { path: venv.path.clone(), packages, is_repair: false }
    });
    let (mut system_pip, mut has_venv_package, mut step) = (None, false, 0);
    let mut unseeded: Option<&Call<'_>> = None;
    for (index, call) in scene.trace.calls.iter().enumerate() {
        if scene.steps.iter().take(call.step + 1).skip(step + 1).any(|text| text.step.fresh) {
            (latest, system_pip) = (None, None);
        }
        step = call.step;
        if call.kind != CallKind::Program || !call.is_local() || call.context.glimpsed {
            continue;
        }
        if call.canonical_name() == "pip" {
            out.extend(unseeded.take_if(|maker| is_in_venv_of(scene, call, maker)).and_then(seed_with_pip));
        } else if python::installs(call) && python::installed_packages(call).iter().any(|name| name == "pip") {
            unseeded = None;
        }
        if matches!(call.name(), "apt" | "apt-get") {
            for piece in call.captured(&Role::Package) {
                let is_pip = matches!(call.text(piece), "python3-pip" | "python-pip" | "pip" | "pip3");
                // A wrong name is replaced in the same round, so an insertion must not touch it.
                let after = piece.index + usize::from(matches!(call.text(piece), "python3-pip" | "pip"));
                system_pip = system_pip.or(is_pip.then_some((call, after)));
                has_venv_package |= call.text(piece).ends_with("venv") || call.text(piece) == "python3-full";
            }
        } else if let Some(made) = python::made_venv(call) {
            unseeded = Some(call).filter(|call| call.name() == "uv" && !call.has_option(&["--seed"]));
            latest = Some(Known { path: made, packages: Vec::new(), is_repair: false });
        } else if call.environment.as_ref().is_some_and(|environment| environment.cleared)
            && call.need == Some(Need::Direct)
        {
            out.extend(cleared_by_sudo(index, call));
        } else if python::installs(call) {
            let launcher = launcher(scene, call);
            let active = call.environment.as_ref().and_then(|environment| environment.venv()).map(str::to_owned);
            if let Some(venv) = python::venv_of_program(launcher).or(active) {
                let known = latest.take().filter(|known| known.path == venv);
                latest = Some(known.unwrap_or(Known { path: venv, packages: Vec::new(), is_repair: false }));
            } else if !outside_venv(
                scene,
                index,
                &mut latest,
                system_pip.map(|(apt, at)| (apt, at, has_venv_package)),
                out,
            ) {
                continue;
            }
            if let Some(known) = latest.as_mut().filter(|known| known.packages.len() < 1024) {
                known.packages.extend(python::installed_packages(call));
            }
        } else if let Some(known) = &latest {
            out.extend(called_bare(scene, index, known));
        }
    }
}

/// The `python` of `python -m pip`, or else the call itself.
fn launcher<'a, 'c>(scene: &Scene<'a, 'c>, call: &'a Call<'c>) -> &'a Call<'c> {
    scene.trace.wrappers(call).next().filter(|wrapper| wrapper.captured(&Role::Module).next().is_some()).unwrap_or(call)
}

fn is_in_venv_of(scene: &Scene<'_, '_>, call: &Call<'_>, maker: &Call<'_>) -> bool {
    let launcher = launcher(scene, call);
    let active = || launcher.environment.as_ref()?.venv().map(str::to_owned);
    python::venv_of_program(launcher).or_else(active) == python::made_venv(maker)
}

fn seed_with_pip(uv: &Call<'_>) -> Option<Finding> {
    let subcommand = uv.reading.as_ref()?.operands.first()? + 1;
    let message = "`uv venv` puts no pip into the environment, but a later command runs pip there.";
    let finding = Finding::new("venv-without-pip", Severity::Error, uv.place(), message);
    Some(finding.fix(FixKind::Repair, insert_after(uv, subcommand, "--seed")))
}

fn cleared_by_sudo(index: usize, call: &Call<'_>) -> Option<Finding> {
    let venv = call.environment.as_ref()?.venv()?;
    let message =
        format!("`sudo` resets `PATH`, so this is the system's `{}` and not the active environment's.", call.name());
    let finding = Finding::new("sudo-ignores-venv", Severity::Error, call.place(), message).call(Some(index));
    Some(finding.fix(FixKind::Repair, call_from_venv(call, &call.directory, venv)))
}

/// Whether the distribution's Python refuses pip (PEP 668).
fn is_managed(target: &Target) -> bool {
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
    scene: &Scene<'_, '_>,
    index: usize,
    latest: &mut Option<Known>,
    system_pip: Option<(&Call<'_>, usize, bool)>,
    out: &mut Vec<Finding>,
) -> bool {
    let Some(call) = scene.trace.calls.get(index) else { return false };
    let launcher = launcher(scene, call);
    let is_deliberate = call.has_option(&["--target", "--prefix", "--root", "--break-system-packages", "--python"])
        || call.steering.iter().any(|(name, _)| name == "PIP_BREAK_SYSTEM_PACKAGES");
    let has_environment =
        launcher.environment.is_some() || launcher.context.managed || !launcher.is_installed_program();
    if is_deliberate || has_environment || call.canonical_name() != "pip" {
        return false;
    }
    let is_certain = latest.is_some()
        || match (scene.host, scene.target) {
            (Some(host), _) if host.has_program("pip") || host.has_program("pip3") || system_pip.is_none() => {
                host.pip_is_managed()
            }
            (_, Some(target)) => is_managed(target),
            _ => system_pip.is_some(),
        };
    if !is_certain {
        if scene.host.is_none() {
            let message = "pip runs outside a virtual environment, which current Debian, Ubuntu and Alpine refuse.";
            out.push(Finding::new("pip-outside-venv", Severity::Warning, launcher.place(), message).call(Some(index)));
        }
        return false;
    }
    let mut edits = Some(Vec::new());
    let mut add = |more: Option<Vec<Edit>>| edits = edits.take().zip(more).map(|(edits, more)| [edits, more].concat());
    let message = if latest.is_some() {
        "pip installs into the system's Python here, and not into the plan's virtual environment."
    } else {
        "This Python is externally managed (PEP 668), so pip refuses to install outside a virtual environment."
    };
    let known = latest.get_or_insert_with(|| {
        let candidates = [".venv", "venv", "env"].map(|name| path::resolve(&call.directory, name));
        let existing =
            scene.host.and_then(|host| candidates.iter().find(|venv| host.exists(&Path::new(venv).join("bin/pip"))));
        if existing.is_none() {
            add(create_venv(launcher));
            out.extend(system_pip.filter(|(.., has_venv_package)| !has_venv_package).map(|(apt, at, _)| {
                let message = "The virtual environment that pip needs here takes the package `python3-venv`.";
                Finding::new("pip-outside-venv", Severity::Error, apt.place(), message)
                    .fix(FixKind::Repair, insert_after(apt, at, "python3-venv"))
            }));
        }
        Known { path: existing.unwrap_or(&candidates[0]).clone(), packages: Vec::new(), is_repair: true }
    });
    known.is_repair = true;
    add(call_from_venv(launcher, &call.directory, &known.path));
    add(remove_options(call, &["--user"]));
    let severity = if scene.executor == Executor::Human && scene.kind == PlanKind::Doc {
        Severity::Warning
    } else {
        Severity::Error
    };
    out.push(
        Finding::new("pip-outside-venv", severity, launcher.place(), message)
            .call(Some(index))
            .fix(FixKind::Repair, edits),
    );
    true
}

/// Makes `.venv` just before the command of `call`.
fn create_venv(call: &Call<'_>) -> Option<Vec<Edit>> {
    let python = if call.name().starts_with("python3") { call.name() } else { "python3" };
    let create = format!("{python} -m venv .venv && ");
    let mut pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let can_lead = pipelines.any(|pipeline| {
        pipeline.span.start == call.command.start && pipeline.joiner != Some(crate::syntax::Joiner::Or)
    });
    if can_lead {
        return call.source.lift_all([Edit::insert(call.command.start, create)]);
    }
    call.source
        .lift_all([Edit::insert(call.command.start, format!("{{ {create}")), Edit::insert(call.command.end, "; }")])
}

fn called_bare(scene: &Scene<'_, '_>, index: usize, known: &Known) -> Option<Finding> {
    let call = scene.trace.calls.get(index)?;
    let is_module = !std::ptr::eq(launcher(scene, call), call);
    // `command python` asks for the one on `PATH`, and a step that sets `PATH` has made its own choice.
    let is_deliberate = scene
        .trace
        .wrappers(call)
        .next()
        .is_some_and(|wrapper| wrapper.name() == "command" && Rc::ptr_eq(&wrapper.source, &call.source))
        || call.steering.iter().any(|(name, text)| name == "PATH" && text.contains(&known.path));
    if is_module || is_deliberate || call.environment.is_some() || call.context.managed || call.program() != call.name()
    {
        return None;
    }
    let inner = scene.trace.carried_by(index).filter(|_| call.captured(&Role::Module).next().is_some());
    if inner.is_some_and(|inner| python::installs(inner) || python::made_venv(inner).is_some())
        || !python::wants_packages(call, inner, &known.packages)
    {
        return None;
    }
    let is_on_path =
        scene.host.is_some_and(|host| host.has_program(call.name())) && !python::is_interpreter(call.name());
    let is_listed = known.packages.iter().any(|package| python::provides(package, call));
    if is_on_path && !is_listed && !known.is_repair && (call.is(Trait::PythonTool) || call.has_effect(Effect::Execute))
    {
        return None;
    }
    let shown = Route::shortest(&call.directory, &known.path)
        .map_or_else(|| value::display(&known.path).into_owned(), |route| route.word());
    let message =
        format!("The plan's Python packages go into `{shown}`, but this `{}` is looked up on `PATH`.", call.name());
    let severity = if scene.executor == Executor::Human { Severity::Warning } else { Severity::Error };
    let finding = Finding::new("venv-tool-called-bare", severity, call.place(), message).call(Some(index));
    Some(finding.fix(FixKind::Repair, call_from_venv(call, &call.directory, &known.path)))
}
