//! What the calls so far are known to have done to each path.

use std::collections::BTreeMap;
use std::path::Path;

use crate::catalog::lists::places;
use crate::catalog::{ArgRef, Role, Trait};
use crate::checks::Subject;
use crate::interp::{Access, Call, CallKind, Target};
use crate::model::{Effect, Value, has_glob, path, value};

/// Beyond so many paths, the oldest knowledge is not worth the search.
const MOST_PATHS: usize = 512;

#[derive(Clone)]
pub enum State {
    Gone,
    Emptied,
    Folder,
    File,
    /// With what it leads to.
    Link(Value),
    /// Something was moved there, and nothing has used it since.
    MovedTo,
    /// This archive was unpacked there.
    Unpacked(Value),
}

/// By path, what is known of it, and the call that brought that about.
#[derive(Default)]
pub struct Ledger<'a, 'c>(pub BTreeMap<Value, (State, &'a Call<'c>)>);

pub fn is_definite(file: &str) -> bool {
    !has_glob(file)
        && !file.contains(|character| value::is_opaque(character) || [value::WORD, value::FOUND].contains(&character))
}

pub fn certain<'a>(call: &'a Call<'_>) -> impl Iterator<Item = &'a Target> {
    call.targets.iter().filter(|target| !target.after_failed_cd && is_definite(&target.path))
}

fn is_namesake(given: &str, other: &str) -> bool {
    let stem = path::file_name(given).trim_start_matches('.').split('.').next().unwrap_or_default();
    path::parent(given) == path::parent(other) && path::file_name(other).trim_start_matches('.').starts_with(stem)
}

/// The two operands of `ln -s`, as paths. A link's own path is not followed.
pub fn link(call: &Call<'_>) -> Option<(Value, Value)> {
    let mut operands = (call.canonical_name() == "ln" && call.has_option(&["-s"])).then(|| call.operands())?;
    let (Some(target), Some(name), None) = (operands.next(), operands.next(), operands.next()) else { return None };
    let name =
        Some(name).filter(|name| !name.ends_with(['/', '.'])).map(|name| path::resolve(&call.directory, name))?;
    Some((path::resolve(path::parent(&name)?, target), name))
}

/// The archive that asks before it overwrites, and where it goes.
pub fn unpacked(call: &Call<'_>) -> Option<(Value, Value)> {
    call.is(Trait::Unpacks).then_some(())?;
    let archive = certain(call).find(|target| target.access == Access::Read)?;
    let folder =
        certain(call).find(|target| target.access == Access::Create).map_or(&call.directory, |folder| &folder.path);
    Some((archive.path.clone(), folder.clone()))
}

pub fn moves_over(call: &Call<'_>) -> bool {
    call.captured(&Role::MoveFrom).next().is_some() && !call.has_option(&["-n", "-b", "--backup", "-i"])
}

pub fn destination(call: &Call<'_>) -> Option<(ArgRef, Value)> {
    call.captured(&Role::To).last().map(|to| (to, path::resolve(&call.directory, call.text(to))))
}

/// The destination of a move of one file, unless it is written as a folder or is one on every machine.
pub fn single_move(call: &Call<'_>) -> Option<(ArgRef, Value)> {
    let (to, file) = destination(call).filter(|_| call.captured(&Role::MoveFrom).count() == 1 && moves_over(call))?;
    let is_usual =
        [places::STANDARD, places::TEMPORARY, places::VITAL].iter().any(|folders| folders.contains(&file.as_str()))
            || file.chars().eq([value::HOME]);
    (!call.text(to).ends_with(['/', '.']) && !call.has_option(&["-t"]) && is_definite(&file) && !is_usual)
        .then_some((to, file))
}

impl<'a, 'c> Ledger<'a, 'c> {
    pub fn is_folder(&self, subject: &Subject<'_, '_>, file: &str) -> bool {
        matches!(self.0.get(file), Some((State::Folder | State::Unpacked(_), _)))
            || self.holds_something(file)
            || subject.host.is_some_and(|host| {
                file.starts_with('/') && host.exists(&Path::new(file).join(".")) && host.read(Path::new(file)).is_none()
            })
    }

    pub fn holds_something(&self, folder: &str) -> bool {
        self.0
            .range(Value::concat([folder, "/"])..Value::concat([folder, "0"]))
            .any(|(_, (state, _))| !matches!(state, State::Gone))
    }

