//! What a host sends to its hook, and what that host can do with the answer.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Agent;
use crate::model::Executor;

/// The fields of all five hosts. Their protocols grow often, so unknown fields are ignored.
#[derive(Debug, Deserialize)]
struct Fields {
    hook_event_name: Option<String>,
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    #[serde(alias = "toolArgs")]
    tool_input: Option<Value>,
    session_id: Option<String>,
    #[serde(rename = "sessionId")]
    copilot_session_id: Option<String>,
    conversation_id: Option<String>,
    /// Set in a subagent of Claude Code.
    agent_id: Option<String>,
    cwd: Option<String>,
    workspace_roots: Option<Vec<String>>,
    permission_mode: Option<String>,
    cursor_version: Option<Value>,
    /// Cursor's `beforeShellExecution` has no tool.
    command: Option<Value>,
}

#[derive(Debug)]
pub enum Event {
    /// A shell command is about to run.
    Before(Box<ToolCall>),
    /// Gemini CLI ran a tool in this conversation, and can pass a note to the model with the result.
    After(Conversation),
    /// Nothing that planlint judges.
    Other,
}

#[derive(Debug)]
pub struct Conversation {
    pub id: String,
    /// Empty for the main agent.
    pub subagent: String,
}

#[derive(Debug)]
pub struct ToolCall {
    pub command: String,
    /// The tool's whole input, since a rewrite replaces all of it.
    pub input: Map<String, Value>,
    pub conversation: Option<Conversation>,
    /// The conversation's directory.
    pub directory: Option<String>,
    /// A directory for this call alone.
    pub own_directory: Option<String>,
    pub background: bool,
    pub executor: Executor,
    pub can_ask: bool,
    pub can_rewrite: bool,
}

impl Event {
    pub fn read(agent: Agent, bytes: &[u8]) -> Result<Self, String> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        // serde would also take an array for a struct.
        if bytes.trim_ascii_start().first() != Some(&b'{') {
            return Err("the hook's input is not a JSON object".to_owned());
        }
        let fields: Fields = serde_json::from_slice(bytes).map_err(|error| format!("the hook's input: {error}"))?;
        // Cursor also runs the hooks in Claude Code's settings.
        let cursor = agent == Agent::Cursor || fields.cursor_version.is_some();
        let subagent = fields.agent_id.unwrap_or_default();
        let keeps_directory = agent == Agent::Claude && !cursor && subagent.is_empty();
        let ids = [fields.conversation_id, fields.session_id, fields.copilot_session_id];
        let conversation = ids.into_iter().flatten().find(|id| !id.is_empty()).map(|id| Conversation { id, subagent });

        let event = fields.hook_event_name.as_deref();
        let shell_event = event == Some("beforeShellExecution") || (cursor && fields.tool_name.is_none());
        match event {
            None | Some("PreToolUse" | "preToolUse" | "BeforeTool" | "beforeShellExecution") => {}
            Some("AfterTool") => return Ok(conversation.map_or(Self::Other, Self::After)),
            Some(_) => return Ok(Self::Other),
        }
        let (input, monitor) = if shell_event {
            (fields.command.into_iter().map(|command| ("command".to_owned(), command)).collect(), false)
        } else {
            match fields.tool_name.as_deref().ok_or("the hook's input names no tool")? {
                "Bash" | "bash" | "Shell" | "shell" | "shell_command" | "run_shell_command" => {
                    (tool_input(fields.tool_input)?, false)
                }
                "Monitor" => (tool_input(fields.tool_input)?, true),
                _ => return Ok(Self::Other),
            }
        };
        let command = match input.get("command") {
            Some(Value::String(command)) => command.clone(),
            None if monitor => return Ok(Self::Other),
            _ => return Err("the tool's input has no `command` string".to_owned()),
        };

        let text = |key: &str| input.get(key).and_then(Value::as_str).filter(|text| !text.is_empty());
        let flag = |key: &str| input.get(key) == Some(&Value::Bool(true));
        let unattended = matches!(fields.permission_mode.as_deref(), Some("dontAsk" | "bypassPermissions"));
        let directories = fields.cwd.into_iter().chain(fields.workspace_roots.into_iter().flatten());
        Ok(Self::Before(Box::new(ToolCall {
            command,
            conversation,
            directory: { directories }.find(|directory| !directory.is_empty()),
            own_directory: ["dir_path", "directory", "working_directory", "workdir", "cwd"]
                .into_iter()
                .find_map(text)
                .map(str::to_owned),
            background: monitor
                || ["run_in_background", "is_background", "detach"].into_iter().any(flag)
                || matches!(text("mode"), Some("async" | "background")),
            executor: if keeps_directory { Executor::Cwd } else { Executor::Stateless },
            can_ask: match agent {
                _ if cursor => shell_event && agent == Agent::Cursor,
                Agent::Claude | Agent::Copilot => !unattended,
                // Codex runs the command on `ask`. In Gemini CLI, `ask` would replace a denial by the user's policy.
                Agent::Codex | Agent::Gemini | Agent::Cursor => false,
            },
            can_rewrite: !shell_event,
            input,
        })))
    }
}

/// Copilot sends the input as a string that holds JSON.
fn tool_input(input: Option<Value>) -> Result<Map<String, Value>, String> {
    match input {
        Some(Value::Object(input)) => Ok(input),
        Some(Value::String(json)) => serde_json::from_str(&json).map_err(|error| format!("the tool's input: {error}")),
        _ => Err("the tool's input is not an object".to_owned()),
    }
}
