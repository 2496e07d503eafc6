//! Narrows a memory to what is sure. A check foresees the state that follows if every command succeeds.

use super::memory::Memory;
use super::shell::Directory;
use crate::interp::Machine;
use crate::interp::trace::journal::{Setter, SetterId, Topic};
use crate::model::Value;
use crate::syntax;

/// A top-level command of the input.
struct Statement<'t> {
    text: &'t str,
    /// Whether it runs hangs on the one before it.
    is_chained: bool,
}

fn statements<'t>(commands: &[&'t str]) -> Vec<Statement<'t>> {
    let mut statements = Vec::new();
    for text in commands {
        for item in syntax::parse(text).unwrap_or_default().items {
            let pipelines = item.pipelines.iter();
            statements
                .extend(pipelines.map(|it| Statement { text: it.span.of(text), is_chained: it.joiner.is_some() }));
        }
    }
    statements
}

fn can_fail(setter: &Setter) -> bool {
    matches!(setter.topic, Topic::Directory | Topic::Sourced | Topic::Activation) || !setter.pure
}

impl Memory {
    fn new_setters(&self, before: &Self) -> impl Iterator<Item = (&SetterId, &Setter)> {
        self.journal.setters.range(before.journal.next_id()..)
    }

    /// Whether a later command could miss anything of the shell.
    pub fn has_state(&self) -> bool {
        !self.journal.setters.is_empty()
    }

    /// Whether the input that led here from `before` set something that was meant to last.
    pub fn has_gained_state(&self, before: &Self) -> bool {
        self.new_setters(before).any(|(_, setter)| !setter.local && setter.topic != Topic::Result)
    }

    /// For `commands` whose exit status is not known, or is known not to be 0.
    pub fn in_doubt(mut self, before: &Self, commands: &[&str], has_failed: bool) -> Self {
        if self.new_setters(before).next().is_none() {
            return self;
        }
        let statements = statements(commands);
        let setter_at = |statement: &Statement<'_>| {
            self.new_setters(before).find(|(_, setter)| setter.text == statement.text).map(|(id, it)| (*id, it))
        };
        // The one command that sets anything is the last, so it failed or never ran.
        if has_failed && self.new_setters(before).count() == 1 && statements.last().and_then(setter_at).is_some() {
            return Self { world: self.world, ..before.clone() };
        }
        let (mut doubted, mut is_sure) = (Vec::new(), true);
        for statement in &statements {
            is_sure |= !statement.is_chained && !has_failed;
            let Some((id, setter)) = setter_at(statement) else {
                is_sure = false;
                continue;
            };
            // As in `mkdir d && cd d`: entering what the commands made fails again if they failed to make it.
            let is_made = |path: &str| self.world.exists(&Machine::Local, path) || self.world.venvs.contains_key(path);
            let entered = setter.destination().map(Value::as_str);
            is_sure = match has_failed {
                true => is_sure && (setter.cannot_fail || !can_fail(setter)),
                false => is_sure || (can_fail(setter) && entered.is_some_and(is_made)),
            };
            doubted.extend((!is_sure).then_some(id));
        }
        for id in doubted {
            self.journal.get_mut(id).into_iter().for_each(|setter| (setter.pure, setter.path) = (false, None));
        }
        self
    }

    /// Drops what cannot be carried and would stop every later command, once the model has been told that it is lost.
    pub fn after_telling(&mut self) {
        let Self { shell: Some(shell), journal, .. } = self else { return };
        let is_lost = |origin| journal.behind(origin).is_some_and(|setter| !setter.can_be_copied());
        if is_lost(shell.directory.origin) {
            shell.directory = Directory::at(shell.kept_directory.clone());
        }
        shell.environment.take_if(|environment| is_lost(environment.origin));
        shell.modes.retain(|(_, origin)| !is_lost(*origin));
        // A command that names such a variable is still refused.
        let exported = shell.variables.exported().filter(|(_, variable)| is_lost(variable.origin));
        for (name, mut variable) in exported.map(|(name, it)| (name.to_owned(), it.clone())).collect::<Vec<_>>() {
            variable.exported = false;
            shell.variables.insert(&name, variable);
        }
    }

    pub fn forget_directory(&mut self) {
        if let Some(shell) = &mut self.shell {
            shell.directory = Directory::at(shell.kept_directory.clone());
        }
    }
}
