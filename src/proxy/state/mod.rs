//! What the guard keeps between calls, in a folder that is private to the user.

mod approval;
mod session;

use std::fmt;
use std::fs::{self, DirBuilder, File};
use std::hash::Hasher;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use approval::{Scope, Subject};
use rustix::fs::{AtFlags, FlockOperation, Mode, OFlags};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use session::{Awaited, Pending, Session, Visit};
use sha2::{Digest, Sha256};

/// Starts every file. The stored types change between releases, so no release reads another's files.
const HEADER: &str = concat!("planlint state 2  ", env!("CARGO_PKG_VERSION"), "\n");
/// An empty file whose date is that of the last sweep.
const SWEEP_STAMP: &str = "swept";
const SWEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);

/// Files that only take up room. They are given up when a full disk would stop the approval of an `rm`.
const RESERVES: [&str; 3] = ["reserve-1", "reserve-2", "reserve-3"];
const RESERVE_BYTES: usize = 8 << 10;
/// How long it is remembered that a conversation's shell state has expired.
const MOURNING: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Why what was stored cannot be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lapse {
    Damaged,
    Expired,
    OtherVersion,
}

impl fmt::Display for Lapse {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Damaged => "the stored state of this conversation is damaged",
            Self::Expired => "the stored state of this conversation has expired",
            Self::OtherVersion => "the stored state of this conversation is from another version of planlint",
        })
    }
}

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

    pub fn open_at(path: PathBuf, lifetime: Duration) -> Result<Self, String> {
        match open_private_folder(&path) {
            Ok(folder) => Ok(Self { folder, path, lifetime }),
            Err(error) => Err(format!("cannot use the state folder {}: {error}", path.display())),
        }
    }

    /// Whether the folder is missing because there is no room to make it.
    pub fn lacks_room() -> bool {
        Self::location().is_ok_and(|path| open_private_folder(&path).is_err_and(|error| is_full(&error)))
    }

    fn open_file(&self, name: &str, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.folder, name, flags, Mode::RUSR | Mode::WUSR)?;
        if flags.contains(OFlags::CREATE) {
            // The umask may be a checked command's.
            rustix::fs::fchmod(&file, Mode::RUSR | Mode::WUSR)?;
        }
        Ok(file.into())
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
            } else if name.starts_with(session::SHELL_PREFIX)
                && let Ok(file) = self.open_file(&name, OFlags::RDWR)
                && older_than(&file, self.lifetime)
            {
                // The values go, but a command that comes later must not take the conversation for a new one.
                if older_than(&file, self.lifetime.saturating_add(MOURNING)) {
                    let _ = self.remove(&name);
                } else if let Ok(written) = file.metadata().and_then(|file| file.modified()) {
                    let _ = file.set_len(0).and_then(|()| file.set_modified(written));
                }
            }
        }
    }

    fn keep_reserves(&self) {
        for name in RESERVES {
            if let Ok(file) = self.open_file(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)
                && file.write_all_at(&[0; RESERVE_BYTES], 0).is_err()
            {
                let _ = self.remove(name);
            }
        }
    }

    /// Tries `write` again for each reserve that there is to give up.
    fn with_reserves<T>(&self, mut write: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        loop {
            match write() {
                Err(error) if is_full(&error) && RESERVES.iter().any(|name| self.remove(name).is_ok()) => {}
                written => return written,
            }
        }
    }

    /// Notes that `host` has called its hook. `doctor` tells of it, so a failure is of no consequence.
    pub fn note_call(&self, host: &str) {
        if let Ok(stamp) = self.open_file(&format!("called-{host}"), OFlags::WRONLY | OFlags::CREATE) {
            stamp.set_modified(SystemTime::now()).ok();
        }
    }

    pub fn last_call(&self, host: &str) -> Option<SystemTime> {
        self.open_file(&format!("called-{host}"), OFlags::RDONLY).ok()?.metadata().ok()?.modified().ok()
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

    fn value<T: DeserializeOwned>(&self) -> Result<T, Lapse> {
        decode(&self.bytes)
    }

    fn write(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        // What needs new room is written first, so that a full disk leaves the old content whole.
        let (head, tail) = bytes.split_at(bytes.len().min(self.bytes.len()));
        let grown = self.file.write_all_at(tail, head.len() as u64);
        grown.inspect_err(|_| drop(self.file.set_len(self.bytes.len() as u64)))?;
        self.file.write_all_at(head, 0)?;
        if bytes.len() < self.bytes.len() {
            self.file.set_len(bytes.len() as u64)?;
        }
        self.bytes = bytes;
        Ok(())
    }
}

fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let bytes = postcard::to_extend(value, HEADER.as_bytes().to_vec());
    let mut bytes = bytes.map_err(|error| io::Error::other(error.to_string()))?;
    bytes.extend(checksum(&bytes));
    Ok(bytes)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Lapse> {
    if bytes.starts_with(b"planlint state ") && !bytes.starts_with(HEADER.as_bytes()) && bytes.contains(&b'\n') {
        return Err(Lapse::OtherVersion);
    }
    let (content, _) =
        bytes.split_last_chunk().filter(|(content, sum)| checksum(content) == **sum).ok_or(Lapse::Damaged)?;
    // The content is as it was written, so by a build with other types.
    match content.strip_prefix(HEADER.as_bytes()).map(postcard::take_from_bytes) {
        Some(Ok((value, []))) => Ok(value),
        _ => Err(Lapse::OtherVersion),
    }
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    let mut hasher = rustc_hash::FxHasher::default();
    hasher.write(bytes);
    hasher.finish().to_le_bytes()
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge)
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
    faster_hex::hex_string(&hasher.finalize()[..16])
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
        for (name, hours) in [
            (SWEEP_STAMP, 2),
            ("session-old", 4),
            ("session-recent", 2),
            ("audit.jsonl", 4),
            ("shell-old", 4),
            ("shell-ancient", 900),
        ] {
            fs::write(store.path.join(name), "values").unwrap();
            File::open(store.path.join(name)).unwrap().set_modified(SystemTime::now() - hours * HOUR).unwrap();
        }
        store.lock("session-new").unwrap();
        let mut left: Vec<_> = fs::read_dir(&store.path).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["audit.jsonl", "session-new", "session-recent", "shell-old", SWEEP_STAMP]);
        assert_eq!(fs::read(store.path.join("shell-old")).unwrap(), b"");
    }

    #[test]
    fn a_write_that_finds_the_disk_full_gets_the_reserves_one_by_one() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), HOUR).unwrap();
        store.session(&["one"]).unwrap().unwrap().save().unwrap();
        let left = || RESERVES.iter().filter(|name| store.path.join(name).exists()).count();
        let write =
            |most| store.with_reserves(|| if left() > most { Err(ErrorKind::StorageFull.into()) } else { Ok(()) });
        assert_eq!((write(2).is_ok(), left()), (true, 2));
        assert!(store.with_reserves(|| Err::<(), _>(ErrorKind::StorageFull.into())).is_err() && left() == 0);
    }

    #[test]
    fn a_digest_keeps_its_parts_apart() {
        assert_ne!(digest(["ab", "c"]), digest(["a", "bc"]));
    }
}
