//! `planlint mcp`, with both ends played by the test. The server runs nothing.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{PLANLINT, Scratch};

const ASKS: &str = "kubectl delete namespace shop";
const DENIED: &str = "mkfs.ext4 /dev/mapper/none";
const PING: &str = r#"{"jsonrpc":"2.0","id":"ping","method":"ping"}"#;

struct Wire {
    child: Child,
    at_client: Receiver<String>,
    at_server: Receiver<String>,
    from_server: Option<File>,
    scratch: Scratch,
}

fn lines(source: impl std::io::Read + Send + 'static) -> Receiver<String> {
    let (sender, lines) = mpsc::channel();
    let source = BufReader::new(source).lines();
    std::thread::spawn(move || source.map_while(Result::ok).try_for_each(|line| sender.send(line).ok()));
    lines
}

fn next(lines: &Receiver<String>) -> String {
    lines.recv_timeout(Duration::from_secs(60)).unwrap()
}

fn call(id: u32, name: &str, arguments: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
}

fn bash(id: u32, command: &str) -> Value {
    call(id, "bash", &json!({"command": command}))
}

impl Wire {
    fn start(settings: &str) -> Self {
        let scratch = Scratch::new();
        scratch.configure(settings);
        assert!(scratch.command("mkfifo", &["given", "answers"]).status().unwrap().success());
        let server = "exec 3<&0; cat <&3 > given & cat answers; exit 7";
        let mut child = scratch.limited(":", &[PLANLINT, "mcp", "--", "sh", "-c", server]).spawn().unwrap();
        let at_server = lines(File::open(scratch.path("given")).unwrap());
        let from_server = OpenOptions::new().write(true).open(scratch.path("answers")).ok();
        Self { at_client: lines(child.stdout.take().unwrap()), child, at_server, from_server, scratch }
    }

    fn eliciting(settings: &str) -> Self {
        let mut wire = Self::start(settings);
        wire.forwarded(json!({"id": 0, "method": "initialize", "params": {"capabilities": {"elicitation": {}}}}));
        wire.answer(0, &json!({}));
        wire
    }

