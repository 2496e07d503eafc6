//! Repairs lost state in the first form that verifies.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::draft::{Draft, PastLimit};
use super::placed::{Placed, shown_result};
use super::rounds::Progress;
use crate::checks::lost_state::{self, Loss};
use crate::interp::{SetterId, Topic, View};
use crate::model::{FixKind, PlanKind, Revision, Severity};
use crate::repair::{self, Candidate, Form};
use crate::verify;

/// The step of `plan` that has taken the place of `old`.
fn successor(plan: &[Revision], old: Option<&Revision>) -> String {
    let origin = old.and_then(|revision| revision.origins.first());
    let new = plan.get(plan.partition_point(|revision| revision.origins.last() < origin));
    new.filter(|revision| revision.origins.first() <= origin)
        .map(|revision| shown_result(&revision.text))
        .unwrap_or_default()
}

/// The text of each setter among `wanted` whose loss is an error.
fn lost_texts(draft: &Draft<'_>, wanted: impl Fn(&SetterId) -> bool) -> BTreeSet<String> {
    let losses = lost_state::losses(&draft.subject(&draft.steps()));
    let errors = losses.iter().filter(|loss| loss.finding.severity == Severity::Error && wanted(&loss.setter));
    errors.filter_map(|loss| Some(draft.trace.journal.get(loss.setter)?.text.clone())).collect()
}

/// Whether a second check of the repaired plan would find just the `left` losses. It finds more if a setter that stays
/// looks meant for later steps, and fewer if parentheses make a lost one look deliberate.
fn is_settled(repaired: &Draft<'_>, left: &BTreeSet<String>) -> bool {
    let is_checked_again = repaired.case.input.plan.kind != PlanKind::Doc && repaired.case.situation.memory.is_none();
    let can_lose_nothing = repaired.trace.steps.len() < 2 || repaired.trace.journal.setters.is_empty();
    !is_checked_again
        || (can_lose_nothing && left.is_empty())
        || Draft::as_meant(repaired.case, repaired.revisions.clone())
            .map_or(true, |draft| lost_texts(&draft, |_| true) == *left)
}

/// Carries the state, makes the fixes that waited for that, and returns the findings that are left.
pub fn repair_state(progress: &mut Progress<'_>) -> Result<Vec<Placed>, PastLimit> {
    let Draft { case, ref revisions, ref scopes, view, .. } = progress.draft;
    let (revisions, scopes) = (revisions.clone(), scopes.clone());
    let (before, has_spare, mut least) = (progress.repaired.len(), progress.has_spare, Form::Short);
    loop {
        let (uncarried, form) = carry_state(progress, least)?;
        let carried = progress.repaired.len();
        let mut left = progress.repair_steps(false)?;
        // A later fix may read state that nothing read before, as `$OLDPWD` does.
        let is_unsettled = || {
            uncarried.is_empty() && progress.repaired.len() > carried && !is_settled(&progress.draft, &BTreeSet::new())
        };
        let next = Form::ALL.into_iter().find(|next| form.is_some_and(|form| *next > form));
        let Some(next) = next.filter(|_| is_unsettled()) else {
            // An activation that a doc must keep is now idle, which its repaired finding has said.
            let answered: FxHashSet<_> = progress.repaired.iter().map(Placed::key).collect();
            left.retain(|placed| placed.finding.severity != Severity::Warning || !answered.contains(&placed.key()));
            let mut known: FxHashSet<_> = left.iter().map(Placed::key).collect();
            left.extend(uncarried.into_iter().filter(|placed| known.insert(placed.key())));
            return Ok(left);
        };
        least = next;
        progress.restart(Draft::new(case, revisions.clone(), scopes.clone(), view)?)?;
        progress.repaired.truncate(before);
        progress.has_spare = has_spare;
    }
}

