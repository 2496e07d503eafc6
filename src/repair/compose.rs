//! Puts steps and set-up commands together so that a failure of any part stops the rest.

use crate::model::{Revision, Span};
use crate::syntax::{self, Joiner, Script};

/// Whether a comment or a here-document follows the last command, so that nothing more fits on its line.
fn ends_line(text: &str, script: &Script) -> bool {
    let end = script.items.last().map_or(0, |item| item.background.unwrap_or(item.span).end);
    !matches!(Span::new(end, text.len()).of(text).trim(), "" | ";")
}

/// Whether the text ends inside a here-document, or in a backslash that would escape what is added.
fn swallows_what_follows(text: &str, script: &Script) -> bool {
    let backslashes = text.len() - text.trim_end_matches('\\').len();
    (backslashes % 2 == 1 && script.items.last().is_some_and(|item| item.span.end == text.len()))
        || (text.contains("<<") && syntax::has_open_document(script))
}

/// `bracket`, placed so that it closes something that was opened before `text`.
pub fn closing(text: &str, script: &Script, bracket: &str) -> String {
    let ending = match text.trim_end().chars().next_back() {
        _ if ends_line(text, script) => "\n",
        _ if bracket == ")" => "",
        _ if script
            .items
            .last()
            .is_some_and(|item| item.background.is_some() || item.span.end < text.trim_end().len()) =>
        {
            " "
        }
        _ => "; ",
    };
    format!("{ending}{bracket}")
}

/// One step among those that are put together.
pub struct Member<'r> {
    pub revision: &'r Revision,
    /// Its changes to the shell must not reach the members after it.
    pub apart: bool,
}

/// `setup && member && member ...`, in a subshell if `enclosed`. `None` when a member cannot be read or closed.
pub fn compose(setup: &[String], members: &[Member<'_>], enclosed: bool) -> Option<Revision> {
    let mut result = Revision::empty(members.iter().flat_map(|member| member.revision.origins.clone()).collect());
    result.push_new(if enclosed { "(" } else { "" });
    let mut is_first = true;
    let mut begin = |result: &mut Revision, starts_with_bracket: bool| {
        result.push_new(if !is_first {
            " && "
        } else if enclosed && starts_with_bracket {
            " "
        } else {
            ""
        });
        is_first = false;
    };
    for command in setup {
        begin(&mut result, command.starts_with('('));
        result.push_new(command);
    }
    let mut final_closing = ")".to_owned();
    for (index, Member { revision, apart }) in members.iter().enumerate() {
        let (text, script) = (&revision.text, syntax::parse(&revision.text).ok()?);
        if swallows_what_follows(text, &script) {
            return None;
        }
        let is_last = index + 1 == members.len();
        let is_chain = matches!(script.items.as_slice(), [only]
            if only.background.is_none() && only.pipelines.iter().all(|pipeline| pipeline.joiner != Some(Joiner::Or)));
        let ends_cleanly = script.items.last().is_some_and(|item| item.span.end == text.trim_end().len());
        let brackets = match script.items.len() {
            0 => continue,
            _ if *apart => Some(("( ", ")")),
            _ if is_chain && (ends_cleanly || is_last) => None,
            _ => Some(("{ ", "}")),
        };
        begin(&mut result, *apart || text.trim_start().starts_with('('));
        result.push_new(brackets.map_or("", |(open, _)| open));
        // An escaped blank at the very end is part of the last word.
        let end = text.trim_end().len().max(script.items.last().map_or(0, |item| item.span.end));
        result.push_copy(revision, Span::new(text.len() - text.trim_start().len(), end));
        match brackets {
            Some((_, close)) => result.push_new(&closing(text, &script, close)),
            None if is_last => final_closing = closing(text, &script, ")"),
            None => {}
        }
    }
    result.push_new(if enclosed { &final_closing } else { "" });
    Some(result)
}

/// `text` in a subshell, after `setup`.
pub fn enclose(setup: &[String], text: &str) -> Option<String> {
    compose(setup, &[Member { revision: &Revision::original(0, text), apart: false }], true)
        .map(|revision| revision.text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_would_swallow_the_bracket_is_not_enclosed() {
        let enclosed = |text| enclose(&["cd app".to_owned()], text);
        assert_eq!(enclosed("cat <<END\na\nEND").as_deref(), Some("(cd app && cat <<END\na\nEND\n)"));
        assert_eq!(enclosed(r"echo a\\").as_deref(), Some(r"(cd app && echo a\\)"));
        for text in ["cat <<END\na\n  END", "cat <<END\na\nEND ", "cat <<END", r"echo a\"] {
            assert_eq!(enclosed(text), None, "{text:?}");
        }
    }
}
