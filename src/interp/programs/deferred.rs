//! Commands that the plan leaves for something else to run: cron, a login shell or make.
//!
//! They are read for plain harm alone, since where and how they will run is not known.

use super::code::ShellText;
use crate::catalog::Role;
use crate::catalog::lists::places;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::Shell;
use crate::interp::trace::call::{Sink, Stdin};
use crate::model::value::{self, HOME, UNKNOWN};
use crate::model::{Value, path};

/// The rules of one Makefile that are followed.
const MOST_RULES: usize = 64;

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

/// The recipe lines of `goals`, or of the first rule, and of all that those depend on.
fn recipes<'m>(makefile: &'m str, mut goals: Vec<&'m str>) -> Vec<String> {
    let mut rules: Vec<(&str, &str, Vec<&str>)> = Vec::new();
    for line in makefile.lines() {
        if let Some(command) = line.strip_prefix('\t') {
            rules.last_mut().into_iter().for_each(|(.., commands)| commands.push(command));
        } else if let Some((names, needs)) =
            line.split_once(':').filter(|_| !line.contains('=') && rules.len() < MOST_RULES)
        {
            rules.push((names, needs, Vec::new()));
        }
    }
    if goals.is_empty() {
        goals.extend(
            rules.iter().filter_map(|(names, ..)| names.split_whitespace().next()).find(|name| !name.starts_with('.')),
        );
    }
    let mut commands = Vec::new();
    while let Some(goal) = goals.pop() {
        for (_, needs, lines) in rules.extract_if(.., |(names, ..)| names.split_whitespace().any(|name| name == goal)) {
            goals.extend(needs.split_whitespace());
            commands.extend(lines.iter().map(|line| without_make_variables(line.trim_start_matches(['@', '-', '+']))));
        }
    }
    commands
}

fn without_make_variables(line: &str) -> String {
    let (mut shell, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('$') {
        shell.push_str(before);
        let mut characters = after.chars();
        let first = characters.next();
        shell.push(if first == Some('$') { '$' } else { UNKNOWN });
        rest = match first {
            Some('(' | '{') => after.split_once([')', '}']).map_or("", |(_, rest)| rest),
            _ => characters.as_str(),
        };
    }
    shell + rest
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
            self.run_later(commands, writer, true, frame);
        }
    }

    /// Follows the jobs that `crontab` installs, and the recipes of a Makefile that the plan wrote.
    pub fn follow_deferred(&mut self, index: usize, input: &str, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        match call.canonical_name() {
            "crontab" if !call.has_option(&["-l", "-T"]) => {
                self.run_later(cron_commands(input, false), index, true, frame)
            }
            "make" if self.world.has_files() && !call.has_option(&["-n", "--dry-run"]) => {
                let folder = call.captured(&Role::Directory).last().map_or(".", |piece| call.text(piece));
                let folder = path::resolve(&call.directory, folder);
                let names = call.option_value("-f").map_or_else(|| vec!["Makefile", "makefile"], |name| vec![name]);
                let mut texts =
                    names.iter().map(|name| self.world.content(&frame.context.machine, &path::resolve(&folder, name)));
                let Some(makefile) = texts.find_map(|text| text) else { return };
                let (work, goals) = (makefile.len() / 8, call.operands().filter(|word| !word.contains('=')).collect());
                let commands = recipes(makefile, goals);
                self.budget.spend(work);
                self.run_later(commands, index, false, frame);
            }
            _ => {}
        }
    }

    fn run_later(&mut self, commands: Vec<String>, index: usize, starts_at_home: bool, frame: &Frame) {
        if frame.context.skimmed {
            return;
        }
        let inner = frame.with(|context| {
            (context.skimmed, context.managed, context.conditional, context.must_succeed) = (true, true, true, false);
            (context.stdin, context.stdout, context.stderr) = (Stdin::fed(Value::default()), Sink::File, Sink::File);
        });
        // Text that comes whole from elsewhere is stored here, which is not yet running it.
        for text in commands.into_iter().filter(|text| !text.trim().chars().all(value::is_marker)) {
            let (world, uses_directory) = (self.world.clone(), self.facts.uses_directory);
            self.budget.spend(world.size());
            self.in_subshell(|interp| {
                let directory =
                    if starts_at_home { Value::assembled(HOME) } else { interp.shell.directory.path.clone() };
                interp.shell = Shell::new(directory);
                interp.run_text(&ShellText { text: Value::assembled(text), region: None }, index, &inner)
            });
            (self.world, self.facts.uses_directory) = (world, uses_directory);
        }
    }
}
