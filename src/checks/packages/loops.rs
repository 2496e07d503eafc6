//! Repairs `for p in df tree; do apt-get install "$p"; done` in the loop's list.

use std::rc::Rc;

use super::request::Request;
use super::rewrite::{Change, Fault};
use crate::catalog::lists::packages;
use crate::interp::{Call, Trace};
use crate::model::{Effect, NewWord, Remedy, Span};
use crate::syntax::{self, Command, CommandKind, Part, Script, Visitor};

/// `faults` are those of every round of the loop.
pub fn list_remedy(trace: &Trace<'_>, request: &Request<'_>, faults: &[&Fault<'_>]) -> Option<Remedy> {
    let (call, text) = (request.call, &request.call.source.text);
    let [name] = request.names().collect::<Vec<_>>()[..] else { return None };
    let variable = call.span_of(name.arg).of(text).trim_matches('"').strip_prefix('$')?;
    let mut search = Search { variable: variable.trim_matches(['{', '}']), inside: call.command, found: None };
    syntax::walk(&call.source.script, &mut search);
    let (whole, words) = search.found?;
    let is_beside = |other: &&Call<'_>| {
        Rc::ptr_eq(&other.source, &call.source) && whole.contains(other.command) && other.command != call.command
    };
    let only_looks = |other: &Call<'_>| {
        packages::COMPANIONS.contains(&other.name()) && other.effects.iter().all(|it| *it == Effect::Read)
    };
    let spells = |word: &str, fault: &Fault<'_>| word.trim_matches(['"', '\'']) == fault.name.text;
    let is_listed = |fault: &&Fault<'_>| words.iter().any(|word| spells(word.of(text), fault));
    if !faults.iter().all(is_listed) || !trace.calls_of(call.step).iter().filter(is_beside).all(only_looks) {
        return None;
    }
    let mut list = Vec::new();
    for word in &words {
        match faults.iter().find(|fault| spells(word.of(text), fault)).map(|fault| &fault.change) {
            Some(Change::Remove) => {}
            Some(Change::Replace(names)) => {
                let is_new = |name: &&String| words.iter().all(|word| word.of(text) != *name);
                list.extend(names.iter().filter(is_new).cloned().map(NewWord::Value));
            }
            _ => list.push(NewWord::Written(*word)),
        }
    }
    list.dedup();
    if list.is_empty() {
        return Some(Remedy::DropCommand { call: call.index, span: whole });
    }
    Some(Remedy::SetLoopList { call: call.index, list: words.first()?.to(*words.last()?), words: list })
}

/// Finds the innermost loop over `variable` around `inside`.
struct Search<'a> {
    variable: &'a str,
    inside: Span,
    /// The loop, and the words of its list.
    found: Option<(Span, Vec<Span>)>,
}

impl Visitor for Search<'_> {
    fn command(&mut self, command: &Command) {
        if let CommandKind::For { select: false, variable, words: Some(words), .. } = &command.kind
            && variable == self.variable
            && command.span.contains(self.inside)
        {
            self.found = Some((command.span, words.iter().map(|word| word.span).collect()));
        }
    }

    /// Its spans point into another text.
    fn escaped_substitution(&mut self, _part: &Part, _text: &str, _script: &Script) {}
}
