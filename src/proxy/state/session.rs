//! What is remembered of one conversation.

use std::io::{self, ErrorKind, Read, Write};
use std::time::SystemTime;

use rustix::fs::OFlags;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Lapse, Locked, Store, Subject, age, decode, digest, encode, is_full};
use crate::interp::Memory;

pub(super) const PREFIX: &str = "session-";
/// A conversation has such a file only once a command has left state, so its loss is never taken for a new start.
pub(super) const SHELL_PREFIX: &str = "shell-";
/// The most entries in each of a session's lists. The oldest makes room.
const MAX_ENTRIES: usize = 256;

/// A conversation's state. Other calls of the same conversation wait until it is dropped.
#[derive(Debug)]
pub struct Session<'a> {
    store: &'a Store,
    key: String,
    file: Locked,
    content: Content,
    lapse: Option<Lapse>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Content {
    memory: Memory,
    /// The rules that have given their warning.
    warned: Vec<String>,
    /// Digests of what is approved for the whole conversation, each with who approved it.
    approved: Vec<(String, String)>,
    calls: Calls,
    /// The last repair that the model was asked to send, and the command that it was for.
    offered: Option<(String, String)>,
    trail: Trail,
    /// Its shell's state has a file.
    has_shell_state: bool,
}

/// What a hook knows of the calls that are under way.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    pub awaited: Vec<Awaited>,
    /// How many subagents are at work under this conversation's id.
    pub delegations: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Awaited {
    /// Names the call as it was let by, and as the model made it.
    pub key: String,
    pub original_key: String,
    pub pending: Option<Pending>,
    /// For the model, with the call's result.
    pub note: Option<String>,
}

/// A command whose state is not yet in the memory.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pending {
    pub command: String,
    pub start: String,
    pub own_directory: Option<String>,
    pub background: bool,
    /// The host asks a person about it.
    pub is_asked: bool,
    /// It sets state, and the model has not been told that this is missing.
    pub is_untold: bool,
}

/// What planlint-sh knows of the commands before, besides the state that they left.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    /// Of the last command, if it reported.
    pub status: Option<u8>,
    pub visit: Option<Visit>,
    /// What `$$` is in the name of a file.
    pub number: Option<u32>,
}

/// A command such as `cd app && make`, from which a later one may go back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub command: String,
    pub directory: Option<String>,
    /// No command has come since.
    pub is_last: bool,
}

impl Store {
    /// The session of the conversation that `name` identifies. `None` if there is no room to begin one.
    pub fn session(&self, name: &[&str]) -> Result<Option<Session<'_>>, String> {
        match self.session_by_key(digest(name.iter().copied())) {
            Err(error) if is_full(&error) => Ok(None),
            opened => opened.map(Some).map_err(|error| self.describe(error)),
        }
    }

    pub fn session_with_key(&self, key: &str) -> Result<Session<'_>, String> {
        if !key.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(format!("{key:?} names no conversation"));
        }
        self.session_by_key(key.to_owned()).map_err(|error| self.describe(error))
    }

    pub(super) fn session_by_key(&self, key: String) -> io::Result<Session<'_>> {
        let file = self.lock(&format!("{PREFIX}{key}"))?;
        let stored = if file.age < self.lifetime { file.value() } else { Err(Lapse::Expired) };
        let lapse = stored.as_ref().err().copied().filter(|_| !file.bytes.is_empty());
        Ok(Session { store: self, key, file, content: stored.unwrap_or_default(), lapse })
    }
}

