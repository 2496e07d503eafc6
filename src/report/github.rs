//! GitHub Actions annotations. GitHub keeps ten of each level for a step, so the worst must come first.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::text::{printable, sentences};
use crate::engine::Checked;
use crate::model::{Lines, Risk, Severity, Verdict};

/// A line, after its weight: the severity, the risk, and whether it is left for a person to repair.
pub type Annotation = ((Severity, Risk, bool), Vec<u8>);

pub fn worst_first(mut annotations: Vec<Annotation>) -> Vec<u8> {
    annotations.sort_by_key(|(weight, _)| Reverse(*weight));
    annotations.into_iter().flat_map(|(_, line)| line).collect()
}

pub fn annotations(checked: &Checked) -> io::Result<Vec<Annotation>> {
    let (report, mut annotations) = (checked.report(), Vec::new());
    let file = property(report.path.strip_prefix("./").unwrap_or(&report.path));
    if let Some((message, position)) = checked.fault() {
        let place = position.map(|(line, column)| format!(",line={line},col={column}")).unwrap_or_default();
        let line = format!("::error file={file}{place},title=invalid-input::{}\n", data(message));
        annotations.push(((Severity::Error, Risk::High, true), line.into_bytes()));
    }
    let lines = Lines::new(checked.text());
    for finding in &report.findings {
        let mut out = Vec::new();
        let level = match finding.severity {
            Severity::Error => "error",
            // As in a doc, where approvals fail nothing.
            Severity::Approval if report.verdict < Verdict::Ask => "notice",
            Severity::Approval | Severity::Warning => "warning",
        };
        let (line, column) = (finding.line, finding.column);
        let (end_line, end_column) = lines.position(finding.span.end).max((line, column));
        write!(out, "::{level} file={file},line={line},endLine={end_line}")?;
        // GitHub takes columns only within one line.
        if end_line == line {
            write!(out, ",col={column},endColumn={end_column}")?;
        }
        write!(out, ",title={}::{}", property(&finding.rule), data(&sentences(&finding.message, &finding.help)))?;
        match finding.fix.as_ref().filter(|fix| !fix.result.is_empty()) {
            Some(fix) => writeln!(out, "%0AFix: {}", data(&fix.result))?,
            None => writeln!(out)?,
        }
        let risk = finding.step.and_then(|step| report.steps.get(step)).map_or(Risk::Low, |step| step.risk_level);
        annotations.push(((finding.severity, risk.max(Risk::Medium), !finding.is_fixed()), out));
    }
    Ok(annotations)
}

/// Line ends become visible escapes and not `%0A`, so that no line of the log starts with a plan's text.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

/// The runner decodes these again, so that a file's name stays exact.
fn property(text: &str) -> String {
    let encoded = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    printable(&encoded).replace(':', "%3A").replace(',', "%2C")
}
