//! Finds the files to check.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};
use serde::de::IgnoredAny;

use crate::config::PerPath;
use crate::input::InputError;

const DATA_EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];
const OTHER_EXTENSIONS: [&str; 7] = ["sh", "bash", "md", "markdown", "mdx", "rst", "txt"];
/// Other hidden folders are entered, since agents' instructions are often kept in one.
const FOREIGN_FOLDERS: [&str; 5] = [".git", ".hg", ".svn", ".venv", "node_modules"];

/// A file, or a place that the walk could not read and why.
pub type Found = (PathBuf, Option<String>);

/// Sorted by path.
pub fn files_in(folder: &Path, per_path: &PerPath<'_>) -> Vec<Found> {
    let (sender, receiver) = mpsc::channel();
    WalkBuilder::new(folder).hidden(false).require_git(false).build_parallel().run(|| {
        Box::new(|entry| {
            let (path, failure) = match entry {
                Ok(entry) if entry.depth() > 0 && is_left_out(&entry, per_path) => return WalkState::Skip,
                Ok(entry) if is_checkable(&entry) => (entry.into_path(), None),
                // The other errors are bad lines of an ignore file, which git passes over too.
                Err(error) if error.is_io() => {
                    let cause = error.io_error().map(|cause| format!("cannot read it: {cause}"));
                    (path_of(&error).unwrap_or(folder).to_owned(), cause)
                }
                _ => return WalkState::Continue,
            };
            sender.send((path.strip_prefix(".").map(Path::to_owned).unwrap_or(path), failure)).ok();
            WalkState::Continue
        })
    });
    drop(sender);
    let mut found: Vec<Found> = receiver.into_iter().collect();
    found.sort_unstable();
    found
}

fn is_left_out(entry: &DirEntry, per_path: &PerPath<'_>) -> bool {
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    (is_folder && FOREIGN_FOLDERS.iter().any(|name| entry.file_name() == *name))
        || per_path.is_excluded(entry.path(), is_folder)
}

/// A link counts unless it leads to something other than a file, so that a broken one is reported.
fn is_checkable(entry: &DirEntry) -> bool {
    let is_file = || match entry.path_is_symlink() {
        true => entry.path().metadata().map_or(true, |target| target.is_file()),
        false => entry.file_type().is_some_and(|kind| kind.is_file()),
    };
    (has_extension(entry.path(), &DATA_EXTENSIONS) || has_extension(entry.path(), &OTHER_EXTENSIONS)) && is_file()
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Whether a file that was not asked for by name, and is no readable plan, is some other program's data.
/// `bytes` is empty for a file that is too large to read.
pub fn is_unrelated(path: &Path, bytes: &[u8], error: &InputError) -> bool {
    let stem = path.file_stem().map(OsStr::to_string_lossy).unwrap_or_default().to_lowercase();
    if !has_extension(path, &DATA_EXTENSIONS) || stem.ends_with(".plan") {
        return false;
    }
    let is_named_like_a_plan = stem.split(['.', '-', '_', ' ']).any(|word| word == "plan");
    // Well-formed data that the reader did not disown is a plan with a fault.
    error.unrelated || (!is_named_like_a_plan && !is_well_formed(path, bytes))
}

fn is_well_formed(path: &Path, bytes: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if has_extension(path, &["json"]) {
        serde_json::from_str::<IgnoredAny>(&text).is_ok()
    } else {
        !text.trim().is_empty() && saphyr_parser::Parser::new_from_str(&text).all(|event| event.is_ok())
    }
}
