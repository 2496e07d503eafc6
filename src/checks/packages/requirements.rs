//! Wrong names in a requirements file that the plan wrote. They are repaired where they are written.

use super::Plan;
use super::languages::python_fault;
use super::request::Request;
use super::rewrite::Change;
use crate::model::{Edit, Effect, Finding, FixKind, Place, Remedy, Span, path};

/// How many of a file's faults are reported in one round, since finding each one's place searches the plan.
const MOST_FAULTS: usize = 32;

pub fn check(plan: &Plan<'_>, request: &Request<'_>, minor: Option<u32>, findings: &mut Vec<Finding>) {
    let call = request.call;
    let Some(reading) = call.reading.as_ref().filter(|_| !call.known_files.is_empty()) else { return };
    let is_requirements = |arg| reading.options_named("-r", call.args()).any(|option| option.value == Some(arg));
    for (arg, text) in call.known_files.iter().filter(|(arg, _)| is_requirements(*arg)) {
        let file = path::resolve(&call.directory, call.text(*arg));
        let lines = text.lines().map(|line| line.split(" #").next().unwrap_or(line).trim());
        let faults =
            lines.filter_map(|line| Some((line, python_fault(line, minor, || call.source.place(call.span_of(*arg)))?)));
        for (line, (mut finding, change)) in faults.take(MOST_FAULTS) {
            if let Some((step, text, span)) = written_at(plan, request, &file, line) {
                finding.place = Place::Step(step, span);
                finding = match change {
                    Change::Remove => {
                        finding.remedy(FixKind::Repair, Remedy::CorrectLine(Edit::delete(whole_line(text, span))))
                    }
                    // Only letters, digits and hyphens are new, so the text needs no other quoting than it has.
                    Change::Replace(names) => {
                        finding.remedy(FixKind::Repair, Remedy::CorrectLine(Edit::replace(span, names.concat())))
                    }
                    Change::None | Change::Suggest(_) => finding,
                };
            }
            findings.push(finding);
        }
    }
}

/// The step, its text and the range that spell `line`, if the last step to write it to `file` has it exactly once.
fn written_at<'a>(plan: &Plan<'a>, request: &Request<'_>, file: &str, line: &str) -> Option<(usize, &'a str, Span)> {
    let earlier = plan.trace.calls.get(..request.index)?.iter().rev();
    let mut writers =
        earlier.filter(|call| call.targets.iter().any(|it| it.path == file && it.access.effect() == Effect::Write));
    let (step, text, spans) = writers.find_map(|writer| {
        let text = plan.trace.source(writer.step)?.text.as_str();
        let spans = text.match_indices(line).map(|(start, _)| Span::new(start, start + line.len()));
        let spans: Vec<Span> = spans.filter(|span| stands_alone(text, *span)).take(2).collect();
        (!spans.is_empty()).then_some((writer.step, text, spans))
    })?;
    if let [span] = spans[..] { Some((step, text, span)) } else { None }
}

const EDGES: [&str; 5] = ["\n", "\\n", " ", "'", "\""];

fn around(text: &str, span: Span) -> (&str, &str) {
    (text.get(..span.start).unwrap_or_default(), text.get(span.end..).unwrap_or_default())
}

fn stands_alone(text: &str, span: Span) -> bool {
    let (before, after) = around(text, span);
    EDGES.iter().any(|edge| before.ends_with(edge)) && EDGES.iter().any(|edge| after.starts_with(edge))
}

/// With the line break that follows, when the requirement is a whole line.
fn whole_line(text: &str, span: Span) -> Span {
    let (before, after) = around(text, span);
    let ending = ["\n", "\\n"].into_iter().find(|ending| after.starts_with(ending) && !before.ends_with(' '));
    Span::new(span.start, span.end + ending.map_or(0, str::len))
}
