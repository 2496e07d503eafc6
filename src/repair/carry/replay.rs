//! The commands that give a step its lost state again.

use std::collections::{BTreeMap, BTreeSet};

use crate::checks::Subject;
use crate::interp::{Read, Setter, SetterId, Topic, Usage};
use crate::model::path::Route;
use crate::syntax::{self, CommandKind};

pub struct Replay {
    /// In order.
    pub commands: Vec<String>,
    /// The setters that they stand for.
    pub setters: Vec<SetterId>,
    /// They also stand for all that leads to these.
    pub way_ends: Vec<SetterId>,
}

/// The state cannot be set again. It can only be had by joining the steps from this one on, if there is one.
pub struct Blocked(pub Option<usize>);

/// The changes of directory that build on others and on nothing else, where all can be replayed. Each step of a
/// plan may add to such a way, so it is not followed back when only its end counts.
pub fn long_ways(subject: &Subject<'_, '_>) -> BTreeSet<SetterId> {
    let journal = &subject.trace.journal;
    let (mut plain, mut long) = (BTreeSet::new(), BTreeSet::new());
    for (id, setter) in &journal.setters {
        let mut lost = setter.needs.iter().filter(|need| journal.get(**need).is_some_and(|need| !need.kept));
        if setter.topic == Topic::Directory && setter.replay.is_some() && lost.clone().all(|need| plain.contains(need))
        {
            plain.insert(*id);
            long.extend(lost.next().filter(|_| setter.base.is_some()).map(|_| *id));
        }
    }
    long
}

/// Sets again what `reads` need from before step `first`.
pub fn replay(
    subject: &Subject<'_, '_>,
    reads: &[&Read],
    first: usize,
    long_ways: &BTreeSet<SetterId>,
) -> Result<Replay, Blocked> {
    let journal = &subject.trace.journal;
    let base = subject.trace.steps.get(first).map(|step| &step.base).ok_or(Blocked(None))?;
    let is_directory = |id: &SetterId| journal.get(*id).is_some_and(|setter| setter.topic == Topic::Directory);
    let is_earlier = |setter: &Setter| setter.step.is_none_or(|step| step < first);
    let earlier = |roots: Vec<SetterId>| -> BTreeMap<SetterId, &Setter> {
        let closure = journal.closure_until(roots, |id, setter| is_earlier(setter) && long_ways.contains(&id));
        closure.into_iter().filter(|(_, setter)| is_earlier(setter)).collect()
    };
    let roots =
        |wanted: &dyn Fn(&Read) -> bool| reads.iter().filter(|read| wanted(read)).map(|read| read.setter).collect();
    let mut needed = earlier(roots(&|read| read.usage != Usage::Neutral));
    if needed.keys().any(is_directory) {
        needed = earlier(roots(&|read| read.usage != Usage::Neutral || is_directory(&read.setter)));
    }
    let mut setters: Vec<SetterId> = needed.keys().copied().collect();
    // Commands that work from where the executor starts must not seem to count on a `cd` that is left standing.
    if needed.values().any(|setter| setter.base.is_some()) {
        setters.extend(subject.trace.steps.get(first).and_then(|step| step.lost_cd));
    }
    let way: Vec<&Setter> = needed.values().copied().filter(|setter| setter.topic == Topic::Directory).collect();
    let is_replayable = way.iter().all(|setter| setter.replay.is_some());

    // Several changes of directory become one, where nothing depends on the way.
    let way_ends: Vec<SetterId> = needed.keys().copied().filter(|id| long_ways.contains(id)).collect();
    let is_abridged = !way_ends.is_empty();
    let is_winding = is_abridged || way.len() > 1 || way.iter().any(|setter| !setter.text.starts_with("cd"));
    let mut shortcut = None;
    if is_winding && is_replayable && reads.iter().all(|read| read.usage != Usage::History) {
        let others = earlier(roots(&|read| read.usage != Usage::Neutral && !is_directory(&read.setter)));
        let route = way.last().and_then(|setter| Route::between(base, setter.path.as_ref()?));
        if let Some(route) = route.filter(|_| !others.keys().any(is_directory)) {
            (needed, shortcut) = (others, Some(format!("cd {}", route.word())));
        }
    }
    if is_abridged && shortcut.is_none() {
        return replay(subject, reads, first, &BTreeSet::new());
    }

    let (mut commands, mut blockers, mut has_moved) = (Vec::new(), Vec::new(), false);
    for setter in needed.values() {
        let is_in_place = setter.base.as_ref().is_none_or(|own| own == base) && !(setter.from_base && has_moved);
        let from_here = || {
            let file = setter.path.as_ref().filter(|_| setter.topic == Topic::Sourced && !has_moved)?;
            let word = Route::shortest(base, file)?.word();
            Some(if word.contains('/') { format!(". {word}") } else { format!(". ./{word}") })
        };
        // The executor has moved on since, so the command is repeated where it first ran.
        let from_there = |text: &str| {
            let own = setter.base.as_ref().filter(|_| setter.topic != Topic::Directory && !has_moved)?;
            Some(format!("cd {} && {text} && cd - >/dev/null", Route::between(base, own)?.word()))
        };
        // A directory that was for the setter's own step must not stay in force for this one.
        let strays =
            setter.topic == Topic::Directory && setter.local && reads.iter().all(|read| !is_directory(&read.setter));
        let strays = strays && subject.trace.steps.get(first).is_some_and(|step| step.uses_directory);
        let is_overtaken = setter.overtaken_by.iter().any(|later| {
            !needed.contains_key(later) && journal.get(*later).is_some_and(|later| later.step < Some(first))
        });
        let is_outdated = setter.outdated_in.is_some_and(|step| step < first);
        match setter
            .replay
            .as_ref()
            .filter(|_| !strays && !is_overtaken && !is_outdated)
            .and_then(|text| if is_in_place { Some(text.clone()) } else { from_here().or_else(|| from_there(text)) })
        {
            Some(command) => commands.push(command),
            None => blockers.push(setter.step),
        }
        has_moved |= setter.topic == Topic::Directory;
    }
    match blockers.into_iter().min() {
        Some(step) => Err(Blocked(step)),
        None => Ok(Replay { commands: commands.into_iter().chain(shortcut).collect(), setters, way_ends }),
    }
}

