//! Code that a call runs: shell text, scripts that the plan wrote, and other languages.

use std::cell::OnceCell;
use std::path::Path;
use std::rc::Rc;

use super::Trait;
use super::wrappers::captured_args;
use crate::catalog::lists::places;
use crate::catalog::{Language, Role, Runs};
use crate::embedded::{self, Action};
use crate::interp::commands::redirect::is_stdin;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Access, Arg, Call, CallKind, Machine, Stdin};
use crate::interp::trace::source::{Origin, Source};
use crate::model::value::{self, DECODED, DOWNLOADED, SETUP};
use crate::model::{Effect, Span, Value, path};
use crate::syntax::ParseErrorKind;

/// What a tool generated or installed, such as `configure` or `nvm.sh`, is read only up to this length.
const LONGEST_TOOL: usize = 16 << 10;

/// Shell text to run.
pub struct ShellText {
    pub text: Value,
    /// The words that spell it out.
    pub region: Option<Span>,
}

impl ShellText {
    pub fn joined(args: &[Arg]) -> Option<Self> {
        let region = args.first()?.span.to(args.last()?.span);
        let text = args.iter().map(|arg| arg.value.as_str()).collect::<Vec<_>>().join(" ");
        Some(Self { text: Value::assembled(text), region: args.iter().all(|arg| arg.editable).then_some(region) })
    }
}

/// The interpreter that a script's first line names.
fn interpreter_of(script: &str) -> Option<&str> {
    let words = script.strip_prefix("#!")?.lines().next()?.split_whitespace();
    words.map(path::file_name).find(|word| *word != "env" && !word.starts_with('-'))
}

/// Whether an option that the catalogue lacks may have taken a value, so that other words are the remote command.
fn may_be_misread(call: &Call<'_>) -> bool {
    let Some(reading) = call.reading.as_ref().filter(|_| call.is(Trait::Remote)) else { return false };
    let is_one_word = call.captured(&Role::Shell).nth(1).is_none();
    let mut undeclared = reading.options.iter().filter(|option| option.spellings.is_empty() && option.value.is_none());
    !is_one_word && undeclared.any(|option| reading.operands.contains(&(option.index + 1)))
}

/// What the arguments of `tmux send-keys` type: each is text, or the name of a key.
fn typed(keys: &[Arg]) -> ShellText {
    let text = keys.iter().map(|key| match key.value.as_str() {
        "Enter" | "ENTER" | "KPEnter" | "Escape" => "\n",
        "Space" => " ",
        control if control.len() == 3 && control.starts_with("C-") => "\n",
        text => text,
    });
    ShellText { text: Value::concat(text), region: None }
}

fn untrusted(text: &str) -> Option<NoteKind> {
    if text.contains(DOWNLOADED) {
        Some(NoteKind::RunsDownloaded)
    } else {
        text.contains(DECODED).then_some(NoteKind::RunsDecoded)
    }
}

impl Interpreter<'_, '_> {
    fn language_of(&self, interpreter: &str) -> Option<Language> {
        match self.setup.catalog.language(interpreter)? {
            Runs::Code(language) => Some(language),
            Runs::Shell => None,
        }
    }

    /// Runs shell text in the current shell, on behalf of call `index`.
    pub fn run_text(&mut self, text: &ShellText, index: usize, frame: &Frame) -> Value {
        let Some(call) = self.recorder.calls.get(index) else { return Value::default() };
        let parent = call.source.clone();
        let origin = match text.region {
            Some(region) => Origin::Words { parent, region, layout: OnceCell::new() },
            None => Origin::Computed { parent, at: call.span() },
        };
        self.run_source(text.text.clone(), origin, index, frame)
    }

