//! Redirects.

use smallvec::smallvec;

use super::lexer::{self, Operator};
use super::parser::{Parsed, Parser, unverifiable};
use super::word::{has_literal, literal};
use super::{Descriptor, Quoting, Redirect, RedirectKind, Word};
use crate::model::Span;

impl Parser<'_> {
    /// The redirect that starts here, if one does.
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        if !self.rest().starts_with(|c| matches!(c, '0'..='9' | '{' | '<' | '>' | '&')) {
            return Ok(None);
        }
        let start = self.at;
        let descriptor = self.take(lexer::descriptor).unwrap_or(Descriptor::Default);
        self.skip_gap();
        let (kind, target) = match self.take(lexer::operator) {
            Some(Operator::Redirect(kind)) => (kind, self.redirect_target(kind, self.since(start))?),
            Some(Operator::Document { strip_tabs }) => {
                let delimiter = self.required_word("the here-document's end word", self.since(start))?;
                self.expect_document(start, &delimiter, strip_tabs)?;
                (RedirectKind::HereDocument { terminated: false }, Word::default())
            }
            _ => {
                self.at = start;
                return Ok(None);
            }
        };
        Ok(Some(Redirect { descriptor, kind, target, span: self.since(start) }))
    }

    fn redirect_target(&mut self, kind: RedirectKind, operator: Span) -> Parsed<Word> {
        self.skip_gap();
        let start = self.at;
        let duplicates = matches!(kind, RedirectKind::DuplicateIn | RedirectKind::DuplicateOut);
        // The dash of `>&-` is a token of its own, whatever touches it.
        if duplicates && self.eat("-") {
            let span = self.since(start);
            return Ok(Word { parts: smallvec![literal("-", Quoting::None, span)], span });
        }
        let target = if duplicates && matches!(self.peek(lexer::descriptor), Some(Descriptor::Number(_))) {
            self.word()?
        } else {
            self.required_word("a word after the redirect", operator)?
        };
        if kind == RedirectKind::DuplicateOut && has_literal(&target.parts, &['$', '`', '(']) {
            return unverifiable(target.span, "bash expands the word after `>&` twice, which may run a command");
        }
        Ok(target)
    }
}
