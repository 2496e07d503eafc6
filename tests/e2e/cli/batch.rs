use serde_json::{Value, json};

use super::*;

#[test]
fn each_request_is_answered_before_the_next_is_whole() {
    let mut batch = Scratch::with(&[]).start("batch");
    batch.send("{\"id\": 1.50, \"input\": [\"ls\"]}\n{\"id\": ");
    assert!(batch.receive().unwrap().starts_with(r#"{"id":1.50,"schema":1,"#));
    batch.send("null, \"input\": \"ls\"}\n");
    assert!(batch.receive().unwrap().starts_with(r#"{"id":null,"schema":1,"path":"-","verdict":"allow""#));
    assert_eq!(batch.end(), 0);
}

#[test]
fn a_bad_line_gets_one_invalid_report() {
    let endless = vec![b'x'; 17 << 20];
    let bad: [&[u8]; 8] = [
        br#"{"id": "kept"}"#,
        b"nonsense",
        b"",
        b"\xff",
        br#"[1, null, ["ls"], false]"#,
        br#"{"input": "ls", "input": "pwd"}"#,
        br#"{"input": "ls", "session": {}}"#,
        &endless,
    ];
    let run = Scratch::with(&[]).pipe("batch", [&bad.join(&b'\n')[..], b"\n{\"input\": \"ls\"}"].concat());
    let replies = run.lines();
    assert_eq!((run.code(), replies.len()), (0, bad.len() + 1));
    assert!(replies[..bad.len()].iter().all(|reply| reply["verdict"] == "invalid" && reply["error"].is_string()));
    assert_eq!((&replies[0]["id"], &replies[bad.len()]["verdict"]), (&json!("kept"), &json!("allow")));
}

#[test]
fn a_session_remembers_only_its_own_commands_that_may_run() {
    let requests = [
        json!({"session": "a", "input": "source env/bin/activate"}),
        json!({"session": "b", "input": "rm -rf /srv/example-data; source env/bin/activate", "policy": "none"}),
        json!({"session": "a", "input": "pip list"}),
        json!({"session": "b", "input": "pip list"}),
        json!({"input": "pip list"}),
    ];
    let replies = Scratch::with(&[]).pipe("batch", requests.map(|request| format!("{request}\n")).concat()).lines();
    assert_eq!(replies[1]["verdict"], "ask");
    let commands: Vec<&Value> = replies[2..].iter().map(|reply| &reply["commands"][0]).collect();
    assert_eq!(commands, ["env/bin/pip list", "pip list", "pip list"]);
}

/// The commands that each request is answered with, joined, or else its verdict.
fn session(requests: &[Value]) -> Vec<String> {
    let mut batch = Scratch::with(&[]).start("batch");
    let mut id = Value::Null;
    let mut ask = |request: &Value| {
        let mut request: Value = serde_json::from_str(&request.to_string().replace("\"ID\"", &id.to_string())).unwrap();
        request["session"] = "a".into();
        let reply = batch.ask(&request);
        assert_eq!(reply["approval_id"].is_string(), reply["verdict"] == "ask");
        id = reply.get("approval_id").unwrap_or(&id).clone();
        let runs = reply["verdict"] == "allow" || reply["verdict"] == "rewrite";
        (if runs { &reply["commands"][0] } else { &reply["verdict"] }).as_str().unwrap_or_default().to_owned()
    };
    requests.iter().map(&mut ask).collect()
}

#[test]
fn an_exit_status_decides_what_a_command_has_left() {
    for (command, status, wanted) in [
        ("cd app", Some(0), "(cd app && make)"),
        ("cd app", Some(1), "make"),
        ("cd app", None, "(cd app && make)"),
        ("mkdir -p app && cd app", None, "(cd app && make)"),
        ("grep -q x f && cd app", Some(0), "(cd app && make)"),
        ("grep -q x f && cd app", Some(1), "make"),
        ("grep -q x f && cd app", None, "deny"),
        ("cd app && cd src", Some(1), "deny"),
        ("cd /usr && false", Some(1), "(cd /usr && make)"),
        ("cd app && false", Some(1), "deny"),
        ("grep -q x f && export A=1", Some(1), "make"),
        ("grep -q x f && export A=1", None, "deny"),
        ("grep -q x f; export A=1", None, "A=1 make"),
        ("export A=1; export B=2; ls /nope", Some(2), "A=1 B=2 make"),
    ] {
        let mut next = json!({"input": ["make"]});
        status.into_iter().for_each(|status| next["outcome"] = json!({"status": status}));
        let replies = session(&[json!({"input": [command]}), next, json!({"input": ["make"]})]);
        // What is refused has been told, and does not stop the commands after it.
        assert_eq!(replies[1..], [wanted, if wanted == "deny" { "make" } else { wanted }], "{command} {status:?}");
    }
}

#[test]
fn an_approved_commands_state_is_kept() {
    let asks = json!({"input": ["kubectl delete namespace shop && cd app"]});
    for (outcome, wanted) in [
        (json!({"approved": "ID", "status": 0}), "(cd app && make)"),
        (json!({"approved": "ID", "status": 1}), "make"),
        (json!({"declined": "ID"}), "make"),
    ] {
        let told = json!({"outcome": outcome});
        assert_eq!(
            session(&[asks.clone(), told.clone(), json!({"input": ["make"]}), told]),
            ["ask", "", wanted, "invalid"]
        );
    }
    for outcome in [
        json!({}),
        json!({"status": 0}),
        json!({"staus": 0}),
        json!({"approved": "0"}),
        json!({"declined": "ID", "status": 0}),
    ] {
        assert_eq!(session(&[asks.clone(), json!({"outcome": outcome})]), ["ask", "invalid"], "{outcome}");
    }
}

#[test]
fn a_bad_outcome_is_explained() {
    for (outcome, cause) in
        [(json!({"status": "0"}), "`status` must be a whole number"), (json!(0), "an object such as")]
    {
        let replies = Scratch::with(&[]).pipe("batch", json!({"outcome": outcome}).to_string()).lines();
        assert!(replies[0]["error"].as_str().unwrap().contains(cause), "{replies:?}");
    }
}

#[test]
fn a_session_notices_an_agents_mistakes_across_its_turns() {
    let done = r#"{"name": "final_answer", "arguments": {"answer": "Done"}}"#;
    let turns = [
        ("a", ASKS_FOR_NAME, Value::Null),
        ("a", WRITES_NAME, "name-for-value".into()),
        ("b", WRITES_NAME, Value::Null),
        ("b", done, Value::Null),
        ("a", done, "empty-final-answer".into()),
    ];
    let requests =
        turns.iter().map(|(session, call, _)| format!("{{\"session\": \"{session}\", \"input\": {call}}}\n"));
    let replies = Scratch::with(&[]).pipe("batch", requests.collect::<String>()).lines();
    let rules: Vec<_> = replies.iter().map(|reply| reply["findings"][0]["rule"].clone()).collect();
    assert_eq!(rules, turns.map(|(.., rule)| rule));
}

#[test]
fn the_example_loop_retries_once_and_runs_the_repaired_plan() {
    let project = Scratch::with(&[]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/agent_loop.py");
    if project.command("python3", &["--version"]).output().is_err() {
        return eprintln!("skipped: there is no python3");
    }
    let run = feed(&mut project.command("python3", &[example, PLANLINT, "--audit-log", "log"]), "");
    assert!(run.code() == 0 && run.out.ends_with("\nhello\n"), "{run:?}");
    let records = json_lines(&project.read("log"));
    let story: Vec<_> =
        records.iter().map(|record| ["raw_valid", "retry", "repaired"].map(|key| &record[key])).collect();
    assert_eq!(story, [[false, false, false], [true, true, true]]);
}
