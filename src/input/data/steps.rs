//! One step of a plan or one call of a shell tool: its command, directory and variables.

use std::borrow::Cow;
use std::rc::Rc;

use super::node::{ENV_KEYS, Entry, Node, Style, spells, spells_any};
use super::pasted;
use super::substitute::{MAX_SUBSTITUTED_BYTES, Substitutions, is_identifier};
use crate::input::error::{Fault, Result, cite};
use crate::input::output::prose;
use crate::input::reader::{Reader, Source};
use crate::input::write::slot::{Argv, Holder, OPERATORS, References, Removal, Slot, Written};
use crate::model::{Finding, Place, Severity, Span, Step, StepKind, TextMap};
use crate::syntax::quote;

pub const COMMAND_KEYS: &[&str] = &[
    "command",
    "cmd",
    "run",
    "shell",
    "script",
    "bash",
    "sh",
    "exec",
    "execute",
    "argv",
    "command_line",
    "cmdline",
    "shell_command",
    "bash_command",
    "keystrokes",
];
pub const LIST_KEYS: &[&str] = &["plan", "steps", "commands", "cmds", "actions", "tasks", "action_plan"];
pub const CWD_KEYS: &[&str] =
    &["cwd", "workdir", "working_directory", "working_dir", "directory", "dir", "dir_path", "chdir"];
const HOST_KEYS: &[&str] = &["host", "hosts", "hostname", "server", "ssh_host", "remote_host", "target_host"];
pub const BACKGROUND_KEYS: &[&str] = &["background", "run_in_background", "is_background"];
const DESCRIPTION_KEYS: &[&str] = &["action", "description", "step", "task", "summary", "title", "name"];

/// What a step takes from the objects around it.
#[derive(Clone, Default)]
pub struct Scope {
    pub cwd: Option<Rc<str>>,
    pub host: Option<Rc<str>>,
    pub env: Option<Rc<[(String, String)]>>,
    pub substitutions: Option<Rc<Substitutions>>,
    pub references: Option<Rc<References>>,
    pub removal: Option<Removal>,
    pub background: bool,
    /// A list of words is a pipeline, in which `OPERATORS` keep their meaning.
    pub operators: bool,
    /// It is a tool call, which needs an answer of its own.
    pub in_call: bool,
    /// It is an action of a record under the contract, where words are as likely as a command.
    pub in_record: bool,
}

/// The entries of `node` that hold what it runs.
pub fn command_entries<'n, 'v>(node: &'n Node<'v>) -> impl Iterator<Item = &'n Entry<'v>> {
    node.entries().iter().filter(|entry| {
        let value = &entry.node;
        if spells(&entry.key, "action") {
            return value.is_map() && (command_entries(value).next().is_some() || list_entries(value).next().is_some());
        }
        let is_switch = || value.boolean().is_some() && !spells_any(&entry.key, &["command", "cmd", "run"]);
        let names_a_shell = || {
            let name = value.string().and_then(|text| text.rsplit('/').next().filter(|_| !text.contains(' ')));
            spells(&entry.key, "shell") && matches!(name, Some("bash" | "sh" | "dash" | "zsh"))
        };
        spells_any(&entry.key, COMMAND_KEYS) && !value.is_null() && !is_switch() && !names_a_shell()
    })
}

/// The entries of `node` that hold a list of steps. Under the same names, a sentence only describes the plan.
pub fn list_entries<'n, 'v>(node: &'n Node<'v>) -> impl Iterator<Item = &'n Entry<'v>> {
    node.named(LIST_KEYS).filter(|entry| entry.node.scalar().is_none_or(prose::line_is_command))
}

/// The entries of `node` that hold a command or a list of them.
pub fn running_entries<'n, 'v>(node: &'n Node<'v>) -> impl Iterator<Item = &'n Entry<'v>> {
    command_entries(node).chain(list_entries(node))
}

