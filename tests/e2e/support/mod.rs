//! Starts the programs in a scratch folder, and looks at what they did.

mod dialogue;
mod ran;
mod scratch;
mod terminal;
mod tree;

use std::fs;
use std::time::{Duration, Instant};

pub use dialogue::Dialogue;
pub use ran::{Ran, feed, json_lines};
pub use scratch::Scratch;
pub use terminal::Terminal;
pub use tree::{Tree, tick};

pub const PLANLINT: &str = env!("CARGO_BIN_EXE_planlint");
pub const PLANLINT_SH: &str = env!("CARGO_BIN_EXE_planlint-sh");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process whose id is in `text` runs. One that waits to be reaped does not.
pub fn is_running(text: &str) -> bool {
    let pid: u32 = text.trim().parse().unwrap();
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|status| !status.contains(") Z "))
}
