//! Pasted characters that leave JSON or YAML well-formed, but make it say something else.

use super::node::{ENV_KEYS, Entry, Node, spells_any};
use super::steps::{BACKGROUND_KEYS, COMMAND_KEYS, CWD_KEYS, LIST_KEYS};
use crate::input::error::{Fault, Result, cite};
use crate::syntax::lookalike::{self, Kind};

const OTHER_KEYS: &[&str] = &["args", "arguments", "stdin", "tool_calls", "executor", "target", "planlint"];

/// Fails on a key that would be one of ours without such a character, since what it holds would go unread.
pub fn reject_disguised_keys(node: &Node<'_>) -> Result<()> {
    for entry in node.entries() {
        if let Some(found) = lookalike::first(&entry.key) {
            let plain = lookalike::plain(&entry.key);
            let name = plain.trim_matches([' ', '\n', '"', '\'', '-']);
            if [COMMAND_KEYS, LIST_KEYS, CWD_KEYS, ENV_KEYS, BACKGROUND_KEYS, OTHER_KEYS]
                .iter()
                .any(|keys| spells_any(name, keys))
            {
                return Err(Fault::new(
                    entry.key_span.start,
                    format!("this key is not {}: it holds {found}", cite(name)),
                ));
            }
        }
        reject_disguised_keys(&entry.node)?;
    }
    node.items().iter().try_for_each(reject_disguised_keys)
}

/// Why a directory or a variable's value is not the text that it appears to be.
pub fn disguised_value(entry: &Entry<'_>, text: &str) -> Option<String> {
    let is_unseen = |found: &lookalike::Lookalike| matches!(found.kind, Kind::Space | Kind::Invisible);
    let ends = [text.chars().next(), text.chars().next_back()].into_iter().flatten();
    let unseen = ends.filter_map(lookalike::lookalike).find(is_unseen);
    let is_bare = matches!(entry.node.style(), Some(super::node::Style::Plain { .. }));
    let quote = lookalike::enclosed(text).filter(|_| is_bare).and_then(|_| lookalike::first(text));
    Some(format!("the value of {} begins or ends with {}", cite(&entry.key), unseen.or(quote)?))
}
