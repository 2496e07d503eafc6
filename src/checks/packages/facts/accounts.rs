//! Rights that the account does not have, and users that the target does not have.

use super::{Server, severity_of_failure};
use crate::catalog::{Role, Trait};
use crate::interp::Call;
use crate::model::{Effect, Executor, Finding, FixKind, Remedy, Severity, Sudo, value};

pub fn check(server: &Server<'_>, findings: &mut Vec<Finding>) {
    if !server.facts.root {
        findings.extend(password(server));
        findings.extend(server.calls().filter_map(|call| without_root(server, call)));
    }
    findings.extend(unknown_user(server));
}

fn password(server: &Server<'_>) -> Option<Finding> {
    if server.facts.sudo != Sudo::Password || server.plan.executor == Executor::Human {
        return None;
    }
    let first = server.calls().find(|call| call.name() == "sudo");
    let sudo = first.filter(|sudo| !sudo.has_option(&["--stdin", "-A", "--askpass", "--version"]))?;
    let message = "on the target, `sudo` wants a password or refuses this user";
    Some(Finding::new("sudo-needs-password", severity_of_failure(server.plan, sudo), sudo.place(), message))
}

fn without_root(server: &Server<'_>, call: &Call<'_>) -> Option<Finding> {
    if !call.is(Trait::NeedsRoot) || call.context.elevated || call.reading.as_ref()?.dry_run {
        return None;
    }
    // A group or a policy may let a user control services or the network, but not packages.
    let severity = if call.packages().is_some() { severity_of_failure(server.plan, call) } else { Severity::Warning };
    let message = format!("`{}` needs root, and the plan runs on the target as another user", call.name());
    let remedy = (server.facts.sudo == Sudo::Free).then(|| Remedy::wrap(call.index, "sudo"));
    Some(Finding::new("needs-root", severity, call.place(), message).remedy(FixKind::Suggestion, remedy))
}

/// Only up to the first call that may add users.
fn unknown_user(server: &Server<'_>) -> Option<Finding> {
    let may_add = |call: &Call<'_>| {
        let makes = call.reading.iter().flat_map(|it| &it.captures).any(|it| matches!(it.role, Role::New(_)));
        makes || call.has_effect(Effect::Install) || call.has_effect(Effect::Execute) || call.name().contains("user")
    };
    let before = server.calls().take_while(|call| server.plan.whole && !may_add(call));
    let owner = Role::Named("name".to_owned());
    before.into_iter().find_map(|call| {
        let role = if call.canonical_name() == "chown" { &owner } else { &Role::User };
        let arg = call.captured(role).next().filter(|_| call.is(Trait::Elevates) || *role == owner)?;
        let name = call.text(arg).split(':').next()?;
        let is_unknown = value::is_identifier(&name.replace('-', "_")) && !server.facts.users.contains(name);
        let message = || format!("the target has no local user `{name}`");
        let place = || call.source.place(call.span_of(arg));
        (is_unknown && name != "-").then(|| Finding::new("unknown-user", Severity::Warning, place(), message()))
    })
}
