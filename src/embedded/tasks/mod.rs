//! The shell text that a task runner would run for a goal.

pub mod justfile;
pub mod makefile;
#[cfg(test)]
mod tests;

/// The most text that the variables of one file may expand to.
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// It holds `model::value::UNKNOWN` for what the file does not show.
    pub text: String,
    /// It depends on a condition, or on the age of a file.
    pub is_optional: bool,
}

/// The file expands to more than can be read.
#[derive(Debug, PartialEq, Eq)]
pub struct TooLarge;

/// `goals` and all that they need, each once and after its needs.
fn in_order(goals: Vec<String>, mut needs_of: impl FnMut(&str) -> Vec<String>) -> Vec<String> {
    let (mut seen, mut order) = (rustc_hash::FxHashSet::default(), Vec::new());
    let mut pending: Vec<(String, bool)> = goals.into_iter().rev().map(|goal| (goal, false)).collect();
    while let Some((goal, is_ready)) = pending.pop() {
        if is_ready {
            order.push(goal);
        } else if seen.insert(goal.clone()) {
            let needs = needs_of(&goal);
            pending.push((goal, true));
            pending.extend(needs.into_iter().rev().map(|need| (need, false)));
        }
    }
    order
}
