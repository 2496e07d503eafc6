//! Finds the files to check.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::config::PerPath;
use crate::model::InputFormat;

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
    // JSON Lines are logs and data sets, far more often than plans.
    let is_log = entry.path().extension().is_some_and(|extension| extension == "jsonl" || extension == "ndjson");
    InputFormat::of_path(&entry.path().to_string_lossy()) != InputFormat::Auto && !is_log && is_file()
}

fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
}
