//! Commands that a program carries: wrappers, remote shells, containers, `xargs` and modules.

use std::rc::Rc;

use super::code::ShellText;
use crate::catalog::{Role, Trait};
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::Mode;
use crate::interp::state::shell::{Binding, Directory, Shell, Table};
use crate::interp::trace::call::{Arg, Call, Machine, Sink, Stdin};
use crate::model::value::{self, HOME, SECRET, START, UNKNOWN};
use crate::model::{Effect, Value, path};

/// More input lines than this are followed as one unknown line.
const MOST_RUNS: usize = 64;

/// The words that the catalogue gives this role.
pub fn captured_args(call: &Call<'_>, role: &Role) -> Vec<Arg> {
    let pieces = call.captured(role).filter_map(|piece| Some((piece, call.args().get(piece.index)?)));
    pieces
        .map(|(piece, arg)| Arg {
            value: Value::assembled(call.text(piece)),
            span: arg.span,
            editable: arg.editable && piece.start == 0,
        })
        .collect()
}

fn first_value(call: &Call<'_>, role: &Role) -> Option<Value> {
    call.captured(role).last().map(|piece| Value::assembled(call.text(piece)))
}

impl Interpreter<'_, '_> {
    /// Follows all that call `index` runs. Returns what that prints, if it is the call's whole output.
    pub fn follow_carried(&mut self, index: usize, frame: &Frame) -> Option<Value> {
        self.run_program_file(index, frame);
        let call = self.recorder.calls.get(index)?;
        if super::is_init_script(call) && call.args().iter().all(|arg| arg.value != "status") {
            let words = ["service", call.name()].map(|word| Arg::implied(Value::assembled(word), call.span()));
            let argv = words.into_iter().chain(call.args().iter().cloned()).collect();
            return Some(self.program(argv, call.command, &Frame { parent: Some(index), ..frame.clone() }));
        }
        let reading = call.reading.as_ref()?;
        if call.canonical_name() == "find" {
            return Some(self.find(index, frame));
        }
        let carries =
            |role: &Role| matches!(role, Role::Command | Role::Module | Role::Shell | Role::Script | Role::Code(_));
        let takes_code = reading.stdin.is_some_and(carries) && frame.context.stdin.text().is_some();
        if !takes_code && !reading.captures.iter().any(|capture| carries(capture.role)) {
            return None;
        }
        self.in_subshell(|interp| {
            let start = interp.start.clone();
            let output = interp.enter(index, frame).and_then(|inner| interp.run_carried(index, &inner));
            interp.start = start;
            output
        })
    }

    /// Sets up the shell and the frame in which call `index` runs what it carries.
    fn enter(&mut self, index: usize, frame: &Frame) -> Option<Frame> {
        let call = self.recorder.calls.get(index)?;
        let mut inner = Frame { parent: Some(index), ..frame.clone() };
        let context = &mut inner.context;
        context.bounded |=
            call.is(Trait::Bounds) && call.operands().next().is_none_or(|limit| limit.trim_end_matches('s') != "0");
        context.managed |= call.is(Trait::OwnEnvironment) || call.need.is_some();
        context.looped |= call.is(Trait::Repeats);
        if call.is(Trait::Detaches) {
            (context.background, context.stdout, context.stderr) = (true, Sink::File, Sink::File);
            context.must_succeed = false;
            // `at` reads its commands before it detaches.
            if call.reading.as_ref().is_none_or(|reading| reading.stdin.is_none()) {
                context.stdin = Stdin::fed(Value::default());
            }
        }
        let is_container = call.is(Trait::Container);
        if is_container || call.is(Trait::Remote) {
            let named = first_value(call, &Role::Host).or_else(|| call.operands().nth(1).map(Value::assembled));
            let name: Rc<str> = named.unwrap_or_else(|| Value::assembled(call.name())).as_str().into();
            context.machine = if is_container { Machine::Container(name) } else { Machine::Remote(name) };
            (context.elevated, context.managed, context.replaces_shell) = (false, false, false);
            if is_container && !call.has_option(&["-i", "-t"]) && !call.is(Trait::KeepsInput) {
                context.stdin = Stdin::fed(Value::default());
            }
            let mounts = if is_container { self.mounts_of(call) } else { Vec::new() };
            let mounted_start =
                call.option_value("--workdir").filter(|folder| mounts.iter().any(|mount| mount.holds(folder)));
            self.start = match mounted_start {
                Some(folder) => path::resolve("/", folder),
                None => Value::assembled(if is_container { START } else { HOME }),
            };
            context.mounts = (!mounts.is_empty()).then(|| mounts.into());
            self.shell = Shell::new(self.start.clone());
        } else if call.is(Trait::Elevates) {
            context.elevated = true;
            let is_login = call.is_login();
            if call.name() != "su" && !call.has_option(&["-E", "--preserve-env"]) || is_login {
                self.shell.variables = Table::default();
                self.shell.modes.retain(|(mode, _)| matches!(mode, Mode::Umask | Mode::Limit(_)));
            }
            self.shell.environment.iter_mut().for_each(|environment| environment.cleared = true);
            if is_login {
                self.shell.directory = Directory::at(Value::assembled(HOME));
            }
        } else if call.canonical_name() == "env" && call.has_option(&["-i"]) {
            (self.shell.variables, self.shell.environment) = (Table::default(), None);
        }
        if let Some(target) = first_value(call, &Role::Directory) {
            let span = call.span();
            self.shell.directory = self.directory_after(&target, &inner, span).0;
        }
        Some(inner)
    }

