//! Follows a plan step by step, and applies what the executor does between steps.

use std::rc::Rc;

use super::interpreter::{Frame, Interpreter, StepFacts};
use super::returns::Move;
use super::state::memory::Memory;
use super::state::shell::{Binding, Directory, Mode, Shell, Variable};
use super::trace::call::{Context, Stdin};
use super::trace::journal::{Setter, Topic, Usage};
use super::trace::source::{Origin, Source};
use super::trace::{StepTrace, Trace};
use super::tracks::Tracks;
use crate::catalog::Catalog;
use crate::interp::budget::Budget;
use crate::interp::interpreter::Control;
use crate::interp::trace::recorder::Recorder;
use crate::model::value::START;
use crate::model::{Executor, Host, Span, Step, StepKind, Value, path};
use crate::syntax::{self, Script};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// As the author meant it: state that was meant to last does.
    Meant,
    /// As the executor will run it.
    Actual,
}

#[derive(Clone, Copy)]
pub struct Setup<'c, 'a> {
    pub catalog: &'c Catalog,
    pub executor: Executor,
    pub view: View,
    pub host: Option<&'a dyn Host>,
    pub memory: Option<&'a Memory>,
    /// The plan's `env`.
    pub substitutions: &'a [(String, String)],
    /// The plan's `tracks`.
    pub tracks: &'a [Option<usize>],
}

/// A step, with its text as the fixes so far have left it.
#[derive(Clone, Copy)]
pub struct StepText<'a> {
    pub text: &'a str,
    pub step: &'a Step,
}

pub fn follow<'c>(steps: &[StepText<'_>], setup: Setup<'c, '_>) -> Trace<'c> {
    let start: Value = setup.host.map_or_else(|| Value::assembled(START), |host| host.directory().clone());
    let Memory { shell, world, journal } = setup.memory.map(|memory| memory.recalled(setup.host)).unwrap_or_default();
    let bytes: usize = steps.iter().map(|step| step.text.len()).sum();
    let mut interp = Interpreter {
        setup,
        shell: shell.unwrap_or_else(|| Shell::new(start.clone())),
        world,
        start,
        facts: StepFacts::default(),
        control: Control::default(),
        recorder: Recorder { journal, ..Recorder::default() },
        budget: Budget::for_plan(bytes),
        outside_readers: Default::default(),
    };
    let mut exceeded = None;
    interp.define_plan_keys();
    let mut tracks = Tracks::new(setup.tracks);
    let follow_step = |(index, step): (usize, &StepText<'_>)| {
        tracks.advance(step.step.track, &mut interp);
        let trace = interp.follow_step(index, *step, &steps[index + 1..]);
        exceeded = exceeded.take().or_else(|| Some((index, interp.budget.exceeded.clone()?)));
        trace
    };
    let steps = steps.iter().enumerate().map(follow_step).collect();
    let Interpreter { recorder: Recorder { calls, notes, jobs, reads, mut journal, .. }, shell, world, budget, .. } =
        interp;
    super::environments::outdate_sourced_files(&mut journal, &calls);
    Trace { calls, steps, notes, jobs, reads, journal, shell, world, exceeded, work: budget.used() }
}

/// Whether the `aoss` executor follows this step as a `cd`: it takes all that follows `cd ` as one literal path.
pub fn is_tracked_cd(text: &str) -> bool {
    let is_plain = |character: char| character.is_alphanumeric() || "/._-+@:,=%".contains(character);
    let path = text.trim().strip_prefix("cd ").map(str::trim);
    path.is_some_and(|path| !path.is_empty() && !path.starts_with('-') && path.chars().all(is_plain))
}

impl Interpreter<'_, '_> {
    /// A plan that writes `$KEY` for a key of its `env` means the value, which no executor exports.
    fn define_plan_keys(&mut self) {
        let keys = self.setup.substitutions.iter().filter(|_| self.setup.view == View::Meant);
        for (key, text) in keys.filter(|(key, _)| crate::model::value::is_identifier(key)) {
            if super::builtins::variables::is_standard(key) {
                continue;
            }
            let assignment = format!("{key}={}", syntax::quote(text));
            let setter = Setter::new(Topic::PlanKey, None, Span::default(), key.clone());
            let origin = Some(self.recorder.journal.add(Setter { replay: Some(assignment), ..setter }));
            self.shell
                .variables
                .insert(key, Variable { value: Binding::one(Value::from_outside(text)), exported: false, origin });
        }
    }

