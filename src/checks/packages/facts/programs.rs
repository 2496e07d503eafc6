//! Programs that the target does not have when the plan calls them.

use rustc_hash::FxHashSet;

use super::{Server, severity_of_failure};
use crate::catalog::lists::packages;
use crate::catalog::{Packages, Role, Trait};
use crate::checks::packages::availability::{add_installs, comes_from_system, probed};
use crate::checks::packages::request::{Action, Request};
use crate::checks::packages::{listed, wrong_manager};
use crate::interp::Call;
use crate::model::{Effect, Finding, FixKind, NewWord, Place, Remedy, Severity, path};
use crate::packages::{Family, Installed, is_builtin, successor};

/// What the calls so far have done to the set of programs.
#[derive(Default)]
struct Changes<'a> {
    installed: Installed,
    /// Programs that the plan makes or tests for, or that have been reported.
    settled: FxHashSet<&'a str>,
    /// Something was installed whose commands are not known, or `PATH` was changed.
    is_unknown: bool,
    /// Something ran that is not meant to install, but could.
    is_doubtful: bool,
    is_refreshed: bool,
}

pub fn check(server: &Server<'_>, findings: &mut Vec<Finding>) {
    let plan = server.plan;
    let is_absent = |call: &Call<'_>| comes_from_system(plan, call) && !is_found(server, call);
    if !server.calls().any(is_absent) {
        return;
    }
    let mut changes = Changes { settled: server.calls().flat_map(probed).collect(), ..Changes::default() };
    // What this plan installs counts from its call on, and the rest is from earlier commands of the session.
    let own: FxHashSet<&str> = plan.requests.iter().flat_map(Request::names).map(|name| name.text).collect();
    let earlier = plan.trace.world.installed.iter().filter(|name| !own.contains(name.as_str()));
    earlier.for_each(|name| changes.installed.add(server.system.family, name));
    let sets_path = |step: &usize| plan.trace.source(*step).is_some_and(|source| source.text.contains("PATH="));
    let (new_path, downloaded) = ((0..plan.trace.steps.len()).find(sets_path), plan.first_downloaded_code());
    for call in server.calls() {
        changes.is_unknown |= new_path.is_some_and(|step| step <= call.step);
        changes.is_unknown |= downloaded.is_some_and(|first| first < call.index);
        if is_absent(call) && !changes.settled.contains(call.name()) && !changes.installed.provides(call.name()) {
            findings.extend(missing(server, call, &mut changes));
        } else {
            changes.is_doubtful |= call.has_effect(Effect::Execute) || call.is(Trait::Unpacks);
        }
        changes.note(server, call);
    }
}

fn is_found(server: &Server<'_>, call: &Call<'_>) -> bool {
    let (name, Server { plan, facts, .. }) = (call.name(), server);
    let looks_further = call.context.elevated || call.program() != name;
    // Other checks speak for package managers and `systemctl`. busybox and `npx` do not look on `PATH` alone.
    let is_left = call.packages().and_then(Family::of).is_some_and(|family| family != server.system.family)
        || super::services::lacks_systemd(server, call)
        || plan.trace.wrappers(call).any(|it| it.name() == "busybox" || it.is(Trait::FetchesCommand));
    facts.programs.contains(name)
        || looks_further && facts.has_program(name)
        || is_left
        || is_builtin(name)
        || plan.host.is_some_and(|host| host.has_program(name))
}

impl<'a> Changes<'a> {
    fn note(&mut self, server: &Server<'_>, call: &'a Call<'a>) {
        self.is_unknown |= !add_installs(call, server.system, &mut self.installed)
            || call.name() == "eval"
            || call.is(Trait::ChangesShell);
        self.is_refreshed |= server.is_refreshed_by(call);
        self.settled.extend(call.captured(&Role::Package).map(|name| call.text(name)));
        for target in call.targets.iter().filter(|it| it.access.effect() != Effect::Read && it.path.contains("bin")) {
            self.settled.insert(path::file_name(&target.path));
            self.is_doubtful = true;
        }
    }
}

