//! The plan's `env`: text that stands in for `{KEY}`.

use std::collections::HashMap;

use crate::input::error::MAX_INPUT_BYTES;
use crate::model::{Span, TextMap};

/// The bytes that substitution may write for one input, over all its passes.
pub const MAX_SUBSTITUTED_BYTES: usize = 4 * MAX_INPUT_BYTES;
/// What one replacement costs besides its text: it is searched for, and its place is kept.
const PLACE_BYTES: usize = 128;

/// Substitution went past its budget.
#[derive(Debug)]
pub struct TooLarge;

#[derive(Debug, Default)]
pub struct Substitutions {
    pairs: Vec<(String, String)>,
    positions: HashMap<String, usize>,
}

pub fn is_identifier(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Each innermost `{...}` in `text`, with what stands between the braces.
fn braces(text: &str) -> impl Iterator<Item = (Span, &str)> {
    text.match_indices('{').filter_map(move |(start, _)| {
        let rest = text.get(start + 1..)?;
        let (name, after) = rest.split_at_checked(rest.find(['{', '}'])?)?;
        after.starts_with('}').then_some((Span::new(start, start + name.len() + 2), name))
    })
}

impl Substitutions {
    pub fn new(pairs: Vec<(String, String)>) -> Self {
        let positions = pairs.iter().enumerate().map(|(index, (key, _))| (key.clone(), index)).collect();
        Self { pairs, positions }
    }

    /// The pairs that are substituted.
    pub fn usable(&self) -> impl Iterator<Item = &(String, String)> {
        self.pairs.iter().filter(|(key, _)| is_identifier(key))
    }

    /// Each `{KEY}` in `text` that is substituted.
    pub fn placeholders<'t>(&self, text: &'t str) -> impl Iterator<Item = (Span, &'t str)> {
        braces(text).filter(|(_, name)| is_identifier(name) && self.positions.contains_key(*name))
    }

    /// The first `{KEY}` in `text` whose key is no identifier: one runner replaces it, and another leaves it.
    pub fn doubtful_placeholder(&self, text: &str) -> Option<Span> {
        braces(text).find(|(_, name)| !is_identifier(name) && self.positions.contains_key(*name)).map(|(span, _)| span)
    }

    /// Replaces one key after another, so a value may hold the placeholder of a later key.
    /// Gives the result and its map to `template`, or `None` when there is nothing to replace.
    pub fn expand(&self, template: &str, budget: &mut usize) -> Result<Option<(String, TextMap)>, TooLarge> {
        let mut expanded: Option<(String, TextMap)> = None;
        let mut first_key = 0;
        loop {
            let text = expanded.as_ref().map_or(template, |(text, _)| text);
            let present = self.placeholders(text).filter_map(|(_, name)| self.positions.get(name).copied());
            let next = present.filter(|&index| index >= first_key).min();
            let Some((index, (key, value))) = next.and_then(|index| Some((index, self.pairs.get(index)?))) else {
                return Ok(expanded);
            };
            let (replaced, map) = replace(text, key, value, budget)?;
            let map =
                expanded.as_ref().map_or_else(|| map.clone(), |(_, earlier)| map.through(earlier, replaced.len()));
            expanded = Some((replaced, map));
            first_key = index + 1;
        }
    }
}

fn replace(text: &str, key: &str, value: &str, budget: &mut usize) -> Result<(String, TextMap), TooLarge> {
    *budget = budget.checked_sub(text.len()).ok_or(TooLarge)?;
    let (mut replaced, mut map, mut copied) = (String::new(), TextMap::starting_at(0), 0);
    for (span, _) in braces(text).filter(|(_, name)| *name == key) {
        *budget = budget
            .checked_sub(value.len() + PLACE_BYTES)
            .filter(|_| replaced.len() <= MAX_INPUT_BYTES)
            .ok_or(TooLarge)?;
        replaced.push_str(Span::new(copied, span.start).of(text));
        replaced.push_str(value);
        map.anchor(replaced.len(), span.end);
        copied = span.end;
    }
    replaced.push_str(Span::new(copied, text.len()).of(text));
    Ok((replaced, map))
}
