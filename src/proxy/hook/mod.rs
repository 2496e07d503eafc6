//! Answers a coding agent's hooks, before and after a call of a tool.

mod agent;
mod awaited;
mod deadline;
mod files;
mod grant;
pub mod install;
mod payload;
mod permissions;
mod plugin;
pub mod probe;
mod reply;
mod rewrite;
mod shell;
pub mod skips;
mod surroundings;
mod transcript;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

pub use agent::Agent;
use payload::{Payload, Tool};
use reply::{Decision, Reply};
use serde_json::Value;
use surroundings::Surroundings;

use super::audit::Circumstances;
use super::guard::{Attempt, Guard, Post};
use super::state::Session;
use crate::config::{Configuration, Flags};
use crate::input::patched_files;
use crate::machine::files::{MAX_INPUT_BYTES, read_at_most};
use crate::machine::{Machine, Streams};
use crate::model::{Executor, Host};
use crate::report::printable;

/// Says that the host also calls the hook after a tool, so that a call with no such event did not run.
pub const AFTER_CALLS: &str = "--after-calls";

/// How long an approver gets if the host is not known to wait for longer than the usual deadline.
const SHORT_WAIT: Duration = Duration::from_secs(3);
/// What a hook keeps of its host's time limit for itself.
pub const SPARE_SECONDS: u32 = 10;

/// What `install` has arranged with the host.
#[derive(Clone, Copy, Default)]
pub struct Arrangement {
    pub is_called_after: bool,
    /// The seconds for which the host waits for an answer.
    pub time_limit: Option<u32>,
}

/// One call of a tool, and all that bears on it.
struct Call<'a> {
    guard: &'a Guard,
    payload: &'a Payload,
    raw: &'a [u8],
    machine: Machine,
    own_directory: Option<String>,
    /// The folder that the agent works for, which its shell may have left.
    project: Option<String>,
    surroundings: Surroundings,
}

/// Reads one payload on stdin and prints the answer. Whatever goes wrong blocks the command.
pub fn serve(agent: Agent, flags: &Flags, arrangement: Arrangement) -> ExitCode {
    deadline::block_on_failure(agent);
    let print = |answer: Option<Value>| {
        answer.map_or(Ok(()), |answer| io::stdout().write_all(format!("{answer}\n").as_bytes()))
    };
    match answer(agent, flags, arrangement).and_then(|answer| print(answer).map_err(|error| error.to_string())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) if Configuration::is_observing(flags) => {
            print(Reply::default().render(agent)).ok();
            ExitCode::SUCCESS
        }
        Err(error) => {
            let reason = format!("planlint: {}", printable(&error));
            writeln!(io::stderr(), "{reason}").ok();
            // Copilot CLI shows the model nothing of stderr.
            if agent == Agent::Copilot {
                print(Reply::deny(reason).render(agent)).ok();
            }
            deadline::BLOCK.into()
        }
    }
}

fn answer(agent: Agent, flags: &Flags, arrangement: Arrangement) -> Result<Option<Value>, String> {
    let raw = read_at_most(io::stdin().lock(), MAX_INPUT_BYTES);
    let raw = raw.map_err(|error| format!("cannot read the hook's input: {error}"))?;
    match Payload::read(agent, &raw) {
        Ok(None) => Ok(Reply::default().render(agent)),
        // The tool has run, so there is nothing left to block.
        Ok(Some(payload)) if payload.outcome.is_some() => {
            let note = respond(agent, flags, &payload, &raw, Arrangement { is_called_after: true, ..arrangement })
                .ok()
                .and_then(|reply| reply.note);
            Ok((agent == Agent::Gemini).then(|| reply::after_tool(note)))
        }
        Ok(Some(payload)) => Ok(respond(agent, flags, &payload, &raw, arrangement)?.render(agent)),
        Err(error) => {
            let post = Post { mode: "hook", directory: "/", executor: Executor::Stateless, on_this_machine: true };
            let circumstances = Circumstances { raw: &raw, ..Circumstances::default() };
            Err(Guard::load(flags, &post)?.record_refusal(error, circumstances))
        }
    }
}

fn respond(
    agent: Agent,
    flags: &Flags,
    payload: &Payload,
    raw: &[u8],
    arrangement: Arrangement,
) -> Result<Reply, String> {
    let (start, own_directory) = directories(payload)?;
    let project =
        std::env::var("CLAUDE_PROJECT_DIR").ok().filter(|path| payload.host == Agent::Claude && path.starts_with('/'));
    let is_main = payload.conversation.as_ref().is_none_or(|conversation| conversation.subagent.is_empty());
    let executor = if payload.host == Agent::Claude && is_main { Executor::Cwd } else { Executor::Stateless };
    let post =
        Post { mode: "hook", directory: &start, executor: flags.executor.unwrap_or(executor), on_this_machine: true };
    let other = own_directory.as_ref().or(project.as_ref()).map(|other| Path::new(&start).join(other));
    let mut guard = Guard::load_also(flags, &post, other.as_deref()).map_err(|cause| {
        // A broken file in the working tree is not to go unseen.
        let observer = Guard::load(flags, &Post { directory: "/", ..post }).ok().filter(|it| it.configuration.observes);
        observer.map_or(cause.clone(), |it| it.record_refusal(cause, Circumstances { raw, ..Circumstances::default() }))
    })?;
    keep_time(&mut guard.configuration, arrangement.time_limit);

    let surroundings = Surroundings::of(payload.host);
    let machine =
        Machine::at(start).with_streams(streams(payload, &surroundings)).matching_text(payload.host != Agent::Claude);
    if let Some(Ok(start)) = payload.transcript_path.as_ref().map(|file| std::fs::metadata(file)?.created()) {
        machine.note_conversation(start);
    }
    let call = Call { guard: &guard, payload, raw, machine, own_directory, project, surroundings };
    let names = payload.conversation.as_ref().map(|it| [agent.name(), &it.id, &it.subagent]);
    let mut session = names.map(|names| guard.session(&names)).transpose()?.flatten();
    let reply = call.answer(session.as_mut(), arrangement.is_called_after)?;
    if let Some(session) = session {
        session.save()?;
        guard.store()?.note_call(agent.name());
    }
    Ok(if guard.configuration.observes { Reply::default() } else { reply })
}

