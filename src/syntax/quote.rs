//! Writing values into shell text.

use std::borrow::Cow;

use super::{Quoting, lexer};

/// `value` as one shell word that reads back unchanged in bash and sh, quoted only if it must be.
/// The word may stand anywhere, so assignments and reserved words are quoted too.
pub fn quote(value: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:@%+,=".contains(c);
    if value.is_empty() {
        return "''".into();
    }
    if value.chars().all(is_plain) && lexer::assignment_head(value).is_err() && !lexer::RESERVED_WORDS.contains(&value)
    {
        return value.into();
    }
    let quoted = |piece: &str| if piece.is_empty() { String::new() } else { format!("'{piece}'") };
    value.split('\'').map(quoted).collect::<Vec<_>>().join("\\'").into()
}

/// What to write in a literal stretch of that `quoting` so that it reads back as `text`, if anything does.
/// An `Escaped` part must be replaced whole. The caller sees to it that no `$name` comes just before.
pub fn escape_in(text: &str, quoting: Quoting) -> Option<String> {
    // In a here-document a new line could be the end line, or lose its tabs.
    let in_document = matches!(quoting, Quoting::Document | Quoting::QuotedDocument);
    if text.contains('\0') || (in_document && (text.contains('\n') || text.starts_with('\t'))) {
        return None;
    }
    Some(match quoting {
        Quoting::None | Quoting::Escaped => quote(text).into_owned(),
        Quoting::Single => text.replace('\'', r"'\''"),
        Quoting::Double => behind_backslashes(text, &['\\', '$', '`', '"']),
        Quoting::AnsiC => behind_backslashes(text, &['\\', '\'']),
        Quoting::Document => behind_backslashes(text, &['\\', '$', '`']),
        Quoting::QuotedDocument => text.to_owned(),
    })
}

fn behind_backslashes(text: &str, special: &[char]) -> String {
    text.chars().flat_map(|c| special.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}
