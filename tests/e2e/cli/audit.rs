use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::*;

#[test]
fn every_mode_writes_one_private_record_for_each_decision() {
    let project = Scratch::with(&[("a.json", REPAIRABLE), ("log", "")]);
    project.run("--audit-log log a.json");
    project.run("--audit-log log --fix a.json");
    project.pipe("--audit-log log filter", "");
    project.pipe("--audit-log log filter --stream", "ls\n\npwd\n");
    project.pipe("--audit-log log batch", "{\"id\": 7, \"session\": \"s\", \"input\": \"ls\"}\n");
    let records = json_lines(&project.read("log"));
    let modes: Vec<_> = records.iter().map(|record| &record["mode"]).collect();
    assert_eq!(modes, ["check", "fix", "filter", "stream", "stream", "batch"]);
    assert_eq!(records[0]["original"][2], "pip install flask");
    assert_eq!(records[0]["commands"][1], "env/bin/pip install flask");
    assert_eq!([&records[0]["raw_valid"], &records[0]["repaired"], &records[2]["raw_valid"]], [true, true, false]);
    assert_eq!(records[2]["input_sha256"], "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    assert_eq!((&records[5]["id"], &records[5]["session"]), (&json!(7), &json!("s")));
    assert_eq!(project.path("log").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn nothing_passes_that_cannot_be_recorded() {
    let project = Scratch::with(&[("a.json", REPAIRABLE)]);
    for (args, input) in [("filter", ALLOWED), ("filter --stream", "ls\n")] {
        let run = project.pipe(&format!("--audit-log gone/log {args}"), input);
        assert!(run.code() == 2 && run.out.is_empty() && run.err.contains("audit log"), "{run:?}");
    }
    let reply = project.pipe("--audit-log gone/log batch", "{\"input\": \"ls\"}").json();
    assert_eq!((&reply["verdict"], &reply["commands"]), (&json!("invalid"), &json!([])));
    assert_eq!(project.run("--audit-log gone/log --fix a.json").code(), 2);
    assert_eq!(project.read("a.json"), REPAIRABLE);
}

#[test]
fn secrets_stay_out_of_the_log() {
    let project = Scratch::with(&[]);
    let plan = json!({"env": {"DB_PASSWORD": "sesame1"}, "plan": [
        "connect {DB_PASSWORD}", "export API_TOKEN=sesame2", "upload $API_TOKEN", "rm -rf /srv/sesame2",
    ]});
    project.pipe("--audit-log log", plan.to_string());
    project.pipe("--audit-log log", r#"["mysql -psesame3 'open"]"#);
    let log = project.read("log");
    assert!(log.contains("export API_TOKEN=[REDACTED]") && log.contains("mysql") && !log.contains("sesame"), "{log}");
}

#[test]
fn concurrent_writers_never_interleave() {
    let project = Scratch::with(&[("log", "{\"torn")]);
    let requests = format!("{}\n", json!({"input": [format!("echo {}", "x".repeat(9000))]})).repeat(10);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| project.pipe("batch --audit-log log", &requests));
        }
    });
    assert_eq!(json_lines(project.read("log").strip_prefix("{\"torn\n").unwrap()).len(), 60);
}
