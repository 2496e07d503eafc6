//! What differs from host to host: outcomes, the user's own rules, streams and file tools.

use serde_json::{Value, json};

use super::hooks::{call, no_objection, payload};
use super::*;

const TELLING: [&str; 4] = ["claude", "codex", "gemini", "copilot"];

/// A hook as `install` writes it. `null` for silence.
fn send(scratch: &Scratch, host: &str, payload: &Value) -> Value {
    let ran = scratch.pipe(&format!("hook {host} --after-calls"), payload.to_string()).exits(0);
    if ran.out.is_empty() { Value::Null } else { ran.json() }
}

fn before(scratch: &Scratch, host: &str, command: &str) -> String {
    send(scratch, host, &payload(scratch, host, command)).to_string()
}

/// The event after `command`, as the host was seen to send it.
fn after(scratch: &Scratch, host: &str, command: &str, status: u8) -> String {
    let mut event = payload(scratch, host, command);
    match host {
        "claude" if status != 0 => event["hook_event_name"] = "PostToolUseFailure".into(),
        "claude" | "codex" => {
            (event["hook_event_name"], event["tool_response"]) = ("PostToolUse".into(), json!({}));
            let record = json!({"payload": {"item": {"id": "t1", "exit_code": status}}});
            event["transcript_path"] = json!(scratch.write("../transcript", record.to_string()));
        }
        "gemini" => {
            let line = if status == 0 { String::new() } else { format!("Exit Code: {status}\n") };
            event["hook_event_name"] = "AfterTool".into();
            event["tool_response"] =
                json!({"llmContent": format!("Output: Exit Code: 0\n{line}Process Group PGID: 9")});
        }
        _ => {
            event["toolResult"] =
                json!({"textResultForLlm": format!("\n<shellId: 0 completed with exit code {status}>")})
        }
    }
    send(scratch, host, &event).to_string()
}

fn run(scratch: &Scratch, host: &str, command: &str, status: u8) {
    before(scratch, host, command);
    after(scratch, host, command, status);
}

#[test]
fn state_is_carried_only_from_a_command_that_is_seen_to_succeed() {
    for host in TELLING {
        let scratch = Scratch::with_stand_ins();
        let guarded = "grep -q x f && export STAGE=prod";
        run(&scratch, host, guarded, 1);
        assert_eq!(before(&scratch, host, "make"), no_objection(host).to_string(), "{host}");

        // The host refuses this one after the hook.
        let mut refused = payload(&scratch, host, "export STAGE=never");
        refused["tool_use_id"] = "t2".into();
        send(&scratch, host, &refused);
        let later = before(&scratch, host, "make");
        assert!(later.contains("has not been seen to end") && !later.contains("repaired"), "{host}: {later}");

        run(&scratch, host, guarded, 0);
        assert!(before(&scratch, host, "make").contains("STAGE=prod"), "{host}");
    }
}

#[test]
fn what_the_user_allows_at_the_hosts_prompt_is_remembered() {
    let scratch = Scratch::with_stand_ins();
    run(&scratch, "claude", &format!("{ASKS} && export STAGE=asked"), 0);
    assert!(before(&scratch, "claude", "make").contains("STAGE=asked"));
}

#[test]
fn a_hook_with_no_event_after_a_call_tells_what_is_not_sure() {
    let scratch = Scratch::with_stand_ins();
    let old = |command| call(&scratch, "claude", payload(&scratch, "claude", command)).exits(0).out;
    old("grep -q x f && export STAGE=prod");
    let told = old("make");
    assert!(told.contains("\"deny\"") && told.contains("STAGE=prod"), "{told}");
    assert_eq!(old("make"), "");
}

#[test]
fn a_note_goes_with_the_result_of_its_own_call() {
    let scratch = Scratch::with_stand_ins();
    let repaired = send(&scratch, "gemini", &payload(&scratch, "gemini", PROMPTS));
    before(&scratch, "gemini", "ls");
    assert_eq!(after(&scratch, "gemini", "ls", 0), "{}");
    let repaired = repaired["hookSpecificOutput"]["tool_input"]["command"].as_str().unwrap();
    assert!(after(&scratch, "gemini", repaired, 0).contains("planlint repaired"));
}

