//! What would really be lost, as far as the machine shows it.

use std::rc::Rc;

use super::zones;
use crate::catalog::lists::places;
use crate::catalog::{Role, Runs, Trait};
use crate::checks::Subject;
use crate::interp::programs::credentials;
use crate::interp::{Access, Call, Sink, Target};
use crate::model::value::{self, FOUND};
use crate::model::{Age, Effect, HeldFile, Holdings, Look, Span, Standing, path};

/// How many calls back a copy of the file, or a change to the repository, is looked for.
const REACH: usize = 256;

pub enum Loss {
    /// The machine does not tell, so the text decides.
    Unknown,
    Nothing,
    /// What is at stake, in words that follow the path.
    Of(String),
}

/// What git was given a copy of just before a call, as in `git stash && git reset --hard`.
#[derive(Default)]
struct Saved<'a> {
    directory: &'a str,
    changed: bool,
    untracked: bool,
}

impl<'a> Saved<'a> {
    fn before(subject: &Subject<'a, '_>, call: &Call<'_>) -> Self {
        let changes = |other: &&Call<'_>| other.may_change();
        let is_sure = |other: &&Call<'_>| {
            other.step == call.step
                && other.context.must_succeed
                && other.directory == call.directory
                && other.captured(&Role::Directory).next().is_none()
        };
        let mut latest = earlier(subject, call).filter(changes).take_while(is_sure);
        let Some(last) = latest.next() else { return Self::default() };
        let is_all = last.is(Trait::Commits) && latest.next().is_some_and(|add| add.is(Trait::StagesAll));
        let (changed, untracked) = (is_all || last.is(Trait::SavesChanges), is_all || last.is(Trait::SavesUntracked));
        Self { directory: &last.directory, changed, untracked }
    }

    fn covers(&self, file: &HeldFile) -> bool {
        let is_saved = match file.standing {
            Standing::Changed => self.changed,
            Standing::Untracked => self.untracked,
            _ => false,
        };
        is_saved && path::below(self.directory, &file.path).is_some()
    }
}

/// Of deleting or emptying the target.
pub fn of_deletion(subject: &Subject<'_, '_>, call: &Call<'_>, target: &Target, in_project: bool) -> Loss {
    let is_tree = target.access == Access::DeleteTree;
    let look = if is_tree { Look::Trees { in_project } } else { Look::Files };
    let Some(found) = holdings(subject, call, &target.path, look) else { return Loss::Unknown };
    let saved = Saved::before(subject, call);
    let is_users_data = |file: &HeldFile| {
        let folder = path::below(&call.directory, &file.path).and_then(path::parent).unwrap_or_default();
        holds_data(file) || folder.split('/').any(|name| places::DATA_FOLDERS.contains(&name))
    };
    // What a project's own script deletes and git ignores, that project builds.
    let is_lost = |file: &HeldFile| {
        is_only_copy(file, in_project)
            && !saved.covers(file)
            && (file.bytes > 0 || is_tree || !in_project)
            && !(call.context.skimmed && file.standing == Standing::Ignored && !is_users_data(file))
    };
    match describe(&found, is_lost) {
        Some(_) if is_set_aside(subject, call, target) => Loss::Unknown,
        Some(words) => Loss::Of(words),
        // Outside the project, a path that is missing here may be meant for another machine.
        None if !found.exists => {
            if in_project {
                Loss::Nothing
            } else {
                Loss::Unknown
            }
        }
        None if changes_repository(subject, call) => Loss::Unknown,
        None => Loss::Nothing,
    }
}

/// Of replacing the target's content. To write a source file anew is ordinary editing, unless older work goes with it.
pub fn of_overwrite(subject: &Subject<'_, '_>, call: &Call<'_>, target: &Target, in_project: bool) -> Loss {
    // Code may append to the file, or write back what it has read.
    let is_by_code = matches!(call.language(), Some(Runs::Code(_))) && call.span() == target.span;
    if is_by_code || is_remade(&target.path, in_project) {
        return Loss::Unknown;
    }
    let Some(found) = holdings(subject, call, &target.path, Look::Files) else { return Loss::Unknown };
    let is_lost = |file: &HeldFile| {
        let is_older_work = matches!(file.standing, Standing::Changed | Standing::Untracked) && file.age == Age::Older;
        let is_valued = if call.context.skimmed { is_irreplaceable(file) } else { holds_data(file) || is_older_work };
        is_only_copy(file, in_project) && is_valued && file.bytes > 0
    };
    // A file that is mounted stays where it is.
    let words = describe(&found, is_lost).filter(|_| !found.files.is_empty());
    match words.filter(|_| !is_set_aside(subject, call, target) && !is_tested_first(call, target)) {
        Some(words) => Loss::Of(words),
        None => Loss::Unknown,
    }
}

