//! The interpreter's state. Its methods are spread over this folder by subject.

use std::rc::Rc;

use smallvec::SmallVec;

use super::limits;
use super::state::shell::{Directory, Shell};
use super::state::world::World;
use super::steps::Setup;
use super::trace::call::{Arg, Call, CallKind, Context};
use super::trace::source::Source;
use super::trace::{Note, NoteKind};
use crate::interp::budget::Budget;
use crate::interp::trace::journal::Stamp;
use crate::interp::trace::recorder::Recorder;
use crate::model::{Span, Value, path};
use crate::syntax::{self, ParseError, ParseErrorKind, Script};

pub struct Interpreter<'c, 'a> {
    pub setup: Setup<'c, 'a>,
    pub shell: Shell,
    pub world: World,
    /// The plan's own directory, on the machine that is being followed.
    pub start: Value,
    pub facts: StepFacts,
    pub control: Control,
    pub recorder: Recorder<'c>,
    pub budget: Budget,
    /// The variables that the executor has been told to give each step, in order.
    pub provided: Vec<(String, Value)>,
}

/// Where control flow stands.
#[derive(Default)]
pub struct Control {
    /// How many subshells or other processes deep it is.
    pub subshells: usize,
    /// The variables with several values that the current command has read.
    pub choices: Vec<Choice>,
    /// The functions and scripts that are running, outermost first.
    pub running: Vec<String>,
    /// For each running function, the variables that it declared local and what they hid.
    pub locals: Vec<Vec<(String, Option<super::state::shell::Variable>)>>,
    /// Where the shell is if the latest `cd` failed, until it is seen whether anything checks that.
    pub unchecked_cd: Option<Directory>,
    /// The latest command certainly left its script, function or loop.
    pub diverted: Option<Diversion>,
    /// How many commands that can end a loop have been seen.
    pub loop_exits: usize,
    /// The latest command is known to have failed.
    pub has_failed: bool,
    /// The latest command that may have ended this shell with success.
    pub exit: Option<Stamp>,
    /// The first use of `$$` or `$SECONDS`, which are the same throughout one shell.
    pub process: Option<Stamp>,
}

#[derive(Clone, Debug, Default)]
pub struct StepFacts {
    pub base: Option<Value>,
    /// The step's own host.
    pub site: Option<Rc<super::programs::destination::Destination>>,
    pub uses_directory: bool,
    /// No command of the step has run yet, so `$?` belongs to the step before.
    pub at_start: bool,
    /// It has changed the directory, and how many entries of the directory stack are its own.
    pub has_moved: bool,
    pub pushes: usize,
    /// It counts on `set -e` or a trap on `ERR`.
    pub relies_on_errexit: bool,
    /// The executor keeps a change of directory that this step makes.
    pub keeps_directory: bool,
    /// What it sets was meant to last, even where it uses that itself.
    pub has_lasting_state: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diversion {
    Exit,
    Return,
    Loop,
}

#[derive(Debug)]
pub struct Choice {
    pub name: String,
    pub chosen: usize,
    pub count: usize,
}

/// Where the walk is.
#[derive(Clone)]
pub struct Frame {
    pub source: Rc<Source>,
    pub context: Context,
    /// The call that carries what is being walked.
    pub parent: Option<usize>,
}

impl Frame {
    /// For a branch, which may or may not run.
    pub fn optional(&self) -> Self {
        self.with(|context| (context.conditional, context.skippable, context.must_succeed) = (true, true, false))
    }

    pub fn with(&self, change: impl FnOnce(&mut Context)) -> Self {
        let mut frame = self.clone();
        change(&mut frame.context);
        frame
    }
}

impl<'c> Interpreter<'c, '_> {
    /// Parses `text`, and accounts for the tree, which is kept as long as the trace.
    pub fn parse(&mut self, text: &str) -> Result<Script, ParseError> {
        let (script, size) = syntax::parse_and_measure(text);
        if let Some(error) = script.as_ref().err().filter(|error| error.kind == ParseErrorKind::Limit) {
            self.budget.exceed(error.message.as_str());
        }
        self.budget.spend(size + text.len() / limits::BYTES_PER_WORK);
        script
    }

