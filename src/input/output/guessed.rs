//! Commands in the arguments of a tool that planlint does not know.

use super::prose;
use super::tools::own_name;
use crate::catalog::Catalog;
use crate::input::data::node::{Entry, Node, spells_any};
use crate::input::data::steps::{COMMAND_KEYS, CWD_KEYS, Scope};
use crate::input::error::{Result, cite};
use crate::input::reader::{Reader, Source};
use crate::model::{Finding, Risk, Severity, Span, StepKind};
use crate::syntax::{self, Command, CommandKind, Visitor, quote};

/// A word of a key that holds a command, as in `cmdString` or `remote_command`.
const COMMAND_WORDS: &[&str] = &["command", "commands", "cmd", "cmds", "cmdline", "script", "argv", "entrypoint"];
/// A word of the name of a tool that runs things. Any of its `INPUT_KEYS` may then hold a command.
const RUNNING_WORDS: &[&str] = &[
    "exec", "execute", "run", "shell", "bash", "sh", "ssh", "terminal", "console", "process", "tmux", "command", "cmd",
    "spawn", "sudo", "term", "proc", "sandbox", "adhoc",
];
const INPUT_KEYS: &[&str] =
    &["input", "code", "args", "arguments", "line", "text", "keys", "stdin", "query", "payload"];
/// Beside a list of arguments, one of these names the program.
const PROGRAM_KEYS: &[&str] = &["program", "executable", "binary", "exe"];
/// One of these, with a shell for its value, says the same as a name with one of `RUNNING_WORDS`.
const LANGUAGE_KEYS: &[&str] = &["language", "lang", "interpreter", "shell", "module", "runtime"];

/// The words of `cmdString`, `cmd_string` or `cmd-string`.
fn has_word(name: &str, words: &[&str]) -> bool {
    let mut parted = String::new();
    for (letter, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        parted.extend((letter.is_uppercase() && before.is_lowercase()).then_some('_'));
        parted.push(letter);
    }
    parted.split(|letter: char| !letter.is_alphanumeric()).any(|word| spells_any(word, words))
}

/// The shell that `value` stands for: a command line, a list of them, or a list of words.
pub fn command_text(value: &Node<'_>) -> Option<String> {
    if !value.is_list() {
        return value.string().map(str::to_owned);
    }
    let items: Vec<&str> = value.items().iter().map(Node::scalar).collect::<Option<_>>()?;
    let are_lines = items.first()?.trim().contains(char::is_whitespace);
    Some(if are_lines { items.join("\n") } else { items.into_iter().map(quote).collect::<Vec<_>>().join(" ") })
}

/// Whether `text` opens with a known program and an argument. Alone, `view` or `top` is as likely an action.
fn starts_program(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let (Some(first), Some(second)) = (words.next(), words.next()) else { return false };
    let name = first.replace(['\\', '\'', '"'], "");
    !second.starts_with(['=', '('])
        && !prose::is_description(&format!("{name} {second}"))
        && Catalog::default().program(name.rsplit('/').next().unwrap_or_default()).is_some()
}

struct Signs<'t> {
    text: &'t str,
    is_shell: bool,
}

impl Visitor for Signs<'_> {
    fn command(&mut self, command: &Command) {
        let text = command.span.of(self.text);
        self.is_shell |= match &command.kind {
            CommandKind::Simple { words, .. } if words.is_empty() => text.starts_with('>') && text.contains('/'),
            CommandKind::Simple { .. } => {
                starts_program(text) || prose::holds_command(text.lines().next().unwrap_or_default())
            }
            CommandKind::Function { .. } => true,
            _ => false,
        };
    }
}

/// Tools also give the name `command` to an action such as `view`, to SQL, to Python and to words.
fn is_plainly_shell(text: &str) -> bool {
    let Ok(script) = syntax::parse(text) else {
        // A shell runs the lines before one that it cannot read.
        let first_line = text.trim_start().lines().next().unwrap_or_default();
        return first_line != text.trim() && prose::line_is_command(first_line);
    };
    let mut signs = Signs { text, is_shell: prose::holds_command(text) };
    syntax::walk(&script, &mut signs);
    signs.is_shell
}

