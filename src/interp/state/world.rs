//! What the plan has made so far. Unlike shell state, it survives every step.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::interp::limits;
use crate::interp::programs::selections::Selections;
use crate::interp::trace::call::Machine;
use crate::model::value::{self, FRESH};
use crate::model::{Value, has_glob, path};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct World {
    /// By path, after `key`. Most commands of a session change none, so its copies share them.
    entries: Arc<BTreeMap<String, Entry>>,
    /// The paths, after `key`, to which something older was moved, linked or mounted.
    foreign: BTreeSet<String>,
    /// System packages that it installed, and services whose unit it wrote.
    pub installed: BTreeSet<String>,
    /// Things such as containers and databases that it created, as `KIND NAME` after `key`.
    things: BTreeSet<String>,
    /// The command lines that it started in the background.
    pub processes: Vec<String>,
    /// Virtual environments that it made or installed into, by path.
    pub venvs: BTreeMap<Value, Venv>,
    venvs_seen: u64,
    pub selections: Selections,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Entry {
    /// It cannot have been there before.
    own: bool,
    content: Option<Value>,
    /// `content` is all that the file holds, and not just what was appended to it.
    whole: bool,
    link: Option<Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Venv {
    pub path: Value,
    /// Ascending in the order of the plan.
    number: u64,
    /// The plan made it, so it holds only what the plan installed.
    pub is_made: bool,
    /// The plan deleted it while it was active.
    #[serde(default)]
    pub is_deleted: bool,
    /// The step that made it, if this input did.
    pub made_in: Option<usize>,
    /// Lower-case package names, each with the step that installed it; `*` for a list that the plan does not show.
    pub packages: Vec<(String, Option<usize>)>,
}

/// Keeps the names of different machines apart.
fn key<'a>(machine: &Machine, name: &'a str) -> Cow<'a, str> {
    match machine {
        Machine::Local => Cow::Borrowed(name),
        Machine::Remote(host) | Machine::Container(host) => Cow::Owned(format!("{host}:{name}")),
    }
}

/// The keys below `root`: `0` is the character after `/`.
fn below(root: &str) -> Range<String> {
    format!("{root}/")..format!("{root}0")
}

/// Whether the value names one thing, the same each time.
fn is_definite(name: &str) -> bool {
    !name.contains(|character| value::is_opaque(character) || matches!(character, value::FOUND | value::WORD))
        && !has_glob(name)
}

impl World {
    fn entry(&self, machine: &Machine, path: &str) -> Option<&Entry> {
        if self.entries.is_empty() { None } else { self.entries.get(key(machine, path).as_ref()) }
    }

    fn entry_mut(&mut self, machine: &Machine, path: &str) -> &mut Entry {
        Arc::make_mut(&mut self.entries).entry(key(machine, path).into_owned()).or_default()
    }

    pub fn exists(&self, machine: &Machine, path: &str) -> bool {
        value::holds(path::file_name(path), FRESH) || self.entry(machine, path).is_some()
    }

    /// Whether the plan made something inside `path`, which is a folder then.
    pub fn has_below(&self, machine: &Machine, path: &str) -> bool {
        self.entries.range(below(&key(machine, path))).next().is_some()
    }

    pub fn note_existing(&mut self, machine: &Machine, path: &str, own: bool) {
        if is_definite(path) {
            self.entry_mut(machine, path).own |= own;
        }
    }

    /// Whether `path` and everything below it is the plan's own.
    pub fn owns(&self, machine: &Machine, path: &str) -> bool {
        if (self.entries.is_empty() && !value::holds(path, FRESH)) || path::names(path).any(|name| name == "..") {
            return false;
        }
        let root = path::ancestors(path).find(|directory| {
            value::holds(path::file_name(directory), FRESH)
                || self.entry(machine, directory).is_some_and(|entry| entry.own)
        });
        root.is_some() && !self.holds_foreign(machine, path)
    }

    /// Whether something older was moved to `path`, above it or below it.
    pub fn holds_foreign(&self, machine: &Machine, path: &str) -> bool {
        if self.foreign.is_empty() {
            return false;
        }
        let definite = path::ancestors(path).find(|directory| is_definite(directory)).unwrap_or(path);
        path::ancestors(definite).any(|above| self.foreign.contains(key(machine, above).as_ref()))
            || self.foreign.range(below(&key(machine, definite))).next().is_some()
    }

    pub fn note_foreign(&mut self, machine: &Machine, path: &str) {
        if let Some(definite) = path::ancestors(path).find(|directory| is_definite(directory)) {
            self.entry_mut(machine, definite);
            self.foreign.insert(key(machine, definite).into_owned());
        }
    }

    pub fn content(&self, machine: &Machine, path: &str) -> Option<&str> {
        self.entry(machine, path)?.content.as_deref()
    }

    pub fn is_whole(&self, machine: &Machine, path: &str) -> bool {
        self.entry(machine, path).is_some_and(|entry| entry.whole || entry.own)
    }

    /// How much work a copy is.
    pub fn size(&self) -> usize {
        let text: usize = self.entries.values().filter_map(|entry| entry.content.as_ref()).map(|text| text.len()).sum();
        self.entries.len() + self.installed.len() + self.things.len() + self.processes.len() + text / 64
    }

