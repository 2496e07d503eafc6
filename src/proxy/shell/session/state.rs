//! The values that a conversation's commands have left in their shells.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::descriptors::Output;
use super::place::Place;
use crate::machine::process::Process;

/// A shell's strings need not be UTF-8.
pub type Bytes = Vec<u8>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// How the shell differs from a new one. `None` is something that a new shell has and this one lacks.
    pub changes: BTreeMap<Name, Option<Piece>>,
    pub place: Option<Place>,
    /// The latest is last.
    pub jobs: Vec<Process>,
    /// Where repairs have sent the output of jobs that nobody has waited for.
    pub logs: Vec<String>,
    /// When `SECONDS` was 0, in seconds since 1970.
    pub clock: Option<u64>,
    /// The commands that have started and are yet to report.
    pub running: Vec<Running>,
    pub loss: Option<Loss>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Name {
    Function(String),
    Variable(String),
    Arguments,
    Umask,
    /// By its letter.
    Limit(char),
    /// Of `set -o`.
    Option(String),
    Shopt(String),
    Trap(String),
    Alias(String),
    Descriptor(u32),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// `attributes` are the letters of `declare`.
    Variable {
        attributes: String,
        content: Content,
    },
    Function {
        attributes: String,
        definition: Bytes,
    },
    /// An alias, a trap's action or the umask.
    Text(Bytes),
    Words(Vec<Bytes>),
    Switch(bool),
    Limit {
        soft: String,
        hard: String,
    },
    Output(Output),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// It is only declared.
    Nothing,
    Text(Bytes),
    /// Keys and values.
    Array(Vec<(Bytes, Bytes)>),
}

/// A command whose shell will report its state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Running {
    /// Names it, and parts the sections of its report.
    pub ticket: String,
    pub shell: Process,
    pub excerpt: String,
    /// Where the caller started it.
    pub start: Option<String>,
    /// The directory that it ends in is meant to last.
    pub keeps_directory: bool,
    /// So are its traps, the redirection of its output, and options such as `-e`.
    pub keeps_settings: bool,
    pub keeps_clock: bool,
    /// A repair sends the output of its job to a log.
    pub has_log: bool,
    /// The descriptors that it redirects for good, and what its stdout and stderr were at first.
    pub descriptors: BTreeSet<u32>,
    pub streams: [String; 2],
    /// What is lost if it never reports.
    pub at_stake: Loss,
}

/// State that commands may count on and that cannot be had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub cause: String,
    pub directory: bool,
    /// Variables and functions.
    pub names: BTreeSet<String>,
    /// It may have been anything.
    pub is_open: bool,
    /// The variables of which it has been said that they may be among it. They may never have been set at all.
    pub missed: BTreeSet<String>,
    pub is_told: bool,
    /// A command that may change something has been refused for it.
    pub has_stopped: bool,
}

impl Piece {
    pub fn size(&self) -> usize {
        match self {
            Self::Variable { content: Content::Text(text), .. }
            | Self::Function { definition: text, .. }
            | Self::Text(text) => text.len(),
            Self::Variable { content: Content::Array(items), .. } => {
                items.iter().map(|(key, text)| key.len() + text.len() + 8).sum()
            }
            Self::Words(words) => words.iter().map(Vec::len).sum(),
            _ => 0,
        }
    }
}

impl State {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn get(&self, name: &Name) -> Option<&Piece> {
        self.changes.get(name)?.as_ref()
    }

    pub fn pieces(&self) -> impl Iterator<Item = (&Name, &Piece)> {
        self.changes.iter().filter_map(|(name, piece)| Some((name, piece.as_ref()?)))
    }

    /// The letters of a variable's attributes.
    pub fn attributes(&self, variable: &str) -> &str {
        match self.get(&Name::Variable(variable.to_owned())) {
            Some(Piece::Variable { attributes, .. }) => attributes,
            _ => "",
        }
    }

    /// The text of the function or alias that a command of this name runs.
    pub fn definitions(&self, command: &str) -> impl Iterator<Item = &[u8]> {
        let names = [Name::Function(command.to_owned()), Name::Alias(command.to_owned())];
        names.into_iter().filter_map(|name| match self.get(&name)? {
            Piece::Function { definition: text, .. } | Piece::Text(text) => Some(text.as_slice()),
            _ => None,
        })
    }

    pub fn lose(&mut self, mut loss: Loss) {
        if loss.directory {
            self.place = None;
        }
        if let Some(earlier) = self.loss.take() {
            loss.names.extend(earlier.names);
            loss.directory |= earlier.directory;
            loss.is_open |= earlier.is_open;
        }
        self.loss = Some(loss);
    }

    /// Gives up on the commands that ended without a report.
    pub fn bury_the_dead(&mut self) {
        let (running, dead) = std::mem::take(&mut self.running).into_iter().partition(|it| it.shell.is_running());
        self.running = running;
        for Running { excerpt, at_stake, .. } in dead as Vec<Running> {
            let cause = format!("the shell of `{excerpt}` was killed or replaced, or could not save its state");
            self.lose(Loss { cause, ..at_stake });
        }
    }
}
