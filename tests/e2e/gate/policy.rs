//! Targets, hours, conditions, exceptions, allow-lists and `rules --test`.

use super::*;

#[test]
fn the_example_policy_passes_its_own_tests_and_a_loosened_one_does_not() {
    let example = std::fs::read_to_string(format!("{PROJECT}/examples/policy.toml")).unwrap();
    let scratch = configured(&example);
    scratch.run("rules --test").exits(0).prints("examples pass");
    scratch.run("doctor").exits(0).prints("pass");
    for (old, new) in [
        ("policy = \"read-only\"", ""),
        ("targets = \"staging\"", "targets = \"prod\""),
        ("host = \"db-*\"", "host = \"dc-*\""),
        ("during = \"Fri\"", "during = \"Thu\""),
        ("allow-programs =", "# ="),
        ("count = \"[1-9]*\"", "count = \"9\""),
        ("mandatory = true", ""),
    ] {
        assert!(example.contains(old), "{old}");
        scratch.configure(&example.replace(old, new));
        scratch.run("rules --test").exits(1).prints("should");
    }
    scratch.run("doctor").exits(1).prints("should ask");
}

#[test]
fn a_teams_own_rules_and_programs_are_tested() {
    let rules = "[[program]]\nname = 'shipctl'\neffect = 'apply'\ntarget.environment = ['--env=<it>', '$SHIP_ENV', '=> unknown']\n\
                 forms = [{ match = 'status', effect = 'read' }]\nreads = ['shipctl --env live status']\n\
                 [[rule]]\nid = 'no-retire'\nmatch = 'shipctl retire'\nseverity = 'error'\nwhy = 'No.'\nfires = ['shipctl retire a']\n";
    let scratch = configured(&format!("{rules}[targets.live]\nenvironment = 'live'\npolicy = 'read-only'"));
    scratch.run("rules --test").exits(0).prints("2 of 2");
    expect(
        &scratch,
        "",
        &[("deny", "shipctl --env live up"), ("deny", "shipctl up"), ("ask", "SHIP_ENV=test shipctl up")],
    );
    scratch.configure(&format!("{rules}quiet = ['shipctl retire b']"));
    scratch.run("rules --test").exits(1).prints("`shipctl retire b` should not fire `no-retire`");
    scratch.configure("");
    scratch.run("rules --test").exits(1).prints("no examples");
}

#[test]
fn the_machine_says_what_is_selected() {
    let scratch = configured(&format!(
        "{PROD}git-branch = 'main'\nterraform-workspace = 'prod'\ngcp-project = 'live'\nazure-subscription = 'Live'\naws-profile = 'default'"
    ));
    let label = "kubectl label pod a b=c";
    scratch.git("init -qb main");
    for (command, file, strict, free) in [
        (label, "~/.kube/config", kubeconfig("prod"), kubeconfig("staging")),
        ("git commit -m a", ".git/HEAD", "ref: refs/heads/main\n".into(), "ref: refs/heads/topic\n".into()),
        ("terraform import a b", ".terraform/environment", "prod".into(), "test\r\n".into()),
        (
            "gcloud sql backups create",
            "~/.config/gcloud/configurations/config_a",
            "[core]\nproject = live".into(),
            "project = b".into(),
        ),
        (
            "az group create -n a",
            "~/.azure/azureProfile.json",
            "{}".into(),
            r#"{"subscriptions": [{"name": "Test", "isDefault": true}]}"#.into(),
        ),
    ] {
        scratch.write("~/.config/gcloud/active_config", "a\n");
        for (text, is_denied) in [(strict, true), (free, false)] {
            scratch.write(file, &text);
            assert_eq!(hook_verdict(&scratch, command) == "deny", is_denied, "{command} with {text}");
        }
    }
    scratch.write("live.yaml", kubeconfig("prod"));
    for command in [
        "git push origin HEAD:main",
        "aws s3 cp a s3://b/",
        "KUBECONFIG=live.yaml kubectl label pod a b=c",
        "kubectl --kubeconfig missing.yaml label pod a b=c",
        "cp live.yaml ~/.kube/config && kubectl label pod a b=c",
        "sudo kubectl label pod a b=c",
        "kubectl ctx prod && kubectl label pod a b=c",
        "kubie exec prod default kubectl label pod a b=c",
        "withcontext prod kubectl delete namespace shop",
        "kubectl config use-context prod && python3 deploy.py",
        "cdk deploy --profile default --require-approval never",
    ] {
        assert_eq!(hook_verdict(&scratch, command), "deny", "{command}");
    }
    assert_eq!(hook_verdict(&scratch, label), "allow");
    hook_verdict(&scratch, "kubectl config use-context prod");
    assert_eq!(hook_verdict(&scratch, label), "deny");
}

