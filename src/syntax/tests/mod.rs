//! The parser's tests. Several ask real bash, which must be installed.

mod errors;
mod generate;
mod limits;
mod measure;
mod properties;
mod quoting;
mod reading;
pub mod shell;

use super::*;

/// The word with its quotes removed, and each expansion as its kind in angle brackets.
fn flat(word: &Word) -> String {
    let show = |part: &Part| match &part.kind {
        PartKind::Literal(text) => text.to_string(),
        PartKind::Parameter(parameter) => format!("<{}>", parameter.name),
        PartKind::Substitution(_) | PartKind::EscapedSubstitution { .. } => "<output>".into(),
        PartKind::ProcessSubstitution { .. } => "<pipe>".into(),
        PartKind::Arithmetic(_) => "<number>".into(),
        PartKind::Array(_) => "<array>".into(),
    };
    word.parts.iter().map(show).collect()
}

/// The words of every simple command in `script`, outer ones first.
fn commands(script: &Script) -> Vec<Vec<String>> {
    struct Collector(Vec<Vec<String>>);
    impl Visitor for Collector {
        fn command(&mut self, command: &Command) {
            if let CommandKind::Simple { words, .. } = &command.kind
                && !words.is_empty()
            {
                self.0.push(words.iter().map(flat).collect());
            }
        }
    }
    let mut collector = Collector(Vec::new());
    walk(script, &mut collector);
    collector.0
}
