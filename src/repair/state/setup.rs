//! The commands that give a step its state again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::{Form, Planner};
use crate::interp::{Read, Setter, SetterId, Topic, Usage};
use crate::model::path::{self, Route};
use crate::model::{Executor, Value, value};

/// More copies than this in front of one step are harder to read than the joined steps.
const MOST_COPIES: usize = 16;

#[derive(Default)]
pub struct Setup {
    /// In order, each with the setter whose text it is.
    pub commands: Vec<(String, Option<SetterId>)>,
    /// The paths that they fail without.
    pub checks: Vec<Value>,
    /// Where they leave the shell. `None` is wherever a copied `cd` leads.
    pub here: Option<Value>,
}

/// The state of `root` can be had only by joining the steps from this one on, if there is one.
pub struct Blocked {
    pub root: SetterId,
    pub from: Option<usize>,
}

pub fn change_directory(from: Option<&Value>, to: &str) -> Option<String> {
    Some(format!("cd {}", Route::between(from.map_or(value::UNKNOWN_TEXT, Value::as_str), to)?.word()))
}

impl Setup {
    fn go(&mut self, to: &Value) -> Option<()> {
        if self.here.as_ref() != Some(to) {
            self.commands.push((change_directory(self.here.as_ref(), to)?, None));
            self.checks.push(to.clone());
            self.here = Some(to.clone());
        }
        Some(())
    }

    fn activate(&mut self, setter: &Setter, venv: &Value) -> Option<()> {
        let here = self.here.as_ref().map_or(value::UNKNOWN_TEXT, Value::as_str);
        let script = Route::shortest(here, &path::resolve(venv, "bin/activate"))?.word();
        self.commands.push((format!("{} {script}", if setter.text.starts_with('.') { "." } else { "source" }), None));
        self.checks.push(venv.clone());
        Some(())
    }
}

impl<'a> Planner<'a, '_> {
    /// The setters to copy for `reads`, each with the one that is read for its sake.
    fn copies(
        &self,
        steps: &Range<usize>,
        reads: &[&Read],
    ) -> Result<BTreeMap<SetterId, (&'a Setter, SetterId)>, Blocked> {
        let (journal, mut copies, mut blockers) = (&self.subject.trace.journal, BTreeMap::new(), Vec::new());
        let roots: BTreeSet<_> = reads.iter().map(|read| (read.setter, read.usage == Usage::History)).collect();
        for (root, needs_history) in roots {
            let closure = journal.closure([root], MOST_COPIES);
            let is_long = closure.len() > MOST_COPIES;
            for (id, setter) in closure {
                if !setter.can_be_copied()
                    || needs_history
                    || is_long
                    || (self.form >= Form::Joined && setter.step.is_some())
                {
                    blockers.push(Blocked { root, from: setter.step });
                }
                copies.entry(id).or_insert((setter, root));
            }
        }
        if copies.len() > 4 * MOST_COPIES {
            let earliest =
                copies.values().find(|(setter, _)| setter.step.is_some_and(|step| self.can_join(step..steps.end)));
            blockers.extend(earliest.map(|(setter, root)| Blocked { root: *root, from: setter.step }));
        }
        blockers.into_iter().min_by_key(|blocked| blocked.from).map_or(Ok(copies), Err)
    }

    /// What must run in front of `steps` so that they have what they read.
    pub(super) fn setup(&self, steps: Range<usize>, reads: &[&Read]) -> Result<Setup, Blocked> {
        let trace = self.subject.trace;
        let (first, copies) = (&trace.steps[steps.start], self.copies(&steps, reads)?);
        let is_cd = |id: &SetterId| trace.journal.get(*id).is_some_and(|setter| setter.topic == Topic::Directory);
        let is_copied_cd =
            |id: &SetterId| is_cd(id) && trace.journal.get(*id).is_some_and(|cd| cd.destination().is_none());
        let last_cd = reads.iter().map(|read| read.setter).filter(is_cd).max();
        let mut setup = Setup { here: Some(first.base.clone()), ..Setup::default() };
        for (id, (setter, root)) in &copies {
            let blocked = || Blocked { root: *root, from: setter.step };
            match (setter.topic, setter.destination()) {
                (Topic::Directory, Some(_)) if Some(*id) == last_cd => {
                    setup.go(&first.meant_directory).ok_or_else(blocked)?
                }
                (Topic::Directory, Some(_)) => {}
                (_, Some(venv)) => setup.activate(setter, venv).ok_or_else(blocked)?,
                (topic, None) => {
                    if let Some(own) = setter.directory.as_ref().filter(|_| !setter.needs.iter().any(is_copied_cd)) {
                        // A folder that the plan has left may be gone by now.
                        let is_detour = topic != Topic::Directory
                            && setup.here.as_ref() != Some(own)
                            && *own != first.meant_directory;
                        if is_detour && setter.step.is_some_and(|step| self.can_join(step..steps.end)) {
                            return Err(blocked());
                        }
                        setup.go(own).ok_or_else(blocked)?;
                    }
                    setup.commands.push((setter.text.clone(), Some(*id)));
                    setup.checks.extend(
                        setter.check.and_then(|index| trace.events.checks.get(index)).map(|check| check.path.clone()),
                    );
                    setup.here.take_if(|_| topic == Topic::Directory);
                }
            }
        }
        let needs_place =
            self.subject.executor == Executor::Cwd || trace.steps[steps].iter().any(|step| step.uses_directory);
        if let Some((setter, root)) =
            copies.values().next().filter(|_| needs_place && !last_cd.as_ref().is_some_and(is_copied_cd))
        {
            let place = if last_cd.is_some() { &first.meant_directory } else { &first.base };
            setup.go(place).ok_or(Blocked { root: *root, from: setter.step })?;
        }
        Ok(setup)
    }
}
