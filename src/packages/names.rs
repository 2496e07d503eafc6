//! What a name given to a system's package manager really is.

use super::python;
use super::system::{Family, System};
use super::table::{
    BASH_BUILTINS, COMMANDS, DEBIAN_BASE, DEBIAN_COMMANDS, DEBIAN_PACKAGES, DEBIAN_VIRTUAL, ECOSYSTEMS, EQUIVALENTS,
    LOOK_ALIKES, STAND_INS, SYSTEMS,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// It installs, or nothing shows that it does not.
    Fine,
    /// Every installation has it.
    Core,
    /// `python3-NAME` for a standard module, or a dotted name such as `http.server`.
    StandardModule,
    /// These packages were meant; a comma joins several.
    Mistaken(Mistake, &'static str),
    /// It comes from elsewhere, under this name.
    Elsewhere(Supplier, String),
    /// This release has the library under another name.
    Renamed(&'static str),
    /// This release no longer has the library, but may have a successor.
    Dropped(Option<&'static str>),
    /// The index is known and lacks it.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mistake {
    Command,
    Virtual,
    /// The package of that name is the thing described.
    LookAlike(&'static str),
    /// It is the name in another distribution or an old release, or the product's own name.
    OtherName,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supplier {
    Npm,
    PythonTool,
    PythonLibrary,
    /// A Python library that the distribution packages.
    SystemPython,
    Snap,
    Installer,
    Vendor,
}

impl System<'_> {
    /// `added_repository` means that any name might be real, so only well-known mistakes are named.
    pub fn judge(self, name: &str, added_repository: bool) -> Judgement {
        let by_tables = match self.family {
            Family::Debian => self.judge_for_apt(name, added_repository),
            _ => self.judge_curated(name),
        };
        // The machine's own lists outrank the tables, except on what a real package is.
        let misleads = matches!(by_tables, Judgement::Core | Judgement::Mistaken(Mistake::LookAlike(_), _));
        if self.facts().is_some_and(|facts| facts.has_package(name)) && !misleads && name != "yarn" {
            return Judgement::Fine;
        }
        match self.changed_library(name) {
            Some(Judgement::Dropped(_)) if added_repository => Judgement::Fine,
            changed => changed.unwrap_or(by_tables),
        }
    }

    /// Whether a name that is `Core` may also be that of a package, as `tar` is and `df` is not.
    pub fn may_be_package(self, name: &str) -> bool {
        match self.family {
            Family::Debian => DEBIAN_BASE.get(name).is_some() || self.apt_has(name),
            _ => self.lists("core-packages", name) || !DEBIAN_COMMANDS.words(name).any(|owner| owner == "coreutils"),
        }
    }

    fn judge_for_apt(self, name: &str, added_repository: bool) -> Judgement {
        if may_be_core(name) && (DEBIAN_BASE.get(name) == Some("core") || self.lists("core-commands", name)) {
            return Judgement::Core;
        }
        if let Some((meant, about)) = LOOK_ALIKES.get(name).and_then(|row| row.split_once(' ')) {
            return Judgement::Mistaken(Mistake::LookAlike(about), meant);
        }
        // Debian's `yarn` is a testing tool; with a repository added, it is probably the JavaScript one.
        if self.apt_has(name) && (name != "yarn" || added_repository) {
            return Judgement::Fine;
        }
        let owners = || DEBIAN_COMMANDS.words(name).filter(|_| !is_listed("all/plain-words", name));
        if may_be_core(name)
            && (BASH_BUILTINS.has(name) || owners().any(|owner| DEBIAN_BASE.get(owner) == Some("core")))
        {
            return Judgement::Core;
        }
        if let Some(found) = self.curated_command(name) {
            return found;
        }
        if let Some(found) = self.other_ecosystem(name) {
            return if added_repository && matches!(found, Judgement::Elsewhere(Supplier::Vendor, _)) {
                Judgement::Fine
            } else {
                found
            };
        }
        if let Some(provider) = DEBIAN_VIRTUAL.words(name).find(|provider| self.apt_has(provider)) {
            return Judgement::Mistaken(Mistake::Virtual, provider);
        }
        let well_known = |owner: &str| DEBIAN_BASE.has(owner) || COMMANDS.has(name);
        if let Some(owner) = owners().find(|owner| self.apt_has(owner) && (!added_repository || well_known(owner))) {
            return Judgement::Mistaken(Mistake::Command, STAND_INS.get(owner).unwrap_or(owner));
        }
        let others = [Family::Rpm, Family::Alpine, Family::Suse];
        if let Some(meant) = others.into_iter().find_map(|family| family.debian_name(name)) {
            return Judgement::Mistaken(Mistake::OtherName, meant);
        }
        if name.strip_prefix("python3-").is_some_and(python::is_current_module) {
            return Judgement::StandardModule;
        }
        if added_repository {
            return Judgement::Fine;
        }
        // A name without a dot, such as `zlib`, more likely stands for a C library.
        if name.contains('.') && python::is_current_module(name) {
            return Judgement::StandardModule;
        }
        match self.respelled(name) {
            Some(meant) => Judgement::Mistaken(Mistake::OtherName, meant),
            None if self.would_know(name) => Judgement::Unknown,
            None => Judgement::Fine,
        }
    }

    /// The package that `name` is but for its capitals, or for Python 2's prefix.
    fn respelled(self, name: &str) -> Option<&'static str> {
        let mut meant = name.to_ascii_lowercase();
        if let Some(library) = meant.strip_prefix("python-").filter(|_| !self.has_python2()) {
            meant = format!("python3-{library}");
        }
        DEBIAN_PACKAGES.key(&meant).filter(|meant| self.apt_has(meant))
    }

    /// Other releases of Debian, and Ubuntu, differ from the index mostly in names that hold a version.
    fn would_know(self, name: &str) -> bool {
        let mut prefixes = SYSTEMS.words("all/unlisted-prefixes").chain(self.list("prefixes"));
        self.target.is_some()
            && !prefixes.any(|prefix| name.starts_with(prefix))
            && (self.has_full_index() || !name.trim_start_matches("python3-").contains(|c: char| c.is_ascii_digit()))
    }

    fn judge_curated(self, name: &str) -> Judgement {
        let is_core = BASH_BUILTINS.has(name)
            || self.lists("core-packages", name)
            || self.lists("core-commands", name)
            || DEBIAN_COMMANDS.words(name).any(|owner| self.lists("core-like", owner));
        if is_core && may_be_core(name) {
            return Judgement::Core;
        }
        if let Some(found) = self.curated_command(name) {
            return found;
        }
        if EQUIVALENTS.has(name)
            && !self.lists("also-known", name)
            && let Some(meant) = self.translate(Family::Debian, name).filter(|meant| *meant != name)
        {
            return Judgement::Mistaken(Mistake::OtherName, meant);
        }
        if let Some(meant) = self.shipped_as_in_debian(name) {
            return Judgement::Mistaken(Mistake::Command, meant);
        }
        // Without an index, only names that no distribution packages can be called wrong.
        is_listed("all/unpackaged", name).then(|| self.other_ecosystem(name)).flatten().unwrap_or(Judgement::Fine)
    }

    /// The package for a command of a suite that every distribution ships whole.
    fn shipped_as_in_debian(self, command: &str) -> Option<&'static str> {
        let is_suite = |owner: &&str| is_listed("all/suites", owner) || self.lists("suites", owner);
        let owner = DEBIAN_COMMANDS.words(command).next().filter(is_suite)?;
        let may_be_package = DEBIAN_PACKAGES.has(command) || is_listed("all/plain-words", command);
        self.translate(Family::Debian, owner).filter(|_| !may_be_package)
    }

    fn curated_command(self, name: &str) -> Option<Judgement> {
        let mistake = match name {
            _ if self.family == Family::Debian && DEBIAN_VIRTUAL.has(name) => Mistake::Virtual,
            _ if DEBIAN_COMMANDS.has(name) => Mistake::Command,
            _ => Mistake::OtherName,
        };
        match COMMANDS.words(name).nth(self.family as usize)? {
            "?" => None,
            "=" => Some(Judgement::Fine),
            meant => Some(Judgement::Mistaken(mistake, meant)),
        }
    }

    fn other_ecosystem(self, name: &str) -> Option<Judgement> {
        let mut row = ECOSYSTEMS.words(name);
        let supplier = match row.next()? {
            "npm" => Supplier::Npm,
            "pipx" => Supplier::PythonTool,
            "pip" => Supplier::PythonLibrary,
            "snap" => Supplier::Snap,
            "installer" => Supplier::Installer,
            _ => Supplier::Vendor,
        };
        let project = row.next().unwrap_or(name);
        let packaged = format!("python3-{project}");
        Some(if supplier == Supplier::PythonLibrary && self.family == Family::Debian && self.apt_has(&packaged) {
            Judgement::Elsewhere(Supplier::SystemPython, packaged)
        } else {
            Judgement::Elsewhere(supplier, project.to_owned())
        })
    }

    /// Whether the distribution surely has a package of this name.
    pub fn packages(self, name: &str) -> bool {
        if self.family == Family::Debian { self.apt_has(name) } else { self.translate(self.family, name).is_some() }
    }
}

/// Some builtins and core commands share their name with a real package, and minimal images drop `tzdata`.
fn may_be_core(name: &str) -> bool {
    !is_listed("all/not-core", name)
}

fn is_listed(list: &str, name: &str) -> bool {
    SYSTEMS.words(list).any(|word| word == name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Distribution, Target};

    fn on(distribution: Distribution, version: &str, name: &str) -> Judgement {
        System::of_target(&Target::new(distribution, Some(version.to_owned()))).judge(name, false)
    }

    #[test]
    fn what_is_core_depends_on_the_family() {
        let is_core = |family, name| System::of_family(family).judge(name, false) == Judgement::Core;
        for name in ["df", "useradd", "coreutils", "cd", "awk", "lsblk"] {
            assert!(is_core(Family::Debian, name), "{name}");
        }
        for name in ["sudo", "curl", "procps", "ca-certificates", "tzdata", "time", "perl", "adduser", "bind"] {
            assert!(!is_core(Family::Debian, name), "{name}");
        }
        assert!(is_core(Family::Alpine, "df") && is_core(Family::Rpm, "ls"));
        for (family, name) in [(Family::Alpine, "coreutils"), (Family::Rpm, "bind"), (Family::Arch, "fmt")] {
            assert!(!is_core(family, name), "{name}");
        }
    }

    #[test]
    fn a_name_is_judged_by_its_release() {
        let netcat = Judgement::Mistaken(Mistake::Virtual, "netcat-openbsd");
        assert_eq!(on(Distribution::Ubuntu, "22.04", "netcat"), Judgement::Fine);
        assert_eq!(on(Distribution::Ubuntu, "24.04", "netcat"), netcat);
        assert_eq!(on(Distribution::Ubuntu, "24.04", "mysql-server"), Judgement::Fine);
        assert_eq!(on(Distribution::Ubuntu, "24.04", "php8.3-fpm"), Judgement::Fine);
        assert_eq!(on(Distribution::Debian, "12", "php8.3-fpm"), Judgement::Unknown);
        assert_eq!(on(Distribution::Debian, "13", "kubectl"), Judgement::Fine);
        assert_eq!(
            on(Distribution::Debian, "12", "kubectl"),
            Judgement::Mistaken(Mistake::Command, "kubernetes-client")
        );
    }

    #[test]
    fn every_debian_command_leads_to_something_that_installs() {
        let target = Target::named("debian:12").unwrap();
        let system = System::of_target(&target);
        for (command, _) in DEBIAN_COMMANDS.rows().step_by(7).filter(|(it, _)| !is_listed("all/plain-words", it)) {
            match system.judge(command, false) {
                Judgement::Mistaken(_, meant) => {
                    assert!(meant.split(',').all(|name| system.apt_has(name)), "{command}")
                }
                Judgement::Fine => assert!(DEBIAN_PACKAGES.has(command) || command.starts_with("lib"), "{command}"),
                other => assert_ne!(other, Judgement::Unknown, "{command}"),
            }
        }
    }

    #[test]
    fn no_curated_replacement_is_itself_a_mistake() {
        for family in [Family::Debian, Family::Rpm, Family::Alpine, Family::Suse, Family::Arch] {
            let system = System::of_family(family);
            for (name, _) in COMMANDS.rows().chain(EQUIVALENTS.rows()) {
                let Judgement::Mistaken(_, meant) = system.judge(name, false) else { continue };
                for package in meant.split(',') {
                    let again = system.judge(package, false);
                    assert!(matches!(again, Judgement::Fine | Judgement::Core), "{family:?} {name}: {again:?}");
                }
            }
        }
    }
}
