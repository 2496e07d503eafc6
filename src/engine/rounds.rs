//! Checks and repairs in rounds, until a round has nothing left to repair.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::placed::{Placed, Placer};
use super::{Case, assemble};
use crate::checks::{self, MOST_FINDINGS, Subject, background, harm, lost_state, user_switch};
use crate::interp::{self, Memory, Setup, StepText, Topic, Trace, View};
use crate::model::{
    CallReport, Edit, Executor, Finding, FixKind, Fixes, Place, Policy, Remedy, Revision, Risk, Severity, Span,
    StepKind,
};
use crate::repair::{self, Carried};

const MOST_ROUNDS: usize = 12;
/// The work of following the plan, over all rounds.
const MOST_WORK: usize = 8_000_000;
/// Bytes of repaired steps that the findings of one round repeat.
const MOST_SHOWN_BYTES: usize = 4 << 20;
/// A repaired plan may be this many times as long as the original, or this many bytes.
const GROWTH: usize = 32;
const ALWAYS_ALLOWED_BYTES: usize = 1 << 20;

/// A rule at a place of the original.
type Key = (String, Option<usize>, Span);

pub struct Settled {
    pub revisions: Option<Vec<Revision>>,
    /// What was repaired on the way, and then what is left.
    pub findings: Vec<Placed>,
    /// By original step.
    pub risks: Vec<Risk>,
    pub calls: Vec<Vec<CallReport>>,
    pub memory: Option<Memory>,
}

/// A limit that was passed, and the original step at which it was.
pub struct PastLimit(pub usize, pub String);

enum Stop {
    Limit(PastLimit),
    /// These fixes did not do what they promise. Their steps are then left as written, since a half-repaired step
    /// might be repaired further by a second check.
    Misfire(Vec<Key>),
}

pub fn settle(case: &Case<'_>) -> Result<Settled, PastLimit> {
    let (settled, has_misfired) = attempt(case, case.settings.fixes, None)?;
    let Some(partial) = settled.revisions.as_ref().filter(|_| has_misfired) else { return Ok(settled) };
    // The fixes that are left must be all that a second check of their result would make.
    let work = case.work.get();
    let again = attempt(case, case.settings.fixes, Some(partial)).ok().and_then(|(again, _)| again.revisions);
    case.work.set(work);
    if again.is_some_and(|again| again.iter().map(|it| &it.text).eq(partial.iter().map(|it| &it.text))) {
        return Ok(settled);
    }
    attempt(case, Fixes::None, None).map(|(unrepaired, _)| unrepaired)
}

/// Repairs the plan, or `start` in its place, and says whether a fix had to be withdrawn.
fn attempt(case: &Case<'_>, fixes: Fixes, start: Option<&Vec<Revision>>) -> Result<(Settled, bool), PastLimit> {
    let mut distrusted = FxHashSet::default();
    for fixes in [fixes, fixes, fixes, Fixes::None] {
        let rounds = Rounds { case, fixes, distrusted: &distrusted, revisions: start.cloned(), repaired: Vec::new() };
        match rounds.run() {
            Ok(settled) => return Ok((settled, !distrusted.is_empty())),
            Err(Stop::Limit(limit)) => return Err(limit),
            Err(Stop::Misfire(keys)) => distrusted.extend(keys.into_iter().map(|(_, step, _)| step)),
        }
    }
    Err(PastLimit(0, "its repairs do not settle".to_owned()))
}

struct Rounds<'a> {
    case: &'a Case<'a>,
    fixes: Fixes,
    distrusted: &'a FxHashSet<Option<usize>>,
    revisions: Option<Vec<Revision>>,
    repaired: Vec<Placed>,
}

/// A repaired plan, and the findings that it answers.
type Repair = (Vec<Revision>, Vec<Placed>);

enum Carry {
    Nothing,
    Repair(Repair),
    /// The executor's habits are in the way, so the next round repairs for one that keeps nothing.
    AsStateless,
}

