//! A step that opens a prompt at which the steps after it were meant to be typed: another user's shell, or a
//! program such as `psql`.

use std::ops::Range;

use super::Subject;
use crate::catalog::{Language, Role, Runs, Wait};
use crate::interp::{Call, CallKind};
use crate::model::{Executor, Finding, Place, PlanKind, Severity};

pub struct Switch {
    pub step: usize,
    /// The steps that were meant to run in the new shell.
    pub inside: Range<usize>,
    /// The `exit` that closes it.
    pub exit: Option<usize>,
    pub opener: Opener,
    pub finding: Finding,
}

pub enum Opener {
    /// `su` or `sudo bash`, which take `-c`.
    TakesCommand,
    /// `sudo -i`, with the user.
    SudoLogin(String),
    /// `sudo -s`, with the user.
    SudoShell(Option<String>),
    /// `newgrp`, with the group.
    Group(String),
    /// A program that reads statements, with the words that make it stop at the first that fails.
    Program(&'static str),
}

fn opener(calls: &[Call<'_>]) -> Option<Opener> {
    let (first, last) = (calls.first()?, calls.last()?);
    let is_whole_step = first.command.len() == first.source.text.trim().len() && first.span() == first.command;
    if !is_whole_step || calls.len() > 2 || !last.context.stdin.is_open() {
        return None;
    }
    let carries = [Role::Command, Role::Shell, Role::Script].iter().any(|role| last.captured(role).next().is_some());
    let user = last.option_value("-u").map(str::to_owned);
    match last.name() {
        _ if carries => None,
        "su" => Some(Opener::TakesCommand),
        _ if last.is_shell() && first.name() == "sudo" => Some(Opener::TakesCommand),
        "sudo" if last.has_option(&["-i"]) => Some(Opener::SudoLogin(user.unwrap_or_else(|| "root".to_owned()))),
        "sudo" if last.has_option(&["-s"]) => Some(Opener::SudoShell(user)),
        "newgrp" => last.args().last().map(|group| Opener::Group(group.value.to_string())),
        _ => None,
    }
}

fn is_statement(text: &str) -> bool {
    let first = text.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default().to_uppercase();
    text.starts_with('\\') || (text.starts_with('.') && text[1..].starts_with(char::is_alphabetic))
        || (text.ends_with(';') && "CREATE ALTER DROP GRANT REVOKE INSERT UPDATE DELETE SELECT USE SHOW FLUSH SET BEGIN COMMIT WITH TRUNCATE DESCRIBE COMMENT PRAGMA VACUUM".split(' ').any(|word| word == first))
}

/// `psql`, then statements, then `\q`. SQL is told from shell by its form; other languages need their closing word.
fn typed_into_program(subject: &Subject<'_, '_>, step: usize) -> Option<Switch> {
    let calls = subject.trace.calls_of(step);
    let (first, program) = (calls.first()?, calls.last()?);
    let mut rules = program.reading.iter().flat_map(|reading| &reading.matches);
    let is_last_command = first.source.text.trim_end().len() == first.command.end
        && first.span().end == first.command.end
        && program.shares_command(first);
    let Some(Runs::Code(language)) = program
        .language()
        .filter(|_| subject.kind == PlanKind::Steps && is_last_command && program.context.stdin.is_open())
    else {
        return None;
    };
    rules.find(|found| found.rule.waits == Some(Wait::Input))?;
    let later = subject.steps.iter().enumerate().skip(step + 1).map(|(index, later)| (index, later.text.trim()));
    let is_end = |text: &str| {
        matches!(
            text.trim_end_matches(';').to_lowercase().as_str(),
            "\\q" | "exit" | "quit" | "exit()" | "quit()" | ".quit" | ".exit" | "\\quit"
        )
    };
    let stop = later.clone().find(|(_, text)| is_end(text) || (language == Language::Sql && !is_statement(text)));
    let exit = stop.filter(|(_, text)| is_end(text)).map(|(index, _)| index);
    let end = if language == Language::Sql { stop.map_or(subject.steps.len(), |(index, _)| index) } else { exit? };
    let stops = match program.canonical_name() {
        "psql" => " -v ON_ERROR_STOP=1",
        "sqlite3" => " -bail",
        _ => "",
    };
    let message = format!(
        "This opens the prompt of `{}`, and the steps after it go to the shell and not to that prompt.",
        program.name()
    );
    let finding = Finding::new("typed-into-program", Severity::Error, Place::Step(step, first.command), message);
    (end > step + 1).then(|| Switch { step, inside: step + 1..end, exit, opener: Opener::Program(stops), finding })
}

/// The innermost switches; an outer one shows once those are repaired.
pub fn switches(subject: &Subject<'_, '_>) -> Vec<Switch> {
    let mut found = Vec::new();
    let mut open: Option<(usize, Opener)> = None;
    let count = subject.steps.len();
    if count < 2 || subject.executor == Executor::Human {
        return found;
    }
    let mut resume = 0;
    for index in 0..=count {
        if index < resume {
            continue;
        }
        if let Some(switch) = typed_into_program(subject, index).filter(|_| index < count) {
            (open, resume) = (None, switch.exit.map_or(switch.inside.end, |exit| exit + 1));
            found.push(switch);
            continue;
        }
        let calls = if index < count { subject.trace.calls_of(index) } else { &[] };
        let is_exit =
            matches!(calls, [only] if only.kind == CallKind::Builtin && matches!(only.name(), "exit" | "logout"));
        let ends = is_exit || subject.steps.get(index).is_none_or(|step| step.step.fresh);
        if let Some((step, opener)) = open.take_if(|_| ends).filter(|(step, _)| step + 1 < index) {
            let span = subject.trace.calls_of(step).first().map(|call| call.command).unwrap_or_default();
            let message = "This opens a shell that waits for input, and the steps after it do not run in it.";
            let finding = Finding::new("lost-user", Severity::Error, Place::Step(step, span), message);
            found.push(Switch { step, inside: step + 1..index, exit: is_exit.then_some(index), opener, finding });
        }
        if let Some(opener) = opener(calls).filter(|_| subject.steps.get(index).is_some_and(|step| !step.step.doubtful))
        {
            open = Some((index, opener));
        }
    }
    found
}
