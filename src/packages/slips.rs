//! Names that are nearly another name.

use std::sync::LazyLock;

use super::python;
use super::system::{Family, System};
use super::table::{DEBIAN_PACKAGES, EQUIVALENTS, NODE_KNOWN, PYTHON_KNOWN, SYSTEMS, Table};

/// Nearly every shorter word is one slip from some package.
const SHORTEST: usize = 5;
const LONGEST: usize = 64;

/// One letter is added, dropped or changed, or two have changed places.
pub fn is_slip(written: &str, real: &str) -> bool {
    let (written, real) = (written.as_bytes(), real.as_bytes());
    let same = written.iter().zip(real).take_while(|(left, right)| left == right).count();
    match (&written[same..], &real[same..]) {
        ([], []) => false,
        ([a, b, left @ ..], [c, d, right @ ..]) if (a, b) == (d, c) && left == right => true,
        (left, right) => {
            left.get(1..) == right.get(1..) || left.get(1..) == Some(right) || right.get(1..) == Some(left)
        }
    }
}

/// The most alike of `real`, unless none is alike at all.
pub fn nearest<'r>(written: &str, real: impl Iterator<Item = &'r str>) -> Option<&'r str> {
    let written = Some(written.trim_start_matches('-')).filter(|written| written.len() <= LONGEST)?;
    let likeness = |name: &str| {
        let name = name.trim_start_matches('-');
        if written.contains('-') && written.rsplit('-').eq(name.split('-')) {
            return 1.0;
        }
        let is_slip = written.len() > 2 && is_slip(written, name);
        if is_slip { 0.5 + strsim::jaro_winkler(written, name) / 2.0 } else { strsim::jaro_winkler(written, name) }
    };
    let alike = real.map(|name| (likeness(name), name)).filter(|(likeness, _)| *likeness >= 0.85);
    alike.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}

/// Names that differ only in a number, as `python39` and `python3` do, are versions.
fn slip_of(name: &str, known: &[&'static str], shortest: usize) -> Option<&'static str> {
    let letters = |name: &str| name.replace(|digit: char| digit.is_ascii_digit(), "");
    let near = known.iter().copied().filter(|real| real.len() >= shortest && real.len().abs_diff(name.len()) <= 1);
    near.filter(|real| is_slip(name, real)).find(|real| letters(name) != letters(real))
}

fn well_known(table: Table) -> Vec<&'static str> {
    table.words("well-known").collect()
}

fn in_registry(name: &str, table: Table, known: &[&'static str]) -> Option<&'static str> {
    slip_of(name, known, SHORTEST).filter(|_| !known.contains(&name) && !table.words("real").any(|real| real == name))
}

/// The well-known project that a name for pip is one slip from.
pub fn python_slip(name: &str) -> Option<&'static str> {
    static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| well_known(PYTHON_KNOWN));
    in_registry(&python::project(name), PYTHON_KNOWN, &KNOWN)
}

pub fn node_slip(name: &str) -> Option<&'static str> {
    static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| well_known(NODE_KNOWN));
    in_registry(name, NODE_KNOWN, &KNOWN)
}

impl System<'_> {
    /// The well-known package that `name` is one slip from, if no distribution is known to have `name` itself.
    pub fn slip(self, name: &str) -> Option<&'static str> {
        static KNOWN: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let renamed = EQUIVALENTS.rows().flat_map(|(name, row)| row.split([' ', ',']).chain([name]));
            SYSTEMS.words("all/same-name").chain(renamed).filter(|name| name.len() > 1).collect()
        });
        // Debian's index shows whether a short name is real.
        let meant = slip_of(name, &KNOWN, if self.family == Family::Debian { 3 } else { SHORTEST })?;
        let is_real = KNOWN.contains(&name)
            || DEBIAN_PACKAGES.has(name)
            || self.packages(name)
            || self.facts().is_some_and(|facts| facts.has_package(name));
        (!is_real && self.packages(meant)).then_some(meant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_an_edit_distance_of_one() {
        let words = ["", "a", "b", "ab", "ba", "abc", "acb", "bac", "cab", "abcd", "abd", "xbc", "aabc"];
        for (left, right) in words.iter().flat_map(|left| words.iter().map(move |right| (left, right))) {
            assert_eq!(is_slip(left, right), strsim::osa_distance(left, right) == 1, "{left} {right}");
        }
    }

    #[test]
    fn real_neighbours_and_versions_are_no_slips() {
        assert_eq!(python_slip("Reqeusts"), Some("requests"));
        assert_eq!(node_slip("expresss"), Some("express"));
        assert_eq!(System::of_family(Family::Rpm).slip("ngnix"), Some("nginx"));
        assert_eq!(["requests", "psycopg", "scapy", "scipy", "httpie"].map(python_slip), [None; 5]);
        assert_eq!(["react", "preact", "mysql", "mssql"].map(node_slip), [None; 4]);
        assert_eq!(System::of_family(Family::Rpm).slip("python39"), None);
    }
}
