//! What a session remembers from one request to the next.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::modes::Mode;
use super::shell::{Binding, Directory, Shell};
use super::world::World;
use crate::interp::limits;
use crate::interp::state::modes::Opaque;
use crate::interp::trace::Trace;
use crate::interp::trace::journal::{Journal, setter_of};
use crate::model::{Host, Value, value};

/// What earlier steps of a session left behind. Its size is bounded.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub shell: Option<Shell>,
    pub world: World,
    pub journal: Journal,
}

impl Memory {
    /// The shell state that the author of `meant` now counts on.
    pub fn after(meant: &Trace<'_>) -> Self {
        let (mut shell, mut journal) = (meant.shell.clone(), meant.journal.clone());
        bound_shell(&mut shell);
        // Once a command has been told that it runs without these, they are not held against every later one.
        let reported: BTreeSet<_> = meant.reads.iter().map(|read| read.setter).collect();
        shell.modes.retain(|(mode, origin)| {
            !matches!(mode, Mode::Opaque(_))
                || setter_of(*origin).is_none_or(|id| {
                    !reported.contains(&id) || journal.get(id).is_some_and(|setter| setter.step.is_some())
                })
        });
        let roots: BTreeSet<_> = shell.origins().collect();
        let needed: BTreeSet<_> = journal.closure(roots.iter().copied(), usize::MAX).into_keys().collect();
        let is_too_long = needed.len() > 4 * limits::REMEMBERED;
        journal.setters.retain(|id, _| if is_too_long { roots.contains(id) } else { needed.contains(id) });
        for setter in journal.setters.values_mut() {
            (setter.step, setter.check) = (None, None);
            if setter.text.len() > limits::REMEMBERED_BYTES || (is_too_long && !setter.needs.is_empty()) {
                setter.text = setter.text.chars().take(80).collect();
                setter.pure = false;
            }
            if !setter.pure || setter.destination().is_some() {
                setter.needs.clear();
            }
        }
        let paths =
            journal.setters.values().flat_map(|setter| setter.destination().into_iter().chain(&setter.directory));
        journal.history.keep_for(paths);
        Self { shell: Some(shell), world: World::default(), journal }
    }

    /// Adds what the commands that really run will make.
    pub fn with_world(self, actual: &Trace<'_>) -> Self {
        let mut world = actual.world.clone();
        world.bound();
        Self { world, ..self }
    }

    /// The memory, less what the machine shows to be untrue: a `cd` or `source` may have failed.
    pub fn recalled(&self, host: Option<&dyn Host>) -> Self {
        let mut memory = self.clone();
        let (Some(host), Some(shell)) = (host, &mut memory.shell) else { return memory };
        let is_missing = |path: &str| path.starts_with('/') && value::is_known(path) && !host.exists(Path::new(path));
        if shell.kept_directory != *host.directory() || setter_of(shell.directory.origin).is_none() {
            shell.kept_directory = host.directory().clone();
            shell.directory = Directory::at(shell.kept_directory.clone());
        } else if is_missing(&shell.directory.path) {
            let previous = shell.previous_directory.take().filter(|previous| !is_missing(&previous.path));
            shell.directory = previous.unwrap_or_else(|| Directory::at(shell.kept_directory.clone()));
        }
        if shell.environment.as_ref().and_then(|environment| environment.venv()).is_some_and(is_missing) {
            shell.environment = None;
        }
        shell.modes.retain(|(mode, _)| !matches!(mode, Mode::Sourced(path) if is_missing(path)));
        memory.world.venvs.retain(|path, _| !is_missing(path));
        memory
    }
}

fn bound_shell(shell: &mut Shell) {
    let mut room = limits::REMEMBERED;
    shell.variables.retain(|_| take(&mut room));
    shell.variables.change_each(|variable| {
        let texts = variable.value.texts();
        if texts.iter().map(|text| text.len() + 1).sum::<usize>() > limits::REMEMBERED_BYTES {
            variable.value = Binding::one(value::derived_from(texts.iter().map(Value::as_str)));
        }
    });
    for table in [&mut shell.functions, &mut shell.aliases] {
        // Every name stays: a call of a forgotten function would pass for that of an unknown program.
        let mut room = limits::REMEMBERED;
        table.change_each(|definition| {
            definition.home = None;
            if definition.text.len() > limits::REMEMBERED_BYTES || !take(&mut room) {
                definition.text = value::UNKNOWN_TEXT.to_owned();
            }
        });
    }
    // The executor's own shell ends each step, and with it a trap; jobs are remembered as processes.
    shell.modes.retain(|(mode, origin)| {
        origin.is_none() || !matches!(mode, Mode::Trap(_) | Mode::Opaque(Opaque::Descriptors))
    });
    shell.modes.drain(..shell.modes.len().saturating_sub(limits::REMEMBERED));
    shell.directory_stack.drain(..shell.directory_stack.len().saturating_sub(limits::REMEMBERED));
    shell.positional = None;
}

fn take(room: &mut usize) -> bool {
    room.checked_sub(1).map(|left| *room = left).is_some()
}
