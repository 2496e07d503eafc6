//! Sorts a call's arguments into options and operands, as the program's style and declared options demand.

use super::entry::{Arity, DeclaredOption, Program};
use super::matcher::{LeadingWords, leading_words};
use super::pattern::word_bit;
use super::reading::{ArgRef, Capture, GivenOption, Operands, has_name, without_dashes};
use super::vocabulary::{Role, Style, Trait};
use crate::model::Span;

static ARGS: Role = Role::Args;

#[derive(Default)]
pub struct Scan<'c> {
    pub options: Vec<GivenOption<'c>>,
    pub operands: Operands,
    /// The values of declared options.
    pub captures: Vec<Capture<'c>>,
    /// Where the `--` that ended the options stands.
    pub terminator: Option<usize>,
}

/// Says whether the program's patterns have an option term whose spelling passes a test.
type PatternsName<'a> = &'a dyn Fn(&dyn Fn(&str) -> bool) -> bool;

pub fn scan<'c>(program: &'c Program, args: &[&str], is_named: PatternsName) -> Scan<'c> {
    let mut scanner = Scanner {
        program,
        args,
        is_named,
        next: 0,
        form_options: Vec::new(),
        name_ends_options: false,
        found: Scan::default(),
    };
    scanner.run();
    scanner.found
}

/// Whether `written` can be short for `name`. Whole words, as `--force` is of `--force-with-lease`, are far more
/// often an option of their own.
pub fn abbreviates(written: &str, name: &str) -> bool {
    !written.is_empty() && name.strip_prefix(written).is_some_and(|rest| !rest.is_empty() && !rest.starts_with('-'))
}

struct Scanner<'c, 'a> {
    program: &'c Program,
    args: &'a [&'a str],
    is_named: PatternsName<'a>,
    /// The first argument that has not been consumed.
    next: usize,
    /// Of the forms whose leading words have been seen; the last takes precedence.
    form_options: Vec<&'c [DeclaredOption]>,
    name_ends_options: bool,
    found: Scan<'c>,
}

