//! Compound commands: groups, branches, loops and definitions. Each returns what it prints, as far as that is known.

use super::control::{literal, literal_words};
use crate::interp::interpreter::{Diversion, Frame, Interpreter};
use crate::interp::state::modes::Opaque;
use crate::interp::state::shell::{Binding, Definition};
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Sink, Stdin};
use crate::interp::trace::journal::Topic;
use crate::interp::trace::source::Origin;
use crate::model::value::{self, WORD};
use crate::model::{Span, Value};
use crate::syntax::{Branch, Command, CommandKind, Pipeline, Script, Word};

fn never_changes(condition: &Script, until: bool) -> bool {
    let Some([Pipeline { stages, negated, .. }]) = condition.items.last().map(|item| item.pipelines.as_slice()) else {
        return false;
    };
    let [command] = stages.as_slice() else { return false };
    let succeeds = match literal_words(command).as_slice() {
        ["true" | ":" | "sleep", ..] | ["1"] | ["[", "1" | "true", "]"] | ["((", "1"] => true,
        ["[", left, "=" | "==" | "-eq", right, "]"] if left == right && *left != "?" => true,
        ["false"] => false,
        _ => return false,
    };
    (succeeds != *negated) != until
}

impl Interpreter<'_, '_> {
    pub(super) fn compound(&mut self, command: &Command, frame: &Frame) -> Value {
        match &command.kind {
            CommandKind::Subshell(body) => return self.in_subshell(|interp| interp.script(body, frame)),
            CommandKind::Group(body) => return self.script(body, frame),
            CommandKind::If { branches, otherwise } => return self.conditional(branches, otherwise.as_ref(), frame),
            CommandKind::Case { subject, arms } => {
                self.evaluate_words(std::iter::once(subject).chain(arms.iter().flat_map(|arm| &arm.patterns)), frame);
                if let Some(arm) = self.chosen_arm(subject, arms, frame) {
                    return self.script(&arm.body, frame);
                }
                return self.alternatives(arms.iter().map(|arm| &arm.body), frame);
            }
            CommandKind::For { select, variable, words, body } => {
                if *select && frame.context.stdin.is_open() {
                    self.note(NoteKind::WaitsForInput, frame, command.span, None);
                }
                return self.for_loop(variable, words.as_deref(), body, command.span, frame);
            }
            CommandKind::While { until, condition, body } => {
                return self.open_loop(Some(condition), body, never_changes(condition, *until), command.span, frame);
            }
            CommandKind::ArithmeticFor { header, body } => {
                let text = self.arithmetic(header, frame);
                let is_endless = text.split(';').nth(1).is_some_and(|test| matches!(test.trim(), "" | "1"));
                return self.open_loop(None, body, is_endless, command.span, frame);
            }
            CommandKind::Function { name, body } => {
                let home = match frame.source.origin {
                    Origin::Step { index, offset } => Some((index, offset + body.span.start)),
                    _ => None,
                };
                let text = body.span.of(&frame.source.text).to_owned();
                if home.is_some() && !frame.context.looped {
                    self.budget.allow_for_function();
                }
                self.replace(self.shell.functions.get(name).and_then(|old| old.origin));
                let origin = self.stamp(Topic::Function, (name, &text), Span::default());
                self.budget
                    .spend(self.shell.functions.shared_weight() + text.len() / crate::interp::limits::BYTES_PER_WORK);
                self.shell.functions.insert(name, Definition { text, home, origin });
            }
            CommandKind::Test(words) => {
                if words.iter().any(|word| literal(word).is_some_and(crate::interp::builtins::is_file_test)) {
                    self.read_directory(frame, command.span);
                }
                self.evaluate_words(words, frame);
                for pair in words.windows(2) {
                    match (literal(&pair[0]), literal(&pair[1])) {
                        (Some("=~"), _) => {
                            self.assign("BASH_REMATCH", Binding::one(value::unknown()), frame, command.span)
                        }
                        (Some("-v" | "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge"), Some(name))
                        | (Some(name), Some("-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge"))
                            if value::is_identifier(name) =>
                        {
                            drop(self.lookup(name, frame, command.span))
                        }
                        _ => {}
                    }
                }
            }
            CommandKind::Arithmetic(word) => {
                self.arithmetic(word, frame);
            }
            CommandKind::Coproc(inner) => {
                let piped = frame.with(|context| {
                    (context.background, context.stdout, context.stdin) =
                        (true, Sink::Pipe, Stdin::fed(value::unknown()));
                });
                self.in_subshell(|interp| interp.nested(|interp| interp.command(inner, &piped)));
                self.set_opaque(Opaque::Descriptors, frame, command.span);
            }
            CommandKind::Simple { .. } => {}
        }
        Value::default()
    }

