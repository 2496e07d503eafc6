//! The decision that `run`, `planlint-sh` and the hooks share: check, look for an approval, record, remember.

use std::cell::OnceCell;
use std::path::Path;

use super::approver::{self, Answer};
use super::audit::{AuditLog, Circumstances};
use super::state::{Session, Store, Subject};
use super::wording;
use crate::config::{Configuration, Flags, Mode};
use crate::engine::{Checked, Checker, Situation};
use crate::input::Input;
use crate::interp::Memory;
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
    /// What a person who approves it must know of the shell that it starts in.
    pub state: &'a [String],
    /// Whether the caller has a way of its own to ask a person.
    pub can_ask: Box<dyn Fn() -> bool + 'a>,
    pub can_rewrite: bool,
    /// The caller's own reason to refuse, if it has one.
    pub veto: Option<String>,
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
    /// What the session would hold if the command succeeded.
    pub memory: Option<Memory>,
}

/// A command that has been checked, and on which nothing is decided yet.
pub struct Judged {
    pub checked: Checked,
    /// The text that would run.
    pub command: String,
}

impl Guard {
    pub fn load(flags: &Flags, post: &Post<'_>) -> Result<Self, String> {
        Self::load_also(flags, post, None)
    }

    /// The guard for a command that runs in `directory`, if settings there make it another than this one.
    pub fn for_directory(&self, flags: &Flags, post: &Post<'_>, directory: &str) -> Result<Option<Self>, String> {
        let is_another = flags.config.is_none() && self.configuration.misses_file_of(Path::new(directory));
        is_another.then(|| Self::load_also(flags, post, Some(Path::new(directory)))).transpose()
    }

    /// Also takes the settings of `other`, a folder that the command has to do with.
    pub fn load_also(flags: &Flags, post: &Post<'_>, other: Option<&Path>) -> Result<Self, String> {
        let loaded = Configuration::load_also(flags, Path::new(post.directory), other, Mode::Guarding);
        let mut configuration = loaded.map_err(|error| error.to_string())?;
        configuration.settings.executor = Some(post.executor);
        configuration.settings.relays_calls = post.mode == super::mcp::MODE;
        if post.on_this_machine && configuration.settings.target.is_none() {
            configuration.settings.target = crate::machine::target();
        }
        if post.on_this_machine && configuration.settings.gate.needs_targets {
            configuration.settings.gate.host_name = Some(crate::machine::account::host_name());
        }
        // A checked command would choose the approver's environment.
        configuration.proxy.approver.take_if(|_| crate::machine::lineage::is_inside_checked_command());
        if let Ok(folder) = Store::location() {
            configuration.settings.own_paths.push(folder.display().to_string());
        }
        let hook_files = super::hook::Agent::ALL.into_iter().flat_map(super::hook::Agent::guarded_files);
        configuration
            .settings
            .own_paths
            .extend(hook_files.filter(|_| post.mode == "hook").map(|path| path.display().to_string()));
        let checker = configuration.checker().map_err(|error| error.to_string())?;
        let log = AuditLog::new(&configuration, &checker, post.mode);
        Ok(Self { configuration, checker, log, store: OnceCell::new() })
    }

    /// Opened on first use, since a lone command that is allowed needs no state.
    pub fn store(&self) -> Result<&Store, String> {
        let store = self.store.get_or_init(|| Store::open(self.configuration.proxy.session_lifetime));
        store.as_ref().map_err(String::clone)
    }

