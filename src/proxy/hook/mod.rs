//! Answers a coding agent's pre-execution hook.

mod agent;
mod deadline;
pub mod install;
mod payload;
pub mod probe;
mod reply;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

pub use agent::Agent;
use payload::{Conversation, Event, ToolCall};
use reply::{Decision, Reply};
use serde_json::Value;

use super::audit::Circumstances;
use super::guard::{Attempt, Cleared, Guard, Post, Ruling};
use super::state::Session;
use super::wording;
use crate::config::Flags;
use crate::machine::Machine;
use crate::machine::files::{MAX_INPUT_BYTES, read_at_most};
use crate::model::{Executor, Host};
use crate::report::printable;

/// Reads one payload on stdin and prints the answer. Whatever goes wrong blocks the command.
pub fn serve(agent: Agent, flags: &Flags) -> ExitCode {
    deadline::block_on_failure();
    let served = answer(agent, flags).and_then(|answer| match answer {
        Some(answer) => io::stdout().write_all(format!("{answer}\n").as_bytes()).map_err(|error| error.to_string()),
        None => Ok(()),
    });
    match served {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "planlint: {}", printable(&error)).ok();
            deadline::BLOCK.into()
        }
    }
}

fn answer(agent: Agent, flags: &Flags) -> Result<Option<Value>, String> {
    let payload = read_at_most(io::stdin().lock(), MAX_INPUT_BYTES);
    let payload = payload.map_err(|error| format!("cannot read the hook's input: {error}"))?;
    let load = |directory: &str, executor| {
        let executor = flags.executor.unwrap_or(executor);
        Guard::load(flags, &Post { mode: "hook", directory, executor, on_this_machine: true })
    };
    match Event::read(agent, &payload) {
        Ok(Event::Before(call)) => {
            let machine = machine_at(call.directory.as_deref())?;
            let guard = load(machine.directory(), call.executor)?;
            Ok(judge(&guard, agent, *call, &machine, &payload)?.render(agent))
        }
        Ok(Event::After(conversation)) => {
            let guard = load("/", Executor::Stateless)?;
            let mut session = open_session(&guard, agent, &conversation)?;
            let notes = session.take_untold();
            session.save()?;
            Ok(Some(reply::after_tool(&notes)))
        }
        Ok(Event::Other) => Ok(Reply::default().render(agent)),
        Err(error) => {
            let circumstances = Circumstances { raw: &payload, ..Circumstances::default() };
            Err(load("/", Executor::Stateless)?.record_refusal(error, circumstances))
        }
    }
}

fn machine_at(directory: Option<&str>) -> Result<Machine, String> {
    match directory {
        Some(directory) if directory.starts_with('/') => Ok(Machine::at(directory.to_owned())),
        Some(relative) => Ok(Machine::at(Path::new(Machine::here()?.directory()).join(relative).display().to_string())),
        None => Machine::here(),
    }
}

fn open_session<'a>(guard: &'a Guard, agent: Agent, conversation: &Conversation) -> Result<Session<'a>, String> {
    guard.store()?.session(&[agent.name(), &conversation.id, &conversation.subagent])
}

fn judge(guard: &Guard, agent: Agent, mut call: ToolCall, machine: &Machine, raw: &[u8]) -> Result<Reply, String> {
    let conversation = call.conversation.as_ref();
    let mut session = conversation.map(|conversation| open_session(guard, agent, conversation)).transpose()?;
    let attempt = Attempt {
        command: &call.command,
        runner: agent.name(),
        host: machine,
        own_directory: call.own_directory.as_deref(),
        background: call.background,
        can_ask: call.can_ask,
        can_rewrite: call.can_rewrite,
        veto: &|_| None,
        circumstances: Circumstances {
            raw,
            session: conversation.map(|conversation| conversation.id.as_str()),
            ..Circumstances::default()
        },
    };
    let (decision, cleared) = match guard.decide(&attempt, session.as_mut())? {
        Ruling::Refuse(reason) => {
            session.map(Session::save).transpose()?;
            return Ok(Reply::deny(reason));
        }
        Ruling::Ask(cleared) => (Decision::Ask(wording::question(&cleared.report)), cleared),
        Ruling::Run(cleared) => (Decision::NoObjection, cleared),
    };
    let note = note(&cleared, session.as_mut());
    if let Some(mut session) = session {
        // Before a tool runs, Gemini CLI shows a note only to the user.
        if let Some(note) = note.as_ref().filter(|_| agent == Agent::Gemini) {
            session.tell_later(note.clone());
        }
        session.save()?;
    }
    let input = cleared.repaired.map(|command| {
        call.input.insert("command".to_owned(), command.into());
        call.input
    });
    Ok(Reply { decision, input, note })
}

/// Tells of every rewrite, and of each rule's first warning in the conversation.
fn note(cleared: &Cleared, mut session: Option<&mut Session<'_>>) -> Option<String> {
    let rewrite = cleared.repaired.as_ref().map(|command| wording::rewrite_note(&cleared.report, command));
    let mut is_new = |rule: &str| session.as_mut().is_none_or(|session| session.first_warning(rule));
    let warnings = wording::list(wording::warnings(&cleared.report).filter(|finding| is_new(&finding.rule)));
    let warnings = (!warnings.is_empty()).then(|| format!("planlint warns:{warnings}"));
    warnings.into_iter().chain(rewrite).reduce(|warnings, rewrite| format!("{warnings}\n{rewrite}"))
}
