//! What becomes of each message. It does no input or output of its own.

use std::collections::VecDeque;
use std::time::Instant;

use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde_json::json;

use super::call::{self, Call};
use super::judge::{Decision, Judge, Passed, Person};
use super::lines::{Line, Outline, TOO_LONG};
use super::message::{self, INTERNAL_ERROR, INVALID_REQUEST, Id, Object, PARSE_ERROR};
use crate::proxy::outcome::Outcome;
use crate::proxy::state::Subject;
use crate::proxy::wording;

const MAX_PENDING: usize = 10_000;
const MAX_BATCH: usize = 1024;
/// So many calls can wait for a person, within so many bytes. As many can wait for input that the server asked for.
const MAX_WAITING: usize = 64;
const MAX_WAITING_BYTES: usize = 32 << 20;
/// The key of planlint's question among a result's `inputRequests`.
const QUESTION: &str = "planlint";

pub struct Relay<'g> {
    judge: Judge<'g>,
    pub for_client: Vec<Vec<u8>>,
    pub for_server: Vec<Vec<u8>>,
    /// From `initialize`, in the revisions that have it.
    can_elicit: bool,
    /// The requests that the server has yet to answer. A tool call has its digest.
    pending: FxHashMap<Id, Option<(String, Passed)>>,
    /// Calls that the server answered with a request for more input, by digest.
    continued: VecDeque<(String, Passed)>,
    questions: VecDeque<Question>,
    asked: u64,
}

struct Question {
    /// The id of planlint's request, or its `requestState`.
    token: Id,
    call: Call,
    subject: Subject,
    /// The client still waits for the call's result. Otherwise it will send the call again.
    is_open: bool,
    since: Instant,
}

impl<'g> Relay<'g> {
    pub fn new(judge: Judge<'g>) -> Self {
        Self {
            judge,
            for_client: Vec::new(),
            for_server: Vec::new(),
            can_elicit: false,
            pending: FxHashMap::default(),
            continued: VecDeque::new(),
            questions: VecDeque::new(),
            asked: 0,
        }
    }

    pub fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    /// `is_backed_up` says that the server has long stopped reading.
    pub fn take_from_client(&mut self, line: Line, is_backed_up: bool) {
        let mut line = match line {
            Line::Whole(line) if line.trim_ascii().is_empty() => return,
            Line::Whole(line) => line,
            Line::TooLong(outline) => return self.refuse_unread(&outline, INVALID_REQUEST, TOO_LONG.to_owned(), &[]),
        };
        if is_backed_up || self.pending.len() >= MAX_PENDING {
            let cause = "the server has too much that it has not yet read or answered".to_owned();
            return self.refuse_unread(&Outline::of(&line), INTERNAL_ERROR, cause, &line);
        }
        if line.starts_with("\u{FEFF}".as_bytes()) {
            line.drain(..3);
        }
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        let parsed = match line.trim_ascii_start().starts_with(b"[") {
            true => return self.take_batch(line),
            false => serde_json::from_slice::<Object>(&line),
        };
        match parsed.map(|message| (is_call(&message), message)) {
            Err(error) => {
                self.refuse_unread(
                    &Outline::of(&line),
                    PARSE_ERROR,
                    format!("cannot read the message: {error}"),
                    &line,
                );
            }
            Ok((Err(cause), _)) => self.refuse_unread(&Outline::of(&line), INVALID_REQUEST, cause, &line),
            Ok((Ok(true), message)) => {
                let id = message.id().ok_or_else(|| "a tool call needs an `id`".to_owned());
                let free = id.and_then(|id| match self.pending.contains_key(&id) {
                    true => Err("a request with this `id` is still under way".to_owned()),
                    false => Ok(id),
                });
                match free.and_then(|id| Call::read(id, message, line.clone())) {
                    Ok(call) => self.take_call(call),
                    Err(cause) => self.refuse_unread(&Outline::of(&line), INVALID_REQUEST, cause, &line),
                }
            }
            Ok((Ok(false), message)) => {
                if !self.take_own(&message) {
                    self.for_server.push(one_line(line));
                }
            }
        }
    }

    /// The answers to a batch must come together, so one that holds a tool call is refused whole.
    fn take_batch(&mut self, line: Vec<u8>) {
        let Some(messages) = batch(&line) else {
            let cause = format!("a batch must be a list of at most {MAX_BATCH} messages");
            return self.refuse_unread(&Outline::default(), PARSE_ERROR, cause, &line);
        };
        if messages.iter().all(|message| is_call(message) == Ok(false)) {
            messages.iter().for_each(|message| _ = self.take_own(message));
            return self.for_server.push(one_line(line));
        }
        let cause = self.judge.unread("send each tool call as a message of its own, not in a batch".to_owned(), &line);
        let errors = messages.iter().map(|message| message::error(message.id().as_ref(), INVALID_REQUEST, &cause));
        self.for_client.push(message::line(&errors.collect::<Vec<_>>()));
    }

