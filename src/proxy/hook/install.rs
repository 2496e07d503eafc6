//! Adds planlint to a host's hook settings, and takes it out. The rest of the text is left as it was.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};
use serde_json::Value;

use super::payload::DELEGATION;
use super::{AFTER_CALLS, Agent, plugin};

/// Follows the hook's command. A crash or a missing program would otherwise let the agent's command run.
const OR_BLOCK: &str = " || { echo 'planlint: the command was not checked, so it is blocked' >&2; exit 2; }";
const TIME_LIMIT: &str = "--time-limit=";
const TIMEOUT_SECONDS: u32 = 10;
const PARSE_OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A hook of planlint's that a settings file holds.
#[derive(Debug)]
pub struct Installed {
    pub event: String,
    pub command: String,
    /// The pattern of tools that it is called for.
    pub matcher: Option<String>,
    /// The command's words, if it is planlint and nothing else.
    pub words: Option<Vec<String>>,
    pub blocks_on_crash: bool,
    /// All of its own keys.
    pub settings: Value,
    /// The number of its entry under the event, and its own number in that entry.
    pub position: (usize, usize),
    node: CstObject,
    /// The entry that lists it under a matcher, on the hosts that have such entries.
    group: Option<CstObject>,
}

impl Installed {
    /// Adds the `wanted` tools to a matcher that lists tools by name and serves no other hook.
    fn widen(&self, wanted: &str) {
        let holder = self.group.as_ref().unwrap_or(&self.node);
        let is_alone = holder.array_value("hooks").is_none_or(|hooks| hooks.elements().len() == 1);
        let (Some(matcher), Some(key)) =
            (self.matcher.as_deref().filter(|it| is_alone && is_list(it)), holder.get("matcher"))
        else {
            return;
        };
        let missing: Vec<&str> = wanted.split('|').filter(|tool| !tool.is_empty() && self.misses(tool)).collect();
        if !missing.is_empty() {
            key.set_value(format!("{matcher}|{}", missing.join("|")).into());
        }
    }

    /// Only a list of plain names is judged. Each host has its own dialect for anything more.
    pub fn misses(&self, tool: &str) -> bool {
        self.matcher.as_deref().is_some_and(|matcher| is_list(matcher) && !matcher.split('|').any(|name| name == tool))
    }

    /// Whether it is called before a tool runs.
    pub fn guards(&self) -> bool {
        matches!(self.event.as_str(), "PreToolUse" | "preToolUse" | "BeforeTool" | "beforeShellExecution")
    }
}

/// JSON that may hold comments. Empty text is `null`.
pub fn read_json(text: &str) -> Option<Value> {
    Some(CstRootNode::parse(text, &PARSE_OPTIONS).ok()?.to_serde_value().unwrap_or_default())
}

/// A host's settings file.
pub struct HookFile {
    agent: Agent,
    root: CstRootNode,
    top: CstObject,
}

impl HookFile {
    pub fn parse(agent: Agent, text: &str) -> Result<Self, String> {
        let text = if agent == Agent::OpenCode { &plugin::settings_of(text)? } else { text };
        let root = CstRootNode::parse(text, &PARSE_OPTIONS).map_err(|error| error.to_string())?;
        let top = root.object_value_or_create().ok_or("it is not a JSON object")?;
        // Hosts read the last of two equal keys, and an edit would go to the first.
        for object in [Some(top.clone()), top.object_value("hooks")].into_iter().flatten() {
            let mut keys: Vec<_> = object.properties().iter().filter_map(|key| key.decoded_name()).collect();
            keys.sort();
            if let Some([key, _]) = keys.windows(2).find(|pair| pair.first() == pair.last()) {
                return Err(format!("it has the key {key:?} twice"));
            }
        }
        Ok(Self { agent, root, top })
    }

    pub fn text(&self) -> String {
        let json = self.root.to_string();
        if self.agent == Agent::OpenCode { plugin::with_settings(&json) } else { json }
    }

    /// Whether the file holds nothing but what `install` needed around its hook.
    pub fn is_bare(&self) -> bool {
        self.text().split_whitespace().collect::<String>() == "{\"version\":1}"
    }

