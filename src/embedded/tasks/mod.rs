//! The shell text that a task runner would run for a goal.

pub mod justfile;
pub mod makefile;
#[cfg(test)]
mod tests;

use crate::model::Span;

/// The most text that the variables of one file may expand to.
const MOST_BYTES: usize = 4 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// It holds `model::value::UNKNOWN` for what the file does not show.
    pub text: String,
    /// It depends on a condition, or on the age of a file.
    pub is_optional: bool,
}

/// Every recipe of a file, as it is written there.
#[derive(Debug, Default)]
pub struct Recipes {
    pub all: Vec<Recipe>,
    /// The file may name a shell in place of `sh`: this one, or an unknown one.
    pub shell: Option<String>,
    /// Lines that the runner would reject, and so belong to no recipe.
    pub strays: Vec<Span>,
}

#[derive(Debug, Default)]
pub struct Recipe {
    pub lines: Vec<Written>,
    /// All its lines go to one shell.
    pub is_one_shell: bool,
    /// What reads it in place of the file's shell, as a `#!` line has it.
    pub interpreter: Option<String>,
}

/// One line of a recipe, with those that continue it.
#[derive(Debug)]
pub struct Written {
    /// Without its indentation.
    pub span: Span,
    /// The runner's own references in it, in order, each with what it stands for.
    pub references: Vec<(Span, String)>,
}

/// Why a file of tasks cannot be read whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    TooLarge,
    NotText,
    NotJson,
    TooManyPackages,
}

impl Unread {
    pub fn cause(self) -> &'static str {
        match self {
            Self::TooLarge => "the file of its tasks expands to too much text",
            Self::NotText => "the file of its tasks is over 256 KiB, or is not UTF-8",
            Self::NotJson => "the file of its tasks is not valid JSON",
            Self::TooManyPackages => "its workspace has too many packages",
        }
    }
}

/// Lines without their ends. One that ends in a backslash takes in the next.
fn logical_lines(text: &str) -> Vec<Span> {
    let (mut lines, mut at) = (Vec::<Span>::new(), 0);
    for line in text.split_inclusive('\n') {
        let end = at + line.trim_end_matches(['\r', '\n']).len();
        let goes_on = |last: &&mut Span| {
            let own = last.of(text).rsplit('\n').next().unwrap_or_default();
            own.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1
        };
        match lines.last_mut().filter(goes_on) {
            Some(last) => last.end = end,
            None => lines.push(Span::new(at, end)),
        }
        at += line.len();
    }
    lines
}

/// A logical line as one.
fn joined(line: &str) -> String {
    let mut lines = line.lines();
    let mut whole = lines.next().unwrap_or_default().to_owned();
    for next in lines {
        whole.pop();
        whole.extend([" ", next.trim_start()]);
    }
    whole
}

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
