mod data;
mod findings;
mod mangled;
mod model;
mod text;
mod write;

use super::*;
use crate::model::Kept;

fn read_with(text: &str, path: &str, settings: &Settings) -> Input {
    Input::read(text.as_bytes(), path, settings).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn read(text: &str) -> Input {
    read_with(text, "-", &Settings::default())
}

fn texts(input: &Input) -> Vec<&str> {
    input.plan.steps.iter().map(|step| step.text.as_str()).collect()
}

#[track_caller]
fn assert_steps(text: &str, expected: &[&str]) {
    assert_eq!(texts(&read(text)), expected, "{text}");
}

#[track_caller]
fn assert_invalid(text: &str, cause: &str) -> InputError {
    match Input::read(text.as_bytes(), "-", &Settings::default()) {
        Ok(input) => panic!("read as {:?}: {text}", texts(&input)),
        Err(error) => {
            assert!(error.message.contains(cause) && error.position.is_some(), "{error}\n{text}");
            error
        }
    }
}

/// What the input shows where `word` of the first step that has it is underlined.
fn underlined<'a>(input: &'a Input, word: &str) -> &'a str {
    let step = input.plan.steps.iter().find(|step| step.text.contains(word)).unwrap();
    let at = step.text.find(word).unwrap();
    step.map.span(Span::new(at, at + word.len())).of(&input.text)
}

/// Revisions that replace `old` with `new` once in each step, and drop a step that is left blank.
fn replacing(input: &Input, old: &str, new: &str) -> Vec<Revision> {
    let revise = |(index, step): (usize, &Step)| {
        let (at, length, new) = step.text.find(old).map_or((0, 0, ""), |at| (at, old.len(), new));
        let kept = vec![
            Kept { at: 0, step: index, from: Span::new(0, at) },
            Kept { at: at + new.len(), step: index, from: Span::new(at + length, step.text.len()) },
        ];
        Revision { text: step.text.replacen(old, new, 1), origins: vec![index], kept }
    };
    input.plan.steps.iter().enumerate().map(revise).filter(|revision| !revision.text.is_empty()).collect()
}

fn written(input: &Input, revisions: &[Revision]) -> String {
    let edits = input.edits(revisions).unwrap_or_else(|error| panic!("{error}\n{}", input.text));
    String::from_utf8(input.rewritten(&edits)).unwrap()
}

fn repaired(text: &str, old: &str, new: &str) -> String {
    let input = read(text);
    written(&input, &replacing(&input, old, new))
}
