//! Text that is searched in place, so a table costs nothing until it is used.
//!
//! A table is lines of words separated by spaces, sorted by their first word, the key. Comments come first,
//! because `#` sorts before every key.

#[derive(Clone, Copy)]
pub struct Table(&'static str);

macro_rules! tables {
    ($($name:ident = $file:literal,)*) => {
        $(pub static $name: Table = Table(include_str!(concat!("../../rules/data/", $file, ".txt")));)*

        #[cfg(test)]
        fn every_table() -> Vec<(&'static str, Table)> {
            vec![$(($file, $name)),*]
        }
    };
}

tables! {
    BASH_BUILTINS = "generated/bash-builtins",
    DEBIAN_BASE = "generated/debian-base",
    DEBIAN_BRINGS = "generated/debian-brings",
    DEBIAN_COMMANDS = "generated/debian-commands",
    DEBIAN_PACKAGES = "generated/debian-packages",
    DEBIAN_VIRTUAL = "generated/debian-virtual",
    NODE_MODULES = "generated/node-modules",
    PYTHON_MODULES = "generated/python-modules",
    COMMANDS = "curated/commands",
    ECOSYSTEMS = "curated/ecosystems",
    EQUIVALENTS = "curated/equivalents",
    LOOK_ALIKES = "curated/look-alikes",
    NODE_PACKAGES = "curated/node",
    PYTHON_NAMES = "curated/python",
    SUCCESSORS = "curated/successors",
    SYSTEMS = "curated/systems",
    UBUNTU = "curated/ubuntu",
}

fn split(line: &str) -> (&str, &str) {
    line.split_once(' ').map_or((line, ""), |(key, rest)| (key, rest.trim_start()))
}

impl Table {
    /// Every row, as its key and the rest.
    pub fn rows(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.lines().map(split).filter(|(key, _)| *key != "#")
    }

    /// What follows `key` in its first row.
    pub fn get(self, key: &str) -> Option<&'static str> {
        self.rows_with(key).next()
    }

    pub fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The words that follow `key` in all of its rows.
    pub fn words(self, key: &str) -> impl Iterator<Item = &'static str> {
        self.rows_with(key).flat_map(str::split_ascii_whitespace)
    }

    fn rows_with(self, key: &str) -> impl Iterator<Item = &'static str> {
        let rest = self.0.get(self.lower_bound(key.as_bytes())..).unwrap_or_default();
        rest.lines().map(split).take_while(move |(found, _)| *found == key && key != "#").map(|(_, value)| value)
    }

    /// The offset of the first line whose key is not less than `key`.
    fn lower_bound(self, key: &[u8]) -> usize {
        let text = self.0.as_bytes();
        // Both ends stay on the start of a line.
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let before = &text[low..low.midpoint(high)];
            let start = low + before.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
            let line = text[start..high].split(|&byte| byte == b'\n').next().unwrap_or_default();
            if line.split(|&byte| byte == b' ').next().unwrap_or_default() < key {
                low = start + line.len() + 1;
            } else {
                high = start;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_whole_keys_only() {
        let table = Table("# about\na 1\nab   2 3\nab 4\nb\nc 5");
        assert_eq!(["a", "ab", "b", "c"].map(|key| table.get(key)), [Some("1"), Some("2 3"), Some(""), Some("5")]);
        assert_eq!(table.words("ab").collect::<Vec<_>>(), ["2", "3", "4"]);
        for key in ["", "#", "aa", "abc", "a 1", "d", "é"] {
            assert_eq!(table.get(key), None, "{key}");
        }
    }

    #[test]
    fn every_table_is_sorted() {
        for (file, table) in every_table() {
            let keys: Vec<&str> = table.0.lines().map(|line| split(line).0).collect();
            assert_eq!(keys.windows(2).find(|pair| pair[0] > pair[1]), None, "{file} is out of order");
        }
    }

    #[test]
    fn curated_debian_names_exist() {
        let replacements = [COMMANDS, LOOK_ALIKES].into_iter().flat_map(Table::rows).map(|(_, rest)| split(rest).0);
        let equivalents = EQUIVALENTS.rows().map(|(name, _)| name).chain(SYSTEMS.words("all/same-name"));
        for name in replacements.flat_map(|cell| cell.split(',')).chain(equivalents).filter(|name| *name != "?") {
            assert!(DEBIAN_PACKAGES.has(name), "{name} is not a Debian package");
        }
    }

    #[test]
    fn curated_rows_have_every_column() {
        for (table, columns) in [(COMMANDS, 5), (EQUIVALENTS, 4)] {
            for (name, rest) in table.rows() {
                assert_eq!(rest.split_ascii_whitespace().count(), columns, "{name}");
            }
        }
    }
}
