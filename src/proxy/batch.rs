//! `planlint batch`: a co-process that answers each line of JSON with one report.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

use rustc_hash::FxHashMap;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::audit::{AuditLog, Circumstances, sha256};
use super::carried::Carried;
use super::local::Local;
use super::outcome::Outcome;
use super::wording;
use crate::engine::{Checked, Checker};
use crate::input::Input;
use crate::machine::files::{append_line, not_utf8};
use crate::model::{Report, Risk, Verdict};
use crate::report::{Format, feedback, json};
use crate::syntax::lookalike;

const PATH: &str = "-";
const BUFFER_BYTES: usize = 64 << 10;
/// So many of the most recently used sessions are always kept, and never more than twice as many.
const KEPT_SESSIONS: usize = 1024;
const MAX_SESSION_NAME_BYTES: usize = 1024;
/// So many of the latest `ask` reports can be answered, as long as their inputs fit in so many bytes.
const KEPT_QUESTIONS: usize = 1024;
const KEPT_QUESTION_BYTES: usize = 32 << 20;

/// Other keys are passed over: a request cannot change a setting.
#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    id: Option<&'a RawValue>,
    #[serde(borrow)]
    session: Option<&'a RawValue>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    /// In place of `input`: steps that are shell, whatever they look like.
    #[serde(borrow)]
    commands: Option<&'a RawValue>,
    #[serde(borrow)]
    preview: Option<&'a RawValue>,
    #[serde(borrow)]
    retry: Option<&'a RawValue>,
    #[serde(borrow)]
    outcome: Option<&'a RawValue>,
}

/// What became of an earlier input. A mistyped key would leave it unreported, so it is an error.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"status": 0}"#)]
struct Reported {
    /// The approval id of a report that a person approved, or declined.
    approved: Option<String>,
    declined: Option<String>,
    /// Who did.
    by: Option<String>,
    /// The exit status of the session's last commands.
    #[serde(default, deserialize_with = "whole_number")]
    status: Option<i64>,
}

/// A report that waits for a person.
struct Asked {
    id: String,
    session: Option<String>,
    raw: String,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

fn whole_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    Deserialize::deserialize(deserializer).map_err(|_| D::Error::custom("`status` must be a whole number"))
}

#[derive(Serialize)]
struct Reply<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    #[serde(flatten)]
    report: &'a Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    feedback: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<String>,
}

/// Answers requests until `requests` ends. Replies are always JSON; `Format::Feedback` adds that text to them.
/// With `local`, the commands will run there.
pub fn serve(
    checker: &Checker,
    log: &AuditLog,
    format: Format,
    local: Option<&Local>,
    requests: impl Read,
    mut replies: impl Write,
) -> io::Result<()> {
    let mut requests = BufReader::with_capacity(BUFFER_BYTES, requests);
    let mut server =
        Server { checker, log, local, sessions: Sessions::default(), questions: VecDeque::new(), asked: 0 };
    let (mut line, mut unsent) = (Vec::new(), Vec::new());
    loop {
        // The client may be waiting, unless its next request is already here.
        if unsent.len() >= BUFFER_BYTES || memchr::memchr(b'\n', requests.buffer()).is_none() {
            replies.write_all(&unsent)?;
            unsent.clear();
            replies.flush()?;
        }
        line.clear();
        let request = match append_line(&mut requests, &mut line) {
            Ok(true) => Request::parse(&line),
            Ok(false) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                requests.skip_until(b'\n')?;
                Err(format!("cannot read the request: {error}"))
            }
            Err(error) => return Err(error),
        };
        let id = request.as_ref().ok().and_then(|request| request.id);
        let has_commands = request.as_ref().is_ok_and(|request| request.input.is_none() && request.commands.is_some());
        let (checked, asked) = request.and_then(|request| server.answer(&request)).unwrap_or_else(|message| {
            let mut checked = Checked::invalid(PATH, message);
            log.record_or_refuse(&mut checked, Circumstances { raw: &line, id, ..Circumstances::default() });
            (checked, None)
        });
        let wants_feedback = format == Format::Feedback && checked.report().verdict != Verdict::Allow;
        let feedback = wants_feedback.then(|| feedback::of(&checked, checker));
        let approval_id = asked.as_ref().map(|asked| asked.id.as_str());
        let notice = has_commands.then(|| wording::notice(checked.report())).flatten();
        json::push_line(&mut unsent, &Reply { id, report: checked.report(), feedback, approval_id, notice })?;
        if let Some(asked) = asked {
            server.keep(asked, checked);
        }
    }
}

