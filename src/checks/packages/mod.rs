//! Installs that cannot work or are not needed, and programs that a plan cannot run.

mod availability;
mod facts;
mod languages;
mod loops;
mod needless;
mod renamed;
mod request;
mod requirements;
mod rewrite;
mod services;
mod system;
mod wrong_manager;

use request::Request;

use super::Subject;
use crate::catalog::Catalog;
use crate::interp::{Call, NoteKind, Trace};
use crate::model::{Effect, Executor, Facts, Finding, Host, Place, PlanKind, Severity, Target};
use crate::packages::{Family, System};

/// A plan, with its calls of package managers picked out.
struct Plan<'a> {
    trace: &'a Trace<'a>,
    catalog: &'a Catalog,
    requests: Vec<Request<'a>>,
    target: Option<&'a Target>,
    host: Option<&'a dyn Host>,
    executor: Executor,
    kind: PlanKind,
    /// False when steps arrive one at a time, so that nothing can be said about what the plan never does.
    whole: bool,
}

impl<'a> Plan<'a> {
    /// The target describes the machine that runs the plan, not one that it reaches.
    fn target_of(&self, call: &Call<'_>) -> Option<System<'a>> {
        self.target.filter(|_| call.is_local()).map(System::of_target)
    }

    fn facts(&self) -> Option<&'a Facts> {
        self.target?.facts.as_deref()
    }

    /// Whether the program is known to be there before the plan.
    fn has_program(&self, name: &str) -> bool {
        self.host.is_some_and(|host| host.has_program(name)) || self.facts().is_some_and(|it| it.has_program(name))
    }

    /// The first call of the first step that runs code from the network, which may set up anything.
    fn first_downloaded_code(&self) -> Option<usize> {
        let note = self.trace.notes.iter().find(|note| note.kind == NoteKind::RunsDownloaded)?;
        Some(self.trace.steps.get(note.step)?.calls.start)
    }

    fn system_of(&self, call: &Call<'_>, family: Family) -> System<'a> {
        self.target_of(call).filter(|system| system.family == family).unwrap_or(System::of_family(family))
    }
}

pub fn check(subject: &Subject<'_, '_>, findings: &mut Vec<Finding>) {
    let plan = Plan {
        trace: subject.trace,
        catalog: subject.catalog,
        requests: Request::all(&subject.trace.calls),
        target: subject.target,
        host: subject.host,
        executor: subject.executor,
        kind: subject.kind,
        whole: !subject.one_at_a_time,
    };
    if !plan.requests.is_empty() {
        let translated = wrong_manager::check(&plan, findings);
        if !translated {
            system::check(&plan, findings);
            services::check(&plan, findings);
        }
        languages::check(&plan, findings);
        renamed::check(&subject.trace.calls, findings);
    }
    needless::check(&plan, findings);
    availability::check(&plan, findings);
    facts::check(&plan, findings);
}

/// A shell script may add repositories and install programs.
fn runs_script(call: &Call<'_>) -> bool {
    call.has_effect(Effect::Execute) && call.argv.iter().any(|arg| arg.value.ends_with(".sh"))
}

/// `a`, or `a` and `b`, for a cell of a table in which a comma joins packages.
fn listed(packages: &str) -> String {
    format!("`{}`", packages.replace(',', "` and `"))
}

fn misspelled(place: Place, written: &str, meant: &str) -> Finding {
    let message = format!("`{written}` is one typing mistake away from the well-known `{meant}`");
    Finding::new("misspelled-package", Severity::Warning, place, message)
        .help(format!("Install `{meant}`, if that was meant."))
}
