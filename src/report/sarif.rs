//! SARIF 2.1.0.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::baseline::fingerprints;
use super::text::{printable, sentences};
use crate::catalog::Catalog;
use crate::engine::Checked;
use crate::model::{Edit, FindingReport, Lines, Risk, Severity, Span, Verdict};

const INVALID_INPUT: &str = "invalid-input";

/// The results for one input or several, and the rules that they name.
#[derive(Default)]
pub struct Run {
    rules: BTreeMap<String, Value>,
    results: Vec<Value>,
}

impl Run {
    pub fn of(checked: &Checked, catalog: &Catalog) -> Self {
        let (mut run, report) = (Self::default(), checked.report());
        let artifact = json!({"uri": uri(&report.path)});
        let location = |region| json!([{"physicalLocation": {"artifactLocation": artifact, "region": region}}]);
        if let Some((cause, position)) = checked.fault() {
            let (line, column) = position.unwrap_or((1, 1));
            let region = json!({"startLine": line, "startColumn": column, "endLine": line, "endColumn": column + 1});
            let rule = rule(INVALID_INPUT, "planlint could not check this input.", "Correct it and check again.", None);
            run.rules.insert(INVALID_INPUT.to_owned(), rule);
            run.results.push(json!({
                "ruleId": INVALID_INPUT, "level": "error", "message": message(cause), "locations": location(region),
            }));
        }
        let lines = Lines::new(checked.text());
        let mut fixes = share_out_edits(checked);
        let mut repeats: FxHashMap<String, usize> = FxHashMap::default();
        for ((index, finding), fingerprint) in report.findings.iter().enumerate().zip(fingerprints(checked)) {
            run.rules.entry(finding.rule.clone()).or_insert_with(|| match catalog.rule(&finding.rule) {
                Some(entry) => rule(&finding.rule, &entry.why, &entry.safer, entry.risk),
                None => rule(&finding.rule, &finding.message, &finding.help, None),
            });
            let repeat = *repeats.entry(fingerprint.clone()).and_modify(|count| *count += 1).or_insert(1);
            let mut result = json!({
                "ruleId": finding.rule,
                "level": level(finding, report.verdict),
                "message": message(&sentences(&finding.message, &finding.help)),
                "locations": location(region(&lines, finding.span)),
                // `primaryLocationLineHash` is left to the uploader, which warns of one that is not its own.
            "partialFingerprints": {"planlint/v1": format!("{fingerprint}:{repeat}")},
                "properties": {"severity": finding.severity},
            });
            if let Some((description, edits)) = fixes.remove(&index) {
                let replacement = |edit: &Edit| json!({"deletedRegion": region(&lines, edit.span), "insertedContent": {"text": edit.text}});
                let replacements: Vec<_> = edits.iter().map(replacement).collect();
                result["fixes"] = json!([{
                    "description": {"text": description},
                    "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements}],
                }]);
            }
            run.results.push(result);
        }
        run
    }

    pub fn append(&mut self, other: Self) {
        self.rules.extend(other.rules);
        self.results.extend(other.results);
    }

    pub fn into_log(self) -> Value {
        let successful = !self.rules.contains_key(INVALID_INPUT);
        let rules: Vec<_> = self.rules.into_values().collect();
        let mut run = json!({
            "tool": {"driver": {"name": "planlint", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": successful}],
            "columnKind": "unicodeCodePoints",
        });
        // Moved in, since `json!` would copy them.
        run["results"] = Value::Array(self.results);
        let mut log = json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0"});
        log["runs"] = Value::Array(vec![run]);
        log
    }
}

/// Gives each edit to exactly one finding, by its index, so that any choice of fixes is safe to apply.
/// A finding whose fix alone yields its step's final text gets that step's edits. The other edits may depend
/// on one another, so they make one fix, on the first finding that is left.
fn share_out_edits(checked: &Checked) -> FxHashMap<usize, (&'static str, Vec<Edit>)> {
    let mut fixes = FxHashMap::default();
    let (Some(input), Ok(edits)) = (&checked.input, checked.edits()) else { return fixes };
    let revisions = checked.outcome.revisions.iter().flatten().filter(|revision| revision.origins.len() == 1);
    let final_texts: FxHashMap<_, _> = revisions.map(|revision| (revision.origins[0], &revision.text)).collect();
    let fixed = || checked.report().findings.iter().enumerate().filter(|(_, finding)| finding.is_fixed());
    let mut extents: Vec<(Span, usize)> = fixed()
        .filter_map(|(index, finding)| {
            let step = input.plan.steps.get(finding.step?)?;
            let is_whole = **final_texts.get(&finding.step?)? == finding.fix.as_ref()?.result;
            is_whole.then(|| (step.map.span(Span::new(0, step.text.len())), index))
        })
        .collect();
    extents.sort_unstable();
    extents.dedup_by_key(|(extent, _)| *extent);

    let mut rest = Vec::new();
    for edit in edits {
        // An insertion belongs to a step that it touches, and any other edit to one that it overlaps.
        let reach = usize::from(edit.span.is_empty());
        let first = extents.partition_point(|(extent, _)| extent.end + reach <= edit.span.start);
        match extents.get(first).filter(|(extent, _)| extent.start < edit.span.end + reach) {
            Some(&(_, index)) => fixes.entry(index).or_insert(("Repair this step.", Vec::new())).1.push(edit),
            None => rest.push(edit),
        }
    }
    let left = fixed().map(|(index, _)| index).find(|index| !fixes.contains_key(index));
    if let Some(index) = left.or(fixed().next().map(|(index, _)| index)).filter(|_| !rest.is_empty()) {
        rest.extend(fixes.remove(&index).into_iter().flat_map(|(_, own)| own));
        rest.sort_by_key(|edit| edit.span);
        fixes.insert(index, ("Repair this step, and the others that must change with it.", rest));
    }
    fixes
}

fn rule(id: &str, why: &str, safer: &str, risk: Option<Risk>) -> Value {
    let mut rule = json!({
        "id": id,
        "shortDescription": message(&id.replace('-', " ")),
        "fullDescription": message(why),
        "help": message(if safer.is_empty() { why } else { safer }),
    });
    if let Some(risk @ (Risk::High | Risk::Critical)) = risk {
        let score = if risk == Risk::Critical { "9.5" } else { "7.5" };
        rule["properties"] = json!({"tags": ["security"], "security-severity": score});
    }
    rule
}

fn level(finding: &FindingReport, verdict: Verdict) -> &'static str {
    match finding.severity {
        Severity::Error => "error",
        // As in a doc, where approvals fail nothing.
        Severity::Approval if verdict < Verdict::Ask => "note",
        Severity::Approval | Severity::Warning => "warning",
    }
}

/// In a message, `{0}` would be a placeholder and `[text](target)` a link.
fn message(text: &str) -> Value {
    json!({"text": printable(text).replace('{', "{{").replace('}', "}}").replace("](", "\\](")})
}

fn region(lines: &Lines<'_>, span: Span) -> Value {
    let (start, end) = (lines.position(span.start), lines.position(span.end));
    json!({"startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1})
}

/// Relative to the working directory where it can be, as code scanning wants.
fn uri(path: &str) -> String {
    let path = std::path::Path::new(path);
    let directory = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(".").or_else(|_| path.strip_prefix(&directory)).unwrap_or(path);
    let mut uri = String::from(if path.is_absolute() { "file://" } else { "" });
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            uri.push_str(&format!("%{byte:02X}"));
        }
    }
    uri
}
