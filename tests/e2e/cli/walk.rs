use super::*;

fn paths(run: &Ran) -> Vec<String> {
    run.lines().iter().map(|report| report["path"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_walk_is_ordered_and_honours_ignores_and_excludes() {
    let project = Scratch::with(&[(".gitignore", "built/"), ("planlint.toml", "exclude = ['old']")]);
    let mut expected = vec![".agent/a.json".to_owned()];
    expected.extend((0..60).map(|number| format!("d{}/{number:02}.json", number / 10)));
    for name in expected.iter().map(String::as_str).chain(["built/a.json", "old/a.json", ".git/a.json", "a.py"]) {
        project.write(name, ALLOWED);
    }
    assert_eq!(paths(&project.run("--format json .")), expected);
    assert_eq!(paths(&project.run("--format json old/a.json")), ["old/a.json"]);
    assert_eq!(project.run("--format json --skip-unrelated old/a.json").out, "");
}

#[test]
fn other_programs_data_is_skipped_but_a_broken_plan_is_not() {
    let unrelated = [
        ("package.json", r#"{"name": "x", "scripts": {"a": "b"}}"#),
        ("tsconfig.json", "{ // comment\n}"),
        ("chart.yaml", "a: {{ b }\n"),
        ("empty.json", ""),
        ("pods.yaml", "kind: Pod\n---\nkind: Pod\n"),
    ];
    let project = Scratch::with(&unrelated);
    let run = project.run(".");
    assert!(run.code() == 0 && run.out.contains("Skipped 5 unrelated files."), "{run:?}");
    for (name, _) in unrelated {
        assert_eq!(project.run(name).code(), 2, "{name}");
        assert_eq!(project.run(&format!("--skip-unrelated {name}")).code(), 0, "{name}");
    }
    for (name, text) in [
        ("a.plan.json", "{"),
        ("b.plan.json", r#"{"name": "x"}"#),
        ("plan.yaml", "a: ["),
        ("twice.json", r#"{"plan": [{"command": "ls", "command": "pwd"}]}"#),
    ] {
        project.write(name, text);
        assert_eq!(project.run(&format!("--skip-unrelated {name}")).code(), 2, "{name}");
    }
}

#[test]
fn one_unreadable_file_does_not_stop_the_rest() {
    let project = Scratch::with(&[("b.json", RISKY)]);
    std::os::unix::fs::symlink("gone", project.path("a.json")).unwrap();
    let run = project.run("--format json .");
    assert_eq!(run.lines().iter().map(|report| &report["verdict"]).collect::<Vec<_>>(), ["invalid", "ask"]);
    assert_eq!(run.code(), 2);
}
