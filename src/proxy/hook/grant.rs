//! `--grant read-only`: which commands may skip the host's prompt. Any doubt leaves the prompt in place.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::Call;
use super::permissions::Permissions;
use super::rewrite::may_be_restricted;
use crate::interp::programs::credentials::is_secret;
use crate::machine::repository::Repository;
use crate::model::value::FOUND;
use crate::model::{Depth, Host, Reach, Report, Risk, Verdict, glob_matches, has_glob};

/// How many names one command may have looked at.
const MOST_ENTRIES: usize = 50_000;

pub fn is_due(call: &Call<'_>, command: &str, report: &Report, permissions: &impl Deref<Target = Permissions>) -> bool {
    let Some(reaches) = &report.grounds.reach else { return false };
    let is_proved = report.verdict == Verdict::Allow && report.risk_level == Risk::Low && report.findings.is_empty();
    let is_plain_call =
        !call.payload.is_in_background() && !call.payload.input.contains_key("dangerouslyDisableSandbox");
    let Ok(root) = Path::new(call.project()).canonicalize() else { return false };
    // An agent that was started in the home directory or above has no project.
    let home = call.machine.home().and_then(|home| Path::new(home).canonicalize().ok());
    if !(is_proved && is_plain_call && call.payload.host.takes_grants())
        || home.is_none_or(|home| home.starts_with(&root))
    {
        return false;
    }
    let mut project = Project { root, unreadable: &permissions.unreadable, entries_left: MOST_ENTRIES };
    !may_be_restricted(permissions, command) && reaches.iter().all(|reach| project.holds(reach))
}

fn may_track_secret(root: &Path) -> bool {
    Repository::open(root).is_none_or(|repository| {
        repository.entries_in(root).iter().any(|entry| is_secret(&repository.path_of(entry).to_string_lossy()))
    })
}

struct Project<'a> {
    /// With links resolved.
    root: PathBuf,
    unreadable: &'a [String],
    entries_left: usize,
}

impl Project<'_> {
    fn holds(&mut self, Reach { directory, path, depth }: &Reach) -> bool {
        let is_open = |part: &str| has_glob(part) || part.contains(FOUND);
        let whole = Path::new(directory).join(path.as_str());
        if *depth == Depth::Word {
            return whole.symlink_metadata().is_err()
                || whole == Path::new("/dev/null")
                || self.holds_path(&whole, Depth::Name);
        }
        let parts: Vec<&str> = whole.iter().filter_map(|part| part.to_str()).collect();
        let (fixed, open) = parts.split_at(parts.iter().position(|part| is_open(part)).unwrap_or(parts.len()));
        let base: PathBuf = fixed.iter().collect();
        let Some(last) = open.last() else { return self.holds_path(&whole, *depth) };
        // What a glob or a search may find. A quoted one is a name like any other.
        let is_deep = open.iter().any(|part| part.contains(FOUND) || part.contains("**"));
        let mut walk = WalkBuilder::new(&base);
        walk.standard_filters(false).max_depth((!is_deep).then_some(open.len()));
        !open.contains(&"..")
            && self.holds_path(&base, Depth::Name)
            && (whole.symlink_metadata().is_err() || self.holds_path(&whole, *depth))
            && self.all_in(&walk, |project, entry| {
                let name = entry.file_name().to_string_lossy();
                let pattern = if is_deep { last } else { open.get(entry.depth() - 1).unwrap_or(last) };
                let is_hidden = !is_deep && name.starts_with('.') && !pattern.starts_with('.');
                let is_found = pattern.contains(FOUND) || glob_matches(&pattern.to_lowercase(), &name.to_lowercase());
                match is_found && !is_hidden {
                    // What lies behind a link on the way has not been seen.
                    true if !is_deep && entry.depth() < open.len() => !entry.path_is_symlink(),
                    true if is_deep && entry.file_type().is_some_and(|it| it.is_dir()) => {
                        project.holds_path(entry.path(), Depth::Name)
                    }
                    true => project.holds_path(entry.path(), *depth),
                    false => true,
                }
            })
    }

    fn all_in(&mut self, walk: &WalkBuilder, mut test: impl FnMut(&mut Self, &ignore::DirEntry) -> bool) -> bool {
        walk.build().all(|entry| match entry {
            Ok(entry) if self.entries_left > 0 => {
                self.entries_left -= 1;
                entry.depth() == 0 || test(self, &entry)
            }
            Err(error) => error.io_error().is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound),
            Ok(_) => false,
        })
    }

    fn holds_path(&mut self, path: &Path, depth: Depth) -> bool {
        // Of a path that does not exist, the part that does must lie inside.
        let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok());
        let Some(real) = existing.and_then(|above| above.canonicalize().ok()) else { return false };
        if !real.starts_with(&self.root) || self.is_unreadable(path) || self.is_unreadable(&real) {
            return false;
        }
        let is_private = |file: &Path| is_secret(&file.to_string_lossy());
        let mut walk = WalkBuilder::new(&real);
        match depth {
            Depth::Word | Depth::Name => true,
            // git can show any tracked file, and takes a folder with a `HEAD` for a repository with its own settings.
            Depth::Repository { shows_files } => {
                let mut folders = real.ancestors().take_while(|above| above.starts_with(&self.root));
                let top = folders.find(|above| above.join(".git").exists() || above.join("HEAD").exists());
                let is_plain = |own: PathBuf| {
                    own.join("HEAD").exists()
                        && !own.is_symlink()
                        && !own.join("modules").exists()
                        && !own.join("commondir").exists()
                };
                top.is_some_and(|top| is_plain(top.join(".git")) && !(shows_files && may_track_secret(top)))
                    && (self.unreadable.is_empty()
                        || self.holds_path(&self.root.clone(), Depth::Tree { skips_ignored: true }))
            }
            _ if existing != Some(path) => true,
            _ if is_private(path) || is_private(&real) => false,
            _ if !real.is_dir() => real.is_file(),
            Depth::Content | Depth::Tree { .. } => {
                walk.standard_filters(depth == Depth::Tree { skips_ignored: true });
                self.all_in(&walk, |project, entry| {
                    let is_followed = depth == Depth::Content && entry.path_is_symlink();
                    !is_private(entry.path()) && !project.is_unreadable(entry.path()) && !is_followed
                })
            }
        }
    }

    /// A rule such as `Read(./secrets/**)` is taken to be about anything of its last name, wherever that lies.
    fn is_unreadable(&self, path: &Path) -> bool {
        self.unreadable.iter().any(|pattern| {
            let name = pattern.rsplit('/').find(|part| !part.trim_matches(['*', '.', '~']).is_empty());
            name.is_none_or(|name| path.iter().any(|part| glob_matches(name, &part.to_string_lossy())))
        })
    }
}
