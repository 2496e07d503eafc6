//! Builds the text of a repaired step, and keeps track of which parts are the user's own.

use crate::model::{Edit, Kept, Revision, Span};

impl Revision {
    pub fn original(step: usize, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            origins: vec![step],
            kept: vec![Kept { at: 0, step, from: Span::new(0, text.len()) }],
        }
    }

    pub(super) fn empty(origins: Vec<usize>) -> Self {
        Self { text: String::new(), origins, kept: Vec::new() }
    }

    pub(super) fn push_new(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub(super) fn push_copy(&mut self, other: &Self, span: Span) {
        let first = other.kept.partition_point(|kept| kept.at + kept.from.len() <= span.start);
        for kept in other.kept.iter().skip(first).take_while(|kept| kept.at < span.end) {
            let (start, end) = (span.start.max(kept.at), span.end.min(kept.at + kept.from.len()));
            if start < end {
                let from = Span::new(kept.from.start + start - kept.at, kept.from.start + end - kept.at);
                self.kept.push(Kept { at: self.text.len() + start - span.start, step: kept.step, from });
            }
        }
        self.text.push_str(span.of(&other.text));
    }

    /// The step with `edits` made. Insertions at one place keep their order, and one that overlaps an earlier is left out.
    pub fn edited(&self, edits: &[Edit]) -> Self {
        let mut sorted: Vec<&Edit> = edits.iter().collect();
        sorted.sort_by_key(|edit| edit.span);
        sorted.dedup();
        let mut result = Self::empty(self.origins.clone());
        let mut at = 0;
        for edit in sorted {
            if edit.span.start >= at && self.text.get(edit.span.start..edit.span.end).is_some() {
                result.push_copy(self, Span::new(at, edit.span.start));
                result.push_new(&edit.text);
                at = edit.span.end;
            }
        }
        result.push_copy(self, Span::new(at, self.text.len()));
        result
    }

    /// The original step and range that `span` of this text stems from, or lies nearest to.
    pub fn source_of(&self, span: Span) -> (usize, Span) {
        let index = self.kept.partition_point(|kept| kept.at + kept.from.len() <= span.start);
        let Some(first) = self.kept.get(index).or(self.kept.last()) else {
            return (self.origins.first().copied().unwrap_or_default(), Span::default());
        };
        let within = |kept: &Kept, offset: usize| kept.from.start + offset.saturating_sub(kept.at).min(kept.from.len());
        let covered = self.kept.iter().skip(index).take_while(|kept| kept.step == first.step && kept.at < span.end);
        let start = within(first, span.start);
        (first.step, Span::new(start, within(covered.last().unwrap_or(first), span.end).max(start)))
    }
}

pub fn apply_edits(text: &str, edits: &[Edit]) -> String {
    Revision::original(0, text).edited(edits).text
}

/// Whether two edits of different fixes would disturb each other.
pub fn overlaps(one: Span, other: Span) -> bool {
    let touches = one.start <= other.end && other.start <= one.end;
    touches && (one.is_empty() || other.is_empty() || (one.start < other.end && other.start < one.end))
}
