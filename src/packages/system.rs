//! A distribution, as far as it is known, and how its package names map to another's.

use super::table::{DEBIAN_PACKAGES, EQUIVALENTS, SYSTEMS, UBUNTU};
use crate::catalog::Packages;
use crate::model::{Distribution, Facts, Target};

/// Distributions that share a package manager and, for the most part, package names.
/// The order is that of the columns in the curated tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Debian,
    Rpm,
    Alpine,
    Suse,
    Arch,
}

impl Family {
    pub fn of(packages: Packages) -> Option<Self> {
        match packages {
            Packages::Debian => Some(Self::Debian),
            Packages::Rpm => Some(Self::Rpm),
            Packages::Alpine => Some(Self::Alpine),
            Packages::Suse => Some(Self::Suse),
            Packages::Arch => Some(Self::Arch),
            Packages::System | Packages::Python | Packages::Node => None,
        }
    }

    /// The first part of its keys in `systems.txt`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Debian => "debian",
            Self::Rpm => "rpm",
            Self::Alpine => "alpine",
            Self::Suse => "suse",
            Self::Arch => "arch",
        }
    }

    /// Its cell of the row of `equivalents.txt` for `debian_name`.
    fn equivalent(self, debian_name: &'static str, row: &'static str) -> Option<&'static str> {
        let Some(column) = (self as usize).checked_sub(1) else { return Some(debian_name) };
        row.split_ascii_whitespace().nth(column).filter(|cell| *cell != "?").map(|cell| match cell {
            "=" => debian_name,
            other => other,
        })
    }

    /// The Debian package that this family calls `name`, if the curated table has exactly one best answer.
    pub(super) fn debian_name(self, name: &str) -> Option<&'static str> {
        let candidates = EQUIVALENTS.rows().filter(|(key, row)| self.equivalent(key, row) == Some(name));
        let candidates: Vec<&str> = candidates.map(|(key, _)| key).collect();
        let preferred = || SYSTEMS.words("all/preferred").find(|key| candidates.contains(key));
        match candidates[..] {
            [only] => Some(only),
            _ => candidates.iter().copied().find(|key| *key == name).or_else(preferred),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct System<'t> {
    pub family: Family,
    /// `None` when only the package manager shows the family.
    pub target: Option<&'t Target>,
}

impl<'t> System<'t> {
    pub fn of_family(family: Family) -> Self {
        Self { family, target: None }
    }

    pub fn of_target(target: &'t Target) -> Self {
        let family = match target.distribution {
            Distribution::Debian | Distribution::Ubuntu => Family::Debian,
            Distribution::Fedora | Distribution::RedHat => Family::Rpm,
            Distribution::Alpine => Family::Alpine,
            Distribution::Suse => Family::Suse,
            Distribution::Arch => Family::Arch,
        };
        Self { family, target: Some(target) }
    }