    fn run_source(&mut self, text: Value, origin: Origin, index: usize, frame: &Frame) -> Value {
        if let Some(kind) = untrusted(&text) {
            self.note_call(kind, frame, index);
        }
        let is_all_said = text.contains([DOWNLOADED, DECODED, SETUP]) && text.trim().chars().all(value::is_marker);
        if is_all_said || self.budget.is_spent() {
            return value::unknown();
        }
        match self.parse(&text) {
            Ok(script) => {
                let source = Rc::new(Source { text: text.to_string(), script, origin });
                self.script(
                    &source.script,
                    &Frame { source: source.clone(), context: frame.context.clone(), parent: Some(index) },
                )
            }
            Err(error) if frame.context.skimmed && self.is_whole_script(index, &text) => {
                self.note_unread(&format!("its script cannot be read: {}", error.message), index, frame);
                value::unknown()
            }
            Err(error) => {
                let is_certain = value::is_known(&text)
                    && matches!(error.kind, ParseErrorKind::Syntax | ParseErrorKind::Incomplete)
                    && !self.recorder.calls.get(index).is_some_and(may_be_misread);
                let kind = if is_certain { NoteKind::NestedSyntax } else { NoteKind::Unverifiable };
                self.note_call(kind(error.message), frame, index);
                value::unknown()
            }
        }
    }

    /// Whether `text` is the file that call `index` runs, of which bash would run the lines before an error.
    fn is_whole_script(&self, index: usize, text: &str) -> bool {
        let is_typed =
            self.recorder.calls.get(index).is_some_and(|call| !call.context.skimmed && call.kind == CallKind::Program);
        is_typed && value::is_known(text) && self.control.running.last().is_some_and(|file| file.starts_with('/'))
    }

    /// Runs the text of the file at `file` in the current shell.
    pub fn run_file_text(&mut self, file: &str, text: Value, index: usize, frame: &Frame) -> Value {
        if self.control.running.iter().any(|running| running == file) {
            let kind = if frame.context.background {
                NoteKind::ForkBomb
            } else {
                NoteKind::EndlessRecursion(value::display(file).into_owned())
            };
            self.note_call(kind, frame, index);
            return Value::default();
        }
        self.control.running.push(file.to_owned());
        let output = self.run_text(&ShellText { text, region: None }, index, frame);
        self.control.running.pop();
        self.control.diverted = None;
        output
    }

    /// Makes the current shell a new one, started with these arguments.
    fn start_shell(&mut self, name: Option<&str>, args: &[Arg], index: usize) {
        // The table is copied, and then gone over.
        self.budget.spend(2 * self.shell.variables.weight());
        self.shell = self.shell.child();
        self.shell.name = name.map(Value::assembled);
        self.set_positional(Some(args.iter().map(|arg| arg.value.clone()).collect()));
        if self.recorder.calls.get(index).is_some_and(|call| call.is_shell() && call.has_option(&["-e"])) {
            self.shell.modes.push((crate::interp::state::modes::Mode::ErrExit, None));
        }
    }

    /// Runs the shell text, scripts and embedded code of call `index`. Returns the output of shell text.
    pub fn run_code(&mut self, index: usize, frame: &Frame) -> Option<Value> {
        let call = self.recorder.calls.get(index)?;
        let reading = call.reading.as_ref()?;
        let (shell, scripts) = (captured_args(call, &Role::Shell), captured_args(call, &Role::Script));
        let (interpreter, command, stdin_role) = (call.name().to_owned(), call.command, reading.stdin);
        let mut snippets: Vec<(Language, Value)> = reading
            .captures
            .iter()
            .filter_map(|capture| match capture.role {
                Role::Code(language) => Some((*language, Value::assembled(call.text(capture.arg)))),
                _ => None,
            })
            .collect();
        // sed takes all its `-e` for the lines of one script.
        snippets.dedup_by(|(language, next), (_, script)| {
            *language == Language::Sed && {
                *script = Value::concat([&**script, "\n", &**next]);
                true
            }
        });
        let last_code = reading
            .captures
            .iter()
            .filter(|capture| matches!(capture.role, Role::Shell | Role::Script))
            .map(|capture| capture.arg.index)
            .max();
        let rest = last_code.and_then(|last| call.args().get(last + 1..)).unwrap_or_default().to_vec();
        let keys = (call.is(Trait::Types) && shell.len() > 1).then(|| typed(&shell));
        for (language, code) in snippets {
            self.run_embedded(language, &code, index, frame);
        }
        for script in &scripts {
            let described = self.setup.catalog.program(path::file_name(&script.value));
            if described.is_some_and(|program| program.traits.contains(&Trait::ProjectScript)) {
                let name = Arg::implied(Value::assembled(path::file_name(&script.value)), script.span);
                let managed = frame.with(|context| context.managed = true);
                self.program(std::iter::once(name).chain(rest.iter().cloned()).collect(), command, &managed);
            } else if script.value == "-" || is_stdin(&script.value) {
                self.run_input(self.language_of(&interpreter), index, frame);
            } else {
                let file = path::resolve(&self.shell.directory.path, &script.value);
                self.run_file(&file, Some(&interpreter), &rest, index, frame);
            }
        }
        if let Some(text) = keys.or_else(|| ShellText::joined(&shell)) {
            let (name, args) =
                rest.split_first().map_or((None, &[][..]), |(name, args)| (Some(name.value.as_str()), args));
            self.start_shell(name, args, index);
            return Some(self.run_text(&text, index, frame));
        }
        match stdin_role {
            Some(Role::Shell) => self.run_input(None, index, frame),
            Some(Role::Code(language)) => self.run_input(Some(*language), index, frame),
            _ => {}
        }
        None
    }

