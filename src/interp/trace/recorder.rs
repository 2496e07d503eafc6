//! Keeps the journal: which top-level command set each piece of state, and which ones read it.

use std::cell::Cell;
use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::events::{Events, Open, digest, digest_all};
use super::journal::{Journal, Read, Setter, SetterId, Stamp, Topic, Usage, setter_of};
use super::{Job, Note};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::trace::Rc;
use crate::interp::{Call, Source};
use crate::model::{Executor, Span, Value};

#[derive(Default)]
pub struct Recorder<'c> {
    pub step: usize,
    pub calls: Vec<Call<'c>>,
    pub notes: Vec<Note>,
    pub jobs: Vec<Job>,
    pub unset: Vec<(Rc<Source>, Span)>,
    pub journal: Journal,
    pub reads: Vec<Read>,
    pub events: Events,
    pub statement: Statement,
    pub command: Open,
    /// How many names have been made up, for temporary files and process substitutions.
    pub names: Cell<usize>,
    /// The versions that the open commands have read, each with the word that did.
    pub seen: Vec<(Span, u64)>,
}

impl Recorder<'_> {
    /// A number that no other made-up name has. It does not depend on how the commands are parted into steps.
    pub fn new_name(&self) -> usize {
        self.names.replace(self.names.get() + 1)
    }
}

/// The top-level pipeline that is being followed.
#[derive(Debug, Default)]
pub struct Statement {
    pub span: Span,
    pub setter: Option<SetterId>,
    pub impure: bool,
    /// It reads `$_`, so its text means something else after any other command.
    pub reads_last_argument: bool,
    /// The directory that it has used.
    pub directory: Option<Value>,
    /// It replaces state that was meant to last, so its own is too.
    pub replaces_lasting: bool,
    reads: Vec<Read>,
    seen: FxHashSet<(SetterId, u8)>,
}

impl Interpreter<'_, '_> {
    /// Whether the executor loses any state, and so whether the journal is needed.
    pub fn tracks_state(&self) -> bool {
        !matches!(self.setup.executor, Executor::Persistent | Executor::Human)
    }

    /// The origin for state that the current command sets. `content` tells it from other state, together with what
    /// the words at `span` have read.
    pub fn stamp(&mut self, topic: Topic, content: impl Hash, span: Span) -> Option<Stamp> {
        let version = self.version(content, span)?;
        Some(Stamp { setter: self.setter(topic), version, by_path: false })
    }

    pub fn version(&self, content: impl Hash, span: Span) -> Option<u64> {
        let recorder = &self.recorder;
        let seen = recorder.seen.get(recorder.command.first_seen..).filter(|_| self.tracks_state())?;
        let read = digest_all(seen.iter().filter(|(word, _)| span.contains(*word)).map(|(_, version)| *version));
        Some(digest((content, read, recorder.command.acts.then_some(recorder.journal.history.time))))
    }

    /// The setter for the current statement, if what it sets outlasts it.
    pub fn setter(&mut self, topic: Topic) -> Option<SetterId> {
        if self.control.subshells > 0 || !self.tracks_state() {
            return None;
        }
        let Recorder { step, journal, statement, .. } = &mut self.recorder;
        let span = statement.span;
        Some(*statement.setter.get_or_insert_with(|| journal.add(Setter::new(topic, Some(*step), span, String::new()))))
    }

    /// The origin for something that only the step's own process has, and that no command could set again.
    pub fn process_stamp(&mut self, topic: Topic, text: &str) -> Stamp {
        let Recorder { step, journal, statement, .. } = &mut self.recorder;
        let setter = journal.add(Setter::new(topic, Some(*step), statement.span, text.to_owned()));
        Stamp { setter: Some(setter), version: digest((text, journal.history.time)), by_path: false }
    }

    pub fn current_setter(&mut self) -> Option<&mut Setter> {
        self.recorder.journal.get_mut(self.recorder.statement.setter.filter(|_| self.control.subshells == 0)?)
    }

    /// Whether an earlier step set it for itself alone.
    pub fn is_for_earlier_step(&self, origin: Option<Stamp>) -> bool {
        self.recorder
            .journal
            .behind(origin)
            .is_some_and(|setter| setter.local && setter.step != Some(self.recorder.step))
    }

    /// Notes that the current statement puts its own state in place of what `origin` set.
    pub fn replace(&mut self, origin: Option<Stamp>) {
        let is_lasting =
            |old: &Setter| !old.local && old.step != Some(self.recorder.step) && (old.step.is_some() || old.pure);
        self.recorder.statement.replaces_lasting |= self.recorder.journal.behind(origin).is_some_and(is_lasting);
    }

    pub fn read(&mut self, origin: Option<Stamp>, usage: Usage, frame: &Frame, span: Span) {
        self.read_for_call(origin, usage, frame, span, None);
    }

    /// `call` is given where a repair can be made at each call.
    pub fn read_for_call(
        &mut self,
        origin: Option<Stamp>,
        usage: Usage,
        frame: &Frame,
        span: Span,
        call: Option<usize>,
    ) {
        if let Some(stamp) = origin.filter(|stamp| self.note_read(stamp.setter, usage, frame, span, call)) {
            // A variable that a program inherits is another thing than one that its words hold.
            self.recorder.seen.push((span, stamp.version ^ u64::from(usage == Usage::Named)));
        }
    }

