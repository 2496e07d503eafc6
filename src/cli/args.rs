//! The command line's grammar.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::Flags;

pub const EXIT_CODES: &str = "\
Exit codes:
  0  the plan runs as written, or was repaired by --fix or filter
  1  the plan has an error
  2  unreadable input, bad settings or wrong usage
  3  the plan needs a person's approval";

/// Checks and repairs the shell commands that language models plan
#[derive(Debug, Parser)]
#[command(name = "planlint", version, after_help = EXIT_CODES, args_override_self = true)]
#[command(override_usage = "planlint [OPTIONS] [PATH]...\n       planlint [OPTIONS] <COMMAND>")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub flags: Flags,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check plans, model output, scripts, docs and folders (the default)
    Check(CheckArgs),
    /// Read a plan on stdin and print it repaired, or nothing if it may not run
    Filter {
        /// Pass on each command as it arrives, and end at the first refusal
        #[arg(long)]
        stream: bool,
    },
    /// Answer each line of JSON on stdin with one report
    Batch {
        /// The commands will run on this machine, in this directory: use its facts
        #[arg(long)]
        local: bool,
    },
    /// Start an MCP server, and check each call of its tools
    Mcp(super::mcp::McpArgs),
    /// Score a file of model outputs against promotion gates
    Replay(super::replay::ReplayArgs),
    /// Check and repair a plan, ask if need be, and run each step in a new shell
    Run(super::run::RunArgs),
    /// Write down what a machine has, for use with --target
    Facts(super::facts::FactsArgs),
    /// Answer a coding agent's pre-execution hook, or install it
    Hook(super::hook::HookArgs),
    /// Show a command that waits for approval, and allow it once
    Approve(super::approve::ApproveArgs),
    /// Show recent decisions, a summary of them, or what other settings would change
    Log(super::log::LogArgs),
    /// Test the installed hooks, and show the settings in force
    Doctor,
    /// List the rules, your own included
    Rules {
        /// Run the examples in your own rules and settings instead
        #[arg(long)]
        test: bool,
    },
    /// Show a rule's reason, fix and examples, or how a program is read
    Explain {
        /// A rule's id or a program's name
        #[arg(value_name = "RULE")]
        name: String,
    },
    /// Print instructions for a planner's system prompt
    Prompt,
    /// Print a completion script for a shell
    Completions {
        #[arg(id = "for", value_name = "SHELL")]
        shell: clap_complete::Shell,
    },
    /// Print the manual page, in roff
    Man,
}

#[derive(Args, Debug)]
pub struct CheckArgs {
    /// Files and folders to check; `-` or a pipe is stdin
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Check this step (repeatable: the steps make one plan)
    #[arg(short, long = "command", value_name = "CMD", conflicts_with = "fix")]
    pub commands: Vec<String>,
    /// Repair the files in place
    #[arg(long)]
    pub fix: bool,
    /// Print the repairs as a unified diff, and change nothing
    #[arg(long, conflicts_with = "fix")]
    pub diff: bool,
    /// Skip named files as a walk of a folder would: excluded ones, and those of other tools
    #[arg(long)]
    pub skip_unrelated: bool,
    /// Name on stderr each file, step and block that was not read, and why
    #[arg(long)]
    pub list_skipped: bool,
    /// Leave out the findings that this file lists
    #[arg(long, value_name = "PATH")]
    pub baseline: Option<PathBuf>,
    /// Write the present findings to this file, for use with --baseline
    #[arg(long, value_name = "PATH", conflicts_with_all = ["fix", "diff", "baseline"])]
    pub write_baseline: Option<PathBuf>,
}

impl Cli {
    pub fn read(mut words: Vec<OsString>) -> Result<Self, clap::Error> {
        let grammar = Self::command();
        // With the subcommand first, all options are its own: clap would drop a `--rules` from before it in
        // favour of one after it, and would take a later path named like a subcommand for one.
        if let Some(index) = first_operand(&grammar, &words) {
            if words[index] == "help" || grammar.find_subcommand(&words[index]).is_some() {
                words[1..=index].rotate_right(1);
            } else {
                words.insert(1, "check".into());
            }
        }
        Self::from_arg_matches_mut(&mut grammar.try_get_matches_from(words)?)
    }
}

fn first_operand(grammar: &clap::Command, words: &[OsString]) -> Option<usize> {
    let takes_next_word = |word: &str| {
        grammar.get_arguments().any(|option| {
            let spelled = option.get_long().is_some_and(|long| word.strip_prefix("--") == Some(long))
                || option.get_short().is_some_and(|short| word.chars().eq(['-', short]));
            spelled && option.get_action().takes_values() && !option.is_require_equals_set()
        })
    };
    let mut index = 1;
    loop {
        let word = words.get(index)?.to_string_lossy();
        if !word.starts_with('-') || word == "-" || word == "--" {
            return Some(index);
        }
        index += 1 + usize::from(takes_next_word(&word));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Cli {
        Cli::read(line.split(' ').map(OsString::from).collect()).unwrap()
    }

    #[test]
    fn the_grammar_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn options_on_both_sides_of_a_subcommand_count() {
        let cli = read("planlint --rules filter --require-contract batch --rules b");
        assert!(matches!(cli.command, Some(Command::Batch { .. })));
        assert_eq!(cli.flags.rules, [PathBuf::from("filter"), PathBuf::from("b")]);
        assert_eq!(cli.flags.require_contract, Some(true));
    }

    #[test]
    fn only_the_first_operand_can_be_a_subcommand() {
        let Some(Command::Check(check)) = read("planlint a.json --fix batch").command else { panic!() };
        assert_eq!(check.paths, [PathBuf::from("a.json"), PathBuf::from("batch")]);
    }
}
