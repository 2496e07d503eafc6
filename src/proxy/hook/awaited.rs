//! Calls that a hook has let by. Their state counts once the host tells how they ended.

use serde_json::{Map, Value};

use super::{Agent, Call};
use crate::checks::lost_state::excerpt;
use crate::interp::Memory;
use crate::machine::Machine;
use crate::proxy::audit::sha256;
use crate::proxy::guard::Attempt;
use crate::proxy::outcome::Outcome;
use crate::proxy::state::{Awaited, Pending, Session};

/// Calls that the host refused after the hook never end, so the oldest makes room.
const MOST_AWAITED: usize = 32;

/// Gemini CLI and Copilot CLI give a call no id, and tell after it with which input it ran.
fn key(call: &Call<'_>, input: &Map<String, Value>) -> String {
    let words = ["command", "dir_path"].map(|key| input.get(key).and_then(Value::as_str).unwrap_or_default());
    call.payload.id.clone().unwrap_or_else(|| sha256(words.join("\0").as_bytes()))
}

/// Takes in what does not hang on the call's outcome, and gives what it takes to add the rest.
pub fn take_in(
    call: &Call<'_>,
    session: &mut Session<'_>,
    attempt: &Attempt<'_>,
    foreseen: Memory,
    is_asked: bool,
) -> Option<Pending> {
    let memory = session.memory_mut();
    if !is_asked && !memory.has_state() && !foreseen.has_state() {
        *memory = foreseen;
        return None;
    }
    let sets_state = foreseen.has_gained_state(memory);
    if !is_asked {
        memory.world = foreseen.world;
    }
    Some(Pending {
        command: attempt.command.to_owned(),
        start: call.start().to_owned(),
        own_directory: call.own_directory.clone(),
        background: attempt.background,
        is_asked,
        is_untold: sets_state,
    })
}

pub fn await_call(
    call: &Call<'_>,
    session: &mut Session<'_>,
    input: &Map<String, Value>,
    pending: Option<Pending>,
    notes: &[String],
) {
    // Before a tool runs, Gemini CLI shows a note only to the user.
    let note = (call.payload.host == Agent::Gemini && !notes.is_empty()).then(|| notes.join("\n"));
    let (key, awaited) = (key(call, input), &mut session.calls().awaited);
    awaited.retain(|earlier| earlier.key != key);
    if pending.is_some() || note.is_some() {
        awaited.drain(..awaited.len().saturating_sub(MOST_AWAITED - 1));
        awaited.push(Awaited { key, original_key: self::key(call, &call.payload.input), pending, note });
    }
}

/// Learns how the call ended, and gives the note that waits for its result.
pub fn finish(call: &Call<'_>, session: &mut Session<'_>, outcome: Outcome) -> Option<String> {
    let (key, awaited) = (key(call, &call.payload.input), &mut session.calls().awaited);
    let Awaited { pending, note, .. } = {
        let by_original = || awaited.iter().position(|awaited| awaited.original_key == key);
        let position = awaited.iter().position(|awaited| awaited.key == key).or_else(by_original)?;
        awaited.remove(position)
    };
    if let Some(pending) = pending {
        settle(call, session, &pending, outcome);
    }
    note
}

/// For a hook that is not called after a tool: the calls before have run, unless the host asked about them.
pub fn finish_all(call: &Call<'_>, session: &mut Session<'_>) {
    let awaited = &mut session.calls().awaited;
    let pending: Vec<Pending> = awaited.iter_mut().filter_map(|awaited| awaited.pending.take()).collect();
    awaited.retain(|awaited| awaited.note.is_some());
    pending.iter().filter(|it| !it.is_asked).for_each(|it| settle(call, session, it, Outcome::Unknown));
}

/// Other calls may have ended meanwhile, so the command is followed again from the state as it now is.
fn settle(call: &Call<'_>, session: &mut Session<'_>, pending: &Pending, outcome: Outcome) {
    let machine = Machine::at(pending.start.clone());
    let (own_directory, background) = (pending.own_directory.as_deref(), pending.background);
    let attempt = Attempt { host: &machine, own_directory, background, ..call.attempt(&pending.command) };
    let checked = call.guard.check(&attempt, Some(session)).checked;
    let Some(foreseen) = checked.outcome.memory else { return };
    let mut memory = outcome.memory(session.memory(), *foreseen, &checked.outcome.report);
    if !pending.is_asked {
        memory.world = std::mem::take(&mut session.memory_mut().world);
    }
    *session.memory_mut() = memory;
}

/// Tells once of each call whose state is missing because it is still running, or was refused after the hook.
pub fn unfinished(session: &mut Session<'_>) -> Vec<String> {
    let pending = session.calls().awaited.iter_mut().filter_map(|awaited| awaited.pending.as_mut());
    let untold = pending.filter_map(|pending| std::mem::take(&mut pending.is_untold).then_some(&pending.command));
    untold
        .map(|command| {
            format!(
                "planlint: `{}` has not been seen to end, so this command runs without what it sets.",
                excerpt(command)
            )
        })
        .collect()
}

/// Leaves the session only what it knows of files and processes, and gives the rest.
pub fn set_state_aside(session: &mut Session<'_>) -> Memory {
    let mut state = std::mem::take(session.memory_mut());
    session.memory_mut().world = std::mem::take(&mut state.world);
    state
}

pub fn restore_state(session: &mut Session<'_>, mut state: Memory) {
    state.world = std::mem::take(&mut session.memory_mut().world);
    *session.memory_mut() = state;
}
