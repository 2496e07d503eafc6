//! Bash's own compound commands, assignments and redirects.

use super::{Search, bare, condition, exact, unquoted};
use crate::model::{Portable, Span};
use crate::syntax::{Assignment, CaseArm, Command, CommandKind, Descriptor, Pipeline, Redirect, RedirectKind};

impl Search<'_> {
    /// sh can time a simple command with the program `time`, but nothing else.
    pub(super) fn check_timing(&mut self, pipeline: &Pipeline) {
        let Some(first) = pipeline.stages.first() else { return };
        let prefix = Span::new(pipeline.span.start, first.span.start);
        let is_program = matches!(&first.kind, CommandKind::Simple { assignments, .. } if assignments.is_empty());
        if !is_program && prefix.of(self.text).contains("time") {
            self.lacks(prefix, "`time` keyword");
        }
    }

    pub(super) fn check_command(&mut self, command: &Command) {
        let keyword = |word: &str| Span::new(command.span.start, command.span.start + word.len());
        match &command.kind {
            CommandKind::Simple { assignments, words } => {
                assignments.iter().for_each(|assignment| self.check_assignment(assignment));
                words.iter().for_each(|word| self.check_argument(word));
                self.check_builtin(words);
            }
            CommandKind::For { select: true, .. } => self.lacks(keyword("select"), "`select`"),
            CommandKind::For { words, .. } => words.iter().flatten().for_each(|word| self.check_argument(word)),
            CommandKind::ArithmeticFor { .. } => self.lacks(keyword("for"), "`for (( ))` loop"),
            CommandKind::Arithmetic(_) => self.report(command.span, "sh reads `(( ))` as two subshells", None),
            CommandKind::Coproc(_) => self.lacks(keyword("coproc"), "`coproc`"),
            CommandKind::Test(words) => {
                let construct = condition::as_single_brackets(self.text, command, words);
                self.report(command.span, "sh has no `[[ ]]`", construct.and_then(|it| exact("Use `[ ]`.", it)));
            }
            CommandKind::Case { arms, .. } => arms.iter().for_each(|arm| self.check_arm(arm)),
            CommandKind::Function { name, body } => self.check_function(name, command.span.start, body.span.start),
            CommandKind::Subshell(_) | CommandKind::Group(_) | CommandKind::If { .. } | CommandKind::While { .. } => {}
        }
        command.redirects.iter().for_each(|redirect| self.check_redirect(redirect));
    }

    fn check_assignment(&mut self, assignment: &Assignment) {
        let Assignment { name, subscript, append, value, span } = assignment;
        if subscript.is_some() {
            self.lacks(*span, "arrays");
        } else if *append {
            let head = Span::new(span.start, value.span.start);
            // A tilde is expanded only at the start of the value.
            let has_tilde = value.parts.first().and_then(unquoted).is_some_and(|text| text.starts_with('~'));
            let construct = Portable::Append { head, name: name.clone() };
            let portable = exact("Repeat the variable in its new value.", construct).filter(|_| !has_tilde);
            self.report(head, "sh has no `+=`", portable);
        }
    }

    fn check_arm(&mut self, arm: &CaseArm) {
        arm.patterns.iter().for_each(|pattern| self.check_pattern(pattern));
        // The tree does not keep an arm's terminator, which is the next token after its last command or pattern.
        let last = arm.body.items.last().map(|item| item.background.unwrap_or(item.span));
        let Some(last) = last.or(arm.patterns.last().map(|pattern| pattern.span)) else { return };
        let mut rest = self.text.get(last.end..).unwrap_or_default();
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\n', '\\', ')']);
            if let Some(terminator) = [";&", ";;&"].into_iter().find(|terminator| rest.starts_with(terminator)) {
                let start = self.text.len() - rest.len();
                return self.lacks(Span::new(start, start + terminator.len()), "fall-through in `case`");
            }
            rest = match (rest.strip_prefix(';'), rest.strip_prefix('#')) {
                (Some(after), _) if !after.starts_with(';') => after,
                (_, Some(comment)) => comment.trim_start_matches(|c| c != '\n'),
                _ => return,
            };
        }
    }

    fn check_function(&mut self, name: &str, start: usize, body: usize) {
        let header = Span::new(start, start + Span::new(start, body).of(self.text).trim_end().len());
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name || name.starts_with(|c: char| c.is_ascii_digit()) {
            self.report(header, format!("sh does not allow `{name}` as a function's name"), None);
        } else if header.of(self.text).strip_prefix("function").is_some_and(|rest| rest.starts_with([' ', '\t'])) {
            // Further lines of the header could hold a here-document.
            let portable = exact("Write `name()`.", Portable::FunctionKeyword { header, name: name.to_owned() });
            let portable = portable.filter(|_| !header.of(self.text).contains('\n'));
            self.report(header, "sh has no `function` keyword", portable);
        }
    }

    fn check_redirect(&mut self, redirect: &Redirect) {
        let Redirect { descriptor, kind, target, span } = redirect;
        let source = span.of(self.text);
        let both = |operator: &str| {
            let construct = Portable::BothStreams { redirect: *span, appends: operator == "&>>" };
            exact("Write `>file 2>&1`.", construct).filter(|_| source.starts_with(operator))
        };
        let is_descriptor = |text: &str| text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        match (descriptor, kind) {
            (Descriptor::Named, _) => self.lacks(*span, "`{name}` descriptors"),
            (Descriptor::Number(10..), _) => self.lacks(*span, "descriptors above 9"),
            (_, RedirectKind::HereString) => self.lacks(*span, "`<<<`"),
            (_, RedirectKind::WriteBoth | RedirectKind::AppendBoth) => {
                let operator = if *kind == RedirectKind::WriteBoth { "&>" } else { "&>>" };
                let message = format!("sh reads `{operator}` as `&`, and runs the command in the background");
                self.report(*span, message, both(operator));
            }
            (_, RedirectKind::DuplicateOut) if source == "|&" => {
                self.report(*span, "sh has no `|&`", exact("Write `2>&1 |`.", Portable::PipeBoth(*span)));
            }
            (_, RedirectKind::DuplicateOut) if bare(target).is_some_and(|text| !is_descriptor(text)) => {
                self.report(*span, "sh takes only a descriptor after `>&`", both(">&"));
            }
            _ => {}
        }
    }
}
