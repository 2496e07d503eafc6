//! Turns what is wrong with each name of one install into findings whose fixes agree with each other.

use super::loops;
use super::request::{Name, Request};
use crate::interp::{Call, Trace};
use crate::model::{Edit, Finding, FixKind, Span, value};
use crate::repair;
use crate::syntax::{Joiner, quote};

pub enum Change {
    None,
    Remove,
    Replace(Vec<String>),
    /// Like `Replace`, but only shown.
    Suggest(String),
}

pub struct Fault<'a> {
    pub name: Name<'a>,
    pub finding: Finding,
    pub change: Change,
}

/// An install, with what is wrong with its names.
pub type Faulty<'a> = (&'a Request<'a>, Vec<Fault<'a>>);

/// Every repair of one call is the same edit, since removing one name depends on what happens to the others.
/// So it is for the rounds of one loop.
pub fn report(trace: &Trace<'_>, mut installs: Vec<Faulty<'_>>, findings: &mut Vec<Finding>) {
    for rounds in installs.chunk_by_mut(|left, right| left.0.has_same_text(right.0)) {
        let of_all_rounds: Vec<_> = rounds.iter().flat_map(|(_, faults)| repairable(faults)).collect();
        let in_list = rounds
            .first()
            .filter(|(request, _)| request.call.context.looped && (1..=MOST_REPAIRS).contains(&of_all_rounds.len()))
            .and_then(|(request, _)| loops::list_edits(trace, request, &of_all_rounds));
        for (request, faults) in rounds {
            let repair = in_list.clone().or_else(|| call_edits(trace, request, faults));
            findings.extend(faults.drain(..).map(|fault| match &fault.change {
                Change::None => fault.finding,
                Change::Remove | Change::Replace(_) => fault.finding.fix(FixKind::Repair, repair.clone()),
                Change::Suggest(_) => {
                    let edits = word_edits(request, std::iter::once(&fault));
                    fault.finding.fix(FixKind::Suggestion, edits)
                }
            }));
        }
    }
}

fn repairable<'f>(faults: &'f [Fault<'f>]) -> impl Iterator<Item = &'f Fault<'f>> {
    faults.iter().filter(|fault| matches!(fault.change, Change::Remove | Change::Replace(_)))
}

fn call_edits(trace: &Trace<'_>, request: &Request<'_>, faults: &[Fault<'_>]) -> Option<Vec<Edit>> {
    let removed = faults.iter().filter(|fault| matches!(fault.change, Change::Remove)).count();
    if !(1..=MOST_REPAIRS).contains(&repairable(faults).count()) {
        None
    } else if removed == request.names().count() && !request.has_other_work() {
        is_fixed_text(request).then(|| repair::remove_call(trace, request.call)).flatten()
    } else {
        word_edits(request, repairable(faults))
    }
}

/// Each finding holds all of its call's edits, so their number is bounded. No real install has this many mistakes.
const MOST_REPAIRS: usize = 64;

/// Whether the names are the same whenever the call runs, and all stand in the call itself.
pub fn is_fixed_text(request: &Request<'_>) -> bool {
    request.names().all(|name| word_of(request, name.arg.index).is_some())
}

/// The word that gives argument `index`, if rewriting it changes nothing else.
fn word_of(request: &Request<'_>, index: usize) -> Option<Span> {
    let call = request.call;
    let arg = call.args().get(index)?;
    // A list such as `$TOOLS` or `{a,b}` can be spelled out, unless it has other values another time.
    let is_list = !call.context.looped
        && !request.has_variants
        && call.argv.first()?.span.end <= arg.span.start
        && arg.span.of(&call.source.text).contains(['$', '{']);
    (arg.editable || is_list).then_some(arg.span)
}

fn word_edits<'f>(request: &Request<'_>, faults: impl Iterator<Item = &'f Fault<'f>>) -> Option<Vec<Edit>> {
    let call = request.call;
    let mut changes = vec![None; call.args().len()];
    for fault in faults {
        word_of(request, fault.name.arg.index)?;
        *changes.get_mut(fault.name.arg.index)? = Some(&fault.change);
    }
    let args: Vec<_> = call.args().iter().zip(changes).collect();
    let mut position = 0;
    let mut edits = Vec::new();
    for word in args.chunk_by(|(left, _), (right, _)| left.span == right.span) {
        position += word.len();
        if word.iter().all(|(_, change)| change.is_none()) {
            continue;
        }
        let values = word.iter().flat_map(|(arg, change)| match change {
            Some(Change::Remove) => Vec::new(),
            Some(Change::Replace(names)) => names.iter().map(String::as_str).collect(),
            Some(Change::Suggest(name)) => vec![name.as_str()],
            Some(Change::None) | None => vec![arg.value.as_str()],
        });
        let words: Vec<_> = values.map(|name| value::is_known(name).then(|| quote(name))).collect::<Option<_>>()?;
        let span = word.first()?.0.span;
        let removal = words.is_empty().then(|| repair::remove_args(call, [position])).flatten();
        edits.extend(removal.or_else(|| call.source.lift_all([Edit::replace(span, words.join(" "))]))?);
    }
    Some(edits)
}

/// What stands before the program, such as `sudo `.
fn wrappers_text<'a>(call: &'a Call<'_>) -> &'a str {
    Span::new(call.command.start, call.span().start).of(&call.source.text)
}

/// Replaces the call with `commands`, run in turn, each behind the call's own wrappers.
pub fn replace_call(call: &Call<'_>, commands: &[String]) -> Option<Vec<Edit>> {
    let wrappers = wrappers_text(call);
    let chain = commands.iter().map(|command| format!("{wrappers}{command}")).collect::<Vec<_>>().join(" && ");
    let span = Span::new(call.command.start, call.span().end);
    let mut pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let is_plain = commands.len() == 1 || pipelines.any(|it| it.span == span && it.joiner != Some(Joiner::Or));
    call.source.lift_all([Edit::replace(span, if is_plain { chain } else { format!("{{ {chain}; }}") })])
}
