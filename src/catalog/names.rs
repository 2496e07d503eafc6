//! How the name of a called program finds its entry.

/// The name, then what is left as its version is cut away: `python3.12`, `python3`, `python`.
pub fn with_less_version(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let shorter = stem.strip_suffix(['.', '-']).unwrap_or(stem);
        (stem.len() < name.len() && !shorter.is_empty()).then_some(shorter)
    })
}

/// Whether `name` fits `known`, in which `*` is a wildcard.
pub fn matches(known: &str, name: &str) -> bool {
    parts_match(known.split('*'), name)
}

/// Whether `text` is `parts` with any text between them.
pub fn parts_match<'a>(mut parts: impl DoubleEndedIterator<Item = &'a str>, text: &str) -> bool {
    let Some(text) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return text.is_empty() };
    let Some(middle) = text.strip_suffix(last) else { return false };
    // Few texts hold a part, and to ask that is much quicker than to find it.
    parts.try_fold(middle, |rest, part| Some(rest.contains(part).then(|| rest.split_once(part))??.1)).is_some()
}