    /// `None` if there is no room to begin one. A full disk must not stop the command that would free it.
    pub fn session(&self, name: &[&str]) -> Result<Option<Session<'_>>, String> {
        match self.store() {
            Err(_) if Store::lacks_room() => Ok(None),
            store => store?.session(name),
        }
    }

    /// Whether no approval could let this run.
    pub fn denies(&self, report: &Report) -> bool {
        report.verdict >= Verdict::Deny || report.fails_on_warning(self.configuration.fail_on)
    }

    /// Uses up a single-use approval if there is one, and otherwise asks the approver if there is one.
    pub fn seek_approval(&self, subject: &Subject, report: &Report, session: Option<&str>) -> Result<Answer, String> {
        let proxy = &self.configuration.proxy;
        if let Some(by) = self.store()?.redeem(subject, proxy.approval_lifetime)? {
            return Ok(Answer::Yes(by));
        }
        Ok(proxy
            .approver
            .as_ref()
            .map_or(Answer::None(None), |it| approver::ask(it, proxy.approver_timeout, subject, report, session)))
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

    pub fn check(&self, attempt: &Attempt<'_>, session: Option<&Session<'_>>) -> Judged {
        if let Some(start) = session.and_then(Session::started) {
            attempt.host.note_conversation(start);
        }
        // A repair that comes back already holds the carried state, which must not be carried into it again.
        let original = session.and_then(|session| session.original_of(attempt.command));
        let accepted = original.map(|original| self.check_text(original, attempt, session));
        accepted
            .filter(|judged| judged.command == attempt.command)
            .unwrap_or_else(|| self.check_text(attempt.command, attempt, session))
    }

    /// Looks for an approval and records the decision. The caller saves the session.
    pub fn rule(
        &self,
        attempt: &Attempt<'_>,
        judged: Judged,
        mut session: Option<&mut Session<'_>>,
    ) -> Result<Ruling, String> {
        let Judged { mut checked, command } = judged;
        let repaired = (command != attempt.command).then(|| command.clone());
        let report = &mut checked.outcome.report;
        let mut circumstances = Circumstances { directory: Some(attempt.host.directory()), ..attempt.circumstances };
        let observes = self.configuration.observes;
        let can_ask =
            report.verdict == Verdict::Ask && self.configuration.proxy.approver.is_none() && (attempt.can_ask)();
        let answer;
        let refusal = if let Some(cause) = attempt.veto.as_ref().filter(|_| !self.denies(report)) {
            report.verdict = Verdict::Deny;
            report.error = Some(cause.clone());
            report.commands.clear();
            Some(wording::refusal(report))
        } else if observes {
            None
        } else if self.denies(report) {
            Some(wording::refusal(report))
        } else if repaired.is_some() && !attempt.can_rewrite {
            if let Some(session) = &mut session {
                session.offer(&command, attempt.command);
            }
            Some(wording::rewrite_request(report, &command))
        } else if report.verdict == Verdict::Ask && !can_ask {
            let directory = Path::new(attempt.host.directory());
            let directory = attempt.own_directory.map_or(directory.to_owned(), |own| directory.join(own));
            let subject = subject(attempt.runner, &directory.to_string_lossy(), vec![command], report);
            let subject = Subject { state: attempt.state.to_vec(), ..subject };
            answer = match session.as_ref().and_then(|session| session.approver_of(&subject)) {
                Some(by) => Answer::Yes(by),
                None => self.seek_approval(&subject, report, circumstances.session)?,
            };
            circumstances.note(&answer);
            match &answer {
                Answer::Yes(_) => None,
                Answer::No(by) => Some(wording::declined_by(report, by)),
                Answer::None(cause) => {
                    let request =
                        wording::approval_request(report, &self.store()?.request(subject, session.as_deref())?);
                    Some(cause.iter().fold(request, |request, cause| format!("{request}\n{cause}")))
                }
            }
        } else {
            None
        };
        self.record(&checked, circumstances)?;

        let memory = checked.outcome.take_memory();
        if observes {
            let memory = memory.or_else(|| Some(session?.memory().clone()));
            return Ok(Ruling::Run(Cleared { report: checked.outcome.report, repaired: None, memory }));
        }
        if let Some(refusal) = refusal {
            return Ok(Ruling::Refuse(refusal));
        }
        let cleared = Cleared { report: checked.outcome.report, repaired, memory };
        Ok(if cleared.report.verdict == Verdict::Ask && can_ask { Ruling::Ask(cleared) } else { Ruling::Run(cleared) })
    }

    fn check_text(&self, command: &str, attempt: &Attempt<'_>, session: Option<&Session<'_>>) -> Judged {
        let mut input = Input::from_commands(&[command]);
        for step in &mut input.plan.steps {
            step.cwd = attempt.own_directory.map(str::to_owned);
            step.background = attempt.background;
        }
        let situation = Situation { memory: session.map(Session::memory), host: Some(attempt.host) };
        let checked = Checked::from_input(&self.checker, input, "-", situation);
        Judged { command: runnable(&checked, command), checked }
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
    Subject {
        runner: runner.to_owned(),
        directory: directory.to_owned(),
        commands,
        state: Vec::new(),
        reasons: reasons.collect(),
    }
}
