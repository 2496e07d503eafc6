//! Repaired servers and jobs, really run under bash and dash. The servers are stand-ins that sleep for a few seconds.

use std::net::TcpListener;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Ran, Scratch, feed, is_running};

const SERVES: &str = "echo $$ >pid; echo listening; exec sleep 60";

/// A stand-in server, which is ended with its test.
struct Stage {
    scratch: Scratch,
    shell: &'static str,
}

impl Stage {
    /// The first of `steps` as it is repaired. The repaired plan must need nothing more.
    fn repaired(&self, steps: &[&str]) -> String {
        let options = format!("--format json --shell {} -", if self.shell == "dash" { "sh" } else { "bash" });
        let report = self.scratch.pipe(&options, json!(steps).to_string()).json();
        assert_eq!(report["verdict"], "rewrite", "{report}");
        let again = self.scratch.pipe(&options, report["commands"].to_string()).json();
        assert_eq!(again["verdict"], "allow", "{again}");
        report["commands"][0].as_str().unwrap().to_owned()
    }

    /// Reads the step's output to its end, as an executor does.
    fn run(&self, steps: &[&str]) -> Ran {
        let mut shell = self.scratch.command(self.shell, &["-c", &self.repaired(steps)]);
        let started = Instant::now();
        let ran = feed(shell.env("TMPDIR", self.scratch.path("")), "");
        assert!(started.elapsed() < Duration::from_secs(18), "{ran:?}");
        ran
    }

    fn pid(&self) -> String {
        self.scratch.read("pid").trim().to_owned()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if !self.pid().is_empty() {
            feed(&mut self.scratch.command("sh", &["-c", &format!("kill {}", self.pid())]), "");
        }
    }
}

/// Runs `test` for each step in each shell, all at once since they mostly wait.
fn each(steps: &[&str], server: &str, test: impl Fn(&Stage, &str) + Sync) {
    let stages: Vec<_> = (steps.iter().flat_map(|step| [(step, "bash"), (step, "dash")]))
        .map(|(step, shell)| {
            let scratch = Scratch::new();
            for name in ["../bin/uvicorn", "../bin/npm", "worker"] {
                scratch.program(name, server);
            }
            (Stage { scratch, shell }, step)
        })
        .collect();
    thread::scope(|scope| {
        for (stage, step) in &stages {
            scope.spawn(|| test(stage, step));
        }
    });
}

#[test]
fn a_server_runs_on_and_the_step_tells_its_process_and_log() {
    let steps =
        ["uvicorn app:api", "npm start", "uvicorn app:api &", "uvicorn app:api >own.log 2>&1", "./worker & sleep 2"];
    each(&steps, SERVES, |stage, step| {
        let ran = stage.run(&[step]).exits(0);
        let log =
            ran.err.trim().strip_prefix(&format!("pid {}, log ", stage.pid())).unwrap_or_else(|| panic!("{ran:?}"));
        assert_eq!(stage.scratch.read(log), "listening\n", "{step}");
        assert!(is_running(&stage.pid()), "{step}");
    });
}

#[test]
fn a_command_that_ends_by_itself_gives_its_output_and_lets_the_step_go_on() {
    let steps = ["uvicorn app:api && echo next", "set -e; npm start; echo next", "npm start | tr x y && echo next"];
    each(&steps, "echo done", |stage, step| {
        let ran = stage.run(&[step]).exits(0);
        assert_eq!((ran.out.as_str(), ran.err.as_str()), ("done\nnext\n", ""), "{step}");
    });
}

#[test]
fn what_only_seems_to_be_a_server_is_given_longer_to_end() {
    each(&["npm start"], "sleep 3; echo migrated; exit 4", |stage, step| {
        stage.run(&[step]).exits(4).prints("migrated");
    });
}

#[test]
fn a_server_that_dies_shows_its_log_and_fails_the_step_with_its_status() {
    let steps = [
        "uvicorn app:api && echo next",
        "set -e; uvicorn app:api; echo next",
        "uvicorn app:api &",
        "uvicorn app:api >own.log 2>&1",
        "uvicorn app:api >data.json",
        "sh -c 'uvicorn app:api'",
    ];
    each(&steps, "echo port in use >&2; exit 3", |stage, step| {
        let ran = stage.run(&[step]).exits(3);
        assert_eq!(format!("{}{}", ran.out, ran.err), "port in use\n", "{step}");
    });
}

#[test]
fn a_server_keeps_the_input_that_is_piped_to_it() {
    each(&["echo settings | uvicorn app:api"], "cat", |stage, step| {
        assert_eq!(stage.run(&[step]).exits(0).out, "settings\n");
    });
}

#[test]
fn the_step_waits_for_the_port_that_a_later_step_uses() {
    let scratch = Scratch::new();
    scratch.program("../bin/uvicorn", SERVES);
    let stage = Stage { scratch, shell: "bash" };
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let opener = thread::spawn(move || {
        thread::sleep(Duration::from_secs(4));
        (Instant::now(), TcpListener::bind(address).unwrap())
    });
    let port = address.port();
    stage.run(&[&format!("uvicorn app:api --port {port}"), &format!("curl localhost:{port}")]).exits(0).says("pid ");
    let ended = Instant::now();
    assert!(ended > opener.join().unwrap().0, "the step ended before the port was open");
}
