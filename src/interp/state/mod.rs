//! What outlasts a command: the shell, and what the plan has made.

pub mod memory;
pub mod modes;
pub mod shell;
pub mod world;
