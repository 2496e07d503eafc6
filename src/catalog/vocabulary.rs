//! The fixed words of the rule format. `docs/writing-rules.md` explains each.

use serde::{Deserialize, Serialize};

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

/// A list that a program's entry gives in full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Complete {
    Options,
    Subcommands,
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
    DeleteEmpty,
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
    PrintsCredentials,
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
    PrintsInput,
    PrintsWord,
    PrintsTemporaryPath,
    PrintsDrops,
    PrintsCronTable,
    PrintsProgramPath,
    PrintsBaseName,
    PrintsParent,
    PrintsRealPath,
    PrintsListing,
    PrintsMatchingFiles,
    PrintsPids,
    PrintsPortOwners,
    PrintsContainerId,
    PrintsEnvironment,
    PrintsAnswers,
    PrintsProse,
    ReadsToEnd,
    StopsEarly,
    Editor,
    Pager,
    LocalPaths,
    Unpacks,
    MakesBlankFile,
    KeepsInput,
    ChangesRoot,
    ProjectScript,
    UsesProject,
    Builds,
    AddsRepository,
    ControlsServices,
    ReloadsItself,
    ReadsActivation,
    RunsPerInput,
    OwnTerminal,
    Types,
    Removes,
    DiscardsChanges,
    DiscardsStaged,
    DiscardsUntracked,
    DiscardsIgnored,
    ChangesCheckout,
    StagesAll,
    Commits,
    SavesChanges,
    SavesUntracked,
    RunsPackageScript,
    RunsMakefile,
    RunsJustfile,
    ExpandsAliases,
    DefinesTask,
    NewContainer,
    NameEndsOptions,
    ShowsInput,
    ConfirmsLoss,
    LoadsDump,
    RunsEachScript,
    Activates,
    Deactivates,
    OpensEnvironment,
    ChangesShell,
    OnlyFunction,
    TakesMessage,
    BsdSpelling,
    AsksToOverwrite,
    RenamesInput,
    InstallsIntoProject,
    MatchesCommandLines,
}

impl Trait {
    pub(super) fn bit(self) -> u128 {
        1 << self as u32
    }
}

/// What a program installs, when it is a package manager.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Packages {
    Debian,
    Rpm,
    Alpine,
    Suse,
    Arch,
    /// For the whole system, from a source of which planlint has no list.
    System,
    Python,
    Node,
}

/// The language of the files that a program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Runs {
    Shell,
    Code(Language),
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
    Flood,
    Server,
    Walk,
}

impl Role {
    /// The role written `<name>`. A name without a meaning of its own is `Named`.
    pub fn from_name(name: &str) -> Self {
        match name {
            "read" => Self::Read,
            "walk" => Self::Walk,
            "stat" => Self::Stat,
            "write" => Self::Write,
            "edit" => Self::Edit,
            "create" => Self::Create,
            "download" => Self::Download,
            "delete" => Self::Delete,
            "delete-tree" => Self::DeleteTree,
            "delete-empty" => Self::DeleteEmpty,
            "permissions" => Self::Permissions,
            "permissions-tree" => Self::PermissionsTree,
            "wipe" => Self::Wipe,
            "send" => Self::Send,
            "data" => Self::Data,
            "from" => Self::From,
            "move-from" => Self::MoveFrom,
            "to" => Self::To,
            "script" => Self::Script,
            "command" => Self::Command,
            "args" => Self::Args,
            "module" => Self::Module,
            "shell" => Self::Shell,
            "sql" => Self::Code(Language::Sql),
            "mongo" => Self::Code(Language::Mongo),
            "python" => Self::Code(Language::Python),
            "node" => Self::Code(Language::Node),
            "perl" => Self::Code(Language::Perl),
            "ruby" => Self::Code(Language::Ruby),
            "php" => Self::Code(Language::Php),
            "awk" => Self::Code(Language::Awk),
            "sed" => Self::Code(Language::Sed),
            "directory" => Self::Directory,
            "user" => Self::User,
            "host" => Self::Host,
            "url" => Self::Url,
            "service" => Self::Service,
            "package" => Self::Package,
            "pid" => Self::Pid,
            "process" => Self::Process,
            _ => match name.split_once(':') {
                Some(("new", kind)) if !kind.is_empty() => Self::New(kind.to_owned()),
                Some(("own", kind)) if !kind.is_empty() => Self::Own(kind.to_owned()),
                _ => Self::Named(name.to_owned()),
            },
        }
    }

    /// Whether `<role>...` takes the raw rest of the arguments, options included.
    pub(super) fn takes_rest(&self) -> bool {
        matches!(self, Self::Command | Self::Args | Self::Shell)
    }

    /// Whether the role still holds in a dry run.
    pub(super) fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Read | Self::Walk | Self::Stat | Self::Directory | Self::User | Self::Host | Self::Named(_)
        )
    }
}
