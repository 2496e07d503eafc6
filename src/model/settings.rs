//! The settings of one check.

use std::path::PathBuf;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

/// What runs the steps, and so what survives from one to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Executor {
    /// A new shell for each step: only files survive
    Stateless,
    /// Like stateless, but a step that is exactly `cd DIR` lasts, and there is a terminal
    Aoss,
    /// Files and the working directory survive
    Cwd,
    /// One shell, with nobody at it
    Persistent,
    /// One shell, with a person at the terminal
    Human,
}

/// The shell that reads each step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shell {
    #[default]
    Bash,
    Sh,
}

/// Which risks need approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Policy {
    /// High risk asks
    #[default]
    Default,
    /// Anything that does more than read asks
    Production,
    /// Anything that is not proved only to read is denied
    ReadOnly,
}

/// Which fixes are applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Fixes {
    /// No fix
    None,
    /// Fixes that do what the original would do in one shell
    Exact,
    /// Also the nearest thing that works, where the original fails or never ends
    #[default]
    Repair,
}

/// The distribution that a plan runs on, parsed from text such as `ubuntu:24.04` or `alpine`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub(crate) distribution: Distribution,
    /// `None` means a current release.
    pub(crate) version: Option<String>,
    /// What was found on the machine itself.
    pub(crate) facts: Option<std::sync::Arc<super::Facts>>,
    /// The absolute path of the file that the facts were read from.
    pub(crate) file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Debian,
    Ubuntu,
    Fedora,
    /// RHEL, CentOS, Rocky, Alma, Oracle and Amazon Linux
    RedHat,
    Alpine,
    Suse,
    Arch,
}

/// How a team treats one rule's findings, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Warning,
    Approval,
    Error,
}

/// Lets through what a rule would stop.
#[derive(Clone, Debug)]
pub struct Exception {
    /// A rule id, or every rule when `None`.
    pub rule: Option<String>,
    /// A glob, with `*` only, over the words of the call joined by spaces; every call when `None`.
    pub command: Option<String>,
    /// One of these must hold, if there are any.
    pub when: Vec<super::Condition>,
    pub reason: String,
    /// The date that it ran out, if it has. Loading decides this, because checking reads no clock.
    pub expired: Option<String>,
}

/// How to check. Start from `Settings::default()` and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// `None` picks the default for the kind of input.
    pub executor: Option<Executor>,
    pub shell: Shell,
    pub policy: Policy,
    pub target: Option<Target>,
    pub fixes: Fixes,
    /// Demands the output contract of every input.
    pub require_contract: bool,
    pub(crate) input_format: Option<InputFormat>,
    /// `None` is `Error` for a file that was named, and `Warning` for one that was found.
    pub(crate) build_files: Option<super::BuildFiles>,
    /// Nothing in the input may loosen the check, so it is never read as a doc.
    pub(crate) guarding: bool,
    pub(crate) rule_files: Vec<RuleFile>,
    /// Levels by rule id, in which `*` is a wildcard. The strictest match wins.
    pub(crate) levels: Vec<(String, Level)>,
    /// Like `levels`, from a source that may only tighten: they apply only where they are stricter.
    pub(crate) minimum_levels: Vec<(String, Level)>,
    /// Path globs, absolute or from `~` or the working directory, that no step may change unasked.
    pub(crate) protected_paths: Vec<String>,
    /// Path globs whose content may be deleted like temporary files.
    pub(crate) scratch_paths: Vec<String>,
    /// Paths of the settings, rule files, log and state in force, which no step may change.
    pub(crate) own_paths: Vec<String>,
    pub(crate) exceptions: Vec<Exception>,
    /// More names of tools that run shell.
    pub(crate) shell_tools: Vec<String>,
    /// The `[[tool]]` tables. Of two for one name, the later counts.
    pub(crate) tools: Vec<super::ToolMapping>,
    /// Each call goes back to its own tool, so the command of a remote one can be repaired like any other.
    pub(crate) relays_calls: bool,
    pub(crate) one_call_per_turn: bool,
    pub(crate) gate: super::Gate,
}

/// A user's rule file, or the `[[program]]` and `[[rule]]` tables of a settings file.
#[derive(Clone, Debug)]
pub struct RuleFile {
    pub path: PathBuf,
    pub text: String,
    /// The text is a settings file, so other top-level keys are not mistakes.
    pub inside_settings: bool,
    /// From a source that may only tighten: its programs are ignored, and so are its fixes.
    pub tighten_only: bool,
}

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
    /// A Dockerfile or Containerfile
    Dockerfile,
    /// A GitHub Actions workflow or composite action
    Workflow,
    /// A Makefile
    Makefile,
    /// A justfile
    Justfile,
}

/// The mildest finding that fails a check, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
}
