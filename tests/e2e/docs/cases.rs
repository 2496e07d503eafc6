//! Runs the docs and build files in `cases/`, each with both kinds of line end.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::support::Scratch;

/// Each file's extension, and its cases.
const FILES: [(&str, &str); 9] = [
    ("md", include_str!("cases/markdown.toml")),
    ("md", include_str!("cases/state.toml")),
    ("rst", include_str!("cases/rst.toml")),
    ("txt", include_str!("cases/txt.toml")),
    ("mdc", include_str!("cases/instructions.toml")),
    ("dockerfile", include_str!("cases/dockerfile.toml")),
    ("yml", include_str!("cases/workflow.toml")),
    ("mk", include_str!("cases/makefile.toml")),
    ("just", include_str!("cases/justfile.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub doc: String,
    #[serde(default)]
    args: Vec<String>,
    steps: Option<Vec<String>>,
    /// All of them, as `LINE:COLUMN SEVERITY RULE`.
    #[serde(default)]
    findings: Vec<String>,
    /// All that `--fix` changes, as text and its replacement.
    #[serde(default)]
    changes: BTreeMap<String, String>,
}

/// The file name and the case.
pub fn all() -> impl Iterator<Item = (String, Case)> {
    FILES.into_iter().flat_map(|(extension, text)| {
        let cases: BTreeMap<String, Case> = toml::from_str(text).unwrap();
        cases.into_iter().map(move |(name, case)| (format!("{name}.{extension}"), case))
    })
}

fn listed(list: &Value, show: impl Fn(&Value) -> String) -> Vec<String> {
    list.as_array().unwrap().iter().map(show).collect()
}

fn check(name: &str, case: &Case, line_end: &str) {
    let folder = Scratch::with(&[(name, &case.doc.replace('\n', line_end))]);
    let args: Vec<&str> = case.args.iter().map(String::as_str).chain([name]).collect();
    let report = folder.report(&args);
    let findings = listed(&report["findings"], |finding| {
        format!("{}:{} {} {}", finding["line"], finding["column"], finding["severity"], finding["rule"])
            .replace('"', "")
    });
    assert_eq!(findings, case.findings, "{name}");
    let fails = findings.iter().any(|finding| finding.contains(" error "));
    assert_eq!(folder.planlint(&args).status.code(), Some(i32::from(fails)), "{name}: {report}");
    if let Some(steps) = &case.steps {
        assert_eq!(&listed(&report["steps"], |step| step["command"].as_str().unwrap().to_owned()), steps, "{name}");
    }
    let fixed = case.changes.iter().fold(case.doc.clone(), |doc, (old, new)| doc.replacen(old, new, 1));
    for run in ["first", "second"] {
        folder.planlint(&[&["--fix"], args.as_slice()].concat());
        assert_eq!(folder.read(name), fixed.replace('\n', line_end), "{name}, after the {run} --fix");
    }
}

#[test]
fn docs_give_their_steps_findings_and_repairs() {
    all().for_each(|(name, case)| check(&name, &case, "\n"));
}

#[test]
fn windows_line_ends_change_nothing() {
    all().for_each(|(name, case)| check(&name, &case, "\r\n"));
}