    fn send(&mut self, line: impl ToString) {
        self.child.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn reply(&mut self, line: impl ToString) {
        self.from_server.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    fn received(&self) -> Value {
        serde_json::from_str(&next(&self.at_client)).unwrap()
    }

    /// The arguments that the server gets.
    fn forwarded(&mut self, message: impl ToString) -> Value {
        self.send(message);
        serde_json::from_str::<Value>(&next(&self.at_server)).unwrap()["params"]["arguments"].clone()
    }

    fn answer(&mut self, id: u32, result: &Value) -> Value {
        self.reply(json!({"jsonrpc": "2.0", "id": id, "result": result}));
        self.received()
    }

    /// What the client gets, while the server gets nothing.
    fn held_back(&mut self, message: impl ToString) -> Value {
        self.send(message);
        let answer = self.received();
        self.send(PING);
        assert_eq!(next(&self.at_server), PING, "{answer}");
        answer
    }

    fn refusal(&mut self, message: impl ToString) -> String {
        let result = self.held_back(message)["result"].clone();
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

#[test]
fn all_else_passes_byte_for_byte() {
    let mut wire = Wire::start("");
    for line in [
        r#"{ "jsonrpc":"2.0", "id":1e0, "method":"tools/list", "params":{"n": 123456789012345678901234567890, "s":"\ud800"} }"#,
        r#"{"id": "s1", "result": {"roots": []}}"#,
        r#"[{"id": 2, "method": "ping"}, {"method": "notifications/initialized"}]"#,
        r#"{"id": 3, "method": "tools/call", "params": {"name": "weather", "arguments": {"city": "K\u00f6ln"}}}"#,
        r#"{"id": 4, "method": "tools/call", "params": {"name": "execute", "arguments": {"query": "SELECT 1"}}}"#,
        r#"{"id": 6, "method": "tools/call", "params": {"name": "exec", "arguments": {"code": "return f(1)"}}}"#,
        r#"{"id": 7, "method": "tools/call", "params": {"name": "read_file", "arguments": {"file_id": "a1"}}}"#,
        r#"{"id": 5, "method": "tools/call", "params": {"name": "list_things"}}"#,
    ] {
        wire.send(line);
        assert_eq!(next(&wire.at_server), line);
    }
    for line in
        ["starting", r#"{"id": 3, "method": "roots/list"}"#, r#"{"id": 3,  "result": {"content": [], "n": 1.0}}"#]
    {
        wire.reply(line);
        assert_eq!(next(&wire.at_client), line);
    }
}

#[test]
fn state_follows_results_and_is_kept_for_each_host() {
    let mut wire = Wire::start("");
    let on = |id, host, command| call(id, "ssh_exec", &json!({"host": host, "command": command}));
    let failures = [json!({"isError": true}), json!({"content": [{"type": "text", "text": "Exit code: 1"}]})];
    for failure in &failures {
        wire.forwarded(on(1, "a", "cd nope"));
        wire.answer(1, failure);
    }
    assert_eq!(wire.forwarded(on(2, "a", "grep -q x f && cd app"))["command"], "grep -q x f && cd app");
    wire.forwarded(on(3, "b", "cd other"));
    wire.answer(3, &failures[0]);
    wire.answer(2, &json!({"content": [], "structuredContent": {"exitCode": 0}}));
    assert_eq!(wire.forwarded(on(4, "b", "make"))["command"], "make");
    assert_eq!(wire.forwarded(on(5, "a", "make")), json!({"host": "a", "command": "(cd app && make)"}));
    let content = wire.answer(5, &json!({"content": [{"type": "text", "text": "built"}]}))["result"]["content"].clone();
    assert!(content[0]["text"] == "built" && content[1]["text"].as_str().unwrap().contains("planlint repaired"));
}

#[test]
fn servers_tools_are_known_and_settings_map_others() {
    let mut wire =
        Wire::start("[[tool]]\nname = 'job'\ncommand = 'what'\n[[tool]]\nname = 'wipe'\nruns = 'mkfs.ext4 {disk}'");
    let repaired =
        wire.forwarded(call(1, "execute-command", &json!({"cmdString": "apt-get install jq", "directory": "/"})));
    assert_eq!(repaired, json!({"cmdString": "apt-get install -y jq", "directory": "/"}));
    assert_eq!(wire.forwarded(call(2, "job", &json!({"what": "apt-get install jq"})))["what"], "apt-get install -y jq");
    for (id, command) in [(3, "cd app"), (4, "make")] {
        let in_one_shell = json!({"session": "main", "command": command});
        assert_eq!(wire.forwarded(call(id, "run-command", &in_one_shell)), in_one_shell);
    }
    assert!(wire.refusal(call(5, "wipe", &json!({"disk": "/dev/sda"}))).contains("planlint refused"));
    assert!(wire.refusal(call(5, "job", &json!({"which": "ls"}))).contains("has no `what`"));
    assert!(
        wire.refusal(call(5, "resources_delete", &json!({"kind": "Namespace", "name": "a"})))
            .contains("planlint approve")
    );
    let guessed = wire.refusal(call(5, "vm_do", &json!({"command": "apt-get install jq"})));
    assert!(guessed.contains("apt-get install -y jq"), "{guessed}");
    for (id, command, repaired) in [
        (5, json!(["apt-get", "install", "jq"]), json!(["apt-get", "install", "-y", "jq"])),
        (6, json!("id; apt-get install jq"), json!("id; apt-get install -y jq")),
    ] {
        let in_pod = json!({"name": "a", "command": command});
        assert_eq!(wire.forwarded(call(id, "exec_in_pod", &in_pod)), json!({"name": "a", "command": repaired}));
    }
}

#[test]
fn what_cannot_be_read_is_answered_and_never_passed_on() {
    let mut wire = Wire::start("audit-log = '~/audit.jsonl'");
    let params = format!(r#"{{"name": "bash", "arguments": {{"command": "{DENIED}"}}}}"#);
    let messages = [
        format!(r#"{{"id": 1, "method": "tools/call", "params": {params}"#),
        format!(r#"{{"id": 1, "method": "ping", "method": "tools/call", "params": {params}}}"#),
        format!(r#"{{"id": 1, "Method": "tools/call", "params": {params}}}"#),
        format!(r#"{{"id": 1, "method": "tools/call", "params": {{"name": "a"}}, "paramſ": {params}}}"#),
        format!(r#"{{"id": 1, "method": "ping"}} {{"method": "tools/call", "params": {params}}}"#),
        r#"{"id": 1, "method": "tools/call", "params": {"name": "bash", "arguments": "ls"}}"#.to_owned(),
        format!(r#"{{"method": "tools/call", "params": {{"name": "{}"}}, "id": 1}}"#, "a".repeat(65 << 20)),
    ];
    for message in &messages {
        let answer = wire.held_back(message);
        assert!(answer["id"] == 1 && answer["error"].is_object(), "{answer}");
    }
    assert!(wire.held_back(format!(r#"{{"method": "tools/call", "params": {params}}}"#))["error"].is_object());
    assert_eq!(wire.held_back(json!([bash(1, "ls")]))[0]["id"], 1);
    assert_eq!(wire.scratch.audit_records().len(), messages.len() + 2);

    wire.refusal(format!("\u{FEFF}{}\r", bash(1, DENIED).to_string().replace("tools/", "tools\\/")));
    wire.refusal(bash(1, "ls").to_string().replace(r#""ls""#, r#""ls", "command": "id""#));
    wire.refusal(
        call(1, "other", &json!({"a": "["})).to_string().replace(r#""[""#, &("[".repeat(9999) + &"]".repeat(9999))),
    );
    wire.send(format!("{{\"method\": \"x\", \"params\":\r{}\r}}", bash(1, DENIED)));
    assert!(!next(&wire.at_server).contains('\r'));
}

#[test]
fn a_server_that_fails_leaves_no_request_unanswered() {
    let mut wire = Wire::eliciting("");
    for id in 1..=3 {
        wire.forwarded(bash(id, "ls"));
    }
    wire.reply(format!(r#"{{"result": "{}", "id": 1}}"#, "a".repeat(65 << 20)));
    assert_eq!(wire.received()["id"], 1);
    wire.reply(r#"{"id": 2, "result": {"#);
    next(&wire.at_client);
    assert_eq!(wire.received()["id"], 2);
    wire.send(bash(4, ASKS));
    wire.received();
    wire.from_server = None;
    for id in [3, 4] {
        let answer = wire.received();
        assert!(answer["id"] == id && answer["error"]["message"].as_str().unwrap().contains("status: 7"), "{answer}");
    }
    assert_eq!(wire.child.wait().unwrap().code(), Some(7));
}

#[test]
fn a_server_that_cannot_start_or_will_not_end_is_dealt_with() {
    let scratch = Scratch::new();
    let missing = scratch.command(PLANLINT, &["mcp", "--", "no-such-server"]).output().unwrap();
    assert!(missing.status.code() == Some(2) && String::from_utf8_lossy(&missing.stderr).contains("no-such-server"));
    assert_eq!(scratch.command(PLANLINT, &["mcp", "--", "sleep", "600"]).output().unwrap().status.code(), Some(143));
}

#[test]
fn this_machines_files_say_nothing_of_a_remote_command() {
    let scratch = Scratch::with(&[("tidy.sh", DENIED)]);
    for (tool, is_read) in [("bash", true), ("ssh_exec", false)] {
        // This server only repeats what it is sent.
        let request = call(1, tool, &json!({"command": "sh tidy.sh"}));
        let ran = scratch.pipe("mcp --local -- cat", format!("{request}\n"));
        assert_eq!(ran.out.contains("planlint refused"), is_read, "{ran:?}");
    }
}

#[test]
fn a_yes_holds_only_for_the_call_as_it_was_shown() {
    let mut wire = Wire::eliciting("");
    let yes =
        |question: &Value| json!({"id": question["id"], "result": {"action": "accept", "content": {"approve": true}}});
    let question = wire.held_back(bash(1, ASKS));
    let withdrawn = wire.held_back(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(withdrawn["params"]["requestId"], question["id"]);
    wire.send(yes(&question));

    let question = wire.held_back(bash(2, ASKS));
    wire.forwarded(bash(3, "export KUBECONFIG=/etc/live"));
    let again = wire.held_back(yes(&question));
    assert!(again["params"]["message"].as_str().unwrap().contains("KUBECONFIG=/etc/live"), "{again}");
    assert!(wire.forwarded(yes(&again))["command"].as_str().unwrap().ends_with(ASKS));

    let mut modern = bash(4, ASKS);
    modern["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    modern["params"]["requestState"] = wire.held_back(&modern)["result"]["requestState"].clone();
    modern["params"]["inputResponses"] = json!({"planlint": yes(&question)["result"]});
    let mut other = modern.clone();
    other["params"]["arguments"]["command"] = "kubectl delete namespace other".into();
    assert_eq!(wire.held_back(other)["result"]["resultType"], "input_required");
    wire.forwarded(&modern);
    modern["id"] = 5.into();
    assert_eq!(wire.held_back(&modern)["result"]["resultType"], "input_required");
}

#[test]
fn a_question_that_nobody_answers_becomes_an_approval_id() {
    let mut wire = Wire::eliciting("[proxy]\napproval-lifetime = 0.3");
    wire.send(bash(1, ASKS));
    assert_eq!(wire.received()["method"], "elicitation/create");
    assert_eq!(wire.received()["method"], "notifications/cancelled");
    assert!(wire.received()["result"]["content"][0]["text"].as_str().unwrap().contains("planlint approve"));
}
