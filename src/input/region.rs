//! Reads a plan from a range of a text, and writes its repairs back there.

use super::detect::Dialect;
use super::error::{Fault, InputError};
use super::reader::{Options, Reader, Source};
use super::write::{self, Draft};
use crate::model::{Edit, Plan, Revision, Span};

/// Where a plan stands: a whole input, or a fence of a doc. Every offset that it gives is into the whole text.
#[derive(Clone, Debug)]
pub struct Region {
    pub range: Span,
    pub dialect: Dialect,
    pub options: Options,
}

impl Region {
    pub fn read(&self, text: &str) -> Result<Plan, InputError> {
        self.reader(text, self.range, false).map(|reader| reader.plan).map_err(|fault| fault.placed_in(text))
    }

    /// The edits of `text` that turn the steps that `read` gave into `revisions`.
    pub fn edits(&self, text: &str, revisions: &[Revision]) -> Result<Vec<Edit>, InputError> {
        self.confirmed_edits(text, revisions).map_err(|fault| fault.placed_in(text))
    }

    fn confirmed_edits(&self, text: &str, revisions: &[Revision]) -> Result<Vec<Edit>, Fault> {
        // Reading again keeps the cost of noting where each step is written off the plans that need no repair.
        let reader = self.reader(text, self.range, true)?;
        let draft = Draft::new(text, &reader.plan.steps, reader.slots.as_deref().unwrap_or_default(), revisions)?;
        let edited = write::apply(text, &draft.edits);
        let range = Span::new(self.range.start, (self.range.end + edited.len()).saturating_sub(text.len()));
        let reread = self.reader(&edited, range, false).map_err(|fault| {
            let at = draft.edits.first().map_or(self.range.start, |edit| edit.span.start);
            Fault::new(at, format!("the repaired plan would not read back: {}", fault.message))
        })?;
        draft.confirm(&reread.plan.steps)?;
        Ok(draft.edits)
    }

    fn reader(&self, text: &str, range: Span, for_writing: bool) -> Result<Reader<'_>, Fault> {
        let mut reader = Reader::new(&self.options, for_writing);
        reader.read(Source::new(text), range, self.dialect)?;
        Ok(reader)
    }
}
