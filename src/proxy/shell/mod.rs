//! `planlint-sh`: checks what a shell was asked to run, and then becomes that shell.

mod invocation;
mod observe;
pub mod session;
mod transfer;

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use invocation::{Invocation, Source};
pub use session::keep;
use session::{Launch, Turn};

use super::audit::Circumstances;
use super::guard::{Attempt, Guard, Post, Ruling};
use super::wording;
use crate::config::{Configuration, Flags};
use crate::engine::Checked;
use crate::machine::{Machine, Streams, lineage, real_shell};
use crate::model::{Executor, Host, Shell, Verdict};

/// Where sshd puts the client's command when another is forced.
const FORCED_COMMAND: &str = "SSH_ORIGINAL_COMMAND";
/// What runs is passed to bash as one argument, which Linux limits to 128 KiB.
const MAX_SCRIPT_BYTES: u64 = 127 * 1024;
const NO_LOGINS: &str = "there is no command, and interactive shells are not allowed here. Send one command at a time";
const NO_TRANSFERS: &str = "file transfers are not allowed here. Read and write files with shell commands";

const NO_ROOM: &str = "the state folder's disk is full, so what this command sets cannot be kept. Join it to the command that needs it with `&&`";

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
        Ok(proxy) if proxy.guard.configuration.observes => return observe::become_shell(&call, Ok(proxy)),
        Err(cause) if Configuration::is_observing(&call.flags) => return observe::become_shell(&call, Err(cause)),
        Ok(proxy) => proxy,
        Err(cause) => return wording::unchecked(&cause),
    };
    match proxy.serve(call.words.clone()) {
        Err(Refusal::Ruled(message)) => message,
        Err(Refusal::Unchecked(cause)) => {
            wording::unchecked(&proxy.guard.record_refusal(cause, proxy.circumstances(b"")))
        }
    }
}

/// Text to check, with its `$0` and `$@`.
struct Given<'a> {
    text: &'a str,
    name: Option<&'a String>,
    arguments: &'a [String],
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

struct Proxy<'a> {
    guard: Guard,
    flags: &'a Flags,
    /// Where the caller started it, unless that folder is gone.
    start: Option<String>,
    /// A checked command started this process, as when planlint-sh stands on `PATH` as `bash`.
    nested: bool,
    conversation: Option<String>,
    /// The real shell's `argv[0]`.
    name: &'static str,
    login: bool,
}

