//! Sends the steps of a plan to `planlint batch` one at a time, as one session.

use planlint::Executor;
use serde_json::{Value, json};

use crate::support::{Dialogue, Scratch};

#[derive(Default)]
pub struct Sessions {
    processes: Vec<(Executor, Dialogue)>,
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
            // The commands are run only up to the first that fails.
            self.ask(executor, &json!({"session": self.count.to_string(), "outcome": {"status": 0}}));
            commands.extend(serde_json::from_value::<Vec<String>>(report["commands"].clone()).unwrap());
        }
        Some(commands)
    }

    fn ask(&mut self, executor: Executor, request: &Value) -> Value {
        if self.processes.iter().all(|(known, ..)| *known != executor) {
            let batch = Scratch::new().start(&format!("batch --executor {executor:?}").to_lowercase());
            self.processes.push((executor, batch));
        }
        self.processes.iter_mut().find(|(known, _)| *known == executor).unwrap().1.ask(request)
    }
}
