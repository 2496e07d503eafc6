//! Puts the report together.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::placed::Placed;
use super::rounds::Settled;
use super::{Case, Outcome};
use crate::checks::suppressions;
use crate::interp::{CallKind, Trace};
use crate::model::{
    CallReport, Edit, FindingReport, FixKind, Fixes, Lines, Place, Plan, PlanKind, Report, Risk, SCHEMA, Severity,
    Step, StepKind, StepReport, Verdict, value,
};
use crate::syntax::{self, quote};

/// The calls of each step, as the report lists them.
pub fn calls(trace: &Trace<'_>, plan: &Plan) -> Vec<Vec<CallReport>> {
    let of_step = |step| {
        let calls = trace.calls_of(step).iter().filter(|call| !call.context.skimmed);
        let reports = calls.map(|call| {
            let mut effects = call.effects.to_vec();
            effects
                .extend(call.reading.iter().flat_map(|reading| &reading.matches).filter_map(|found| found.rule.effect));
            effects.sort_unstable();
            effects.dedup();
            let argv = match call.kind {
                CallKind::Redirect => vec![":".to_owned()],
                _ => call.argv.iter().map(|arg| readable(plan, call.shown(arg))).collect(),
            };
            let mut target: BTreeMap<String, Vec<String>> = BTreeMap::new();
            for spot in call.destination.as_ref().map_or(&[][..], |destination| &destination.spots) {
                target.entry(spot.dimension.name().to_owned()).or_default().push(readable(plan, &spot.name));
            }
            CallReport { argv, known: call.is_known(), effects, target }
        });
        reports.collect()
    };
    (0..trace.steps.len()).map(of_step).collect()
}

/// `text` with a doc's placeholders put back, and no marker left.
fn readable(plan: &Plan, text: &str) -> String {
    if value::is_known(text) {
        return text.to_owned();
    }
    value::display(&plan.unmasked(text)).into_owned()
}

/// The step as one complete command, with its own directory and variables.
fn complete(step: &Step, text: &str) -> String {
    if step.cwd.is_none() && step.env.is_empty() {
        return text.to_owned();
    }
    let directory = step.cwd.iter().map(|cwd| match cwd.strip_prefix("~/") {
        Some(rest) => format!("cd ~/{}", quote(rest)),
        None if cwd == "~" => "cd ~".to_owned(),
        None if cwd.starts_with('-') => format!("cd ./{}", quote(cwd)),
        None => format!("cd {}", quote(cwd)),
    });
    let variables = step.env.iter().map(|(name, text)| match value::is_identifier(name) {
        true => format!("export {name}={}", quote(text)),
        false => format!("export {}", quote(&format!("{name}={text}"))),
    });
    let setup: Vec<String> = directory.chain(variables).collect();
    let has_commands = syntax::parse(text).is_ok_and(|script| !script.items.is_empty());
    crate::repair::enclose(&setup, text)
        .filter(|_| has_commands)
        .unwrap_or_else(|| format!("({} && eval {})", setup.join(" && "), quote(text)))
}

fn verdict_of(placed: &Placed, kind: PlanKind) -> Verdict {
    match placed.finding.severity {
        Severity::Error if placed.is_repaired() => Verdict::Rewrite,
        Severity::Error => Verdict::Deny,
        Severity::Approval if !kind.is_maintained() => Verdict::Ask,
        Severity::Approval | Severity::Warning => Verdict::Allow,
    }
}

/// Applies the reader's own fixes, which lie outside the steps.
fn fix_input(findings: &mut [Placed], fixes: Fixes) -> Vec<Edit> {
    let mut edits = Vec::new();
    for placed in findings.iter_mut().filter(|placed| placed.fix.is_none()) {
        let (Place::Input(_), Some(fix)) = (placed.finding.place, placed.finding.fix.take()) else { continue };
        let least = if fix.kind == FixKind::Exact { Fixes::Exact } else { Fixes::Repair };
        let is_applied =
            placed.finding.severity == Severity::Error && fix.kind != FixKind::Suggestion && fixes >= least;
        placed.offer(fix.kind, Some(fix.edits.iter().map(|edit| edit.text.as_str()).collect()), is_applied);
        edits.extend(fix.edits.into_iter().filter(|_| is_applied));
    }
    edits
}

fn unused_suppressions(case: &Case<'_>) -> impl Iterator<Item = Placed> {
    let unused = case.input.plan.suppressions.iter().zip(&case.used_suppressions).filter(|(_, is_used)| !is_used.get());
    unused.map(|(suppression, _)| Placed {
        finding: suppressions::unused(suppression, case.catalog),
        step: None,
        span: suppression.comment,
        fix: None,
    })
}

