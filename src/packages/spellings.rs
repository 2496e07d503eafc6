//! The real options and subcommands of programs. The opening comment of `spellings.txt` explains its words.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::table::{DEBIAN_COMMANDS, SPELLINGS};

const MOST_REMEMBERED: usize = 1024;

/// A program, or one of its subcommands.
pub struct Spellings {
    key: String,
    /// Of the program, whichever subcommand this is.
    traits: Vec<&'static str>,
    /// Of the program and of each subcommand down to this one, in order.
    options: Vec<(&'static str, Takes)>,
    by_spelling: FxHashMap<&'static str, Takes>,
    /// Sorted.
    subcommands: Vec<&'static str>,
    is_listed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Takes {
    Nothing,
    /// Perhaps a value.
    Value,
    /// Words up to `;` or `+`.
    Command,
}

impl Spellings {
    pub fn of(program: &str) -> Option<Rc<Self>> {
        Some(Self::under(program, None)).filter(|found| found.is_listed)
    }

    /// `None` if the options of the subcommand are not listed.
    pub fn of_subcommand(&self, subcommand: &str) -> Option<Rc<Self>> {
        let found = Self::under(&format!("{}/{subcommand}", self.key), Some(self));
        (found.is_listed || self.is("+shared-options")).then_some(found)
    }

    fn under(key: &str, above: Option<&Self>) -> Rc<Self> {
        thread_local! {
            /// A batch asks for the same few programs again and again.
            static FOUND: RefCell<FxHashMap<String, Rc<Spellings>>> = RefCell::default();
        }
        FOUND.with_borrow_mut(|found| {
            found.get(key).cloned().unwrap_or_else(|| {
                let read = Rc::new(Self::read(key, above));
                found.extend((found.len() < MOST_REMEMBERED && key.len() < 64).then(|| (key.to_owned(), read.clone())));
                read
            })
        })
    }

    fn read(key: &str, above: Option<&Self>) -> Self {
        let (mut traits, mut options) = above.map(|it| (it.traits.clone(), it.options.clone())).unwrap_or_default();
        let (mut subcommands, mut is_listed) = (Vec::new(), false);
        for word in SPELLINGS.rows_with(key).inspect(|_| is_listed = true).flat_map(str::split_ascii_whitespace) {
            match word.as_bytes()[0] {
                b'+' => traits.push(word),
                b'-' => options.push(option(word)),
                _ => subcommands.push(word),
            }
        }
        let mut by_spelling = FxHashMap::with_capacity_and_hasher(options.len(), FxBuildHasher);
        for &(spelling, takes) in &options {
            by_spelling.entry(spelling).and_modify(|known| *known = takes.max(*known)).or_insert(takes);
        }
        Self { key: key.to_owned(), traits, options, by_spelling, subcommands, is_listed }
    }

    /// As it is typed: `git commit`.
    pub fn name(&self) -> String {
        self.key.replace('/', " ")
    }

    pub fn is(&self, wanted: &str) -> bool {
        self.traits.contains(&wanted)
    }

    /// Whether it may have subcommands that are not listed.
    pub fn is_open(&self) -> bool {
        !self.key.contains('/') && self.is("+open")
    }

    pub fn subcommands(&self) -> impl Iterator<Item = &'static str> {
        self.subcommands.iter().rev().copied()
    }

    pub fn has_subcommand(&self, written: &str) -> bool {
        self.subcommands.binary_search(&written).is_ok()
            || self.is("+short-commands") && self.subcommands().any(|real| real.starts_with(written))
    }

    /// Whether Debian packages a program that adds this subcommand.
    pub fn has_plugin(&self, written: &str) -> bool {
        self.is("+plugins") && DEBIAN_COMMANDS.has(&format!("{}-{written}", self.key))
    }

    pub fn options(&self) -> impl Iterator<Item = &'static str> {
        self.options.iter().map(|(spelling, _)| *spelling).filter(|spelling| !spelling.ends_with('*'))
    }

    /// What the option with this spelling takes; `None` if there is no such option.
    pub fn option(&self, written: &str) -> Option<Takes> {
        self.by_spelling.get(written).copied().or_else(|| {
            let (by_words, shortens, negates) = (self.is("+words"), self.is("+abbreviations"), self.is("+negations"));
            let name = written.trim_start_matches('-');
            let fits = |real: &str| {
                let is_long = by_words || real.starts_with("--") && written.starts_with("--");
                let own = real.trim_start_matches('-');
                let is_named = |name: &str, own: &str| own == name || shortens && own.starts_with(name);
                let is_opposite = || {
                    name.strip_prefix("no-").is_some_and(|name| is_named(name, own))
                        || own.strip_prefix("no-").is_some_and(|own| is_named(name, own))
                };
                real.strip_suffix('*').is_some_and(|start| written.starts_with(start))
                    || is_long && (is_named(name, own) || negates && is_opposite())
            };
            self.options.iter().filter(|(real, _)| fits(real)).map(|(_, takes)| *takes).max()
        })
    }
}

fn option(word: &'static str) -> (&'static str, Takes) {
    match word.split_once('=') {
        Some((spelling, ";")) => (spelling, Takes::Command),
        Some((spelling, _)) => (spelling, Takes::Value),
        None => (word, Takes::Nothing),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    #[test]
    fn at_least_a_hundred_described_programs_are_listed() {
        let mut programs: Vec<_> = SPELLINGS.rows().map(|(key, _)| key).filter(|key| !key.contains('/')).collect();
        programs.dedup();
        let catalog = Catalog::default();
        let undescribed: Vec<_> = programs.iter().filter(|name| catalog.program(name).is_none()).collect();
        assert!(programs.len() >= 100 && undescribed.is_empty(), "{} {undescribed:?}", programs.len());
    }

    #[test]
    fn every_listed_word_is_found() {
        for (key, line) in SPELLINGS.rows() {
            let real = Spellings::read(key, None);
            for word in line.split_whitespace() {
                let is_found = real.is(word) || real.has_subcommand(word) || real.option(option(word).0).is_some();
                assert!(is_found, "{key} {word}");
            }
        }
    }

    #[test]
    fn an_option_is_known_in_the_forms_that_its_program_takes() {
        let git = Spellings::of("git").unwrap();
        assert!(git.has_subcommand("commit"));
        let git = git.of_subcommand("commit").unwrap();
        assert_eq!(git.option("-m"), Some(Takes::Value));
        assert!(["--amen", "--no-amend"].iter().all(|spelling| git.option(spelling).is_some()));
        assert_eq!(git.option("--mesage"), None);
        assert_eq!(Spellings::of("kubectl").unwrap().option("--namesp"), None);
        assert_eq!(Spellings::of("find").unwrap().option("-exec"), Some(Takes::Command));
    }
}
