//! What a task runner is told to run: scripts of `package.json`, Make targets, recipes of just, and git's aliases.

use std::path::Path;

use super::code::ShellText;
use super::workspaces;
use crate::catalog::{Role, Trait};
use crate::embedded::tasks::{Line, Unread, justfile, makefile};
use crate::interp::commands::control::literal;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::Shell;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Call, Machine};
use crate::model::{Effect, Look, Value, glob_matches, has_glob, path, value};
use crate::syntax::{CaseArm, Part, PartKind, Word, quote};

/// The work of reading a file of tasks from the machine.
const READING_WORK: usize = 256;

/// The names of scripts that one call of `npm-run-all` is read for.
const MOST_PATTERNS: usize = 256;

/// The lines of a task, and the directory that each starts in.
type Task = (Value, Vec<Line>);

/// The files of one directory: as the plan wrote them, or else as the machine has them.
pub struct Project<'p, 'c, 'a> {
    interp: &'p Interpreter<'c, 'a>,
    machine: &'p Machine,
    pub directory: Value,
}

impl Project<'_, '_, '_> {
    pub fn text(&self, name: &str) -> Result<Option<String>, Unread> {
        let file = path::resolve(&self.directory, name);
        let written = self.interp.world.content(self.machine, &file);
        let host = self.interp.setup.host.filter(|_| *self.machine == Machine::Local && value::is_known(&file));
        let Some(host) = host.filter(|_| written.is_none() || !self.interp.world.is_whole(self.machine, &file)) else {
            return Ok(written.map(str::to_owned));
        };
        match host.read(Path::new(&file)) {
            Some(text) => Ok(Some([&text, written.unwrap_or_default()].concat())),
            None if host.start_of(Path::new(&file)).is_some() => Err(Unread::NotText),
            None => Ok(written.map(str::to_owned)),
        }
    }

    /// `null` if the file is missing.
    pub fn json(&self, name: &str) -> Result<serde_json::Value, Unread> {
        self.parse(self.text(name)?)
    }

    /// Some runners take what serde does not, such as comments or very deep lists, so a machine's file that cannot be
    /// parsed must not pass for one with no scripts. Of a file that the plan writes, only a part may be known.
    fn parse(&self, text: Option<String>) -> Result<serde_json::Value, Unread> {
        let text = text.unwrap_or_default();
        let is_whole = self.interp.setup.host.is_some() && value::is_known(&text) && !text.trim().is_empty();
        serde_json::from_str(&text)
            .or_else(|_| if is_whole { Err(Unread::NotJson) } else { Ok(serde_json::Value::Null) })
    }

    /// The files of the machine that the glob matches.
    pub fn matching(&self, pattern: &str) -> Vec<Value> {
        let host =
            self.interp.setup.host.filter(|_| *self.machine == Machine::Local && value::is_known(&self.directory));
        let found = host.and_then(|host| host.holdings(&path::resolve(&self.directory, pattern), Look::Files));
        found.iter().flat_map(|found| &found.files).map(|file| file.path.clone()).collect()
    }

    fn first_of(&self, names: &[&str]) -> Result<Option<String>, Unread> {
        names.iter().find_map(|name| self.text(name).transpose()).transpose()
    }

    /// Moves up to the nearest directory that has one of these files.
    fn climb_to(&mut self, names: &[&str]) -> Result<Option<String>, Unread> {
        let start = self.directory.clone();
        for directory in path::ancestors(&start) {
            self.directory = Value::assembled(directory);
            if let Some(text) = self.first_of(names)? {
                return Ok(Some(text));
            }
        }
        self.directory = start;
        Ok(None)
    }

    /// What the plan has defined by a command, and not in a file.
    fn defined(&self, key: &str) -> Option<String> {
        self.interp.world.content(self.machine, key).map(str::to_owned)
    }
}

impl makefile::Folder for Project<'_, '_, '_> {
    fn path(&self) -> &str {
        &self.directory
    }

    fn read(&self, name: &str) -> Option<String> {
        self.text(name).ok().flatten()
    }

    fn has(&self, name: &str) -> bool {
        let file = path::resolve(&self.directory, name);
        let host = self.interp.setup.host.filter(|_| *self.machine == Machine::Local && value::is_known(&file));
        host.is_some_and(|host| host.exists(Path::new(&file)))
    }
}

/// The names under which the world keeps such definitions among its files. Neither can be a resolved path.
fn script_key(directory: &str, name: &str) -> String {
    format!("script {name} in {directory}")
}

fn alias_key(name: &str) -> String {
    format!("alias {name}")
}

/// The arguments after operand `position`, as shell that starts with a space.
fn words_after(call: &Call<'_>, position: usize) -> String {
    let operand = call.reading.as_ref().and_then(|reading| reading.operands.get(position));
    let rest = operand.and_then(|operand| call.args().get(operand + 1..)).unwrap_or_default();
    rest.iter().map(|arg| format!(" {}", quote(&arg.value))).collect()
}

