//! Targets as text.

use std::fmt;

use serde::{Deserialize, Deserializer, de};

use super::{Distribution, Facts, OsRelease, Target};

/// Text that names no target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseTargetError(pub(crate) String);

impl fmt::Display for ParseTargetError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for ParseTargetError {}

impl Target {
    /// From lower-case text such as `ubuntu:24.04`.
    pub(crate) fn named(text: &str) -> Result<Self, ParseTargetError> {
        let (name, tag) = text.split_once(':').unwrap_or((text, "latest"));
        let distribution = distribution_named(name).ok_or_else(|| {
            ParseTargetError(format!(
                "unknown target `{name}`, expected `host` or one of debian, ubuntu, fedora, rhel, centos, rocky, \
                 alma, oracle, amazon, alpine, suse and arch, with an optional `:VERSION`"
            ))
        })?;
        Ok(Self::new(distribution, release(name, tag)?))
    }

    pub(crate) fn new(distribution: Distribution, version: Option<String>) -> Self {
        Self { distribution, version, facts: None, file: None }
    }

    pub(crate) fn from_os_release(text: &str) -> Option<Self> {
        Self::of_release(&OsRelease::read(text))
    }

    fn of_release(fields: &OsRelease) -> Option<Self> {
        match distribution_named(&fields.id) {
            Some(distribution) => Some(Self::new(distribution, release(&fields.id, &fields.version_id).ok().flatten())),
            // A derivative numbers its releases in its own way.
            None => Some(Self::new(fields.id_like.split_whitespace().find_map(distribution_named)?, None)),
        }
    }

    pub(crate) fn of_facts(facts: Facts) -> Result<Self, String> {
        let target = Self::of_release(&facts.distribution)
            .ok_or_else(|| format!("planlint does not know the distribution `{}`", facts.distribution.id))?;
        Ok(Self { facts: Some(facts.into()), ..target })
    }

    /// The value of `--target` that gives it again, in any directory.
    pub(crate) fn argument(&self) -> String {
        self.file.as_ref().map_or_else(|| self.to_string(), |file| file.display().to_string())
    }
}

fn distribution_named(name: &str) -> Option<Distribution> {
    Some(match name {
        "debian" => Distribution::Debian,
        "ubuntu" => Distribution::Ubuntu,
        "fedora" => Distribution::Fedora,
        "rhel" | "redhat" | "centos" | "rocky" | "rockylinux" | "alma" | "almalinux" | "ol" | "oracle"
        | "oraclelinux" | "amzn" | "amazon" | "amazonlinux" => Distribution::RedHat,
        "alpine" => Distribution::Alpine,
        "suse" | "sles" | "opensuse" | "opensuse-leap" | "opensuse-tumbleweed" => Distribution::Suse,
        "arch" | "archlinux" => Distribution::Arch,
        _ => return None,
    })
}

/// The release that a tag such as `24.04`, `bookworm` or `12-slim` names; `None` for a current one.
fn release(name: &str, tag: &str) -> Result<Option<String>, ParseTargetError> {
    let number = match (name, tag.strip_suffix("-slim").unwrap_or(tag)) {
        (_, "latest" | "stable" | "rolling" | "edge") | ("debian", "testing" | "unstable" | "sid") => return Ok(None),
        ("debian", "buster") => "10",
        ("debian", "bullseye") => "11",
        ("debian", "bookworm") => "12",
        ("debian", "trixie") => "13",
        ("ubuntu", "bionic") => "18.04",
        ("ubuntu", "focal") => "20.04",
        ("ubuntu", "jammy") => "22.04",
        ("ubuntu", "noble") => "24.04",
        // Amazon Linux is given the number of the RHEL release that it is closest to.
        ("amzn" | "amazon" | "amazonlinux", "2") => "7",
        ("amzn" | "amazon" | "amazonlinux", "2023") => "9",
        (_, number) if number.split('.').all(|part| part.parse::<u32>().is_ok()) => number,
        _ => return Err(ParseTargetError(format!("`{tag}` is not a release of {name}; give its number"))),
    };
    Ok(Some(number.to_owned()))
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.distribution {
            Distribution::Debian => "debian",
            Distribution::Ubuntu => "ubuntu",
            Distribution::Fedora => "fedora",
            Distribution::RedHat => "rhel",
            Distribution::Alpine => "alpine",
            Distribution::Suse => "suse",
            Distribution::Arch => "arch",
        })?;
        self.version.iter().try_for_each(|version| write!(out, ":{version}"))
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_tags_are_read() {
        for (text, shown) in [
            ("ubuntu:24.04", "ubuntu:24.04"),
            ("Debian:bookworm-slim", "debian:12"),
            ("rocky:9", "rhel:9"),
            ("amazonlinux:2", "rhel:7"),
            ("alpine:latest", "alpine"),
            ("fedora", "fedora"),
        ] {
            assert_eq!(text.parse::<Target>().unwrap().to_string(), shown);
        }
        for text in ["", "windows", "ubuntu:", "ubuntu:bookworm", "debian:12.x"] {
            assert!(text.parse::<Target>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_derivative_counts_as_its_parent_without_a_version() {
        let shown = |text| Target::from_os_release(text).map(|target| target.to_string());
        assert_eq!(shown("VERSION_ID=\"12\"\nID=debian\n").unwrap(), "debian:12");
        assert_eq!(shown("ID_LIKE=\"ubuntu debian\"\nID=linuxmint\nVERSION_ID=22\n").unwrap(), "ubuntu");
        assert_eq!(shown("ID=nixos\n"), None);
    }
}
