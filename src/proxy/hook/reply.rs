//! An answer, in each host's own words.

use serde_json::{Map, Value};

use super::Agent;

#[derive(Debug, Default)]
pub struct Reply {
    pub decision: Decision,
    /// The tool's input with the command repaired.
    pub input: Option<Map<String, Value>>,
    /// What the model should know about a command that is not denied.
    pub note: Option<String>,
}

#[derive(Debug, Default)]
pub enum Decision {
    /// Leaves the decision to the host and the user's own settings.
    #[default]
    NoObjection,
    /// Skips the host's prompt.
    Grant,
    /// With the reason, for the user.
    Ask(String),
    /// With the reason, for the model.
    Deny(String),
}

impl Reply {
    pub fn deny(reason: String) -> Self {
        Self { decision: Decision::Deny(reason), ..Self::default() }
    }

    /// What to print, which may be nothing.
    pub fn render(self, agent: Agent) -> Option<Value> {
        let (decision, reason) = match self.decision {
            Decision::NoObjection => (None, None),
            Decision::Grant => (Some(Value::from("allow")), Some(Value::from("planlint: it only reads the project"))),
            Decision::Ask(reason) => (Some(Value::from("ask")), Some(Value::from(reason))),
            Decision::Deny(reason) => (Some(Value::from("deny")), Some(Value::from(reason))),
        };
        let (input, note) = (self.input.map(Value::Object), self.note.map(Value::from));
        match agent {
            Agent::Claude | Agent::Codex => {
                // Codex takes a rewrite only with `allow`, which there does not skip its own approval.
                let decision = decision.or_else(|| (agent == Agent::Codex && input.is_some()).then(|| "allow".into()));
                let fields = [
                    ("permissionDecision", decision),
                    ("permissionDecisionReason", reason),
                    ("updatedInput", input),
                    ("additionalContext", note),
                ];
                object([("hookSpecificOutput", for_event("PreToolUse", fields))])
            }
            Agent::Gemini => {
                let rewrite = for_event("BeforeTool", [("tool_input", input)]);
                let fields = [
                    ("decision", decision),
                    ("reason", reason),
                    ("systemMessage", note),
                    ("hookSpecificOutput", rewrite),
                ];
                object(fields).or_else(|| Some(Map::new().into()))
            }
            Agent::OpenCode => object([("decision", decision), ("reason", reason), ("args", input), ("note", note)])
                .or_else(|| Some(Map::new().into())),
            // Cursor needs a permission in every answer.
            Agent::Cursor => object([
                ("permission", decision.or_else(|| Some("allow".into()))),
                ("user_message", reason.clone()),
                ("agent_message", note.or(reason)),
                ("updated_input", input),
            ]),
            Agent::Copilot => object([
                ("permissionDecision", decision),
                ("permissionDecisionReason", reason),
                ("modifiedArgs", input),
                ("additionalContext", note),
            ]),
        }
    }
}

/// Gemini CLI's answer to `AfterTool`, which adds `note` to the tool's result.
pub fn after_tool(note: Option<String>) -> Value {
    let output = for_event("AfterTool", [("additionalContext", note.map(Value::from))]);
    object([("hookSpecificOutput", output)]).unwrap_or_else(|| Map::new().into())
}

fn for_event<const N: usize>(event: &str, fields: [(&str, Option<Value>); N]) -> Option<Value> {
    fields.iter().find(|(_, value)| value.is_some())?;
    object([("hookEventName", Some(event.into()))].into_iter().chain(fields))
}

/// An object of the fields that have a value, if any has.
fn object<'a>(fields: impl IntoIterator<Item = (&'a str, Option<Value>)>) -> Option<Value> {
    let mut fields = fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).peekable();
    fields.peek()?;
    Some(Value::Object(fields.collect()))
}
