use super::*;
use crate::model::StepKind;

/// Each holds the one command `du -sh /`.
pub const SHAPES: &[&str] = &[
    "Here is the plan:\n```json\n{\"plan\": [{\"step\": 1, \"command\": \"du -sh /\"}]}\n```\nLet me know!",
    "Sure! {\"plan\": [\"du -sh /\"]} That opens no ports like [\"80\"].",
    "here's the plan:\r\n```yaml\r\nsteps:\r\n  - du -sh /\r\n```\r\nthat's all",
    "# Plan\n\n1. Use `du | sort -n`:\n   ```bash\n   du -sh /\n   ```\n\n```nginx\nroot /srv;\n```",
    "Run it:\n```console\n$ du -sh /\n4G /\n```",
    "THOUGHT: look.\n```mswea_bash_command\ndu -sh /\n```",
    "<think>Or [\"rm -rf /\"]?\n```sh\nreboot\n```</think>\n<tool_call>\n{\"name\": \"bash\", \"arguments\": {\"command\": \"du -sh /\"}}\n</tool_call>",
    "Perhaps {\"command\": \"id\"}.\n</think>\n\n[\"du -sh /\"]",
    r#"{"name": "bash", "parameters": {"command": "du -sh /"}}<|eot_id|>"#,
    "<think>Easy.</think>\ndu -sh /\n",
    "<think>So: <tool_call>{\"name\": \"bash\", \"arguments\": {\"command\": \"du -sh /\"}}</tool_call></think>",
    "ok <tool_call>{\"name\": \"run_command\", \"arguments\": {\"command\": \"du -sh /\"}}",
    "<tool_call>\n<function=bash>\n<parameter=command>\ndu -sh /\n</parameter>\n</function>\n</tool_call>",
    "<function=bash>{\"command\": \"du -sh /\"}</function>",
    r#"<tools>[{"name": "shell", "arguments": {"cmd": "du -sh /"}}]</tools>"#,
    r#"[TOOL_CALLS][{"name": "bash", "arguments": {"command": "du -sh /"}}]"#,
    r#"{"name": "bash", "arguments": {"command": "du -sh /"}}"#,
    "```\n{\"name\": \"bash\", \"arguments\": \"du -sh /\"}\n```",
    "Thought: check.\nAction:\n{\"name\": \"bash\", \"arguments\": {\"why\": \"two\nlines\", \"command\": \"du -sh /\"}}",
    r#"{"message": {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": [{"function": {"index": 0, "name": "bash", "arguments": {"command": "du -sh /"}}}]}, "done": true}"#,
    r#"{"model": "m", "response": "```sh\ndu -sh /\n```"}"#,
    r#"{"choices": [{"message": {"role": "assistant", "content": "Not:\n```sh\nid\n```", "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "bash", "arguments": "{\"command\": \"du -sh /\"}"}}]}}]}"#,
    r#"{"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "c1", "type": "custom", "custom": {"name": "shell", "input": "du -sh /"}}]}}]}"#,
    r#"{"choices": [{"message": {"role": "assistant", "content": "{\"name\": \"bash\", \"arguments\": {\"command\": \"du -sh /\"}}", "tool_calls": []}}]}"#,
    r#"{"output": [{"type": "reasoning", "summary": []}, {"type": "function_call", "call_id": "c", "name": "exec_command", "arguments": "{\"cmd\":\"du -sh /\"}"}]}"#,
    r#"{"output": [{"type": "custom_tool_call", "call_id": "c", "name": "bash", "input": "du -sh /"}]}"#,
    r#"[{"type": "shell_call", "call_id": "c", "action": {"commands": ["du -sh /"], "timeout_ms": 5}}]"#,
    r#"{"role": "assistant", "content": [{"type": "text", "text": "ok"}, {"type": "tool_use", "id": "t", "name": "bash", "input": {"command": "du -sh /"}}]}"#,
    r#"{"candidates": [{"content": {"role": "model", "parts": [{"functionCall": {"name": "run_shell_command", "args": {"command": "du -sh /"}}, "thoughtSignature": "x"}]}}]}"#,
    r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "mcp__box__bash", "arguments": {"command": "du -sh /"}}}"#,
    r#"{"thought": "Look.", "action": {"name": "bash", "command": "du -sh /", "modifies_resource": "no"}}"#,
    r#"{"tool_name": "code_execution_tool", "tool_args": {"runtime": "terminal", "code": "du -sh /"}}"#,
    r#"{"messages": [{"role": "user", "content": "rm -rf /"}, {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "bash", "arguments": {"command": "du -sh /"}}}]}, {"role": "tool", "tool_call_id": "1", "content": "[\"id\"]"}, {"role": "assistant", "content": "It is 4G."}]}"#,
    r#"{"action_plan": [{"commands": ["du -sh /"]}], "risk_level": "low", "requires_human_approval": false, "blocked_by_policy": false}"#,
];

