//! Bytes to a plan, and a repaired plan back to the same format.

mod build;
mod data;
mod detect;
mod doc;
mod encoding;
mod error;
mod output;
mod ownership;
mod reader;
mod region;
mod script;
#[cfg(test)]
mod tests;
mod write;

pub use build::{Site, Unit};
use detect::Dialect;
pub use detect::opens_like_yaml;
use doc::Doc;
use encoding::Mark;
pub use error::{InputError, MAX_INPUT_BYTES};
pub use ownership::{Claim, claim};
use reader::Options;
use region::Region;

pub use self::data::contract::CONTRACT_FIELDS;
pub use self::data::node::spells_any;
pub use self::doc::write::changes;
pub use self::output::mapped::{HOST_KEYS, is_remote_tool};
pub use self::output::patch::patched_files;
pub use self::write::slot::{line_before, line_end};
use crate::model::{BuildFile, Edit, InputFormat, Plan, PlanKind, Recall, Revision, Settings, Span, Step, TextMap};

impl InputFormat {
    /// The format that the name of `path` shows, or `Auto`.
    pub fn of_path(path: &str) -> Self {
        match detect::format_of_extension(path) {
            Self::Auto => ownership::build_format(path).unwrap_or(Self::Auto),
            format => format,
        }
    }

    /// The format that a linted file is read in, unless the settings name one.
    pub fn of_file(path: &str, text: &str) -> Self {
        match Self::of_path(path) {
            Self::Yaml if ownership::is_workflow(path, text) => Self::Workflow,
            format => format,
        }
    }

    pub fn build_file(self) -> Option<BuildFile> {
        match self {
            Self::Dockerfile => Some(BuildFile::Dockerfile),
            Self::Workflow => Some(BuildFile::Workflow),
            Self::Makefile => Some(BuildFile::Makefile),
            Self::Justfile => Some(BuildFile::Justfile),
            _ => None,
        }
    }

    /// `None` for a doc or a build file.
    fn dialect(self) -> Option<Dialect> {
        match self {
            Self::Auto => Some(Dialect::ByContent),
            Self::Json => Some(Dialect::Json),
            Self::Yaml => Some(Dialect::Yaml),
            Self::Shell => Some(Dialect::Script),
            Self::Model => Some(Dialect::Model),
            Self::Markdown | Self::Rst | Self::Text => None,
            Self::Dockerfile | Self::Workflow | Self::Makefile | Self::Justfile => None,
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
    Units(Vec<Unit>),
}

impl Input {
    /// Reads a file or stdin. `path` is used for its name alone.
    pub fn read(bytes: &[u8], path: &str, settings: &Settings) -> Result<Self, InputError> {
        let (text, mark) = encoding::decode(bytes)?;
        let format = match (settings.input_format, InputFormat::of_path(path)) {
            (Some(format), _) if format != InputFormat::Auto => format,
            (_, named) if settings.guarding && named.dialect().is_none() => InputFormat::Auto,
            (_, named) if settings.guarding => named,
            _ => InputFormat::of_file(path, &text),
        };
        Self::from_text(text, mark, format, settings, &Recall::default(), path)
    }

    /// Reads another version of a build file.
    pub fn of_build_file(text: String, file: BuildFile) -> Result<Self, InputError> {
        let (plan, units) = build::read(&text, file).map_err(|fault| fault.placed_in(&text))?;
        Ok(Self { text, plan, mark: Mark::default(), layout: Layout::Units(units) })
    }

    /// A plan with no text, such as one unit of a build file. Its places are those of the file.
    pub fn of_plan(plan: Plan) -> Self {
        Self { text: String::new(), plan, mark: Mark::default(), layout: Layout::Commands }
    }

    /// The stages, jobs or recipes of a build file.
    pub fn units(&self) -> Option<&[Unit]> {
        match &self.layout {
            Layout::Units(units) => Some(units),
            _ => None,
        }
    }

    /// Reads one value or tool call of a stream.
    pub fn read_piece(text: &str, settings: &Settings, recall: &Recall) -> Result<Self, InputError> {
        encoding::check_text(text)?;
        let format = settings.input_format.unwrap_or(InputFormat::Auto);
        Self::from_text(text.to_owned(), Mark::default(), format, settings, recall, "")
    }

    /// Reads the `input` of a `batch` request: any JSON plan, or a JSON string of raw text.
    pub fn read_request(json_text: &str, settings: &Settings, recall: &Recall) -> Result<Self, InputError> {
        let format = settings.input_format.unwrap_or(InputFormat::Auto);
        if !json_text.trim_start().starts_with('"') {
            encoding::check_text(json_text)?;
            return Self::from_text(json_text.to_owned(), Mark::default(), InputFormat::Json, settings, recall, "");
        }
        let mut text: String =
            serde_json::from_str(json_text).map_err(|error| InputError::new(format!("invalid JSON: {error}")))?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        encoding::check_text(&text)?;
        Self::from_text(text, Mark::default(), format, settings, recall, "")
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
        path: &str,
    ) -> Result<Self, InputError> {
        if let Some(file) = format.build_file().filter(|_| !settings.guarding) {
            return Ok(Self { mark, ..Self::of_build_file(text, file)? });
        }
        let (mut plan, layout) = match format.dialect() {
            Some(dialect) => {
                let options = Options { recall: recall.clone(), ..settings.into() };
                let region = Region { range: Span::new(0, text.len()), dialect, options };
                (region.read(&text)?, Layout::Plan(region))
            }
            None if settings.guarding => {
                return Err(InputError::new(
                    "a guard never reads its input as a doc or a build file; choose another `--input-format`",
                ));
            }
            None => {
                let doc = Doc::new(format, settings, ownership::instructs_agent(path));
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
            Layout::Units(_) => Err(InputError::new("a build file is repaired unit by unit")),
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
