//! What holds of the parser, and of quoting.

use crate::model::Span;
use crate::syntax::{self, Command, CommandKind, Part, PartKind, Pipeline, Quoting, Script, Visitor, Word};

/// Every span of the tree, or of the error, is a range of whole characters of `text`.
pub fn spans_lie_in(text: &str) {
    match syntax::parse(text) {
        Ok(script) => syntax::walk(&script, &mut Spans(text)),
        Err(error) => Spans(text).check(error.span),
    }
}

struct Spans<'a>(&'a str);

impl Spans<'_> {
    fn check(&self, span: Span) {
        assert!(self.0.get(span.start..span.end).is_some(), "a span lies outside the text: {span:?} of {:?}", self.0);
    }
}

impl Visitor for Spans<'_> {
    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.check(pipeline.span);
    }

    fn command(&mut self, command: &Command) {
        self.check(command.span);
        command.redirects.iter().for_each(|redirect| self.check(redirect.span));
    }

    fn word(&mut self, word: &Word) {
        self.check(word.span);
        word.parts.iter().for_each(|part| self.check(part.span));
    }

    fn escaped_substitution(&mut self, _: &Part, text: &str, script: &Script) {
        syntax::walk(script, &mut Spans(text));
    }
}

/// A value that is written into shell text reads back as one word, by our parser and by an independent one.
pub fn quoted_value_reads_back(value: &str) {
    if value.contains('\0') {
        return;
    }
    let quoted = syntax::quote(value);
    assert_eq!(only_word(&quoted).as_deref(), Some(value), "a quoted value changes");
    assert_eq!(shell_words::split(&quoted).ok(), Some(vec![value.to_owned()]), "a quoted value changes");
    for (quoting, open, close) in [(Quoting::Single, "'", "'"), (Quoting::Double, "\"", "\"")] {
        let written = syntax::escape_in(value, quoting).map(|escaped| format!("{open}{escaped}{close}"));
        assert_eq!(written.and_then(|text| only_word(&text)).as_deref(), Some(value), "an escaped value changes");
    }
}

/// The value of `text`, if it is one command of one literal word.
fn only_word(text: &str) -> Option<String> {
    let script = syntax::parse(text).ok()?;
    let [item] = &script.items[..] else { return None };
    let [pipeline] = &item.pipelines[..] else { return None };
    let [Command { kind: CommandKind::Simple { words, .. }, .. }] = &pipeline.stages[..] else { return None };
    let [word] = &words[..] else { return None };
    let literal = |part: &Part| match &part.kind {
        PartKind::Literal(text) => Some(text.to_string()),
        _ => None,
    };
    word.parts.iter().map(literal).collect()
}
