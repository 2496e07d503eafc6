//! What the name of a container image says of the system in it.

use crate::catalog::lists::files;
use crate::model::{Distribution, Shell, Target, value};

#[derive(Clone, Debug, Default)]
pub struct Image {
    pub target: Option<Target>,
    /// It is the distribution's own, with no language added.
    pub is_bare: bool,
    pub is_windows: bool,
}

impl Image {
    /// From a reference such as `docker.io/library/python:3.12-slim@sha256:...`.
    pub fn named(reference: &str) -> Self {
        let reference = reference.split('@').next().unwrap_or_default().to_ascii_lowercase();
        let (owner, last) = reference.rsplit_once('/').unwrap_or(("", &reference));
        let (name, tag) = last.split_once(':').unwrap_or((last, "latest"));
        let is_official = owner.is_empty() || owner == "docker.io" || owner.ends_with("library");
        let release = |tag: &str| Target::named(&format!("{name}:{tag}")).ok();
        let own = release(tag)
            .or_else(|| release(tag.split('-').next()?))
            .or_else(|| release("latest").filter(|_| !value::is_known(tag)));
        let own = own.filter(|_| is_official);
        let in_tag = |word: &str| match files::RELEASES.iter().find(|row| row[1..].contains(&word)) {
            Some(row) => Target::named(&format!("{}:{word}", row[0])).ok(),
            None => Target::named("alpine").ok().filter(|_| word.starts_with("alpine")),
        };
        let is_plain_tag = tag.split(['-', '.']).all(|word| {
            matches!(word, "latest" | "slim" | "lts" | "cli" | "fpm" | "apache") || word.parse::<u32>().is_ok()
        });
        let is_debian = is_official && is_plain_tag && files::DEBIAN_IMAGES.contains(&name);
        let below = || tag.split('-').find_map(in_tag).or(Target::named("debian").ok().filter(|_| is_debian));
        Self {
            is_bare: own.is_some(),
            target: own.or_else(below),
            is_windows: ["windows", "nanoserver", "servercore"].iter().any(|word| reference.contains(word)),
        }
    }

    /// What `/bin/sh` accepts. Only Debian's is known to refuse the common constructs of bash.
    pub fn sh(&self) -> Shell {
        match self.target.as_ref().map(|target| target.distribution) {
            Some(Distribution::Debian | Distribution::Ubuntu) => Shell::Sh,
            _ => Shell::Bash,
        }
    }
}

/// Whether the file sets a package manager to answer its own questions.
pub fn confirms_installs(text: &str) -> bool {
    ["Assume-Yes", "assume-yes", "assumeyes", "always_yes", "ALWAYS_YES"].iter().any(|sign| text.contains(sign))
}

/// Whether the file lifts the ban on pip outside a virtual environment, or brings programs from elsewhere.
pub fn adds_tools(text: &str) -> bool {
    let signs = ["EXTERNALLY-MANAGED", "break-system-packages", "PIP_BREAK", "get-pip", "/setup-", "COPY --from"];
    signs.iter().any(|sign| text.contains(sign))
}
