//! `run`, `planlint-sh`, the hooks and approvals, through the real programs.
//!
//! Every command that should be refused names a stand-in program or a scratch folder, so that it does no harm
//! if the guard is broken.

mod approvals;
mod hooks;
mod install;
mod run;
mod scratch;
mod shell;
mod terminal;
