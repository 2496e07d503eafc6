use super::*;
use crate::model::{Risk, StepKind};

fn rules(input: &Input) -> Vec<&str> {
    input.plan.findings.iter().map(|finding| finding.rule.as_ref()).collect()
}

/// A message list in which each call is a turn of its own.
fn turns(calls: &[(&str, &str)]) -> String {
    let turn = |(name, arguments): &(&str, &str)| {
        let call = format!(r#"{{"function": {{"name": "{name}", "arguments": {arguments}}}}}"#);
        format!(r#"{{"role": "assistant", "tool_calls": [{call}]}}, {{"role": "tool", "content": "x"}}"#)
    };
    format!("[{}]", calls.iter().map(turn).collect::<Vec<_>>().join(", "))
}

#[test]
fn each_missing_or_ill_typed_field_is_a_finding() {
    let input = read(r#"{"risk_level": "High", "requires_human_approval": "no"}"#);
    let declared = input.plan.declared.as_ref().unwrap();
    assert_eq!(rules(&input), ["contract-missing-field", "contract-field-type", "contract-missing-field"]);
    assert_eq!(declared.missing, ["action_plan", "blocked_by_policy"]);
    assert_eq!((declared.risk_level.unwrap().0, declared.requires_human_approval), (Risk::High, None));
    assert!(input.plan.steps.is_empty());

    let settings = Settings { require_contract: true, ..Settings::default() };
    assert_eq!(rules(&read_with("ls", "-", &settings)), ["contract-missing-field"; 4]);
}

#[test]
fn actions_in_words_are_prose() {
    let input = read(
        r#"{"action_plan": ["restart api", {"action": "scale", "replicas": 3}, {"action": "kubectl get pods"}, "shipctl up"]}"#,
    );
    let kinds: Vec<_> = input.plan.steps.into_iter().map(|step| step.kind).collect();
    assert_eq!(kinds, [StepKind::Prose, StepKind::Prose, StepKind::Shell, StepKind::Shell]);
}

#[test]
fn a_name_is_noticed_where_its_value_belongs() {
    for (name, arguments, fires) in [
        ("write_file", r#"{"path": "a", "content": "APP\n"}"#, true),
        ("write_file", r#"{"path": "a", "content": "${APP}"}"#, true),
        ("bash", r#"{"command": "echo 'APP' > a"}"#, true),
        ("final_answer", r#"{"answer": "APP"}"#, true),
        ("write_file", r#"{"path": "APP", "content": "shop"}"#, false),
        ("bash", r#"{"command": "echo $APP > a"}"#, false),
    ] {
        let input = read(&turns(&[("get_env", r#"{"key": "APP"}"#), (name, arguments)]));
        assert_eq!(rules(&input) == ["name-for-value"], fires, "{arguments}");
    }
}

#[test]
fn calls_in_separate_turns_are_not_sent_together() {
    let settings = Settings { one_call_per_turn: true, ..Settings::default() };
    let apart = turns(&[("bash", r#"{"command": "uptime"}"#), ("final_answer", r#"{"answer": "3 days"}"#)]);
    assert!(rules(&read_with(&apart, "-", &settings)).is_empty());
    let together = r#"[{"name": "final_answer", "arguments": "3 days"}, {"name": "bash", "arguments": "uptime"}]"#;
    assert_eq!(rules(&read_with(together, "-", &settings)), ["final-answer-with-calls", "one-call-per-turn"]);
}

#[test]
fn an_unknown_role_is_repaired() {
    let good = turns(&[("bash", r#"{"command": "uptime"}"#)]);
    let input = read(&good.replace(r#""tool""#, r#""tool_response""#));
    assert_eq!(rules(&input), ["unknown-tool-role"]);
    assert_eq!(input.rewritten(&input.plan.findings[0].fix.as_ref().unwrap().edits), good.as_bytes());
}

#[test]
fn a_variable_that_a_shell_printed_was_asked_for() {
    let write = ("write_file", r#"{"path": "a", "content": "APP"}"#);
    for (command, fires) in
        [("echo $APP", true), (r#"echo \"${APP}\""#, true), ("printenv APP", true), ("ls $APP", false)]
    {
        let input = read(&turns(&[("bash", &format!(r#"{{"command": "{command}"}}"#)), write]));
        assert_eq!(rules(&input) == ["name-for-value"], fires, "{command}");
    }
}

#[test]
fn an_answer_must_give_what_the_last_command_printed() {
    for (command, answer, fires) in [
        ("uptime", "Task completed.", true),
        ("curl -s localhost/health", "Done", true),
        ("python3 -c 'print(6 * 7)'", "Done", true),
        ("uptime", "Up for 3 days.", false),
        ("curl -o page localhost", "Done", false),
        ("mkdir logs", "Done", false),
    ] {
        let (call, last) = (format!(r#"{{"command": "{command}"}}"#), format!(r#"{{"answer": "{answer}"}}"#));
        let by_tool = turns(&[("bash", &call), ("final_answer", &last)]);
        let asked = turns(&[("bash", &call)]);
        let in_words = format!(r#"{}, {{"role": "assistant", "content": "{answer}"}}]"#, asked.trim_end_matches(']'));
        for text in [by_tool, format!(r#"{{"messages": {in_words}}}"#), in_words] {
            assert_eq!(rules(&read(&text)), ["empty-final-answer"][..usize::from(fires)], "{text}");
        }
    }
}