#[test]
fn planlint_sh_heeds_the_environment_and_the_conversation() {
    let scratch = configured(PROD);
    scratch.write("~/.kube/config", kubeconfig("staging"));
    let live = scratch.write("~/.kube/live", kubeconfig("prod"));
    let label = "kubectl label pod a b=c";
    scratch.sh(label).exits(0);
    feed(scratch.command(PLANLINT_SH, &["-c", label]).env("KUBECONFIG", &live), "")
        .exits(126)
        .says("kube-context prod");
    scratch.sh_in("one", "export KUBECONFIG=~/.kube/live").exits(0);
    scratch.sh_in("one", "kubectl get pods").exits(0);
    scratch.sh_in("one", label).exits(126);
    assert_eq!(scratch.calls(), [label, "kubectl get pods"]);
}

#[test]
fn a_step_a_tool_or_run_names_the_host() {
    let scratch = configured(PROD);
    for (host, verdict) in [
        (json!("prod-1"), "deny"),
        (json!(["web-1", "prod-1"]), "deny"),
        (json!("{HOST}"), "deny"),
        (json!("web-1"), "allow"),
    ] {
        let step = json!({"host": host, "command": "touch a"});
        for input in [json!({"steps": [step]}), json!({"name": "bash", "arguments": step})] {
            assert_eq!(scratch.pipe("--format json", input.to_string()).json()["verdict"], verdict, "{input}");
        }
    }
    scratch.pipe("run - --ssh me@prod-1 --target debian", r#"["touch a"]"#).exits(126);
    assert!(scratch.calls().is_empty());
    let call = &scratch.report(&["-c", "kubectl --context a -n b get pods"])["steps"][0]["calls"][0];
    assert_eq!(call["target"], json!({"kube-context": ["a"], "kube-namespace": ["b"]}));
}

#[test]
fn a_switch_that_failed_leaves_the_target_open() {
    let requests = [
        json!({"session": "s", "input": "kubectl config use-context staging"}),
        json!({"session": "s", "input": "kubectl label pod a b=c"}),
        json!({"session": "t", "input": "kubectl config use-context staging"}),
        json!({"session": "t", "outcome": {"status": 1}, "input": "kubectl label pod a b=c"}),
    ];
    let replies = configured(PROD).pipe("batch", requests.map(|it| format!("{it}\n")).concat()).lines();
    assert_eq!([&replies[1]["verdict"], &replies[3]["verdict"]], ["allow", "deny"]);
}

#[test]
fn a_set_has_its_own_policy_levels_and_namespaces() {
    let scratch = configured(
        "policy = 'production'\n[targets.dev]\nkube_context = 'dev'\npolicy = 'default'\nlevels = { kubectl-scale = 'off' }\n\
         [targets.pay]\nkube-context = 'shared'\nkube-namespace = 'pay'\nlevels = { changes-state = 'error' }",
    );
    let rows = [
        ("allow", "kubectl --context dev label pod a b=c"),
        ("allow", "kubectl --context dev scale deploy/a --replicas 2"),
        ("ask", "kubectl --context other scale deploy/a --replicas 2"),
        ("ask", "kubectl --context shared -n web label pod a b=c"),
        ("deny", "kubectl --context shared -n pay label pod a b=c"),
        ("deny", "kubectl --context shared label pod a b=c"),
        ("ask", "touch a"),
    ];
    expect(&scratch, "", &rows);
    expect(&scratch, "--policy read-only", &[("deny", rows[0].1), ("deny", rows[1].1)]);
}

#[test]
fn hours_follow_the_teams_clock() {
    let set = |hours: &str| format!("[targets.db]\nhost = 'db-*'\n{hours}\n");
    let (change, read) = ("ssh db-1 touch a", "ssh db-1 uptime");
    expect(
        &configured(&set("freeze = '2000-01-01..2999-01-01'")),
        "",
        &[("deny", change), ("allow", read), ("allow", "touch a")],
    );
    expect(&configured(&set("window = '2000-01-01'")), "", &[("deny", change), ("allow", read)]);
    expect(&configured(&set("window = 'Mon-Sun'\nfreeze = '2000-01-01'")), "", &[("allow", change)]);
    expect(&configured(&set("freeze = 'Mon-Sun'\nlevels = { change-freeze = 'approval' }")), "", &[("ask", change)]);
    // It is Thursday in UTC, and Friday in Tokyo.
    let record = json!({"schema": 1, "time": "2030-01-10T20:00:00Z", "mode": "batch", "verdict": "allow", "original": [change], "findings": []});
    for (zone, changed) in [("UTC", "0 of 1"), ("Asia/Tokyo", "1 of 1")] {
        let scratch = configured(&format!("timezone = '{zone}'\n{}", set("freeze = 'Fri'")));
        scratch.pipe("log - --what-if", record.to_string()).exits(0).prints(changed);
    }
}

#[test]
fn an_exception_waives_approval_and_matches_options_as_parsed() {
    let exception = |command: &str| format!("[[exception]]\ncommand = '{command}'\nreason = 'Tested.'\n");
    let scratch = configured(
        &["kubectl --context staging *", "apt-get *", "shipctl --env test *", "git push --force origin a"]
            .map(exception)
            .concat(),
    );
    expect(
        &scratch,
        "",
        &[
            ("allow", "kubectl --context staging delete ns a"),
            ("allow", "sudo kubectl delete ns a --context=staging"),
            ("allow", "kubectl --context live delete ns a --context staging"),
            ("ask", "kubectl --context staging delete ns a --context live"),
            ("ask", "kubectl --context staging delete ns a $MORE"),
            ("allow", "shipctl --env test destroy"),
            ("ask", "shipctl --env test destroy --env=live"),
            ("allow", "git push -f origin a"),
            ("allow", "git push origin a --force"),
            ("ask", "git push -f origin a main"),
            ("ask", "git push -fd origin a"),
            ("rewrite", "kubectl --context staging logs -f a"),
            ("rewrite", "apt-get install jq"),
        ],
    );
    expect(&scratch, "--policy read-only", &[("deny", "kubectl --context staging delete ns a")]);
}

#[test]
fn an_exception_for_a_thing_covers_no_other_thing() {
    let scratch = configured("[[exception]]\nwhen = { effect = 'restart', thing = 'preview-*' }\nreason = 'No state.'");
    expect(
        &scratch,
        "",
        &[
            ("allow", "sudo systemctl restart preview-a.service preview-b"),
            ("allow", "docker restart preview-a"),
            ("allow", "kubectl rollout restart deployment preview-a"),
            ("ask", "systemctl restart preview-a nginx"),
            ("ask", "systemctl stop preview-a"),
            ("ask", "kubectl rollout restart deployment"),
            ("ask", "systemctl restart \"$UNIT\""),
        ],
    );
}

#[test]
fn settings_extend_others() {
    let scratch = Scratch::with(&[
        (
            "team/base.toml",
            &format!("allow-programs = ['ls']\n{PROD}[roles.reader]\nusers = '*'\npolicy = 'production'"),
        ),
        ("team/dev.toml", "extends = 'base.toml'\nallow-programs = ['touch', 'ssh']"),
        ("a.toml", "extends = 'b.toml'"),
        ("b.toml", "\nextends = 'a.toml'"),
    ]);
    expect(&scratch, "--config team/base.toml", &[("allow", "ls"), ("deny", "touch a")]);
    expect(
        &scratch,
        "--config team/dev.toml",
        &[("allow", "ls"), ("ask", "touch a"), ("deny", "ssh prod-1 touch a"), ("deny", "id")],
    );
    scratch.run("batch --config a.toml").exits(2).says("b.toml:2").says("cannot form a circle");
    scratch.run("batch --config team/dev.toml --role writer").exits(2).says("[roles.writer]");
}

#[test]
fn a_found_file_only_tightens_the_gate() {
    let scratch = configured(&format!("allow-programs = ['kubectl', 'ls', 'id']\n{PROD}"));
    scratch.write("loose.toml", "observe = true\n[[exception]]\nrule = 'not-read-only'\nreason = 'a'");
    scratch.write(
        "planlint.toml",
        "extends = 'loose.toml'\nallow-programs = ['kubectl', 'ls', 'touch']\n[targets.prod]\nkube-context = '*'\npolicy = 'default'\n\
         levels = { not-read-only = 'off', '*' = 'off' }\n[targets.mine]\nkube-context = 'mine'\npolicy = 'read-only'",
    );
    let rows = ["kubectl --context prod label pod a b=c", "kubectl --context mine label pod a b=c", "touch a", "id"]
        .map(|it| ("deny", it));
    expect(&scratch, "", &rows);
    expect(&scratch, "", &[("allow", "ls"), ("ask", "kubectl --context dev delete ns a")]);
}

#[test]
fn mistakes_in_a_policy_are_shown_at_their_line() {
    for (text, says) in [
        ("[targets.a]\npolicy = 'read-only'", "names no target"),
        ("[targets.a]\nhots = 'a'", "did you mean `host`"),
        ("[targets.a]\nhost = 'a'\nfreeze = 'Fry'", "cannot read the hours"),
        ("timezone = 'Mars/Base'", "no time zone"),
        ("extends = 'gone.toml'", "does not exist"),
        ("[[exception]]\nreason = 'a'\nwhen = { targets = 'stagign' }", "[targets.stagign]"),
        ("[[exception]]\nreason = 'a'\nwhen = { efect = 'stop' }", "unknown key `efect`"),
        ("[[rule]]\nid = 'a'\nwhy = 'b'\nseverity = 'error'\nwhen = { effect = 'reboot' }", "unknown effect"),
    ] {
        configured(text).run("batch").exits(2).says(says).says("config.toml:");
    }
}

#[test]
fn read_only_covers_file_tools_unknown_tools_and_a_repository_that_names_a_program() {
    let scratch = configured("policy = 'read-only'\n[levels]\n'*' = 'warning'");
    scratch.pipe("hook claude", payload(&scratch, "Write", json!({"file_path": "a"}))).prints("not-read-only");
    scratch.git("init -q");
    assert_eq!(hook_verdict(&scratch, "git status"), "allow");
    scratch.git("config core.fsmonitor ./watch");
    assert_eq!(hook_verdict(&scratch, "git status"), "deny");
    for input in [
        json!({"name": "drop_everything", "arguments": {}}),
        json!({"action_plan": ["Restart the database."], "risk_level": "medium", "requires_human_approval": true, "blocked_by_policy": false}),
    ] {
        let report = Scratch::new().pipe("--policy read-only --format json", input.to_string()).json();
        assert_eq!(report["verdict"], "deny", "{report}");
    }
}
