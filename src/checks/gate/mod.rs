//! A team's own limits: read-only targets, hours, allow-lists, and rules about an effect on a thing.

pub mod conditions;
mod fit;
pub mod grant;
mod sets;

pub use self::fit::Fit;
pub use self::sets::{is_only_in, policy_for, possible_sets};
use super::lost_state::excerpt;
use super::{MOST_FINDINGS, Subject, harm};
use crate::catalog::{Rule, Topic};
use crate::interp::{Call, CallKind};
use crate::model::{Finding, Grounds, Hours, Policy, Risk, Severity, TargetSet, glob_matches, value};

/// `out` holds the findings about harm.
pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let (settings, users_rules) = (subject.settings, subject.catalog.users_rules());
    let has_limits = settings.policy == Policy::ReadOnly || !settings.gate.sets.is_empty();
    if !has_limits && settings.gate.allow_lists.is_empty() && users_rules.is_empty() {
        return;
    }
    let harmful = out.iter().filter(|finding| finding.risk > Some(Risk::Low));
    let mut harmful: Vec<usize> = harmful.filter_map(|finding| finding.call).collect();
    harmful.sort_unstable();
    for call in &subject.trace.calls {
        let before = out.len();
        if before > MOST_FINDINGS {
            break;
        }
        if has_limits && (harmful.binary_search(&call.index).is_ok() || harm::base_risk(subject, call) > Risk::Low) {
            out.extend(limits(subject, call));
        }
        out.extend(unlisted(subject, call));
        let general = users_rules.iter().map(|(rule, _)| rule).filter(|rule| rule.of_any_program);
        let reading = call.reading.iter().filter(|reading| !reading.dry_run);
        let matched = reading.flat_map(|reading| reading.conditional.iter().copied());
        out.extend(general.chain(matched).filter_map(|rule| by_condition(subject, call, rule)));
        out[before..].iter_mut().for_each(|finding| finding.call = Some(call.index));
    }
}

/// For a call that is not `low`. These are findings of their own, so that waiving another rule does not waive them.
fn limits(subject: &Subject<'_, '_>, call: &Call<'_>) -> Vec<Finding> {
    let finding = |rule, limit: String| {
        let message = format!("{}, and {limit}.", harm::describe_change(subject, call));
        Finding::new(rule, Severity::Error, call.place(), message).risk(Risk::Medium)
    };
    let sets = possible_sets(subject, call);
    let lands = |(set, fit): &(&TargetSet, Fit)| sets::describe(subject, call, set, *fit);
    let mut found = Vec::new();
    if policy_for(subject, Some(call)) == Policy::ReadOnly {
        match sets.iter().find(|(set, _)| set.policy == Some(Policy::ReadOnly)) {
            Some(set) => found.push(finding("not-read-only", format!("{}, which is read-only", lands(set)))),
            // Its script is denied already.
            None if call.context.skimmed => {}
            None => found.push(finding("not-read-only", "this policy allows only reads".to_owned())),
        }
    }
    for entry @ (set, _) in &sets {
        let Some(now) = subject.settings.gate.clock.as_ref().map(|clock| clock.0()) else { break };
        let includes_now = |hours: &&Hours| hours.include(now);
        if let Some(freeze) = set.freezes.iter().find(includes_now) {
            found.push(finding("change-freeze", format!("{}, which is frozen ({})", lands(entry), freeze.text)));
        } else if !set.windows.is_empty() && !set.windows.iter().any(|hours| includes_now(&hours)) {
            let windows = set.windows.iter().map(|hours| hours.text.as_str()).collect::<Vec<_>>().join(" or ");
            found.push(finding(
                "outside-change-window",
                format!("{}, which takes changes only {windows}", lands(entry)),
            ));
        }
    }
    found
}

/// An entry is a program, perhaps with its leading words. A program in a script is judged as that script.
fn unlisted(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let is_entry = |entry: &String| {
        let mut words = entry.split_whitespace();
        let name = if call.is_installed_program() { call.name() } else { call.program() };
        let is_program = |word: &str| (word.contains('/') || !name.contains('/')) && glob_matches(word, name);
        let mut operands = call.reading.iter().flat_map(|_| call.operands());
        let mut plain = call.args().iter().map(|arg| arg.value.as_str()).filter(|_| call.reading.is_none());
        words.next().is_some_and(|word| is_program(word) || word == call.program())
            && words.all(|word| operands.next().or_else(|| plain.next()).is_some_and(|it| glob_matches(word, it)))
    };
    let is_started =
        matches!(call.kind, CallKind::Program | CallKind::Computed) && !call.context.skimmed && !call.context.guessed;
    let is_listed = |list: &Vec<String>| call.kind == CallKind::Program && list.iter().any(is_entry);
    let gate = &subject.settings.gate;
    (is_started && !gate.allow_lists.iter().all(is_listed)).then(|| {
        let whose = gate.role.as_ref().map(|role| format!(" for the role `{role}`")).unwrap_or_default();
        let message = format!("`{}` is not on the list of allowed programs{whose}.", excerpt(&call.line()));
        Finding::new("program-not-allowed", Severity::Error, call.place(), message)
    })
}

fn by_condition(subject: &Subject<'_, '_>, call: &Call<'_>, rule: &Rule) -> Option<Finding> {
    let fit = rule.when.iter().map(|condition| conditions::fit(subject, call, condition)).max()?;
    (fit > Fit::No).then(|| {
        let doubt = if fit == Fit::Sure { "" } else { " The command does not show that it is outside this rule." };
        let message = format!("`{}`: {}{doubt}", excerpt(&call.line()), rule.why);
        let finding = Finding::new(rule.id.clone(), rule.severity.unwrap_or(Severity::Approval), call.place(), message);
        Finding { risk: rule.risk, ..finding }
    })
}

/// Adds what the audit log and a grant need to know of the calls.
pub fn add_grounds(subject: &Subject<'_, '_>, grounds: &mut Grounds) {
    let gate = &subject.settings.gate;
    let calls = if gate.needs_targets { &subject.trace.calls[..] } else { &[] }.iter();
    let policies = calls.clone().map(|call| policy_for(subject, Some(call)));
    grounds.policy = policies.max().unwrap_or_else(|| policy_for(subject, None)).max(grounds.policy);
    for call in calls {
        grounds.sets.extend(possible_sets(subject, call).into_iter().map(|(set, _)| set.name.clone()));
        let clues = call.reading.iter().flat_map(|reading| reading.clues(Topic::Secret, call.args()));
        for piece in clues.flat_map(|(_, pieces)| pieces) {
            let (text, written) = (call.text(piece), call.span_of(piece).of(&call.source.text));
            if value::is_known(text) {
                // With escapes, the value stands in the command in another spelling.
                let spelled = (!written.contains(text) && !written.starts_with('$')).then_some(written);
                grounds.secrets.extend([text].into_iter().chain(spelled).map(str::to_owned));
            }
        }
    }
    grounds.reach = gate.grant.and_then(|_| grant::reach(subject));
}
