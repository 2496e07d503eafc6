//! `planlint-sh`: checks what a shell was asked to run, and then becomes that shell.

mod invocation;
mod transfer;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::CommandExt;
use std::process::Command;

use invocation::{Invocation, Source};

use super::audit::Circumstances;
use super::guard::{Attempt, Guard, Post, Ruling};
use super::wording;
use crate::config::Flags;
use crate::engine::Checked;
use crate::machine::{Machine, lineage, real_shell};
use crate::model::{Executor, Host, Report, Shell, Verdict};

/// Where sshd puts the client's command when another is forced.
const FORCED_COMMAND: &str = "SSH_ORIGINAL_COMMAND";
/// What runs is passed to bash as one argument, which Linux limits to 128 KiB.
const MAX_SCRIPT_BYTES: u64 = 127 * 1024;
const NO_LOGINS: &str = "there is no command, and interactive shells are not allowed here. Send one command at a time";
const NO_TRANSFERS: &str = "file transfers are not allowed here. Read and write files with shell commands";

/// How the program was called.
pub struct Call<'a> {
    /// The file name in `argv[0]`, without the dash of a login.
    pub name: &'a str,
    pub login: bool,
    pub flags: Flags,
    /// The arguments that are meant for bash.
    pub words: Vec<OsString>,
}

/// Returns only on a refusal, with the message.
pub fn become_shell(call: Call<'_>) -> String {
    let proxy = match Proxy::load(&call) {
        Ok(proxy) => proxy,
        Err(cause) => return wording::unchecked(&cause),
    };
    match proxy.serve(call.words) {
        Err(Refusal::Ruled(message)) => message,
        Err(Refusal::Unchecked(cause)) => {
            wording::unchecked(&proxy.guard.record_refusal(cause, proxy.circumstances(b"")))
        }
    }
}

enum Refusal {
    /// By the guard, which has recorded it.
    Ruled(String),
    /// For this cause, with no check made.
    Unchecked(String),
}

impl From<String> for Refusal {
    fn from(cause: String) -> Self {
        Self::Unchecked(cause)
    }
}

struct Proxy {
    guard: Guard,
    machine: Machine,
    /// A checked command started this process, as when planlint-sh stands on `PATH` as `bash`.
    nested: bool,
    conversation: Option<String>,
    /// The real shell's `argv[0]`.
    name: &'static str,
    login: bool,
}

impl Proxy {
    fn load(call: &Call<'_>) -> Result<Self, String> {
        let machine = Machine::here()?.sharing_streams();
        let executor = Executor::Stateless;
        let post = Post { mode: "planlint-sh", directory: machine.directory(), executor, on_this_machine: true };
        let guard = Guard::load(&call.flags, &post)?;
        let nested = lineage::is_inside_checked_command();
        // A nested shell inherits its state in the ordinary way, and what it does is not the conversation's.
        let named = || std::env::var_os("PLANLINT_SESSION").filter(|name| !name.is_empty());
        let conversation = || named().map(|name| name.to_string_lossy().into_owned()).or_else(lineage::ssh_connection);
        let name = real_shell::name(if call.name == "sh" { Shell::Sh } else { guard.configuration.settings.shell });
        Ok(Self {
            guard,
            machine,
            nested,
            conversation: (!nested).then(conversation).flatten(),
            name,
            login: call.login,
        })
    }

    fn serve(&self, words: Vec<OsString>) -> Result<Infallible, Refusal> {
        let mut invocation = Invocation::parse(words)?;
        if let (Source::Stdin, false, Some(forced)) =
            (&invocation.source, self.nested, std::env::var_os(FORCED_COMMAND))
        {
            let command = forced.into_string().map_err(|_| "the command is not UTF-8".to_owned())?;
            invocation.source = Source::Command(command);
        }
        let mut shell = self.real_shell(&invocation)?;
        match &invocation.source {
            Source::Command(command) => {
                let (name, arguments) = invocation.arguments.split_first().unzip();
                let command = match transfer::lone_server(command) {
                    Some(server) => {
                        self.admit(command, self.transfers(), NO_TRANSFERS).map(|()| server.into_owned())?
                    }
                    None => self.clear(command, name, arguments.unwrap_or_default(), true)?,
                };
                shell.args(["-c", "--", &command]).args(&invocation.arguments);
            }
            Source::File(path) => {
                let script = File::open(path).and_then(read_script).map_err(|error| format!("{path}: {error}"))?;
                let mut script = self.clear(&script, Some(path), &invocation.arguments, false)?;
                if self.name == "bash" {
                    // The file could change after the check, so its text is run. Scripts find their folder by
                    // BASH_SOURCE, which bash lets only the environment set.
                    shell.env("BASH_SOURCE", path);
                    script.insert_str(0, "{ declare -a +x BASH_SOURCE; } 2>/dev/null; ");
                }
                shell.args(["-c", "--", &script, path]).args(&invocation.arguments);
            }
            Source::Stdin if invocation.interactive || io::stdin().is_terminal() => {
                let allowed = self.guard.configuration.proxy.interactive_logins && !self.nested;
                self.admit("", allowed, NO_LOGINS)?;
                // Nothing is marked, because the person at this shell may give approvals.
                return Err(exec(self.as_login(&mut shell).args(["-s", "--"]).args(&invocation.arguments)));
            }
            Source::Stdin => {
                let script = read_script(io::stdin().lock()).map_err(|error| format!("stdin: {error}"))?;
                if script.is_empty() {
                    self.admit("", self.guard.configuration.proxy.interactive_logins, NO_LOGINS)?;
                }
                let script = self.clear(&script, None, &invocation.arguments, false)?;
                self.as_login(&mut shell).args(["-c", "--", &script, self.name]).args(&invocation.arguments);
            }
        }
        lineage::mark_as_checked();
        Err(exec(&mut shell))
    }

