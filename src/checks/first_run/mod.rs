//! Commands that would fail on their first run, or do something else than they seem to.

mod drop_ins;
mod files;
mod ledger;
mod made_twice;
mod own_input;
mod own_shell;
mod programs;
mod project_tools;
mod rights;

use std::path::Path;

use rustc_hash::FxHashSet;

use super::Subject;
use crate::catalog::{Packages, Trait};
use crate::interp::{Access, Call, CallKind};
use crate::model::{Distribution, Effect, Executor, Finding, FixKind, PlanKind, Remedy, Severity, path, value};
use crate::syntax::{self};

const MOST_FILES: usize = 256;
/// A longer addition to `.bashrc` is not repeated in each step.
const MOST_LINES: usize = 16;

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let may_change = subject.trace.calls.iter().any(Call::may_change);
    if may_change {
        own_input::check(subject, out);
    }
    rights::check(subject, out);
    if may_change {
        drop_ins::check(subject, out);
    }
    programs::check(subject, out);
    own_shell::check(subject, out);
    // A doc leaves steps to its reader, and a script may be run again over its own results.
    if subject.kind != PlanKind::Steps {
        return;
    }
    files::check(subject, out);
    if may_change {
        made_twice::check(subject, out);
        project_tools::check(subject, out);
    }
    let calls = &subject.trace.calls;
    let (mut latest_cd, mut files) = (0, WrittenFiles::default());
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| call.is_local()) {
        let found = match call.name() {
            _ if call.context.skimmed => None,
            "cd" | "pushd" | "popd" => {
                repeated_cd(subject, call, &calls[std::mem::replace(&mut latest_cd, index)..index])
            }
            "source" | "." => skipped_start_up_lines(subject, call, files.is_bashrc_edited),
            _ => {
                files.note(subject, call);
                without_mode(call, &mut files)
            }
        };
        out.extend(found.map(|finding| finding.call(Some(index))));
    }
}

fn installs_with(subject: &Subject<'_, '_>, kinds: &[Packages]) -> bool {
    subject.trace.calls.iter().any(|call| call.is_local() && call.packages().is_some_and(|kind| kinds.contains(&kind)))
}

/// Whether the target or the plan's own commands show it.
fn is_on_debian(subject: &Subject<'_, '_>) -> bool {
    subject.target.map_or_else(
        || installs_with(subject, &[Packages::Debian]),
        |target| matches!(target.distribution, Distribution::Debian | Distribution::Ubuntu),
    )
}

fn is_on_linux(subject: &Subject<'_, '_>) -> bool {
    subject.target.is_some()
        || installs_with(subject, &[Packages::Debian, Packages::Rpm, Packages::Alpine, Packages::Suse, Packages::Arch])
}

#[derive(Default)]
struct WrittenFiles<'a> {
    /// Made by the user's own redirect or `tee`, with no `chmod` since.
    plain: Vec<&'a str>,
    seen: FxHashSet<&'a str>,
    /// Something other than an addition has changed it, so its text is not known.
    is_bashrc_edited: bool,
}

impl<'a> WrittenFiles<'a> {
    fn note(&mut self, subject: &Subject<'_, '_>, call: &'a Call<'_>) {
        if call.has_effect(Effect::Permissions) {
            self.plain.clear();
        }
        let only_prints = call.only_prints();
        for target in call.targets.iter().filter(|target| target.access.effect() != Effect::Read) {
            let file = target.path.as_str();
            self.is_bashrc_edited |= !only_prints && file.ends_with("/.bashrc");
            // A file that is there keeps its mode.
            let is_new = self.seen.insert(file) && target.access == Access::Write && only_prints;
            let is_absent = || subject.host.is_none_or(|host| !host.exists(Path::new(file)));
            if is_new && !call.context.elevated && self.plain.len() < MOST_FILES && is_absent() {
                self.plain.push(file);
            }
        }
    }
}

