//! `cd`, `pushd` and `popd`.

use std::path::Path;

use crate::interp::CheckKind;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::Directory;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Arg, Machine};
use crate::interp::trace::journal::{Stamp, Topic, Usage, setter_of};
use crate::model::value::{self, HOME};
use crate::model::{Span, has_glob, path};

/// Whether the path is known, from the root, the home or the start directory.
pub fn is_literal(path: &str) -> bool {
    value::is_known(path.trim_start_matches([HOME, value::START])) && !has_glob(path)
}

impl Interpreter<'_, '_> {
    pub fn change_directory(&mut self, builtin: &str, args: &[Arg], frame: &Frame, span: Span) {
        let operand = args.iter().map(|arg| arg.value.as_str()).find(|text| *text == "-" || !text.starts_with('-'));
        let before = self.shell.directory.clone();
        let uses_history = builtin != "cd" || operand == Some("-");
        let is_computed = self.recorder.command.acts || self.recorder.command.is_computed;
        if uses_history {
            // These print where they lead, and `pushd` and `popd` the whole stack.
            self.act();
            self.read_history(builtin != "cd", operand.is_none_or(|word| word == "-"), frame, span);
        }
        // The executor has kept the move, or an earlier input made it, so no joining of steps can bring the way back.
        let is_out_of_reach = |origin| self.recorder.journal.behind(origin).is_none_or(|cd| cd.step.is_none());
        let is_history_lost = is_out_of_reach(before.origin)
            && match (builtin, operand) {
                ("popd", None) => {
                    self.facts.pushes == 0
                        && self.shell.directory_stack.last().is_some_and(|(_, push)| is_out_of_reach(*push))
                }
                (_, Some("-")) => !self.facts.has_moved && self.shell.previous_directory.is_some(),
                _ => false,
            };
        self.facts.has_moved = true;
        self.facts.pushes =
            (self.facts.pushes + usize::from(builtin == "pushd")).saturating_sub(usize::from(builtin == "popd"));
        let (mut after, is_certain) = match (builtin, operand) {
            ("popd", _) | ("pushd", None) => {
                (self.shell.directory_stack.pop().map_or_else(|| before.clone(), |(saved, _)| saved), true)
            }
            (_, Some("-")) => {
                (self.shell.previous_directory.clone().unwrap_or_else(|| Directory::at(value::unknown())), true)
            }
            (_, Some(target)) => self.directory_after(target, frame, span),
            (_, None) => (Directory::at(self.scalar("HOME", frame, span)), true),
        };
        self.search_cdpath(operand.unwrap_or_default(), &before, &mut after);
        if is_history_lost && self.tracks_state() {
            self.note(NoteKind::LostHistory(after.path.clone()), frame, span, self.recorder.calls.len().checked_sub(1));
        }
        let has_options =
            args.iter().any(|arg| arg.value.starts_with(['-', '+']) && !matches!(arg.value.as_str(), "-" | "--"));
        let is_plain = !has_options && args.len() <= 1 + usize::from(args.first().is_some_and(|arg| arg.value == "--"));
        // What these do is not modelled, and a glob depends on the files as they are now.
        if !is_plain || operand.is_some_and(has_glob) || self.shell.variables.get("CDPATH").is_some() {
            self.act();
        }
        if !frame.context.must_succeed {
            self.act();
            self.read_directory(frame, span);
        }
        let is_literal =
            is_plain && !is_computed && !operand.is_some_and(has_glob) && self.shell.variables.get("CDPATH").is_none();
        after.origin = self.directory_stamp(builtin, operand, &after, is_literal, frame, span);
        if let Some(setter) = after.origin.and_then(|stamp| self.recorder.journal.get_mut(stamp.setter?)) {
            setter.cannot_fail = is_certain && is_literal;
        }
        if !self.recorder.command.acts {
            self.check(&after.path, if is_certain { CheckKind::Sure } else { CheckKind::MayFail }, frame);
        }
        if builtin == "pushd" {
            self.budget.spend(self.shell.directory_stack.len() / 16);
            self.shell.directory_stack.push((before.clone(), after.origin));
        }
        if !is_certain {
            self.control.unchecked_cd.get_or_insert_with(|| before.clone()).or(&before);
        }
        self.shell.previous_directory = Some(before);
        self.shell.directory = after;
    }

