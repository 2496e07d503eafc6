//! Commands that the plan leaves for something else to run: cron, a login shell or an unknown program.
//!
//! They are read for plain harm alone, since where and how they will run is not known.

use super::code::ShellText;
use crate::catalog::lists::{places, words};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::Mode;
use crate::interp::state::shell::Shell;
use crate::interp::trace::call::{Arg, Call, Sink, Stdin};
use crate::model::value::{self, HOME};
use crate::model::{Value, path};
use crate::syntax::quote;

/// How many arguments of an unknown program may begin a command, and how many such commands are followed.
const GUESSED_ARGUMENTS: usize = 24;
const MOST_GUESSES: usize = 3;

/// The command of each job. A system table names a user after the schedule.
fn cron_commands(table: &str, names_user: bool) -> Vec<String> {
    let jobs = table
        .lines()
        .map(|line| line.trim_start_matches(value::is_marker).trim())
        .filter(|line| line.starts_with(|first: char| "*@0123456789".contains(first)));
    let command = |job: &str| {
        let fields = if job.starts_with('@') { 1 } else { 5 } + usize::from(names_user);
        let rest = (0..fields).try_fold(job, |rest, _| Some(rest.split_once([' ', '\t'])?.1.trim_start()))?;
        Some(rest.replace("\\%", "%"))
    };
    jobs.filter_map(command).collect()
}

impl Interpreter<'_, '_> {
    /// Follows what `text` will run once it is in `file`, if cron or a shell reads that file unasked.
    pub fn follow_stored(&mut self, file: &str, text: &str, frame: &Frame) {
        let commands = if file == "/etc/crontab" || file.starts_with("/etc/cron.d/") {
            cron_commands(text, true)
        } else if ["/etc/cron.", "/etc/profile"].iter().any(|start| file.starts_with(start))
            || places::START_UP_FILES.contains(&path::file_name(file))
        {
            vec![text.to_owned()]
        } else {
            return;
        };
        if let Some(writer) = self.recorder.calls.len().checked_sub(1) {
            self.run_later(commands, writer, frame);
        }
    }

    /// Follows the jobs that `crontab` installs, a task, or a command among the arguments of an unknown program.
    pub fn follow_deferred(&mut self, index: usize, input: &str, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        if call.canonical_name() == "crontab" && !call.has_option(&["-l", "-T"]) {
            self.run_later(cron_commands(input, false), index, frame);
        } else if call.is_known() {
            self.follow_task(index, frame);
        } else if self.recorder.calls.len() == index + 1 && !frame.context.guessed {
            match self.sourced_function(call) {
                Some(text) => self.run_sourced_function(text, index, frame),
                None => self.guess_carried(index, frame),
            }
        }
    }

    /// If a file that was sourced from the machine defines the call's name, shell that makes the call from that file.
    fn sourced_function(&self, call: &Call<'_>) -> Option<Value> {
        let host = self.setup.host.filter(|_| call.is_local() && value::is_known(call.program()))?;
        let defines = |line: &str| {
            let rest = line.trim_start().trim_start_matches("function ").strip_prefix(call.program());
            rest.is_some_and(|rest| rest.trim_start().starts_with(['(', '{']))
        };
        let files = self.shell.modes.iter().rev().filter_map(|(mode, _)| match mode {
            Mode::Sourced(file) if path::below(&self.start, file).is_some() && value::is_known(file) => Some(file),
            _ => None,
        });
        let mut texts = files.take(MOST_GUESSES).filter_map(|file| host.read(file.as_str().as_ref()));
        let words: Vec<_> = call.argv.iter().map(|arg| quote(&arg.value)).collect();
        Some(Value::concat([&texts.find(|text| text.lines().any(defines))?, "\n", &words.join(" ")]))
    }

    fn run_sourced_function(&mut self, text: Value, index: usize, frame: &Frame) {
        let text = ShellText { text, region: None };
        self.skimming(index, frame, |interp, inner| {
            interp.in_subshell(|interp| {
                interp.shell.modes.retain(|(mode, _)| !matches!(mode, Mode::Sourced(_)));
                interp.run_text(&text, index, inner)
            });
        });
    }

    /// As in `withenv prod -- rm -rf /srv/data`, where the program may well be a wrapper.
    fn guess_carried(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let (args, command, catalog) = (call.args(), call.command, self.setup.catalog);
        let is_program = |word: &str| catalog.program(path::file_name(word)).is_some();
        let follows = |at: usize, list: &[&str]| {
            at.checked_sub(1).is_some_and(|before| list.contains(&args[before].value.as_str()))
        };
        // Elsewhere, an option and an absolute path tell a command from a sentence.
        let takes_text = |at: usize| {
            let has_form = [" -", " /"].iter().all(|sign| args[at].value.contains(sign));
            follows(at, words::BEFORE_COMMAND) || (has_form && !follows(at, words::BEFORE_PROSE))
        };
        let carried = |at: usize| match args[at].value.split_once(' ') {
            None if is_program(&args[at].value) => Some(args[at..].to_vec()),
            Some((first, _)) if takes_text(at) && is_program(first) => {
                let shell = ["sh", "-c"].map(|word| Arg::implied(Value::assembled(word), args[at].span));
                Some([&shell, &args[at..=at]].concat())
            }
            _ => None,
        };
        let guesses: Vec<Vec<Arg>> =
            (0..args.len().min(GUESSED_ARGUMENTS)).filter_map(carried).take(MOST_GUESSES).collect();
        let inner =
            frame.optional().with(|context| (context.skimmed, context.managed, context.guessed) = (true, true, true));
        let (inner, directory) = (Frame { parent: Some(index), ..inner }, self.shell.directory.path.clone());
        for argv in guesses {
            self.without_trace(directory.clone(), |interp| {
                interp.nested(|interp| interp.invoke(argv, command, &inner, false))
            });
        }
    }

    /// Runs `walk` in a new shell, and forgets what it made.
    fn without_trace(&mut self, directory: Value, walk: impl FnOnce(&mut Self) -> Value) {
        let (world, uses_directory) = (self.world.clone(), self.facts.uses_directory);
        self.budget.spend(world.size());
        self.in_subshell(|interp| {
            interp.shell = Shell::new(directory);
            walk(interp)
        });
        (self.world, self.facts.uses_directory) = (world, uses_directory);
    }

    fn run_later(&mut self, commands: Vec<String>, index: usize, frame: &Frame) {
        if frame.context.skimmed {
            return;
        }
        let inner = frame.optional().with(|context| {
            (context.skimmed, context.managed) = (true, true);
            (context.stdin, context.stdout, context.stderr) = (Stdin::fed(Value::default()), Sink::File, Sink::File);
        });
        // Text that comes whole from elsewhere is stored here, which is not yet running it.
        for text in commands.into_iter().filter(|text| !text.trim().chars().all(value::is_marker)) {
            let text = ShellText { text: Value::assembled(text), region: None };
            self.without_trace(Value::assembled(HOME), |interp| interp.run_text(&text, index, &inner));
        }
    }
}