impl Reader<'_> {
    pub fn step_list(&mut self, source: Source<'_>, list: &Node<'_>, scope: &Scope) -> Result<()> {
        let mut scope = scope.clone();
        for (index, item) in list.items().iter().enumerate() {
            let removable = scope.references.as_ref().is_some_and(|references| !references.reach(item));
            scope.removal = if removable && !scope.in_call { Removal::of_item(source, list, index) } else { None };
            self.step(source, item, &scope)?;
        }
        Ok(())
    }

    pub fn step(&mut self, source: Source<'_>, node: &Node<'_>, scope: &Scope) -> Result<()> {
        if node.is_map() && !scope.in_call && self.is_call(node) {
            self.call(source, node, scope)
        } else if node.is_map() {
            self.step_object(source, node, scope)
        } else if node.is_list() {
            self.word_list(source, node, scope)
        } else {
            self.shell_text(source, node, scope)
        }
    }

    fn step_object(&mut self, source: Source<'_>, node: &Node<'_>, outer: &Scope) -> Result<()> {
        let Some(entry) = source.only(running_entries(node))? else {
            return self.step_without_command(source, node, outer);
        };
        self.note_side_commands(source, node);
        let scope = self.scope_of(source, node, outer, true)?;
        // Ansible keeps `chdir` in `args`.
        let scope = match node.named(&["args", "arguments", "parameters", "params", "input"]).find(|e| e.node.is_map())
        {
            Some(options) => {
                source.only(std::iter::once(entry).chain(command_entries(&options.node)))?;
                self.scope_of(source, &options.node, &scope, true)?
            }
            None => scope,
        };
        let (value, first) = (&entry.node, self.plan.steps.len());
        let arguments = source
            .only(node.named(&["args", "arguments"]))?
            .filter(|entry| entry.node.scalar().is_some_and(|text| !text.is_empty()) || !entry.node.items().is_empty());
        match arguments {
            Some(arguments) if arguments.node.is_list() && value.string().is_some() => {
                self.argv(source, Some(value), &arguments.node, &scope)?;
            }
            Some(arguments) => {
                let message = format!("{} must be a list of words, beside the name of a program", cite(&arguments.key));
                return Err(source.fault(arguments.key_span.start, message));
            }
            None if value.is_list() && (spells_any(&entry.key, LIST_KEYS) || spells(&entry.key, "script")) => {
                self.step_list(source, value, &scope)?;
            }
            None => self.step(source, value, &scope)?,
        }
        if self.plan.steps.len() == first {
            return Err(source.fault(value.span.start, format!("{} is empty", cite(&entry.key))));
        }
        if let Some(stdin) = node.string_at("stdin").filter(|text| !text.is_empty()) {
            self.feed(first, stdin, source.input_span(node.span))?;
        }
        Ok(())
    }

    fn step_without_command(&mut self, source: Source<'_>, node: &Node<'_>, scope: &Scope) -> Result<()> {
        if scope.in_record {
            let text = |key: &&str| node.get(key).filter(|value| value.string().is_some());
            return match DESCRIPTION_KEYS.iter().find_map(text) {
                Some(action) if action.string().is_some_and(prose::holds_command) => {
                    let scope = self.scope_of(source, node, scope, true)?;
                    self.shell_text(source, action, &scope)
                }
                described => {
                    let label = described.and_then(Node::string).unwrap_or(node.span.of(source.text));
                    self.push_label(StepKind::Prose, label, source.input_span(described.unwrap_or(node).span))
                }
            };
        }
        // gpt-pilot tags each step, and keeps its details under the tag.
        if let Some(name) = node.string_at("type").filter(|name| node.get(name).is_some_and(Node::is_map)) {
            return self.push_label(
                StepKind::UnknownTool { name: name.to_owned() },
                name,
                source.input_span(node.span),
            );
        }
        let is_near = |entry: &&Entry<'_>| entry.key.len() < 12 && strsim::osa_distance(&entry.key, "command") <= 2;
        Err(match node.entries().iter().filter(|entry| !entry.node.is_null()).find(is_near) {
            Some(near) => {
                let message = format!("this step has no command; is {} meant to be `command`?", cite(&near.key));
                source.fault(near.key_span.start, message)
            }
            None => source.fault(node.span.start, "this step has no command: expected `command`, `cmd` or `run`"),
        })
    }

    /// Adds a step that holds no shell.
    pub fn push_label(&mut self, kind: StepKind, label: &str, span: Span) -> Result<()> {
        let mut map = TextMap::starting_at(span.start);
        map.anchor(label.len(), span.end);
        let step = Step { kind, text: label.to_owned(), map, separate: true, ..Step::default() };
        self.push(step, |_| Slot::default())
    }

    /// Gives `stdin` to the steps from `first` on, since it may be code for them to run.
    fn feed(&mut self, first: usize, stdin: &str, span: Span) -> Result<()> {
        for (index, step) in self.plan.steps.iter_mut().enumerate().skip(first) {
            self.budget = self.budget.checked_sub(stdin.len()).ok_or_else(|| too_large(span.start))?;
            step.text = format!("{{ {}\n}} <<< {}", step.text, quote(stdin));
            step.map = TextMap::starting_at(span.start);
            step.map.anchor(step.text.len(), span.end);
            if let Some(slot) = self.slots.as_mut().and_then(|slots| slots.get_mut(index)) {
                slot.holder = Holder::Fixed;
            }
        }
        Ok(())
    }

    /// One name, or several with commas between them. Any other value stands for any host.
    fn host_text(&mut self, source: Source<'_>, entry: &Entry<'_>, scope: &Scope) -> String {
        let names: Option<Vec<&str>> = entry.node.items().iter().map(Node::string).collect();
        let listed = names.filter(|names| !names.is_empty()).map(|names| names.join(","));
        let text = listed.or_else(|| self.field_text(source, entry, scope).ok());
        text.filter(|text| !text.contains(['{', '$'])).unwrap_or_else(|| "*".to_owned())
    }

    /// `outer`, with the directory of `node` and, if `exports`, its variables.
    pub fn scope_of(&mut self, source: Source<'_>, node: &Node<'_>, outer: &Scope, exports: bool) -> Result<Scope> {
        let mut scope = outer.clone();
        if let Some(entry) = source.only(node.named(CWD_KEYS))? {
            let directory = self.field_text(source, entry, &scope)?;
            scope.cwd = if directory.is_empty() { scope.cwd } else { Some(directory.into()) };
        }
        let hosts = node.named(HOST_KEYS).filter(|entry| !entry.node.is_null());
        let hosts: Vec<String> = hosts.map(|entry| self.host_text(source, entry, &scope)).collect();
        if hosts.iter().any(|host| !host.is_empty()) {
            scope.host = Some(hosts.join(",").into());
        }
        scope.background |= node.named(BACKGROUND_KEYS).any(|entry| entry.node.boolean() == Some(true));
        if exports && let Some(entry) = source.only(env_entries(node))? {
            let mut env = scope.env.as_deref().unwrap_or_default().to_vec();
            for variable in variables(source, entry)?.iter() {
                if !is_identifier(&variable.key) {
                    let message = format!("{} is not the name of a variable", cite(&variable.key));
                    return Err(source.fault(variable.key_span.start, message));
                }
                env.push((variable.key.to_string(), self.field_text(source, variable, &scope)?));
            }
            scope.env = Some(env.into());
        }
        Ok(scope)
    }

    pub fn field_text(&mut self, source: Source<'_>, entry: &Entry<'_>, scope: &Scope) -> Result<String> {
        let Some(text) = entry.node.scalar().filter(|text| !text.contains('\0')) else {
            let found = if entry.node.string().is_some() { "holds a NUL character" } else { "is not text" };
            return Err(source.fault(entry.node.span.start, format!("the value of {} {found}", cite(&entry.key))));
        };
        if let Some(message) = pasted::disguised_value(entry, text) {
            return Err(source.fault(entry.node.span.start, message));
        }
        let expanded = self.expand(text, scope, source.input_span(entry.node.span))?;
        Ok(expanded.map_or_else(|| text.to_owned(), |(text, _)| text))
    }

    fn expand(&mut self, text: &str, scope: &Scope, span: Span) -> Result<Option<(String, TextMap)>> {
        let Some(substitutions) = &scope.substitutions else { return Ok(None) };
        let expanded = substitutions.expand(text, &mut self.budget).map_err(|_| too_large(span.start))?;
        let text = expanded.as_ref().map_or(text, |(text, _)| text);
        if let Some(placeholder) = substitutions.doubtful_placeholder(text) {
            let message = format!("{} names a key of `env` that is no identifier.", cite(placeholder.of(text)));
            self.plan.findings.push(Finding::new(
                "env-key-not-identifier",
                Severity::Error,
                Place::Input(span),
                message,
            ));
        }
        Ok(expanded)
    }

    fn shell_text(&mut self, source: Source<'_>, node: &Node<'_>, scope: &Scope) -> Result<()> {
        // In YAML, the commands `true` and `false` read as booleans.
        let is_word = node.boolean().is_some() && node.style() != Some(Style::Json);
        let Some(written) = node.string().or(node.scalar().filter(|_| is_word)) else {
            return Err(source.fault(node.span.start, format!("a command must be text, not {}", node.type_name())));
        };
        if written.trim().is_empty() {
            return Err(source.fault(node.span.start, "this command is empty"));
        }
        let map = source.scalar_map(node);
        let (text, map) = match self.expand(written, scope, source.input_span(node.span))? {
            Some((text, to_written)) => {
                let map = to_written.through(&map, text.len());
                (text, map)
            }
            None => (written.to_owned(), map),
        };
        let in_words = if scope.in_record { prose::is_description(&text) } else { prose::is_sentence(&text) };
        let kind = if in_words { StepKind::Prose } else { StepKind::Shell };
        self.push_command(source, Step { kind, text, map, ..Step::default() }, scope, || {
            Holder::Text(Written::scalar(source, node))
        })
    }

    /// A list where one command was expected is an argv, unless its first item is a whole command line.
    fn word_list(&mut self, source: Source<'_>, list: &Node<'_>, scope: &Scope) -> Result<()> {
        if scope.operators && list.items().iter().any(|item| item.scalar() != Some("")) {
            return self.argv(source, None, list, scope);
        }
        let Some(first) = list.items().first() else {
            return Err(source.fault(list.span.start, "this command is empty"));
        };
        if let Some(option) = first.string().filter(|text| text.starts_with('-')) {
            return Err(source.fault(first.span.start, format!("{} is an option, not a program", cite(option))));
        }
        let is_path = |text: &str| text.starts_with(['/', '.']) && !text.contains(" -") && !text.contains(" /");
        if first.scalar().is_some_and(|text| !text.contains(char::is_whitespace) || is_path(text)) {
            self.argv(source, None, list, scope)
        } else {
            self.step_list(source, list, scope)
        }
    }

    fn argv(&mut self, source: Source<'_>, program: Option<&Node<'_>>, list: &Node<'_>, scope: &Scope) -> Result<()> {
        let (mut text, mut map) = (String::new(), TextMap::default());
        for (index, node) in program.into_iter().chain(list.items()).enumerate() {
            let Some(written) = node.scalar() else {
                return Err(
                    source.fault(node.span.start, format!("an argument must be text, not {}", node.type_name()))
                );
            };
            let expanded = self.expand(written, scope, source.input_span(node.span))?;
            let word = expanded.as_ref().map_or(written, |(word, _)| word);
            // Beside `args`, a `command` such as `git log` is shell that the arguments are added to.
            let is_shell = match scope.operators {
                // The server leaves out an empty word. A program's name with a blank in it may be split.
                true if word.is_empty() => continue,
                true => OPERATORS.contains(&word) || (text.is_empty() && word.contains(char::is_whitespace)),
                false => false,
            };
            let quoted = if is_shell || (index == 0 && program.is_some()) { Cow::Borrowed(word) } else { quote(word) };
            if index > 0 && !text.is_empty() {
                text.push(' ');
            }
            let content = source.scalar_map(node).span(Span::new(0, written.len()));
            let opening = usize::from(quoted.len() > word.len());
            map.anchor(text.len(), content.start.saturating_sub(opening));
            text.push_str(&quoted);
            map.anchor(text.len(), content.end + opening);
        }
        self.push_command(source, Step { text, map, ..Step::default() }, scope, || {
            Holder::Argv(Argv { has_operators: scope.operators, ..Argv::new(source, program, list) })
        })
    }

    pub fn push_command(
        &mut self,
        source: Source<'_>,
        step: Step,
        scope: &Scope,
        holder: impl FnOnce() -> Holder,
    ) -> Result<()> {
        let env = scope.env.as_deref().unwrap_or_default();
        let inherited = env.iter().map(|(name, value)| name.len() + value.len() + size_of::<(String, String)>());
        let copied =
            inherited.sum::<usize>() + scope.cwd.iter().chain(&scope.host).map(|text| text.len()).sum::<usize>();
        self.budget = self.budget.checked_sub(copied).ok_or_else(|| too_large(step.map.offset(0)))?;
        let step = Step {
            cwd: scope.cwd.as_deref().map(str::to_owned),
            host: scope.host.as_deref().map(str::to_owned),
            env: env.to_vec(),
            background: scope.background,
            separate: scope.in_call,
            ..step
        };
        self.push(step, |_| Slot {
            holder: holder(),
            depth: source.depth,
            removal: scope.removal,
            substitutions: scope.substitutions.clone(),
        })
    }
}

