use super::*;

const USER: &str = "~/.config/planlint/config.toml";
const CHANGE: &str = r#"["touch notes"]"#;
const RULE: &str = "[[rule]]\nid = \"no-cal\"\nmatch = \"cal\"\nseverity = \"error\"\nwhy = \"We use another.\"\n";

#[test]
fn flags_beat_the_project_which_beats_the_user() {
    let project = Scratch::with(&[(USER, "policy = 'production'"), ("strict.toml", "policy = 'production'")]);
    assert_eq!(project.pipe("", CHANGE).code(), 3);
    project.write("../planlint.toml", "version = 1\npolicy = 'default'");
    assert_eq!(project.pipe("", CHANGE).code(), 0);
    assert_eq!(project.pipe("--policy production", CHANGE).code(), 3);
    assert_eq!(project.pipe("--config strict.toml", CHANGE).code(), 3);
    assert_eq!(project.pipe("--config strict.toml --policy default", CHANGE).code(), 0);
}

#[test]
fn keys_take_either_spelling_and_paths_start_at_the_file() {
    for key in ["audit-log", "audit_log"] {
        let config = format!("\u{FEFF}{key} = 'log'\r\nrules = 'r.toml'\r\n");
        let project = Scratch::with(&[("etc/p.toml", &config), ("etc/r.toml", RULE)]);
        assert_eq!(project.run("--config etc/p.toml --command cal").code(), 1);
        assert!(project.read("etc/log").contains("no-cal"));
    }
}

#[test]
fn a_mistake_is_shown_at_its_line() {
    for (text, line, cause) in [
        ("\nexecuter = 'cwd'", 2, "`executer`; did you mean `executor`?"),
        ("policy = 'lax'", 1, "lax"),
        ("\n\ntarget = 'windows'", 3, "unknown target"),
        ("future = 1\nversion = 2", 2, "version 1"),
        ("fail-on = 'error'\nfail_on = 'error'", 2, "twice"),
        ("[levels]\nno-such-rule = 'off'", 2, "no-such-rule"),
        ("[levels]\n'no-such-*' = 'off'", 2, "no-such-*"),
        ("\n[[exception]]\ncommand = 'x'", 2, "reason"),
        ("[[exception]]\nreason = 'x'", 1, "`rule`"),
        ("[[exception]]\ncommand = 'x'\nreason = 'x'\nexpires = 'soon'", 4, "date"),
        ("[[override]]\npaths = ['a{']", 2, "glob"),
        ("\n\n[[rule]]\nid = 'x'\nwhy = 'x'\nmatch = 'x'\nrisk = 'huge'", 7, "huge"),
        ("policy = ", 1, "error: "),
    ] {
        let project = Scratch::with(&[("planlint.toml", text)]);
        let run = project.pipe("", ALLOWED);
        assert!(run.code() == 2 && run.err.contains(&format!("planlint.toml:{line}:")), "{text}: {run:?}");
        assert!(run.err.contains(cause), "{run:?}");
        assert_eq!(project.pipe("--format json", ALLOWED).json()["verdict"], "invalid");
    }
    let run = Scratch::with(&[]).pipe("filter --config gone.toml", ALLOWED);
    assert_eq!((run.code(), run.out.as_str()), (2, ""));
}

