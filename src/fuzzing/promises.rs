//! What holds of every report and of every repair.

use std::io;

use serde::de::IgnoredAny;

use crate::engine::{Checked, Checker, Situation};
use crate::input::Input;
use crate::model::{FindingReport, FixKind, PlanKind, Severity, StepKind, Verdict};
use crate::report::{Format, Printer};
use crate::syntax::{self, SecondReading};

const FORMATS: [Format; 6] =
    [Format::Pretty, Format::Concise, Format::Json, Format::Sarif, Format::Github, Format::Feedback];

/// An input whose repair has been checked in its turn.
pub struct Repair {
    first: Checked,
    second: Checked,
}

/// Checks `bytes`, prints the report and repairs them.
pub fn hold(checker: &Checker, bytes: &[u8]) -> Option<Repair> {
    let mut first = check(checker, bytes);
    report_is_sound(&first);
    let style = Printer::new(io::stdout(), FORMATS[bytes.len() % FORMATS.len()], false).style();
    assert!(style.render(&first, bytes, checker).is_ok(), "a report cannot be printed");

    // A repair that cannot be written back is withdrawn, and the verdict becomes `Invalid`.
    let Some(repaired) = first.repaired() else {
        assert_ne!(first.report().verdict, Verdict::Rewrite, "a rewrite changes nothing");
        return None;
    };
    let fixed = first.report().findings.iter().find(|finding| finding.is_fixed()).map_or("", |finding| &finding.rule);
    let mut second = check(checker, &repaired);
    let shown = String::from_utf8_lossy(&repaired);
    assert!(
        second.report().verdict != Verdict::Invalid,
        "a repair is unreadable: {}: {shown:?}",
        second.fault().unwrap_or_default().0
    );
    assert!(syntax_errors(&second) <= syntax_errors(&first), "a repair does not parse: {fixed} in {shown:?}");
    assert_eq!(format_of(&first, bytes), format_of(&second, &repaired), "a repair changes the format: {shown:?}");
    assert!(!is_json(first.text()) || is_json(second.text()), "a repair is no longer JSON: {shown:?}");
    if first.text().contains("\r\n") && !has_bare_line_feed(first.text()) {
        assert!(!has_bare_line_feed(second.text()), "a repair mixes line ends: {shown:?}");
    }
    let errors = second.report().findings.iter().filter(|finding| finding.severity != Severity::Warning);
    let rule = errors.map(|finding| finding.rule.clone()).next().unwrap_or_default();
    if first.report().verdict == Verdict::Rewrite {
        assert!(
            second.report().verdict == Verdict::Allow,
            "a rewrite is not allowed: {rule} after {fixed} in {shown:?}"
        );
    }
    assert!(second.repaired().is_none(), "a repair is not idempotent: {rule} after {fixed} in {shown:?}");
    Some(Repair { first, second })
}

/// The repaired file is read anew, so this also covers the rounds together and the writing of the file.
pub fn what_is_applied_verifies(checker: &Checker, Repair { first, second }: &Repair) {
    let shown = second.text();
    let (Some(old), Some(new)) = (&first.input, &second.input) else { return };
    for step in new.plan.steps.iter().filter(|step| old.plan.steps.iter().all(|old| old.text != step.text)) {
        let reading = syntax::parse(&step.text).map(|script| syntax::second_reading(&step.text, &script));
        assert!(!matches!(reading, Ok(SecondReading::Disagrees)), "the second reader disputes a repair: {shown:?}");
    }
    // Any other repair declares a difference, which only the engine knows.
    let is_carried = |finding: &FindingReport| {
        finding.rule.starts_with("lost-") && finding.fix.as_ref().is_some_and(|fix| fix.kind == FixKind::Exact)
    };
    let mut findings = first.report().findings.iter();
    if findings.all(|it| if it.is_fixed() { is_carried(it) } else { !it.rule.starts_with("lost-") }) {
        assert!(checker.keeps_state(old, new), "a repair of state does not verify: {shown:?}");
    }
}

/// Without the net that turns a panic into `Invalid`.
fn check(checker: &Checker, bytes: &[u8]) -> Checked {
    match Input::read(bytes, "-", checker.settings()) {
        Ok(input) => {
            Checked { outcome: checker.check_input(&input, "-", Situation::default()), input: Some(input), error: None }
        }
        Err(error) => Checked::unreadable("-", error),
    }
}

pub fn report_is_sound(checked: &Checked) {
    let (report, text) = (checked.report(), checked.text());
    assert_eq!(report.error.is_some(), report.verdict == Verdict::Invalid, "only an invalid report has an error");
    assert!(!report.error.as_ref().is_some_and(|error| error.contains("met an internal error")), "a check panicked");
    assert!(report.verdict < Verdict::Deny || report.commands.is_empty(), "a refusal has commands");
    assert_eq!(report.commands.len(), report.origins.len(), "a command has no origins");
    assert!(report.origins.iter().flatten().all(|&step| step < report.steps.len()), "an origin is no step");
    for finding in &report.findings {
        let span = finding.span;
        assert!(span.start <= span.end && span.end <= text.len(), "a span lies outside the text: {finding:?}");
        assert!(finding.step.is_none_or(|step| step < report.steps.len()), "a finding is in no step: {finding:?}");
        let is_left = finding.severity == Severity::Error && !finding.is_fixed();
        assert!(!is_left || !report.may_run(), "an error is let through: {finding:?}");
    }
    if report.may_run() && checked.input.as_ref().is_some_and(|input| !input.plan.kind.is_maintained()) {
        for command in &report.commands {
            assert!(syntax::parse(command).is_ok(), "unreadable text is let through: {command:?}");
        }
    }
}

fn syntax_errors(checked: &Checked) -> usize {
    let steps = checked.input.iter().flat_map(|input| &input.plan.steps);
    steps.filter(|step| step.kind == StepKind::Shell && syntax::parse(&step.text).is_err()).count()
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn has_bare_line_feed(text: &str) -> bool {
    text.matches('\n').count() > text.matches("\r\n").count()
}

/// The kind of plan, and the encoding that a byte-order mark names.
fn format_of(checked: &Checked, bytes: &[u8]) -> (Option<PlanKind>, Option<&'static str>) {
    let mark = encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.name());
    (checked.input.as_ref().map(|input| input.plan.kind), mark)
}
