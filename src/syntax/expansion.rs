//! Parameters, arithmetic, and command and process substitutions.

use std::mem;

use super::lexer::{self, Balance, Operator};
use super::parser::{Parsed, Parser, Unit, deferred, unclosed, unverifiable};
use super::word::{Context, PARENTHESIS, SQUARE_BRACKET, Stop, has_literal, push_verbatim};
use super::{Parameter, Part, PartKind, Parts, Quoting, Script, Word};
use crate::model::Span;

impl Parser<'_> {
    /// Whatever starts with the `$` here.
    pub(super) fn dollar(&mut self, parts: &mut Parts, context: Context) -> Parsed<()> {
        let start = self.at;
        self.at += 1;
        self.skip_continuations();
        let kind = match self.rest().chars().next() {
            Some('(') => self.nested(|parser| parser.substitution_or_arithmetic(start))?,
            Some('{') => self.nested(|parser| parser.braced_parameter(start, context))?,
            Some('[') => {
                self.at += 1;
                PartKind::Arithmetic(Box::new(self.subscript()?))
            }
            Some('\'') if context.has_quotes() => return self.ansi_c_quotes(parts, start, context),
            Some('"') if context.has_quotes() && !context.weak => return self.double_quotes(parts, context),
            Some('"' | '\\')
                if context.weak && !matches!(context.stop, Stop::Quote { inner: false } | Stop::End { .. }) =>
            {
                let message = "bash removes the quoting after this `$` and may then expand what follows";
                return unverifiable(self.since(start), message);
            }
            _ => {
                let Some(name) = self.take(lexer::short_parameter) else {
                    push_verbatim(parts, "$", context.quoting, start);
                    return Ok(());
                };
                if name == "$"
                    && !matches!(context.stop, Stop::Word { .. } | Stop::End { .. })
                    && self.at_quoted_bracket()
                {
                    return unverifiable(
                        self.since(start),
                        "bash may take the bracket after this `$$` for an expansion",
                    );
                }
                let operand = Word { parts: Parts::new(), span: Span::at(self.at) };
                let name = lexer::without_continuations(name).into_owned();
                PartKind::Parameter(Box::new(Parameter { name, prefix: None, subscript: None, operator: "", operand }))
            }
        };
        parts.push(self.expansion(kind, start, context)?);
        Ok(())
    }

    /// Whether a bracket opens here with more than plain text in it.
    fn at_quoted_bracket(&self) -> bool {
        let mut rest = lexer::skip_continuations(self.rest()).chars();
        let close = match rest.next() {
            Some('{') => '}',
            Some('(') => ')',
            _ => return false,
        };
        rest.find(|&c| c == close || "\"'`\\$({#".contains(c)) != Some(close)
    }

    /// Whether `span` means the same after bash has passed over it counting brackets. On that pass it also joins
    /// lines and decodes `$'...'`, even in comments and here-documents.
    pub(super) fn survives_counting(&self, span: Span, open: char, close: char) -> bool {
        let source = self.source(span);
        let is_changed = source.contains("$'") || source.contains("\\\n");
        let has_raw_lines = || source.contains('#') || lexer::without_continuations(source).contains("<<");
        lexer::balance(source, open, close) == Balance::Even && !(is_changed && has_raw_lines())
    }

    fn expansion(&self, kind: PartKind, start: usize, context: Context) -> Parsed<Part> {
        let span = self.since(start);
        // bash finds the end of a pattern group or of arithmetic by counting brackets, blind to most expansions.
        if let Stop::Bracket { open, close } = context.stop
            && !self.survives_counting(span, open, close)
        {
            return unverifiable(
                span,
                "bash may misread this expansion while it looks for the bracket that closes around it",
            );
        }
        Ok(Part { kind, quoting: context.quoting, span })
    }

    fn substitution_or_arithmetic(&mut self, start: usize) -> Parsed<PartKind> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(PartKind::Arithmetic(Box::new(expression)));
        }
        self.parenthesized_script(start).map(PartKind::Substitution)
    }

    /// `(( ... ))`, unless the brackets here turn out to open two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        if self.peek(lexer::spelled("((")).is_none() {
            return Ok(None);
        }
        let expression = self.attempt(|parser| {
            let start = parser.at;
            parser.eat("((");
            let opener = parser.since(start);
            let expression = parser.counted('(', ')', |parser| {
                let expression = parser.word_in(Context::arithmetic(PARENTHESIS))?;
                if parser.eat(")") { Ok(expression) } else { unclosed("`((`", opener) }
            })?;
            if parser.rest().starts_with("\\\n") {
                return unverifiable(opener, "a continuation between the closing brackets leaves this `((` ambiguous");
            }
            Ok(parser.eat(")").then_some(expression))
        })?;
        expression.map(evaluated_once).transpose()
    }

    /// The rest of `[ ... ]`, whose text is arithmetic.
    pub(super) fn subscript(&mut self) -> Parsed<Word> {
        let opener = Span::new(self.at.saturating_sub(1), self.at);
        self.counted('[', ']', |parser| {
            let word = parser.nested(|parser| parser.word_in(Context::arithmetic(SQUARE_BRACKET)))?;
            if parser.eat("]") { evaluated_once(word) } else { unclosed("`[`", opener) }
        })
    }

    pub(super) fn at_process_substitution(&self, context: Context) -> bool {
        let is_comparison = context.weak && context.stop == PARENTHESIS;
        !is_comparison && self.peek(lexer::operator).is_none()
    }

    pub(super) fn process_substitution(&mut self, context: Context) -> Parsed<Part> {
        let start = self.at;
        let writes = self.rest().starts_with('>');
        self.at += 1;
        let script = self.nested(|parser| parser.parenthesized_script(start))?;
        // Where bash keeps this as text, it still expands what is inside, without regard to single quotes.
        if context.weak && self.source(self.since(start)).contains(['$', '`']) {
            return unverifiable(self.since(start), "this is either a process substitution or text with expansions");
        }
        self.expansion(PartKind::ProcessSubstitution { writes, script }, start, context)
    }

    /// The `( ... )` of the substitution at `start`.
    fn parenthesized_script(&mut self, start: usize) -> Parsed<Script> {
        let doubled = self.peek(lexer::spelled("((")).is_some();
        self.eat("(");
        let opener = self.since(start);
        if !doubled {
            return self.script_until_bracket(opener);
        }
        let script = self.counted('(', ')', |parser| parser.script_until_bracket(opener))?;
        if !self.survives_counting(Span::new(opener.end, self.at - 1), '(', ')') {
            return unverifiable(opener, "bash may end this substitution elsewhere; put a space between the brackets");
        }
        Ok(script)
    }

    fn script_until_bracket(&mut self, opener: Span) -> Parsed<Script> {
        self.refuse_timed_compound()?;
        let outer = mem::replace(&mut self.unit, Unit { parenthesized: true, ..Unit::default() });
        let script = self.list();
        let mut inner = mem::replace(&mut self.unit, outer);
        let mut script = script?;
        if !self.eat_operator(Operator::Close) {
            return self.unfinished("`)`", opener);
        }
        if let Some(redirect) = inner.documents.awaited() {
            return unverifiable(redirect, "the substitution ends before this here-document begins");
        }
        inner.documents.attach(&mut script);
        Ok(script)
    }

    /// At the start of a substitution, bash 5.2 takes `time` for a program while it looks for the end.
    fn refuse_timed_compound(&mut self) -> Parsed<()> {
        self.skip_gap();
        let start = self.at;
        if self.eat_word("time") {
            while ["-p", "--", "!", "time"].into_iter().any(|word| self.eat_word(word)) {}
            if !self.at_word()
                || self.peek(lexer::reserved_word).is_some()
                || self.peek(lexer::assignment_head).is_some()
            {
                return unverifiable(
                    self.since(start),
                    "versions of bash differ on `time` at the start of a substitution",
                );
            }
        }
        self.at = start;
        Ok(())
    }

    pub(super) fn backticks(&mut self, context: Context) -> Parsed<Part> {
        let start = self.at;
        self.at += 1;
        let Some(source) = self.take(lexer::escaped_until('`')) else {
            return unclosed("backtick", self.since(start));
        };
        let inside = self.since(start + 1);
        self.at += 1;
        let span = self.since(start);
        let in_string = context.stop == Stop::Quote { inner: false };
        if !in_string && (context.weak || context.quoting != Quoting::None) && source.contains("\\\"") {
            return unverifiable(span, "`\\\"` between these backticks may or may not be a quote; write `$(...)`");
        }
        let text = unescape_backticks(source, in_string);
        let kind = self.nested(|parser| {
            if text == source {
                return parser.within(inside, Parser::script).map(PartKind::Substitution);
            }
            let script = parser.script_from(&text).map_err(|mut error| {
                error.span = span;
                error
            })?;
            Ok(PartKind::EscapedSubstitution { text: text.into(), script })
        });
        let kind = kind.map_err(|error| deferred(error, "between these backticks"))?;
        Ok(Part { kind, quoting: context.quoting, span })
    }

    /// `${...}`, from its brace.
    fn braced_parameter(&mut self, start: usize, context: Context) -> Parsed<PartKind> {
        self.at += 1;
        let opener = self.since(start);
        let head = self.take(lexer::parameter_head);
        let subscript = if head.is_some() && self.eat("[") { Some(self.parameter_subscript(opener)?) } else { None };
        let operator = self.take(lexer::parameter_operator);
        let weak = match operator {
            Some(":") => true,
            Some(operator) if operator.starts_with(['#', '%', '/', '^', ',', '~']) => false,
            _ => context.weak,
        };
        let operand = self.word_in(Context { stop: Stop::Brace, quoting: context.quoting, weak })?;
        if !self.eat("}") {
            return unclosed("`${`", opener);
        }
        let (Some((prefix, name)), Some(operator)) = (head, operator) else {
            let message = "this is not a parameter expansion; bash will fail with \"bad substitution\"";
            return unverifiable(self.since(start), message);
        };
        let operand = if operator == ":" { evaluated_once(operand)? } else { operand };
        let name = lexer::without_continuations(name).into_owned();
        Ok(PartKind::Parameter(Box::new(Parameter { name, prefix, subscript, operator, operand })))
    }

    fn parameter_subscript(&mut self, opener: Span) -> Parsed<Word> {
        let subscript = self.counted('{', '}', Self::subscript)?;
        if lexer::balance(self.source(subscript.span), '{', '}') != Balance::Even
            || has_literal(&subscript.parts, &['}'])
        {
            return unverifiable(opener.to(subscript.span), "a brace in this subscript may end the expansion");
        }
        Ok(subscript)
    }
}

/// Arithmetic expands the subscripts that it meets, so a `$` that survives the first expansion may run a command.
fn evaluated_once(expression: Word) -> Parsed<Word> {
    if has_literal(&expression.parts, &['$', '`']) {
        return unverifiable(expression.span, "bash may expand this arithmetic twice, which can run a command");
    }
    Ok(expression)
}

fn unescape_backticks(source: &str, in_string: bool) -> String {
    let mut text = String::with_capacity(source.len());
    let mut characters = source.chars();
    while let Some(c) = characters.next() {
        match (c == '\\').then(|| characters.next()).flatten() {
            None => text.push(c),
            Some('\n') => {}
            Some(escaped @ ('$' | '`' | '\\')) => text.push(escaped),
            Some('"') if in_string => text.push('"'),
            Some(other) => text.extend([c, other]),
        }
    }
    text
}
