use super::*;

#[test]
fn each_verdict_has_its_exit_codes() {
    for (plan, verdict, checking, repairing) in [
        (ALLOWED, "allow", 0, 0),
        (REPAIRABLE, "rewrite", 1, 0),
        (RISKY, "ask", 3, 3),
        (DENIED, "deny", 1, 1),
        ("[\"ls\"", "invalid", 2, 2),
    ] {
        let project = Scratch::with(&[("a.json", plan)]);
        let run = project.run("a.json --format json");
        assert_eq!((run.json()["verdict"].as_str(), run.code()), (Some(verdict), checking));
        assert_eq!(project.run("--diff a.json").code(), checking, "{verdict}");
        assert_eq!(project.pipe("filter", plan).code(), repairing, "{verdict}");
        assert_eq!(project.run("--fix a.json").code(), repairing, "{verdict}");
    }
}

#[test]
fn over_several_inputs_the_first_of_2_1_3_0_counts() {
    let project = Scratch::with(&[("0.json", ALLOWED), ("1.json", REPAIRABLE), ("3.json", RISKY)]);
    assert_eq!(project.run("0.json 3.json").code(), 3);
    assert_eq!(project.run("check 3.json 1.json 0.json").code(), 1);
    let run = project.run("--format json 1.json gone.json 3.json");
    assert_eq!(run.code(), 2);
    assert_eq!(run.lines().iter().map(|line| &line["verdict"]).collect::<Vec<_>>(), ["rewrite", "invalid", "ask"]);
}

#[test]
fn a_pipe_a_dash_and_arguments_are_inputs() {
    let project = Scratch::with(&[]);
    assert_eq!(project.pipe("--format json", RISKY).json()["verdict"], "ask");
    assert_eq!(project.pipe("--format json check -", RISKY).json()["verdict"], "ask");
    let report = project.run("--format json --command ls --command pwd").json();
    assert_eq!(report["commands"], serde_json::json!(["ls", "pwd"]));
    assert_eq!(project.pipe("", "").code(), 2, "empty input is not clean");
}

#[test]
fn wrong_usage_exits_2() {
    let project = Scratch::with(&[("a.json", ALLOWED)]);
    for args in ["--nope", "--executor x a.json", "--target x a.json", "--fix --diff a.json", "- -", "--fix batch"] {
        let run = project.pipe(args, ALLOWED);
        assert!(run.code() == 2 && run.out.is_empty() && !run.err.is_empty(), "{args}: {run:?}");
    }
    assert!(project.pipe("--fix", ALLOWED).err.contains("planlint filter"));
}

#[test]
fn a_warning_fails_only_on_request() {
    let project = Scratch::with(&[]);
    assert_eq!(project.pipe("", WARNED).code(), 0);
    assert_eq!(project.pipe("--fail-on warning", WARNED).code(), 1);
    let run = project.pipe("filter --fail-on warning", WARNED);
    assert_eq!((run.code(), run.out.as_str()), (1, ""));
}

#[test]
fn the_contract_can_be_demanded_of_every_input() {
    let project = Scratch::with(&[]);
    assert_eq!(project.pipe("--require-contract", ALLOWED).code(), 1);
    assert_eq!(project.run("--require-contract --command ls").code(), 1);
    assert_eq!(project.pipe("filter --stream --require-contract", "ls\n").out, "");
}

#[test]
fn a_doc_passes_despite_approvals_and_its_commands_are_counted() {
    let project = Scratch::with(&[("a.md", "```sh\nrm -rf /srv/example-data\n```\n"), ("none.md", "# Prose\n")]);
    let run = project.run("a.md");
    assert!(run.code() == 0 && run.out.contains("Checked 1 command in 1 file: 1 approval."), "{run:?}");
    assert!(project.run("none.md").out.contains("no commands were found"));
}

#[test]
fn a_closed_pipe_keeps_the_exit_code() {
    let project = Scratch::with(&[("a.json", RISKY)]);
    for (args, input, code) in [("a.json", "", 3), ("filter", ALLOWED, 0), ("batch", "{}\n", 0), ("man", "", 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = feed(project.prepare(args).stdout(writer), input);
        assert_eq!((run.code(), run.err.as_str()), (code, ""), "{args}");
    }
}

#[test]
fn completions_and_the_manual_page_know_the_options() {
    let project = Scratch::with(&[]);
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&format!("completions {shell}")).out.contains("audit-log"));
    }
    let page = project.run("man").out;
    assert!(page.contains(".TH planlint 1") && page.contains("audit\\-log") && page.contains("stream"));
}
