//! The state of a real shell, as the start of a check.

use std::sync::Arc;

use super::memory::Memory;
use super::modes::{Mode, Which};
use super::shell::{Binding, Definition, Directory, Environment, EnvironmentKind, Shell, Variable};
use crate::interp::builtins::settings::{set_option, shell_option};
use crate::model::value::{self, CRON_TABLE, DECODED, DOWNLOADED, FRESH, SECRET};
use crate::model::{Value, path};

/// Tools that are shell functions. Their text is full of `eval`, so they are judged as the catalogue knows them.
const TOOL_FUNCTIONS: [&str; 10] =
    ["conda", "mamba", "micromamba", "module", "nodenv", "nvm", "pyenv", "rbenv", "rvm", "sdk"];

/// How a real shell differs from a new one.
#[derive(Debug, Default)]
pub struct Captured {
    pub previous_directory: Option<Value>,
    /// The oldest first.
    pub directory_stack: Vec<Value>,
    /// Each with whether it is exported.
    pub variables: Vec<(String, CapturedValue, bool)>,
    /// Each as `declare -f` prints it.
    pub functions: Vec<(String, Value)>,
    pub aliases: Vec<(String, Value)>,
    /// The names of what `set -o` and `shopt` have switched on.
    pub options: Vec<String>,
    pub arguments: Option<Vec<Value>>,
    pub has_job: bool,
}

#[derive(Debug)]
pub enum CapturedValue {
    Unset,
    Text(Value),
    /// An array counted from 0.
    List(Vec<Value>),
    /// The values of any other array.
    Table(Vec<Value>),
}

impl Captured {
    /// Whether a command of this name is likely to be a function, even if a program has the name too.
    pub fn is_tool_function(name: &str) -> bool {
        TOOL_FUNCTIONS.contains(&name)
    }

    /// `expected` is what the last check foresaw. It still knows what the commands made, and where values came from.
    pub fn into_memory(self, expected: &Memory, start: &Value) -> Memory {
        let mut memory = Memory { world: expected.world.clone(), ..Memory::default() };
        let foreseen = expected.shell.clone().unwrap_or_else(|| Shell::new(start.clone()));
        let mut shell = Shell::new(start.clone());
        shell.previous_directory = self.previous_directory.map(Directory::at);
        shell.directory_stack = self.directory_stack.into_iter().map(|path| (Directory::at(path), None)).collect();
        shell.positional = self.arguments.map(Arc::new);
        for (name, captured, exported) in self.variables {
            let earlier = foreseen.variables.get(&name).map(|variable| &variable.value);
            if let (CapturedValue::Text(real), Some(Binding::OneOf(guesses))) = (&captured, earlier)
                && let [guess] = guesses.as_slice()
                && value::holds(path::file_name(guess), FRESH)
                && path::parent(guess) == path::parent(real)
            {
                memory.world.note_existing(&crate::interp::Machine::Local, real, true);
            }
            shell.variables.insert(&name, Variable { value: binding(captured, earlier), exported, origin: None });
        }
        let definition = |text: &str| Definition { text: text.to_owned(), home: None, origin: None };
        for (name, text) in &self.functions {
            if Self::is_tool_function(name) && foreseen.functions.get(name).is_none() {
                shell.modes.push((Mode::Sourced(Value::from_outside(name)), None));
            } else {
                shell.functions.insert(name, definition(text.split_once('\n').map_or(text, |(_, body)| body)));
            }
        }
        self.aliases.iter().for_each(|(name, text)| shell.aliases.insert(name, definition(text)));
        let modes = self.options.iter().filter_map(|name| set_option(name).or_else(|| shell_option(name)));
        shell.modes.extend(modes.chain(self.has_job.then_some(Mode::Job(Which::Latest))).map(|mode| (mode, None)));
        shell.environment = environment(&shell, foreseen.environment);
        memory.shell = Some(shell);
        memory
    }
}

/// The real value does not show that it was downloaded or is a secret, so such a one stays as it was foreseen.
fn binding(captured: CapturedValue, foreseen: Option<&Binding>) -> Binding {
    let guesses = foreseen.map(Binding::texts).unwrap_or_default();
    let is_tainted = guesses.iter().any(|text| text.contains([DOWNLOADED, DECODED, SECRET, CRON_TABLE]));
    match captured {
        CapturedValue::Unset => Binding::Unset,
        _ if is_tainted => Binding::one(value::derived_from(guesses.iter().map(Value::as_str))),
        CapturedValue::Text(text) => Binding::one(text),
        CapturedValue::List(items) => Binding::Array(items),
        CapturedValue::Table(items) => Binding::one(value::derived_from(items.iter().map(Value::as_str))),
    }
}

/// An activation leaves the environment's path in a variable.
fn environment(shell: &Shell, foreseen: Option<Environment>) -> Option<Environment> {
    let named = |name| shell.variables.get(name).map(|it| it.value.first()).filter(|path| !path.is_empty());
    let kind = match (named("VIRTUAL_ENV"), named("CONDA_PREFIX"), foreseen.map(|environment| environment.kind)) {
        (None, Some(_), Some(runner @ EnvironmentKind::Runner(_))) => runner,
        (venv, conda, _) => EnvironmentKind::Venv(Value::assembled(venv.or(conda)?)),
    };
    Some(Environment { kind, origin: None, cleared: false, uncertain: false })
}
