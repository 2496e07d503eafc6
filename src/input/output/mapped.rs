//! Calls of the tools that a `[[tool]]` table describes, in the settings or in `rules/data/tools.toml`.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::Deserialize;

use super::guessed::command_text;
use super::tools::{Tool, own_name};
use crate::input::data::node::{Content, Node, spells};
use crate::input::data::steps::{CWD_KEYS, Scope, command_entries};
use crate::input::error::{Result, cite};
use crate::input::reader::{Options, Reader, Source};
use crate::input::write::slot::{Argv, Holder, Written};
use crate::model::{Executor, Settings, Span, Step, StepKind, Template, TemplatePart, TextMap, ToolMapping};
use crate::syntax::quote;

/// The arguments that say on which machine a command runs.
pub const HOST_KEYS: &[&str] =
    &["host", "hostname", "host_alias", "server", "server_name", "connection_name", "connection_id", "profile"];

#[derive(Deserialize)]
struct Table {
    tool: Vec<ToolMapping>,
}

/// A test reads it, so it cannot fail in a release.
static BUILT_IN: LazyLock<Vec<ToolMapping>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/data/tools.toml")).map_or(Vec::new(), |table: Table| table.tool)
});

/// The table for this call. A built-in one whose `command` the call lacks is about another server's tool.
pub fn mapping<'o>(name: &str, arguments: &Node<'_>, options: &'o Options) -> Option<&'o ToolMapping> {
    let is_named = |tool: &&ToolMapping| has_name(tool, name);
    let fits = |tool: &&ToolMapping| tool.command.as_ref().is_none_or(|key| arguments.get(key).is_some());
    let built_in = || BUILT_IN.iter().filter(is_named).find(fits).filter(|_| !options.names_shell_tool(name));
    options.tools.iter().rfind(is_named).or_else(built_in).filter(|_| arguments.is_map())
}

/// Whether some table says that a tool of this name runs its command on another machine.
pub fn is_remote_tool(name: &str, settings: &Settings) -> bool {
    settings.tools.iter().chain(BUILT_IN.iter()).any(|tool| tool.remote && has_name(tool, name))
}

fn has_name(tool: &ToolMapping, name: &str) -> bool {
    tool.name.iter().any(|it| it == name || spells(own_name(name), it))
}

impl Reader<'_> {
    /// Adds the steps of the call, and says what kind of tool it is.
    pub fn mapped_tool(
        &mut self,
        source: Source<'_>,
        (name, tool): (&str, &ToolMapping),
        arguments: &Node<'_>,
        place: Span,
        scope: &Scope,
    ) -> Result<Tool> {
        let Some(key) = &tool.command else {
            match &tool.runs {
                Some(template) => self.templated_tool(source, (name, template), arguments, place, scope)?,
                None => self.push_label(StepKind::UnknownTool { name: name.to_owned() }, name, place)?,
            }
            return Ok(Tool::Unknown);
        };
        let lacks = || source.fault(arguments.span.start, format!("this call of {} has no `{key}`", cite(name)));
        arguments.get(key).ok_or_else(lacks)?;
        let arguments = &with_usual_keys(arguments, tool);
        // A remote tool that is given no host has one of its own, which is not known.
        let named = arguments.named(HOST_KEYS).find_map(|entry| entry.node.scalar()).filter(|it| !it.is_empty());
        let host = tool.remote.then(|| named.unwrap_or("*").into()).or(scope.host.clone());
        let scope = &Scope { host, background: tool.background, operators: tool.operators, ..scope.clone() };
        // As a step of shell it would be among the report's `commands`, which are for this machine.
        if tool.remote && !self.options.relays_calls {
            let command = source.only(command_entries(arguments))?.and_then(|entry| command_text(&entry.node));
            let first = |keys| arguments.named(keys).find_map(|entry| entry.node.scalar()).filter(|it| !it.is_empty());
            let change = first(CWD_KEYS).map(|directory| format!("cd {}\n", quote(directory))).unwrap_or_default();
            let (host, command) = (named.map_or("\"$host\"".into(), quote), change + &command.ok_or_else(lacks)?);
            self.push_equivalent(source, name, format!("ssh -- {host} {}", quote(&command)), place, scope)?;
            return Ok(Tool::Unknown);
        }
        let session = tool.session.as_ref().and_then(|key| arguments.get(key)?.scalar());
        if self.options.relays_calls && session.is_some_and(|name| !name.is_empty()) {
            self.plan.executor = Some(Executor::Persistent);
        }
        self.step(source, arguments, scope).map(|()| Tool::Shell)
    }

    fn templated_tool(
        &mut self,
        source: Source<'_>,
        (name, Template(words)): (&str, &Template),
        arguments: &Node<'_>,
        place: Span,
        scope: &Scope,
    ) -> Result<()> {
        let text = filled(words, source, arguments);
        // A command that ends the template can be repaired in its argument.
        let tail = words.split_last().and_then(|(last, head)| match last.as_slice() {
            [_, TemplatePart::Command { argument }, _] => Some((head, arguments.get(argument)?)),
            _ => None,
        });
        let Some((head, command)) = tail.filter(|_| self.options.relays_calls) else {
            return self.push_equivalent(source, name, text, place, scope);
        };
        let step = Step { text, map: TextMap::starting_at(place.start), ..Step::default() };
        self.push_command(source, step, scope, || Holder::Tail {
            head: filled(head, source, arguments) + " ",
            command: Box::new(match command.is_list() {
                true => Holder::Argv(Argv::new(source, None, command)),
                false => Holder::Text(Written::scalar(source, command)),
            }),
        })
    }

    /// Adds shell that stands for the call at `place`. It is judged, and never edited.
    pub fn push_equivalent(
        &mut self,
        source: Source<'_>,
        name: &str,
        text: String,
        place: Span,
        scope: &Scope,
    ) -> Result<()> {
        let mut map = TextMap::starting_at(place.start);
        map.anchor(text.len(), place.end);
        let step = Step { kind: StepKind::Tool { name: name.to_owned() }, text, map, ..Step::default() };
        self.push_command(source, step, scope, Holder::default)
    }
}