    fn follow_step(
        &mut self,
        index: usize,
        StepText { text, step }: StepText<'_>,
        later: &[StepText<'_>],
    ) -> StepTrace {
        self.recorder.step = index;
        if step.fresh && self.setup.tracks.is_empty() {
            self.shell = Shell::new(self.start.clone());
            self.world = super::state::world::World::default();
        }
        if self.setup.view == View::Actual && self.tracks_state() {
            self.shell = Shell::new(self.shell.kept_directory.clone());
        }
        let is_shell = matches!(step.kind, StepKind::Shell | StepKind::Tool { .. }) && !self.budget.is_spent();
        let script = if is_shell { self.parse(text) } else { Ok(Script::default()) };
        let origin = Origin::Step { index, offset: 0 };
        let source = script.map(|script| Rc::new(Source { text: text.to_owned(), script, origin }));

        let is_apart = step.isolated || step.doubtful || step.kind != StepKind::Shell;
        let outer = is_apart.then(|| {
            let inner = Shell::new(self.shell.kept_directory.clone());
            std::mem::replace(&mut self.shell, inner)
        });
        let before = self.shell.directory.clone();
        let hidden = self.enter_step(text, step);
        let mut trace = StepTrace {
            source,
            calls: self.recorder.calls.len()..self.recorder.calls.len(),
            setters: self.recorder.journal.next_id()..self.recorder.journal.next_id(),
            base: self.facts.base.clone().unwrap_or_else(|| self.start.clone()),
            meant_directory: self.shell.directory.path.clone(),
            lost_cd: self.shell.directory.origin,
            uses_directory: false,
            changes_directory: false,
            leaves_directory: false,
            relies_on_errexit: false,
        };
        if let Ok(source) = trace.source.clone() {
            let stdin =
                if self.setup.host.is_some_and(|host| host.feeds_input()) { Stdin::Caller } else { Stdin::Open };
            let context = Context { stdin, must_succeed: true, background: step.background, ..Context::default() };
            let frame = Frame { source: source.clone(), context, parent: None };
            self.top_level(&source.script, &frame);
            self.settle_setters(trace.setters.start);
            trace.relies_on_errexit = self.facts.relies_on_errexit;
        }
        (trace.calls.end, trace.setters.end) = (self.recorder.calls.len(), self.recorder.journal.next_id());
        trace.uses_directory = self.facts.uses_directory;
        trace.changes_directory = self.shell.directory.path != trace.meant_directory;
        trace.leaves_directory = self.leave_step(before, step, later) && trace.changes_directory;
        self.restore_variables(hidden);
        if let Some(outer) = outer {
            self.shell = outer;
        }
        trace
    }

    /// Applies the step's own directory and variables, and returns the variables that those hide.
    fn enter_step(&mut self, text: &str, step: &Step) -> Vec<(String, Option<Variable>)> {
        let mut base = self.shell.kept_directory.clone();
        if let Some(own) = &step.cwd {
            base = path::resolve(&base, &self.with_home(&Value::from_outside(own))).into();
            self.shell.directory = Directory::at(base.clone());
        }
        let is_in_place =
            self.shell.directory.origin.is_none() || self.shell.is_where_kept() || text.trim().starts_with("cd /");
        let keeps_directory = step.cwd.is_none()
            && match self.setup.executor {
                Executor::Stateless => false,
                Executor::Aoss => is_in_place && is_tracked_cd(text),
                Executor::Cwd | Executor::Persistent | Executor::Human => true,
            };
        self.facts = StepFacts { base: Some(base), at_start: true, keeps_directory, ..StepFacts::default() };
        (self.control.unchecked_cd, self.control.diverted) = (None, None);
        step.env
            .iter()
            .map(|(name, text)| self.shadow_variable(name, Binding::one(Value::from_outside(text))))
            .collect()
    }

    /// Undoes what was meant for the step alone, and says whether its directory was.
    fn leave_step(&mut self, before: Directory, step: &Step, later: &[StepText<'_>]) -> bool {
        if !self.tracks_state() {
            if step.cwd.is_some() {
                self.shell.directory = before;
            }
            self.shell.kept_directory = self.shell.directory.path.clone();
            return false;
        }
        let journal = &self.recorder.journal;
        let is_local = |origin: Option<_>| {
            origin
                .and_then(|id| journal.get(id))
                .is_some_and(|setter| setter.local && setter.step == Some(self.recorder.step))
        };
        // A job, a sourced file and nvm may still be read plainly.
        self.shell.modes.retain(|(mode, origin)| {
            matches!(mode, Mode::Job(_) | Mode::Sourced(_) | Mode::Node | Mode::Toolchain(_)) || !is_local(*origin)
        });
        let comes_back = self.shell.directory.path == before.path && self.facts.uses_directory && {
            let needs = self.shell.directory.origin.and_then(|id| journal.get(id)).map(|setter| &setter.needs);
            needs.is_some_and(|needs| needs.iter().any(|id| is_local(Some(*id))))
        };
        let has_own_cd = is_local(self.shell.directory.origin);
        let was_local = step.cwd.is_some() || (has_own_cd && !self.own_cd_lasts(&before, later));
        if self.facts.keeps_directory {
            self.shell.kept_directory = self.shell.directory.path.clone();
        } else if was_local || comes_back {
            self.shell.directory = before;
            self.shell.directory_stack.retain(|(_, push)| !is_local(*push));
        }
        was_local
    }

    /// Whether the plan is written for one shell, so that even a `cd` which its own step uses is to last.
    fn own_cd_lasts(&self, before: &Directory, later: &[StepText<'_>]) -> bool {
        let reached = &*self.shell.directory.path;
        if self.setup.view == View::Actual || self.facts.keeps_directory || *reached == *before.path {
            return false;
        }
        let setter = |origin: Option<_>| self.recorder.journal.get(origin?);
        let activation = setter(self.shell.environment.as_ref().and_then(|active| active.origin));
        let ends_active =
            activation.is_some_and(|it| it.step == Some(self.recorder.step) && !it.used) && !later.is_empty();
        // Such a `cd` has lasted until here, and this step went on from it.
        let goes_on = setter(before.origin).is_some_and(|earlier| earlier.local)
            && setter(self.shell.directory.origin).is_some_and(|own| !own.from_base);
        let (base, is_pushed) = (&self.shell.kept_directory, self.facts.pushes > 0);
        goes_on || Move { base, reached, is_pushed, seems_lasting: ends_active, world: &self.world }.lasts(later)
    }

    fn top_level(&mut self, script: &Script, frame: &Frame) {
        if let Some(first) = script.items.first().filter(|_| !self.shell.modes.is_empty()) {
            let has_sequence = super::commands::control::has_sequence(script);
            self.begin_statement(first.span);
            self.read_modes(Usage::Inherited, frame, first.span, |mode| match mode {
                Mode::ErrExit => has_sequence,
                Mode::Trap(_) | Mode::Descriptors | Mode::Trace => true,
                _ => false,
            });
            self.end_statement(frame, false);
        }
        self.items(script, frame, true);
    }
}
