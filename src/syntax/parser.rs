//! The parser's state, its limits and its errors. The grammar is in the sibling modules.

use std::cell::OnceCell;
use std::mem;

use rustc_hash::FxHashSet;

use super::document::Documents;
use super::lexer::{self, Balance, Lexed, Operator};
use super::{MAX_DEPTH, MAX_SIZE, ParseError, ParseErrorKind, Script};
use crate::model::Span;

/// The error is boxed to keep the frames of the descent small.
pub type Parsed<T> = Result<T, Box<ParseError>>;

/// Bytes that may be read a second time, beyond the length of the text.
const REREAD_ALLOWANCE: usize = 16 * 1024;
const LONGEST_QUOTED_TOKEN: usize = 24;

pub struct Parser<'a> {
    /// Ends where the stretch that is being read ends, so offsets hold for the whole text.
    pub text: &'a str,
    pub at: usize,
    pub depth: usize,
    pub size: usize,
    pub unit: Unit,
    /// Where the first of two possible readings has already failed.
    dead_ends: FxHashSet<usize>,
    /// How many more bytes may be read again after a dead end. This keeps the time linear.
    reread_budget: usize,
    whole_text: &'a str,
    mentions_extglob: OnceCell<bool>,
}

/// What a substitution does not share with the text around it.
#[derive(Default)]
pub struct Unit {
    pub documents: Documents,
    /// Whether a `)` ends this unit.
    pub parenthesized: bool,
}

pub fn error<T>(kind: ParseErrorKind, span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(ParseError { kind, span, message: message.into() }))
}

pub fn unverifiable<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    error(ParseErrorKind::Unverifiable, span, message)
}