/// `cd app && make`, where an executor that keeps the directory is in `app` already.
/// `since` are the calls from the change of directory before it.
fn repeated_cd(subject: &Subject<'_, '_>, cd: &Call<'_>, since: &[Call<'_>]) -> Option<Finding> {
    let opens_chain = |cd: &Call<'_>| {
        let rest = cd.source.text.get(cd.command.end..).unwrap_or_default();
        cd.name() == "cd" && cd.command.start == 0 && cd.source.is_step(cd.step) && rest.trim_start().starts_with("&&")
    };
    let [folder] = cd.args() else { return None };
    let name = folder.value.trim_start_matches("./").trim_end_matches('/');
    let is_inside = cd.directory.strip_suffix(name).is_some_and(|above| above.ends_with('/'));
    if subject.executor != Executor::Cwd || !opens_chain(cd) || !value::is_known(name) || !is_inside {
        return None;
    }
    let deeper = path::resolve(&cd.directory, name);
    let is_missing = match subject.host {
        Some(host) => !host.exists(Path::new(&deeper)),
        None => since.first().is_some_and(|latest| opens_chain(latest) && latest.line() == cd.line()),
    };
    let may_make_it = |call: &Call<'_>| {
        call.is(Trait::Unpacks) || call.args().iter().any(|arg| arg.value.contains(path::file_name(name)))
    };
    if !is_missing
        || since.iter().filter(|call| call.name() != "cd").any(may_make_it)
        || subject.trace.world.exists(&cd.context.machine, &deeper)
    {
        return None;
    }
    let message = format!("This executor keeps the directory, so the step starts in `{name}` and `cd` fails.");
    Some(
        Finding::new("repeated-directory", Severity::Error, cd.place(), message)
            .remedy(FixKind::Repair, Remedy::DropCall { call: cd.index }),
    )
}

/// `source ~/.bashrc` for what the plan added to it. Debian's returns at once in a shell with no terminal.
fn skipped_start_up_lines(subject: &Subject<'_, '_>, source: &Call<'_>, is_edited: bool) -> Option<Finding> {
    let (_, content) = source.known_files.first()?;
    let added = content.trim();
    let is_debian =
        subject.target.is_none_or(|target| matches!(target.distribution, Distribution::Debian | Distribution::Ubuntu));
    if !is_debian || subject.executor == Executor::Human || added.is_empty() {
        return None;
    }
    let message = "Debian's and Ubuntu's `.bashrc` returns early in this shell, before the lines that the plan added.";
    let finding = |severity| Finding::new("start-up-file-skipped", severity, source.place(), message);
    if is_edited || !only_sets_up(added) || syntax::parse(added).is_err() {
        return Some(finding(Severity::Warning));
    }
    let rest = source.source.text.get(source.command.end..).unwrap_or_default().trim_start_matches([' ', '&']);
    let evaluates = |call: &Call<'_>| call.name() == "eval" && matches!(call.args(), [only] if only.value == added);
    let is_run_anyway = rest.starts_with(added) || subject.trace.calls_of(source.step).iter().any(evaluates);
    let remedy = Remedy::RunLines { call: source.index, lines: added.to_owned() };
    (!is_run_anyway).then(|| finding(Severity::Error).remedy(FixKind::Repair, remedy))
}

/// Whether the lines are sure to work without a terminal, and none is an alternative to another.
fn only_sets_up(lines: &str) -> bool {
    let mut names = FxHashSet::default();
    let is_set_up = |line: &str| match line.strip_prefix("export ").and_then(|rest| rest.split_once('=')) {
        Some((name, text)) => names.insert(name.to_owned()) || text.contains(name),
        None => line.is_empty() || ["#", "source ", ". ", "eval "].iter().any(|start| line.starts_with(start)),
    };
    lines.lines().nth(MOST_LINES).is_none() && value::is_known(lines) && lines.lines().map(str::trim).all(is_set_up)
}

/// `./run.sh`, where the plan wrote that file with a redirect.
fn without_mode(call: &Call<'_>, files: &mut WrittenFiles<'_>) -> Option<Finding> {
    if files.plain.is_empty() || call.kind != CallKind::Program || !call.program().contains('/') {
        return None;
    }
    let program = path::resolve(&call.directory, call.program());
    files.plain.swap_remove(files.plain.iter().position(|file| program == *file)?);
    let word = call.argv.first()?.span.of(&call.source.text);
    let is_direct = call.parent.is_none() && !call.program().starts_with('/');
    let message = format!("The plan wrote `{word}` and never made it executable.");
    let severity = if is_direct { Severity::Error } else { Severity::Warning };
    let remedy = is_direct.then_some(Remedy::MakeExecutable { call: call.index });
    Some(Finding::new("script-not-executable", severity, call.place(), message).remedy(FixKind::Repair, remedy))
}
