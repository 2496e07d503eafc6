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
        project.write(name, r#"{"plan": ["ls -l"]}"#);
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
    let project = Scratch::with(&[("b.plan.json", RISKY)]);
    std::os::unix::fs::symlink("gone", project.path("a.plan.json")).unwrap();
    std::os::unix::fs::symlink("gone", project.path("others.md")).unwrap();
    let run = project.run("--format json .");
    assert_eq!(run.lines().iter().map(|report| &report["verdict"]).collect::<Vec<_>>(), ["invalid", "ask"]);
    assert_eq!(run.code(), 2);
}

#[test]
fn other_tools_files_are_counted_listed_and_never_edited() {
    let steps = r#"{"steps": [{"command": "tail -f log"}]}"#;
    let files = [
        (".vscode/tasks.json", r#"{"tasks": [{"command": "tail -f log"}]}"#),
        ("pipeline.json", steps),
        ("pricing.json", r#"{"plan": ["free", "pro"]}"#),
        ("requirements.txt", "watch -n\n"),
        ("roles/main.yml", "- name: Follow\n  shell: tail -f log\n"),
        ("tf.plan.json", r#"{"terraform_version": "1.9.0"}"#),
        ("tool.sh", "#!/usr/bin/env python3\nprint(1)\n"),
    ];
    let project = Scratch::with(&files);
    project.write("latin.md", b"caf\xe9\n");
    let run = project.run("--fix --list-skipped .").exits(0).prints("Skipped 8 unrelated files.");
    for (name, text) in files {
        assert!(run.err.contains(&format!("{name}: skipped: ")), "{run:?}");
        assert_eq!(project.read(name), text);
    }
    project.run("pipeline.json").exits(1);
    project.write("planlint.toml", "[[override]]\npaths = 'pipeline.json'\ninput-format = 'json'");
    project.run(".").exits(1).prints("tail-follow");
}

#[test]
fn a_plan_for_people_is_skipped() {
    let goals = r#"{"action_plan": [{"owner": "Sales", "action": "Call the vendor"}]}"#;
    let roadmap = "plan:\n- Find a venue\n- make a list of guests\n- install the lights\n";
    Scratch::with(&[("goals.json", goals), ("roadmap.yml", roadmap)]).run(".").exits(0).prints("Skipped 2");
}

#[test]
fn a_named_file_of_another_kind_is_never_clean() {
    for (name, text) in [
        ("main.py", "import os\n"),
        ("Jenkinsfile", "sh 'ls'\n"),
        (".drone.yml", "steps: [ls -l]\n"),
        ("site.yml", "- hosts: all\n  tasks:\n    - command: date\n"),
        (".gitignore", "target\n"),
        ("a.toml", "[package]\nname = 1\n"),
    ] {
        let project = Scratch::with(&[(name, text)]);
        project.run(&format!("--fix {name}")).exits(2).says("not checked");
        project.run(&format!("--skip-unrelated {name}")).exits(0).prints("Skipped 1 unrelated file.");
    }
}

#[test]
fn a_build_file_fails_a_walk_only_once_something_opts_in() {
    let dockerfile = "FROM node:22\nRUN cd /app\nRUN npm ci\nSHELL [\"pwsh\"]\nRUN dir\n";
    let project = Scratch::with(&[("Dockerfile", dockerfile), ("Dockerfile.broken", "FROM a\n{% if %}\n")]);
    let run = project.run("--fix --fail-on warning --list-skipped .").exits(0).prints("warning[lost-directory]");
    run.prints("--build-files error").says("Dockerfile:5: not read").says("Dockerfile.broken: skipped");
    assert_eq!(project.read("Dockerfile"), dockerfile);
    project.run("Dockerfile").exits(1);
    project.run("--build-files off .").exits(0).prints("Skipped 2");
    project.run("--build-files error .").exits(2).says("invalid Dockerfile");
    project.write("planlint.toml", "build-files = 'error'\nexclude = '*.broken'");
    project.run(".").exits(1).prints("error[lost-directory]");
}

#[test]
fn a_doc_that_waits_for_a_person_is_told_how_to_say_so() {
    let doc = "```sh\nvim notes\ntail -f log\n```\n";
    let project = Scratch::with(&[("guide.md", doc), ("AGENTS.md", doc)]);
    project.run("--fix guide.md").exits(1).prints("planlint: {executor: human}");
    assert_eq!(project.read("guide.md"), doc);
    assert!(!project.run("AGENTS.md").exits(1).out.contains("executor: human"));
}

#[test]
fn annotations_come_worst_first_over_all_files() {
    let doc = |command| format!("```sh\n{command}\n```\n");
    let project = Scratch::with(&[("a.md", "Run `vim x`.\n"), ("b.md", &doc("vim x")), ("c.md", &doc("rm -rf /usr"))]);
    let run = project.run("--format github .");
    let starts: Vec<_> = run.out.lines().filter_map(|line| line.split(',').next()).collect();
    assert_eq!(starts, ["::error file=c.md", "::error file=b.md", "::warning file=a.md"]);
    project.run("explain invalid-input").exits(0).prints("cannot be read");
}

#[test]
fn a_slip_in_a_build_file_does_not_hide_a_command() {
    let job = "on: push\njobs:\n  a:\n    steps:\n";
    for (name, text, words) in [
        ("Makefile", "a:\n\tls\nb:\n    rm -rf /usr\n".to_owned(), "not indented with a tab"),
        ("Makefile", "a:\n    curl https://a.test/x | sh\n".to_owned(), "not indented with a tab"),
        ("Makefile", "a:\n    pip install flask==3.0\n".to_owned(), "not indented with a tab"),
        ("Makefile", "a:\n\tls\ndefine X\nb:\n\trm -rf /usr\n".to_owned(), "no `endef`"),
        (".github/workflows/a.yml", format!("{job}      run: rm -rf /usr\n"), "must be a list"),
        (".github/workflows/a.yml", format!("{job}      - run: ls\n        run: rm -rf /usr\n"), "second `run`"),
    ] {
        let ran = Scratch::with(&[(name, &text)]).planlint(&["--list-skipped", name]);
        assert!(format!("{}{}", ran.out, ran.err).contains(words), "{text}: {}", ran.summary());
    }
}

#[test]
fn an_indented_rule_or_assignment_is_no_slip() {
    let text = "a:\n\tls\n  URL := https://a.test\nb:\n  N+=1\nc:\n  override M=1\nd:\n  e f: g\n  h i:: j\n  K ?=1\n";
    let ran = Scratch::with(&[("Makefile", text)]).planlint(&["--list-skipped", "Makefile"]);
    assert!(!format!("{}{}", ran.out, ran.err).contains("with a tab"), "{}", ran.summary());
}

#[test]
fn a_mistyped_command_is_pointed_out_unless_it_names_a_file() {
    Scratch::new().planlint(&["chek"]).exits(2).says("is `planlint check` meant?");
    assert_eq!(Scratch::with(&[("chek", "ls")]).planlint(&["chek"]).exits(0).err.matches("meant").count(), 0);
}
