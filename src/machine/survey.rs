//! Looks at what a command would delete or replace. It follows no link, enters no mount, and stops at a bound.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::{self, DirEntry, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;

use super::files::open_regular;
use super::mounts::{Mount, Mounts};
use super::repository::{self, Repository};
use crate::catalog::lists::places;
use crate::checks::harm::zones;
use crate::model::value::FOUND;
use crate::model::{Age, HeldFile, Holdings, Look, Standing, Value, glob_matches, has_glob};

/// For all the paths of one command together: names that are looked at, and bytes that are compared with git's.
const MOST_NAMES: usize = 15_000;
const MOST_BYTES: u64 = 64 << 20;

/// A conversation can be taken up after weeks, in which people have made files of their own.
const LONGEST_CONVERSATION: Duration = Duration::from_secs(24 * 3600);

type Answer = Option<Rc<Holdings>>;

pub struct Surveyor {
    since: Cell<SystemTime>,
    names_left: Cell<usize>,
    bytes_left: Cell<u64>,
    mounts: OnceCell<Mounts>,
    repositories: RefCell<FxHashMap<PathBuf, Option<Rc<Repository>>>>,
    /// A command is checked more than once, and must get the same answer each time.
    answers: RefCell<FxHashMap<(String, Look), Answer>>,
}

impl std::fmt::Debug for Surveyor {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("Surveyor").field("since", &self.since).finish_non_exhaustive()
    }
}

impl Surveyor {
    pub fn new() -> Self {
        Self {
            since: Cell::new(SystemTime::now()),
            names_left: Cell::new(MOST_NAMES),
            bytes_left: Cell::new(MOST_BYTES),
            mounts: OnceCell::new(),
            repositories: RefCell::default(),
            answers: RefCell::default(),
        }
    }

    pub fn note_conversation(&self, time: SystemTime) {
        let earliest = SystemTime::now().checked_sub(LONGEST_CONVERSATION).unwrap_or(time);
        self.since.set(self.since.get().min(time.max(earliest)));
    }

    pub fn holdings(&self, path: &str, look: Look) -> Answer {
        let mut answers = self.answers.borrow_mut();
        answers.entry((path.to_owned(), look.clone())).or_insert_with(|| self.survey(path, look).map(Rc::new)).clone()
    }

    fn mounts(&self) -> &Mounts {
        self.mounts.get_or_init(Mounts::of_this_machine)
    }

    fn survey(&self, path: &str, look: Look) -> Option<Holdings> {
        let names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
        let plain = names.iter().take_while(|name| !has_glob(name) && !name.contains(FOUND)).count();
        // The last name may be a link, which is then what goes.
        let (above, pattern) = names.split_at(plain.min(names.len().checked_sub(1)?));
        let folder = Path::new("/").join(above.join("/"));
        if self.mounts().is_remote(&folder) {
            return None;
        }
        let folder = match fs::canonicalize(folder) {
            Err(error) if is_absence(&error) => return Some(Holdings::default()),
            real => real.ok().filter(|real| !self.mounts().is_remote(real))?,
        };
        let mut walk = Walk { surveyor: self, look, found: Holdings::default() };
        walk.expand(&folder, pattern)?;
        Some(walk.found)
    }

    /// `None` if there is one that cannot be read.
    fn repository(&self, folder: &Path) -> Option<Option<Rc<Repository>>> {
        let Some(root) = repository::root_of(folder) else { return Some(None) };
        let mut known = self.repositories.borrow_mut();
        known.entry(root.to_owned()).or_insert_with(|| Repository::open(root).map(Rc::new)).clone().map(Some)
    }

    /// Where the file system keeps no time of birth, nothing is new.
    fn age(&self, status: &Metadata) -> Age {
        let is_since = |time: io::Result<SystemTime>| time.is_ok_and(|time| time >= self.since.get());
        match (is_since(status.created()), is_since(status.modified())) {
            (true, _) => Age::New,
            (false, true) => Age::Edited,
            (false, false) => Age::Older,
        }
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Its methods give `None` where no answer can be had at all.
struct Walk<'s> {
    surveyor: &'s Surveyor,
    look: Look,
    found: Holdings,
}

impl Walk<'_> {
    fn spend(&mut self, names: usize) -> bool {
        let left = self.surveyor.names_left.get().checked_sub(names);
        self.surveyor.names_left.set(left.unwrap_or(0));
        self.found.is_partial |= left.is_none();
        left.is_some()
    }

    fn list(&mut self, folder: &Path) -> Vec<PathBuf> {
        self.entries(folder).iter().map(DirEntry::path).collect()
    }

    fn entries(&mut self, folder: &Path) -> Vec<DirEntry> {
        let mut found = Vec::new();
        if self.surveyor.names_left.get() == 0 {
            return self.give_up(found);
        }
        match fs::read_dir(folder) {
            Ok(entries) => {
                for entry in entries {
                    match entry {
                        Ok(entry) if self.spend(1) => found.push(entry),
                        _ => return self.give_up(found),
                    }
                }
            }
            Err(error) => self.found.is_partial |= !is_absence(&error),
        }
        found
    }