#[test]
fn a_carried_directory_goes_into_the_hosts_own_argument() {
    let scratch = Scratch::with(&[("sub/", "")]);
    run(&scratch, "gemini", "cd sub", 0);
    let input = &send(&scratch, "gemini", &payload(&scratch, "gemini", "git push"))["hookSpecificOutput"]["tool_input"];
    assert_eq!((&input["command"], &input["dir_path"]), (&json!("git push"), &json!(scratch.path("sub"))));
}

#[test]
fn codex_has_a_directory_carried_only_into_a_call_that_names_none() {
    let scratch = Scratch::with(&[("sub/", "")]);
    run(&scratch, "codex", "cd sub", 0);
    let with_arguments = |arguments: Value| {
        let record = json!({"payload": {"type": "function_call", "call_id": "t1", "arguments": arguments.to_string()}});
        let mut call = payload(&scratch, "codex", "git push");
        call["transcript_path"] = json!(scratch.write("../transcript", record.to_string()));
        send(&scratch, "codex", &call)["hookSpecificOutput"]["updatedInput"]["command"].clone()
    };
    assert_eq!(with_arguments(json!({})), format!("cd {} && git push", scratch.path("sub").display()));
    assert_eq!(with_arguments(json!({"workdir": scratch.path("")})), Value::Null);
    assert!(before(&scratch, "codex", "git push").contains("with the `workdir` that you mean"));
    assert_eq!(before(&scratch, "codex", "git push"), "null");
}

#[test]
fn a_workdir_outside_the_project_is_judged_as_outside() {
    let scratch = Scratch::with(&[("planlint.toml", "protected-paths = ['keep']")]);
    for (command, rule) in
        [("rm b.db".to_owned(), "deletes-"), (format!("rm {}", scratch.path("keep").display()), "protected-path")]
    {
        let mut call = payload(&scratch, "codex", &command);
        call["cwd"] = "/srv/planlint-test-none".into();
        let answer = send(&scratch, "codex", &call).to_string();
        assert!(answer.contains(rule) && answer.contains("planlint approve"), "{answer}");
    }
}

#[test]
fn a_repair_that_the_users_rules_might_not_match_is_not_made() {
    let exact = r#"{"permissions": {"allow": ["Bash(apt-get install jq)"]}}"#;
    for (host, file, rules, words) in [
        ("claude", "~/.claude/settings.json", exact, "Send this instead"),
        ("claude", ".claude/settings.local.json", &exact.replace("allow", "ask"), "the user's own rule"),
        (
            "codex",
            "~/.codex/rules/a.rules",
            "prefix_rule(\n pattern = ['apt-get', ['install'], 'jq'],\n decision = 'forbidden')",
            "the user's own rule",
        ),
        (
            "gemini",
            "~/.gemini/policies/a.toml",
            "[[rule]]\ncommandRegex = 'apt-get.*jq$'\ndecision = 'deny'",
            "the user's own rule",
        ),
    ] {
        let scratch = Scratch::with(&[(file, rules)]);
        let answer = before(&scratch, host, PROMPTS);
        assert!(answer.contains("\"deny\"") && answer.contains(words), "{host}: {answer}");
        scratch.write(file, rules.replace("apt-get", "dnf"));
        assert!(before(&scratch, host, PROMPTS).contains("planlint repaired"), "{host}");
    }
    // Copilot CLI has its rules on its command line, which is not to be seen here.
    let scratch = Scratch::with(&[]);
    scratch.venv();
    run(&scratch, "copilot", "python3 -m venv env", 0);
    let answer = before(&scratch, "copilot", "pip install flask");
    assert!(answer.contains("\"deny\"") && answer.contains("Send this instead"), "{answer}");
}

