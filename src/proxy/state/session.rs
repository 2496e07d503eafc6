//! What is remembered of one conversation.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Locked, Store, Subject, digest, encode};
use crate::interp::Memory;

pub(super) const PREFIX: &str = "session-";
/// The most entries in each of a session's lists. The oldest makes room.
const MAX_ENTRIES: usize = 256;

/// A conversation's state. Other calls of the same conversation wait until it is dropped.
#[derive(Debug)]
pub struct Session<'a> {
    store: &'a Store,
    key: String,
    file: Locked,
    content: Content,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Content {
    memory: Memory,
    /// The rules that have given their warning.
    warned: Vec<String>,
    /// Digests of what is approved for the whole conversation.
    approved: Vec<String>,
    /// Notes for the model that its host could not pass on yet.
    untold: Vec<String>,
    /// The last repair that the model was asked to send, and the command that it was for.
    offered: Option<(String, String)>,
}

impl Store {
    /// The session of the conversation that `name` identifies.
    pub fn session(&self, name: &[&str]) -> Result<Session<'_>, String> {
        self.session_by_key(digest(name.iter().copied())).map_err(|error| self.describe(error))
    }

    pub(super) fn session_by_key(&self, key: String) -> io::Result<Session<'_>> {
        let file = self.lock(&format!("{PREFIX}{key}"))?;
        let content = (file.age < self.lifetime).then(|| file.value()).flatten().unwrap_or_default();
        Ok(Session { store: self, key, file, content })
    }
}

impl Session<'_> {
    pub fn key(&self) -> &str {
        &self.key
    }

    pub fn memory(&self) -> &Memory {
        &self.content.memory
    }

    pub fn remember(&mut self, memory: Memory) {
        self.content.memory = memory;
    }

    /// Whether `rule` is yet to warn in this conversation. From now on it has.
    pub fn first_warning(&mut self, rule: &str) -> bool {
        let first = !self.content.warned.iter().any(|warned| warned == rule);
        if first {
            push_bounded(&mut self.content.warned, rule.to_owned());
        }
        first
    }

    pub fn approves(&self, subject: &Subject) -> bool {
        self.content.approved.contains(&subject.digest())
    }

    pub(super) fn approve(&mut self, subject: &Subject) {
        push_bounded(&mut self.content.approved, subject.digest());
    }

    pub fn offer(&mut self, repaired: &str, original: &str) {
        self.content.offered = Some((repaired.to_owned(), original.to_owned()));
    }

    /// The command for which `repaired` was offered.
    pub fn original_of(&self, repaired: &str) -> Option<&str> {
        self.content.offered.as_ref().filter(|(offered, _)| offered == repaired).map(|(_, original)| original.as_str())
    }

    pub fn tell_later(&mut self, note: String) {
        push_bounded(&mut self.content.untold, note);
    }

    pub fn take_untold(&mut self) -> Vec<String> {
        std::mem::take(&mut self.content.untold)
    }

    /// Writes the session if it changed, and now and then if it did not, so that one in use does not expire.
    pub fn save(mut self) -> Result<(), String> {
        let saved = encode(&self.content).and_then(|bytes| {
            let fresh = self.file.age < self.store.lifetime / 16;
            if fresh && bytes == self.file.bytes { Ok(()) } else { self.file.write(bytes) }
        });
        saved.map_err(|error| self.store.describe(error))
    }
}

fn push_bounded(list: &mut Vec<String>, entry: String) {
    if list.len() >= MAX_ENTRIES {
        list.remove(0);
    }
    list.push(entry);
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::{Duration, SystemTime};

    use super::*;

    const LIFETIME: Duration = Duration::from_secs(3600);

    fn warns(store: &Store, rule: &str) -> bool {
        let mut session = store.session(&["one"]).unwrap();
        let first = session.first_warning(rule);
        session.save().unwrap();
        first
    }

    #[test]
    fn an_expired_or_damaged_session_is_a_new_one() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), LIFETIME).unwrap();
        let path = store.path.join(format!("{PREFIX}{}", digest(["one"])));
        assert!(warns(&store, "rule"));
        assert!(!warns(&store, "rule"));

        File::open(&path).unwrap().set_modified(SystemTime::now() - LIFETIME).unwrap();
        assert!(warns(&store, "rule"));

        fs::write(&path, "planlint state 0 0.0.0\n").unwrap();
        assert!(warns(&store, "rule"));
    }

    #[test]
    fn an_unchanged_session_is_written_only_to_keep_it_alive() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store::open_at(scratch.path().join("state"), LIFETIME).unwrap();
        warns(&store, "rule");
        let file = File::open(store.path.join(format!("{PREFIX}{}", digest(["one"])))).unwrap();
        for (age, written) in [(Duration::from_secs(10), false), (LIFETIME / 2, true)] {
            file.set_modified(SystemTime::now() - age).unwrap();
            let before = file.metadata().unwrap().modified().unwrap();
            warns(&store, "rule");
            assert_eq!(file.metadata().unwrap().modified().unwrap() != before, written);
        }
    }

    #[test]
    fn concurrent_calls_lose_nothing() {
        let scratch = tempfile::tempdir().unwrap();
        let store = &Store::open_at(scratch.path().join("state"), LIFETIME).unwrap();
        std::thread::scope(|scope| {
            for index in 0..32 {
                scope.spawn(move || warns(store, &index.to_string()));
            }
        });
        assert_eq!(store.session(&["one"]).unwrap().content.warned.len(), 32);
    }
}
