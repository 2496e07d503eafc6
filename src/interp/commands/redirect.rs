//! Redirects: where a command's input comes from, and which files its output lands in.

use std::rc::Rc;

use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::limits;
use crate::interp::programs::credentials;
use crate::interp::state::modes::{Mode, Opaque};
use crate::interp::trace::call::{Access, CallKind, Feed, Sink, Stdin, Target};
use crate::interp::trace::journal::Usage;
use crate::model::{Effect, Span, Value, value};
use crate::syntax::{Descriptor, Redirect, RedirectKind};

pub struct Redirection {
    /// The command's frame, with its streams redirected.
    pub frame: Frame,
    pub targets: Vec<Target>,
    /// The file that takes standard output, and whether it is appended to.
    output: Option<(Value, bool)>,
    diverts_output: bool,
    /// Output goes to a network address through `/dev/tcp`.
    pub sends: bool,
}

/// Devices that take output without storing it.
pub fn is_stream(path: &str) -> bool {
    matches!(path, "-" | "/dev/null" | "/dev/stdout" | "/dev/stderr" | "/dev/stdin" | "/dev/tty" | "/dev/zero")
        || ["/dev/fd/", "/dev/pts/", "/proc/self/fd/"].iter().any(|prefix| path.starts_with(prefix))
}

pub fn is_stdin(path: &str) -> bool {
    matches!(path, "/dev/stdin" | "/dev/fd/0" | "/proc/self/fd/0")
}

fn is_socket(path: &str) -> bool {
    path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")
}

impl Interpreter<'_, '_> {
    pub fn redirection(&mut self, redirects: &[Redirect], frame: &Frame) -> Redirection {
        let mut result = Redirection {
            frame: frame.clone(),
            targets: Vec::new(),
            output: None,
            diverts_output: false,
            sends: false,
        };
        for redirect in redirects {
            if !self.budget.spend(1 + result.frame.context.stdin.text().map_or(0, str::len) / limits::BYTES_PER_WORK) {
                break;
            }
            let number = match redirect.descriptor {
                Descriptor::Number(number) => Some(number),
                Descriptor::Named => Some(u32::MAX),
                Descriptor::Default => None,
            };
            if number.is_some_and(|number| number > 2) {
                self.read_modes(Usage::Named, frame, redirect.span, |mode| *mode == Mode::Opaque(Opaque::Descriptors));
            }
            let word = &redirect.target;
            let is_text = matches!(redirect.kind, RedirectKind::HereString | RedirectKind::HereDocument { .. });
            let text = if is_text {
                self.expand_text(word, frame)
            } else {
                Value::assembled(self.expand_fields(word, frame).join(" "))
            };
            let is_descriptor = text == "-" || text.trim_end_matches('-').parse::<u32>().is_ok();
            if is_descriptor && !is_text && !matches!(text.as_str(), "-" | "0" | "1" | "2") {
                self.read_modes(Usage::Named, frame, redirect.span, |mode| *mode == Mode::Opaque(Opaque::Descriptors));
            }
            let context = &mut result.frame.context;
            match redirect.kind {
                RedirectKind::HereString | RedirectKind::HereDocument { .. } => {
                    self.act();
                    if number.unwrap_or(0) == 0 {
                        let text = if redirect.kind == RedirectKind::HereString { text.line() } else { text };
                        let written = Some((frame.source.clone(), word.clone()));
                        context.stdin = Stdin::Fed(Rc::new(Feed { text, written, from_file: false }));
                    }
                }
                RedirectKind::DuplicateIn if number.unwrap_or(0) == 0 && text != "0" => {
                    context.stdin = Stdin::fed(value::unknown())
                }
                RedirectKind::DuplicateIn => {}
                RedirectKind::DuplicateOut if is_descriptor => {
                    let sink = match text.as_str() {
                        "1" => context.stdout,
                        "2" => context.stderr,
                        _ => Sink::File,
                    };
                    match number.unwrap_or(1) {
                        1 => (context.stdout, result.diverts_output) = (sink, text != "1"),
                        2 => context.stderr = sink,
                        _ => {}
                    }
                }
                RedirectKind::Read => self.redirect_input(&text, number, word.span, &mut result),
                _ => self.redirect_output(redirect, &text, number, &mut result),
            }
        }
        result
    }

