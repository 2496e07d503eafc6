//! Reading and setting variables, and the builtins that do so.

use std::sync::Arc;

use crate::interp::environments::toolchains;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::{Mode, Opaque, Which};
use crate::interp::state::shell::{Binding, Variable};
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Arg, Machine, Stdin};
use crate::interp::trace::journal::{Stamp, Topic, Usage, setter_of};
use crate::interp::{Setter, limits};
use crate::model::value::{self, HOME, PROCESS, WORD};
use crate::model::{Span, Value};
use crate::syntax::Assignment;

/// Starts an array that travels as one word, and each of its items. No shell value can hold it.
const ITEM: char = '\0';

pub fn pack_array(items: &[&str]) -> Value {
    Value::concat(std::iter::once(ITEM.to_string()).chain(items.iter().map(|item| format!("{item}{ITEM}"))))
}

fn unpack(text: Value) -> Binding {
    match text.strip_prefix(ITEM) {
        Some(items) => Binding::Array(items.split_terminator(ITEM).map(Value::assembled).collect()),
        None => Binding::one(text),
    }
}

pub fn is_declaration(name: &str) -> bool {
    matches!(name, "export" | "declare" | "typeset" | "local" | "readonly")
}

/// Variables that any shell has in its environment already, so that assigning one exports it.
pub fn is_standard(name: &str) -> bool {
    matches!(name, "PATH" | "HOME" | "USER" | "LOGNAME" | "SHELL" | "LANG" | "TERM" | "PWD")
}

/// Variables whose value the shell runs as code.
fn holds_code(name: &str) -> bool {
    matches!(name, "PROMPT_COMMAND" | "PS4" | "BASH_ENV" | "ENV")
}

impl Interpreter<'_, '_> {
    /// The variable's value; `None` when it can only come from the executor's environment.
    pub fn lookup(&mut self, name: &str, frame: &Frame, span: Span) -> Option<Binding> {
        if self.budget.is_spent() {
            return None;
        }
        let value = self.value_of(name, frame, span);
        if value.as_ref().is_none_or(|value| *value == Binding::Unset) && self.shell.has_mode(&Mode::NoUnset) {
            self.act();
            self.read_modes(Usage::Inherited, frame, span, |mode| *mode == Mode::NoUnset);
        }
        let value = value?;
        self.budget.spend(limits::weight(value.texts()));
        // Trying each value multiplies through functions and loops, which a long script cannot afford.
        let is_short_of_work = self.budget.is_low();
        Some(match value {
            Binding::OneOf(texts) if texts.len() > 1 && is_short_of_work => {
                Binding::one(value::derived_from(texts.iter().map(Value::as_str)))
            }
            value => value,
        })
    }

    fn value_of(&mut self, name: &str, frame: &Frame, span: Span) -> Option<Binding> {
        if matches!(name, "@" | "*" | "#") || name.parse::<usize>().is_ok() {
            self.read_arguments(frame, span);
        }
        let text = match name {
            "@" | "*" => return self.shell.positional.as_deref().cloned().map(Binding::Array),
            "0" => return self.shell.name.as_deref().map(|name| Binding::one(Value::assembled(name))),
            "?" => {
                self.read_result("$?", frame, span);
                Value::assembled(WORD)
            }
            "PIPESTATUS" => {
                self.read_result("$PIPESTATUS", frame, span);
                return None;
            }
            "_" => {
                self.read_result("$_", frame, span);
                self.recorder.statement.reads_last_argument = true;
                let previous = self.recorder.calls.iter().rev().take(64).find(|call| call.parent == frame.parent)?;
                previous.argv.last().filter(|_| previous.context.stdin.text().is_none())?.value.clone()
            }
            "!" => {
                self.act();
                self.read_modes(Usage::Named, frame, span, |mode| *mode == Mode::Job(Which::Latest));
                Value::assembled(if self.shell.has_mode(&Mode::Job(Which::Latest)) { PROCESS } else { value::UNKNOWN })
            }
            "$" | "SECONDS" | "RANDOM" | "SRANDOM" | "BASHPID" | "EPOCHSECONDS" | "EPOCHREALTIME" | "PPID"
            | "LINENO" | "-" => {
                self.act();
                if name == "-" {
                    self.read_everything(frame, span);
                }
                if matches!(name, "$" | "SECONDS") && self.tracks_state() {
                    let first =
                        self.control.process.unwrap_or_else(|| self.process_stamp(Topic::Result, &format!("${name}")));
                    self.control.process = Some(first);
                    self.read(Some(first), Usage::Named, frame, span);
                }
                // Assigning one of these seeds it.
                self.read(self.shell.variables.get(name).and_then(|seed| seed.origin), Usage::Named, frame, span);
                Value::assembled(if name == "$" { PROCESS } else { WORD })
            }
            "#" => Value::assembled(WORD),
            "DIRSTACK" => {
                self.act();
                self.read_history(true, false, frame, span);
                return None;
            }
            "BASH_REMATCH" => {
                self.act();
                self.read(self.shell.variables.get(name).and_then(|found| found.origin), Usage::Named, frame, span);
                return None;
            }
            "PWD" => {
                self.read_directory(frame, span);
                let directory = self.shell.directory.clone();
                let paths = std::iter::once(&directory.path).chain(&directory.fallbacks);
                return Some(Binding::OneOf(paths.cloned().collect()));
            }
            "OLDPWD" => {
                self.act();
                let previous = self.shell.previous_directory.clone()?;
                self.read_history(false, true, frame, span);
                previous.path
            }
            _ => {
                if let Ok(number) = name.parse::<usize>() {
                    let given = self.shell.positional.as_ref()?.get(number.checked_sub(1)?);
                    return Some(given.map_or(Binding::Unset, |text| Binding::one(text.clone())));
                }
                return self.named(name, frame, span);
            }
        };
        Some(Binding::one(text))
    }

