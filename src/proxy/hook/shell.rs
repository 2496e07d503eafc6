//! Judges a call of a host's shell tool, and puts a repair in that host's own terms.

use std::cell::LazyCell;
use std::path::Path;

use serde_json::{Map, Value};

use super::permissions::Permissions;
use super::reply::{Decision, Reply};
use super::rewrite::{Safety, carried_directory, safety};
use super::{Agent, Call, awaited};
use crate::catalog::Wait;
use crate::checks::lost_state::excerpt;
use crate::model::{FindingReport, Host, Report, Verdict, path};
use crate::proxy::guard::{Attempt, Cleared, Judged, Ruling};
use crate::proxy::outcome::tells_of_loss;
use crate::proxy::state::Session;
use crate::proxy::wording;
use crate::syntax;

const HOLDS_OUTPUT: &str = "job-holds-output";
const JOBS_END: &str =
    "Codex ends a background job when its call ends. Run a server in the foreground, as a call of its own.";

pub fn judge(call: &Call<'_>, command: &str, mut session: Option<&mut Session<'_>>) -> Result<Reply, String> {
    let (mut input, mut notes) = (call.payload.input.clone(), Vec::new());
    let plain = call.machine.clone().matching_text(true);
    let mut attempt = call.attempt(command);
    // Gemini CLI gives a subagent its parent's id, so while one runs it is not known whose state is whose.
    let is_shared = session.as_mut().is_some_and(|session| session.calls().delegations > 0);
    let set_aside = session.as_mut().filter(|_| is_shared).map(|session| awaited::set_state_aside(session));
    let mut judged = call.guard.check(&attempt, session.as_deref());

    if let Some(argument) = background_for(call, command, judged.checked.report()) {
        attempt.background = true;
        judged = call.guard.check(&attempt, session.as_deref());
        if let Some((key, value)) = argument {
            notes.push(format!("planlint set `{key}` to {value} on this call, because it would not end by itself."));
            input.insert(key.to_owned(), value);
        }
    }
    let permissions = LazyCell::new(|| {
        let mode = call.payload.permission_mode.as_deref();
        Permissions::read(call.payload.host, Path::new(call.project()), &call.surroundings, mode)
            .with(&call.payload.permissions)
    });
    let safety = |repaired: &str| safety(call.payload.host, &permissions, command, repaired);
    // Claude Code gets the short form, since it would ask about every `source`, unless a rule needs the long one.
    if judged.command != command && !call.machine.matches_text() && safety(&judged.command) != Safety::Sure {
        attempt.host = &plain;
        judged = call.guard.check(&attempt, session.as_deref());
    }
    let mut text = judged.command.clone();
    if text != command {
        if let Some(veto) = doubtful_directory(call, judged.checked.report()) {
            attempt.veto = Some(veto);
            session.iter_mut().for_each(|session| session.memory_mut().forget_directory());
        } else if call.payload.can_rewrite {
            text = with_own_directory(call, command, &text, &mut input).unwrap_or(text);
            restrict(safety(&text), &judged, &mut attempt);
        }
    }
    let is_granted = text == command
        && attempt.veto.is_none()
        && super::grant::is_due(call, command, judged.checked.report(), &permissions);
    attempt.circumstances.is_granted = is_granted;
    let is_loss_told = tells_of_loss(judged.checked.report());
    let ruling = call.guard.rule(&attempt, judged, session.as_deref_mut())?;
    if let Some(session) = session.as_mut().filter(|_| is_loss_told) {
        session.memory_mut().after_telling();
    }
    let (decision, mut cleared) = match ruling {
        Ruling::Refuse(reason) => {
            session.zip(set_aside).into_iter().for_each(|(session, state)| awaited::restore_state(session, state));
            return Ok(Reply::deny(reason));
        }
        Ruling::Ask(cleared) => (Decision::Ask(wording::question(&cleared.report)), cleared),
        Ruling::Run(cleared) if is_granted => (Decision::Grant, cleared),
        Ruling::Run(cleared) => (Decision::NoObjection, cleared),
    };
    input.insert("command".to_owned(), text.into());
    notes.extend(self::notes(call, command, &cleared, session.as_deref_mut()));
    if let Some(session) = session {
        let foreseen = cleared.memory.take().unwrap_or_default();
        if let Some(state) = set_aside {
            if state.has_state() || foreseen.has_state() {
                notes.push("planlint: while a subagent runs, each command starts afresh, with no earlier `cd`, variable or activation.".to_owned());
            }
            session.memory_mut().world = foreseen.world;
            awaited::restore_state(session, state);
            awaited::await_call(call, session, &input, None, &notes);
        } else {
            notes.extend(awaited::unfinished(session));
            let is_asked = matches!(decision, Decision::Ask(_));
            let pending = awaited::take_in(call, session, &attempt, foreseen, is_asked);
            awaited::await_call(call, session, &input, pending, &notes);
        }
    }
    let note = (!notes.is_empty()).then(|| notes.join("\n"));
    Ok(Reply { decision, input: Some(input).filter(|input| *input != call.payload.input), note })
}

