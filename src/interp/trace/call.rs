//! The resolved view that every check sees.

use std::rc::Rc;

use smallvec::SmallVec;

use super::source::Source;
use crate::catalog::lists::places;
use crate::catalog::{ArgRef, Language, Packages, Reading, Role, Runs, Trait};
use crate::interp::environments::python::Need;
use crate::interp::programs::destination::Destination;
use crate::interp::programs::mounts::Mount;
use crate::interp::state::shell::Environment;
use crate::model::{Effect, Place, Risk, Span, Value, has_glob, path, value};
use crate::syntax::Word;

/// One word of a call, after expansion.
#[derive(Clone, Debug)]
pub struct Arg {
    pub value: Value,
    /// The word that it came from, in the call's source.
    pub span: Span,
    /// The word gives this argument and no other, so editing the word edits the argument.
    pub editable: bool,
}

impl Arg {
    /// An argument that no word spells out; `span` is what it stems from.
    pub fn implied(value: Value, span: Span) -> Self {
        Self { value, span, editable: false }
    }
}

impl AsRef<str> for Arg {
    fn as_ref(&self) -> &str {
        &self.value
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Program,
    Builtin,
    Function,
    /// Redirects with no command, or those of a compound command.
    Redirect,
    /// A program whose name is not known.
    Computed,
}

/// One program, builtin or function that a step starts. A wrapper is a call, and so is what it carries.
#[derive(Debug)]
pub struct Call<'c> {
    /// Its place in `Trace::calls`.
    pub index: usize,
    pub step: usize,
    pub kind: CallKind,
    /// The program and its arguments; empty for `CallKind::Redirect`.
    pub argv: Vec<Arg>,
    /// The program's base name, for which checks ask dozens of times.
    pub name: Value,
    /// `None` for builtins, and for programs that the catalogue lacks.
    pub reading: Option<Box<Reading<'c>>>,
    /// The call that carries this one, as an index into `Trace::calls`.
    pub parent: Option<usize>,
    pub source: Rc<Source>,
    /// The whole simple command, with its assignments, wrappers and redirects.
    pub command: Span,
    /// What `span` gives.
    pub(in crate::interp) words: Span,
    pub context: Context,
    pub directory: Value,
    /// The Python environment that is active for it, or was until `sudo` cleared it.
    pub environment: Option<Box<Environment>>,
    /// How it depends on that environment.
    pub need: Option<Need>,
    /// Variables that the plan exported to it and that steer programs in general, such as `PAGER`.
    pub steering: Vec<(String, Value)>,
    /// A variable that the plan gave it, and that may make it do more than its arguments say.
    pub redirected_by: Option<String>,
    /// Where the program itself runs, and where what it does lands. `None` is the machine that the plan starts on.
    pub site: Option<Rc<Destination>>,
    pub destination: Option<Rc<Destination>>,
    pub effects: SmallVec<[Effect; 16]>,
    pub targets: Vec<Target>,
    /// Arguments that name something of the plan's own, or a service that it installed.
    pub own: Vec<ArgRef>,
    /// It is git, and works only on a repository that the plan cloned.
    pub in_own_clone: bool,
    /// For each file that it reads and that the plan wrote: the argument and the file's text.
    pub known_files: Vec<(ArgRef, Value)>,
}

/// The circumstances that a call inherits from what surrounds it.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub machine: Machine,
    /// In a container, the folders of its host that it can change.
    pub mounts: Option<Rc<[Mount]>>,
    /// Under `sudo` or its kin.
    pub elevated: bool,
    /// It might not run.
    pub conditional: bool,
    /// If it fails, nothing after it runs.
    pub must_succeed: bool,
    /// It might not run although later steps do.
    pub skippable: bool,
    /// Its status is tested, as by `if` or `&&`, so `set -e` does not apply in it.
    pub tested: bool,
    /// If it fails, the next command runs unless `set -e` applies.
    pub followed: bool,
    /// In a loop or a function, so its words may have other values another time.
    pub looped: bool,
    pub background: bool,
    /// Under `timeout` or its kin.
    pub bounded: bool,
    /// Under `exec`: it replaces the shell.
    pub replaces_shell: bool,
    /// A wrapper such as `poetry run` gives it an environment.
    pub managed: bool,
    /// In a program file whose text is read only for plain harm, since much of what it does is unknown anyway.
    pub skimmed: bool,
    /// Its words are arguments of an unknown program, which may not run them at all.
    pub guessed: bool,
    pub stdin: Stdin,
    pub stdout: Sink,
    pub stderr: Sink,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Machine {
    #[default]
    Local,
    Remote(Rc<str>),
    Container(Rc<str>),
}

#[derive(Clone, Debug, Default)]
pub enum Stdin {
    /// The step's own, to which nobody writes.
    #[default]
    Open,
    /// The step's own, to which whoever called planlint-sh may be sending data.
    Caller,
    Fed(Rc<Feed>),
}

