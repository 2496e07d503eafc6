//! JSON plans and tool calls that a doc shows in a fence.

use super::commands;
use super::cues::Stance;
use super::excerpt::Language;
use super::likeness::{Likeness, among, likeness};
use super::outline::Block;
use super::procedure::Builder;
use super::write::Site;
use crate::input::detect::Dialect;
use crate::input::error::Result;
use crate::input::output::marks::opens_like_json;
use crate::input::region::Region;
use crate::model::{Finding, Place, Severity, Span, Step, StepKind};

/// Keys that set a plan apart from the settings and API replies that docs also show.
const PLAN_KEYS: [&str; 7] =
    ["\"plan\"", "\"steps\"", "\"commands\"", "\"action_plan\"", "\"arguments\"", "\"tool_calls\"", "\"tool_use\""];

/// Adds the steps of the plan in `block`. Says whether the block is JSON, plan or not.
pub fn read(builder: &mut Builder<'_>, block: &Block, stance: Stance) -> Result<bool> {
    let Some(span) = block.span() else { return Ok(false) };
    let is_labelled = among("json jsonc json5 jsonl", &block.label);
    if !is_labelled && !commands::may_be_shell(block) {
        return Ok(false);
    }
    let excerpt = builder.masks.excerpt(builder.text, &block.lines, '\n', Language::Json);
    let json = excerpt.text.trim_start();
    if !is_labelled && !opens_like_json(json) {
        return Ok(false);
    }
    let has_key = PLAN_KEYS.iter().any(|key| json.contains(key));
    let is_command = |text: &str| likeness(text) == Likeness::Sure && text.contains(' ');
    let strings = || json.split('"').skip(1).step_by(2);
    if stance == Stance::Output || !(has_key || strings().any(is_command)) {
        return Ok(true);
    }
    let region = Region {
        range: Span::new(0, excerpt.text.len()),
        dialect: Dialect::Json,
        options: builder.doc.options.clone(),
    };
    let inner = match region.read(&excerpt.text) {
        Ok(inner) => inner,
        Err(error) => {
            if has_key && !error.unrelated && strings().any(is_command) {
                let message = format!("This looks like a plan, but it was not checked: {}.", error.message);
                builder.plan.findings.push(Finding::new(
                    "unread-plan",
                    Severity::Warning,
                    Place::Input(block.lines[0]),
                    message,
                ));
            }
            return Ok(true);
        }
    };
    let runs = |step: &Step| {
        step.kind == StepKind::Shell && (is_command(&step.text) || has_key && likeness(&step.text) >= Likeness::Likely)
    };
    if !inner.steps.iter().any(runs) {
        return Ok(true);
    }
    builder.reject_markers(&block.lines)?;
    let (first, around) = (builder.plan.steps.len(), builder.tracks.set_aside());
    for step in inner.steps {
        let map = step.map.through(&excerpt.map, step.text.len());
        builder.push(Step { map, doubtful: stance == Stance::Unclear, ..step })?;
    }
    builder.tracks.resume(around);
    builder.sites.push(Site::Plan { block: span, steps: builder.plan.steps.len() - first, region, excerpt });
    Ok(true)
}
