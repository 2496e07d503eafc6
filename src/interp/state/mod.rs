//! What outlasts a command: the shell, and what the plan has made.

pub mod captured;
pub mod memory;
pub mod modes;
mod outcome;
pub mod shell;
pub mod world;
