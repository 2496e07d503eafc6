//! Runs the commands of a plan that has been cleared, each in a new shell.

mod process;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use process::{Ending, GRACE, Supervisor};
use serde::Serialize;

use crate::machine::{facts, lineage, real_shell};
use crate::model::{Facts, Report, Shell};
use crate::report::{json, printable};
use crate::syntax::quote;

/// The `schema` of a step's result.
const SCHEMA: u32 = 1;

/// Where the steps run.
pub enum Site<'a> {
    Local { program: PathBuf },
    Remote { host: &'a str, ssh_config: Option<&'a Path> },
}

impl Site<'_> {
    pub fn facts(&self) -> Result<Facts, String> {
        facts::gather(match self {
            Self::Local { program } => {
                let mut command = Command::new(program);
                command.args(["-c", facts::SCRIPT]);
                command
            }
            Self::Remote { host, ssh_config } => ssh(host, *ssh_config, facts::SCRIPT),
        })
    }
}

pub struct Runner<'a> {
    pub site: Site<'a>,
    pub shell: Shell,
    pub limit: Duration,
    /// Gets a line of JSON for each step.
    pub results: Option<File>,
}

#[derive(Serialize)]
struct StepResult<'a> {
    schema: u32,
    /// Of the report's `commands`.
    index: usize,
    origins: &'a [usize],
    command: &'a str,
    status: &'static str,
    exit_code: Option<i32>,
    duration_ms: u128,
}

impl Runner<'_> {
    /// Stops at the first step that fails, and returns its status.
    pub fn run(mut self, report: &Report) -> io::Result<i32> {
        let supervisor = Supervisor::new()?;
        lineage::mark_as_checked();
        let total = report.commands.len();
        let mut status = 0;
        for (index, command) in report.commands.iter().enumerate() {
            let origins = report.origins.get(index).map(Vec::as_slice).unwrap_or_default();
            let mut result = StepResult {
                schema: SCHEMA,
                index,
                origins,
                command,
                status: "skipped",
                exit_code: None,
                duration_ms: 0,
            };
            if status == 0 {
                let number = index + 1;
                progress(format_args!("[{number}/{total}] {}", printable(command)));
                let started = Instant::now();
                let ending = supervisor.run(&mut self.command(command), self.limit);
                let ending = ending.map_err(|error| io::Error::other(format!("cannot run step {number}: {error}")))?;
                status = ending.status();
                (result.status, result.exit_code) = (label(ending), Some(status));
                result.duration_ms = started.elapsed().as_millis();
                if status != 0 {
                    progress(format_args!("planlint: step {number} of {total} {}", self.describe(ending)));
                }
            }
            if let Some(file) = &mut self.results {
                let mut line = Vec::new();
                json::push_line(&mut line, &result)?;
                file.write_all(&line).map_err(|error| io::Error::other(format!("cannot write a result: {error}")))?;
            }
        }
        if status == 0 {
            progress(format_args!("planlint: {total} of {total} steps succeeded"));
        }
        Ok(status)
    }

    fn command(&self, step: &str) -> Command {
        let shell = real_shell::name(self.shell);
        match &self.site {
            Site::Local { program } => {
                let mut command = Command::new(program);
                command.arg0(shell).args(["-c", "--", step]).stdin(Stdio::null());
                command
            }
            Site::Remote { host, ssh_config } => {
                let mut command = ssh(host, *ssh_config, &supervised(shell, step));
                command.stdin(Stdio::piped());
                command
            }
        }
    }

    fn describe(&self, ending: Ending) -> String {
        match ending {
            Ending::Exited(255) if matches!(self.site, Site::Remote { .. }) => {
                "or ssh failed with status 255".to_owned()
            }
            Ending::Exited(status) => format!("failed with status {status}"),
            Ending::TimedOut => format!("timed out after {}", humantime::format_duration(self.limit)),
            Ending::Interrupted(_) => "was interrupted".to_owned(),
            Ending::WantedTerminal => "was ended because it waited for the terminal, as for a password".to_owned(),
        }
    }
}

/// sshd leaves a command running when its client goes away, but it does close its stdin. So a watcher waits for
/// that, and then ends the process group that sshd made for this command.
fn supervised(shell: &str, step: &str) -> String {
    let grace = GRACE.as_secs();
    let watcher = format!("read -r line; trap '' TERM; kill -s TERM 0; sleep {grace}; kill -s KILL 0");
    format!(
        "exec 3<&0; ({watcher}) <&3 >/dev/null 2>&1 & {shell} -c -- {} </dev/null 3<&-; status=$?; kill $!; exit $status",
        quote(step)
    )
}

/// Runs `script` in `sh`, since the account's own shell may not be a POSIX one.
fn ssh(host: &str, config: Option<&Path>, script: &str) -> Command {
    let mut command = Command::new("ssh");
    if let Some(path) = config {
        command.arg("-F").arg(path);
    }
    command.args(["-T", "-o", "BatchMode=yes", "--", host, &format!("sh -c {}", quote(script))]);
    command
}

fn label(ending: Ending) -> &'static str {
    match ending {
        Ending::Exited(0) => "succeeded",
        Ending::Exited(_) | Ending::WantedTerminal => "failed",
        Ending::TimedOut => "timed-out",
        Ending::Interrupted(_) => "interrupted",
    }
}

/// On stderr, so that stdout is the steps' alone.
fn progress(line: std::fmt::Arguments<'_>) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}