/// `A=1 B=2 `, when the commands only export values and the step is one program that just inherits them.
pub fn as_prefix(
    subject: &Subject<'_, '_>,
    commands: &[String],
    reads: &[&Read],
    step: usize,
) -> Option<(usize, String)> {
    let script = &subject.trace.source(step)?.script;
    let ([item], Some(call)) = (script.items.as_slice(), subject.trace.calls_of(step).first()) else { return None };
    let is_one_program =
        item.background.is_none() && item.span == call.command && call.kind == crate::interp::CallKind::Program;
    if !is_one_program
        || call.name() == "sudo"
        || reads.iter().any(|read| !matches!(read.usage, Usage::Inherited | Usage::Steers))
    {
        return None;
    }
    let mut prefix = String::new();
    for command in commands {
        let assignment = command.strip_prefix("export ")?.trim();
        let parsed = syntax::parse(assignment).ok()?;
        let kind = &parsed.items.first()?.pipelines.first()?.stages.first()?.kind;
        // `export A=1 B=$A` reads the old `A`, where `A=1 B=$A program` reads the new one.
        let is_same = matches!(kind, CommandKind::Simple { assignments, words } if words.is_empty() && (assignments.len() == 1 || !assignment.contains('$')));
        prefix += &format!("{} ", is_same.then_some(assignment).filter(|_| !assignment.contains('>'))?);
    }
    Some((item.span.start, prefix))
}

#[cfg(test)]
mod tests {
    use crate::{Checker, Settings};

    #[test]
    fn a_long_way_through_folders_is_repaired() {
        let steps = (0..1000).flat_map(|number| [format!("cd app{number}"), "make".to_owned(), "cd ..".to_owned()]);
        let report = Checker::new(Settings::default()).check_commands(&steps.collect::<Vec<_>>());
        let repaired: Vec<String> = (0..1000).map(|number| format!("(cd app{number} && make)")).collect();
        assert_eq!(report.commands, repaired, "{:?}", report.error);
    }
}
