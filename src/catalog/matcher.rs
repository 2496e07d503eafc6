//! Runs a pattern over a call's options and operands.
//!
//! It backtracks, but a long search remembers where it has been, so it ends in time linear in the arguments
//! and never has to give up.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::entry::Program;
use super::option_test::{self, Purpose};
use super::pattern::{Glob, Instruction, Pattern, ValueTest, word_bit};
use super::reading::{ArgRef, Capture, GivenOption};
use super::vocabulary::{Style, Trait};
use crate::model::value::{self, UNKNOWN};

/// Searches shorter than this, over fewer options than this, are faster without a memory.
const SHORT: usize = 64;
const NOWHERE: usize = usize::MAX;

/// The text of a call's arguments.
pub type Words<'a> = SmallVec<[&'a str; 16]>;

/// The arguments that a pattern sees.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub args: &'a [&'a str],
    pub options: &'a [GivenOption<'a>],
    /// At least the `option_test::initials` of the options.
    pub initials: u64,
    /// The values of declared options, in order.
    pub values: &'a [Capture<'a>],
    pub operands: &'a [usize],
    pub terminator: Option<usize>,
    pub style: Style,
    pub ignore_case: bool,
    /// A leading word may pass over an operand that could be the value of an undeclared option.
    pub skips_values: bool,
}

impl Call<'_> {
    pub fn operand(&self, position: usize) -> Option<&str> {
        self.args.get(*self.operands.get(position)?).copied()
    }

    /// The same call without the options from argument `end` on.
    pub fn with_options_before(self, end: usize) -> Self {
        let kept = self.options.partition_point(|option| option.index < end);
        Self { options: &self.options[..kept], terminator: self.terminator.filter(|&at| at < end), ..self }
    }

    pub fn is_value_of_declared(&self, place: ArgRef) -> bool {
        self.values.binary_search_by_key(&place.index, |capture| capture.arg.index).is_ok()
    }

    /// Whether this operand directly follows an option that is not declared.
    pub fn may_be_value(&self, position: usize) -> bool {
        let Some(&index) = self.operands.get(position) else { return false };
        let before = self.with_options_before(index).options.last();
        before.is_some_and(|option| option.index + 1 == index && option.spellings.is_empty() && option.value.is_none())
    }

    /// A pattern can match only if its `first_words` has one of these bits.
    pub fn first_words(&self) -> u64 {
        let mut bits = 0;
        for position in 0.. {
            bits |= self.operand(position).filter(|word| !value::holds(word, UNKNOWN)).map_or(u64::MAX, word_bit);
            if !(self.skips_values && self.may_be_value(position)) {
                break;
            }
        }
        bits
    }
}

pub struct Match<'c> {
    pub captures: Vec<Capture<'c>>,
    /// How many arguments stand up to and including the last leading word.
    pub subcommand_end: usize,
    /// The argument at which a raw rest starts.
    pub rest: Option<usize>,
    pub skipped_value: bool,
}

/// One way through a pattern.
#[derive(Clone, Copy)]
struct Path {
    state: State,
    subcommand_end: usize,
    skipped_value: bool,
    /// How much of the trail is this path's.
    trail: usize,
}

/// All that decides whether a path can still match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    instruction: usize,
    operand: usize,
    rest: usize,
    /// An option in the rest is not the program's, so the rest must start after every option that the path needs,
    /// and no later than any that it forbids.
    earliest_rest: usize,
    latest_rest: usize,
}

/// Its buffers serve one pattern after another.
#[derive(Default)]
pub struct Matcher {
    /// A leading word failed against an operand that could have been that word.
    pub met_unknown: bool,
    untried: SmallVec<[Path; 8]>,
    /// The capturing instructions that were passed, each with its operand.
    trail: SmallVec<[(usize, usize); 8]>,
    branches: usize,
    memory: Option<Box<Memory>>,
}

/// What a long search has found out.
#[derive(Default)]
struct Memory {
    visited: FxHashSet<State>,
    option_positions: FxHashMap<usize, Option<usize>>,
}

