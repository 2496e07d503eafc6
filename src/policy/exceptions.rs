//! Which findings an exception covers.

use std::rc::Rc;

use crate::catalog::GivenOption;
use crate::checks::Subject;
use crate::checks::gate::{Fit, conditions};
use crate::interp::Call;
use crate::model::{Condition, Exception, Finding, Level, Place, glob_matches};

/// `level` is what the finding would demand without it.
pub fn covers(exception: &Exception, finding: &Finding, level: Level, subject: &Subject<'_, '_>) -> bool {
    let rule = exception.rule.as_deref().filter(|rule| *rule != "*");
    // An exception that names no rule waives approval. It was not written with a hang or a denial in mind.
    if !rule.map_or(level < Level::Error, |rule| glob_matches(rule, &finding.rule)) {
        return false;
    }
    let call = finding.call.and_then(|index| subject.trace.calls.get(index));
    let holds = |call| {
        let may_apply =
            |it: &&Condition| (it.sets.is_empty() && it.places.is_empty()) || !is_about_own_file(finding, call);
        exception.when.iter().filter(may_apply).any(|it| conditions::fit(subject, call, it) == Fit::Sure)
    };
    if !exception.when.is_empty() && !call.is_some_and(holds) {
        return false;
    }
    let Some(pattern) = &exception.command else { return true };
    let pattern = pattern.replace('[', "[[]").replace('?', "[?]");
    let Some(call) = call else {
        let Place::Step(step, span) = finding.place else { return false };
        return subject.steps.get(step).is_some_and(|step| glob_matches(&pattern, span.of(step.text)));
    };
    let wrappers = subject
        .trace
        .wrappers(call)
        .take_while(|wrapper| wrapper.command == call.command && wrapper.effects.is_empty());
    // `..` would let a pattern for one folder cover any other.
    let stays_inside = |outer: &&Call<'_>| !outer.line().contains("..") || pattern.contains("..");
    std::iter::once(call).chain(wrappers).filter(stays_inside).any(|outer| matches(&pattern, outer, call))
}

/// What `kubectl cp pod:a FILE` overwrites lies where it runs, and not where it lands.
fn is_about_own_file(finding: &Finding, call: &Call<'_>) -> bool {
    let lands_elsewhere = call.destination.as_ref().map(Rc::as_ptr) != call.site.as_ref().map(Rc::as_ptr);
    lands_elsewhere
        && call
            .targets
            .iter()
            .any(|target| call.source.place(target.span) == finding.place && finding.place != call.place())
}

/// The options that the pattern names must hold as `inner`, which `outer` is or carries, would parse them.
fn matches(pattern: &str, outer: &Call<'_>, inner: &Call<'_>) -> bool {
    let (line, mut words) = (outer.line(), pattern.split_whitespace().peekable());
    // The pattern, and the arguments that remain, without the options that were matched wherever they stand.
    let (mut rest, mut is_taken) = (Vec::new(), vec![false; inner.args().len()]);
    while let Some(word) = words.next() {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if !name.starts_with('-') || name.contains('*') || name.trim_matches('-').is_empty() {
            rest.push(word);
            continue;
        }
        let known = inner.reading.iter().flat_map(|reading| reading.options_named(name, inner.args()));
        let (given, flags): (Vec<&GivenOption<'_>>, Vec<_>) =
            known.filter(|option| !option.spellings.is_empty()).partition(|option| option.value.is_some());
        // A word such as `-rf` holds more than the flag.
        let is_alone =
            |index| inner.reading.iter().flat_map(|it| &it.options).filter(|it| it.index == index).count() == 1;
        if let ([], [flag], None) = (&given[..], &flags[..], attached)
            && is_alone(flag.index)
        {
            is_taken[flag.index] = true;
            continue;
        }
        let Some(last) = given.last().and_then(|option| option.value) else {
            let wanted = attached.or(words.peek().copied()).filter(|it| !it.starts_with('-'));
            if !always_has(&line, name, wanted.unwrap_or("*")) {
                return false;
            }
            rest.push(word);
            continue;
        };
        let wanted = attached.or_else(|| words.next()).unwrap_or("*");
        if !glob_matches(wanted, inner.text(last)) || (wanted != "*" && inner.possible_option().is_some()) {
            return false;
        }
        given.iter().flat_map(|option| option.index..=option.last_index).for_each(|index| is_taken[index] = true);
    }
    let front = outer.argv.len().saturating_sub(inner.args().len());
    let kept =
        outer.argv.iter().enumerate().filter(|(index, _)| index.checked_sub(front).is_none_or(|at| !is_taken[at]));
    let kept: Vec<&str> = kept.map(|(_, arg)| outer.shown(arg)).collect();
    glob_matches(pattern, &line) || (is_taken.contains(&true) && glob_matches(&rest.join(" "), &kept.join(" ")))
}

/// For an option that the catalogue does not know: it stands in the line, and never before another value.
fn always_has(line: &str, name: &str, wanted: &str) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    let values = words.iter().enumerate().filter_map(|(index, word)| match word.strip_prefix(name)? {
        "" => Some(words.get(index + 1).copied().unwrap_or_default()),
        attached => attached.strip_prefix('='),
    });
    Fit::of_each(values.map(|text| Fit::of(glob_matches(wanted, text)))) == Some(Fit::Sure)
}