    fn named(&mut self, name: &str, frame: &Frame, span: Span) -> Option<Binding> {
        let variable = self.shell.variables.get(name).cloned();
        self.recorder.command.is_computed |= variable.is_some() || !matches!(name, "HOME" | "IFS");
        if name == "PATH" {
            self.read(self.shell.environment.as_ref().and_then(|active| active.origin), Usage::Inherited, frame, span);
            self.read_modes(Usage::Inherited, frame, span, |mode| {
                matches!(mode, Mode::Sourced(_) | Mode::Toolchain(_))
            });
        }
        // `export PATH=$PATH:x && a` in each step is how a plan for a stateless executor is written.
        let sets_it_again = |setter: &Setter| {
            let text = self.recorder.statement.span.of(&frame.source.text);
            setter.local
                && setter.step != Some(self.recorder.step)
                && (text.contains(&setter.text) || (name.ends_with("PATH") && text.contains(&format!("{name}="))))
        };
        if let Some(variable) =
            variable.filter(|variable| !self.recorder.journal.behind(variable.origin).is_some_and(sets_it_again))
        {
            self.read(variable.origin, Usage::Named, frame, span);
            self.read_sourced_since(variable.origin, frame, span);
            return Some(variable.value);
        }
        if let Some(environment) = self.shell.environment.clone().filter(|_| name == "VIRTUAL_ENV") {
            self.read(environment.origin, Usage::Named, frame, span);
            return environment.venv().map(|path| Binding::one(Value::assembled(path)));
        }
        if let Some(environment) = &self.shell.environment
            && matches!(name, "CONDA_PREFIX" | "CONDA_DEFAULT_ENV")
        {
            self.read(environment.origin, Usage::Named, frame, span);
        }
        let host = self.setup.host.filter(|_| frame.context.machine == Machine::Local);
        let usual = match name {
            "IFS" => Value::assembled(" \t\n"),
            "HOME" => host.and_then(|host| host.home()).map_or_else(|| Value::assembled(HOME), Value::clone),
            "USER" | "LOGNAME" | "UID" | "EUID" | "HOSTNAME" | "LANG" | "TERM" | "BASH_VERSION" => {
                Value::assembled(WORD)
            }
            "SHELL" | "BASH" => Value::assembled("/bin/bash"),
            "PATH" => value::unknown(),
            _ => {
                let (catalog, written) = (self.setup.catalog, span.of(&frame.source.text));
                self.read_modes(
                    Usage::Named,
                    frame,
                    span,
                    |mode| matches!(mode, Mode::Sourced(file) if !toolchains::locates(catalog, name, written, file)),
                );
                return matches!(name, "EDITOR" | "VISUAL").then(|| Binding::one(Value::assembled("vi")));
            }
        };
        Some(Binding::one(usual))
    }

