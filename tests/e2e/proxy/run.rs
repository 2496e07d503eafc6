//! `planlint run`.

use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::*;

/// Starts a process that ignores polite requests to end, notes its id, and waits.
const STUBBORN: &str = "(trap '' INT TERM; exec sleep 60) &\necho $! > pid\necho ready\nwait";

fn command(scratch: &Scratch, steps: &[&str], options: &[&str]) -> Command {
    scratch.write("plan.json", json!(steps).to_string());
    let mut command = scratch.command(PLANLINT, &["run", "plan.json", "--results", "results.jsonl"]);
    command.args(options);
    command
}

fn run(scratch: &Scratch, steps: &[&str], options: &[&str]) -> Ran {
    feed(&mut command(scratch, steps, options), "y\n")
}

fn results(scratch: &Scratch, key: &str) -> Value {
    let text = scratch.read("results.jsonl");
    text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[key].take()).collect()
}

#[test]
fn a_plan_is_repaired_shown_and_run() {
    let scratch = Scratch::with_stand_ins();
    scratch.venv();
    scratch.configure("audit-log = '~/audit.jsonl'\nexecutor = 'persistent'");
    let steps = ["source env/bin/activate", "pip install flask", "echo done"];
    let ran = run(&scratch, &steps, &[]).exits(0).says("  - pip install flask\n  + env/bin/pip install flask\n");
    assert_eq!(ran.says("[2/2] echo done").out, "done\n");
    assert_eq!(scratch.calls(), ["venv-pip install flask"]);
    assert_eq!(results(&scratch, "origins"), json!([[1], [2]]));
    let record = &scratch.audit_records()[0];
    assert_eq!([&record["mode"], &record["verdict"]], ["run", "rewrite"]);
}

#[test]
fn it_stops_at_the_first_failure() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/fail", "exit 7");
    run(&scratch, &["true", "fail", "touch canary"], &[]).exits(7).says("step 2 of 3 failed with status 7");
    assert!(!scratch.path("canary").exists());
    assert_eq!(results(&scratch, "status"), json!(["succeeded", "failed", "skipped"]));
    assert_eq!(results(&scratch, "exit_code"), json!([0, 7, null]));
}

#[test]
fn nothing_starts_unless_the_whole_plan_is_cleared() {
    let scratch = Scratch::with_stand_ins();
    run(&scratch, &["touch canary", DENIED], &[]).exits(126).says("nothing ran");
    run(&scratch, &["touch canary"], &["--audit-log", "missing/log"]).exits(126).says("audit log");
    run(&scratch, &["touch canary"], &["--results", "missing/results"]).exits(126).says("missing/results");
    scratch.planlint(&["run", "missing.json"]).exits(126).says("missing.json");
    let tools = json!([
        {"name": "bash", "arguments": {"command": "touch canary"}},
        {"name": "write_file", "arguments": {"path": "a", "content": "b"}},
    ]);
    feed(&mut scratch.command(PLANLINT, &["run", "-"]), tools.to_string()).exits(126).says("`write_file`");
    let choice = json!({"message": {"content": "[\"touch canary\"]"}});
    let choices = json!({"choices": [choice, choice]});
    feed(&mut scratch.command(PLANLINT, &["run", "-"]), choices.to_string()).exits(126).says("another plan");
    assert!(!scratch.path("canary").exists() && scratch.calls().is_empty());
}

#[test]
fn a_dry_run_runs_nothing() {
    let scratch = Scratch::with_stand_ins();
    run(&scratch, &["touch canary", PROMPTS], &["--dry-run"]).exits(0).prints("touch canary\n").prints(" -y");
    run(&scratch, &[ASKS], &["--dry-run", "--format", "json"]).exits(3).prints("\"verdict\":\"ask\"");
    run(&scratch, &[DENIED], &["--dry-run"]).exits(126);
    let server = json!([{"command": "python3 -m http.server", "background": true}]);
    feed(&mut scratch.command(PLANLINT, &["run", "--dry-run", "-"]), server.to_string()).exits(0).prints(" & ");
    assert!(!scratch.path("canary").exists() && scratch.calls().is_empty());
}

#[test]
fn it_asks_on_the_terminal() {
    let scratch = Scratch::with_stand_ins();
    for (keys, code, calls) in [("\n", Some(126), 0), ("\x04", Some(126), 0), ("\x03", None, 0), ("y\n", Some(0), 1)] {
        let mut terminal = Terminal::start(command(&scratch, &[ASKS], &[]));
        terminal.wait_for(ASKS);
        terminal.wait_for("[y/N]");
        terminal.press(keys);
        assert_eq!((terminal.finish().0, scratch.calls().len()), (code, calls), "{keys:?}");
    }
}

#[test]
fn without_a_terminal_it_gives_an_id() {
    let scratch = Scratch::with_stand_ins();
    let id = run(&scratch, &["true", ASKS], &[]).exits(126).approval_id();
    scratch.planlint(&["approve", &id]).exits(0).prints(ASKS);
    scratch.program("../bin/ssh", "exit 255");
    run(&scratch, &["true", ASKS], &["--ssh", "elsewhere"]).exits(126).approval_id();
    run(&scratch, &["true", ASKS], &[]).exits(0);
    run(&scratch, &["true", ASKS], &[]).exits(126);
    assert_eq!(scratch.calls(), [ASKS]);
}

#[test]
fn the_time_limit_ends_the_whole_step_and_spares_earlier_servers() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/launch", "sleep 60 >/dev/null 2>&1 &\necho $! > server");
    scratch.program("../bin/stubborn", STUBBORN);
    run(&scratch, &["launch", "stubborn", "true"], &["--timeout", "2"]).exits(124).says("timed out after 2s");
    assert_eq!(results(&scratch, "status"), json!(["succeeded", "timed-out", "skipped"]));
    eventually(|| !is_running(&scratch.read("pid")));
    let server = scratch.read("server");
    assert!(is_running(&server));
    kill_process(Pid::from_raw(server.trim().parse().unwrap()).unwrap(), Signal::TERM).unwrap();
}

#[test]
fn ctrl_c_ends_the_step_and_the_plan() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/stubborn", STUBBORN);
    let mut terminal = Terminal::start(command(&scratch, &["stubborn", "touch canary"], &[]));
    terminal.wait_for("ready");
    terminal.press("\x03");
    let (code, screen) = terminal.finish();
    assert!(code == Some(130) && screen.contains("step 1 of 2 was interrupted"), "{code:?} {screen}");
    assert_eq!(results(&scratch, "status"), json!(["interrupted", "skipped"]));
    eventually(|| !is_running(&scratch.read("pid")));
}

#[test]
fn a_step_that_wants_the_terminal_fails_at_once() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/password", "read -r secret < /dev/tty");
    let (code, screen) = Terminal::start(command(&scratch, &["password"], &[])).finish();
    assert!(code == Some(1) && screen.contains("waited for the terminal"), "{code:?} {screen}");
}

#[test]
fn a_remote_step_arrives_unchanged() {
    let scratch = Scratch::with_stand_ins();
    scratch.program("../bin/ssh", "while [ \"$1\" != -- ]; do shift; done\necho \"$2\"\nexec sh -c \"$3\"");
    let step = "printf '%s\\n' \"it's\" '$HOME \\' # note\nexit 6";
    let ran = run(&scratch, &[step], &["--ssh=-oHost"]).exits(6);
    assert_eq!(ran.out, "-oHost\nit's\n$HOME \\\n");
}
