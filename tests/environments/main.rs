//! How environments and tool versions are carried, through the binary. No plan is run. `¦` separates steps.

mod activations;
mod intent;
mod packages;
mod toolchains;

use std::process::Command;

use serde::Deserialize;

#[derive(Deserialize)]
struct Report {
    verdict: String,
    commands: Vec<String>,
}

/// The repaired plan, or the verdict if the plan may not run.
fn outcome(options: &[&str], plan: &str) -> String {
    let mut planlint = Command::new(env!("CARGO_BIN_EXE_planlint"));
    planlint.env_clear().args(["--format", "json"]).args(options);
    let output = planlint.args(plan.split(" ¦ ").flat_map(|step| ["--command", step])).output().unwrap();
    let report: Report = serde_json::from_slice(&output.stdout).unwrap_or_else(|error| panic!("{error}: {output:?}"));
    if matches!(report.verdict.as_str(), "allow" | "rewrite") { report.commands.join(" ¦ ") } else { report.verdict }
}

/// `table` has a plan on one line, and `=> OUTCOME` on the next. A repaired plan must need no further repair.
#[track_caller]
fn assert_outcomes(options: &[&str], table: &str) {
    let lines: Vec<&str> = table.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let mut faults = Vec::new();
    for pair in lines.chunks(2) {
        let (plan, expected) = (pair[0], pair[1].strip_prefix("=> ").unwrap());
        let found = outcome(options, plan);
        if found != expected {
            faults.push(format!("{plan}\n  expected {expected}\n  found    {found}"));
        } else if found != "deny" && outcome(options, &found) != found {
            faults.push(format!("{found}\n  changes again, to {}", outcome(options, &found)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
