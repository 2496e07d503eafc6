//! Decides whether a pattern's option term holds. A doubt never counts in the call's favour.

use super::matcher::Call;
use super::pattern::{OptionTest, ValueTest, initial_bit};
use super::reading::{ArgRef, GivenOption, without_dashes};
use super::scan::abbreviates;
use super::vocabulary::Style;
use crate::model::value::UNKNOWN;

/// What it means for the call when a pattern matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A form or a rule's `match`.
    Describe,
    /// The `unless` of a rule without a risk.
    Quieten,
    /// The `unless` of a rule with a risk. Of a repeated option only the last counts.
    Excuse,
    /// Like `Excuse`, and a value such as `none` switches off even an option that takes one.
    DryRun,
}

/// The `initial_bit` of every spelling of these options.
pub fn initials(options: &[GivenOption], args: &[&str]) -> u64 {
    options.iter().fold(0, |bits, option| match option.spellings {
        [] => bits | initial_bit(option.written(args)),
        declared => declared.iter().fold(bits, |bits, spelling| bits | initial_bit(spelling)),
    })
}

/// The index of the first argument that gives the option as `test` wants it, ignoring its `!`.
pub fn position(test: &OptionTest, call: &Call, purpose: Purpose) -> Option<usize> {
    if test.spelling == "--" {
        return call.terminator;
    } else if call.initials & initial_bit(&test.spelling) == 0 {
        return None;
    }
    // `!-y` in a rule spares the call when `-y` is given, just as `-y` in its `unless` does.
    let purpose = match (purpose, test.negated) {
        (Purpose::Describe, true) => Purpose::Quieten,
        (_, true) => Purpose::Describe,
        (_, false) => purpose,
    };
    let mut given = call.options.iter().filter(|option| is_meant(option, &test.spelling, call, purpose));
    let holds = |option: &&GivenOption| has_value(option, &test.value, call, purpose);
    let found = match (purpose, &test.value) {
        (Purpose::Describe, _) | (Purpose::Quieten, ValueTest::AnyOf(_)) => given.find(holds),
        _ => given.clone().next_back().filter(holds).filter(|last| !is_undone(last, test, call)).and(given.next()),
    };
    found.map(|option| option.index).or_else(|| cluster_position(test, call))
}

/// The value of each occurrence of the option.
pub fn values<'a>(test: &'a OptionTest, call: &'a Call) -> impl Iterator<Item = ArgRef> {
    let given = call.options.iter().filter(|option| is_meant(option, &test.spelling, call, Purpose::Describe));
    given.filter_map(|option| option.value)
}

fn is_meant(option: &GivenOption, spelling: &str, call: &Call, purpose: Purpose) -> bool {
    let may_abbreviate =
        purpose == Purpose::Describe && option.spellings.is_empty() && option.name.start == 2 && option.name.len() > 2;
    option.is_spelled(spelling, call.args)
        || may_abbreviate
            && call.style == Style::Gnu
            && abbreviates(option.written(call.args), without_dashes(spelling))
}

fn has_value(option: &GivenOption, wanted: &ValueTest, call: &Call, purpose: Purpose) -> bool {
    let Some(place) = option.value else { return *wanted == ValueTest::Given };
    let value = place.of(call.args);
    let is_any = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(value));
    let after_equals = place.index == option.index && place.start > option.name.end;
    match (wanted, purpose) {
        (ValueTest::AnyOf(globs), _) => globs.iter().any(|glob| glob.matches(value, call.ignore_case)),
        (ValueTest::Capture(_), _) => true,
        (ValueTest::Given, Purpose::Describe) => !(after_equals && is_any(&["false"])),
        (ValueTest::Given, Purpose::Quieten | Purpose::Excuse) if call.is_value_of_declared(place) => {
            !(after_equals && is_any(&["false"]))
        }
        (ValueTest::Given, _) => !is_any(&["false", "f", "none", "no", "off", "0", ""]) && !value.contains(UNKNOWN),
    }
}

/// Whether `--no-NAME` follows the option.
fn is_undone(option: &GivenOption, test: &OptionTest, call: &Call) -> bool {
    let mut later = call.options.iter().rev().take_while(|later| later.index > option.index);
    later.any(|later| {
        let undone = later.written(call.args).strip_prefix("no-");
        undone.is_some_and(|name| name == without_dashes(&test.spelling) || option.is_spelled(name, call.args))
    })
}

/// Where letters cluster, the term `-rf` means `-r -f`.
fn cluster_position(test: &OptionTest, call: &Call) -> Option<usize> {
    let letters = test.spelling.strip_prefix('-')?;
    let is_cluster = letters.len() > 1 && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    if !is_cluster || call.style == Style::SingleDash || test.value != ValueTest::Given {
        return None;
    }
    (0..letters.len()).try_fold(0, |latest, at| {
        let letter = letters.get(at..=at)?;
        call.options.iter().find(|option| option.is_spelled(letter, call.args)).map(|option| latest.max(option.index))
    })
}
