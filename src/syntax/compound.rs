//! Compound commands.

use super::lexer::{self, Operator};
use super::parser::{Parsed, Parser, error, unverifiable};
use super::*;

const OPENERS: [&str; 8] = ["{", "[[", "if", "while", "until", "for", "select", "case"];
const COMPOUND_SIZE: usize = 10;

impl Parser<'_> {
    pub(super) fn at_compound_command(&self) -> bool {
        self.rest().starts_with('(') || self.peek(|rest| lexer::bare_among(&OPENERS, rest)).is_some()
    }

    pub(super) fn compound_command(&mut self) -> Parsed<Command> {
        if !self.at_compound_command() {
            return self.unexpected();
        }
        self.grow(COMPOUND_SIZE)?;
        let start = self.at;
        let kind = self.nested(Self::compound_kind)?;
        let mut command = Command { kind, redirects: Vec::new(), span: self.since(start) };
        self.skip_gap();
        while let Some(redirect) = self.redirect()? {
            command.span.end = self.at;
            command.redirects.push(redirect);
            self.skip_gap();
        }
        // `{ a; } fi` is valid, but after a redirect no word is reserved.
        if !command.redirects.is_empty() && self.at_word() {
            return self.unexpected();
        }
        Ok(command)
    }

    fn compound_kind(&mut self) -> Parsed<CommandKind> {
        let start = self.at;
        let word = self.take(lexer::reserved_word);
        let opener = self.since(start);
        match word {
            Some("{") => self.body_until("}", opener).map(CommandKind::Group),
            Some("[[") => self.condition(opener).map(CommandKind::Test),
            Some("if") => self.if_command(opener),
            Some("case") => self.case_command(opener),
            Some(word @ ("while" | "until")) => self.while_command(word, opener),
            Some(word) => self.for_command(word == "select", opener),
            None => self.subshell_or_arithmetic(),
        }
    }

    /// At least one command.
    fn body(&mut self, opener: Span) -> Parsed<Script> {
        let body = self.list()?;
        if body.items.is_empty() { self.unfinished("a command", opener) } else { Ok(body) }
    }

    fn body_until(&mut self, closer: &'static str, opener: Span) -> Parsed<Script> {
        let body = self.body(opener)?;
        self.require(closer, opener)?;
        Ok(body)
    }

    fn require(&mut self, word: &'static str, opener: Span) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { self.unfinished(&format!("`{word}`"), opener) }
    }

    fn subshell_or_arithmetic(&mut self) -> Parsed<CommandKind> {
        let opener = Span::new(self.at, self.at + 1);
        if let Some(expression) = self.arithmetic()? {
            return Ok(CommandKind::Arithmetic(expression));
        }
        let doubled = self.peek(lexer::spelled("((")).is_some();
        self.at = opener.end;
        let body = self.body(opener);
        // bash pushes the text back after trying it as arithmetic, and then looks elsewhere for the document's lines.
        if doubled && self.source(self.since(opener.start)).contains("<<") {
            return unverifiable(opener, "bash misreads a here-document inside `((`; write `( (`");
        }
        let body = body?;
        if !self.eat_operator(Operator::Close) {
            return self.unfinished("`)`", opener);
        }
        if doubled && !self.survives_counting(self.since(opener.start), '(', ')') {
            return unverifiable(
                opener,
                "bash may misread these subshells while it tries them as arithmetic; write `( (`",
            );
        }
        Ok(CommandKind::Subshell(body))
    }

    fn if_command(&mut self, opener: Span) -> Parsed<CommandKind> {
        let mut branches = Vec::new();
        loop {
            let condition = self.body_until("then", opener)?;
            branches.push(Branch { condition, body: self.body(opener)? });
            if !self.eat_word("elif") {
                break;
            }
        }
        let otherwise = if self.eat_word("else") { Some(self.body(opener)?) } else { None };
        self.require("fi", opener)?;
        Ok(CommandKind::If { branches, otherwise })
    }

    fn while_command(&mut self, word: &str, opener: Span) -> Parsed<CommandKind> {
        let condition = self.body_until("do", opener)?;
        let body = self.body_until("done", opener)?;
        Ok(CommandKind::While { until: word == "until", condition, body })
    }

    fn for_command(&mut self, select: bool, opener: Span) -> Parsed<CommandKind> {
        self.skip_gap();
        if !select && let Some(header) = self.arithmetic()? {
            return self.arithmetic_for(header, opener);
        }
        let variable = self.required_word("a variable's name", opener)?;
        let variable = lexer::without_continuations(self.source(variable.span)).into_owned();
        let mut words = None;
        let mut separated = self.eat_operator(Operator::Semicolon);
        if !separated {
            separated = self.skip_lines()?;
            if self.eat_word("in") {
                words = Some(self.loop_words(opener)?);
                separated = true;
            }
        }
        Ok(CommandKind::For { select, variable, words, body: self.loop_body(separated, opener)? })
    }

    fn loop_words(&mut self, opener: Span) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        while !(self.eat_operator(Operator::Semicolon) || self.skip_lines()?) {
            if !self.at_word() {
                return self.unfinished("`; do`", opener);
            }
            words.push(self.word()?);
        }
        Ok(words)
    }

    fn arithmetic_for(&mut self, header: Word, opener: Span) -> Parsed<CommandKind> {
        let semicolons = header.parts.iter().map(|part| match &part.kind {
            PartKind::Literal(text) if part.quoting == Quoting::None => text.matches(';').count(),
            _ => 0,
        });
        if semicolons.sum::<usize>() != 2 {
            return error(ParseErrorKind::Syntax, header.span, "`for ((` needs three expressions, separated by `;`");
        }
        self.eat_operator(Operator::Semicolon);
        Ok(CommandKind::ArithmeticFor { header, body: self.loop_body(true, opener)? })
    }

    /// `do ... done`, or `{ ... }` where `braces` allows it.
    fn loop_body(&mut self, braces: bool, opener: Span) -> Parsed<Script> {
        self.skip_lines()?;
        if braces && self.eat_word("{") {
            return self.body_until("}", opener);
        }
        self.require("do", opener)?;
        self.body_until("done", opener)
    }

    fn case_command(&mut self, opener: Span) -> Parsed<CommandKind> {
        let subject = self.required_word("a word after `case`", opener)?;
        self.skip_lines()?;
        self.require("in", opener)?;
        let mut arms = Vec::new();
        loop {
            self.skip_lines()?;
            if self.rest().is_empty() || self.peek(lexer::bare("esac")).is_some() {
                break;
            }
            let patterns = self.case_patterns(opener)?;
            arms.push(CaseArm { patterns, body: self.list()? });
            if !self.eat_operator(Operator::EndOfArm) {
                break;
            }
        }
        self.require("esac", opener)?;
        Ok(CommandKind::Case { subject, arms })
    }

    fn case_patterns(&mut self, opener: Span) -> Parsed<Vec<Word>> {
        self.eat_operator(Operator::Open);
        let mut patterns = vec![self.required_word("a pattern", opener)?];
        while self.eat_operator(Operator::Pipe) {
            patterns.push(self.required_word("a pattern after `|`", opener)?);
        }
        if self.eat_operator(Operator::Close) { Ok(patterns) } else { self.expected("`)` after the pattern", opener) }
    }
}