    fn give_up<T>(&mut self, so_far: T) -> T {
        self.found.is_partial = true;
        so_far
    }

    fn note_mount(&mut self, mount: &Mount) {
        self.found.exists = true;
        *(if mount.is_remote { &mut self.found.remote_mounts } else { &mut self.found.local_mounts }) += 1;
    }

    /// `None` for a mount, or if nothing is there.
    fn status(&mut self, path: &Path) -> Option<Metadata> {
        self.status_by(path, || fs::symlink_metadata(path))
    }

    fn status_by(&mut self, path: &Path, ask: impl FnOnce() -> io::Result<Metadata>) -> Option<Metadata> {
        if let Some(mount) = self.surveyor.mounts().at(path) {
            self.note_mount(mount);
            return None;
        }
        ask().inspect_err(|error| self.found.is_partial |= !is_absence(error)).ok()
    }

    /// Takes what the names of `pattern` match in `folder`.
    fn expand(&mut self, folder: &Path, pattern: &[&str]) -> Option<()> {
        let (name, rest) = pattern.split_first()?;
        if name.contains(FOUND) {
            return self.search(folder, rest.last().copied());
        }
        // A quoted star is no glob, and the text does not tell.
        let fits = |path: &PathBuf| {
            let own = path.file_name().unwrap_or_default().to_string_lossy();
            own == *name || (glob_matches(name, &own) && (name.starts_with('.') || !own.starts_with('.')))
        };
        let paths =
            if has_glob(name) { self.list(folder).into_iter().filter(fits).collect() } else { vec![folder.join(name)] };
        for path in paths {
            if rest.is_empty() {
                self.take(&path, matches!(self.look, Look::Files))?;
                continue;
            }
            match self.status(&path) {
                Some(status) if status.is_dir() => self.expand(&path, rest)?,
                Some(status) => self.found.is_partial |= status.is_symlink(),
                None => {}
            }
        }
        Some(())
    }

    /// Takes all that `find` could find below `root` by this name.
    fn search(&mut self, root: &Path, name: Option<&str>) -> Option<()> {
        let name = name.map(str::to_lowercase);
        let mut pending = vec![root.to_owned()];
        while let Some(path) = pending.pop() {
            let own = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if name.as_ref().is_none_or(|name| glob_matches(name, &own)) {
                self.take(&path, false)?;
            } else if path == root || self.status(&path).is_some_and(|status| status.is_dir()) {
                pending.extend(self.list(&path));
            }
        }
        Some(())
    }

    fn take(&mut self, top: &Path, spares_folders: bool) -> Option<()> {
        let Some(status) = self.status(top) else { return Some(()) };
        self.found.exists = true;
        if status.is_dir() && spares_folders {
            return Some(());
        }
        // The history of a repository that goes with its files brings none of them back.
        let repository = self.surveyor.repository(if status.is_dir() { top } else { top.parent()? })?;
        if let Look::Changes { staged } = self.look {
            return self.take_changes(top, &*repository?, staged);
        }
        if repository.is_none() && matches!(self.look, Look::Untracked { .. }) {
            return None;
        }
        let (repository, device) = (repository.as_deref(), status.dev());
        let mut pending = vec![(top.to_owned(), status)];
        while let Some((path, status)) = pending.pop() {
            if status.is_file() {
                self.take_file(&path, &status, repository);
            } else if status.is_dir() && status.dev() != device {
                self.found.local_mounts += 1;
            } else if status.is_dir() && self.enters(&path, &status, repository) {
                for entry in self.entries(&path) {
                    // Asking the open folder spares the kernel the way to it.
                    let inner = entry.path();
                    pending.extend(self.status_by(&inner, || entry.metadata()).map(|status| (inner, status)));
                }
            }
        }
        Some(())
    }

