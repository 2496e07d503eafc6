//! Where a step reads state that its author meant to last and its executor forgets.

use std::collections::BTreeMap;

use super::Subject;
use crate::catalog::Trait;
use crate::interp::{NoteKind, Read, Setter, SetterId, Topic, Trace, Usage};
use crate::model::path::{self};
use crate::model::{Effect, Executor, Finding, FixKind, Place, PlanKind, Remedy, Severity};

pub struct Loss {
    pub setter: SetterId,
    /// The first step that misses the state.
    pub reader: usize,
    pub finding: Finding,
}

/// Whether the read goes wrong without the state. Copying a lost value that nothing goes on to use does not.
pub fn matters(trace: &Trace<'_>, read: &Read) -> bool {
    let is_idle_copy =
        |by: &Setter| !by.used && matches!(by.topic, Topic::Variable | Topic::Setting | Topic::Function | Topic::Alias);
    read.usage != Usage::Neutral && !read.by.and_then(|by| trace.journal.get(by)).is_some_and(is_idle_copy)
}

pub fn losses(subject: &Subject<'_, '_>) -> Vec<Loss> {
    let trace = subject.trace;
    let mut readers: BTreeMap<SetterId, Vec<&Read>> = BTreeMap::new();
    for read in trace.reads.iter().filter(|read| matters(trace, read)) {
        readers.entry(read.setter).or_default().push(read);
    }
    let losses = readers.iter().filter_map(|(id, reads)| {
        let (setter, first) = (trace.journal.get(*id)?, *reads.first()?);
        let (rule, what) = describe(setter);
        let reader = subject.steps.get(first.step).map(|step| excerpt(step.text)).unwrap_or_default();
        let own_place = setter.step.filter(|_| !setter.span.is_empty()).map(|step| Place::Step(step, setter.span));
        let message = match (setter.topic, own_place) {
            (Topic::PlanKey, _) => format!("`{0}` is a key of the plan's `env`, which fills in `{{{0}}}` but sets no shell variable.", setter.text),
            (_, Some(_)) => format!("{what} ends with this step's shell, but the later step `{reader}` counts on it."),
            (Topic::Result, None) if setter.span.is_empty() => format!("`{}` does not reach from one step to the next.", setter.text),
            (_, None) => format!("{what} from the earlier command `{}` ended with that command's shell.", excerpt(&setter.text)),
        };
        // A value that cannot be carried is no reason to stop each later command that may not even use it.
        let is_doubtful = |read: &&Read| {
            read.usage == Usage::Inherited && !trace.calls_of(read.step).iter().any(|call| call.has_effect(Effect::Execute))
        };
        let is_mild = (subject.kind == PlanKind::Doc && setter.topic != Topic::Activation)
            || (setter.step.is_none() && setter.replay.is_none() && reads.iter().all(is_doubtful));
        let severity = if is_mild { Severity::Warning } else { Severity::Error };
        let mut finding = Finding::new(rule, severity, own_place.unwrap_or(first.place), message);
        if setter.step.is_none() && setter.replay.is_none() {
            finding.help = "It cannot be carried over without running it again. Put both in one command, joined with `&&`, or keep the value in a file.".to_owned();
        }
        Some(Loss { setter: *id, reader: first.step, finding })
    });
    losses.collect()
}

/// An activation that nothing uses does no harm, but teaches the fault to whoever copies it.
pub fn idle_activations(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let trace = subject.trace;
    if subject.one_at_a_time || !trace.reads.is_empty() {
        return;
    }
    for setter in trace.journal.setters.values().filter(|setter| setter.topic == Topic::Activation && !setter.used) {
        let message = "The activation ends with this step's shell, so it has no effect.";
        out.extend(
            setter.step.map(|step| {
                Finding::new("lost-activation", Severity::Warning, Place::Step(step, setter.span), message)
            }),
        );
    }
}

