//! GitHub Actions annotations.

use std::io::{self, Write};

use super::text::{printable, sentences};
use crate::engine::Checked;
use crate::model::{Lines, Severity, Verdict};

pub fn write_annotations(out: &mut impl Write, checked: &Checked) -> io::Result<()> {
    let report = checked.report();
    let file = property(report.path.strip_prefix("./").unwrap_or(&report.path));
    if let Some((message, position)) = checked.fault() {
        let place = position.map(|(line, column)| format!(",line={line},col={column}")).unwrap_or_default();
        writeln!(out, "::error file={file}{place},title=invalid-input::{}", data(message))?;
    }
    let lines = Lines::new(checked.text());
    for finding in &report.findings {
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
    }
    Ok(())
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
