//! Checks a build file unit by unit, and puts one report together.

mod repairs;

use std::cell::Cell;

use self::repairs::Proposal;
use super::draft::PastLimit;
use super::{Checker, Outcome, Situation, assemble, rounds};
use crate::input::{Input, Unit};
use crate::model::{FixKind, Lines, Plan, Report, Risk, Severity, Span, Verdict};

/// One check of one version of the file.
struct Pass<'a> {
    checker: &'a Checker,
    input: &'a Input,
    /// What all passes have taken so far.
    work: &'a Cell<usize>,
}

/// What was found in one unit, and what would repair it.
struct Judged {
    report: Report,
    proposal: Option<Proposal>,
}

/// A limit that was passed, and the offset in the file at which it was.
type TooMuch = (usize, String);

impl Pass<'_> {
    /// The last is about the file's own comments.
    fn judge(&self) -> Result<Vec<Judged>, TooMuch> {
        let (whole, units) = (&self.input.plan, self.input.units().unwrap_or_default());
        let mut is_used = vec![false; whole.suppressions.len()];
        let mut judged: Vec<Judged> =
            units.iter().map(|unit| self.unit(unit, &mut is_used)).collect::<Result<_, _>>()?;
        let unused = whole.suppressions.iter().zip(is_used).filter(|(_, is_used)| !is_used);
        let suppressions = unused.map(|(suppression, _)| suppression.clone()).collect();
        let rest = Plan { kind: whole.kind, findings: whole.findings.clone(), suppressions, ..Plan::default() };
        let report = self.checker.check_input(&Input::of_plan(rest), "", Situation::default()).report;
        judged.push(Judged { report, proposal: None });
        Ok(judged)
    }

    fn unit(&self, unit: &Unit, is_used: &mut [bool]) -> Result<Judged, TooMuch> {
        let extent = unit.extent();
        let reaches = |covers: Span| covers.start <= extent.end && extent.start <= covers.end;
        let own = self.input.plan.suppressions.iter().enumerate().filter(|(_, it)| reaches(it.covers));
        let (indexes, suppressions): (Vec<usize>, Vec<_>) = own.map(|(index, it)| (index, it.clone())).unzip();
        let input = Input::of_plan(Plan { suppressions, ..unit.plan.clone() });
        let case = self.checker.case(&input, Situation::default());
        case.work.set(self.work.get());
        let placed = |PastLimit(step, limit)| (unit.sites.get(step).map_or(0, |site| site.whole.start), limit);
        let settled = rounds::settle(&case).map_err(placed)?;
        for (index, was_used) in indexes.into_iter().zip(&case.used_suppressions) {
            // Whether it hides nothing is known only when all units are checked.
            is_used[index] |= was_used.replace(true);
        }
        let Outcome { mut report, revisions, .. } = assemble::outcome(&case, "", settled);
        let proposal = repairs::propose(&case, &self.input.text, unit, &mut report, revisions).map_err(placed)?;
        self.work.set(case.work.get());
        Ok(Judged { report, proposal })
    }
}

pub fn check(checker: &Checker, input: &Input, path: &str) -> Outcome {
    let (pass, lines) = (Pass { checker, input, work: &Cell::new(0) }, Lines::new(&input.text));
    let mut judged = match pass.judge() {
        Ok(judged) => judged,
        Err((offset, limit)) => return Outcome::past_limit(path, &input.text, offset, &limit),
    };
    let input_edits = repairs::settle(&pass, &mut judged);
    let mut whole = Report { verdict: Verdict::Allow, risk_level: Risk::Low, error: None, ..Report::invalid(path, "") };
    for Judged { mut report, .. } in judged {
        let first = whole.steps.len();
        report.weigh_findings();
        report.steps.iter_mut().for_each(|step| step.index += first);
        report.origins.iter_mut().flatten().for_each(|origin| *origin += first);
        for finding in &mut report.findings {
            finding.step = finding.step.map(|step| step + first);
            (finding.line, finding.column) = lines.position(finding.span.start);
        }
        whole.verdict = whole.verdict.max(report.verdict);
        whole.risk_level = whole.risk_level.max(report.risk_level);
        whole.requires_human_approval |= report.requires_human_approval;
        whole.blocked_by_policy |= report.blocked_by_policy;
        whole.steps.extend(report.steps);
        whole.findings.extend(report.findings);
        whole.commands.extend(report.commands);
        whole.origins.extend(report.origins);
    }
    whole.findings.sort_by_key(|finding| finding.span.start);
    if whole.verdict == Verdict::Deny {
        (whole.commands, whole.origins) = Default::default();
    }
    Outcome { report: whole, revisions: None, input_edits, memory: None }
}

impl Report {
    /// Decides the verdicts anew, once findings have changed.
    fn weigh_findings(&mut self) {
        self.verdict = Verdict::Allow;
        self.steps.iter_mut().for_each(|step| step.verdict = Verdict::Allow);
        for error in self.findings.iter().filter(|finding| finding.severity == Severity::Error) {
            let verdict = if error.is_fixed() { Verdict::Rewrite } else { Verdict::Deny };
            self.verdict = self.verdict.max(verdict);
            if let Some(step) = error.step.and_then(|step| self.steps.get_mut(step)) {
                step.verdict = step.verdict.max(verdict);
            }
        }
    }

    fn withdraw_fixes(&mut self) {
        for fix in self.findings.iter_mut().filter_map(|finding| finding.fix.as_mut()).filter(|fix| fix.applied) {
            (fix.kind, fix.applied) = (FixKind::Suggestion, false);
        }
    }
}

impl Outcome {
    /// Makes warnings of a build file's errors, and repairs nothing.
    pub fn soften(&mut self) {
        let report = &mut self.report;
        report.withdraw_fixes();
        let errors = report.findings.iter_mut().filter(|finding| finding.severity == Severity::Error);
        errors.for_each(|error| error.severity = Severity::Warning);
        report.weigh_findings();
        report.blocked_by_policy = false;
        (report.commands, report.origins) = report.steps.iter().map(|it| (it.command.clone(), vec![it.index])).unzip();
        self.input_edits.clear();
    }
}
