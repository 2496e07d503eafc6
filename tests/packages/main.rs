//! Package rules and the corpus of whole plans, through the binary. No plan is run.

mod corpus;
mod targets;

use std::process::Command;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
struct Report {
    verdict: String,
    commands: Vec<String>,
    findings: Vec<Finding>,
}

#[derive(Debug, Deserialize)]
struct Finding {
    rule: String,
}

fn check<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Report {
    let mut planlint = Command::new(env!("CARGO_BIN_EXE_planlint"));
    let output = planlint.env_clear().args(["--format", "json"]).args(arguments).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|error| panic!("{error}: {output:?}"))
}

fn check_steps(target: Option<&str>, steps: &[impl AsRef<str>]) -> Report {
    let target = target.into_iter().flat_map(|target| ["--target", target]);
    check(target.chain(steps.iter().flat_map(|step| ["--command", step.as_ref()])))
}
