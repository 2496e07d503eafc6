//! From risk and a team's settings to what each finding demands.

use crate::checks::{Subject, build_files};
use crate::model::{Exception, Executor, Finding, Level, PlanKind, Policy, Risk, Severity, glob_matches};

/// The finding as the policy and the settings have it, or `None` if it is of no concern.
pub fn grade(mut finding: Finding, policy: Policy, subject: &Subject<'_, '_>) -> Option<Finding> {
    if let Some(build) = subject.kind.build() {
        finding = build_files::adjust(finding, build, subject)?;
    }
    let settings = subject.settings;
    let is_for_people = subject.kind == PlanKind::Doc && subject.executor == Executor::Human;
    let rule = subject.catalog.rule(&finding.rule);
    let for_people = rule.and_then(|rule| rule.for_people).filter(|_| is_for_people);
    let own = match (finding.risk.filter(|_| for_people.is_none()), for_people.unwrap_or(finding.severity)) {
        (Some(Risk::Critical), _) | (None, Severity::Error) => Level::Error,
        (Some(Risk::High), _) | (None, Severity::Approval) => Level::Approval,
        (Some(Risk::Medium), _) if policy == Policy::Production => Level::Approval,
        (_, Severity::Warning) => Level::Warning,
        (Some(Risk::Medium | Risk::Low), _) => Level::Off,
    };
    let strictest = |levels: &[(String, Level)]| {
        levels.iter().filter(|(pattern, _)| glob_matches(pattern, &finding.rule)).map(|(_, level)| *level).max()
    };

    let floor = if rule.is_some_and(|rule| rule.mandatory) { own } else { Level::Off };
    let minimum = strictest(&settings.minimum_levels).unwrap_or(Level::Off).max(floor);
    let mut level = strictest(&settings.levels).unwrap_or(own);
    let mut exceptions = settings.exceptions.iter().filter(|exception| covers(exception, &finding, subject));
    if exceptions.clone().any(|exception| exception.expired.is_none()) {
        level = Level::Off;
    } else if let Some(Exception { expired: Some(date), reason, .. }) = exceptions.next() {
        finding.message += &format!(" The exception for it ({reason}) ran out on {date}.");
    }
    finding.severity = match level.max(minimum) {
        Level::Off => return None,
        Level::Warning => Severity::Warning,
        Level::Approval => Severity::Approval,
        Level::Error => Severity::Error,
    };
    Some(finding)
}

fn covers(exception: &Exception, finding: &Finding, subject: &Subject<'_, '_>) -> bool {
    if exception.rule.as_ref().is_some_and(|rule| !glob_matches(rule, &finding.rule)) {
        return false;
    }
    // An exception that names no rule was not written with the worst in mind.
    if exception.rule.is_none() && finding.risk == Some(Risk::Critical) {
        return false;
    }
    let Some(pattern) = &exception.command else { return true };
    let pattern = pattern.replace('[', "[[]").replace('?', "[?]");
    let Some(call) = finding.call.and_then(|index| subject.trace.calls.get(index)) else {
        let crate::model::Place::Step(step, span) = finding.place else { return false };
        return subject.steps.get(step).is_some_and(|step| glob_matches(&pattern, span.of(step.text)));
    };
    let wrappers = subject
        .trace
        .wrappers(call)
        .take_while(|wrapper| wrapper.command == call.command && wrapper.effects.is_empty());
    // `..` would let a pattern for one folder cover any other.
    std::iter::once(call)
        .chain(wrappers)
        .map(|call| call.line())
        .any(|line| glob_matches(&pattern, &line) && (!line.contains("..") || pattern.contains("..")))
}