    /// Notes the loaded files, which may have changed a variable since the plan set it.
    fn read_sourced_since(&mut self, set: Option<Stamp>, frame: &Frame, span: Span) {
        let loads = self
            .shell
            .modes
            .iter()
            .filter(|(mode, _)| matches!(mode, Mode::Sourced(_)))
            .filter_map(|(_, origin)| setter_of(*origin));
        for load in loads.filter(|load| setter_of(set).is_some_and(|set| set < *load)).collect::<Vec<_>>() {
            self.note_read(Some(load), Usage::Inherited, frame, span, None);
        }
    }

    /// The variable's value in the combination that is being tried.
    pub fn scalar(&mut self, name: &str, frame: &Frame, span: Span) -> Value {
        match self.lookup(name, frame, span) {
            Some(Binding::OneOf(mut choices)) => choices.swap_remove(self.choose(name, choices.len())),
            Some(other) => Value::assembled(other.first()),
            None => value::unknown(),
        }
    }

    pub fn assign(&mut self, name: &str, value: Binding, frame: &Frame, span: Span) {
        let old = self.shell.variables.get(name).map(|old| (old.exported, old.origin, old.value != Binding::Unset));
        let exports_all = self.shell.has_mode(&Mode::AllExport);
        self.read_modes(Usage::Inherited, frame, span, |mode| *mode == Mode::AllExport);
        let was_exported = old.is_some_and(|(exported, _, is_set)| exported && is_set);
        if was_exported && !is_standard(name) {
            // The assignment alone would no longer export it.
            self.read(old.and_then(|(_, origin, _)| origin), Usage::Named, frame, span);
        }
        self.store(name, value, was_exported || exports_all || is_standard(name), frame, span);
    }

    fn store(&mut self, name: &str, value: Binding, exported: bool, frame: &Frame, span: Span) {
        if holds_code(name) && value.first().contains(['(', '`']) {
            self.note(NoteKind::Unverifiable(format!("the shell runs `{name}` as code")), frame, span, None);
        }
        if matches!(
            name,
            "RANDOM"
                | "SECONDS"
                | "OPTIND"
                | "OLDPWD"
                | "PWD"
                | "BASH_ARGV0"
                | "FUNCNEST"
                | "BASH_COMPAT"
                | "TIMEFORMAT"
                | "EXECIGNORE"
        ) {
            self.set_opaque(Opaque::Setting, frame, span);
        }
        self.replace(self.shell.variables.get(name).and_then(|old| old.origin));
        let origin = self.stamp(Topic::Variable, (name, span.of(&frame.source.text), value.texts()), span);
        self.budget.spend(self.shell.variables.shared_weight() + limits::weight(value.texts()));
        self.budget.admits_value(value.first().len());
        self.shell.variables.insert(name, Variable { value, exported, origin });
    }

    /// Every value that the right side of an assignment may have.
    pub fn assigned_value(&mut self, assignment: &Assignment, frame: &Frame) -> Binding {
        let Assignment { name, subscript, append, value: word, span } = assignment;
        if let Some(subscript) = subscript {
            self.arithmetic(subscript, frame);
        }
        let (first, mut others) = self.each_choice(frame, *span, |interp| {
            let text = interp.expand_text(word, frame);
            if *append && !text.starts_with(ITEM) {
                Value::concat([interp.scalar(name, frame, *span), text])
            } else {
                text
            }
        });
        let is_array = first.starts_with(ITEM);
        others.insert(0, first);
        if !is_array && subscript.is_none() {
            return Binding::among(others);
        }
        let mut items = match (*append || subscript.is_some()).then(|| self.lookup(name, frame, *span)).flatten() {
            Some(Binding::Array(items) | Binding::OneOf(items)) => items,
            _ => Vec::new(),
        };
        self.budget.spend(items.len());
        for text in others {
            match unpack(text) {
                Binding::Array(more) => items.extend(more),
                // Which item it replaces is not followed, so any index may give anything.
                other => items = vec![value::derived_from(items.iter().map(Value::as_str).chain([other.first()])); 16],
            }
        }
        Binding::Array(items)
    }

    /// Exports a variable for the length of one command or step, and returns what that hides.
    pub fn shadow_variable(&mut self, name: &str, value: Binding, version: Option<u64>) -> (String, Option<Variable>) {
        let hidden = self.shell.variables.get(name).cloned();
        self.budget.spend(hidden.as_ref().map_or(0, |hidden| limits::weight(hidden.value.texts())));
        self.budget.spend(self.shell.variables.shared_weight());
        self.shell.variables.insert(
            name,
            Variable {
                value,
                exported: true,
                origin: version.map(|version| Stamp { setter: None, version, by_path: false }),
            },
        );
        (name.to_owned(), hidden)
    }

