//! Judges harm on what will really run.

use rustc_hash::FxHashSet;

use super::draft::{Draft, PastLimit};
use super::placed::{Placed, Placer};
use crate::checks::{Subject, contract, gate, harm};
use crate::interp::{Scope, View};
use crate::model::{Finding, Place, Risk, Span, StepKind};

/// Adds the findings about harm, and returns the risk of each original step. Where the plan can
/// be read in two ways, the worse one counts.
pub fn judge(actual: &Draft<'_>, other_reading: Option<&Draft<'_>>, out: &mut Vec<Placed>) -> Vec<Risk> {
    let (case, steps) = (actual.case, actual.steps());
    let subject = actual.subject(&steps);
    let mut risks = of_calls(&subject, &actual.placer(), out);
    gate::add_grounds(&subject, &mut case.grounds.borrow_mut());
    if let Some(other) = other_reading {
        case.grounds.borrow_mut().reach = None;
        let mut found = Vec::new();
        let other_risks = of_calls(&other.subject(&other.steps()), &other.placer(), &mut found);
        let known: FxHashSet<_> = out.iter().map(Placed::key).collect();
        out.extend(found.into_iter().filter(|placed| !known.contains(&placed.key())));
        risks.iter_mut().zip(other_risks).for_each(|(risk, other)| *risk = other.max(*risk));
    }
    let mut of_input = case.input.plan.findings.clone();
    if let Some(declared) = &case.input.plan.declared {
        contract::check(declared, risks.iter().copied().max().unwrap_or_default(), &mut of_input);
    }
    let original = Placer { case, revisions: None };
    out.extend(of_input.into_iter().filter_map(|finding| original.grade(finding, &subject)));
    risks
}

/// The plan with the doubtful state lasting, if there is any.
pub fn other_reading<'a>(meant: &Draft<'a>) -> Result<Option<Draft<'a>>, PastLimit> {
    if !meant.scopes.iter().any(|scope| scope.is_doubtful) {
        return Ok(None);
    }
    let flipped = |scope: &Scope| {
        if scope.is_doubtful { Scope { directory_lasts: true, state_lasts: true, ..*scope } } else { *scope }
    };
    Draft::new(meant.case, meant.revisions.clone(), meant.scopes.iter().map(flipped).collect(), View::Meant).map(Some)
}

fn of_calls(subject: &Subject<'_, '_>, placer: &Placer<'_>, out: &mut Vec<Placed>) -> Vec<Risk> {
    let case = placer.case;
    let mut risks = vec![Risk::Low; case.input.plan.steps.len()];
    let mut raise = |step: usize, span: Span, risk: Risk| {
        if let Some(known) = risks.get_mut(placer.origin(step, span).0) {
            *known = risk.max(*known);
        }
    };
    // A function that an earlier step defined does its harm in the step that calls it.
    let own_span = |step: usize, place: Place| match place {
        Place::Step(index, span) if index == step => span,
        _ => Span::default(),
    };
    let is_joined = |step: usize| {
        placer.revisions.and_then(|revisions| revisions.get(step)).is_some_and(|revision| revision.origins.len() > 1)
    };
    for call in &subject.trace.calls {
        raise(
            call.step,
            if is_joined(call.step) { own_span(call.step, call.place()) } else { Span::default() },
            harm::base_risk(subject, call),
        );
    }
    for (index, _) in subject.steps.iter().enumerate().filter(|(_, text)| text.step.kind == StepKind::Prose) {
        raise(index, Span::default(), Risk::Medium);
    }
    let mut findings: Vec<Finding> = Vec::new();
    harm::check(subject, harm::asks_about_changes(case.policy, case.settings), &mut findings);
    gate::check(subject, &mut findings);
    for finding in findings.iter().chain(out.iter().map(|placed| &placed.finding)) {
        let step = finding.call.and_then(|call| subject.trace.calls.get(call)).map(|call| call.step).or(finding.step());

        if let Some((step, risk)) = step.zip(finding.risk) {
            raise(step, own_span(step, finding.place), risk);
        }
    }
    out.extend(findings.into_iter().filter_map(|finding| placer.grade(finding, subject)));
    risks
}