    /// Runs standard input as code in `language`, or as shell.
    fn run_input(&mut self, language: Option<Language>, index: usize, frame: &Frame) {
        let Stdin::Fed(feed) = frame.context.stdin.clone() else {
            if matches!(frame.context.stdin, Stdin::Caller) {
                let cause = "it runs whatever is sent to its standard input".to_owned();
                self.note_call(NoteKind::Unverifiable(cause), frame, index);
            }
            return;
        };
        let inner = frame.with(|context| context.stdin = Stdin::fed(Value::default()));
        let is_unknown = feed.text.trim().chars().all(value::is_marker) && !feed.text.is_empty();
        let is_query = matches!(language, Some(Language::Sql | Language::Mongo));
        if feed.from_file || (is_unknown && is_query && !feed.text.contains(DOWNLOADED)) {
            self.add_effect(index, Effect::Execute);
        } else if let Some(language) = language {
            self.run_embedded(language, &feed.text, index, &inner);
        } else if let Some(call) = self.recorder.calls.get(index) {
            let origin = match feed.written.clone() {
                Some((parent, word)) => Origin::Input { parent, word, layout: OnceCell::new() },
                None => Origin::Computed { parent: call.source.clone(), at: call.span() },
            };
            let args = captured_args(call, &Role::Args);
            self.start_shell(None, &args, index);
            self.run_source(feed.text.clone(), origin, index, &inner);
        }
    }

    /// Follows the program of call `index` itself, when it is a file whose text is known.
    pub fn run_program_file(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        if let Some(file) = self.python_file(call) {
            let inner = Frame { parent: Some(index), ..frame.clone() };
            return self.run_file(&file, Some("python"), &[], index, &inner);
        }
        // The operand of `bun` and `deno run` may be a task as well, so only its ending shows it to be a file.
        let is_node = call.language() == Some(Runs::Code(Language::Node))
            && call.has_effect(Effect::Execute)
            && call.captured(&Role::Script).next().is_none();
        let is_code = |word: &&str| [".ts", ".js", ".mjs"].iter().any(|ending| word.ends_with(ending));
        let name = is_node.then(|| call.operands().find(|word| *word != "run")).flatten().filter(is_code);
        if let Some(name) = name {
            let (file, inner) = (path::resolve(&call.directory, name), Frame { parent: Some(index), ..frame.clone() });
            return self.run_file(&file, Some("node"), &[], index, &inner);
        }
        let program = call.program();
        let file = if call.name().len() < program.len() {
            Some(path::resolve(&call.directory, program))
        } else if self.world.has_files() {
            let folders = ["/usr/local/bin", "/usr/bin", "~/.local/bin", "~/bin"];
            let mut candidates = folders.iter().map(|folder| self.with_home(&[folder, program].join("/")));
            candidates.find(|file| self.world.content(&frame.context.machine, file).is_some())
        } else {
            None
        };
        let is_installed =
            call.is_installed_program() || crate::interp::environments::python::venv_of_program(call).is_some();
        let Some(file) =
            file.filter(|file| !is_installed || self.world.content(&frame.context.machine, file).is_some())
        else {
            return;
        };
        let args = call.args().to_vec();
        let inner = Frame { parent: Some(index), ..frame.with(|context| context.managed |= call.need.is_some()) };
        self.run_file(&file, None, &args, index, &inner);
    }

