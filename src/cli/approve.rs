//! `planlint approve`.

use std::process::ExitCode;

use clap::Args;

use super::{Failure, configure, print};
use crate::config::{Flags, Mode};
use crate::machine::lineage;
use crate::proxy::state::{Scope, Store};
use crate::proxy::wording;

#[derive(Args, Debug)]
pub struct ApproveArgs {
    /// The id that the refusal printed
    id: String,
    /// Allow the command for the rest of the conversation that it came from
    #[arg(long, alias = "session")]
    conversation: bool,
    /// Only show the command
    #[arg(long, conflicts_with = "conversation")]
    show: bool,
}

pub fn run(args: &ApproveArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    if lineage::is_inside_checked_command() {
        return Err("a checked command cannot give approvals; a person must, from their own terminal"
            .to_owned()
            .into());
    }
    let proxy = configure(flags, Mode::Guarding)?.proxy;
    let store = Store::open(proxy.session_lifetime)?;
    let request = store.pending(&args.id)?;
    print(wording::subject(&request.subject))?;
    if args.show {
        Ok(ExitCode::SUCCESS)
    } else if args.conversation {
        store.grant(&args.id, &request, Scope::Conversation)?;
        print("Approved for the rest of its conversation, in that directory.\n")
    } else {
        store.grant(&args.id, &request, Scope::Once)?;
        let lifetime = humantime::format_duration(proxy.approval_lifetime);
        print(format!("Approved once, in that directory, for the next {lifetime}.\n"))
    }
}
