//! `planlint hook`.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand, ValueEnum};

use super::{Failure, configure, print};
use crate::config::{Flags, Mode};
use crate::machine::{Machine, files, lineage};
use crate::proxy::hook::install::HookFile;
use crate::proxy::hook::{self, Agent, Arrangement};
use crate::report::printable;

#[derive(Args, Debug)]
#[command(subcommand_negates_reqs = true)]
pub struct HookArgs {
    #[command(subcommand)]
    change: Option<Change>,
    /// The agent whose payload is on stdin
    #[arg(required = true)]
    host: Option<Agent>,
    /// The host also calls the hook after each tool, as `install` arranges
    #[arg(long, requires = "host")]
    after_calls: bool,

    /// How long the host waits for the hook, as `install` arranges when there is an approver
    #[arg(long, requires = "host", value_name = "SECONDS")]
    time_limit: Option<u32>,
}

#[derive(Debug, Subcommand)]
enum Change {
    /// Add the hook to an agent's settings, with any settings options given here
    Install(Place),
    /// Remove the hook from an agent's settings
    Uninstall(Place),
}

#[derive(Args, Debug)]
struct Place {
    host: Agent,
    /// Use the settings of the project in this directory instead of the user's
    #[arg(long)]
    project: bool,
}

/// Serves a plain `planlint hook HOST`. It precedes every command of an agent, so it does without clap.
pub fn serve_directly(words: &[OsString]) -> Option<ExitCode> {
    match words {
        [_, command, host, rest @ ..] if command == "hook" && (rest.is_empty() || rest == [hook::AFTER_CALLS]) => {
            Some(hook::serve(
                Agent::named(host.to_str()?)?,
                &Flags::default(),
                Arrangement { is_called_after: !rest.is_empty(), time_limit: None },
            ))
        }
        _ => None,
    }
}

pub fn run(args: &HookArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    match (&args.change, args.host) {
        (None, Some(agent)) => Ok(hook::serve(
            agent,
            flags,
            Arrangement { is_called_after: args.after_calls, time_limit: args.time_limit },
        )),
        (Some(_), None) if lineage::is_inside_checked_command() => {
            Err("a checked command cannot change the hooks".to_owned().into())
        }
        (Some(Change::Install(place)), None) => install(place, flags),
        (Some(Change::Uninstall(place)), None) => uninstall(place),
        _ => Err("give the host last, as in `planlint hook install claude`".to_owned().into()),
    }
}

fn install(place: &Place, flags: &Flags) -> Result<ExitCode, Failure> {
    // With broken settings, the new hook would block every command.
    let configuration = configure(flags, Mode::Guarding)?;
    configuration.checker()?;
    if flags.grant == Some(crate::model::Grant::ReadOnly) {
        if !place.host.takes_grants() {
            return Err(format!(
                "a hook cannot skip the prompt of {}; claude and copilot take a grant",
                place.host.name()
            )
            .into());
        } else if place.project {
            return Err("a grant is yours to give, and not the project's; leave out --project".to_owned().into());
        }
    }
    let wait =
        configuration.proxy.approver.as_ref().map(|_| configuration.proxy.approver_timeout.as_secs_f64().ceil() as u32);
    let path = place.path()?;
    let failed = |error: String| format!("{} is left as it was: {error}", path.display());
    let old = read(&path).map_err(failed)?;
    let file = HookFile::parse(place.host, &old).map_err(failed)?;
    file.install(&own_program(place.project)?, &options(flags)?).map_err(failed)?;
    file.set_time_limit(wait.map(|seconds| seconds.saturating_add(hook::SPARE_SECONDS)));
    let new = file.text();
    if let Some(fault) = hook::skips::rejects(place.host, &new) {
        super::complain(format_args!("{}: {fault}, and the hook with it", path.display()));
    }
    if new == old {
        return print(format!("The hook is already in {}\n", shown(&path)));
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| files::replace(&path, new.as_bytes()));
    written.map_err(|error| failed(error.to_string()))?;
    let next = match place.host {
        Agent::Codex => "Codex skips a new or changed hook until you trust it with /hooks.",
        _ => "Restart the agent to load it.",
    };
    print(format!("Installed the hook in {}\n{next} `planlint doctor` tests it.\n", shown(&path)))
}

fn uninstall(place: &Place) -> Result<ExitCode, Failure> {
    let path = place.path()?;
    let failed = |error: String| format!("{} is left as it was: {error}", path.display());
    let file = HookFile::parse(place.host, &read(&path).map_err(failed)?).map_err(failed)?;
    if file.installed().is_empty() {
        return print(format!("There is no planlint hook in {}\n", shown(&path)));
    }
    file.uninstall();
    let is_own_file =
        (place.host == Agent::OpenCode || (place.host == Agent::Copilot && file.is_bare())) && !path.is_symlink();
    let written = if is_own_file { fs::remove_file(&path) } else { files::replace(&path, file.text().as_bytes()) };
    written.map_err(|error| failed(error.to_string()))?;
    print(format!("Removed the hook from {}\n", shown(&path)))
}

impl Place {
    fn path(&self) -> Result<PathBuf, Failure> {
        Ok(if self.project { self.host.project_file(&std::env::current_dir()?) } else { self.host.user_file()? })
    }
}

/// A file that is missing is empty.
pub(super) fn read(path: &Path) -> Result<String, String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => Ok(String::new()),
        read => read.map_err(|error| error.to_string()),
    }
}

fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// An agent started from a desktop may have another `PATH`, so the hook names this program in full. A project's
/// file is shared between machines, so it gets the bare name if that leads here.
fn own_program(project: bool) -> Result<String, Failure> {
    let own = std::env::current_exe()?;
    let is_own = |path: &PathBuf| fs::canonicalize(path).ok() == fs::canonicalize(&own).ok();
    match Machine::here()?.find_program("planlint").filter(is_own) {
        Some(_) if project => Ok("planlint".to_owned()),
        // A package manager's link outlasts the version that it points to.
        on_path => Ok(utf8(on_path.as_ref().unwrap_or(&own))?),
    }
}

/// The flags that bear on a hook, as words that hold in any directory.
fn options(flags: &Flags) -> io::Result<Vec<String>> {
    fn name(value: Option<impl ValueEnum>) -> Option<String> {
        Some(value?.to_possible_value()?.get_name().to_owned())
    }
    let named = [
        ("--executor", name(flags.executor)),
        ("--shell", name(flags.shell)),
        ("--policy", name(flags.policy)),
        ("--role", flags.role.clone()),
        ("--grant", name(flags.grant)),
        ("--fixes", name(flags.fixes)),
        ("--fail-on", name(flags.fail_on)),
        ("--target", flags.target.as_ref().map(crate::Target::argument)),
    ];
    let mut words: Vec<_> = named.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).collect();
    let paths =
        [("--config", flags.config.as_slice()), ("--audit-log", flags.audit_log.as_slice()), ("--rules", &flags.rules)];
    for (flag, paths) in paths {
        for path in paths {
            words.push([flag.to_owned(), utf8(path)?]);
        }
    }
    Ok(words.concat().into_iter().chain(flags.observe.map(|observes| format!("--observe={observes}"))).collect())
}

fn utf8(path: &Path) -> io::Result<String> {
    let absolute = std::path::absolute(path)?.into_os_string();
    absolute.into_string().map_err(|path| io::Error::other(format!("the path {path:?} is not UTF-8")))
}
