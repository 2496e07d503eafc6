//! Commands that are meant to change the step's own shell, but run as another process.

use super::Subject;
use crate::catalog::{Role, Trait};
use crate::interp::{Call, CallKind};
use crate::model::{Finding, FixKind, Remedy, Severity};

/// Builtins that exist as no program, so that `sudo` cannot start them.
const SHELL_ONLY: [&str; 8] = ["cd", "source", ".", "export", "alias", "umask", "ulimit", "pushd"];

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for (index, call) in subject.trace.calls.iter().enumerate().filter(|(_, call)| !call.context.skimmed) {
        out.extend(
            executed_activation(call).or_else(|| elevated_builtin(subject, call)).map(|found| found.call(Some(index))),
        );
    }
}

fn is_activation_script(path: &str) -> bool {
    path.ends_with("/bin/activate")
}

fn executed_activation(call: &Call<'_>) -> Option<Finding> {
    let script = match call.argv.as_slice() {
        [script] => script,
        [_, script] if call.is_shell() && call.captured(&Role::Script).next().is_some() => script,
        _ => return None,
    };
    if call.kind != CallKind::Program || !is_activation_script(&script.value) {
        return None;
    }
    let remedy = Remedy::Source { call: call.index, script: call.argv.len() - 1 };
    let message = "The activation script is run as a program, which activates nothing in this shell.";
    Some(Finding::new("activation-not-sourced", Severity::Error, call.place(), message).remedy(FixKind::Repair, remedy))
}

fn elevated_builtin(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let is_same_command = |sudo: &&Call<'_>| sudo.shares_command(call);
    let sudo =
        subject.trace.wrappers(call).next().filter(|_| SHELL_ONLY.contains(&call.program())).filter(is_same_command)?;
    if !sudo.is(Trait::Elevates) || sudo.has_option(&["-i", "-s"]) {
        return None;
    }
    let message = format!("`{}` is part of the shell, so `{}` finds no such program.", call.program(), sudo.name());
    // Only an activation is sure to mean the same without the other user's rights.
    let activates = matches!(call.args(), [script] if is_activation_script(&script.value));

    let kind = if activates { FixKind::Repair } else { FixKind::Suggestion };
    Some(
        Finding::new("sudo-builtin", Severity::Error, sudo.place(), message)
            .remedy(kind, Remedy::Unwrap { call: call.index }),
    )
}
