//! The state of one shell. Each piece remembers the command that set it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::modes::Mode;
use crate::interp::limits;
use crate::interp::trace::events::digest;
use crate::interp::trace::journal::{Journal, SetterId, Stamp, setter_of};
use crate::model::{Value, value};

/// Of the directory in which the plan starts, which most commands read. Any number that no other state has will do.
const START_VERSION: u64 = u64::MAX / 3;

/// Cloning is cheap: a subshell copies a table only when it changes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shell {
    pub directory: Directory,
    /// Where the executor starts the next step.
    pub kept_directory: Value,
    pub previous_directory: Option<Directory>,
    /// What `pushd` saved, and the `pushd` that did.
    pub directory_stack: Vec<(Directory, Option<Stamp>)>,
    pub variables: Table<Variable>,
    pub functions: Table<Definition>,
    pub aliases: Table<Definition>,
    pub modes: Vec<(Mode, Option<Stamp>)>,
    pub environment: Option<Environment>,
    /// `None` when `$1` and the rest are unknown.
    pub positional: Option<Arc<Vec<Value>>>,
    /// `$0`, where it is known.
    pub name: Option<Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table<T>(Option<Arc<Entries<T>>>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entries<T> {
    /// Shared one by one, so that copying a table copies no text.
    by_name: FxHashMap<Arc<str>, Arc<T>>,
    /// Every call goes over these, so they are kept apart from what may be thousands of others.
    exported: FxHashSet<Arc<str>>,
}

pub trait Entry: Clone {
    fn is_exported(&self) -> bool {
        false
    }
}

impl Entry for Definition {}

impl Entry for Variable {
    fn is_exported(&self) -> bool {
        self.exported
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Directory {
    pub path: Value,
    /// Where the shell is if a `cd` failed.
    pub fallbacks: Vec<Value>,
    pub origin: Option<Stamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub value: Binding,
    pub exported: bool,
    pub origin: Option<Stamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Binding {
    Unset,
    /// Never empty; usually one value.
    OneOf(Vec<Value>),
    Array(Vec<Value>),
}

/// A function or an alias.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub text: String,
    /// The step and offset at which the text stands verbatim.
    pub home: Option<(usize, usize)>,
    pub origin: Option<Stamp>,
}

/// An active Python environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Environment {
    pub kind: EnvironmentKind,
    pub origin: Option<Stamp>,
    /// `sudo` has reset `PATH` since.
    pub cleared: bool,
    /// Only running the plan shows whether it is this one, another or none.
    #[serde(default)]
    pub uncertain: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum EnvironmentKind {
    /// A virtual environment at this path.
    Venv(Value),
    /// These words run a program in it, as `conda run -n NAME` does. Paths among them are resolved.
    Runner(Arc<Vec<Value>>),
    /// The shell that a tool such as poetry opened for the project in this directory.
    Project(String, Directory),
}

impl Environment {
    pub fn venv(&self) -> Option<&str> {
        match &self.kind {
            EnvironmentKind::Venv(path) => Some(path),
            EnvironmentKind::Runner(_) | EnvironmentKind::Project(..) => None,
        }
    }
}

impl Binding {
    pub fn one(value: Value) -> Self {
        Self::OneOf(vec![value])
    }

    pub fn first(&self) -> &str {
        match self {
            Self::Unset => "",
            Self::OneOf(values) | Self::Array(values) => values.first().map_or("", Value::as_str),
        }
    }

    pub fn texts(&self) -> &[Value] {
        match self {
            Self::Unset => &[],
            Self::OneOf(values) | Self::Array(values) => values,
        }
    }

    fn choices(&self) -> Vec<Value> {
        match self {
            Self::Unset => vec![Value::default()],
            Self::OneOf(values) => values.clone(),
            Self::Array(_) => vec![value::unknown()],
        }
    }

    /// Either of two values.
    fn or(&self, other: &Self) -> Self {
        if let (Self::Array(mine), Self::Array(theirs)) = (self, other) {
            let known: FxHashSet<&Value> = mine.iter().collect();
            let extra = theirs.iter().filter(|item| !known.contains(item));
            return Self::Array(mine.iter().chain(extra).cloned().collect());
        }
        let mut choices = self.choices();
        choices.extend(other.choices());
        Self::among(choices)
    }

    /// One of `choices`, or unknown when they are too many to follow.
    pub fn among(choices: Vec<Value>) -> Self {
        let mut distinct: Vec<Value> = Vec::new();
        for choice in &choices {
            if !distinct.contains(choice) {
                distinct.push(choice.clone());
            }
            if distinct.len() > limits::CHOICES {
                return Self::one(value::derived_from(choices.iter().map(Value::as_str)));
            }
        }
        if distinct.is_empty() { Self::Unset } else { Self::OneOf(distinct) }
    }
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self { by_name: FxHashMap::default(), exported: FxHashSet::default() }
    }
}

impl<T: Entry> Table<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.as_ref()?.by_name.get(name).map(|entry| &**entry)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().flat_map(|table| &table.by_name).map(|(name, entry)| (&**name, &**entry))
    }

    pub fn exported(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().flat_map(|table| &table.exported).filter_map(|name| Some((&**name, self.get(name)?)))
    }

    pub fn has_exported(&self) -> bool {
        self.0.as_ref().is_some_and(|table| !table.exported.is_empty())
    }

    /// The entries that `other` lacks or has set anew.
    pub fn apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a str, &'a T)> {
        self.iter().filter(|(name, mine)| !other.get(name).is_some_and(|theirs| std::ptr::eq(*mine, theirs)))
    }

    /// The work of going over it or copying it.
    pub fn weight(&self) -> usize {
        self.len() / 8
    }

    /// The work of a change, which copies a table that another shell shares.
    pub fn shared_weight(&self) -> usize {
        if self.0.as_ref().is_some_and(|table| Arc::strong_count(table) > 1) { self.weight() } else { 0 }
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |table| table.by_name.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn insert(&mut self, name: &str, entry: T) {
        let (table, name) = (Arc::make_mut(self.0.get_or_insert_default()), Arc::<str>::from(name));
        if entry.is_exported() {
            table.exported.insert(name.clone());
        } else {
            table.exported.remove(&name);
        }
        table.by_name.insert(name, Arc::new(entry));
    }

    pub fn remove(&mut self, name: &str) {
        if let Some(table) = self.0.as_mut().filter(|table| table.by_name.contains_key(name)).map(Arc::make_mut) {
            table.by_name.remove(name);
            table.exported.remove(name);
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        if let Some(table) = &mut self.0 {
            let Entries { by_name, exported } = Arc::make_mut(table);
            by_name.retain(|_, entry| keep(entry));
            exported.retain(|name| by_name.contains_key(name));
        }
    }

    /// `change` must leave alone whether an entry is exported.
    pub fn change_each(&mut self, change: impl FnMut(&mut T)) {
        if let Some(table) = &mut self.0 {
            Arc::make_mut(table).by_name.values_mut().map(Arc::make_mut).for_each(change);
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }
}

impl Directory {
    pub fn at(path: Value) -> Self {
        Self { path, fallbacks: Vec::new(), origin: None }
    }

    /// Whether its path alone leads there.
    pub fn is_by_path(&self) -> bool {
        self.fallbacks.is_empty() && self.origin.is_none_or(|stamp| stamp.by_path)
    }

    /// Equal in two traces only if it is the same folder.
    pub fn version(&self) -> u64 {
        match self.origin.map_or(0, |stamp| stamp.version) {
            0 if self.fallbacks.is_empty() && self.path.chars().eq([value::START]) => START_VERSION,
            version => digest((&self.path, &self.fallbacks, version)),
        }
    }

    /// Notes that the shell may be in `other` instead.
    pub fn or(&mut self, other: &Self) {
        for path in std::iter::once(&other.path).chain(&other.fallbacks) {
            if *path != self.path && !self.fallbacks.contains(path) {
                self.fallbacks.push(path.clone());
            }
        }
        if self.fallbacks.len() > limits::CHOICES {
            self.fallbacks = vec![value::unknown()];
        }
    }
}

impl Shell {
    pub fn new(directory: Value) -> Self {
        Self {
            directory: Directory::at(directory.clone()),
            kept_directory: directory,
            previous_directory: None,
            directory_stack: Vec::new(),
            variables: Table::default(),
            functions: Table::default(),
            aliases: Table::default(),
            modes: Vec::new(),
            environment: None,
            positional: None,
            name: None,
        }
    }

    /// The state of a shell that this one starts. Functions stay, since they may be exported.
    pub fn child(&self) -> Self {
        let mut variables = self.variables.clone();
        variables.retain(|variable| variable.exported);
        Self {
            directory: self.directory.clone(),
            variables,
            functions: self.functions.clone(),
            modes: self.modes.iter().filter(|(mode, _)| mode.is_inherited()).cloned().collect(),
            environment: self.environment.clone(),
            ..Self::new(self.kept_directory.clone())
        }
    }

    /// The work that any command may do on the state outside the tables.
    pub fn upkeep(&self) -> usize {
        let positional = self.positional.as_ref().map_or(0, |values| values.len());
        self.directory_stack.len() / 4 + (self.modes.len() + positional) / 16 + self.directory.path.len() / 256
    }

    /// Whether it holds nothing that a program could inherit, apart from its directory.
    pub fn is_bare(&self) -> bool {
        self.variables.is_empty() && self.functions.is_empty() && self.modes.is_empty()
    }

    /// Whether it is surely in the directory in which the executor starts a step.
    pub fn is_where_kept(&self) -> bool {
        self.directory.path == self.kept_directory && self.directory.fallbacks.is_empty() && self.directory.is_by_path()
    }

    pub fn has_mode(&self, wanted: &Mode) -> bool {
        self.modes.iter().any(|(mode, _)| mode == wanted)
    }

    /// Widens this state to cover `other` too, where it is not known which of the two holds.
    /// Returns the work that this took.
    pub fn merge(&mut self, other: &Self, journal: &mut Journal) -> usize {
        let mut work = self.upkeep();
        self.directory.or(&other.directory);
        self.directory.origin = journal.either(self.directory.origin, other.directory.origin);
        if !self.variables.is_same(&other.variables) {
            let inherited = Binding::one(value::unknown());
            let mut widened = Vec::new();
            for (name, mine) in self.variables.apart_from(&other.variables) {
                let theirs = other.variables.get(name);
                work += limits::weight(theirs.iter().chain([&mine]).flat_map(|variable| variable.value.texts()));
                if theirs != Some(mine) {
                    let value = mine.value.or(theirs.map_or(&inherited, |theirs| &theirs.value));
                    let origin = journal.either(mine.origin, theirs.and_then(|theirs| theirs.origin));
                    widened.push((
                        name.to_owned(),
                        Variable {
                            value,
                            exported: mine.exported || theirs.is_some_and(|theirs| theirs.exported),
                            origin,
                        },
                    ));
                }
            }
            for (name, theirs) in other.variables.iter().filter(|(name, _)| self.variables.get(name).is_none()) {
                widened.push((
                    name.to_owned(),
                    Variable {
                        value: theirs.value.or(&inherited),
                        origin: journal.either(None, theirs.origin),
                        ..*theirs
                    },
                ));
            }
            work += self.variables.weight() + other.variables.weight() + widened.len();
            widened.into_iter().for_each(|(name, variable)| self.variables.insert(&name, variable));
        }
        if !self.functions.is_same(&other.functions) {
            work += other.functions.weight();
            for (name, theirs) in other.functions.apart_from(&self.functions.clone()) {
                let either = match self.functions.get(name) {
                    Some(mine) if mine.text == theirs.text => continue,
                    Some(mine) => Definition {
                        text: format!("if :; then {}\nelse {}\nfi", mine.text, theirs.text),
                        home: None,
                        origin: journal.either(mine.origin, theirs.origin),
                    },
                    None => theirs.clone(),
                };
                work += 1 + either.text.len() / limits::BYTES_PER_WORK;
                self.functions.insert(name, either);
            }
        }
        work += self.modes.len() * other.modes.len() / 16;
        // `set -e` counts only where it is sure to be on, since it makes later commands look safer.
        for entry in other.modes.iter().filter(|(mode, _)| *mode != Mode::ErrExit) {
            match self.modes.iter_mut().find(|(mode, _)| *mode == entry.0) {
                Some((_, origin)) => *origin = journal.either(*origin, entry.1),
                None => self.modes.push(entry.clone()),
            }
        }
        if self.positional != other.positional {
            self.positional = None;
        }
        self.environment = crate::interp::environments::either(self.environment.take(), &other.environment, journal);
        work
    }

    /// The commands whose effect is still in this state.
    pub fn origins(&self) -> impl Iterator<Item = SetterId> {
        let directories = std::iter::once(&self.directory).chain(&self.previous_directory).map(|entry| entry.origin);
        let definitions = self.functions.iter().chain(self.aliases.iter()).map(|(_, entry)| entry.origin);
        directories
            .chain(self.directory_stack.iter().flat_map(|(entry, push)| [entry.origin, *push]))
            .chain(self.variables.iter().map(|(_, variable)| variable.origin))
            .chain(definitions)
            .chain(self.modes.iter().map(|(_, origin)| *origin))
            .chain(self.environment.iter().map(|environment| environment.origin))
            .filter_map(setter_of)
    }
}