    /// Expands words for what that reads and runs.
    fn evaluate_words<'w>(&mut self, words: impl IntoIterator<Item = &'w Word>, frame: &Frame) {
        for word in words {
            let (first, others) = self.each_choice(frame, word.span, |interp| interp.expand_text(word, frame));
            for text in others.iter().chain([&first]) {
                self.refuse_code_in_subscript(text, frame, word.span);
            }
        }
    }

    fn conditional(&mut self, branches: &[Branch], otherwise: Option<&Script>, frame: &Frame) -> Value {
        let test = frame.with(|context| (context.must_succeed, context.tested) = (false, true));
        let inner = frame.optional();
        let mut endings = Vec::new();
        let mut output = Value::default();
        for branch in branches {
            if self.budget.is_spent() {
                break;
            }
            self.script(&branch.condition, &test);
            let (before, unchecked) = (self.shell.clone(), self.control.unchecked_cd.take());
            let printed = self.script(&branch.body, &inner);
            self.budget.grow(&mut output, &printed);
            self.allow_for_failed_cd();
            let ending = std::mem::replace(&mut self.shell, before);
            endings.extend(self.control.diverted.take().is_none().then_some(ending));
            self.control.unchecked_cd = unchecked;
            self.allow_for_failed_cd();
        }
        if let Some(body) = otherwise {
            let printed = self.script(body, &inner);
            self.budget.grow(&mut output, &printed);
            if self.control.diverted.is_some()
                && let Some(ending) = endings.pop()
            {
                (self.shell, self.control.diverted) = (ending, None);
            }
        }
        for ending in &endings {
            self.merge(ending);
        }
        uncertain(output)
    }

    fn alternatives<'s>(&mut self, bodies: impl Iterator<Item = &'s Script>, frame: &Frame) -> Value {
        let inner = frame.optional();
        let mut output = Value::default();
        for body in bodies {
            if self.budget.is_spent() {
                break;
            }
            // Each arm starts from what any earlier one left, which also covers falling through.
            let before = self.shell.clone();
            let printed = self.script(body, &inner);
            self.budget.grow(&mut output, &printed);
            self.allow_for_failed_cd();
            if self.control.diverted.take().is_some() { self.shell = before } else { self.merge(&before) }
        }
        uncertain(output)
    }

    fn for_loop(&mut self, variable: &str, words: Option<&[Word]>, body: &Script, span: Span, frame: &Frame) -> Value {
        let mut values: Vec<Value> = match words {
            Some(words) => {
                let (first, others) = self.each_choice(frame, span, |interp| interp.expand_words(words, frame));
                first.into_iter().chain(others.into_iter().flatten()).map(|arg| arg.value).collect()
            }
            None => self.shell.positional.as_deref().cloned().unwrap_or_else(|| vec![value::unknown()]),
        };
        if values.len() > crate::interp::limits::CHOICES && values.iter().all(|text| text.parse::<i64>().is_ok()) {
            values = vec![Value::assembled(WORD)];
        }
        let inner =
            frame.with(|context| (context.looped, context.followed, context.must_succeed) = (true, true, false));
        let (mut output, exits) = (Value::default(), self.control.loop_exits);
        for text in values {
            if self.budget.is_spent() {
                break;
            }
            self.assign(variable, Binding::one(text), frame, span);
            let before = (self.control.loop_exits > exits).then(|| self.shell.clone());
            let printed = self.script(body, &inner);
            self.budget.grow(&mut output, &printed);
            self.allow_for_failed_cd();
            if let Some(before) = before {
                self.merge(&before);
            }
        }
        self.control.diverted = self.control.diverted.filter(|how| *how != Diversion::Loop);
        output
    }

    /// A loop whose number of rounds is not known.
    fn open_loop(
        &mut self,
        condition: Option<&Script>,
        body: &Script,
        is_endless: bool,
        span: Span,
        frame: &Frame,
    ) -> Value {
        let inner = frame.optional().with(|context| (context.looped, context.followed) = (true, true));
        let (mut output, exits) = (Value::default(), self.control.loop_exits);
        for _ in 0..2 {
            if let Some(condition) = condition {
                self.script(condition, &inner.with(|context| context.tested = true));
            }
            let before = self.shell.clone();
            let printed = self.script(body, &inner);
            self.budget.grow(&mut output, &printed);
            if self.shell.directory.path != before.directory.path {
                self.shell.directory.fallbacks.push(value::unknown());
            }
            self.budget.spend(before.variables.weight());
            let carries_over = self.shell.directory != before.directory
                || before.variables.apart_from(&self.shell.variables).any(|(name, old)| {
                    self.shell
                        .variables
                        .get(name)
                        .is_some_and(|new| new.value != old.value && !new.value.first().chars().eq([WORD]))
                });
            self.merge(&before);
            if !carries_over {
                break;
            }
        }
        let context = &frame.context;
        if is_endless
            && self.control.loop_exits == exits
            && !context.background
            && !context.bounded
            && context.stdout != Sink::ShortPipe
        {
            self.note(NoteKind::EndlessLoop, frame, span, None);
        }
        self.control.diverted = None;
        output
    }
}

/// Output of which only some parts are printed.
fn uncertain(output: Value) -> Value {
    if output.is_empty() { output } else { value::derived_from([output.as_str()]) }
}
