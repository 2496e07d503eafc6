//! Bounds on the work of following a plan. `docs/limits.md` lists them.

use crate::model::Value;

/// Work in one pass: this much, and some more for each byte of the plan, up to `MOST_WORK`.
/// One unit is a command, a word, a copied table entry or `BYTES_PER_WORK` copied bytes.
pub const WORK: usize = 300_000;
pub const WORK_PER_BYTE: usize = 8;
/// A function's text is followed anew for each call, so a script with many takes far more than its length shows.
pub const WORK_PER_FUNCTION: usize = 80_000;
pub const MOST_WORK: usize = 3_000_000;
pub const BYTES_PER_WORK: usize = 64;
/// Work in one pass for all the scripts and tasks that are read from files.
pub const FILE_WORK: usize = 300_000;
/// Calls in one pass.
pub const CALLS: usize = 250_000;
/// Shells, functions, wrappers and compound commands inside one another.
pub const DEPTH: usize = 64;
/// Words from one brace expansion.
pub const BRACE_WORDS: usize = 4096;
/// Bytes in one value.
pub const VALUE_BYTES: usize = 4 << 20;
/// Values that one variable may have before it counts as unknown.
pub const CHOICES: usize = 8;
/// Combinations of such values that one command is checked with.
pub const COMBINATIONS: usize = 64;
/// Entries of each kind that a session remembers.
pub const REMEMBERED: usize = 256;
/// Bytes of one remembered value or file.
pub const REMEMBERED_BYTES: usize = 16 << 10;
/// Bytes of all remembered files.
pub const REMEMBERED_FILE_BYTES: usize = 1 << 20;
/// Lines that `read` and `mapfile` tell apart.
pub const LINES_READ: usize = 1024;

/// The work of copying these texts.
pub fn weight<'a>(texts: impl IntoIterator<Item = &'a Value>) -> usize {
    texts.into_iter().map(|text| BYTES_PER_WORK / 2 + text.len()).sum::<usize>() / BYTES_PER_WORK
}