/// Each value keeps its place, so a repair is written where the command stood.
fn with_usual_keys<'v>(arguments: &Node<'v>, tool: &ToolMapping) -> Node<'v> {
    let mut entries = arguments.entries().to_vec();
    for entry in &mut entries {
        let renamed = [(&tool.command, "command"), (&tool.directory, "cwd")];
        if let Some((_, usual)) = renamed.iter().find(|(own, _)| own.as_ref().is_some_and(|it| spells(&entry.key, it)))
        {
            entry.key = Cow::Borrowed(usual);
        }
    }
    Node { span: arguments.span, value: Content::Map(entries) }
}

fn filled(words: &[Vec<TemplatePart>], source: Source<'_>, arguments: &Node<'_>) -> String {
    let given = |key: &str| arguments.get(key).filter(|value| value.scalar() != Some(""));
    let word = |node: &Node<'_>| quote(node.scalar().unwrap_or(node.span.of(source.text))).into_owned();
    let words_of = |node: &Node<'_>| node.items().iter().map(word).collect::<Vec<_>>().join(" ");
    let options_of = |node: &Node<'_>| {
        let entries =
            node.entries().iter().filter(|entry| entry.node.boolean() != Some(false) && !entry.node.is_null());
        let options = entries.map(|entry| match entry.node.boolean() {
            Some(_) => format!("--{}", quote(&entry.key)),
            None => format!("--{}={}", quote(&entry.key), word(&entry.node)),
        });
        options.collect::<Vec<_>>().join(" ")
    };
    let fill = |parts: &Vec<TemplatePart>| -> Option<String> {
        let is_alone =
            matches!(&parts[..], [TemplatePart::Text(a), _, TemplatePart::Text(b)] if a.len() + b.len() == 0);
        let fill_part = |part: &TemplatePart| match part {
            TemplatePart::Text(text) => Some(text.clone()),
            TemplatePart::Value { argument, default } => match given(argument) {
                Some(list) if is_alone && list.is_list() => Some(words_of(list)),
                Some(map) if is_alone && map.is_map() => Some(options_of(map)),
                value => value.map(word).or_else(|| default.clone()),
            },
            TemplatePart::Switch { argument, text } => {
                given(argument).filter(|value| value.boolean() != Some(false)).map(|_| text.clone())
            }
            TemplatePart::Command { argument } => {
                let value = given(argument)?;
                Some(if value.is_list() { words_of(value) } else { format!("sh -c {}", word(value)) })
            }
        };
        parts.iter().map(fill_part).collect()
    };
    words.iter().filter_map(fill).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_built_in_table_is_read() {
        let table: super::Table = toml::from_str(include_str!("../../../rules/data/tools.toml")).unwrap();
        assert!(table.tool.iter().all(|tool| tool.command.is_some() != tool.runs.is_some()));
    }
}
