//! Verifies edits inside steps: the calls around them must stay, and the edited ones differ only as declared.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Mismatch, Verified, is_read_alike};
use crate::interp::{Call, Sink, Trace};
use crate::model::{Difference, Edit, Place, Span, value};

/// All that one round changes in one step.
#[derive(Default)]
pub struct StepEdit {
    /// Ascending, and apart from one another.
    pub edits: Vec<Edit>,
    /// For each fix, from its first edit to its last.
    pub reaches: Vec<Span>,
    pub differences: Vec<Difference>,
    /// Its place in the candidate, unless it is dropped.
    pub new_index: Option<usize>,
    /// How much text the candidate has put in front of it besides.
    pub indent: usize,
}

impl StepEdit {
    fn declares(&self, difference: &Difference) -> bool {
        self.differences.contains(difference)
    }

    /// The reaches in the edited text.
    fn new_reaches(&self) -> Vec<Span> {
        let mut shifts = vec![0];
        shifts.extend(self.edits.iter().scan(0, |shift, edit| {
            *shift += edit.text.len().cast_signed() - edit.span.len().cast_signed();
            Some(*shift)
        }));
        let moved = |at: usize, edits_before: usize| (at + self.indent).saturating_add_signed(shifts[edits_before]);
        let reach = |span: &Span| {
            Span::new(
                moved(span.start, self.edits.partition_point(|edit| edit.span.start < span.start)),
                moved(span.end, self.edits.partition_point(|edit| edit.span.end <= span.end)),
            )
        };
        self.reaches.iter().map(reach).collect()
    }
}

/// The calls that no edit reaches, and by edited step those that one does.
struct Sorted<'t, 'c> {
    untouched: Vec<&'t Call<'c>>,
    touched: BTreeMap<usize, Vec<&'t Call<'c>>>,
}

/// `reaches` has, by step of this trace, the edited step that it is and where its edits lie.
fn sort<'t, 'c>(trace: &'t Trace<'c>, mut reaches: BTreeMap<usize, (usize, Vec<Span>)>) -> Sorted<'t, 'c> {
    for (_, spans) in reaches.values_mut() {
        spans.sort_unstable();
        // With each as long as any before it, the ends ascend too.
        spans.iter_mut().fold(0, |end, span| {
            span.end = span.end.max(end);
            span.end
        });
    }
    let mut sorted = Sorted { untouched: Vec::new(), touched: BTreeMap::new() };
    let mut owners: Vec<Option<usize>> = Vec::with_capacity(trace.calls.len());
    for call in &trace.calls {
        let own = || {
            let Place::Step(step, command) = call.source.place(call.command) else { return None };
            let (owner, spans) = reaches.get(&step)?;
            spans
                .get(spans.partition_point(|span| span.end < command.start))
                .filter(|span| span.start <= command.end)
                .map(|_| *owner)
        };
        let owner = call.parent.and_then(|parent| *owners.get(parent)?).or_else(own);
        owners.push(owner);
        match owner {
            _ if call.context.skimmed => {}
            Some(step) => sorted.touched.entry(step).or_default().push(call),
            None => sorted.untouched.push(call),
        }
    }
    sorted
}