impl Session<'_> {
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Why what it held is gone, if it is.
    pub fn lapse(&self) -> Option<Lapse> {
        self.lapse
    }

    pub fn trail(&mut self) -> &mut Trail {
        &mut self.content.trail
    }

    /// The default if no command has left any.
    pub fn shell_state<T: DeserializeOwned + Default>(&self) -> Result<T, Lapse> {
        let mut file = match self.store.open_file(&format!("{SHELL_PREFIX}{}", self.key), OFlags::RDWR) {
            Err(error) if error.kind() == ErrorKind::NotFound && !self.content.has_shell_state => {
                return Ok(T::default());
            }
            opened => opened.map_err(|_| Lapse::Damaged)?,
        };
        if age(&file.metadata().ok().filter(|it| it.is_file()).ok_or(Lapse::Damaged)?) >= self.store.lifetime {
            return Err(Lapse::Expired);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(|_| Lapse::Damaged)?;
        // One that is in use does not expire.
        file.set_modified(SystemTime::now()).ok();
        decode(&bytes)
    }

    /// Replaces it whole, or not at all.
    pub fn keep_shell_state(&mut self, state: Option<&impl Serialize>) -> Result<(), String> {
        self.write_shell_state(state)?;
        let was_kept = std::mem::replace(&mut self.content.has_shell_state, state.is_some());
        if was_kept == state.is_some() { Ok(()) } else { self.write() }
    }

    fn write_shell_state(&self, state: Option<&impl Serialize>) -> Result<(), String> {
        let (store, name) = (self.store, format!("{SHELL_PREFIX}{}", self.key));
        let Some(state) = state else {
            let removed =
                store.remove(&name).or_else(|error| (error.kind() == ErrorKind::NotFound).then_some(()).ok_or(error));
            return removed.map_err(|error| store.describe(error));
        };
        let draft = format!("{PREFIX}{}-draft", self.key);
        let write = || {
            store.open_file(&draft, OFlags::WRONLY | OFlags::CREATE | OFlags::TRUNC)?.write_all(&encode(state)?)?;
            Ok(rustix::fs::renameat(&store.folder, &draft, &store.folder, &name)?)
        };
        write().inspect_err(|_| drop(store.remove(&draft))).map_err(|error| store.describe(error))
    }

    pub fn memory(&self) -> &Memory {
        &self.content.memory
    }

    /// When its first command came, if the file system tells.
    pub fn started(&self) -> Option<SystemTime> {
        self.file.file.metadata().ok()?.created().ok()
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.content.memory
    }

    /// Whether `rule` is yet to warn in this conversation. From now on it has.
    pub fn first_warning(&mut self, rule: &str) -> bool {
        let first = !self.content.warned.iter().any(|warned| warned == rule);
        if first {
            push_bounded(&mut self.content.warned, rule.to_owned());
        }
        first
    }

    pub fn approver_of(&self, subject: &Subject) -> Option<String> {
        let digest = subject.digest();
        self.content.approved.iter().find(|(approved, _)| *approved == digest).map(|(_, by)| by.clone())
    }

    pub(super) fn approve(&mut self, subject: &Subject, by: &str) {
        push_bounded(&mut self.content.approved, (subject.digest(), by.to_owned()));
    }

    pub fn offer(&mut self, repaired: &str, original: &str) {
        self.content.offered = Some((repaired.to_owned(), original.to_owned()));
    }

    /// The command for which `repaired` was offered.
    pub fn original_of(&self, repaired: &str) -> Option<&str> {
        self.content.offered.as_ref().filter(|(offered, _)| offered == repaired).map(|(_, original)| original.as_str())
    }

    pub fn calls(&mut self) -> &mut Calls {
        &mut self.content.calls
    }

    /// Writes the session if it changed, and now and then if it did not, so that one in use does not expire.
    pub fn save(mut self) -> Result<(), String> {
        self.write()
    }

    fn write(&mut self) -> Result<(), String> {
        let saved = encode(&self.content).and_then(|bytes| {
            let fresh = self.file.age < self.store.lifetime / 16;
            if fresh && bytes == self.file.bytes {
                return Ok(());
            }
            let is_new = self.file.bytes.is_empty();
            self.file.write(bytes).inspect(|()| {
                if is_new {
                    self.store.keep_reserves();
                }
            })
        });
        // A full disk must not stop the command that would free it.
        saved.or_else(|error| if is_full(&error) { Ok(()) } else { Err(self.store.describe(error)) })
    }
}

fn push_bounded<T>(list: &mut Vec<T>, entry: T) {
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
        let mut session = store.session(&["one"]).unwrap().unwrap();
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
        assert_eq!(store.session(&["one"]).unwrap().unwrap().content.warned.len(), 32);
    }
}
