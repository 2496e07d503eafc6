//! Makes the commands of a conversation behave as in one shell, though each has its own.
//!
//! A command that may leave state ends by reporting its shell's values to `keep`. The next starts from those.

mod course;
mod descriptors;
pub mod keep;
mod launch;
mod leaves;
mod needs;
mod obstacles;
mod place;
mod report;
mod script;
mod state;
mod view;
mod whereabouts;

use std::time::SystemTime;

use self::course::courses;
pub use self::launch::Launch;
use self::leaves::{Leaves, Surroundings};
use self::needs::Needs;
pub use self::obstacles::hidden_code;
use self::place::Place;
use self::state::{Loss, Name, Piece, State};
use crate::catalog::Catalog;
use crate::interp::{Captured, Memory};
use crate::machine::{Machine, Streams};
use crate::model::Host;
use crate::proxy::state::{Lapse, Session};
use crate::syntax;

/// One command's part in a conversation.
pub struct Turn<'a> {
    pub session: Session<'a>,
    state: State,
    /// `state` differs from what is stored.
    is_changed: bool,
    /// Where the caller started it, unless that folder is gone.
    start: Option<String>,
    /// Where it runs, if that is somewhere else.
    place: Option<Place>,
    leaves: Leaves,
    needs: Needs,
    /// The directory that it enters for itself alone.
    visit: Option<Option<String>>,
    /// What the caller should know though the command runs.
    notice: Option<String>,
}

/// Where a command with no conversation can run when its caller's directory has been deleted.
pub fn refuge(catalog: &Catalog, text: &str) -> Result<String, String> {
    let moves = |script| Leaves::of(&script, &Surroundings::plain()).moves;
    let course = courses(catalog, &Memory::default(), &[text]).remove(0);
    course.refuge(syntax::parse(text).is_ok_and(moves)).ok_or_else(|| obstacles::no_directory(START_IS_GONE, None))
}

/// Whether `text` is sent for what it leaves in the shell.
pub fn ends_on_state(text: &str) -> bool {
    syntax::parse(text).is_ok_and(|script| Leaves::of(&script, &Surroundings::plain()).ends_on_state)
}

/// What a check is given of a shell's report: its values, and the shell to check in front of a command.
#[cfg(any(test, feature = "fuzzing"))]
pub fn read_back(report: &[u8], ticket: &str) -> Option<(Captured, String)> {
    let pieces = report::read(report, ticket).pop()?.pieces.into_iter();
    let kept = pieces.filter(|(name, piece)| keep::can_be_restored(name, piece));
    let state = State { changes: kept.map(|(name, piece)| (name, Some(piece))).collect(), ..State::default() };
    Some((view::captured(&state, None), script::standing(&state)))
}

const START_IS_GONE: &str = "the directory in which it was started is gone";

impl<'a> Turn<'a> {
    pub fn new(session: Session<'a>, start: Option<String>) -> Self {
        // An earlier release kept the shell's state in the session itself.
        let stored = match session.lapse() {
            Some(lapse @ Lapse::OtherVersion) => Err(lapse),
            _ => session.shell_state::<State>(),
        };
        let mut is_changed = stored.is_err();
        let mut state = stored.unwrap_or_else(|lapse| {
            let loss = Loss { cause: lapse.to_string(), directory: true, is_open: true, ..Loss::default() };
            State { loss: Some(loss), ..State::default() }
        });
        let running = state.running.len();
        state.bury_the_dead();
        is_changed |= state.running.len() != running;
        let (leaves, needs) = Default::default();
        Self { session, state, is_changed, start, place: None, leaves, needs, visit: None, notice: None }
    }

    /// The machine, with the variables that the conversation has exported.
    pub fn machine(&self) -> Machine {
        let directory = self.start.as_ref().or(self.place.as_ref().map(|place| &place.path));
        Machine::at(directory.map_or("/", String::as_str).to_owned())
            .with_streams(Streams::Shared)
            .with_variables(view::environment(&self.state))
    }

    /// Works out where `text` starts and what it counts on. The error is why it cannot run.
    pub fn prepare(&mut self, catalog: &Catalog, text: &str, is_bash: bool) -> Result<(), String> {
        self.read(text, is_bash);
        let course = self.find_place(catalog, text)?;
        let has_status = self.session.trail().status.is_some();
        obstacles::check(&self.state, &self.leaves, &self.needs, has_status)?;
        let loss = obstacles::after_loss(&mut self.state, &self.leaves, &self.needs, &course);
        self.is_changed |= loss.is_some();
        self.notice =
            self.state.loss.as_ref().filter(|loss| !loss.is_told).map(obstacles::described).or(self.notice.take());
        // With no room to note that it was told, every command would be the first.
        let is_noted = self.tell();
        match loss {
            Some(obstacles::Lack::Named(cause)) => Err(cause),
            Some(obstacles::Lack::Possible(cause)) if is_noted => Err(cause),
            _ => Ok(()),
        }
    }

    fn read(&mut self, text: &str, is_bash: bool) {
        let Ok(script) = syntax::parse(text) else {
            return self.leaves = Leaves::unread();
        };
        let machine = self.machine();
        let is_program = |name: &str| {
            self.state.definitions(name).next().is_none()
                && !Captured::is_tool_function(name)
                && (leaves::is_harmless_builtin(name) || name.contains('/') || machine.has_program(name))
        };
        let lastpipe = Name::Shopt("lastpipe".to_owned());
        let has_lastpipe = self.state.get(&lastpipe) == Some(&Piece::Switch(true));
        self.leaves = Leaves::of(&script, &Surroundings { is_program: &is_program, has_lastpipe, lists_code: is_bash });
        self.leaves.state |= self.state.pieces().any(|(name, _)| matches!(name, Name::Trap(_)));
        self.needs = Needs::of(&script).through(&self.state);
    }

    /// Notes that the caller now knows of the loss, and says whether that could be stored.
    fn tell(&mut self) -> bool {
        if let Some(loss) = self.state.loss.as_mut().filter(|loss| !loss.is_told) {
            (loss.is_told, self.is_changed) = (true, true);
        }
        self.store().is_ok()
    }

    fn store(&mut self) -> Result<(), String> {
        if self.is_changed {
            self.session.keep_shell_state(Some(&self.state).filter(|state| !state.is_empty()))?;
        }
        self.is_changed = false;
        Ok(())
    }

    fn directory(&self) -> Option<&str> {
        self.place.as_ref().map(|place| place.path.as_str()).or(self.start.as_deref())
    }

    /// Where it starts, if not where the caller did. `cd ..` goes back over a link, and `../x` does not.
    pub fn own_directory(&self) -> Option<String> {
        self.place.as_ref().map(|place| if self.leaves.moves { &place.path } else { &place.physical }).cloned()
    }

    /// Gives the session the real values to check with.
    pub fn recall(&mut self, machine: &Machine) {
        let captured = view::captured(&self.state, self.place.as_ref());
        let memory = captured.into_memory(self.session.memory(), machine.directory());
        *self.session.memory_mut() = memory;
    }

    /// Shell to check in front of the command.
    pub fn standing(&self) -> String {
        script::standing(&self.state)
    }

    pub fn for_approval(&self) -> Vec<String> {
        view::for_approval(&self.state, &self.needs.variables, &self.needs.commands)
    }

    pub fn secrets(&self) -> Vec<String> {
        view::secrets(&self.state)
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
