//! `pgrep -f` and `pkill -f`, whose pattern is also in the command line of the shell that runs them.

use crate::catalog::Trait;
use crate::checks::Subject;
use crate::interp::Call;
use crate::model::{Distribution, Effect, Executor, Finding, FixKind, PlanKind, Remedy, Severity, glob_matches, value};

const LONGEST_PATTERN: usize = 256;
const LONGEST_LINE: usize = 16 << 10;

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let calls = subject.trace.calls.iter().filter(|call| call.is(Trait::MatchesCommandLines) && !call.context.skimmed);
    out.extend(calls.filter_map(|call| finding(subject, call)));
}

/// The longest command line among the processes that wait for the call.
fn waiting_line<'a>(subject: &Subject<'a, '_>, call: &'a Call<'_>) -> Option<&'a str> {
    let wrappers =
        || subject.trace.wrappers(call).take_while(|wrapper| wrapper.context.machine == call.context.machine);
    let outermost = wrappers().last().unwrap_or(call);
    let (source, text) = (&outermost.source, outermost.source.text.as_str());
    let is_argument = match source.is_step(call.step) {
        true => subject.kind == PlanKind::Steps && !matches!(subject.executor, Executor::Persistent | Executor::Human),
        false => source.is_spelled_out_in_parent(),
    };
    // A shell that is given one plain command becomes that command. A coding agent puts more around it.
    let is_replaced = outermost.command.len() == text.trim().len()
        && outermost.span() == outermost.command
        && subject.executor != Executor::Cwd;
    let stays = |wrapper: &Call<'_>| {
        wrapper.is(Trait::Elevates)
            || wrapper.is(Trait::Bounds)
            || (wrapper.is_shell()
                && call.command.len() < call.source.text.trim().len()
                && call.source.is_spelled_out_in_parent())
    };
    match () {
        _ if is_argument && !is_replaced => Some(text),
        _ => wrappers().any(stays).then(|| outermost.span().of(text)),
    }
}

/// Only patterns with no other signs than `.`, `.*` and `|` are understood.
fn matches(pattern: &str, line: &str) -> bool {
    pattern.split('|').any(|choice| glob_matches(&format!("*{}*", choice.replace(".*", "*").replace('.', "?")), line))
}

/// `[n]ginx` matches what `nginx` does, but not its own text.
fn bracketed(pattern: &str) -> Option<String> {
    let choice = |choice: &str| {
        let (at, letter) =
            choice.char_indices().find(|(at, letter)| letter.is_ascii_alphanumeric() && choice.len() > at + 1)?;
        Some(format!("{}[{letter}]{}", &choice[..at], &choice[at + 1..]))
    };
    Some(pattern.split('|').map(choice).collect::<Option<Vec<_>>>()?.join("|"))
}

fn finding(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let position = call.reading.as_ref()?.operands.last()? + 1;
    let word =
        call.argv.get(position).filter(|word| value::is_known(&word.value) && word.value.len() <= LONGEST_PATTERN)?;
    let line = waiting_line(subject, call).filter(|line| line.len() <= LONGEST_LINE)?;
    let plain = word.value.replace(['[', ']'], "");
    let is_bracketed = plain != *word.value;
    if word.value.contains(['^', '$', '\\', '(', '+', '?', '{']) || plain.is_empty() || !matches(&plain, line) {
        return None;
    }
    // Brackets do not help where the step also holds the command that is looked for.
    let searches =
        subject.trace.calls_of(call.step).iter().filter(|other| other.is(Trait::MatchesCommandLines)).take(16);
    let rest = searches.fold(line.to_owned(), |rest, search| rest.replace(search.span().of(&search.source.text), " "));
    let is_also_elsewhere = matches(&plain, &rest);
    let remedy = match is_also_elsewhere {
        true => has_new_procps(subject, call).then(|| Remedy::add_word(call.index, 0, "-A")),
        false => Some(Remedy::set_word(call.index, position, bracketed(&word.value).filter(|_| !is_bracketed)?)),
    };
    let harm =
        if call.has_effect(Effect::Read) { "so it always finds something" } else { "so the step signals itself" };
    let message = format!(
        "The pattern `{}` is also in the command line of the shell that runs `{}`, {harm}.",
        word.value,
        call.name()
    );
    let is_wrong = remedy.is_some() || !call.has_effect(Effect::Read) || call.context.tested;
    let finding = Finding::new(
        "pattern-matches-own-shell",
        if is_wrong { Severity::Error } else { Severity::Warning },
        call.place(),
        message,
    );
    Some(
        finding
            .call(Some(call.index))
            .remedy(FixKind::Repair, remedy.map(|remedy| Remedy::OnFinalText(Box::new(remedy)))),
    )
}

/// `-A`, which leaves out the caller's ancestors, came with procps 4.
fn has_new_procps(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    subject.target.filter(|_| call.is_local()).is_some_and(|target| {
        let major = target.version.as_deref().and_then(|version| version.split('.').next()?.parse::<u32>().ok());
        let is_at_least = |first| major.is_some_and(|major| major >= first);
        match target.distribution {
            Distribution::Debian => is_at_least(12),
            Distribution::Ubuntu => is_at_least(24),
            Distribution::Fedora => is_at_least(39),
            Distribution::Arch => true,
            _ => false,
        }
    })
}
