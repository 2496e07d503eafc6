//! Programs and rules as they are stored. What only tests and help need is kept apart, in notes.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::lazy::Lazy;
use super::pattern::Pattern;
use super::vocabulary::{Complete, Packages, Role, Runs, Style, Trait, Wait};
use crate::model::{Condition, Dimension, Effect, FixKind, Risk, Severity};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Program {
    pub name: String,
    pub aliases: Vec<String>,
    pub variables: Vec<String>,
    /// False for a program that only a rule names.
    pub described: bool,
    pub style: Style,
    pub complete: Vec<Complete>,
    pub effects: Vec<Effect>,
    pub traits: Vec<Trait>,
    pub language: Option<Runs>,
    pub packages: Option<Packages>,
    pub environment: Option<Box<EnvironmentTool>>,
    /// Traits that hold only for a call that fits the pattern.
    pub(super) when: Vec<(Trait, Pattern)>,
    pub(super) options: Vec<DeclaredOption>,
    pub(super) forms: Vec<Form>,
    pub(super) dry_run: Vec<Pattern>,
    /// Options besides `--help` and `--version` that only print such text, with spaces between them.
    pub(super) help: String,
    pub(super) harmless: Harmless,
    /// Calls that are not proved only to read, whatever their form says.
    pub(super) unproven: Vec<Pattern>,
    pub(super) clues: Vec<Clue>,
}

/// The options that leave a read a read, besides the declared ones.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Harmless {
    pub words: Lazy<FxHashSet<String>>,
    /// With spaces between them.
    pub globs: String,
}

impl Harmless {
    pub fn listed(lines: &[String]) -> Self {
        let all = lines.iter().flat_map(|line| line.split_whitespace());
        let (globs, words): (Vec<_>, Vec<_>) = all.partition(|word| word.contains(['*', '?', '[']));
        Self { words: words.into_iter().map(str::to_owned).collect::<FxHashSet<_>>().into(), globs: globs.join(" ") }
    }

    pub fn is_any(&self) -> bool {
        self.globs == "*" && self.words.is_empty()
    }
}

/// One way to learn something of a call. Of the clues about one topic, the first that fits decides.
#[derive(Debug, Serialize, Deserialize)]
pub struct Clue {
    pub topic: Topic,
    pub test: ClueTest,
    pub answer: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    /// Where it lands.
    Target(Dimension),
    /// Where it makes later calls land.
    Switch(Dimension),
    Thing,
    Count,
    Secret,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ClueTest {
    Always,
    Fits(Pattern),
    /// This variable is set.
    Variable(String),
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// What `<it>` captures, or the variable holds.
    Given,
    /// The same, but it may name a group of hosts.
    Group,
    /// Whatever is selected at the time.
    Current,
    Unknown,
    /// The topic does not apply to this call.
    None,
    Fixed(String),
}

/// A program's `environment` table: how it changes the shell that calls it.
#[derive(Debug, Serialize, Deserialize)]
pub struct EnvironmentTool {
    /// By the name that it is called by, shell that defines it as a function.
    pub loaders: Vec<(String, String)>,
    /// What the path or text of anything that defines it holds.
    pub loaded_by: Vec<String>,
    /// The programs that are known to depend on its choice.
    pub tools: Vec<String>,

    /// Where it keeps virtual environments by name.
    pub folder: Option<String>,
}

impl EnvironmentTool {
    pub fn is_loaded_by(&self, text: &str) -> bool {
        self.loaded_by.iter().any(|mark| text.contains(mark.as_str()))
    }
}

impl Program {
    pub(crate) fn undescribed(name: &str) -> Self {
        Self { name: name.to_owned(), effects: vec![Effect::Execute], ..Self::default() }
    }

    /// Whether it has an option of this spelling, dashes included, for all of its forms.
    pub fn declares(&self, spelling: &str) -> bool {
        self.options.iter().flat_map(|option| &option.spellings).any(|declared| declared == spelling)
    }

