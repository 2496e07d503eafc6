//! The two programs. This module is not part of the supported API.

mod approve;
mod args;
mod batch;
mod check;
mod check_input;
mod doctor;
mod facts;
mod filter;
mod hook;
mod log;
mod man;
mod mcp;
mod parallel;

mod replay;
mod rules;
mod run;
pub mod sh;
mod status;
mod walk;

use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::panic::{self, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use args::{Cli, Command};
use clap::CommandFactory;
use status::Status;

use crate::config::{Configuration, Flags, Mode, SettingsError};
use crate::packages::is_slip;
use crate::report::{pretty, printable, prompt};

/// Why a command could not do its work. It is printed on stderr, and the exit code is 2.
#[derive(Debug)]
pub(crate) enum Failure {
    Settings(SettingsError),
    Io(io::Error),
    Message(String),
}

impl From<SettingsError> for Failure {
    fn from(error: SettingsError) -> Self {
        Self::Settings(error)
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// The `planlint` program.
pub fn main() -> ExitCode {
    failing_closed(Status::Invalid.into(), || {
        let words: Vec<OsString> = std::env::args_os().collect();
        if let Some(status) = hook::serve_directly(&words) {
            return status;
        }
        match Cli::read(words) {
            Ok(cli) => dispatch(cli).unwrap_or_else(fail),
            Err(usage) => {
                usage.print().ok();
                if usage.use_stderr() { Status::Invalid.into() } else { ExitCode::SUCCESS }
            }
        }
    })
}

fn dispatch(cli: Cli) -> Result<ExitCode, Failure> {
    let flags = &cli.flags;
    if flags.format == Some(crate::report::Format::Markdown) && !matches!(cli.command, Some(Command::Rules { .. })) {
        return Err(Failure::Message("only `planlint rules` has the format markdown".to_owned()));
    }
    match cli.command.unwrap_or(Command::Check(cli.check)) {
        Command::Check(args) => {
            tell_of_mistyped_command(&args.paths);
            check::run(&args, flags)
        }
        Command::Filter { stream } => filter::run(stream, flags),
        Command::Rules { test: false } => rules::list(flags),
        Command::Rules { test: true } => rules::run_tests(flags),
        Command::Log(args) => log::run(&args, flags),
        Command::Explain { name } => rules::explain(&name, flags),
        Command::Prompt => print(prompt::for_planner(&configure(flags, Mode::Linting)?.settings)),
        Command::Batch { local } => batch::run(local, flags),
        Command::Mcp(args) => mcp::run(&args, flags),
        Command::Replay(args) => replay::run(&args, flags),
        Command::Run(args) => Ok(run::run(&args, flags)),
        Command::Facts(args) => facts::run(&args),
        Command::Hook(args) => hook::run(&args, flags),
        Command::Approve(args) => approve::run(&args, flags),
        Command::Doctor => doctor::run(flags),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "planlint", &mut script);
            print(script)
        }
        Command::Man => print(man::page()?),
    }
}

/// Any first word that is no subcommand is taken for a path.
fn tell_of_mistyped_command(paths: &[PathBuf]) {
    let Some(word) = paths.first().filter(|path| !path.exists()).and_then(|path| path.to_str()) else { return };
    if let Some(command) = Cli::command().get_subcommands().find(|command| is_slip(word, command.get_name())) {
        complain(format_args!("`{word}` is no file or command; is `planlint {}` meant?", command.get_name()));
    }
}

/// The settings that apply in the working directory.
fn configure(flags: &Flags, mode: Mode) -> Result<Configuration, SettingsError> {
    Configuration::load(flags, Path::new("."), mode)
}

/// For the guards whose stderr is the operator's.
fn tell_of_ignored_keys(configuration: &Configuration) {
    for layer in configuration.layers.iter().filter(|layer| !layer.ignored.is_empty()) {
        let (path, keys) = (layer.path.display(), layer.ignored.join(", "));
        complain(format_args!("{path} can only tighten unless --config names it; ignored: {keys}"));
    }
}

/// Prints a command's whole output.
fn print(output: impl AsRef<[u8]>) -> Result<ExitCode, Failure> {
    let mut out = io::stdout().lock();
    unless_closed(out.write_all(output.as_ref()).and_then(|()| out.flush()))?;
    Ok(ExitCode::SUCCESS)
}

/// A reader that has seen enough, such as `head`, is no failure.
fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

fn fail(failure: Failure) -> ExitCode {
    match failure {
        Failure::Settings(error) => drop(io::stderr().write_all(pretty::settings_error(&error).as_bytes())),
        Failure::Io(error) => complain(error),
        Failure::Message(message) => complain(message),
    }
    Status::Invalid.into()
}

/// Unlike `eprintln!`, it does not panic when stderr is closed.
fn complain(message: impl Display) {
    writeln!(io::stderr(), "planlint: {}", printable(&message.to_string())).ok();
}

/// Runs a program so that a panic ends it with a message and the `refusal` code.
fn failing_closed(refusal: ExitCode, program: impl FnOnce() -> ExitCode + UnwindSafe) -> ExitCode {
    panic::set_hook(Box::new(|panic| complain(format_args!("internal error, please report it: {panic}"))));
    panic::catch_unwind(program).unwrap_or(refusal)
}
