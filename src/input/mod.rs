//! Bytes to a plan, and a repaired plan back to the same format.

mod plan;

use clap::ValueEnum;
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
}

/// Why an input cannot be read or written back.
#[derive(Clone, Debug)]
pub struct InputError {
    /// The cause, without the place.
    pub message: String,
    /// Line and column, from 1, in characters.
    pub position: Option<(usize, usize)>,
    /// The input is well-formed data that is no plan, so a walk of a folder may skip it.
    pub unrelated: bool,
}

impl std::fmt::Display for InputError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.position {
            Some((line, column)) => write!(out, "line {line}, column {column}: {}", self.message),
            None => out.write_str(&self.message),
        }
    }
}

impl Input {
    /// Reads a file or stdin. `path` is used for its extension alone.
    pub fn read(bytes: &[u8], path: &str, settings: &Settings) -> Result<Self, InputError> {
        unimplemented!("SCAFFOLD")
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
        Self { text, plan }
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
