//! Decides on each tool call, and keeps the state that the calls of one connection leave.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde_json::value::{RawValue, to_raw_value};

use super::call::Call;
use super::message::Object;
use crate::engine::{Checked, Checker};
use crate::input::{Input, is_remote_tool};
use crate::machine::Machine;
use crate::model::{Host, Report, StepKind, Verdict};
use crate::proxy::audit::{Circumstances, sha256};
use crate::proxy::carried::Carried;
use crate::proxy::guard::{self, Attempt, Guard, Judged, Ruling};
use crate::proxy::local::Local;
use crate::proxy::outcome::Outcome;
use crate::proxy::state::Subject;
use crate::proxy::wording;

const PATH: &str = "-";
/// The state of so many hosts and shells is kept. The one that was used longest ago makes room.
const MAX_PLACES: usize = 256;

pub struct Judge<'g> {
    guard: &'g Guard,
    /// Where planlint itself runs, which need not be where the commands do.
    machine: Machine,
    local: Option<Local>,
    runner: String,
    /// Names the connection in the audit log and in approvals.
    pub connection: String,
    places: VecDeque<Place>,
    calls: u64,
}

#[derive(Default)]
struct Place {
    name: String,
    carried: Carried,
    /// The number of the last call that was let through.
    last: u64,
}

/// How a person can be heard.
#[derive(Clone, Copy)]
pub enum Person<'a> {
    /// Only by an approval id.
    Away,
    AtClient,
    Answered {
        subject: &'a Subject,
        approved: bool,
    },
}

pub enum Decision {
    Forward(Passed),
    Ask(Subject),
    Refuse(String),
}

/// A call that was let through.
pub struct Passed {
    number: u64,
    /// In place of its own.
    pub arguments: Option<Box<RawValue>>,
    /// For the model, with the result.
    pub note: Option<String>,
}

impl<'g> Judge<'g> {
    pub fn new(guard: &'g Guard, machine: Machine, local: Option<Local>, server: &OsStr) -> Self {
        let connection = format!("planlint-{:016x}", RandomState::new().hash_one(std::process::id()));
        let runner = format!("the MCP server {}", server.display());
        Self { guard, machine, local, runner, connection, places: VecDeque::new(), calls: 0 }
    }

    pub fn patience(&self) -> Duration {
        self.guard.configuration.proxy.approval_lifetime
    }

    /// Records a message that was refused unread, and gives the cause.
    pub fn unread(&self, cause: String, raw: &[u8]) -> String {
        self.guard.record_refusal(cause, Circumstances { raw, session: Some(&self.connection), ..Default::default() })
    }

    pub fn decide(&mut self, call: &Call, person: Person<'_>) -> Decision {
        let shown = call.place();
        let name = sha256(shown.as_bytes());
        let known = self.places.iter().position(|place| place.name == name).and_then(|at| self.places.remove(at));
        let mut place = known.unwrap_or(Place { name, ..Place::default() });
        let decision = self.decide_at(&mut place, &shown, call, person);
        self.places.truncate(MAX_PLACES - 1);
        self.places.push_front(place);
        decision.unwrap_or_else(|cause| Decision::Refuse(wording::unchecked(&cause)))
    }

    /// After a later call has been checked, the state stays as far as it was sure.
    pub fn learn(&mut self, passed: &Passed, outcome: Outcome) {
        if let Some(place) = self.places.iter_mut().find(|place| place.last == passed.number) {
            place.carried.learn(outcome);
        }
    }

