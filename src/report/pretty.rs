//! Findings shown in the user's own file.

use std::fmt;
use std::io::{self, Write};

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, SourceCode,
    SourceSpan, SpanContents, ThemeStyles,
};
use rustc_hash::FxHashSet;

use super::SettingsError;
use super::printer::wants_color;
use super::text::{counted, printable, severity_name, shortened};
use crate::catalog::Catalog;
use crate::engine::Checked;
use crate::model::{FindingReport, FixKind, Lines, Severity, Span};

/// For one input. Past it, the most severe are shown.
const MAX_FINDINGS: usize = 100;
/// Characters of a long line that are shown on each side of the underlined text.
const CONTEXT: usize = 50;
const MAX_UNDERLINED: usize = 100;
const MAX_NOTE_LINES: usize = 12;
const MAX_NOTE_WIDTH: usize = 500;

pub fn write_findings(
    out: &mut impl Write,
    checked: &Checked,
    catalog: &Catalog,
    color: bool,
    repairing: bool,
) -> io::Result<()> {
    let report = checked.report();
    let mut shown: Vec<&FindingReport> = report.findings.iter().collect();
    if shown.len() > MAX_FINDINGS {
        shown.sort_by_key(|finding| (std::cmp::Reverse(finding.severity), finding.is_fixed()));
        shown.truncate(MAX_FINDINGS);
        shown.sort_by_key(|finding| finding.span);
    }
    let lines = Lines::new(checked.text());
    let mut explained = FxHashSet::default();
    for finding in &shown {
        let title = format!("{}[{}]: {}", severity_name(finding.severity), finding.rule, finding.message);
        let excerpt = Excerpt::new(&report.path, &lines, finding.span);
        out.write_all(Card { title, severity: finding.severity, excerpt: Some(excerpt) }.render(color).as_bytes())?;
        if let Some(rule) = catalog.rule(&finding.rule).filter(|_| explained.insert(&finding.rule))
            && !finding.message.contains(rule.why.trim_end_matches('.'))
        {
            write_note(out, "why:", &rule.why, color)?;
        }
        write_note(out, "help:", &finding.help, color)?;
        if let Some(fix) = &finding.fix {
            let label = match fix.kind {
                _ if fix.applied && repairing => "fixed:",
                FixKind::Suggestion => "try:",
                _ => "fix:",
            };
            let dropped = if finding.step.is_some() { "(drop this step)" } else { "" };
            write_note(out, label, if fix.result.is_empty() { dropped } else { &fix.result }, color)?;
        }
        writeln!(out)?;
    }
    match report.findings.len() - shown.len() {
        0 => write_other_repairs(out, checked, color),
        hidden => {
            let (hidden, path) = (counted(hidden, "more finding"), printable(&report.path));
            writeln!(out, "  … and {hidden} in {path}; --format concise lists them all.\n")
        }
    }
}

/// A fix may change steps besides its own, and several may change one step. This shows what no finding did.
fn write_other_repairs(out: &mut impl Write, checked: &Checked, color: bool) -> io::Result<()> {
    let (report, Some(input), Some(revisions)) = (checked.report(), &checked.input, &checked.outcome.revisions) else {
        return Ok(());
    };
    let fixed = || report.findings.iter().filter(|finding| finding.is_fixed());
    if fixed().next().is_none() {
        return Ok(());
    }
    let results: FxHashSet<_> = fixed().filter_map(|finding| Some(finding.fix.as_ref()?.result.as_str())).collect();
    let original = |index: &usize| input.plan.steps.get(*index).map_or("", |step| &step.text);
    let unmasked = |text: &str| input.plan.unmasked(text);
    let changed =
        revisions.iter().filter(|revision| revision.origins.iter().all(|index| original(index) != revision.text));
    let mut unseen = changed.filter(|revision| !results.contains(unmasked(&revision.text).as_str())).peekable();
    if unseen.peek().is_none() {
        return Ok(());
    }
    writeln!(out, "  With every fix made:")?;
    for revision in unseen.by_ref().take(MAX_FINDINGS) {
        for index in &revision.origins {
            write_note(out, "-", &unmasked(original(index)), color)?;
        }
        write_note(out, "+", &unmasked(&revision.text), color)?;
    }
    match unseen.count() {
        0 => writeln!(out),
        hidden => writeln!(out, "  … and {}; --diff shows them all.\n", counted(hidden, "more step")),
    }
}

