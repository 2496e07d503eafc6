//! The tables that `build.rs` compiled. A record is decoded when it is first needed.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU16, Ordering};

use serde::de::DeserializeOwned;

use super::entry::{Entry, Program, ProgramNotes, Rule, RuleNotes};
use super::names;
use super::table::Table;

macro_rules! table {
    ($name:literal) => {
        Table(include_bytes!(concat!(env!("OUT_DIR"), "/", $name)))
    };
}

pub const VERSION: &str = env!("PLANLINT_CATALOG_VERSION");

static NAMES: Table = table!("names");
static WILDCARD_NAMES: Table = table!("wildcard-names");
static ENTRIES: Table = table!("entries");
static PROGRAM_NOTES: Table = table!("program-notes");
static RULE_IDS: Table = table!("rule-ids");
static RULES: Table = table!("rules");
static RULE_NOTES: Table = table!("rule-notes");

type Decoded<T> = OnceLock<Option<Box<T>>>;

static DECODED_ENTRIES: [Decoded<Entry>; ENTRIES.count()] = [const { OnceLock::new() }; ENTRIES.count()];
static DECODED_RULES: [Decoded<Rule>; RULES.count()] = [const { OnceLock::new() }; RULES.count()];

/// Where in `NAMES` a name with each hash was last found. A wrong hint only costs a search.
static NAME_HINTS: [AtomicU16; 256] = [const { AtomicU16::new(0) }; 256];

fn decode<T: DeserializeOwned>(table: Table, index: usize) -> Option<T> {
    postcard::from_bytes(table.record(index)?).ok()
}

/// The index of the entry that has this very name, or a wildcard that fits it.
pub fn entry_index(name: &str) -> Option<usize> {
    let by_wildcard = || WILDCARD_NAMES.pairs().find(|(known, _)| names::matches(known, name)).map(|(_, index)| index);
    let hint = &NAME_HINTS[name.bytes().fold(0u8, |hash, byte| hash.wrapping_mul(31) ^ byte) as usize];
    let search = || {
        let position = NAMES.position(name)?;
        hint.store(position as u16, Ordering::Relaxed);
        NAMES.value_if(position, name)
    };
    NAMES.value_if(hint.load(Ordering::Relaxed).into(), name).or_else(search).or_else(by_wildcard)
}

pub fn entry(index: usize) -> Option<&'static Entry> {
    DECODED_ENTRIES.get(index)?.get_or_init(|| decode(ENTRIES, index)).as_deref()
}

pub fn rule_index(id: &str) -> Option<usize> {
    RULE_IDS.find(id)
}

pub fn rule(index: usize) -> Option<&'static Rule> {
    DECODED_RULES.get(index)?.get_or_init(|| decode(RULES, index)).as_deref()
}

pub fn rule_ids<'a>() -> impl Iterator<Item = &'a str> {
    RULE_IDS.pairs().map(|(id, _)| id)
}

/// Described programs come first among the entries, and only they have notes.
pub fn programs<'a>() -> impl Iterator<Item = (&'a Program, ProgramNotes)> {
    (0..PROGRAM_NOTES.count()).filter_map(|index| Some((&entry(index)?.program, decode(PROGRAM_NOTES, index)?)))
}

pub fn rules<'a>() -> impl Iterator<Item = (&'a Rule, RuleNotes)> {
    (0..RULES.count()).filter_map(|index| Some((rule(index)?, decode(RULE_NOTES, index)?)))
}
