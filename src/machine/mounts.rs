//! Where file systems are mounted. The table is read instead of the places, since a dead server never answers.

use std::path::{Path, PathBuf};

use crate::catalog::lists::places;

#[derive(Debug, Default)]
pub struct Mounts(Vec<Mount>);

#[derive(Debug)]
pub struct Mount {
    place: PathBuf,
    pub is_remote: bool,
}

impl Mounts {
    /// Empty where there is no `/proc`.
    pub fn of_this_machine() -> Self {
        std::fs::read("/proc/self/mounts")
            .map(|table| Self::parse(&String::from_utf8_lossy(&table)))
            .unwrap_or_default()
    }

    pub fn parse(table: &str) -> Self {
        let mount = |line: &str| {
            let mut fields = line.split(' ').skip(1);
            let (place, kind) = (fields.next()?, fields.next()?);
            let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
            let place = escapes.iter().fold(place.to_owned(), |place, (escape, plain)| place.replace(escape, plain));
            let is_remote = places::NETWORK_FILE_SYSTEMS.iter().any(|start| kind.starts_with(start));
            Some(Mount { place: place.into(), is_remote })
        };
        Self(table.lines().filter_map(mount).collect())
    }

    pub fn at(&self, path: &Path) -> Option<&Mount> {
        self.0.iter().rfind(|mount| mount.place.as_os_str() == path.as_os_str())
    }

    pub fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Mount> {
        self.0.iter().filter(move |mount| mount.place.starts_with(folder))
    }

    /// Whether `path` lies on another machine.
    pub fn is_remote(&self, path: &Path) -> bool {
        path.ancestors().find_map(|above| self.at(above)).is_some_and(|mount| mount.is_remote)
    }
}
