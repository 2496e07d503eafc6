//! The remembered working directory, and how to find it again.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// So many entries of a folder are looked at in search of one that was renamed.
const MOST_SIBLINGS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// As `pwd` prints it.
    pub path: String,
    /// With no symbolic link in it.
    pub physical: String,
    identity: Identity,
    pub previous: Option<String>,
    /// What `pushd` saved, the newest first.
    pub stack: Vec<String>,
    /// Where the caller started the command that led here.
    pub start: Option<String>,
}

/// The number of an inode is soon used again, so the time of its birth counts too.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Identity {
    device: u64,
    inode: u64,
    born: Option<SystemTime>,
}

fn identity(path: impl AsRef<Path>) -> Option<Identity> {
    let folder = fs::metadata(path).ok().filter(fs::Metadata::is_dir)?;
    Some(Identity { device: folder.dev(), inode: folder.ino(), born: folder.created().ok() })
}

impl Place {
    /// The folder that `path` now leads to, under the name `logical`.
    pub fn at(path: &str, logical: &str, start: Option<String>) -> Option<Self> {
        let physical = fs::canonicalize(path).ok()?.into_os_string().into_string().ok()?;
        let identity = identity(path)?;
        Some(Self { path: logical.to_owned(), physical, identity, previous: None, stack: Vec::new(), start })
    }

    /// A shell stays in its folder when that is renamed, or a link to it is changed. `None` if it is gone.
    pub fn found_again(&self) -> Option<Self> {
        let is_it = |path: &Path| identity(path) == Some(self.identity);
        if is_it(Path::new(&self.path)) {
            return Some(self.clone());
        }
        let physical = Path::new(&self.physical);
        let renamed = physical.ancestors().filter(|_| self.identity.born.is_some()).flat_map(|folder| {
            let rest = physical.strip_prefix(folder).unwrap_or(folder);
            let siblings = folder.parent().and_then(|parent| fs::read_dir(parent).ok()).into_iter().flatten();
            siblings.flatten().take(MOST_SIBLINGS).map(move |sibling| sibling.path().join(rest))
        });
        let found = std::iter::once(physical.to_owned()).chain(renamed).find(|path| is_it(path))?;
        let path = fs::canonicalize(found).ok()?.into_os_string().into_string().ok()?;
        Some(Self { physical: path.clone(), path, ..self.clone() })
    }
}
