//! `planlint facts`, and checks against what it writes.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{PLANLINT, PROJECT, Ran, Scratch};

fn sample(name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(format!("{PROJECT}/examples/facts/{name}.json")).unwrap()).unwrap()
}

fn changed(name: &str, changes: Value) -> Value {
    let mut facts = sample(name);
    facts.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    facts
}

/// The verdict and the rules that fired, or else the repaired steps.
fn outcome(facts: &Value, steps: &[&str]) -> String {
    let scratch = Scratch::with(&[("facts.json", &facts.to_string()), ("plan.json", &json!(steps).to_string())]);
    let report = scratch.planlint(&["--format=json", "--target=facts.json", "plan.json"]).json();
    let words = |list: &Value| list.as_array().unwrap().clone().into_iter();
    let parts: Vec<Value> = match report["verdict"].as_str().unwrap() {
        "rewrite" => words(&report["commands"]).collect(),
        verdict => {
            [json!(verdict)].into_iter().chain(words(&report["findings"]).map(|it| it["rule"].clone())).collect()
        }
    };
    parts.iter().map(|part| part.as_str().unwrap()).collect::<Vec<_>>().join(" / ")
}

fn holds(facts: &Value, cases: &[(&[&str], &str)]) {
    let found: Vec<_> = cases.iter().map(|(steps, _)| (*steps, outcome(facts, steps))).collect();
    let wrong: Vec<_> = found.iter().zip(cases).filter(|(found, wanted)| found.1 != wanted.1).map(|it| it.0).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_bare_container_gets_what_the_plan_counts_on() {
    holds(
        &sample("container"),
        &[
            (
                &["file a", "X=$(cat a | jq .b); echo $X", "file b"],
                "apt-get update >&2 && apt-get install -y file >&2 && file a / \
             apt-get install -y jq >&2 && X=$(cat a | jq .b); echo $X / file b",
            ),
            (
                &["sudo apt-get install -y nginx", "sudo systemctl start nginx"],
                "apt-get update && apt-get install -y nginx / service nginx start",
            ),
            (&["python -V"], "python3 -V"),
            (
                &["python3 -m venv env"],
                "apt-get update >&2 && apt-get install -y python3-venv >&2 && python3 -m venv env",
            ),
            (&["chown deploy:deploy /srv/a"], "deny / program-not-installed / unknown-user"),
            (&["systemctl is-active --quiet cron"], "service cron status"),
            (
                &["python3 a.py", "zip a b"],
                "python3 a.py / apt-get update >&2 && apt-get install -y zip >&2 && zip a b",
            ),
            (&["terraform validate"], "deny / program-not-installed"),
            (&["psql -c 'select 1'"], "deny / program-not-installed"),
            (&["file a || ls a"], "allow / program-not-installed"),
            (&["jq --version"], "allow / program-not-installed"),
            (&["python3 setup.py", "shopctl status"], "allow / program-not-installed"),
            (&["apt-get update && apt-get install -y jq", "jq . a"], "allow"),
            (&["if command -v jq; then jq . a; fi"], "allow"),
            (&["PATH=/opt/shop:$PATH shopctl status"], "allow"),
            (&["cp shopctl /usr/local/bin/shopctl", "shopctl status"], "allow"),
        ],
    );
}

#[test]
fn a_server_is_held_to_its_own_lists_and_rights() {
    holds(
        &sample("server"),
        &[
            (
                &["sudo ls /root", "jq . a"],
                "sudo ls /root / sudo apt-get update >&2 && sudo apt-get install -y jq >&2 && jq . a",
            ),
            // A plan that does without `sudo` is not given it.
            (&["jq . a"], "deny / program-not-installed"),
            (&["apt-get install -y jq"], "deny / needs-root"),
            (&["nginx -t"], "deny / program-not-installed"),
            (&["sudo nginx -t", "sudo apt-get install -y shop-agent"], "allow"),
            (&["sudo apt-get install -y shop-agnet"], "deny / unknown-package"),
            (&["sudo apt-get install -y tree"], "sudo apt-get update && sudo apt-get install -y tree"),
            (
                &["sudo add-apt-repository -y ppa:a/b || true", "sudo apt-get install -y b-tool"],
                "allow / program-not-installed",
            ),
        ],
    );
}

#[test]
fn other_families_are_repaired_in_their_own_terms() {
    let alpine = changed(
        "container",
        json!({
            "distribution": {"id": "alpine", "version_id": "3.20.1"}, "init": "openrc", "services": ["crond"],
            "programs": ["apk", "rc-service", "rc-update"], "installed": ["busybox"], "available": ["bind-tools"],
        }),
    );
    holds(
        &alpine,
        &[
            (&["dig a.test"], "apk add bind-tools >&2 && dig a.test"),
            (&["systemctl enable --now crond"], "rc-update add crond default && rc-service crond start"),
            (&["apk add shop-agent"], "deny / unknown-package"),
        ],
    );
}

#[test]
fn the_facts_say_whether_pip_is_managed() {
    let with =
        |managed| changed("container", json!({"pip_managed": managed, "programs": ["apt-get", "pip", "python3"]}));
    assert_eq!(outcome(&with(false), &["pip install flask"]), "allow / pip-outside-venv");
    assert!(outcome(&with(true), &["pip install flask"]).contains("install -y python3-venv >&2 && python3 -m venv"));
}

/// A machine of nothing but the tools that the script needs and these stand-ins, reached by a stand-in `ssh`.
fn host(programs: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, body) in programs {
        scratch.program(&format!("~/host/{name}"), body);
    }
    for tool in ["sh", "bash", "cat", "cut", "tr", "sed", "grep"] {
        let real = ["/usr/bin", "/bin"].map(|folder| format!("{folder}/{tool}"));
        symlink(real.iter().find(|path| fs::exists(path).unwrap()).unwrap(), scratch.path(&format!("~/host/{tool}")))
            .unwrap();
    }
    let login = "echo Welcome\nfor last; do :; done\nPATH=$HOME/host TOKEN=hunter2 exec /bin/sh -c \"$last\"";
    scratch.program("../bin/ssh", login);
    scratch
}