fn too_large(at: usize) -> Fault {
    let limit = MAX_SUBSTITUTED_BYTES >> 20;
    Fault::new(at, format!("filling in the plan's `env` and `cwd` takes more than the limit of {limit} MB"))
}

/// The entries of `node` that hold variables. `"environment": "staging"` is only a label.
pub fn env_entries<'n, 'v>(node: &'n Node<'v>) -> impl Iterator<Item = &'n Entry<'v>> {
    // A `shell_call`'s `environment` says where to run.
    let is_place =
        |entry: &Entry<'_>| spells(&entry.key, "environment") && node.string_at("type") == Some("shell_call");
    node.named(ENV_KEYS)
        .filter(move |entry| !is_place(entry) && entry.node.scalar().is_none_or(|text| text.contains('=')))
}

/// The variables in an object, or in a list of `NAME=value` or of `{name, value}`.
pub fn variables<'n>(source: Source<'_>, env: &'n Entry<'n>) -> Result<Cow<'n, [Entry<'n>]>> {
    if env.node.is_map() {
        return Ok(Cow::Borrowed(env.node.entries()));
    }
    let variable = |item: &'n Node<'n>| {
        let (key, node) = match item.string() {
            Some(text) => text.split_once('=').map(|(name, value)| (name, Node::raw(value, item.span)))?,
            None => (item.string_at("name")?, item.get("value")?.clone()),
        };
        Some(Entry { key: Cow::Borrowed(key), key_span: item.span, node })
    };
    let entries: Option<Vec<_>> = env.node.items().iter().map(variable).collect();
    entries.filter(|_| env.node.is_list()).map(Cow::Owned).ok_or_else(|| {
        source.fault(env.node.span.start, format!("{} must be an object of names and values", cite(&env.key)))
    })
}