    /// As it reads in a sentence.
    pub fn name(self) -> &'static str {
        match (self.distribution(), self.family) {
            (Some(Distribution::Debian), _) => "Debian",
            (Some(Distribution::Ubuntu), _) => "Ubuntu",
            (Some(Distribution::Fedora), _) => "Fedora",
            (Some(Distribution::RedHat), _) => "RHEL",
            (_, Family::Debian) => "Debian or Ubuntu",
            (_, Family::Rpm) => "Fedora or RHEL",
            (_, Family::Alpine) => "Alpine",
            (_, Family::Suse) => "SUSE",
            (_, Family::Arch) => "Arch",
        }
    }

    pub fn facts(self) -> Option<&'t Facts> {
        self.target?.facts.as_deref()
    }

    fn distribution(self) -> Option<Distribution> {
        self.target.map(|target| target.distribution)
    }

    /// The first number of the release, if the target is this distribution and names one.
    pub(super) fn release_of(self, distribution: Distribution) -> Option<u32> {
        major(self.target.filter(|target| target.distribution == distribution)?.version.as_deref()?)
    }

    /// RHEL 7 and Amazon Linux 2 have yum and no dnf.
    pub fn predates_dnf(self) -> bool {
        self.release_of(Distribution::RedHat).is_some_and(|release| release < 8)
    }

    /// Whether the release still packages Python 2's libraries.
    pub(super) fn has_python2(self) -> bool {
        self.release_of(Distribution::Debian).is_some_and(|release| release <= 11)
            || self.release_of(Distribution::Ubuntu).is_some_and(|release| release <= 20)
    }

    /// N for the Python 3.N that is its `python3`.
    pub fn python_minor(self) -> Option<u32> {
        match (self.release_of(Distribution::Debian), self.release_of(Distribution::Ubuntu)) {
            (Some(11), _) => Some(9),
            (Some(12), _) => Some(11),
            (Some(13), _) => Some(13),
            (_, Some(20)) => Some(8),
            (_, Some(22)) => Some(10),
            (_, Some(24)) => Some(12),
            _ => None,
        }
    }

    /// The words of a list in `systems.txt`, for its family and for its distribution.
    pub(super) fn list(self, list: &str) -> impl Iterator<Item = &'static str> {
        let own = match self.distribution() {
            Some(Distribution::Ubuntu) => Some("ubuntu"),
            Some(Distribution::RedHat) => Some("redhat"),
            _ => None,
        };
        let owners = own.into_iter().chain([self.family.key()]);
        owners.flat_map(move |owner| SYSTEMS.words(&format!("{owner}/{list}")).collect::<Vec<_>>())
    }

    pub(super) fn lists(self, list: &str, name: &str) -> bool {
        self.list(list).any(|word| word == name)
    }

    /// Whether apt may find `name`. Without a target, either Debian release and Ubuntu count.
    pub(super) fn apt_has(self, name: &str) -> bool {
        let in_debian = DEBIAN_PACKAGES.get(name).is_some_and(|only| {
            let release = self.release_of(Distribution::Debian).filter(|_| self.has_full_index());
            only.is_empty() || release.is_none_or(|release| major(only) == Some(release))
        });
        let in_ubuntu = || {
            let release = self.release_of(Distribution::Ubuntu);
            UBUNTU.get(name).is_some_and(|last| last.is_empty() || release.is_some() && release <= major(last))
        };
        in_debian && !self.lists("absent", name) || self.distribution() != Some(Distribution::Debian) && in_ubuntu()
    }

    /// Whether the generated index is this very release's.
    pub(super) fn has_full_index(self) -> bool {
        matches!(self.release_of(Distribution::Debian), Some(12 | 13))
    }

    /// What this system calls the package that `from` calls `name`; a comma joins several. `None` when unsure.
    pub fn translate(self, from: Family, name: &str) -> Option<&'static str> {
        let everywhere = SYSTEMS.words("all/same-name").find(|same| *same == name);
        let through_debian = || {
            let debian_name = from.debian_name(name)?;
            self.family.equivalent(debian_name, EQUIVALENTS.get(debian_name)?)
        };
        everywhere.or_else(through_debian).filter(|found| !self.lists("absent", found))
    }
}

fn major(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn translates_only_what_is_sure() {
        let translate = |from, to, name| System::of_family(to).translate(from, name);
        assert_eq!(translate(Family::Debian, Family::Rpm, "libssl-dev"), Some("openssl-devel"));
        assert_eq!(translate(Family::Rpm, Family::Debian, "httpd"), Some("apache2"));
        assert_eq!(translate(Family::Alpine, Family::Arch, "build-base"), Some("base-devel"));
        assert_eq!(translate(Family::Rpm, Family::Debian, "bind-utils"), Some("bind9-dnsutils"));
        assert_eq!(translate(Family::Rpm, Family::Debian, "python3"), Some("python3"));
        assert_eq!(translate(Family::Arch, Family::Debian, "openssh"), None, "a client and a server");
        assert_eq!(translate(Family::Debian, Family::Rpm, "ufw"), None);
    }

    #[test]
    fn rhel_lacks_what_only_epel_has() {
        let target = |name| Target::named(name).unwrap();
        assert_eq!(System::of_target(&target("fedora")).translate(Family::Debian, "htop"), Some("htop"));
        assert_eq!(System::of_target(&target("rhel")).translate(Family::Debian, "htop"), None);
    }
}
