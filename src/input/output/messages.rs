//! The responses, messages and calls of model APIs. They share their key names, so one walk reads them all.

use super::Tally;
use super::tools::Tool;
use crate::input::data::Found;
use crate::input::data::node::{Entry, Node, spells, spells_any};
use crate::input::data::steps::{Scope, running_entries};
use crate::input::error::{Result, cite};
use crate::input::reader::{Reader, Source};
use crate::model::StepKind;

/// Keys under which each item must be a call.
const CALL_KEYS: &[&str] = &["tool_calls", "tool_call", "function_calls", "function_call", "tool_use"];
/// Keys under which there are more messages, parts of one, or a model's text.
const PART_KEYS: &[&str] =
    &["messages", "message", "contents", "content", "parts", "output", "input", "response", "text", "item"];
const ALTERNATIVE_KEYS: &[&str] = &["choices", "candidates"];
const REASONING_KEYS: &[&str] = &["thinking", "reasoning", "reasoning_content"];
const NAME_KEYS: &[&str] = &["name", "tool", "tool_name", "function", "action"];
const ARGUMENT_KEYS: &[&str] =
    &["arguments", "args", "input", "parameters", "params", "tool_input", "tool_args", "action_input"];
const CALL_TYPES: &[&str] =
    &["tool_use", "server_tool_use", "mcp_tool_use", "function_call", "custom_tool_call", "mcp_call"];
const RESULT_TYPES: &[&str] = &["tool_result", "mcp_tool_result"];

/// Why a model stops before it has said all.
const CUT_SHORT: &[&str] = &[
    "length",
    "max_tokens",
    "incomplete",
    "model_context_window_exceeded",
    "refusal",
    "content_filter",
    "safety",
    "recitation",
    "blocklist",
    "prohibited_content",
    "spii",
    "malformed_function_call",
    "too_many_tool_calls",
];

/// Whose text is being read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Voice {
    #[default]
    Model,
    /// The model's, beside its calls or in its reasoning: only a tagged call in it would run.
    Aside,
    /// A user's or the system's, which nothing runs.
    Other,
}

/// The object that holds the name and arguments of the call that `node` is, if its API marks it as one.
fn marked_call<'n, 'v>(node: &'n Node<'v>) -> Option<&'n Node<'v>> {
    let is_wrapper = |entry: &&Entry<'_>| entry.node.get("name").is_some();
    if node.string_at("method") == Some("tools/call") {
        return Some(node.get("params").unwrap_or(node));
    }
    let kind = node.string_at("type").unwrap_or_default();
    let is_typed = spells_any(kind, CALL_TYPES) || kind.ends_with("_call");
    node.named(&["function", "custom"]).find(is_wrapper).map(|entry| &entry.node).or(is_typed.then_some(node))
}

fn has_calls(node: &Node<'_>) -> bool {
    marked_call(node).is_some()
        || node.named(CALL_KEYS).any(|entry| entry.node.is_map() || !entry.node.items().is_empty())
        || node.named(&["content", "parts", "output"]).flat_map(|entry| entry.node.items()).any(has_calls)
}

fn is_result(node: &Node<'_>) -> bool {
    let is_result_type = |kind: &str| spells_any(kind, RESULT_TYPES) || kind.ends_with("_call_output");
    node.string_at("type").is_some_and(is_result_type) || node.get("function_response").is_some()
}

/// Whether `node` is a message or a part of one, as opposed to a step.
pub fn is_message(node: &Node<'_>) -> bool {
    let has_text = node.named(&["content", "parts"]).next().is_some() && node.get("role").is_some();
    let is_part = matches!(node.string_at("type"), Some("text" | "thinking" | "reasoning" | "message"));
    let holds_calls = node.named(CALL_KEYS).chain(node.named(ALTERNATIVE_KEYS)).next().is_some();
    let wraps_message = node.get("message").is_some_and(Node::is_map);
    has_text || is_part || holds_calls || wraps_message || is_result(node)
}

/// A response that ran out of tokens may be well-formed and still lack its last calls.
fn reject_truncation(source: Source<'_>, node: &Node<'_>) -> Result<()> {
    let is_cut = |entry: &&Entry<'_>| entry.node.string().is_some_and(|reason| spells_any(reason, CUT_SHORT));
    if let Some(done) = node
        .get("done")
        .filter(|done| done.boolean() == Some(false) && node.get("model").or(node.get("message")).is_some())
    {
        return Err(source.fault(done.span.start, "the output is cut short: `done` is false"));
    }
    match node.named(&["finish_reason", "stop_reason", "done_reason", "status"]).find(is_cut) {
        Some(Entry { key, node, .. }) => {
            let reason = cite(node.string().unwrap_or_default());
            Err(source.fault(node.span.start, format!("the output is cut short: {} is {reason}", cite(key))))
        }
        None => Ok(()),
    }
}

