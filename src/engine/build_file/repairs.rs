//! Repairs a build file in rounds. After each, the file is read and checked again, so no edit is taken on trust.

use std::collections::{BTreeMap, BTreeSet};

use super::{Judged, Pass};
use crate::checks::lost_state;
use crate::engine::draft::{Draft, PastLimit};
use crate::engine::{Case, Situation};
use crate::input::{self, Input, Unit};
use crate::interp::SetterId;
use crate::model::{Edit, FindingReport, FixKind, FixReport, Fixes, Place, Report, Revision, Severity, value};
use crate::repair::{self, Idiom, Lost};
use crate::verify;

const MOST_ROUNDS: usize = 4;
/// Each attempt leaves out the units that failed in the one before.
const MOST_ATTEMPTS: usize = 3;
/// In one unit. Past it, lost state is only reported.
const MOST_LOSSES: usize = 64;

/// Edits of the file for one unit.
pub struct Proposal {
    edits: Vec<Edit>,
    /// The steps as they must read afterwards, which the engine has verified. `None` where state is made to last.
    steps: Option<Vec<String>>,
}

/// The next edits of `unit`, with each fix noted in `report`. Lost state comes first, as it may replace a whole step.
pub fn propose(
    case: &Case<'_>,
    text: &str,
    unit: &Unit,
    report: &mut Report,
    revisions: Option<Vec<Revision>>,
) -> Result<Option<Proposal>, PastLimit> {
    if report.findings.iter().any(|finding| finding.rule.starts_with("lost-")) {
        let edits = lasting_state(case, text, unit, report)?;
        if !edits.is_empty() {
            return Ok(Some(Proposal { edits, steps: None }));
        }
    }
    let Some(revisions) = revisions else { return Ok(None) };
    let mut edits = Vec::new();
    for (index, (step, revision)) in unit.plan.steps.iter().zip(&revisions).enumerate() {
        let in_file = |edit: Edit| Edit::replace(step.map.span(edit.span), unit.plan.unmasked(&edit.text));
        edits.extend(input::changes(&step.text, index, revision).into_iter().map(in_file));
    }
    Ok(Some(Proposal { edits, steps: Some(revisions.into_iter().map(|revision| revision.text).collect()) }))
}

fn lasting_state(case: &Case<'_>, text: &str, unit: &Unit, report: &mut Report) -> Result<Vec<Edit>, PastLimit> {
    let Some(build) = unit.plan.kind.build() else { return Ok(Vec::new()) };
    let draft = Draft::as_meant(case, None)?;
    let (steps, trace, mut taken) = (draft.steps(), &draft.trace, Vec::<Edit>::new());
    let mut readers = BTreeMap::<SetterId, BTreeSet<usize>>::new();
    for read in trace.reads.iter().filter(|read| lost_state::matters(trace, read)) {
        readers.entry(read.setter).or_default().insert(read.step);
    }
    for loss in lost_state::losses(&draft.subject(&steps)).into_iter().take(MOST_LOSSES) {
        let (Some(setter), Place::Step(step, span)) = (trace.journal.get(loss.setter), loss.finding.place) else {
            continue;
        };
        let span = steps[step].step.map.span(span);
        let is_this = |it: &&mut FindingReport| it.rule == loss.finding.rule && repair::overlaps(it.span, span);
        let Some(finding) = report.findings.iter_mut().find(is_this).filter(|_| setter.step == Some(step)) else {
            continue;
        };
        let readers = Vec::from_iter(readers.remove(&loss.setter).unwrap_or_default());
        let lost = Lost { text, unit, trace, setter, step, readers: &readers };
        let Some(Idiom { shown, edits }) = lost.idiom(build.file) else { continue };
        let kind = if edits.is_some() { FixKind::Repair } else { FixKind::Suggestion };
        let edits = edits.filter(|_| finding.severity == Severity::Error && case.settings.fixes >= Fixes::Repair);
        finding.fix = Some(FixReport {
            kind,
            applied: edits.is_some(),
            result: value::display(&unit.plan.unmasked(&shown)).into_owned(),
        });
        // One that overlaps another waits for the next round.
        let is_free = |edit: &Edit| taken.iter().all(|other| !repair::overlaps(edit.span, other.span));
        taken.extend(edits.filter(|edits| edits.iter().all(is_free)).unwrap_or_default());
    }
    Ok(taken)
}