    /// Whether the file tells the host to run no hooks at all.
    pub fn disables_hooks(&self) -> bool {
        flag(&self.top, "disableAllHooks") == Some(true)
            || self.top.object_value("hooksConfig").is_some_and(|config| flag(&config, "enabled") == Some(false))
    }

    pub fn installed(&self) -> Vec<Installed> {
        let mut found = Vec::new();
        for event in self.top.object_value("hooks").iter().flat_map(CstObject::properties) {
            let name = event.decoded_name().unwrap_or_default();
            let objects = |list: Option<CstArray>| {
                list.into_iter()
                    .flat_map(|list| list.elements())
                    .enumerate()
                    .filter_map(|(index, node)| Some((index, node.as_object()?)))
            };
            for (number, entry) in objects(event.array_value()) {
                let Some(hooks) = entry.array_value("hooks") else {
                    found.extend(self.recognize(&name, (number, 0), entry, None));
                    continue;
                };
                let hooks = objects(Some(hooks));
                found.extend(
                    hooks.filter_map(|(index, hook)| self.recognize(&name, (number, index), hook, Some(entry.clone()))),
                );
            }
        }
        found
    }

    fn recognize(
        &self,
        event: &str,
        position: (usize, usize),
        node: CstObject,
        group: Option<CstObject>,
    ) -> Option<Installed> {
        let command = string(&node, "command").or_else(|| string(&node, "bash"))?;
        let call = command.strip_suffix(OR_BLOCK).or_else(|| command.strip_suffix(" || exit 2"));
        let words = shell_words::split(call.unwrap_or(&command)).ok()?;
        let (program, arguments) = words.split_first()?;
        let serves_host = arguments.windows(2).any(|pair| pair == ["hook", self.agent.name()]);
        if Path::new(program).file_name()? != "planlint" || !serves_host {
            return None;
        }
        let is_plain = !call.unwrap_or(&command).contains([';', '&', '|', '$', '`', '<', '>', '(', '\n']);
        Some(Installed {
            event: event.to_owned(),
            matcher: string(group.as_ref().unwrap_or(&node), "matcher"),
            words: (is_plain || call.is_some_and(|call| call == shell_words::join(&words))).then_some(words),
            blocks_on_crash: call.is_some() || flag(&node, "failClosed") == Some(true) || self.agent == Agent::Copilot,
            settings: node.to_serde_value().unwrap_or_default(),
            position,
            command,
            node,
            group,
        })
    }

    /// A hook that is already there stays in its place, and keeps its options unless there are new `options`.
    pub fn install(&self, program: &str, options: &[String]) -> Result<(), String> {
        if matches!(self.agent, Agent::Cursor | Agent::Copilot) && self.top.get("version").is_none() {
            self.top.insert(0, "version", json!(1));
        }
        let installed = self.installed();
        let kept = installed.iter().find_map(|hook| hook.words.as_ref()?.get(1..)).filter(|_| options.is_empty());
        let fresh = [&["hook".to_owned(), self.agent.name().to_owned()], options].concat();
        let given = kept.unwrap_or(&fresh).iter().map(String::as_str).filter(|word| *word != AFTER_CALLS);
        // Cursor's event after a command does not say how that ended.
        let words = [program].into_iter().chain(given).chain((self.agent != Agent::Cursor).then_some(AFTER_CALLS));
        let command = shell_words::join(words) + OR_BLOCK;

        for hook in installed.iter().filter(|hook| hook.words.is_some() && hook.command != command) {
            if let Some(key) = hook.node.get("command").or_else(|| hook.node.get("bash")) {
                key.set_value(command.as_str().into());
            }
        }
        let hooks = self.top.object_value_or_create("hooks").ok_or("its `hooks` is not an object")?;
        for (event, matcher) in events(self.agent) {
            for hook in installed.iter().filter(|hook| hook.event == event) {
                hook.widen(&matcher);
            }
            if !installed.iter().any(|hook| hook.event == event) {
                let list = hooks.array_value_or_create(event).ok_or_else(|| format!("its `{event}` is not a list"))?;
                list.append(entry(self.agent, &matcher, &command));
            }
        }
        Ok(())
    }

