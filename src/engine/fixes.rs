//! Chooses the fixes of one round, and has them written.

use std::collections::BTreeMap;

use super::placed::{LONGEST_RESULT, Placed, shown_result};
use super::rounds::Progress;
use crate::checks::typed_steps::Opener;
use crate::checks::{Subject, lost_state, typed_steps};
use crate::interp::Trace;
use crate::model::{Difference, Executor, FixKind, Place, Remedy, Revision, StepKind};
use crate::repair::{self, Patch};
use crate::verify::{self, Mismatch, StepEdit, Typed, Verified};

/// Bytes of repaired steps that the findings of one round repeat.
const MOST_SHOWN_BYTES: usize = 4 << 20;

/// A repaired plan that is yet to be verified.
#[derive(Default)]
pub struct Proposal {
    pub plan: Vec<Revision>,
    /// The findings that it answers, each with a step that is edited for it.
    pub answers: Vec<(usize, Placed)>,
    pub leaves_spare: bool,
    edits: BTreeMap<usize, StepEdit>,

    switched: Vec<Typed>,
}

impl Proposal {
    pub fn changes_reading(&self) -> bool {
        !self.leaves_spare && self.edits.values().any(|edit| edit.differences.contains(&Difference::Reading))
    }

    pub fn verify(&self, old: &Trace<'_>, new: &Trace<'_>) -> Result<Verified, Vec<Mismatch>> {
        if self.switched.is_empty() {
            verify::edits(old, new, &self.edits)
        } else {
            verify::typed_steps(old, new, &self.switched)
        }
    }
}

/// A fix that may be made.
struct Fix {
    step: usize,
    patch: Patch,
    /// The finding, with the fix marked as applied.
    answer: Placed,
    is_at_call: bool,
}

impl Fix {
    /// Only the fixes of the lowest rank are made in a round, since they change what the others rest on.
    fn rank(&self) -> u8 {
        let declares = |difference| self.patch.differences.contains(&difference);
        match (self.is_at_call, declares(Difference::Reading)) {
            (false, true) => 0,
            // What was meant to last is decided anew after it, which must be before any call is changed.
            (false, false) if matches!(self.answer.finding.remedy, Some((_, Remedy::Source { .. }))) => 1,
            (true, true) => 2,
            (true, false) => 3,
            (false, false) => 5 - u8::from(declares(Difference::State)),
        }
    }
}

pub struct Round<'r, 'a> {
    progress: &'r Progress<'a>,
    may_fix: bool,
    is_before_state: bool,
    left: Vec<Placed>,
    shown_bytes: usize,
}

impl<'r, 'a> Round<'r, 'a> {
    pub fn new(progress: &'r Progress<'a>, may_fix: bool, is_before_state: bool) -> Self {
        Self { progress, may_fix, is_before_state, left: Vec::new(), shown_bytes: 0 }
    }

    /// The next repair. If there is none, the findings are those that are left.
    pub fn propose(mut self) -> (Option<Proposal>, Vec<Placed>) {
        let steps = self.progress.draft.steps();
        let subject = self.progress.draft.subject(&steps);
        let proposal = self.switch_users(&subject).or_else(|| {
            let mut fixes = self.of_faults(&subject);
            fixes.extend(self.at_calls(&subject));
            self.combine(&subject, fixes)
        });
        (proposal, self.left)
    }

    fn permits(&self, placed: &Placed, kind: FixKind) -> bool {
        self.may_fix && self.progress.permits(placed, kind)
    }

    fn is_refused(&self, placed: &Placed) -> bool {
        !self.progress.refused.is_empty() && self.progress.refused.contains(&placed.key())
    }

    fn switch_users(&mut self, subject: &Subject<'_, '_>) -> Option<Proposal> {
        let switches = Some(typed_steps::switches(subject)).filter(|switches| !switches.is_empty())?;
        let (current, placer) = (self.progress.draft.current(), self.progress.draft.placer());
        let (mut proposal, mut next) = (Proposal::default(), 0);
        for switch in switches {
            let Some(mut placed) = placer.grade(switch.finding.clone(), subject) else { continue };
            let replacement =
                repair::feed_typed_steps(subject, &current, &switch).filter(|_| !self.is_refused(&placed));
            let is_applied = replacement.is_some() && self.permits(&placed, FixKind::Repair);
            placed.offer(
                FixKind::Repair,
                replacement.iter().flatten().next().map(|first| first.text.clone()),
                is_applied,
            );
            match replacement.filter(|_| is_applied) {
                Some(replacement) => {
                    proposal.plan.extend_from_slice(current.get(next..switch.step)?);
                    let input = matches!(switch.opener, Opener::Program(_)).then(|| {
                        subject.steps[switch.inside.clone()]
                            .iter()
                            .map(|typed| format!("{}\n", typed.text.trim_end()))
                            .collect()
                    });
                    proposal.switched.push(Typed {
                        before: switch.inside.clone(),
                        after: proposal.plan.len()..proposal.plan.len() + replacement.len(),
                        input,
                    });
                    proposal.plan.extend(replacement);
                    next = switch.exit.map_or(switch.inside.end, |exit| exit + 1);
                    proposal.answers.push((switch.step, placed));
                }
                None => self.left.push(placed),
            }
        }
        proposal.plan.extend_from_slice(current.get(next..)?);
        Some(proposal).filter(|proposal| !proposal.answers.is_empty())
    }

