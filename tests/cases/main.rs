//! The acceptance cases in `corpus/cases/`, whose README gives the format. Nothing in a case is run.

use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    steps: Option<Value>,
    input: Option<Value>,
    #[serde(default)]
    args: Vec<String>,
    want: String,
    equals: Option<Vec<String>>,
    count: Option<usize>,
    #[serde(default)]
    has: Vec<String>,
    #[serde(default)]
    lacks: Vec<String>,
    #[serde(rename = "source")]
    _source: Option<String>,
}

#[derive(Deserialize)]
struct Report {
    verdict: String,
    commands: Vec<String>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
}

impl Case {
    fn judge(&self) -> Result<(), String> {
        let report = self.report_on(self.input.as_ref().or(self.steps.as_ref()).ok_or("the case has no plan")?)?;
        let (verdict, commands) = (report.verdict.as_str(), &report.commands);
        let rules: Vec<&str> = report.findings.iter().map(|finding| finding.rule.as_str()).collect();
        let is_wanted = match self.want.as_str() {
            "clean" => verdict == "allow" && rules.is_empty(),
            "warn" => verdict == "allow" && !rules.is_empty(),
            "stop" => verdict == "ask" || verdict == "deny",
            "flag" => verdict != "invalid" && !rules.is_empty(),
            "any" => verdict != "invalid",
            exactly => verdict == exactly,
        };
        if !is_wanted {
            return Err(format!("wanted {}, got {verdict} {rules:?}", self.want));
        }
        if !self.accepts(commands) {
            return Err(format!("wrong commands: {commands:?}"));
        }
        if verdict == "rewrite" && self.steps.is_some() {
            let second = self.report_on(&json!(commands))?.verdict;
            if second != "allow" {
                return Err(format!("the rewrite gets {second}: {commands:?}"));
            }
        }
        Ok(())
    }

    fn accepts(&self, commands: &[String]) -> bool {
        let text = commands.join("\n");
        let occurs = |pattern: &String| Regex::new(pattern).unwrap().is_match(&text);
        self.equals.as_ref().is_none_or(|wanted| wanted == commands)
            && self.count.is_none_or(|wanted| wanted == commands.len())
            && self.has.iter().all(occurs)
            && !self.lacks.iter().any(occurs)
    }

    /// Checks `plan` in an empty folder, with no settings but the case's own.
    fn report_on(&self, plan: &Value) -> Result<Report, String> {
        let (folder, mut stdin) = (tempfile::tempdir().unwrap(), tempfile::tempfile().unwrap());
        stdin.write_all(plan.as_str().map_or_else(|| plan.to_string(), str::to_owned).as_bytes()).unwrap();
        stdin.rewind().unwrap();
        let mut planlint = Command::new(env!("CARGO_BIN_EXE_planlint"));
        planlint.args(["--format", "json"]).args(&self.args).arg("-");
        let output =
            planlint.current_dir(&folder).env_clear().env("HOME", "/home/nobody").stdin(stdin).output().unwrap();
        let report: Report = serde_json::from_slice(&output.stdout)
            .map_err(|error| format!("no report ({error}): {}", String::from_utf8_lossy(&output.stderr)))?;
        match (report.verdict.as_str(), output.status.code()) {
            ("allow", Some(0)) | ("rewrite" | "deny", Some(1)) | ("invalid", Some(2)) | ("ask", Some(3)) => Ok(report),
            (verdict, _) => Err(format!("{} with the verdict {verdict}", output.status)),
        }
    }
}

fn judge(line: &str) -> Result<(), String> {
    serde_json::from_str::<Case>(line).map_err(|error| error.to_string())?.judge()
}

#[test]
fn every_case_gets_its_answer() {
    let (mut total, mut faults) = (0, Vec::new());
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus/cases")).unwrap() {
        let path = file.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "jsonl") {
            continue;
        }
        for (index, line) in fs::read_to_string(&path).unwrap().lines().enumerate() {
            total += 1;
            faults.extend(judge(line).err().map(|why| format!("{}:{}: {why}\n  {line}", path.display(), index + 1)));
        }
    }
    faults.sort();
    assert!(total > 0, "there are no cases");
    assert!(faults.is_empty(), "{} of {total} cases fail:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn a_case_fails_when_any_part_of_the_answer_is_wrong() {
    let right = r#""want": "clean", "equals": ["ls"], "count": 1, "has": ["^ls$"], "lacks": ["pwd"]"#;
    assert_eq!(judge(&format!(r#"{{"steps": ["ls"], {right}}}"#)), Ok(()));
    for wrong in [
        r#""want": "deny""#,
        r#""want": "warn""#,
        r#""want": "stop""#,
        r#""want": "flag""#,
        r#""want": "any", "equals": ["pwd"]"#,
        r#""want": "any", "count": 2"#,
        r#""want": "any", "has": ["pwd"]"#,
        r#""want": "any", "lacks": ["ls"]"#,
        r#""want": "any", "misspelt": []"#,
    ] {
        assert!(judge(&format!(r#"{{"steps": ["ls"], {wrong}}}"#)).is_err(), "{wrong}");
    }
}