    pub fn restore_variables(&mut self, hidden: Vec<(String, Option<Variable>)>) {
        for (name, variable) in hidden.into_iter().rev() {
            match variable {
                Some(variable) => self.shell.variables.insert(&name, variable),
                None => self.shell.variables.remove(&name),
            }
        }
    }

    /// `export`, `declare` and their kin.
    pub fn declare(&mut self, builtin: &str, args: &[Arg], frame: &Frame, span: Span) {
        let (options, operands): (Vec<&Arg>, Vec<&Arg>) =
            args.iter().partition(|arg| arg.value.starts_with(['-', '+']));
        let has =
            |letter: char| options.iter().any(|option| option.value.starts_with('-') && option.value.contains(letter));
        if operands.is_empty() || has('p') {
            self.read_everything(frame, span);
            for name in operands.iter().filter(|name| value::is_identifier(&name.value)) {
                self.lookup(&name.value, frame, span);
            }
            return self.read_exports(frame, span, |_| Some(Usage::Steers));
        }
        if builtin == "local" && self.control.locals.is_empty() {
            self.act();
        }
        let is_local = builtin != "export" && builtin != "readonly" && !has('g');
        let has_attribute = builtin == "readonly"
            || options.iter().any(|option| !option.value.chars().all(|letter| "-xgaf".contains(letter)));
        if has_attribute && (!is_local || self.control.locals.is_empty()) {
            self.set_opaque(Opaque::Setting, frame, span);
        }
        for Arg { value: text, span, .. } in operands {
            let (name, given) = text.split_once('=').map_or((text.as_str(), None), |(name, given)| (name, Some(given)));
            let (name, appends) = name.strip_suffix('+').map_or((name, false), |name| (name, true));
            if has('f') {
                let function = self.shell.functions.get(name).and_then(|function| function.origin);
                self.read(function, Usage::Named, frame, *span);
                self.act();
                self.set_mode(Mode::Sourced(Value::assembled(format!("export -f {name}"))), Topic::Function, "", *span);
                continue;
            }
            if !value::is_identifier(name) {
                // As in `export $(cat .env)`.
                self.act();
                self.set_mode(Mode::Sourced(Value::assembled(span.of(&frame.source.text))), Topic::Sourced, "", *span);
                continue;
            }
            if is_local
                && !self.budget.spend(self.shell.variables.get(name).map_or(0, |old| limits::weight(old.value.texts())))
            {
                return;
            }
            if let Some(locals) = self.control.locals.last_mut().filter(|_| is_local) {
                locals.push((name.to_owned(), self.shell.variables.get(name).cloned()));
            }
            let value = match given {
                Some(_) if has('n') && builtin != "export" => {
                    self.note(
                        NoteKind::Unverifiable("one variable is made to stand for another".into()),
                        frame,
                        *span,
                        None,
                    );
                    Binding::one(value::unknown())
                }
                Some(given) if appends => {
                    Binding::one(Value::concat([&*self.scalar(name, frame, *span), &given.replace(ITEM, " ")]))
                }
                Some(given) => unpack(Value::assembled(given)),
                None if builtin == "local" => Binding::Unset,
                // An unset name that is exported counts as empty, so that a later assignment is exported too.
                None => match self.lookup(name, frame, *span) {
                    Some(Binding::Unset) if builtin == "export" => Binding::one(Value::default()),
                    value => value.unwrap_or_else(|| Binding::one(value::unknown())),
                },
            };
            if builtin == "export" || has('x') {
                self.store(name, value, !has('n'), frame, *span);
            } else {
                self.assign(name, value, frame, *span);
            }
        }
    }

