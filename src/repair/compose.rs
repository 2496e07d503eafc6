//! Puts steps and set-up commands together so that a failure of any part stops the rest.

use crate::interp::{STOP_ON_FAILURE, is_tracked_cd};
use crate::model::{Edit, Revision, Span};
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
    /// It counts on `set -e`, so no `&&` may follow it.
    pub ends_list: bool,
    /// The shell must run it before it reads the next member.
    pub ends_line: bool,
    /// A command to run after it.
    pub then: Option<String>,
}

impl<'r> Member<'r> {
    pub fn new(revision: &'r Revision) -> Self {
        Self { revision, apart: false, ends_list: false, ends_line: false, then: None }
    }
}

/// `setup && member && member ...`, in a subshell if `enclosed`. `None` when a member cannot be read or closed.
pub fn compose(setup: &[String], members: &[Member<'_>], enclosed: bool) -> Option<Revision> {
    let mut result = Revision::empty(members.iter().flat_map(|member| member.revision.origins.clone()).collect());
    result.push_new(if enclosed { "(" } else { "" });
    let mut joiner: Option<String> = None;
    let mut begin = |result: &mut Revision, starts_with_bracket: bool, next: String| {
        result.push_new(
            &joiner.replace(next).unwrap_or_else(|| if enclosed && starts_with_bracket { " " } else { "" }.to_owned()),
        );
    };
    for command in setup {
        begin(&mut result, command.starts_with('('), " && ".to_owned());
        result.push_new(command);
    }
    let mut final_closing = ")".to_owned();
    for (index, Member { revision, apart, ends_list, ends_line, then }) in members.iter().enumerate() {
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
            _ if (is_chain && (ends_cleanly || is_last)) || (setup.is_empty() && members.len() == 1) => None,
            _ => Some(("{ ", "}")),
        };
        let stop = if *ends_line {
            format!("; {STOP_ON_FAILURE}\n")
        } else if *ends_list {
            format!("; {STOP_ON_FAILURE}; ")
        } else {
            " && ".to_owned()
        };
        begin(
            &mut result,
            *apart || text.trim_start().starts_with('('),
            then.iter().fold(stop, |stop, then| format!("{stop}{then} && ")),
        );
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
    compose(setup, &[Member::new(&Revision::original(0, text))], true).map(|revision| revision.text)
}

/// The `aoss` executor follows a step that is one `cd`, so an edit must not leave such a step where there was none.
pub fn keep_untracked(original: &str, edited: Revision) -> Revision {
    let is_new = is_tracked_cd(&edited.text) && !is_tracked_cd(original);
    if is_new { edited.edited(&[Edit::insert(0, "("), Edit::insert(edited.text.len(), ")")]) } else { edited }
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
