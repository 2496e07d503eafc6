//! A step that opens a shell as another user or group, in which the steps after it were meant to run.

use std::ops::Range;

use super::Subject;
use crate::catalog::Role;
use crate::interp::{Call, CallKind};
use crate::model::{Executor, Finding, Place, Severity};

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

/// The innermost switches; an outer one shows once those are repaired.
pub fn switches(subject: &Subject<'_, '_>) -> Vec<Switch> {
    let mut found = Vec::new();
    let mut open: Option<(usize, Opener)> = None;
    let count = if subject.executor == Executor::Human { 0 } else { subject.steps.len() };
    for index in 0..=count {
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