    /// Has the host wait for so many seconds, and tells the hook of it. `None` goes back to the usual limit.
    pub fn set_time_limit(&self, limit: Option<u32>) {
        for hook in self.installed() {
            let Some(words) = &hook.words else { continue };
            let kept: Vec<String> = words.iter().filter(|word| !word.starts_with(TIME_LIMIT)).cloned().collect();
            if limit.is_none() && kept.len() == words.len() {
                continue;
            }
            let command =
                shell_words::join(kept.into_iter().chain(limit.map(|limit| format!("{TIME_LIMIT}{limit}")))) + OR_BLOCK;
            hook.node
                .get("command")
                .or_else(|| hook.node.get("bash"))
                .into_iter()
                .for_each(|key| key.set_value(command.as_str().into()));
            let seconds = limit.unwrap_or(TIMEOUT_SECONDS);
            let (name, value) = match self.agent {
                Agent::Gemini => ("timeout", seconds.saturating_mul(1000)),
                Agent::Copilot => ("timeoutSec", seconds),
                _ => ("timeout", seconds),
            };
            match hook.node.get(name) {
                Some(key) => key.set_value(json!(value)),
                None => drop(hook.node.append(name, json!(value))),
            }
        }
    }

    /// Also removes each container that held nothing but planlint's hook.
    pub fn uninstall(&self) {
        for hook in self.installed() {
            hook.node.remove();
            let is_empty = |object: &CstObject, key| object.array_value(key).is_some_and(|l| l.elements().is_empty());
            if let Some(group) = hook.group.filter(|group| is_empty(group, "hooks")) {
                group.remove();
            }
            let Some(hooks) = self.top.object_value("hooks") else { continue };
            if let Some(event) = hooks.get(&hook.event).filter(|_| is_empty(&hooks, &hook.event)) {
                event.remove();
            }
            if let Some(key) = self.top.get("hooks").filter(|_| hooks.properties().is_empty()) {
                key.remove();
            }
        }
    }
}

fn is_list(matcher: &str) -> bool {
    !matcher.is_empty() && matcher.chars().all(|letter| letter.is_alphanumeric() || "_|".contains(letter))
}

/// Each event, with the tools that it is wanted for.
pub fn events(agent: Agent) -> Vec<(&'static str, String)> {
    let gemini = format!("run_shell_command|{DELEGATION}");
    let (before, shell, after): (_, _, &[_]) = match agent {
        Agent::Claude => ("PreToolUse", "Bash|Monitor", &["PostToolUse", "PostToolUseFailure"]),
        Agent::Codex => ("PreToolUse", "Bash", &["PostToolUse"]),
        Agent::Gemini => ("BeforeTool", gemini.as_str(), &["AfterTool"]),
        Agent::Copilot => ("preToolUse", "bash", &["postToolUse"]),
        Agent::OpenCode => ("PreToolUse", "bash", &["PostToolUse"]),
        Agent::Cursor => {
            return vec![("beforeShellExecution", String::new()), ("preToolUse", agent.file_tools().to_owned())];
        }
    };
    let after = after.iter().map(|event| (*event, shell.to_owned()));
    [(before, format!("{shell}|{}", agent.file_tools()))].into_iter().chain(after).collect()
}

fn entry(agent: Agent, matcher: &str, command: &str) -> CstInputValue {
    let (seconds, milliseconds) = (TIMEOUT_SECONDS, TIMEOUT_SECONDS * 1000);
    match agent {
        Agent::Claude | Agent::Codex => {
            json!({"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": seconds}]})
        }
        Agent::Gemini => json!({
            "matcher": matcher,
            "hooks": [{"name": "planlint", "type": "command", "command": command, "timeout": milliseconds}]
        }),
        Agent::OpenCode => json!({"matcher": matcher, "command": command, "timeout": seconds}),
        Agent::Cursor if matcher.is_empty() => json!({"command": command, "timeout": seconds, "failClosed": true}),
        Agent::Cursor => json!({"matcher": matcher, "command": command, "timeout": seconds, "failClosed": true}),
        Agent::Copilot => json!({"type": "command", "matcher": matcher, "bash": command, "timeoutSec": seconds}),
    }
}

fn string(object: &CstObject, key: &str) -> Option<String> {
    object.get(key)?.value()?.as_string_lit()?.decoded_value().ok()
}

fn flag(object: &CstObject, key: &str) -> Option<bool> {
    Some(object.get(key)?.value()?.as_boolean_lit()?.value())
}