#[derive(Debug)]
pub struct Feed {
    pub text: Value,
    /// The here-document or here-string that spells the text out.
    pub written: Option<(Rc<Source>, Word)>,
    /// It is a local file that the plan did not write.
    pub from_file: bool,
}

impl Stdin {
    pub fn fed(text: Value) -> Self {
        Self::Fed(Rc::new(Feed { text, written: None, from_file: false }))
    }

    /// Whether the command itself gives it nothing.
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::Fed(_))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Open => None,
            Self::Caller => Some(crate::model::value::UNKNOWN_TEXT),
            Self::Fed(feed) => Some(&feed.text),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sink {
    /// The step's own output, which the executor reads to its end.
    #[default]
    Step,
    /// A pipe whose reader may or may not stop early.
    Pipe,
    /// A substitution, or a pipe that is read to its end, as by `sort`.
    FullPipe,
    /// A pipe whose reader stops early, such as `head`.
    ShortPipe,
    File,
}

/// A path that a call uses.
#[derive(Clone, Debug)]
pub struct Target {
    pub access: Access,
    /// Resolved; it may hold globs and markers.
    pub path: Value,
    pub span: Span,
    /// It cannot have been there before the plan.
    pub own: bool,
    /// It lies in the directory that the plan starts in.
    pub in_start: bool,
    /// The plan moved something older into it.
    pub holds_older: bool,
    /// The path applies only if an earlier `cd` failed.
    pub after_failed_cd: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Stat,
    Read,
    Walk,
    Create,
    Write,
    Edit,
    /// Overwritten with nothing.
    Empty,
    Move,
    Delete,
    DeleteTree,
    /// Removed only if there is nothing in it.
    DeleteEmpty,
    Permissions,
    PermissionsTree,
    Wipe,
}

impl Access {
    pub fn effect(self) -> Effect {
        match self {
            Self::Stat | Self::Read | Self::Walk => Effect::Read,
            Self::Create | Self::Write | Self::Edit | Self::Empty | Self::Move => Effect::Write,
            Self::Delete | Self::DeleteTree | Self::DeleteEmpty | Self::Wipe => Effect::Delete,
            Self::Permissions | Self::PermissionsTree => Effect::Permissions,
        }
    }
}

impl<'c> Call<'c> {
    /// The program as it was written, with any directory.
    pub fn program(&self) -> &str {
        self.argv.first().map_or("", |arg| &arg.value)
    }

    /// The program's base name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The directory in the program's word, if it has one.
    pub fn folder(&self) -> Option<&str> {
        let program = self.program();
        (self.name.len() < program.len()).then(|| path::parent(program))?
    }

    /// The catalogue's name for the program (`pip` for `pip3.12`), or else its base name.
    pub fn canonical_name(&self) -> &str {
        self.reading.as_ref().map_or_else(|| self.name(), |reading| &reading.program.name)
    }

    /// The arguments after the program, which `ArgRef` and `Reading` index.
    pub fn args(&self) -> &[Arg] {
        self.argv.get(1..).unwrap_or_default()
    }

    pub fn text(&self, piece: ArgRef) -> &str {
        self.args().get(piece.index).and_then(|arg| arg.value.get(piece.start..)).unwrap_or_default()
    }

    pub fn span_of(&self, piece: ArgRef) -> Span {
        self.args().get(piece.index).map_or(self.command, |arg| arg.span)
    }

    /// The arguments that the catalogue gives this role.
    pub fn captured<'a>(&'a self, role: &'a Role) -> impl Iterator<Item = ArgRef> + 'a {
        let captures = self.reading.iter().flat_map(|reading| &reading.captures);
        captures.filter(move |capture| capture.role == role).map(|capture| capture.arg)
    }

