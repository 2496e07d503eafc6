//! Commands that prepare the machine for a call, such as the install of its program.

use crate::interp::{Call, Trace};
use crate::model::{Edit, Effect, Place};
use crate::syntax::{Joiner, quote};

/// They stand at the step's top level, so they take none of the call's input and add nothing to its output.
pub fn run_first(trace: &Trace<'_>, call: &Call<'_>, commands: &[Vec<String>]) -> Option<Vec<Edit>> {
    let (Place::Step(step, _), Place::Step(outer_step, span)) =
        (call.place(), trace.wrappers(call).last().unwrap_or(call).place())
    else {
        return None;
    };
    let items = &trace.source(step).filter(|_| step == outer_step)?.script.items;
    let item = items.iter().rfind(|item| item.span.start <= span.start)?;
    let pipeline = item.pipelines.iter().rfind(|pipeline| pipeline.span.start <= span.start)?;
    // Nobody reads an install's output as data.
    let aside = if call.has_effect(Effect::Install) { "" } else { " >&2" };
    let line = |words: &Vec<String>| words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ") + aside;
    let chain = commands.iter().map(line).collect::<Vec<_>>().join(" && ");
    Some(vec![if item.background.is_some() || pipeline.joiner == Some(Joiner::Or) {
        Edit::insert(item.span.start, format!("{chain}; "))
    } else {
        Edit::insert(pipeline.span.start, format!("{chain} && "))
    }])
}
