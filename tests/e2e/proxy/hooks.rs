//! `planlint hook HOST`, on payloads of each host's shape.

use std::process::Stdio;

use serde_json::{Value, json};

use super::*;

const HOSTS: [&str; 5] = ["claude", "codex", "gemini", "cursor", "copilot"];

pub fn payload(scratch: &Scratch, host: &str, command: &str) -> Value {
    let (cwd, input) = (scratch.path(""), json!({"command": command, "description": "kept"}));
    match host {
        "claude" | "codex" => json!({
            "session_id": "one", "transcript_path": null, "cwd": cwd, "permission_mode": "default",
            "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_use_id": "t1", "tool_input": input,
        }),
        "gemini" => json!({
            "session_id": "one", "cwd": cwd, "timestamp": "2026-01-05T10:00:00Z",
            "hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": input,
        }),
        "cursor" => json!({
            "hook_event_name": "beforeShellExecution", "conversation_id": "one", "cursor_version": "2.0",
            "workspace_roots": [cwd], "command": command, "cwd": "", "sandbox": false,
        }),
        "cursor-tool" => json!({
            "hook_event_name": "preToolUse", "conversation_id": "one", "cursor_version": "2.0", "cwd": cwd,
            "tool_name": "Shell", "tool_input": input,
        }),
        _ => json!({"sessionId": "one", "timestamp": 1, "cwd": cwd, "toolName": "bash", "toolArgs": input.to_string()}),
    }
}

pub fn call(scratch: &Scratch, host: &str, stdin: impl ToString) -> Ran {
    let mut hook = scratch.command(PLANLINT, &["hook", host.trim_end_matches("-tool")]);
    // Codex starts the hook in the conversation's directory, which is not always the payload's.
    feed(hook.current_dir(scratch.path(if host == "codex" { "" } else { "../bin" })), stdin.to_string())
}

/// `null` for silence.
fn send(scratch: &Scratch, host: &str, payload: &Value) -> Value {
    let ran = call(scratch, host, payload).exits(0);
    assert_eq!(ran.err, "");
    if ran.out.is_empty() { Value::Null } else { serde_json::from_str(&ran.out).unwrap() }
}

fn answer(scratch: &Scratch, host: &str, command: &str) -> Value {
    send(scratch, host, &payload(scratch, host, command))
}

/// The answer with each message and command replaced by `*`, once it is seen to hold `words`.
#[track_caller]
fn shape(answer: &Value, words: &str) -> Value {
    match answer {
        Value::Object(fields) => fields.iter().map(|(key, value)| (key.clone(), shape(value, words))).collect(),
        Value::String(text) if text.contains(' ') => {
            assert!(text.contains(words), "no {words:?} in {text:?}");
            "*".into()
        }
        other => other.clone(),
    }
}

fn pre_tool_use(mut fields: Value) -> Value {
    fields["hookEventName"] = "PreToolUse".into();
    json!({"hookSpecificOutput": fields})
}

fn decided(host: &str, decision: &str) -> Value {
    let flat = json!({"permissionDecision": decision, "permissionDecisionReason": "*"});
    match host {
        "claude" | "codex" => pre_tool_use(flat),
        "gemini" => json!({"decision": decision, "reason": "*"}),
        "copilot" => flat,
        _ => json!({"permission": decision, "user_message": "*", "agent_message": "*"}),
    }
}

pub fn no_objection(host: &str) -> Value {
    match host {
        "gemini" => json!({}),
        "cursor" | "cursor-tool" => json!({"permission": "allow"}),
        _ => Value::Null,
    }
}

#[test]
fn a_clean_command_is_granted_nothing_and_a_critical_one_is_denied() {
    let scratch = Scratch::with_stand_ins();
    for host in HOSTS.into_iter().chain(["cursor-tool"]) {
        assert_eq!(answer(&scratch, host, "ls -l"), no_objection(host), "{host}");
        assert_eq!(
            shape(&answer(&scratch, host, DENIED), "/dev/mapper/planlint-test-none"),
            decided(host, "deny"),
            "{host}"
        );
    }
    assert!(scratch.calls().is_empty());
}

#[test]
fn a_host_asks_if_it_can_and_otherwise_gives_an_id() {
    let scratch = Scratch::with_stand_ins();
    assert_eq!(shape(&answer(&scratch, "claude", ASKS), "approval"), decided("claude", "ask"));
    let mut headless = scratch.prepare("hook claude");
    let headless = headless.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
    feed(headless, payload(&scratch, "claude", ASKS).to_string()).prints("\"deny\"").prints("planlint approve");
    let mut unattended = payload(&scratch, "claude", ASKS);
    unattended["permission_mode"] = "bypassPermissions".into();
    let cursor_running_claudes_hook = payload(&scratch, "cursor-tool", ASKS);
    let others =
        ["codex", "gemini", "cursor", "cursor-tool", "copilot"].map(|host| (host, payload(&scratch, host, ASKS)));
    for (host, payload) in others.into_iter().chain([("claude", unattended), ("claude", cursor_running_claudes_hook)]) {
        assert_eq!(shape(&send(&scratch, host, &payload), "planlint approve"), decided(host, "deny"), "{host}");
        scratch.planlint(&["approve", &call(&scratch, host, &payload).approval_id()]).exits(0);
        assert_eq!(send(&scratch, host, &payload), no_objection(host), "{host}");
        assert_eq!(shape(&send(&scratch, host, &payload), ""), decided(host, "deny"), "{host}");
    }
}

