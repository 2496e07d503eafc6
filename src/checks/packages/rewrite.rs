//! Turns what is wrong with each name of one install into findings whose fixes agree with each other.

use super::loops;
use super::request::{Name, Request};
use crate::interp::Trace;
use crate::model::{Finding, FixKind, Remedy, Span};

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

/// Every repair of one call is the same remedy, since removing one name depends on what happens to the others.
/// So it is for the rounds of one loop.
pub fn report(trace: &Trace<'_>, mut installs: Vec<Faulty<'_>>, findings: &mut Vec<Finding>) {
    for rounds in installs.chunk_by_mut(|left, right| left.0.has_same_text(right.0)) {
        let of_all_rounds: Vec<_> = rounds.iter().flat_map(|(_, faults)| repairable(faults)).collect();
        let in_list = rounds
            .first()
            .filter(|(request, _)| request.call.context.looped && (1..=MOST_REPAIRS).contains(&of_all_rounds.len()))
            .and_then(|(request, _)| loops::list_remedy(trace, request, &of_all_rounds));
        for (request, faults) in rounds {
            let repair = in_list.clone().or_else(|| call_remedy(request, faults));
            findings.extend(faults.drain(..).map(|fault| match &fault.change {
                Change::None => fault.finding,
                Change::Remove | Change::Replace(_) => fault.finding.remedy(FixKind::Repair, repair.clone()),
                Change::Suggest(_) => {
                    let remedy = new_words(request, std::iter::once(&fault));
                    fault.finding.remedy(FixKind::Suggestion, remedy)
                }
            }));
        }
    }
}

fn repairable<'f>(faults: &'f [Fault<'f>]) -> impl Iterator<Item = &'f Fault<'f>> {
    faults.iter().filter(|fault| matches!(fault.change, Change::Remove | Change::Replace(_)))
}

fn call_remedy(request: &Request<'_>, faults: &[Fault<'_>]) -> Option<Remedy> {
    let removed = faults.iter().filter(|fault| matches!(fault.change, Change::Remove)).count();
    if !(1..=MOST_REPAIRS).contains(&repairable(faults).count()) {
        None
    } else if removed == request.names().count() && !request.has_other_work() {
        is_fixed_text(request).then_some(Remedy::DropCall { call: request.index })
    } else {
        new_words(request, repairable(faults))
    }
}

/// Each finding holds its call's whole remedy, so their number is bounded. No real install has this many mistakes.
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

fn new_words<'f>(request: &Request<'_>, faults: impl Iterator<Item = &'f Fault<'f>>) -> Option<Remedy> {
    let words = faults.map(|fault| {
        word_of(request, fault.name.arg.index)?;
        let words = match &fault.change {
            Change::Remove => Vec::new(),
            Change::Replace(names) => names.clone(),
            Change::Suggest(name) => vec![name.clone()],
            Change::None => vec![fault.name.text.to_owned()],
        };
        Some((fault.name.arg.index + 1, words))
    });
    Some(Remedy::SetWords { call: request.index, words: words.collect::<Option<_>>()? })
}
