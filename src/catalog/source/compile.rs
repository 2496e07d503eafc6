//! Turns parsed terms into a `Pattern`.

use super::grammar::{Term, glob};
use crate::catalog::pattern::{Glob, Instruction, Pattern, initial_bit, word_bit};

pub fn compile(terms: &[Term]) -> Pattern {
    let mut compiler = Compiler::default();
    let lead = compiler.sequence(terms, Lead { fewest: 0, most: 0, open: true });
    let instructions = compiler.instructions;
    Pattern {
        first_words: first_words(&instructions),
        // A leading word must be tried even in vain, to learn whether an unknown operand stands in its place.
        needed_initials: if lead.most == 0 { needed_initials(&instructions) } else { 0 },
        fewest_leading: lead.fewest,
        most_leading: lead.most,
        takes_rest: instructions.iter().any(|step| matches!(step, Instruction::Rest(_))),
        instructions: instructions.into(),
    }
}

/// Splits a rule's `match` into each program that it names and the terms for that program.
/// `None` if it does not start with a name.
pub fn by_program(terms: &[Term]) -> Option<Vec<(String, Vec<Term>)>> {
    match terms.split_first()? {
        (Term::Word(name), rest) => Some(vec![(name.clone(), rest.to_vec())]),
        (Term::Choice(alternatives), rest) => {
            let mut programs = Vec::new();
            for alternative in alternatives {
                programs.extend(by_program(alternative)?);
            }
            programs.iter_mut().for_each(|(_, terms)| terms.extend_from_slice(rest));
            Some(programs)
        }
        _ => None,
    }
}

/// The literal words that the pattern has started with so far.
#[derive(Clone, Copy)]
struct Lead {
    fewest: usize,
    most: usize,
    /// No other kind of operand term has come yet.
    open: bool,
}

impl Lead {
    fn or(self, other: Self) -> Self {
        Self { fewest: self.fewest.min(other.fewest), most: self.most.max(other.most), open: self.open && other.open }
    }
}

#[derive(Default)]
struct Compiler {
    instructions: Vec<Instruction>,
}

impl Compiler {
    fn sequence(&mut self, terms: &[Term], lead: Lead) -> Lead {
        terms.iter().fold(lead, |lead, term| self.term(term, lead))
    }

    fn term(&mut self, term: &Term, lead: Lead) -> Lead {
        match term {
            Term::Word(word) => return self.word(vec![glob(word)], lead),
            Term::Choice(alternatives) => return self.choice(alternatives, lead),
            Term::Optional(alternatives) => {
                let fork = self.reserve();
                let taken = self.choice(alternatives, lead);
                self.aim_here(fork, Instruction::Fork);
                return lead.or(taken);
            }
            Term::Option(test) => {
                self.instructions.push(Instruction::Option(test.clone()));
                return lead;
            }
            Term::Operand(role) => self.instructions.push(Instruction::Operand(Some(role.clone()))),
            Term::Operands(role) if role.takes_rest() => self.instructions.push(Instruction::Rest(role.clone())),
            Term::Operands(role) => {
                self.instructions.push(Instruction::Operand(Some(role.clone())));
                self.repeat(Instruction::Operand(Some(role.clone())));
            }
            Term::AnyOperands => self.repeat(Instruction::Operand(None)),
            Term::NoMoreOperands => self.instructions.push(Instruction::NoMoreOperands),
        }
        Lead { open: false, ..lead }
    }

    fn word(&mut self, any_of: Vec<Glob>, lead: Lead) -> Lead {
        self.instructions.push(Instruction::Word { any_of, leading: lead.open });
        if lead.open { Lead { fewest: lead.fewest + 1, most: lead.most + 1, open: true } } else { lead }
    }

    fn choice(&mut self, alternatives: &[Vec<Term>], lead: Lead) -> Lead {
        let lone_word = |terms: &Vec<Term>| match terms.as_slice() {
            [Term::Word(word)] => Some(glob(word)),
            _ => None,
        };
        if let Some(words) = alternatives.iter().map(lone_word).collect() {
            return self.word(words, lead);
        }
        let Some((last, others)) = alternatives.split_last() else { return lead };
        let mut exits = Vec::new();
        for alternative in others {
            let fork = self.reserve();
            let taken = self.sequence(alternative, lead);
            exits.push((self.reserve(), taken));
            self.aim_here(fork, Instruction::Fork);
        }
        let mut joined = self.sequence(last, lead);
        for (exit, taken) in exits {
            self.aim_here(exit, Instruction::Jump);
            joined = joined.or(taken);
        }
        joined
    }

    /// As many times as possible, perhaps none.
    fn repeat(&mut self, body: Instruction) {
        let start = self.instructions.len();
        self.instructions.extend([Instruction::Fork(start + 3), body, Instruction::Jump(start)]);
    }

    fn reserve(&mut self) -> usize {
        self.instructions.push(Instruction::Jump(0));
        self.instructions.len() - 1
    }

    fn aim_here(&mut self, reserved: usize, kind: fn(usize) -> Instruction) {
        self.instructions[reserved] = kind(self.instructions.len());
    }
}

fn first_words(instructions: &[Instruction]) -> u64 {
    // Every branch that is taken before an operand is consumed goes forwards, so one backward pass is enough.
    let mut from = vec![u64::MAX; instructions.len() + 1];
    for (at, instruction) in instructions.iter().enumerate().rev() {
        from[at] = match instruction {
            Instruction::Word { any_of, .. } => any_of.iter().fold(0, |bits, glob| match glob {
                Glob::Exact(word) => bits | word_bit(word),
                Glob::Parts(_) => u64::MAX,
            }),
            Instruction::Operand(_) | Instruction::Rest(_) | Instruction::NoMoreOperands => u64::MAX,
            Instruction::Option(_) => from[at + 1],
            Instruction::Fork(other) => from[at + 1] | from[*other],
            Instruction::Jump(target) => from[*target],
        };
    }
    from[0]
}

/// Of the first option on each way through, or zero if some way has none.
fn needed_initials(instructions: &[Instruction]) -> u64 {
    let mut from: Vec<Option<u64>> = vec![None; instructions.len() + 1];
    for (at, instruction) in instructions.iter().enumerate().rev() {
        from[at] = match instruction {
            Instruction::Option(test) if !test.negated && test.spelling != "--" => Some(initial_bit(&test.spelling)),
            Instruction::Fork(other) => from[at + 1].zip(from[*other]).map(|(one, another)| one | another),
            // A loop is left at its fork, which counts what follows.
            Instruction::Jump(target) if *target < at => Some(0),
            Instruction::Jump(target) => from[*target],
            _ => from[at + 1],
        };
    }
    from[0].unwrap_or(0)
}