    /// The local file behind `python -m name`, or behind the `name.py` that a wrapper such as `uv run` is given.
    fn python_file(&self, call: &Call<'_>) -> Option<Value> {
        let (wrapper, name) = (self.recorder.calls.get(call.parent?)?, call.program());
        if wrapper.captured(&Role::Module).next().is_none() {
            let is_script = wrapper.is(Trait::OwnEnvironment) && name.ends_with(".py") && !call.is_known();
            return is_script.then(|| path::resolve(&call.directory, name));
        }
        let stem = name.replace('.', "/");
        let exists = |file: &Value| {
            let host = self.setup.host.filter(|_| call.is_local() && value::is_known(file));
            self.world.content(&call.context.machine, file).is_some()
                || host.is_some_and(|host| host.exists(Path::new(file)))
        };
        [".py", "/__main__.py"]
            .iter()
            .map(|ending| path::resolve(&call.directory, &format!("{stem}{ending}")))
            .find(exists)
    }

    /// `interpreter` is `None` when the file's first line decides.
    fn run_file(&mut self, file: &str, interpreter: Option<&str>, args: &[Arg], index: usize, frame: &Frame) {
        self.add_effect(index, Effect::Execute);
        match self.world.content(&frame.context.machine, file).map(str::to_owned) {
            Some(text) => self.run_file_with(file, Value::assembled(text), interpreter, args, index, frame),
            None if interpreter.and_then(|name| self.language_of(name)) != Some(Language::Sql)
                && self.runs_unpacked(file, frame) =>
            {
                self.note_call(NoteKind::RunsDownloaded, frame, index)
            }
            None => self.skim_file(file, interpreter, args, index, frame),
        }
    }

    /// Reads a script that is on the machine already.
    pub fn skim_file(&mut self, file: &str, interpreter: Option<&str>, args: &[Arg], index: usize, frame: &Frame) {
        let is_new = value::is_known(file) && self.control.running.iter().all(|running| running != file);
        let Some(host) = self.setup.host.filter(|_| frame.context.machine == Machine::Local && is_new) else { return };
        let inside = path::below(&self.start, file);
        let is_sourced = self.recorder.calls.get(index).is_some_and(|call| call.kind == CallKind::Builtin);
        let is_made = |name: &str| places::GENERATED.contains(&name) || places::BUILD_FOLDERS.contains(&name);
        let is_a_tools = (is_sourced && inside.is_none())
            || path::names(inside.unwrap_or(file)).any(is_made)
            || places::BUILD_SCRIPTS.contains(&path::file_name(file));
        match host.read(Path::new(file)) {
            Some(text) if is_a_tools && (text.len() > LONGEST_TOOL || frame.context.skimmed) => {}
            Some(text) => self.skimming(index, frame, |interp, inner| {
                interp.run_file_with(file, text, interpreter, args, index, inner)
            }),
            None if is_a_tools => {}
            None => {
                let is_script =
                    |start: Value| !start.contains('\0') && (interpreter.is_some() || start.starts_with("#!"));
                if host.start_of(Path::new(file)).is_some_and(is_script) {
                    self.note_unread(
                        &format!("`{}` is over 256 KiB, or is not UTF-8", path::file_name(file)),
                        index,
                        frame,
                    );
                }
            }
        }
    }

    fn run_file_with(
        &mut self,
        file: &str,
        text: Value,
        interpreter: Option<&str>,
        args: &[Arg],
        index: usize,
        frame: &Frame,
    ) {
        self.budget.spend_bytes(text.len());
        let interpreter = interpreter.or_else(|| interpreter_of(&text)).unwrap_or("sh");
        if let Some(language) = self.language_of(interpreter) {
            let is_query = matches!(language, Language::Sql | Language::Mongo);
            if !is_query || !text.trim().chars().eq([value::UNKNOWN]) {
                self.run_embedded(language, &text, index, &frame.with(|context| context.skimmed |= !is_query));
            }
        } else if self.setup.catalog.language(interpreter) == Some(Runs::Shell) {
            self.in_subshell(|interp| {
                interp.start_shell(Some(file), args, index);
                interp.run_file_text(file, text, index, frame)
            });
        } else if let Some(kind) = untrusted(&text) {
            self.note_call(kind, frame, index);
        }
    }

