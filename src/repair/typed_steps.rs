//! Hands the steps that follow `su`, `sudo -i`, `newgrp` or `psql` to the shell or the program that it opens.

use super::compose::{Member, compose};
use crate::checks::typed_steps::{Opener, Switch};
use crate::checks::{Subject, bashisms};
use crate::interp::CallKind;
use crate::model::{Revision, Span, StepKind};
use crate::syntax::quote;

/// What replaces the steps from the switch to its `exit`.
pub fn feed_typed_steps(subject: &Subject<'_, '_>, revisions: &[Revision], switch: &Switch) -> Option<Vec<Revision>> {
    let (inside, steps) = (revisions.get(switch.inside.clone())?, subject.steps.get(switch.inside.clone())?);
    if let Opener::Program(stops) = switch.opener {
        let is_joinable = steps.iter().all(|step| !step.step.separate || step.step.kind == StepKind::Prose);
        return as_document(
            revisions.get(switch.step)?,
            stops,
            inside,
            switch.exit.and_then(|exit| revisions.get(exit)),
        )
        .filter(|_| is_joinable);
    }
    // In a doc it is not clear how far the new shell reaches.
    if subject.kind.is_maintained()
        || steps
            .iter()
            .any(|step| step.step.kind != StepKind::Shell || step.step.cwd.is_some() || !step.step.env.is_empty())
    {
        return None;
    }
    let is_stateless = switch.inside.clone().all(|step| {
        let calls = subject.trace.calls_of(step);
        let only_prints = |name: &str| matches!(name, "echo" | "printf" | "test" | "[" | "true" | "pwd");
        let assigns = subject
            .trace
            .source(step)
            .is_some_and(|source| source.text.contains('=') && calls.iter().all(|call| call.command.start > 0));
        !calls.is_empty()
            && !assigns
            && calls.iter().all(|call| call.kind != CallKind::Builtin || only_prints(call.name()))
    });
    let opener = revisions.get(switch.step)?.text.trim();
    if is_stateless || inside.len() == 1 {
        return Some(inside.iter().map(|revision| wrapped(revision, opener, &switch.opener)).collect());
    }
    if steps.iter().any(|step| step.step.separate) {
        return None;
    }
    let traces = subject.trace.steps.get(switch.inside.clone())?;
    let members: Vec<Member<'_>> = inside
        .iter()
        .zip(traces)
        .map(|(revision, trace)| Member {
            apart: trace.leaves_directory,
            ends_list: trace.relies_on_errexit,
            ..Member::new(revision)
        })
        .collect();
    Some(vec![wrapped(&compose(&[], &members, false)?, opener, &switch.opener)])
}

fn as_document(
    opener: &Revision,
    options: &str,
    inside: &[Revision],
    exit: Option<&Revision>,
) -> Option<Vec<Revision>> {
    let end = ["EOF", "END_OF_INPUT"]
        .into_iter()
        .find(|end| inside.iter().all(|typed| typed.text.lines().all(|line| line != *end)))?;
    let mut result =
        Revision::empty([opener].into_iter().chain(inside).chain(exit).flat_map(|step| step.origins.clone()).collect());
    result.push_copy(opener, Span::new(0, opener.text.trim_end().len()));
    result.push_new(&format!("{options} <<'{end}'\n"));
    for typed in inside {
        result.push_copy(typed, Span::new(0, typed.text.trim_end().len()));
        result.push_new("\n");
    }
    result.push_new(end);
    Some(vec![result])
}

fn wrapped(revision: &Revision, written: &str, opener: &Opener) -> Revision {
    let text = revision.text.trim();
    let is_plain_words = !text.contains(['$', '`', ';', '&', '|', '<', '>', '(', '*', '?', '~', '{', '#', '=', '\n']);
    let mut result = Revision::empty(revision.origins.clone());
    result.push_new(&match opener {
        Opener::TakesCommand | Opener::Program(_) => format!("{written} -c "),
        Opener::SudoLogin(_) | Opener::SudoShell(_) if is_plain_words => format!("{written} "),
        // `sudo -i` hands `$` to the login shell unescaped, which would expand it too early.
        Opener::SudoLogin(user) => format!("sudo su - {} -c ", quote(user)),
        Opener::SudoShell(Some(user)) => format!("sudo -u {} bash -c ", quote(user)),
        Opener::SudoShell(None) => "sudo bash -c ".to_owned(),
        Opener::Group(group) => format!("sg {} -c ", quote(group)),
    });
    let start = revision.text.len() - revision.text.trim_start().len();
    let span = Span::new(start, start + text.len());
    if !result.text.ends_with("-c ") {
        result.push_copy(revision, span);
    } else if matches!(opener, Opener::Group(_)) && bashisms::needs_bash(text) {
        // `sg` hands its text to /bin/sh.
        result.push_new(&quote(&format!("bash -c {}", quote(text))));
    } else if text.contains('\'') {
        result.push_new(&quote(text));
    } else {
        result.push_new("'");
        result.push_copy(revision, span);
        result.push_new("'");
    }
    result
}
