//! Makes the commands of a conversation behave as in one shell, though each has its own.
//!
//! A command that may leave state ends by reporting its shell's values to `keep`. The next starts from those.

mod course;
mod descriptors;
pub mod keep;
mod leaves;
mod needs;
mod obstacles;
mod place;
mod report;
mod script;
mod state;
mod view;

use std::ffi::OsString;
use std::path::Path;
use std::time::SystemTime;

use self::course::{Course, courses, located};
use self::leaves::{Leaves, Surroundings};
use self::needs::Needs;
pub use self::obstacles::hidden_code;
use self::place::Place;
use self::state::{Loss, Name, Piece, Running, State};
use crate::catalog::Catalog;
use crate::checks::lost_state::excerpt;
use crate::interp::{Captured, Memory};
use crate::machine::process::Process;
use crate::machine::{Machine, Streams};
use crate::model::value::START;
use crate::model::{Edit, Host, Value, has_glob};
use crate::proxy::audit::sha256;
use crate::proxy::state::{Lapse, Session, Store, Visit};
use crate::repair::LOG_VARIABLE;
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

/// What to start.
#[derive(Default)]
pub struct Launch {
    pub text: String,
    pub variables: Vec<(String, OsString)>,
    pub directory: Option<String>,
    pub notice: Option<String>,
    /// The output of the finished jobs that it waits for, which one shell would have shown by now.
    pub logs: Vec<String>,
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
        // A caller that names another directory than before has chosen for itself.
        let is_in_force = |place: &&Place| self.start.is_none() || place.start.is_none() || place.start == self.start;
        let remembered = self.state.place.as_ref().filter(is_in_force);
        self.place = remembered.and_then(Place::found_again);
        let mut missing = match (remembered, &self.state.loss) {
            _ if self.place.is_some() => None,
            (Some(place), _) => Some(format!("the directory {} is gone", place.path)),
            (None, Some(loss)) if loss.directory => Some(loss.cause.clone()),
            (None, _) => self.start.is_none().then(|| START_IS_GONE.to_owned()),
        };

        let visit = self.session.trail().visit.clone();
        let is_untold = self.state.loss.as_ref().is_some_and(|loss| !loss.is_told);
        let is_doubtful = visit.as_ref().is_some_and(|visit| visit.is_last);
        let mut course = Course::default();
        if self.leaves.moves || self.leaves.is_open || missing.is_some() || is_untold || is_doubtful {
            let captured = view::captured(&self.state, self.place.as_ref());
            let memory = captured.into_memory(&Memory::default(), &Value::assembled(START));
            course = courses(catalog, &memory, &[text]).remove(0);
            if let Some(visit) = visit.as_ref().filter(|_| self.leaves.moves)
                && let Ok([earlier, this]) = <[Course; 2]>::try_from(courses(catalog, &memory, &[&visit.command, text]))
                && earlier.visit.is_none()
                && !this.is_from_base
                && course.first_cd.as_ref().is_none_or(|target| located(target, None).is_none())
            {
                self.place = self.continued(visit);
                missing =
                    self.place.is_none().then(|| format!("where `{}` ended is not known", excerpt(&visit.command)));
                course.visit = course.visit.filter(|_| this.visit.is_some());
            }
        }
        if let Some(cause) = missing {
            let refuge = course.refuge(self.leaves.moves).and_then(|path| Place::at(&path, &path, self.start.clone()));
            if refuge.is_none() {
                self.tell();
                return Err(obstacles::no_directory(&cause, self.start.as_deref()));
            }
            (self.place, course.visit) = (refuge, None);
        }
        if let Some(visit) = visit.filter(|visit| visit.is_last && !self.leaves.moves) {
            self.session.trail().visit.iter_mut().for_each(|visit| visit.is_last = false);
            self.refuse_doubtful_deletion(&visit, &course)?;
            if course.uses_directory && self.session.first_warning("step-only-state") {
                self.notice = Some(format!(
                    "the `cd` in `{}` held for that command alone, so this one runs in {}. A `cd` lasts when a command ends on it",
                    excerpt(&visit.command),
                    self.directory().unwrap_or("/")
                ));
            }
        }
        self.visit = course.visit.as_ref().map(|path| located(path, self.directory()));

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

    /// Where the shell would be had `visit` lasted.
    fn continued(&self, visit: &Visit) -> Option<Place> {
        let path = visit.directory.as_deref()?;
        let mut place = Place::at(path, path, self.start.clone())?;
        place.previous = self.directory().map(str::to_owned);
        place.stack.extend(place.previous.clone().filter(|_| visit.command.contains("pushd")));
        place.stack.extend(self.place.iter().flat_map(|place| place.stack.clone()));
        Some(place)
    }

