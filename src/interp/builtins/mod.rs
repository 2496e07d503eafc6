//! The shell's own commands.

pub mod directory;
pub mod settings;
pub mod variables;

use super::interpreter::{Diversion, Frame, Interpreter};
use super::programs::code::ShellText;
use super::programs::output;
use super::state::modes::{Mode, Which};
use super::state::shell::Binding;
use super::trace::NoteKind;
use super::trace::call::{Access, Arg, CallKind};
use super::trace::journal::{Topic, Usage};
use crate::interp::state::modes::Opaque;
use crate::model::value::{self};
use crate::model::{Effect, Span, Value, path};

pub fn is_file_test(word: &str) -> bool {
    matches!(
        word,
        "-e" | "-f"
            | "-d"
            | "-r"
            | "-w"
            | "-x"
            | "-s"
            | "-L"
            | "-h"
            | "-b"
            | "-c"
            | "-p"
            | "-S"
            | "-nt"
            | "-ot"
            | "-ef"
    )
}

fn is_option(arg: &Arg) -> bool {
    arg.value.len() > 1 && arg.value.starts_with('-')
}

impl Interpreter<'_, '_> {
    pub fn is_builtin(&self, argv: &[Arg]) -> bool {
        let name = argv.first().map_or("", |arg| arg.value.as_str());
        let name = name.strip_prefix("/bin/").or_else(|| name.strip_prefix("/usr/bin/")).unwrap_or(name);
        variables::is_declaration(name)
            || matches!(
                name,
                "cd" | "pushd"
                    | "popd"
                    | "dirs"
                    | "pwd"
                    | "echo"
                    | "printf"
                    | "test"
                    | "["
                    | "true"
                    | "false"
                    | ":"
                    | "unset"
                    | "read"
                    | "mapfile"
                    | "readarray"
                    | "source"
                    | "."
                    | "eval"
                    | "exec"
                    | "command"
                    | "builtin"
                    | "type"
                    | "hash"
                    | "set"
                    | "shopt"
                    | "shift"
                    | "umask"
                    | "ulimit"
                    | "alias"
                    | "unalias"
                    | "trap"
                    | "wait"
                    | "jobs"
                    | "fg"
                    | "bg"
                    | "disown"
                    | "exit"
                    | "logout"
                    | "return"
                    | "break"
                    | "continue"
                    | "let"
                    | "getopts"
                    | "history"
                    | "help"
                    | "times"
                    | "caller"
                    | "compgen"
                    | "complete"
                    | "bind"
                    | "enable"
                    | "deactivate"
            )
    }

    pub fn builtin(&mut self, argv: Vec<Arg>, command: Span, frame: &Frame) -> Value {
        let call = self.new_call(CallKind::Builtin, argv.clone(), command, frame);
        let span = call.span();
        let index = self.push_call(call);
        let (name, args) =
            argv.split_first().map_or(("", &[][..]), |(name, args)| (path::file_name(&name.value), args));
        let inner = Frame { parent: Some(index), ..frame.clone() };
        if !matches!(name, "echo" | "eval" | "trap" | "alias" | "command" | "exec" | "builtin") {
            let names = args.iter().take(if name == "printf" { 2 } else { usize::MAX });
            names.for_each(|arg| self.refuse_code_in_subscript(&arg.value, frame, arg.span));
        }
        match name {
            "cd" | "pushd" | "popd" => self.change_directory(name, args, frame, span),
            "unset" => self.unset(args, frame),
            "set" => self.set_options(args, frame, span),
            "shopt" | "umask" | "ulimit" => self.change_setting(name, args, frame, span),
            "alias" | "unalias" => self.define_aliases(name, args, frame, span),
            "source" | "." => return self.source(args, index, frame),
            "deactivate" => self.deactivate(frame, span),
            "exit" | "logout" if self.is_leaving_project_shell(frame, span) => self.leave_project_shell(frame, span),
            "eval" => return self.eval(args, index, frame, span),
            "command" | "builtin" | "exec" => return self.run_prefixed(name, args, command, &inner, span),
            "exit" | "logout" | "return" | "break" | "continue" => {
                self.act();
                let fails = match args.first().map(|status| status.span.of(&frame.source.text).trim_matches('"')) {
                    None | Some("$?") => self.control.has_failed,
                    Some(status) => status.parse::<u8>().is_ok_and(|status| status != 0),
                };
                if name == "exit" && !fails {
                    self.may_end_shell(frame, span);
                }
                self.control.loop_exits += usize::from(name != "continue");
                self.control.diverted = Some(match name {
                    "exit" | "logout" => Diversion::Exit,
                    "return" => Diversion::Return,
                    _ => Diversion::Loop,
                });
            }
            "true" | ":" => {}
            _ if variables::is_declaration(name) => self.declare(name, args, frame, span),
            _ => {
                self.act();
                return self.other_builtin(name, args, index, frame, span);
            }
        }
        Value::default()
    }

    /// Notes that the shell may end here with success, so that nothing after it runs.
    fn may_end_shell(&mut self, frame: &Frame, span: Span) {
        if self.tracks_state() {
            self.read(self.control.exit, Usage::Named, frame, span);
            self.control.exit = Some(self.process_stamp(Topic::Exit, span.of(&frame.source.text)));
        }
    }

