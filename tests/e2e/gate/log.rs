//! What a record holds, and `planlint log`.

use super::*;

const LOGS: &str = "audit-log = '~/audit.jsonl'\n";
/// As the first release wrote it.
const OLD: &str = r#"{"schema":1,"time":"2026-12-26T20:38:51.939Z","planlint":"0.1.0","rule_set":"87fec2c391f852b0","mode":"filter","path":"-","input_sha256":"6d2a","raw_valid":true,"repaired":true,"retry":false,"verdict":"rewrite","risk_level":"medium","requires_human_approval":false,"blocked_by_policy":false,"original":["cd app","make"],"commands":["(cd app && make)"],"findings":[{"rule":"lost-directory","severity":"error","step":0,"message":"The change of directory ends.","fixed":"exact"}]}"#;

#[test]
fn a_record_says_who_where_and_why() {
    let settings = format!("{LOGS}{PROD}[[exception]]\nwhen = {{ kube-context = 'dev' }}\nreason = 'Dev is free.'\n");
    let scratch = configured(&settings);
    scratch
        .pipe("filter", json!({"steps": [{"cwd": "app", "command": "kubectl --context dev delete ns a"}]}).to_string());
    scratch.sh("ssh prod-1 touch a");
    scratch.configure(&format!("{settings}[levels]\nlost-directory = 'off'"));
    scratch.sh("true");
    let records = scratch.audit_records();
    let own = |program, option| Ran::of(&mut scratch.command(program, &[option])).out.trim().to_lowercase();
    assert_eq!([&records[0]["user"], &records[0]["host"]], [&own("id", "-un"), &own("uname", "-n")]);
    assert_eq!(records[0]["directory"], json!(scratch.path("")));
    assert_eq!((&records[0]["steps"], &records[0]["policy"]), (&json!([{"cwd": "app"}]), &json!("default")));
    assert_eq!(records[0]["exceptions"][0], json!({"rule": "kubectl-remove-namespace", "reason": "Dev is free."}));
    assert_eq!((&records[1]["target"], &records[1]["target_sets"]), (&json!({"host": ["prod-1"]}), &json!(["prod"])));
    assert_eq!(records[1]["policy"], "read-only");
    assert!(records[0]["rule_set"] == records[1]["rule_set"] && records[1]["rule_set"] != records[2]["rule_set"]);
}

#[test]
fn decisions_are_listed_filtered_and_summed_up() {
    let scratch = configured(&format!("{LOGS}{PROD}"));
    for (session, command) in
        [("a", "echo '\x1b[2J'"), ("a", "ssh prod-1 touch a"), ("b", "ssh prod-2 touch b"), ("b", "apt-get install jq")]
    {
        scratch.sh_in(session, command);
    }
    for (options, count) in [
        ("", 4),
        ("-n 3", 3),
        ("--verdict deny,rewrite", 3),
        ("--rule not-read-*", 2),
        ("--session a", 2),
        ("--on prod", 2),
        ("--on prod-2", 1),
        ("--grep jq", 1),
        ("--user nobody-here", 0),
        ("--since 1h", 4),
        ("--since 2999-01-01", 0),
    ] {
        let shown = scratch.run(&format!("log {options}")).exits(0).out;
        assert!(shown.lines().count() == count && !shown.contains('\x1b'), "{options}: {shown}");
    }
    scratch.run("log -n 1").prints("apt-get install jq");
    scratch.run("log --summary").prints("1 allow, 1 rewrite, 2 deny");
    let noisiest = &scratch.run("log --summary --format json").json()["rules"][0];
    assert_eq!((&noisiest["rule"], &noisiest["stopped"]), (&json!("not-read-only"), &json!(2)));
}

#[test]
fn other_settings_are_tried_with_sessions_followed() {
    let scratch = configured(LOGS);
    let steps = [
        ("a", "kubectl config use-context prod"),
        ("b", "kubectl config use-context dev"),
        ("a", "kubectl label pod a b=c"),
        ("b", "kubectl label pod b b=c"),
    ];
    scratch.pipe(
        "batch",
        steps.map(|(session, input)| format!("{}\n", json!({"session": session, "input": input}))).concat(),
    );
    // The context of that time counts, and not today's.
    scratch.write("~/.kube/config", kubeconfig("staging"));
    scratch.sh("kubectl label pod c b=c").exits(0);
    scratch.write("~/.kube/config", kubeconfig("prod"));
    scratch.write("strict.toml", PROD);
    scratch.run("log --what-if").exits(0).prints("0 of 5");
    let shown = scratch.run("log --what-if --config strict.toml").exits(0).prints("1 of 5").out;
    assert!(shown.lines().next().unwrap().contains("allow -> deny    kubectl label pod a"), "{shown}");
    assert_eq!(scratch.audit_records().len(), 5);
}

#[test]
fn old_and_torn_logs_are_read() {
    let scratch = Scratch::with(&[("log", &format!("\u{FEFF}{OLD}\r\n{}\n\n{OLD}", &OLD[..90])), ("other", "[]\n")]);
    assert_eq!(scratch.run("log log").exits(0).says("log:2: skipped").out.lines().count(), 2);
    scratch.run("log log --what-if --policy production").exits(0).prints("2 rewrite -> ask");
    scratch.run("log other").exits(2).says("no audit record");
    scratch.run("log").exits(2).says("nothing has been logged");
    scratch.run("replay log").exits(2).says("`planlint log` reads it");
}

#[test]
fn a_hostile_log_is_read_within_the_limits() {
    let scratch = Scratch::new();
    let sessions: String = (0..5000)
        .map(|number| format!("{}\n", OLD.replace("\"path\"", &format!("\"session\":\"{number}\",\"path\""))))
        .collect();
    let log = [
        sessions,
        "[".repeat(1 << 20),
        "\n".into(),
        "x".repeat(17 << 20),
        "\n\0\n".into(),
        OLD.replace("2026-12-26", "é"),
    ]
    .concat();
    for (option, says) in [("--all", "cd app"), ("--summary", "5001"), ("--what-if", "of 5000")] {
        scratch.run_limited(&[PLANLINT, "log", "-", option], &log).exits(0).prints(says).says("skipped");
    }
}
