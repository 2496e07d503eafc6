//! A machine that exists only in memory, on which every file has the same text.

use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use crate::model::{Holdings, Host, Look, Value};

pub struct Project {
    directory: Value,
    text: Value,
}

impl Project {
    pub fn of(text: &str) -> Self {
        Self { directory: Value::from_outside("/home/a"), text: Value::from_outside(text) }
    }
}

impl Host for Project {
    fn directory(&self) -> &Value {
        &self.directory
    }

    fn home(&self) -> Option<&Value> {
        Some(&self.directory)
    }

    fn variable(&self, _: &str) -> Option<Value> {
        None
    }

    fn exists(&self, _: &Path) -> bool {
        true
    }

    fn real_path(&self, path: &Path) -> Option<Value> {
        path.to_str().map(Value::from_outside)
    }

    fn read(&self, _: &Path) -> Option<Value> {
        Some(self.text.clone())
    }

    fn start_of(&self, path: &Path) -> Option<Value> {
        self.read(path)
    }

    fn holdings(&self, _: &str, _: Look) -> Option<Rc<Holdings>> {
        None
    }

    fn note_conversation(&self, _: SystemTime) {}

    fn has_program(&self, _: &str) -> bool {
        true
    }

    fn pip_is_managed(&self) -> bool {
        false
    }

    fn is_root(&self) -> bool {
        false
    }

    fn feeds_input(&self) -> bool {
        false
    }

    fn has_no_input(&self) -> bool {
        false
    }

    fn matches_text(&self) -> bool {
        false
    }

    fn has_terminal(&self) -> bool {
        false
    }
}
