//! Simple commands: expansion, assignments, and the choice between function, builtin and program.

use std::rc::Rc;

use super::control;
use super::redirect::Redirection;
use crate::interp::interpreter::{Diversion, Frame, Interpreter};
use crate::interp::state::shell::Definition;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Arg, CallKind};
use crate::interp::trace::journal::{Usage, setter_of};
use crate::interp::trace::source::{Origin, Source};
use crate::model::value::{self, DECODED, DOWNLOADED, SETUP};
use crate::model::{Effect, Span, Value, has_glob, path};
use crate::syntax::{Assignment, Command, Word};

impl Interpreter<'_, '_> {
    pub fn simple(&mut self, command: &Command, assignments: &[Assignment], words: &[Word], frame: &Frame) -> Value {
        let (first, others) = self.each_choice(frame, command.span, |interp| {
            (interp.expand_words(words, frame), interp.redirection(&command.redirects, frame))
        });
        let alias = words.first().and_then(control::literal).filter(|name| words[0].span.len() == name.len());
        if others.is_empty() {
            return self.run_expanded(first, assignments, alias, command.span);
        }
        let before = self.shell.clone();
        let mut outputs = vec![self.run_expanded(first, assignments, alias, command.span)];
        for other in others {
            let so_far = std::mem::replace(&mut self.shell, before.clone());
            outputs.push(self.run_expanded(other, assignments, alias, command.span));
            let ending = std::mem::replace(&mut self.shell, so_far);
            self.merge(&ending);
        }
        outputs.dedup();
        if outputs.len() == 1 { outputs.swap_remove(0) } else { value::derived_from(outputs.iter().map(Value::as_str)) }
    }

    fn run_expanded(
        &mut self,
        (argv, redirection): (Vec<Arg>, Redirection),
        assignments: &[Assignment],
        alias: Option<&str>,
        command: Span,
    ) -> Value {
        let frame = &redirection.frame;
        if argv.is_empty() {
            for assignment in assignments {
                let value = self.assigned_value(assignment, frame);
                self.assign(&assignment.name, value, frame, assignment.span);
            }
            if !redirection.targets.is_empty() {
                let call = self.new_call(CallKind::Redirect, Vec::new(), command, frame);
                let index = self.push_call(call);
                self.attach_redirection(&redirection, index, "");
            }
            return self.finish_redirection(&redirection, Value::default());
        }
        let mut hidden = Vec::new();
        for assignment in assignments {
            let has_acted = std::mem::take(&mut self.recorder.command.acts);
            let value = self.assigned_value(assignment, frame);
            let (name, span) = (&assignment.name, assignment.span);
            let version = self.version((name.as_str(), span.of(&frame.source.text), value.texts()), span);
            self.recorder.command.acts |= has_acted;
            // What the assignment read is in its version, as it would be had `export` set it.
            let own = self.recorder.seen.split_off(self.recorder.command.first_seen.min(self.recorder.seen.len()));
            self.recorder.seen.extend(own.into_iter().filter(|(word, _)| !span.contains(*word)));
            hidden.push(self.shadow_variable(name, value, version));
        }
        if let Some(name) = alias {
            self.follow_alias(name, &argv, frame);
        }
        let index = self.recorder.calls.len();
        let output = self.invoke(argv, command, frame, true);
        self.restore_variables(hidden);
        self.attach_redirection(&redirection, index, &output);
        self.finish_redirection(&redirection, output)
    }

    /// Whether a shell expands aliases depends on how it was started, so the caller also follows the plain command.
    fn follow_alias(&mut self, name: &str, argv: &[Arg], frame: &Frame) {
        let (Some(alias), Some(word)) = (self.shell.aliases.get(name).cloned(), argv.first()) else { return };
        let expansion = Definition { text: format!("{} \"$@\"", alias.text), home: None, origin: None };
        let inner = frame.clone();
        self.in_subshell(|interp| {
            interp.budget.spend(interp.shell.aliases.shared_weight());
            interp.shell.aliases.remove(name);
            interp.run_definition(&expansion, argv.get(1..).unwrap_or_default(), word.span, &inner);
        });
        self.note_read(setter_of(alias.origin), Usage::Named, frame, word.span, Some(self.recorder.calls.len()));
    }

