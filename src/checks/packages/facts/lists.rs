//! An install with apt before it has the lists for it. The other package managers fetch theirs unasked.

use super::Server;
use crate::checks::packages::request::Action;
use crate::checks::packages::system::is_plain_name;
use crate::checks::packages::wrong_manager;
use crate::model::{Finding, Remedy};
use crate::packages::Family;

pub fn check(server: &Server<'_>, findings: &mut Vec<Finding>) {
    let Server { plan, facts, system, .. } = *server;
    if system.family != Family::Debian || !plan.whole {
        return;
    }
    // New machines often come with a part of the lists, so a real package may be missing from those that are there.
    let needs_lists = |name: &str| {
        is_plain_name(name) && !facts.has_package(name) && (facts.available.is_empty() || system.packages(name))
    };
    let early = plan.requests.iter().take_while(|request| !server.is_refreshed_by(request.call));
    let mut installs = early.filter(|request| {
        request.action == Action::Install && request.family() == Some(Family::Debian) && request.call.is_local()
    });
    let Some((call, name)) = installs.find_map(|it| Some((it.call, it.names().find(|name| needs_lists(name.text))?)))
    else {
        return;
    };
    let message = match facts.available.is_empty() {
        true => format!("the target has no package lists, so apt cannot find `{}`", name.text),
        false => format!("the target's package lists do not have `{}` yet", name.text),
    };
    let finding = Finding::new("package-lists-missing", super::severity_of_failure(plan, call), call.place(), message);
    let refresh = wrong_manager::command(system, Action::Refresh).and_then(|line| server.as_root(&line));
    findings.push(match refresh {
        Some((kind, words)) => finding.remedy(kind, Remedy::RunFirst { call: call.index, commands: vec![words] }),
        None => finding,
    });
}