/// The edits of the file. The fixes of a unit whose repair fails become suggestions.
pub fn settle(pass: &Pass<'_>, judged: &mut [Judged]) -> Vec<Edit> {
    for attempt_number in 1..=MOST_ATTEMPTS {
        let failed = match attempt(pass, judged) {
            Ok(edits) => return edits,
            Err(Some(failed)) if attempt_number < MOST_ATTEMPTS => failed,
            Err(_) => (0..judged.len()).collect(),
        };
        for index in failed {
            judged[index].proposal = None;
            judged[index].report.withdraw_fixes();
        }
    }
    Vec::new()
}

/// Fails with the units at fault, if they are known.
fn attempt(first: &Pass<'_>, original: &[Judged]) -> Result<Vec<Edit>, Option<Vec<usize>>> {
    let wanted: Vec<usize> = (0..original.len()).filter(|index| original[*index].proposal.is_some()).collect();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let file = first.input.plan.kind.build().ok_or(None)?.file;
    let (mut revision, mut latest) = (Revision::original(0, &first.input.text), None::<(Input, Vec<Judged>)>);
    for round in 0..=MOST_ROUNDS {
        let (input, judged) = latest.as_ref().map_or((first.input, original), |(input, judged)| (input, judged));
        let proposals = || wanted.iter().filter_map(|index| Some((*index, judged.get(*index)?.proposal.as_ref()?)));
        let edits: Vec<Edit> = proposals().flat_map(|(_, proposal)| proposal.edits.iter().cloned()).collect();
        if proposals().next().is_none() || round == MOST_ROUNDS {
            let has_failed = |index: &usize| {
                judged[*index].proposal.is_some() || !is_repaired(&original[*index].report, &judged[*index].report)
            };
            let failed: Vec<usize> = wanted.iter().copied().filter(has_failed).collect();
            return if failed.is_empty() {
                Ok(input::changes(&first.input.text, 0, &revision))
            } else {
                Err(Some(failed))
            };
        }
        revision = revision.edited(&edits);
        let next = Input::of_build_file(revision.text.clone(), file).map_err(|_| None)?;
        let (old, new) = input.units().zip(next.units()).filter(|(old, new)| old.len() == new.len()).ok_or(None)?;
        let failed = proposals().filter(|(index, proposal)| !holds(first, proposal, &old[*index], &new[*index]));
        let failed: Vec<usize> = failed.map(|(index, _)| index).collect();
        if !failed.is_empty() {
            return Err(Some(failed));
        }
        let judged = Pass { input: &next, ..*first }.judge().map_err(|_| None)?;
        latest = Some((next, judged));
    }
    Err(None)
}

/// Whether `new`, as it was read back from the file, is what the proposal was to make of `old`.
fn holds(pass: &Pass<'_>, proposal: &Proposal, old: &Unit, new: &Unit) -> bool {
    if let Some(steps) = &proposal.steps {
        return new.plan.steps.iter().map(|step| &step.text).eq(steps);
    }
    let inputs = [old, new].map(|unit| Input::of_plan(unit.plan.clone()));
    let cases = inputs.each_ref().map(|input| pass.checker.case(input, Situation::default()));
    match cases.each_ref().map(|case| Draft::as_meant(case, None)) {
        [Ok(old), Ok(new)] => verify::idiom(&old.trace, &new.trace).is_some(),
        _ => false,
    }
}

/// Whether no error is left but those that had no fix.
fn is_repaired(before: &Report, after: &Report) -> bool {
    let is_error = |finding: &&FindingReport| finding.severity == Severity::Error;
    let mut left = BTreeMap::<&str, usize>::new();
    before
        .findings
        .iter()
        .filter(is_error)
        .filter(|it| !it.is_fixed())
        .for_each(|it| *left.entry(&it.rule).or_default() += 1);
    after.findings.iter().filter(is_error).all(|error| {
        left.get_mut(error.rule.as_str()).is_some_and(|count| std::mem::replace(count, count.saturating_sub(1)) > 0)
    })
}
