//! The modes that stand between a model and its executor.

pub mod approver;
pub mod audit;
mod audit_secrets;
mod audit_secrets_nested;
pub mod batch;
mod carried;
pub mod filter;
mod filter_pieces;
pub mod guard;
pub mod hook;
pub mod local;
pub mod log;
pub mod mcp;
mod outcome;
pub mod run;
pub mod shell;
pub mod state;
pub mod wording;

/// The exit status of `run` and `planlint-sh` when nothing ran. A shell uses it for what cannot be executed.
pub const REFUSED: u8 = 126;