    /// Records the read in the journal alone, and says whether the state was meant to reach this command.
    pub fn note_read(
        &mut self,
        id: Option<SetterId>,
        usage: Usage,
        frame: &Frame,
        span: Span,
        call: Option<usize>,
    ) -> bool {
        let Recorder { step, journal, statement, .. } = &mut self.recorder;
        let Some((id, setter)) = id.and_then(|id| Some((id, journal.get_mut(id)?))) else { return true };
        if matches!(usage, Usage::Stray | Usage::Inherited) && setter.local && setter.step != Some(*step) {
            return false;
        }
        setter.named |= usage == Usage::Named;
        self.budget.spend(setter.shadows.len());
        for id in std::iter::once(id).chain(setter.shadows.iter().copied()) {
            let is_new = call.is_some() || statement.seen.insert((id, usage as u8));
            if is_new && Some(id) != statement.setter && self.budget.spend(1) {
                let place = frame.source.place(span);
                statement.reads.push(Read { step: *step, setter: id, place, usage, by: None, call });
            }
        }
        true
    }

    pub fn read_directory(&mut self, frame: &Frame, span: Span) {
        self.facts.uses_directory = true;
        if !self.tracks_state() {
            return;
        }
        let directory = &self.shell.directory;
        self.recorder.statement.directory.get_or_insert_with(|| directory.path.clone());
        self.recorder.seen.push((span, directory.version()));
        let is_earlier =
            self.recorder.journal.behind(directory.origin).is_some_and(|cd| cd.step != Some(self.recorder.step));
        let usage = if is_earlier && self.shell.is_where_kept() { Usage::Neutral } else { Usage::Steers };
        self.note_read(setter_of(directory.origin), usage, frame, span, None);
    }

    /// `$?` and its kin, which are the result of the command or the step before.
    pub fn read_result(&mut self, parameter: &str, frame: &Frame, span: Span) {
        if parameter != "$_" {
            self.act();
        }
        let Recorder { step, journal, statement, .. } = &mut self.recorder;
        if !self.facts.at_start {
            let before = journal.setters.iter_mut().rev().find(|(id, _)| Some(**id) != statement.setter);
            before
                .into_iter()
                .filter(|(_, setter)| setter.step == Some(*step))
                .for_each(|(_, setter)| setter.used = true);
        } else if self.tracks_state() && (self.recorder.step > 0 || self.setup.memory.is_some()) {
            let before =
                Setter::new(Topic::Result, self.recorder.step.checked_sub(1), Span::default(), parameter.to_owned());
            let id = self.recorder.journal.add(before);
            self.note_read(Some(id), Usage::Named, frame, span, None);
        }
    }

    pub fn begin_statement(&mut self, span: Span) {
        self.recorder.statement = Statement { span, ..Statement::default() };
    }

    /// `certain` says that the statement is one plain command, and has run and succeeded if its step has.
    pub fn end_statement(&mut self, frame: &Frame, certain: bool) {
        let Recorder { step, journal, reads, statement, seen, .. } = &mut self.recorder;
        let (statement, mut by) = (std::mem::take(statement), None);
        seen.clear();
        if let Some(setter) = statement.setter.and_then(|id| journal.get_mut(id)) {
            (setter.span, setter.text) = (statement.span, statement.span.of(&frame.source.text).to_owned());
            setter.needs =
                statement.reads.iter().filter(|read| read.usage > Usage::Stray).map(|read| read.setter).collect();
            setter.directory = statement.directory;
            setter.path = setter.path.take().filter(|_| certain);
            setter.pure =
                certain && !statement.impure && (!statement.reads_last_argument || setter.destination().is_some());
            by = statement.setter.filter(|_| setter.pure);
            self.facts.has_lasting_state |= statement.replaces_lasting;
        }
        for read in statement.reads {
            match journal.get_mut(read.setter).filter(|setter| setter.step == Some(*step)) {
                Some(_) if by.is_some() => {}
                Some(setter) => {
                    setter.used = true;
                    // A substitution that only inherits it on the way to other state is not what it was set for.
                    let is_in_passing = read.usage <= Usage::Inherited && statement.setter.is_some();
                    setter.local |= !is_in_passing && (read.usage != Usage::Named || setter.topic != Topic::Variable);
                }
                None => reads.push(Read { by, ..read }),
            }
        }
    }

    /// Settles which of the step's setters it used itself, through one another too, and which were for it alone.
    pub fn settle_setters(&mut self, first: SetterId) {
        let (step, journal) = (Some(self.recorder.step), &mut self.recorder.journal);
        let own: Vec<SetterId> = journal.setters.range(first..).rev().map(|(id, _)| *id).collect();
        for id in own {
            let Some(setter) = journal.get_mut(id).filter(|setter| setter.used) else { continue };
            let local = setter.local;
            setter.local &= !self.facts.has_lasting_state || setter.topic == Topic::Directory;
            for need in setter.needs.clone() {
                if let Some(needed) = journal.get_mut(need).filter(|needed| needed.step == step) {
                    needed.used = true;
                    needed.local |= local || needed.topic == Topic::Directory;
                }
            }
        }
    }
}