impl<'f> Proxy<'f> {
    fn load(call: &'f Call<'_>) -> Result<Self, String> {
        let start = match std::env::current_dir() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            _ => Some(Machine::here()?.directory().to_string()),
        };
        let nested = lineage::is_inside_checked_command();
        // A nested shell inherits its state in the ordinary way, and what it does is not the conversation's.
        let named = || std::env::var_os("PLANLINT_SESSION").filter(|name| !name.is_empty());
        let conversation = || named().map(|name| name.to_string_lossy().into_owned()).or_else(lineage::ssh_connection);
        let conversation = (!nested).then(conversation).flatten();
        let guard = Guard::load(&call.flags, &post(start.as_deref(), conversation.is_some()))?;
        let name = real_shell::name(if call.name == "sh" { Shell::Sh } else { guard.configuration.settings.shell });
        Ok(Self { guard, flags: &call.flags, start, nested, conversation, name, login: call.login })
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
                let launch = match transfer::lone_server(command) {
                    Some(server) => {
                        self.admit(command, self.transfers(), NO_TRANSFERS)?;
                        Launch { text: server.into_owned(), ..Launch::default() }
                    }
                    None => self.clear(command, name, arguments.unwrap_or_default(), true)?,
                };
                with_command(&mut shell, launch).args(&invocation.arguments);
            }
            Source::File(path) => {
                let script = File::open(path).and_then(read_script).map_err(|error| format!("{path}: {error}"))?;
                let mut launch = self.clear(&script, Some(path), &invocation.arguments, false)?;
                let start = self.start.as_deref().filter(|_| launch.directory.is_some());
                let path = Path::new(start.unwrap_or_default()).join(path);
                if self.name == "bash" {
                    // The file could change after the check, so its text is run. Scripts find their folder by
                    // BASH_SOURCE, which bash lets only the environment set.
                    shell.env("BASH_SOURCE", &path);
                    launch.text.insert_str(0, "{ declare -a +x BASH_SOURCE; } 2>/dev/null; ");
                }
                with_command(&mut shell, launch).arg(path).args(&invocation.arguments);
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
                let launch = self.clear(&script, None, &invocation.arguments, false)?;
                with_command(self.as_login(&mut shell), launch).arg(self.name).args(&invocation.arguments);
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
    ) -> Result<Launch, Refusal> {
        let given = Given { text, name, arguments };
        let open = |conversation: &String| self.guard.session(&["planlint-sh", conversation]);
        let Some(session) = self.conversation.as_ref().map(open).transpose()?.flatten() else {
            return self.clear_alone(&given, remember);
        };
        let mut turn = Turn::new(session, self.start.clone());
        if let Err(cause) = turn.prepare(self.guard.checker.catalog(), text, self.is_bash()) {
            turn.session.save()?;
            return Err(self.refuse(cause, text));
        }
        let machine = turn.machine();
        turn.recall(&machine);
        match self.judge(&given, &machine, Some(&mut turn)) {
            Ok(command) => {
                turn.launch(text, &command, !arguments.is_empty(), remember).map_err(|cause| self.refuse(cause, text))
            }
            Err(refusal) => Err(refusal),
        }
    }

    fn clear_alone(&self, given: &Given<'_>, remember: bool) -> Result<Launch, Refusal> {
        let refuge = self.start.is_none().then(|| session::refuge(self.guard.checker.catalog(), given.text));
        let directory = refuge.transpose().map_err(|cause| self.refuse(cause, given.text))?;
        if remember && self.conversation.is_some() && session::ends_on_state(given.text) {
            return Err(self.refuse(NO_ROOM.to_owned(), given.text));
        }
        let machine =
            Machine::at(directory.clone().or(self.start.clone()).unwrap_or_default()).with_streams(Streams::Shared);
        Ok(Launch { text: self.judge(given, &machine, None)?, directory, ..Launch::default() })
    }

    /// The command with its repairs.
    fn judge(&self, given: &Given<'_>, machine: &Machine, turn: Option<&mut Turn<'_>>) -> Result<String, Refusal> {
        let mut command = turn.as_ref().map(|turn| turn.standing()).unwrap_or_default();
        if !given.arguments.is_empty() {
            // Setting the arguments once more changes nothing, and shows their values to the check and the approver.
            command += &format!("set -- {}; ", shell_words::join(given.arguments));
        }
        command += given.text;
        let runner =
            given.name.map_or_else(|| "planlint-sh".to_owned(), |name| format!("planlint-sh, with $0 set to {name}"));
        let (directory, state, secrets) =
            turn.as_ref().map(|turn| (turn.own_directory(), turn.for_approval(), turn.secrets())).unwrap_or_default();
        let post = post(Some(machine.directory()), self.conversation.is_some());
        let stricter = self.guard.for_directory(self.flags, &post, directory.as_deref().unwrap_or(post.directory))?;
        let guard = stricter.as_ref().unwrap_or(&self.guard);
        let mut attempt = Attempt {
            command: &command,
            runner: &runner,
            host: machine,
            own_directory: directory.as_deref(),
            background: false,
            state: &state,
            can_ask: Box::new(|| false),
            can_rewrite: true,
            veto: None,
            circumstances: Circumstances { secrets: &secrets, ..self.circumstances(given.text.as_bytes()) },
        };
        let mut session = turn.map(|turn| &mut turn.session);
        let judged = guard.check(&attempt, session.as_deref());
        let mut calls = judged.checked.report().steps.iter().flat_map(|step| &step.calls);
        if !guard.configuration.proxy.file_transfers && calls.any(|call| transfer::is_server(&call.argv)) {
            attempt.veto = Some(NO_TRANSFERS.to_owned());
        }
        if session.is_some() {
            attempt.veto = attempt.veto.or_else(|| session::hidden_code(judged.checked.outcome.memory.as_ref()?));
        }
        match guard.rule(&attempt, judged, session.as_deref_mut())? {
            Ruling::Run(cleared) => {
                if let (Some(session), Some(memory)) = (session, cleared.memory) {
                    *session.memory_mut() = memory;
                }
                Ok(cleared.repaired.unwrap_or_else(|| given.text.to_owned()))
            }
            Ruling::Ask(cleared) => Err(Refusal::Ruled(wording::refusal(&cleared.report))),
            Ruling::Refuse(message) => Err(Refusal::Ruled(message)),
        }
    }

    fn refuse(&self, cause: String, text: &str) -> Refusal {
        Refusal::Ruled(wording::unchecked(&self.guard.record_refusal(cause, self.circumstances(text.as_bytes()))))
    }

    fn is_bash(&self) -> bool {
        let configuration = &self.guard.configuration;
        let resolved =
            || real_shell::find(Shell::Sh, configuration.proxy.real_shell.as_deref()).ok()?.canonicalize().ok();
        configuration.settings.shell == Shell::Bash || resolved().is_some_and(|path| path.ends_with("bash"))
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

/// In a conversation the state is really there, so no repair has to carry it.
fn post(start: Option<&str>, in_conversation: bool) -> Post<'_> {
    let executor = if in_conversation { Executor::Persistent } else { Executor::Stateless };
    Post { mode: "planlint-sh", directory: start.unwrap_or("/"), executor, on_this_machine: true }
}

fn with_command(shell: &mut Command, launch: Launch) -> &mut Command {
    if let Some(notice) = &launch.notice {
        writeln!(io::stderr(), "planlint: {}", crate::report::printable(notice)).ok();
    }
    for mut log in launch.logs.iter().filter_map(|path| File::open(path).ok()) {
        io::copy(&mut log, &mut io::stdout()).and_then(|_| io::stdout().flush()).ok();
    }
    if let Some(directory) = &launch.directory {
        shell.current_dir(directory).env("PWD", directory);
    }
    shell.envs(launch.variables).args(["-c", "--", &launch.text])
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