    pub fn note(&mut self, subject: &Subject<'_, '_>, call: &'a Call<'c>) {
        let changes = call.effects.iter().any(|effect| !matches!(effect, Effect::Read | Effect::Permissions));
        let names_all_it_changes = call.kind != CallKind::Program
            || (call.is(Trait::IgnoresEnvironment)
                && !call.is(Trait::Unpacks)
                && !call.has_effect(Effect::Execute)
                && !call.targets.is_empty())
            || call.is(Trait::Elevates);
        if (changes && !names_all_it_changes)
            || call.kind == CallKind::Computed
            || (call.kind == CallKind::Builtin && call.has_effect(Effect::Execute))
        {
            // It may have made anything again. Repairs of what it may have deleted are right either way.
            self.0.retain(|_, (state, _)| {
                matches!(state, State::Folder | State::File | State::Link(_) | State::Unpacked(_))
            });
        }
        if call.kind == CallKind::Program && !call.effects.is_empty() && !call.is(Trait::IgnoresEnvironment) {
            // It may have read the file without naming it.
            self.0.retain(|_, (state, _)| !matches!(state, State::MovedTo));
        }
        if self.0.len() > MOST_PATHS
            || call.targets.iter().any(|target| target.access.effect() != Effect::Read && !is_definite(&target.path))
        {
            self.0.retain(|_, (state, _)| {
                matches!(state, State::Folder | State::Link(_)) && !call.has_effect(Effect::Delete)
            });
        }
        if changes && call.kind == CallKind::Program && !call.has_effect(Effect::Delete) {
            // It may make a file whose name follows from one that it is given, as `key.pub` from `key`.
            self.0.retain(|file, (state, _)| {
                !matches!(state, State::Gone) || !certain(call).any(|target| is_namesake(&target.path, file))
            });
        }
        let is_sure =
            !call.context.skippable && !call.context.background && (call.context.must_succeed || !call.context.tested);
        let (moved_to, link) =
            (single_move(call).map(|(_, to)| to).filter(|to| !self.is_folder(subject, to)), link(call));
        for target in certain(call).filter(|_| link.is_none()) {
            let state = match target.access {
                Access::Stat | Access::Read | Access::Walk | Access::Permissions | Access::PermissionsTree => {
                    self.0.retain(|file, (state, _)| {
                        !matches!(state, State::MovedTo) || path::below(&target.path, file).is_none()
                    });
                    continue;
                }
                Access::Move | Access::Delete | Access::DeleteTree | Access::DeleteEmpty => (call
                    .is(Trait::IgnoresEnvironment)
                    && !call.has_option(&["-n", "-i"])
                    && call.canonical_name() != "find")
                    .then_some(State::Gone),
                Access::Empty => Some(State::Emptied),
                Access::Create if matches!(call.canonical_name(), "mkdir" | "git") => Some(State::Folder),
                Access::Write
                    if moves_over(call)
                        && moved_to.as_ref().map_or_else(
                            || destination(call).is_some_and(|(_, folder)| folder != target.path),
                            |to| *to == target.path,
                        ) =>
                {
                    Some(State::MovedTo)
                }
                _ if moved_to.as_deref() == path::parent(&target.path)
                    || call.captured(&Role::To).next().is_some()
                    || call.is(Trait::Unpacks) =>
                {
                    None
                }
                Access::Create | Access::Write => Some(State::File),
                Access::Edit if call.is(Trait::RenamesInput) => Some(State::Gone),
                Access::Edit | Access::Wipe => None,
            };
            if target.access.effect() == Effect::Delete || target.access == Access::Move {
                self.forget_below(&target.path);
                self.0.retain(|_, (state, _)| !matches!(state, State::Unpacked(_)));
            } else {
                self.0.retain(|file, (state, _)| {
                    !matches!(state, State::Gone)
                        || (path::below(file, &target.path).is_none() && path::below(&target.path, file).is_none())
                });
            }
            match state.filter(|state| {
                (is_sure || (matches!(state, State::Folder) && call.canonical_name() == "mkdir"))
                    && self.0.len() <= MOST_PATHS
            }) {
                Some(state) => drop(self.0.insert(target.path.clone(), (state, call))),
                None if matches!(self.0.get(&target.path), Some((State::Gone | State::Emptied, _)))
                    || target.access.effect() == Effect::Delete
                    || target.access == Access::Move =>
                {
                    drop(self.0.remove(&target.path))
                }
                None => {}
            }
        }
        if let Some((target, name)) = link {
            self.0.retain(|file, (state, _)| {
                !matches!(state, State::Gone)
                    || (path::below(&name, file).is_none() && path::below(file, &name).is_none())
            });
            if is_sure
                && !matches!(self.0.get(&name), Some((State::Folder, _)))
                && !name.ends_with("bin")
                && !name.ends_with("-enabled")
            {
                self.0.insert(name, (State::Link(target), call));
            }
        } else if let Some((archive, folder)) = unpacked(call).filter(|_| is_sure && call.canonical_name() == "unzip") {
            self.0.insert(folder, (State::Unpacked(archive), call));
        }
    }

    fn forget_below(&mut self, folder: &str) {
        let inside: Vec<Value> = self
            .0
            .range(Value::concat([folder, "/"])..Value::concat([folder, "0"]))
            .map(|(file, _)| file.clone())
            .collect();
        inside.iter().for_each(|file| drop(self.0.remove(file)));
    }
}
