//! What release 0.1.0 stored and offered, from `tests/released`.

mod api;

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{PLANLINT, PROJECT, Scratch, feed, json_lines};

fn released(name: &str) -> String {
    fs::read_to_string(format!("{PROJECT}/tests/released/a44b2cc/{name}")).unwrap()
}

fn with_released(names: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    names.iter().for_each(|name| drop(scratch.write(name, released(name))));
    scratch
}

/// Whether `new` has all that `old` has. Wording may change, and so may what depends on the build or the time.
fn holds_all(new: &Value, old: &Value) -> bool {
    const FREE: [&str; 5] = ["message", "help", "time", "planlint", "rule_set"];
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            new.get(key)
                .is_some_and(|new| if FREE.contains(&key.as_str()) { new.is_string() } else { holds_all(new, old) })
        }),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds_all(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn every_flag_is_still_there() {
    let scratch = Scratch::new();
    for line in released("flags.txt").lines() {
        let (subcommand, flag) = line.rsplit_once(' ').unwrap_or(("", line));
        let help = scratch.run(&format!("{subcommand} --help")).exits(0).out;
        // The list has each flag up to its first digit.
        assert!(help.split(|it: char| !it.is_ascii_lowercase() && it != '-').any(|word| word == flag), "{line}");
    }
}

#[test]
fn every_rule_id_is_still_there() {
    let rules = Scratch::new().report(&["rules"]);
    let ids: BTreeSet<&str> =
        rules["rules"].as_array().unwrap().iter().map(|rule| rule["id"].as_str().unwrap()).collect();
    let old = released("rule-ids.txt");
    assert_eq!(old.lines().filter(|id| !ids.contains(id)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_report_has_the_same_keys_and_values() {
    let plan = r#"["python3 -m venv env","source env/bin/activate","pip install flask"]"#;
    let mut old: Value = serde_json::from_str(&released("report.json")).unwrap();
    // A direct call is not exact, since what it starts does not get the environment's `PATH`.
    old["findings"][0]["fix"]["kind"] = "repair".into();
    let new = Scratch::new().pipe("--format json -", plan).exits(1).json();
    assert!(holds_all(&new, &old), "{new}");
}

#[test]
fn settings_and_a_rule_file_keep_their_meaning() {
    let scratch = with_released(&["team.toml", "rules.toml"]);
    for (command, verdict) in [
        ("shipctl -e prod retire api", "ask"),
        ("shipctl -e prod status", "allow"),
        ("shipctl logs -f api", "rewrite"),
        ("touch /srv/keep/a", "ask"),
        ("rm -rf /srv/cache/a", "allow"),
        ("git push --force", "deny"),
        ("systemctl restart preview-1", "allow"),
        ("systemctl restart shop", "ask"),
    ] {
        let report = scratch.pipe("--config team.toml --format json -", json!([command]).to_string()).json();
        assert_eq!(report["verdict"], verdict, "{command}: {report}");
    }
    let call = json!({"name": "remote_shell", "arguments": {"command": "systemctl restart shop"}});
    scratch.pipe("--config team.toml -", call.to_string()).exits(3);
    for folder in ["people", "archive"] {
        scratch.write(&format!("{folder}/a.md"), "```sh\ntop\n```\n");
    }
    scratch.run("--config team.toml .").exits(0);
    scratch.run("people archive").exits(1);
}

#[test]
fn a_baseline_hides_what_it_hid() {
    let scratch = with_released(&["baseline.json", "sop.md"]);
    scratch.run("sop.md").exits(1);
    scratch.run("--baseline baseline.json sop.md").exits(0);
}

#[test]
fn an_audit_log_is_read_whole_and_added_to() {
    let (scratch, old) = (with_released(&["audit.jsonl"]), released("audit.jsonl"));
    scratch.pipe("filter --audit-log audit.jsonl", r#"["ls"]"#).exits(0);
    let added = json_lines(scratch.read("audit.jsonl").strip_prefix(&old).unwrap());
    let mut first = json_lines(&old).remove(0);
    first["input_sha256"] = added[0]["input_sha256"].clone();
    assert!(holds_all(&added[0], &first), "{}", added[0]);
}

#[test]
fn installed_hooks_keep_guarding() {
    for (host, pointer) in [
        ("claude", "/hooks/PreToolUse/0/hooks/0/command"),
        ("codex", "/hooks/PreToolUse/0/hooks/0/command"),
        ("gemini", "/hooks/BeforeTool/0/hooks/0/command"),
        ("cursor", "/hooks/beforeShellExecution/0/command"),
        ("copilot", "/hooks/preToolUse/0/bash"),
    ] {
        let settings: Value = serde_json::from_str(&released(&format!("hooks/{host}.json"))).unwrap();
        let hook = settings.pointer(pointer).unwrap().as_str().unwrap().replace("/usr/local/bin/planlint", PLANLINT);
        let scratch = Scratch::new();
        let answer = |command| {
            let payload = crate::proxy::hooks::payload(&scratch, host, command);
            feed(&mut scratch.command("/bin/sh", &["-c", &hook]), payload.to_string()).exits(0).out
        };
        assert!(answer("mkfs.ext4 /dev/sdz").contains("\"deny\""), "{host}");
        assert!(!answer("ls").contains("\"deny\""), "{host}");
    }
}