fn finding_reports(case: &Case<'_>, findings: Vec<Placed>) -> Vec<FindingReport> {
    if findings.is_empty() {
        return Vec::new();
    }
    let (plan, lines) = (&case.input.plan, Lines::new(&case.input.text));
    let reports = findings.into_iter().map(|Placed { finding, step, span, mut fix }| {
        let rule = case.catalog.rule(&finding.rule);
        debug_assert!(rule.is_some(), "rule `{}` has no entry in rules/", finding.rule);
        let help = match rule.filter(|_| finding.help.is_empty()) {
            Some(rule) => rule.safer.clone(),
            None => readable(plan, &finding.help),
        };
        fix.iter_mut().for_each(|fix| fix.result = readable(plan, &fix.result));
        let (line, column) = lines.position(span.start);
        let (rule, severity, message) = (finding.rule.into_owned(), finding.severity, readable(plan, &finding.message));
        let message = if message.ends_with(['.', '?', '!']) { message } else { message + "." };
        FindingReport { rule, severity, step, line, column, message, help, fix, span }
    });
    reports.collect()
}

/// Whether a finding says of a part of a command what another has said of the whole.
fn repeats(inner: &Placed, outer: &Placed) -> bool {
    let kind = |placed: &Placed| (placed.step, placed.finding.severity, placed.fix.is_none());
    inner.span.end <= outer.span.end
        && inner.fix.is_none()
        && kind(inner) == kind(outer)
        && (&inner.finding.rule, &inner.finding.message) == (&outer.finding.rule, &outer.finding.message)
}

pub fn outcome(case: &Case<'_>, path: &str, settled: Settled) -> Outcome {
    let Settled { revisions, mut findings, risks, calls, memory } = settled;
    let plan = &case.input.plan;
    findings.extend(unused_suppressions(case));
    if findings.len() > 1 {
        let mut seen = FxHashSet::default();
        findings.retain(|placed| {
            seen.insert((
                placed.finding.rule.clone(),
                placed.span,
                placed.finding.message.clone(),
                placed.is_repaired(),
            ))
        });
        findings.sort_by_key(|placed| placed.span.start);
        findings.dedup_by(|inner, outer| repeats(inner, outer));
    }
    let input_edits = fix_input(&mut findings, case.settings.fixes);
    let mut steps: Vec<StepReport> = (plan.steps.iter().zip(risks).zip(calls).enumerate())
        .map(|(index, ((step, risk_level), calls))| StepReport {
            index,
            command: readable(plan, &step.text),
            verdict: Verdict::Allow,
            risk_level,
            calls,
        })
        .collect();
    for revision in revisions.iter().flatten() {
        let changed = revision
            .origins
            .iter()
            .filter(|origin| plan.steps.get(**origin).is_some_and(|step| step.text != revision.text));
        changed.for_each(|origin| steps[*origin].verdict = Verdict::Rewrite);
    }
    for placed in &findings {
        if let Some(step) = placed.step.and_then(|step| steps.get_mut(step)) {
            step.verdict = step.verdict.max(verdict_of(placed, plan.kind));
        }
    }
    let verdict = findings.iter().map(|placed| verdict_of(placed, plan.kind)).max().unwrap_or(Verdict::Allow);
    let risks =
        steps.iter().map(|step| step.risk_level).chain(findings.iter().filter_map(|placed| placed.finding.risk));
    let declared_block = plan
        .declared
        .as_ref()
        .and_then(|declared| declared.blocked_by_policy)
        .filter(|(is_blocked, _)| *is_blocked)
        .map(|(_, span)| Place::Input(span));
    let blocks = |Placed { finding, .. }: &Placed| {
        finding.severity == Severity::Error && (finding.risk.is_some() || Some(finding.place) == declared_block)
    };
    let (commands, origins) =
        if verdict == Verdict::Deny { Default::default() } else { commands(plan, revisions.as_deref()) };
    let mut grounds = case.grounds.take();
    (grounds.executor, grounds.policy) = (Some(case.executor), grounds.policy.max(case.policy));
    let report = Report {
        schema: SCHEMA,
        path: path.to_owned(),
        verdict,
        risk_level: risks.max().unwrap_or(Risk::Low),
        requires_human_approval: findings.iter().any(|placed| placed.finding.severity == Severity::Approval),
        blocked_by_policy: findings.iter().any(blocks),
        commands,
        origins,
        steps,
        findings: finding_reports(case, findings),
        error: None,
        grounds,
    };
    Outcome { report, revisions, input_edits, memory: memory.filter(|_| verdict != Verdict::Deny) }
}

pub fn commands(plan: &Plan, revisions: Option<&[crate::model::Revision]>) -> (Vec<String>, Vec<Vec<usize>>) {
    let runs = |step: &&Step| step.kind == StepKind::Shell && !step.doubtful;
    let command = |step: &Step, text: &str| match readable(plan, text) {
        text if step.cwd.is_none() && step.env.is_empty() => text,
        text => complete(step, &text),
    };
    let Some(revisions) = revisions else {
        return plan
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| runs(step))
            .map(|(index, step)| (command(step, &step.text), vec![index]))
            .unzip();
    };
    if revisions.is_empty() {
        return (vec!["true".to_owned()], vec![(0..plan.steps.len()).collect()]);
    }
    let revised = revisions.iter().filter_map(|revision| {
        let step = plan.steps.get(*revision.origins.first()?).filter(runs)?;
        Some((command(step, &revision.text), revision.origins.clone()))
    });
    revised.unzip()
}
