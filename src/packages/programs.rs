//! Which programs a system has, before and after a plan's installs.

use rustc_hash::FxHashSet;

use super::system::{Family, System};
use super::table::{
    BASH_BUILTINS, COMMANDS, DEBIAN_BASE, DEBIAN_BRINGS, DEBIAN_COMMANDS, DEBIAN_PACKAGES, ECOSYSTEMS, STAND_INS,
    SUCCESSORS, SYSTEMS,
};

/// The command that default installations have in place of an old one.
pub fn successor(command: &str) -> Option<&'static str> {
    SUCCESSORS.get(command)
}

pub fn is_builtin(command: &str) -> bool {
    BASH_BUILTINS.has(command)
}

/// Packages that a plan installed, by their Debian names, with those that they bring along.
#[derive(Debug, Default)]
pub struct Installed(FxHashSet<String>);

impl Installed {
    pub fn add(&mut self, family: Family, name: &str) {
        let mut waiting = vec![name.to_owned()];
        if family != Family::Debian {
            waiting.extend(family.debian_name(name).map(str::to_owned));
        }
        while let Some(package) = waiting.pop() {
            if !self.0.contains(&package) {
                waiting.extend(DEBIAN_BRINGS.words(&package).map(str::to_owned));
                self.0.insert(package);
            }
        }
    }

    /// A package that is named after the command counts too, as `postgresql-16` might for another release.
    pub fn provides(&self, command: &str) -> bool {
        self.0.contains(command)
            || DEBIAN_COMMANDS.words(command).any(|owner| self.0.contains(owner))
            || COMMANDS.words(command).flat_map(|cell| cell.split(',')).any(|package| self.0.contains(package))
    }
}

impl System<'_> {
    /// Whether a default server installation is known not to have `command`.
    pub fn lacks(self, command: &str) -> bool {
        if ECOSYSTEMS.has(command) {
            return true;
        }
        if self.family != Family::Debian {
            return self.lists("lacks", command) || SYSTEMS.words("all/debian-only").any(|tool| tool == command);
        }
        let in_base = |owner| DEBIAN_BASE.has(owner) || self.lists("base-packages", owner);
        DEBIAN_COMMANDS.has(command)
            && !DEBIAN_COMMANDS.words(command).any(in_base)
            && !self.lists("base-links", command)
    }

    /// Whether `Installed` can tell which commands `package` brings.
    pub fn knows_commands_of(self, package: &str) -> bool {
        match self.family {
            Family::Debian => DEBIAN_PACKAGES.get(package).is_some_and(|only| only != "13"),
            _ => self.packages(package),
        }
    }

    /// The package to install for `command`.
    pub fn package_for(self, command: &str) -> Option<&'static str> {
        let curated = COMMANDS.words(command).nth(self.family as usize).filter(|cell| !matches!(*cell, "?" | "="));
        curated.or_else(|| {
            let owner = DEBIAN_COMMANDS.words(command).next().map(|owner| STAND_INS.get(owner).unwrap_or(owner))?;
            if self.family == Family::Debian { Some(owner) } else { self.translate(Family::Debian, owner) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_brings_its_dependencies_commands() {
        let mut installed = Installed::default();
        installed.add(Family::Debian, "postgresql");
        installed.add(Family::Alpine, "build-base");
        for name in ["golang", "ruby-full", "python3-certbot-nginx", "r-base"] {
            installed.add(Family::Debian, name);
        }
        for command in ["psql", "gcc", "make", "go", "gem", "certbot", "Rscript"] {
            assert!(installed.provides(command), "{command}");
        }
        assert!(!installed.provides("netstat"));
    }

    #[test]
    fn a_default_debian_has_the_standard_set() {
        let debian = System::of_family(Family::Debian);
        for command in ["ss", "ip", "ls", "systemctl", "sudo", "python3", "awk", "vi", "nc", "no-such-program"] {
            assert!(!debian.lacks(command), "{command}");
        }
        assert!(debian.lacks("netstat") && debian.lacks("jq"));
    }
}