/// Returns the findings about state that are left, and the form of the repair if one was made.
fn carry_state(progress: &mut Progress<'_>, least: Form) -> Result<(Vec<Placed>, Option<Form>), PastLimit> {
    let (meant, steps) = (&progress.draft, progress.draft.steps());
    let (subject, placer, current) = (meant.subject(&steps), meant.placer(), meant.current());
    let kind_of = |loss: &Loss| match meant.trace.journal.get(loss.setter).map(|setter| setter.topic) {
        // Nobody would merge the set-up in front of each command.
        _ if subject.kind == PlanKind::Doc => FixKind::Suggestion,
        Some(Topic::Alias | Topic::PlanKey) => FixKind::Repair,
        _ => FixKind::Exact,
    };
    let losses: Vec<_> = lost_state::losses(&subject)
        .into_iter()
        .filter_map(|loss| Some((placer.grade(loss.finding.clone(), &subject)?, loss)))
        .collect();
    let errors =
        || losses.iter().filter(|(placed, loss)| placed.finding.severity == Severity::Error && loss.can_be_carried);
    // With no fix permitted, the repair is still worked out so that it can be shown.
    let permits = |placed: &Placed, loss: &Loss| progress.permits(placed, kind_of(loss));
    let is_applied = progress.has_spare || errors().any(|(placed, loss)| permits(placed, loss));
    let wanted = errors().filter(|(placed, loss)| !is_applied || permits(placed, loss));
    let wanted: BTreeSet<SetterId> = wanted.map(|(_, loss)| loss.setter).collect();
    let mattering = meant.trace.reads.iter().filter(|read| lost_state::matters(&meant.trace, read));
    let unwanted = mattering.map(|read| read.setter).filter(|id| !wanted.contains(id)).collect();

    let mut found = None;
    // A build file has its own ways to keep state.
    let may_carry = subject.kind.build().is_none() && (progress.has_spare || !wanted.is_empty());
    for form in Form::ALL.into_iter().filter(|form| may_carry && *form >= least) {
        let Some(Candidate { plan, left }) = repair::carry_state(&subject, &current, &unwanted, form) else { continue };
        if !progress.has_spare && wanted.is_subset(&left) {
            continue;
        }
        let actual = match meant.revised(plan, View::Actual) {
            Err(limit) if form == Form::Whole => return Err(limit),
            Err(_) => continue,
            Ok(actual) => actual,
        };
        let Ok(proof) = verify::state(&meant.trace, &actual.trace, &left, subject.kind != PlanKind::Doc) else {
            continue;
        };
        let still_lost = if left.is_empty() { BTreeSet::new() } else { lost_texts(meant, |id| left.contains(id)) };
        if is_settled(&actual, &still_lost) {
            found = Some((proof, actual, form, left));
            break;
        }
    }

    // The view of the executor shows neither these faults nor the losses.
    let mut history = Vec::new();
    lost_state::lost_history(&subject, &mut history);
    let mut uncarried: Vec<Placed> =
        history.into_iter().filter_map(|finding| placer.grade(finding, &subject)).collect();
    let (mut answered, known): (_, FxHashSet<_>) = (Vec::new(), progress.repaired.iter().map(Placed::key).collect());
    for (mut placed, loss) in losses {
        let plan = found
            .as_ref()
            .filter(|(.., left)| !left.contains(&loss.setter))
            .and_then(|(_, actual, ..)| actual.revisions.as_deref());
        placed.offer(kind_of(&loss), plan.map(|plan| successor(plan, current.get(loss.reader))), is_applied);
        if !placed.is_repaired() {
            uncarried.push(placed);
        } else if !known.contains(&placed.key()) && !placed.span.is_empty() {
            // One with no place is about text that a repair wrote.
            answered.push(placed);
        }
    }
    let found = found.filter(|_| is_applied);
    let form = found.as_ref().map(|(_, _, form, _)| *form);
    if let Some((proof, actual, ..)) = found {
        // Faults are those of the plan as it was meant, so the state that is still lost is taken to last.
        let is_still_lost = !uncarried.is_empty() && !subject.one_at_a_time;
        let next = if is_still_lost { actual.in_view(View::Meant)? } else { actual };
        let faults = next.faults()?;
        // A warning about one step's own state is as true as it was.
        let mut doubts = Vec::new();
        lost_state::step_only_state(&subject, &mut doubts);
        uncarried.extend(doubts.into_iter().filter_map(|finding| placer.grade(finding, &subject)));
        progress.accept(proof, next, faults, answered);
    }
    progress.has_spare = false;
    Ok((uncarried, form))
}