#[test]
fn a_rewrite_keeps_the_rest_of_the_input_and_tells_the_model() {
    let scratch = Scratch::with_stand_ins();
    let input = json!({"command": "*", "description": "kept"});
    let expected = [
        ("claude", pre_tool_use(json!({"updatedInput": input, "additionalContext": "*"}))),
        (
            "codex",
            pre_tool_use(json!({"permissionDecision": "allow", "updatedInput": input, "additionalContext": "*"})),
        ),
        (
            "gemini",
            json!({"systemMessage": "*", "hookSpecificOutput": {"hookEventName": "BeforeTool", "tool_input": input}}),
        ),
        ("cursor-tool", json!({"permission": "allow", "agent_message": "*", "updated_input": input})),
        ("copilot", json!({"modifiedArgs": input, "additionalContext": "*"})),
        ("cursor", decided("cursor", "deny")),
    ];
    for (host, expected) in expected {
        assert_eq!(shape(&answer(&scratch, host, PROMPTS), " -y"), expected, "{host}");
    }
}

#[test]
fn the_repaired_command_is_accepted_when_it_is_sent_back() {
    let scratch = Scratch::with_stand_ins();
    scratch.venv();
    for command in ["source env/bin/activate", "export COLOUR=green", "cd env"] {
        assert_eq!(answer(&scratch, "cursor", command), no_objection("cursor"), "{command}");
    }
    for command in [PROMPTS, "pip install flask", "make"] {
        let denial = answer(&scratch, "cursor", command);
        let (_, repaired) = denial["agent_message"].as_str().unwrap().split_once("Send this instead:\n").unwrap();
        assert_eq!(answer(&scratch, "cursor", repaired)["permission"], "allow", "{repaired}");
    }
}

#[test]
fn lost_state_is_carried_by_conversation() {
    let scratch = Scratch::with_stand_ins();
    scratch.venv();
    for host in ["claude", "codex", "gemini", "cursor-tool", "copilot"] {
        answer(&scratch, host, "source env/bin/activate");
        let later = payload(&scratch, host, "pip list");
        let carried = if host == "claude" { "env/bin/pip list\"" } else { "env/bin/activate && pip list\"" };
        assert!(send(&scratch, host, &later).to_string().contains(carried), "{host}");
        let elsewhere = serde_json::from_str(&later.to_string().replace("\"one\"", "\"two\"")).unwrap();
        assert_eq!(send(&scratch, host, &elsewhere), no_objection(host), "{host}");
    }
}

#[test]
fn nothing_is_remembered_while_the_host_asks() {
    let scratch = Scratch::with_stand_ins();
    answer(&scratch, "claude", &format!("{ASKS}; export COLOUR=green"));
    assert_eq!(answer(&scratch, "claude", "printenv COLOUR"), Value::Null);
}

#[test]
fn only_claudes_main_agent_keeps_its_directory() {
    let scratch = Scratch::with_stand_ins();
    scratch.write("app/Makefile", "");
    let carried = |host, agent_id: Value| {
        let last = ["cd app", "make"].map(|command| {
            let mut payload = payload(&scratch, host, command);
            payload["agent_id"] = agent_id.clone();
            send(&scratch, host, &payload)
        });
        last[1].to_string().contains("app && make")
    };
    assert!(!carried("claude", Value::Null));
    assert!(carried("claude", "helper".into()));
    assert!(carried("copilot", Value::Null));
}

#[test]
fn a_calls_own_directory_is_judged_but_not_written_into_it() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure(&format!("protected-paths = ['{}']", scratch.path("data").display()));
    scratch.write("data/file", "");
    let in_data = |command| {
        let mut payload = payload(&scratch, "gemini", command);
        payload["tool_input"]["dir_path"] = "data".into();
        send(&scratch, "gemini", &payload)
    };
    assert_eq!(in_data("ls"), json!({}));
    assert_eq!(in_data("rm file")["decision"], "deny");
    let input = &in_data(PROMPTS)["hookSpecificOutput"]["tool_input"];
    assert!(input["dir_path"] == "data" && !input["command"].as_str().unwrap().contains("cd "), "{input}");
}

#[test]
fn a_server_may_run_in_the_hosts_background() {
    let scratch = Scratch::with_stand_ins();
    for (host, flag) in [("claude", "run_in_background"), ("gemini", "is_background")] {
        let mut payload = payload(&scratch, host, "python3 -m http.server 8000");
        assert_ne!(send(&scratch, host, &payload), no_objection(host));
        payload["tool_input"][flag] = true.into();
        assert_eq!(send(&scratch, host, &payload), no_objection(host));
    }
}

