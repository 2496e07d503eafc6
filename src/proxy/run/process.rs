//! Runs one step as a process group, which ends as a whole on a time limit or an interruption.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long a step has to clean up before it is killed.
pub const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this status, which is 128 plus the number of a fatal signal.
    Exited(i32),
    TimedOut,
    /// planlint got this signal.
    Interrupted(i32),
    /// It tried to read from the terminal, where it would have waited for ever.
    WantedTerminal,
}

impl Ending {
    /// The status that a shell, or `timeout`, would report.
    pub fn status(self) -> i32 {
        match self {
            Self::Exited(status) => status,
            Self::TimedOut => 124,
            Self::Interrupted(signal) => 128 + signal,
            Self::WantedTerminal => 1,
        }
    }
}

/// Receives this process's signals from the moment that it is made.
pub struct Supervisor {
    signals: Receiver<i32>,
}

impl Supervisor {
    pub fn new() -> io::Result<Self> {
        let mut caught = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        let (sender, signals) = mpsc::channel();
        thread::Builder::new().spawn(move || caught.forever().try_for_each(|signal| sender.send(signal)))?;
        Ok(Self { signals })
    }

    /// What a step leaves in the background lives on if the step ends by itself.
    pub fn run(&self, command: &mut Command, limit: Duration) -> io::Result<Ending> {
        if let Some(signal) = self.signals.try_iter().find(|&signal| signal != SIGCHLD) {
            return Ok(Ending::Interrupted(signal));
        }
        let started = Instant::now();
        // The child is kept to the end, because it holds a remote step's stdin open.
        let child = command.process_group(0).spawn()?;
        let group = Pid::from_child(&child);
        let (ending, signal) = loop {
            if let Some((_, status)) = process::waitpid(Some(group), WaitOptions::NOHANG | WaitOptions::UNTRACED)? {
                if let Some(code) = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal)) {
                    return Ok(Ending::Exited(code));
                }
                if [Signal::TTIN, Signal::TTOU].iter().any(|stop| status.stopping_signal() == Some(stop.as_raw())) {
                    break (Ending::WantedTerminal, Signal::TERM);
                }
            }
            match self.signals.recv_timeout(limit.saturating_sub(started.elapsed())) {
                Ok(SIGCHLD) => {}
                Ok(SIGINT) => break (Ending::Interrupted(SIGINT), Signal::INT),
                Ok(signal) => break (Ending::Interrupted(signal), Signal::TERM),
                Err(_) => break (Ending::TimedOut, Signal::TERM),
            }
        };
        end_group(group, signal);
        Ok(ending)
    }
}

/// Sending fails only when nothing is left that this user may signal, so errors are ignored.
fn end_group(group: Pid, signal: Signal) {
    let _ = process::kill_process_group(group, signal);
    let _ = process::kill_process_group(group, Signal::CONT);
    let asked = Instant::now();
    while asked.elapsed() < GRACE {
        let _ = process::waitpid(Some(group), WaitOptions::NOHANG);
        if process::test_kill_process_group(group).is_err() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    let _ = process::kill_process_group(group, Signal::KILL);
}