fn package_script(call: &Call<'_>, mut project: Project<'_, '_, '_>) -> Result<Task, Unread> {
    // As in `yarn workspace NAME run build`.
    let skipped = if call.operands().next() == Some("workspace") { 2 } else { 0 };
    let position = skipped + usize::from(matches!(call.operands().nth(skipped), Some("run" | "run-script")));
    let first_word = call.args().iter().find(|arg| !arg.value.starts_with('-')).map(|arg| arg.value.as_str());
    let names = match call.operands().nth(position).or(first_word.filter(|_| position == 0)) {
        Some("t") if position == 0 => vec!["test"],
        None | Some("install" | "i" | "ci") if position == 0 => vec!["install", "prepare"],
        name => name.into_iter().collect(),
    };
    let (start, selectors) = (project.directory.clone(), workspaces::selectors(call));
    if let Some(name) = names.first().filter(|_| !selectors.is_empty()) {
        let line = |folder: Value| Line {
            text: format!("cd {} && npm run {}", quote(&folder), quote(name)),
            is_optional: false,
        };
        return Ok((start, workspaces::chosen(&selectors, &mut project)?.into_iter().map(line).collect()));
    }
    let manifest = project.climb_to(&["package.json"])?;
    let manifest = project.parse(manifest)?;
    if call.is(Trait::RunsEachScript) {
        let known = manifest["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys());
        let wanted =
            known.filter(|name| call.operands().take(MOST_PATTERNS).any(|pattern| glob_matches(pattern, name)));
        let line =
            |name: &String| Line { text: format!("npm run {}", quote(&Value::from_outside(name))), is_optional: false };
        return Ok((project.directory.clone(), wanted.map(line).collect()));
    }
    let script = |name: &str| {
        let in_file = || manifest["scripts"][name].as_str().map(|text| Value::from_outside(text).to_string());
        project.defined(&script_key(&start, name)).or_else(in_file)
    };
    // npm keeps the options before a `--` for itself.
    let arguments = words_after(call, position);
    let arguments = arguments.find(" -- ").map_or(&*arguments, |at| &arguments[at + " --".len()..]);
    let scripts = names.iter().flat_map(|name| {
        [script(&format!("pre{name}")), script(name).map(|text| text + arguments), script(&format!("post{name}"))]
    });
    let lines = scripts.flatten().map(|text| Line { text, is_optional: false }).collect();
    Ok((project.directory.clone(), lines))
}

fn make_targets(call: &Call<'_>, project: &Project<'_, '_, '_>) -> Result<Task, Unread> {
    let names = call.option_value("-f").map_or_else(|| vec!["GNUmakefile", "makefile", "Makefile"], |name| vec![name]);
    let text = project.first_of(&names)?.unwrap_or_default();
    Ok((project.directory.clone(), makefile::lines(&text, &call.operands().collect::<Vec<_>>(), project)?))
}

fn just_recipes(call: &Call<'_>, mut project: Project<'_, '_, '_>) -> Result<Task, Unread> {
    let text = match call.option_value("-f") {
        Some(name) => project.text(name)?,
        None => project.climb_to(&["justfile", "Justfile", ".justfile"])?,
    };
    Ok((project.directory, justfile::lines(&text.unwrap_or_default(), &call.operands().collect::<Vec<_>>())?))
}

/// The value of `name` under `[alias]` in one of git's settings files.
fn alias_in(settings: &str, name: &str) -> Option<String> {
    let (mut is_in_section, mut found) = (false, None);
    for line in settings.replace("\\\n", "").lines().map(str::trim) {
        let mut entry = line;
        if let Some((section, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
            (is_in_section, entry) = (section.eq_ignore_ascii_case("alias"), rest);
        }
        let is_wanted = |key: &str| is_in_section && key.trim().eq_ignore_ascii_case(name);
        if let Some((_, text)) = entry.split_once('=').filter(|(key, _)| is_wanted(key)) {
            let unquoted: Vec<String> = text.trim().split("\\\"").map(|piece| piece.replace('"', "")).collect();
            found = Some(unquoted.join("\"").replace("\\\\", "\\"));
        }
    }
    found
}

fn git_alias(call: &Call<'_>, mut project: Project<'_, '_, '_>) -> Result<Task, Unread> {
    let (directory, name) = (project.directory.clone(), call.operands().next().unwrap_or_default());
    let prefix = format!("alias.{name}=");
    let given = call.args().iter().find_map(|arg| arg.value.strip_prefix(&prefix)).map(str::to_owned);
    let mut text = given.or_else(|| project.defined(&alias_key(name)));
    if text.is_none() {
        let users = ["~/.gitconfig", "~/.config/git/config"].map(|file| project.interp.with_home(file));
        let files = [project.climb_to(&[".git/config"])?, project.text(&users[0])?, project.text(&users[1])?];
        text = files.iter().flatten().find_map(|settings| alias_in(settings, name));
    }
    let line = text.map(|text| {
        let command = text.strip_prefix('!').map_or_else(|| format!("git {text}"), str::to_owned);
        Line { text: command + &words_after(call, 0), is_optional: false }
    });
    Ok((directory, line.into_iter().collect()))
}

impl Interpreter<'_, '_> {
    /// Follows the task that call `index` runs, or notes one that it defines.
    pub fn follow_task(&mut self, index: usize, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let has_files = self.setup.host.is_some() || self.world.has_files();
        // An alias cannot hide a subcommand, and those that the catalogue knows have other effects.
        let is_alias =
            call.is(Trait::ExpandsAliases) && call.reading.as_ref().is_some_and(|it| it.effects == [Effect::Execute]);
        let runs_task =
            [Trait::RunsPackageScript, Trait::RunsMakefile, Trait::RunsJustfile].iter().any(|it| call.is(*it));
        if !(is_alias || (runs_task && has_files) || call.is(Trait::DefinesTask)) {
            return;
        }
        let folders =
            call.captured(&Role::Directory).map(|piece| call.text(piece)).chain(call.option_value("--prefix"));
        let directory = folders.fold(call.directory.clone(), |directory, folder| path::resolve(&directory, folder));
        if call.is(Trait::DefinesTask) {
            return self.define_task(index, &directory, frame);
        }
        // A task that runs itself again is followed once.
        let key = format!("task {} in {directory}", call.line());
        if self.control.running.contains(&key) {
            return;
        }
        let project = Project { interp: self, machine: &frame.context.machine, directory };
        let task = match () {
            _ if is_alias => git_alias(call, project),
            _ if call.is(Trait::RunsMakefile) => make_targets(call, &project),
            _ if call.is(Trait::RunsJustfile) => just_recipes(call, project),
            _ => package_script(call, project),
        };
        let (directory, lines) = match task {
            Ok(task) => task,
            Err(unread) => return self.note_unread(unread.cause(), index, frame),
        };
        self.control.running.push(key);
        self.skimming(index, frame, |interp, inner| {
            interp.budget.spend(interp.setup.host.map_or(0, |_| READING_WORK));
            for line in lines {
                let inner = if line.is_optional { inner.optional() } else { inner.clone() };
                interp.in_subshell(|interp| {
                    interp.shell = Shell::new(directory.clone());
                    interp.run_text(&ShellText { text: Value::assembled(line.text), region: None }, index, &inner)
                });
            }
        });
        self.control.running.pop();
    }

    /// `git config alias.NAME TEXT` and `npm pkg set scripts.NAME=TEXT`.
    fn define_task(&mut self, index: usize, directory: &str, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let words: Vec<&str> = call.operands().collect();
        let aliases = words.windows(2).filter_map(|pair| Some((alias_key(pair[0].strip_prefix("alias.")?), pair[1])));
        let scripts = words.iter().filter_map(|word| word.strip_prefix("scripts.")?.split_once('='));
        for (key, text) in aliases.chain(scripts.map(|(name, text)| (script_key(directory, name), text))) {
            self.world.write(&frame.context.machine, &key, Some(Value::assembled(text)));
        }
    }

    /// Runs `walk` on text that call `index` reads from a file. Such text has a budget of its own, so that a long
    /// script is a question for a person and no fault of the plan.
    pub fn skimming(&mut self, index: usize, frame: &Frame, walk: impl FnOnce(&mut Self, &Frame)) {
        let inner = frame.with(|context| (context.skimmed, context.managed) = (true, true));
        let Some(own) = self.budget.for_files() else { return self.nested(|interp| walk(interp, &inner)) };
        let outer = std::mem::replace(&mut self.budget, own);
        self.nested(|interp| walk(interp, &inner));
        let own = std::mem::replace(&mut self.budget, outer);
        if self.budget.settle_files(&own) {
            self.note_unread("what it runs is too much to follow", index, frame);
        }
    }

    /// The arm that a script's `case` is sure to take, as `./run.sh test` takes `test)` and never `deploy)`.
    pub fn chosen_arm<'t>(&mut self, subject: &Word, arms: &'t [CaseArm], frame: &Frame) -> Option<&'t CaseArm> {
        let [Part { kind: PartKind::Parameter(parameter), .. }] = subject.parts.as_slice() else { return None };
        // In a loop, a `shift` gives the parameter another value each time.
        let is_plain = frame.context.skimmed && !frame.context.looped && !frame.source.text.contains(";&");
        let held = self.lookup(&parameter.name, frame, subject.span).filter(|_| is_plain)?;
        let is_computed = parameter.operand.parts.iter().any(|part| !matches!(part.kind, PartKind::Literal(_)));
        if held.texts().len() > 1 || is_computed {
            return None;
        }
        let text = Some(self.expand_text(subject, frame)).filter(|text| value::is_known(text))?;
        for arm in arms {
            for pattern in &arm.patterns {
                let written = pattern.span.of(&frame.source.text);
                let pattern = literal(pattern).filter(|it| !it.contains('(') && (*it == written || !has_glob(it)))?;
                if glob_matches(pattern, &text) {
                    return Some(arm);
                }
            }
        }
        None
    }

    /// Unlike most notes, this one counts inside a script too.
    pub fn note_unread(&mut self, cause: &str, index: usize, frame: &Frame) {
        self.note_call(NoteKind::Unverifiable(cause.to_owned()), &frame.with(|context| context.skimmed = false), index);
    }
}
