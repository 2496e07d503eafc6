//! The paths that a call uses, and what it leaves in them.

use std::path::Path;

use smallvec::smallvec;

use super::{Trait, credentials};
use crate::catalog::{ArgRef, Role};
use crate::interp::commands::redirect::is_stream;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::limits;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Access, Call, Machine, Sink, Target};
use crate::model::value::{self, DOWNLOADED, SECRET};
use crate::model::{Effect, Span, Value, has_glob, path};

/// The kind of thing that a file is when the plan made it to be formatted.
const BLANK: &str = "blank";

fn access(role: &Role) -> Option<Access> {
    Some(match role {
        Role::Read | Role::Send | Role::Script => Access::Read,
        Role::Walk => Access::Walk,
        Role::Stat => Access::Stat,
        Role::Write | Role::Download => Access::Write,
        Role::Edit => Access::Edit,
        Role::Create => Access::Create,
        Role::Delete => Access::Delete,
        Role::DeleteTree => Access::DeleteTree,
        Role::DeleteEmpty => Access::DeleteEmpty,
        Role::Permissions => Access::Permissions,
        Role::PermissionsTree => Access::PermissionsTree,
        Role::Wipe => Access::Wipe,
        _ => return None,
    })
}

/// Whether a copy's operand is `host:path` or `scheme://...`.
fn is_remote(call: &Call<'_>, operand: &str) -> bool {
    !call.is(Trait::LocalPaths)
        && operand.split_once(':').is_some_and(|(host, _)| !host.contains('/') && !host.is_empty())
}

/// The file that request data such as `@file` or `field=@file;type=x` sends.
fn sent_file(data: &str) -> Option<&str> {
    let (before, file) = data.split_once('@').or_else(|| data.split_once("=<"))?;
    (before.is_empty() || before.ends_with('=') || file.contains('/') || credentials::is_secret(file))
        .then(|| file.split(';').next().unwrap_or(file))
}

impl Interpreter<'_, '_> {
    /// Resolves `file` in each directory that the shell may be in.
    pub fn add_targets(&mut self, access: Access, file: &str, span: Span, frame: &Frame, targets: &mut Vec<Target>) {
        if file.is_empty() || file == "-" {
            return;
        }
        if !self.spend_on_path(file) {
            return;
        }
        let is_relative = path::is_relative(file);
        if is_relative || file.starts_with(value::is_opaque) {
            self.read_directory(frame, span);
        }
        let machine = &frame.context.machine;
        let directory = &self.shell.directory;
        let fallbacks = directory.fallbacks.iter().filter(|_| is_relative);
        for (index, base) in std::iter::once(&directory.path).chain(fallbacks).enumerate() {
            let written = path::resolve(base, file);
            let follows_last =
                file.ends_with('/') || !matches!(access, Access::Delete | Access::DeleteTree | Access::Move);
            let linked = self.world.through_links(machine, &written, follows_last).or_else(|| {
                let harms = !matches!(access, Access::Stat | Access::Read | Access::Walk | Access::Create);
                harms.then(|| self.through_host_links(machine, &written, follows_last)).flatten()
            });
            let path = linked.unwrap_or(written);
            let is_venv = access == Access::DeleteTree && self.world.venvs.get(&path).is_some_and(|venv| venv.is_made);
            let is_download = matches!(access, Access::Delete | Access::DeleteTree)
                && self.world.content(machine, &path).is_some_and(|text| text.chars().eq([DOWNLOADED]));
            let own = is_venv || is_download || self.world.owns(machine, &path);
            let in_start = path::below(&self.start, &path).is_some();
            let holds_older =
                matches!(access, Access::Delete | Access::DeleteTree) && self.world.holds_foreign(machine, &path);
            targets.push(Target { access, path, span, own, in_start, holds_older, after_failed_cd: index > 0 });
        }
    }

    /// A path is looked up under each of its ancestors, in each directory that the shell may be in.
    pub fn spend_on_path(&mut self, file: &str) -> bool {
        let directory = &self.shell.directory;
        let levels = 1 + directory.path.bytes().chain(file.bytes()).filter(|byte| *byte == b'/').count();
        let bytes = (directory.path.len() + file.len()) * (1 + levels / 8);
        self.budget.spend((1 + directory.fallbacks.len()) * (2 + bytes / limits::BYTES_PER_WORK))
    }

