//! `set`, `shopt`, `umask`, `ulimit`, `trap` and `alias`.

use super::is_option;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::programs::code::ShellText;
use crate::interp::state::modes::{Mode, Opaque};
use crate::interp::state::shell::Definition;
use crate::interp::trace::journal::{Topic, Usage};
use crate::interp::{Arg, CheckKind};
use crate::model::{Span, Value};

pub fn set_option(name: &str) -> Option<Mode> {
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

pub fn shell_option(name: &str) -> Option<Mode> {
    matches!(name, "nullglob" | "dotglob" | "globstar" | "nocaseglob").then(|| Mode::Globbing(name.to_owned()))
}

impl Interpreter<'_, '_> {
    pub fn trap(&mut self, args: &[Arg], index: usize, frame: &Frame, span: Span) {
        let args = if args.first().is_some_and(|arg| arg.value == "--") { &args[1..] } else { args };
        let [action, signals @ ..] = args else { return };
        let mode = Mode::Trap(signals.iter().map(|signal| signal.value.as_str()).collect::<Vec<_>>().join(" "));
        if action.value.starts_with('-') || signals.is_empty() {
            return self.clear_mode(&mode);
        }
        if let Some(text) = ShellText::joined(std::slice::from_ref(action)) {
            // It runs when the signal comes, and not where the `trap` stands.
            let later = frame.optional().with(|context| (context.tested, context.followed) = (false, false));
            self.in_subshell(|interp| interp.run_text(&text, index, &later));
        }
        self.set_mode(mode, Topic::Setting, &action.value, span);
    }

    pub fn set_options(&mut self, args: &[Arg], frame: &Frame, span: Span) {
        if args.is_empty() {
            self.read_everything(frame, span);
        }
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            let Some(letters) = arg.value.strip_prefix(['-', '+']).filter(|letters| *letters != "-") else {
                let values = Some(arg).filter(|arg| arg.value != "--").into_iter().chain(rest);
                return self.replace_arguments(Some(values.map(|arg| arg.value.clone()).collect()), frame, span);
            };
            for letter in letters.chars() {
                match if letter == 'o' {
                    rest.next().map(|name| name.value.to_string())
                } else {
                    Some(letter.to_string())
                } {
                    Some(name) => self.switch_mode(set_option(&name), arg.value.starts_with('-'), frame, span),
                    None => self.read_everything(frame, span),
                }
            }
        }
    }

    /// `set -- a b` and `shift`.
    pub fn replace_arguments(&mut self, values: Option<Vec<Value>>, frame: &Frame, span: Span) {
        self.act();
        if self.control.locals.is_empty() {
            self.read_arguments(frame, span);
            self.set_opaque(Opaque::Arguments, frame, span);
        }
        self.set_positional(values);
    }

    pub fn read_arguments(&mut self, frame: &Frame, span: Span) {
        self.recorder.command.is_computed = true;
        if self.control.locals.is_empty() {
            self.read_modes(Usage::Named, frame, span, |mode| *mode == Mode::Opaque(Opaque::Arguments));
        }
    }

    /// `mode` is `None` for an option that is not modelled.
    fn switch_mode(&mut self, mode: Option<Mode>, on: bool, frame: &Frame, span: Span) {
        if mode.is_none() || frame.context.skippable {
            self.read_modes(Usage::Inherited, frame, span, |existing| Some(existing) == mode.as_ref());
            self.set_opaque(Opaque::Setting, frame, span);
        }
        match mode {
            Some(mode) if on => self.set_mode(mode, Topic::Setting, "", Span::default()),
            Some(mode) => {
                self.setter(Topic::Setting);
                self.clear_mode(&mode);
            }
            None => {}
        }
    }

    /// `shopt`, `umask` and `ulimit`, which print the setting when they are given no value.
    pub fn change_setting(&mut self, name: &str, args: &[Arg], frame: &Frame, span: Span) {
        let (options, values): (Vec<&Arg>, Vec<&Arg>) = args.iter().partition(|arg| is_option(arg));
        let options: String = options.iter().map(|option| option.value.as_str()).collect();
        let text = span.of(&frame.source.text);
        match name {
            "shopt" if options.contains(['s', 'u']) && !values.is_empty() => {
                let known = if options.contains('o') { set_option } else { shell_option };
                values
                    .iter()
                    .for_each(|value| self.switch_mode(known(&value.value), options.contains('s'), frame, span));
            }
            "umask" if !values.is_empty() => {
                // A symbolic mask builds on the old one, and anything else may be refused.
                if !options.is_empty()
                    || !values.iter().all(|mask| u16::from_str_radix(&mask.value, 8).is_ok_and(|mask| mask <= 0o777))
                {
                    self.act();
                    self.read_modes(Usage::Named, frame, span, |mode| *mode == Mode::Umask);
                }
                self.set_mode(Mode::Umask, Topic::Setting, text, span);
            }
            "ulimit" if !values.is_empty() => {
                self.read_modes(Usage::Inherited, frame, span, |mode| matches!(mode, Mode::Limit(_)));
                self.setter(Topic::Setting);
                self.check(&Value::assembled(text), CheckKind::MayFail, frame);
                self.set_mode(Mode::Limit(options), Topic::Setting, text, span);
            }
            "shopt" => self.read_everything(frame, span),
            _ => {
                self.act();
                self.read_modes(Usage::Named, frame, span, |mode| match mode {
                    Mode::Umask => name == "umask",
                    Mode::Limit(_) => name == "ulimit",
                    _ => false,
                });
            }
        }
    }

    pub fn define_aliases(&mut self, builtin: &str, args: &[Arg], frame: &Frame, span: Span) {
        if args.is_empty() {
            self.act();
        }
        for arg in args {
            self.budget.spend(self.shell.aliases.shared_weight());
            match arg.value.split_once('=').filter(|_| builtin == "alias") {
                Some((name, text)) => {
                    let origin = self.stamp(Topic::Alias, &arg.value, arg.span);
                    self.shell.aliases.insert(name, Definition { text: text.to_owned(), home: None, origin });
                    if let Some(setter) = self.current_setter() {
                        // The repair writes the alias out, which takes one name for each command.
                        setter.path = (args.len() == 1).then(|| Value::assembled(text));
                    }
                }
                // Both fail where there is no such alias.
                None => {
                    self.act();
                    self.read(
                        self.shell.aliases.get(&arg.value).and_then(|alias| alias.origin),
                        Usage::Named,
                        frame,
                        span,
                    );
                    if builtin == "unalias" {
                        self.shell.aliases.remove(&arg.value);
                    }
                }
            }
        }
    }
}