    /// Notes what a message other than a tool call means for planlint, and says whether it is for planlint alone.
    fn take_own(&mut self, message: &Object) -> bool {
        let params = || message.get::<Object>("params").unwrap_or_default();
        match (message.get::<String>("method").as_deref(), message.id()) {
            (None, Some(id)) if self.is_own(&id) => {
                if let Some(Question { call, subject, .. }) = self.take_question(|it| it.is_open && it.token == id) {
                    self.decide(call, answered(&subject, message.get("result")));
                }
                return true;
            }
            (Some("notifications/cancelled"), None) => {
                let Some(id) = params().raw("requestId").and_then(|id| Id::read(id.get().as_bytes())) else {
                    return false;
                };
                if let Some(question) = self.take_question(|it| it.is_open && it.call.id == id) {
                    self.withdraw(&question);
                    return true;
                }
                if let Some(Some((_, passed))) = self.pending.remove(&id) {
                    self.judge.learn(&passed, Outcome::Failed);
                }
            }
            (Some(method), Some(id)) => {
                if method == "initialize" {
                    self.can_elicit = params().get("capabilities").as_ref().is_some_and(call::can_elicit);
                }
                self.pending.entry(id).or_default();
            }
            _ => {}
        }
        false
    }

    fn is_own(&self, token: &Id) -> bool {
        token.name().is_some_and(|name| name.starts_with(&self.judge.connection))
    }

    fn take_call(&mut self, mut call: Call) {
        let state = call.params.get("requestState").map(Id::named).filter(|state| self.is_own(state));
        if let Some(state) = state {
            let question = self.take_question(|it| !it.is_open && it.token == state && it.call.digest == call.digest);
            let answer = call.params.get::<Object>("inputResponses").and_then(|answers| answers.get(QUESTION));
            if let Some(question) = question {
                call.restore(&question.call);
                return self.decide(call, answered(&question.subject, answer));
            }
            call.set("inputResponses", None);
            call.set("requestState", None);
        }
        // The server asked for more, so this is the call that was let through, and not another.
        let continued = self.continued.iter().position(|(digest, _)| call.is_retry() && *digest == call.digest);
        if let Some((_, passed)) = continued.and_then(|position| self.continued.remove(position)) {
            return self.forward(call, passed);
        }
        let can_elicit = call.capabilities().map_or(self.can_elicit, |capabilities| call::can_elicit(&capabilities));
        self.decide(call, if can_elicit { Person::AtClient } else { Person::Away });
    }

    fn decide(&mut self, call: Call, person: Person<'_>) {
        match self.judge.decide(&call, person) {
            Decision::Forward(passed) => self.forward(call, passed),
            Decision::Refuse(reason) => self.for_client.push(call.refusal(&reason)),
            Decision::Ask(subject) => self.ask(call, subject),
        }
    }

    fn forward(&mut self, mut call: Call, passed: Passed) {
        if let Some(arguments) = &passed.arguments {
            call.set("arguments", Some(arguments));
        }
        self.for_server.push(one_line(call.take_line()));
        self.pending.insert(call.id, Some((call.digest, passed)));
    }

    fn ask(&mut self, call: Call, subject: Subject) {
        self.asked += 1;
        let token = Id::named(format!("{}-{}", self.judge.connection, self.asked));
        let mut request =
            call::elicitation(&format!("planlint: this needs your approval.\n{}", wording::subject(&subject)));
        let is_open = call.capabilities().is_none();
        if is_open {
            (request["jsonrpc"], request["id"]) = ("2.0".into(), json!(token));
        } else {
            let result =
                json!({"resultType": "input_required", "inputRequests": {QUESTION: request}, "requestState": token});
            request = json!({"jsonrpc": "2.0", "id": call.id, "result": result});
        }
        self.for_client.push(message::line(&request));
        self.questions.push_back(Question { token, call, subject, is_open, since: Instant::now() });
    }

    fn take_question(&mut self, is_wanted: impl Fn(&Question) -> bool) -> Option<Question> {
        self.questions.remove(self.questions.iter().position(is_wanted)?)
    }

