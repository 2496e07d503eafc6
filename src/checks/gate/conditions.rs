//! Whether a call meets the `when` of a rule or an exception.

use super::Fit;
use super::sets::{fit_of_place, is_only_in, possible_sets};
use crate::catalog::lists::services;
use crate::catalog::{Answer, Role, Topic};
use crate::checks::Subject;
use crate::interp::Call;
use crate::model::{Condition, Effect, Value, value};

pub fn fit(subject: &Subject<'_, '_>, call: &Call<'_>, condition: &Condition) -> Fit {
    let Condition { effects, things, counts, programs, sets, places, during } = condition;
    let of_names =
        |names: Vec<Value>, globs| Fit::of_each(names.iter().map(|it| Fit::of_name(it, globs))).unwrap_or(Fit::Maybe);
    let mut fit = if effects.is_empty() { Fit::Sure } else { fit_of_effects(call, effects) };
    let mut narrow = |is_stated: bool, test: &dyn Fn() -> Fit| {
        if is_stated && fit > Fit::No {
            fit = fit.min(test());
        }
    };
    narrow(!programs.is_empty(), &|| {
        Fit::of_name(call.name(), programs).max(Fit::of_name(call.canonical_name(), programs))
    });
    narrow(!things.is_empty(), &|| of_names(self::things(call), things));
    narrow(!counts.is_empty(), &|| of_names(self::counts(call), counts));
    narrow(!during.is_empty(), &|| {
        let now = subject.settings.gate.clock.as_ref().map(|clock| clock.0());
        Fit::of(now.is_some_and(|now| during.iter().any(|hours| hours.include(now))))
    });
    narrow(!sets.is_empty(), &|| {
        let possible = possible_sets(subject, call);
        let named = possible.iter().filter(|(set, _)| sets.contains(&set.name));
        named.map(|(set, _)| if is_only_in(&possible, set) { Fit::Sure } else { Fit::Maybe }).max().unwrap_or(Fit::No)
    });
    for (dimension, globs) in places {
        narrow(true, &|| fit_of_place(subject, call, *dimension, globs).unwrap_or(Fit::No));
    }
    fit
}

/// It is sure only if the call has no other effect, reads aside.
fn fit_of_effects(call: &Call<'_>, wanted: &[Effect]) -> Fit {
    let by_rules = call.reading.iter().flat_map(|reading| &reading.matches).filter_map(|found| found.rule.effect);
    let effects: Vec<Effect> = call.effects.iter().copied().chain(by_rules).collect();
    let is_unsure = call.reading.as_ref().is_some_and(|reading| reading.unsure);
    match effects.iter().any(|effect| wanted.contains(effect)) {
        true if effects.iter().all(|effect| *effect == Effect::Read || wanted.contains(effect)) => Fit::Sure,
        false if !is_unsure => Fit::No,
        _ => Fit::Maybe,
    }
}

/// What the entry says about `topic`, if it says anything.
fn by_clue(call: &Call<'_>, topic: Topic) -> Option<Vec<Value>> {
    let (clue, pieces) = call.reading.as_ref()?.clues(topic, call.args()).next()?;
    Some(match &clue.answer {
        Answer::Given | Answer::Group => pieces.into_iter().map(|piece| Value::assembled(call.text(piece))).collect(),
        Answer::Fixed(name) => vec![Value::assembled(name.as_str())],
        Answer::Current | Answer::Unknown | Answer::None => Vec::new(),
    })
}

/// The services, processes, packages, resources or files that the call acts on. None means that it does not say.
fn things(call: &Call<'_>) -> Vec<Value> {
    let captures = || call.reading.iter().flat_map(|reading| &reading.captures);
    let by_role = || {
        let named = captures().filter_map(|capture| match capture.role {
            Role::Pid => Some(value::unknown()),
            Role::Service | Role::Process | Role::Package | Role::Own(_) | Role::New(_) => {
                Some(Value::assembled(call.text(capture.arg)))
            }
            _ => None,
        });
        Some(named.collect::<Vec<_>>()).filter(|names| !names.is_empty())
    };
    let by_position = || {
        let reading = call.reading.as_ref()?;
        let is_loose = |index: &&usize| {
            **index >= reading.subcommand_end && !captures().take(256).any(|it| it.arg.index == **index)
        };
        let words = reading.operands.iter().filter(is_loose).filter_map(|index| call.args().get(*index));
        let names =
            words.map(|arg| arg.value.clone()).filter(|word| !services::RESOURCE_KINDS.contains(&word.as_str()));
        Some(names.collect())
    };
    let names = by_clue(call, Topic::Thing).or_else(by_role).or_else(by_position).unwrap_or_default();
    let changed = call.targets.iter().filter(|target| target.access.effect() != Effect::Read);
    // Where its output is sent says nothing of what it acts on.
    let has_files =
        captures().any(|it| !matches!(it.role, Role::Named(_) | Role::Host | Role::Service | Role::Read | Role::Stat));
    let files = changed.filter(|_| {
        has_files
            || call.reading.is_none()
            || crate::checks::harm::seems_to_read(call)
            || call.effects.contains(&Effect::Read)
    });
    names
        .iter()
        .flat_map(|name| bare_names(name))
        .chain(files.map(|target| Value::assembled(value::display(&target.path).replace('…', value::UNKNOWN_TEXT))))
        .collect()
}

/// `postgresql` from `postgresql.service`, `statefulset/postgresql`, `name=postgresql state=stopped` or `postgresql=0`.
fn bare_names(text: &str) -> Vec<Value> {
    let keyed =
        text.split(' ').find_map(|pair| ["name=", "unit=", "service="].iter().find_map(|key| pair.strip_prefix(key)));
    let names = match (keyed, text.split_once('=')) {
        _ if text.starts_with('{') => value::UNKNOWN_TEXT,
        (Some(names), _) => names.trim_matches(['"', '\'']),
        (None, Some(_)) if text.contains(' ') || text.starts_with("state=") => value::UNKNOWN_TEXT,
        (None, Some((name, _))) => name,
        (None, None) => text,
    };
    let bare = |name: &str| Value::assembled(name.rsplit('/').next().unwrap_or(name).trim_end_matches(".service"));
    names.split(',').map(bare).collect()
}

/// The numbers of copies that the call asks for.
fn counts(call: &Call<'_>) -> Vec<Value> {
    let number = |text: &Value| text.rsplit('=').next()?.parse::<u32>().ok();
    let counts = by_clue(call, Topic::Count).filter(|_| call.possible_option().is_none()).unwrap_or_default();
    counts
        .iter()
        .map(|text| number(text).map_or_else(value::unknown, |count| Value::assembled(count.to_string())))
        .collect()
}