fn is_about_server(call: &Call<'_>, finding: &FindingReport) -> bool {
    match call.guard.checker.catalog().rule(&finding.rule).and_then(|rule| rule.waits) {
        Some(Wait::Server) => true,
        // Codex shows the model what a running call has printed so far.
        Some(Wait::Follow) => call.payload.host == Agent::Codex,
        _ => finding.rule == "endless-code",
    }
}

/// Whether the call is to be judged as one that the host keeps running, and the argument that makes it one.
fn background_for(call: &Call<'_>, command: &str, report: &Report) -> Option<Option<(&'static str, Value)>> {
    let host = call.payload.host;
    let last = LazyCell::new(|| {
        Some(syntax::parse(command).ok()?.items.last().filter(|it| it.background.is_none())?.pipelines.last()?.span)
    });
    // What comes after a server would never run, unless the repair moves that server alone. In Codex that kills it.
    let is_in_place =
        |finding: &FindingReport| host == Agent::Codex || last.is_some_and(|last| finding.span.start >= last.start);
    let server = report.findings.iter().find(|finding| is_about_server(call, finding) && is_in_place(finding));
    let holds_output = report.findings.iter().any(|finding| finding.rule == HOLDS_OUTPUT);
    let argument = match host {
        // These wait for no job, and Codex lets any call go on running.
        Agent::Codex if server.is_some() || holds_output => return Some(None),
        Agent::Claude if server.is_none() && holds_output => return Some(None),
        Agent::Claude => ("run_in_background", true.into()),
        Agent::Gemini => ("is_background", true.into()),
        Agent::Copilot => ("mode", "async".into()),
        Agent::Codex | Agent::Cursor | Agent::OpenCode => return None,
    };
    server.filter(|server| server.is_fixed() && report.verdict < Verdict::Deny).map(|_| Some(argument))
}

/// Codex gives the same payload for a call with no `workdir` as for one that names the project's folder.
fn doubtful_directory(call: &Call<'_>, report: &Report) -> Option<String> {
    let is_doubtful = call.payload.host == Agent::Codex && call.payload.arguments.is_none();
    let is_carried = report.findings.iter().any(|finding| finding.rule == "lost-directory" && finding.is_fixed());
    (is_doubtful && is_carried).then(|| {
        format!(
            "an earlier `cd` ended with its call, so this one would run in {}. Send it again, with the `workdir` that you mean",
            call.start()
        )
    })
}

/// Moves a carried `cd` into the tool's own argument, and gives the rest of the command.
fn with_own_directory(
    call: &Call<'_>,
    original: &str,
    repaired: &str,
    input: &mut Map<String, Value>,
) -> Option<String> {
    // Codex ignores a `workdir` in a rewrite, and the others have no such argument.
    let is_offered = call.payload.host == Agent::Gemini && call.own_directory.is_none();
    let (target, rest) = carried_directory(original, repaired).filter(|_| is_offered)?;
    let directory = path::resolve(call.start(), &target);
    let real = Path::new(&directory).canonicalize().ok()?;
    // It takes no folder outside the workspace.
    real.starts_with(Path::new(call.start()).canonicalize().ok()?).then_some(())?;
    input.insert("dir_path".to_owned(), directory.as_str().into());
    Some(rest)
}

/// Holds back a repair that could change what the user's own rules say of the command.
fn restrict(safety: Safety, judged: &Judged, attempt: &mut Attempt<'_>) {
    match safety {
        Safety::Sure => {}
        Safety::Unsure => attempt.can_rewrite = false,
        // To spell out the repair would be to show the model a way around the rule.
        Safety::Evades(rule) => {
            let faults = judged.checked.report().findings.iter().filter(|finding| finding.is_fixed());
            let faults: Vec<&str> = faults.map(|finding| finding.message.as_str()).collect();
            attempt.veto = Some(format!(
                "the user's own rule `{}` restricts it, and might not hold once it is repaired. {} Ask the user how to go on",
                excerpt(&rule),
                faults.join(" ")
            ));
        }
    }
}

/// Tells of every rewrite, and of each rule's first warning in the conversation.
fn notes(call: &Call<'_>, command: &str, cleared: &Cleared, mut session: Option<&mut Session<'_>>) -> Vec<String> {
    let lapse = session.as_ref().and_then(|session| session.lapse());
    let mut is_new = |rule: &str| session.as_mut().is_none_or(|session| session.first_warning(rule));
    let warnings = wording::list(wording::warnings(&cleared.report).filter(|finding| is_new(&finding.rule)));
    let leaves_job = || {
        let waits = || {
            cleared
                .report
                .steps
                .iter()
                .flat_map(|step| &step.calls)
                .any(|call| call.argv.first().is_some_and(|name| name == "wait" || name == "kill"))
        };
        syntax::parse(command).is_ok_and(|script| script.items.iter().any(|item| item.background.is_some())) && !waits()
    };
    let notes = [
        lapse
            .map(|lapse| format!("planlint: {lapse}, so no earlier `cd`, variable or activation is carried any more.")),
        (!warnings.is_empty()).then(|| format!("planlint warns:{warnings}")),
        (call.payload.host == Agent::Codex && leaves_job()).then(|| format!("planlint warns: {JOBS_END}")),
        cleared.repaired.as_ref().map(|command| wording::rewrite_note(&cleared.report, command)),
    ];
    notes.into_iter().flatten().collect()
}
