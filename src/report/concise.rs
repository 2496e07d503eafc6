//! One line for each finding, as compilers print them.

use std::io::{self, Write};

use super::text::{printable, printable_path, severity_name};
use crate::engine::Checked;
use crate::model::Report;

pub fn write_findings(out: &mut impl Write, report: &Report, repairing: bool) -> io::Result<()> {
    let path = printable_path(&report.path);
    for finding in &report.findings {
        let mark = match (finding.is_fixed(), repairing) {
            (false, _) => "",
            (true, false) => " [fixable]",
            (true, true) => " [fixed]",
        };
        let (severity, rule) = (severity_name(finding.severity), printable(&finding.rule));
        let (line, column, message) = (finding.line, finding.column, printable(&finding.message));
        writeln!(out, "{path}:{line}:{column}: {severity}[{rule}]: {message}{mark}")?;
    }
    Ok(())
}

/// Empty unless the input is invalid.
pub fn input_error(checked: &Checked) -> String {
    let Some((message, position)) = checked.fault() else { return String::new() };
    let place = position.map(|(line, column)| format!(":{line}:{column}")).unwrap_or_default();
    format!("{}{place}: error[invalid-input]: {}\n", printable_path(&checked.report().path), printable(message))
}