/// A host runs the command if its hook is late, so an approver gets only the time that the host is known to allow.
fn keep_time(configuration: &mut Configuration, time_limit: Option<u32>) {
    if configuration.observes {
        deadline::only_observe();
    }
    let proxy = &mut configuration.proxy;
    let wait = time_limit
        .and_then(|limit| limit.checked_sub(SPARE_SECONDS))
        .filter(|wait| *wait > 0 && proxy.approver.is_some());
    proxy.approver_timeout =
        proxy.approver_timeout.min(wait.map_or(SHORT_WAIT, |wait| Duration::from_secs(wait.into())));
    wait.into_iter().for_each(|wait| deadline::end_after(wait + SPARE_SECONDS / 2));
}

/// Where the conversation's commands start, and the directory of this call alone.
fn directories(payload: &Payload) -> Result<(String, Option<String>), String> {
    let here = || Machine::here().map(|machine| machine.directory().to_string());
    let given = match payload.directory.as_deref() {
        Some(directory) if directory.starts_with('/') => directory.to_owned(),
        Some(relative) => Path::new(&here()?).join(relative).display().to_string(),
        None => here()?,
    };
    // Codex sends a call's `workdir` as `cwd`, and starts the hook in the conversation's directory.
    if payload.host == Agent::Codex && payload.own_directory().is_none() {
        let start = here()?;
        let is_elsewhere = || Path::new(&given).canonicalize().ok().is_none_or(|real| real != Path::new(&start));
        if payload
            .arguments
            .as_ref()
            .map_or_else(is_elsewhere, |it| it["workdir"].as_str().is_some_and(|it| !it.is_empty()))
        {
            return Ok((start, Some(given)));
        }
    }
    Ok((given, payload.own_directory().map(str::to_owned)))
}

fn streams(payload: &Payload, surroundings: &Surroundings) -> Streams {
    match payload.host {
        Agent::Codex if payload.arguments.as_ref().is_some_and(|arguments| arguments["tty"] == true) => {
            Streams::Terminal
        }
        Agent::Gemini if surroundings.is_interactive() => Streams::Terminal,
        // Without its process it is not known in which mode Gemini CLI runs.
        Agent::Gemini if surroundings.arguments().is_none() => Streams::Unknown,
        Agent::Cursor => Streams::Unknown,
        Agent::Copilot if payload.is_in_background() => Streams::Unknown,
        Agent::Claude | Agent::Codex | Agent::Gemini | Agent::Copilot | Agent::OpenCode => Streams::NoInput,
    }
}

impl Call<'_> {
    fn answer(&self, mut session: Option<&mut Session<'_>>, is_called_after: bool) -> Result<Reply, String> {
        match (&self.payload.tool, self.payload.outcome, session.as_deref_mut()) {
            (Tool::Delegation, outcome, Some(session)) => {
                let running = &mut session.calls().delegations;
                *running = if outcome.is_some() { running.saturating_sub(1) } else { running.saturating_add(1) };
                Ok(Reply::default())
            }
            (Tool::Shell(_), Some(outcome), Some(session)) => {
                Ok(Reply { note: awaited::finish(self, session, outcome), ..Reply::default() })
            }
            (Tool::Delegation, ..) | (_, Some(_), _) => Ok(Reply::default()),
            (Tool::Files(files), None, session) => files::judge(self, files, session),
            (Tool::Shell(command), None, _) => {
                if let Some(session) = session.as_deref_mut().filter(|_| !is_called_after) {
                    awaited::finish_all(self, session);
                }
                // Codex also takes a patch as a shell command.
                if let Some(patched) =
                    patched_files(command).filter(|files| !files.is_empty() && command.contains("apply_patch"))
                {
                    let patched: Vec<_> =
                        patched.into_iter().map(|(path, is_removed)| (path.to_owned(), is_removed)).collect();
                    let reply = files::judge(self, &patched, session.as_deref_mut())?;
                    if matches!(reply.decision, Decision::Deny(_)) {
                        return Ok(reply);
                    }
                }
                shell::judge(self, command, session)
            }
        }
    }

    fn start(&self) -> &str {
        self.machine.directory()
    }

    fn project(&self) -> &str {
        self.project.as_deref().unwrap_or(self.start())
    }

    fn attempt<'a>(&'a self, command: &'a str) -> Attempt<'a> {
        let payload = self.payload;
        Attempt {
            command,
            runner: payload.host.name(),
            host: &self.machine,
            own_directory: self.own_directory.as_deref(),
            background: payload.is_in_background(),
            state: &[],
            can_ask: Box::new(|| self.surroundings.can_ask(payload.permission_mode.as_deref())),
            can_rewrite: payload.can_rewrite,
            veto: None,
            circumstances: Circumstances {
                raw: self.raw,
                session: payload.conversation.as_ref().map(|conversation| conversation.id.as_str()),
                ..Circumstances::default()
            },
        }
    }
}