fn missing<'a>(server: &Server<'_>, call: &'a Call<'a>, changes: &mut Changes<'a>) -> Option<Finding> {
    let (name, facts) = (call.name(), server.facts);
    let (place, severity) = (call.place(), severity_of_failure(server.plan, call));
    let absent = |place: Place, severity| {
        let message = format!("the target has no `{name}`, and the plan has not installed it");
        Finding::new("program-not-installed", severity, place, message)
    };
    if name == "sudo" && facts.root {
        let message = "the target has no `sudo`, and the plan runs there as root";
        let remedies = without_sudo(server, call).into_iter().chain(install(server, call, false).map(|(_, it)| it));
        let finding = Finding::new("sudo-not-installed", severity, place, message);
        return Some(finding.remedy(FixKind::Repair, Remedy::FirstOf(remedies.collect())));
    }
    let is_tool = packages::PLAIN_TOOLS.contains(&name);
    if changes.is_unknown && !is_tool {
        return None;
    }
    // Another user, or a login shell, has a `PATH` of its own.
    let has_other_path = server.plan.trace.wrappers(call).any(|it| it.is_login() || it.has_option(&["-l", "--user"]));
    let is_question = call.reading.as_ref().is_some_and(|reading| reading.help);
    let is_sure = !changes.is_unknown && !changes.is_doubtful && !has_other_path && !is_question;
    let finding = absent(place, if is_sure { severity } else { Severity::Warning });
    let versioned = format!("{name}3");
    let is_pythons = call.is_python() || call.packages() == Some(Packages::Python);
    if is_pythons && call.program() == name && facts.programs.contains(&versioned) {
        let help = format!("Use `{versioned}`.");
        return Some(finding.help(help).remedy(FixKind::Repair, Remedy::set_word(call.index, 0, versioned)));
    }
    changes.settled.insert(name);
    if facts.has_program(name) {
        let message = format!("`{name}` is on the target, but not on this user's `PATH`");
        return Some(Finding { message, ..finding }.help("Call it with `sudo`, or by its full path."));
    }
    let instead = successor(name).map(|other| format!("Use `{other}`. ")).unwrap_or_default();
    let package = server
        .system
        .package_for(name)
        .map(|package| format!("A program of that name comes with {}.", listed(package)));
    let finding = finding.help(format!("{instead}{}", package.unwrap_or_default()).trim_end());
    let is_needed = severity == Severity::Error && !is_question;
    Some(match install(server, call, changes.is_refreshed).filter(|_| is_needed) {
        Some((kind, remedy)) => {
            changes.is_refreshed |= kind == FixKind::Repair;
            // The install is right even if an earlier step did bring the tool.
            let severity = if kind == FixKind::Repair { severity } else { finding.severity };
            Finding { severity, ..finding }.remedy(kind, remedy)
        }
        None => finding,
    })
}

/// For root, a `sudo` that names no other user, folder or shell does no more than run its command.
fn without_sudo(server: &Server<'_>, sudo: &Call<'_>) -> Option<Remedy> {
    let carried = server.plan.trace.carried_by(sudo.index).filter(|it| it.shares_command(sudo))?;
    let own: Vec<_> = sudo.args().iter().take_while(|arg| arg.span.end <= carried.span().start).collect();
    if sudo.context.elevated {
        None
    } else if own.iter().all(|arg| packages::IDLE_SUDO_OPTIONS.contains(&arg.value.as_str())) {
        Some(Remedy::Unwrap { call: carried.index })
    } else {
        let only_assigns = own.iter().all(|arg| !arg.value.starts_with('-'));
        let words = vec![NewWord::Value("env".to_owned()), NewWord::Written(own.first()?.span.to(sudo.span()))];
        only_assigns.then(|| Remedy::ReplaceCall { call: sudo.index, commands: vec![words] })
    }
}

/// Only for a tool that works as soon as it is there. A client without its server, or a namesake, would not help.
fn install(server: &Server<'_>, call: &Call<'_>, is_refreshed: bool) -> Option<(FixKind, Remedy)> {
    let name = Some(call.name()).filter(|name| packages::PLAIN_TOOLS.contains(name))?;
    install_package(server, call, server.system.package_for(name)?, is_refreshed)
}

/// Debian splits what `python3 -m venv` needs off its Python.
pub fn venv_package(server: &Server<'_>) -> Option<Finding> {
    let Server { plan, facts, .. } = *server;
    let brings_it = |name: &str| name.starts_with("python3") && (name.ends_with("-venv") || name.ends_with("-full"));
    let is_split = server.system.family == Family::Debian
        && facts.pip_managed == Some(true)
        && facts.installed.contains("python3");
    if !is_split || facts.installed.iter().chain(&plan.trace.world.installed).any(|name| brings_it(name)) {
        return None;
    }
    let maker = server.calls().find(|call| call.canonical_name() == "venv" && call.has_effect(Effect::Write))?;
    let python = plan.trace.wrappers(maker).next().filter(|python| {
        python.program() == "python3"
            && python.environment.is_none()
            && !python.context.managed
            && !maker.has_option(&["--without-pip"])
    })?;
    let message = "the target has no package `python3-venv`, without which `python3 -m venv` fails";
    let finding = Finding::new("venv-package-missing", severity_of_failure(plan, python), python.place(), message);
    Some(match install_package(server, python, "python3-venv", false) {
        Some((kind, remedy)) => finding.remedy(kind, remedy),
        None => finding,
    })
}

fn install_package(
    server: &Server<'_>,
    call: &Call<'_>,
    package: &str,
    is_refreshed: bool,
) -> Option<(FixKind, Remedy)> {
    let Server { facts, system, .. } = *server;
    let is_offered = |name| if facts.available.is_empty() { system.packages(name) } else { facts.has_package(name) };
    if !package.split(',').all(|name| is_offered(name) && !facts.installed.contains(name)) {
        return None;
    }
    let line = format!("{} {}", wrong_manager::command(system, Action::Install)?, package.replace(',', " "));
    let (kind, words) = server.as_root(&line)?;
    // Old lists name files that the mirror has dropped.
    let refresh = wrong_manager::command(system, Action::Refresh)
        .filter(|_| system.family == Family::Debian && !is_refreshed && !server.is_refreshed_by(call))
        .and_then(|line| server.as_root(&line));
    let commands = refresh.into_iter().map(|(_, words)| words).chain([words]).collect();
    Some((kind, Remedy::RunFirst { call: call.index, commands }))
}
