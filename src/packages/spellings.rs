//! The real options and subcommands of programs. The opening comment of `spellings.txt` explains its words.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::table::{DEBIAN_COMMANDS, SPELLINGS};

const MOST_REMEMBERED: usize = 1024;

/// A program, or one of its subcommands.
pub struct Spellings {
    key: String,
    /// The lines of the program and of each subcommand down to this one.
    lines: Vec<&'static str>,
    /// Where its own lines start.
    own: usize,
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
    pub fn of(program: &str) -> Option<Self> {
        thread_local! {
            /// A batch asks for the same few programs again and again.
            static FOUND: RefCell<FxHashMap<String, Vec<&'static str>>> = RefCell::default();
        }
        let lines = FOUND.with_borrow_mut(|found| {
            found.get(program).cloned().unwrap_or_else(|| {
                let lines: Vec<_> = SPELLINGS.rows_with(program).collect();
                found.extend(
                    (found.len() < MOST_REMEMBERED && program.len() < 64).then(|| (program.to_owned(), lines.clone())),
                );
                lines
            })
        });
        (!lines.is_empty()).then(|| Self { key: program.to_owned(), lines, own: 0 })
    }

    /// Goes down to a subcommand, and says whether its options are listed.
    pub fn enter(&mut self, subcommand: &str) -> bool {
        self.key = format!("{}/{subcommand}", self.key);
        self.own = self.lines.len();
        self.lines.extend(SPELLINGS.rows_with(&self.key));
        self.own < self.lines.len() || self.is("+shared-options")
    }

    /// As it is typed: `git commit`.
    pub fn name(&self) -> String {
        self.key.replace('/', " ")
    }

    pub fn is(&self, wanted: &str) -> bool {
        // Traits sort first, and they all fit on one line.
        self.lines.first().is_some_and(|line| line.contains(wanted))
    }

    /// Whether it may have subcommands that are not listed.
    pub fn is_open(&self) -> bool {
        self.own == 0 && self.is("+open")
    }

    /// Subcommands sort last.
    pub fn subcommands(&self) -> impl Iterator<Item = &'static str> {
        words(&self.lines[self.own..]).rev().take_while(|word| !word.starts_with(['-', '+']))
    }

    pub fn has_subcommand(&self, written: &str) -> bool {
        let is_whole = starting_with(&self.lines[self.own..], written).any(|real| real == written);
        is_whole || self.is("+short-commands") && self.subcommands().any(|real| real.starts_with(written))
    }

    /// Whether Debian packages a program that adds this subcommand.
    pub fn has_plugin(&self, written: &str) -> bool {
        self.is("+plugins") && DEBIAN_COMMANDS.has(&format!("{}-{written}", self.key))
    }

    pub fn options(&self) -> impl Iterator<Item = &'static str> {
        words(&self.lines).filter_map(option).map(|(spelling, _)| spelling).filter(|spelling| !spelling.ends_with('*'))
    }

    /// What the option with this spelling takes; `None` if there is no such option.
    pub fn option(&self, written: &str) -> Option<Takes> {
        let exact = starting_with(&self.lines, written).filter_map(option).filter(|(real, _)| *real == written);
        exact.map(|(_, takes)| takes).max().or_else(|| {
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
            words(&self.lines).filter_map(option).filter(|(real, _)| fits(real)).map(|(_, takes)| takes).max()
        })
    }
}

fn option(word: &'static str) -> Option<(&'static str, Takes)> {
    word.starts_with('-').then(|| match word.split_once('=') {
        Some((spelling, ";")) => (spelling, Takes::Command),
        Some((spelling, _)) => (spelling, Takes::Value),
        None => (word, Takes::Nothing),
    })
}

/// A line's words are sorted, so its two ends rule most lines out.
fn starting_with(lines: &[&'static str], start: &str) -> impl Iterator<Item = &'static str> {
    let may_hold = move |line: &&&str| {
        let last = || line.bytes().rposition(|byte| byte == b' ').map_or(**line, |space| &line[space + 1..]);
        (**line <= start || line.starts_with(start)) && last() >= start
    };
    lines
        .iter()
        .filter(may_hold)
        .flat_map(|line| line.split_ascii_whitespace())
        .filter(move |word| word.starts_with(start))
}

fn words(lines: &[&'static str]) -> impl DoubleEndedIterator<Item = &'static str> {
    lines.iter().flat_map(|line| line.split_ascii_whitespace())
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
            let real = Spellings::of(key).unwrap();
            for word in line.split_whitespace() {
                assert!(starting_with(&real.lines, word).any(|found| found == word), "{key} {word}");
                assert!(!word.starts_with('+') || real.is(word), "{key} {word}");
            }
        }
    }

    #[test]
    fn an_option_is_known_in_the_forms_that_its_program_takes() {
        let mut git = Spellings::of("git").unwrap();
        assert!(git.has_subcommand("commit") && git.enter("commit"));
        assert_eq!(git.option("-m"), Some(Takes::Value));
        assert!(["--amen", "--no-amend"].iter().all(|spelling| git.option(spelling).is_some()));
        assert_eq!(git.option("--mesage"), None);
        assert_eq!(Spellings::of("kubectl").unwrap().option("--namesp"), None);
        assert_eq!(Spellings::of("find").unwrap().option("-exec"), Some(Takes::Command));
    }
}
