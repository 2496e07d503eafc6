//! Sends the steps of a plan to `planlint batch` one at a time, as one session.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use planlint::Executor;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Sessions {
    processes: Vec<(Executor, Child, BufReader<ChildStdout>)>,
    count: usize,
}

impl Sessions {
    /// The commands to run, unless a step is refused or warned of a loss.
    pub fn repair(&mut self, steps: &[String], executor: Executor) -> Option<Vec<String>> {
        self.count += 1;
        let mut commands = Vec::new();
        for step in steps {
            let report = self.ask(executor, &json!({"session": self.count.to_string(), "input": [step]}));
            let mut findings = report["findings"].as_array().unwrap().iter();
            let is_left = |finding: &Value| finding["fix"]["applied"] != true;
            if findings.any(|finding| finding["rule"].as_str().unwrap().starts_with("lost-") && is_left(finding)) {
                return None;
            }
            assert!(report["verdict"] == "allow" || report["verdict"] == "rewrite", "{steps:#?} {report}");
            commands.extend(serde_json::from_value::<Vec<String>>(report["commands"].clone()).unwrap());
        }
        Some(commands)
    }

    fn ask(&mut self, executor: Executor, request: &Value) -> Value {
        if self.processes.iter().all(|(known, ..)| *known != executor) {
            let mut planlint = Command::new(env!("CARGO_BIN_EXE_planlint"));
            planlint.args(["batch", "--executor", &format!("{executor:?}").to_lowercase()]);
            planlint.env_clear().env("HOME", "/nonexistent").current_dir("/");
            let mut child = planlint.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            let answers = BufReader::new(child.stdout.take().unwrap());
            self.processes.push((executor, child, answers));
        }
        let (_, child, answers) = self.processes.iter_mut().find(|(known, ..)| *known == executor).unwrap();
        writeln!(child.stdin.as_ref().unwrap(), "{request}").unwrap();
        serde_json::from_str(&answers.lines().next().unwrap().unwrap()).unwrap()
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        for (_, child, _) in &mut self.processes {
            child.wait().unwrap();
        }
    }
}
