//! Where a step reads state that its author meant to last and its executor forgets.

use std::collections::{BTreeMap, BTreeSet};

use super::{Subject, build_files};
use crate::catalog::Trait;
use crate::intent;
use crate::interp::environments::python::Need;
use crate::interp::{Call, EnvironmentKind, NoteKind, Read, Setter, SetterId, Topic, Trace, Usage};
use crate::model::{Effect, Executor, Finding, FixKind, Place, PlanKind, Remedy, Severity};

pub struct Loss {
    pub setter: SetterId,
    /// The first step that misses the state.
    pub reader: usize,
    /// Copying the setter or joining the steps would do. It is false where only a change of the calls can help.
    pub can_be_carried: bool,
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
    let unloaded: BTreeSet<SetterId> = unloaded(subject).filter_map(|(.., setter)| setter).collect();
    let loss = |(id, mut reads): (SetterId, Vec<&Read>)| {
        let setter = trace.journal.get(id)?;
        let can_be_carried = !unloaded.contains(&id) && !needs_other_calls(trace, setter, &reads);
        reads.retain(|read| subject.kind != PlanKind::Doc || !is_harmless_in_doc(subject, setter, read));
        let finding = finding(subject, setter, &reads)?;
        Some(Loss { setter: id, reader: reads.first()?.step, can_be_carried, finding })
    };
    readers.into_iter().filter_map(loss).collect()
}

/// An alias is not expanded on the line that defines it, and `poetry shell` waits for input.
fn needs_other_calls(trace: &Trace<'_>, setter: &Setter, reads: &[&Read]) -> bool {
    let mut environments = reads.iter().filter_map(|read| trace.calls.get(read.call?)?.environment.as_ref());
    (setter.topic == Topic::Alias && reads.iter().any(|read| read.call.is_some()))
        || environments.any(|active| matches!(active.kind, EnvironmentKind::Project(..)))
}

fn finding(subject: &Subject<'_, '_>, setter: &Setter, reads: &[&Read]) -> Option<Finding> {
    let (first, is_doc) = (reads.first()?, subject.kind == PlanKind::Doc);
    let reader = subject.steps.get(first.step);
    // Where each step is sent by itself, an `exit` ends that step alone.
    let is_sent_alone = subject.one_at_a_time || reader.is_some_and(|text| text.step.separate);
    if setter.topic == Topic::Exit && (is_sent_alone || is_doc) {
        return None;
    }
    let own_place = setter.step.filter(|_| !setter.span.is_empty()).map(|step| Place::Step(step, setter.span));
    let message = message(setter, own_place.is_some(), reader.map_or("", |step| step.text));
    // A value that cannot be carried is no reason to stop each later command that may not even use it.
    let is_doubtful = |read: &&Read| {
        let mut calls = subject.trace.calls_of(read.step).iter();
        read.usage <= Usage::Inherited && !calls.any(|call| call.has_effect(Effect::Execute))
    };
    let is_gone = setter.step.is_none() && !setter.can_be_copied();
    let is_mild = (is_doc && setter.topic != Topic::Activation) || (is_gone && reads.iter().all(is_doubtful));
    let severity = if is_mild { Severity::Warning } else { Severity::Error };
    let mut finding = Finding::new(describe(setter).0, severity, own_place.unwrap_or(first.place), message);
    if let Some(build) = subject.kind.build() {
        finding.severity = build_files::loss(subject, setter, reads)?;
        finding.help = build_files::advice(build.file, setter.topic).to_owned();
    }
    if is_gone {
        finding.help =
            "It cannot be carried over without running it again. Put both in one command, joined with `&&`, \
                        or keep the value in a file."
                .to_owned();
    }
    Some(finding)
}

fn message(setter: &Setter, is_in_this_input: bool, reader: &str) -> String {
    let (what, text, reader) = (describe(setter).1, excerpt(&setter.text), excerpt(reader));
    match setter.topic {
        Topic::PlanKey => {
            let key = setter.text.split('=').next().unwrap_or_default();
            format!("`{key}` is a key of the plan's `env`, which fills in `{{{key}}}` but sets no shell variable.")
        }
        Topic::Exit => format!("`{text}` may end this step with success, and the executor then goes on to `{reader}`."),
        _ if is_in_this_input => {
            format!("{what} ends with this step's shell, but the later step `{reader}` counts on it.")
        }
        Topic::Result if setter.span.is_empty() => {
            format!("`{}` does not reach from one step to the next.", setter.text)
        }
        _ => format!("{what} from the earlier command `{text}` ended with that command's shell."),
    }
}

/// An agent sends a block's variables and functions along with the commands that use them.
fn is_harmless_in_doc(subject: &Subject<'_, '_>, setter: &Setter, read: &Read) -> bool {
    let block = |step: usize| subject.steps.get(step)?.step.block;
    let is_in_same_block = block(read.step).is_some() && block(read.step) == setter.step.and_then(block);
    let was_for_its_words = setter.named && read.usage == Usage::Inherited;
    // A program that only inherits a variable is hardly meant, once another block lies between.
    let is_far = || {
        let (own, readers) = (setter.step.and_then(block), block(read.step));
        let mut between = (setter.step.unwrap_or(read.step)..read.step).map(block);
        setter.topic == Topic::Variable
            && read.usage == Usage::Inherited
            && between.any(|it| it != own && it != readers)
    };
    read.usage == Usage::Stray
        || (setter.topic != Topic::Activation && (is_in_same_block || was_for_its_words || is_far()))
}