impl<'c> Scanner<'c, '_> {
    fn run(&mut self) {
        let style = self.program.style;
        let mut options_ended = style == Style::Plain;
        self.enter_forms();
        while let Some(&arg) = self.args.get(self.next) {
            let index = self.next;
            self.next += 1;
            if options_ended {
                self.found.operands.push(index);
            } else if arg == "--" {
                self.found.terminator = Some(index);
                options_ended = true;
            } else if arg.starts_with("--") {
                self.long(index, arg, 2);
            } else if arg.starts_with('-') && arg.len() > 1 {
                self.single_dash(index, arg);
            } else if style == Style::Bundled && index == 0 && is_bundle(arg) {
                self.bundle(arg);
            } else if style == Style::Keys && is_key(arg) {
                self.long(index, arg, 0);
            } else {
                self.found.operands.push(index);
                let in_subcommand = self.enter_forms();
                // An option that is not declared may have taken this word for its value.
                let may_be_value =
                    self.found.options.last().is_some_and(|last| {
                        last.index + 1 == index && last.spellings.is_empty() && last.value.is_none()
                    });
                options_ended = !in_subcommand && (style == Style::Posix || (self.name_ends_options && !may_be_value));
            }
        }
    }

    /// Adopts the options of forms whose leading words are the operands so far. True if the operands are
    /// all or some of such a form's leading words.
    fn enter_forms(&mut self) -> bool {
        let operands = &self.found.operands;
        let first = operands.first().map_or(u64::MAX, |&index| word_bit(ArgRef::whole(index).of(self.args)));
        let mut in_subcommand = false;
        for form in self.program.forms.iter().rev() {
            let pattern = &form.pattern;
            let Some(options) = &form.options else { continue };
            if pattern.first_words & first == 0 || operands.len() > pattern.most_leading {
                continue;
            }
            let seen = leading_words(pattern, self.program, self.args, operands);
            in_subcommand |= seen != LeadingWords::Other;
            if seen == LeadingWords::All {
                self.form_options.push(options);
                self.name_ends_options |= form.traits.contains(&Trait::NameEndsOptions);
            }
        }
        in_subcommand
    }

    fn declared(&self) -> impl Iterator<Item = &'c DeclaredOption> {
        self.form_options.iter().rev().copied().flatten().chain(&self.program.options)
    }

    fn declared_as(&self, name: &str) -> Option<&'c DeclaredOption> {
        self.declared().find(|option| option.spellings.iter().any(|spelling| has_name(spelling, name)))
    }

    fn abbreviated_as(&self, written: &str) -> Option<&'c DeclaredOption> {
        let fits = |spelling: &String| spelling.strip_prefix("--").is_some_and(|name| abbreviates(written, name));
        let mut fitting = self.declared().filter(|option| option.spellings.iter().any(fits));
        let first = fitting.next()?;
        // A pattern may know an option that is not declared.
        let is_rival = |spelling: &str| {
            spelling.strip_prefix("--").is_some_and(|name| name == written || abbreviates(written, name))
                && !first.spellings.iter().any(|own| own == spelling)
        };
        (fitting.all(|other| other.spellings == first.spellings) && !(self.is_named)(&is_rival)).then_some(first)
    }

    /// An argument that is one option, whose name starts at `start`.
    fn long(&mut self, index: usize, arg: &str, start: usize) {
        let equals = equals_sign(arg);
        let name = Span::new(start, equals.unwrap_or(arg.len()));
        let may_abbreviate = start == 2 && self.program.style != Style::SingleDash;
        let declared = self.declared_as(name.of(arg));
        let declared = declared.or_else(|| self.abbreviated_as(name.of(arg)).filter(|_| may_abbreviate));
        self.option(index, name, declared, equals.map(|at| at + 1));
    }

    fn single_dash(&mut self, index: usize, arg: &str) {
        let name = &arg[..equals_sign(arg).unwrap_or(arg.len())];
        let is_one_option = if self.program.style == Style::SingleDash {
            self.declared_as(without_dashes(name)).is_some() || !self.is_letter_with_value(arg)
        } else {
            name.len() > 2 && self.declared().any(|option| option.spellings.iter().any(|spelling| spelling == name))
        };
        if is_one_option { self.long(index, arg, 1) } else { self.cluster(index, arg) }
    }

    /// `-Dkey=value` and `-o/tmp/x`, but not `-destroy`.
    fn is_letter_with_value(&self, arg: &str) -> bool {
        let is_word = arg.bytes().skip(1).take(2).all(|byte| byte.is_ascii_lowercase());
        !is_word && arg.get(1..2).and_then(|letter| self.declared_as(letter)).is_some_and(|it| !it.values.is_empty())
    }

    fn cluster(&mut self, index: usize, arg: &str) {
        let mut start = 1;
        while let Some(letter) = arg.get(start..).and_then(|rest| rest.chars().next()) {
            let mut name = Span::new(start, start + letter.len_utf8());
            let declared = self.declared_as(name.of(arg));
            if declared.is_none() && letter.is_ascii_digit() {
                name.end += arg.bytes().skip(name.end).take_while(u8::is_ascii_digit).count();
            }
            let rest = Span::new(name.end, arg.len()).of(arg);
            if rest.len() > 1 && rest.starts_with('=') {
                return self.option(index, name, declared, Some(name.end + 1));
            }
            if declared.is_some_and(|option| !option.values.is_empty()) {
                return self.option(index, name, declared, (!rest.is_empty()).then_some(name.end));
            }
            self.option(index, name, declared, None);
            start = name.end;
        }
    }

    /// `tar xfC archive folder`: the letters take their values from the next arguments, in order.
    fn bundle(&mut self, arg: &str) {
        for name in (0..arg.len()).map(|at| Span::new(at, at + 1)) {
            self.option(0, name, self.declared_as(name.of(arg)), None);
        }
    }

    /// Records an option and consumes its values. `attached` is where a value starts in the option's own argument.
    fn option(&mut self, index: usize, name: Span, declared: Option<&'c DeclaredOption>, attached: Option<usize>) {
        let attached = attached.map(|start| ArgRef { index, start });
        let first_capture = self.found.captures.len();
        if let Some(declared) = declared {
            self.values(declared, attached);
        }
        let values = self.found.captures.get(first_capture..).unwrap_or_default();
        self.found.options.push(GivenOption {
            spellings: declared.map_or(&[], |declared| &declared.spellings),
            index,
            name,
            value: values.first().map(|capture| capture.arg).or(attached),
            last_index: values.last().map_or(index, |capture| capture.arg.index),
        });
    }

    fn values(&mut self, declared: &'c DeclaredOption, mut attached: Option<ArgRef>) {
        for role in &declared.values {
            match attached.take() {
                Some(arg) => self.found.captures.push(Capture { role, arg }),
                None if declared.arity == Arity::OnlyAttached => return,
                None => self.capture_next(role),
            }
        }
        let Some(last) = declared.values.last() else { return };
        let repeats = declared.arity == Arity::Repeated;
        let takes_rest = matches!(last, Role::Module | Role::Command) || repeats && last.takes_rest();
        let role = if *last == Role::Module { &ARGS } else { last };
        while self.args.get(self.next).is_some_and(|arg| takes_rest || repeats && !arg.starts_with('-')) {
            self.capture_next(role);
        }
    }

    fn capture_next(&mut self, role: &'c Role) {
        if self.next < self.args.len() {
            self.found.captures.push(Capture { role, arg: ArgRef::whole(self.next) });
            self.next += 1;
        }
    }
}

fn equals_sign(arg: &str) -> Option<usize> {
    arg.bytes().position(|byte| byte == b'=')
}

fn is_bundle(arg: &str) -> bool {
    !arg.is_empty() && arg.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

fn is_key(arg: &str) -> bool {
    let is_name = |key: &str| !key.is_empty() && key.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
    arg.split_once('=').is_some_and(|(key, _)| is_name(key))
}
