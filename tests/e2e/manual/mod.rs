//! The manual tells the truth: its examples give the output that it shows, and its links lead somewhere.
//!
//! `docs/contributing.md` says how to write an example. `PLANLINT_BLESS=1 cargo test manual` writes their output anew.

mod links;
mod page;
mod picture;
mod tables;
mod transcripts;

use std::fs;
use std::path::Path;

/// How the file differs from `found`. With `PLANLINT_BLESS`, it is written anew instead.
fn difference(path: &Path, found: &str) -> Option<String> {
    let stored = fs::read_to_string(path).unwrap_or_default();
    if stored == found {
        return None;
    }
    if std::env::var_os("PLANLINT_BLESS").is_some() {
        fs::write(path, found).unwrap();
        return None;
    }
    let diff = similar::TextDiff::from_lines(stored.as_str(), found).unified_diff().context_radius(1).to_string();
    Some(format!("{} is stale. If this is meant, run `PLANLINT_BLESS=1 cargo test manual`.\n{diff}", path.display()))
}
