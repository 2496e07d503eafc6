//! What a host sends to its hook.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::Agent;
use super::transcript::Transcript;
use crate::input::patched_files;
use crate::proxy::outcome::Outcome;

const SHELL_TOOLS: [&str; 7] = ["Bash", "bash", "Shell", "shell", "shell_command", "run_shell_command", "Monitor"];
/// Gemini CLI's tool that starts a subagent.
pub const DELEGATION: &str = "invoke_agent";

type Input = Map<String, Value>;

/// The fields of all hosts. Their protocols grow often, so unknown fields are ignored.
#[derive(Debug, Deserialize)]
struct Fields {
    hook_event_name: Option<String>,
    #[serde(alias = "toolName")]
    tool_name: Option<String>,
    #[serde(alias = "toolArgs")]
    tool_input: Option<Value>,
    #[serde(alias = "toolResult")]
    tool_response: Option<Value>,
    error: Option<Value>,
    tool_use_id: Option<String>,
    transcript_path: Option<String>,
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
    permissions: Option<Value>,
    /// Cursor's `beforeShellExecution` has no tool.
    command: Option<Value>,
}

#[derive(Debug)]
pub struct Payload {
    /// Who really calls. Cursor and Copilot CLI also run the hooks in Claude Code's settings.
    pub host: Agent,
    /// How the call ended, if this is the event after it.
    pub outcome: Option<Outcome>,
    pub tool: Tool,
    /// The tool's whole input, since a rewrite replaces all of it.
    pub input: Map<String, Value>,
    /// The host's name for the call, if it has one.
    pub id: Option<String>,
    pub conversation: Option<Conversation>,
    pub directory: Option<String>,
    /// The host's record of the conversation, which is as old as that.
    pub transcript_path: Option<String>,
    pub permission_mode: Option<String>,
    /// The user's own rules, from OpenCode's plug-in.
    pub permissions: Vec<Value>,
    /// The arguments as the model gave them, where the host passes on only a part.
    pub arguments: Option<Value>,
    pub can_rewrite: bool,
    /// The tool always runs its command in the background.
    is_monitor: bool,
}

#[derive(Debug)]
pub enum Tool {
    Shell(String),
    /// Each path, and whether the file is removed.
    Files(Vec<(String, bool)>),
    Delegation,
}

#[derive(Debug)]
pub struct Conversation {
    pub id: String,
    /// Empty for the main agent.
    pub subagent: String,
}

impl Payload {
    /// `None` for an event or a tool that planlint does not judge.
    pub fn read(agent: Agent, bytes: &[u8]) -> Result<Option<Self>, String> {
        let bytes = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes);
        // serde would also take an array for a struct.
        if bytes.trim_ascii_start().first() != Some(&b'{') {
            return Err("the hook's input is not a JSON object; `planlint doctor` tests the hook".to_owned());
        }
        let fields: Fields = serde_json::from_slice(bytes).map_err(|error| format!("the hook's input: {error}"))?;
        let is_set = |name| std::env::var_os(name).is_some();
        let host = match agent {
            _ if fields.cursor_version.is_some() => Agent::Cursor,
            Agent::Claude if is_set("COPILOT_CLI") && !is_set("CLAUDECODE") => Agent::Copilot,
            _ => agent,
        };
        let transcript = fields.transcript_path.as_deref().zip(fields.tool_use_id.as_deref());
        let transcript = transcript.filter(|_| host == Agent::Codex).map(|(path, call)| Transcript { path, call });
        let event = fields.hook_event_name.as_deref();
        let outcome = match (event, &fields.tool_response) {
            (Some("PostToolUseFailure"), _) => Some(Outcome::Failed),
            (None, None) if fields.error.is_some() => Some(Outcome::Failed),
            (Some("PostToolUse" | "AfterTool"), response) | (None, response @ Some(_)) => {
                Some(outcome(host, response.as_ref().unwrap_or(&Value::Null), transcript.as_ref()))
            }
            (None | Some("PreToolUse" | "preToolUse" | "BeforeTool" | "beforeShellExecution"), _) => None,
            (Some(_), _) => return Ok(None),
        };
        let is_shell_event =
            event == Some("beforeShellExecution") || (host == Agent::Cursor && fields.tool_name.is_none());
        let (name, input) = match is_shell_event {
            true => ("Shell", fields.command.map(|command| Value::from_iter([("command", command)]))),
            false => (fields.tool_name.as_deref().ok_or("the hook's input names no tool")?, fields.tool_input),
        };
        let Some((tool, input)) = tool(name, input)? else { return Ok(None) };
        let subagent = fields.agent_id.unwrap_or_default();
        let ids = [fields.conversation_id, fields.session_id, fields.copilot_session_id];
        let mut directories = fields.cwd.into_iter().chain(fields.workspace_roots.into_iter().flatten());
        Ok(Some(Self {
            host,
            arguments: transcript.filter(|_| outcome.is_none()).and_then(|transcript| transcript.arguments()),
            outcome,
            tool,
            input,
            id: fields.tool_use_id,
            conversation: ids.into_iter().flatten().find(|id| !id.is_empty()).map(|id| Conversation { id, subagent }),
            directory: directories.find(|directory| !directory.is_empty()),
            transcript_path: fields.transcript_path,
            permission_mode: fields.permission_mode,
            permissions: fields
                .permissions
                .filter(|_| host == Agent::OpenCode)
                .and_then(|it| serde_json::from_value(it).ok())
                .unwrap_or_default(),
            can_rewrite: !is_shell_event,
            is_monitor: name == "Monitor",
        }))
    }

    /// A directory for this call alone.
    pub fn own_directory(&self) -> Option<&str> {
        ["dir_path", "directory", "working_directory", "workdir", "cwd"]
            .into_iter()
            .find_map(|key| text(&self.input, key))
    }

    pub fn is_in_background(&self) -> bool {
        let flag = |key: &str| self.input.get(key) == Some(&Value::Bool(true));
        ["run_in_background", "is_background", "detach"].into_iter().any(flag)
            || self.is_monitor
            || matches!(text(&self.input, "mode"), Some("async" | "background"))
    }
}

