//! `planlint-sh --keep-state`: takes in the report of a shell that is ending.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::place::Place;
use super::report::{self, Snapshot};
use super::state::{Content, Loss, Name, Piece, Running, State};
use super::{descriptors, now};
use crate::machine::files::read_at_most;
use crate::machine::process::Process;
use crate::model::LOG_VARIABLE;
use crate::model::value::is_identifier;
use crate::proxy::state::Store;
use crate::syntax::{self, CommandKind};

pub const OPTION: &str = "--keep-state";
const MAX_REPORT_BYTES: u64 = 64 << 20;
/// The state travels in the next shell's environment, which the system limits.
const MAX_STATE_BYTES: usize = 768 << 10;
const MOST_JOBS: usize = 64;
/// Scripts open with these, and a command that does is not speaking for later ones.
const SCRIPT_OPTIONS: [&str; 7] = ["errexit", "errtrace", "functrace", "nounset", "pipefail", "verbose", "xtrace"];
/// These would fire at the end of each command, or in the text around it.
pub const UNKEPT_TRAPS: [&str; 4] = ["EXIT", "0", "DEBUG", "RETURN"];

/// `words` are the state folder, the session's key, the ticket and the command's exit status.
pub fn keep(words: &[std::ffi::OsString]) -> Result<(), String> {
    let [folder, key, ticket, status] = words else { return Err(format!("{OPTION} is for planlint-sh's own use")) };
    let (key, ticket) = (key.to_string_lossy(), ticket.to_string_lossy());
    // The command may have limited the size of files, which is an error to tell of and no reason to die.
    signal_hook::flag::register(libc::SIGXFSZ, Arc::default()).ok();
    let report = read_at_most(io::stdin().lock(), MAX_REPORT_BYTES).map_err(|error| error.to_string())?;
    let snapshots = <[Snapshot; 2]>::try_from(report::read(&report, &ticket));
    let [before, after] = snapshots.map_err(|_| "the shell's report cannot be read")?;

    let store = Store::open_at(PathBuf::from(folder), Duration::MAX)?;
    let mut session = store.session_with_key(&key)?;
    let mut state: State = session.shell_state().map_err(|lapse| lapse.to_string())?;
    let position = state.running.iter().position(|running| running.ticket == ticket).ok_or("no command awaits it")?;
    let running = state.running.remove(position);
    take_in(&mut state, &running, &before, after);
    session.keep_shell_state(Some(&state).filter(|state| !state.is_empty()))?;
    session.trail().status = status.to_str().and_then(|status| status.parse().ok());
    session.save()
}

