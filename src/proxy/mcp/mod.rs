//! `planlint mcp`: starts a server that speaks MCP on stdio, and stands between it and its client.
//!
//! One thread decides everything, in the order of arrival. The others only move bytes.

mod call;
mod judge;
pub(crate) mod lines;
pub(crate) mod message;
mod relay;

use std::ffi::OsString;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use judge::Judge;
use lines::Line;
use relay::Relay;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::guard::Guard;
use super::local::Local;
use crate::machine::{Machine, lineage};

/// Its name in the audit log.
pub const MODE: &str = "mcp";
/// How long the server has to end by itself, and then after `TERM`.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(200);
/// What may wait for a server that has stopped reading.
const MAX_UNSENT_BYTES: usize = 128 << 20;

enum Event {
    Client(Line),
    ClientClosed,
    Server(Line),
    ServerClosed,
    /// It no longer takes input.
    ServerDeaf,
    ServerExited(io::Result<ExitStatus>),
}

/// Relays until the server has ended, and gives the status to exit with.
pub fn serve(guard: &Guard, machine: Machine, local: Option<Local>, server: &[OsString]) -> Result<u8, String> {
    let (program, arguments) = server.split_first().ok_or("give the server's command after `--`")?;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM]).map_err(|error| error.to_string())?;
    lineage::mark_as_checked();
    let started = Command::new(program).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = started.map_err(|error| format!("cannot start the server {}: {error}", program.display()))?;
    let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or("the server has no pipes")?;
    let id = Pid::from_child(&child);

    let (sender, events) = mpsc::sync_channel(2);
    read_lines(io::stdin(), sender.clone(), Event::Client, Event::ClientClosed);
    read_lines(output, sender.clone(), Event::Server, Event::ServerClosed);
    let unsent = Arc::new(AtomicUsize::new(0));
    let mut to_server = Some(write_lines(input, Arc::clone(&unsent), sender.clone()));
    thread::spawn(move || sender.send(Event::ServerExited(child.wait())).ok());
    // The deciding thread may be stuck on a client that does not read.
    thread::spawn(move || {
        let signal = signals.forever().next().unwrap_or(SIGTERM);
        end(id);
        std::process::exit(128 + signal);
    });

    let mut relay = Relay::new(Judge::new(guard, machine, local, program));
    let (mut status, mut is_closed, mut is_ending) = (None, false, false);
    // Since when nothing more is expected of the server.
    let mut finished: Option<Instant> = None;
    loop {
        match events.recv_timeout(TICK) {
            Ok(Event::Client(line)) => relay.take_from_client(line, unsent.load(Ordering::Relaxed) > MAX_UNSENT_BYTES),
            Ok(Event::Server(line)) => relay.take_from_server(line),
            Ok(Event::ClientClosed) => to_server = None,
            Ok(Event::ServerDeaf) => drop(finished.get_or_insert_with(Instant::now)),
            Ok(Event::ServerClosed) => is_closed = true,
            Ok(Event::ServerExited(exited)) => status = Some(exited),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        relay.expire_questions();
        for line in relay.for_server.drain(..) {
            unsent.fetch_add(line.len(), Ordering::Relaxed);
            to_server.as_ref().and_then(|server| server.send(line).ok());
        }
        let is_heard = flush(&mut relay);
        if !is_heard || is_closed || status.is_some() || (to_server.is_none() && relay.is_idle()) {
            finished.get_or_insert_with(Instant::now);
            to_server = None;
        }
        let is_overdue = finished.is_some_and(|since| since.elapsed() > GRACE);
        // A process that the server left behind may hold its output open.
        if status.is_some() && (is_closed || is_overdue) {
            break;
        }
        if is_overdue && !std::mem::replace(&mut is_ending, true) {
            thread::spawn(move || end(id));
        }
    }
    let status = status.ok_or("the server was lost")?.map_err(|error| error.to_string())?;
    let was_idle = relay.is_idle();
    relay.fail_all(&format!("the server ended ({status}) before it answered"));
    flush(&mut relay);
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| u8::try_from(code).ok());
    Ok(code.unwrap_or(1).max(u8::from(!was_idle)))
}

/// Whether the client still reads.
fn flush(relay: &mut Relay<'_>) -> bool {
    let mut out = io::stdout().lock();
    relay.for_client.drain(..).try_for_each(|line| out.write_all(&line)).and_then(|()| out.flush()).is_ok()
}

fn end(server: Pid) {
    kill_process(server, Signal::TERM).ok();
    thread::sleep(GRACE);
    kill_process(server, Signal::KILL).ok();
}

fn read_lines(source: impl Read + Send + 'static, events: SyncSender<Event>, wrap: fn(Line) -> Event, last: Event) {
    thread::spawn(move || {
        let mut source = BufReader::with_capacity(64 << 10, source);
        let lines = std::iter::from_fn(|| lines::read(&mut source).ok().flatten());
        lines.map(wrap).chain([last]).try_for_each(|event| events.send(event).ok())
    });
}

/// Dropping the sender closes `server` once all is written.
fn write_lines(
    mut server: impl Write + Send + 'static,
    unsent: Arc<AtomicUsize>,
    events: SyncSender<Event>,
) -> Sender<Vec<u8>> {
    let (sender, lines) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || {
        for line in lines {
            if server.write_all(&line).is_err() {
                return drop(events.send(Event::ServerDeaf));
            }
            unsent.fetch_sub(line.len(), Ordering::Relaxed);
        }
    });
    sender
}