    fn through_host_links(&self, machine: &Machine, file: &str, fully: bool) -> Option<Value> {
        let host =
            self.setup.host.filter(|_| *machine == Machine::Local && file.starts_with('/') && !is_stream(file))?;
        let mut known =
            path::ancestors(file).skip(usize::from(!fully)).filter(|above| value::is_known(above) && !has_glob(above));
        let (above, real) = known.find_map(|above| Some((above, host.real_path(Path::new(above))?)))?;
        // Links above the plan's own directory are how it is reached, and `/etc` is judged by its usual names.
        let is_usual = path::below(above, &self.start).is_some()
            || ["/etc", "/dev", "/proc", "/bin", "/sbin", "/lib"].iter().any(|top| path::below(top, file).is_some());
        (real != above && !is_usual).then(|| path::resolve(&real, path::below(above, file).unwrap_or_default()))
    }

    pub fn add_call_targets(&mut self, index: usize, access: Access, file: &str, span: Span, frame: &Frame) {
        if is_stream(file)
            && access != Access::Read
            && !matches!(access, Access::Delete | Access::DeleteTree | Access::Move)
        {
            return;
        }
        let Some(mut targets) = self.recorder.calls.get_mut(index).map(|call| std::mem::take(&mut call.targets)) else {
            return;
        };
        self.add_targets(access, file, span, frame, &mut targets);
        if let Some(call) = self.recorder.calls.get_mut(index) {
            call.targets = targets;
            if access.effect() != Effect::Read || call.effects.is_empty() {
                call.add_effect(access.effect());
            }
        }
    }

    /// Gives call `index` the targets that its roles name.
    pub fn resolve_roles(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let Some(reading) = &call.reading else { return };
        let mut files: Vec<(Access, Value, Span, Option<ArgRef>)> = Vec::new();
        for capture in &reading.captures {
            let text = call.text(capture.arg);
            let found = match capture.role {
                Role::Data => sent_file(text).map(|file| (Access::Read, file)),
                Role::From | Role::MoveFrom | Role::DeleteTree if is_remote(call, text) => None,
                Role::From => Some((Access::Read, text)),
                Role::MoveFrom => Some((Access::Move, text)),
                role => access(role).map(|access| (access, text)),
            };
            files.extend(
                found.map(|(access, file)| {
                    (access, Value::assembled(file), call.span_of(capture.arg), Some(capture.arg))
                }),
            );
        }
        files.extend(reading.implied.and_then(access).map(|access| (access, Value::assembled("."), call.span(), None)));
        for (access, file, span, piece) in files {
            let first = self.recorder.calls.get(index).map_or(0, |call| call.targets.len());
            self.add_call_targets(index, access, &file, span, frame);
            let Some(call) = self.recorder.calls.get_mut(index).filter(|_| access == Access::Read) else { continue };
            let content =
                call.targets.get(first).and_then(|target| self.world.content(&frame.context.machine, &target.path));
            if let Some((piece, text)) = piece.zip(content) {
                let bytes = text.len();
                call.known_files.push((piece, Value::assembled(text)));
                if !self.budget.spend_bytes(bytes) {
                    return;
                }
            }
        }
        self.resolve_copy(index, frame);
        let Some(call) = self.recorder.calls.get_mut(index) else { return };
        match call.canonical_name() {
            "tee" if call.targets.is_empty() && call.is_installed_program() => call.effects = smallvec![Effect::Read],
            "mkfs" | "mkswap" => {
                for target in &mut call.targets {
                    target.own |= self.world.owns_thing(&frame.context.machine, BLANK, &target.path);
                }
            }
            _ => {}
        }
    }

