//! Programs that a plan calls but cannot run: the target lacks them, or they need root.

use rustc_hash::FxHashSet;

use super::request::{Action, Request};
use super::{Plan, listed, runs_script};
use crate::catalog::Trait;
use crate::catalog::lists::places;
use crate::interp::{Call, CallKind};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, path, value};
use crate::packages::{self, Family, Installed, Judgement, System};

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    if let Some(target) = plan.target.filter(|target| target.facts.is_none()) {
        missing_programs(plan, System::of_target(target), findings);
    }
    missing_root(plan, findings);
}

/// The programs whose presence the call tests.
pub fn probed<'a>(call: &'a Call<'_>) -> impl Iterator<Item = &'a str> {
    let is_probe = match call.name() {
        "which" | "type" | "hash" | "test" | "[" => true,
        "command" => call.args().first().is_some_and(|option| option.value.eq_ignore_ascii_case("-v")),
        _ => false,
    };
    call.args().iter().filter(move |_| is_probe).map(|arg| path::file_name(&arg.value))
}

/// Whether the call's program must be one that the machine itself has.
pub fn comes_from_system(plan: &Plan<'_>, call: &Call<'_>) -> bool {
    let is_python_module = plan.trace.wrappers(call).next().is_some_and(|it| it.is_python());
    call.kind == CallKind::Program
        && call.is_local()
        && call.is_installed_program()
        && call.environment.is_none()
        && !call.context.managed
        && !is_python_module
}

fn missing_programs(plan: &Plan<'_>, target: System<'_>, findings: &mut Vec<Finding>) {
    // Looking on `PATH` is quicker than inflating a table, and usually settles it.
    let is_missing =
        |call: &&Call<'_>| !plan.host.is_some_and(|it| it.has_program(call.name())) && target.lacks(call.name());
    let calls = plan.trace.calls.iter().enumerate();
    let missing: Vec<_> = calls.filter(|(_, call)| comes_from_system(plan, call) && is_missing(call)).collect();
    if missing.is_empty() {
        return;
    }
    let (installed, first_opaque) = installs(plan, target);
    // A program is reported once, and not at all if the plan tests for it or makes it.
    let made = plan.trace.calls.iter().flat_map(|call| &call.targets).filter(|it| it.path.contains("bin/"));
    let mut settled: FxHashSet<&str> = plan.trace.calls.iter().flat_map(probed).collect();
    settled.extend(made.map(|target| path::file_name(&target.path)));
    let managers = plan.requests.iter().filter(|request| request.family().is_some());
    settled.extend(managers.map(|request| request.call.name()));
    for (index, call) in missing {
        let may_have_more = first_opaque.is_some_and(|opaque| opaque < index);
        let (name, successor) = (call.name(), packages::successor(call.name()));
        if installed.provides(name) || may_have_more && successor.is_none() || !settled.insert(name) {
            continue;
        }
        let help = match (successor, target.package_for(name).map(listed)) {
            (Some(successor), Some(package)) => format!("Use `{successor}`, or install {package} first."),
            (None, Some(package)) => format!("Install {package} first."),
            (_, None) => String::new(),
        };
        let place = plan
            .host
            .map_or_else(|| format!("a default {} installation", target.name()), |_| "this machine".to_owned());
        let message = format!("{place} has no `{name}`, and the plan does not install it");
        findings.push(Finding::new("program-not-installed", Severity::Warning, call.place(), message).help(help));
    }
}

/// The system packages that the plan installs, and the first call that may install programs without showing which.
fn installs(plan: &Plan<'_>, target: System<'_>) -> (Installed, Option<usize>) {
    let mut installed = Installed::default();
    plan.trace.world.installed.iter().for_each(|name| installed.add(target.family, name));
    let mut first_opaque = None;
    for (index, call) in plan.trace.calls.iter().enumerate().filter(|(_, call)| call.is_local()) {
        let is_opaque = !add_installs(call, target, &mut installed);
        first_opaque = first_opaque.or(is_opaque.then_some(index));
    }
    (installed, first_opaque.into_iter().chain(plan.first_downloaded_code()).min())
}

