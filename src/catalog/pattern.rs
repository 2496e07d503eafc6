//! A compiled pattern: instructions for the backtracking matcher.

use serde::{Deserialize, Serialize};

use super::lazy::Lazy;
use super::names::parts_match;
use super::vocabulary::Role;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pattern {
    /// It matches when control runs off the end.
    pub instructions: Lazy<Vec<Instruction>>,
    /// The `word_bit` of everything that the first operand can be. Most patterns are ruled out by this alone.
    pub first_words: u64,
    /// It can match only if an option with one of these `initial_bit`s is given. Zero if it needs none.
    pub needed_initials: u64,
    /// The fewest and the most literal words that it starts with.
    pub fewest_leading: usize,
    pub most_leading: usize,
    pub takes_rest: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Instruction {
    /// The next operand is one of these. It is `leading` if only literal words come before it.
    Word {
        any_of: Vec<Glob>,
        leading: bool,
    },
    /// Any next operand.
    Operand(Option<Role>),
    /// The raw arguments from the next operand on.
    Rest(Role),
    NoMoreOperands,
    Option(OptionTest),
    /// Goes on, and comes back to try this instruction if that fails.
    Fork(usize),
    Jump(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OptionTest {
    /// With its dashes.
    pub spelling: String,
    pub negated: bool,
    pub value: ValueTest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueTest {
    /// The bare option.
    Given,
    AnyOf(Vec<Glob>),
    Capture(Role),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Glob {
    Exact(String),
    /// The text around and between the wildcards.
    Parts(Vec<String>),
}

impl Glob {
    pub fn matches(&self, text: &str, ignore_case: bool) -> bool {
        match (self, ignore_case) {
            (Self::Exact(word), false) => word == text,
            (Self::Exact(word), true) => word.eq_ignore_ascii_case(text),
            (Self::Parts(parts), false) => parts_match(parts.iter().map(String::as_str), text),
            (Self::Parts(parts), true) => Self::Parts(parts.iter().map(|part| part.to_ascii_lowercase()).collect())
                .matches(&text.to_ascii_lowercase(), false),
        }
    }

    /// Whether some text that starts with `prefix` matches.
    pub fn may_start_with(&self, prefix: &str) -> bool {
        match self {
            Self::Exact(word) => word.starts_with(prefix),
            Self::Parts(parts) => parts.first().is_none_or(|head| head.starts_with(prefix) || prefix.starts_with(head)),
        }
    }
}

impl Pattern {
    /// The spelling in each option term.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.instructions.iter().filter_map(|instruction| match instruction {
            Instruction::Option(test) => Some(test.spelling.as_str()),
            _ => None,
        })
    }

    /// Whether `word` is spelled out by one of the literal terms.
    pub fn names_word(&self, word: &str) -> bool {
        let spells = |glob: &Glob| glob.matches(word, false) && !glob.matches("", false);
        self.instructions
            .iter()
            .any(|step| matches!(step, Instruction::Word { any_of, .. } if any_of.iter().any(spells)))
    }
}

/// One of 64 bits, chosen by the length and the ends of the word, in any case.
pub fn word_bit(word: &str) -> u64 {
    let [first, last] = [word.bytes().next(), word.bytes().next_back()].map(|end| usize::from(end.unwrap_or(0) | 0x20));
    1 << ((first * 31 + last * 7 + word.len()) % 64)
}

/// One of 64 bits, chosen by an option's first letter. An abbreviation and a cluster have that too.
pub fn initial_bit(spelling: &str) -> u64 {
    1 << (spelling.bytes().find(|byte| *byte != b'-').unwrap_or(0) % 64)
}
