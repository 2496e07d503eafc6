//! What earlier commands did to the files that a later one uses or makes.

use std::path::Path;

use super::ledger::{Ledger, State, certain, is_definite, link, moves_over, single_move, unpacked};
use crate::catalog::{Role, Trait};
use crate::checks::Subject;
use crate::checks::lost_state::excerpt;
use crate::interp::{Access, Call, Target};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, Value, path, value};

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let mut ledger = Ledger::default();
    for call in subject.trace.calls.iter().filter(|call| call.is_local() && !call.context.skimmed) {
        if ledger.0.is_empty() && !call.may_change() {
            continue;
        }
        let found = ledger
            .missing(call)
            .or_else(|| ledger.made_again(subject, call))
            .or_else(|| ledger.onto_one_name(subject, call));
        out.extend(found.map(|finding| finding.call(Some(call.index))));
        if call.index + 1 < subject.trace.calls.len() {
            ledger.note(subject, call);
        }
    }
}

fn error(rule: &'static str, call: &Call<'_>, message: String) -> Finding {
    Finding::new(rule, Severity::Error, call.place(), message)
}

fn name(file: &str) -> String {
    value::display(path::file_name(file)).into_owned()
}

impl<'c> Ledger<'_, 'c> {
    /// A use of what was moved, deleted or emptied.
    fn missing(&self, call: &Call<'c>) -> Option<Finding> {
        if self.0.is_empty() {
            return None;
        }
        let is_needed = |target: &&Target| match target.access {
            Access::Read | Access::Move | Access::Permissions | Access::PermissionsTree => true,
            Access::Delete | Access::DeleteTree => call.canonical_name() == "rm" && !call.has_option(&["-f"]),
            Access::Edit => !call.only_prints() && call.language().is_some(),
            _ => false,
        };
        let entered = call.args().first().filter(|_| call.changes_directory()).map(|folder| folder.value.as_str());
        let named = entered
            .or(Some(call.program()).filter(|program| program.contains('/')))
            .map(|file| path::resolve(&call.directory, file));
        let files = certain(call).filter(is_needed).map(|target| target.path.clone()).chain(named);
        let is_unchecked = call.context.tested && !call.context.must_succeed;
        for file in files.filter(|_| !call.context.skippable && !is_unchecked) {
            let (state, by) = path::ancestors(&file)
                .find_map(|above| {
                    self.0.get(above).filter(|(state, _)| matches!(state, State::Gone) || above == file.as_str())
                })
                .map(|(state, by)| (state, by))
                .unzip();
            let earlier = || excerpt(by.map_or("", |by| by.command.of(&by.source.text)));
            match state {
                // A program that is running may have made its log again.
                Some(State::Gone) if ![".log", ".pid", ".sock"].iter().any(|ending| file.ends_with(ending)) => {
                    return Some(error(
                        "file-is-gone",
                        call,
                        format!("`{}` is no longer there after `{}`.", name(&file), earlier()),
                    ));
                }
                Some(State::Emptied)
                    if call.has_effect(Effect::Write)
                        && !call.only_prints()
                        && certain(call).any(|target| target.path == file && target.access == Access::Read) =>
                {
                    let message = format!("`{}` is empty after `{}`, so this saves nothing.", name(&file), earlier());
                    return Some(
                        Finding::new("overwrites-own-input", Severity::Warning, call.place(), message)
                            .help("Save the file first, and empty it then."),
                    );
                }
                _ => {}
            }
        }
        None
    }

    fn made_again(&self, subject: &Subject<'_, '_>, call: &Call<'c>) -> Option<Finding> {
        if let Some((target, name)) = link(call).filter(|_| !call.has_option(&["-T"])) {
            return self.relinked(subject, call, &target, &name);
        }
        if let Some((archive, folder)) =
            unpacked(call).filter(|_| call.is(Trait::AsksToOverwrite) && call.context.stdin.is_open())
        {
            let Some((State::Unpacked(earlier), _)) = self.0.get(&folder) else { return None };
            let message = format!(
                "`{}` asks before it replaces what was unpacked there earlier, and nobody answers.",
                call.name()
            );
            // Two versions of one archive, or an archive and its patch, hold the same names.
            let [old, new] = [earlier, &archive].map(|file| {
                path::file_name(file).trim_end_matches(".zip").replace(|letter: char| !letter.is_alphabetic(), "")
            });
            return (old.starts_with(&new) || new.starts_with(&old)).then(|| {
                error("overwrite-question", call, message)
                    .remedy(FixKind::Repair, Remedy::add_word(call.index, 0, "-o"))
            });
        }
        let made = |target: &&Target| matches!(target.access, Access::Create | Access::Write);
        let is_there = |target: &&Target| {
            matches!(self.0.get(&target.path), Some((State::Folder | State::File, _)))
                || self.holds_something(&target.path)
        };
        if call.is(Trait::AsksToOverwrite) && !call.is(Trait::Unpacks) {
            let is_on_host = |target: &&Target| {
                !self.0.contains_key(&target.path)
                    && subject
                        .host
                        .is_some_and(|host| target.path.starts_with('/') && host.exists(Path::new(&*target.path)))
            };
            let file = certain(call)
                .filter(made)
                .find(|target| is_there(target) || is_on_host(target))
                .filter(|_| call.context.stdin.is_open() && !call.context.skippable)?;
            return Some(error(
                "overwrite-question",
                call,
                format!("`{}` is there already, so `{}` asks whether to replace it.", name(&file.path), call.name()),
            ));
        }
        let folder = certain(call).filter(made).find(is_there).filter(|_| call.context.must_succeed)?;
        let message =
            format!("The plan has made `{}` already, so this fails.", excerpt(folder.span.of(&call.source.text)));
        match (call.canonical_name(), self.0.get(&folder.path)) {
            ("mkdir", Some((State::Folder, _)) | None) if !call.has_option(&["-p"]) => {
                Some(error("made-twice", call, message).remedy(FixKind::Repair, Remedy::add_word(call.index, 0, "-p")))
            }
            ("git", Some((_, by))) if by.canonical_name() == "git" && call.operands().next() == Some("clone") => {
                Some(error("made-twice", call, message))
            }
            _ => None,
        }
    }

    fn relinked(&self, subject: &Subject<'_, '_>, ln: &Call<'c>, target: &str, link: &Value) -> Option<Finding> {
        let old = match self.0.get(link) {
            Some((State::Link(old), _)) => old.clone(),
            Some(_) => return None,
            None => subject
                .host?
                .real_path(Path::new(&**link))
                .filter(|real| path::file_name(real) != path::file_name(link))?,
        };
        let (forces, leads_to_folder) = (ln.has_option(&["-f"]), self.is_folder(subject, &old));
        // Anything else may be meant to go into the folder.
        let is_successor = path::parent(&old) == path::parent(target)
            || path::file_name(&old) == path::file_name(target)
            || (leads_to_folder && self.is_folder(subject, target));
        if !is_successor
            || (!forces && !ln.context.must_succeed)
            || (forces && (ln.has_option(&["-n"]) || matches!(self.0.get(&old), Some((State::File, _)))))
        {
            return None;
        }
        let (rule, message) = match leads_to_folder || forces {
            true => (
                "link-inside-folder",
                format!(
                    "`{}` is a link to a folder, so the new link lands inside that and the old one stays.",
                    name(link)
                ),
            ),
            false => {
                ("made-twice", format!("The plan has made `{}` already, so this does not replace it.", name(link)))
            }
        };
        let is_sure = leads_to_folder || !forces || !path::file_name(&old).contains('.');
        is_sure.then(|| {
            error(rule, ln, message)
                .remedy(FixKind::Repair, Remedy::add_word(ln.index, 0, if forces { "-n" } else { "-fn" }))
        })
    }

    /// `mv` of several files, one at a time, to a name that is not known to be a folder.
    fn onto_one_name(&self, subject: &Subject<'_, '_>, call: &Call<'c>) -> Option<Finding> {
        let Some((to, destination)) =
            single_move(call).filter(|(_, destination)| !self.is_folder(subject, destination))
        else {
            return self.same_name_in_folder(call);
        };
        let from = call.captured(&Role::MoveFrom).next()?;
        let is_each_match = call.context.looped
            && !is_definite(call.text(from))
            && !call.span_of(to).of(&call.source.text).contains(['$', '`', '{']);
        let first = match self.0.get(&destination) {
            Some((State::MovedTo, first)) => *first,
            _ if is_each_match && (!call.text(to).contains('/') || subject.host.is_some()) => call,
            _ => return None,
        };
        let message = format!(
            "Unless `{}` is a folder, each file takes its name and replaces the one before.",
            name(&destination)
        );
        // Making the folder is right whether or not it is there.
        let can_be_folder = !name(&destination).contains('.')
            && first.step == call.step
            && first.command == call.command
            && subject.trace.wrappers(call).all(|wrapper| wrapper.is(Trait::Elevates) || !wrapper.shares_command(call));
        let is_missing = subject.host.is_some_and(|host| !host.exists(Path::new(&*destination)));
        let severity = if can_be_folder
            || is_missing
            || (name(&destination).contains('.') && !destination.ends_with(".d") && !std::ptr::eq(first, call))
        {
            Severity::Error
        } else {
            Severity::Warning
        };
        let remedy = can_be_folder.then_some(Remedy::MakeFolder { call: call.index, position: to.index + 1 });
        Some(Finding::new("moves-onto-one-name", severity, call.place(), message).remedy(FixKind::Repair, remedy))
    }

    /// Files of one name from different places, moved into one folder.
    fn same_name_in_folder(&self, call: &Call<'c>) -> Option<Finding> {
        let mut landings: Vec<&Value> = certain(call)
            .filter(|target| target.access == Access::Write && moves_over(call))
            .map(|target| &target.path)
            .collect();
        landings.sort_unstable();
        let is_taken = |file: &&&Value| matches!(self.0.get(**file), Some((State::MovedTo, _)));
        let file = landings
            .iter()
            .find(is_taken)
            .or(landings.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| &pair[0]))?;
        Some(
            error(
                "moves-onto-one-name",
                call,
                format!(
                    "Two files called `{}` are moved into one folder, so the second replaces the first.",
                    name(file)
                ),
            )
            .help("Give each a name of its own there."),
        )
    }
}