    /// Runs `walk` one level deeper, unless that is too deep.
    pub fn nested<T: Default>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        if self.budget.depth >= limits::DEPTH {
            self.budget.exceed(format!("commands are nested more than {} deep", limits::DEPTH));
        }
        if !self.budget.spend(1) {
            return T::default();
        }
        self.budget.depth += 1;
        let result = walk(self);
        self.budget.depth -= 1;
        result
    }

    /// Runs `walk` in a copy of the shell, whose changes are then dropped.
    pub fn in_subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (
            self.shell.clone(),
            self.control.unchecked_cd.take(),
            self.control.diverted.take(),
            self.control.loop_exits,
            self.control.exit,
        );
        self.budget.spend(self.shell.upkeep());
        self.control.subshells += 1;
        let result = walk(self);
        self.control.subshells -= 1;
        (self.shell, self.control.unchecked_cd, self.control.diverted, self.control.loop_exits, self.control.exit) =
            saved;
        result
    }

    /// Widens the shell's state to cover `other` too.
    pub fn merge(&mut self, other: &Shell) {
        if !self.budget.is_spent() {
            let work = self.shell.merge(other, &mut self.recorder.journal);
            self.budget.spend(work);
        }
    }

    pub fn note(&mut self, kind: NoteKind, frame: &Frame, span: Span, call: Option<usize>) {
        let is_plain_harm = matches!(
            kind,
            NoteKind::RunsDownloaded
                | NoteKind::ForkBomb
                | NoteKind::DestroysData(_)
                | NoteKind::DeletesByRequest
                | NoteKind::SendsSecret
        );
        if is_plain_harm || !frame.context.skimmed {
            self.recorder.notes.push(Note { kind, step: self.recorder.step, place: frame.source.place(span), call });
        }
    }

    /// Notes something about call `index`, at its place.
    pub fn note_call(&mut self, kind: NoteKind, frame: &Frame, index: usize) {
        let span = self.recorder.calls.get(index).map(Call::span).unwrap_or_default();
        self.note(kind, frame, span, Some(index));
    }

    /// A call with nothing known of it yet.
    pub fn new_call(&self, kind: CallKind, argv: Vec<Arg>, command: Span, frame: &Frame) -> Call<'c> {
        let base_name = |Arg { value, .. }: &Arg| match path::file_name(value) {
            name if name.len() == value.len() => value.clone(),
            name => Value::assembled(name),
        };
        let start = argv.first().map_or(command.start, |arg| arg.span.start);
        let words = Span::new(start, argv.iter().map(|arg| arg.span.end).max().unwrap_or(command.end));
        let site = self.site_of(frame);
        Call {
            index: self.recorder.calls.len(),
            step: self.recorder.step,
            kind,
            name: argv.first().map(base_name).unwrap_or_default(),
            argv,
            reading: None,
            parent: frame.parent,
            source: frame.source.clone(),
            command,
            words,
            context: frame.context.clone(),
            directory: self.shell.directory.path.clone(),
            environment: None,
            need: None,
            steering: Vec::new(),
            redirected_by: None,
            destination: site.clone(),
            site,
            effects: SmallVec::new(),
            targets: Vec::new(),
            own: Vec::new(),
            in_own_clone: false,
            known_files: Vec::new(),
        }
    }

    pub fn push_call(&mut self, mut call: Call<'c>) -> usize {
        call.index = self.recorder.calls.len();
        if self.recorder.calls.len() >= limits::CALLS {
            self.budget.exceed(format!("it makes more than {} calls", limits::CALLS));
        }
        let steering = call.steering.iter().map(|(_, text)| text);
        self.budget.spend(limits::weight(call.argv.iter().map(|arg| &arg.value).chain(steering)));
        // Most steps make one call or two, and a larger block takes the allocator's slow path.
        self.recorder.calls.reserve_exact(if call.index == 0 { 2 } else { 0 });
        self.recorder.calls.push(call);
        self.recorder.calls.len() - 1
    }

    /// `args` with `filling` for each `marker`, as `xargs -I` and `find -exec` give them. None past a limit.
    pub fn fill_args(&mut self, args: &[Arg], marker: &str, filling: &str) -> Vec<Arg> {
        let uses = |arg: &Arg| match arg.value.as_str() {
            text if text == marker => 1,
            text if text.contains(marker) => text.matches(marker).count(),
            _ => 0,
        };
        let size = |arg: &Arg| arg.value.len() + uses(arg) * filling.len();
        if self.budget.is_spent() || !self.budget.spend_bytes(args.iter().map(size).sum()) {
            return Vec::new();
        }
        let fill = |arg: &Arg| match arg.value.as_str() {
            text if text == marker => Arg::implied(Value::assembled(filling), arg.span),
            text if text.contains(marker) => Arg::implied(Value::assembled(text.replace(marker, filling)), arg.span),
            _ => arg.clone(),
        };
        args.iter().map(fill).collect()
    }

    /// The results of `expand` for each combination of the values that its variables may have.
    pub fn each_choice<T>(&mut self, frame: &Frame, span: Span, mut expand: impl FnMut(&mut Self) -> T) -> (T, Vec<T>) {
        let outer = std::mem::take(&mut self.control.choices);
        let first = expand(self);
        let mut others = Vec::new();
        while let Some(last) = self.control.choices.last_mut() {
            last.chosen += 1;
            if last.chosen == last.count {
                self.control.choices.pop();
            } else if others.len() >= limits::COMBINATIONS || self.budget.is_spent() {
                self.note(
                    NoteKind::Unverifiable("its variables have too many possible values".into()),
                    frame,
                    span,
                    None,
                );
                break;
            } else {
                others.push(expand(self));
            }
        }
        self.control.choices = outer;
        (first, others)
    }

    /// Which of `count` values `name` has in the combination that is being tried.
    pub fn choose(&mut self, name: &str, count: usize) -> usize {
        if count < 2 {
            return 0;
        }
        if let Some(choice) = self.control.choices.iter().find(|choice| choice.name == name) {
            return choice.chosen.min(count - 1);
        }
        self.control.choices.push(Choice { name: name.to_owned(), chosen: 0, count });
        0
    }
}
