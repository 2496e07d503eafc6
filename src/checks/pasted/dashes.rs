//! How many hyphens a dash stands for. Editors make either dash of one hyphen and of two.

use super::{Surroundings, Treatment};
use crate::catalog::Style;
use crate::interp::Call;
use crate::syntax::lookalike::{Kind, Lookalike};

/// Long options that are as short as a cluster of letters.
const SHORT_NAMES: [&str; 32] = [
    "add", "all", "bare", "dev", "dry", "env", "file", "from", "get", "hard", "help", "host", "init", "json", "list",
    "name", "net", "now", "only", "path", "port", "rm", "save", "set", "show", "soft", "tag", "tags", "tail", "type",
    "user", "yes",
];
/// Programs whose clusters are as long as words, as in `ss -tulpn`.
const LONG_CLUSTERS: [&str; 3] = ["netstat", "ss", "ps"];

/// `before` and `after` are the rest of the dash's word.
pub(super) fn treatment(dash: Lookalike, before: &str, after: &str, word: &Surroundings<'_, '_>) -> Option<Treatment> {
    let program = word.reader.map_or("", Call::canonical_name);
    let is_dash = |character| {
        character == '-' || crate::syntax::lookalike::lookalike(character).is_some_and(|it| it.kind == Kind::Dash)
    };
    Some(match (before, after) {
        ("", "") if word.is_prose => return None,
        ("", "") if matches!(program, "su" | "cd") => Treatment::Replace("-"),
        ("", "") if matches!(program, "kubectl" | "oc") => Treatment::Replace("--"),
        ("", "") => Treatment::Warn(dash.plain),
        _ if before.len() <= 3 && before.chars().all(is_dash) => {
            let is_option = after.starts_with(|next: char| next.is_ascii_alphanumeric() || is_dash(next));
            let is_half = !before.is_empty() || after.starts_with(is_dash);
            is_option.then(|| Treatment::Replace(if is_half { "-" } else { hyphens(dash, after, word.reader) }))?
        }
        _ if word.is_prose || !word.is_latin => return None,
        _ if word.is_program || (before.starts_with(is_dash) && !before.contains('=')) => Treatment::Replace("-"),
        _ => Treatment::Warn("-"),
    })
}

/// For a dash that opens a quoted word, whose other text is `name`.
pub(super) fn in_quotes(dash: Lookalike, name: &str, word: &Surroundings<'_, '_>) -> Option<Treatment> {
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (dash.kind == Kind::Dash && is_name && !word.is_prose).then(|| Treatment::Warn(hyphens(dash, name, word.reader)))
}

fn hyphens(dash: Lookalike, option: &str, reader: Option<&Call<'_>>) -> &'static str {
    let name = option.split('=').next().unwrap_or_default();
    let program = reader.and_then(|call| call.reading.as_ref()).map(|reading| reading.program);
    let declares = |hyphens: &str| program.is_some_and(|program| program.declares(&format!("{hyphens}{name}")));
    let is_word = name.contains(['a', 'e', 'i', 'o', 'u', 'y']) && !name.contains(|c: char| c.is_ascii_uppercase());
    let is_long = match program {
        _ if name.len() == 1 || name.starts_with(|first: char| first.is_ascii_digit()) || declares("-") => false,
        _ if declares("--") => true,
        Some(program) if program.style == Style::SingleDash || program.name == "find" => false,
        _ if SHORT_NAMES.contains(&name) || name.contains('-') || option.contains('=') => true,
        Some(program) if LONG_CLUSTERS.contains(&program.name.as_str()) => false,
        _ => is_word && (name.len() > 4 || (dash.plain == "--" && name.len() > 3)),
    };
    if is_long { "--" } else { "-" }
}
