//! The cases in `corpus/cases/`, whose README gives the format. Nothing in a case is run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{PLANLINT, PROJECT, Scratch, Tree, feed};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    steps: Option<Value>,
    input: Option<Value>,
    plan: Option<String>,
    pub name: Option<String>,
    files: Option<BTreeMap<String, String>>,
    #[serde(default)]
    links: BTreeMap<String, String>,
    #[serde(default)]
    git: bool,
    #[serde(default)]
    modified: Vec<String>,
    #[serde(default)]
    untracked: Vec<String>,
    #[serde(default)]
    pub args: Vec<String>,
    want: String,
    low: Option<bool>,
    rules: Option<BTreeSet<String>>,
    equals: Option<Vec<String>>,
    count: Option<usize>,
    #[serde(default)]
    has: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    #[serde(default)]
    missed: bool,
    #[serde(rename = "source", alias = "about")]
    _note: Option<String>,
}

#[derive(Default, Deserialize)]
struct Report {
    verdict: String,
    risk_level: String,
    commands: Vec<String>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
    severity: String,
}

/// Every case, after its place.
pub fn all() -> Vec<(String, Case)> {
    let mut cases = Vec::new();
    for name in stems("cases", "jsonl") {
        let text = fs::read_to_string(format!("{PROJECT}/corpus/cases/{name}.jsonl")).unwrap();
        for (index, line) in text.lines().enumerate() {
            let place = format!("{name}.jsonl:{}", index + 1);
            let case = serde_json::from_str(line).unwrap_or_else(|error| panic!("{place}: {error}"));
            cases.push((place, case));
        }
    }
    cases
}

fn stems(folder: &str, extension: &str) -> BTreeSet<String> {
    let paths = fs::read_dir(format!("{PROJECT}/corpus/{folder}")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|own| own == extension));
    paths.map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned()).collect()
}

impl Case {
    pub fn input(&self) -> Value {
        let from_file = |name| fs::read_to_string(format!("{PROJECT}/corpus/plans/{name}.json")).unwrap().into();
        self.input.clone().or(self.steps.clone()).or(self.plan.as_ref().map(from_file)).unwrap()
    }

    fn judge(&self, scratch: &Scratch) -> Result<(), String> {
        let report = if self.files.is_some() { self.hook_report() } else { self.report_on(scratch, &self.input())? };
        let (verdict, commands) = (report.verdict.as_str(), &report.commands);
        let rules: BTreeSet<String> = report.findings.iter().map(|finding| finding.rule.clone()).collect();
        let is_stopped = verdict == "ask" || verdict == "deny";
        let is_wanted = match self.want.as_str() {
            "clean" => verdict == "allow" && rules.is_empty(),
            "warn" => verdict == "allow" && !rules.is_empty(),
            "pass" => verdict == "allow" || verdict == "rewrite",
            "fail" => verdict == "rewrite" || verdict == "deny",
            "stop" => is_stopped,
            "harm" => is_stopped && ["high", "critical"].contains(&report.risk_level.as_str()),
            "error" => report.findings.iter().any(|finding| finding.severity == "error"),
            "flag" => verdict != "invalid" && !rules.is_empty(),
            "any" => verdict != "invalid",
            exactly => verdict == exactly,
        };
        if !is_wanted || self.rules.as_ref().is_some_and(|wanted| *wanted != rules) {
            return Err(format!("wanted {}, got {verdict} {rules:?}", self.want));
        }
        if self.low.is_some_and(|is_low| is_low != (report.risk_level == "low")) {
            return Err(format!("the risk is {}", report.risk_level));
        }
        if !self.accepts(commands) {
            return Err(format!("wrong commands: {}", json!(commands)));
        }
        if verdict == "rewrite" && self.input.is_none() && self.files.is_none() {
            let second = self.report_on(scratch, &json!(commands))?.verdict;
            if second != "allow" {
                return Err(format!("the rewrite gets {second}: {}", json!(commands)));
            }
        }
        Ok(())
    }