    /// The operands' values: subcommands and everything else that is no option or option value.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let indexes = self.reading.iter().flat_map(|reading| &reading.operands);
        indexes.map(|&index| self.text(ArgRef { index, start: 0 }))
    }

    /// Whether any of these options (`-r`, `--force`) is given.
    pub fn has_option(&self, spellings: &[&str]) -> bool {
        self.reading.as_ref().is_some_and(|reading| {
            spellings.iter().any(|spelling| reading.options_named(spelling, self.args()).next().is_some())
        })
    }

    pub fn option_value(&self, spelling: &str) -> Option<&str> {
        let given = self.reading.as_ref()?.options_named(spelling, self.args()).last()?.value?;
        Some(self.text(given))
    }

    pub fn is(&self, wanted: Trait) -> bool {
        self.reading.as_ref().is_some_and(|reading| reading.is(wanted))
    }

    pub fn language(&self) -> Option<Runs> {
        self.reading.as_ref()?.program.language
    }

    pub fn is_shell(&self) -> bool {
        self.language() == Some(Runs::Shell)
    }

    pub fn is_python(&self) -> bool {
        self.language() == Some(Runs::Code(Language::Python))
    }

    pub fn packages(&self) -> Option<Packages> {
        self.reading.as_ref()?.program.packages
    }

    /// Whether it only writes out its arguments or its input.
    pub fn only_prints(&self) -> bool {
        self.is(Trait::PrintsInput) || matches!(self.name(), ":" | "true" | "echo" | "printf")
    }

    /// Whether a rule of the catalogue already finds it of high risk.
    pub fn has_grave_rule(&self) -> bool {
        self.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.risk >= Some(Risk::High))
    }

    pub fn has_effect(&self, effect: Effect) -> bool {
        self.effects.contains(&effect)
    }

    /// Whether it has any effect but reading. Most calls have none, and are spared the checks about changes.
    pub fn may_change(&self) -> bool {
        self.effects.iter().any(|effect| *effect != Effect::Read)
    }

    pub fn is_known(&self) -> bool {
        match self.kind {
            CallKind::Program => self.reading.as_ref().is_some_and(|reading| reading.program.described),
            CallKind::Computed => false,
            CallKind::Builtin | CallKind::Function | CallKind::Redirect => true,
        }
    }

    /// Whether the program is found on `PATH` or in a directory of installed programs, and so is
    /// not a local file that only shares its name.
    pub fn is_installed_program(&self) -> bool {
        self.folder().is_none_or(|directory| places::INSTALLED_PROGRAMS.contains(&directory))
    }

    /// Whether both are words of one simple command, as a wrapper and what it carries are.
    pub fn shares_command(&self, other: &Call<'_>) -> bool {
        Rc::ptr_eq(&self.source, &other.source) && self.command == other.command
    }

    /// Whether it is a `sudo` or `su` that starts in the other user's home, with that user's environment.
    pub fn is_login(&self) -> bool {
        self.has_option(&["--login"]) || self.args().iter().any(|arg| arg.value == "-")
    }

    pub fn changes_directory(&self) -> bool {
        self.kind == CallKind::Builtin && matches!(self.name(), "cd" | "pushd" | "popd")
    }

    pub fn is_local(&self) -> bool {
        self.context.machine == Machine::Local
    }

    /// From the program to its last argument.
    pub fn span(&self) -> Span {
        self.words
    }

    pub fn place(&self) -> Place {
        self.source.place(self.span())
    }

    /// The argument's value, or its source text when the value is unknown.
    pub fn shown<'a>(&'a self, arg: &'a Arg) -> &'a str {
        if value::is_known(&arg.value) { &arg.value } else { arg.span.of(&self.source.text) }
    }

    /// The first of its own words that is not known, and so could turn out to be an option.
    pub fn possible_option(&self) -> Option<&Arg> {
        let reading = self.reading.as_ref()?;
        let is_open = |arg: &Arg| arg.value.starts_with(['*', '?', '[']) || value::has_opaque(&arg.value);
        let terminator = || self.args().iter().position(|arg| arg.value == "--").unwrap_or(usize::MAX);
        let end = self.args().iter().any(is_open).then(terminator)?;
        let may_be_one = |(index, arg): &(usize, &Arg)| {
            let capture = reading.captures.binary_search_by_key(index, |it| it.arg.index).ok();
            if capture.is_some_and(|at| matches!(reading.captures[at].role, Role::Command | Role::Args)) {
                return false;
            }
            let written = arg.span.of(&self.source.text);
            let is_value = capture.is_some() && reading.operands.binary_search(index).is_err();
            if value::has_opaque(&arg.value) {
                let is_in_name = arg.value.split('=').next().is_some_and(value::has_opaque);
                let may_start_one = arg.value.starts_with(value::is_opaque) || arg.value.starts_with('-') && is_in_name;
                return is_split(written) || (may_start_one && !is_value);
            }
            // A file may be named `--output=a.txt`.
            has_glob(&arg.value) && !is_value && (written.contains('$') || !written.starts_with(['\'', '"', '\\']))
        };
        self.args().iter().enumerate().take(end).filter(|(_, arg)| is_open(arg)).find(may_be_one).map(|(_, arg)| arg)
    }

    /// The call's words, joined by spaces.
    pub fn line(&self) -> String {
        self.argv.iter().map(|arg| self.shown(arg)).collect::<Vec<_>>().join(" ")
    }

    pub fn add_effect(&mut self, effect: Effect) {
        if !self.has_effect(effect) {
            self.effects.push(effect);
        }
    }
}

/// Whether the word has an expansion outside quotes, which the shell splits into further words.
fn is_split(written: &str) -> bool {
    const LONGEST: usize = 4096;
    let mut quote = None;
    written.len() > LONGEST
        || written.contains("$@")
        || written.contains("[@]")
        || written.chars().any(|character| {
            match (quote, character) {
                (None, '\'' | '"') => quote = Some(character),
                (Some(open), _) if open == character => quote = None,
                _ => {}
            }
            quote.is_none() && matches!(character, '$' | '`')
        })
}
