//! What the guard keeps between calls, in a folder that is private to the user.

mod approval;
mod session;

use std::fmt::Write as _;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use approval::{Scope, Subject};
use rustix::fs::{AtFlags, FlockOperation, Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use session::Session;
use sha2::{Digest, Sha256};

/// Starts every file. The stored types change between releases, so no release reads another's files.
const HEADER: &str = concat!("planlint state 1 ", env!("CARGO_PKG_VERSION"), "\n");
/// An empty file whose date is that of the last sweep.
const SWEEP_STAMP: &str = "swept";
const SWEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);

/// The state folder, opened and known to be the user's own.
#[derive(Debug)]
pub struct Store {
    folder: File,
    path: PathBuf,
    /// How long a session or a request lasts after its last use.
    lifetime: Duration,
}

impl Store {
    /// `$XDG_STATE_HOME/planlint`, by default under `~/.local/state`.
    pub fn location() -> Result<PathBuf, String> {
        let base = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|base| base.is_absolute());
        let base = base.or_else(|| Some(std::env::home_dir()?.join(".local/state")).filter(|base| base.is_absolute()));
        Ok(base.ok_or("there is no state folder: set HOME or XDG_STATE_HOME")?.join("planlint"))
    }

    pub fn open(lifetime: Duration) -> Result<Self, String> {
        Self::open_at(Self::location()?, lifetime)
    }

    fn open_at(path: PathBuf, lifetime: Duration) -> Result<Self, String> {
        match open_private_folder(&path) {
            Ok(folder) => Ok(Self { folder, path, lifetime }),
            Err(error) => Err(format!("cannot use the state folder {}: {error}", path.display())),
        }
    }

    fn open_file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// Opens a file, which is made if need be, and waits for its lock.
    fn lock(&self, name: &str) -> io::Result<Locked> {
        loop {
            let file = match self.open_file(name, OFlags::RDWR) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    self.sweep_if_due();
                    self.open_file(name, OFlags::RDWR | OFlags::CREATE)?
                }
                opened => opened?,
            };
            if let Some(locked) = Locked::acquire(file)? {
                return Ok(locked);
            }
        }
    }

    fn lock_existing(&self, name: &str) -> io::Result<Option<Locked>> {
        match self.open_file(name, OFlags::RDWR) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => Locked::acquire(opened?),
        }
    }

    /// The caller holds the file's lock.
    fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.folder, name, AtFlags::empty())?)
    }

    /// Removes what has expired. Readers check dates themselves, so a failure here costs only disk space.
    fn sweep_if_due(&self) {
        let Ok(stamp) = self.open_file(SWEEP_STAMP, OFlags::RDWR | OFlags::CREATE) else { return };
        let older_than = |file: &File, limit| file.metadata().is_ok_and(|file| age(&file) >= limit);
        if !older_than(&stamp, SWEEP_INTERVAL) || stamp.set_modified(SystemTime::now()).is_err() {
            return;
        }
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let Ok(name) = entry.file_name().into_string() else { continue };
            if [session::PREFIX, approval::REQUEST_PREFIX, approval::GRANT_PREFIX].iter().any(|p| name.starts_with(p))
                && let Ok(file) = self.open_file(&name, OFlags::RDWR)
                && rustix::fs::flock(&file, FlockOperation::NonBlockingLockExclusive).is_ok()
                && older_than(&file, self.lifetime)
            {
                let _ = self.remove(&name);
            }
        }
    }

    fn describe(&self, error: io::Error) -> String {
        format!("cannot use the state folder {}: {error}", self.path.display())
    }
}

fn open_private_folder(path: &Path) -> io::Result<File> {
    let open = || rustix::fs::open(path, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
    let folder = File::from(match open() {
        Err(rustix::io::Errno::NOENT) => {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            open()?
        }
        opened => opened?,
    });
    let status = folder.metadata()?;
    if status.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if status.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it, so its approvals cannot be trusted; remove it"));
    }
    if status.mode() & 0o077 != 0 {
        folder.set_permissions(fs::Permissions::from_mode(0o700))?;
    }
    Ok(folder)
}

/// A file of the store, which is this process's alone until it is dropped.
#[derive(Debug)]
struct Locked {
    file: File,
    bytes: Vec<u8>,
    /// The time since it was last written.
    age: Duration,
}

impl Locked {
    /// `None` if the file was removed while this process waited for it.
    fn acquire(mut file: File) -> io::Result<Option<Self>> {
        rustix::io::retry_on_intr(|| rustix::fs::flock(&file, FlockOperation::LockExclusive))?;
        let status = file.metadata()?;
        if status.nlink() == 0 {
            return Ok(None);
        }
        let mut bytes = vec![0; usize::try_from(status.len()).map_err(io::Error::other)?];
        file.read_exact(&mut bytes)?;
        Ok(Some(Self { file, bytes, age: age(&status) }))
    }

    /// `None` if the file is empty, damaged or from another release.
    fn value<T: DeserializeOwned>(&self) -> Option<T> {
        postcard::from_bytes(self.bytes.strip_prefix(HEADER.as_bytes())?).ok()
    }

    fn write(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        self.file.write_all_at(&bytes, 0)?;
        if bytes.len() < self.bytes.len() {
            self.file.set_len(bytes.len() as u64)?;
        }
        self.bytes = bytes;
        Ok(())
    }
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_extend(value, HEADER.as_bytes().to_vec()).map_err(|error| io::Error::other(error.to_string()))
}

fn age(status: &fs::Metadata) -> Duration {
    status.modified().ok().and_then(|written| written.elapsed().ok()).unwrap_or_default()
}

/// 128 bits of a hash of `parts`, in hexadecimal, and so fit for a file name whatever the parts hold.
fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().iter().take(16).fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    #[test]
    fn a_folder_that_others_can_write_to_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let open = |mode| {
            fs::set_permissions(scratch.path(), fs::Permissions::from_mode(mode)).unwrap();
            Store::open_at(scratch.path().to_owned(), HOUR)
        };
        assert!(open(0o777).unwrap_err().contains("other users can write"));
        assert_eq!(open(0o755).unwrap().folder.metadata().unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn a_sweep_removes_only_expired_state() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), 3 * HOUR).unwrap();
        for (name, hours) in [(SWEEP_STAMP, 2), ("session-old", 4), ("session-recent", 2), ("audit.jsonl", 4)] {
            File::create(store.path.join(name)).unwrap().set_modified(SystemTime::now() - hours * HOUR).unwrap();
        }
        store.lock("session-new").unwrap();
        let mut left: Vec<_> = fs::read_dir(&store.path).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["audit.jsonl", "session-new", "session-recent", SWEEP_STAMP]);
    }

    #[test]
    fn a_digest_keeps_its_parts_apart() {
        assert_ne!(digest(["ab", "c"]), digest(["a", "bc"]));
    }
}
