//! Processes, told apart from later ones that get the same id.

use std::fs;

use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub id: u32,
    /// `None` where there is no `/proc`.
    started: Option<u64>,
}

/// What Linux says of a process.
pub struct Status {
    pub id: u32,
    pub name: String,
    pub parent: u32,
    /// In clock ticks since the boot.
    pub started: u64,
    has_ended: bool,
}

impl Status {
    pub fn of(id: u32) -> Option<Self> {
        let text = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, fields) = text.split_once('(')?.1.rsplit_once(')')?;
        let mut fields = fields.split_whitespace();
        let (state, parent, started) = (fields.next()?, fields.next()?.parse().ok()?, fields.nth(17)?.parse().ok()?);
        Some(Self { id, name: name.to_owned(), parent, started, has_ended: state == "Z" })
    }

    pub fn arguments(&self) -> Vec<String> {
        let line = fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default();
        String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
    }
}

/// This process's parent, and then each one's.
pub fn ancestors() -> impl Iterator<Item = Status> {
    const MOST: usize = 16;
    std::iter::successors(Status::of(std::os::unix::process::parent_id()), |child| Status::of(child.parent)).take(MOST)
}

impl Process {
    pub fn with_id(id: u32) -> Self {
        Self { id, started: Status::of(id).map(|status| status.started) }
    }

    pub fn is_running(&self) -> bool {
        match Status::of(self.id) {
            Some(status) => Some(status.started) == self.started && !status.has_ended,
            None => i32::try_from(self.id).ok().and_then(Pid::from_raw).is_some_and(|id| test_kill_process(id).is_ok()),
        }
    }
}