    /// The builtins that print, wait or look at something.
    fn other_builtin(&mut self, name: &str, args: &[Arg], index: usize, frame: &Frame, span: Span) -> Value {
        match name {
            "echo" => return output::echo(args),
            "printf" => {
                let [flag, variable, rest @ ..] = args else { return self.printf(args) };
                if flag.value != "-v" {
                    return self.printf(args);
                }
                let text = self.printf(rest);
                self.assign(&variable.value, Binding::one(text), frame, span);
            }
            "pwd" | "dirs" => {
                if name == "dirs" {
                    self.read_history(true, false, frame, span);
                }
                return self.scalar("PWD", frame, span).line();
            }
            "test" | "[" => {
                let files = args.windows(2).filter(|pair| is_file_test(&pair[0].value)).map(|pair| &pair[1]);
                files.for_each(|file| self.add_call_targets(index, Access::Stat, &file.value, file.span, frame));
            }
            "type" | "hash" => return self.look_up_programs(name, args, index, frame),
            "read" | "mapfile" | "readarray" => self.read_input(name, args, frame, index),
            "let" => args.iter().for_each(|arg| self.arithmetic_text(&arg.value, frame, arg.span)),
            "getopts" => {
                for variable in args.get(1).map(|arg| arg.value.as_str()).into_iter().chain(["OPTARG"]) {
                    self.assign(variable, Binding::one(value::unknown()), frame, span);
                }
                self.set_opaque(Opaque::Setting, frame, span);
            }
            "shift" => {
                let count =
                    args.first().map_or(Some(1), |arg| arg.value.parse().ok()).filter(|_| !frame.context.skippable);
                let rest = self
                    .shell
                    .positional
                    .as_ref()
                    .zip(count)
                    .map(|(all, count)| all.iter().skip(count).cloned().collect());
                self.replace_arguments(rest, frame, span);
            }
            "wait" | "jobs" | "fg" | "bg" | "disown" => {
                let waits_for_all = name == "wait" && args.is_empty();
                let counts = name == "jobs" || args.iter().any(|arg| arg.value.starts_with('%'));
                let which = if waits_for_all {
                    Which::FirstTask
                } else if counts {
                    Which::First
                } else {
                    Which::Latest
                };
                self.read_jobs(which, frame, span);
                if waits_for_all {
                    self.clear_mode(&Mode::Job(Which::FirstTask));
                }
                return Value::assembled(format!("{}\n", value::PROCESS));
            }
            "trap" => self.trap(args, index, frame, span),
            "history" | "enable" | "bind" if args.iter().any(is_option) => {
                self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Write));
                self.set_opaque(Opaque::Setting, frame, span);
            }
            "history" | "help" | "times" | "caller" | "compgen" => {
                self.read_everything(frame, span);
                return value::unknown();
            }
            _ => {}
        }
        Value::default()
    }

    /// `type` and `command -v`, whose answer depends on `PATH`, functions and aliases.
    fn look_up_programs(&mut self, builtin: &str, args: &[Arg], index: usize, frame: &Frame) -> Value {
        if builtin == "hash" && args.iter().any(|arg| arg.value == "-p") {
            self.note_call(NoteKind::Unverifiable("`hash -p` makes one name run another program".into()), frame, index);
        }
        let span = self.recorder.calls.get(index).map(|call| call.span()).unwrap_or_default();
        self.read_exports(frame, span, |name| (name == "PATH").then_some(Usage::Steers));
        self.use_environment(index, frame);
        let names = args.iter().filter(|arg| !is_option(arg));
        self.read_modes(Usage::Inherited, frame, span, |mode| matches!(mode, Mode::Sourced(_) | Mode::Toolchain(_)));
        names.clone().for_each(|arg| {
            self.read(self.shell.functions.get(&arg.value).and_then(|found| found.origin), Usage::Named, frame, span)
        });
        Value::concat(names.map(|arg| format!("/usr/bin/{}\n", arg.value)))
    }

    /// `command`, `builtin` and `exec`.
    fn run_prefixed(&mut self, name: &str, args: &[Arg], command: Span, frame: &Frame, span: Span) -> Value {
        let mut rest = args;
        while let [option, tail @ ..] = rest
            && is_option(option)
        {
            if name == "command" && option.value.contains(['v', 'V']) {
                self.act();
                return self.look_up_programs(name, tail, frame.parent.unwrap_or_default(), frame);
            }
            rest = tail.get(usize::from(name == "exec" && option.value.ends_with('a'))..).unwrap_or_default();
        }
        if rest.is_empty() {
            if name == "exec" && span != command {
                self.read_modes(Usage::Named, frame, span, |mode| *mode == Mode::Opaque(Opaque::Descriptors));
                self.set_opaque(Opaque::Descriptors, frame, span);
            }
            return Value::default();
        }
        let inner = frame.with(|context| context.replaces_shell |= name == "exec");
        let argv = rest.to_vec();
        let output = self.nested(|interp| {
            if interp.is_builtin(&argv) {
                interp.builtin(argv, command, &inner)
            } else {
                interp.invoke(argv, command, &inner, false)
            }
        });
        if name == "exec" {
            self.may_end_shell(frame, span);
        }
        output
    }

    fn eval(&mut self, args: &[Arg], index: usize, frame: &Frame, span: Span) -> Value {
        self.act();
        let Some(text) = ShellText::joined(args) else { return Value::default() };
        self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Execute));
        if text.text.contains(value::SETUP) {
            let written = self.recorder.calls.get(index).map(|call| call.line()).unwrap_or_default();
            self.load_unknown(Value::assembled(written), false, frame, span);
        } else if text.text.contains(value::UNKNOWN) && !text.text.contains([value::DOWNLOADED, value::DECODED]) {
            self.note_call(NoteKind::RunsComputed, frame, index);
        }
        if value::has_opaque(&text.text) && !text.text.contains(value::SETUP) {
            self.load_unknown(Value::assembled(span.of(&frame.source.text)), true, frame, span);
        }
        self.run_text(&text, index, frame)
    }
}
