//! Everything that following a plan brings to light.

pub mod call;
pub mod events;
pub mod journal;
pub mod recorder;
pub mod source;

use std::ops::Range;
use std::rc::Rc;

use self::call::Call;
use self::journal::{Journal, Read, SetterId};
use self::source::Source;
use super::state::shell::Shell;
use super::state::world::World;
use crate::catalog::Trait;
use crate::interp::Setter;
use crate::interp::trace::events::Events;
use crate::model::{Place, Span, Value};
use crate::syntax::ParseError;

#[derive(Debug)]
pub struct Trace<'c> {
    /// In the order in which they start; a wrapper comes before what it carries.
    pub calls: Vec<Call<'c>>,
    pub steps: Vec<StepTrace>,
    pub notes: Vec<Note>,
    pub jobs: Vec<Job>,
    /// Parameters in double quotes and here-documents that nothing can have set but the environment.
    pub unset: Vec<(Rc<Source>, Span)>,
    /// Reads of state that an earlier step set and the executor loses.
    pub reads: Vec<Read>,
    pub journal: Journal,
    pub events: Events,
    /// As the last step leaves them.
    pub shell: Shell,
    pub world: World,
    /// The limit that was passed, if one was. The trace is then incomplete.
    pub exceeded: Option<(usize, String)>,
    /// What following it took, in the units of `limits::WORK`.
    pub work: usize,
}

#[derive(Debug)]
pub struct StepTrace {
    pub source: Result<Rc<Source>, ParseError>,
    pub calls: Range<usize>,
    pub setters: Range<SetterId>,
    /// The directory in which the executor starts it.
    pub base: Value,
    /// The directory in which its author expects it to start.
    pub meant_directory: Value,
    /// The directory in which its last command leaves the shell.
    pub last_directory: Value,
    pub uses_directory: bool,
    /// Its change of directory was for this step alone.
    pub leaves_directory: bool,
    /// It counts on `set -e` or a trap on `ERR`, which do nothing in front of an `&&`.
    pub relies_on_errexit: bool,
    /// How many events came before it.
    pub time: u64,
}

/// Something of note that is not a property of one call's arguments.
#[derive(Debug)]
pub struct Note {
    pub kind: NoteKind,
    pub step: usize,
    pub place: Place,
    pub call: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoteKind {
    RunsDownloaded,
    RunsDecoded,
    RunsComputed,
    Unverifiable(String),
    /// Shell text inside the step that bash rejects.
    NestedSyntax(String),
    /// A script that its program is sure to reject.
    InvalidCode,
    SendsSecret,
    /// Of this user, whom the plan did not add.
    ReplacesPassword(String),
    ReplacesCronTable,
    ForkBomb,
    EndlessRecursion(String),
    EndlessLoop,
    WaitsForInput,
    /// Embedded code that serves or loops for ever.
    NeverEnds,
    DestroysData(String),
    DeletesByRequest,
    /// A tool that is a shell function, which nothing has loaded; the shell that would load it, and what it sets.
    NotLoaded(String, Option<SetterId>),
    /// `popd` or `cd -`, back over a move that the executor kept without its history; and where that leads.
    LostHistory(Value),
}

/// A list that ends in `&`.
#[derive(Debug)]
pub struct Job {
    pub step: usize,
    pub source: Rc<Source>,
    pub span: Span,
    pub ampersand: Span,
    /// It is one command, so a redirect can simply follow it.
    pub single: bool,
    /// A copy of bash waits for its commands, and has the step's output open wherever theirs goes.
    pub shell_holds_output: bool,
    pub calls: Range<usize>,
}

impl<'c> Trace<'c> {
    pub fn calls_of(&self, step: usize) -> &[Call<'c>] {
        self.steps.get(step).and_then(|step| self.calls.get(step.calls.clone())).unwrap_or_default()
    }

    pub fn setters_of(&self, step: usize) -> impl DoubleEndedIterator<Item = (&SetterId, &Setter)> + Clone {
        let own = self.steps.get(step).into_iter().flat_map(|step| self.journal.setters.range(step.setters.clone()));
        own.filter(move |(_, setter)| setter.step == Some(step))
    }

    /// The calls that carry `call`, innermost first.
    pub fn wrappers<'a>(&'a self, call: &Call<'c>) -> impl Iterator<Item = &'a Call<'c>> + use<'a, 'c> {
        let lookup = |index: Option<usize>| self.calls.get(index?);
        std::iter::successors(lookup(call.parent), move |wrapper| lookup(wrapper.parent))
    }

    /// Whether the call's words are expanded before any change of user.
    pub fn is_expanded_by_caller(&self, call: &Call<'c>) -> bool {
        self.wrappers(call).all(|wrapper| !wrapper.is(Trait::Elevates) || wrapper.shares_command(call))
    }

    /// The first call that call `index` carries.
    pub fn carried_by(&self, index: usize) -> Option<&Call<'c>> {
        self.calls.get(index + 1).filter(|call| call.parent == Some(index))
    }

    pub fn source(&self, step: usize) -> Option<&Rc<Source>> {
        self.steps.get(step)?.source.as_ref().ok()
    }
}
