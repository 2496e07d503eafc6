//! What the catalogue makes of one call.

use smallvec::SmallVec;

use super::entry::{Form, Program, Rule};
use super::vocabulary::{Role, Trait};
use crate::model::{Effect, Risk, Span};

/// Indexes of arguments.
pub type Operands = SmallVec<[usize; 12]>;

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
    pub name: Span,
    pub value: Option<ArgRef>,
    /// The last argument that it takes up: `index`, unless values follow.
    pub last_index: usize,
}

/// A call's arguments, as the catalogue understands them.
#[derive(Clone, Debug)]
pub struct Reading<'c> {
    pub program: &'c Program,
    /// Up to where a `<command>...` or `<args>...` starts.
    pub options: Vec<GivenOption<'c>>,
    /// Argument indexes, up to where a `<command>...` or `<args>...` starts.
    pub operands: Operands,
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
    /// A help request, which no rule matches.
    pub help: bool,
    /// An unknown operand stands where a form, or a rule with a `risk`, wants one of its leading words: `git $X`.
    pub unsure: bool,
    /// A bit for each trait of the program, its form and the `when` patterns that fit.
    pub(super) traits: u128,
    pub(super) form: Option<&'c Form>,
    /// How many arguments stand up to and including the last of the form's leading literal words.
    pub subcommand_end: usize,
    /// The rules with a `when` whose pattern matches. That may still not hold.
    pub conditional: Vec<&'c Rule>,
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

impl ArgRef {
    pub(super) const fn whole(index: usize) -> Self {
        Self { index, start: 0 }
    }

    /// The text that it refers to.
    pub fn of<A: AsRef<str>>(self, args: &[A]) -> &str {
        args.get(self.index).and_then(|arg| arg.as_ref().get(self.start..)).unwrap_or_default()
    }
}

impl GivenOption<'_> {
    /// Its name as it was written, without dashes.
    pub fn written<'a, A: AsRef<str>>(&self, args: &'a [A]) -> &'a str {
        self.name.of(ArgRef::whole(self.index).of(args))
    }

    /// Whether `spelling` is one of its spellings.
    pub fn is_spelled<A: AsRef<str>>(&self, spelling: &str, args: &[A]) -> bool {
        if self.spellings.is_empty() {
            has_name(spelling, self.written(args))
        } else {
            let name = without_dashes(spelling);
            self.spellings.iter().any(|declared| has_name(declared, name))
        }
    }
}

/// The last letters settle most of these comparisons, of which each call needs dozens.
pub(super) fn has_name(spelling: &str, name: &str) -> bool {
    (name.is_empty() || spelling.as_bytes().last() == name.as_bytes().last()) && without_dashes(spelling) == name
}

pub(super) fn without_dashes(spelling: &str) -> &str {
    spelling.strip_prefix("--").or_else(|| spelling.strip_prefix('-')).unwrap_or(spelling)
}

impl<'c> Reading<'c> {
    pub fn is(&self, wanted: Trait) -> bool {
        self.traits & wanted.bit() != 0
    }

    /// The given options that have this spelling (`-r`, `--force`), under any of their spellings.
    pub fn options_named<'a, A: AsRef<str>>(
        &'a self,
        spelling: &'a str,
        args: &'a [A],
    ) -> impl Iterator<Item = &'a GivenOption<'c>> {
        self.options.iter().filter(move |option| option.is_spelled(spelling, args))
    }
}