#[test]
fn ending_the_agents_own_process_does_not_ask() {
    let scratch = Scratch::with_stand_ins();
    let stop = "pkill -f '[h]ttp.server 8000'";
    assert_eq!(shape(&answer(&scratch, "claude", stop), ""), decided("claude", "ask"));
    let mut start = payload(&scratch, "claude", "python3 -m http.server 8000");
    start["tool_input"]["run_in_background"] = true.into();
    send(&scratch, "claude", &start);
    assert_eq!(answer(&scratch, "claude", stop), Value::Null);
}

#[test]
fn the_agents_own_process_is_known_by_its_id_and_so_is_its_child() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/worker", "sleep 60 &\necho $! > child\nread -r line\nkill $!");
    let mut worker = scratch.command("sh", &["../bin/worker", "--fast"]).stdin(Stdio::piped()).spawn().unwrap();
    eventually(|| scratch.read("child").ends_with('\n'));
    let stops = [format!("kill {}", worker.id()), format!("kill {}", scratch.read("child").trim())];
    let is_let_by = |stop: &String| answer(&scratch, "claude", stop).is_null();
    assert!(!stops.iter().any(is_let_by));
    let mut start = payload(&scratch, "claude", "worker --fast");
    start["tool_input"]["run_in_background"] = true.into();
    send(&scratch, "claude", &start);
    assert!(stops.iter().all(is_let_by));
    assert!(!is_let_by(&format!("kill {}", std::process::id())));
    worker.wait().unwrap();
}

#[test]
fn a_warning_is_given_once_in_a_conversation() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("[levels]\n'kubectl-*' = 'warning'");
    let warned = pre_tool_use(json!({"additionalContext": "*"}));
    assert_eq!(shape(&answer(&scratch, "claude", ASKS), "planlint warns"), warned);
    assert_eq!(answer(&scratch, "claude", ASKS), Value::Null);
    assert_eq!(shape(&answer(&scratch, "codex", ASKS), "planlint warns"), warned);
}

#[test]
fn other_tools_and_events_are_left_alone() {
    let scratch = Scratch::with_stand_ins();
    for (key, value) in [("tool_name", "Read"), ("hook_event_name", "PostToolUse")] {
        let mut payload = payload(&scratch, "claude", DENIED);
        payload[key] = value.into();
        assert_eq!(send(&scratch, "claude", &payload), Value::Null);
    }
}

#[test]
fn copilots_other_payloads_are_read() {
    let scratch = Scratch::with_stand_ins();
    let mut with_object = payload(&scratch, "copilot", "");
    with_object["toolArgs"] = json!({"command": DENIED});
    for payload in [with_object, payload(&scratch, "claude", DENIED)] {
        assert_eq!(shape(&send(&scratch, "copilot", &payload), ""), decided("copilot", "deny"));
    }
}

/// Copilot CLI shows the model only stdout.
#[track_caller]
fn assert_blocks(host: &str, ran: Ran) {
    let ran = ran.exits(2).says("planlint: ");
    if host == "copilot" {
        assert_eq!(shape(&ran.json(), "planlint: "), decided(host, "deny"));
    } else {
        assert_eq!(ran.out, "");
    }
}

#[test]
fn unreadable_input_and_bad_settings_block() {
    let scratch = Scratch::with_stand_ins();
    let deep = format!("{{\"tool_name\":\"Bash\",\"tool_input\":{}", "[".repeat(10_000));
    let no_command = r#"{"tool_name":"Bash","tool_input":{"command":["ls"]}}"#;
    for host in HOSTS {
        for stdin in ["", "ls", "[]", "{}", "{\"tool_name\":\"Bash\"", no_command, &deep] {
            assert_blocks(host, call(&scratch, host, stdin));
        }
    }
    for settings in ["polcy = 'default'", "audit-log = '~/missing/audit.jsonl'", "[proxy]\nstep-timeout = 0"] {
        scratch.configure(settings);
        for host in HOSTS {
            assert_blocks(host, call(&scratch, host, payload(&scratch, host, "ls")));
        }
    }
}

#[test]
fn settings_are_found_from_the_payloads_directory() {
    let scratch = Scratch::with_stand_ins();
    scratch.configure("audit-log = '~/audit.jsonl'");
    scratch.write("planlint.toml", "policy = 'production'");
    assert_eq!(shape(&answer(&scratch, "claude", "touch file"), ""), decided("claude", "ask"));
    let record = &scratch.audit_records()[0];
    assert_eq!([&record["mode"], &record["session"], &record["verdict"]], ["hook", "one", "ask"]);
}

#[test]
fn a_stalled_hook_blocks_before_its_host_gives_up() {
    let scratch = Scratch::with_stand_ins();
    let mut hook = scratch.command(PLANLINT, &["hook", "claude"]);
    let mut child = hook.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let _never_closed = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did not finish in time"));
}
