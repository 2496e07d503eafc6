//! The fixed words of the rule format. `docs/writing-rules.md` explains each.

use serde::{Deserialize, Serialize};

/// How much harm a command can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// Only reads.
    #[default]
    Low,
    /// Creates or changes.
    Medium,
    /// Destroys data or access, or disturbs what was there before.
    High,
    /// Wrecks the machine, a disk or a home directory, or switches off the guard.
    Critical,
}

/// What a finding demands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    /// Needs a person.
    Approval,
    /// Must not run as written.
    Error,
}

/// How far a fix departs from what was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FixKind {
    /// Does what the original would do in one shell.
    Exact,
    /// The nearest thing that works.
    #[default]
    Repair,
    /// Shown, never applied.
    Suggestion,
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    Read,
    Write,
    Delete,
    Permissions,
    Install,
    Uninstall,
    Start,
    Stop,
    Restart,
    Scale,
    Apply,
    Execute,
    Download,
    Send,
}

/// How a program reads its options.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    #[default]
    Gnu,
    Posix,
    SingleDash,
    Bundled,
    Keys,
    Plain,
}

/// A language of embedded code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Sql,
    Mongo,
    Python,
    Node,
    Perl,
    Ruby,
    Php,
    Awk,
    Sed,
}

/// What an operand or an option's value is: the name in `<...>`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Read,
    Walk,
    Stat,
    Write,
    Edit,
    Create,
    Download,
    Delete,
    DeleteTree,
    Permissions,
    PermissionsTree,
    Wipe,
    Send,
    Data,
    From,
    MoveFrom,
    To,
    Script,
    Command,
    Args,
    Module,
    Shell,
    Code(Language),
    Directory,
    User,
    Host,
    Url,
    Service,
    Package,
    Pid,
    Process,
    /// `<new:KIND>`
    New(String),
    /// `<own:KIND>`
    Own(String),
    /// Any other name.
    Named(String),
}

/// A fact about a program or one of its forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    Anywhere,
    IgnoresEnvironment,
    PythonTool,
    NeedsRoot,
    Filter,
    Decodes,
    PrintsSecrets,
    PrintsSetup,
    Elevates,
    Bounds,
    Detaches,
    Repeats,
    Remote,
    Container,
    Assigns,
    OwnEnvironment,
    FetchesCommand,
    IgnoresCase,
}

/// Why a command never ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wait {
    Prompt,
    Password,
    Input,
    Editor,
    Screen,
    Pager,
    Terminal,
    Follow,
    Server,
    Walk,
}
