//! What the guard says to a model or a person.

use rustc_hash::FxHashSet;

use super::state::Subject;
use crate::model::{FindingReport, Report, Severity, Verdict};
use crate::report::printable;

/// The most findings that one message lists. A model acts on the first few, and pays for the rest.
const MAX_LISTED: usize = 8;

/// The findings that stop a command, the gravest first.
pub fn objections(report: &Report) -> impl Iterator<Item = &FindingReport> {
    let of = |severity| report.findings.iter().filter(move |found| found.severity == severity && !found.is_fixed());
    of(Severity::Error).chain(of(Severity::Approval))
}

pub fn warnings(report: &Report) -> impl Iterator<Item = &FindingReport> {
    report.findings.iter().filter(|finding| finding.severity == Severity::Warning && !finding.is_fixed())
}

/// A line for each finding, each after a line break: what is wrong, the rule, and what to do about it unless that is
/// done or has been said.
pub fn list<'a>(findings: impl Iterator<Item = &'a FindingReport>) -> String {
    let (mut faults, mut advice) = (FxHashSet::default(), FxHashSet::default());
    let mut findings = findings.filter(|finding| faults.insert((&finding.rule, &finding.message)));
    let mut text = String::new();
    for finding in findings.by_ref().take(MAX_LISTED) {
        text += &format!("\n- {} [{}]", printable(finding.message.trim_end_matches('.')), printable(&finding.rule));
        if !finding.is_fixed() && !finding.help.is_empty() && advice.insert(&finding.help) {
            text += &format!(". {}", printable(&finding.help));
        }
    }
    if let more @ 1.. = findings.count() {
        text.push_str(&format!("\n- and {more} more"));
    }
    text
}

pub fn refusal(report: &Report) -> String {
    if let Some(error) = &report.error {
        return unchecked(error);
    }
    let reasons = match list(objections(report)) {
        none if none.is_empty() => list(warnings(report)),
        reasons => reasons,
    };
    format!("planlint refused this command, and no part of it ran:{reasons}\nSend a command without these faults.")
}

/// For a refusal that no rule made.
pub fn unchecked(cause: &str) -> String {
    format!("planlint refused this command, and no part of it ran: {}", printable(cause))
}

/// For the host's own prompt.
pub fn question(report: &Report) -> String {
    format!("planlint: this command needs your approval:{}", list(objections(report)))
}

pub fn approval_request(report: &Report, id: &str) -> String {
    format!(
        "planlint: this command needs a person's approval, and no part of it ran:{}\n\
         Take a safer way, or ask the user to run `planlint approve {id}` in their own terminal and then send \
         exactly the same command again. You cannot approve it yourself.",
        list(objections(report))
    )
}

pub fn declined(report: &Report) -> String {
    format!(
        "planlint: a person declined this command, and no part of it ran:{}\nDo not try it another way.",
        list(objections(report))
    )
}

pub fn declined_by(report: &Report, by: &str) -> String {
    format!(
        "planlint: this command needs approval, which {} declined, and no part of it ran:{}\nTake a safer way.",
        printable(by),
        list(objections(report))
    )
}

pub fn rewrite_note(report: &Report, command: &str) -> String {
    format!("planlint repaired this command:{}\nThe repaired command is:\n{command}", repairs(report))
}

pub fn rewrite_request(report: &Report, command: &str) -> String {
    format!(
        "planlint did not run this command, because it needs a repair:{}\nSend this instead:\n{command}",
        repairs(report)
    )
}

/// What a model is told beside the output of commands that ran, or in its place. On `ask`, they ran if approved.
pub fn notice(report: &Report) -> Option<String> {
    if report.verdict >= Verdict::Deny {
        return Some(refusal(report));
    }
    let (warnings, is_repaired) = (list(warnings(report)), report.findings.iter().any(FindingReport::is_fixed));
    let notes = [
        (!warnings.is_empty()).then(|| format!("planlint warns:{warnings}")),
        is_repaired.then(|| rewrite_note(report, &report.commands.join("\n"))),
    ];
    notes.into_iter().flatten().reduce(|first, second| format!("{first}\n{second}"))
}

fn repairs(report: &Report) -> String {
    list(report.findings.iter().filter(|finding| finding.is_fixed()))
}

/// `command` for a person to read: indented, with its own line breaks, and with nothing that acts on a terminal.
pub fn indented(command: &str, indent: &str) -> String {
    command.split('\n').map(|line| format!("{indent}{}\n", printable(line))).collect()
}

/// All that a person is asked to approve.
pub fn subject(subject: &Subject) -> String {
    let mut text = format!("Run by:    {}\nDirectory: {}\n", printable(&subject.runner), printable(&subject.directory));
    for command in &subject.commands {
        text += "Command:\n";
        text += &indented(command, "    ");
    }
    text.extend(subject.state.iter().map(|piece| format!("State:     {}\n", printable(piece))));
    text.extend(subject.reasons.iter().map(|reason| format!("Reason:    {}\n", printable(reason))));
    text
}
