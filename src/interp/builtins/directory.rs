//! `cd`, `pushd` and `popd`.

use std::path::Path;

use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::shell::Directory;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Arg, Machine};
use crate::interp::trace::journal::{Topic, Usage};
use crate::model::value::{self, HOME};
use crate::model::{Span, path};

impl Interpreter<'_, '_> {
    pub fn change_directory(&mut self, builtin: &str, args: &[Arg], frame: &Frame, span: Span) {
        let operand = args.iter().map(|arg| arg.value.as_str()).find(|text| *text == "-" || !text.starts_with('-'));
        let before = self.shell.directory.clone();
        let uses_history = builtin != "cd" || operand == Some("-");
        if uses_history {
            self.read(before.origin, Usage::History, frame, span);
            self.facts.uses_directory = true;
        }
        let is_history_lost = before.origin.is_none()
            && match (builtin, operand) {
                ("popd", None) => {
                    self.facts.pushes == 0 && self.shell.directory_stack.last().is_some_and(|(_, push)| push.is_none())
                }
                (_, Some("-")) => !self.facts.has_moved && self.shell.previous_directory.is_some(),
                _ => false,
            };
        self.facts.has_moved = true;
        self.facts.pushes =
            (self.facts.pushes + usize::from(builtin == "pushd")).saturating_sub(usize::from(builtin == "popd"));
        let (mut after, is_certain) = match (builtin, operand) {
            ("popd", _) | ("pushd", None) => {
                let (saved, push) = self.shell.directory_stack.pop().unzip();
                self.read(push.flatten(), Usage::History, frame, span);
                (saved.unwrap_or_else(|| before.clone()), true)
            }
            (_, Some("-")) => {
                let previous = self.shell.previous_directory.clone();
                self.read(previous.as_ref().and_then(|previous| previous.origin), Usage::History, frame, span);
                (previous.unwrap_or_else(|| Directory::at(value::unknown())), true)
            }
            (_, Some(target)) => self.directory_after(target, frame, span),
            (_, None) => (Directory::at(self.scalar("HOME", frame, span).into()), true),
        };
        if is_history_lost && self.tracks_state() {
            self.note(NoteKind::LostHistory(after.path.clone()), frame, span, self.recorder.calls.len().checked_sub(1));
        }
        after.origin = self.origin(Topic::Directory);
        if let Some(target) = operand.filter(|target| {
            self.recorder.statement.reads_last_argument && value::is_known(target) && self.control.subshells == 0
        }) {
            self.recorder.statement.replay = Some(format!("{builtin} {}", crate::syntax::quote(target)));
        }
        let from_base = std::mem::take(&mut self.recorder.statement.from_base);
        if let Some(setter) = self.current_setter() {
            setter.path = Some(after.path.clone());
            setter.from_base = from_base;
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

    /// Where `cd target` leads, and whether that is sure to exist.
    pub fn directory_after(&mut self, target: &str, frame: &Frame, span: Span) -> (Directory, bool) {
        let machine = &frame.context.machine;
        if !self.spend_on_path(target) {
            return (self.shell.directory.clone(), true);
        }
        let mut from = self.shell.directory.clone();
        if self.repeats_lost_cd(target, frame) {
            from = Directory::at(self.shell.kept_directory.clone());
            self.recorder.statement.from_base = true;
        } else if path::is_relative(target) || target.starts_with(value::is_opaque) {
            self.read_directory(frame, span);
        }
        let resolved = path::resolve(&from.path, target);
        let mut after = Directory::at(self.world.through_links(machine, &resolved, true).unwrap_or(resolved).into());
        for fallback in &from.fallbacks {
            after.or(&Directory::at(path::resolve(fallback, target).into()));
        }
        let on_host = self.setup.host.filter(|_| *machine == Machine::Local && value::is_known(&after.path));
        let exists = matches!(&*after.path, "/" | "/tmp" | "/etc" | "/var" | "/usr")
            || after.path.chars().eq([HOME])
            || path::below(&after.path, &from.path).is_some()
            || self.world.exists(machine, &after.path)
            || on_host.is_some_and(|host| host.exists(Path::new(&*after.path)));
        (after, exists && !target.contains(value::is_opaque))
    }

    /// Whether this is `cd app && ...` after an earlier step's `cd app`: its author knows that the first is lost.
    fn repeats_lost_cd(&self, target: &str, frame: &Frame) -> bool {
        let meant = &self.shell.directory;
        let is_lost = meant
            .origin
            .and_then(|id| self.recorder.journal.get(id))
            .is_some_and(|setter| setter.step != Some(self.recorder.step));
        let is_whole_step =
            self.control.subshells == 0 && self.recorder.statement.span.len() == frame.source.text.trim().len();
        let is_further_down = path::below(&self.shell.kept_directory, &meant.path).is_some_and(|rest| !rest.is_empty());
        is_lost
            && !is_whole_step
            && is_further_down
            && path::is_relative(target)
            && path::below(&meant.path, &path::resolve(&self.shell.kept_directory, target)).is_some()
            && !self.world.exists(&frame.context.machine, &path::resolve(&meant.path, target))
    }
}