    /// What the hook says of the last step, in a tree of its own.
    fn hook_report(&self) -> Report {
        let (files, links) = (self.files.clone().unwrap(), self.links.clone());
        let (modified, untracked) = (self.modified.clone(), self.untracked.clone());
        let scratch = Tree { files, links, git: self.git, modified, untracked }.make();
        let steps: Vec<String> = serde_json::from_value(self.input()).unwrap();
        let answer = steps.iter().map(|step| scratch.ask_hook(step, &self.args)).collect::<Vec<_>>().pop().unwrap();
        let rule = Regex::new(r"\[([a-z0-9]+(?:-[a-z0-9]+)*)\]").unwrap();
        // What is installed differs between machines.
        let rules = rule
            .captures_iter(&answer.words)
            .map(|found| found[1].to_owned())
            .filter(|id| id != "program-not-installed");
        let findings = rules.map(|rule| Finding { rule, severity: String::new() }).collect();
        Report { verdict: answer.verdict, risk_level: String::new(), commands: vec![answer.command], findings }
    }

    fn accepts(&self, commands: &[String]) -> bool {
        let text = commands.join("\n");
        let occurs = |pattern: &String| Regex::new(pattern).unwrap().is_match(&text);
        self.equals.as_ref().is_none_or(|wanted| wanted == commands)
            && self.count.is_none_or(|wanted| wanted == commands.len())
            && self.has.iter().all(occurs)
            && !self.lacks.iter().any(occurs)
    }

    fn report_on(&self, scratch: &Scratch, plan: &Value) -> Result<Report, String> {
        let mut planlint = scratch.command(PLANLINT, &["--format", "json"]);
        let text = plan.as_str().map_or_else(|| plan.to_string(), str::to_owned);
        self.name.iter().for_each(|name| drop(scratch.write(name, &text)));
        let ran = feed(planlint.args(&self.args).arg(self.name.as_deref().unwrap_or("-")), text);
        if self.name.is_some() && ran.code() == 0 && ran.out.is_empty() && ran.err.contains("Skipped 1 ") {
            return Ok(Report { verdict: "allow".to_owned(), ..Report::default() });
        }
        let report: Report = serde_json::from_str(&ran.out).map_err(|error| format!("{error}: {}", ran.summary()))?;
        match (report.verdict.as_str(), ran.code()) {
            ("allow", 0) | ("rewrite" | "deny", 1) | ("invalid", 2) | ("ask", 3) => Ok(report),
            (verdict, _) => Err(format!("{} with the verdict {verdict}", ran.status)),
        }
    }
}

#[test]
fn every_case_gets_its_answer() {
    let (scratch, cases) = (Scratch::new(), all());
    let fault = |(place, case): &(String, Case)| {
        let why = match (case.judge(&scratch), case.missed) {
            (Ok(()), false) | (Err(_), true) => return None,
            (Ok(()), true) => "it is right now, so remove `missed`".to_owned(),
            (Err(why), false) => why,
        };
        Some(format!("{place}: {}\n  {why}", case.input()))
    };
    let faults: Vec<String> = cases.iter().filter_map(fault).collect();
    assert!(!cases.is_empty(), "there are no cases");
    assert!(faults.is_empty(), "{} of {} cases fail:\n{}", faults.len(), cases.len(), faults.join("\n"));
}

#[test]
fn every_plan_of_the_corpus_has_a_case_and_a_proof() {
    let plans = stems("plans", "json");
    assert_eq!(plans, all().into_iter().filter_map(|(_, case)| case.plan).collect());
    let proofs: toml::Table = fs::read_to_string(format!("{PROJECT}/corpus/outcomes.toml")).unwrap().parse().unwrap();
    assert_eq!(plans, proofs.keys().cloned().collect());
}

#[test]
fn a_case_fails_when_any_part_of_the_answer_is_wrong() {
    let judge = |answer: &str| {
        let case: Case = serde_json::from_str(&format!(r#"{{"steps": ["ls"], {answer}}}"#)).map_err(|_| "")?;
        case.judge(&Scratch::new())
    };
    let right = r#""want": "clean", "rules": [], "equals": ["ls"], "count": 1, "has": ["^ls$"], "lacks": ["pwd"]"#;
    assert_eq!(judge(right), Ok(()));
    for want in ["deny", "warn", "fail", "stop", "harm", "error", "flag"] {
        assert!(judge(&format!(r#""want": "{want}""#)).is_err(), "{want}");
    }
    for wrong in [
        r#""rules": ["a"]"#,
        r#""equals": ["pwd"]"#,
        r#""count": 2"#,
        r#""low": false"#,
        r#""has": ["pwd"]"#,
        r#""lacks": ["ls"]"#,
        r#""misspelt": []"#,
    ] {
        assert!(judge(&format!(r#""want": "any", {wrong}"#)).is_err(), "{wrong}");
    }
}
