//! Turns repaired steps into edits of the doc that touch nothing but those commands.

use super::Reading;
use super::excerpt::Excerpt;
use crate::input::error::{Fault, InputError};
use crate::input::region::Region;
use crate::input::script;

use crate::input::write::slot::{line_before, line_end};
use crate::model::{Edit, Kept, Revision, Span, TextMap};

/// Where steps are written. The sites of a doc are in the order of its steps.
pub enum Site {
    /// One step, which is never repaired.
    Fixed,
    /// One step.
    Command {
        block: Span,
        lines: Vec<Span>,
        stands_alone: bool,
    },
    Plan {
        block: Span,
        steps: usize,
        region: Region,
        excerpt: Excerpt,
    },
}

/// Edits, and the commands that the doc is to have once they are made.
#[derive(Default)]
pub struct Draft {
    pub edits: Vec<Edit>,
    pub expected: Vec<String>,
}

pub(super) fn draft(text: &str, reading: &Reading, revisions: &[Revision]) -> Result<Draft, InputError> {
    let (mut draft, mut first, mut rest) = (Draft::default(), 0, revisions);
    // The block in which a command has stayed so far.
    let mut filled = None;
    for (index, site) in reading.sites.iter().enumerate() {
        let count = if let Site::Plan { steps, .. } = site { *steps } else { 1 };
        let own;
        (own, rest) = rest.split_at(rest.partition_point(|revision| revision.origins.first() < Some(&(first + count))));
        let Some(step) = reading.plan.steps.get(first) else { break };
        if own.iter().any(|revision| revision.origins.last() >= Some(&(first + count))) {
            return Err(
                Fault::new(step.map.offset(0), "the repair would join commands of different blocks").placed_in(text)
            );
        }
        match (site, own) {
            (Site::Fixed, _) => {}
            (Site::Plan { block, region, excerpt, .. }, _) => {
                let own: Vec<Revision> = own.iter().map(|revision| shifted(revision, first)).collect();
                let placed = |error: InputError| Fault::new(block.start, error.message).placed_in(text);
                let edits = region.edits(&excerpt.text, &own).map_err(placed)?;
                draft.add(reading, edits, &excerpt.map, &line_break(text, block.start));
            }
            (Site::Command { block, lines, .. }, [revision, ..]) => {
                filled = Some(*block);
                // Each further command needs a prompt of its own.
                let is_several =
                    revision.text != step.text && !step.isolated && script::split(&revision.text).len() > 1;
                let start = step.map.offset(0);
                let line_break = match is_several {
                    true => [line_end(text), line_before(text, start)].concat(),
                    false => line_break(text, lines.get(1).map_or(block.start, |line| line.start)),
                };
                draft.add(reading, changes(&step.text, first, revision), &step.map, &line_break);
                draft.expected.push(reading.masks.restore(&revision.text));
            }
            (Site::Command { block, lines, stands_alone }, []) => {
                let span = step.map.span(Span::new(0, step.text.len()));
                let has_more =
                    matches!(reading.sites.get(index + 1), Some(Site::Command { block: next, .. }) if next == block);
                let lead = line_before(text, span.start);
                let after = Span::new(lines.last().map_or(span.end, |line| line.end), text.len())
                    .of(text)
                    .split_inclusive('\n')
                    .next()
                    .unwrap_or_default();
                let shares_line = !line_before(text, block.start).trim_matches([' ', '\t', '>']).is_empty()
                    && span.start - lead.len() <= block.start;
                if *stands_alone && !shares_line && (has_more || filled == Some(*block)) {
                    draft.edits.push(Edit::delete(Span::new(span.start - lead.len(), span.end + after.len())));
                } else {
                    // Words or output still belong to it, and an activation that nothing needs does no harm.
                    draft.expected.push(reading.masks.restore(&step.text));
                    filled = Some(*block);
                }
            }
        }
        first += count;
    }
    Ok(draft)
}

impl Draft {
    /// Adds `edits` of a text that `map` leads from.
    fn add(&mut self, reading: &Reading, edits: Vec<Edit>, map: &TextMap, line_break: &str) {
        let in_doc = |edit: Edit| {
            Edit::replace(map.span(edit.span), reading.masks.restore(&edit.text).replace('\n', line_break))
        };
        self.edits.extend(edits.into_iter().map(in_doc));
    }
}

/// A line end, and the markup that indents the line on which `at` is.
fn line_break(text: &str, at: usize) -> String {
    let margin =
        line_before(text, at).chars().map(|character| if matches!(character, '>' | '\t') { character } else { ' ' });
    line_end(text).chars().chain(margin).collect()
}

/// The edits of `original`, the text of step `index`, that give the revision's: all that lies between the stretches that were kept.
pub fn changes(original: &str, index: usize, revision: &Revision) -> Vec<Edit> {
    let end = Kept { at: revision.text.len(), step: index, from: Span::at(original.len()) };
    let (mut edits, mut old, mut new) = (Vec::new(), 0, 0);
    for kept in revision.kept.iter().chain([&end]) {
        if kept.step == index && kept.from.start >= old {
            let (removed, inserted) = (Span::new(old, kept.from.start), Span::new(new, kept.at).of(&revision.text));
            edits.extend((removed.of(original) != inserted).then(|| Edit::replace(removed, inserted)));
            (old, new) = (kept.from.end, kept.at + kept.from.len());
        }
    }
    edits
}

/// `revision` with its steps counted from `first`.
fn shifted(revision: &Revision, first: usize) -> Revision {
    let kept = revision.kept.iter().filter_map(|kept| Some(Kept { step: kept.step.checked_sub(first)?, ..*kept }));
    Revision {
        text: revision.text.clone(),
        origins: revision.origins.iter().map(|origin| origin.saturating_sub(first)).collect(),
        kept: kept.collect(),
    }
}

/// The commands of `reading` that stand in shell blocks, and are sure to be commands.
pub(super) fn commands(reading: &Reading) -> Vec<String> {
    let mut steps = reading.plan.steps.iter();
    let mut commands = Vec::new();
    for site in &reading.sites {
        let step = steps.nth(if let Site::Plan { steps, .. } = site { steps.saturating_sub(1) } else { 0 });
        let step = step.filter(|step| matches!(site, Site::Command { .. }) && !step.doubtful);
        commands.extend(step.map(|step| reading.masks.restore(&step.text)));
    }
    commands
}
