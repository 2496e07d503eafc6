//! Words: literal text, quotes, patterns and arrays.

use ecow::EcoString;
use nom::Parser as _;
use smallvec::smallvec;

use super::lexer::{self, Operator};
use super::parser::{Parsed, Parser, deferred, unclosed, unverifiable};
use super::{Part, PartKind, Parts, Quoting, Word, escapes};
use crate::model::Span;

/// What ends a stretch of a word. The end itself is left for the caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// A metacharacter. With `arrays`, `name=(` opens an array.
    Word { arrays: bool },
    /// The same, but `(` and `|` are part of the word.
    Regex,
    /// The bracket that pairs with one already taken.
    Bracket { open: char, close: char },
    /// The first `}`.
    Brace,
    /// A `"`. The string is `inner` if it stands where bash takes such quotes out before it expands.
    Quote { inner: bool },
    /// The end of the text. Quotes are ordinary characters.
    End { strip_tabs: bool },
}

pub const PARENTHESIS: Stop = Stop::Bracket { open: '(', close: ')' };
pub const SQUARE_BRACKET: Stop = Stop::Bracket { open: '[', close: ']' };

#[derive(Clone, Copy)]
pub struct Context {
    pub stop: Stop,
    /// Given to the parts that have no quotes of their own.
    pub quoting: Quoting,
    /// bash expands the stretch as if it stood in double quotes, so single quotes protect nothing.
    pub weak: bool,
}

impl Context {
    pub const REGEX: Self = Self::unquoted(Stop::Regex);

    const fn unquoted(stop: Stop) -> Self {
        Self { stop, quoting: Quoting::None, weak: false }
    }

    pub const fn argument(arrays: bool) -> Self {
        Self::unquoted(Stop::Word { arrays })
    }

    pub const fn document(strip_tabs: bool) -> Self {
        Self { stop: Stop::End { strip_tabs }, quoting: Quoting::Document, weak: true }
    }

    pub const fn arithmetic(stop: Stop) -> Self {
        Self { stop, quoting: Quoting::None, weak: true }
    }

    /// Whether quotes open a string here.
    pub const fn has_quotes(self) -> bool {
        !matches!(self.stop, Stop::Quote { .. } | Stop::End { .. })
    }

    /// `text` up to the first character that may be more than literal text.
    fn literal_start(self, text: &str) -> &str {
        match self.stop {
            Stop::Word { .. } | Stop::Regex => before(text, |c| matches!(c, '\'' | '"') || lexer::is_metacharacter(c)),
            Stop::Bracket { open, close } => {
                before(text, |c| matches!(c, '\'' | '"' | '<' | '>') || c == open || c == close)
            }
            Stop::Brace => before(text, |c| matches!(c, '\'' | '"' | '<' | '>' | '}')),
            Stop::Quote { .. } => before(text, |c| c == '"'),
            Stop::End { strip_tabs } => before(text, |c| strip_tabs && c == '\n'),
        }
    }
}

/// `text` up to an escape, an expansion or a `stop`. All of these are ASCII, so bytes will do.
fn before(text: &str, stop: impl Fn(char) -> bool) -> &str {
    let end = text.bytes().position(|byte| matches!(byte, b'\\' | b'$' | b'`') || stop(byte.into()));
    text.get(..end.unwrap_or(text.len())).unwrap_or_default()
}

pub fn literal(text: impl Into<EcoString>, quoting: Quoting, span: Span) -> Part {
    Part { kind: PartKind::Literal(text.into()), quoting, span }
}

/// Adds `text`, which stands in the source at `start`, as part of the run before it if there is one.
pub fn push_verbatim(parts: &mut Parts, text: &str, quoting: Quoting, start: usize) {
    let end = start + text.len();
    match parts.last_mut() {
        _ if text.is_empty() => {}
        Some(Part { kind: PartKind::Literal(run), quoting: last, span })
            if *last == quoting && span.end == start && span.len() == run.len() =>
        {
            run.push_str(text);
            span.end = end;
        }
        _ => parts.push(literal(text, quoting, Span::new(start, end))),
    }
}