impl Reader<'_> {
    /// The name of the tool that `node` calls. Where it has several names, one that is known counts.
    fn tool_name<'n>(&self, node: &'n Node<'_>) -> Option<&'n str> {
        let names = || node.named(NAME_KEYS).filter_map(|entry| entry.node.string());
        let of_kind = |wanted: fn(Tool) -> bool| names().find(|name| wanted(Tool::named(name, self.options)));
        of_kind(|tool| tool == Tool::Shell)
            .or_else(|| of_kind(|tool| !matches!(tool, Tool::Unknown | Tool::Inert | Tool::FinalAnswer | Tool::GetEnv)))
            .or_else(|| node.string_at("tool"))
            .or_else(|| names().next())
    }

    /// Whether `node` is a call: by its API's marks, or by a tool's name beside arguments.
    pub fn is_call(&self, node: &Node<'_>) -> bool {
        if marked_call(node).is_some() {
            return true;
        }
        let has_command = || running_entries(node).next().is_some();
        let Some(arguments) = node.named(ARGUMENT_KEYS).next() else {
            return node.named(&["tool", "tool_name"]).any(|entry| entry.node.string().is_some()) && !has_command();
        };
        let Some(name) = self.tool_name(node) else { return false };
        let is_known = Tool::named(name, self.options) != Tool::Unknown;
        if has_command() {
            is_known && !arguments.node.is_list()
        } else {
            is_known || spells(&arguments.key, "arguments") || arguments.node.is_map()
        }
    }

    pub fn is_call_of_known_tool(&self, node: &Node<'_>) -> bool {
        let is_known = |name| Tool::named(name, self.options) != Tool::Unknown;
        marked_call(node).is_some() || (self.is_call(node) && self.tool_name(node).is_some_and(is_known))
    }

    /// A list of messages, or of the parts of one. Calls that have their results are read too: the results
    /// come from the party that is being checked.
    pub fn conversation(&mut self, source: Source<'_>, items: &[Node<'_>]) -> Result<Found> {
        let is_one_turn = items.iter().all(|item| item.get("role").is_none());
        let voice = if is_one_turn && items.iter().any(has_calls) { Voice::Aside } else { Voice::Model };
        for item in items {
            let is_inert = is_message(item) || item.get("text").is_some();
            if self.part(source, item, voice)? == Found::Nothing && !is_inert {
                return Err(source.fault(item.span.start, "this item is neither a message nor a tool call"));
            }
        }
        items.last().into_iter().for_each(|last| self.note_last_message(source, last));
        Ok(Found::Calls)
    }

    /// Reads one call or a list of them.
    pub fn calls(&mut self, source: Source<'_>, node: &Node<'_>) -> Result<()> {
        let calls = if node.is_list() { node.items() } else { std::slice::from_ref(node) };
        calls.iter().try_for_each(|call| self.call(source, call, &Scope::default()))
    }

    pub fn call(&mut self, source: Source<'_>, node: &Node<'_>, scope: &Scope) -> Result<()> {
        reject_truncation(source, node)?;
        let kind = node.string_at("type").unwrap_or_default();
        if let Some(operation) = node.get("operation").filter(|_| kind == "apply_patch_call") {
            return self.tool(source, "apply_patch", operation, node.span, scope);
        }
        // Codex's `exec` is given JavaScript.
        if kind == "custom_tool_call" && node.string_at("name") == Some("exec") {
            let name = "exec".to_owned();
            return self.push_label(StepKind::UnknownTool { name }, "exec", source.input_span(node.span));
        }
        let call = marked_call(node).unwrap_or(node);
        let arguments = source.only(call.named(ARGUMENT_KEYS))?;
        // As in `shell_call`. Whatever the call is named, a command in the open is checked.
        if arguments.is_none() && (kind.ends_with("shell_call") || running_entries(node).next().is_some()) {
            return self.tool(source, "shell", node, node.span, scope);
        }
        let rivals = running_entries(node).chain(node.named(ARGUMENT_KEYS)).chain(node.named(CALL_KEYS));
        let is_call_itself =
            |entry: &&Entry<'_>| entry.node.span == call.span || Some(entry.key_span) == arguments.map(|a| a.key_span);
        if let Some(arguments) = arguments {
            source.only(std::iter::once(arguments).chain(rivals.filter(|entry| !is_call_itself(entry))))?;
        }
        let name = match self.tool_name(call) {
            Some(name) => name,
            None if kind.ends_with("_call") && !spells_any(kind, CALL_TYPES) => kind,
            None => return Err(source.fault(call.span.start, "this tool call has no `name`")),
        };
        self.tool(source, name, arguments.map_or(call, |entry| &entry.node), node.span, scope)?;
        if node.get("method").is_some() {
            self.end_turn();
        }
        Ok(())
    }

    /// Reads the calls and text under the keys of a response, a message or a part of one.
    pub fn message(&mut self, source: Source<'_>, node: &Node<'_>, voice: Voice) -> Result<Found> {
        let mut voice = voice;
        if let Some(role) = node.get("role") {
            self.end_turn();
            let Some(speaker) = self.speaker(source, node, role) else {
                return node.named(CALL_KEYS).try_for_each(|e| self.calls(source, &e.node)).map(|()| Found::Calls);
            };
            voice = if speaker == Voice::Model && voice == Voice::Aside { voice } else { speaker };
        } else if is_result(node) {
            self.note_result(source.input_span(node.span));
            return Ok(Found::Calls);
        }
        let is_reasoning = node.get("thought").is_some_and(|flag| flag.boolean() == Some(true))
            || node.string_at("type").is_some_and(|kind| kind.starts_with("reasoning"));
        if voice == Voice::Model && (is_reasoning || has_calls(node)) {
            voice = Voice::Aside;
        }
        let first = self.plan.steps.len();
        let mut found = if is_message(node) { Found::Calls } else { Found::Nothing };
        for Entry { key, node: value, .. } in node.entries().iter().filter(|entry| !entry.node.is_null()) {
            let inner = if spells_any(key, CALL_KEYS) {
                self.calls(source, value).map(|()| Found::Calls)?
            } else if spells_any(key, ALTERNATIVE_KEYS) {
                self.alternatives(source, value)?
            } else if spells_any(key, REASONING_KEYS) && voice != Voice::Other {
                self.part(source, value, Voice::Aside)?
            } else if spells_any(key, PART_KEYS) {
                let is_prompt = spells(key, "input") && value.string().is_some();
                self.part(source, value, if is_prompt { Voice::Other } else { voice })?
            } else {
                Found::Nothing
            };
            found = if inner == Found::Nothing { found } else { Found::Calls };
        }
        if self.plan.steps.len() > first {
            reject_truncation(source, node)?;
        }
        Ok(found)
    }

    /// Each choice is read as a plan of its own, since any of them may be the one that runs.
    fn alternatives(&mut self, source: Source<'_>, list: &Node<'_>) -> Result<Found> {
        let mut found = Found::Nothing;
        for choice in list.items().iter().filter(|choice| choice.is_map()) {
            self.end_turn();
            self.starts_afresh = !self.plan.steps.is_empty();
            if self.object(source, choice, Voice::Model)? != Found::Nothing {
                reject_truncation(source, choice)?;
                found = Found::Calls;
            }
        }
        Ok(found)
    }

    fn part(&mut self, source: Source<'_>, node: &Node<'_>, voice: Voice) -> Result<Found> {
        if node.is_map() {
            return self.object(source, node, voice);
        }
        if node.string().is_some() && voice != Voice::Other {
            return source.inside(node, |text| {
                if voice == Voice::Model {
                    return self.message_text(text);
                }
                let end = self.tagged_calls_in(text, text.whole(), text.text.len())?;
                Ok(if end > 0 { Found::Calls } else { Found::Nothing })
            });
        }
        let mut tally = Tally(Found::Nothing);
        for item in node.items() {
            // A list of strings is not a reply: reading only those that look like commands would accept it in part.
            let is_fragment = item.string().is_some() && voice == Voice::Model;
            let found = self.part(source, item, if is_fragment { Voice::Aside } else { voice })?;
            tally.add(source, item.span.start, if found == Found::Commands { Found::Calls } else { found })?;
        }
        node.items().last().into_iter().for_each(|last| self.note_last_message(source, last));
        Ok(tally.0)
    }
}
