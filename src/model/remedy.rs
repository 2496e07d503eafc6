//! What a check proposes to do about a fault. `repair` writes it as shell.

use super::{Edit, Portable, Span, Value};

/// The variable in which the repair of a server or a job keeps the path of its log.
pub const LOG_VARIABLE: &str = "_log";

/// `call` is an index into the trace's calls, and a position is an index into that call's `argv`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Applies the `fix` table of a rule that the call matches. `keeps_input` spares the option that passes stdin on.
    ApplyRule {
        call: usize,
        rule: String,
        keeps_input: bool,
    },
    /// Puts other words at each of these positions. No words removes the argument.
    SetWords {
        call: usize,
        words: Vec<(usize, Vec<String>)>,
    },
    /// Gives the `for` loop around the call another list.
    SetLoopList {
        call: usize,
        list: Span,
        words: Vec<NewWord>,
    },
    AddWords {
        call: usize,
        after: usize,
        words: Vec<String>,
    },
    RemoveOption {
        call: usize,
        option: &'static str,
    },
    /// Runs the call through a wrapper such as `timeout 60`.
    Wrap {
        call: usize,
        words: Vec<String>,
    },
    /// Takes away the innermost wrapper of the call.
    Unwrap {
        call: usize,
    },
    /// Runs these commands in turn instead, each behind the call's own wrappers.
    ReplaceCall {
        call: usize,
        commands: Vec<Vec<NewWord>>,
    },
    DropCall {
        call: usize,
    },
    /// Drops the compound command at `span`, which holds the call.
    DropCommand {
        call: usize,
        span: Span,
    },
    /// Reads the script at this position into the step's own shell.
    Source {
        call: usize,
        script: usize,
    },
    /// Makes the call a `cd` to this path.
    ChangeDirectory {
        call: usize,
        path: Value,
    },
    /// Loads a tool's shell function first, with its loader from the catalogue.
    Load {
        call: usize,
        loader: String,
    },
    /// After the call, runs lines that the plan added to a start-up file.
    RunLines {
        call: usize,
        lines: String,
    },
    /// Runs these commands before the part of the step that holds the call, outside its pipes and substitutions.
    RunFirst {
        call: usize,
        commands: Vec<Vec<String>>,
    },
    MakeExecutable {
        call: usize,
    },
    /// Makes a virtual environment first. `switch` is where the `sudo` that it needs stands.
    MakeVenv {
        call: usize,
        name: &'static str,
        switch: Option<Span>,
        sees_system_packages: bool,
    },
    /// Calls the program by its path in `venv`. `is_outside` says that the path was named outside any `sudo`.
    CallFromVenv {
        call: usize,
        venv: Value,
        is_outside: bool,
    },
    /// Calls the program through the variable in which an activation left the environment's path.
    CallFromVariable {
        call: usize,
        variable: &'static str,
    },
    PutOnPath {
        call: usize,
        venv: Value,
    },
    /// Runs the call in the active conda environment or project, through that tool's own `run`.
    RunInEnvironment {
        call: usize,
    },
    /// Puts the text of an alias in place of its name.
    ExpandAlias {
        call: usize,
        text: Value,
    },
    /// Moves a server to the background.
    Background {
        call: usize,
    },
    /// Takes the step's output away from a job. `holder` is the call that keeps it open, and `main` the job's one
    /// command, if it has no other.
    DetachJob {
        job: usize,
        main: Option<usize>,
        holder: usize,
        serves: bool,
    },
    /// Keeps the shell from acting on the signs at these offsets of the call's source.
    Protect {
        call: usize,
        signs: Vec<usize>,
    },
    /// Makes the here-document that this redirect opens literal.
    QuoteDocument {
        call: usize,
        redirect: Span,
    },
    /// Makes one word of this text, which the shell has taken apart.
    QuoteText {
        call: usize,
        span: Span,
    },
    /// Has `echo` turn `\n` into a line break.
    InterpretEscapes {
        call: usize,
    },
    /// Has root open the file of this redirect. `call` is the command's `sudo`.
    WriteAsRoot {
        call: usize,
        redirect: Span,
        file: Span,
    },
    /// Puts a plain name in place of this part of a path.
    RenameFile {
        call: usize,
        span: Span,
        name: String,
    },
    /// Gives each statement its own option. The offsets are of the `;` between them, in the call's source.
    SplitStatements {
        call: usize,
        position: usize,
        ends: Vec<usize>,
    },
    /// First makes the folder that the argument at this position names.
    MakeFolder {
        call: usize,
        position: usize,
    },
    /// It depends on all the text of its step, so it waits until steps are joined.
    OnFinalText(Box<Remedy>),
    /// Puts the step in parentheses.
    Subshell,
    /// Puts the step in braces.
    Group,
    HandToBash,
    /// Spells a construct of bash as POSIX sh does.
    Portable(Portable),
    /// Corrects characters of the step that its author did not mean as shell, such as a fence or a curly quote.
    Retype(Vec<Edit>),
    /// Corrects a line of a file that the step writes out.
    CorrectLine(Edit),
    All(Vec<Remedy>),
    /// The first of them that can be written.
    FirstOf(Vec<Remedy>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NewWord {
    Value(String),
    /// A word of the call's own source, as it is written there.
    Written(Span),
}

impl Remedy {
    /// Whether it depends on where steps start and end, and so waits until lost state is carried.
    pub fn awaits_state(&self) -> bool {
        match self {
            Self::DetachJob { serves, .. } => !serves,
            Self::Subshell
            | Self::Group
            | Self::HandToBash
            | Self::Portable(_)
            | Self::CallFromVenv { .. }
            | Self::PutOnPath { .. }
            | Self::OnFinalText(_) => true,
            Self::All(remedies) => remedies.iter().any(Self::awaits_state),
            _ => false,
        }
    }

    /// The call that it changes, if it is about one.
    pub fn call(&self) -> Option<usize> {
        match self {
            Self::ApplyRule { call, .. }
            | Self::SetWords { call, .. }
            | Self::SetLoopList { call, .. }
            | Self::AddWords { call, .. }
            | Self::RemoveOption { call, .. }
            | Self::Wrap { call, .. }
            | Self::Unwrap { call }
            | Self::ReplaceCall { call, .. }
            | Self::DropCall { call }
            | Self::DropCommand { call, .. }
            | Self::Source { call, .. }
            | Self::ChangeDirectory { call, .. }
            | Self::Load { call, .. }
            | Self::RunLines { call, .. }
            | Self::RunFirst { call, .. }
            | Self::MakeExecutable { call }
            | Self::MakeVenv { call, .. }
            | Self::CallFromVenv { call, .. }
            | Self::CallFromVariable { call, .. }
            | Self::PutOnPath { call, .. }
            | Self::RunInEnvironment { call }
            | Self::ExpandAlias { call, .. }
            | Self::Protect { call, .. }
            | Self::QuoteDocument { call, .. }
            | Self::QuoteText { call, .. }
            | Self::InterpretEscapes { call }
            | Self::WriteAsRoot { call, .. }
            | Self::RenameFile { call, .. }
            | Self::SplitStatements { call, .. }
            | Self::MakeFolder { call, .. }
            | Self::Background { call } => Some(*call),
            _ => None,
        }
    }

    pub fn set_word(call: usize, position: usize, word: impl Into<String>) -> Self {
        Self::SetWords { call, words: vec![(position, vec![word.into()])] }
    }

    pub fn add_word(call: usize, after: usize, word: &str) -> Self {
        Self::AddWords { call, after, words: vec![word.to_owned()] }
    }

    /// `words` are parted by spaces.
    pub fn wrap(call: usize, words: &str) -> Self {
        Self::Wrap { call, words: words.split(' ').map(str::to_owned).collect() }
    }
}

impl NewWord {
    /// The words of `line`, which are parted by spaces.
    pub fn all(line: &str) -> Vec<Self> {
        line.split(' ').map(|word| Self::Value(word.to_owned())).collect()
    }
}