/// An activation that nothing uses does no harm, but teaches the fault to whoever copies it.
pub fn idle_activations(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let trace = subject.trace;
    // uv's own guide activates an environment that uv then finds by itself.
    let uses_uv = || subject.kind.is_maintained() && trace.calls.iter().any(|call| call.canonical_name() == "uv");
    if subject.one_at_a_time || !trace.reads.is_empty() || uses_uv() {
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
    for (index, step) in subject.steps.iter().enumerate() {
        let setter = step
            .scope
            .filter(|scope| scope.is_doubtful)
            .and_then(|scope| intent::doubtful_setter(subject.trace, index, scope));
        if let Some((setter, follower)) = setter.zip(subject.trace.calls_of(index + 1).first()) {
            let message = format!(
                "`{}` holds for its own step only, so `{}` runs without it.",
                excerpt(&setter.text),
                excerpt(&follower.line())
            );
            out.push(Finding::new("step-only-state", Severity::Warning, follower.place(), message));
        }
    }
}

/// The changes to single calls that do away with a step's reads of a Python environment or an alias. A step gets
/// them for all its reads of one setter, or for none.
pub fn remedies_at_calls(subject: &Subject<'_, '_>) -> BTreeMap<(SetterId, usize), Remedy> {
    let trace = subject.trace;
    let topic = |id| trace.journal.get(id).map(|setter| setter.topic);
    let mut remedies: BTreeMap<_, Option<Vec<Remedy>>> = BTreeMap::new();
    for read in trace.reads.iter().filter(|read| matches!(topic(read.setter), Some(Topic::Activation | Topic::Alias))) {
        if read.by.and_then(topic) != Some(Topic::Deactivation) {
            let all = remedies.entry((read.setter, read.step)).or_insert(Some(Vec::new()));
            *all = all.take().zip(remedy_at_call(subject, read)).map(|(mut all, one)| {
                all.push(one);
                all
            });
        }
    }
    remedies.into_iter().filter_map(|(key, all)| Some((key, Remedy::All(all?)))).collect()
}

fn remedy_at_call(subject: &Subject<'_, '_>, read: &Read) -> Option<Remedy> {
    let (setter, call) = (subject.trace.journal.get(read.setter)?, subject.trace.calls.get(read.call?)?);
    if !matches!(call.place(), Place::Step(step, _) if step == read.step) {
        return None;
    }
    if setter.topic == Topic::Alias {
        return Some(Remedy::ExpandAlias { call: call.index, text: setter.path.clone()? });
    }
    match &call.environment.as_ref().filter(|active| !active.uncertain && setter.can_be_copied())?.kind {
        EnvironmentKind::Venv(venv) => {
            // A direct call sets neither `PATH` nor `VIRTUAL_ENV`, which code that the plan shows may count on.
            let code = call.args().iter().map(|arg| arg.value.as_str()).chain(call.context.stdin.text());
            let mut code = code.chain(call.known_files.iter().map(|(_, text)| text.as_str())).chain(
                call.targets.iter().filter_map(|file| subject.trace.world.content(&call.context.machine, &file.path)),
            );
            let looks_around = call.is_python()
                && code.any(|code| {
                    ["environ", "getenv", "subprocess", "os.system", "which("].iter().any(|sign| code.contains(sign))
                });
            (call.need == Some(Need::Direct)
                && !looks_around
                && setter.destination().is_some()
                && !subject.is_matched_as_text())
            .then(|| Remedy::CallFromVenv { call: call.index, venv: venv.clone(), is_outside: true })
        }
        EnvironmentKind::Runner(_) | EnvironmentKind::Project(..) => {
            Some(Remedy::RunInEnvironment { call: call.index })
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

/// The calls of a tool's function that nothing has loaded, each with its loader and with what it sets.
/// Whether a new shell has these functions depends on the start-up files that the executor has it read.
fn unloaded<'s, 'c>(subject: &Subject<'s, 'c>) -> impl Iterator<Item = (&'s Call<'c>, &'s String, Option<SetterId>)> {
    let (trace, starts_bare) = (
        subject.trace,
        matches!(subject.executor, Executor::Stateless | Executor::Aoss) || subject.has_shell_per_step(),
    );
    trace.notes.iter().filter(move |_| starts_bare).filter_map(|note| match &note.kind {
        NoteKind::NotLoaded(loader, setter) => Some((trace.calls.get(note.call?)?, loader, *setter)),
        _ => None,
    })
}

pub fn unloaded_tools(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let mut read_later = None;
    for (call, loader, setter) in unloaded(subject) {
        let message = format!("`{}` needs a shell function, which only interactive shells load.", call.line());
        let read_later = read_later.get_or_insert_with(|| {
            let is_undoing = |by| subject.trace.journal.get(by).is_some_and(|by| by.topic == Topic::Deactivation);
            subject
                .trace
                .reads
                .iter()
                .filter(|read| !read.by.is_some_and(is_undoing))
                .map(|read| read.setter)
                .collect::<BTreeSet<_>>()
        });
        let is_needed = call.is(Trait::OnlyFunction) || setter.is_some_and(|id| read_later.contains(&id));
        let severity = if is_needed && !subject.kind.is_maintained() { Severity::Error } else { Severity::Warning };
        let finding = Finding::new("tool-not-loaded", severity, call.place(), message).call(Some(call.index));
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
        Topic::Sourced => ("lost-source", "What the sourced file sets"),
        Topic::Activation | Topic::Deactivation => ("lost-activation", "The activation"),
        Topic::Result => ("lost-result", "The status or process id"),
        Topic::Exit => ("lost-exit", "The end of the plan"),
    }
}

/// The start of a command, for a message.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let line = text.trim().lines().next().unwrap_or_default();
    let start: String = line.chars().take(LONGEST).collect();
    if start.len() < text.trim().len() { start + "…" } else { start }
}