#[test]
fn a_found_file_cannot_loosen_a_guard() {
    let tool = "[[program]]\nname = 'shipctl'\nabout = 'Ships'\neffect = 'read'";
    for (flags, text, plan) in [
        ("", "executor = 'human'", r#"["vim notes"]"#),
        ("", "[levels]\n'*' = 'off'", RISKY),
        ("", "scratch-paths = ['/srv/example-data']", RISKY),
        ("", "[[exception]]\ncommand = 'rm *'\nreason = 'Trust me.'", RISKY),
        ("--policy production", tool, r#"["shipctl"]"#),
    ] {
        let project = Scratch::with(&[("planlint.toml", text)]);
        assert_eq!(project.pipe(flags, plan).code(), 0, "{text}");
        assert_eq!(project.pipe(&format!("filter {flags} --config planlint.toml"), plan).out, plan, "{text}");
        let run = project.pipe(&format!("filter {flags}"), plan);
        assert!(run.code() != 0 && run.out.is_empty() && run.err.contains("can only tighten"), "{text}: {run:?}");
        let run = project.pipe(&format!("batch {flags}"), format!(r#"{{"input": {plan}}}"#));
        assert!(run.json()["verdict"] != "allow" && run.err.contains("can only tighten"), "{text}: {run:?}");
    }
}

#[test]
fn a_found_file_hides_no_other_and_cannot_move_the_log() {
    for strict in [USER, "../planlint.toml"] {
        let project = Scratch::with(&[(strict, "policy = 'production'")]);
        project.write("planlint.toml", "policy = 'default'\naudit-log = 'elsewhere'");
        assert_eq!(project.pipe("filter", CHANGE).code(), 3);
        assert!(!project.path("elsewhere").exists());
    }
}

#[test]
fn a_found_file_can_tighten_a_guard() {
    for (text, plan) in [
        ("policy = 'production'", CHANGE),
        ("protected-paths = ['notes']", CHANGE),
        ("protected-paths = ['data/**']", r#"["rm data/x"]"#),
        ("fixes = 'none'", REPAIRABLE),
        ("require-contract = true", ALLOWED),
        ("[levels]\n'*' = 'error'", WARNED),
        (RULE, r#"["cal"]"#),
    ] {
        assert_eq!(Scratch::with(&[]).pipe("filter", plan).code(), 0, "{text}");
        let run = Scratch::with(&[("planlint.toml", text)]).pipe("filter", plan);
        assert!(matches!(run.code(), 1 | 3) && run.out.is_empty(), "{text}: {run:?}");
    }
}

#[test]
fn an_exception_holds_until_it_expires() {
    for (expires, code) in [("2999-01-01", 0), ("'2999-01-01'", 0), ("2001-01-01", 3)] {
        let text = format!("[[exception]]\ncommand = 'rm -rf /srv/*'\nreason = 'A cache.'\nexpires = {expires}");
        assert_eq!(Scratch::with(&[("planlint.toml", &text)]).pipe("", RISKY).code(), code);
    }
}

#[test]
fn a_step_cannot_change_the_settings_or_the_log_in_force() {
    let project = Scratch::with(&[("team.toml", "audit-log = 'decisions'")]);
    for (name, code) in [("team.toml", 1), ("decisions", 1), ("other.toml", 0)] {
        for path in [project.path(name), name.into()] {
            let plan = format!(r#"["echo x >> {}"]"#, path.display());
            assert_eq!(project.pipe("filter --config team.toml", plan).code(), code, "{path:?}");
        }
    }
    project.write("~/audit", "");
    let mut filter = project.prepare("filter --audit-log ../home/audit");
    assert_eq!(feed(filter.env("HOME", project.path("~/")), r#"["rm ~/audit"]"#).code(), 1);
}

#[test]
fn an_override_applies_to_its_paths_and_yields_to_flags() {
    let config = "[[override]]\npaths = ['people/']\nexecutor = 'human'";
    let plan = r#"["vim notes"]"#;
    let project = Scratch::with(&[("planlint.toml", config), ("people/a.plan.json", plan), ("b.json", plan)]);
    assert_eq!(project.run("people").code(), 0);
    assert_eq!(project.run("people/../b.json").code(), 1);
    assert_eq!(project.run("people --executor stateless").code(), 1);
    assert_eq!(feed(project.prepare("a.plan.json").current_dir(project.path("people")), "").code(), 0);
}

#[test]
fn the_manual_s_examples_load() {
    let examples: Vec<_> = include_str!("../../../docs/settings.md").split("```toml\n").skip(1).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        let run = Scratch::with(&[("planlint.toml", example.split("```").next().unwrap())]).pipe("", ALLOWED);
        assert_eq!(run.code(), 0, "{run:?}");
    }
}
