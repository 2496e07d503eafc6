//! Runbooks and SOPs to a plan, and repairs back into them.
//!
//! Each markup has a reader that gives an `outline`. `procedure` makes the steps from that, so all markups agree
//! on what is a command. `docs/documents.md` describes the result.

mod commands;
mod cues;
pub mod excerpt;
mod extent;
mod fenced_plan;
mod front_matter;
mod likeness;
mod markdown;
pub mod outline;
mod pasted;
mod plain;
mod procedure;
mod prompt;
mod rst;
pub mod suppress;
mod tracks;
pub mod write;

use self::excerpt::Masks;
use self::extent::Extents;
use self::procedure::Builder;
use self::write::Site;
use super::error::{Fault, InputError};
use super::reader::Options;
use crate::model::{Edit, InputFormat, Plan, PlanKind, Revision, Settings, StepKind, Target};
use crate::syntax;

/// How a doc is read.
#[derive(Debug)]
pub struct Doc {
    format: InputFormat,
    options: Options,
    target: Option<Target>,
    instructs_agent: bool,
}

struct Reading {
    plan: Plan,
    masks: Masks,
    sites: Vec<Site>,
}

impl Doc {
    pub fn new(format: InputFormat, settings: &Settings, instructs_agent: bool) -> Self {
        Self { format, options: settings.into(), target: settings.target.clone(), instructs_agent }
    }

    pub fn read(&self, text: &str) -> Result<Plan, InputError> {
        let Reading { mut plan, masks, .. } = self.reading(text)?;
        if let Some(cleaned) = pasted::Cleaned::of(text)
            && let Ok(meant) = self.reading(&cleaned.text)
        {
            let hidden = cleaned.hidden_commands(&meant.plan, &plan);
            plan.findings.extend(hidden);
        }
        Ok(Plan { masks: masks.pairs, ..plan })
    }

    /// The edits of `text` that turn the steps that `read` gave into `revisions`.
    pub fn edits(&self, text: &str, revisions: &[Revision]) -> Result<Vec<Edit>, InputError> {
        let before = self.reading(text)?;
        let draft = write::draft(text, &before, revisions)?;
        let after = self.reading(&super::write::apply(text, &draft.edits))?;
        let reread = write::commands(&after);
        let mut expected = draft.expected.iter().flat_map(|command| command.lines());
        // A repair may leave too little to pass for a command, as `watch tool` does, but nothing new may appear.
        let mut lines = reread.iter().flat_map(|command| command.lines());
        let is_known = lines.all(|line| expected.any(|known| known.trim() == line.trim()));
        // Nor may a command be cut short, as by a line that has become a closing fence.
        if !is_known || after.unreadable_commands() > before.unreadable_commands() {
            let at = draft.edits.first().map_or(0, |edit| edit.span.start);
            return Err(Fault::new(at, "the repairs cannot be written back: the doc would read as other commands")
                .placed_in(text));
        }
        Ok(draft.edits)
    }

    fn reading(&self, text: &str) -> Result<Reading, InputError> {
        if let Some(at) = text.find('\r').filter(|_| !text.contains('\n')) {
            return Err(Fault::unrelated(at, "the lines end in a carriage return alone; convert them to LF or CRLF")
                .placed_in(text));
        }
        let mut plan = Plan { kind: PlanKind::Doc, instructs_agent: self.instructs_agent, ..Plan::default() };
        let start = front_matter::read(text, &mut plan).map_err(|fault| fault.placed_in(text))?;
        let extents = Extents::for_doc(text);
        let outline = match self.format {
            InputFormat::Markdown => markdown::outline(text, start),
            InputFormat::Rst => rst::outline(text, start),
            _ => plain::outline(text, start, &extents),
        };
        Builder::read(text, self, plan, &outline, extents).map_err(|fault| fault.placed_in(text))
    }
}

impl Reading {
    fn unreadable_commands(&self) -> usize {
        let commands = self.plan.steps.iter().filter(|step| step.kind == StepKind::Shell);
        commands.filter(|step| syntax::parse(&step.text).is_err()).count()
    }
}
