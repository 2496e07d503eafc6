//! From risk and a team's settings to what each finding demands.

mod exceptions;

use crate::checks::{Subject, build_files, gate};
use crate::model::{Executor, Finding, Grounds, Level, PlanKind, Policy, Risk, Severity, glob_matches};

/// The finding as the policy and the settings have it, or `None` if it is of no concern. No call gets a policy
/// below `least`. An exception that makes a difference is noted in `grounds`.
pub fn grade(mut finding: Finding, least: Policy, subject: &Subject<'_, '_>, grounds: &mut Grounds) -> Option<Finding> {
    if let Some(build) = subject.kind.build() {
        finding = build_files::adjust(finding, build, subject)?;
    }
    let settings = subject.settings;
    let call = finding.call.and_then(|index| subject.trace.calls.get(index));
    let policy = gate::policy_for(subject, call).max(least);
    let is_for_people = subject.kind == PlanKind::Doc && subject.executor == Executor::Human;
    let rule = subject.catalog.rule(&finding.rule);
    let for_people = rule.and_then(|rule| rule.for_people).filter(|_| is_for_people);
    let own = match (finding.risk.filter(|_| for_people.is_none()), for_people.unwrap_or(finding.severity)) {
        (Some(Risk::Critical), _) | (None, Severity::Error) => Level::Error,
        _ if rule.is_some_and(|rule| rule.denies) && for_people.is_none() => Level::Error,
        // With no call there is nothing to prove, and so no finding of the gate's.
        (Some(Risk::Medium | Risk::High), _) | (None, Severity::Approval)
            if policy == Policy::ReadOnly && call.is_none() =>
        {
            Level::Error
        }
        (Some(Risk::High), _) | (None, Severity::Approval) => Level::Approval,
        (Some(Risk::Medium), _) if policy > Policy::Default => Level::Approval,
        (_, Severity::Warning) => Level::Warning,
        (Some(Risk::Medium | Risk::Low), _) => Level::Off,
    };
    let strictest = |levels: &[(String, Level)]| {
        levels.iter().filter(|(pattern, _)| glob_matches(pattern, &finding.rule)).map(|(_, level)| *level).max()
    };
    let floor = if rule.is_some_and(|rule| rule.mandatory) { own } else { Level::Off };
    let mut minimum = strictest(&settings.minimum_levels).unwrap_or(Level::Off).max(floor);
    let sets = call.map(|call| gate::possible_sets(subject, call)).unwrap_or_default();
    let mut of_sets = Vec::new();
    for (set, level) in sets.iter().filter_map(|(set, _)| Some((*set, strictest(&set.levels)?))) {
        minimum = if set.tighten_only { minimum.max(level) } else { minimum };
        of_sets.push((level, gate::is_only_in(&sets, set)));
    }
    // A wildcard that quietens many rules was not meant to lift a denial that the team set up itself.
    let is_lifted =
        |level: &Level| *level >= own || !rule.is_some_and(|rule| rule.denies) || names(subject, &sets, &finding.rule);
    let general = strictest(&settings.levels).unwrap_or(own);
    let general = (!of_sets.iter().any(|(_, replaces)| *replaces)).then_some(general);
    let mut level = of_sets.iter().map(|(level, _)| *level).chain(general).max().filter(is_lifted).unwrap_or(own);
    let mut exceptions = settings.exceptions.iter().filter(|it| exceptions::covers(it, &finding, level, subject));
    if let Some(exception) = exceptions.clone().find(|exception| exception.expired.is_none()) {
        if level > minimum {
            grounds.waivers.insert((finding.rule.to_string(), exception.reason.clone()));
        }
        level = Level::Off;
    } else if let Some((date, reason)) = exceptions.find_map(|it| Some((it.expired.as_ref()?, &it.reason))) {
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

/// Whether a level is set for this very id.
fn names(subject: &Subject<'_, '_>, sets: &[(&crate::model::TargetSet, gate::Fit)], id: &str) -> bool {
    let of_sets = sets.iter().filter(|(set, _)| gate::is_only_in(sets, set)).flat_map(|(set, _)| &set.levels);
    subject.settings.levels.iter().chain(of_sets).any(|(pattern, _)| pattern == id)
}