    pub fn has_files(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn write(&mut self, machine: &Machine, path: &str, content: Option<Value>) {
        if is_definite(path) {
            let entry = self.entry_mut(machine, path);
            (entry.content, entry.whole) = (content, true);
        }
    }

    /// Something else has written the file.
    pub fn forget_text(&mut self, machine: &Machine, path: &str) {
        if self.content(machine, path).is_some() {
            self.write(machine, path, None);
        }
    }

    pub fn append(&mut self, machine: &Machine, path: &str, addition: &str) {
        if is_definite(path) {
            self.entry_mut(machine, path).content.get_or_insert_default().push(addition);
        }
    }

    pub fn link(&mut self, machine: &Machine, path: &str, target: Value) {
        if is_definite(path) {
            self.entry_mut(machine, path).link = Some(target);
        }
    }

    /// `path` with a link that the plan made replaced by its target; the last name only if `fully`.
    pub fn through_links(&self, machine: &Machine, path: &str, fully: bool) -> Option<Value> {
        if self.entries.is_empty() {
            return None;
        }
        path::ancestors(path).skip(usize::from(!fully)).find_map(|above| {
            let target = self.entry(machine, above)?.link.as_ref()?;
            Some(path::resolve(target, path::below(above, path)?))
        })
    }

    pub fn forget(&mut self, machine: &Machine, path: &str) {
        let root = key(machine, path).into_owned();
        let inside: Vec<String> = self.entries.range(below(&root)).map(|(name, _)| name.clone()).collect();
        for name in inside.iter().chain([&root]) {
            if self.entries.contains_key(name) {
                Arc::make_mut(&mut self.entries).remove(name);
            }
            self.foreign.remove(name);
        }
        if *machine == Machine::Local {
            let folder = path.trim_end_matches('/');
            let inside = self
                .venvs
                .range(Value::concat([folder, "/"])..Value::concat([folder, "0"]))
                .map(|(venv, _)| venv.clone());
            let inside: Vec<Value> = inside.filter(|venv| path::below(folder, venv).is_some()).collect();
            for venv in inside.iter().map(Value::as_str).chain([folder]) {
                self.venvs.remove(venv);
            }
        }
    }

    pub fn note_thing(&mut self, machine: &Machine, kind: &str, name: &str) {
        if is_definite(name) {
            self.things.insert(key(machine, &format!("{kind} {name}")).into_owned());
        }
    }

    pub fn owns_thing(&self, machine: &Machine, kind: &str, name: &str) -> bool {
        !self.things.is_empty() && self.things.contains(key(machine, &format!("{kind} {name}")).as_ref())
    }

    pub fn note_installed(&mut self, machine: &Machine, name: &str) {
        self.installed.insert(key(machine, name).into_owned());
    }

    /// Whether it installed a package that plausibly provides `service`, such as `redis-server` for `redis`.
    pub fn installed_service(&self, machine: &Machine, service: &str) -> bool {
        let has = |package: &str| self.installed.contains(key(machine, package).as_ref());
        // `php-fpm` brings the current version's package, whose service is `php8.2-fpm`.
        let unversioned = service.replace(|character: char| character.is_ascii_digit() || character == '.', "");
        ["", "-server", "-daemon", ".io", "-ce", "-core", "-full", "-light", "2"]
            .iter()
            .any(|suffix| has(&format!("{service}{suffix}")))
            || has(&unversioned)
    }

    pub fn venv_mut(&mut self, path: &str) -> &mut Venv {
        self.venvs.entry(Value::assembled(path)).or_insert_with(|| {
            self.venvs_seen += 1;
            Venv { path: Value::assembled(path), number: self.venvs_seen, ..Venv::default() }
        })
    }

    pub fn venvs_oldest_first(&self) -> Vec<&Venv> {
        let mut venvs: Vec<&Venv> = self.venvs.values().collect();
        venvs.sort_unstable_by_key(|venv| venv.number);
        venvs
    }

    /// Cuts it down to what a session may remember. Forgetting only makes later checks stricter, so the names of
    /// links, of older things and of files with known text always stay.
    pub fn bound(&mut self) {
        let (mut room, mut too_long) = (limits::REMEMBERED_FILE_BYTES, Vec::new());
        for (name, text) in self.entries.iter().filter_map(|(name, entry)| Some((name, entry.content.as_ref()?))) {
            match room.checked_sub(text.len()).filter(|_| text.len() <= limits::REMEMBERED_BYTES) {
                Some(left) => room = left,
                None => too_long.push((name.clone(), value::derived_from([text.as_str()]))),
            }
        }
        for (name, unknown) in too_long {
            Arc::make_mut(&mut self.entries).entry(name).or_default().content = Some(unknown);
        }
        let must_stay = |name: &String, entry: &Entry| {
            self.foreign.contains(name) || entry.link.is_some() || entry.content.is_some()
        };
        for keeps_own in [true, false] {
            if self.entries.iter().filter(|(name, entry)| !must_stay(name, entry)).count() > limits::REMEMBERED {
                Arc::make_mut(&mut self.entries)
                    .retain(|name, entry| must_stay(name, entry) || (keeps_own && entry.own));
            }
        }
        for names in [&mut self.installed, &mut self.things] {
            while names.len() > limits::REMEMBERED {
                names.pop_first();
            }
        }
        keep_newest(&mut self.processes);
        self.selections.remember();
        let too_old = self.venvs_oldest_first().iter().rev().nth(limits::REMEMBERED).map(|venv| venv.number);
        self.venvs.retain(|_, venv| Some(venv.number) > too_old);
        for venv in self.venvs.values_mut() {
            venv.made_in = None;
            keep_newest(&mut venv.packages);
            venv.packages.iter_mut().for_each(|(_, step)| *step = None);
        }
    }
}

fn keep_newest<T>(list: &mut Vec<T>) {
    list.drain(..list.len().saturating_sub(limits::REMEMBERED));
}
