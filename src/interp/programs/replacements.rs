//! What a call replaces, where that depends on its input or its script and not on its options alone.

use crate::catalog::{Language, Role};
use crate::embedded;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Access, Call};
use crate::model::value::{self, CRON_TABLE};

const USER: &str = "user";

/// Whether the input may say yes to a question.
fn may_agree(input: &str) -> bool {
    input.lines().any(|line| line.starts_with(|first| first == 'y' || value::is_opaque(first)))
}

/// Whether it is `sed -i` with no backup, and a script that leaves no text.
fn edits_to_nothing(sed: &Call<'_>) -> bool {
    let scripts: Vec<&str> = sed.captured(&Role::Code(Language::Sed)).map(|piece| sed.text(piece)).collect();
    sed.has_option(&["-i"])
        && sed.option_value("-i").is_none_or(str::is_empty)
        && !sed.has_option(&["-f"])
        && !scripts.is_empty()
        && embedded::sed_prints_nothing(&scripts.join("\n"), sed.has_option(&["-n"]))
}

impl Interpreter<'_, '_> {
    /// `input` is all that call `index` reads.
    pub fn check_replacements(&mut self, index: usize, input: &str, frame: &Frame) {
        let Some(call) = self.recorder.calls.get(index) else { return };
        let is_own_user = |user: &str| self.world.owns_thing(&frame.context.machine, USER, user);
        let is_fed = !frame.context.stdin.is_open();
        let has_rule =
            || call.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.risk.is_some());
        let password_of = |user: &str| NoteKind::ReplacesPassword(value::display(user).into_owned());
        let note = match call.canonical_name() {
            "chpasswd" => {
                let entries = input.lines().filter(|line| !line.trim().is_empty());
                let mut users = entries.map(|line| line.split_once(':').map_or(value::UNKNOWN_TEXT, |(user, _)| user));
                users.find(|user| !is_own_user(user)).map(password_of)
            }
            "passwd" if is_fed && !has_rule() && call.args().iter().all(|arg| !arg.value.starts_with('-')) => {
                Some(call.operands().next().unwrap_or(value::UNKNOWN_TEXT))
                    .filter(|user| !is_own_user(user))
                    .map(password_of)
            }
            "crontab" if !has_rule() && !call.has_option(&["-e"]) && (is_fed || !call.targets.is_empty()) => {
                let keeps_jobs = input.contains(CRON_TABLE) || call.option_value("-u").is_some_and(is_own_user);
                (!keeps_jobs).then_some(NoteKind::ReplacesCronTable)
            }
            // It asks before it overwrites a key, so without an answer it only ever creates one.
            "ssh-keygen" if may_agree(input) => return self.change_access(index, Access::Create, Access::Write),
            "sed" if edits_to_nothing(call) => return self.change_access(index, Access::Edit, Access::Empty),
            _ => None,
        };
        if let Some(kind) = note {
            self.note_call(kind, frame, index);
        }
    }

    pub fn change_access(&mut self, index: usize, from: Access, to: Access) {
        let targets = self.recorder.calls.get_mut(index).into_iter().flat_map(|call| &mut call.targets);
        targets.filter(|target| target.access == from).for_each(|target| target.access = to);
    }
}
