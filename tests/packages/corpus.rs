//! `corpus/outcomes.toml` holds the repairs that a real run has proved, so a change to one shows here.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use crate::{check, check_steps};

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus");
const TARGET: &str = "debian:12";

#[derive(Deserialize)]
struct Outcome {
    verdict: String,
    rules: BTreeSet<String>,
    repaired: Option<Vec<String>>,
}

fn outcomes() -> BTreeMap<String, Outcome> {
    toml::from_str(&fs::read_to_string(format!("{CORPUS}/outcomes.toml")).unwrap()).unwrap()
}

#[test]
fn every_plan_has_an_outcome() {
    let files = fs::read_dir(format!("{CORPUS}/plans")).unwrap().map(|entry| entry.unwrap().path());
    let plans: BTreeSet<String> = files.map(|file| file.file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    assert_eq!(plans, outcomes().into_keys().collect());
}

#[test]
fn plans_get_their_proved_repairs() {
    for (name, outcome) in outcomes() {
        let report = check(["--target", TARGET, &format!("{CORPUS}/plans/{name}.json")]);
        let rules: BTreeSet<String> = report.findings.into_iter().map(|finding| finding.rule).collect();
        assert_eq!((&report.verdict, rules), (&outcome.verdict, outcome.rules), "{name}");
        assert_eq!((report.verdict == "rewrite").then_some(report.commands), outcome.repaired, "{name}");
    }
}

#[test]
fn repaired_plans_need_no_more_repair() {
    for (name, outcome) in outcomes() {
        if let Some(repaired) = outcome.repaired {
            assert_eq!(check_steps(Some(TARGET), &repaired).verdict, "allow", "{name}");
        }
    }
}