fn write_note(out: &mut impl Write, label: &str, text: &str, color: bool) -> io::Result<()> {
    let (on, off) = match label {
        _ if !color => ("", ""),
        "-" => ("\x1b[31m", "\x1b[0m"),
        "+" | "fix:" | "fixed:" => ("\x1b[32m", "\x1b[0m"),
        _ => ("\x1b[36m", "\x1b[0m"),
    };
    for (number, line) in text.lines().take(MAX_NOTE_LINES + 1).enumerate() {
        // Every line has a label, so that none starts with a plan's text.
        let label = if number == 0 { label } else { "│" };
        let line = if number == MAX_NOTE_LINES { "…" } else { line };
        writeln!(out, " {on}{label:>6}{off} {}", printable(&shortened(line, MAX_NOTE_WIDTH)))?;
    }
    Ok(())
}

/// Empty unless the input is invalid.
pub fn input_error(checked: &Checked, raw: &[u8], color: bool) -> String {
    let Some((message, position)) = checked.fault() else { return String::new() };
    let Some(position) = position else { return error_card(&checked.report().path, message, None, color) };
    let (text, ..) = encoding_rs::UTF_8.decode(raw);
    let lines = Lines::new(&text);
    error_card(&checked.report().path, message, Some((&lines, Span::at(lines.offset(position)))), color)
}

/// For stderr.
pub fn settings_error(error: &SettingsError) -> String {
    let place = error.place.as_ref().map(|(text, span)| (Lines::new(text), *span));
    let place = place.as_ref().map(|(lines, span)| (lines, *span));
    error_card(&error.path, &error.message, place, wants_color(&io::stderr()))
}

fn error_card(path: &str, message: &str, place: Option<(&Lines<'_>, Span)>, color: bool) -> String {
    let title = if place.is_some() { format!("error: {message}") } else { format!("error: {path}: {message}") };
    let excerpt = place.map(|(lines, span)| Excerpt::new(path, lines, span));
    Card { title, severity: Severity::Error, excerpt }.render(color) + "\n"
}

/// A title above an underlined excerpt.
#[derive(Debug)]
struct Card {
    title: String,
    severity: Severity,
    excerpt: Option<Excerpt>,
}

impl Card {
    fn render(&self, color: bool) -> String {
        let styles = if color { ThemeStyles::ansi() } else { ThemeStyles::none() };
        let theme = GraphicalTheme { styles, ..GraphicalTheme::unicode_nocolor() };
        let mut text = String::new();
        // Wrapping could put a plan's text at the start of a line.
        GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).render_report(&mut text, self).ok();
        text
    }
}

impl fmt::Display for Card {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&printable(&shortened(&self.title, 2 * MAX_NOTE_WIDTH)))
    }
}

impl std::error::Error for Card {}

impl Diagnostic for Card {
    fn severity(&self) -> Option<miette::Severity> {
        Some(match self.severity {
            Severity::Error => miette::Severity::Error,
            Severity::Approval => miette::Severity::Advice,
            Severity::Warning => miette::Severity::Warning,
        })
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self.excerpt.as_ref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let Span { start, end } = self.excerpt.as_ref()?.underlined;
        Some(Box::new(std::iter::once(LabeledSpan::underline(start..end))))
    }
}

/// The part of one line around a span, made printable. miette sees no more, so its work does not grow with the file.
#[derive(Debug)]
struct Excerpt {
    path: String,
    position: (usize, usize),
    text: String,
    underlined: Span,
}

impl Excerpt {
    fn new(path: &str, lines: &Lines<'_>, span: Span) -> Self {
        let (source, position) = (lines.text(), lines.position(span.start));
        let line = lines.line(position.0);
        let start = lines.boundary(span.start).min(line.end);
        let end = lines.boundary(span.end).clamp(start, line.end);
        let before = Span::new(line.start, start).of(source);
        let before = match before.char_indices().nth_back(CONTEXT) {
            Some((cut, character)) => format!("…{}", &before[cut + character.len_utf8()..]),
            None => before.to_owned(),
        };
        let marked = before.clone() + &shortened(Span::new(start, end).of(source), MAX_UNDERLINED);
        let whole = format!("{marked}{} ", shortened(Span::new(end, line.end).of(source), CONTEXT));
        // Each is a prefix of the next, and stays one when it is escaped.
        let [before, marked, mut text] =
            [before, marked, whole].map(|text| printable(&text.replace('\t', "    ")).into_owned());
        // The blank gives an empty span at the end of the line something to point at.
        if before.len() + 1 < text.len() {
            text.pop();
        }
        let path = if path == "-" { "<input>".to_owned() } else { printable(path).into_owned() };
        Self { path, position, text, underlined: Span::new(before.len(), marked.len()) }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let ((line, column), whole) = (self.position, (0..self.text.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(
            self.path.clone(),
            self.text.as_bytes(),
            whole,
            line - 1,
            column - 1,
            1,
        )))
    }
}
