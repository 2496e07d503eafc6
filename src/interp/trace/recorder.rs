//! Keeps the journal: which top-level command set each piece of state, and which ones read it.

use rustc_hash::FxHashSet;

use super::journal::{Read, Setter, SetterId, Topic, Usage};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::{Mode, Which};
use crate::interp::trace::Journal;
use crate::interp::{Call, Job, Note};
use crate::model::{Executor, Span, Value};

#[derive(Default)]
pub struct Recorder<'c> {
    pub step: usize,
    pub statement: Statement,
    pub journal: Journal,
    pub calls: Vec<Call<'c>>,
    pub notes: Vec<Note>,
    pub jobs: Vec<Job>,
    pub reads: Vec<Read>,
}

/// The top-level pipeline that is being followed.
#[derive(Debug, Default)]
pub struct Statement {
    pub span: Span,
    pub setter: Option<SetterId>,
    /// It does more than set state: it starts a program, writes a file or evaluates a substitution.
    pub impure: bool,
    /// It reads `$_`, so its text means something else after any other command.
    pub reads_last_argument: bool,
    /// Its text is not what sets its state again.
    pub replay: Option<String>,
    pub uses_directory: bool,
    /// The variables that it reads and the plan has not set.
    pub outside_names: Vec<String>,
    /// Where it starts, if it takes no lost `cd` to get there.
    directory: Option<Value>,
    /// It builds a value on the old one, so running it twice gives another.
    pub accumulates: bool,
    /// It does work besides setting state, which its replay leaves out.
    pub stays: bool,
    /// Its `cd` leads from where the executor starts.
    pub from_base: bool,
    reads: Vec<Read>,
    seen: FxHashSet<(SetterId, u8)>,
}

impl Interpreter<'_, '_> {
    /// Whether the executor loses any state, and so whether the journal is needed.
    pub fn tracks_state(&self) -> bool {
        !matches!(self.setup.executor, Executor::Persistent | Executor::Human)
    }

    /// The origin for state that the current command sets.
    pub fn origin(&mut self, topic: Topic) -> Option<SetterId> {
        if self.control.subshells > 0 || !self.tracks_state() {
            return None;
        }
        let (step, span) = (self.recorder.step, self.recorder.statement.span);
        let journal = &mut self.recorder.journal;
        let id = *self
            .recorder
            .statement
            .setter
            .get_or_insert_with(|| journal.add(Setter::new(topic, Some(step), span, String::new())));
        if topic == Topic::Directory && self.facts.keeps_directory {
            return None;
        }
        Some(id)
    }

    pub fn current_setter(&mut self) -> Option<&mut Setter> {
        self.recorder.journal.get_mut(self.recorder.statement.setter.filter(|_| self.control.subshells == 0)?)
    }

    pub fn read(&mut self, origin: Option<SetterId>, usage: Usage, frame: &Frame, span: Span) {
        let Some(id) = origin else { return };
        if self.recorder.statement.seen.insert((id, usage as u8)) {
            self.read_for_call(origin, usage, frame, span, None);
        }
    }

    /// Like `read`, where the repair is made at each call.
    pub fn read_for_call(
        &mut self,
        origin: Option<SetterId>,
        usage: Usage,
        frame: &Frame,
        span: Span,
        call: Option<usize>,
    ) {
        let Some(id) = origin.filter(|id| Some(*id) != self.recorder.statement.setter) else { return };
        let Some(setter) = self.recorder.journal.get(id).filter(|setter| !setter.kept) else { return };
        if usage == Usage::Inherited && setter.local && setter.step != Some(self.recorder.step) {
            return;
        }
        if self.budget.spend(1) {
            let place = frame.source.place(span);
            self.recorder.statement.reads.push(Read {
                step: self.recorder.step,
                setter: id,
                place,
                usage,
                by: None,
                call,
            });
        }
    }

    pub fn read_modes(&mut self, usage: Usage, frame: &Frame, span: Span, wanted: impl Fn(&Mode) -> bool) {
        if self.shell.modes.is_empty() || !self.budget.spend(self.shell.modes.len() / 16) {
            return;
        }
        let origins: Vec<_> = self.shell.modes.iter().filter(|(mode, _)| wanted(mode)).map(|(_, id)| *id).collect();
        for origin in origins {
            self.read(origin, usage, frame, span);
        }
    }

    /// Notes a use of the jobs from `which` on. A step that starts a job of its own means only its own.
    pub fn read_jobs(&mut self, which: Which, frame: &Frame, span: Span) {
        let has_own = self.recorder.jobs.last().is_some_and(|job| job.step == self.recorder.step);
        self.read_modes(Usage::Named, frame, span, |mode| {
            *mode == Mode::Job(Which::Latest) || (!has_own && *mode == Mode::Job(which))
        });
    }

    pub fn set_mode(&mut self, mode: Mode, topic: Topic) {
        let origin = self.origin(topic);
        self.budget.spend(self.shell.modes.len());
        self.shell.modes.retain(|(existing, _)| *existing != mode);
        self.shell.modes.push((mode, origin));
    }

