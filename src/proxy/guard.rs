//! The decision that `run`, `planlint-sh` and the hooks share: check, look for an approval, record, remember.

use std::cell::OnceCell;
use std::path::Path;

use super::audit::{AuditLog, Circumstances};
use super::state::{Session, Store, Subject};
use super::wording;
use crate::config::{Configuration, Flags, Mode};
use crate::engine::{Checked, Checker, Situation};
use crate::input::Input;
use crate::model::{Executor, Host, Report, Verdict};

pub struct Guard {
    pub configuration: Configuration,
    pub checker: Checker,
    log: AuditLog,
    store: OnceCell<Result<Store, String>>,
}

/// Where and how a guard's commands run.
pub struct Post<'a> {
    /// Its name in the audit log.
    pub mode: &'static str,
    /// Where the search for `planlint.toml` begins.
    pub directory: &'a str,
    /// It is a fact of the mode, so it overrules the settings.
    pub executor: Executor,
    pub on_this_machine: bool,
}

/// One command that is about to run.
pub struct Attempt<'a> {
    pub command: &'a str,
    /// Names what will run it, for a person who approves it.
    pub runner: &'a str,
    pub host: &'a dyn Host,
    /// A directory for this command alone.
    pub own_directory: Option<&'a str>,
    pub background: bool,
    /// The caller has a way of its own to ask a person.
    pub can_ask: bool,
    pub can_rewrite: bool,
    /// The caller's own reason to refuse, if it has one.
    pub veto: &'a dyn Fn(&Report) -> Option<&'static str>,
    pub circumstances: Circumstances<'a>,
}

pub enum Ruling {
    Run(Cleared),
    /// Only for a caller that can ask.
    Ask(Cleared),
    /// With words that a model can act on.
    Refuse(String),
}

pub struct Cleared {
    pub report: Report,
    /// What to run in the command's place.
    pub repaired: Option<String>,
}

impl Guard {
    pub fn load(flags: &Flags, post: &Post<'_>) -> Result<Self, String> {
        let loaded = Configuration::load(flags, Path::new(post.directory), Mode::Guarding);
        let mut configuration = loaded.map_err(|error| error.to_string())?;
        configuration.settings.executor = Some(post.executor);
        if post.on_this_machine && configuration.settings.target.is_none() {
            configuration.settings.target = crate::machine::target();
        }
        if let Ok(folder) = Store::location() {
            configuration.settings.own_paths.push(folder.display().to_string());
        }
        let checker = configuration.checker().map_err(|error| error.to_string())?;
        let log = AuditLog::new(&configuration, &checker, post.mode);
        Ok(Self { configuration, checker, log, store: OnceCell::new() })
    }

    /// Opened on first use, since a lone command that is allowed needs no state.
    pub fn store(&self) -> Result<&Store, String> {
        let store = self.store.get_or_init(|| Store::open(self.configuration.proxy.session_lifetime));
        store.as_ref().map_err(String::clone)
    }

    /// Whether no approval could let this run.
    pub fn denies(&self, report: &Report) -> bool {
        report.verdict >= Verdict::Deny || report.fails_on_warning(self.configuration.fail_on)
    }

    /// Uses up a single-use approval, if there is one.
    pub fn redeem(&self, subject: &Subject) -> Result<bool, String> {
        self.store()?.redeem(subject, self.configuration.proxy.approval_lifetime)
    }

    pub fn record(&self, checked: &Checked, circumstances: Circumstances<'_>) -> Result<(), String> {
        self.log.record(checked.report(), checked.input.as_ref(), circumstances).map_err(|error| error.to_string())
    }

    /// Records a refusal that no rule made, and returns its cause.
    pub fn record_refusal(&self, cause: String, circumstances: Circumstances<'_>) -> String {
        match self.record(&Checked::invalid("-", &cause), circumstances) {
            Ok(()) => cause,
            Err(error) => format!("{cause}; also, {error}"),
        }
    }

    /// The session takes in what the command leaves behind only on `Ruling::Run`. The caller saves it.
    pub fn decide(&self, attempt: &Attempt<'_>, mut session: Option<&mut Session<'_>>) -> Result<Ruling, String> {
        // A repair that comes back already holds the carried state, which must not be carried into it again.
        let original = session.as_ref().and_then(|session| session.original_of(attempt.command));
        let accepted = original.map(|original| self.check(original, attempt, session.as_deref()));
        let (mut checked, command) = accepted
            .filter(|(_, repaired)| repaired == attempt.command)
            .unwrap_or_else(|| self.check(attempt.command, attempt, session.as_deref()));
        let repaired = (command != attempt.command).then(|| command.clone());
        let report = &mut checked.outcome.report;
        let mut circumstances = attempt.circumstances;

        let refusal = if let Some(cause) = (attempt.veto)(report) {
            report.verdict = Verdict::Deny;
            report.error = Some(cause.to_owned());
            report.commands.clear();
            Some(wording::refusal(report))
        } else if self.denies(report) {
            Some(wording::refusal(report))
        } else if repaired.is_some() && !attempt.can_rewrite {
            if let Some(session) = &mut session {
                session.offer(&command, attempt.command);
            }
            Some(wording::rewrite_request(report, &command))
        } else if report.verdict == Verdict::Ask && !attempt.can_ask {
            let directory = Path::new(attempt.host.directory());
            let directory = attempt.own_directory.map_or(directory.to_owned(), |own| directory.join(own));
            let subject = subject(attempt.runner, &directory.to_string_lossy(), vec![command], report);
            let approved =
                session.as_ref().is_some_and(|session| session.approves(&subject)) || self.redeem(&subject)?;
            circumstances.approved = Some(approved);
            let id = (!approved).then(|| self.store()?.request(subject, session.as_deref())).transpose()?;
            id.map(|id| wording::approval_request(report, &id))
        } else {
            None
        };
        self.record(&checked, circumstances)?;

        if let Some(refusal) = refusal {
            return Ok(Ruling::Refuse(refusal));
        }
        let cleared = Cleared { report: checked.outcome.report, repaired };
        if cleared.report.verdict == Verdict::Ask && attempt.can_ask {
            return Ok(Ruling::Ask(cleared));
        }
        if let (Some(session), Some(memory)) = (session, checked.outcome.memory) {
            session.remember(memory);
        }
        Ok(Ruling::Run(cleared))
    }

    /// Also gives the text that would run.
    fn check(&self, command: &str, attempt: &Attempt<'_>, session: Option<&Session<'_>>) -> (Checked, String) {
        let mut input = Input::from_commands(&[command]);
        for step in &mut input.plan.steps {
            step.cwd = attempt.own_directory.map(str::to_owned);
            step.background = attempt.background;
        }
        let situation = Situation { memory: session.map(Session::memory), host: Some(attempt.host) };
        let checked = Checked::from_input(&self.checker, input, "-", situation);
        let runnable = runnable(&checked, command);
        (checked, runnable)
    }
}

/// The text to hand back to the caller, which applies the command's own directory itself.
fn runnable(checked: &Checked, command: &str) -> String {
    match checked.outcome.revisions.as_deref() {
        None => command.to_owned(),
        Some([]) => "true".to_owned(),
        Some(revisions) => revisions.iter().map(|revision| revision.text.as_str()).collect::<Vec<_>>().join("\n"),
    }
}

pub fn subject(runner: &str, directory: &str, commands: Vec<String>, report: &Report) -> Subject {
    let reasons = wording::objections(report).map(|finding| format!("{} [{}]", finding.message, finding.rule));
    Subject { runner: runner.to_owned(), directory: directory.to_owned(), commands, reasons: reasons.collect() }
}