    fn redirect_input(&mut self, file: &str, number: Option<u32>, span: Span, result: &mut Redirection) {
        let frame = result.frame.clone();
        self.act();
        let first = result.targets.len();
        self.add_targets(Access::Read, file, span, &frame, &mut result.targets);
        let path = result.targets.get(first).map_or(file, |target| &target.path);
        if number.unwrap_or(0) != 0 {
            return;
        }
        result.frame.context.stdin = match path {
            _ if path == "/dev/tty" || is_stdin(path) => frame.context.stdin,
            "/dev/null" => Stdin::fed(Value::default()),
            _ if is_socket(path) => Stdin::fed(Value::assembled(value::DOWNLOADED)),
            _ => {
                let known = self.world.content(&frame.context.machine, path).map(Value::assembled);
                let from_file = known.is_none();
                let text = known.unwrap_or_else(|| credentials::unknown_content(path));
                Stdin::Fed(Rc::new(Feed { text, written: None, from_file }))
            }
        };
    }

    fn redirect_output(&mut self, redirect: &Redirect, file: &str, number: Option<u32>, result: &mut Redirection) {
        let frame = result.frame.clone();
        let appends =
            matches!(redirect.kind, RedirectKind::Append | RedirectKind::AppendBoth | RedirectKind::ReadWrite);
        let takes_both =
            matches!(redirect.kind, RedirectKind::WriteBoth | RedirectKind::AppendBoth | RedirectKind::DuplicateOut);
        let number = number.unwrap_or(u32::from(redirect.kind != RedirectKind::ReadWrite));
        let sink = match file {
            "/dev/stdout" => frame.context.stdout,
            "/dev/stderr" => frame.context.stderr,
            "/dev/tty" => Sink::Step,
            _ => Sink::File,
        };
        let first = result.targets.len();
        result.sends |= is_socket(file);
        if !is_stream(file) && !is_socket(file) {
            self.act();
            self.read_modes(Usage::Inherited, &frame, redirect.span, |mode| {
                matches!(mode, Mode::Umask | Mode::NoClobber | Mode::Limit(_))
            });
            let access = if appends { Access::Edit } else { Access::Write };
            self.add_targets(access, file, redirect.target.span, &frame, &mut result.targets);
        }
        if number == 1 || takes_both {
            result.frame.context.stdout = sink;
            result.output = result.targets.get(first).map(|target| (target.path.clone(), appends));
            result.diverts_output = file != "/dev/stdout";
        }
        if number == 2 || takes_both {
            result.frame.context.stderr = sink;
        }
    }

    /// Records redirects that belong to no program.
    pub fn redirect_call(&mut self, redirection: &Redirection, command: Span) {
        if !redirection.targets.is_empty() || redirection.sends {
            let call = self.new_call(CallKind::Redirect, Vec::new(), command, &redirection.frame);
            let index = self.push_call(call);
            self.attach_redirection(redirection, index, "?");
        }
    }

    /// Gives call `index`, which prints `output`, the files that it is redirected to.
    pub fn attach_redirection(&mut self, redirection: &Redirection, index: usize, output: &str) {
        let is_needed = !redirection.targets.is_empty() || redirection.sends;
        let Some(call) = self.recorder.calls.get_mut(index).filter(|_| is_needed) else { return };
        let is_silent = output.trim().is_empty() && (call.kind == CallKind::Redirect || call.only_prints());
        for target in &redirection.targets {
            let is_output = redirection.output.as_ref().is_some_and(|(path, _)| *path == target.path);
            // Writing nothing over a file only empties it.
            let access =
                if is_silent && is_output && target.access == Access::Write { Access::Empty } else { target.access };
            call.add_effect(access.effect());
            call.targets.push(Target { access, ..target.clone() });
        }
        if redirection.sends {
            call.add_effect(Effect::Send);
            let is_shell = call.is_shell();
            if is_shell || output.contains(value::SECRET) {
                let kind = if is_shell {
                    crate::interp::NoteKind::RunsDownloaded
                } else {
                    crate::interp::NoteKind::SendsSecret
                };
                self.note_call(kind, &redirection.frame, index);
            }
        }
    }

    /// Stores what the command printed, and returns what is left for the caller to see.
    pub fn finish_redirection(&mut self, redirection: &Redirection, output: Value) -> Value {
        if let Some((path, appends)) = &redirection.output {
            self.store_file(path, &output, *appends, &redirection.frame);
        }
        if redirection.diverts_output { Value::default() } else { output }
    }
}
