//! Approvals that a person gives from another terminal.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Session, Store, digest, encode};

pub(super) const REQUEST_PREFIX: &str = "request-";
pub(super) const GRANT_PREFIX: &str = "grant-";
const ID_LENGTH: usize = 12;

/// What a person approves. The approval holds only while every field stays the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// What will run the commands, such as `planlint-sh`, and on which host.
    pub runner: String,
    pub directory: String,
    /// Exactly what will run, with repairs made.
    pub commands: Vec<String>,
    /// The variables, functions and options that bear on them.
    pub state: Vec<String>,
    /// Why it needs approval.
    pub reasons: Vec<String>,
}

impl Subject {
    pub(super) fn digest(&self) -> String {
        let counts = format!("{} {}", self.commands.len(), self.state.len());
        let lists = self.commands.iter().chain(&self.state).chain(&self.reasons);
        let parts = [&self.runner, &self.directory, &counts].into_iter().chain(lists);
        digest(parts.map(String::as_str))
    }
}

/// A refusal that a person may overrule.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub subject: Subject,
    /// The key of the session that asked.
    session: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Once,
    Conversation,
}

impl Store {
    /// Notes that `subject` waits for approval, and returns the id to approve. Asking again gives the same id.
    pub fn request(&self, subject: Subject, session: Option<&Session<'_>>) -> Result<String, String> {
        let request = Request { subject, session: session.map(|session| session.key().to_owned()) };
        let mut id = digest([&request.subject.digest(), request.session.as_deref().unwrap_or_default()]);
        id.truncate(ID_LENGTH);
        let written = self.with_reserves(|| {
            let mut file = self.lock(&format!("{REQUEST_PREFIX}{id}"))?;
            // An id that a person has been shown must never come to mean another command.
            if file.value::<Request>().is_ok_and(|earlier| earlier != request) {
                return Err(io::Error::other(format!("the approval id {id} is taken")));
            }
            file.write(encode(&request)?)
        });
        written.map(|()| id).map_err(|error| self.describe(error))
    }

    /// The request that waits under `id`.
    pub fn pending(&self, id: &str) -> Result<Request, String> {
        if id.len() != ID_LENGTH || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(format!("{id:?} is not an approval id, which is {ID_LENGTH} hexadecimal digits"));
        }
        let file = self.lock_existing(&format!("{REQUEST_PREFIX}{id}")).map_err(|error| self.describe(error))?;
        file.filter(|file| file.age < self.lifetime).and_then(|file| file.value().ok()).ok_or_else(|| {
            let folder = self.path.display();
            format!("nothing waits under {id} in {folder}: it has expired, is already approved, or is another user's")
        })
    }

    /// Every request that waits, with its id and its age, the oldest first.
    pub fn waiting(&self) -> Result<Vec<(String, Request, Duration)>, String> {
        let mut found = Vec::new();
        for entry in std::fs::read_dir(&self.path).map_err(|error| self.describe(error))?.flatten() {
            let name = entry.file_name();
            let Some(id) = name.to_str().and_then(|name| name.strip_prefix(REQUEST_PREFIX)) else { continue };
            if let (Ok(request), Ok(status)) = (self.pending(id), entry.metadata()) {
                found.push((id.to_owned(), request, super::age(&status)));
            }
        }
        found.sort_by_key(|(_, _, age)| std::cmp::Reverse(*age));
        Ok(found)
    }

    /// Allows the request that waits under `id`, and so ends it.
    pub fn grant(&self, id: &str, request: &Request, scope: Scope, by: &str) -> Result<(), String> {
        let failed = |error| self.describe(error);
        match (scope, &request.session) {
            (Scope::Once, _) => {
                let name = format!("{GRANT_PREFIX}{}", request.subject.digest());
                self.with_reserves(|| self.lock(&name)?.write(encode(&(&request.subject, by))?)).map_err(failed)?;
            }
            (Scope::Conversation, Some(key)) => {
                let mut session = self.session_by_key(key.clone()).map_err(failed)?;
                session.approve(&request.subject, by);
                session.save()?;
            }
            (Scope::Conversation, None) => {
                return Err("this command came from no conversation, so it can only be approved once".to_owned());
            }
        }
        let name = format!("{REQUEST_PREFIX}{id}");
        self.lock_existing(&name).and_then(|file| file.map_or(Ok(()), |_lock| self.remove(&name))).map_err(failed)
    }

    /// Uses up the approval of `subject`, if one was given within `lifetime`, and says who gave it. Of concurrent
    /// callers, one gets it.
    pub fn redeem(&self, subject: &Subject, lifetime: Duration) -> Result<Option<String>, String> {
        let name = format!("{GRANT_PREFIX}{}", subject.digest());
        let Some(file) = self.lock_existing(&name).map_err(|error| self.describe(error))? else { return Ok(None) };
        self.remove(&name).map_err(|error| self.describe(error))?;
        let granted =
            file.value::<(Subject, String)>().ok().filter(|(granted, _)| file.age < lifetime && granted == subject);
        Ok(granted.map(|(_, by)| by))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn granted(store: &Store) -> Subject {
        let subject = Subject {
            runner: "test".into(),
            directory: "/a".into(),
            commands: vec!["x".into()],
            state: Vec::new(),
            reasons: Vec::new(),
        };
        let id = store.request(subject.clone(), None).unwrap();
        store.grant(&id, &store.pending(&id).unwrap(), Scope::Once, "tester").unwrap();
        assert!(store.pending(&id).is_err());
        subject
    }

    #[test]
    fn of_concurrent_callers_one_gets_the_approval() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), HOUR).unwrap();
        let subject = granted(&store);
        let winners = std::thread::scope(|scope| {
            let callers: Vec<_> = (0..32).map(|_| scope.spawn(|| store.redeem(&subject, HOUR).unwrap())).collect();
            callers.into_iter().map(|caller| usize::from(caller.join().unwrap().is_some())).sum::<usize>()
        });
        assert_eq!(winners, 1);
    }

    #[test]
    fn an_approval_is_for_one_subject_and_a_short_time() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), HOUR).unwrap();
        let subject = granted(&store);
        for other in [
            Subject { directory: "/b".into(), ..subject.clone() },
            Subject { commands: vec!["x ".into()], ..subject.clone() },
            Subject { state: vec!["A=1".into()], ..subject.clone() },
            Subject { runner: "other".into(), ..subject.clone() },
            Subject { reasons: vec!["worse".into()], ..subject.clone() },
        ] {
            assert!(store.redeem(&other, HOUR).unwrap().is_none(), "{other:?}");
        }
        assert!(store.redeem(&subject, Duration::ZERO).unwrap().is_none());
    }
}
