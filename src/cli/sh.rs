//! The `planlint-sh` program's command line: planlint's own options first, then bash's.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use super::failing_closed;
use crate::config::Flags;
use crate::machine::lineage;
use crate::proxy::shell::{self, Call};
use crate::proxy::{REFUSED, wording};

const NAME: &str = "planlint-sh";
/// bash's long options. Any other is planlint's.
const BASH_OPTIONS: [&str; 10] = [
    "--",
    "--init-file",
    "--login",
    "--noediting",
    "--noprofile",
    "--norc",
    "--posix",
    "--rcfile",
    "--restricted",
    "--verbose",
];

/// A guarded stand-in for `bash -c`, a login shell or an sshd ForceCommand
#[derive(Parser)]
#[command(name = NAME, version, after_help = "The exit status is the command's own, or 126 if it was refused.")]
#[command(override_usage = "planlint-sh [SETTINGS] [BASH OPTIONS] -c COMMAND [NAME [ARGUMENT]...]\n       \
                            planlint-sh [SETTINGS] [BASH OPTIONS] [SCRIPT [ARGUMENT]...]")]
struct Options {
    #[command(flatten)]
    flags: Flags,
}

/// The `planlint-sh` program.
pub fn main() -> ExitCode {
    failing_closed(REFUSED.into(), || {
        let mut words = std::env::args_os();
        let called = words.next().unwrap_or_default().to_string_lossy().into_owned();
        let name = called.trim_start_matches('-').rsplit('/').next().unwrap_or_default();
        let mut words = forced_self(words.collect());
        if let Some((_, rest)) = words.split_first().filter(|(option, _)| *option == shell::keep::OPTION) {
            return shell::keep::keep(rest).map_or_else(
                |error| {
                    super::complain(format_args!("what this command set is not kept: {error}"));
                    ExitCode::FAILURE
                },
                |()| ExitCode::SUCCESS,
            );
        }
        let own: Vec<_> = words.drain(..own_options(&words)).collect();
        let refusal = match flags(own, name) {
            Ok(Ok(flags)) => shell::become_shell(Call { name, login: called.starts_with('-'), flags, words }),
            Ok(Err(usage)) => {
                usage.print().ok();
                return if usage.use_stderr() { REFUSED.into() } else { ExitCode::SUCCESS };
            }
            Err(cause) => wording::unchecked(cause),
        };
        writeln!(io::stderr(), "{refusal}").ok();
        REFUSED.into()
    })
}

fn flags(own: Vec<OsString>, name: &str) -> Result<Result<Flags, clap::Error>, &'static str> {
    if own.is_empty() {
        return Ok(Ok(Flags::default()));
    }
    let parsed = Options::try_parse_from([NAME.into()].into_iter().chain(own)).map(|options| options.flags);
    if parsed.is_ok() && (name != NAME || lineage::is_inside_checked_command()) {
        return Err("settings can be given only by whoever starts planlint-sh, under that name");
    }
    Ok(parsed)
}

/// The number of leading words that are planlint's. After the first that is not, a client may have chosen the rest.
fn own_options(words: &[OsString]) -> usize {
    let mut count = 0;
    while let Some(word) = words.get(count).and_then(|word| word.to_str()) {
        if !word.starts_with("--") || BASH_OPTIONS.contains(&word) {
            break;
        }
        let stands_alone =
            word.contains('=') || ["--help", "--version", "--require-contract", "--observe"].contains(&word);
        count += if stands_alone { 1 } else { 2 };
    }
    count.min(words.len())
}

/// Where planlint-sh is both the login shell and the forced command, sshd asks it to run itself.
fn forced_self(words: Vec<OsString>) -> Vec<OsString> {
    if let [option, command] = words.as_slice()
        && option == "-c"
        && let Some(command) = command.to_str().filter(|command| command.contains(NAME))
        && let Ok(forced) = shell_words::split(command)
        && let Some((program, options)) = forced.split_first()
        && Path::new(program).ends_with(NAME)
        && (options.is_empty() || std::env::var_os("SSH_ORIGINAL_COMMAND").is_some())
    {
        return options.iter().map(OsString::from).collect();
    }
    words
}