fn key(placed: &Placed) -> Key {
    (placed.finding.rule.to_string(), placed.step, placed.span)
}

impl Rounds<'_> {
    fn run(mut self) -> Result<Settled, Stop> {
        let (case, plan) = (self.case, &self.case.input.plan);
        let (mut calls, mut meant_memory, mut kept_memory) = (Vec::new(), None, None);
        let mut uncarried: Vec<Placed> = Vec::new();
        let (mut unreadable, mut latest): (Option<usize>, Vec<Key>) = (None, Vec::new());
        let mut stand_in = None;
        for round in 0..=MOST_ROUNDS {
            let steps: Vec<StepText<'_>> = match &self.revisions {
                None => plan.steps.iter().map(|step| StepText { text: &step.text, step }).collect(),
                Some(revisions) => {
                    let original = |revision: &Revision| plan.steps.get(*revision.origins.first()?);
                    revisions
                        .iter()
                        .filter_map(|revision| Some(StepText { text: &revision.text, step: original(revision)? }))
                        .collect()
                }
            };
            let memory = kept_memory.as_ref().or(case.situation.memory);
            let setup = Setup {
                catalog: case.catalog,
                executor: stand_in.take().unwrap_or(case.executor),
                view: View::Meant,
                host: case.situation.host,
                memory,
                substitutions: &plan.substitutions,
                tracks: &plan.tracks,
            };
            let trace = interp::follow(&steps, setup);
            let placer = Placer { case, revisions: self.revisions.as_deref() };
            check_limits(&trace, &placer)?;
            let errors = trace.steps.iter().filter(|step| step.source.is_err()).count();
            if unreadable.replace(errors).is_some_and(|before| errors > before) {
                return Err(Stop::Misfire(latest));
            }
            if round == 0 && self.revisions.is_none() {
                calls = assemble::calls(&trace, plan);
                meant_memory = case.situation.memory.map(|_| Memory::after(&trace));
            }
            let subject = Subject { executor: setup.executor, ..case.subject(&trace, &steps) };
            let (mut left, mut is_carried) = (Vec::new(), false);
            let mut repair = self.switch_users(&subject, &placer, &mut left);
            repair = repair.or_else(|| self.free_servers(&subject, &placer));
            if repair.is_none() {
                match self.carry_state(&subject, &placer, &mut left)? {
                    Carry::Nothing => {}
                    Carry::Repair(carried) => (repair, is_carried) = (Some(carried), true),
                    Carry::AsStateless => {
                        stand_in = Some(Executor::Stateless);
                        continue;
                    }
                }
            }
            if repair.is_none() {
                let mut faults = Vec::new();
                checks::faults(&subject, &mut faults);
                if faults.len() + self.repaired.len() > MOST_FINDINGS {
                    return Err(Stop::Limit(PastLimit(0, format!("it has more than {MOST_FINDINGS} faults"))));
                }
                let switched: Vec<_> =
                    left.iter().filter(|placed| placed.finding.rule == "lost-user").map(|placed| placed.step).collect();
                left.extend(
                    faults
                        .into_iter()
                        .filter_map(|finding| placer.grade(finding, &subject))
                        .filter(|placed| !switched.contains(&placed.step)),
                );
                repair = self.edit_steps(&subject, &mut left);
            }
            let Some((revisions, repaired)) = repair else {
                // Harm is judged on what will really run.
                let actual =
                    (!trace.reads.is_empty()).then(|| interp::follow(&steps, Setup { view: View::Actual, ..setup }));
                let trace = actual.as_ref().unwrap_or(&trace);
                check_limits(trace, &placer)?;
                let risks = judge_harm(&case.subject(trace, &steps), &placer, &mut left);
                let memory = meant_memory.map(|memory| memory.with_world(trace));
                self.repaired.extend(left);
                if !uncarried.is_empty() {
                    let mut reported: FxHashSet<Key> = self.repaired.iter().map(key).collect();
                    self.repaired.extend(uncarried.into_iter().filter(|placed| reported.insert(key(placed))));
                }
                return Ok(Settled { revisions: self.revisions, findings: self.repaired, risks, calls, memory });
            };
            self.check_size(&revisions)?;
            let revisions = self.without_new_tracked_cd(revisions);
            latest = repaired.iter().map(key).collect();
            let earlier: FxHashSet<(Key, &str)> =
                self.repaired.iter().map(|placed| (key(placed), placed.finding.message.as_str())).collect();
            let again =
                repaired.iter().filter(|placed| earlier.contains(&(key(placed), placed.finding.message.as_str())));
            let again: Vec<Key> = again.map(key).collect();
            if !again.is_empty() {
                return Err(Stop::Misfire(again));
            }
            self.repaired.extend(repaired);
            self.revisions = Some(revisions);
            if is_carried {
                // Steps now set for themselves what they need, so later rounds may not see what could not be carried.
                kept_memory = case.situation.memory.map(|memory| memory.as_kept(case.situation.host));
                if kept_memory.is_some() { &mut self.repaired } else { &mut uncarried }.extend(left);
            }
        }
        Err(Stop::Misfire(latest))
    }

    /// A session remembers a `cd` among other commands as lost, so a repair must not leave one that `aoss` follows.
    fn without_new_tracked_cd(&self, mut revisions: Vec<Revision>) -> Vec<Revision> {
        if self.case.executor != Executor::Aoss || self.case.situation.memory.is_none() {
            return revisions;
        }
        for revision in revisions.iter_mut().filter(|revision| interp::is_tracked_cd(&revision.text)) {
            let original = revision.origins.first().and_then(|step| self.case.input.plan.steps.get(*step));
            if original.is_some_and(|step| !interp::is_tracked_cd(&step.text)) {
                *revision = revision.edited(&[Edit::insert(0, "("), Edit::insert(revision.text.len(), ")")]);
            }
        }
        revisions
    }

    fn check_size(&self, revisions: &[Revision]) -> Result<(), Stop> {
        let bytes: usize = revisions.iter().map(|revision| revision.text.len()).sum();
        if bytes > ALWAYS_ALLOWED_BYTES.max(self.case.input.text.len() * GROWTH) { Err(too_large()) } else { Ok(()) }
    }

    fn current(&self) -> Vec<Revision> {
        let originals = || {
            self.case
                .input
                .plan
                .steps
                .iter()
                .enumerate()
                .map(|(index, step)| Revision::original(index, &step.text))
                .collect()
        };
        self.revisions.clone().unwrap_or_else(originals)
    }

    fn permits(&self, placed: &Placed, kind: FixKind) -> bool {
        let is_allowed = match kind {
            FixKind::Exact => self.fixes >= Fixes::Exact,
            FixKind::Repair => self.fixes >= Fixes::Repair,
            FixKind::Suggestion => false,
        };
        is_allowed && placed.finding.severity == Severity::Error && !self.distrusted.contains(&placed.step)
    }

    fn switch_users(&self, subject: &Subject<'_, '_>, placer: &Placer<'_>, left: &mut Vec<Placed>) -> Option<Repair> {
        let switches = user_switch::switches(subject);
        if switches.is_empty() {
            return None;
        }
        let current = self.current();
        let (mut plan, mut repaired, mut next) = (Vec::new(), Vec::new(), 0);
        for switch in switches {
            let Some(mut placed) = placer.grade(switch.finding.clone(), subject) else { continue };
            let replacement = repair::run_as_switched_user(subject, &current, &switch);
            let is_applied = replacement.is_some() && self.permits(&placed, FixKind::Repair);
            placed.offer(
                FixKind::Repair,
                replacement.as_ref().and_then(|steps| steps.first()).map(|first| first.text.clone()),
                is_applied,
            );
            match replacement.filter(|_| is_applied) {
                Some(replacement) => {
                    plan.extend_from_slice(current.get(next..switch.step)?);
                    plan.extend(replacement);
                    next = switch.exit.map_or(switch.inside.end, |exit| exit + 1);
                    repaired.push(placed);
                }
                None => left.push(placed),
            }
        }
        plan.extend_from_slice(current.get(next..)?);
        (!repaired.is_empty()).then_some((plan, repaired))
    }

    fn free_servers(&self, subject: &Subject<'_, '_>, placer: &Placer<'_>) -> Option<Repair> {
        if subject.trace.jobs.is_empty() || subject.trace.reads.is_empty() {
            return None;
        }
        let mut faults = Vec::new();
        background::check(subject, &mut faults);
        faults.retain(|fault| matches!(fault.remedy, Some((_, Remedy::DetachJob { serves: true, .. }))));
        let mut faults: Vec<Placed> = faults.into_iter().filter_map(|fault| placer.grade(fault, subject)).collect();
        self.edit_steps(subject, &mut faults)
    }

    fn carry_state(
        &self,
        subject: &Subject<'_, '_>,
        placer: &Placer<'_>,
        left: &mut Vec<Placed>,
    ) -> Result<Carry, Stop> {
        if subject.trace.reads.is_empty() {
            return Ok(Carry::Nothing);
        }
        let kind_of = |id| match subject.trace.journal.get(id).map(|setter| setter.topic) {
            Some(Topic::Alias | Topic::PlanKey) => FixKind::Repair,
            _ => FixKind::Exact,
        };
        let losses: Vec<_> = lost_state::losses(subject)
            .into_iter()
            .filter_map(|loss| Some((loss.setter, loss.reader, placer.grade(loss.finding, subject)?)))
            .collect();
        let errors = || losses.iter().filter(|(.., placed)| placed.finding.severity == Severity::Error);
        let permitted: BTreeSet<_> =
            errors().filter(|(id, _, placed)| self.permits(placed, kind_of(*id))).map(|(id, ..)| *id).collect();
        // With no fix permitted, the repair is still worked out so that it can be shown.
        let is_applied = !permitted.is_empty();
        let wanted = if is_applied {
            permitted
        } else {
            errors().filter(|(.., placed)| !self.distrusted.contains(&placed.step)).map(|(id, ..)| *id).collect()
        };
        let current = self.current();
        let (plan, carried) = match repair::carry_state(subject, &current, wanted) {
            Carried::Plan(plan, carried) => (plan, carried),
            Carried::JoinsTrackedCd if is_applied => return Ok(Carry::AsStateless),
            Carried::JoinsTrackedCd => (current.clone(), BTreeSet::new()),
            Carried::TooLarge => return Err(too_large()),
        };
        let mut repaired = Vec::new();
        for (id, reader, mut placed) in losses {
            if carried.contains(&id) {
                let origin = current.get(reader).and_then(|revision| revision.origins.first());
                let position = plan.partition_point(|revision| revision.origins.last() < origin);
                let result = plan.get(position).filter(|revision| revision.origins.first() <= origin);
                placed.offer(
                    kind_of(id),
                    Some(result.map(|revision| super::placed::shown_result(&revision.text)).unwrap_or_default()),
                    is_applied,
                );
            }
            if is_applied && carried.contains(&id) { repaired.push(placed) } else { left.push(placed) }
        }
        Ok(if repaired.is_empty() { Carry::Nothing } else { Carry::Repair((plan, repaired)) })
    }

    /// Applies the fixes that stay inside one step. One that overlaps another waits for the next round.
    fn edit_steps(&self, subject: &Subject<'_, '_>, left: &mut [Placed]) -> Option<Repair> {
        let mut edits: Vec<Vec<Edit>> = Vec::new();
        let (mut repaired, mut with_pasted, mut shown_bytes) = (Vec::new(), FxHashSet::default(), 0);
        for placed in left.iter_mut() {
            let (Some((kind, remedy)), Place::Step(index, _)) = (placed.finding.remedy.clone(), placed.finding.place)
            else {
                continue;
            };
            let Some(step) =
                subject.steps.get(index).filter(|step| step.step.kind == StepKind::Shell && !step.step.doubtful)
            else {
                continue;
            };
            let Some(fix) = repair::write(subject, index, &remedy) else { continue };
            edits.resize(subject.steps.len(), Vec::new());
            let taken = &mut edits[index];
            let is_repeat = fix.edits.iter().all(|edit| taken.iter().rev().take(64).any(|other| other == edit));
            let collides = || {
                fix.edits
                    .iter()
                    .any(|edit| taken.iter().rev().take(256).any(|other| repair::overlaps(edit.span, other.span)))
            };
            // What else seems wrong with a step may only be a pasted character's doing.
            let is_pasted = matches!(remedy, Remedy::Retype(_));
            let waits = !is_pasted && with_pasted.contains(&index);
            let is_applied = self.permits(placed, kind) && !waits && (is_repeat || !collides());
            with_pasted.extend((is_pasted && is_applied).then_some(index));
            let is_shown = step.text.len() <= super::placed::LONGEST_RESULT && shown_bytes < MOST_SHOWN_BYTES;
            let result = is_shown.then(|| repair::apply_edits(step.text, &fix.edits));
            shown_bytes += result.as_ref().map_or(0, String::len);
            placed.offer(kind, Some(result.unwrap_or_else(|| "…".to_owned())), is_applied);
            if is_applied {
                taken.extend(fix.edits.into_iter().filter(|_| !is_repeat));
                repaired.push(placed.clone());
            }
        }
        if repaired.is_empty() {
            return None;
        }
        let edited = self.current().into_iter().zip(&edits).filter_map(|(revision, edits)| {
            if edits.is_empty() {
                Some(revision)
            } else {
                Some(revision.edited(edits)).filter(|edited| !edited.text.trim().is_empty())
            }
        });
        Some((edited.collect(), repaired))
    }
}

