//! What a finding means where a build file runs: in an image, on a runner, or at a person's terminal.

use super::provided_path;
use crate::catalog::lists::files;
use crate::catalog::{Catalog, Wait};
use crate::checks::Subject;
use crate::interp::{Access, Call};
use crate::model::{Build, BuildFile, Effect, Finding, Risk, Severity, Shell, value};

/// The finding as it stands there, or `None` if it does not.
pub fn adjust(mut finding: Finding, build: Build, subject: &Subject<'_, '_>) -> Option<Finding> {
    let id = &*finding.rule;
    let call = finding.call.and_then(|call| subject.trace.calls.get(call));
    let wait = subject.catalog.rule(id).and_then(|rule| rule.waits);
    let is_waiting = wait.is_some() || files::WAITING_RULES.contains(&id);
    let changes_packages = call.is_some_and(|call| {
        call.packages().is_some() && (call.has_effect(Effect::Install) || call.has_effect(Effect::Uninstall))
    });
    let is_quiet = match (wait, finding.risk) {
        _ if files::QUIET_IN_BUILDS.contains(&id) => true,
        (_, Some(Risk::Critical)) => build.is_disposable && call.is_some_and(|call| is_replaced(subject, call)),

        (_, Some(_)) if files::DOUBTING_RULES.contains(&id) => true,
        // That is what `make clean` is for.
        (_, Some(_)) if id == "deletes-data" && call.is_some_and(stays_in_project) => true,
        (_, Some(_)) => build.is_disposable && !files::OUTLASTING_RULES.contains(&id) && is_built_in(id, subject),
        _ if is_waiting && build.may_wait => true,
        // With no terminal, other programs take their default answer.
        (Some(Wait::Prompt), _) => !changes_packages || (build.confirms_installs && !id.starts_with("pip")),
        // Input is at its end from the start.
        (Some(Wait::Input | Wait::Walk), _) => true,

        _ => match id {
            "waits-for-input" => true,
            "venv-package-missing" => !build.is_stock,
            // That is the `echo` of bash.
            "escape-not-interpreted" => {
                finding.step().and_then(|step| subject.steps.get(step)?.step.shell) == Some(Shell::Sh)
            }
            "program-not-installed" => {
                !build.is_stock || finding.step().is_some_and(|step| provided_path(subject, step).is_some())
            }
            "needs-root" => !changes_packages || build.file != BuildFile::Workflow,
            "unknown-option" | "unknown-subcommand" => call.is_some_and(has_unknown_word),
            _ => false,
        },
    };
    if is_quiet {
        return None;
    }
    if finding.risk == Some(Risk::Critical) && build.is_disposable && call.is_none_or(|call| call.is_local()) {
        let place = if build.file == BuildFile::Dockerfile { "image" } else { "runner" };
        finding.message += &format!(" Here the harm is to the {place}.");
        (finding.risk, finding.severity) = (None, Severity::Warning);
    }
    // `sh` is bash on many machines, and an image may be of any age.
    let may_work =
        wait == Some(Wait::Password) || (files::NEED_TARGET.contains(&&*finding.rule) && subject.target.is_none());
    // An action may have changed `PATH`, or told an installer where to install.
    let may_be_on_path = finding.rule == "venv-tool-called-bare" && build.file == BuildFile::Workflow;
    if may_work || may_be_on_path {
        finding.severity = Severity::Warning;
    }
    Some(finding)
}

fn stays_in_project(call: &Call<'_>) -> bool {
    call.targets
        .iter()
        .all(|target| target.path.starts_with([value::START, value::UNKNOWN]) && !target.path.contains("/.."))
}

/// As in `rm /bin/sh && ln -s bash /bin/sh`.
fn is_replaced(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    let next =
        subject.trace.calls.get(call.index + 1).filter(|next| matches!(next.canonical_name(), "ln" | "cp" | "mv"));
    matches!(&call.targets[..], [only] if only.access == Access::Delete
        && next.and_then(|next| next.args().last()).is_some_and(|last| last.value == only.path))
}

fn has_unknown_word(call: &Call<'_>) -> bool {
    call.args().iter().any(|arg| arg.value.starts_with(value::is_opaque))
}

fn is_built_in(id: &str, subject: &Subject<'_, '_>) -> bool {
    subject.settings.rule_files.is_empty() || Catalog::default().rule(id).is_some()
}
