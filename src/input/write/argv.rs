//! Writes a repaired command back as a list of words.

use super::embedded;
use super::slot::{Argv, OPERATORS};
use crate::input::data::json;
use crate::model::{Edit, Span};
use crate::syntax::{self, CommandKind, PartKind, Quoting, Word};

/// The argv that does what `command` does: its own words, or `bash -c` where it needs a shell.
pub fn words(command: &str) -> Vec<String> {
    plain_words(command).unwrap_or_else(|| ["bash", "-c", command].map(str::to_owned).to_vec())
}

pub fn plain_words(command: &str) -> Option<Vec<String>> {
    shell_words::split(command).ok().filter(|_| needs_no_shell(command))
}

/// The words and `OPERATORS` of `command`, if it is nothing else.
pub fn pipeline(command: &str) -> Option<Vec<String>> {
    let words = shell_words::split(command).ok()?;
    let script = syntax::parse(command).ok()?;
    let stages = &script.items.first()?.pipelines.first()?.stages;
    let is_program = |stage: &syntax::Command| matches!(&stage.kind, CommandKind::Simple { assignments, .. } if assignments.is_empty());
    (stages.iter().all(is_program) && join(&words, true) == command).then_some(words)
}

pub fn join(words: &[String], has_operators: bool) -> String {
    let is_operator = |word: &str| has_operators && OPERATORS.contains(&word);
    words
        .iter()
        .map(|word| if is_operator(word) { word.into() } else { syntax::quote(word) })
        .collect::<Vec<_>>()
        .join(" ")
}

fn needs_no_shell(command: &str) -> bool {
    let Ok(script) = syntax::parse(command) else { return false };
    let [item] = script.items.as_slice() else { return false };
    let [pipeline] = item.pipelines.as_slice() else { return false };
    let [stage] = pipeline.stages.as_slice() else { return false };
    let CommandKind::Simple { assignments, words } = &stage.kind else { return false };
    let is_bare = item.background.is_none() && pipeline.span == stage.span && stage.redirects.is_empty();
    is_bare && assignments.is_empty() && words.iter().all(is_literal)
}

fn is_literal(word: &Word) -> bool {
    word.parts.iter().all(|part| match (&part.kind, part.quoting) {
        (PartKind::Literal(text), Quoting::None) => !text.contains(['*', '?', '[', '{']) && !text.starts_with('~'),
        (PartKind::Literal(_), quoting) => quoting != Quoting::AnsiC,
        _ => false,
    })
}

/// The edits of `input` that make `written` hold `words`. Words that stay keep their spelling.
pub fn edits(input: &str, written: &Argv, words: &[String], depth: u8) -> Vec<Edit> {
    let quoted = |word: &str| embedded(json::quote(word), depth);
    let (mut edits, mut words) = (Vec::new(), words);
    if let (Some(span), Some((program, arguments))) = (written.program, words.split_first()) {
        edits.push(Edit::replace(span, quoted(program)));
        words = arguments;
    }
    let spellings: std::collections::HashMap<_, _> = written.items.iter().map(|(span, word)| (word, span)).collect();
    let spelled =
        words.iter().map(|word| spellings.get(word).map_or_else(|| quoted(word), |span| span.of(input).into()));
    let items = written.items.first().zip(written.items.last()).map(|((first, _), (last, _))| first.to(*last));
    let text = spelled.collect::<Vec<_>>().join(&embedded(written.separator.clone(), depth));
    edits.push(Edit::replace(items.unwrap_or(Span::at(written.list.start + 1)), text));
    edits
}