    fn shown(&mut self, text: &str, patch: &Patch) -> Option<String> {
        let is_shown = text.len() <= LONGEST_RESULT && self.shown_bytes < MOST_SHOWN_BYTES;
        let result = if is_shown { shown_result(&repair::apply_edits(text, &patch.edits)) } else { "…".to_owned() };
        self.shown_bytes += result.len();
        Some(result)
    }

    fn of_faults(&mut self, subject: &Subject<'_, '_>) -> Vec<Fix> {
        // A switch of user that is left says all there is to say about its step.
        let switches: Vec<_> = self.left.iter().map(|placed| placed.step).collect();
        let (mut fixes, awaits_state) = (Vec::new(), self.is_before_state && self.progress.has_state());
        for fault in self.progress.faults.iter().filter(|fault| !switches.contains(&fault.step)) {
            let mut placed = fault.clone();
            if let (Some((kind, remedy)), Place::Step(step, _)) = (&fault.finding.remedy, fault.finding.place)
                && let Some(text) =
                    subject.steps.get(step).filter(|text| text.step.kind == StepKind::Shell && !text.step.doubtful)
                && !self.is_refused(fault)
                && let Some(patch) = repair::write(subject, step, remedy)
            {
                let case = self.progress.draft.case;
                let is_for_agent =
                    case.input.plan.instructs_agent || case.input.plan.executor.or(case.settings.executor).is_some();
                let is_sure = !subject.kind.is_maintained()
                    || repair::is_mergeable(subject, &fault.finding, text.text, &patch, is_for_agent);
                let kind = if is_sure { *kind } else { FixKind::Suggestion };
                let is_applied = self.permits(fault, kind) && !(awaits_state && remedy.awaits_state());
                placed.offer(kind, self.shown(text.text, &patch), is_applied);
                if is_applied {
                    fixes.push(Fix { step, patch, answer: placed, is_at_call: false });
                    continue;
                }
            }
            self.left.push(placed);
        }
        fixes
    }

    /// Calls that can do without a lost activation or alias. They are not quite the same call, so this is a repair.
    fn at_calls(&mut self, subject: &Subject<'_, '_>) -> Vec<Fix> {
        if !self.is_before_state || subject.kind.build().is_some() || subject.trace.reads.is_empty() {
            return Vec::new();
        }
        let remedies = lost_state::remedies_at_calls(subject);
        let losses = if remedies.is_empty() { Vec::new() } else { lost_state::losses(subject) };
        let (placer, mut fixes) = (self.progress.draft.placer(), Vec::new());
        for loss in losses {
            let placed = placer
                .grade(loss.finding, subject)
                .filter(|placed| self.permits(placed, FixKind::Repair) && !self.is_refused(placed));
            let Some(placed) = placed else { continue };
            let own = remedies.range((loss.setter, 0)..=(loss.setter, usize::MAX));
            if subject.kind.is_maintained() && !repair::are_mergeable_calls(subject, loss.setter, own.clone()) {
                continue;
            }
            for ((_, step), remedy) in own {
                let text = subject.steps.get(*step).filter(|text| text.step.kind == StepKind::Shell);
                if let Some((text, patch)) =
                    text.zip(repair::write(subject, *step, remedy).filter(|patch| !patch.edits.is_empty()))
                {
                    let mut answer = placed.clone();
                    answer.offer(FixKind::Repair, self.shown(text.text, &patch), true);
                    fixes.push(Fix { step: *step, patch, answer, is_at_call: true });
                }
            }
        }
        fixes
    }

    /// A fix that overlaps another waits for the next round.
    fn combine(&self, subject: &Subject<'_, '_>, fixes: Vec<Fix>) -> Option<Proposal> {
        let rank = fixes.iter().map(Fix::rank).min()?;
        let mut proposal = Proposal::default();
        for Fix { step, patch, answer, is_at_call } in fixes.into_iter().filter(|fix| fix.rank() == rank) {
            let taken = proposal.edits.entry(step).or_default();
            let recent = || taken.edits.iter().rev().take(256);
            let is_repeat = patch.edits.iter().all(|edit| recent().any(|other| other == edit));
            if !is_repeat
                && patch.edits.iter().any(|edit| recent().any(|other| repair::overlaps(edit.span, other.span)))
            {
                continue;
            }
            if !is_repeat {
                taken.reaches.extend(
                    patch
                        .edits
                        .iter()
                        .map(|edit| edit.span)
                        .reduce(|all, span| crate::model::Span::new(all.start.min(span.start), all.end.max(span.end))),
                );
                taken.edits.extend(patch.edits);
            }
            for difference in patch.differences {
                if !taken.differences.iter().rev().take(64).any(|known| *known == difference) {
                    taken.differences.push(difference);
                }
            }
            proposal.leaves_spare |= is_at_call;
            proposal.answers.push((step, answer));
        }
        for (step, revision) in self.progress.draft.current().into_iter().enumerate() {
            let Some(edit) = proposal.edits.get_mut(&step) else {
                proposal.plan.push(revision);
                continue;
            };
            edit.edits.sort_by_key(|edit| edit.span);
            edit.edits.dedup();
            let edited = revision.edited(&edit.edits);
            if !edited.text.trim().is_empty() {
                let length = edited.text.len();
                let edited = if subject.executor == Executor::Aoss {
                    repair::keep_untracked(&revision.text, edited)
                } else {
                    edited
                };
                (edit.new_index, edit.indent) = (Some(proposal.plan.len()), usize::from(edited.text.len() > length));
                proposal.plan.push(edited);
            }
        }
        Some(proposal)
    }
}
