//! Commands that count on something which the plan's earlier steps have not brought about.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::Scene;
use crate::catalog::Effect;
use crate::finding::Finding;
use crate::fix::venv::run_before;
use crate::flow::{Access, Call, CallKind, path, value};
use crate::input::PlanKind;
use crate::report::{FixKind, Severity};
use crate::settings::{Distribution, Executor};
use crate::span::{Edit, Span};
use crate::syntax::{self, quote};

pub fn check(scene: &Scene<'_, '_>, out: &mut Vec<Finding>) {
    // A doc leaves steps to its reader, and a script may be run again over its own results.
    if scene.kind != PlanKind::Steps {
        return;
    }
    let mut latest_cd: Option<&Call<'_>> = None;
    let mut plain_files: FxHashSet<&str> = FxHashSet::default();
    for (index, call) in scene.trace.calls.iter().enumerate().filter(|(_, call)| call.is_local()) {
        let found = match call.name() {
            _ if call.context.glimpsed => None,
            "cd" | "pushd" | "popd" => repeated_cd(scene, call, latest_cd.replace(call)),
            "source" | "." => skipped_start_up_lines(scene, call),
            _ => without_mode(scene, call, &mut plain_files),
        };
        out.extend(found.map(|finding| finding.call(Some(index))));
    }
}

/// `cd app && make`, where an executor that keeps the directory is in `app` already.
fn repeated_cd(scene: &Scene<'_, '_>, cd: &Call<'_>, latest: Option<&Call<'_>>) -> Option<Finding> {
    let opens_chain = |cd: &Call<'_>| {
        let rest = cd.source.text.get(cd.command.end..).unwrap_or_default();
        cd.name() == "cd" && cd.command.start == 0 && cd.source.is_step(cd.step) && rest.trim_start().starts_with("&&")
    };
    let [folder] = cd.args() else { return None };
    let name = folder.value.trim_start_matches("./").trim_end_matches('/');
    let is_inside = cd.directory.strip_suffix(name).is_some_and(|above| above.ends_with('/'));
    if scene.executor != Executor::Cwd || !opens_chain(cd) || !value::is_known(name) || !is_inside {
        return None;
    }
    let deeper = path::resolve(&cd.directory, name);
    let is_missing = match scene.host {
        Some(host) => !host.exists(Path::new(&deeper)),
        None => latest.is_some_and(|latest| opens_chain(latest) && latest.line() == cd.line()),
    };
    if !is_missing || scene.trace.world.exists(&cd.context.machine, &deeper) {
        return None;
    }
    let next = cd.source.text[cd.command.end..].trim_start().strip_prefix("&&")?.trim_start();
    let edits = cd.source.lift_all([Edit::delete(Span::new(0, cd.source.text.len() - next.len()))]);
    let message = format!("This executor keeps the directory, so the step starts in `{name}` and `cd` fails.");
    Some(Finding::new("repeated-directory", Severity::Error, cd.place(), message).fix(FixKind::Repair, edits))
}

/// `source ~/.bashrc` for what the plan added to it. Debian's returns at once in a shell with no terminal.
fn skipped_start_up_lines(scene: &Scene<'_, '_>, source: &Call<'_>) -> Option<Finding> {
    let (_, content) = source.known_files.first()?;
    let added = content.trim();
    let is_debian =
        scene.target.is_none_or(|target| matches!(target.distribution, Distribution::Debian | Distribution::Ubuntu));
    if !is_debian || scene.executor == Executor::Human || added.is_empty() {
        return None;
    }
    let message = "Debian's and Ubuntu's `.bashrc` returns early in this shell, before the lines that the plan added.";
    let finding = |severity| Finding::new("start-up-file-skipped", severity, source.place(), message);
    let Some(script) = syntax::parse(added).ok().filter(|_| value::is_known(added)) else {
        return Some(finding(Severity::Warning));
    };
    let is_one_command = matches!(script.items.as_slice(), [only]
        if only.span.len() == added.len() && only.pipelines.len() == 1 && only.background.is_none() && !added.contains("<<"));
    let again = if is_one_command { format!(" && {added}") } else { format!(" && eval {}", quote(added)) };
    let is_repaired = source.source.text.get(source.command.end..).is_some_and(|rest| rest.starts_with(&again));
    let edits = source.source.lift_all([Edit::insert(source.command.end, again)]);
    (!is_repaired).then(|| finding(Severity::Error).fix(FixKind::Repair, edits))
}

/// `./run.sh`, where the plan wrote that file with a redirect. `plain_files` are those that it so wrote.
fn without_mode<'a>(
    scene: &Scene<'_, '_>,
    call: &'a Call<'_>,
    plain_files: &mut FxHashSet<&'a str>,
) -> Option<Finding> {
    if call.has_effect(Effect::Permissions) {
        *plain_files = FxHashSet::default();
    } else if matches!(call.name(), "cat" | "echo" | "printf" | "tee") {
        let written = call.targets.iter().filter(|target| target.access == Access::Write);
        // A file that is there keeps its mode.
        let is_new = |file: &&str| scene.host.is_none_or(|host| !host.exists(Path::new(file)));
        plain_files.extend(written.map(|target| target.path.as_str()).filter(is_new));
    }
    if plain_files.is_empty() || call.kind != CallKind::Program || !call.program().contains('/') {
        return None;
    }
    plain_files.take(path::resolve(&call.directory, call.program()).as_str())?;
    let word = call.argv.first()?.span.of(&call.source.text);
    let is_direct = call.parent.is_none() && !call.program().starts_with('/');
    let message = format!("The plan wrote `{word}` and never made it executable.");
    let severity = if is_direct { Severity::Error } else { Severity::Warning };
    let edits = run_before(call, &format!("chmod +x {word}")).filter(|_| is_direct);
    Some(Finding::new("script-not-executable", severity, call.place(), message).fix(FixKind::Repair, edits))
}
