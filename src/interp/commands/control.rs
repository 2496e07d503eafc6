//! Lists and pipelines. Each returns what it prints, as far as that is known.

use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::{Mode, Which};
use crate::interp::trace::Job;
use crate::interp::trace::call::{Sink, Stdin};
use crate::interp::trace::journal::{Topic, Usage};
use crate::model::value;
use crate::model::{Span, Value};
use crate::syntax::{Command, CommandKind, Item, Joiner, PartKind, Pipeline, Script, Word};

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

pub(super) fn literal_words(command: &Command) -> Vec<&str> {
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

    pub(super) fn allow_for_failed_cd(&mut self) {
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
}
