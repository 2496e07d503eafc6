//! A short repair prompt for the model that wrote the input.

use rustc_hash::FxHashSet;

use super::json;
use super::prompt::{CONTRACT, CONTRACT_EXAMPLE, PLAN_EXAMPLE};
use super::text::{counted, printable, sentences, shortened};
use crate::Checker;
use crate::engine::Checked;
use crate::model::{FindingReport, Report, Settings, Severity, Verdict};

const MAX_FINDINGS: usize = 12;
const MAX_QUOTED: usize = 200;
/// A longer repaired plan would crowd out the reasons.
const MAX_PLAN_BYTES: usize = 4000;

pub fn of(checked: &Checked, checker: &Checker) -> String {
    let report = checked.report();
    let broke_contract = breaks_contract(checked, checker.settings());
    let mut lines = vec![match report.verdict {
        Verdict::Allow => "Your plan can run as written.".to_owned(),
        Verdict::Rewrite => "Your plan would not work as written.".to_owned(),
        Verdict::Ask => "Your plan cannot run without a person's approval.".to_owned(),
        Verdict::Deny => "Your plan was refused, and none of it ran.".to_owned(),
        Verdict::Invalid => {
            format!(
                "Your reply could not be checked, and none of it ran: {}",
                printable(report.error.as_deref().unwrap_or_default())
            )
        }
    }];

    let mut findings: Vec<_> = report.findings.iter().collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    let repaired = checked.outcome.revisions.as_ref().and_then(|_| repaired_plan(report));
    let mut said = Said::default();
    let listed = findings.iter().take(MAX_FINDINGS);
    lines.extend(listed.map(|finding| item(finding, report, repaired.is_some(), checker, &mut said)));
    if findings.len() > MAX_FINDINGS {
        lines.push(format!("- And {}.", counted(findings.len() - MAX_FINDINGS, "more finding")));
    }

    match report.verdict {
        Verdict::Allow => {}
        Verdict::Rewrite => {
            lines.push(repaired.map_or(SEND_AGAIN.to_owned(), |plan| format!("Send these commands instead:\n{plan}")))
        }
        Verdict::Ask => {
            lines.extend(repaired.map(|plan| format!("Once approved, it runs as:\n{plan}")));
            lines.push("Wait for approval, or send a plan that does not need it. Do not disguise the step.".to_owned());
        }
        Verdict::Deny => lines.push(SEND_AGAIN.to_owned()),
        Verdict::Invalid if broke_contract => {}
        Verdict::Invalid => {
            lines.extend(["Send one complete plan or tool call. A valid plan:", PLAN_EXAMPLE].map(str::to_owned))
        }
    }
    if broke_contract {
        lines.extend([CONTRACT, "A valid example:", CONTRACT_EXAMPLE].map(str::to_owned));
    }
    lines.join("\n") + "\n"
}

const SEND_AGAIN: &str = "Send the whole plan again, with these corrected.";

/// What earlier items hold. A step is quoted once, and a piece of advice is given once.
#[derive(Default)]
struct Said {
    steps: FxHashSet<usize>,
    advice: FxHashSet<String>,
}

/// `has_plan` says that the repaired plan follows, and shows the fixes that were made.
fn item(finding: &FindingReport, report: &Report, has_plan: bool, checker: &Checker, said: &mut Said) -> String {
    let quoted = |text: &str| format!("`{}`", shortened(text, MAX_QUOTED));
    let step = finding.step.and_then(|index| report.steps.get(index));
    // Many messages open with their command, which need not be quoted before them.
    let place = match step {
        None => String::new(),
        Some(step) if said.steps.insert(step.index) && !finding.message.starts_with(&quoted(&step.command)) => {
            format!("Step {}, {}: ", step.index + 1, quoted(&step.command))
        }
        Some(step) => format!("Step {}: ", step.index + 1),
    };
    let mildness = match finding.severity {
        Severity::Warning => "(warning) ",
        Severity::Approval if report.verdict == Verdict::Deny => "(needs approval) ",
        _ => "",
    };
    let instead = match finding.fix.as_ref().filter(|fix| step.is_some() && !(fix.applied && has_plan)) {
        None => String::new(),
        Some(fix) if fix.result.is_empty() => "Leave this step out.".to_owned(),
        Some(fix) => match without_errors(&fix.result, checker) {
            Some(command) if finding.rule.starts_with("lost-") => {
                format!("Where it is needed, send: {}", quoted(&command))
            }
            Some(command) => format!("Send instead: {}", quoted(&command)),
            None if fix.applied && finding.help.is_empty() => {
                "planlint repairs this once the step has no other fault.".to_owned()
            }
            None => String::new(),
        },
    };
    let help = if said.advice.insert(finding.help.clone()) { finding.help.as_str() } else { "" };
    let is_new = !instead.is_empty() && said.advice.insert(format!("{:?} {instead}", finding.step));
    let text = sentences(&shortened(&finding.message, 2 * MAX_QUOTED), help);
    let text = sentences(&text, if is_new { &instead } else { "" });
    printable(&format!("- {mildness}{place}{text}")).into_owned()
}

/// One fix may leave other faults in its step. This is the step with those repaired too, if they all can be.
fn without_errors(command: &str, checker: &Checker) -> Option<String> {
    let report = checker.check_commands(&[command]);
    Some(report.commands)
        .filter(|commands| report.verdict <= Verdict::Ask && commands.len() == 1 && commands[0].len() <= MAX_QUOTED)?
        .pop()
}

fn repaired_plan(report: &Report) -> Option<String> {
    let mut list = Vec::new();
    json::push_line(&mut list, &report.commands).ok()?;
    let fits = !report.commands.is_empty() && list.len() <= MAX_PLAN_BYTES;
    fits.then(|| String::from_utf8_lossy(list.trim_ascii_end()).into_owned())
}

fn breaks_contract(checked: &Checked, settings: &Settings) -> bool {
    let Some(declared) = checked.input.as_ref().and_then(|input| input.plan.declared.as_ref()) else {
        return settings.require_contract;
    };
    let report = checked.report();
    !declared.missing.is_empty()
        || !declared.has_action_plan
        || declared.risk_level.is_none()
        || declared.blocked_by_policy.is_none()
        || declared.requires_human_approval.is_none_or(|(asked, _)| !asked && report.requires_human_approval)
}