#[test]
fn each_package_manager_is_asked_over_ssh() {
    let apt = [
        ("apt-get", "exit 1"),
        ("dpkg-query", "echo 'installed bash'; echo 'config-files gone'"),
        ("apt-cache", "printf 'Package: jq\\nVersion: 1\\n'"),
    ];
    let dnf = [("rpm", "echo bash"), ("dnf", "echo 'jq = 1.7-1'; echo 'libjq.so.1()(64bit)'")];
    let apk = [("apk", "echo bash"), ("tar", "printf 'P:jq\\nV:1\\n'")];
    for manager in [&apt[..], &dnf, &apk] {
        let scratch = host(&[manager, &[("id", "echo 1000"), ("sudo", "exit 1")]].concat());
        scratch.run("facts --ssh box -o facts.json").exits(0);
        let text = scratch.read("facts.json");
        let facts: Value = serde_json::from_str(&text).unwrap();
        let found = ["schema", "root", "sudo", "installed", "available"].map(|key| facts[key].clone());
        assert_eq!(json!(found), json!([1, false, "password", ["bash"], ["jq"]]));
        assert!(facts["programs"].as_array().unwrap().contains(&json!("sudo")) && !text.contains("hunter2"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn this_machine_is_asked_without_ssh() {
    let scratch = host(&[("id", "echo 0"), ("shopctl", "")]);
    let facts = Ran::of(scratch.command(PLANLINT, &["facts"]).env("PATH", scratch.path("~/host"))).exits(0).json();
    assert_eq!(json!([facts["root"], facts["sudo"]]), json!([true, "missing"]));
    assert_eq!(outcome(&facts, &["sudo shopctl status"]), "shopctl status");
}

#[test]
#[cfg(target_os = "linux")]
fn a_remote_run_gathers_the_facts_unless_it_has_a_target() {
    let scratch = host(&[("id", "echo 0"), ("shopctl", "echo ran")]);
    scratch.write("plan.json", r#"["sudo shopctl status"]"#);
    scratch.run("run plan.json --ssh box").exits(0).prints("ran\n");
    scratch.run("run plan.json --ssh box --target debian").exits(127);
    scratch.program("../bin/ssh", "exit 255");
    scratch.run("run plan.json --ssh box --dry-run").exits(0).says("checking without the facts of box");
    scratch.run("facts --ssh box -o facts.json").exits(2).says("no whole answer");
    assert!(!scratch.path("facts.json").exists());
}

#[test]
fn a_file_of_facts_is_read_however_it_was_saved_or_refused_with_the_cause() {
    let text = format!("{:#}", sample("container")).replace('\n', "\r\n");
    let scratch = Scratch::with(&[
        ("bom.json", &format!("\u{feff}{text}")),
        ("later.json", r#"{"schema": 2}"#),
        ("cut.json", &text[..40]),
        ("nixos.json", &text.replace("debian", "nixos")),
        ("doc.md", "---\nplanlint:\n  target: bom.json\n---\n```sh\nls\n```\n"),
    ]);
    scratch.write("wide.json", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["bom.json", "wide.json"] {
        scratch.planlint(&["--target", file, "-c", "sudo ls"]).prints("sudo-not-installed");
    }
    for (file, cause) in [("later", "schema 2"), ("cut", "line 4"), ("nixos", "`nixos`"), ("absent", "cannot read")] {
        scratch.run(&format!("--target {file}.json -c ls")).exits(2).says(cause);
    }
    // What is being checked does not get to choose its facts.
    scratch.run("doc.md").exits(2).says("unknown target");
}

#[test]
fn an_entry_can_call_its_lists_complete() {
    let entry = "[[program]]\nname = 'shipctl'\ncomplete = ['options', 'subcommands']\noptions = ['-e|--env <name>']\n\
        dry_run = ['--dry-run']\nforms = [{ match = '(status|list-*)', effect = 'read' }]\n\
        [[program]]\nname = 'grep'\n";
    let scratch = Scratch::with(&[("ship.toml", entry)]);
    let check = |step| scratch.planlint(&["--rules=ship.toml", "--fail-on=warning", "-c", step]);
    check("shipctl -e prod list-all --dry-run").exits(0);
    check("grep --of-our-own x a").exits(0);
    check("shipctl staus").exits(1).prints("unknown-subcommand").prints("`status`");
    check("shipctl status --dryrun").exits(1).prints("unknown-option").prints("`--dry-run`");
}