    fn run_carried(&mut self, index: usize, frame: &Frame) -> Option<Value> {
        let call = self.recorder.calls.get(index)?;
        let command = call.command;
        let (mut argv, module) = (captured_args(call, &Role::Command), captured_args(call, &Role::Module));
        let (assigns, fetches) = (call.is(Trait::Assigns), call.is(Trait::FetchesCommand));
        if call.is(Trait::RunsPerInput) {
            return Some(self.run_for_each_input(index, frame));
        }
        if !module.is_empty() {
            let argv = module.into_iter().chain(captured_args(call, &Role::Args)).collect();
            // A module comes from its interpreter's environment, whatever is on `PATH`.
            return Some(self.program(argv, command, &frame.with(|context| context.managed = true)));
        }
        if argv.is_empty() {
            return self.run_code(index, frame);
        }
        let is_assignment =
            |arg: &&Arg| assigns && arg.value.split_once('=').is_some_and(|(name, _)| value::is_identifier(name));
        // `env $(cat .env) program` loads a local file, as `source .env` does.
        let loads_file = |arg: &Arg| {
            arg.value.chars().all(|part| matches!(part, UNKNOWN | SECRET | ' '))
                && arg.span.of(&call.source.text).contains(".env")
        };
        if assigns && argv.len() > 1 && argv.first().is_some_and(loads_file) {
            argv.remove(0);
            self.add_effect(index, Effect::Execute);
        }
        let count = argv.iter().take_while(is_assignment).count();
        for assignment in argv.drain(..count) {
            let (name, text) = assignment.value.split_once('=')?;
            self.shadow_variable(name, Binding::one(Value::assembled(text)), None);
        }
        if let Some(package) = argv.first_mut().filter(|_| fetches) {
            let name = path::file_name(&package.value);
            let name = name.split(['@', '=']).next().unwrap_or(name).to_owned();
            package.editable &= package.value == *name;
            package.value = Value::assembled(name);
        }
        Some(self.invoke(argv, command, frame, false))
    }

    /// `xargs` and `parallel`.
    fn run_for_each_input(&mut self, index: usize, frame: &Frame) -> Value {
        let Some(call) = self.recorder.calls.get(index) else { return Value::default() };
        let (command, span, is_parallel) = (call.command, call.span(), call.canonical_name() == "parallel");
        let mut argv: Vec<Arg> =
            [Role::Command, Role::Shell].iter().flat_map(|role| captured_args(call, role)).collect();
        let listed =
            argv.iter().position(|arg| is_parallel && arg.value.starts_with(":::")).map(|at| argv.split_off(at));
        let has_default = call.args().iter().any(|arg| matches!(arg.value.as_str(), "-i" | "--replace"));
        let marker =
            ["-I", "-i", "--replace", "-J"].iter().find_map(|option| call.option_value(option)).map(str::to_owned);
        let marker = marker.or_else(|| {
            (has_default || (is_parallel && argv.iter().any(|arg| arg.value.contains("{}")))).then(|| "{}".to_owned())
        });
        let by_line = is_parallel || marker.is_some() || call.has_option(&["-0", "-d"]);
        let input = match call.option_value("-a") {
            Some(file) => self.content_of(&path::resolve(&call.directory, file), &frame.context.machine),
            None => frame.context.stdin.text().map_or_else(value::unknown, Value::assembled),
        };
        let mut items: Vec<Value> = match listed {
            Some(listed) if listed.iter().all(|arg| arg.value != "::::") => {
                listed.into_iter().map(|arg| arg.value).filter(|text| text != ":::").collect()
            }
            Some(_) => vec![value::unknown()],
            None if by_line => {
                input.split(['\n', '\0']).filter(|line| !line.is_empty()).map(Value::assembled).collect()
            }
            None => shell_words::split(&input.replace('#', "\\#"))
                .map(|words| words.into_iter().map(Value::assembled).collect())
                .unwrap_or_else(|_| vec![value::derived_from([input.as_str()])]),
        };
        if items.len() > MOST_RUNS && (marker.is_some() || is_parallel) {
            items = vec![value::derived_from([input.as_str()])];
        }
        self.budget.spend(items.len());
        let inner = frame.with(|context| {
            (context.stdin, context.looped, context.must_succeed) = (Stdin::fed(Value::default()), true, false);
        });
        let runs: Vec<&[Value]> =
            if marker.is_some() || is_parallel { items.chunks(1).collect() } else { vec![&items] };
        let mut output = Value::default();
        for run in runs {
            let argv = match (marker.as_deref().filter(|marker| !marker.is_empty()), run) {
                (Some(marker), [item]) => self.fill_args(&argv, marker, item),
                _ => argv.iter().cloned().chain(run.iter().map(|text| Arg::implied(text.clone(), span))).collect(),
            };
            let printed = match ShellText::joined(&argv).filter(|_| is_parallel) {
                Some(text) => self.run_text(&ShellText { region: None, ..text }, index, &inner),
                None => self.invoke(argv, command, &inner, false),
            };
            self.budget.grow(&mut output, &printed);
        }
        output
    }
}