/// State that a step uses itself is not carried, but the next step may look as if it had counted on it too.
pub fn step_only_state(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let trace = subject.trace;
    for (index, pair) in trace.steps.windows(2).enumerate() {
        let ([step, next], Some(follower)) = (pair, trace.calls_of(index + 1).first()) else { continue };
        let mut setters =
            trace.journal.setters.range(step.setters.clone()).map(|(_, setter)| setter).filter(|setter| setter.local);
        let is_bare = next.setters.is_empty()
            && follower.command.start == follower.span().start
            && (follower.has_effect(Effect::Execute) || follower.is(Trait::UsesProject));
        let is_wanted = |setter: &&Setter| match (setter.topic, &setter.path) {
            (Topic::Directory, Some(folder)) => {
                step.leaves_directory
                    && !next.changes_directory
                    && trace.world.exists(&follower.context.machine, folder)
                    && !follower.line().split([' ', '/', '=']).any(|name| name == path::file_name(folder))
            }
            (Topic::Variable | Topic::Sourced, _) => {
                trace.calls_of(index).last().is_some_and(|call| call.name() == follower.name())
            }
            _ => false,
        };
        if let Some(setter) = setters.rfind(is_wanted).filter(|_| is_bare) {
            let message = format!(
                "`{}` holds for its own step only, so `{}` runs without it.",
                excerpt(&setter.text),
                excerpt(&follower.line())
            );
            out.push(Finding::new("step-only-state", Severity::Warning, follower.place(), message));
        }
    }
}

/// An executor that keeps the directory does not keep the way back from it.
pub fn lost_history(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for note in &subject.trace.notes {
        let call = note.call.and_then(|index| subject.trace.calls.get(index));
        let (NoteKind::LostHistory(back), Some(call)) = (&note.kind, call) else { continue };
        let message = format!("This step's shell does not know the earlier directory, so `{}` fails.", call.line());
        let severity = if subject.kind == PlanKind::Doc { Severity::Warning } else { Severity::Error };
        let remedy = Remedy::ChangeDirectory { call: call.index, path: back.clone() };
        let finding = Finding::new("lost-directory", severity, note.place, message).call(note.call);
        out.push(finding.help("Name the directory to go back to.").remedy(FixKind::Repair, remedy));
    }
}

/// Whether a new shell has these functions depends on the start-up files that the executor has it read.
pub fn unloaded_tools(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    if !matches!(subject.executor, Executor::Stateless | Executor::Aoss) {
        return;
    }
    for note in &subject.trace.notes {
        let (NoteKind::NotLoaded(loader), Some(call)) =
            (&note.kind, note.call.and_then(|at| subject.trace.calls.get(at)))
        else {
            continue;
        };
        let message = format!("`{}` needs a shell function, which only interactive shells load.", call.line());
        // These two are nothing but functions, and their installers put them in one known place.
        let is_sure = matches!(call.name(), "nvm" | "sdk") && subject.kind != PlanKind::Doc;
        let severity = if is_sure { Severity::Error } else { Severity::Warning };
        let finding = Finding::new("tool-not-loaded", severity, note.place, message).call(note.call);
        out.push(finding.remedy(FixKind::Repair, Remedy::Load { call: call.index, loader: loader.clone() }));
    }
}

fn describe(setter: &Setter) -> (&'static str, &'static str) {
    match setter.topic {
        Topic::Directory => ("lost-directory", "The change of directory"),
        Topic::Variable => ("lost-variable", "The variable"),
        Topic::PlanKey => ("env-key-as-variable", "The key"),
        Topic::Function => ("lost-function", "The function"),
        Topic::Alias => ("lost-alias", "The alias"),
        Topic::Setting => ("lost-setting", "The setting"),
        Topic::Sourced => ("lost-source", "What is loaded"),
        Topic::Activation | Topic::Deactivation => ("lost-activation", "The activation"),
        Topic::Result => ("lost-result", "The knowledge of the job"),
    }
}

/// The start of a command, for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let line = text.trim().lines().next().unwrap_or_default();
    let start: String = line.chars().take(LONGEST).collect();
    if start.len() < text.trim().len() { start + "…" } else { start }
}