    fn withdraw(&mut self, question: &Question) {
        let params = json!({"requestId": question.token});
        self.for_client
            .push(message::line(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})));
    }

    /// A call whose question has had no answer in time gets an approval id.
    pub fn expire_questions(&mut self) {
        while let Some(oldest) = self.questions.front() {
            let bytes: usize = self.questions.iter().map(|question| question.call.size()).sum();
            if oldest.since.elapsed() < self.judge.patience()
                && self.questions.len() <= MAX_WAITING
                && bytes <= MAX_WAITING_BYTES
            {
                return;
            }
            if let Some(question) = self.questions.pop_front().filter(|question| question.is_open) {
                self.withdraw(&question);
                self.decide(question.call, Person::Away);
            }
        }
    }

    /// Whoever waits for the message gets an error in its place.
    fn refuse_unread(&mut self, outline: &Outline, code: i32, cause: String, raw: &[u8]) {
        let (id, cause) = (outline.id(), self.judge.unread(cause, raw));
        let error = message::line(&message::error(id.as_ref(), code, &cause));
        match id.filter(|_| outline.is_response) {
            Some(id) if self.is_own(&id) => {
                if let Some(question) = self.take_question(|it| it.is_open && it.token == id) {
                    self.decide(question.call, Person::Away);
                }
            }
            Some(_) => self.for_server.push(error),
            None => self.for_client.push(error),
        }
    }

    pub fn take_from_server(&mut self, line: Line) {
        let mut line = match line {
            Line::Whole(line) => line,
            Line::TooLong(outline) => return self.fail_unread(&outline, TOO_LONG),
        };
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        if let Ok(response) = serde_json::from_slice::<Object>(&line) {
            let annotated = self.settle(response);
            return self.for_client.push(annotated.unwrap_or(line));
        }
        let (responses, outline) = (batch(&line), Outline::of(&line));
        // The client's reader may be more lenient than this one.
        self.for_client.push(line);
        match responses {
            Some(responses) => responses.into_iter().for_each(|response| _ = self.settle(response)),
            None if outline.is_response => self.fail_unread(&outline, "the server's answer is not valid JSON"),
            None => {}
        }
    }

    fn fail_unread(&mut self, outline: &Outline, cause: &str) {
        let Some(id) = outline.id() else { return };
        let error = message::line(&message::error(Some(&id), INTERNAL_ERROR, cause));
        if !outline.is_response {
            self.for_server.push(error);
        } else if self.pending.remove(&id).is_some() {
            self.for_client.push(error);
        }
    }

    /// Learns from the answer to a tool call, and gives the line to send in its place if there is a note to add.
    fn settle(&mut self, response: Object) -> Option<Vec<u8>> {
        let id = response.id().filter(|_| response.raw("method").is_none())?;
        let (digest, passed) = self.pending.remove(&id)??;
        let result: Option<Object> = response.get("result");
        if result.as_ref().and_then(|result| result.get::<String>("resultType")).as_deref() == Some("input_required") {
            self.continued.truncate(MAX_WAITING - 1);
            self.continued.push_front((digest, passed));
            return None;
        }
        self.judge.learn(&passed, call::outcome(result.as_ref()));
        call::annotated(response, &passed.note?)
    }

    pub fn fail_all(&mut self, cause: &str) {
        let waiting = self.questions.drain(..).filter(|question| question.is_open).map(|question| question.call.id);
        let ids = self.pending.drain().map(|(id, _)| id).chain(waiting);
        self.for_client.extend(ids.map(|id| message::line(&message::error(Some(&id), INTERNAL_ERROR, cause))));
    }
}

fn answered(subject: &Subject, answer: Option<Object>) -> Person<'_> {
    call::is_approved(answer).map_or(Person::Away, |approved| Person::Answered { subject, approved })
}

fn is_call(message: &Object) -> Result<bool, String> {
    message.require_plain(&["id", "method", "params"])?;
    match message.raw("method").map(|_| message.get::<String>("method")) {
        Some(None) => Err("`method` is not a string".to_owned()),
        method => Ok(method.flatten().is_some_and(|method| method.trim().eq_ignore_ascii_case("tools/call"))),
    }
}

fn batch(line: &[u8]) -> Option<Vec<Object>> {
    // Counting takes no memory.
    serde_json::from_slice::<Vec<IgnoredAny>>(line).ok().filter(|items| items.len() <= MAX_BATCH)?;
    serde_json::from_slice(line).ok()
}

/// Python's reader also ends a line at a carriage return, and would find a second message there. In valid JSON
/// that byte can only be a blank.
fn one_line(mut line: Vec<u8>) -> Vec<u8> {
    let end = line.trim_ascii_end().len();
    line[..end].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b' ');
    line
}
