//! Prints reports in the chosen format.

use std::io::{self, ErrorKind, IsTerminal, Write};

use clap::ValueEnum;
use serde::Deserialize;

use super::{Summary, concise, feedback, github, json, pretty, sarif};
use crate::engine::{Checked, Checker};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Each finding in its source, with the reason and the repair
    #[default]
    Pretty,
    /// One line for each finding
    Concise,
    /// One line of JSON for each input
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
    /// A repair prompt for the model
    Feedback,
    /// The rules reference (`planlint rules` only)
    #[serde(skip)]
    Markdown,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    format: Format,
    color: bool,
    /// Applied fixes are delivered, and not merely offered.
    repairing: bool,
}

/// What is printed about one input. It is made apart from the `Printer`, so that threads can share the work.
#[derive(Default)]
pub struct Rendered {
    findings: Vec<u8>,
    /// For stderr: why the input is invalid, in the formats that a person reads.
    complaint: String,
    sarif: sarif::Run,
    annotations: Vec<github::Annotation>,
}

impl Style {
    pub fn repairing(self, repairing: bool) -> Self {
        Self { repairing, ..self }
    }

    /// `raw` is the input as it arrived, in which an error of the reader is shown.
    pub fn render(self, checked: &Checked, raw: &[u8], checker: &Checker) -> io::Result<Rendered> {
        let mut rendered = Rendered::default();
        let out = &mut rendered.findings;
        match self.format {
            Format::Pretty => {
                pretty::write_findings(out, checked, checker.catalog(), self.color, self.repairing)?;
                rendered.complaint = pretty::input_error(checked, raw, self.color && wants_color(&io::stderr()));
            }
            Format::Concise | Format::Markdown => {
                concise::write_findings(out, checked.report(), self.repairing)?;
                rendered.complaint = concise::input_error(checked);
            }
            Format::Json => json::write_line(out, checked.report())?,
            Format::Sarif => rendered.sarif = sarif::Run::of(checked, checker.catalog()),
            Format::Github => rendered.annotations = github::annotations(checked)?,
            Format::Feedback => out.extend(feedback::of(checked, checker).into_bytes()),
        }
        Ok(rendered)
    }
}

/// See <https://no-color.org>.
pub(super) fn wants_color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub struct Printer {
    style: Style,
    out: Box<dyn Write>,
    sarif: sarif::Run,
    annotations: Vec<github::Annotation>,
}

impl Printer {
    pub fn new(out: impl Write + IsTerminal + 'static, format: Format, repairing: bool) -> Self {
        let style = Style { format, color: wants_color(&out), repairing };
        Self { style, out: Box::new(out), sarif: sarif::Run::default(), annotations: Vec::new() }
    }

    pub fn style(&self) -> Style {
        self.style
    }

    pub fn print(&mut self, rendered: Rendered) -> io::Result<()> {
        self.sarif.append(rendered.sarif);
        self.annotations.extend(rendered.annotations);
        self.write(&rendered.findings)?;
        io::stderr().write_all(rendered.complaint.as_bytes()).ok();
        Ok(())
    }

    /// A summary stays out of the formats that programs read.
    pub fn finish(mut self, summary: Option<&Summary>) -> io::Result<()> {
        let annotations = github::worst_first(std::mem::take(&mut self.annotations));
        self.write(&annotations)?;
        if self.style.format == Format::Sarif {
            let mut document = Vec::new();
            json::push_line(&mut document, &std::mem::take(&mut self.sarif).into_log())?;
            self.write(&document)?;
        }
        let Some(summary) = summary else { return Ok(()) };
        let text = summary.text(self.style.repairing);
        match self.style.format {
            Format::Pretty => self.write(text.as_bytes())?,
            Format::Json | Format::Sarif | Format::Feedback if summary.has_inputs() => {}
            _ => drop(io::stderr().write_all(text.as_bytes())),
        }
        Ok(())
    }

    /// A reader that has left does not stop the work, since the exit code must still be true.
    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self.out.write_all(bytes).and_then(|()| self.out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(io::Error::new(error.kind(), format!("cannot write the report: {error}")))
            }
            _ => Ok(()),
        }
    }
}