    /// Its name, then its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct DeclaredOption {
    /// With their dashes.
    pub spellings: Vec<String>,
    /// The role of each value.
    pub values: Vec<Role>,
    pub arity: Arity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Arity {
    /// One word for each role.
    Fixed,
    /// `--color[=<role>]`
    OnlyAttached,
    /// `--ids <role>...`: the last role repeats.
    Repeated,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Form {
    pub pattern: Pattern,
    pub effects: Vec<Effect>,
    /// `None` when it has no options of its own.
    pub options: Option<Lazy<Vec<DeclaredOption>>>,
    pub traits: Vec<Trait>,
    pub risk: Option<Risk>,
    pub implied: Option<Role>,
    pub stdin: Option<Role>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rule {
    pub id: String,
    pub why: String,
    /// Empty when the rule names no safer way.
    pub safer: String,
    pub effect: Option<Effect>,
    pub risk: Option<Risk>,
    pub severity: Option<Severity>,
    pub waits: Option<Wait>,
    pub fix: Option<RuleFix>,
    pub quiet_if: QuietIf,
    /// It rests on a name or a convention, so it never denies.
    pub guess: bool,
    /// It is a limit that the team set, so it denies whatever the risk.
    pub denies: bool,
    /// No setting lowers it.
    pub mandatory: bool,
    /// It needs a whole command and its shell, so it says nothing of text in a doc that may not be one.
    pub whole_commands: bool,
    /// Its level in a doc that is written for people.
    pub for_people: Option<Severity>,
    /// One of these must hold, if there are any.
    pub when: Vec<Condition>,
    /// It has a `when` and no `match`, so it is tried on every call.
    pub of_any_program: bool,
    pub(super) unless: Vec<Pattern>,
}

/// What quietens a rule but is not among the call's words, which are all that its patterns see.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct QuietIf {
    pub variable: Option<String>,
    /// This option is given more than once.
    pub repeated: Option<String>,
    /// The plan calls this program.
    pub program: Option<String>,
    /// The call runs on one of these families of distributions.
    pub targets: Vec<Packages>,
    /// The caller of planlint-sh may be sending it input.
    pub caller_feeds: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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

/// One `match` pattern of a rule. It is stored with its program, so a rule is decoded only once it matches.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trigger {
    /// The rule's place among the built-in rules, or among the user's.
    pub rule: usize,
    pub has_risk: bool,
    pub pattern: Pattern,
}

/// All that reading a call to one built-in program needs.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub program: Program,
    pub triggers: Vec<Trigger>,
}

/// A program's description and examples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProgramNotes {
    pub file: String,
    pub about: String,
    /// The source text of `options`, of each form's `match`, and of `dry_run`.
    pub options: Vec<String>,
    pub forms: Vec<(String, Vec<Effect>)>,
    pub dry_run: Vec<String>,
    pub reads: Vec<Example>,
    pub changes: Vec<Example>,
    pub stops: Vec<Example>,
}

/// A rule's source text and examples.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RuleNotes {
    pub file: String,
    /// The source text of `match`; empty for an analysis written in Rust.
    pub patterns: Vec<String>,
    pub unless: Vec<String>,
    /// The programs that `match` names.
    pub programs: Vec<String>,
    pub fires: Vec<Example>,
    pub quiet: Vec<Example>,
    /// A firing text and its repaired text; a line break separates steps.
    pub repairs: Vec<(String, String)>,
    pub with: ExampleSettings,
}

/// The steps of one example.
pub type Example = Vec<String>;

/// A rule's `with` table. Each value is as on the command line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExampleSettings {
    pub executor: Option<String>,
    pub shell: Option<String>,
    pub policy: Option<String>,
    pub target: Option<String>,
    pub input_format: Option<String>,
    pub protected_path: Option<String>,
    pub allow_program: Option<String>,
    /// `freeze` or `window`: all targets are frozen, or outside their change window.
    pub hours: Option<String>,
    pub one_call_per_turn: bool,
    /// Old files in the working directory. The examples then go through a hook.
    pub files: Vec<String>,
}
