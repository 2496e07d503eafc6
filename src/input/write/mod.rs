//! Turns a repaired plan into edits of the text that it was read from.

mod argv;
mod placeholders;
mod scalar;
pub mod slot;

use std::collections::HashSet;

use placeholders::Placeholders;

use self::slot::{Holder, Slot};
use super::data::json;
use super::error::{Fault, Result};
use super::script;
use crate::model::{Edit, Revision, Span, Step, StepKind};

/// What stands in for a dropped step that cannot be taken out.
pub const NO_OPERATION: &str = "true";

/// Edits, and what a reader must make of their result.
pub struct Draft<'a> {
    pub edits: Vec<Edit>,
    expected: Vec<(String, &'a Step)>,
}

/// `text` with ascending `edits` made.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        result.extend([Span::new(copied, edit.span.start).of(text), &edit.text]);
        copied = edit.span.end.max(copied);
    }
    result + Span::new(copied, text.len()).of(text)
}

/// `text` as it is written inside `depth` JSON strings.
pub fn embedded(text: String, depth: u8) -> String {
    (0..depth).fold(text, |text, _| json::escape(&text))
}

fn unwritable(step: &Step, cause: &str) -> Fault {
    Fault::new(step.map.offset(0), format!("the repaired step cannot be written back: {cause}"))
}

impl<'a> Draft<'a> {
    pub fn new(text: &str, steps: &'a [Step], slots: &[Slot], revisions: &[Revision]) -> Result<Self> {
        let mut revised = vec![None; steps.len()];
        for revision in revisions {
            let place = revision.origins.first().and_then(|&first| revised.get_mut(first));
            if place.is_none_or(|place| place.replace(revision).is_some()) {
                return Err(Fault::new(0, "the repaired plan does not match the steps of the input"));
            }
        }
        let placeholders = Placeholders::new(slots);
        let mut draft = Self { edits: Vec::new(), expected: Vec::new() };
        // Backwards, because whether an item takes the comma before or after it depends on the items that follow.
        let mut dropped_tails = HashSet::new();
        for ((step, slot), revision) in steps.iter().zip(slots).zip(revised).rev() {
            match revision {
                _ if step.kind != StepKind::Shell => draft.expected.push((step.text.clone(), step)),
                Some(revision) if revision.text == step.text => draft.expected.push((step.text.clone(), step)),
                Some(revision) => draft.replace(text, step, slot, revision, &placeholders)?,
                None if draft.remove(slot, &mut dropped_tails) => {}
                None => {
                    let revision = Revision { text: NO_OPERATION.to_owned(), origins: Vec::new(), kept: Vec::new() };
                    draft.replace(text, step, slot, &revision, &Placeholders::new(&[]))?;
                }
            }
        }
        draft.expected.reverse();
        draft.edits.sort_by_key(|edit| edit.span);
        // Steps that are aliases of one YAML value make the same edit.
        draft.edits.dedup();
        let overlap = draft.edits.iter().zip(draft.edits.iter().skip(1)).find(|(a, b)| a.span.end > b.span.start);
        if let Some((edit, _)) = overlap {
            return Err(Fault::new(edit.span.start, "the repairs cannot be written back: two steps share this text"));
        }
        Ok(draft)
    }

    /// Takes a step out of its list, unless it must stay or nothing would be left.
    fn remove(&mut self, slot: &Slot, dropped_tails: &mut HashSet<usize>) -> bool {
        let Some(removal) = slot.removal else { return false };
        let span = match (removal.previous_end, removal.next_start.filter(|next| !dropped_tails.contains(next))) {
            (_, Some(next)) => Span::new(removal.span.start, next),
            (Some(previous), None) => {
                dropped_tails.insert(removal.start);
                Span::new(previous, removal.span.end)
            }
            (None, None) => return false,
        };
        self.edits.push(Edit::delete(if removal.commas { span } else { removal.span }));
        true
    }

    fn replace(
        &mut self,
        text: &str,
        step: &'a Step,
        slot: &Slot,
        revision: &Revision,
        placeholders: &Placeholders<'_>,
    ) -> Result<()> {
        let clash = || unwritable(step, "it holds a `{KEY}` that the plan's `env` would replace");
        match &slot.holder {
            Holder::Fixed => return Err(unwritable(step, "it is made up from several fields")),
            Holder::Text(written) | Holder::Lines(written) => {
                let template = placeholders.restore(revision, slot).ok_or_else(clash)?;
                let edit = scalar::edit(text, written, &template);
                self.edits.push(Edit::replace(edit.span, embedded(edit.text, slot.depth)));
                if matches!(slot.holder, Holder::Lines(_)) {
                    let lines = script::split(&revision.text).into_iter().rev();
                    self.expected.extend(lines.map(|span| (span.of(&revision.text).to_owned(), step)));
                } else {
                    self.expected.push((revision.text.clone(), step));
                }
            }
            Holder::Tail { head, command } => {
                let outside = || unwritable(step, "the tool takes only the inner command");
                let words =
                    revision.text.strip_prefix(head.as_str()).and_then(argv::plain_words).ok_or_else(outside)?;
                match (&**command, words.as_slice()) {
                    (Holder::Argv(written), _) => self.edits.extend(argv::edits(text, written, &words, slot.depth)),
                    (Holder::Text(written), [_, _, line]) => {
                        let edit = scalar::edit(text, written, line);
                        self.edits.push(Edit::replace(edit.span, embedded(edit.text, slot.depth)));
                    }
                    _ => return Err(outside()),
                }
                self.expected.push((format!("{head}{}", argv::join(&words, false)), step));
            }
            Holder::Argv(written) => {
                let words = match written.has_operators {
                    true => argv::pipeline(&revision.text).ok_or_else(|| unwritable(step, "the tool has no shell"))?,
                    false => argv::words(&revision.text),
                };
                let templates: Option<Vec<_>> =
                    words.iter().map(|word| placeholders.restore_word(word, slot)).collect();
                self.edits.extend(argv::edits(text, written, &templates.ok_or_else(clash)?, slot.depth));
                self.expected.push((argv::join(&words, written.has_operators), step));
            }
        }
        Ok(())
    }

    /// The safety net: fails unless `reread`, the steps of the edited text, are exactly the revised ones.
    pub fn confirm(&self, reread: &[Step]) -> Result<()> {
        let same = |(text, before): &(String, &Step), after: &Step| {
            let blanks = super::data::yaml::BLANKS;
            text.trim_end_matches(blanks) == after.text.trim_end_matches(blanks)
                && (before.kind == StepKind::Prose) == (after.kind == StepKind::Prose)
                && before.cwd == after.cwd
                && before.env == after.env
        };
        let mut after = reread.iter();
        match self.expected.iter().find(|expected| !after.next().is_some_and(|after| same(expected, after))) {
            Some((_, step)) => Err(unwritable(step, "it would read back as something else")),
            None if after.next().is_some() => Err(Fault::new(0, "the repaired plan would read back with more steps")),
            None => Ok(()),
        }
    }
}
