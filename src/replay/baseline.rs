//! Reads the score of a saved scorecard.

use std::io::Read;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::scorecard::SCHEMA;

#[derive(Deserialize)]
struct Saved {
    schema: Option<u64>,
    score: Option<f64>,
    gate: Option<IgnoredAny>,
    /// Fields of a record, which may have a `score` of its own.
    output: Option<IgnoredAny>,
    action_plan: Option<IgnoredAny>,
}

/// The score in a scorecard, or `None` if `file` is no scorecard, and so holds records.
pub fn saved_score(file: impl Read) -> Result<Option<f64>, String> {
    let Ok(saved) = Saved::deserialize(&mut serde_json::Deserializer::from_reader(file)) else { return Ok(None) };
    if saved.output.is_some() || saved.action_plan.is_some() || (saved.score.is_none() && saved.gate.is_none()) {
        return Ok(None);
    }
    match (saved.schema, saved.score) {
        (Some(schema), _) if schema != SCHEMA => Err(format!("its schema is {schema}; this planlint reads {SCHEMA}")),
        (_, Some(score)) if (0.0..=1.0).contains(&score) => Ok(Some(score)),
        _ => Err("it has no score from 0 to 1".to_owned()),
    }
}
