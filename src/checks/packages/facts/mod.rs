//! What the gathered facts of the target show to be missing.

mod accounts;
mod lists;
mod programs;
mod services;

use super::Plan;
use super::request::Action;
use crate::catalog::Trait;
use crate::interp::Call;
use crate::model::{Facts, Finding, FixKind, Severity, Sudo};
use crate::packages::System;
use crate::syntax::Joiner;

struct Server<'a> {
    plan: &'a Plan<'a>,
    facts: &'a Facts,
    system: System<'a>,
    /// The first call that fetches package lists.
    first_refresh: Option<usize>,
    uses_sudo: bool,
}

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let Some((target, facts)) = plan.target.zip(plan.facts()) else { return };
    let server = Server {
        plan,
        facts,
        system: System::of_target(target),
        first_refresh: first_refresh(plan),
        uses_sudo: plan.trace.calls.iter().any(|call| call.is_local() && call.name() == "sudo"),
    };
    lists::check(&server, findings);
    programs::check(&server, findings);
    findings.extend(programs::venv_package(&server));
    services::check(&server, findings);
    accounts::check(&server, findings);
}

pub fn first_refresh(plan: &Plan<'_>) -> Option<usize> {
    let mut local = plan.requests.iter().filter(|request| request.call.is_local() && request.family().is_some());
    local.find(|it| it.action == Action::Refresh || it.call.has_option(&["--update", "-U"])).map(|it| it.index)
}

/// An error, unless the plan provides for the call's failure or may not reach it.
pub fn severity_of_failure(plan: &Plan<'_>, call: &Call<'_>) -> Severity {
    let is_plain = |call: &Call<'_>| {
        let items = &call.source.script.items;
        let item = items.get(items.partition_point(|item| item.span.end < call.command.end));
        item.is_some_and(|item| {
            let mut stages = item.pipelines.iter().flat_map(|pipeline| &pipeline.stages);
            item.pipelines.iter().all(|pipeline| pipeline.joiner != Some(Joiner::Or) && !pipeline.negated)
                && stages.any(|stage| stage.span == call.command)
        })
    };
    let is_unconditional = !call.context.conditional && !call.context.tested;
    let is_sure = is_unconditional || is_plain(call) && plan.trace.wrappers(call).all(is_plain);
    // Earlier commands of a session may have changed the machine since its facts were gathered.
    if is_sure && (plan.whole || plan.host.is_some()) { Severity::Error } else { Severity::Warning }
}

impl<'a> Server<'a> {
    /// The calls that run on it, with its own root folder.
    fn calls(&self) -> impl Iterator<Item = &'a Call<'a>> + use<'a> {
        let trace = self.plan.trace;
        trace.calls.iter().filter(|call| {
            call.is_local() && !call.context.skimmed && !trace.wrappers(call).any(|it| it.is(Trait::ChangesRoot))
        })
    }

    fn is_refreshed_by(&self, call: &Call<'_>) -> bool {
        self.first_refresh.is_some_and(|first| first <= call.index)
    }

    /// The words of `line`, to be run as root. A plan that does without `sudo` is only offered it.
    fn as_root(&self, line: &str) -> Option<(FixKind, Vec<String>)> {
        let (kind, sudo) = match self.facts.sudo {
            _ if self.facts.root => (FixKind::Repair, None),
            Sudo::Free if self.uses_sudo => (FixKind::Repair, Some("sudo")),
            Sudo::Free => (FixKind::Suggestion, Some("sudo")),
            Sudo::Missing | Sudo::Password | Sudo::Limited => return None,
        };
        Some((kind, sudo.into_iter().chain(line.split(' ')).map(str::to_owned).collect()))
    }
}
