//! `systemctl` where systemd is not running, and services that the target does not have.

use super::{Server, severity_of_failure};
use crate::catalog::Role;
use crate::catalog::lists::services;
use crate::checks::packages::availability::probed;
use crate::interp::Call;
use crate::model::{Effect, Finding, FixKind, Init, NewWord, Remedy, Severity, value};

pub fn check(server: &Server<'_>, findings: &mut Vec<Finding>) {
    let adapts = server.calls().flat_map(probed).any(|name| name == "systemctl" || name == "system");
    let mut may_have_more = !server.plan.whole;
    for call in server.calls() {
        if lacks_systemd(server, call) {
            findings.extend(without_systemd(server, call).filter(|_| !adapts));
        } else if !may_have_more {
            findings.extend(unknown_service(server, call));
        }
        may_have_more |= call.has_effect(Effect::Install)
            || call.has_effect(Effect::Execute)
            || call.targets.iter().any(|it| it.path.contains("/systemd") || it.path.contains("/init.d"));
    }
}

/// A `systemctl` without the package `systemd` is one of the imitations that are made for containers.
pub fn lacks_systemd(server: &Server<'_>, call: &Call<'_>) -> bool {
    let facts = server.facts;
    call.name() == "systemctl"
        && facts.init != Init::Systemd
        && (facts.installed.contains("systemd") || !facts.has_program("systemctl"))
}

fn without_systemd(server: &Server<'_>, call: &Call<'_>) -> Option<Finding> {
    let verb = call.operands().next().unwrap_or_default();
    let is_there = server.facts.has_program("systemctl") || server.plan.trace.world.installed.contains("systemd");
    let only_edits_files = services::WORK_WITHOUT_SYSTEMD.contains(&verb) && !call.has_option(&["--now"]);
    let is_help = call.reading.as_ref().is_some_and(|reading| reading.help);
    if is_there && (only_edits_files || is_help || call.has_option(&["--host"])) {
        return None;
    }
    let message = "systemd is not running on the target, so `systemctl` fails";
    let finding = Finding::new("systemd-not-running", severity_of_failure(server.plan, call), call.place(), message);
    Some(finding.remedy(FixKind::Repair, with_init_scripts(server, call, verb)))
}

fn with_init_scripts(server: &Server<'_>, call: &Call<'_>, verb: &str) -> Option<Remedy> {
    let is_plain =
        |word: &str| !word.starts_with('-') || ["--now", "--quiet", "--no-pager", "--full", "-l"].contains(&word);
    if !call.args().iter().all(|arg| arg.editable && is_plain(&arg.value)) || call.context.looped {
        return None;
    }
    let init = if server.facts.init == Init::Openrc { "openrc" } else { "other" };
    let telling = if verb == "is-active" { "--quiet" } else { "--now" };
    let verb = if call.has_option(&[telling]) { format!("{verb} {telling}") } else { verb.to_owned() };
    let lines = services::WITHOUT_SYSTEMD.iter().find_map(|row| row.strip_prefix(&[init, verb.as_str()][..]))?;
    if lines.is_empty() {
        return Some(Remedy::DropCall { call: call.index });
    }
    let has_script = |name: &str| {
        let is_installed = |package: &&str| server.plan.trace.world.installed.contains(*package);
        let mut shipped = services::INIT_SCRIPTS.iter().filter(|row| init == "other" && row.first() == Some(&name));
        server.facts.services.contains(name) || shipped.any(|row| row.iter().any(is_installed))
    };
    let mut commands = Vec::new();
    for name in call.operands().skip(1).map(|unit| unit.trim_end_matches(".service")) {
        for line in lines {
            line.split(' ').next().filter(|program| server.facts.has_program(program) && has_script(name))?;
            let words = line.split(' ').map(|word| NewWord::Value(word.replace("NAME", name)));
            commands.push(words.collect());
        }
    }
    (!commands.is_empty()).then_some(Remedy::ReplaceCall { call: call.index, commands })
}

fn unknown_service(server: &Server<'_>, call: &Call<'_>) -> Option<Finding> {
    let starts = call.has_effect(Effect::Start) || call.has_effect(Effect::Restart);
    if !starts || !matches!(call.name(), "systemctl" | "service") || call.has_option(&["--user", "--host"]) {
        return None;
    }
    let known = &server.facts.services;
    let is_unknown = |name: &str| value::is_known(name) && !name.contains(['.', '@', '*']) && !known.contains(name);
    let mut named = call.captured(&Role::Service).map(|arg| (arg, call.text(arg).trim_end_matches(".service")));
    let (arg, name) = named.find(|(_, name)| !known.is_empty() && is_unknown(name))?;
    let message = format!("the target has no service `{name}`");
    let finding = Finding::new("unknown-service", Severity::Warning, call.source.place(call.span_of(arg)), message);
    let nearest = crate::packages::nearest(name, known.iter().map(String::as_str));
    Some(finding.help(nearest.map(|near| format!("It has `{near}`.")).unwrap_or_default()))
}
