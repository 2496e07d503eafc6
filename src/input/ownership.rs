//! Which of a repository's files are planlint's to read. Most JSON and YAML is some other tool's.

use std::path::Path;

use super::data::json::{self, Strings};
use super::data::node::Node;
use super::data::steps::{command_entries, list_entries, running_entries};
use super::data::yaml;
use super::output::marks::opens_like_json;
use super::output::prose;
use super::{build, encoding};
use crate::catalog::lists::files;
use crate::model::{InputFormat, Span};

/// Keys that only a model's tool calls have.
const CALL_KEYS: [&str; 4] = ["\"tool_calls\"", "\"tool_use\"", "\"function_call\"", "<tool_call>"];

/// How sure it is that a file is planlint's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    /// By its name, as `deploy.plan.json` is.
    Named,
    /// By its shape or its kind. One that turns out to hold no commands, or is not text, is still someone else's.
    Likely,
    /// Only if it reads as a plan that has a command.
    IfPlan,
    /// It could be read as a plan if it were named, but nothing says that it is one.
    Unclaimed(&'static str),
    /// It is of a kind that planlint does not read.
    Foreign(&'static str),
}

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

fn is_in(path: &str, folders: &[&str]) -> bool {
    path.rsplit('/').skip(1).any(|folder| folders.contains(&folder))
}

/// The build file that `path` names.
pub fn build_format(path: &str) -> Option<InputFormat> {
    let (written, name) = (path.rsplit('/').next()?, name_of(path));
    let extension = name.rsplit('.').next()?;
    let is_variant = |kind: &&str| written.strip_prefix(kind).is_some_and(|rest| rest.starts_with(['.', '-', '_']));
    match extension {
        "dockerfile" | "containerfile" => Some(InputFormat::Dockerfile),
        "makefile" | "gnumakefile" | "mk" => Some(InputFormat::Makefile),
        "justfile" | "just" => Some(InputFormat::Justfile),
        _ if files::NOT_DOCKERFILES.contains(&extension) => None,
        _ => ["Dockerfile", "Containerfile"].iter().any(is_variant).then_some(InputFormat::Dockerfile),
    }
}

pub fn is_workflow(path: &str, text: &str) -> bool {
    Path::new(path).parent().is_some_and(|folder| folder.ends_with(".github/workflows")) || build::is_workflow(text)
}

pub fn instructs_agent(path: &str) -> bool {
    let name = name_of(path);
    files::AGENT_INSTRUCTIONS.contains(&name.as_str())
        || files::AGENT_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || is_in(path, files::AGENT_FOLDERS)
}

/// `bytes` is empty for a file that could not be read.
pub fn claim(path: &str, bytes: &[u8]) -> Claim {
    let (name, text) = (name_of(path), encoding::decode(bytes).map(|(text, _)| text).unwrap_or_default());
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    match InputFormat::of_path(path) {
        InputFormat::Json
            if stem.ends_with("plan") && files::FOREIGN_PLAN_KEYS.iter().any(|key| has_key(&text, key)) =>
        {
            Claim::Foreign("another tool's plan")
        }
        InputFormat::Json | InputFormat::Yaml if stem.ends_with(".plan") => Claim::Named,
        InputFormat::Shell if files::GENERATED_SCRIPTS.contains(&name.as_str()) => {
            Claim::Unclaimed("a generated script")
        }
        InputFormat::Yaml if is_workflow(path, &text) => Claim::Likely,
        InputFormat::Json | InputFormat::Yaml
            if files::FOREIGN_DATA.contains(&stem) || is_in(path, files::FOREIGN_FOLDERS) =>
        {
            Claim::Foreign("another tool's settings")
        }
        InputFormat::Yaml if text.contains("hosts:") && is_playbook(&text) => Claim::Foreign("an Ansible playbook"),
        format @ (InputFormat::Json | InputFormat::Yaml) => {
            let may_be_plan = stem == "plan" || text.contains("plan");
            match may_be_plan.then(|| first_value(&text, format)).flatten() {
                Some(value) if holds_plan(&value) => Claim::Likely,
                // A template is not well-formed either.
                None if stem == "plan" && !text.contains("{{") && !text.contains("{%") => Claim::Likely,
                _ if format == InputFormat::Json
                    && (stem == "plan" || CALL_KEYS.iter().any(|key| text.contains(key))) =>
                {
                    Claim::IfPlan
                }
                _ => Claim::Unclaimed("data that is no plan by its name or its shape"),
            }
        }
        InputFormat::Text if stem.split(['-', '_', '.']).any(|word| files::FOREIGN_TEXTS.contains(&word)) => {
            Claim::Unclaimed("a list or code, and no doc")
        }
        InputFormat::Auto if text.starts_with("#!") => Claim::Likely,
        InputFormat::Auto => {
            let written = path.rsplit('/').next().unwrap_or(path);
            // As `Jenkinsfile` and `Vagrantfile` are.
            let is_tools = written.starts_with(char::is_uppercase) && written.ends_with("file");
            let is_loose = !extension.contains(char::is_alphabetic)
                || (stem.is_empty() && ["rc", "profile", "env"].iter().any(|ending| extension.ends_with(ending)))
                || stem == "tmp"
                || files::LOOSE_EXTENSIONS.contains(&extension);
            let is_data = opens_like_json(text.trim_start()) || text.trim_start().starts_with("<tool_call>");
            match !is_tools && (is_loose || is_data) {
                true => Claim::Unclaimed("its name does not say what it is"),
                false => Claim::Foreign("a kind of file that planlint does not read"),
            }
        }
        _ => Claim::Likely,
    }
}

/// Whether JSON has `key` at the top, and nothing there that runs.
fn has_key(text: &str, key: &str) -> bool {
    let is_data = |value: Node<'_>| value.get(key).is_some() && running_entries(&value).next().is_none();
    text.contains(key) && first_value(text, InputFormat::Json).is_some_and(is_data)
}

fn is_playbook(text: &str) -> bool {
    first_value(text, InputFormat::Yaml)
        .is_some_and(|plays| plays.items().iter().any(|play| play.get("hosts").is_some()))
}

fn first_value(text: &str, format: InputFormat) -> Option<Node<'_>> {
    let whole = Span::new(0, text.len());
    match format {
        InputFormat::Json => json::first_value(text, whole, Strings::Strict).ok(),
        _ => yaml::documents(text, whole).ok()?.into_iter().next(),
    }
}

/// Other tools have `steps`, `tasks` and `commands`. None has a `plan` of commands at the top.
fn holds_plan(value: &Node<'_>) -> bool {
    let is_run = |run: &Node<'_>| run.get("execution_history").is_some() && run.get("plan").is_some();
    // A list of things to do may have an item that opens with `make` or `install`.
    let is_sentence = |item: &Node<'_>| item.string().is_some_and(|text| !prose::line_is_command(text));
    let is_contract =
        |actions: &Node<'_>| actions.is_list() && (value.get("risk_level").is_some() || holds_command(actions));
    value.get("action_plan").is_some_and(is_contract)
        || value.get("plan").is_some_and(|plan| holds_command(plan) && !plan.items().iter().any(is_sentence))
        || value.items().iter().any(is_run)
}

fn holds_command(value: &Node<'_>) -> bool {
    // One word may be any name, as in a price list.
    value.string().is_some_and(|text| text.contains(' ') && prose::line_is_command(text))
        || command_entries(value).next().is_some()
        || value.items().iter().chain(list_entries(value).map(|entry| &entry.node)).any(holds_command)
}
