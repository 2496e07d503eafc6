//! One version of the plan, followed and checked.

use std::rc::Rc;

use ecow::EcoVec;

use super::Case;
use super::placed::{Placed, Placer};
use crate::checks::{self, MOST_FINDINGS, Subject};
use crate::intent;
use crate::interp::{self, Scope, Setup, StepText, Trace, View};
use crate::model::{Executor, Revision, Span};

/// The work of following the plan, over all its versions.
const MOST_WORK: usize = 12_000_000;
/// A repaired plan may be this many times as long as the original, or this many bytes.
const GROWTH: usize = 32;
const ALWAYS_ALLOWED_BYTES: usize = 1 << 20;

/// A limit that was passed, and the original step at which it was.
pub struct PastLimit(pub usize, pub String);

pub struct Draft<'a> {
    pub case: &'a Case<'a>,
    /// `None` while the steps are the original ones.
    pub revisions: Option<Rc<[Revision]>>,
    /// By original step. It is empty where no step can count on another.
    pub scopes: EcoVec<Scope>,
    pub view: View,
    /// Boxed, since a draft is moved many times.
    pub trace: Box<Trace<'a>>,
}

fn steps<'s>(case: &'s Case<'_>, revisions: Option<&'s [Revision]>, scopes: &[Scope]) -> Vec<StepText<'s>> {
    let steps = &case.input.plan.steps;
    let step =
        |origin: usize, text| Some(StepText { text, step: steps.get(origin)?, scope: scopes.get(origin).copied() });
    match revisions {
        None => steps.iter().enumerate().filter_map(|(index, original)| step(index, &original.text)).collect(),
        Some(revisions) => {
            revisions.iter().filter_map(|revision| step(*revision.origins.first()?, &revision.text)).collect()
        }
    }
}

impl<'a> Draft<'a> {
    pub fn new(
        case: &'a Case<'a>,
        revisions: Option<Rc<[Revision]>>,
        scopes: EcoVec<Scope>,
        view: View,
    ) -> Result<Self, PastLimit> {
        let bytes: usize = revisions.iter().flat_map(|all| all.iter()).map(|revision| revision.text.len()).sum();
        if bytes > ALWAYS_ALLOWED_BYTES.max(case.input.text.len() * GROWTH) {
            return Err(PastLimit(0, "its repair would be too large".to_owned()));
        }
        let (plan, situation) = (&case.input.plan, case.situation);
        let setup = Setup {
            catalog: case.catalog,
            executor: case.executor,
            view,
            host: situation.host,
            memory: situation.memory,
            resolves_targets: case.settings.gate.needs_targets,
            substitutions: &plan.substitutions,
            tracks: &plan.tracks,
        };
        let trace = Box::new(interp::follow(&steps(case, revisions.as_deref(), &scopes), setup));
        case.work.set(case.work.get() + trace.work);
        let too_much = (case.work.get() > MOST_WORK).then(|| (0, "its repair takes too much work".to_owned()));
        let draft = Self { case, revisions, scopes, view, trace };
        match draft.trace.exceeded.clone().or(too_much) {
            Some((step, limit)) => Err(PastLimit(draft.placer().origin(step, Span::default()).0, limit)),
            None => Ok(draft),
        }
    }

    /// Follows the steps as their author meant them, and decides what that is.
    pub fn as_meant(case: &'a Case<'a>, revisions: Option<Rc<[Revision]>>) -> Result<Self, PastLimit> {
        let mut draft = Self::new(case, revisions, EcoVec::new(), View::Meant)?;
        let is_alone = draft.trace.steps.len() < 2 && case.situation.memory.is_none();
        // A build file says itself what lasts.
        let is_build = case.input.plan.kind.build().is_some();
        if is_alone || is_build || matches!(case.executor, Executor::Persistent | Executor::Human) {
            return Ok(draft);
        }
        let scopes = intent::scopes(&draft.steps(), &draft.trace);
        let mut by_origin = vec![Scope::default(); case.input.plan.steps.len()];
        for (step, scope) in scopes.iter().enumerate() {
            let origin = draft.revisions.as_ref().map_or(Some(step), |all| all.get(step)?.origins.first().copied());
            origin.and_then(|origin| by_origin.get_mut(origin)).into_iter().for_each(|slot| *slot = *scope);
        }
        draft.scopes = by_origin.into();
        if intent::changes(&draft.trace, &scopes) { draft.in_view(View::Meant) } else { Ok(draft) }
    }

    pub fn in_view(&self, view: View) -> Result<Self, PastLimit> {
        Self::new(self.case, self.revisions.clone(), self.scopes.clone(), view)
    }

    pub fn revised(&self, plan: Vec<Revision>, view: View) -> Result<Self, PastLimit> {
        Self::new(self.case, Some(plan.into()), self.scopes.clone(), view)
    }

    pub fn steps(&self) -> Vec<StepText<'_>> {
        steps(self.case, self.revisions.as_deref(), &self.scopes)
    }

    pub fn subject<'s>(&'s self, steps: &'s [StepText<'s>]) -> Subject<'s, 'a> {
        self.case.subject(&self.trace, steps)
    }

    pub fn placer(&self) -> Placer<'_> {
        Placer { case: self.case, revisions: self.revisions.as_deref() }
    }

    pub fn current(&self) -> Vec<Revision> {
        let originals =
            self.case.input.plan.steps.iter().enumerate().map(|(index, step)| Revision::original(index, &step.text));
        self.revisions.as_deref().map_or_else(|| originals.collect(), <[_]>::to_vec)
    }

    /// Everything that would keep it from running unattended, apart from lost state and switches of user.
    pub fn faults(&self) -> Result<Vec<Placed>, PastLimit> {
        let (steps, placer, mut faults) = (self.steps(), self.placer(), Vec::new());
        let subject = self.subject(&steps);
        checks::faults(&subject, &mut faults);
        if faults.len() > MOST_FINDINGS {
            return Err(PastLimit(0, format!("it has more than {MOST_FINDINGS} faults")));
        }
        Ok(faults.into_iter().filter_map(|finding| placer.grade(finding, &subject)).collect())
    }
}
