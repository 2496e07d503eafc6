//! The commands that set shell state, and the later commands that count on it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Place, Span, Value};

/// Ascending in the order of the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SetterId(u64);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Journal {
    pub setters: BTreeMap<SetterId, Setter>,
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
    /// Shell that sets the same state again and does nothing else. `None` if the command evaluates a
    /// substitution, has other effects, or may not have run.
    pub replay: Option<String>,
    /// The setters whose state it reads.
    pub needs: Vec<SetterId>,
    /// Later setters of variables that it read from outside the plan. After those its text means something else.
    #[serde(skip)]
    pub overtaken_by: Vec<SetterId>,
    /// The first step that changes or removes the file that it sources.
    #[serde(skip)]
    pub outdated_in: Option<usize>,
    /// The directory from which it and the setters that it needs work, if that matters.
    pub base: Option<Value>,
    /// The file that it sources or the directory that it enters.
    pub path: Option<Value>,
    /// Its own step reads it, so it cannot be taken out.
    pub used: bool,
    /// Its own step hands it to a program, so it was meant for that step unless a later one plainly reads it.
    pub local: bool,
    /// It is a `cd` that leads from where the executor starts, not from the `cd` before it.
    pub from_base: bool,
    /// The executor keeps its effect.
    pub kept: bool,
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
    /// `$!` and `$?`
    Result,
}

/// A use of state that the executor has lost by then.
#[derive(Clone, Debug)]
pub struct Read {
    pub step: usize,
    pub setter: SetterId,
    pub place: Place,
    pub usage: Usage,
    /// The command that reads, if it is itself a setter.
    pub by: Option<SetterId>,
    pub call: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// A working directory that is back where the executor starts anyway.
    Neutral,
    /// A program inherits it, and may or may not care.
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
            replay: None,
            needs: Vec::new(),
            overtaken_by: Vec::new(),
            outdated_in: None,
            base: None,
            path: None,
            used: false,
            local: false,
            from_base: false,
            kept: false,
        }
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

    /// `roots` and all that they need, as far as the executor loses it, in plan order.
    pub fn closure(&self, roots: impl IntoIterator<Item = SetterId>) -> BTreeMap<SetterId, &Setter> {
        self.closure_until(roots, |_, _| false)
    }

    /// Like `closure`, less what is needed only through a setter that `is_last`.
    pub fn closure_until(
        &self,
        roots: impl IntoIterator<Item = SetterId>,
        is_last: impl Fn(SetterId, &Setter) -> bool,
    ) -> BTreeMap<SetterId, &Setter> {
        let mut found = BTreeMap::new();
        let mut pending: Vec<SetterId> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if let Some(setter) = self.get(id).filter(|setter| !setter.kept)
                && found.insert(id, setter).is_none()
                && !is_last(id, setter)
            {
                pending.extend(&setter.needs);
            }
        }
        found
    }
}
