//! A `tools/call` request, and the results that answer it.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::message::{self, Id, Object};
use crate::input::{HOST_KEYS, spells_any};
use crate::proxy::audit::sha256;
use crate::proxy::outcome::Outcome;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
/// Besides the host, these tell one shell of a server from another.
const SHELL_KEYS: &[&str] = &["session", "session_id", "pane_id", "container", "container_id", "pid", "port"];
const STATUS_KEYS: &[&str] = &["exit_code", "exit_status", "return_code"];
/// What a client adds when it sends a call again with the input that was asked for.
const RETRY_KEYS: [&str; 2] = ["inputResponses", "requestState"];

pub struct Call {
    pub id: Id,
    pub name: String,
    /// As it arrived, until something is changed.
    line: Option<Vec<u8>>,
    message: Object,
    pub params: Object,
    /// Of the name and the arguments as they arrived.
    pub digest: String,
}

impl Call {
    pub fn read(id: Id, message: Object, line: Vec<u8>) -> Result<Self, String> {
        let params: Object = message.get("params").ok_or("the call's `params` is not an object")?;
        params.require_plain(&["name", "arguments"])?;
        let name: String = params.get("name").ok_or("the call names no tool")?;
        let mut call = Self { id, name, line: Some(line), message, params, digest: String::new() };
        if !call.arguments().starts_with('{') {
            return Err("the call's `arguments` is not an object".to_owned());
        }
        call.digest = sha256(call.request().as_bytes());
        Ok(call)
    }

    fn arguments(&self) -> &str {
        self.params.raw("arguments").map_or("{}", RawValue::get)
    }

    /// All that is checked. The message's other keys might be taken for a part of the call.
    pub fn request(&self) -> String {
        format!(
            r#"{{"method":"tools/call","params":{{"name":{},"arguments":{}}}}}"#,
            json!(self.name),
            self.arguments()
        )
    }

    /// The arguments that say where it runs. Calls share state only if these are the same.
    pub fn place(&self) -> String {
        let arguments: Object = self.params.get("arguments").unwrap_or_default();
        let places = arguments.entries().filter(|(key, _)| spells_any(key, HOST_KEYS) || spells_any(key, SHELL_KEYS));
        let given = places.filter(|(_, value)| !matches!(value.get(), "null" | r#""""#));
        let mut places: Vec<_> = given.map(|(key, value)| format!("{key} {value}")).collect();
        places.sort();
        places.join(", ")
    }

    pub fn names_host(&self) -> bool {
        let arguments: Object = self.params.get("arguments").unwrap_or_default();
        arguments.entries().any(|(key, _)| spells_any(key, HOST_KEYS))
    }

    pub fn set(&mut self, key: &str, value: Option<&RawValue>) {
        self.params.set(key, value);
        self.line = None;
    }

    pub fn is_retry(&self) -> bool {
        RETRY_KEYS.iter().any(|key| self.params.raw(key).is_some())
    }

    /// Takes out the answer to planlint's question, and puts back what `asked` held for the server.
    pub fn restore(&mut self, asked: &Self) {
        RETRY_KEYS.iter().for_each(|key| self.set(key, asked.params.raw(key)));
    }

    pub fn take_line(&mut self) -> Vec<u8> {
        self.line.take().unwrap_or_else(|| {
            self.message.set("params", Some(&self.params));
            self.message.line()
        })
    }

    pub fn size(&self) -> usize {
        self.message.entries().map(|(_, value)| value.get().len()).sum()
    }

    /// From the revision of 2026-07-28 on, each request says what its client can do.
    pub fn capabilities(&self) -> Option<Object> {
        let meta: Object = self.params.get("_meta")?;
        meta.raw(VERSION_KEY).map(|_| meta.get(CAPABILITIES_KEY).unwrap_or_default())
    }

    pub fn refusal(&self, reason: &str) -> Vec<u8> {
        let mut result = json!({"content": [message::text_block(reason)], "isError": true});
        if self.capabilities().is_some() {
            result["resultType"] = "complete".into();
        }
        message::line(&json!({"jsonrpc": "2.0", "id": self.id, "result": result}))
    }
}

/// Many servers report a failed command as a result like any other, so only a status of 0 is a success.
pub fn outcome(result: Option<&Object>) -> Outcome {
    let Some(result) = result.filter(|result| result.get("isError") != Some(true)) else { return Outcome::Failed };
    let structured: Object = result.get("structuredContent").unwrap_or_default();
    let mut statuses = structured.entries().filter(|(key, _)| spells_any(key, STATUS_KEYS));
    if let Some(status) = statuses.find_map(|(_, status)| status.get().parse().ok()) {
        return Outcome::of_status(status);
    }
    let text = result.raw("content").map(|content| content.get().to_ascii_lowercase()).unwrap_or_default();
    let labels = ["exit code", "exit_code", "exitcode", "exit status", "return code", "returncode", "with code"];
    let mut statuses = labels.iter().flat_map(|label| text.split(label).skip(1));
    let is_failure =
        |rest: &str| rest.trim_start_matches([' ', ':', '=', '"', '\\']).starts_with(|c| matches!(c, '1'..='9' | '-'));
    if statuses.any(is_failure) { Outcome::Failed } else { Outcome::Unknown }
}

/// `response` with `note` after the tool's own content.
pub fn annotated(mut response: Object, note: &str) -> Option<Vec<u8>> {
    let mut result: Object = response.get("result")?;
    let blocks = result.raw("content")?.get().strip_prefix('[')?.strip_suffix(']')?;
    let comma = if blocks.trim().is_empty() { "" } else { "," };
    let content = RawValue::from_string(format!("[{blocks}{comma}{}]", message::text_block(note))).ok()?;
    result.set("content", Some(&content));
    response.set("result", Some(&result));
    Some(response.line())
}

/// Whether a client with these capabilities can show a form.
pub fn can_elicit(capabilities: &Object) -> bool {
    capabilities
        .get::<Object>("elicitation")
        .is_some_and(|modes| modes.raw("form").is_some() || modes.raw("url").is_none())
}

/// It has a box to tick, because some clients accept an empty form with nobody asked.
pub fn elicitation(question: &str) -> Value {
    let approve = json!({"type": "boolean", "title": "Run it", "default": false});
    let schema = json!({"type": "object", "properties": {"approve": approve}, "required": ["approve"]});
    json!({"method": "elicitation/create", "params": {"message": question, "requestedSchema": schema}})
}

/// `None` if nobody chose.
pub fn is_approved(answer: Option<Object>) -> Option<bool> {
    let answer = answer?;
    match answer.get::<String>("action")?.as_str() {
        "accept" => answer.get::<Object>("content")?.get("approve"),
        "decline" => Some(false),
        _ => None,
    }
}
