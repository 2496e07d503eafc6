//! The work that following one plan may take. It is counted, not timed, so that a verdict is the same everywhere.

use super::limits;
use crate::model::Value;

pub struct Budget {
    allowed: usize,
    left: usize,
    /// What is left for scripts and tasks that are read from files. `None` while one is being followed.
    left_for_files: Option<usize>,
    /// How deep shells, functions and compound commands are nested.
    pub depth: usize,
    /// The first limit that was passed. The interpreter then unwinds.
    pub exceeded: Option<String>,
}

impl Budget {
    pub fn for_plan(bytes: usize) -> Self {
        let allowed = limits::MOST_WORK.min(limits::WORK + bytes * limits::WORK_PER_BYTE);
        Self { allowed, left: allowed, left_for_files: Some(limits::FILE_WORK), depth: 0, exceeded: None }
    }

    pub fn allow_for_function(&mut self) {
        let more = limits::WORK_PER_FUNCTION.min(limits::MOST_WORK - self.allowed);
        if self.left_for_files.is_some() {
            (self.allowed, self.left) = (self.allowed + more, self.left + more);
        }
    }

    /// The budget for a script or task, unless this is such a budget already.
    pub fn for_files(&self) -> Option<Self> {
        let left = self.left_for_files.filter(|_| !self.is_spent())?;
        Some(Self { allowed: limits::FILE_WORK, left, left_for_files: None, depth: self.depth, exceeded: None })
    }

    /// Takes back what `for_files` gave, and says whether it was too little.
    pub fn settle_files(&mut self, given: &Self) -> bool {
        self.left_for_files = Some(given.left);
        given.is_spent()
    }

    pub fn used(&self) -> usize {
        self.allowed - self.left
    }

    /// Whether so much is used that the values of a variable are no longer tried one by one.
    pub fn is_low(&self) -> bool {
        self.used() > self.allowed / 3
    }

    pub fn is_spent(&self) -> bool {
        self.exceeded.is_some()
    }

    pub fn exceed(&mut self, limit: impl Into<String>) {
        self.exceeded.get_or_insert_with(|| limit.into());
    }

    /// False once any limit is passed.
    pub fn spend(&mut self, work: usize) -> bool {
        match self.left.checked_sub(work) {
            Some(left) => self.left = left,
            None => self.exceed("its commands, loops and values take too much work to follow"),
        }
        !self.is_spent()
    }

    /// Accounts for text that is copied or searched.
    pub fn spend_bytes(&mut self, bytes: usize) -> bool {
        self.spend(bytes / limits::BYTES_PER_WORK)
    }

    /// Adds to `text`, unless a value would grow past its limit.
    pub fn grow(&mut self, text: &mut Value, addition: &str) {
        if self.admits_value(text.len() + addition.len()) && self.spend_bytes(addition.len()) {
            text.push(addition);
        }
    }

    pub fn admits_value(&mut self, bytes: usize) -> bool {
        if bytes > limits::VALUE_BYTES {
            self.exceed(format!("a value grows past {} MB", limits::VALUE_BYTES >> 20));
        }
        !self.is_spent()
    }
}
