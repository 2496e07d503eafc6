//! Puts `{KEY}` back into repaired text, so that the plan still follows its `env`.

use std::cmp::Reverse;

use super::slot::{Holder, Slot};
use crate::input::data::substitute::{MAX_SUBSTITUTED_BYTES, Substitutions};
use crate::model::{Edit, Kept, Revision, Span};

/// How many values are looked for in inserted text.
const MAX_USED_VALUES: usize = 64;

pub struct Placeholders<'a> {
    /// For each step, the stretches of its text that a placeholder stands for.
    holes: Vec<Vec<(Span, &'a str)>>,
    /// The values that the plan uses, longest first, with their placeholders.
    used: Vec<(String, &'a str)>,
}

fn expanded(substitutions: &Substitutions, template: &str) -> Option<String> {
    let mut budget = MAX_SUBSTITUTED_BYTES;
    let expanded = substitutions.expand(template, &mut budget).ok()?;
    Some(expanded.map_or_else(|| template.to_owned(), |(text, _)| text))
}

impl<'a> Placeholders<'a> {
    pub fn new(slots: &'a [Slot]) -> Self {
        let mut placeholders = Self { holes: Vec::new(), used: Vec::new() };
        for slot in slots {
            let holes = match (&slot.holder, &slot.substitutions) {
                (Holder::Text(written), Some(substitutions)) => placeholders.find_holes(&written.text, substitutions),
                (Holder::Argv(argv), Some(substitutions)) => {
                    argv.items.iter().for_each(|(_, word)| drop(placeholders.find_holes(word, substitutions)));
                    Vec::new()
                }
                _ => Vec::new(),
            };
            placeholders.holes.push(holes);
        }
        placeholders.used.sort_by_key(|(value, _)| Reverse(value.len()));
        placeholders
    }

    fn find_holes(&mut self, template: &'a str, substitutions: &Substitutions) -> Vec<(Span, &'a str)> {
        let (mut holes, mut template_at, mut at) = (Vec::new(), 0, 0);
        for (span, _) in substitutions.placeholders(template) {
            let placeholder = span.of(template);
            let value = expanded(substitutions, placeholder).unwrap_or_default();
            at += span.start - template_at;
            holes.push((Span::new(at, at + value.len()), placeholder));
            (template_at, at) = (span.end, at + value.len());
            let is_new = !value.is_empty() && self.used.iter().all(|(_, known)| *known != placeholder);
            if is_new && self.used.len() < MAX_USED_VALUES {
                self.used.push((value, placeholder));
            }
        }
        holes
    }

    /// The text for `slot` that expands to the revision's, with as many placeholders as that allows.
    pub fn restore(&self, revision: &Revision, slot: &Slot) -> Option<String> {
        let text = &revision.text;
        let Some(substitutions) = &slot.substitutions else { return Some(text.clone()) };
        let kept: Vec<Edit> = revision.kept.iter().flat_map(|kept| self.holes_in(kept)).collect();
        let mut all = kept.clone();
        let copies = revision.kept.iter().map(|kept| Span::new(kept.at, kept.at + kept.from.len()));
        let mut inserted_from = 0;
        for copy in copies.chain([Span::at(text.len())]) {
            all.extend(self.values_in(text, Span::new(inserted_from, copy.start)));
            inserted_from = copy.end;
        }
        all.sort_by_key(|edit| edit.span);
        first_faithful(substitutions, text, [&all, &kept, &[]])
    }

    /// Like `restore`, for one word of an argv.
    pub fn restore_word(&self, word: &str, slot: &Slot) -> Option<String> {
        let Some(substitutions) = &slot.substitutions else { return Some(word.to_owned()) };
        first_faithful(substitutions, word, [&self.values_in(word, Span::new(0, word.len())), &[]])
    }

    fn holes_in(&self, kept: &Kept) -> impl Iterator<Item = Edit> {
        let holes = self.holes.get(kept.step).map(Vec::as_slice).unwrap_or_default();
        let first = holes.partition_point(|(span, _)| span.start < kept.from.start);
        let inside = holes.iter().skip(first).take_while(|(span, _)| kept.from.contains(*span));
        inside.map(|(span, placeholder)| {
            let start = kept.at + span.start - kept.from.start;
            Edit::replace(Span::new(start, start + span.len()), *placeholder)
        })
    }

    /// The whole words and whole path components in `range` of `text` that are a used value.
    fn values_in(&self, text: &str, range: Span) -> Vec<Edit> {
        let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || "/'\"=:;()".contains(c));
        let mut edits: Vec<Edit> = Vec::new();
        for at in range.of(text).char_indices().map(|(offset, _)| range.start + offset) {
            let is_free = edits.last().is_none_or(|edit| edit.span.end <= at);
            if !is_free || !is_edge(Span::new(0, at).of(text).chars().next_back()) {
                continue;
            }
            let ends_well = |length| is_edge(Span::new(at + length, text.len()).of(text).chars().next());
            let rest = Span::new(at, range.end).of(text);
            let found = self.used.iter().find(|(value, _)| rest.starts_with(value) && ends_well(value.len()));
            edits
                .extend(found.map(|(value, placeholder)| Edit::replace(Span::new(at, at + value.len()), *placeholder)));
        }
        edits
    }
}

/// `text` with the first of `choices` made that expands back to it.
fn first_faithful<const N: usize>(substitutions: &Substitutions, text: &str, choices: [&[Edit]; N]) -> Option<String> {
    let mut templates = choices.into_iter().map(|edits| super::apply(text, edits));
    templates.find(|template| expanded(substitutions, template).as_deref() == Some(text))
}