    /// What is in the file at this resolved path, as far as that is known.
    pub fn content_of(&self, file: &str, machine: &Machine) -> Value {
        match self.world.content(machine, file) {
            _ if file == "/dev/null" => Value::default(),
            Some(text) if credentials::is_secret(file) => Value::assembled(format!("{text}{SECRET}")),
            Some(text) if self.world.is_whole(machine, file) => Value::assembled(text),
            Some(text) => Value::assembled(format!("{}\n{text}", value::UNKNOWN)),
            None => credentials::unknown_content(file),
        }
    }

    fn resolve_copy(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let Some(to) = call.captured(&Role::To).last() else { return };
        let (destination, span) = (call.text(to).to_owned(), call.span_of(to));
        let pieces = call.captured(&Role::From).chain(call.captured(&Role::MoveFrom));
        let sources: Vec<(Value, bool)> =
            pieces.map(|piece| (Value::assembled(call.text(piece)), is_remote(call, call.text(piece)))).collect();
        let moves = call.captured(&Role::MoveFrom).next().is_some();
        let (links, directory, machine) =
            (call.canonical_name() == "ln", call.directory.clone(), frame.context.machine.clone());
        if is_remote(call, &destination) {
            // The only copy is then out of the plan's sight.
            if call.canonical_name() == "rsync" {
                self.change_access(index, Access::Move, Access::DeleteTree);
            }
            return self.add_effect(index, Effect::Send);
        }
        let resolved = path::resolve(&directory, &destination);
        let is_folder = sources.len() > 1
            || destination.ends_with(['/', '.'])
            || call.has_option(&["--target-directory"])
            || (self.world.has_below(&machine, &resolved) && !call.has_option(&["-T"]));
        if moves && resolved == "/dev/null" {
            // The file takes the device's place, so both are lost.
            self.change_access(index, Access::Move, Access::DeleteTree);
            return self.add_call_targets(index, Access::Delete, &resolved, span, frame);
        }
        if !is_folder {
            let empties = sources.iter().any(|(source, _)| source == "/dev/null") && !links;
            self.add_call_targets(
                index,
                if empties { Access::Empty } else { Access::Write },
                &destination,
                span,
                frame,
            );
        }
        for (source, is_remote) in &sources {
            if self.budget.is_spent() {
                break;
            }
            let name = path::file_name(source.rsplit(':').next().unwrap_or(source));
            let inside = format!("{destination}/{name}");
            // A glob or a folder's content may land on anything there, which is not plainly an overwrite.
            let is_one = value::is_known(name) && !has_glob(name) && !source.ends_with(['/', '.']);
            self.add_call_targets(index, if is_one { Access::Write } else { Access::Create }, &inside, span, frame);
            let from = path::resolve(&directory, source);
            let content = if *is_remote { None } else { self.copied_content(&from, &machine) };
            self.budget.spend_bytes(content.as_ref().map_or(0, |text| text.len()));
            let inside = path::resolve(&directory, &inside);
            for landing in [Some(&inside), (!is_folder).then_some(&resolved)].into_iter().flatten() {
                if content.is_some() || self.world.content(&machine, landing).is_some() {
                    self.world.write(&machine, landing, content.clone());
                }
                self.note_unit_file(landing, &machine);
                if links && let Some(base) = path::parent(landing) {
                    self.world.link(&machine, landing, path::resolve(base, source));
                }
            }
            let is_disposable = self.world.owns(&machine, &from) || self.world.content(&machine, &from).is_some();
            if moves && !is_disposable {
                self.world.note_foreign(&machine, if is_folder { &inside } else { &resolved });
            }
        }
    }

    /// What a copy of the file holds, if there is anything to know.
    fn copied_content(&self, file: &str, machine: &Machine) -> Option<Value> {
        Some(self.content_of(file, machine)).filter(|text| !text.chars().eq([value::UNKNOWN]))
    }

    /// Writing a unit file is as good as installing the service.
    fn note_unit_file(&mut self, file: &str, machine: &Machine) {
        if let Some(service) = file.strip_suffix(".service").filter(|_| file.contains("/systemd/")) {
            self.world.note_installed(machine, path::file_name(service));
        }
    }

