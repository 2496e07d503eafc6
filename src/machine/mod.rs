//! The machine that planlint runs on: its files, processes and facts.

pub mod account;
mod commit;
pub mod facts;
pub mod files;
pub mod lineage;
mod local;
mod mounts;
pub mod process;
pub mod real_shell;
pub mod repository;
mod survey;

use std::str::FromStr;

pub use local::{Machine, Streams};

use crate::model::{ParseTargetError, Target};

/// This machine's distribution, if planlint knows it.
pub fn target() -> Option<Target> {
    let text = ["/etc/os-release", "/usr/lib/os-release"].iter().find_map(|path| std::fs::read_to_string(path).ok());
    Target::from_os_release(&text?)
}

impl FromStr for Target {
    type Err = ParseTargetError;

    /// `host` reads `/etc/os-release`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let unknown = || ParseTargetError("/etc/os-release names no distribution that planlint knows".to_owned());
        match text.to_ascii_lowercase().as_str() {
            "host" => target().ok_or_else(unknown),
            name => Self::named(name),
        }
    }
}
