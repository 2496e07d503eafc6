//! `corpus/golden.txt` has a line for the report of each example in `rules/` and of each case, so any change of
//! behaviour shows in a diff. `PLANLINT_BLESS=1 cargo test golden` writes it anew.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cases;
use crate::support::{PLANLINT, PROJECT, Scratch, feed};

/// Inputs as JSON text, by the options that they are checked with.
type Inputs = BTreeMap<Vec<String>, BTreeSet<String>>;

fn add_examples(entry: &Value, inputs: &mut Inputs) {
    let with = entry["with"].as_object().cloned().unwrap_or_default();
    let options = ["executor", "shell", "policy", "target", "input_format"].into_iter();
    let options = options.filter_map(|key| Some(format!("--{}={}", key.replace('_', "-"), with.get(key)?.as_str()?)));
    let repaired = entry["repairs"].as_object().into_iter().flat_map(|table| table.keys());
    let listed = ["fires", "quiet", "reads", "changes", "stops"].iter().filter_map(|key| entry[key].as_array());
    let examples = listed.flatten().map(|example| match example {
        Value::String(_) if !with.contains_key("input_format") => json!([example]),
        other => other.clone(),
    });
    let examples = examples.chain(repaired.map(|steps| steps.lines().collect()));
    inputs.entry(options.collect()).or_default().extend(examples.map(|input| input.to_string()));
}

fn inputs() -> Inputs {
    let mut inputs = Inputs::new();
    // `batch` reads no file.
    for (_, case) in cases::all().into_iter().filter(|(_, case)| case.name.is_none()) {
        inputs.entry(case.args.clone()).or_default().insert(case.input().to_string());
    }
    let files =
        ["rules", "rules/analyses"].into_iter().flat_map(|name| fs::read_dir(format!("{PROJECT}/{name}")).unwrap());
    for path in files.map(|file| file.unwrap().path()).filter(|path| path.extension().is_some_and(|it| it == "toml")) {
        let file: Value = toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
        let entries = ["program", "rule"].into_iter().filter_map(|kind| file[kind].as_array()).flatten();
        entries.for_each(|entry| add_examples(entry, &mut inputs));
    }
    // `batch` never reads a doc.
    let is_for_docs = |option: &String| ["markdown", "rst", "text"].iter().any(|format| option.ends_with(format));
    inputs.retain(|options, _| !options.iter().any(is_for_docs));
    inputs
}

/// The digest stands for the rest of the report: messages, places and calls.
fn line(input: &str, report: &Value) -> String {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let rules: BTreeSet<String> = report["findings"].as_array().unwrap().iter().map(|it| word(&it["rule"])).collect();
    let mut report = report.clone();
    // It counts the requests before this one.
    report.as_object_mut().unwrap().shift_remove("approval_id");
    let digest = Sha256::digest(report.to_string());
    let mut words = vec![word(&report["verdict"]), word(&report["risk_level"])];
    words.extend(rules);
    words.extend((report["verdict"] == "rewrite").then(|| report["commands"].to_string()));
    format!("{input} => {} #{:02x}{:02x}{:02x}\n", words.join(" "), digest[0], digest[1], digest[2])
}

#[test]
fn reports_are_the_golden_ones() {
    let (scratch, mut found) = (Scratch::new(), String::new());
    std::os::unix::fs::symlink(format!("{PROJECT}/examples"), scratch.path("examples")).unwrap();
    for (options, inputs) in inputs() {
        let requests: String = inputs.iter().map(|input| format!("{{\"input\":{input}}}\n")).collect();
        let reports = feed(scratch.command(PLANLINT, &["batch"]).args(&options), requests).exits(0).lines();
        assert_eq!(reports.len(), inputs.len());
        found += &format!("## planlint {}\n", options.join(" ")).replace(" \n", "\n");
        found.extend(inputs.iter().zip(&reports).map(|(input, report)| line(input, report)));
    }
    let path = format!("{PROJECT}/corpus/golden.txt");
    if std::env::var_os("PLANLINT_BLESS").is_some() {
        fs::write(&path, &found).unwrap();
    }
    let golden = fs::read_to_string(path).unwrap();
    let diff = similar::TextDiff::from_lines(&golden, &found).unified_diff().context_radius(0).to_string();
    assert!(diff.is_empty(), "reports have changed:\n{diff}");
}
