//! A state as a check and a person see it.

use std::collections::BTreeSet;

use super::place::Place;
use super::state::{Content, Name, Piece, State};
use crate::interp::{Captured, CapturedValue};
use crate::model::Value;
use crate::model::value::{self, PROCESS};
use crate::proxy::audit::sha256;
use crate::proxy::audit_secrets::is_secret_name;
use crate::syntax::quote;

/// Of a longer value, a person is shown so many characters and a digest.
const LONGEST_SHOWN: usize = 400;

/// Bytes that are not UTF-8 name a file that no check could look at.
fn value_of(bytes: &[u8]) -> Value {
    str::from_utf8(bytes).map_or_else(|_| value::unknown(), Value::from_outside)
}

pub fn captured(state: &State, place: Option<&Place>) -> Captured {
    let mut captured = Captured {
        previous_directory: place.and_then(|place| place.previous.as_deref()).map(Value::from_outside),
        directory_stack: place.iter().flat_map(|place| &place.stack).rev().map(|it| Value::from_outside(it)).collect(),
        has_job: !state.jobs.is_empty(),
        ..Captured::default()
    };
    for (name, piece) in &state.changes {
        match (name, piece) {
            (Name::Variable(name), piece) => {
                let exported = state.attributes(name).contains('x');
                captured.variables.push((name.clone(), variable(state, piece.as_ref()), exported));
            }
            (Name::Function(name), Some(Piece::Function { definition, .. })) => {
                captured.functions.push((name.clone(), value_of(definition)));
            }
            (Name::Alias(name), Some(Piece::Text(text))) => captured.aliases.push((name.clone(), value_of(text))),
            (Name::Arguments, Some(Piece::Words(words))) => {
                captured.arguments = Some(words.iter().map(|word| value_of(word)).collect());
            }
            (Name::Option(name) | Name::Shopt(name), Some(Piece::Switch(true))) => captured.options.push(name.clone()),
            _ => {}
        }
    }
    captured
}

fn variable(state: &State, piece: Option<&Piece>) -> CapturedValue {
    let Some(Piece::Variable { attributes, content }) = piece else { return CapturedValue::Unset };
    let is_job = |text: &[u8]| state.jobs.iter().any(|job| job.id.to_string().as_bytes() == text && job.is_running());
    match content {
        _ if attributes.contains('n') => CapturedValue::Text(value::unknown()),
        Content::Nothing => CapturedValue::Unset,
        Content::Text(text) if is_job(text) => CapturedValue::Text(Value::assembled(PROCESS)),
        Content::Text(text) => CapturedValue::Text(value_of(text)),
        Content::Array(items) => {
            let values = items.iter().map(|(_, text)| value_of(text)).collect();
            let is_counted = |(index, (key, _)): (usize, &(Vec<u8>, Vec<u8>))| index.to_string().as_bytes() == key;
            let is_list = !attributes.contains('A') && items.iter().enumerate().all(is_counted);
            if is_list { CapturedValue::List(values) } else { CapturedValue::Table(values) }
        }
    }
}

/// What a program inherits. `None` is a variable that was unset.
pub fn environment(state: &State) -> Vec<(String, Option<String>)> {
    let variables = state.changes.iter().filter_map(|(name, piece)| match (name, piece) {
        (Name::Variable(name), Some(Piece::Variable { attributes, content: Content::Text(text) })) => {
            let is_seen = attributes.contains('x') || name == "PATH";
            Some((name.clone(), is_seen.then(|| String::from_utf8_lossy(text).into_owned())))
        }
        (Name::Variable(name), _) => Some((name.clone(), None)),
        _ => None,
    });
    variables.collect()
}

/// The values that must stay out of the audit log.
pub fn secrets(state: &State) -> Vec<String> {
    let values = state.pieces().filter_map(|entry| match entry {
        (Name::Variable(name), Piece::Variable { content: Content::Text(text), .. }) if is_secret_name(name) => {
            Some(String::from_utf8_lossy(text).into_owned())
        }
        _ => None,
    });
    values.collect()
}

/// A line for each piece that bears on a command which names these `variables` and `commands`.
pub fn for_approval(state: &State, variables: &BTreeSet<String>, commands: &BTreeSet<String>) -> Vec<String> {
    let lines = state.changes.iter().filter_map(|(name, piece)| {
        Some(match (name, piece) {
            (Name::Variable(name), None) => format!("unset {name}"),
            (Name::Variable(name), Some(Piece::Variable { attributes, content })) => {
                let is_exported = attributes.contains('x');
                let steers_shell = matches!(name.as_str(), "IFS" | "CDPATH" | "GLOBIGNORE" | "PATH");
                (is_exported || steers_shell || variables.contains(name)).then_some(())?;
                let text = match content {
                    Content::Nothing => String::new(),
                    Content::Text(text) => quote(&String::from_utf8_lossy(text)).into_owned(),
                    Content::Array(items) => format!("({})", words(items.iter().map(|(_, text)| text))),
                };
                let text = if is_secret_name(name) { format!("[hidden, {}]", digest(&text)) } else { text };
                format!("{}{name}={text}", if is_exported { "export " } else { "" })
            }
            (Name::Function(name), Some(Piece::Function { definition, .. })) if commands.contains(name) => {
                String::from_utf8_lossy(definition).split_whitespace().collect::<Vec<_>>().join(" ")
            }
            (Name::Alias(name), Some(Piece::Text(text))) if commands.contains(name) => {
                format!("alias {name}={}", quote(&String::from_utf8_lossy(text)))
            }
            (Name::Arguments, Some(Piece::Words(given))) => format!("set -- {}", words(given.iter())),
            (Name::Option(name), Some(Piece::Switch(on))) => format!("set {}o {name}", if *on { '-' } else { '+' }),
            (Name::Shopt(name), Some(Piece::Switch(on))) => format!("shopt -{} {name}", if *on { 's' } else { 'u' }),
            _ => return None,
        })
    });
    let shortened = |line: String| match line.char_indices().nth(LONGEST_SHOWN) {
        Some((end, _)) => format!("{}… [{}]", &line[..end], digest(&line)),
        None => line,
    };
    lines.map(shortened).collect()
}

fn words<'a>(words: impl Iterator<Item = &'a Vec<u8>>) -> String {
    words.map(|word| quote(&String::from_utf8_lossy(word)).into_owned()).collect::<Vec<_>>().join(" ")
}

/// An approval must not outlast a change of what it does not show.
fn digest(text: &str) -> String {
    sha256(text.as_bytes()).chars().take(16).collect()
}
