//! Text that is searched in place, so a table costs nothing until it is used.
//!
//! A table is lines of words separated by spaces, sorted by their first word, the key. Comments come first,
//! because `#` sorts before every key. A large table is packed: cut into blocks that are compressed one by one.

use std::sync::OnceLock;

#[derive(Clone, Copy)]
pub struct Table(&'static str);

pub struct Packed {
    /// The last key of each block, the block's number, and its offset in `members`.
    index: Table,
    /// One gzip member for each block.
    members: &'static [u8],
    /// A block is inflated when it is first searched.
    blocks: OnceLock<Vec<OnceLock<String>>>,
}

macro_rules! tables {
    (plain { $($name:ident = $file:literal,)* } packed { $($packed_name:ident = $packed_file:literal,)* }) => {
        $(pub static $name: Table = Table(include_str!(concat!("../../rules/data/", $file, ".txt")));)*
        $(pub static $packed_name: Packed = Packed {
            index: Table(include_str!(concat!("../../rules/data/", $packed_file, ".index"))),
            members: include_bytes!(concat!("../../rules/data/", $packed_file, ".txt.gz")),
            blocks: OnceLock::new(),
        };)*

        #[cfg(test)]
        fn every_table() -> Vec<(&'static str, Table)> {
            vec![$(($file, $name)),*]
        }

        #[cfg(test)]
        fn every_packed_table() -> Vec<(&'static str, &'static Packed)> {
            vec![$(($packed_file, &$packed_name)),*]
        }
    };
}

tables! {
    plain {
        BASH_BUILTINS = "generated/bash-builtins",
        DEBIAN_BASE = "generated/debian-base",
        NODE_MODULES = "generated/node-modules",
        PYTHON_MODULES = "generated/python-modules",
        SPELLINGS = "generated/spellings",
        COMMANDS = "curated/commands",
        ECOSYSTEMS = "curated/ecosystems",
        EQUIVALENTS = "curated/equivalents",
        LIBRARIES = "curated/libraries",
        LOOK_ALIKES = "curated/look-alikes",
        NODE_KNOWN = "curated/node-known",
        NODE_PACKAGES = "curated/node",
        PYTHON_KNOWN = "curated/python-known",
        PYTHON_NAMES = "curated/python",
        STAND_INS = "curated/stand-ins",
        SUCCESSORS = "curated/successors",
        SYSTEMS = "curated/systems",
        UBUNTU = "curated/ubuntu",
    }
    packed {
        DEBIAN_BRINGS = "generated/debian-brings",
        DEBIAN_COMMANDS = "generated/debian-commands",
        DEBIAN_PACKAGES = "generated/debian-packages",
        DEBIAN_VIRTUAL = "generated/debian-virtual",
    }
}

/// The fixed part of a gzip member, which is all that precedes the data when no name is stored.
const GZIP_HEADER: usize = 10;

impl Packed {
    /// The table's own copy of `key`.
    pub fn key(&'static self, key: &str) -> Option<&'static str> {
        self.block_with(key).starting_at(key).next().map(|(found, _)| found).filter(|found| *found == key)
    }

    pub fn get(&'static self, key: &str) -> Option<&'static str> {
        self.block_with(key).get(key)
    }

    pub fn has(&'static self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn words(&'static self, key: &str) -> impl Iterator<Item = &'static str> {
        self.block_with(key).words(key)
    }

    /// The rows whose key starts with `prefix`.
    pub fn rows_under(&'static self, prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        let rows = self.index.starting_at(prefix).flat_map(move |(last, _)| self.block_with(last).starting_at(prefix));
        rows.take_while(move |(key, _)| key.starts_with(prefix))
    }

    #[cfg(test)]
    pub fn rows(&'static self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.index.rows().flat_map(|(last, _)| self.block_with(last).rows())
    }

    /// The only block that can hold `key`; an empty table if there is none.
    fn block_with(&'static self, key: &str) -> Table {
        let text = || {
            let mut places = self.index.starting_at(key).map(|(_, place)| split(place));
            let (number, offset) = places.next()?;
            // The inflater makes room for twice what it is given, so it gets this block alone.
            let end = places.next().map_or(Ok(self.members.len()), |(_, offset)| offset.parse()).ok()?;
            let blocks = self.blocks.get_or_init(|| self.index.rows().map(|_| OnceLock::new()).collect());
            let data = self.members.get(offset.parse::<usize>().ok()? + GZIP_HEADER..end)?;
            let inflate = || String::from_utf8(miniz_oxide::inflate::decompress_to_vec(data).ok()?).ok();
            Some(blocks.get(number.parse::<usize>().ok()?)?.get_or_init(|| inflate().unwrap_or_default()).as_str())
        };
        Table(text().unwrap_or_default())
    }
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

    /// What follows `key` in each of its rows.
    pub fn rows_with(self, key: &str) -> impl Iterator<Item = &'static str> {
        self.starting_at(key).take_while(move |(found, _)| *found == key && key != "#").map(|(_, value)| value)
    }

    /// The lines whose key is not less than `key`.
    fn starting_at(self, key: &str) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        self.0.get(self.lower_bound(key.as_bytes())..).unwrap_or_default().lines().map(split)
    }

    /// The offset of the first line whose key is not less than `key`.
    fn lower_bound(self, key: &[u8]) -> usize {
        // Both ends stay on the start of a line.
        let (mut low, mut high) = (0, self.0.len());
        while low < high {
            let middle = (low..=low.midpoint(high)).rfind(|at| self.0.is_char_boundary(*at)).unwrap_or(low);
            let start = self.0[low..middle].rfind('\n').map_or(low, |newline| low + newline + 1);
            let end = self.0[start..high].find('\n').map_or(high, |newline| start + newline);
            let line = &self.0[start..end];
            if line.as_bytes()[..line.find(' ').unwrap_or(line.len())] < *key {
                low = end + 1;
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
    fn packed_tables_are_whole_and_sorted() {
        for (file, table) in every_packed_table() {
            assert!(table.rows().map(|(key, _)| key).is_sorted_by(|left, right| left < right), "{file}");
            for (last, _) in table.index.rows() {
                let rows: Vec<_> = table.block_with(last).rows().collect();
                assert_eq!(rows.last().map(|(key, _)| *key), Some(last), "{file}");
                assert_eq!(table.get(rows[0].0), Some(rows[0].1), "{file}");
            }
            for key in ["", "#", "no such key", "~", "é"] {
                assert_eq!(table.get(key), None, "{file}: {key}");
            }
        }
    }

    #[test]
    fn curated_debian_names_exist() {
        let replacements =
            [COMMANDS, LOOK_ALIKES, STAND_INS].into_iter().flat_map(Table::rows).map(|(_, rest)| split(rest).0);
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