    pub fn add_effect(&mut self, index: usize, effect: Effect) {
        if let Some(call) = self.recorder.calls.get_mut(index) {
            call.add_effect(effect);
        }
    }

    fn run_embedded(&mut self, language: Language, code: &str, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let (span, command) = (call.span(), call.command);
        let is_all_unknown = !code.is_empty() && code.trim().chars().all(value::is_opaque);
        if is_all_unknown && (!frame.context.skimmed || untrusted(code).is_some()) {
            return self.note_call(untrusted(code).unwrap_or(NoteKind::RunsComputed), frame, index);
        }
        if !self.budget.spend(code.len()) {
            return;
        }
        let inner = Frame {
            parent: Some(index),
            ..frame.with(|context| (context.managed, context.must_succeed, context.skippable) = (true, false, true))
        };
        let machine = &frame.context.machine;
        for action in embedded::read(language, code) {
            let (access, file) = match action {
                Action::DeleteFile(file) => (Access::Delete, file),
                Action::DeleteTree(file) => (Access::DeleteTree, file),
                Action::WriteFile(file) => (Access::Write, file),
                other => {
                    self.embedded_action(other, index, span, command, &inner);
                    continue;
                }
            };
            if value::is_known(&file) || file.starts_with(value::HOME) || !frame.context.skimmed {
                let file = if *machine == Machine::Local && file.starts_with(value::HOME) {
                    self.with_home(&file)
                } else {
                    Value::assembled(file)
                };
                self.add_call_targets(index, access, &file, span, frame);
            }
        }
    }

    fn embedded_action(&mut self, action: Action, index: usize, span: Span, command: Span, frame: &Frame) {
        let machine = &frame.context.machine;
        let scoped = |interp: &Self, kind| {
            interp.recorder.calls.get(index).map(|call| super::scoped_kind(call, kind)).unwrap_or_default()
        };
        match action {
            Action::Shell(text) => {
                self.add_effect(index, Effect::Execute);
                self.in_subshell(|interp| {
                    interp.start_shell(None, &[], index);
                    interp.run_text(&ShellText { text: Value::assembled(text), region: None }, index, frame)
                });
            }
            Action::Spawn(words) => {
                self.add_effect(index, Effect::Execute);
                let argv = words.into_iter().map(|word| Arg::implied(Value::assembled(word), span)).collect();
                self.in_subshell(|interp| interp.invoke(argv, command, frame, false));
            }
            Action::RunComputed => self.note_call(NoteKind::RunsComputed, frame, index),
            Action::ChangeData { .. } => self.add_effect(index, Effect::Write),
            Action::Create { object } => {
                self.add_effect(index, Effect::Write);
                if self
                    .recorder
                    .calls
                    .get(index)
                    .is_some_and(|call| call.context.must_succeed && call.context.stdin.is_open())
                {
                    self.world.note_thing(machine, &scoped(self, object.kind), &object.name);
                }
            }
            Action::DestroyData { object: Some(object), .. }
                if self.world.owns_thing(machine, &scoped(self, object.kind), &object.name) =>
            {
                self.add_effect(index, Effect::Write);
            }
            Action::DestroyData { statement, .. } => {
                self.add_effect(index, Effect::Delete);
                self.note_call(NoteKind::DestroysData(statement), frame, index);
            }
            Action::DeleteRemote if self.recorder.calls.get(index).is_some_and(Call::has_grave_rule) => {}
            Action::DeleteRemote => {
                self.add_effect(index, Effect::Delete);
                self.note_call(NoteKind::DeletesByRequest, frame, index);
            }
            Action::NeverEnds => {
                // A program that other code starts is that code's to end.
                let is_unsure = self.recorder.calls.get(index).is_some_and(|call| call.context.skimmed);
                self.note_call(NoteKind::NeverEnds, &frame.with(|context| context.skimmed = is_unsure), index);
            }
            Action::Invalid => self.note_call(NoteKind::InvalidCode, frame, index),
            Action::Unreadable { cause } => self.note_call(NoteKind::Unverifiable(cause), frame, index),
            Action::DeleteFile(_) | Action::DeleteTree(_) | Action::WriteFile(_) => {}
        }
    }
}
