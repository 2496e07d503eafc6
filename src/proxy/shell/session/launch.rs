//! Starts a command from the conversation's state, and has it report what it leaves.

use std::ffi::OsString;
use std::time::SystemTime;

use super::leaves::{Leaves, Surroundings};
use super::needs::Needs;
use super::state::{Loss, Running};
use super::{Turn, descriptors, keep, now, script};
use crate::checks::lost_state::excerpt;
use crate::machine::process::Process;
use crate::model::{Edit, LOG_VARIABLE};
use crate::proxy::audit::sha256;
use crate::proxy::state::{Store, Visit};
use crate::syntax;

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

impl Turn<'_> {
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