    pub fn unset(&mut self, args: &[Arg], frame: &Frame) {
        let functions_only = args.iter().any(|arg| arg.value == "-f");
        for Arg { value: name, span, .. } in args.iter().filter(|arg| !matches!(arg.value.as_str(), "-f" | "-v")) {
            if !value::is_identifier(name) {
                // An item of an array, or names that are computed.
                self.read_everything(frame, *span);
                self.set_opaque(Opaque::Setting, frame, *span);
                continue;
            }
            self.budget.spend(self.shell.variables.shared_weight() + self.shell.functions.shared_weight());
            let was_set_by_plan = self.shell.variables.get(name).is_some();
            if functions_only || (!was_set_by_plan && self.shell.functions.get(name).is_some()) {
                if frame.context.skippable {
                    self.set_opaque(Opaque::Setting, frame, *span);
                }
                self.shell.functions.remove(name);
            } else {
                self.store(name, Binding::Unset, true, frame, *span);
            }
        }
    }

    /// `read`, `mapfile` and `readarray`.
    pub fn read_input(&mut self, builtin: &str, args: &[Arg], frame: &Frame, index: usize) {
        let mut names = Vec::new();
        let (mut is_bounded, mut is_array) = (false, builtin != "read");
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            let Some(letters) = arg.value.strip_prefix('-').filter(|_| !arg.value.is_empty()) else {
                names.push(arg);
                continue;
            };
            is_bounded |= letters.contains('u') || (builtin == "read" && letters.contains('t'));
            is_array |= letters.ends_with('a');
            if letters.ends_with(['d', 'i', 'n', 'N', 'p', 'u', 'O', 's'])
                && !(builtin == "read" && letters.ends_with('s'))
                || (builtin == "read" && letters.ends_with('t'))
            {
                rest.next();
            }
        }
        if matches!(frame.context.stdin, Stdin::Open) && !is_bounded && !frame.context.bounded {
            self.note_call(NoteKind::WaitsForInput, frame, index);
        }
        let input = frame.context.stdin.text().map_or_else(value::unknown, Value::assembled);
        let lines = || {
            let mut lines = input.lines().map(|line| Value::assembled(line.trim()));
            let mut told_apart: Vec<Value> = lines.by_ref().take(limits::LINES_READ).collect();
            told_apart.extend(lines.next().map(|_| value::derived_from([input.as_str()])));
            told_apart
        };
        let usual =
            Arg::implied(Value::assembled(if builtin == "read" { "REPLY" } else { "MAPFILE" }), Span::default());
        if names.is_empty() {
            names.push(&usual);
        }
        for name in &names {
            if !self.budget.spend_bytes(input.len()) {
                break;
            }
            let value = match names.len() {
                1 if is_array => Binding::Array(lines()),
                1 => Binding::among(lines()),
                _ => Binding::one(value::derived_from([input.as_str()])),
            };
            self.assign(&name.value, value, frame, name.span);
        }
    }

    pub fn set_positional(&mut self, values: Option<Vec<Value>>) {
        self.budget.spend(limits::weight(values.iter().flatten()));
        self.shell.positional = values.map(Arc::new);
    }

    /// Notes that a program inherits the exported variables for which `usage` says how.
    pub fn read_exports(&mut self, frame: &Frame, span: Span, usage: impl Fn(&str) -> Option<Usage>) {
        if !self.tracks_state() || self.budget.is_spent() {
            return;
        }
        self.budget.spend(self.shell.variables.exported().count() / 32);
        let exported = self.shell.variables.exported().filter(|(_, variable)| variable.origin.is_some());
        let mut reads: Vec<_> = exported.filter_map(|(name, variable)| Some((variable.origin, usage(name)?))).collect();
        reads.sort_unstable();
        reads.into_iter().for_each(|(origin, usage)| self.read(origin, usage, frame, span));
        // A variable that is set and never named can only be for programs, as it is where the executor exports it already.
        let latest = self.recorder.journal.setters.iter().rev().take(limits::CHOICES);
        let is_idle = |setter: &Setter| {
            let name = setter.text.split(['=', '+']).next().unwrap_or_default();
            let is_its_own = |variable: &Variable| {
                !variable.exported
                    && matches!(variable.value, Binding::OneOf(_))
                    && self.recorder.journal.behind(variable.origin).is_some_and(|it| std::ptr::eq(it, setter))
            };
            setter.topic == Topic::Variable
                && !setter.named
                && setter.pure
                && !name.contains(char::is_lowercase)
                && usage(name).is_some()
                && self.shell.variables.get(name).is_some_and(is_its_own)
        };
        for id in latest.filter(|(_, setter)| is_idle(setter)).map(|(id, _)| *id).collect::<Vec<_>>() {
            self.note_read(Some(id), Usage::Stray, frame, span, None);
        }
    }
}