impl Matcher {
    pub fn run<'c>(&mut self, pattern: &'c Pattern, call: &Call, purpose: Purpose) -> Option<Match<'c>> {
        let is_possible = pattern.needed_initials == 0 || pattern.needed_initials & call.initials != 0;
        is_possible.then(|| self.search(pattern, call, purpose))?
    }

    fn search<'c>(&mut self, pattern: &'c Pattern, call: &Call, purpose: Purpose) -> Option<Match<'c>> {
        self.untried.clear();
        (self.branches, self.memory) = (0, None);
        let state = State { instruction: 0, operand: 0, rest: NOWHERE, earliest_rest: 0, latest_rest: NOWHERE };
        let mut path = Path { state, subcommand_end: 0, skipped_value: false, trail: 0 };
        loop {
            self.trail.truncate(path.trail);
            if let Some(path) = self.follow(path, pattern, call, purpose) {
                return Some(self.matched(path, pattern, call));
            }
            path = self.untried.pop()?;
        }
    }

    /// Follows a path to the end of the pattern, noting the branches that it does not take.
    fn follow(&mut self, mut path: Path, pattern: &Pattern, call: &Call, purpose: Purpose) -> Option<Path> {
        while let Some(instruction) = pattern.instructions.get(path.state.instruction) {
            let here = path.state;
            let state = &mut path.state;
            state.instruction += 1;
            match instruction {
                Instruction::Word { any_of, leading } => {
                    let word = call.operand(here.operand)?;
                    state.operand += 1;
                    if *leading && call.skips_values && call.may_be_value(here.operand) {
                        let state = State { operand: here.operand + 1, ..here };
                        self.branch(here, Path { state, skipped_value: true, ..path })?;
                    }
                    if !any_of.iter().any(|glob| glob.matches(word, call.ignore_case)) {
                        self.met_unknown |= *leading && could_be(word, any_of);
                        return None;
                    }
                    if *leading {
                        path.subcommand_end = call.operands.get(here.operand)? + 1;
                    }
                }
                Instruction::Operand(role) => {
                    call.operands.get(here.operand)?;
                    state.operand += 1;
                    self.trail.extend(role.as_ref().map(|_| (here.instruction, here.operand)));
                }
                Instruction::Rest(_) => {
                    let position = here.operand + usize::from(call.operand(here.operand)? == "--");
                    state.rest = *call.operands.get(position)?;
                    state.operand = call.operands.len();
                    self.trail.push((here.instruction, position));
                }
                Instruction::NoMoreOperands if here.operand < call.operands.len() => return None,
                Instruction::NoMoreOperands => {}
                Instruction::Option(test) => {
                    let find = || option_test::position(test, call, purpose);
                    let position = if call.options.len() < SHORT {
                        find()
                    } else {
                        *self
                            .memory
                            .get_or_insert_default()
                            .option_positions
                            .entry(here.instruction)
                            .or_insert_with(find)
                    };
                    if test.negated {
                        state.latest_rest = here.latest_rest.min(position.unwrap_or(NOWHERE));
                    } else {
                        state.earliest_rest = here.earliest_rest.max(position? + 1);
                    }
                    if !test.negated && matches!(test.value, ValueTest::Capture(_)) {
                        self.trail.push((here.instruction, here.operand));
                    }
                }
                Instruction::Fork(other) => {
                    self.branch(here, Path { state: State { instruction: *other, ..here }, ..path })?;
                }
                Instruction::Jump(target) => state.instruction = *target,
            }
        }
        (path.state.earliest_rest..=path.state.latest_rest).contains(&path.state.rest).then_some(path)
    }

    /// Keeps `other` for later. `None` if the search has been `here` before, and so has nothing new to find.
    fn branch(&mut self, here: State, other: Path) -> Option<()> {
        self.branches += 1;
        let is_new = self.branches < SHORT || self.memory.get_or_insert_default().visited.insert(here);
        is_new.then(|| self.untried.push(Path { trail: self.trail.len(), ..other }))
    }

    fn matched<'c>(&self, path: Path, pattern: &'c Pattern, call: &Call) -> Match<'c> {
        let rest = path.state.rest;
        let mut captures = Vec::new();
        for &(instruction, position) in &self.trail {
            let whole = |role, index| Capture { role, arg: ArgRef::whole(index) };
            match pattern.instructions.get(instruction) {
                Some(Instruction::Operand(Some(role))) => {
                    captures.extend(call.operands.get(position).map(|&index| whole(role, index)));
                }
                Some(Instruction::Rest(role)) => captures.extend((rest..call.args.len()).map(|at| whole(role, at))),
                Some(Instruction::Option(test)) => {
                    if let ValueTest::Capture(role) = &test.value {
                        let call = call.with_options_before(rest);
                        captures.extend(option_test::values(test, &call).map(|arg| Capture { role, arg }));
                    }
                }
                _ => {}
            }
        }
        let Path { subcommand_end, skipped_value, .. } = path;
        Match { captures, subcommand_end, rest: (rest != NOWHERE).then_some(rest), skipped_value }
    }
}

fn could_be(word: &str, any_of: &[Glob]) -> bool {
    // An empty word, as after `sed -i`, is no subcommand.
    let fits = |known| any_of.iter().any(|glob| glob.may_start_with(known) && *glob != Glob::Exact(String::new()));
    !word.is_ascii() && word.split_once(UNKNOWN).is_some_and(|(known, _)| fits(known))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeadingWords {
    Other,
    Some,
    All,
}

/// How much of the pattern's leading words these operands are. Options are not considered.
pub fn leading_words(pattern: &Pattern, program: &Program, args: &[&str], operands: &[usize]) -> LeadingWords {
    let ignore_case = program.traits.contains(&Trait::IgnoresCase);
    let mut best = LeadingWords::Other;
    let mut untried = Vec::new();
    let mut forks = FxHashSet::default();
    let mut next = Some((0, 0));
    while let Some((at, position)) = next.take().or_else(|| untried.pop()) {
        match (pattern.instructions.get(at), operands.get(position)) {
            (Some(Instruction::Option(_)), _) => next = Some((at + 1, position)),
            (Some(Instruction::Jump(target)), _) => next = Some((*target, position)),
            (Some(Instruction::Fork(other)), _) => {
                if forks.insert((at, position)) {
                    untried.push((*other, position));
                    next = Some((at + 1, position));
                }
            }
            (Some(Instruction::Word { leading: true, .. }), None) => best = LeadingWords::Some,
            (Some(Instruction::Word { leading: true, any_of }), Some(&index)) => {
                let fits = any_of.iter().any(|glob| glob.matches(ArgRef::whole(index).of(args), ignore_case));
                next = fits.then_some((at + 1, position + 1));
            }
            (_, None) => return LeadingWords::All,
            (_, Some(_)) => {}
        }
    }
    best
}