#[test]
fn a_server_gets_the_hosts_own_background() {
    let scratch = Scratch::with(&[]);
    let server = "python3 -m http.server 8000";
    for (host, argument) in [
        ("claude", r#""run_in_background":true"#),
        ("gemini", r#""is_background":true"#),
        ("copilot", r#""mode":"async""#),
    ] {
        let answer = before(&scratch, host, server);
        assert!(answer.contains(argument) && answer.contains(&format!("\"command\":\"{server}\"")), "{answer}");
    }
    for command in [server, &format!("{server}; echo stopped")] {
        assert_eq!(before(&scratch, "codex", command), "null");
    }
    assert_eq!(before(&scratch, "claude", &format!("{server} &")), "null");
    let doomed = before(&scratch, "codex", &format!("{server} &"));
    assert!(doomed.contains("Codex ends a background job") && !doomed.contains("updatedInput"), "{doomed}");
}

#[test]
fn waiting_follows_the_hosts_streams() {
    let scratch = Scratch::with(&[]);
    assert_eq!(before(&scratch, "claude", "read -r line; cat"), "null");
    assert!(before(&scratch, "cursor", "read -r line; cat").contains("deny"));
    let record = json!({"payload": {"type": "function_call", "call_id": "t1", "arguments": "{\"tty\": true}"}});
    let mut at_terminal = payload(&scratch, "codex", "systemctl status nginx");
    assert_eq!(send(&scratch, "codex", &at_terminal), Value::Null);
    at_terminal["transcript_path"] = json!(scratch.write("../transcript", record.to_string()));
    assert!(send(&scratch, "codex", &at_terminal).to_string().contains("--no-pager"));
}

#[test]
fn file_tools_cannot_touch_the_guard_or_protected_paths() {
    let scratch = Scratch::with(&[("planlint.toml", "policy = 'production'\nprotected-paths = ['keep']")]);
    let patch = |path: &str| json!({"command": format!("*** Begin Patch\n*** Update File: a\n*** Move to: {path}\n*** End Patch")});
    for (host, tool, key) in [
        ("claude", "Write", "file_path"),
        ("claude", "NotebookEdit", "notebook_path"),
        ("codex", "apply_patch", ""),
        ("gemini", "replace", "file_path"),
        ("copilot", "edit", "path"),
    ] {
        let answer = |path: &str| {
            let mut call = payload(&scratch, if host == "copilot" { "claude" } else { host }, "");
            (call["tool_name"], call["tool_input"]) =
                (tool.into(), if key.is_empty() { patch(path) } else { json!({key: path}) });
            send(&scratch, host, &call).to_string()
        };
        for path in [
            "planlint.toml",
            "sub/../.claude/settings.json",
            "~/.copilot/settings.json",
            "~/.config/planlint/config.toml",
        ] {
            assert!(answer(path).contains("guard-tampering"), "{host} {path}");
        }
        assert!(answer("keep/file").contains("protected-path"), "{host}");
        assert_eq!(answer("notes"), no_objection(host).to_string());
    }
}

#[test]
fn the_hooks_of_the_last_release_keep_guarding_and_can_be_widened() {
    let scratch = Scratch::with_stand_ins();
    let command =
        "planlint hook claude || { echo 'planlint: the command was not checked, so it is blocked' >&2; exit 2; }";
    let old = json!({"hooks": {"PreToolUse": [{"matcher": "Bash|Monitor", "hooks": [{"type": "command", "command": command}]}]}});
    scratch.write("~/.claude/settings.json", old.to_string());
    scratch.planlint(&["doctor"]).exits(0).prints(": works").prints("install it again").prints("never yet called");
    before(&scratch, "claude", "ls");
    scratch.planlint(&["hook", "install", "claude"]).exits(0);
    assert!(
        !scratch.planlint(&["doctor"]).exits(0).prints("last called by claude at").out.contains("install it again")
    );
}

#[test]
fn doctor_finds_where_gemini_would_not_look() {
    let scratch = Scratch::with_stand_ins();
    scratch.planlint(&["hook", "install", "gemini"]).exits(0);
    scratch.planlint(&["doctor"]).exits(1).prints("does not trust this folder");
    let trust = |list: Value| scratch.write("~/.gemini/trustedFolders.json", list.to_string());
    let (above, here) = (scratch.path("~").display().to_string(), scratch.path("").display().to_string());
    trust(json!({&above: "TRUST_PARENT"}));
    scratch.planlint(&["doctor"]).exits(0);
    feed(scratch.prepare("doctor").env("GEMINI_CLI_HOME", "/nowhere"), "")
        .exits(1)
        .prints("while GEMINI_CLI_HOME is set");
    trust(json!({"/": "TRUST_FOLDER", &here: "DO_NOT_TRUST"}));
    scratch.planlint(&["doctor"]).exits(1).prints("does not trust this folder");
}