/// The command of a tool such as `kubectl` or `run_git`, which is given only that program's arguments.
fn with_own_program(name: &str, arguments: &Node<'_>) -> Option<String> {
    let mut words = own_name(name)
        .split(['_', '-'])
        .filter(|word| !spells_any(word, &["run", "call", "execute", "command", "cli"]));
    let program =
        words.next().filter(|program| words.next().is_none() && Catalog::default().program(program).is_some())?;
    let given = arguments.named(&["command", "args", "arguments"]).filter_map(|entry| match entry.node.string() {
        Some(line) => Some(line.to_owned()),
        None => entry
            .node
            .items()
            .iter()
            .map(|item| item.scalar().map(quote))
            .collect::<Option<Vec<_>>>()
            .map(|it| it.join(" ")),
    });
    let rest = given.collect::<Vec<_>>().join(" ");
    let is_whole = rest.split_whitespace().next().is_none_or(|first| first == program);
    (!is_whole && !spells_any(program, RUNNING_WORDS)).then(|| format!("{program} {rest}"))
}

/// Adds the commands of each object in `node`, with its directory in front.
fn find_commands(node: &Node<'_>, runs_things: bool, found: &mut Vec<(String, Span)>) {
    let is_command_key = |key: &str| spells_any(key, COMMAND_KEYS) || has_word(key, COMMAND_WORDS);
    let mut arguments = node.named(&["args", "arguments"]).find(|entry| entry.node.is_list());
    let mut languages = node.named(LANGUAGE_KEYS).filter_map(|entry| entry.node.string());
    let runs_things = runs_things || languages.any(|name| has_word(name, &["bash", "sh", "zsh", "shell", "command"]));
    let mut commands = Vec::new();
    for Entry { key, node: value, .. } in node.entries() {
        let mut texts = Vec::new();
        if let Some(line) =
            value.string().filter(|_| is_command_key(key) || (arguments.is_some() && spells_any(key, PROGRAM_KEYS)))
        {
            let words = arguments.take().into_iter().flat_map(|entry| entry.node.items()).filter_map(Node::scalar);
            texts.push(words.fold(line.to_owned(), |line, word| line + " " + &quote(word)));
        } else if has_word(key, &["commands", "cmds"]) {
            texts.extend(value.items().iter().filter_map(command_text));
        } else if is_command_key(key) || (runs_things && spells_any(key, INPUT_KEYS)) {
            texts.extend(command_text(value));
        }
        if texts.iter().any(|text| is_plainly_shell(text)) {
            commands.append(&mut texts);
        }
        find_commands(value, runs_things, found);
    }
    node.items().iter().for_each(|item| find_commands(item, runs_things, found));
    if !commands.is_empty() {
        let directory = node.named(CWD_KEYS).find_map(|entry| entry.node.string()).filter(|it| !it.is_empty());
        let change = directory.map(|directory| format!("cd {}\n", quote(directory))).unwrap_or_default();
        found.push((change + &commands.join("\n"), node.span));
    }
}

impl Reader<'_> {
    /// Where and how such a command runs is not known, so it gets a shell of its own, may go on running, and is
    /// never repaired.
    pub fn unknown_tool(
        &mut self,
        source: Source<'_>,
        name: &str,
        arguments: &Node<'_>,
        place: Span,
        scope: &Scope,
    ) -> Result<()> {
        let (runs_things, mut found) = (has_word(name, RUNNING_WORDS), Vec::new());
        find_commands(arguments, runs_things, &mut found);
        let bare = command_text(arguments).filter(|text| runs_things && is_plainly_shell(text));
        let prefixed = with_own_program(name, arguments).filter(|text| syntax::parse(text).is_ok());
        found.extend(bare.into_iter().chain(prefixed).map(|text| (text, arguments.span)));
        if found.is_empty() {
            return self.push_label(StepKind::UnknownTool { name: name.to_owned() }, name, place);
        }
        let first = self.plan.steps.len();
        let scope = Scope { background: true, ..scope.clone() };
        for (text, span) in found {
            self.push_equivalent(source, name, format!("bash -c {}", quote(&text)), source.input_span(span), &scope)?;
        }
        let message = format!("planlint does not know the tool {}, and checked only the command in it.", cite(name));
        let finding = Finding::new("unchecked-tool", Severity::Warning, self.whole_step(first), message);
        self.plan.findings.push(finding.risk(Risk::Medium));
        Ok(())
    }
}
