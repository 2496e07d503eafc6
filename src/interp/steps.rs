//! Follows a plan step by step, and applies what the executor does between steps.

use std::rc::Rc;

use super::interpreter::{Frame, Interpreter, StepFacts};
use super::state::memory::Memory;
use super::state::modes::Mode;
use super::state::shell::{Binding, Directory, Shell, Variable};
use super::trace::call::{Context, Stdin};
use super::trace::journal::{Setter, Topic, Usage};
use super::trace::source::{Origin, Source};
use super::trace::{StepTrace, Trace};
use super::tracks::Tracks;
use crate::catalog::Catalog;
use crate::interp::budget::Budget;
use crate::interp::interpreter::Control;
use crate::interp::state::world::World;
use crate::interp::trace::journal::{Stamp, setter_of};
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
    /// The machine's files and variables are looked at to see where a call lands.
    pub resolves_targets: bool,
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
    /// Without one, a step's state lasts unless the step goes on to use it.
    pub scope: Option<Scope>,
}

/// How far a step's state was meant to reach. `intent` decides it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub directory_lasts: bool,
    /// Also what the step uses itself lasts.
    pub state_lasts: bool,
    /// It was written to start where the executor does, whatever the steps before it did.
    pub from_base: bool,
    /// The next step may have been meant to have what was taken to be for this one alone.
    pub is_doubtful: bool,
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
        provided: Vec::new(),
    };
    let mut exceeded = None;
    interp.define_plan_keys();
    let mut tracks = Tracks::new(setup.tracks);
    let follow_step = |(index, step): (usize, &StepText<'_>)| {
        tracks.advance(step.step.track, &mut interp);
        let trace = interp.follow_step(index, *step);
        exceeded = exceeded.take().or_else(|| Some((index, interp.budget.exceeded.clone()?)));
        trace
    };
    let steps = steps.iter().enumerate().map(follow_step).collect();
    let Interpreter {
        recorder: Recorder { calls, notes, jobs, unset, mut reads, journal, events, .. },
        shell,
        world,
        budget,
        ..
    } = interp;

    // A variable that a command names was set for that.
    reads.retain(|read| read.usage != Usage::Stray || journal.get(read.setter).is_some_and(|setter| !setter.named));
    Trace { calls, steps, notes, jobs, unset, reads, journal, events, shell, world, exceeded, work: budget.used() }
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
            let (value, assignment) =
                (Binding::one(Value::from_outside(text)), format!("{key}={}", syntax::quote(text)));
            let version = self.version((key, &assignment, value.texts()), Span::default());
            let setter = Setter { pure: true, ..Setter::new(Topic::PlanKey, None, Span::default(), assignment) };
            let setter = Some(self.recorder.journal.add(setter));
            let origin = version.map(|version| Stamp { setter, version, by_path: false });
            self.shell.variables.insert(key, Variable { value, exported: false, origin });
        }
    }

    fn follow_step(&mut self, index: usize, StepText { text, step, scope }: StepText<'_>) -> StepTrace {
        self.recorder.step = index;
        if step.fresh && self.setup.tracks.is_empty() {
            (self.shell, self.world) = (Shell::new(self.start.clone()), World::default());
        }
        if self.setup.view == View::Actual && self.tracks_state() {
            self.shell = Shell { directory: self.kept_directory(), ..Shell::new(self.shell.kept_directory.clone()) };
            self.control = Control::default();
        }
        self.provide(step);
        let is_shell = matches!(step.kind, StepKind::Shell | StepKind::Tool { .. }) && !self.budget.is_spent();
        let script = if is_shell { self.parse(text) } else { Ok(Script::default()) };
        let origin = Origin::Step { index, offset: 0 };
        let source = script.map(|script| Rc::new(Source { text: text.to_owned(), script, origin }));
        let is_apart = step.isolated || step.doubtful || step.kind != StepKind::Shell;
        let outer = is_apart.then(|| {
            let inner = Shell::new(self.shell.kept_directory.clone());
            (std::mem::replace(&mut self.shell, inner), std::mem::take(&mut self.control))
        });
        let before = self.shell.directory.clone();
        let hidden = self.enter_step(text, step, scope.unwrap_or_default());
        self.facts.site = self.site_of_step(step);
        let (first_call, first_setter) = (self.recorder.calls.len(), self.recorder.journal.next_id());
        let (meant_directory, time) = (self.shell.directory.path.clone(), self.recorder.journal.history.time);
        if let Ok(source) = &source {
            let stdin =
                if self.setup.host.is_some_and(|host| host.feeds_input()) { Stdin::Caller } else { Stdin::Open };
            let context = Context { stdin, must_succeed: true, background: step.background, ..Context::default() };
            self.top_level(&source.script, &Frame { source: source.clone(), context, parent: None });
            self.settle_setters(first_setter);
        }
        let last_directory = self.shell.directory.path.clone();
        let trace = StepTrace {
            source,
            calls: first_call..self.recorder.calls.len(),
            setters: first_setter..self.recorder.journal.next_id(),
            base: self.facts.base.clone().unwrap_or_else(|| self.start.clone()),
            leaves_directory: self.leave_step(before, step, scope),
            meant_directory,
            last_directory,
            uses_directory: self.facts.uses_directory,
            relies_on_errexit: self.facts.relies_on_errexit,
            time,
        };
        self.restore_variables(hidden);
        if let Some(outer) = outer {
            (self.shell, self.control) = outer;
        }
        trace
    }

    /// What a build file sets between its steps takes the place of what the steps before have set.
    fn provide(&mut self, step: &Step) {
        let first = if self.setup.view == View::Actual { 0 } else { self.provided.len() };
        if let Some(provided) = &step.provided {
            let variables = provided.variables.iter().map(|(name, text)| (name.clone(), Value::from_outside(text)));
            self.provided.extend(variables);
            if let Some(directory) = &provided.directory {
                self.shell.kept_directory = path::resolve(&self.start, &Value::from_outside(directory));
                self.shell.directory = Directory::at(self.shell.kept_directory.clone());
            }
        }
        for (name, value) in self.provided.iter().skip(first).take_while(|_| self.budget.spend(1)) {
            let variable = Variable { value: Binding::one(value.clone()), exported: true, origin: None };
            self.shell.variables.insert(name, variable);
        }
    }

    /// The directory in which the executor starts a step.
    fn kept_directory(&self) -> Directory {
        let (current, kept) = (&self.shell.directory, &self.shell.kept_directory);
        if setter_of(current.origin).is_none() && current.path == *kept {
            current.clone()
        } else {
            Directory::at(kept.clone())
        }
    }

    /// Applies the step's own directory and variables, and returns the variables that those hide.
    fn enter_step(&mut self, text: &str, step: &Step, scope: Scope) -> Vec<(String, Option<Variable>)> {
        let mut base = self.shell.kept_directory.clone();
        if let Some(own) = &step.cwd {
            base = path::resolve(&base, &self.with_home(&Value::from_outside(own)));
            self.shell.directory = Directory::at(base.clone());
        } else if scope.from_base {
            self.shell.directory = self.kept_directory();
        }
        let is_in_place = setter_of(self.shell.directory.origin).is_none()
            || self.shell.is_where_kept()
            || text.trim().starts_with("cd /");
        let keeps_directory = step.cwd.is_none()
            && match self.setup.executor {
                Executor::Stateless => false,
                Executor::Aoss => is_in_place && is_tracked_cd(text),
                Executor::Cwd | Executor::Persistent | Executor::Human => true,
            };
        self.facts = StepFacts {
            base: Some(base),
            at_start: true,
            keeps_directory,
            has_lasting_state: scope.state_lasts,
            ..StepFacts::default()
        };
        (self.control.unchecked_cd, self.control.diverted) = (None, None);
        step.env
            .iter()
            .map(|(name, text)| self.shadow_variable(name, Binding::one(Value::from_outside(text)), None))
            .collect()
    }

    /// Undoes what was meant for the step alone, and says whether its directory was.
    fn leave_step(&mut self, before: Directory, step: &Step, scope: Option<Scope>) -> bool {
        if !self.tracks_state() {
            if step.cwd.is_some() {
                self.shell.directory = before;
            }
            self.shell.kept_directory = self.shell.directory.path.clone();
            return false;
        }
        let (journal, index) = (&self.recorder.journal, Some(self.recorder.step));
        let is_local = |origin| journal.behind(origin).is_some_and(|setter| setter.local && setter.step == index);
        // A later step may still read the others plainly.
        self.shell.modes.retain(|(mode, origin)| {
            matches!(mode, Mode::Job(_) | Mode::Sourced(_) | Mode::Toolchain(_) | Mode::Opaque(_)) || !is_local(*origin)
        });
        let cd = journal.behind(self.shell.directory.origin).filter(|cd| cd.step == index);
        let comes_back = |cd: &Setter| {
            self.shell.directory.path == before.path
                && cd.needs.iter().any(|id| journal.get(*id).is_some_and(|way| way.local && way.step == index))
        };
        let is_own = |cd: &Setter| scope.map_or_else(|| cd.local || comes_back(cd), |scope| !scope.directory_lasts);
        let was_local = step.cwd.is_some() || cd.map_or(scope.is_some_and(|scope| scope.from_base), is_own);
        if self.facts.keeps_directory {
            self.shell.kept_directory = self.shell.directory.path.clone();
        } else if was_local {
            self.shell.directory = before;
            self.shell.directory_stack.retain(|(_, push)| journal.behind(*push).is_none_or(|push| push.step != index));
        } else if let Some(cd) = setter_of(self.shell.directory.origin).and_then(|id| self.recorder.journal.get_mut(id))
        {
            cd.local = false;
        }
        was_local
    }

    fn top_level(&mut self, script: &Script, frame: &Frame) {
        // `true` stands in for a step that a repair has joined to another, and does the same in any shell.
        let may_inherit = (!self.shell.modes.is_empty() || self.control.exit.is_some()) && frame.source.text != "true";
        if let Some(first) = script.items.first().filter(|_| may_inherit) {
            self.begin_statement(first.span);
            self.read_modes(Usage::Inherited, frame, first.span, Mode::is_ambient);
            self.read(self.control.exit, Usage::Named, frame, first.span);
            self.end_statement(frame, false);
        }
        self.items(script, frame, true);
    }
}