impl<'a> Request<'a> {
    fn parse(line: &'a [u8]) -> Result<Self, String> {
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line).trim_ascii();
        let line = str::from_utf8(line).map_err(|_| format!("the request {}", not_utf8(line)))?;
        if !line.starts_with('{') {
            return Err(format!(
                r#"a request is one line of JSON such as {{"input": ["ls"]}}{}"#,
                lookalike::hint(line)
            ));
        }
        serde_json::from_str(line).map_err(|error| format!("cannot read the request: {error}{}", lookalike::hint(line)))
    }

    fn session(&self) -> Result<Option<Cow<'a, str>>, String> {
        let Some(session) = self.session else { return Ok(None) };
        if session.get().len() > MAX_SESSION_NAME_BYTES || session.get().starts_with(['{', '[', 't', 'f']) {
            return Err(format!("`session` must be a string or a number of at most {MAX_SESSION_NAME_BYTES} bytes"));
        }
        text_of(session).map(Some)
    }
}

fn switch(value: Option<&RawValue>, key: &str) -> Result<bool, String> {
    value.map_or(Ok(false), |value| value.get().parse().map_err(|_| format!("`{key}` must be true or false")))
}

fn commands(list: &RawValue) -> Result<Input, String> {
    let commands: Vec<String> = serde_json::from_str(list.get()).unwrap_or_default();
    if commands.is_empty() {
        return Err("`commands` must be a list of one or more strings".to_owned());
    }
    if commands.iter().any(|command| command.contains('\0')) {
        return Err("a command cannot hold a NUL character".to_owned());
    }
    Ok(Input::from_commands(&commands))
}

/// A string's content, or any other value's JSON.
fn text_of(value: &RawValue) -> Result<Cow<'_, str>, String> {
    let json = value.get();
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        None => Ok(json.into()),
        Some(plain) if !plain.contains('\\') => Ok(plain.into()),
        Some(_) => serde_json::from_str(json).map(Cow::Owned).map_err(|error| format!("cannot read a string: {error}")),
    }
}

struct Server<'a> {
    checker: &'a Checker,
    log: &'a AuditLog,
    local: Option<&'a Local>,
    sessions: Sessions,
    questions: VecDeque<(Asked, Checked)>,
    asked: u64,
}