    fn real_shell(&self, invocation: &Invocation) -> Result<Command, String> {
        let configuration = &self.guard.configuration;
        let program = real_shell::find(configuration.settings.shell, configuration.proxy.real_shell.as_deref())?;
        let mut shell = Command::new(program);
        shell.arg0(format!("{}{}", if self.login { "-" } else { "" }, self.name)).args(&invocation.options);
        if std::env::var_os(FORCED_COMMAND).is_some() {
            shell.env_remove(FORCED_COMMAND);
        }
        Ok(shell)
    }

    /// sshd starts a forced command in the same way with or without a command, so the login is restored here.
    fn as_login<'a>(&self, shell: &'a mut Command) -> &'a mut Command {
        let over_ssh = !self.nested && std::env::var_os("SSH_CONNECTION").is_some();
        if over_ssh { shell.arg0(format!("-{}", self.name)) } else { shell }
    }

    fn transfers(&self) -> bool {
        self.guard.configuration.proxy.file_transfers
    }

    /// Checks `text`, and returns what to run. `name` and `arguments` are its `$0` and `$@`.
    fn clear(
        &self,
        text: &str,
        name: Option<&String>,
        arguments: &[String],
        remember: bool,
    ) -> Result<String, Refusal> {
        // Setting the arguments once more changes nothing, and shows their values to the check and the approver.
        let command = match arguments {
            [] => text.to_owned(),
            _ => format!("set -- {}; {text}", shell_words::join(arguments)),
        };
        let runner =
            name.map_or_else(|| "planlint-sh".to_owned(), |name| format!("planlint-sh, with $0 set to {name}"));
        let serves_transfer = |report: &Report| {
            report.steps.iter().flat_map(|step| &step.calls).any(|call| transfer::is_server(&call.argv))
        };
        let attempt = Attempt {
            command: &command,
            runner: &runner,
            host: &self.machine,
            own_directory: None,
            background: false,
            can_ask: false,
            can_rewrite: true,
            veto: &|report| (!self.transfers() && serves_transfer(report)).then_some(NO_TRANSFERS),
            circumstances: self.circumstances(text.as_bytes()),
        };
        let open = |conversation: &String| self.guard.store()?.session(&["planlint-sh", conversation]);
        let mut session = self.conversation.as_ref().map(open).transpose()?;
        match self.guard.decide(&attempt, session.as_mut())? {
            Ruling::Run(cleared) => {
                session.filter(|_| remember).map(|session| session.save()).transpose()?;
                Ok(cleared.repaired.unwrap_or_else(|| text.to_owned()))
            }
            Ruling::Ask(cleared) => Err(Refusal::Ruled(wording::refusal(&cleared.report))),
            Ruling::Refuse(message) => Err(Refusal::Ruled(message)),
        }
    }

    /// Decides on a login or a transfer, which cannot be checked.
    fn admit(&self, command: &str, allowed: bool, refusal: &str) -> Result<(), Refusal> {
        let mut checked = Checked::invalid("-", refusal);
        let report = &mut checked.outcome.report;
        report.verdict = if allowed { Verdict::Allow } else { Verdict::Deny };
        if allowed {
            report.error = None;
            report.commands.push(if command.is_empty() { self.name } else { command }.to_owned());
        }
        self.guard.record(&checked, self.circumstances(command.as_bytes()))?;
        if allowed { Ok(()) } else { Err(Refusal::Ruled(wording::unchecked(refusal))) }
    }

    fn circumstances<'a>(&'a self, raw: &'a [u8]) -> Circumstances<'a> {
        Circumstances { raw, session: self.conversation.as_deref(), ..Circumstances::default() }
    }
}

fn read_script(source: impl Read) -> io::Result<String> {
    let mut script = Vec::new();
    source.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut script)?;
    if script.len() as u64 > MAX_SCRIPT_BYTES {
        return Err(io::Error::other(format!("the script is larger than the limit of {} KiB", MAX_SCRIPT_BYTES >> 10)));
    }
    String::from_utf8(script)
        .map_err(|error| io::Error::other(format!("the script {}", crate::machine::files::not_utf8(error.as_bytes()))))
}

fn exec(shell: &mut Command) -> Refusal {
    let error = shell.exec();
    format!("cannot start {}: {error}", shell.get_program().display()).into()
}