/// `steps` holds the edits by step of `old`. Gives every step that is at fault.
pub fn edits(old: &Trace<'_>, new: &Trace<'_>, steps: &BTreeMap<usize, StepEdit>) -> Result<Verified, Vec<Mismatch>> {
    let is_readable = |(step, edit): &(&usize, &StepEdit)| {
        edit.new_index.is_none_or(|index| {
            is_read_alike(new, index) || (old.source(**step).is_none() && new.source(index).is_none())
        })
    };
    let mut faults: Vec<_> = steps.iter().filter(|step| !is_readable(step)).map(|(step, _)| Mismatch(*step)).collect();
    let declared = |difference| steps.iter().find(|(_, edit)| edit.declares(difference)).map(|(step, _)| *step);
    if faults.is_empty() && declared(&Difference::Reading).is_none() {
        let before = sort(old, steps.iter().map(|(step, edit)| (*step, (*step, edit.reaches.clone()))).collect());
        let after = sort(
            new,
            steps.iter().filter_map(|(step, edit)| Some((edit.new_index?, (*step, edit.new_reaches())))).collect(),
        );
        // From a declared change of state on, any call may differ.
        let first_change = declared(&Difference::State).map(|step| {
            before.touched.range(..=step).next_back().and_then(|(_, calls)| calls.first()).map_or(0, |call| call.index)
        });
        let kept =
            before.untouched.iter().take_while(|call| first_change.is_none_or(|first| call.index < first)).count();
        let changed = before
            .untouched
            .iter()
            .take(kept)
            .enumerate()
            .find(|(at, call)| !after.untouched.get(*at).is_some_and(|other| is_unchanged(call, other)));
        let added = (first_change.is_none() && after.untouched.len() > kept).then_some(usize::MAX);
        let blamed =
            |step| steps.range(..=step).next_back().or(steps.first_key_value()).map(|(step, _)| Mismatch(*step));
        faults.extend(changed.map(|(_, call)| call.step).or(added).and_then(blamed));
        for (step, edit) in steps.iter().filter(|_| first_change.is_none()) {
            let [old_calls, new_calls] = [(old, &before), (new, &after)].map(|(trace, sorted)| {
                let calls = sorted.touched.get(step).into_iter().flatten().copied();
                calls.partition::<Vec<_>, _>(|call| {
                    trace.carried_by(call.index).is_some_and(|inner| !inner.context.skimmed)
                })
            });
            let keeps_wrappers = edit.declares(&Difference::DropCalls)
                || edit.declares(&Difference::Program)
                || is_within(&old_calls.0, &new_calls.0, |old, new| old.name() == new.name());
            if !keeps_wrappers || !differ_as_declared(&old_calls.1, &new_calls.1, edit) {
                faults.push(Mismatch(*step));
            }
        }
    }
    if faults.is_empty() { Ok(Verified(())) } else { Err(faults) }
}

/// Whether `some` stand among `all`, in order.
pub(super) fn is_within<T, U>(some: &[T], all: &[U], is_same: impl Fn(&T, &U) -> bool) -> bool {
    let mut all = all.iter();
    some.iter().all(|one| all.any(|other| is_same(one, other)))
}

fn differ_as_declared(old: &[&Call<'_>], new: &[&Call<'_>], edit: &StepEdit) -> bool {
    let is_same = |old: &&Call<'_>, new: &&Call<'_>| is_same_but_for(old, new, edit);
    match (edit.declares(&Difference::DropCalls), edit.declares(&Difference::AddCalls)) {
        (true, true) => true,
        // `true` holds the place of a dropped call.
        (true, false) => {
            is_within(&new.iter().copied().filter(|call| call.name() != "true").collect::<Vec<_>>(), old, |new, old| {
                is_same(old, new)
            })
        }
        (false, may_add) => (may_add || old.len() == new.len()) && is_within(old, new, is_same),
    }
}

/// Made-up names are numbered in order, so one more shifts the rest.
fn unnumbered(word: &str) -> Cow<'_, str> {
    let is_made_up = word.contains(value::FRESH) || word.starts_with("/dev/fd/");
    if is_made_up { word.replace(|digit: char| digit.is_ascii_digit(), "").into() } else { word.into() }
}

/// A pipe is a pipe, whoever reads it.
fn streams(call: &Call<'_>) -> (bool, [Sink; 2]) {
    let plain = |sink| if matches!(sink, Sink::Step | Sink::File) { sink } else { Sink::Pipe };
    (call.context.background, [call.context.stdout, call.context.stderr].map(plain))
}

fn is_unchanged(old: &Call<'_>, new: &Call<'_>) -> bool {
    is_same_but_for(old, new, &StepEdit::default()) && old.context.must_succeed == new.context.must_succeed
}

fn is_same_but_for(old: &Call<'_>, new: &Call<'_>, edit: &StepEdit) -> bool {
    let (before, after) = (&old.context, &new.context);
    let is_declared = |word: &str| {
        edit.differences
            .iter()
            .any(|difference| matches!(difference, Difference::Words(words) if words.iter().any(|it| it == word)))
    };
    let [old_words, new_words] = [old, new].map(|call| {
        let words: Vec<&str> = match call.reading {
            Some(_) if edit.declares(&Difference::Options) => {
                std::iter::once(call.program()).chain(call.operands()).collect()
            }
            _ => call.argv.iter().map(|arg| arg.value.as_str()).collect(),
        };
        words
            .into_iter()
            .skip(usize::from(edit.declares(&Difference::Program)))
            .filter(|word| !is_declared(word))
            .map(unnumbered)
            .collect::<Vec<_>>()
    });
    old_words == new_words
        && (unnumbered(&old.directory), &before.machine) == (unnumbered(&new.directory), &after.machine)
        && (before.elevated == after.elevated || edit.declares(&Difference::User))
        && (streams(old) == streams(new) || edit.declares(&Difference::Background))
}