/// Only what the command changed is taken, so commands that ran side by side do not undo one another.
fn take_in(state: &mut State, running: &Running, before: &Snapshot, mut after: Snapshot) {
    if running.has_log
        && let Some(Piece::Variable { content: Content::Text(log), .. }) =
            after.pieces.remove(&Name::Variable(LOG_VARIABLE.to_owned()))
    {
        state.logs.extend(String::from_utf8(log));
        state.logs.drain(..state.logs.len().saturating_sub(MOST_JOBS));
    }
    let mut loss = Loss { cause: format!("`{}` left state that cannot be kept", running.excerpt), ..Loss::default() };
    let mut room = MAX_STATE_BYTES.saturating_sub(state.pieces().map(|(_, piece)| piece.size()).sum());
    for name in before.pieces.keys().chain(after.pieces.keys()).collect::<BTreeSet<_>>() {
        let piece = after.pieces.get(name);
        if before.pieces.get(name) == piece || (!running.keeps_settings && is_for_one_command(name, piece)) {
            continue;
        }
        match name {
            Name::Variable(name) if after.is_in_function => {
                loss.names.insert(name.clone());
                continue;
            }
            Name::Arguments if after.is_in_function => continue,
            _ => {}
        }
        room += state.changes.remove(name).flatten().map_or(0, |old| old.size());
        let left = room.checked_sub(piece.map_or(0, Piece::size));
        match (left.filter(|_| piece.is_none_or(|piece| can_be_restored(name, piece))), name) {
            (Some(left), _) => {
                room = left;
                state.changes.insert(name.clone(), piece.cloned());
                if let (Some(earlier), Name::Variable(name) | Name::Function(name)) = (&mut state.loss, name) {
                    earlier.names.remove(name);
                }
            }
            (None, Name::Variable(name) | Name::Function(name) | Name::Alias(name)) => {
                loss.names.insert(name.clone());
            }
            (None, Name::Trap(signal)) => drop(loss.names.insert(format!("trap {signal}"))),
            (None, _) => loss.is_open = true,
        }
    }
    for &number in running.descriptors.iter().filter(|number| **number > 2 || running.keeps_settings) {
        state.changes.remove(&Name::Descriptor(number));
        match descriptors::output(running.shell.id, number, &running.streams) {
            Some(descriptors::Output::Stream(stream)) if stream == number => {}
            Some(descriptors::Output::Closed) if number > 2 => {}
            Some(output) => drop(state.changes.insert(Name::Descriptor(number), Some(Piece::Output(output)))),
            None => drop(loss.names.insert(format!("descriptor {number}"))),
        }
    }
    let way = |shell: &Snapshot| (shell.directory.clone(), shell.previous_directory.clone(), shell.stack.clone());
    if running.keeps_directory && way(before) != way(&after) {
        state.place = place(&after, running);
        loss.directory = state.place.is_none();
        state.loss.iter_mut().for_each(|earlier| earlier.directory = false);
    }
    if running.keeps_clock {
        state.clock = after.seconds.map(|seconds| now().saturating_sub(seconds));
    }
    for id in after.jobs {
        state.jobs.retain(|job| job.id != id);
        state.jobs.push(Process::with_id(id));
    }
    state.jobs.drain(..state.jobs.len().saturating_sub(MOST_JOBS));
    if loss.directory || loss.is_open || !loss.names.is_empty() {
        state.lose(loss);
    }
}

fn is_for_one_command(name: &Name, piece: Option<&Piece>) -> bool {
    match name {
        Name::Option(name) => SCRIPT_OPTIONS.contains(&name.as_str()) && piece == Some(&Piece::Switch(true)),
        Name::Trap(_) => piece.is_some(),
        _ => false,
    }
}

/// Whether setting it again runs nothing, and a later check can see all that it holds.
pub fn can_be_restored(name: &Name, piece: &Piece) -> bool {
    match (name, piece) {
        (Name::Function(name), Piece::Function { definition, .. }) => {
            !runs_unseen(name) && is_definition(name, definition)
        }
        (_, Piece::Variable { attributes, content: Content::Text(target) }) if attributes.contains('n') => {
            str::from_utf8(target).is_ok_and(is_identifier)
        }
        (_, Piece::Variable { attributes, content: Content::Array(items) }) if !attributes.contains('A') => {
            items.iter().all(|(index, _)| index.iter().all(u8::is_ascii_digit))
        }
        (Name::Trap(signal), _) => !UNKEPT_TRAPS.contains(&signal.as_str()),
        _ => true,
    }
}

/// Whether a function of this name would run where no later command shows a call of it.
pub fn runs_unseen(name: &str) -> bool {
    matches!(name, "command" | "command_not_found_handle") || name.starts_with(report::OWN_PREFIX)
}

fn is_definition(wanted: &str, text: &[u8]) -> bool {
    let Ok(script) = syntax::parse(&String::from_utf8_lossy(text)) else { return false };
    let mut commands = script.items.iter().flat_map(|item| &item.pipelines).flat_map(|pipeline| &pipeline.stages);
    // A check reads the body from the second line on.
    let body_start = text.iter().position(|byte| *byte == b'\n').map(|end| end + 1);
    let is_wanted = |kind: &CommandKind| matches!(kind, CommandKind::Function { name, body } if name == wanted && Some(body.span.start) == body_start);
    commands.next().is_some_and(|command| is_wanted(&command.kind)) && commands.next().is_none()
}

/// This process starts where the shell is.
fn place(shell: &Snapshot, running: &Running) -> Option<Place> {
    let text = |path: &Vec<u8>| String::from_utf8(path.clone()).ok();
    let mut place = Place::at(".", &text(&shell.directory)?, running.start.clone())?;
    place.previous = shell.previous_directory.as_ref().and_then(text);
    place.stack = shell.stack.iter().map(text).collect::<Option<_>>()?;
    Some(place)
}
