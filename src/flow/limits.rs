//! Bounds on the work of following a plan. `docs/limits.md` lists them.

/// Commands, words and copied table entries in one pass, beyond what the size of the plan allows.
pub const WORK: usize = 300_000;
pub const WORK_PER_BYTE: usize = 4;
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
