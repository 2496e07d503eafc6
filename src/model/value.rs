//! Values with unknown stretches.
//!
//! A value is a string in which Unicode noncharacters stand for what the text of a plan cannot show.
//! They pass through quoting, nested shells and embedded code like any letter. Input that holds one is refused.

use std::borrow::Cow;

/// Any text, possibly none.
pub const UNKNOWN: char = '\u{FDD0}';
pub const UNKNOWN_TEXT: &str = "\u{FDD0}";
/// The user's home directory.
pub const HOME: char = '\u{FDD1}';
/// The directory in which the plan starts.
pub const START: char = '\u{FDD2}';
/// A name that `mktemp` made up.
pub const FRESH: char = '\u{FDD3}';
/// Whatever a search finds below a directory.
pub const FOUND: char = '\u{FDD4}';
/// The id of a process that the plan started.
pub const PROCESS: char = '\u{FDD5}';
/// Text from the network.
pub const DOWNLOADED: char = '\u{FDD6}';
/// Text that holds credentials.
pub const SECRET: char = '\u{FDD7}';
/// Shell set-up that a well-known tool printed.
pub const SETUP: char = '\u{FDD8}';
/// Text that was decoded or decrypted.
pub const DECODED: char = '\u{FDD9}';
/// A number, date or name: never empty, and with no slash or shell syntax.
pub const WORD: char = '\u{FDDA}';
/// A user's scheduled jobs, as `crontab -l` lists them.
pub const CRON_TABLE: char = '\u{FDDB}';

pub fn is_marker(character: char) -> bool {
    ('\u{FDD0}'..='\u{FDEF}').contains(&character)
}

pub fn is_known(value: &str) -> bool {
    value.is_ascii() || !value.contains(is_marker)
}

/// `value.contains(marker)`, but quick where the answer is no. Markers differ only in their last byte.
pub fn holds(value: &str, marker: char) -> bool {
    value.as_bytes().contains(&(0x80 | (marker as u32 & 0x3F) as u8)) && value.contains(marker)
}

/// Whether the marker could stand for anything at all, a path or nothing included.
pub fn is_opaque(character: char) -> bool {
    matches!(character, UNKNOWN | DOWNLOADED | SECRET | SETUP | DECODED | CRON_TABLE)
}

pub fn unknown() -> String {
    UNKNOWN_TEXT.to_owned()
}

/// Unknown text that is made from `inputs`, and so is as downloaded, decoded or secret as they are.
pub fn derived_from<'a>(inputs: impl IntoIterator<Item = &'a str>) -> String {
    let mut result = unknown();
    for input in inputs.into_iter().filter(|input| !input.is_ascii()) {
        for taint in [DOWNLOADED, DECODED, SECRET, CRON_TABLE] {
            if holds(input, taint) && !result.contains(taint) {
                result.push(taint);
            }
        }
    }
    result
}

/// The value as a person reads it.
pub fn display(value: &str) -> Cow<'_, str> {
    if is_known(value) {
        return Cow::Borrowed(value);
    }
    let mut shown = String::new();
    for character in value.chars() {
        match character {
            HOME => shown.push('~'),
            START => shown.push('.'),
            FOUND => shown.push_str("**"),
            _ if !is_marker(character) => shown.push(character),
            _ if shown.ends_with('…') => {}
            _ => shown.push('…'),
        }
    }
    Cow::Owned(shown)
}

/// Matches `text` against a shell pattern with `*`, `?` and `[...]`.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let mut characters = text.chars();
        let Some(next) = characters.next() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, next) {
            (pattern, text) = (rest, characters.as_str());
            continue;
        }
        let Some((after_star, skipped)) = retry else { return false };
        let mut skipped = skipped.chars();
        skipped.next();
        (pattern, text) = (after_star, skipped.as_str());
        retry = Some((pattern, text));
    }
}

/// The rest of `pattern`, if its first element matches `character`.
fn match_one(pattern: &str, character: char) -> Option<&str> {
    let mut rest = pattern.chars();
    let first = rest.next()?;
    let rest = rest.as_str();
    let Some((class, after)) = (first == '[').then(|| rest.split_once(']')).flatten() else {
        return (first == '?' || first == character).then_some(rest);
    };
    let members = class.strip_prefix(['!', '^']);
    let listed: Vec<char> = members.unwrap_or(class).chars().collect();
    let in_range = listed.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&character));
    ((in_range || listed.contains(&character)) != members.is_some()).then_some(after)
}

pub fn has_glob(value: &str) -> bool {
    let mut is_open = false;
    value.bytes().any(|byte| {
        is_open |= byte == b'[';
        matches!(byte, b'*' | b'?') || (is_open && byte == b']')
    })
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_holds_only_its_own_markers() {
        for marker in '\u{FDD0}'..='\u{FDEF}' {
            assert!(holds(&format!("a/{marker}/b"), marker));
            assert_eq!(holds("Ðð \u{FDD2}", marker), marker == START);
        }
    }

    #[test]
    fn globs_match_as_in_the_shell() {
        for (pattern, text) in [("*", ""), ("e*c", "etc"), ("?sr", "usr"), ("[a-f]tc", "etc"), ("*a*b", "xaab")] {
            assert!(glob_matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [("e*d", "etc"), ("[!e]tc", "etc"), ("a", ""), ("", "a")] {
            assert!(!glob_matches(pattern, text), "{pattern} {text}");
        }
    }
}