    /// After `cd app && make`, an `rm NAME` may be meant for either folder.
    fn refuse_doubtful_deletion(&self, visit: &Visit, course: &Course) -> Result<(), String> {
        let is_in = |path: &str, directory| {
            located(path, directory).is_none_or(|path| has_glob(&path) || Path::new(&path).symlink_metadata().is_ok())
        };
        let (here, there) = (self.directory(), visit.directory.as_deref());
        if course.deletes.iter().any(|path| is_in(path, here) && is_in(path, there)) {
            return Err(format!(
                "the `cd` in `{}` held for that command alone, so this would delete in {}. If that is meant, send \
                 it again; if not, put a `cd` in front of it",
                excerpt(&visit.command),
                here.unwrap_or("/")
            ));
        }
        Ok(())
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

    /// `text` is the command with its repairs. Nothing is kept of one that is not `remembered`.
    pub fn launch(
        mut self,
        original: &str,
        text: &str,
        has_arguments: bool,
        remembered: bool,
    ) -> Result<Launch, String> {
        let script = syntax::parse(text).ok();
        // A repair may have moved a server to the background.
        self.leaves.state |=
            script.as_ref().is_some_and(|script| Leaves::of(script, &Surroundings::plain()).starts_job);
        let has_log = text.contains(LOG_VARIABLE) && !original.contains(LOG_VARIABLE);
        let waits = self.needs.all_jobs && self.needs.commands.contains("wait") && !self.leaves.starts_job;
        let logs = if waits { std::mem::take(&mut self.state.logs) } else { Vec::new() };
        self.is_changed |= !logs.is_empty();
        let text = script.as_ref().map_or_else(|| text.to_owned(), |script| self.with_earlier_ids(text, script));
        let keeps_directory = self.visit.is_none();
        let keeps_clock = self.needs.variables.contains("SECONDS") || self.leaves.assigns.contains("SECONDS");
        let reports = remembered && (self.leaves.state || keeps_clock || (self.leaves.moves && keeps_directory));
        let reporting = match reports
            .then(|| self.await_report(original, keeps_directory, keeps_clock, has_log))
            .transpose()
        {
            Ok(reporting) => reporting,
            Err(error) if self.leaves.ends_on_state => {
                return Err(format!(
                    "{error}, so what this command sets cannot be kept. Join it to the command that needs it with `&&`"
                ));
            }
            Err(error) => {
                self.notice = Some(format!("{error}, so what this command sets is not kept"));
                None
            }
        };
        // At worst a log is shown twice.
        self.store().ok();
        let trail = self.session.trail();
        let status = trail.status.take().filter(|_| self.needs.results.contains("?"));
        if remembered && (self.leaves.moves || self.visit.is_some()) {
            trail.visit = self.visit.clone().map(|directory| Visit { command: text.clone(), directory, is_last: true });
        }
        let start = script::Start {
            state: &self.state,
            place: self.place.as_ref(),
            has_arguments,
            status,
            seconds: self.state.clock.filter(|_| keeps_clock).map(|zero| now().saturating_sub(zero)),
            reporting: reporting.as_ref().map(|(ticket, keep)| (ticket.as_str(), keep.as_str())),
        };
        let can_be_followed = script.is_some_and(|script| !syntax::has_open_document(&script)) && !text.ends_with('\\');
        let (text, variables) = script::around(&text, &start, can_be_followed);
        self.session.save()?;
        Ok(Launch { text, variables, directory: self.place.map(|place| place.path), notice: self.notice, logs })
    }

    /// `$!` names the conversation's last job until the command starts one, and a name such as `job.$$` stays one.
    fn with_earlier_ids(&mut self, text: &str, script: &syntax::Script) -> String {
        let (found, own) = (Needs::of(script), std::process::id());
        let mut edits = Vec::new();
        if let Some(job) = self.state.jobs.last() {
            edits.extend(found.latest_job.iter().map(|span| Edit::replace(*span, format!("${{!:-{}}}", job.id))));
        }
        let is_authors = |name: &String| self.needs.numbered_names.iter().any(|(_, written)| written == name);
        for (span, _) in found.numbered_names.iter().filter(|(_, name)| is_authors(name)) {
            let number = *self.session.trail().number.get_or_insert(own);
            edits.extend((number != own).then(|| Edit::replace(*span, format!("$(({number}))"))));
        }
        edits.retain(|edit| edit.span.of(text).starts_with('$'));
        edits.sort_by_key(|edit| edit.span);
        crate::repair::apply_edits(text, &edits)
    }

    /// Notes that this process will report, so that it is seen if it never does. Gives its ticket and `keep`'s call.
    fn await_report(
        &mut self,
        text: &str,
        keeps_directory: bool,
        keeps_clock: bool,
        has_log: bool,
    ) -> Result<(String, String), String> {
        let shell = Process::with_id(std::process::id());
        let ticket: String = sha256(format!("{shell:?} {:?}", SystemTime::now()).as_bytes()).chars().take(24).collect();
        let program = std::env::current_exe().map_err(|error| format!("cannot find planlint-sh: {error}"))?;
        let (program, folder) = (program.to_string_lossy(), Store::location()?);
        let call = [&*program, keep::OPTION, &folder.to_string_lossy(), self.session.key(), &ticket]
            .map(syntax::quote)
            .join(" ");
        let Leaves { moves, is_open, ends_on_state, .. } = self.leaves;
        self.state.running.push(Running {
            ticket: ticket.clone(),
            shell,
            excerpt: excerpt(text),
            start: self.start.clone(),
            keeps_directory,
            keeps_settings: !self.leaves.uses_settings,
            keeps_clock,
            has_log,
            descriptors: self.leaves.descriptors.clone(),
            streams: if self.leaves.descriptors.is_empty() { Default::default() } else { descriptors::streams() },
            at_stake: Loss {
                directory: moves && keeps_directory,
                names: self.leaves.assigns.clone(),
                is_open: is_open && ends_on_state,
                ..Loss::default()
            },
        });
        self.is_changed = true;
        self.store().inspect_err(|_| drop(self.state.running.pop())).map(|()| (ticket, call))
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