    pub fn store_file(&mut self, file: &str, text: &str, appends: bool, frame: &Frame) {
        let machine = &frame.context.machine;
        if !self.budget.spend_bytes(text.len()) {
            return;
        }
        self.note_unit_file(file, machine);
        self.follow_stored(file, text, frame);
        if self.is_absent_on_host(file, machine) {
            self.world.note_existing(machine, file, true);
        }
        if appends || frame.context.skippable {
            self.world.append(machine, file, text);
        } else {
            self.world.write(machine, file, Some(Value::assembled(text)));
        }
    }

    fn is_absent_on_host(&self, file: &str, machine: &Machine) -> bool {
        let host =
            self.setup.host.filter(|_| *machine == Machine::Local && file.starts_with('/') && value::is_known(file));
        host.is_some_and(|host| !host.exists(Path::new(file)))
    }

    /// Applies to the world what call `index` does to files; `input` is all that it read.
    pub fn change_files(&mut self, index: usize, input: &str, frame: &Frame) {
        self.apply_file_changes(index, input, frame);
        if self.recorder.calls.get(..=index).is_some_and(writes_nothing) {
            self.change_access(index, Access::Write, Access::Empty);
        }
    }

    fn apply_file_changes(&mut self, index: usize, input: &str, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let machine = &frame.context.machine;
        let is_fresh = frame.context.must_succeed
            && match call.canonical_name() {
                "mkdir" => !call.has_option(&["-p", "--parents"]),
                "git" => call.operands().next() == Some("clone"),
                _ => false,
            };
        let is_copy = call.captured(&Role::To).next().is_some();
        let downloads = call.captured(&Role::Download).next().is_some();
        let is_clone = is_fresh && call.canonical_name() == "git";
        let (is_tee, is_mount) = (call.canonical_name() == "tee", call.canonical_name() == "mount");
        let makes_blank = call.is(Trait::MakesBlankFile);
        let mut changes: Vec<(Access, Value)> = call
            .targets
            .iter()
            .filter(|target| !target.after_failed_cd && target.access.effect() != Effect::Read)
            .map(|target| (target.access, target.path.clone()))
            .collect();
        let implied = implied_file(call).map(|name| path::resolve(&call.directory, name));
        // A link that is given the name of a folder is made inside it. Without `-f`, it replaces nothing else either.
        let is_taken = |link: &str| {
            self.world.has_below(machine, link) || (self.world.exists(machine, link) && !call.has_option(&["-f"]))
        };
        if let Some((link, target)) = symbolic_link(call).filter(|(link, _)| !is_copy && !is_taken(link)) {
            self.world.link(machine, &link, target);
        }
        if is_mount {
            call.operands()
                .for_each(|operand| self.world.note_foreign(machine, &path::resolve(&call.directory, operand)));
        }
        let downloads = downloads || (implied.is_some() && call.canonical_name() != "git");
        changes.extend(implied.map(|file| (if downloads { Access::Write } else { Access::Create }, file)));
        for (access, file) in changes {
            if makes_blank && matches!(access, Access::Create | Access::Write) && !file.starts_with("/dev/") {
                self.world.note_thing(machine, BLANK, &file);
            }
            match access {
                Access::Create if !is_copy => {
                    let own = is_fresh || self.is_absent_on_host(&file, machine);
                    self.world.note_existing(machine, &file, own);
                    // As `mkdir -p` makes the folders above it too.
                    let absent = path::ancestors(&file).take_while(|above| self.is_absent_on_host(above, machine));
                    if let Some(topmost) = absent.last() {
                        self.world.note_existing(machine, topmost, true);
                    }
                    if is_clone {
                        self.world.note_thing(machine, super::CLONE, &file);
                    }
                }
                Access::Write | Access::Edit if is_tee => self.store_file(&file, input, access == Access::Edit, frame),
                Access::Write if downloads => self.store_file(&file, &Value::assembled(DOWNLOADED), false, frame),
                Access::Write | Access::Edit | Access::Create if is_copy => {}
                Access::Write | Access::Edit => {
                    let derived = value::derived_from([input]);
                    if !derived.chars().eq([value::UNKNOWN]) {
                        self.store_file(&file, &derived, true, frame);
                    } else if access == Access::Write && self.world.content(machine, &file).is_some() {
                        self.world.write(machine, &file, None);
                    }
                }
                Access::Delete | Access::DeleteTree | Access::Move if frame.context.must_succeed => {
                    self.world.forget(machine, &file)
                }
                _ => {}
            }
        }
    }

