//! `planlint mcp`.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, tell_of_ignored_keys};
use crate::config::Flags;
use crate::machine::Machine;
use crate::model::{Executor, Host};
use crate::proxy::guard::{Guard, Post};
use crate::proxy::local::Local;
use crate::proxy::mcp;

#[derive(Args, Debug)]
pub struct McpArgs {
    /// The server runs commands on this machine, in this directory: use its facts
    #[arg(long)]
    local: bool,
    /// The server's command and its arguments
    #[arg(last = true, required = true, value_name = "SERVER")]
    server: Vec<OsString>,
}

pub fn run(args: &McpArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    let machine = Machine::here()?;
    let executor = flags.executor.unwrap_or(Executor::Stateless);
    let guard = Guard::load(
        flags,
        &Post { mode: mcp::MODE, directory: machine.directory(), executor, on_this_machine: args.local },
    )?;
    tell_of_ignored_keys(&guard.configuration);
    let local = args.local.then(Local::here).transpose()?;
    Ok(mcp::serve(&guard, machine, local, &args.server)?.into())
}
