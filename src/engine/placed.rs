//! Findings, graded by the policy and traced back to the user's own text.

use std::mem::{Discriminant, discriminant};

use super::Case;
use crate::checks::Subject;
use crate::model::{Finding, FixKind, FixReport, Place, Remedy, Revision, Risk, Severity, Span};
use crate::policy;

/// A repaired step that is longer than this is not repeated in each of its findings.
pub const LONGEST_RESULT: usize = 16 << 10;

#[derive(Clone, Debug)]
pub struct Placed {
    pub finding: Finding,
    /// The original step.
    pub step: Option<usize>,
    /// In the input's text.
    pub span: Span,
    pub fix: Option<FixReport>,
}

/// A rule at a place of the original.
pub type Key = (String, Option<usize>, Span);

impl Placed {
    pub fn key(&self) -> Key {
        (self.finding.rule.to_string(), self.step, self.span)
    }

    /// What is the same if a fix has left the fault as it was.
    pub fn identity(&self) -> (Key, &str, Option<Discriminant<Remedy>>) {
        (self.key(), &self.finding.message, self.finding.remedy.as_ref().map(|(_, remedy)| discriminant(remedy)))
    }

    pub fn offer(&mut self, kind: FixKind, result: Option<String>, applied: bool) {
        self.fix = result.map(|result| FixReport { kind, applied, result });
    }

    pub fn is_repaired(&self) -> bool {
        self.fix.as_ref().is_some_and(|fix| fix.applied)
    }
}

pub fn shown_result(text: &str) -> String {
    if text.len() <= LONGEST_RESULT { text.to_owned() } else { "…".to_owned() }
}

pub struct Placer<'a> {
    pub case: &'a Case<'a>,
    /// `None` while the steps are the original ones.
    pub revisions: Option<&'a [Revision]>,
}

impl Placer<'_> {
    /// The original step and range behind a range of a current step.
    pub fn origin(&self, step: usize, span: Span) -> (usize, Span) {
        self.revisions
            .and_then(|revisions| revisions.get(step))
            .map_or((step, span), |revision| revision.source_of(span))
    }

    /// `None` when the settings or a doc's comments switch the finding off.
    pub fn grade(&self, finding: Finding, subject: &Subject<'_, '_>) -> Option<Placed> {
        let plan = &self.case.input.plan;
        let mut finding = policy::grade(finding, self.case.policy, subject, &mut self.case.grounds.borrow_mut())?;
        let (step, span) = match finding.place {
            Place::Input(span) => (None, span),
            Place::Step(step, span) => {
                let (step, span) = self.origin(step, span);
                (Some(step), plan.steps.get(step).map_or(span, |step| step.map.span(span)))
            }
        };
        let is_for_person = step.and_then(|step| plan.steps.get(step)).is_some_and(|step| step.is_for_person);
        let mut is_suppressed = is_for_person && finding.risk != Some(Risk::Critical);
        for (suppression, is_used) in plan.suppressions.iter().zip(&self.case.used_suppressions) {
            if suppression.rule == finding.rule && suppression.covers.contains(Span::at(span.start)) {
                is_used.set(true);
                is_suppressed = true;
            }
        }
        if step.and_then(|step| plan.steps.get(step)).is_some_and(|step| step.doubtful) {
            // Text that may not be a command at all earns no complaint about its syntax or its unknown parts.
            is_suppressed |= subject.catalog.rule(&finding.rule).is_some_and(|rule| rule.whole_commands)
                || finding.severity == Severity::Approval;
            finding.severity = Severity::Warning;
        }
        (!is_suppressed).then_some(Placed { finding, step, span, fix: None })
    }
}
