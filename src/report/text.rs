//! Keeps a plan's text from acting on the terminal or CI runner that shows it.

use std::borrow::Cow;
use std::fmt::Write;

use crate::model::Severity;

/// The GitHub runner obeys this older form of workflow command anywhere in a line.
pub(super) const RUNNER_COMMAND: &str = "##[";

/// Controls, and characters that reorder, hide or break the text around them.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{2069}'
            | '\u{FDD0}'..='\u{FDEF}' | '\u{FEFF}' | '\u{E0000}'..='\u{E007F}')
}

/// `text` as one line that only shows: anything else is spelled as an escape such as `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) && !text.contains(RUNNER_COMMAND) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            write!(shown, "{}", character.escape_default()).ok();
        } else if character == '[' && shown.ends_with("##") {
            shown.push_str("\\[");
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// A path that is safe at the start of a line, where `::` would open a workflow command.
pub(super) fn printable_path(path: &str) -> Cow<'_, str> {
    let shown = printable(path);
    // The separator that follows a path is a colon too.
    if shown.trim_start().starts_with(':') { format!("./{shown}").into() } else { shown }
}

/// At most `limit` characters of `text`, and a mark if there were more.
pub(super) fn shortened(text: &str, limit: usize) -> Cow<'_, str> {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// `1 file`, `2 files`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A message and its help, as running text.
pub(super) fn sentences(message: &str, help: &str) -> String {
    match help {
        "" => message.to_owned(),
        _ if message.ends_with(['.', '?', '!']) => format!("{message} {help}"),
        _ => format!("{message}. {help}"),
    }
}

pub(super) fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Warning => "warning",
        Severity::Approval => "approval",
        Severity::Error => "error",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_act_is_escaped() {
        assert_eq!(printable("grep 'é\\n' 日本"), "grep 'é\\n' 日本");
        assert_eq!(printable("a\x1b[2J\r\n\u{9b}\u{202e}"), "a\\u{1b}[2J\\r\\n\\u{9b}\\u{202e}");
        assert_eq!(printable("###[error]x"), "###\\[error]x");
        assert_eq!(printable_path(" ::error::x"), "./ ::error::x");
    }
}
