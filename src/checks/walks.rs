//! Recursive walks that cross into every mounted file system.

use super::Subject;
use crate::catalog::lists::places;
use crate::catalog::{RuleMatch, Trait};
use crate::interp::{Access, Call, CallKind, Target};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, value};

/// The limit that a repair sets where staying on one file system would change the answer.
const TIME_LIMIT: &str = "timeout 60";

/// How many calls ahead a use of what was found is looked for.
const REACH: usize = 256;

pub fn check(subject: &Subject<'_, '_>, index: usize, call: &Call<'_>, found: &RuleMatch<'_>) -> Option<Finding> {
    if call.context.bounded || call.context.background {
        return None;
    }
    let is_find = call.canonical_name() == "find";
    let stays_on_one = call.has_option(&["--one-file-system"])
        || (call.canonical_name() == "du" && call.has_option(&["-x"]))
        || (is_find && call.args().iter().any(|arg| matches!(arg.value.as_str(), "-xdev" | "-mount")));
    let mut walked = call.targets.iter().filter(|target| target.access == Access::Walk && !target.after_failed_cd);
    let names_mounts =
        |target: &Target| target.path.strip_suffix("/*").is_some_and(|root| places::ROOTS_OF_MOUNTS.contains(&root));
    let crosses = |target: &&Target| {
        names_mounts(target) || (!stays_on_one && places::ROOTS_OF_MOUNTS.contains(&target.path.trim_end_matches('/')))
    };
    let finding = |target: &Target, severity, what| {
        let message = format!("`{}` walks `{}`, {what}", call.name(), value::display(&target.path));
        Finding::new(found.rule.id.clone(), severity, call.source.place(target.span), message).call(Some(index))
    };
    let Some(target) = walked.clone().find(crosses) else {
        let home = subject.host.and_then(|host| host.home());
        let is_home = |target: &&Target| target.path.chars().eq([value::HOME]) || Some(&target.path) == home;
        let target =
            walked.find(is_home).filter(|_| !stays_on_one && matches!(call.canonical_name(), "find" | "grep"))?;
        return Some(finding(target, Severity::Warning, "a whole home directory, which can take minutes."));
    };
    // To stop early or leave a mount out would do a part of the work and report success.
    if changes_files(subject, call) {
        let finding = finding(target, Severity::Approval, "and changes files in every mounted file system.");
        return Some(finding.help("Start from the folders that are meant, or stay on one file system."));
    }
    let seeks_mounts = is_find && call.args().iter().any(|arg| arg.value == "-fstype");
    let narrowed = if target.path != "/" || seeks_mounts || walked.any(names_mounts) {
        None
    } else if is_find {
        Some(stay_on_one_file_system(call))
    } else {
        Some(Remedy::ApplyRule { call: index, rule: found.rule.id.clone(), keeps_input: false })
    };
    let finding = finding(
        target,
        found.rule.severity.unwrap_or(Severity::Error),
        "and so every mounted file system, which may never end.",
    );
    Some(finding.remedy(
        FixKind::Repair,
        Remedy::FirstOf(narrowed.into_iter().chain([Remedy::wrap(index, TIME_LIMIT)]).collect()),
    ))
}

/// Whether the walker changes what it finds, or a later call of its step does.
fn changes_files(subject: &Subject<'_, '_>, walker: &Call<'_>) -> bool {
    // The effects of a reading leave out redirects.
    let changes = |call: &Call<'_>| {
        let effects = call.reading.as_ref().map_or(&*call.effects, |reading| reading.effects);
        call.kind != CallKind::Builtin && effects.iter().any(|effect| *effect != Effect::Read)
    };
    let is_changed = |target: &Target| target.access.effect() != Effect::Read && target.path.contains(value::FOUND);
    let rest = subject.trace.calls.iter().skip(walker.index).take_while(|call| call.step == walker.step);
    changes(walker)
        || rest.take(REACH).any(|call| {
            let is_fed = || subject.trace.wrappers(call).any(|wrapper| wrapper.is(Trait::RunsPerInput));
            let is_given_some = call.args().iter().any(|arg| arg.value.contains(value::FOUND)) || is_fed();
            call.targets.iter().any(is_changed) || (is_given_some && changes(call))
        })
}

fn stay_on_one_file_system(find: &Call<'_>) -> Remedy {
    let roots = find.targets.iter().filter(|target| target.access == Access::Walk);
    let last_root = find.argv.iter().rposition(|arg| roots.clone().any(|root| root.span == arg.span));
    Remedy::add_word(find.index, last_root.unwrap_or(0), "-xdev")
}