/// Of a git command that discards changes or untracked files.
pub fn of_discarding(subject: &Subject<'_, '_>, call: &Call<'_>) -> Loss {
    let look = if call.is(Trait::DiscardsUntracked) {
        Look::Untracked { ignored: call.is(Trait::DiscardsIgnored) }
    } else if call.is(Trait::DiscardsChanges) {
        Look::Changes { staged: call.is(Trait::DiscardsStaged) }
    } else {
        return Loss::Unknown;
    };
    let is_redirected = call.has_option(&["--git-dir", "--work-tree", "--config-env"])
        || call.source.text.contains("GIT_")
        || subject.trace.shell.variables.iter().any(|(name, _)| matches!(name, "GIT_DIR" | "GIT_WORK_TREE"))
        || subject
            .host
            .is_none_or(|host| ["GIT_DIR", "GIT_WORK_TREE"].iter().any(|name| host.variable(name).is_some()));
    // After a `cd` that may have failed, it is not known which repository that is.
    let has_moved = earlier(subject, call).any(|other| other.name() == "cd" && !other.context.must_succeed);
    if is_redirected || has_moved {
        return Loss::Unknown;
    }
    let folders = call.captured(&Role::Directory).map(|piece| call.text(piece));
    let directory = folders.fold(call.directory.clone(), |directory, folder| path::resolve(&directory, folder));
    let named: Vec<&str> = call.operands().skip(1).filter(|word| *word != "HEAD").collect();
    let is_top = |folder: &&str| subject.host.is_some_and(|host| host.exists(format!("{folder}/.git").as_ref()));
    let paths = match named.as_slice() {
        // git's patterns also match in folders below, unlike the shell's.
        _ if named.iter().any(|word| word.contains(['*', '?', '[', ':'])) => return Loss::Unknown,
        [] if call.is(Trait::DiscardsUntracked) => vec![directory],
        [] => path::ancestors(&directory).find(is_top).map(|top| path::resolve(top, ".")).into_iter().collect(),
        _ => named.iter().map(|word| path::resolve(&directory, word)).collect(),
    };
    let mut loss = if paths.is_empty() || changes_repository(subject, call) { Loss::Unknown } else { Loss::Nothing };
    let saved = Saved::before(subject, call);
    for path in paths {
        match holdings(subject, call, &path, look.clone()).filter(|found| found.exists) {
            Some(found) => {
                let is_lost = |file: &HeldFile| is_only_copy(file, true) && !saved.covers(file);
                if let Some(words) = describe(&found, is_lost) {
                    let first = found.files.iter().find(|file| is_lost(file));
                    let named =
                        first.map(|file| format!(", among them `{}`", value::display(path::file_name(&file.path))));
                    return Loss::Of(words + &named.unwrap_or_default());
                }
            }
            None => loss = Loss::Unknown,
        }
    }
    loss
}

fn holdings(subject: &Subject<'_, '_>, call: &Call<'_>, path: &str, look: Look) -> Option<Rc<Holdings>> {
    let host = subject.host.filter(|host| call.is_local() && host.exists(host.directory().as_str().as_ref()))?;
    let is_plain = path.starts_with('/')
        && !path.contains(|character| value::is_marker(character) && character != FOUND)
        && !path.contains("**")
        && !path.contains('(')
        && !path::names(path).any(|name| name == ".git");
    // These make a glob or a search reach further than it is followed here.
    let is_widened = ["dotglob", "GLOBIGNORE", "nocaseglob"].iter().any(|word| call.source.text.contains(word))
        || (path.contains(FOUND)
            && [" -L", " -H", " -follow", " -R"].iter().any(|word| call.source.text.contains(word)));
    let has_other_root = subject.trace.wrappers(call).any(|wrapper| wrapper.is(Trait::ChangesRoot));
    host.holdings(Some(path).filter(|_| is_plain && !is_widened && !has_other_root)?, look)
}

