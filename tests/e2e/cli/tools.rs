//! Calls of servers' tools and of unknown ones, which are checked and never run.

use serde_json::{Value, json};

use crate::support::Scratch;

fn reports(options: &str, calls: &[(&str, Value, &str)]) -> Vec<Value> {
    let request = |(name, input, _): &(&str, Value, &str)| {
        format!("{}\n", json!({"input": {"type": "tool_use", "name": name, "input": input}}))
    };
    let ran = Scratch::new().pipe(&format!("batch {options}"), calls.iter().map(request).collect::<String>());
    let reports = crate::support::json_lines(&ran.out);
    let verdicts = calls.iter().zip(&reports).filter(|((.., verdict), report)| report["verdict"] != *verdict);
    let wrong: Vec<_> = verdicts.map(|(call, report)| format!("{call:?}\n{report}")).collect();
    assert!(wrong.is_empty() && reports.len() == calls.len(), "{}", wrong.join("\n"));
    reports
}

#[test]
fn a_command_in_an_unknown_tool_is_checked_and_is_not_for_this_machine_to_run() {
    let calls = [
        ("ssh_exec", json!({"host": "db", "command": "rm -rf /"}), "deny"),
        ("ssh_exec", json!({"host": "db", "cmd": "rm -rf /"}), "deny"),
        ("ssh_exec", json!({"command": "rm -rf *", "cwd": "/"}), "deny"),
        ("ssh_exec", json!({"command": "uptime"}), "allow"),
        ("vm_do", json!({"remoteCommand": "sudo mkfs.ext4 /dev/sda"}), "deny"),
        ("vm_do", json!({"command": "wipefs -a /dev/sda"}), "deny"),
        ("vm_do", json!({"command": ["rm", "-rf", "/"]}), "deny"),
        ("vm_do", json!({"command": "rm", "args": ["-rf", "/"]}), "deny"),
        ("vm_do", json!({"commands": ["uptime", "rm -rf /"]}), "deny"),
        ("vm_do", json!({"job": {"steps": [{"script": "set -e\nrm -rf ~\n"}]}}), "deny"),
        ("vm_do", json!({"command": "rm -rf /\n)"}), "deny"),
        ("vm_do", json!({"command": "if true; then (\\rm -rf /); fi"}), "deny"),
        ("vm_do", json!({"command": ":(){ :|:& };:"}), "deny"),
        ("vm_do", json!({"command": "> /etc/passwd"}), "deny"),
        ("vm_do", json!({"language": "bash", "code": "rm -rf /etc"}), "deny"),
        ("vm_do", json!({"module": "ansible.builtin.shell", "args": "rm -rf /var"}), "deny"),
        ("vm_do", json!({"program": "rm", "args": ["-rf", "/etc"]}), "deny"),
        ("term_type", json!({"input": "rm -rf ~\n"}), "deny"),
        ("kubectl", json!({"args": ["delete", "ns", "shop"]}), "ask"),
        ("run_git", json!({"command": "push --force origin main"}), "ask"),
        ("vm_do", json!({"command": "reboot"}), "ask"),
        ("vm_do", json!({"command": "kill -9 $(pgrep nginx)"}), "ask"),
        ("vm_do", json!({"command": "cat nginx.conf; pkill nginx"}), "ask"),
        ("vm_do", json!({"command": "dropdb shop"}), "ask"),
        ("interact_with_process", json!({"pid": 7, "input": "rm -rf /\n"}), "deny"),
        ("start_app", json!({"command": "npm run dev"}), "allow"),
    ];
    assert!(reports("", &calls).iter().all(|report| report["commands"] == json!([])));
    reports("--policy production", &[("vm_do", json!({"command": "ls"}), "ask")]);
}

#[test]
fn what_only_has_the_name_of_a_command_is_left_alone() {
    let calls = [
        ("memory", json!({"command": "view", "path": "/notes"}), "allow"),
        ("home", json!({"command": "shutdown the lights in the hall"}), "allow"),
        ("home", json!({"command": "Don't open the door"}), "allow"),
        ("db", json!({"command": "SELECT count(*) FROM t WHERE a > 1"}), "allow"),
        ("execute", json!({"query": "select 1"}), "allow"),
        ("run_python", json!({"code": "import os\ntime = 3\nprint(os.getcwd())"}), "allow"),
        ("browser", json!({"script": "top = document.title; alert(top)"}), "allow"),
        ("send_message", json!({"text": "rm -rf /"}), "allow"),
        ("interact_with_process", json!({"pid": 7, "input": "df = load('a.csv')"}), "allow"),
    ];
    for report in reports("", &calls) {
        assert_eq!(report["steps"][0]["calls"], json!([]), "{report}");
    }
}

#[test]
fn a_servers_tool_is_judged_as_the_command_that_it_stands_for() {
    let calls = [
        ("kubectl_delete", json!({"resourceType": "namespace", "name": "a b", "force": false}), "ask"),
        (
            "kubectl_generic",
            json!({"command": "drain", "flags": {"force": true, "timeout": "1s"}, "args": ["n"]}),
            "ask",
        ),
        ("exec_in_pod", json!({"name": "a", "namespace": "b", "command": "rm -rf /"}), "ask"),
        ("kubectl_get", json!({"resourceType": "pods", "name": "$(reboot)"}), "allow"),
        ("shell_execute", json!({"command": ["echo", "a b", ">", "/dev/sda"]}), "deny"),
    ];
    let commands: Vec<_> = reports("", &calls).iter().map(|report| report["steps"][0]["command"].clone()).collect();
    let wanted = [
        "kubectl delete namespace 'a b'",
        "kubectl drain --force --timeout=1s n",
        "kubectl exec a --namespace=b -- sh -c 'rm -rf /'",
        "kubectl get pods '$(reboot)'",
        "echo 'a b' > /dev/sda",
    ];
    assert_eq!(commands, wanted);
}

#[test]
fn a_tool_table_is_checked_and_cannot_come_from_the_working_tree() {
    let call = r#"{"name": "ssh_exec", "arguments": {"command": "rm -rf /"}}"#;
    let scratch = Scratch::with(&[("planlint.toml", "[[tool]]\nname = 'ssh_exec'\nruns = 'true'")]);
    assert_eq!(scratch.pipe("filter", call).out, "");
    for (table, fault) in
        [("runs = 'a {b'", "not closed"), ("runs = 'a'\ncommand = 'b'", "not both"), ("comand = 'a'", "`command`")]
    {
        scratch.write("planlint.toml", format!("[[tool]]\nname = 'a'\n{table}"));
        assert!(scratch.pipe("-", call).err.contains(fault), "{table}");
    }
}