    fn enters(&mut self, folder: &Path, status: &Metadata, repository: Option<&Repository>) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        if name == ".git" {
            let is_cleaned = matches!(self.look, Look::Untracked { .. })
                && repository.is_some_and(|repository| Some(&*repository.root) == folder.parent());
            self.found.repositories += usize::from(!is_cleaned && self.surveyor.age(status) != Age::New);
            return false;
        }
        if repository.is_some_and(|repository| !repository.entries_in(folder).is_empty()) {
            return true;
        }
        let is_spared = self.look == Look::Untracked { ignored: false }
            && repository.is_some_and(|repository| repository.ignores(folder, true));
        let is_remade = zones::is_generated(&name)
            || (self.look != Look::Trees { in_project: false } && zones::is_output(&name))
            || places::GENERATED_MARKS.iter().any(|mark| folder.join(mark).exists());
        if is_remade && !is_spared {
            self.surveyor.mounts().below(folder).for_each(|mount| self.note_mount(mount));
        }
        !is_spared && !is_remade
    }

    fn take_file(&mut self, file: &Path, status: &Metadata, repository: Option<&Repository>) {
        let is_cleaning = matches!(self.look, Look::Untracked { .. });
        let standing = match repository.map(|repository| (repository, repository.entry(file))) {
            Some((_, Some(_))) if is_cleaning => return,
            Some((repository, Some(entry))) if self.has_content(repository, entry, file, status) => Standing::Stored,
            Some((_, Some(_))) => Standing::Changed,
            Some((repository, None)) if repository.ignores(file, false) => Standing::Ignored,
            Some((_, None)) => Standing::Untracked,
            None => Standing::Unversioned,
        };
        if standing != Standing::Ignored || self.look != (Look::Untracked { ignored: false }) {
            self.add(file, status, standing);
        }
    }

    fn has_content(
        &mut self,
        repository: &Repository,
        entry: &gix_index::Entry,
        file: &Path,
        status: &Metadata,
    ) -> bool {
        let mut bytes_left = self.surveyor.bytes_left.get();
        let answer = repository.has_content(entry, file, status, &mut bytes_left);
        self.surveyor.bytes_left.set(bytes_left);
        answer.unwrap_or_else(|| self.give_up(true))
    }

    fn add(&mut self, file: &Path, status: &Metadata, standing: Standing) {
        let may_be_compiled = status.mode() & 0o111 != 0 && !matches!(standing, Standing::Stored | Standing::Changed);
        self.found.files.push(HeldFile {
            path: Value::from_outside(&file.to_string_lossy()),
            bytes: status.len(),
            standing,
            age: self.surveyor.age(status),
            is_compiled: may_be_compiled && is_machine_code(file),
        });
    }

    /// `None` if git tracks nothing at `top`, since the word is then no path.
    fn take_changes(&mut self, top: &Path, repository: &Repository, staged: bool) -> Option<()> {
        let entries = repository.entry(top).map_or_else(|| repository.entries_in(top), std::slice::from_ref);
        if entries.is_empty() || !self.spend(entries.len()) {
            return (!entries.is_empty()).then_some(());
        }
        self.surveyor.mounts().below(top).filter(|mount| mount.is_remote).for_each(|mount| self.note_mount(mount));
        for entry in entries.iter().take(if self.found.remote_mounts > 0 { 0 } else { usize::MAX }) {
            let file = repository.path_of(entry);
            let is_staged = staged && !repository.is_committed(entry)?;
            match fs::symlink_metadata(&file) {
                Ok(status) if status.is_file() => {
                    if is_staged || !self.has_content(repository, entry, &file, &status) {
                        self.add(&file, &status, Standing::Changed);
                    }
                }
                // A setting can make the command reach into a submodule, and a folder in a file's place would go.
                Ok(status) if status.is_dir() => {
                    self.found.is_partial |= !Repository::is_submodule(entry) || file.join(".git").exists();
                }
                _ => self.found.is_partial |= is_staged,
            }
        }
        Some(())
    }
}

/// ELF or Mach-O.
fn is_machine_code(file: &Path) -> bool {
    let mut start = [0; 4];
    open_regular(file, u64::MAX).is_some_and(|mut file| file.read_exact(&mut start).is_ok())
        && matches!(&start, b"\x7fELF" | b"\xcf\xfa\xed\xfe")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scratch(files: &[&str]) -> (tempfile::TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text").unwrap();
        }
        let root = folder.path().canonicalize().unwrap().to_str().unwrap().to_owned();
        (folder, root)
    }

    const TREES: Look = Look::Trees { in_project: true };

    #[test]
    fn a_mount_is_reported_and_not_entered() {
        let (_folder, root) = scratch(&["a/file", "a/my share/file", "a/disk/file", "a/dist/share/file"]);
        let table =
            format!("h:/ {root}/a/my\\040share nfs4 rw\nd {root}/a/disk ext4 rw\nh {root}/a/dist/share cifs rw");
        let surveyor = Surveyor { mounts: Mounts::parse(&table).into(), ..Surveyor::new() };
        let found = surveyor.holdings(&format!("{root}/a"), TREES).unwrap();
        assert_eq!((found.files.len(), found.local_mounts, found.remote_mounts), (1, 1, 2));
        assert!(surveyor.holdings(&format!("{root}/a/my share/file"), TREES).is_none());
    }

    #[test]
    fn a_link_is_not_followed() {
        let (_folder, root) = scratch(&["a/file", "b/one", "b/two"]);
        std::os::unix::fs::symlink("../b", format!("{root}/a/link")).unwrap();
        let surveyor = Surveyor::new();
        assert_eq!(surveyor.holdings(&format!("{root}/a"), TREES).unwrap().files.len(), 1);
        assert!(surveyor.holdings(&format!("{root}/a/*/one"), TREES).unwrap().is_partial);
    }

    #[test]
    fn the_bound_holds_for_all_paths_together() {
        let (_folder, root) = scratch(&["a/1", "a/2", "b/1", "b/2"]);
        let surveyor = Surveyor { names_left: Cell::new(3), ..Surveyor::new() };
        let is_partial = |name| surveyor.holdings(&format!("{root}/{name}"), TREES).unwrap().is_partial;
        assert_eq!([is_partial("a"), is_partial("b"), is_partial("a")], [false, true, false]);
    }
}