/// Whether a tool makes a file of this name.
fn is_remade(file: &str, in_project: bool) -> bool {
    let name = path::file_name(file);
    zones::is_generated(name) || (in_project && (zones::is_output(name) || places::LOCK_FILES.contains(&name)))
}

fn is_only_copy(file: &HeldFile, in_project: bool) -> bool {
    match file.standing {
        Standing::Stored => false,
        Standing::Changed => !places::LOCK_FILES.contains(&path::file_name(&file.path)),
        _ => file.age != Age::New && !(in_project && file.is_compiled) && !is_remade(&file.path, in_project),
    }
}

fn is_irreplaceable(file: &HeldFile) -> bool {
    credentials::is_secret(&file.path) || places::DATABASE_ENDINGS.iter().any(|ending| file.path.ends_with(ending))
}

fn holds_data(file: &HeldFile) -> bool {
    is_irreplaceable(file) || places::DATA_ENDINGS.iter().any(|ending| file.path.ends_with(ending))
}

fn earlier<'a, 'c>(subject: &Subject<'a, 'c>, call: &Call<'_>) -> impl Iterator<Item = &'a Call<'c>> {
    subject.trace.calls.iter().take(call.index).rev().take(REACH)
}

/// Whether the plan has moved the file away or copied it first, or writes back what it read from it.
fn is_set_aside(subject: &Subject<'_, '_>, call: &Call<'_>, target: &Target) -> bool {
    let takes = |other: &Call<'_>| {
        let keeps_it =
            other.context.stdout != Sink::Step || other.has_effect(Effect::Write) || other.has_effect(Effect::Send);
        let mut same = other.targets.iter().filter(|file| path::below(&file.path, &target.path).is_some());
        same.any(|file| file.access == Access::Move || (file.access == Access::Read && keeps_it))
    };
    earlier(subject, call).any(takes) || (target.access == Access::Write && takes(call))
}

/// As in `[ -f .env ] || cp .env.example .env`.
fn is_tested_first(call: &Call<'_>, target: &Target) -> bool {
    let (text, word) = (&call.source.text, target.span.of(&call.source.text).trim_matches(['"', '\'']));
    let before = Span::new(0, call.command.start).of(text).replace(['"', '\''], "");
    ["-f", "-e", "-s"].iter().any(|test| before.contains(&format!("{test} {word}")))
}

/// Whether an earlier call may leave git with less than it has now.
fn changes_repository(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    earlier(subject, call).any(|other| other.is(Trait::ChangesCheckout))
}

/// As in "14 files, 3 with uncommitted changes, 2.1 GB, and a mount of another machine". `None` if nothing is lost.
fn describe(found: &Holdings, is_lost: impl Fn(&HeldFile) -> bool) -> Option<String> {
    let lost: Vec<&HeldFile> = found.files.iter().filter(|file| is_lost(file)).collect();
    let changed = lost.iter().filter(|file| file.standing == Standing::Changed).count();
    let count = |number: usize, one: &str, many: &str| match number {
        0 => None,
        1 => Some(one.to_owned()),
        _ => Some(format!("{number} {many}")),
    };
    let of_files = |number: usize, what: &str| (number > 0).then(|| format!("{number} {what}"));
    let others = [
        count(found.repositories, "the history of a repository", "repositories with their history"),
        count(found.local_mounts, "a mounted file system", "mounted file systems"),
        count(found.remote_mounts, "a mount of another machine", "mounts of other machines"),
        found.is_partial.then(|| "more that planlint did not look at".to_owned()),
    ];
    if lost.is_empty() && others.iter().all(Option::is_none) {
        return None;
    }
    let files = [
        count(found.files.len(), "1 file", "files"),
        of_files(changed, "with uncommitted changes"),
        of_files(lost.len() - changed, "with no other copy"),
        (!found.files.is_empty()).then(|| size(found.files.iter().map(|file| file.bytes).sum())),
    ];
    let mut parts: Vec<String> = files.into_iter().flatten().collect();
    let others: Vec<String> = others.into_iter().flatten().collect();
    if !others.is_empty() {
        parts.push(format!("{}{}", if parts.is_empty() { "" } else { "and " }, others.join(" and ")));
    }
    Some(parts.join(", "))
}

fn size(bytes: u64) -> String {
    let mut units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter();
    match units.find(|(unit, _)| bytes as f64 >= *unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => format!("{bytes} bytes"),
    }
}