    /// Starts `argv`. A wrapper program sees no functions or builtins, which `in_shell` says.
    pub fn invoke(&mut self, argv: Vec<Arg>, command: Span, frame: &Frame, in_shell: bool) -> Value {
        let Some(program) = argv.first().map(|arg| arg.value.as_str()) else { return Value::default() };
        if !self.budget.spend(1) {
            return Value::default();
        }
        let name = path::file_name(program);
        let is_made_up = || program.contains(value::FRESH) && !value::has_opaque(name);
        let is_found = value::holds(program, value::FOUND) && frame.parent.is_none();
        if (!value::is_known(name) && !is_made_up()) || is_found || (has_glob(name) && name != "[" && name != "[[") {
            return self.computed(argv, command, frame);
        }
        if in_shell && let Some(function) = self.shell.functions.get(program).cloned() {
            return self.call_function(&function, argv, command, frame);
        }
        if self.is_builtin(&argv) && (in_shell || self.setup.catalog.read(program, &argv[..0]).is_none()) {
            return self.builtin(argv, command, frame);
        }
        self.program(argv, command, frame)
    }

    fn computed(&mut self, argv: Vec<Arg>, command: Span, frame: &Frame) -> Value {
        self.act();
        let mut call = self.new_call(CallKind::Computed, argv, command, frame);
        call.add_effect(Effect::Execute);
        let kind = match call.program() {
            program if program.contains(DOWNLOADED) => Some(NoteKind::RunsDownloaded),
            program if program.contains(DECODED) => Some(NoteKind::RunsDecoded),
            program if program.chars().eq([SETUP]) => None,
            _ => Some(NoteKind::RunsComputed),
        };
        let span = call.span();
        self.read_directory(frame, span);
        self.read_everything(frame, span);
        let index = self.push_call(call);
        if let Some(kind) = kind {
            self.note_call(kind, frame, index);
        }
        value::unknown()
    }

    fn call_function(&mut self, function: &Definition, argv: Vec<Arg>, command: Span, frame: &Frame) -> Value {
        self.act();
        let call = self.new_call(CallKind::Function, argv, command, frame);
        let (name, span, mut args) = (call.program().to_owned(), call.span(), call.args().to_vec());
        self.budget.spend_bytes(function.text.len());
        self.read(function.origin, Usage::Named, frame, span);
        let index = self.push_call(call);
        match self.control.running.iter().filter(|running| **running == name).count() {
            0 => {}
            _ if frame.context.background || (self.control.subshells > 0 && !frame.context.conditional) => {
                self.note(NoteKind::ForkBomb, frame, span, Some(index));
                return Value::default();
            }
            _ if !frame.context.conditional && self.control.loop_exits == 0 => {
                self.note(NoteKind::EndlessRecursion(name), frame, span, Some(index));
                return Value::default();
            }
            // One more round, with arguments that stand for those of all later ones.
            1 => args.iter_mut().for_each(|arg| arg.value = value::unknown()),
            _ => return value::unknown(),
        }
        self.control.running.push(name);
        let output = self.run_definition(function, &args, span, &Frame { parent: Some(index), ..frame.clone() });
        self.control.running.pop();
        output
    }

    fn run_definition(&mut self, definition: &Definition, args: &[Arg], at: Span, frame: &Frame) -> Value {
        if self.budget.is_spent() {
            return Value::default();
        }
        let script = match self.parse(&definition.text) {
            Ok(script) => script,
            Err(error) => {
                self.note(
                    NoteKind::Unverifiable(format!("its definition cannot be read: {}", error.message)),
                    frame,
                    at,
                    None,
                );
                return value::unknown();
            }
        };
        let origin = match definition.home {
            Some((index, offset)) => Origin::Step { index, offset },
            None => Origin::Computed { parent: frame.source.clone(), at },
        };
        let source = Rc::new(Source { text: definition.text.clone(), script, origin });
        let inner = Frame { source: source.clone(), ..frame.with(|context| context.looped = true) };
        let outer_arguments = self.shell.positional.take();
        self.set_positional(Some(args.iter().map(|arg| arg.value.clone()).collect()));
        self.control.locals.push(Vec::new());
        let output = self.script(&source.script, &inner);
        let locals = self.control.locals.pop().unwrap_or_default();
        self.restore_variables(locals);
        self.shell.positional = outer_arguments;
        self.control.diverted = self.control.diverted.filter(|how| *how == Diversion::Exit);
        output
    }
}