    /// Adds the places where `CDPATH` may find the operand first.
    fn search_cdpath(&self, operand: &str, from: &Directory, after: &mut Directory) {
        let is_searched =
            path::is_relative(operand) && !matches!(operand.split('/').next(), Some("" | "-" | "." | ".."));
        let Some(search) = self.shell.variables.get("CDPATH").filter(|_| is_searched) else { return };
        for folder in search.value.texts().iter().flat_map(|folders| folders.split(':')) {
            after.or(&Directory::at(path::resolve(&path::resolve(&from.path, folder), operand)));
        }
    }

    /// Notes a use of earlier directories: the stack, or else the previous one.
    pub fn read_history(&mut self, of_stack: bool, goes_back: bool, frame: &Frame, span: Span) {
        self.read_directory(frame, span);
        let shell = &self.shell;
        let earlier: Vec<_> = match of_stack {
            true => shell
                .directory_stack
                .iter()
                .flat_map(|(saved, push)| [(saved.origin, Usage::Steers), (*push, Usage::History)])
                .collect(),
            false => shell.previous_directory.iter().map(|previous| (previous.origin, Usage::Steers)).collect(),
        };
        self.budget.spend(earlier.len());
        let latest = (goes_back && !of_stack).then_some((shell.directory.origin, Usage::History));
        for (origin, usage) in earlier.into_iter().chain(latest) {
            self.note_read(setter_of(origin), usage, frame, span, None);
        }
    }

    fn directory_stamp(
        &mut self,
        builtin: &str,
        operand: Option<&str>,
        after: &Directory,
        is_plain: bool,
        frame: &Frame,
        span: Span,
    ) -> Option<Stamp> {
        let from = &self.shell.directory;
        let disturbed = self.recorder.journal.history.disturbed(&after.path);
        let by_path = is_plain
            && frame.context.must_succeed
            && after.fallbacks.is_empty()
            && is_literal(&after.path)
            && match (builtin, operand) {
                ("popd", None) | ("cd", Some("-")) => after.origin.is_none_or(|saved| saved.by_path),
                ("cd", None) => !self.recorder.command.is_computed,
                ("cd" | "pushd", Some(target)) => {
                    let is_straight =
                        path::names(target).skip_while(|name| matches!(*name, "." | "..")).all(|name| name != "..");
                    is_straight
                        && (from.is_by_path() || !path::is_relative(target))
                        && path::resolve(&from.path, target) == after.path
                }
                _ => false,
            };
        let version = self.version((&after.path, span.of(&frame.source.text), disturbed), span)?;
        let version = if by_path { disturbed } else { version };
        if self.facts.keeps_directory && self.control.subshells == 0 {
            self.recorder.statement.impure = true;
            return Some(Stamp { setter: None, version, by_path });
        }
        let setter = self.setter(Topic::Directory);
        if let Some(setter) = self.current_setter().filter(|_| by_path && frame.parent.is_none()) {
            setter.path = Some(after.path.clone());
        }
        Some(Stamp { setter, version, by_path })
    }

    /// Where `cd target` leads, and whether that is sure to exist.
    pub fn directory_after(&mut self, target: &str, frame: &Frame, span: Span) -> (Directory, bool) {
        let machine = &frame.context.machine;
        if !self.spend_on_path(target) {
            return (self.shell.directory.clone(), true);
        }
        let from = self.shell.directory.clone();
        if path::is_relative(target) || target.starts_with(value::is_opaque) {
            self.read_directory(frame, span);
        }
        let resolved = path::resolve(&from.path, target);
        let mut after = Directory::at(self.world.through_links(machine, &resolved, true).unwrap_or(resolved));
        for fallback in &from.fallbacks {
            after.or(&Directory::at(path::resolve(fallback, target)));
        }
        let on_host = self.setup.host.filter(|_| *machine == Machine::Local && value::is_known(&after.path));
        let exists = matches!(&*after.path, "/" | "/tmp" | "/etc" | "/var" | "/usr")
            || after.path.chars().eq([HOME])
            || path::below(&after.path, &from.path).is_some()
            || self.world.exists(machine, &after.path)
            || on_host.is_some_and(|host| host.exists(Path::new(&*after.path)));
        (after, exists && !value::has_opaque(target))
    }
}
