//! Lists, pipelines and compound commands. Each returns what it prints, as far as that is known.

use crate::interp::interpreter::{Diversion, Frame, Interpreter};
use crate::interp::state::modes::{Mode, Opaque, Which};
use crate::interp::state::shell::{Binding, Definition};
use crate::interp::trace::call::{Sink, Stdin};
use crate::interp::trace::journal::{Topic, Usage};
use crate::interp::trace::source::Origin;
use crate::interp::trace::{Job, NoteKind};
use crate::model::value::{self, WORD};
use crate::model::{Span, Value};
use crate::syntax::{Branch, Command, CommandKind, Item, Joiner, PartKind, Pipeline, Script, Word};

/// Ends the shell if the list before it failed, without testing that list as `||` would.
pub const STOP_ON_FAILURE: &str = "(exit $?) || exit";

/// The word's text, if it is all literal.
pub fn literal(word: &Word) -> Option<&str> {
    match word.parts.as_slice() {
        [only] => match &only.kind {
            PartKind::Literal(text) => Some(text),
            _ => None,
        },
        _ => None,
    }
}

fn literal_words(command: &Command) -> Vec<&str> {
    match &command.kind {
        CommandKind::Simple { words, .. } | CommandKind::Test(words) => {
            words.iter().map(|word| literal(word).unwrap_or("?")).collect()
        }
        CommandKind::Arithmetic(word) => vec!["((", literal(word).unwrap_or("?").trim()],
        _ => Vec::new(),
    }
}

/// Whether the pipeline is `exit`, `return`, or a group that ends in one.
fn gives_up(pipeline: &Pipeline) -> bool {
    match pipeline.stages.as_slice() {
        [Command { kind: CommandKind::Group(body), .. }] => {
            body.items.last().is_some_and(|item| matches!(item.pipelines.as_slice(), [only] if gives_up(only)))
        }
        [command] => {
            matches!(literal_words(command).as_slice(), ["exit" | "return"] | ["exit" | "return", "1" | "2" | "?"])
        }
        _ => false,
    }
}

