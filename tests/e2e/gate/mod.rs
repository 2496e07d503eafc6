//! Policy by target, observing, the log, approvers and grants. Only stand-ins and harmless reads are ever run.

mod approver;
mod grant;
mod log;
mod observe;
mod policy;
mod secrets;

use serde_json::{Value, json};

use crate::support::*;

const ASKS: &str = "kubectl delete namespace planlint-test-none";
const PROD: &str = "[targets.prod]\nkube-context = 'prod*'\nhost = 'prod-*'\npolicy = 'read-only'\n";

fn kubeconfig(current: &str) -> String {
    let contexts = "- name: prod\n  context: {namespace: shop}\n- name: staging\n  context: {cluster: a}";
    format!("contexts:\n{contexts}\ncurrent-context: {current}\n")
}

/// Each row is a verdict and a plan, whose steps `;;` separates.
#[track_caller]
fn expect(scratch: &Scratch, options: &str, rows: &[(&str, &str)]) {
    let request = |(_, plan): &(&str, &str)| format!("{}\n", json!({"input": plan.split(" ;; ").collect::<Vec<_>>()}));
    let reports =
        scratch.pipe(&format!("batch {options}"), rows.iter().map(request).collect::<String>()).exits(0).lines();
    assert_eq!(reports.len(), rows.len());
    for ((verdict, plan), report) in rows.iter().zip(reports) {
        assert_eq!(report["verdict"], *verdict, "{plan}: {}", report["findings"]);
    }
}

fn configured(settings: &str) -> Scratch {
    let scratch = Scratch::with_stand_ins();
    scratch.configure(settings);
    scratch
}

fn hook_verdict(scratch: &Scratch, command: &str) -> String {
    scratch.ask_hook(command, &[]).verdict
}

fn payload(scratch: &Scratch, tool: &str, input: Value) -> String {
    json!({"session_id": "s", "cwd": scratch.path(""), "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input}).to_string()
}
