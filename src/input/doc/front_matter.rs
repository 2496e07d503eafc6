//! What a doc says of itself at its top: who it is for, and which system.

use clap::ValueEnum;

use super::outline::{lines, tail, trimmed};
use crate::input::data::{pasted, yaml};
use crate::input::error::{Fault, Result, cite};
use crate::model::{Executor, Plan, Span};

/// Sets the executor and target of `plan`, and gives the offset of the doc's body.
pub fn read(text: &str, plan: &mut Plan) -> Result<usize> {
    let mut lines = lines(text, Span::new(0, text.len())).peekable();
    let Some(opening) = lines.next_if(|line| line.of(text).trim_end() == "---") else {
        // The field list that opens a reStructuredText file.
        for line in lines.take_while(|line| line.of(text).starts_with(':')) {
            if let Some((key, value)) = line.of(text).strip_prefix(":planlint-").and_then(|rest| rest.split_once(':')) {
                let value = trimmed(text, tail(line, value));
                set(plan, key, value.of(text), value.start)?;
            }
        }
        return Ok(0);
    };
    let Some(closing) = lines.find(|line| matches!(line.of(text).trim_end(), "---" | "...")) else { return Ok(0) };
    let range = Span::new(opening.end, closing.start);
    let is_ours = range.of(text).lines().any(|line| line.starts_with("planlint:"));
    let documents = match yaml::documents(text, range) {
        Err(fault) if is_ours => return Err(fault),
        documents => documents.unwrap_or_default(),
    };
    // Without keys, these were two rules with the doc's own text between them.
    let Some(matter) = documents.first().filter(|matter| matter.is_map() && !range.of(text).contains("\n```")) else {
        return Ok(0);
    };
    if is_ours {
        pasted::reject_disguised_keys(matter)?;
    }
    for key in ["executor", "target"] {
        // At the top level, these keys may be another tool's.
        if let Some(value) = matter.string_at(key) {
            set(plan, key, value, 0).ok();
        }
    }
    if let Some(own) = matter.get("planlint") {
        if !own.is_map() {
            return Err(Fault::new(
                own.span.start,
                "`planlint` takes the keys `executor` and `target`, as in `planlint: {executor: human}`",
            ));
        }
        for entry in own.entries() {
            set(plan, &entry.key, entry.node.scalar().unwrap_or_default(), entry.node.span.start)?;
        }
    }
    Ok(closing.end)
}

fn set(plan: &mut Plan, key: &str, value: &str, at: usize) -> Result<()> {
    match key {
        "executor" => {
            let message =
                |_| format!("{} is not an executor: use stateless, aoss, cwd, persistent or human", cite(value));
            plan.executor = Some(Executor::from_str(value, true).map_err(|error| Fault::new(at, message(error)))?);
        }
        "target" => plan.target = Some(value.parse().map_err(|error| Fault::new(at, format!("{error}")))?),
        _ => return Err(Fault::new(at, format!("a doc can set `executor` and `target`, but not {}", cite(key)))),
    }
    Ok(())
}
