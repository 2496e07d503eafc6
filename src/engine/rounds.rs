//! Repairs a plan in rounds: faults inside steps, then lost state, and then what the executor needs of each step.

use rustc_hash::FxHashSet;

use super::draft::{Draft, PastLimit};
use super::fixes::{Proposal, Round};
use super::placed::{Key, Placed};
use super::{Case, assemble, carry, harm};
use crate::interp::{Memory, Topic, View};
use crate::model::{CallReport, FixKind, Fixes, Revision, Risk, Severity};
use crate::verify::Verified;

/// After so many, what is left is reported and not repaired.
const MOST_ROUNDS: usize = 24;

pub struct Settled {
    pub revisions: Option<Vec<Revision>>,
    /// What was repaired on the way, and then what is left.
    pub findings: Vec<Placed>,
    /// By original step.
    pub risks: Vec<Risk>,
    pub calls: Vec<Vec<CallReport>>,
    pub memory: Option<Box<Memory>>,
}

/// The plan as far as it is repaired.
pub struct Progress<'a> {
    pub draft: Draft<'a>,
    /// The draft's own.
    pub faults: Vec<Placed>,
    pub repaired: Vec<Placed>,
    /// Findings whose fix did not verify on this draft. It is neither made nor offered.
    pub refused: FxHashSet<Key>,
    /// A call no longer needs its activation or alias, which can then go.
    pub has_spare: bool,
}

pub fn settle<'a>(case: &'a Case<'a>) -> Result<Settled, PastLimit> {
    let draft = Draft::as_meant(case, None)?;
    let calls = assemble::calls(&draft.trace, &case.input.plan);
    let memory = case.situation.memory.map(|_| Memory::after(&draft.trace));
    let faults = draft.faults()?;
    let mut progress =
        Progress { draft, faults, repaired: Vec::new(), refused: FxHashSet::default(), has_spare: false };
    let mut left = progress.repair_steps(true)?;
    let other_reading = harm::other_reading(&progress.draft)?;
    if progress.has_state() {
        left = carry::repair_state(&mut progress)?;
    }
    let Progress { mut draft, repaired: mut findings, .. } = progress;
    if !draft.trace.reads.is_empty() {
        draft = draft.in_view(View::Actual)?;
    }
    let risks = harm::judge(&draft, other_reading.as_ref(), &mut left);
    findings.extend(left);
    let memory = memory.map(|memory| Box::new(memory.with_world(&draft.trace)));
    Ok(Settled { revisions: draft.revisions.as_deref().map(<[_]>::to_vec), findings, risks, calls, memory })
}

/// How many commands of the draft source a file.
fn sourced(draft: &Draft<'_>) -> usize {
    let setters = draft.trace.journal.setters.values();
    setters.filter(|setter| matches!(setter.topic, Topic::Sourced | Topic::Activation)).count()
}

impl<'a> Progress<'a> {
    pub fn has_state(&self) -> bool {
        self.has_spare || !self.draft.trace.reads.is_empty()
    }

    pub fn permits(&self, placed: &Placed, kind: FixKind) -> bool {
        let least = match kind {
            FixKind::Exact => Fixes::Exact,
            FixKind::Repair => Fixes::Repair,
            FixKind::Suggestion => return false,
        };
        self.draft.case.settings.fixes >= least && placed.finding.severity == Severity::Error
    }

    /// The only way in which the plan changes.
    pub fn accept(&mut self, _proof: Verified, draft: Draft<'a>, faults: Vec<Placed>, answered: Vec<Placed>) {
        (self.draft, self.faults) = (draft, faults);
        self.repaired.extend(answered);
        self.refused.clear();
    }

    /// Goes on from a version of the plan that was accepted before.
    pub fn restart(&mut self, draft: Draft<'a>) -> Result<(), PastLimit> {
        (self.faults, self.draft) = (draft.faults()?, draft);
        self.refused.clear();
        Ok(())
    }

    /// Applies fixes inside steps until there are none, and returns what is left.
    pub fn repair_steps(&mut self, is_before_state: bool) -> Result<Vec<Placed>, PastLimit> {
        for round in 0.. {
            let (proposal, left) = Round::new(self, round < MOST_ROUNDS, is_before_state).propose();
            match proposal {
                Some(proposal) => self.try_out(proposal)?,
                None => return Ok(left),
            }
        }
        Ok(Vec::new())
    }

    fn try_out(&mut self, mut proposal: Proposal) -> Result<(), PastLimit> {
        let plan = std::mem::take(&mut proposal.plan);
        let next = match self.draft.view {
            // Only now can it be seen what the step does.
            View::Meant if proposal.changes_reading() => Draft::as_meant(self.draft.case, Some(plan.into()))?,
            view => self.draft.revised(plan, view)?,
        };
        let (faults, verdict) = (next.faults()?, proposal.verify(&self.draft.trace, &next.trace));
        let remaining: FxHashSet<_> = faults.iter().map(|placed| placed.identity()).collect();
        let failed: FxHashSet<usize> =
            verdict.as_ref().err().into_iter().flatten().map(|mismatch| mismatch.0).collect();
        let has_failed =
            |(step, placed): &&(usize, Placed)| failed.contains(step) || remaining.contains(&placed.identity());
        let refused: Vec<Key> = proposal.answers.iter().filter(has_failed).map(|(_, placed)| placed.key()).collect();
        match verdict {
            Ok(proof) if refused.is_empty() => {
                self.has_spare |= proposal.leaves_spare;
                let sources_more = sourced(&next) > sourced(&self.draft);
                self.accept(proof, next, faults, proposal.answers.into_iter().map(|(_, placed)| placed).collect());
                // The original had no such state, so how far it reaches is yet to be decided.
                if sources_more && self.draft.view == View::Meant && !self.has_spare {
                    self.restart(Draft::as_meant(self.draft.case, self.draft.revisions.clone())?)?;
                }
            }
            _ => self.refused.extend(refused),
        }
        Ok(())
    }
}
