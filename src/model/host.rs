//! Facts about the machine that will run a plan, for the modes that run on it.

use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use super::{Holdings, Look, Value};

/// Read-only answers. No method starts a process or uses the network.
pub trait Host {
    /// The absolute directory in which a step starts.
    fn directory(&self) -> &Value;
    fn home(&self) -> Option<&Value>;
    /// A variable of the environment that a step starts with, if that is known.
    fn variable(&self, name: &str) -> Option<Value>;
    /// Whether anything is at this absolute path, a dangling link included. True when in doubt.
    fn exists(&self, path: &Path) -> bool;
    /// The path with symbolic links resolved, if it exists.
    fn real_path(&self, path: &Path) -> Option<Value>;
    /// The text of a small regular file.
    fn read(&self, path: &Path) -> Option<Value>;
    /// The first bytes of a regular file of any size, as text.
    fn start_of(&self, path: &Path) -> Option<Value>;
    /// What is at this absolute path, which may hold globs and `FOUND`. `None` where that cannot be told.
    fn holdings(&self, path: &str, look: Look) -> Option<Rc<Holdings>>;
    /// Says that the conversation was under way at `time`. What was made since the earliest such time is new.
    fn note_conversation(&self, time: SystemTime);
    /// Whether `program` is on `PATH`.
    fn has_program(&self, program: &str) -> bool;
    /// Whether the pip on `PATH` belongs to an externally managed Python (PEP 668).
    fn pip_is_managed(&self) -> bool;
    fn is_root(&self) -> bool;
    /// Whether the caller may be sending data to a step's stdin, as through a pipe or an SSH channel.
    fn feeds_input(&self) -> bool;
    /// Whether a step's stdin is at its end from the start, so that nothing waits for it.
    fn has_no_input(&self) -> bool;
    /// Whether the executor matches rules against each command's first words, so that state is best set in front.
    fn matches_text(&self) -> bool;
    /// Whether a step's output goes to a terminal.
    fn has_terminal(&self) -> bool;
}