/// For a fault in text that bash parses only when it expands it. bash runs what comes before the fault, and the rest
/// of the script too, so the text is neither rejected nor read.
pub fn deferred(mut error: Box<ParseError>, place: &str) -> Box<ParseError> {
    if matches!(error.kind, ParseErrorKind::Syntax | ParseErrorKind::Incomplete) {
        error.kind = ParseErrorKind::Unverifiable;
        error.message = format!("bash will find a syntax error {place} once it runs: {}", error.message);
    }
    error
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            depth: 0,
            size: 0,
            unit: Unit::default(),
            dead_ends: FxHashSet::default(),
            reread_budget: text.len().saturating_add(REREAD_ALLOWANCE),
            whole_text: text,
            mentions_extglob: OnceCell::new(),
        }
    }

    /// Reads all that is left.
    pub fn script(&mut self) -> Parsed<Script> {
        let mut script = self.list()?;
        if !self.rest().is_empty() {
            return self.unexpected();
        }
        self.read_documents()?;
        self.unit.documents.attach(&mut script);
        Ok(script)
    }

    /// Reads another text as a script that stands at the present depth.
    pub fn script_from(&mut self, text: &str) -> Parsed<Script> {
        let mut inner =
            Parser { depth: self.depth, size: self.size, reread_budget: self.reread_budget, ..Parser::new(text) };
        let script = inner.script();
        (self.size, self.reread_budget) = (inner.size, inner.reread_budget);
        script
    }

    pub fn rest(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn since(&self, start: usize) -> Span {
        Span::new(start, self.at)
    }

    pub fn source(&self, span: Span) -> &'a str {
        span.of(self.text)
    }

    pub fn peek<T>(&self, token: impl FnOnce(&'a str) -> Lexed<'a, T>) -> Option<T> {
        token(self.rest()).ok().map(|(_, found)| found)
    }

    pub fn take<T>(&mut self, token: impl FnOnce(&'a str) -> Lexed<'a, T>) -> Option<T> {
        let (rest, found) = token(self.rest()).ok()?;
        self.at = self.text.len() - rest.len();
        Some(found)
    }

    pub fn eat(&mut self, expected: &'static str) -> bool {
        self.take(lexer::spelled(expected)).is_some()
    }

    pub fn skip_gap(&mut self) {
        self.take(lexer::gap);
    }

    /// Skips to the next token, and takes it if it is `wanted`.
    pub fn eat_operator(&mut self, wanted: Operator) -> bool {
        self.skip_gap();
        self.peek(lexer::operator) == Some(wanted) && self.take(lexer::operator).is_some()
    }

    /// Skips to the next token, and takes it if it is the unquoted word `wanted`.
    pub fn eat_word(&mut self, wanted: &'static str) -> bool {
        self.skip_gap();
        self.take(lexer::bare(wanted)).is_some()
    }

    /// Skips blank lines, comments and the here-documents that follow them. True if there was a newline.
    pub fn skip_lines(&mut self) -> Parsed<bool> {
        let mut skipped = false;
        while self.eat_operator(Operator::Newline) {
            self.read_documents()?;
            skipped = true;
        }
        Ok(skipped)
    }

    pub fn at_word(&self) -> bool {
        self.peek(lexer::word_end).is_none()
    }

    pub fn may_enable_extglob(&self) -> bool {
        *self.mentions_extglob.get_or_init(|| self.whole_text.contains("extglob"))
    }

    /// Accounts for something that is added to the tree.
    pub fn grow(&mut self, size: usize) -> Parsed<()> {
        self.size += size;
        if self.size > MAX_SIZE {
            return error(ParseErrorKind::Limit, self.next_token(), "the text has too many commands and words");
        }
        Ok(())
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            let message = format!("commands and expansions are nested more than {MAX_DEPTH} levels deep");
            return error(ParseErrorKind::Limit, self.next_token(), message);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` on `span` alone, and then goes on from where it was.
    pub fn within<T>(&mut self, span: Span, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let outer = (self.text, self.at, mem::take(&mut self.unit));
        (self.text, self.at) = (self.source(Span::new(0, span.end)), span.start);
        let result = read(self);
        (self.text, self.at, self.unit) = outer;
        result
    }

    /// Runs `read` just inside a bracket whose partner bash finds by counting, so that it meets faults only later.
    pub fn counted<T>(&mut self, open: char, close: char, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let inside = self.rest();
        read(self).map_err(|error| match lexer::balance(inside, open, close) {
            Balance::Closes => deferred(error, "between these brackets"),
            Balance::Even | Balance::Open => error,
        })
    }

    /// Tries a reading that may turn out not to apply, in which case nothing is taken.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<Option<T>>) -> Parsed<Option<T>> {
        let start = self.at;
        if self.dead_ends.contains(&start) {
            return Ok(None);
        }
        let found = read(self)?;
        if found.is_none() {
            let wasted = self.since(start);
            let Some(left) = self.reread_budget.checked_sub(wasted.len()) else {
                return error(ParseErrorKind::Limit, wasted, "too many ambiguous brackets are nested here");
            };
            self.reread_budget = left;
            self.dead_ends.insert(start);
            self.at = start;
        }
        Ok(found)
    }

    fn next_token(&self) -> Span {
        let rest = self.rest();
        let length = match lexer::operator(rest) {
            Ok((after, _)) => rest.len() - after.len(),
            Err(_) => {
                let word = rest.chars().enumerate().take_while(|&(n, c)| n == 0 || !lexer::is_metacharacter(c));
                word.take(LONGEST_QUOTED_TOKEN).map(|(_, c)| c.len_utf8()).sum()
            }
        };
        Span::new(self.at, self.at + length)
    }

    fn describe_next_token(&self) -> String {
        match self.source(self.next_token()) {
            "" => "the end of the text".into(),
            "\n" => "the end of the line".into(),
            token => format!("`{}`", token.replace('\r', "\\r")),
        }
    }

    pub fn unexpected<T>(&self) -> Parsed<T> {
        error(ParseErrorKind::Syntax, self.next_token(), format!("unexpected {}", self.describe_next_token()))
    }

    /// `wanted` must come next, on this line, because of what stands at `cause`.
    pub fn expected<T>(&self, wanted: &str, cause: Span) -> Parsed<T> {
        let token = self.next_token();
        let span = if matches!(self.source(token), "" | "\n") { cause } else { token };
        error(ParseErrorKind::Syntax, span, format!("expected {wanted}, but found {}", self.describe_next_token()))
    }

    /// `wanted` must come next, on this line or a later one, because of what stands at `opener`.
    pub fn unfinished<T>(&self, wanted: &str, opener: Span) -> Parsed<T> {
        if !self.rest().is_empty() {
            return self.expected(wanted, opener);
        }
        let message =
            format!("`{}` needs {wanted}, but the text ends", lexer::without_continuations(self.source(opener)));
        error(ParseErrorKind::Incomplete, opener, message)
    }
}

/// A quote or bracket at `opener` has no partner.
pub fn unclosed<T>(what: &str, opener: Span) -> Parsed<T> {
    error(ParseErrorKind::Incomplete, opener, format!("this {what} is never closed"))
}
