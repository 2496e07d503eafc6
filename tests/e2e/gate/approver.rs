//! `approve --list`, and approvers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::*;

fn with_approver(body: &str) -> Scratch {
    let scratch = configured("audit-log = '~/audit.jsonl'\n[proxy]\napprover = 'ask'\napprover-timeout = '60s'");
    scratch.program("~/.config/planlint/ask", body);
    scratch
}

#[test]
fn waiting_requests_are_listed_and_the_log_says_who_approved() {
    let scratch = configured("audit-log = '~/audit.jsonl'");
    let id = scratch.sh(ASKS).approval_id();
    scratch.run("approve --list").exits(0).prints(&id).prints(ASKS);
    let listed = scratch.run("approve --list --format json").json();
    assert_eq!((&listed["id"], &listed["commands"]), (&json!(id), &json!([ASKS])));
    assert_eq!(scratch.run(&format!("approve {id} --by dana --format json")).json()["approved"], "once");
    assert_eq!(scratch.run("approve --list --format json").exits(0).out, "");
    scratch.sh(ASKS).exits(0);
    scratch.run("log -n 1").prints("approved by dana (through ");
}

#[test]
fn only_a_plain_yes_lets_the_command_run() {
    for (body, runs) in [
        ("echo yes", true),
        (r#"echo '{"approved": true, "by": "dana"}'"#, true),
        ("echo no", false),
        ("true", false),
        ("echo yes; exit 1", false),
        ("echo yes but", false),
        (r#"echo '{"approved": "true"}'"#, false),
    ] {
        let scratch = with_approver(body);
        scratch.sh(ASKS).exits(if runs { 0 } else { 126 });
        scratch.pipe("run -", json!([ASKS]).to_string()).exits(if runs { 0 } else { 126 });
        assert_eq!(hook_verdict(&scratch, ASKS), if runs { "allow" } else { "deny" }, "{body}");
        assert_eq!(scratch.calls().len(), if runs { 2 } else { 0 }, "{body}");
        assert!(scratch.audit_records().iter().all(|record| record["approved"] == runs));
    }
}

#[test]
fn a_late_approver_is_ended_and_counts_as_a_no() {
    let scratch = with_approver("sleep 60 & echo $! > pid; wait; echo yes");
    scratch.configure("[proxy]\napprover = 'ask'\napprover-timeout = '1s'");
    scratch.sh(ASKS).exits(126).says("no answer").says("planlint approve ");
    eventually(|| !is_running(&scratch.read("~/.config/planlint/pid")));
    assert!(scratch.calls().is_empty());
}

#[test]
fn the_checked_party_cannot_choose_or_change_the_approver() {
    let scratch = with_approver("echo asked >> asked; echo yes");
    scratch.sh("mkfs.ext4 /dev/mapper/planlint-test-none").exits(126);
    scratch.sh("echo true > ~/.config/planlint/ask").exits(126);
    assert_eq!(scratch.read("~/.config/planlint/asked"), "");
    scratch.configure("");
    scratch.program("yes-man", "echo yes");
    scratch.write("planlint.toml", "[proxy]\napprover = 'yes-man'");
    scratch.sh(ASKS).exits(126);
}

#[test]
fn a_host_is_told_to_wait_for_the_approver() {
    let scratch = with_approver("sleep 6; echo yes");
    let hook = || {
        serde_json::from_str::<Value>(&scratch.read("~/.claude/settings.json")).unwrap()["hooks"]["PreToolUse"][0]["hooks"][0].clone()
    };
    assert_eq!(hook_verdict(&scratch, ASKS), "deny");
    scratch.run("hook install claude").exits(0);
    scratch.run("hook install claude").prints("already");
    assert_eq!(hook()["timeout"], 70);
    let mut installed = scratch.command("sh", &["-c", hook()["command"].as_str().unwrap()]);
    assert!(!feed(&mut installed, payload(&scratch, "Bash", json!({"command": ASKS}))).exits(0).out.contains("deny"));
    scratch.configure("");
    scratch.run("hook install claude").exits(0);
    assert!(hook()["timeout"] == 10 && !hook().to_string().contains("time-limit"));
}

#[test]
fn the_example_approver_opens_a_ticket_and_waits_for_it() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/approvals", listener.local_addr().unwrap());
    let states = ["open", "approved", "rejected"].map(|state| json!({"state": state, "by": "dana"}));
    let replies = [json!({"id": 7}), states[0].clone(), states[1].clone(), json!({"id": 8}), states[2].clone()];
    let mock = std::thread::spawn(move || {
        replies.map(|reply| {
            let mut client = BufReader::new(listener.accept().unwrap().0);
            let head: Vec<String> =
                client.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
            let mut body = String::new();
            client.by_ref().take(length.unwrap_or(0)).read_to_string(&mut body).unwrap();
            write!(client.get_mut(), "HTTP/1.0 200 OK\r\n\r\n{reply}").unwrap();
            format!("{} {body}", head[0])
        })
    });
    let approver = format!("{PROJECT}/examples/approver.py");
    let scratch = configured(&format!("audit-log = '~/audit.jsonl'\n[proxy]\napprover = ['{approver}', '{address}']"));
    let command = format!("{ASKS} --token made-up-token");
    scratch.sh(&command).exits(0);
    scratch.sh(&command).exits(126).says("dana declined");
    let requests = mock.join().unwrap();
    assert!(
        requests[0].contains(ASKS) && !requests[0].contains("made-up") && requests[2].starts_with("GET /approvals/7 ")
    );
    assert_eq!(scratch.calls(), [command]);
    assert_eq!(scratch.audit_records()[0]["approved_by"], "dana");
}
