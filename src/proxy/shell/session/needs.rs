//! What a command's text counts on from the commands before it.

use std::collections::BTreeSet;

use super::state::State;
use crate::model::Span;
use crate::model::value::is_identifier;
use crate::syntax::{self, Command, CommandKind, Part, PartKind, Script, Visitor, Word};

#[derive(Debug, Default)]
pub struct Needs {
    pub variables: BTreeSet<String>,
    /// What it sets for itself in a loop or with `read`, in whichever shell.
    pub assigned: BTreeSet<String>,
    /// The first words of its commands.
    pub commands: BTreeSet<String>,
    /// `?`, `_` or `PIPESTATUS`, where nothing of its own has set them yet.
    pub results: BTreeSet<String>,
    /// It waits for all jobs or lists them; it names one that must be its shell's own.
    pub all_jobs: bool,
    pub one_job: bool,
    /// The descriptors that it gives to `flock`.
    pub locks: Vec<u32>,
    /// Each `$!`.
    pub latest_job: Vec<Span>,
    /// Each `$$` that is part of a file's name, with the text around it.
    pub numbered_names: Vec<(Span, String)>,
    /// The first command that runs, and how many have been seen.
    first: Option<(Span, Option<String>)>,
    seen: usize,
    /// The ends of the function definition and of the backticks that are being walked.
    definition_end: usize,
    is_unplaced: bool,
}

impl Needs {
    pub fn of(script: &Script) -> Self {
        let mut needs = Self::default();
        syntax::walk(script, &mut needs);
        needs
    }

    /// Adds what the functions and aliases that it calls count on.
    pub fn through(mut self, state: &State) -> Self {
        let mut pending: Vec<String> = self.commands.iter().cloned().collect();
        while let Some(name) = pending.pop() {
            for text in state.definitions(&name).map(String::from_utf8_lossy) {
                let body = text.split_once("() \n").map_or(&*text, |(_, body)| body);
                let Ok(script) = syntax::parse(body) else { continue };
                let inner = Self::of(&script);
                if self.first.as_ref().is_some_and(|(_, first)| first.as_ref() == Some(&name)) {
                    self.results.extend(inner.results);
                }
                self.variables.extend(inner.variables);
                pending.extend(inner.commands.into_iter().filter(|command| self.commands.insert(command.clone())));
            }
        }
        self
    }

    fn arithmetic(&mut self, expression: &Word) {
        for part in &expression.parts {
            if let PartKind::Literal(text) = &part.kind {
                let names = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
                self.variables.extend(names.filter(|name| is_identifier(name)).map(str::to_owned));
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &[Word]) {
        let texts = || arguments.iter().filter_map(literal);
        match name {
            "wait" | "jobs" if texts().filter(|text| text.starts_with('-')).count() == arguments.len() => {
                self.all_jobs = true;
            }
            "wait" | "jobs" | "fg" | "bg" | "disown" => self.one_job = true,
            "read" => self.assigned.extend(texts().filter(|text| is_identifier(text))),
            "kill" => self.one_job |= texts().any(|text| text.starts_with('%')),
            "flock" => self.locks.extend(texts().next_back().and_then(|text| text.parse::<u32>().ok())),
            _ => {}
        }
        self.commands.insert(name.to_owned());
    }
}

impl Visitor for Needs {
    fn command(&mut self, command: &Command) {
        let name = match &command.kind {
            CommandKind::Simple { words, .. } => {
                let name = words.first().and_then(literal);
                name.iter().for_each(|name| self.call(name, &words[1..]));
                name
            }
            CommandKind::Arithmetic(expression) | CommandKind::ArithmeticFor { header: expression, .. } => {
                self.arithmetic(expression);
                None
            }
            CommandKind::Function { .. } => {
                self.definition_end = command.span.end;
                None
            }
            CommandKind::Test(_) => None,
            CommandKind::For { variable, .. } => return self.assigned.extend([variable.clone()]),
            _ => return,
        };
        self.seen += 1;
        self.first.get_or_insert((command.span, name));
    }

    fn word(&mut self, word: &Word) {
        for (index, part) in word.parts.iter().enumerate() {
            let parameter = match &part.kind {
                PartKind::Parameter(parameter) => parameter,
                PartKind::Arithmetic(expression) => {
                    self.arithmetic(expression);
                    continue;
                }
                _ => continue,
            };
            let is_in_first = self.first.as_ref().is_some_and(|(first, _)| part.span.start < first.end);
            let is_opening = (self.seen <= 1 || is_in_first) && part.span.start >= self.definition_end;
            let is_editable = !self.is_unplaced && parameter.operator.is_empty() && parameter.prefix.is_none();
            match parameter.name.as_str() {
                "?" | "_" | "PIPESTATUS" => self.results.extend(is_opening.then(|| parameter.name.clone())),
                "!" if is_editable => self.latest_job.push(part.span),
                "$" if is_editable => self.numbered_names.extend(name_around(word, index).map(|it| (part.span, it))),
                name if is_identifier(name) => drop(self.variables.insert(name.to_owned())),
                _ => {}
            }
        }
    }

    fn escaped_substitution(&mut self, _part: &Part, _text: &str, script: &Script) {
        let outer = std::mem::replace(&mut self.is_unplaced, true);
        syntax::walk(script, self);
        self.is_unplaced = outer;
    }
}

/// As in `job.$$`. A `$$` that stands alone, as in `/proc/$$` or `pid=$$`, means the process.
fn name_around(word: &Word, index: usize) -> Option<String> {
    let text = |index: Option<usize>| match word.parts.get(index?).map(|part| &part.kind)? {
        PartKind::Literal(text) => Some(text.as_str()),
        _ => None,
    };
    let is_outside = |letter: char| !letter.is_alphanumeric() && !"._-".contains(letter);
    let before = text(index.checked_sub(1)).and_then(|text| text.rsplit(is_outside).next()).unwrap_or_default();
    let after = text(Some(index + 1)).and_then(|text| text.split(is_outside).next()).unwrap_or_default();
    let name = format!("{before}$${after}");
    (!before.starts_with('-') && name != "$$" && name != "$$.").then_some(name)
}

/// The word's value, if it has no expansion.
pub fn literal(word: &Word) -> Option<String> {
    let texts = word.parts.iter().map(|part| match &part.kind {
        PartKind::Literal(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}
