//! The commands that set shell state, and the later commands that count on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::events::{History, digest};
use crate::interp::limits;
use crate::model::{Place, Span, Value};

/// Ascending in the order of the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SetterId(u64);

/// Where a piece of shell state comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// `None` if the executor keeps the state, or if it ends with a subshell.
    pub setter: Option<SetterId>,
    /// Equal in two traces only if the state is, so it tells unknown values apart.
    pub version: u64,
    /// It is a directory or an environment that its path alone leads to.
    pub by_path: bool,
}

/// The command whose effect the executor loses, if there is one.
pub fn setter_of(origin: Option<Stamp>) -> Option<SetterId> {
    origin?.setter
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    pub setters: BTreeMap<SetterId, Setter>,
    pub history: History,
    next: u64,
}

/// A top-level command of a step that changes the shell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setter {
    pub topic: Topic,
    /// `None` when it lies before this input: in an earlier request, or in the plan's `env`.
    pub step: Option<usize>,
    pub span: Span,
    /// The command as written.
    pub text: String,
    /// It is sure to run, and does nothing but set state that the interpreter models.
    pub pure: bool,
    /// The directory or virtual environment that it enters, if that path is all there is to it; or an alias's text.
    pub path: Option<Value>,
    /// The directory that it must run in, if that matters.
    pub directory: Option<Value>,
    /// The setters whose state it reads.
    pub needs: Vec<SetterId>,
    /// The setters whose state stays if this one turns out not to run.
    pub shadows: Vec<SetterId>,
    /// How it may fail, as an index into `Events::checks`.
    #[serde(skip)]
    pub check: Option<usize>,
    /// Its own step reads it, so it cannot be taken out.
    pub used: bool,
    /// It was for its own step, so the programs of later steps do not inherit it.
    pub local: bool,
    /// A command has spelled out the name of its variable.
    pub named: bool,
    /// It enters a directory that is known to be there.
    pub cannot_fail: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Directory,
    Variable,
    /// A key of the plan's `env`, which is no shell variable at all.
    PlanKey,
    Function,
    Alias,
    /// `umask`, `ulimit`, `set`, `trap` and the like.
    Setting,
    Sourced,
    Activation,
    Deactivation,
    /// `$!`, `$?` and `$$`
    Result,
    /// An `exit` that may succeed, and an `exec`, after which no step was meant to run.
    Exit,
}

/// A use of state that the executor has lost by then.
#[derive(Clone, Debug)]
pub struct Read {
    pub step: usize,
    pub setter: SetterId,
    pub place: Place,
    pub usage: Usage,
    /// The command that reads, if it is a pure setter.
    pub by: Option<SetterId>,
    pub call: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// A working directory that is back where the executor starts anyway.
    Neutral,
    /// A program inherits it only if the executor has exported a variable of that name.
    Stray,
    /// A command inherits it, and may or may not care.
    Inherited,
    /// A program that is known to use it inherits it.
    Steers,
    /// The command names it.
    Named,
    /// `popd` or `cd -`, which need the way to the directory and not just its end.
    History,
}

impl Setter {
    pub fn new(topic: Topic, step: Option<usize>, span: Span, text: String) -> Self {
        Self {
            topic,
            step,
            span,
            text,
            pure: false,
            path: None,
            directory: None,
            needs: Vec::new(),
            shadows: Vec::new(),
            check: None,
            used: false,
            local: false,
            named: false,
            cannot_fail: false,
        }
    }

    /// The directory or environment that stands for all that led to it.
    pub fn destination(&self) -> Option<&Value> {
        self.path.as_ref().filter(|_| matches!(self.topic, Topic::Directory | Topic::Activation))
    }

    /// Whether another shell can be given the same state.
    pub fn can_be_copied(&self) -> bool {
        self.pure || self.destination().is_some()
    }
}

impl Journal {
    pub fn add(&mut self, setter: Setter) -> SetterId {
        let id = SetterId(self.next);
        self.next += 1;
        self.setters.insert(id, setter);
        id
    }

    /// The id that the next setter will get.
    pub fn next_id(&self) -> SetterId {
        SetterId(self.next)
    }

    pub fn get(&self, id: SetterId) -> Option<&Setter> {
        self.setters.get(&id)
    }

    pub fn get_mut(&mut self, id: SetterId) -> Option<&mut Setter> {
        self.setters.get_mut(&id)
    }

    pub fn behind(&self, origin: Option<Stamp>) -> Option<&Setter> {
        self.get(setter_of(origin)?)
    }

    /// The origin of state that comes from one of two, where only running the plan shows which.
    pub fn either(&mut self, one: Option<Stamp>, other: Option<Stamp>) -> Option<Stamp> {
        if one == other {
            return one;
        }
        let (older, newer) = (setter_of(one).min(setter_of(other)), setter_of(one).max(setter_of(other)));
        let hidden =
            older.filter(|_| older != newer).and_then(|id| Some([vec![id], self.get(id)?.shadows.clone()].concat()));
        if let Some((hidden, setter)) = hidden.zip(newer.and_then(|id| self.get_mut(id))) {
            // Whatever lies further back is needed by, or joined with, the nearest ones.
            setter.shadows.extend(hidden.into_iter().take(limits::CHOICES));
            setter.shadows.sort_unstable_by(|left, right| right.cmp(left));
            setter.shadows.dedup();
        }
        let versions = [one, other].map(|origin| origin.map_or(0, |stamp| stamp.version));
        Some(Stamp { setter: newer, version: digest((versions, self.history.time)), by_path: false })
    }

    /// `roots` and what it takes to copy them, in plan order. It stops once it has more than `most`.
    pub fn closure(&self, roots: impl IntoIterator<Item = SetterId>, most: usize) -> BTreeMap<SetterId, &Setter> {
        let mut found = BTreeMap::new();
        let mut pending: Vec<SetterId> = roots.into_iter().collect();
        while let Some(id) = pending.pop().filter(|_| found.len() <= most) {
            if let Some(setter) = self.get(id)
                && found.insert(id, setter).is_none()
                && setter.pure
                && setter.destination().is_none()
            {
                pending.extend(&setter.needs);
            }
        }
        found
    }
}
