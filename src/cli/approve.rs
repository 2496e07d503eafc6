//! `planlint approve`.

use std::process::ExitCode;
use std::time::Duration;

use clap::Args;
use serde::Serialize;

use super::{Failure, configure, print};
use crate::config::{Flags, Mode};
use crate::machine::{account, lineage};
use crate::proxy::state::{Scope, Store, Subject};
use crate::proxy::wording;
use crate::report::{Format, json};

const SCHEMA: u32 = 1;

#[derive(Args, Debug)]
pub struct ApproveArgs {
    /// The id that the refusal printed
    #[arg(required_unless_present = "list")]
    id: Option<String>,

    /// Show every command that waits, and approve none
    #[arg(long, conflicts_with_all = ["id", "conversation", "show", "by"])]
    list: bool,

    /// Allow the command for the rest of the conversation that it came from
    #[arg(long, alias = "session")]
    conversation: bool,

    /// Only show the command
    #[arg(long, conflicts_with = "conversation")]
    show: bool,

    /// Name the person whose answer this passes on, for the audit log
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

#[derive(Serialize)]
struct Shown<'a> {
    schema: u32,
    id: &'a str,
    #[serde(flatten)]
    subject: &'a Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    age_seconds: Option<u64>,
    /// `once` or `conversation`.
    approved: Option<&'a str>,
}

pub fn run(args: &ApproveArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    if lineage::is_inside_checked_command() {
        return Err("a checked command cannot give approvals; a person must, from their own terminal"
            .to_owned()
            .into());
    }
    let proxy = configure(flags, Mode::Guarding)?.proxy;
    let (store, is_json) = (Store::open(proxy.session_lifetime)?, flags.format == Some(Format::Json));
    let Some(id) = &args.id else { return list(&store, is_json) };
    let request = store.pending(id)?;
    if !is_json {
        print(wording::subject(&request.subject))?;
    }
    let user = std::env::var("SUDO_USER").unwrap_or_else(|_| account::user());
    let by = args.by.as_ref().map_or(user.clone(), |name| format!("{name} (through {user})"));
    let (approved, message) = if args.show {
        (None, String::new())
    } else if args.conversation {
        store.grant(id, &request, Scope::Conversation, &by)?;
        (Some("conversation"), "Approved for the rest of its conversation, in that directory.\n".to_owned())
    } else {
        store.grant(id, &request, Scope::Once, &by)?;
        let lifetime = humantime::format_duration(proxy.approval_lifetime);
        (Some("once"), format!("Approved once, in that directory, for the next {lifetime}.\n"))
    };
    let mut line = Vec::new();
    json::push_line(&mut line, &Shown { schema: SCHEMA, id, subject: &request.subject, age_seconds: None, approved })?;
    print(if is_json { line } else { message.into() })
}

fn list(store: &Store, is_json: bool) -> Result<ExitCode, Failure> {
    let mut output = Vec::new();
    for (id, request, age) in &store.waiting()? {
        let (subject, seconds) = (&request.subject, age.as_secs());
        if is_json {
            let shown = Shown { schema: SCHEMA, id, subject, age_seconds: Some(seconds), approved: None };
            json::push_line(&mut output, &shown)?;
        } else {
            let (gap, age) =
                (if output.is_empty() { "" } else { "\n" }, humantime::format_duration(Duration::from_secs(seconds)));
            output.extend(format!("{gap}Id:        {id}, asked {age} ago\n{}", wording::subject(subject)).bytes());
        }
    }
    print(if output.is_empty() && !is_json { "Nothing waits for approval.\n".into() } else { output })
}
