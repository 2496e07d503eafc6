//! The closing lines of a check.

use super::text::counted;
use crate::catalog::Catalog;
use crate::catalog::lists::files;
use crate::engine::Checked;
use crate::model::{FindingReport, PlanKind, Severity, Verdict};

#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    files: usize,
    commands: usize,
    errors: usize,
    approvals: usize,
    warnings: usize,
    fixes: usize,
    invalid: usize,
    /// Stdin, or `--command`.
    unnamed: bool,
    skipped: usize,
    /// Steps and blocks that were not read, in files that were.
    unread: usize,
    /// Docs whose errors are mostly about waiting for a person.
    for_people: usize,
    /// Build files whose errors were made warnings, since nothing opts in.
    pub softened: usize,
    pub in_baseline: usize,
}

impl Summary {
    pub fn of(checked: &Checked, catalog: &Catalog, unnamed: bool) -> Self {
        let report = checked.report();
        let count = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
        let invalid = usize::from(report.verdict == Verdict::Invalid);
        Self {
            files: 1 - invalid,
            commands: report.steps.len(),
            errors: count(Severity::Error),
            approvals: count(Severity::Approval),
            warnings: count(Severity::Warning),
            fixes: report.findings.iter().filter(|finding| finding.is_fixed()).count(),
            invalid,
            unnamed,
            unread: checked.input.as_ref().map_or(0, |input| input.plan.unread.len()),
            for_people: usize::from(seems_for_people(checked, catalog)),
            ..Self::default()
        }
    }

    pub fn one_skipped() -> Self {
        Self { skipped: 1, ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.files += other.files;
        self.commands += other.commands;
        self.errors += other.errors;
        self.approvals += other.approvals;
        self.warnings += other.warnings;
        self.fixes += other.fixes;
        self.invalid += other.invalid;
        self.unnamed |= other.unnamed;
        self.skipped += other.skipped;
        self.unread += other.unread;
        self.for_people += other.for_people;
        self.softened += other.softened;
        self.in_baseline += other.in_baseline;
    }

    pub(super) fn has_inputs(&self) -> bool {
        self.files + self.invalid > 0
    }

    pub(super) fn text(&self, repairing: bool) -> String {
        let found = [(self.errors, "error"), (self.approvals, "approval"), (self.warnings, "warning")];
        let found: Vec<_> = found.iter().filter(|(count, _)| *count > 0).map(|&(n, noun)| counted(n, noun)).collect();
        let result = match (found.is_empty(), self.commands, self.in_baseline) {
            (false, ..) => found.join(", "),
            (true, 0, _) => "no commands were found".to_owned(),
            (true, _, 0) => "no findings".to_owned(),
            (true, ..) => "no new findings".to_owned(),
        };
        let place = match (self.unnamed, self.files) {
            (true, 1) => String::new(),
            (true, files) => format!(" in {}", counted(files, "input")),
            (false, files) => format!(" in {}", counted(files, "file")),
        };
        let mut parts = Vec::new();
        if self.files > 0 || self.invalid == 0 {
            parts.push(format!("Checked {}{place}: {result}.", counted(self.commands, "command")));
        }
        if self.fixes > 0 {
            parts.push(match (repairing, self.unnamed) {
                (true, _) => format!("Fixed {}.", self.fixes),
                (false, true) => format!("{} can be repaired.", self.fixes),
                (false, false) => format!("--fix repairs {}.", self.fixes),
            });
        }
        if self.in_baseline > 0 {
            parts.push(format!("Left out {} in the baseline.", counted(self.in_baseline, "finding")));
        }
        if self.skipped > 0 {
            parts.push(format!("Skipped {}.", counted(self.skipped, "unrelated file")));
        }
        if self.unread > 0 {
            parts.push(format!(
                "Did not read {}.",
                counted(self.unread, "step or block").replace("step or blocks", "steps or blocks")
            ));
        }
        if self.skipped + self.unread > 0 {
            parts.push("--list-skipped says why.".to_owned());
        }
        if self.invalid > 0 {
            parts.push(format!("Could not check {}.", counted(self.invalid, "input")));
        }
        let mut text = parts.join(" ") + "\n";
        if self.softened > 0 {
            let files = counted(self.softened, "build file");
            text +=
                &format!("Errors in {files} are shown as warnings. With --build-files error they fail the check.\n");
        }
        if self.for_people > 0 {
            text += &format!(
                "In {}, most errors are about waiting for a person. If a doc is written for people, say so: \
                 `planlint: {{executor: human}}` in its front matter, or --executor human.\n",
                counted(self.for_people, "doc")
            );
        }
        text
    }
}

fn seems_for_people(checked: &Checked, catalog: &Catalog) -> bool {
    let waits = |error: &&FindingReport| {
        files::WAITING_RULES.contains(&error.rule.as_str())
            || error.rule == "lost-user"
            || catalog.rule(&error.rule).is_some_and(|rule| rule.waits.is_some())
    };
    let errors = checked.report().findings.iter().filter(|finding| finding.severity == Severity::Error);
    checked.input.as_ref().is_some_and(|input| input.plan.kind == PlanKind::Doc && !input.plan.instructs_agent)
        && errors.clone().filter(waits).count() * 2 > errors.count()
}