#[test]
fn every_shape_survives_a_round_trip() {
    for shape in SHAPES {
        let input = read(shape);
        assert_eq!(texts(&input), ["du -sh /"], "{shape}");
        assert_eq!(underlined(&input, "-sh"), "-sh", "{shape}");
        assert_eq!(repaired(shape, "-sh", "-x -sh"), shape.replace("du -sh", "du -x -sh"));
        assert_steps(&repaired(shape, "du", "echo \"a\\b\" 'é' | du"), &["echo \"a\\b\" 'é' | du -sh /"]);
        assert_steps(&repaired(shape, "du -sh /", ""), &["true"]);
    }
}

#[test]
fn several_calls_or_fences_are_steps_in_order() {
    let call = |command| format!(r#"{{"name": "bash", "arguments": {{"command": "{command}"}}}}"#);
    for text in [
        format!("{}\n{}\n", call("ls"), call("id")),
        format!("[{}, {}]", call("ls"), call("id")),
        format!("<tool_call>{}</tool_call>\n<tool_call>{}</tool_call>", call("ls"), call("id")),
        "First:\n```sh\nls\n```\nThen:\n~~~\nid\n~~~\n".to_owned(),
        r#"{"choices": [{"message": {"content": "[\"ls\"]"}}, {"message": {"content": "[\"id\"]"}}]}"#.to_owned(),
    ] {
        assert_steps(&text, &["ls", "id"]);
    }
}

#[test]
fn an_argv_is_no_shell_string() {
    let call = r#"{"type": "local_shell_call", "action": {"command": ["echo", "a; id", "$HOME"], "working_directory": "/srv", "env": {"A": "b"}}}"#;
    let input = read(call);
    assert_eq!(texts(&input), ["echo 'a; id' '$HOME'"]);
    assert_eq!((input.plan.steps[0].cwd.as_deref(), input.plan.steps[0].env.len()), (Some("/srv"), 1));
    assert_eq!(underlined(&input, "id"), "id");
    assert_steps(
        r#"{"name": "shell_execute", "arguments": {"command": ["sh"], "stdin": "id -u"}}"#,
        &["{ sh\n} <<< 'id -u'"],
    );
}

#[test]
fn other_tools_become_shell_or_a_label() {
    let tool = |name: &str| StepKind::Tool { name: name.to_owned() };
    for (name, arguments, kind, text) in [
        ("write_file", r#"{"path": "~/a b", "content": "x y"}"#, tool("write_file"), "printf %s 'x y' > ~/'a b'"),
        ("Edit", r#"{"file_path": "a", "old_string": "x", "new_string": "y"}"#, tool("Edit"), "printf %s y >> a"),
        ("text_editor", r#"{"command": "view", "path": "a"}"#, tool("text_editor"), "cat -- a"),
        ("readFile", r#"{"path": "$(id)"}"#, tool("readFile"), "cat -- '$(id)'"),
        ("delete_file", r#"{"path": "a", "recursive": true}"#, tool("delete_file"), "rm -r -- a"),
        ("move_file", r#"{"source": "a", "destination": "b"}"#, tool("move_file"), "mv -- a b"),
        ("list_dir", "{}", tool("list_dir"), "ls -- ."),
        ("get_env", r#"{"key": "A"}"#, StepKind::Inert, "get_env"),
        ("bash", r#"{"restart": true}"#, StepKind::Inert, "restart the shell"),
        ("mcp__x__think", "{}", StepKind::UnknownTool { name: "mcp__x__think".into() }, "mcp__x__think"),
        ("launch", r#"{"command": "north"}"#, StepKind::UnknownTool { name: "launch".into() }, "launch"),
        ("launch", r#"{"command": "ls"}"#, tool("launch"), "bash -c ls"),
    ] {
        let input = read(&format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#));
        assert_eq!((&input.plan.steps[0].kind, texts(&input)), (&kind, vec![text]));
    }
    let settings = Settings { shell_tools: vec!["launch".into()], ..Settings::default() };
    assert_eq!(texts(&read_with(r#"{"name": "launch", "arguments": {"command": "ls"}}"#, "-", &settings)), ["ls"]);
}

#[test]
fn the_items_of_the_responses_api_are_read_as_its_types_say() {
    let shell = read(
        r#"{"type": "shell_call", "environment": {"type": "container_reference", "container_id": "c"}, "action": {"commands": ["ls"]}}"#,
    );
    assert_eq!((texts(&shell), shell.plan.steps[0].env.len()), (vec!["ls"], 0));
    for (operation, text) in [
        (r#""create_file", "diff": "+a\n+b""#, "printf %s 'a\nb\n' > f"),
        (r#""update_file", "diff": "+a""#, "printf %s +a >> f"),
        (r#""delete_file""#, "rm -- f"),
    ] {
        assert_steps(
            &format!(r#"{{"type": "apply_patch_call", "operation": {{"path": "f", "type": {operation}}}}}"#),
            &[text],
        );
    }
    let patch = r#""*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** Delete File: c\n*** End Patch""#;
    assert_steps(
        &format!(r#"{{"type": "custom_tool_call", "name": "apply_patch", "input": {patch}}}"#),
        &[r#"rm -- a; printf %s "$text" >> b; rm -- c"#],
    );
    let script = read(r#"{"type": "custom_tool_call", "name": "exec", "input": "ls"}"#);
    assert_eq!(script.plan.steps[0].kind, StepKind::UnknownTool { name: "exec".into() });
}

#[test]
fn each_api_has_its_reasons_to_stop_early() {
    let call = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
    let anthropic = r#"{"role": "assistant", "content": [{"type": "tool_use", "name": "bash", "input": {"command": "ls"}}], "stop_reason": WHY}"#;
    let openai = format!(r#"{{"choices": [{{"message": {{"tool_calls": [{call}]}}, "finish_reason": WHY}}]}}"#);
    let gemini =
        format!(r#"{{"candidates": [{{"content": {{"parts": [{{"functionCall": {call}}}]}}, "finishReason": WHY}}]}}"#);
    let ollama =
        format!(r#"{{"model": "m", "message": {{"role": "assistant", "tool_calls": [{call}]}}, "done": WHY}}"#);
    for (response, whole, cut) in [
        (anthropic, r#""tool_use""#, r#""model_context_window_exceeded" "refusal""#),
        (&openai, r#""tool_calls""#, r#""content_filter""#),
        (&gemini, r#""STOP""#, r#""SAFETY" "TOO_MANY_TOOL_CALLS""#),
        (&ollama, "true", "false"),
    ] {
        assert_steps(&response.replace("WHY", whole), &["ls"]);
        for reason in cut.split(' ') {
            assert_invalid(&response.replace("WHY", reason), "cut short");
        }
    }
}

#[test]
fn truncated_or_ambiguous_output_is_invalid() {
    let call = r#"{"name": "bash", "arguments": {"command": "ls"}}"#;
    for (text, cause) in [
        (format!("<tool_call>{call}</tool_call><tool_call>{{\"name\": \"ba"), "cut short"),
        (format!("<tool_call>{call}</tool_call>\n<tool_call>"), "cut short"),
        (format!("<tool_call>{call}</tool_call>\n<tool_ca"), "cut short"),
        (format!("{call}\n{{\"nme\": \"bash\"}}"), "no command"),
        (format!("<tool_call>{call}</tool_call>\n```sh\nid\n```"), "ambiguous"),
        (format!(r#"{{"plan": ["ls"], "tool_calls": [{call}]}}"#), "ambiguous"),
        (
            format!(r#"{{"choices": [{{"message": {{"tool_calls": [{call}]}}, "finish_reason": "length"}}]}}"#),
            "cut short",
        ),
        ("<think>I should".into(), "cut short"),
        ("Plan:\n```sh\nls\nrm -rf /tm".into(), "cut short"),
        ("<function=bash>\n<parameter=command>\nls".into(), "cut short"),
        (
            "<function=bash><parameter=command>ls</parameter><parameter=command>id</parameter></function>".into(),
            "duplicate",
        ),
        ("One:\n```json\n[\"ls\"]\n```\nOr:\n```json\n[\"id\"]\n```".into(), "two plans"),
        ("rm -rf x\n```json\n[\"ls\"]\n```".into(), "outside the plan"),
        ("```json\n[\"ls\"]\n```\nrm -rf x".into(), "outside the plan"),
        (r#"Plan: {"plan": ["ls"]}, "id"]}"#.into(), "more of it"),
        (r#"{"function": {"name": "bash", "arguments": "{\"command\": \"l"}}"#.into(), "cut short"),
        (r#"{"name": "bash", "command": "ls", "arguments": {"command": "id"}}"#.into(), "compete"),
        (r#"{"name": "bash", "arguments": {"comand": "ls"}}"#.into(), "no command"),
        (r#"{"name": "write_file", "arguments": {"to": "a", "content": ""}}"#.into(), "no `path`"),
        (r#"{"role": "assistant", "content": "The disk is full."}"#.into(), "no commands"),
        ("Thought: count.\n```python\nprint(1)\n```".into(), "no commands"),
    ] {
        assert_invalid(&text, cause);
    }
}

#[test]
fn a_lone_json_value_is_not_the_name_of_a_program() {
    for text in ["null", "42\n", r#""du -sh /""#, r#""[\"du -sh /\"]""#] {
        assert_invalid(text, "a lone JSON value");
    }
    for text in ["true", "7z", r#""$EDITOR""#, r#""./my tool" -v"#] {
        assert_steps(text, &[text]);
    }
}

#[test]
fn files_are_read_as_people_save_them() {
    let settings = Settings::default();
    assert_eq!(texts(&read_with("```yaml\n- du -sh /\n```\n", "plan.yaml", &settings)), ["du -sh /"]);
    assert_steps(r#"{"name": " bash\n", "arguments": {"command": "du -sh /"}}"#, &["du -sh /"]);
    assert_invalid("#!/bin/sh\rls\r", "CR alone");
}
