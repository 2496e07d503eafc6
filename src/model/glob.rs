//! Shell patterns.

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
    let (first, rest) = (rest.next()?, rest.as_str());
    match (first == '[').then(|| match_bracket(rest, character)).flatten() {
        Some((is_member, after)) => is_member.then_some(after),
        None => (first == '?' || first == character).then_some(rest),
    }
}

/// Whether `character` is in the set that `rest` opens with, and what follows the set. `None` if it is not closed.
fn match_bracket(rest: &str, character: char) -> Option<(bool, &str)> {
    let negated = rest.strip_prefix(['!', '^']);
    let (mut rest, mut is_member, mut is_first) = (negated.unwrap_or(rest), false, true);
    loop {
        if let Some((class, after)) = rest.strip_prefix("[:").and_then(|class| class.split_once(":]")) {
            (rest, is_member, is_first) = (after, is_member || is_in_class(class, character), false);
            continue;
        }
        let mut characters = rest.chars();
        let low = characters.next()?;
        if low == ']' && !is_first {
            return Some((is_member != negated.is_some(), characters.as_str()));
        }
        let mut ahead = characters.clone();
        let high = match (ahead.next(), ahead.next()) {
            (Some('-'), Some(high)) if high != ']' => {
                characters = ahead;
                high
            }
            _ => low,
        };
        (rest, is_member, is_first) = (characters.as_str(), is_member || (low..=high).contains(&character), false);
    }
}

fn is_in_class(class: &str, character: char) -> bool {
    match class {
        "alnum" => character.is_alphanumeric(),
        "alpha" => character.is_alphabetic(),
        "ascii" => character.is_ascii(),
        "blank" => matches!(character, ' ' | '\t'),
        "cntrl" => character.is_control(),
        "digit" => character.is_ascii_digit(),
        "graph" => !character.is_control() && !character.is_whitespace(),
        "lower" => character.is_lowercase(),
        "print" => !character.is_control(),
        "punct" => character.is_ascii_punctuation(),
        "space" => character.is_whitespace(),
        "upper" => character.is_uppercase(),
        "word" => character.is_alphanumeric() || character == '_',
        "xdigit" => character.is_ascii_hexdigit(),
        _ => false,
    }
}

pub fn has_glob(value: &str) -> bool {
    let mut is_open = false;
    value.bytes().any(|byte| {
        is_open |= byte == b'[';
        matches!(byte, b'*' | b'?') || (is_open && byte == b']')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_in_the_shell() {
        let plain = [("*", ""), ("e*c", "etc"), ("?sr", "usr"), ("*a*b", "xaab"), ("[a", "[a")];
        let sets = [("[a-f]tc", "etc"), ("[[:digit:]x]", "7"), ("[]a]", "]"), ("[a-]", "-"), ("[[]", "[")];
        for (pattern, text) in plain.into_iter().chain(sets) {
            assert!(glob_matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in
            [("e*d", "etc"), ("[!e]tc", "etc"), ("a", ""), ("", "a"), ("[[:digit:]]", "d]"), ("[a-c]", "-")]
        {
            assert!(!glob_matches(pattern, text), "{pattern} {text}");
        }
    }
}
