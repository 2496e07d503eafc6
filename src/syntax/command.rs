//! Lists, pipelines and simple commands.

use std::rc::Rc;

use smallvec::smallvec;

use super::lexer::{self, Operator};
use super::parser::{Parsed, Parser, unverifiable};
use super::word::{Context, literal};
use super::*;

/// Reserved words that end the list before them.
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

/// Builtins whose arguments may be written `name=(a b)`.
const TAKES_ARRAYS: [&str; 8] = ["alias", "declare", "eval", "export", "let", "local", "readonly", "typeset"];

const SIMPLE_SIZE: usize = 2;
const USUAL_STAGES: usize = 3;
const USUAL_ARGUMENTS: usize = 10;

impl Parser<'_> {
    /// Commands, perhaps none, up to the first token that cannot go on. The caller judges that token.
    pub(super) fn list(&mut self) -> Parsed<Script> {
        let mut items = Vec::new();
        loop {
            self.skip_lines()?;
            if self.at_end_of_list() {
                break;
            }
            let mut item = self.item()?;
            let start = self.at;
            let separator = self.peek(lexer::operator);
            if matches!(separator, Some(Operator::Background | Operator::Semicolon)) {
                self.take(lexer::operator);
                item.background = (separator == Some(Operator::Background)).then(|| self.since(start));
            }
            push_sparingly(&mut items, item);
            if self.at == start && separator != Some(Operator::Newline) {
                break;
            }
        }
        Ok(Script { items })
    }

    fn at_end_of_list(&self) -> bool {
        self.rest().is_empty()
            || matches!(self.peek(lexer::operator), Some(Operator::Close | Operator::EndOfArm))
            || self.peek(lexer::reserved_word).is_some_and(|word| CLOSERS.contains(&word))
    }

    fn item(&mut self) -> Parsed<Item> {
        let first = self.pipeline(None)?;
        let mut span = first.span;
        let mut pipelines = vec![first];
        loop {
            let joiner = match self.peek(lexer::operator) {
                Some(Operator::And) => Joiner::And,
                Some(Operator::Or) => Joiner::Or,
                _ => return Ok(Item { pipelines, background: None, span }),
            };
            self.binary_operator()?;
            let pipeline = self.pipeline(Some(joiner))?;
            span = span.to(pipeline.span);
            pipelines.push(pipeline);
        }
    }

    /// Takes an operator, and skips to the command that must follow it.
    fn binary_operator(&mut self) -> Parsed<Span> {
        let start = self.at;
        self.take(lexer::operator);
        let span = self.since(start);
        self.skip_lines()?;
        if self.rest().is_empty() { self.unfinished("a command after it", span) } else { Ok(span) }
    }

    /// Leaves the parser at the next token.
    fn pipeline(&mut self, joiner: Option<Joiner>) -> Parsed<Pipeline> {
        let mut pipeline = Pipeline { joiner, negated: false, stages: Vec::new(), span: Span::at(self.at) };
        self.pipeline_prefix(&mut pipeline)?;
        let ends = || matches!(self.peek(lexer::operator), Some(Operator::Newline | Operator::Semicolon));
        if !pipeline.span.is_empty() && (self.rest().is_empty() || ends()) {
            self.grow(SIMPLE_SIZE)?;
            return Ok(pipeline);
        }
        loop {
            let mut stage = self.command()?;
            pipeline.span.end = stage.span.end;
            self.skip_gap();
            let pipe = self.peek(lexer::operator).filter(|next| matches!(next, Operator::Pipe | Operator::PipeBoth));
            if let Some(pipe) = pipe {
                let span = self.binary_operator()?;
                stage.redirects.extend((pipe == Operator::PipeBoth).then(|| errors_to_output(span)));
            }
            if pipeline.stages.is_empty() {
                pipeline.stages = Vec::with_capacity(if pipe.is_some() { USUAL_STAGES } else { 1 });
            }
            pipeline.stages.push(stage);
            if pipe.is_none() {
                return Ok(pipeline);
            }
        }
    }

    /// Any number of `!` and `time`.
    fn pipeline_prefix(&mut self, pipeline: &mut Pipeline) -> Parsed<()> {
        while let Some(word @ ("!" | "time")) = self.peek(lexer::reserved_word) {
            self.take(lexer::reserved_word);
            pipeline.span.end = self.at;
            if word == "time" {
                for option in ["-p", "--"] {
                    if self.eat_word(option) {
                        pipeline.span.end = self.at;
                    }
                }
            } else if self.peek(lexer::spelled("(")).is_some() && self.may_enable_extglob() {
                return unverifiable(pipeline.span, "`!(` is a pattern if extglob is on, and a subshell if it is off");
            } else {
                pipeline.negated = !pipeline.negated;
            }
            self.skip_gap();
        }
        Ok(())
    }

    pub(super) fn command(&mut self) -> Parsed<Command> {
        match self.peek(lexer::reserved_word) {
            Some("function") => self.function_with_keyword(),
            Some("coproc") => self.coprocess(),
            // After a `|`, `time` is a program.
            Some("time") => self.simple_command(),
            None if !self.rest().starts_with('(') => self.simple_command(),
            _ => self.compound_command(),
        }
    }

    fn simple_command(&mut self) -> Parsed<Command> {
        self.grow(SIMPLE_SIZE)?;
        let mut span = Span::at(self.at);
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        // bash stops looking for arrays and subscripts at a redirect, unless only redirects came before.
        let mut arrays = true;
        loop {
            if let Some(word) = self.plain_word(!words.is_empty())? {
                self.add_word(&mut words, word, &mut arrays);
            } else if let Some(redirect) = self.redirect()? {
                arrays &= assignments.is_empty() && words.is_empty();
                push_sparingly(&mut redirects, redirect);
            } else if !self.at_word() {
                break;
            } else if !words.is_empty() {
                words.push(self.word_in(Context::argument(arrays))?);
            } else if let Some(assignment) = self.assignment(arrays)? {
                push_sparingly(&mut assignments, assignment);
            } else {
                let name = self.command_name(arrays)?;
                self.add_word(&mut words, name, &mut arrays);
            }
            span.end = self.at;
            self.skip_gap();
        }
        if span.is_empty() {
            return self.unexpected();
        }
        if let ([name], true) = (words.as_slice(), assignments.is_empty() && redirects.is_empty())
            && self.rest().starts_with('(')
        {
            let open = Span::new(self.at, self.at + 1);
            self.at = open.end;
            if !self.eat_operator(Operator::Close) {
                self.at = open.start;
                return self.unexpected();
            }
            return self.function_body(span.start, name.span);
        }
        Ok(Command { kind: CommandKind::Simple { assignments, words }, redirects, span })
    }

    /// A command's name decides whether its arguments may be `arrays`.
    fn add_word(&self, words: &mut Vec<Word>, word: Word, arrays: &mut bool) {
        if words.is_empty() {
            *arrays &= TAKES_ARRAYS.contains(&&*lexer::without_continuations(self.source(word.span)));
            let next = self.rest().strip_prefix(' ').and_then(|rest| rest.chars().next());
            let has_arguments = next.is_some_and(|next| !lexer::is_metacharacter(next));
            *words = Vec::with_capacity(if has_arguments { 1 + USUAL_ARGUMENTS } else { 1 });
        }
        words.push(word);
    }

    fn assignment(&mut self, arrays: bool) -> Parsed<Option<Assignment>> {
        let start = self.at;
        let Some(name) = self.take(lexer::name) else { return Ok(None) };
        let mut subscript = None;
        if self.peek(lexer::spelled("[")).is_some() {
            if !arrays {
                return unverifiable(self.since(start), "a subscript between a redirect and the command is ambiguous");
            }
            subscript = self.attempt(|parser| {
                parser.eat("[");
                let subscript = parser.subscript()?;
                Ok(parser.peek(lexer::assignment_operator).map(|_| subscript))
            })?;
        }
        let Some(append) = self.take(lexer::assignment_operator) else {
            self.at = start;
            return Ok(None);
        };
        let value = self.assigned_value(arrays)?;
        let name = lexer::without_continuations(name).into_owned();
        Ok(Some(Assignment { name, subscript, append, value, span: self.since(start) }))
    }

    fn function_with_keyword(&mut self) -> Parsed<Command> {
        let start = self.at;
        self.take(lexer::reserved_word);
        let name = self.required_word("a name after `function`", self.since(start))?;
        let after_name = self.at;
        if !(self.eat_operator(Operator::Open) && self.eat_operator(Operator::Close)) {
            self.at = after_name;
        }
        self.function_body(start, name.span)
    }

    fn function_body(&mut self, start: usize, name: Span) -> Parsed<Command> {
        self.skip_lines()?;
        if !self.at_compound_command() {
            return self.unfinished("a function body such as `{ ...; }`", name);
        }
        let body = self.nested(Self::compound_command)?;
        let span = Span::new(start, body.span.end);
        let name = lexer::without_continuations(self.source(name)).into_owned();
        Ok(Command { kind: CommandKind::Function { name, body: Rc::new(body) }, redirects: Vec::new(), span })
    }

    fn coprocess(&mut self) -> Parsed<Command> {
        let start = self.at;
        self.take(lexer::reserved_word);
        let keyword = self.since(start);
        self.skip_gap();
        if self.rest().is_empty() || self.rest().starts_with('\n') {
            return self.expected("a command after `coproc`", keyword);
        }
        let is_reserved = |parser: &Self| {
            parser.rest().starts_with('(') || parser.peek(lexer::reserved_word).is_some_and(|word| word != "time")
        };
        let first_word = self.at;
        if !is_reserved(self) && self.take(lexer::name).is_some() {
            let is_whole_word = !self.at_word();
            self.skip_gap();
            if !(is_whole_word && is_reserved(self)) {
                self.at = first_word;
            }
        }
        let body = self.nested(if is_reserved(self) { Self::compound_command } else { Self::simple_command })?;
        let span = keyword.to(body.span);
        Ok(Command { kind: CommandKind::Coproc(Box::new(body)), redirects: Vec::new(), span })
    }
}

/// The `2>&1` that `|&` stands for.
fn errors_to_output(span: Span) -> Redirect {
    let target = Word { parts: smallvec![literal("1", Quoting::None, span)], span };
    Redirect { descriptor: Descriptor::Number(2), kind: RedirectKind::DuplicateOut, target, span }
}

/// Most lists of the tree hold one element, for which `push` would reserve four.
pub(super) fn push_sparingly<T>(list: &mut Vec<T>, element: T) {
    if list.capacity() == 0 { *list = vec![element] } else { list.push(element) }
}