    fn decide_at(
        &mut self,
        place: &mut Place,
        shown: &str,
        call: &Call,
        person: Person<'_>,
    ) -> Result<Decision, String> {
        let (guard, request, id) = (self.guard, call.request(), to_raw_value(&call.id).ok());
        let is_here = |_: &&Local| !call.names_host() && !is_remote_tool(&call.name, guard.checker.settings());
        let machine = self.local.as_ref().filter(is_here).map(Local::machine);
        let read = || Input::read_call(&request, guard.checker.settings(), &place.carried.recall);
        let mut checked = Checked::reading(&guard.checker, read, PATH, place.carried.situation().on(machine.as_ref()));
        let (arguments, veto) = match repaired_arguments(&checked) {
            Ok(arguments) => (arguments, None),
            Err(veto) => (None, Some(veto)),
        };
        let command = shown_commands(checked.report());
        let place_and_digest = [shown.to_owned(), format!("the call's digest is {}", &call.digest[..16])];
        let state: Vec<String> = place_and_digest.into_iter().filter(|line| !line.is_empty()).collect();
        let runner = format!("the tool `{}` of {}", call.name, self.runner);
        let subject = guard::subject(&runner, self.machine.directory(), vec![command.clone()], checked.report());
        let subject = Subject { state: state.clone(), ..subject };

        let (raw, session) = (request.as_bytes(), Some(self.connection.as_str()));
        let mut circumstances = Circumstances { raw, session, id: id.as_deref(), ..Circumstances::default() };
        // Other calls may have changed the state since, and with it the command that the person saw.
        if let Person::Answered { subject: answered, approved } = person
            && (!approved || *answered == subject)
        {
            (circumstances.approved, circumstances.approved_by) = (Some(approved), Some("the user of the MCP client"));
        }
        if circumstances.approved == Some(false) {
            guard.record(&checked, circumstances)?;
            return Ok(Decision::Refuse(wording::declined(checked.report())));
        }
        let is_present = !matches!(person, Person::Away);
        let attempt = Attempt {
            command: &command,
            runner: &runner,
            host: &self.machine,
            own_directory: None,
            background: false,
            state: &state,
            can_ask: Box::new(move || is_present),
            can_rewrite: true,
            veto,
            circumstances,
        };
        let recall = checked.input.as_mut().map(|input| std::mem::take(&mut input.plan.recall)).unwrap_or_default();
        let is_loss_told = crate::proxy::outcome::tells_of_loss(checked.report());
        let advice = advice(&guard.checker, &checked);
        let needs_approval = checked.report().verdict == Verdict::Ask;
        let mut session = needs_approval.then(|| guard.session(&[&self.connection])).transpose()?.flatten();
        let ruling = guard.rule(&attempt, Judged { checked, command: command.clone() }, session.as_mut())?;
        session.map(|session| session.save()).transpose()?;
        let mut cleared = match ruling {
            Ruling::Refuse(reason) => {
                place.carried.after_refusal(is_loss_told);
                return Ok(Decision::Refuse(reason + &advice.unwrap_or_default()));
            }
            Ruling::Ask(_) if circumstances.approved.is_none() => return Ok(Decision::Ask(subject)),
            Ruling::Ask(cleared) | Ruling::Run(cleared) => cleared,
        };
        self.calls += 1;
        place.last = self.calls;
        if let Some(foreseen) = cleared.memory {
            place.carried.foresee(foreseen, recall, &cleared.report);
        }
        if guard.configuration.observes {
            return Ok(Decision::Forward(Passed { number: self.calls, arguments: None, note: None }));
        }
        // Most tools of most servers are unknown, and the model can do nothing about that.
        cleared.report.findings.retain(|finding| finding.rule != "unchecked-tool");
        Ok(Decision::Forward(Passed { number: self.calls, arguments, note: wording::notice(&cleared.report) }))
    }
}

/// The commands that would run, or the shell that stands for the call.
fn shown_commands(report: &Report) -> String {
    match report.commands.as_slice() {
        [] => report.steps.iter().map(|step| step.command.as_str()).collect::<Vec<_>>().join("\n"),
        commands => commands.join("\n"),
    }
}

/// Shell that only stands for a call is never repaired, so its findings do not say what would work.
fn advice(checker: &Checker, checked: &Checked) -> Option<String> {
    let [step] = checked.input.as_ref()?.plan.steps.as_slice() else { return None };
    let is_denied = matches!(step.kind, StepKind::Tool { .. }) && checked.report().verdict == Verdict::Deny;
    let report =
        is_denied.then(|| checker.check_commands(&[&step.text])).filter(|it| it.verdict == Verdict::Rewrite)?;
    Some(format!("\nIn a shell, the repair would be: {}", report.commands.join("\n")))
}

/// Fails, with advice, if the tool's arguments cannot hold the repair.
fn repaired_arguments(checked: &Checked) -> Result<Option<Box<RawValue>>, String> {
    let arguments =
        |request: &[u8]| serde_json::from_slice::<Object>(request).ok()?.get::<Object>("params")?.get("arguments");
    let written = match (checked.edits(), &checked.input) {
        (Ok(edits), _) if edits.is_empty() => return Ok(None),
        (Ok(edits), Some(input)) => arguments(&input.rewritten(&edits)),
        _ => None,
    };
    written.map(Some).ok_or_else(|| {
        let faults = checked.report().findings.iter().filter(|finding| finding.is_fixed());
        let faults: Vec<&str> = faults.map(|finding| finding.message.as_str()).collect();
        format!(
            "it needs a repair that this call's arguments cannot hold. {} In a shell, the repair would be: {}",
            faults.join(" "),
            shown_commands(checked.report())
        )
    })
}
