//! The files of a repository's latest commit.

use std::path::Path;

use gix_hash::{Kind, ObjectId};
use gix_object::FindExt;
use gix_ref::file::ReferenceExt;
use rustc_hash::FxHashMap;

/// Of all the folder listings that one command reads, and of any one object.
const MOST_BYTES: usize = 16 << 20;

/// Each name, with its object and whether that is a folder.
type Listing = FxHashMap<Vec<u8>, (ObjectId, bool)>;

/// A folder is read when it is asked about, since a few small objects can list more files than fit in memory.
pub struct Commit {
    objects: gix_odb::Handle,
    root: ObjectId,
    listings: FxHashMap<ObjectId, Listing>,
    bytes_left: usize,
}

impl Commit {
    /// `own` is a working tree's `.git`, and `common` the folder that it shares with others.
    pub fn latest(own: &Path, common: &Path) -> Option<Self> {
        let options = gix_odb::store::init::Options { alloc_limit_bytes: Some(MOST_BYTES), ..Default::default() };
        let objects = gix_odb::at_opts(common.join("objects"), Kind::Sha1, None, options).ok()?;
        let references = if own == common {
            gix_ref::file::Store::at(own.to_owned(), Kind::Sha1)
        } else {
            gix_ref::file::Store::for_linked_worktree(own.to_owned(), common.to_owned(), Kind::Sha1)
        };
        let commit = references.find("HEAD").ok()?.peel_to_id(&references, &objects).ok()?;
        let root = objects.find_commit(&commit, &mut Vec::new()).ok()?.tree();
        Some(Self { objects, root, listings: FxHashMap::default(), bytes_left: MOST_BYTES })
    }

    /// Whether it has this object at `path`. `None` if that cannot be read.
    pub fn has(&mut self, path: &[u8], object: ObjectId) -> Option<bool> {
        let mut found = (self.root, true);
        for name in path.split(|byte| *byte == b'/') {
            let inside = if found.1 { self.listing(found.0)?.get(name) } else { None };
            let Some(inside) = inside else { return Some(false) };
            found = *inside;
        }
        Some(found == (object, false))
    }

    fn listing(&mut self, folder: ObjectId) -> Option<&Listing> {
        if !self.listings.contains_key(&folder) {
            let mut bytes = Vec::new();
            let entries = self.objects.find_tree_iter(&folder, &mut bytes).ok()?;
            let named =
                entries.map(|entry| entry.ok().map(|it| (it.filename.to_vec(), (it.oid.into(), it.mode.is_tree()))));
            let listing = named.collect::<Option<Listing>>()?;
            self.bytes_left = self.bytes_left.checked_sub(bytes.len())?;
            self.listings.insert(folder, listing);
        }
        self.listings.get(&folder)
    }
}
