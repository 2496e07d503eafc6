//! Asks the team's own program for an approval, so that the answer can come from a chat or a ticket.

use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::audit_secrets::Secrets;
use super::state::Subject;
use crate::config::Approver;
use crate::machine::account;
use crate::machine::files::read_at_most;
use crate::model::{Report, Risk};
use crate::report::json;

const SCHEMA: u32 = 1;
const MAX_ANSWER_BYTES: u64 = 64 << 10;
const POLL: Duration = Duration::from_millis(10);

/// The outcome of asking for an approval.
#[derive(Debug)]
pub enum Answer {
    /// With who gave it.
    Yes(String),
    No(String),
    /// With the cause, if somebody was asked.
    None(Option<String>),
}

#[derive(Serialize)]
struct Request<'a> {
    schema: u32,
    user: String,
    host: String,
    session: Option<&'a str>,
    #[serde(flatten)]
    subject: &'a Subject,
    risk_level: Risk,
    target_sets: &'a std::collections::BTreeSet<String>,
    /// For people, and with secrets left out.
    text: String,
    timeout_seconds: f64,
}

#[derive(Deserialize)]
struct Reply {
    approved: bool,
    by: Option<String>,
}

pub fn ask(approver: &Approver, limit: Duration, subject: &Subject, report: &Report, session: Option<&str>) -> Answer {
    let secrets = Secrets::of(subject.commands.iter(), None, &report.grounds.secrets);
    let request = Request {
        schema: SCHEMA,
        user: account::user(),
        host: account::host_name(),
        session,
        subject,
        risk_level: report.risk_level,
        target_sets: &report.grounds.sets,
        text: secrets.redact(&super::wording::subject(subject)),
        timeout_seconds: limit.as_secs_f64(),
    };
    let program = approver.program.display();
    let reply = exchange(approver, limit, &request).and_then(|text| match text.trim().to_ascii_lowercase().as_str() {
        word @ ("yes" | "no") => Ok(Reply { approved: word == "yes", by: None }),
        _ if !text.trim_start().starts_with('{') => Err(io::Error::other("it printed neither yes nor no")),
        _ => serde_json::from_str(&text).map_err(io::Error::other),
    });
    match reply {
        Ok(Reply { approved, by }) => {
            let by = by.unwrap_or_else(|| program.to_string());
            if approved { Answer::Yes(by) } else { Answer::No(by) }
        }
        Err(error) => Answer::None(Some(format!("The approver gave no answer: {error}."))),
    }
}

/// Files take the place of pipes, so that a program that reads nothing or leaves a child cannot stall this one.
fn exchange(approver: &Approver, limit: Duration, request: &Request<'_>) -> io::Result<String> {
    let (mut input, mut output) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut line = Vec::new();
    json::push_line(&mut line, request)?;
    io::Write::write_all(&mut input, &line)?;
    input.rewind()?;
    let mut command = Command::new(&approver.program);
    command.args(&approver.arguments).current_dir(&approver.directory).process_group(0);
    let mut child = command.stdin(input).stdout(output.try_clone()?).stderr(Stdio::null()).spawn()?;
    let started = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() >= limit {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
            child.wait()?;
            return Err(io::Error::other(format!("{} have passed", humantime::format_duration(limit))));
        }
        std::thread::sleep(POLL);
    };
    if !status.success() {
        return Err(io::Error::other(format!("it failed ({status})")));
    }
    output.rewind()?;
    Ok(String::from_utf8_lossy(&read_at_most(output, MAX_ANSWER_BYTES)?).trim_start_matches('\u{FEFF}').to_owned())
}
