//! Bytes to a plan, and a repaired plan back to the same format.

mod contract;
mod data;
mod encoding;
mod error;
mod json;
mod plan;
mod prose;
mod reader;
mod slot;
mod steps;
mod substitute;
mod value;
mod yaml;

use clap::ValueEnum;
pub use contract::CONTRACT_FIELDS;
pub use error::{InputError, MAX_INPUT_BYTES, MAX_NESTING, MAX_STEPS};
pub use plan::*;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::span::{Edit, Span};

/// How to read an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InputFormat {
    /// By file extension, then by content
    Auto,
    /// A JSON plan, or tool calls in an API's JSON
    Json,
    /// A YAML plan
    Yaml,
    /// A shell script
    #[value(alias = "script", alias = "sh")]
    #[serde(alias = "script", alias = "sh")]
    Shell,
    /// Raw model output
    Model,
    /// A Markdown doc
    #[value(alias = "md")]
    #[serde(alias = "md")]
    Markdown,
    /// A reStructuredText doc
    Rst,
    /// A plain-text doc
    #[value(alias = "txt")]
    #[serde(alias = "txt")]
    Text,
}

/// An input that was read.
#[derive(Debug)]
pub struct Input {
    /// Decoded, without a byte-order mark, and with its own line ends.
    pub text: String,
    pub plan: Plan,
    mark: encoding::Mark,
}

impl Input {
    /// Reads a file or stdin. `path` is used for its extension alone.
    pub fn read(bytes: &[u8], path: &str, settings: &Settings) -> Result<Self, InputError> {
        let (text, mark) = encoding::decode(bytes)?;
        let options = reader::Options::from(settings);
        let mut reader = reader::Reader::new(&options, false);
        let source = reader::Source::new(&text);
        // SCAFFOLD: the other formats follow.
        let read = source.only_json(source.whole()).and_then(|node| match reader.document(source, &node)? {
            data::Found::Nothing => Err(error::Fault::unrelated(0, "no commands were found")),
            _ => Ok(()),
        });
        read.map_err(|fault| fault.placed_in(&text))?;
        Ok(Self { plan: reader.plan, text, mark })
    }

    /// Reads the `input` of a `batch` request: any JSON plan, or a JSON string of raw text.
    pub fn read_request(json_text: &str, settings: &Settings) -> Result<Self, InputError> {
        Self::read(json_text.as_bytes(), "", settings)
    }

    /// One step for each command, as `--command` and the hooks give them. The text is the commands, a line each.
    pub fn from_commands(commands: &[impl AsRef<str>]) -> Self {
        let mut text = String::new();
        let mut plan = Plan::default();
        for command in commands {
            let map = TextMap::starting_at(text.len());
            plan.steps.push(Step { text: command.as_ref().to_owned(), map, ..Step::default() });
            text.push_str(command.as_ref());
            text.push('\n');
        }
        Self { text, plan, mark: encoding::Mark::default() }
    }

    /// The edits of `text` that turn its steps into `revisions`, ascending, in the input's own format.
    pub fn edits(&self, revisions: &[Revision]) -> Result<Vec<Edit>, InputError> {
        unimplemented!("SCAFFOLD")
    }

    /// `text` with `edits` made, in the input's own encoding.
    pub fn rewritten(&self, edits: &[Edit]) -> Vec<u8> {
        unimplemented!("SCAFFOLD")
    }
}