fn too_large() -> Stop {
    Stop::Limit(PastLimit(0, "its repair would be too large".to_owned()))
}

fn check_limits(trace: &Trace<'_>, placer: &Placer<'_>) -> Result<(), Stop> {
    let work = placer.case.work.get() + trace.work;
    placer.case.work.set(work);
    match trace.exceeded.clone().or((work > MOST_WORK).then(|| (0, "its repair takes too much work".to_owned()))) {
        Some((step, limit)) => Err(Stop::Limit(PastLimit(placer.origin(step, Span::default()).0, limit))),
        None => Ok(()),
    }
}

/// Adds the findings about harm, and returns the risk of each original step.
fn judge_harm(subject: &Subject<'_, '_>, placer: &Placer<'_>, out: &mut Vec<Placed>) -> Vec<Risk> {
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
            harm::base_risk(call),
        );
    }
    let mut findings: Vec<Finding> = Vec::new();
    let is_named = |(rule, _): &(String, _)| rule == "changes-state";
    let asks = case.policy == Policy::Production
        || case.settings.levels.iter().chain(&case.settings.minimum_levels).any(is_named);
    harm::check(subject, asks, &mut findings);
    for finding in findings.iter().chain(out.iter().map(|placed| &placed.finding)) {
        let step = finding.call.and_then(|call| subject.trace.calls.get(call)).map(|call| call.step).or(finding.step());
        let risk = finding.risk.or((finding.rule == "action-in-prose").then_some(Risk::Medium));
        if let Some((step, risk)) = step.zip(risk) {
            raise(step, own_span(step, finding.place), risk);
        }
    }
    out.extend(findings.into_iter().filter_map(|finding| placer.grade(finding, subject)));
    let mut of_input = case.input.plan.findings.clone();
    if let Some(declared) = &case.input.plan.declared {
        crate::policy::contract::check(declared, risks.iter().copied().max().unwrap_or_default(), &mut of_input);
    }
    let original = Placer { case, revisions: None };
    out.extend(of_input.into_iter().filter_map(|finding| original.grade(finding, subject)));
    risks
}
