//! The shell's own commands.

mod directory;
pub mod variables;

use super::interpreter::{Diversion, Frame, Interpreter};
use super::programs::code::ShellText;
use super::programs::output;
use super::state::shell::{Binding, Definition, Mode, Which};
use super::trace::NoteKind;
use super::trace::call::{Access, Arg, CallKind};
use super::trace::journal::{Topic, Usage};
use crate::model::value::{self, WORD};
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

fn set_option(name: &str) -> Option<Mode> {
    Some(match name {
        "e" | "errexit" => Mode::ErrExit,
        "u" | "nounset" => Mode::NoUnset,
        "a" | "allexport" => Mode::AllExport,
        "C" | "noclobber" => Mode::NoClobber,
        "x" | "xtrace" => Mode::Trace,
        "f" | "noglob" => Mode::Globbing("noglob".to_owned()),
        "pipefail" => Mode::PipeFail,
        _ => return None,
    })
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
            "alias" | "unalias" => self.define_aliases(name, args),
            "source" | "." => return self.source(args, index, frame),
            "deactivate" => self.deactivate(frame, span),
            "exit" | "logout" if self.is_leaving_project_shell(frame, span) => self.leave_project_shell(frame, span),
            "eval" => return self.eval(args, index, frame),
            "command" | "builtin" | "exec" => return self.run_prefixed(name, args, command, &inner, span),
            "exit" | "logout" | "return" | "break" | "continue" => {
                self.control.loop_exits += usize::from(name != "continue");
                self.control.diverted = Some(match name {
                    "exit" | "logout" => Diversion::Exit,
                    "return" => Diversion::Return,
                    _ => Diversion::Loop,
                });
            }
            _ if variables::is_declaration(name) => self.declare(name, args, frame, span),
            _ => {
                self.recorder.statement.impure = true;
                return self.other_builtin(name, args, index, frame, span);
            }
        }
        Value::default()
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
            "pwd" | "dirs" => return self.scalar("PWD", frame, span).line(),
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
            }
            "shift" => {
                let count =
                    args.first().map_or(Some(1), |arg| arg.value.parse().ok()).filter(|_| !frame.context.conditional);
                let rest = self
                    .shell
                    .positional
                    .as_ref()
                    .zip(count)
                    .map(|(all, count)| all.iter().skip(count).cloned().collect());
                self.set_positional(rest);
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
                    self.shell.modes.retain(|(mode, _)| *mode != Mode::Job(Which::FirstTask));
                }
                return Value::assembled(format!("{}\n", value::PROCESS));
            }
            "trap" => self.trap(args, index, frame),
            "history" | "enable" | "bind" if args.iter().any(is_option) => {
                self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Write));
            }
            "history" | "help" | "times" | "caller" | "compgen" => return value::unknown(),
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
                self.recorder.statement.impure = true;
                return self.look_up_programs(name, tail, frame.parent.unwrap_or_default(), frame);
            }
            rest = tail.get(usize::from(name == "exec" && option.value.ends_with('a'))..).unwrap_or_default();
        }
        if rest.is_empty() {
            if name == "exec" && span != command {
                self.recorder.statement.impure = true;
                self.set_mode(Mode::Descriptors, Topic::Setting);
            }
            return Value::default();
        }
        let inner = frame.with(|context| context.replaces_shell |= name == "exec");
        let argv = rest.to_vec();
        self.nested(|interp| {
            if interp.is_builtin(&argv) {
                interp.builtin(argv, command, &inner)
            } else {
                interp.invoke(argv, command, &inner, false)
            }
        })
    }

    fn eval(&mut self, args: &[Arg], index: usize, frame: &Frame) -> Value {
        let Some(text) = ShellText::joined(args) else { return Value::default() };
        self.recorder.calls.get_mut(index).into_iter().for_each(|call| call.add_effect(Effect::Execute));
        if text.text.contains(value::SETUP) {
            let written = self.recorder.calls.get(index).map(|call| call.line()).unwrap_or_default();
            self.set_mode(Mode::Sourced(Value::assembled(written)), Topic::Sourced);
        } else if text.text.contains(value::UNKNOWN) && !text.text.contains([value::DOWNLOADED, value::DECODED]) {
            self.note_call(NoteKind::RunsComputed, frame, index);
        }
        self.run_text(&text, index, frame)
    }

    fn trap(&mut self, args: &[Arg], index: usize, frame: &Frame) {
        let args = if args.first().is_some_and(|arg| arg.value == "--") { &args[1..] } else { args };
        let [action, signals @ ..] = args else { return };
        let mode = Mode::Trap(signals.iter().map(|signal| signal.value.as_str()).collect::<Vec<_>>().join(" "));
        if action.value.starts_with('-') || signals.is_empty() {
            return self.shell.modes.retain(|(existing, _)| *existing != mode);
        }
        let later = frame.with(|context| (context.conditional, context.must_succeed) = (true, false));
        if let Some(text) = ShellText::joined(std::slice::from_ref(action)) {
            self.in_subshell(|interp| interp.run_text(&text, index, &later));
        }
        self.set_mode(mode, Topic::Setting);
    }

    fn set_options(&mut self, args: &[Arg], frame: &Frame, span: Span) {
        if args.is_empty() {
            self.recorder.statement.impure = true;
        }
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            let Some(letters) = arg.value.strip_prefix(['-', '+']).filter(|letters| *letters != "-") else {
                let first = Some(arg).filter(|arg| arg.value != "--");
                self.recorder.statement.impure = true;
                return self.set_positional(Some(first.into_iter().chain(rest).map(|arg| arg.value.clone()).collect()));
            };
            for letter in letters.chars() {
                let name = if letter == 'o' {
                    rest.next().map(|name| name.value.to_string())
                } else {
                    Some(letter.to_string())
                };
                if let Some(mode) = name.as_deref().and_then(set_option) {
                    self.switch_mode(mode, arg.value.starts_with('-'), frame, span);
                }
            }
        }
    }

    fn switch_mode(&mut self, mode: Mode, on: bool, frame: &Frame, span: Span) {
        if on {
            return self.set_mode(mode, Topic::Setting);
        }
        self.read_modes(Usage::Neutral, frame, span, |existing| *existing == mode);
        self.origin(Topic::Setting);
        self.shell.modes.retain(|(existing, _)| *existing != mode);
    }

    /// `shopt`, `umask` and `ulimit`, which print the setting when they are given no value.
    fn change_setting(&mut self, name: &str, args: &[Arg], frame: &Frame, span: Span) {
        let (options, values): (Vec<&Arg>, Vec<&Arg>) = args.iter().partition(|arg| is_option(arg));
        let options: String = options.iter().map(|option| option.value.as_str()).collect();
        match name {
            "shopt" if options.contains(['s', 'u']) => {
                for value in values {
                    self.switch_mode(Mode::Globbing(value.value.to_string()), options.contains('s'), frame, span);
                }
            }
            "umask" if !values.is_empty() => {
                if values.iter().any(|value| value.value.contains(['+', '-', '=', WORD])) {
                    self.read_modes(Usage::Neutral, frame, span, |mode| *mode == Mode::Umask);
                }
                self.set_mode(Mode::Umask, Topic::Setting);
            }
            "ulimit" if !values.is_empty() => self.set_mode(Mode::Limit(options), Topic::Setting),
            _ => {
                self.recorder.statement.impure = true;
                self.read_modes(Usage::Named, frame, span, |mode| match mode {
                    Mode::Umask => name == "umask",
                    Mode::Limit(_) => name == "ulimit",
                    Mode::Globbing(_) => name == "shopt",
                    _ => false,
                });
            }
        }
    }

    fn define_aliases(&mut self, builtin: &str, args: &[Arg]) {
        for arg in args {
            match arg.value.split_once('=') {
                Some((name, text)) if builtin == "alias" => {
                    let origin = self.origin(Topic::Alias);
                    self.budget.spend(self.shell.aliases.shared_weight());
                    self.shell.aliases.insert(name, Definition { text: text.to_owned(), home: None, origin });
                    if let Some(setter) = self.current_setter() {
                        // The repair writes the alias out, which takes one name for each command.
                        setter.path = (args.len() == 1).then(|| Value::assembled(text));
                    }
                }
                _ if builtin == "unalias" => {
                    self.budget.spend(self.shell.aliases.shared_weight());
                    self.shell.aliases.remove(&arg.value);
                }
                _ => self.recorder.statement.impure = true,
            }
        }
    }
}
