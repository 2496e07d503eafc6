//! What each program's options mean and what it does: `rules/*.toml`, and users' files like them.

mod vocabulary;

pub use vocabulary::*;

use crate::settings::RuleFile;

/// The built-in entries, and a user's on top. It is `Send + Sync`.
#[derive(Debug, Default)]
pub struct Catalog {}

/// A mistake in a rule file, at its place.
#[derive(Debug)]
pub struct RuleFileError {
    pub path: String,
    pub text: String,
    pub span: crate::span::Span,
    pub message: String,
}

#[derive(Debug)]
pub struct Program {
    pub name: String,
    pub variables: Vec<String>,
}

#[derive(Debug)]
pub struct Rule {
    pub id: String,
    pub why: String,
    pub safer: String,
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
    pub severity: Option<Severity>,
    pub waits: Option<Wait>,
    pub fix: Option<RuleFix>,
}

#[derive(Debug)]
pub struct RuleFix {
    pub kind: FixKind,
    pub add: Option<String>,
    pub add_first: Option<String>,
    pub append: Option<String>,
    pub remove: Vec<String>,
    pub rename: Option<String>,
    pub replace: Option<String>,
    pub env: Option<String>,
    pub unwrap: bool,
}

/// A piece of the arguments: `args[index][start..]`. Indexes count from the first argument after the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgRef {
    pub index: usize,
    pub start: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Capture<'c> {
    pub role: &'c Role,
    pub arg: ArgRef,
}

/// One option as it was given.
#[derive(Clone, Copy, Debug)]
pub struct GivenOption<'c> {
    /// Every spelling of a declared option; empty for one that is not declared.
    pub spellings: &'c [String],
    /// The argument that holds its name.
    pub index: usize,
    /// The range of its name in that argument, without dashes: one letter of a cluster, or a whole long name.
    pub name: crate::span::Span,
    pub value: Option<ArgRef>,
}

/// A call's arguments, as the catalogue understands them.
#[derive(Clone, Debug)]
pub struct Reading<'c> {
    pub program: &'c Program,
    /// Up to where a `<command>...` or `<args>...` starts.
    pub options: Vec<GivenOption<'c>>,
    /// Argument indexes, up to where a `<command>...` or `<args>...` starts.
    pub operands: Vec<usize>,
    /// From the form and from options with a role, in argument order; one for each word of a `<role>...`.
    pub captures: Vec<Capture<'c>>,
    /// The form's effects, or the program's when no form matched. `[Read]` for a dry run or a help request.
    pub effects: &'c [Effect],
    /// The form's own `risk`.
    pub risk: Option<Risk>,
    /// The role of a `.` that the form implies.
    pub implied: Option<&'c Role>,
    /// What standard input is, when it is code or is sent away.
    pub stdin: Option<&'c Role>,
    /// A dry run or a help request: `captures` then holds only what is read, and no rule with a `risk` matches.
    pub dry_run: bool,
    /// The rules that match.
    pub matches: Vec<RuleMatch<'c>>,
}

#[derive(Clone, Debug)]
pub struct RuleMatch<'c> {
    pub rule: &'c Rule,
    pub captures: Vec<Capture<'c>>,
    /// How many arguments stand up to and including the last of the pattern's leading literal words.
    pub subcommand_end: usize,
}

impl<'c> Reading<'c> {
    /// Whether the program or the form has this trait.
    pub fn is(&self, wanted: Trait) -> bool {
        unimplemented!("SCAFFOLD")
    }

    /// The given options that have this spelling (`-r`, `--force`), under any of their spellings.
    pub fn options_named<'a, A: AsRef<str>>(
        &'a self,
        spelling: &'a str,
        args: &'a [A],
    ) -> impl Iterator<Item = &'a GivenOption<'c>> {
        self.options.iter() // SCAFFOLD
    }
}

impl Catalog {
    pub fn with_files(files: &[RuleFile]) -> Result<Self, RuleFileError> {
        Ok(Self {}) // SCAFFOLD
    }

    /// Reads the arguments of the program with this base name. `None` if the program is not described
    /// and no rule names it.
    pub fn read<A: AsRef<str>>(&self, program: &str, args: &[A]) -> Option<Reading<'_>> {
        None // SCAFFOLD
    }

    pub fn rule(&self, id: &str) -> Option<&Rule> {
        None // SCAFFOLD
    }

    /// Changes whenever a built-in entry or a user's file does.
    pub fn version(&self) -> String {
        String::new() // SCAFFOLD
    }
}
