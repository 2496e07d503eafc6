//! Bytes to a plan, and a repaired plan back to the same format.

mod data;
mod detect;
mod doc;
mod encoding;
mod error;
mod output;
mod reader;
mod region;
mod script;
#[cfg(test)]
mod tests;
mod write;

use detect::Dialect;
pub use detect::opens_like_yaml;
use doc::Doc;
use encoding::Mark;
pub use error::{InputError, MAX_INPUT_BYTES};
use reader::Options;
use region::Region;

pub use self::data::contract::CONTRACT_FIELDS;
pub use self::data::node::spells_any;
pub use self::output::mapped::{HOST_KEYS, is_remote_tool};
pub use self::output::patch::patched_files;
use crate::model::{Edit, InputFormat, Plan, PlanKind, Recall, Revision, Settings, Span, Step, TextMap};

impl InputFormat {
    /// The format that the extension of `path` names, or `Auto`.
    pub fn of_path(path: &str) -> Self {
        detect::format_of_extension(path)
    }

    /// `None` for a doc.
    fn dialect(self) -> Option<Dialect> {
        match self {
            Self::Auto => Some(Dialect::ByContent),
            Self::Json => Some(Dialect::Json),
            Self::Yaml => Some(Dialect::Yaml),
            Self::Shell => Some(Dialect::Script),
            Self::Model => Some(Dialect::Model),
            Self::Markdown | Self::Rst | Self::Text => None,
        }
    }
}

/// An input that was read.
#[derive(Debug)]
pub struct Input {
    /// Decoded, without a byte-order mark, and with its own line ends.
    pub text: String,
    pub plan: Plan,
    mark: Mark,
    layout: Layout,
}

/// What a write-back needs to know of how the steps were read.
#[derive(Debug)]
enum Layout {
    Commands,
    Plan(Region),
    Doc(Doc),
}

impl Input {
    /// Reads a file or stdin. `path` is used for its extension alone.
    pub fn read(bytes: &[u8], path: &str, settings: &Settings) -> Result<Self, InputError> {
        let (text, mark) = encoding::decode(bytes)?;
        let format = match (settings.input_format, InputFormat::of_path(path)) {
            (Some(format), _) if format != InputFormat::Auto => format,
            (_, named) if settings.guarding && named.dialect().is_none() => InputFormat::Auto,
            (_, named) => named,
        };
        Self::from_text(text, mark, format, settings, &Recall::default())
    }

    /// Reads one value or tool call of a stream.
    pub fn read_piece(text: &str, settings: &Settings, recall: &Recall) -> Result<Self, InputError> {
        encoding::check_text(text)?;
        let format = settings.input_format.unwrap_or(InputFormat::Auto);
        Self::from_text(text.to_owned(), Mark::default(), format, settings, recall)
    }

    /// Reads the `input` of a `batch` request: any JSON plan, or a JSON string of raw text.
    pub fn read_request(json_text: &str, settings: &Settings, recall: &Recall) -> Result<Self, InputError> {
        let format = settings.input_format.unwrap_or(InputFormat::Auto);
        if !json_text.trim_start().starts_with('"') {
            encoding::check_text(json_text)?;
            return Self::from_text(json_text.to_owned(), Mark::default(), InputFormat::Json, settings, recall);
        }
        let mut text: String =
            serde_json::from_str(json_text).map_err(|error| InputError::new(format!("invalid JSON: {error}")))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        encoding::check_text(&text)?;
        Self::from_text(text, Mark::default(), format, settings, recall)
    }

    /// Reads one call that is known to be JSON, and to be under no output contract.
    pub fn read_call(json_text: &str, settings: &Settings, recall: &Recall) -> Result<Self, InputError> {
        encoding::check_text(json_text)?;
        let options = Options { recall: recall.clone(), ..settings.into() };
        let region = Region { range: Span::new(0, json_text.len()), dialect: Dialect::Json, options };
        let plan = region.read(json_text)?;
        Ok(Self { text: json_text.to_owned(), plan, mark: Mark::default(), layout: Layout::Plan(region) })
    }

    fn from_text(
        text: String,
        mark: Mark,
        format: InputFormat,
        settings: &Settings,
        recall: &Recall,
    ) -> Result<Self, InputError> {
        let (mut plan, layout) = match format.dialect() {
            Some(dialect) => {
                let options = Options { recall: recall.clone(), ..settings.into() };
                let region = Region { range: Span::new(0, text.len()), dialect, options };
                (region.read(&text)?, Layout::Plan(region))
            }
            None if settings.guarding => {
                return Err(InputError::new("a guard never reads its input as a doc; choose another `--input-format`"));
            }
            None => {
                let doc = Doc::new(format, settings);
                (doc.read(&text)?, Layout::Doc(doc))
            }
        };
        if settings.require_contract && plan.kind != PlanKind::Doc {
            plan.require_contract();
        }
        Ok(Self { text, plan, mark, layout })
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
        Self { text, plan, mark: Mark::default(), layout: Layout::Commands }
    }

    /// The edits of `text` that turn its steps into `revisions`, ascending, in the input's own format.
    pub fn edits(&self, revisions: &[Revision]) -> Result<Vec<Edit>, InputError> {
        match &self.layout {
            Layout::Plan(region) => region.edits(&self.text, revisions),
            Layout::Doc(doc) => doc.edits(&self.text, revisions),
            Layout::Commands => {
                let lines: String = revisions.iter().flat_map(|revision| [revision.text.as_str(), "\n"]).collect();
                let lines = if lines.is_empty() { format!("{}\n", write::NO_OPERATION) } else { lines };
                Ok(vec![Edit::replace(Span::new(0, self.text.len()), lines)])
            }
        }
    }

    /// `output`, which is this input with or without its repairs, as a shell must get it. Shell that stands bare
    /// was checked without its CRLF line ends, and a shell would read those as part of the commands.
    pub fn for_a_shell(&self, output: &[u8]) -> Option<Vec<u8>> {
        let (text, _) = self.plan.has_bare_shell.then(|| encoding::decode(output))?.ok()?;
        Some(text.replace("\r\n", "\n").into_bytes())
    }

    /// `text` with `edits` made, in the input's own encoding.
    pub fn rewritten(&self, edits: &[Edit]) -> Vec<u8> {
        encoding::encode(write::apply(&self.text, edits), self.mark)
    }
}
