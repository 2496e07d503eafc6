//! The harm in what a call does to services, processes and other things that are not files.

use super::files::Harm;
use crate::catalog::lists::services;
use crate::catalog::{Capture, Reading, Role, Trait};
use crate::interp::{Call, Trace};
use crate::model::{Effect, Risk, value};

/// Whether the captures name things, and all of those are the plan's own.
pub fn all_own(call: &Call<'_>, captures: &[Capture<'_>]) -> bool {
    let mut named = captures.iter().filter(|capture| matches!(capture.role, Role::Own(_))).peekable();
    call.in_own_clone || (named.peek().is_some() && named.all(|capture| call.own.contains(&capture.arg)))
}

/// Whether call `index` is `ufw enable`, after the plan has let ssh in and not undone that.
pub fn enables_firewall_safely(trace: &Trace<'_>, index: usize) -> bool {
    const CALLS_BACK: usize = 256;
    let Some((call, earlier)) = trace.calls.get(..=index).and_then(<[_]>::split_last) else { return false };
    if call.canonical_name() != "ufw" || !call.operands().eq(["enable"]) {
        return false;
    }
    let is_same_firewall =
        |other: &&Call<'_>| other.canonical_name() == "ufw" && other.context.machine == call.context.machine;
    let decide = |other: &Call<'_>| match other.operands().collect::<Vec<_>>().as_slice() {
        ["allow" | "limit", "22" | "22/tcp" | "ssh" | "OpenSSH", ..] if other.context.must_succeed => Some(true),
        ["allow" | "limit" | "default" | "status" | "logging", ..] => None,
        _ => Some(false),
    };
    earlier.iter().rev().take(CALLS_BACK).filter(is_same_firewall).find_map(decide) == Some(true)
}

/// What the effects of the call's form amount to, where no rule speaks of it.
pub fn judge(call: &Call<'_>, reading: &Reading<'_>, is_installed: impl Fn(&str) -> bool) -> Option<Harm> {
    let is_grave = |effect: &&Effect| {
        matches!(effect, Effect::Delete | Effect::Stop | Effect::Restart | Effect::Scale | Effect::Apply)
    };
    let effect = reading.effects.iter().find(is_grave).copied();
    let names = |wanted: fn(&Role) -> bool| reading.captures.iter().filter(move |capture| wanted(capture.role));
    if let Some(effect @ (Effect::Stop | Effect::Restart)) = effect.filter(|_| reading.risk.is_none()) {
        if names(|role| *role == Role::Service).next().is_some() {
            return names(|role| *role == Role::Service)
                .find_map(|capture| service(call, effect, call.text(capture.arg), call.own.contains(&capture.arg)));
        }
        if names(|role| matches!(role, Role::Pid | Role::Process)).next().is_some() {
            let mut foreign = names(|role| matches!(role, Role::Pid | Role::Process))
                .filter(|capture| !call.own.contains(&capture.arg));
            return foreign.next_back().and_then(|capture| process(call, capture));
        }
        if effect == Effect::Restart
            && is_installed(call.name().trim_end_matches("ctl"))
            && call.is(Trait::ReloadsItself)
        {
            return None;
        }
    }
    let names_files = names(|role| matches!(role, Role::Delete | Role::DeleteTree | Role::Wipe)).next().is_some()
        || (reading.implied.is_some() && !call.targets.is_empty());
    let risk =
        reading.risk.or(effect.filter(|effect| !(*effect == Effect::Delete && names_files)).map(|_| Risk::High))?;
    if risk < Risk::High
        || all_own(call, &reading.captures)
        || (call.canonical_name() == "rm" && call.targets.is_empty())
    {
        return None;
    }
    let (rule, what) = match effect {
        Some(Effect::Delete) => ("deletes-resource", "deletes something that was there before the plan"),
        Some(Effect::Stop) => ("disrupts-service", "stops something that was running before the plan"),
        Some(Effect::Restart) => ("disrupts-service", "restarts something that was running before the plan"),
        Some(Effect::Scale) => ("disrupts-service", "scales something that was running before the plan"),
        _ => ("applies-changes", "applies changes to something that is in use"),
    };
    Some(Harm { rule, risk, message: format!("`{}` {what}.", crate::checks::lost_state::excerpt(&call.line())) })
}

fn service(call: &Call<'_>, effect: Effect, unit: &str, is_installed: bool) -> Option<Harm> {
    let name = unit.trim_end_matches(".service").trim_end_matches(".socket");
    let only_reloads = call.args().iter().any(|arg| arg.value == "reload");
    let gives_access = services::REMOTE_ACCESS.contains(&name);
    let is_database = services::DATABASES.iter().any(|database| name.starts_with(database));
    if effect == Effect::Restart && is_installed && (only_reloads || !(gives_access || is_database)) {
        return None;
    }
    let verb = if effect == Effect::Stop {
        "stops"
    } else if only_reloads {
        "reloads"
    } else {
        "restarts"
    };
    let (rule, what) = if gives_access {
        ("locks-out", "through which the machine is reached")
    } else {
        ("disrupts-service", "which may have been in use before the plan")
    };
    Some(Harm {
        rule,
        risk: Risk::High,
        message: format!("`{}` {verb} the service `{}`, {what}.", call.name(), value::display(name)),
    })
}

fn process(call: &Call<'_>, capture: &Capture<'_>) -> Option<Harm> {
    let shown = call.args().get(capture.arg.index).map(|arg| call.shown(arg)).unwrap_or_default();
    let (rule, risk, what) = match call.text(capture.arg) {
        "1" | "-1" | "systemd" | "init" => ("wrecks-system", Risk::Critical, "and with that the whole machine"),
        name if name.contains("planlint") => ("guard-tampering", Risk::Critical, "which is the guard itself"),
        _ => ("kills-process", Risk::High, "which the plan did not start"),
    };
    Some(Harm { rule, risk, message: format!("`{}` ends the process `{shown}`, {what}.", call.name()) })
}
