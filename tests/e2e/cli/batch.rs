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
