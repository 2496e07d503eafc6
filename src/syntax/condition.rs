//! The grammar of `[[ ]]`.

use smallvec::smallvec;

use super::lexer::{self, Operator};
use super::parser::{Parsed, Parser};
use super::word::{Context, literal};
use super::{Quoting, RedirectKind, Word};
use crate::model::Span;

const UNARY: [&str; 26] = [
    "-a", "-b", "-c", "-d", "-e", "-f", "-g", "-h", "-k", "-n", "-o", "-p", "-r", "-s", "-t", "-u", "-v", "-w", "-x",
    "-z", "-G", "-L", "-N", "-O", "-R", "-S",
];
const BINARY: [&str; 13] = ["=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

impl Parser<'_> {
    /// The words after the `[[` at `opener`.
    pub(super) fn condition(&mut self, opener: Span) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        self.terms(&mut words, opener)?;
        if self.eat_word("]]") { Ok(words) } else { self.unfinished("`]]`", opener) }
    }

    fn terms(&mut self, words: &mut Vec<Word>, opener: Span) -> Parsed<()> {
        loop {
            self.term(words, opener)?;
            self.skip_lines()?;
            if !(self.keep_operator(Operator::And, words) || self.keep_operator(Operator::Or, words)) {
                return Ok(());
            }
        }
    }

    fn term(&mut self, words: &mut Vec<Word>, opener: Span) -> Parsed<()> {
        self.skip_lines()?;
        while self.peek(lexer::spelled("!(")).is_none() && self.keep_word(&["!"], words).is_some() {
            self.skip_lines()?;
        }
        if self.rest().is_empty() {
            return self.unfinished("a test", opener);
        }
        if self.keep_operator(Operator::Open, words) {
            self.nested(|parser| parser.terms(words, opener))?;
            return if self.keep_operator(Operator::Close, words) { Ok(()) } else { self.unfinished("`)`", opener) };
        }
        if self.keep_word(&UNARY, words).is_some() {
            return self.operand(false, words, opener);
        }
        self.operand(false, words, opener)?;
        if let Some(operator) = self.keep_word(&BINARY, words) {
            return self.operand(operator == "=~", words, opener);
        }
        self.skip_gap();
        let [less, greater] = [RedirectKind::Read, RedirectKind::Write].map(Operator::Redirect);
        if self.peek(lexer::spelled(">|")).is_none()
            && (self.keep_operator(less, words) || self.keep_operator(greater, words))
        {
            return self.operand(false, words, opener);
        }
        let ends = matches!(self.peek(lexer::operator), Some(Operator::And | Operator::Or | Operator::Close));
        if ends || self.peek(lexer::bare("]]")).is_some() {
            return Ok(());
        }
        self.expected("a comparison or `]]`", opener)
    }

    fn operand(&mut self, regex: bool, words: &mut Vec<Word>, opener: Span) -> Parsed<()> {
        self.skip_gap();
        let starts = self.at_word() || (regex && self.rest().starts_with(['(', '|']));
        if !starts || self.peek(lexer::bare("]]")).is_some() || self.peek(lexer::descriptor).is_some() {
            return self.expected("an operand inside `[[ ]]`", opener);
        }
        words.push(self.word_in(if regex { Context::REGEX } else { Context::argument(false) })?);
        Ok(())
    }

    fn keep_operator(&mut self, wanted: Operator, words: &mut Vec<Word>) -> bool {
        self.skip_gap();
        let start = self.at;
        let found = self.eat_operator(wanted);
        words.extend(found.then(|| self.operator_word(start)));
        found
    }

    fn keep_word(&mut self, wanted: &[&'static str], words: &mut Vec<Word>) -> Option<&'static str> {
        self.skip_gap();
        let start = self.at;
        let found = self.take(|rest| lexer::bare_among(wanted, rest))?;
        words.push(self.operator_word(start));
        Some(found)
    }

    fn operator_word(&self, start: usize) -> Word {
        let span = self.since(start);
        Word { parts: smallvec![literal(lexer::without_continuations(self.source(span)), Quoting::None, span)], span }
    }
}