/// Whether one of `signs` is in the literal text, counting that of parameters' operands.
pub fn has_literal(parts: &[Part], signs: &[char]) -> bool {
    parts.iter().any(|part| match &part.kind {
        PartKind::Literal(text) => text.contains(signs),
        PartKind::Parameter(parameter) => {
            !parameter.operator.starts_with(['#', '%']) && has_literal(&parameter.operand.parts, signs)
        }
        _ => false,
    })
}

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.word_in(Context::argument(false))
    }

    /// The next token, which must be a word because of what stands at `cause`.
    pub(super) fn required_word(&mut self, wanted: &str, cause: Span) -> Parsed<Word> {
        self.skip_gap();
        if self.at_word() && self.peek(lexer::descriptor).is_none() {
            self.word()
        } else {
            self.expected(wanted, cause)
        }
    }

    pub(super) fn word_in(&mut self, context: Context) -> Parsed<Word> {
        self.finish_word(self.at, Parts::new(), context)
    }

    /// The word here, if it is `lexer::plain_text`. Before the name, one with `=` or `[` may be an assignment.
    pub(super) fn plain_word(&mut self, is_argument: bool) -> Parsed<Option<Word>> {
        let Some(text) = lexer::plain_text(self.rest()).filter(|text| is_argument || !text.contains(['=', '['])) else {
            return Ok(None);
        };
        self.grow(1)?;
        let span = Span::new(self.at, self.at + text.len());
        self.at = span.end;
        Ok(Some(Word { parts: smallvec![literal(text, Quoting::None, span)], span }))
    }

    fn finish_word(&mut self, start: usize, mut parts: Parts, context: Context) -> Parsed<Word> {
        self.parts(&mut parts, context)?;
        let span = self.since(start);
        if self.rest().starts_with(['<', '>'])
            && self.source(span).starts_with('{')
            && self.source(span).ends_with("]}")
        {
            return unverifiable(span, "an array element as a redirect's descriptor is not read");
        }
        Ok(Word { parts, span })
    }

    /// A command's first word. Where an assignment could stand, bash takes `name[a b]` whole.
    pub(super) fn command_name(&mut self, subscripts: bool) -> Parsed<Word> {
        let start = self.at;
        let mut parts = Parts::new();
        if subscripts && self.peek(|rest| (lexer::name, lexer::spelled("[")).parse(rest)).is_some() {
            let name = self.take(lexer::name).unwrap_or_default();
            parts.push(literal(lexer::without_continuations(name), Quoting::None, self.since(start)));
            self.bracketed(&mut parts, '[', ']')?;
        }
        self.finish_word(start, parts, Context::argument(false))
    }

    /// What follows the `=` of an assignment.
    pub(super) fn assigned_value(&mut self, arrays: bool) -> Parsed<Word> {
        let start = self.at;
        let mut parts = Parts::new();
        if arrays && self.peek(lexer::spelled("(")).is_some() {
            parts.push(self.nested(Self::array)?);
        }
        self.finish_word(start, parts, Context::argument(false))
    }

    /// Reads up to the context's stop, or to the end of the text.
    pub(super) fn parts(&mut self, parts: &mut Parts, context: Context) -> Parsed<()> {
        let word_start = self.at;
        let mut brackets = 0_usize;
        loop {
            self.grow(1)?;
            let start = self.at;
            let run = context.literal_start(self.rest());
            self.at += run.len();
            push_verbatim(parts, run, context.quoting, start);
            let Some(next) = self.rest().chars().next() else { return Ok(()) };
            match (next, context.stop) {
                ('\\', _) => self.backslash(parts, context),
                ('$', _) => self.dollar(parts, context)?,
                ('`', _) => parts.push(self.backticks(context)?),
                ('"', Stop::Quote { .. }) | ('}', _) => return Ok(()),
                ('"', _) => self.double_quotes(parts, context)?,
                ('\'', _) => self.single_quotes(parts, context)?,
                ('<' | '>', _) if self.at_process_substitution(context) => {
                    parts.push(self.process_substitution(context)?)
                }
                ('(', Stop::Word { arrays: true })
                    if !self.follows_pattern_sign(parts) && self.follows_assignment(word_start) =>
                {
                    parts.push(self.nested(Self::array)?);
                }
                ('(', Stop::Word { .. }) if !self.follows_pattern_sign(parts) => return Ok(()),
                ('(', Stop::Word { .. } | Stop::Regex) => self.bracketed(parts, '(', ')')?,
                ('|', Stop::Regex) => self.keep_character(parts, context.quoting),
                (_, Stop::Word { .. } | Stop::Regex) => return Ok(()),
                (_, Stop::Bracket { close, .. }) if next == close && brackets == 0 => return Ok(()),
                (_, Stop::Bracket { open, close }) => {
                    brackets = brackets + usize::from(next == open) - usize::from(next == close);
                    self.keep_character(parts, context.quoting);
                }
                _ => {
                    self.keep_character(parts, context.quoting);
                    if next == '\n' {
                        self.skip_tabs();
                    }
                }
            }
        }
    }

    pub(super) fn keep_character(&mut self, parts: &mut Parts, quoting: Quoting) {
        let start = self.at;
        self.at += self.rest().chars().next().map_or(0, char::len_utf8);
        push_verbatim(parts, self.source(self.since(start)), quoting, start);
    }

    pub(super) fn skip_continuations(&mut self) {
        self.at = self.text.len() - lexer::skip_continuations(self.rest()).len();
    }

    fn follows_assignment(&self, word_start: usize) -> bool {
        let before = lexer::without_continuations(self.source(self.since(word_start)));
        before.ends_with('=') && matches!(lexer::assignment_head(&before), Ok(("", ())))
    }

    /// Whether a `(` here opens an extended pattern, as in `@(a|b)`.
    fn follows_pattern_sign(&self, parts: &[Part]) -> bool {
        let is_sign = |part: &Part| self.source(part.span).ends_with(['?', '*', '+', '@', '!']);
        parts.last().is_some_and(|part| part.quoting == Quoting::None && is_sign(part))
    }

    /// A pair of brackets and all between them, as part of a word.
    fn bracketed(&mut self, parts: &mut Parts, open: char, close: char) -> Parsed<()> {
        self.skip_continuations();
        let opener = Span::new(self.at, self.at + 1);
        self.keep_character(parts, Quoting::None);
        self.counted(open, close, |parser| {
            parser.parts(parts, Context::unquoted(Stop::Bracket { open, close }))?;
            if parser.rest().is_empty() { unclosed(&format!("`{open}`"), opener) } else { Ok(()) }
        })?;
        self.keep_character(parts, Quoting::None);
        Ok(())
    }

    fn backslash(&mut self, parts: &mut Parts, context: Context) {
        let start = self.at;
        let Some(next) = self.rest().chars().nth(1) else {
            let quoting = if context.weak { context.quoting } else { Quoting::Escaped };
            return self.keep_character(parts, quoting);
        };
        self.at += 1 + next.len_utf8();
        let span = self.since(start);
        let is_escape = match next {
            '\n' => return,
            '$' | '`' | '\\' => true,
            '"' => !matches!(context.stop, Stop::End { .. }),
            '}' if context.stop == Stop::Brace => true,
            _ => !context.weak,
        };
        let quoting = if context.weak && context.quoting != Quoting::None { context.quoting } else { Quoting::Escaped };
        if is_escape {
            parts.push(literal(next, quoting, span));
        } else {
            push_verbatim(parts, self.source(span), quoting, start);
        }
    }

    pub(super) fn double_quotes(&mut self, parts: &mut Parts, outer: Context) -> Parsed<()> {
        let opener = Span::new(self.at, self.at + 1);
        self.at = opener.end;
        let before = parts.len();
        self.parts(parts, Context { stop: Stop::Quote { inner: outer.weak }, quoting: Quoting::Double, weak: true })?;
        if parts.len() == before {
            parts.push(literal("", Quoting::Double, Span::at(self.at)));
        }
        if self.eat("\"") { Ok(()) } else { unclosed("double quote", opener) }
    }

    fn single_quotes(&mut self, parts: &mut Parts, context: Context) -> Parsed<()> {
        let opener = Span::new(self.at, self.at + 1);
        let Some((text, _)) = self.rest().get(1..).and_then(|rest| rest.split_once('\'')) else {
            return unclosed("single quote", opener);
        };
        let inside = Span::new(opener.end, opener.end + text.len());
        self.at = inside.end + 1;
        if !context.weak {
            parts.push(literal(text, Quoting::Single, inside));
            return Ok(());
        }
        // The quotes decide where the word ends, but stay in its value, and what is between them is expanded.
        if text.contains(['$', '`']) && text.contains(['"', '\\']) || text.ends_with(['\\', '$']) {
            return unverifiable(self.since(opener.start), "single quotes do not protect this text here");
        }
        let context = Context { stop: Stop::End { strip_tabs: false }, ..context };
        push_verbatim(parts, "'", context.quoting, opener.start);
        self.within(inside, |parser| parser.parts(parts, context))
            .map_err(|error| deferred(error, "between these quotes, which protect nothing here,"))?;
        push_verbatim(parts, "'", context.quoting, inside.end);
        Ok(())
    }

    /// `$'...'`, from its quote. The `$` stands at `start`.
    pub(super) fn ansi_c_quotes(&mut self, parts: &mut Parts, start: usize, context: Context) -> Parsed<()> {
        self.at += 1;
        let inside = self.at;
        let Some(source) = self.take(lexer::escaped_until('\'')) else {
            return unclosed("`$'`", self.since(start));
        };
        self.at += 1;
        self.grow(source.matches('\\').count())?;
        let decoded = escapes::ansi_c_parts(source, inside)?;
        // Inside double quotes and arithmetic, bash may put the decoded text back unquoted and read it again.
        let is_reread = context.weak || context.quoting != Quoting::None;
        let signs: &[char] = if context.weak {
            &['$', '`', '\'', '"', '\\', '}', '(', ')', '[', ']']
        } else {
            &['$', '`', '\'', '}', '(']
        };
        if is_reread && (has_literal(&decoded, signs) || source.contains(['$', '`', '\''])) {
            return unverifiable(self.since(start), "bash may expand the text of this `$'...'` again");
        }
        parts.extend(decoded);
        Ok(())
    }

    fn array(&mut self) -> Parsed<Part> {
        self.skip_continuations();
        let opener = Span::new(self.at, self.at + 1);
        self.at = opener.end;
        let mut elements = Vec::new();
        while !self.eat_operator(Operator::Close) {
            if self.eat_operator(Operator::Newline) {
                if let Some(redirect) = self.unit.documents.awaited() {
                    return unverifiable(redirect, "this here-document would start inside an array");
                }
            } else if self.at_word() {
                elements.push(self.array_element()?);
            } else {
                return self.unfinished("`)`", opener);
            }
        }
        Ok(Part { kind: PartKind::Array(elements), quoting: Quoting::None, span: self.since(opener.start) })
    }

    fn array_element(&mut self) -> Parsed<Word> {
        let start = self.at;
        let mut parts = Parts::new();
        if self.rest().starts_with('[') {
            self.bracketed(&mut parts, '[', ']')?;
            if has_literal(&parts, &['$', '`']) {
                return unverifiable(self.since(start), "bash expands this subscript twice, which may run a command");
            }
        }
        let element = self.finish_word(start, parts, Context::argument(false))?;
        if self.unit.parenthesized && element.parts.iter().any(|part| part.quoting == Quoting::Escaped) {
            return unverifiable(element.span, "bash 5.2 misreads a backslash in an array inside a substitution");
        }
        Ok(element)
    }
}