impl Server<'_> {
    fn answer(&mut self, request: &Request<'_>) -> Result<(Checked, Option<Asked>), String> {
        let session = request.session()?;
        if let Some(outcome) = request.outcome {
            let reported =
                serde_json::from_str(outcome.get()).map_err(|error| format!("cannot read `outcome`: {error}"))?;
            self.learn(reported, session.as_deref(), request.id)?;
            if request.input.or(request.commands).is_none() {
                return Ok((acknowledgement(), None));
            }
        }
        let input = request.input.or(request.commands).ok_or("the request has no `input`")?;
        let text = text_of(input)?;
        let (retry, is_preview) = (switch(request.retry, "retry")?, switch(request.preview, "preview")?);
        let machine = self.local.map(Local::machine);
        let carried = session.as_deref().map(|name| self.sessions.memory(name));
        let situation = carried.as_deref().map(Carried::situation).unwrap_or_default().on(machine.as_ref());
        let recall = carried.as_ref().map(|carried| carried.recall.clone()).unwrap_or_default();
        let read = || Input::read_request(input.get(), self.checker.settings(), &recall);
        let mut checked = match request.input {
            Some(_) => Checked::reading(self.checker, read, PATH, situation),
            None => Checked::from_input(self.checker, commands(input)?, PATH, situation),
        };
        let circumstances = Circumstances {
            raw: text.as_bytes(),
            session: session.as_deref(),
            id: request.id,
            retry,
            ..Circumstances::default()
        };
        // A person may never answer, so a question is recorded also from a preview.
        if !is_preview || (checked.report().verdict == Verdict::Ask && !self.log.observes) {
            self.log.record_or_refuse(&mut checked, circumstances);
        } else if self.log.observes {
            checked.wave_through();
        }
        if let Some(carried) = carried.filter(|_| !is_preview) {
            carried.take_in(&mut checked);
        }
        let asked = (checked.report().verdict == Verdict::Ask).then(|| {
            self.asked += 1;
            let id = sha256(format!("{} {session:?} {text}", self.asked).as_bytes()).chars().take(12).collect();
            Asked { id, session: session.map(Cow::into_owned), raw: text.into_owned() }
        });
        Ok((checked, asked))
    }

    fn keep(&mut self, asked: Asked, checked: Checked) {
        self.questions.push_back((asked, checked));
        let bytes =
            |questions: &VecDeque<(Asked, Checked)>| questions.iter().map(|(asked, _)| asked.raw.len()).sum::<usize>();
        while self.questions.len() > KEPT_QUESTIONS || bytes(&self.questions) > KEPT_QUESTION_BYTES {
            self.questions.pop_front();
        }
    }

    fn learn(&mut self, reported: Reported, session: Option<&str>, id: Option<&RawValue>) -> Result<(), String> {
        let mut session = session.map(str::to_owned);
        match (&reported.approved, &reported.declined, reported.status) {
            (None, None, None) => return Err("`outcome` needs `status`, `approved` or `declined`".to_owned()),
            (Some(_), Some(_), _) | (_, Some(_), Some(_)) => {
                return Err("what was declined has no other outcome".to_owned());
            }
            (Some(answered), None, _) | (None, Some(answered), _) => {
                session = self.take_answer(answered, &reported, session, id)?;
            }
            (None, None, Some(_)) => {}
        }
        // With no session, nothing hangs on a status.
        let (Some(status), Some(session)) = (reported.status, session) else { return Ok(()) };
        let is_awaited = self.sessions.memory(&session).learn(Outcome::of_status(status));
        is_awaited.then_some(()).ok_or_else(|| "no commands of this session await a `status`".to_owned())
    }

    /// Gives the session in which the question was asked.
    fn take_answer(
        &mut self,
        answered: &str,
        reported: &Reported,
        session: Option<String>,
        id: Option<&RawValue>,
    ) -> Result<Option<String>, String> {
        let position = self
            .questions
            .iter()
            .position(|(asked, _)| asked.id == answered && (session.is_none() || asked.session == session));
        let (asked, checked) = (position.and_then(|position| self.questions.remove(position)))
            .ok_or_else(|| format!("no report waits under the approval id {answered:?}"))?;
        let (raw, session) = (asked.raw.as_bytes(), asked.session.as_deref());
        let (is_approved, approved_by) = (reported.approved.is_some(), reported.by.as_deref());
        let circumstances =
            Circumstances { raw, session, id, approved: Some(is_approved), approved_by, ..Circumstances::default() };
        self.log.record(checked.report(), checked.input.as_ref(), circumstances).map_err(|error| error.to_string())?;
        if let (true, Some(session), Some(input)) = (is_approved, session, checked.input) {
            // Other inputs may have come since, so it is followed again from the state as it now is.
            let carried = self.sessions.memory(session);
            let machine = self.local.map(Local::machine);
            let mut checked = Checked::from_input(self.checker, input, PATH, carried.situation().on(machine.as_ref()));
            carried.take_in_approved(&mut checked);
        }
        Ok(asked.session)
    }
}

/// The reply to a request that holds only an outcome: there is nothing to run, and nothing wrong.
fn acknowledgement() -> Checked {
    let mut checked = Checked::invalid(PATH, "");
    let report = &mut checked.outcome.report;
    (report.verdict, report.risk_level, report.error) = (Verdict::Allow, Risk::Low, None);
    checked
}

#[derive(Default)]
struct Sessions {
    /// Each with the value of `clock` at its last use.
    by_name: FxHashMap<String, (u64, Carried)>,
    clock: u64,
}

impl Sessions {
    fn memory(&mut self, name: &str) -> &mut Carried {
        if self.by_name.len() >= 2 * KEPT_SESSIONS && !self.by_name.contains_key(name) {
            let mut uses: Vec<u64> = self.by_name.values().map(|(used, _)| *used).collect();
            let oldest_kept = *uses.select_nth_unstable(KEPT_SESSIONS).1;
            self.by_name.retain(|_, (used, _)| *used >= oldest_kept);
        }
        self.clock += 1;
        let (used, memory) = self.by_name.entry(name.to_owned()).or_default();
        *used = self.clock;
        memory
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sessions_are_bounded_and_one_in_use_is_kept() {
        let mut sessions = Sessions::default();
        sessions.memory("busy");
        for number in 0..10 * KEPT_SESSIONS {
            sessions.memory(&number.to_string());
            assert!(sessions.by_name.len() <= 2 * KEPT_SESSIONS && sessions.by_name.contains_key("busy"));
            if number % (KEPT_SESSIONS - 1) == 0 {
                sessions.memory("busy");
            }
        }
    }
}