/// Whether the copy of bash that runs this job lives on with its streams unchanged.
fn keeps_shell(job: &Item) -> bool {
    let [Pipeline { stages, .. }] = job.pipelines.as_slice() else { return true };
    let [command] = stages.as_slice() else { return false };
    command.redirects.is_empty()
        && match &command.kind {
            CommandKind::Simple { .. } => false,
            CommandKind::Subshell(body) => !matches!(body.items.as_slice(), [only] if !keeps_shell(only)),
            _ => true,
        }
}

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
    pub fn script(&mut self, script: &Script, frame: &Frame) -> Value {
        self.nested(|interp| interp.items(script, frame, false))
    }

    /// `top` is for a step's own script, whose pipelines are the journal's units.
    pub fn items(&mut self, script: &Script, frame: &Frame, top: bool) -> Value {
        let mut output = Value::default();
        let mut diverted = None;
        let (mut items, mut at_exit) = (script.items.iter().peekable(), None);
        while let Some(item) = items.next().filter(|_| !self.budget.is_spent()) {
            let is_stop = |next: &&Item| {
                item.background.is_none()
                    && next.background.is_none()
                    && next.span.of(&frame.source.text) == STOP_ON_FAILURE
            };
            let is_checked = items.next_if(is_stop).is_some() || items.peek().is_none();
            self.control.diverted = None;
            let printed = match item.background {
                Some(ampersand) => self.job(item, ampersand, frame, top),
                None => self.chain(item, frame, is_checked, top),
            };
            if output.is_empty() {
                output = printed
            } else {
                self.budget.grow(&mut output, &printed)
            }
            diverted = diverted.or(self.control.diverted);
            if diverted.is_some() && !top && at_exit.is_none() && items.peek().is_some() {
                // What follows is still looked at for harm, but it sets nothing.
                at_exit = Some(self.shell.clone());
            }
            if items.peek().is_some() {
                if is_checked || (item.pipelines.len() == 1 && self.has_errexit(frame)) {
                    self.control.unchecked_cd = None;
                }
                self.allow_for_failed_cd();
            }
        }
        if let Some(shell) = at_exit {
            self.shell = shell;
        }
        self.control.diverted = diverted;
        output
    }
    fn has_errexit(&self, frame: &Frame) -> bool {
        !frame.context.tested && self.shell.has_mode(&Mode::ErrExit)
    }

    fn allow_for_failed_cd(&mut self) {
        if let Some(before) = self.control.unchecked_cd.take() {
            self.shell.directory.or(&before);
        }
    }

    fn job(&mut self, item: &Item, ampersand: Span, frame: &Frame, top: bool) -> Value {
        if top {
            self.begin_statement(item.span.to(ampersand));
        }
        let first = self.recorder.calls.len();
        let inner = frame.with(|context| {
            (context.background, context.must_succeed) = (true, false);
            if context.stdin.is_open() {
                context.stdin = Stdin::fed(Value::default());
            }
        });
        let output = self.observed(frame, item.span, |interp| {
            interp.act();
            interp.in_subshell(|interp| interp.chain(item, &inner, true, false))
        });
        let single = matches!(item.pipelines.as_slice(), [only] if only.stages.len() == 1);
        let (step, source, calls) = (self.recorder.step, frame.source.clone(), first..self.recorder.calls.len());
        let shell_holds_output =
            [frame.context.stdout, frame.context.stderr].contains(&Sink::Step) && keeps_shell(item);
        let single = single && !shell_holds_output;
        self.recorder.jobs.push(Job { step, source, span: item.span, ampersand, single, shell_holds_output, calls });
        let started = self.recorder.journal.history.time.to_string();
        let is_daemon = self.recorder.calls.iter().skip(first).any(|call| {
            call.canonical_name() == "nohup"
                || call.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.waits.is_some())
        });
        self.set_mode(Mode::Job(Which::Latest), Topic::Result, &started, ampersand);
        for which in [Which::First].into_iter().chain((!is_daemon).then_some(Which::FirstTask)) {
            if !self.shell.has_mode(&Mode::Job(which)) {
                self.set_mode(Mode::Job(which), Topic::Result, &started, ampersand);
            }
        }
        if top {
            self.end_statement(frame, false);
        }
        output
    }

    fn chain(&mut self, item: &Item, frame: &Frame, is_last: bool, top: bool) -> Value {
        let pipelines = item.pipelines.as_slice();
        // In `a && b || exit`, the failure of either ends the script.
        let guard = pipelines.last().filter(|last| last.joiner == Some(Joiner::Or) && gives_up(last));
        let guarded = pipelines.len() - usize::from(guard.is_some());
        let last_or = pipelines.iter().take(guarded).rposition(|pipeline| pipeline.joiner == Some(Joiner::Or));
        let is_checked = guard.is_some() || is_last;
        let mut output = Value::default();
        let mut earlier = None;
        let mut diverted = None;
        for (index, pipeline) in pipelines.iter().enumerate() {
            if self.budget.is_spent() {
                break;
            }
            let is_guard = index == guarded;
            let stops_on_failure = (is_checked && last_or.is_none_or(|or| index >= or))
                || (index + 1 == pipelines.len() && self.has_errexit(frame));
            let has_run = index == 0 || (is_checked && last_or.is_none() && !is_guard);
            let must_succeed =
                (frame.context.must_succeed || guard.is_some()) && stops_on_failure && has_run && !pipeline.negated;
            let inner = frame.with(|context| {
                context.must_succeed = must_succeed;
                context.conditional |= index > 0;
                context.skippable |= index > 0 && !(has_run && frame.context.must_succeed);
                context.tested |= index + 1 < pipelines.len() || pipeline.negated;
                context.followed |= !is_last;
            });
            let takes_guard = top && pipelines.len() == 2 && guard.is_some();
            if top && !(takes_guard && is_guard) {
                self.begin_statement(pipeline.span);
            }
            self.control.diverted = None;
            let printed = if pipeline.joiner == Some(Joiner::Or) {
                self.on_failure(pipeline, &inner)
            } else {
                if !has_run && earlier.is_none() {
                    earlier = Some(self.shell.clone());
                }
                // After `&&`, the `cd` before it has worked.
                let pending = self.control.unchecked_cd.take();
                let printed = self.pipeline(pipeline, &inner);
                if let Some(mut pending) = pending {
                    self.control.unchecked_cd.iter().for_each(|later| pending.or(later));
                    self.control.unchecked_cd = Some(pending);
                }
                printed
            };
            if output.is_empty() {
                output = printed
            } else {
                self.budget.grow(&mut output, &printed)
            }
            diverted = diverted.or(self.control.diverted.filter(|_| index == 0));
            self.facts.at_start = false;
            if takes_guard && !is_guard {
                continue;
            }
            if top {
                let plain = if takes_guard { pipelines.first().unwrap_or(pipeline) } else { pipeline };
                if takes_guard {
                    self.recorder.statement.span = item.span;
                }
                let is_plain = !plain.negated
                    && matches!(
                        plain.stages.as_slice(),
                        [Command { kind: CommandKind::Simple { .. } | CommandKind::Function { .. }, .. }]
                    );
                self.end_statement(frame, is_plain && last_or.is_none() && (has_run || takes_guard));
            }
        }
        if let Some(earlier) = earlier {
            self.merge(&earlier);
        }
        self.control.diverted = diverted;
        output
    }

    /// The right side of `||`.
    fn on_failure(&mut self, pipeline: &Pipeline, frame: &Frame) -> Value {
        let success = self.shell.clone();
        self.control.has_failed = true;
        self.allow_for_failed_cd();
        let output = self.pipeline(pipeline, frame);

        if self.control.diverted.take().is_some() {
            self.shell = success;
            return Value::default();
        }
        let failure = std::mem::replace(&mut self.shell, success);
        self.merge(&failure);
        if output.is_empty() { output } else { value::derived_from([output.as_str()]) }
    }

    fn pipeline(&mut self, pipeline: &Pipeline, frame: &Frame) -> Value {
        if let [only] = pipeline.stages.as_slice() {
            return self.command(only, frame);
        }
        self.observed(frame, pipeline.span, |interp| interp.stages(pipeline, frame))
    }

    fn stages(&mut self, pipeline: &Pipeline, frame: &Frame) -> Value {
        self.act();
        self.read_modes(Usage::Inherited, frame, pipeline.span, |mode| *mode == Mode::PipeFail);
        let sinks = super::readers::sinks(self.setup.catalog, &pipeline.stages, frame.context.stdout);
        let mut output = Value::default();
        for (index, (stage, sink)) in pipeline.stages.iter().zip(sinks).enumerate() {
            if self.budget.is_spent() {
                break;
            }
            let inner = frame.with(|context| {
                if index > 0 {
                    context.stdin = Stdin::fed(std::mem::take(&mut output));
                }
                if index + 1 < pipeline.stages.len() {
                    context.stdout = sink;
                    context.must_succeed = false;
                }
            });
            output = self.in_subshell(|interp| interp.command(stage, &inner));
        }
        output
    }

    pub fn command(&mut self, command: &Command, frame: &Frame) -> Value {
        if !self.budget.spend(1 + self.shell.upkeep() + frame.context.stdin.text().map_or(0, str::len) / 1024) {
            return Value::default();
        }
        let output = match &command.kind {
            CommandKind::Simple { assignments, words } => {
                self.observed(frame, command.span, |interp| interp.simple(command, assignments, words, frame))
            }
            // Brackets do nothing of their own.
            CommandKind::Subshell(_) | CommandKind::Group(_) if command.redirects.is_empty() => {
                self.compound(command, frame)
            }
            kind => self.observed(frame, command.span, |interp| {
                if !matches!(kind, CommandKind::Function { .. }) {
                    interp.act();
                }
                interp.redirected(command, frame)
            }),
        };
        self.control.has_failed = false;
        output
    }

    fn redirected(&mut self, command: &Command, frame: &Frame) -> Value {
        if command.redirects.is_empty() {
            return self.compound(command, frame);
        }
        let (redirection, others) =
            self.each_choice(frame, command.span, |interp| interp.redirection(&command.redirects, frame));
        for redirection in others.iter().chain([&redirection]) {
            self.redirect_call(redirection, command.span);
        }
        let output = self.compound(command, &redirection.frame);
        self.finish_redirection(&redirection, output)
    }

    fn compound(&mut self, command: &Command, frame: &Frame) -> Value {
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
