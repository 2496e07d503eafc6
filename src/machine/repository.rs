//! What a git repository holds, read from its files. No setting of the repository makes anything run.

use std::cell::{OnceCell, RefCell};
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gix_hash::Kind;
use gix_index::entry::{Flags, Mode, Stage};
use gix_index::{Entry, State};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use super::commit::Commit;
use super::files::{open_regular, read_at_most, read_text};

const MOST_INDEX_BYTES: u64 = 64 << 20;
const MOST_TEXT_BYTES: u64 = 256 << 10;

type IgnoreLists = Rc<[Rc<Gitignore>]>;

pub struct Repository {
    pub root: PathBuf,
    /// Its `.git`, and the folder that it shares with other working trees.
    own: PathBuf,
    common: PathBuf,
    index: State,
    /// `None` inside if it cannot be read.
    committed: OnceCell<Option<RefCell<Commit>>>,
    /// By folder. `None` for one that is ignored itself.
    ignores: RefCell<FxHashMap<PathBuf, Option<IgnoreLists>>>,
}

/// The top of the working tree that `folder` lies in.
pub fn root_of(folder: &Path) -> Option<&Path> {
    // git passes over a `.git` folder that is no repository.
    folder.ancestors().find(|above| above.join(".git/HEAD").exists() || above.join(".git").is_file())
}

impl Repository {
    /// `None` for one that is damaged, too large, or in a format that is not read.
    pub fn open(root: &Path) -> Option<Self> {
        let named = |file: PathBuf, prefix| {
            let text = read_text(&file, MOST_TEXT_BYTES)?;
            Some(file.parent()?.join(text.strip_prefix(prefix)?.trim()))
        };
        let own = named(root.join(".git"), "gitdir:").unwrap_or_else(|| root.join(".git"));
        let common = if own.join("commondir").exists() { named(own.join("commondir"), "")? } else { own.clone() };
        let settings = read_text(&common.join("config"), MOST_TEXT_BYTES)?.to_ascii_lowercase();
        if ["objectformat", "refstorage"].iter().any(|key| settings.contains(key)) {
            return None;
        }
        let file = own.join("index");
        let index = if file.exists() {
            open_regular(&file, MOST_INDEX_BYTES)?;
            let options = gix_index::decode::Options {
                thread_limit: Some(1),
                alloc_limit_bytes: Some(4 * MOST_INDEX_BYTES as usize),
                ..Default::default()
            };
            gix_index::File::at(file, Kind::Sha1, true, options).ok()?.into()
        } else {
            State::new(Kind::Sha1)
        };
        let (committed, ignores) = (OnceCell::new(), RefCell::default());
        (!index.is_sparse()).then(|| Self { root: root.to_owned(), own, common, index, committed, ignores })
    }

    fn name<'p>(&self, path: &'p Path) -> &'p [u8] {
        path.strip_prefix(&self.root).unwrap_or(path).as_os_str().as_bytes()
    }

    pub fn entry(&self, file: &Path) -> Option<&Entry> {
        let range = self.index.entry_range(self.name(file).into())?;
        self.index.entries().get(range.start)
    }

    /// The tracked files inside `folder`.
    pub fn entries_in(&self, folder: &Path) -> &[Entry] {
        match self.name(folder) {
            [] => self.index.entries(),
            name => self.index.prefixed_entries([name, b"/"].concat().as_slice().into()).unwrap_or_default(),
        }
    }

    pub fn path_of(&self, entry: &Entry) -> PathBuf {
        self.root.join(std::ffi::OsStr::from_bytes(entry.path(&self.index)))
    }

    /// Whether the index has this very file. It is read only if its times have changed, and then out of `bytes_left`.
    pub fn has_content(&self, entry: &Entry, file: &Path, status: &Metadata, bytes_left: &mut u64) -> Option<bool> {
        if entry.stage() != Stage::Unconflicted || entry.flags.contains(Flags::INTENT_TO_ADD) {
            return Some(false);
        }
        // The index keeps the low 32 bits of each number.
        let is_at = |time: gix_index::entry::stat::Time, seconds: i64, nanoseconds: i64| {
            (time.secs, time.nsecs) == (seconds as u32, nanoseconds as u32)
        };
        let written = self.index.timestamp();
        // A file that changed in the instant in which the index was written would look unchanged.
        let is_settled = (status.ctime(), status.ctime_nsec() as u32) < (written.unix_seconds(), written.nanoseconds());
        let is_same_size = entry.stat.size == status.len() as u32;
        if is_same_size
            && is_settled
            && is_at(entry.stat.mtime, status.mtime(), status.mtime_nsec())
            && is_at(entry.stat.ctime, status.ctime(), status.ctime_nsec())
        {
            return Some(true);
        }
        if !is_same_size && entry.stat.size != 0 {
            return Some(false);
        }
        *bytes_left = bytes_left.checked_sub(status.len())?;
        let content = read_at_most(open_regular(file, status.len())?, status.len()).ok()?;
        Some(gix_object::compute_hash(Kind::Sha1, gix_object::Kind::Blob, &content).ok()? == entry.id)
    }

    /// Whether the latest commit has what the index has for this file.
    pub fn is_committed(&self, entry: &Entry) -> Option<bool> {
        let latest = || {
            open_regular(&self.own.join("HEAD"), MOST_TEXT_BYTES)?;
            Commit::latest(&self.own, &self.common).map(RefCell::new)
        };
        self.committed.get_or_init(latest).as_ref()?.borrow_mut().has(entry.path(&self.index), entry.id)
    }

    pub fn is_submodule(entry: &Entry) -> bool {
        entry.mode == Mode::COMMIT
    }

    /// By the repository's own files. The user's list is left out, which only makes fewer files count as ignored.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let Some(folder) = path.parent().filter(|folder| folder.starts_with(&self.root)) else { return false };
        let Some(lists) = self.lists_for(folder) else { return true };
        let mut verdicts = lists.iter().rev().map(|list| list.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }

    /// The lists that apply in `folder`, the nearest last.
    fn lists_for(&self, folder: &Path) -> Option<IgnoreLists> {
        if let Some(known) = self.ignores.borrow().get(folder) {
            return known.clone();
        }
        let read = |file: PathBuf| {
            let mut list = GitignoreBuilder::new(folder);
            for line in read_text(&file, MOST_TEXT_BYTES)?.lines() {
                list.add_line(None, line).ok();
            }
            list.build().ok().map(Rc::new)
        };
        let above = match folder.parent().filter(|_| folder != self.root) {
            Some(_) if self.ignores(folder, true) => None,
            Some(parent) => self.lists_for(parent),
            None => Some(read(self.common.join("info/exclude")).into_iter().collect()),
        };
        let lists = above.map(|above| above.iter().cloned().chain(read(folder.join(".gitignore"))).collect());
        self.ignores.borrow_mut().insert(folder.to_owned(), lists.clone());
        lists
    }
}
