//! Where `exec` has pointed a shell's output, as `/proc` shows it.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Output {
    Closed,
    /// The caller's stdout or stderr.
    Stream(u32),
    /// Later commands append to it.
    File(String),
}

pub fn can_be_seen() -> bool {
    Path::new("/proc/self/fd").exists()
}

fn link(process: &str, descriptor: u32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{process}/fd/{descriptor}")).ok()?.to_string_lossy().into_owned())
}

/// This process's stdout and stderr.
pub fn streams() -> [String; 2] {
    [1, 2].map(|descriptor| link("self", descriptor).unwrap_or_default())
}

/// `None` for what cannot be opened again, such as a pipe or a deleted file.
pub fn output(process: u32, descriptor: u32, streams: &[String; 2]) -> Option<Output> {
    let Some(target) = link(&process.to_string(), descriptor) else { return Some(Output::Closed) };
    let is_stream = |number: &u32| target == streams[usize::from(*number == 2)];
    if let Some(number) = if descriptor == 2 { [2, 1] } else { [1, 2] }.into_iter().find(is_stream) {
        return Some(Output::Stream(number));
    }
    (target == "/dev/null" || Path::new(&target).is_file()).then_some(Output::File(target))
}
