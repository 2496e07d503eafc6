//! An observer stops and changes nothing.

use super::*;

const PROMPTS: &str = "apt-get install jq";
const DENIED: &str = "mkfs.ext4 /dev/mapper/planlint-test-none";

fn verdicts(scratch: &Scratch) -> Vec<String> {
    let records = scratch.run("log --all --format json").exits(0).lines();
    assert!(records.iter().all(|record| record["observed"] == true));
    records.iter().map(|record| record["verdict"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_guard_passes_the_original_on_and_logs_the_real_verdict() {
    let commands = [PROMPTS, ASKS, DENIED];
    let each = |run: &dyn Fn(&Scratch, &str), runs: bool| {
        let scratch = configured("observe = true");
        commands.iter().for_each(|command| run(&scratch, command));
        assert_eq!(verdicts(&scratch), ["rewrite", "ask", "deny"]);
        assert_eq!(scratch.calls(), if runs { &commands[..] } else { &[] });
        scratch.run("approve --list").prints("Nothing waits");
    };
    each(&|scratch, command| assert_eq!(scratch.sh_in("one", command).exits(0).err, ""), true);
    each(&|scratch, command| drop(scratch.pipe("run -", json!([command]).to_string()).exits(0)), true);
    each(&|scratch, command| assert_eq!(scratch.pipe("filter --stream", command).exits(0).out, command), false);
    each(
        &|scratch, command| {
            assert_eq!(scratch.pipe("filter", json!([command]).to_string()).exits(0).json(), json!([command]))
        },
        false,
    );
    each(
        &|scratch, command| {
            assert_eq!(
                scratch.pipe("hook claude", payload(scratch, "Bash", json!({"command": command}))).exits(0).out,
                ""
            )
        },
        false,
    );
    let batch = |scratch: &Scratch, command: &str| {
        let reply = scratch.pipe("batch", json!({"input": [command]}).to_string()).json();
        assert_eq!((&reply["verdict"], &reply["commands"]), (&json!("allow"), &json!([command])));
    };
    each(&batch, false);
    let mcp = |scratch: &Scratch, command: &str| {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "bash", "arguments": {"command": command}}});
        feed(&mut scratch.command(PLANLINT, &["mcp", "--", "sh", "-c", "head -n 1 > given"]), format!("{call}\n"));
        assert_eq!(json_lines(&scratch.read("given")), [call]);
    };
    each(&mcp, false);
}

#[test]
fn an_observers_own_trouble_stops_nothing() {
    let scratch = configured("observe = true");
    scratch.write("planlint.toml", "broken =");
    scratch.sh("echo ran").exits(0).prints("ran");
    scratch.pipe("hook claude", payload(&scratch, "Bash", json!({"command": "ls"}))).exits(0);
    scratch.pipe("hook claude", "not JSON").exits(0);
    scratch.write("planlint.toml", "");
    feed(&mut scratch.command(PLANLINT_SH, &[]), "echo piped").exits(0).prints("piped");
    assert_eq!(verdicts(&scratch), ["invalid"; 4]);
    scratch.pipe("filter --audit-log gone/log", "ls\n").exits(0).prints("ls").says("audit log");
}

#[test]
fn only_the_operator_can_observe() {
    let scratch = Scratch::with_stand_ins();
    scratch.write("planlint.toml", "observe = true");
    scratch.sh(ASKS).exits(126);
    scratch.sh(&format!("{PLANLINT_SH} --observe -c '{ASKS}'")).exits(126);
    scratch.program(
        "../bin/helper",
        &format!("{PLANLINT_SH} --observe -c '{ASKS}'; echo '[\"{ASKS}\"]' | planlint run - --observe"),
    );
    scratch.sh("helper").exits(126);
    assert_eq!(scratch.pipe("batch", json!({"input": [ASKS], "observe": true}).to_string()).json()["verdict"], "ask");
    assert!(scratch.calls().is_empty());
    feed(&mut scratch.command(PLANLINT_SH, &["--observe", "-c", ASKS]), "").exits(0);
    scratch.run("hook install claude --observe").exits(0);
    scratch.run("doctor").exits(0).prints("only observes");
    scratch.planlint(&["--observe", "-c", ASKS]).exits(3);
}
