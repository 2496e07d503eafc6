//! Reading with a limit, and writing without loss.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::fs::{Mode, OFlags};

/// The most that is read of one input, or of one line of a stream.
pub const MAX_INPUT_BYTES: u64 = crate::input::MAX_INPUT_BYTES as u64;

pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is larger than the limit of {} MiB", limit >> 20))
}

pub fn read_at_most(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large(limit));
    }
    Ok(bytes)
}

/// Opens a regular file, and nothing else: merely opening a device can act on it, and opening a pipe can wait for ever.
pub fn open_regular(path: &Path, limit: u64) -> Option<fs::File> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= limit)?;
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Some(rustix::fs::open(path, flags, Mode::empty()).ok()?.into())
}

/// The text of a regular file of at most `limit` bytes, without a byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Option<String> {
    String::from_utf8(read_at_most(decoding(open_regular(path, limit)?), limit).ok()?).ok()
}

/// `source` as UTF-8 without a byte-order mark, also if it has the mark of UTF-16.
pub fn decoding(source: impl Read) -> impl BufRead {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source))
}

/// What to say of bytes that are not UTF-8, where nothing else is read.
pub fn not_utf8(bytes: &[u8]) -> &'static str {
    let is_utf16 = bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF");
    if is_utf16 { "is UTF-16; convert it to UTF-8" } else { "is not valid UTF-8" }
}

/// Appends the next line, with its end, and says whether there was one. It fails with `FileTooLarge`,
/// leaving the line's end unread, when `buffer` would pass the limit.
pub fn append_line(source: &mut impl BufRead, buffer: &mut Vec<u8>) -> io::Result<bool> {
    let room = MAX_INPUT_BYTES.saturating_sub(buffer.len() as u64);
    let read = source.take(room).read_until(b'\n', buffer)?;
    if read as u64 == room && (read == 0 || !buffer.ends_with(b"\n")) {
        return Err(too_large(MAX_INPUT_BYTES));
    }
    Ok(read > 0)
}

/// Creates or replaces a file in one step: whatever goes wrong, it holds all of the old or all of the new.
/// A symbolic link stays, and its target keeps its mode, on Linux its extended attributes, and,
/// where that is permitted, its owner.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let (path, old) = match fs::canonicalize(path) {
        Ok(real) => fs::metadata(&real).map(|old| (real, Some(old)))?,
        Err(error) if error.kind() == ErrorKind::NotFound => (std::path::absolute(path)?, None),
        Err(error) => return Err(error),
    };
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let mode = Permissions::from_mode(if old.is_some() { 0o600 } else { 0o666 });
    let folder = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().prefix(".planlint-").permissions(mode).tempfile_in(folder)?;
    new.write_all(content)?;
    if let Some(old) = old {
        // Only root can give a file away, but a member of its group can keep that.
        let owned = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
        let set_id_bits = if owned.is_ok() { 0 } else { 0o6000 };
        owned.or_else(|_| fchown(new.as_file(), None, Some(old.gid()))).ok();
        copy_attributes(&path, new.as_file())?;
        new.as_file().set_permissions(Permissions::from_mode(old.mode() & !set_id_bits))?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

/// Without its access list, a file's group would get all that the list's mask allows, so losing that is a failure.
#[cfg(target_os = "linux")]
fn copy_attributes(old: &Path, new: &fs::File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr};
    const ACCESS_LIST: &[u8] = b"system.posix_acl_access";
    const LARGEST: usize = 64 << 10;

    // The new file may have inherited one from its folder.
    fremovexattr(new, ACCESS_LIST).ok();
    let (mut names, mut value) = (vec![0; LARGEST], vec![0; LARGEST]);
    let length = listxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let copied = getxattr(old, name, &mut value[..])
            .and_then(|size| fsetxattr(new, name, &value[..size], XattrFlags::empty()));
        if name == ACCESS_LIST {
            copied?;
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
fn copy_attributes(_old: &Path, _new: &fs::File) -> io::Result<()> {
    Ok(())
}

/// The way from one absolute path to another, without looking at the disk.
pub fn relative_to(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder.components().zip(path.components()).take_while(|(ours, its)| ours == its).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}