fn text<'a>(input: &'a Map<String, Value>, key: &str) -> Option<&'a str> {
    input.get(key).and_then(Value::as_str).filter(|text| !text.is_empty())
}

fn tool(name: &str, input: Option<Value>) -> Result<Option<(Tool, Input)>, String> {
    let is_file_tool = Agent::ALL.iter().any(|agent| agent.file_tools().split('|').any(|known| known == name));
    if !SHELL_TOOLS.contains(&name) && !is_file_tool && name != DELEGATION {
        return Ok(None);
    }
    let input = match input {
        Some(Value::Object(input)) => input,
        Some(Value::String(patch)) if patch.trim_start().starts_with("***") => {
            Map::from_iter([("input".into(), patch.into())])
        }
        // Older releases of Copilot CLI send a string that holds JSON.
        Some(Value::String(json)) => {
            serde_json::from_str(&json).map_err(|error| format!("the tool's input: {error}"))?
        }
        _ => return Err("the tool's input is not an object".to_owned()),
    };
    let tool = match input.get("command") {
        _ if name == DELEGATION => Tool::Delegation,
        Some(action) if is_file_tool && action == "view" => return Ok(None),
        _ if is_file_tool => {
            let named = ["file_path", "filePath", "path", "notebook_path", "target_file"]
                .into_iter()
                .filter_map(|key| text(&input, key));
            let patches = ["command", "input", "patch", "patchText"]
                .into_iter()
                .filter_map(|key| patched_files(text(&input, key)?));
            let files = named.map(|path| (path, name == "Delete")).chain(patches.flatten());
            let files: Vec<_> = files.map(|(path, is_removed)| (path.to_owned(), is_removed)).collect();
            if files.is_empty() {
                return Err(format!("the input of the tool `{name}` names no file"));
            }
            Tool::Files(files)
        }
        Some(Value::String(command)) => Tool::Shell(command.clone()),
        None if name == "Monitor" => return Ok(None),
        _ => return Err("the tool's input has no `command` string; send the command under that key".to_owned()),
    };
    Ok(Some((tool, input)))
}

/// A command's own output stands in the same text, so what is in doubt is never taken for a success.
fn outcome(host: Agent, response: &Value, transcript: Option<&Transcript<'_>>) -> Outcome {
    let has = |key: &str| !matches!(response[key], Value::Null | Value::Bool(false));
    let last_lines = |key: &str| response[key].as_str().unwrap_or_default().lines().rev();
    match host {
        Agent::Claude if !response.is_object() || has("backgroundTaskId") || has("interrupted") => Outcome::Unknown,
        // It counts such a status as that of `grep` with no match as a success.
        Agent::Claude if has("returnCodeInterpretation") => Outcome::Failed,
        Agent::Claude => Outcome::Succeeded,
        Agent::Codex => transcript.and_then(Transcript::exit_status).map_or(Outcome::Unknown, Outcome::of_status),
        Agent::Gemini => {
            let says = |label: &str| last_lines("llmContent").take(6).find(|line| line.starts_with(label));
            let is_failure = |line: &str| !line.ends_with(": 0") && !line.ends_with("(none)");
            if has("error") || ["Exit Code: ", "Signal: "].into_iter().filter_map(says).any(is_failure) {
                Outcome::Failed
            } else {
                says("Process Group PGID: ").map_or(Outcome::Unknown, |_| Outcome::Succeeded)
            }
        }
        Agent::Copilot if response["resultType"].as_str().is_some_and(|kind| kind != "success") => Outcome::Failed,
        Agent::Copilot => {
            let status = last_lines("textResultForLlm")
                .next()
                .and_then(|line| line.strip_suffix('>')?.rsplit_once("exit code "));
            status.and_then(|(_, status)| status.parse().ok()).map_or(Outcome::Unknown, Outcome::of_status)
        }
        Agent::OpenCode => response["exit"].as_i64().map_or(Outcome::Unknown, Outcome::of_status),
        Agent::Cursor => Outcome::Unknown,
    }
}