    pub fn read_directory(&mut self, frame: &Frame, span: Span) {
        self.facts.uses_directory = true;
        self.recorder.statement.uses_directory = true;
        let directory = &self.shell.directory;
        let is_earlier = directory
            .origin
            .and_then(|id| self.recorder.journal.get(id))
            .is_some_and(|setter| setter.step != Some(self.recorder.step));
        let is_neutral = is_earlier && self.shell.is_where_kept();
        self.read(directory.origin, if is_neutral { Usage::Neutral } else { Usage::Steers }, frame, span);
    }

    /// Tells the setters that read `name` before the plan set it that `setter` now does.
    pub fn overtake_readers(&mut self, name: &str, setter: Option<SetterId>) {
        for reader in setter.and_then(|_| self.outside_readers.remove(name)).unwrap_or_default() {
            self.recorder.journal.get_mut(reader).into_iter().for_each(|reader| reader.overtaken_by.extend(setter));
        }
    }

    /// `$?` and its kin, which at the start of a step are the result of the step before.
    pub fn read_result(&mut self, parameter: &str, frame: &Frame, span: Span) {
        // Anywhere else, the command would read another's status.
        self.recorder.statement.impure |= parameter != "$_" && !self.facts.at_start;
        if self.facts.at_start && self.tracks_state() && (self.recorder.step > 0 || self.setup.memory.is_some()) {
            let before =
                Setter::new(Topic::Result, self.recorder.step.checked_sub(1), Span::default(), parameter.to_owned());
            let id = self.recorder.journal.add(before);
            self.read(Some(id), Usage::Named, frame, span);
        }
    }

    pub fn begin_statement(&mut self, span: Span) {
        let directory = self.shell.directory.origin.is_none().then(|| self.shell.directory.path.clone());
        self.recorder.statement = Statement { span, directory, ..Statement::default() };
    }

    /// `certain` says that the unit is one plain command, and has run and succeeded if its step has.
    pub fn end_statement(&mut self, frame: &Frame, certain: bool) {
        let unit = std::mem::take(&mut self.recorder.statement);
        let is_pure_setter =
            unit.setter.is_some() && certain && !unit.impure && (!unit.reads_last_argument || unit.replay.is_some());
        if let Some(setter) = unit.setter.and_then(|id| self.recorder.journal.get_mut(id)) {
            setter.span = unit.span;
            setter.text = unit.span.of(&frame.source.text).to_owned();
            setter.needs = unit.reads.iter().map(|read| read.setter).collect();
            setter.base = unit.directory.or_else(|| self.facts.base.clone()).filter(|_| unit.uses_directory);
            setter.replay = is_pure_setter.then(|| unit.replay.unwrap_or_else(|| setter.text.clone()));
            setter.used |= unit.stays;
            if unit.accumulates {
                self.facts.accumulating.extend(unit.setter);
            }
        }
        if let Some(id) = unit.setter.filter(|_| is_pure_setter) {
            unit.outside_names.into_iter().for_each(|name| self.outside_readers.entry(name).or_default().push(id));
        }
        let keeps_cd = self.facts.keeps_directory
            && unit
                .setter
                .and_then(|id| self.recorder.journal.get(id))
                .is_some_and(|setter| setter.topic == Topic::Directory);
        if keeps_cd && let Some(setter) = unit.setter.and_then(|id| self.recorder.journal.get_mut(id)) {
            // A compound command may set other state too, which is lost all the same.
            setter.kept = is_pure_setter;
        }
        let by = unit.setter.filter(|_| is_pure_setter && !keeps_cd && !unit.stays);
        for read in unit.reads {
            match self.recorder.journal.get_mut(read.setter).filter(|setter| setter.step == Some(self.recorder.step)) {
                Some(_) if by.is_some() => {}
                Some(setter) => {
                    setter.used = true;
                    // A substitution that only inherits it on the way to other state is not what it was set for.
                    let is_in_passing = read.usage == Usage::Inherited && unit.setter.is_some();
                    setter.local |= !is_in_passing && (read.usage != Usage::Named || setter.topic != Topic::Variable);
                }
                None => self.recorder.reads.push(Read { by, ..read }),
            }
        }
    }

    /// Settles which of the step's setters it used itself, through one another too.
    pub fn settle_setters(&mut self, first: SetterId) {
        let step = Some(self.recorder.step);
        let own: Vec<SetterId> = self.recorder.journal.setters.range(first..).rev().map(|(id, _)| *id).collect();
        for id in own {
            let Some(setter) = self.recorder.journal.get_mut(id).filter(|setter| setter.used) else { continue };
            if self.facts.accumulating.binary_search(&id).is_ok() {
                setter.replay = None;
            }
            let local = setter.local;
            for need in setter.needs.clone() {
                if let Some(needed) = self.recorder.journal.get_mut(need).filter(|needed| needed.step == step) {
                    needed.used = true;
                    needed.local |= local || needed.topic == Topic::Directory;
                }
            }
        }
    }
}