/// Returns whether the call shows every program that it may install.
pub fn add_installs(call: &Call<'_>, target: System<'_>, installed: &mut Installed) -> bool {
    match Request::of(call.index, call).and_then(|request| Some((request.family()?, request))) {
        Some((family, request)) => add_packages(&request, family, target, installed),
        None => !runs_script(call) && !call.has_effect(Effect::Install) && !matches!(call.name(), "source" | "."),
    }
}

/// Returns whether the commands of everything that the request installs are known.
fn add_packages(request: &Request<'_>, family: Family, target: System<'_>, installed: &mut Installed) -> bool {
    let mut all_known = !(request.action == Action::Other && request.call.has_effect(Effect::Install));
    for name in request.names() {
        let name = name.text.split(['=', '/', ':']).next().unwrap_or_default();
        installed.add(family, name);
        match target.judge(name, false) {
            Judgement::Mistaken(_, meant) => meant.split(',').for_each(|name| installed.add(target.family, name)),
            Judgement::Core => {}
            _ => all_known &= target.knows_commands_of(name),
        }
    }
    all_known
}

fn missing_root(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let calls = &plan.trace.calls;
    // `sudo -u postgres` is how root, too, acts as somebody else.
    let becomes_root =
        |call: &&Call<'_>| call.name() == "sudo" && call.option_value("-u").is_none_or(|user| user == "root");
    let Some(sudo) = calls.iter().find(becomes_root) else { return };
    let opens_root_shell =
        |call: &Call<'_>| call.name() == "su" || call.name() == "sudo" && call.has_option(&["-i", "-s"]);
    let facts = plan.facts().filter(|_| sudo.is_local());
    if plan.host.is_some_and(|host| host.is_root())
        || facts.is_some_and(|facts| facts.root)
        || calls.iter().any(opens_root_shell)
    {
        return;
    }
    let handed_over = calls.iter().filter(|call| call.has_effect(Effect::Permissions)).flat_map(|call| &call.targets);
    let handed_over: FxHashSet<&str> = handed_over.map(|target| target.path.as_str()).collect();
    let made_by_root = calls.iter().filter(|call| call.canonical_name() == "mkdir" && call.context.elevated);
    let made_by_root: FxHashSet<&str> = made_by_root
        .filter(|call| !call.has_option(&["-m"]) && plan.trace.wrappers(call).any(|wrapper| becomes_root(&wrapper)))
        .flat_map(|call| &call.targets)
        .map(|target| target.path.as_str())
        .collect();
    let is_roots = |call: &Call<'_>, file: &str| {
        let parent = path::parent(file).unwrap_or_default();
        let is_closed = ["/etc/", "/usr/", "/boot/"].iter().any(|top| file.starts_with(top))
            || made_by_root.contains(parent)
            || call.canonical_name() == "mkdir"
                && places::ROOTS_FOLDERS.contains(&parent)
                && !made_by_root.contains(file);
        is_closed && !path::ancestors(file).any(|above| handed_over.contains(above))
    };
    for call in calls.iter().filter(|call| !call.context.elevated && call.context.machine == sudo.context.machine) {
        let written = call.targets.iter().find(|it| it.access.effect() != Effect::Read && is_roots(call, &it.path));
        let warn = |place, message| Finding::new("needs-root", Severity::Warning, place, message);
        if let Some(target) = written {
            let message =
                format!("only root can change `{}`, and this part runs without `sudo`", value::display(&target.path));
            let help =
                "Put `sudo` before the program. A redirect is opened before `sudo` starts, so use `| sudo tee FILE`.";
            findings.push(warn(call.source.place(target.span), message).help(help));
        } else if facts.is_none()
            && call.is(Trait::NeedsRoot)
            && !call.reading.as_ref().is_some_and(|reading| reading.dry_run)
        {
            let message = format!("`{}` needs root, and other steps use `sudo` for that", call.name());

            findings.push(warn(call.place(), message).remedy(FixKind::Suggestion, Remedy::wrap(call.index, "sudo")));
        }
    }
}