    /// Notes it when call `index` sends credentials to another machine.
    pub fn check_sent_secrets(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let Some(reading) = &call.reading else { return };
        let machine = &frame.context.machine;
        let holds_secret =
            |file: &str| self.content_of(&path::resolve(&call.directory, file), machine).contains(SECRET);
        let input_is_secret = frame.context.stdin.text().is_some_and(|text| value::holds(text, SECRET));
        let copies_away = call.captured(&Role::To).any(|to| is_remote(call, call.text(to)));
        let sends = (input_is_secret && (reading.stdin == Some(&Role::Send) || call.is(crate::catalog::Trait::Remote)))
            || reading.captures.iter().any(|capture| {
                let text = call.text(capture.arg);
                let file = match capture.role {
                    Role::Data | Role::Url if text.contains(SECRET) => return true,
                    Role::Data => sent_file(text),
                    Role::Send => Some(text),
                    Role::From | Role::MoveFrom if copies_away && !is_remote(call, text) => Some(text),
                    _ => None,
                };
                file.is_some_and(
                    |file| if matches!(file, "-" | "/dev/stdin") { input_is_secret } else { holds_secret(file) },
                )
            });
        if !sends {
            return;
        }
        let mut addresses = call.captured(&Role::Url).chain(call.captured(&Role::Host)).peekable();
        let stays_here =
            addresses.peek().is_some() && addresses.all(|piece| credentials::is_loopback(call.text(piece)));
        if !stays_here {
            drop(addresses);
            self.note_call(NoteKind::SendsSecret, frame, index);
        }
    }
}

/// Whether the last of `calls` only empties the files that it writes.
fn writes_nothing(calls: &[Call<'_>]) -> bool {
    let Some((call, earlier)) = calls.split_last() else { return false };
    let has = |start: &str| call.args().iter().any(|arg| arg.value.starts_with(start));
    match call.canonical_name() {
        "tee" if call.context.stdin.text().is_some_and(|text| text.trim().is_empty()) => {
            // What other builtins print is not followed.
            let feeder =
                earlier.iter().rev().take(4).find(|call| matches!(call.context.stdout, Sink::Pipe | Sink::FullPipe));
            feeder.is_some_and(|call| call.only_prints())
                || call.command.of(&call.source.text).replace(' ', "").contains("</dev/null")
        }
        "dd" => has("if=/dev/null") && !has("seek=") && !has("conv="),
        _ => false,
    }
}

/// The link that `ln -s TARGET LINK` makes, and where it leads.
fn symbolic_link(call: &Call<'_>) -> Option<(Value, Value)> {
    let mut operands = (call.canonical_name() == "ln" && call.has_option(&["-s"])).then(|| call.operands())?;
    let (Some(target), Some(given), None) = (operands.next(), operands.next(), operands.next()) else { return None };
    let is_folder = ["/", ".", "/bin", "-enabled"].iter().any(|ending| given.ends_with(ending));
    let name = if is_folder { format!("{given}/{}", path::file_name(target)) } else { given.to_owned() };
    let link = path::resolve(&call.directory, &name);
    let target = path::resolve(path::parent(&link)?, target);
    Some((link, target))
}

/// The file or folder that a download or a clone names after its address.
fn implied_file<'a>(call: &'a Call<'_>) -> Option<&'a str> {
    let is_named = call.captured(&Role::Download).chain(call.captured(&Role::Create)).next().is_some();
    let takes_name = match call.canonical_name() {
        "wget" => !is_named && !call.has_option(&["--spider"]),
        "curl" => call.has_option(&["-O"]),
        "git" => !is_named && call.operands().next() == Some("clone"),
        _ => false,
    };
    let address = call.text(call.captured(&Role::Url).next().filter(|_| takes_name)?);
    let name = path::file_name(address.split(['?', '#']).next()?).rsplit(':').next()?;
    Some(if call.canonical_name() == "git" { name.trim_end_matches(".git") } else { name })
}
