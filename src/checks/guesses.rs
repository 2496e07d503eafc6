//! When a hang is only a guess. It then never denies a step, and is repaired only in a way that is right either way.

use std::rc::Rc;

use super::{Subject, background, scripts};
use crate::catalog::{Role, Rule, Runs, Trait, Wait};
use crate::interp::{Call, Sink};
use crate::model::path;

/// How many calls ahead the reader of a process substitution is looked for.
const REACH: usize = 32;

/// Whether the call, which matches `rule`, may well end by itself, and no repair would allow for that.
pub fn is_doubtful(subject: &Subject<'_, '_>, call: &Call<'_>, rule: &Rule) -> bool {
    let is_right_either_way =
        || rule.waits == Some(Wait::Server) && rule.fix.is_none() && background::movable(subject, call).is_some();
    (rule.guess && !is_right_either_way())
        || (rule.waits == Some(Wait::Follow) && call.context.stdout == Sink::Pipe && !is_read_to_end(subject, call))
        || only_shares_name(call)
        || is_started_by_code(subject, call)
}

/// Whether `rule` guesses what another rule knows of the call, or what its task shows to be wrong.
pub fn is_needless(subject: &Subject<'_, '_>, call: &Call<'_>, rule: &Rule) -> bool {
    let mut others = call.reading.iter().flat_map(|reading| &reading.matches).map(|found| found.rule);
    rule.guess
        && (others.any(|other| !other.guess && other.waits == rule.waits) || scripts::is_known_to_end(subject, call))
}

/// Whether the call feeds a process substitution whose reader stops early, as in `grep -m1 up <(tail -f log)`.
pub fn is_awaited(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    reader_of(subject, call).is_some_and(|reader| reader.is(Trait::StopsEarly))
}

fn is_read_to_end(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    reader_of(subject, call).is_some_and(|reader| {
        reader.is(Trait::ReadsToEnd) && !matches!(reader.context.stdout, Sink::Pipe | Sink::ShortPipe)
    })
}

/// The call in whose words `call` stands.
fn reader_of<'a, 'c>(subject: &Subject<'a, 'c>, call: &Call<'_>) -> Option<&'a Call<'c>> {
    let later = subject.trace.calls.iter().skip(call.index + 1).take(REACH);
    let mut around = later.filter(|other| Rc::ptr_eq(&other.source, &call.source));
    around
        .find(|other| {
            other.command != call.command && other.command.contains(call.command) && !other.effects.is_empty()
        })
        .filter(|_| call.context.stdout == Sink::Pipe)
}

/// `/opt/shop/init/sidekiq` lies where no installation puts a program, so it may be any script.
fn only_shares_name(call: &Call<'_>) -> bool {
    let is_own_folder = |name: &str| name.contains(call.name().split(['-', '.']).next().unwrap_or_default());
    let is_usual = |folder: &str| {
        ["bin", ".", "src", "build", "release"].iter().any(|ending| folder.ends_with(ending))
            || path::names(folder).any(is_own_folder)
    };
    !call.is(Trait::ProjectScript) && call.folder().is_some_and(|folder| !is_usual(folder))
}

/// Code can feed a program, give it a time limit or end it, and none of that is followed.
pub fn is_started_by_code(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    subject.trace.wrappers(call).any(|wrapper| {
        let runs_code = wrapper
            .reading
            .iter()
            .flat_map(|reading| &reading.captures)
            .all(|capture| !matches!(capture.role, Role::Module | Role::Script));
        matches!(wrapper.language(), Some(Runs::Code(_))) && runs_code
    })
}
