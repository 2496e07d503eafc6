use super::*;

#[test]
fn a_dropped_item_takes_its_comma_or_its_lines() {
    for (before, after) in [
        (r#"["x", "a", "x", "x", "b", "x", "x"]"#, r#"["a", "b"]"#),
        (
            "[\n  {\"step\": 1, \"run\": \"x\"},\n  {\"step\": 2, \"run\": \"a\"}\n]",
            "[\n  {\"step\": 2, \"run\": \"a\"}\n]",
        ),
        (r#"["x", "x"]"#, r#"["true"]"#),
        (
            "steps:\n  # one\n  - run: x\n    note:\n  # two\n  - a\n  - |\n    x\nend: 1\n",
            "steps:\n  # one\n  # two\n  - a\nend: 1\n",
        ),
        ("steps:\n- x # why\n- 'x'\n- [x]\n- a\n", "steps:\n- a\n"),
        ("steps: [a, x]\n", "steps: [a]\n"),
        ("- x\n", "- \"true\"\n"),
        ("#!/bin/sh\r\n  x\r\na\r\nx; # why\r\n", "#!/bin/sh\r\na\r\n# why\r\n"),
        ("Go:\n```sh\na\nx\n```", "Go:\n```sh\na\n```"),
    ] {
        assert_eq!(repaired(before, "x", ""), after);
    }
}

#[test]
fn a_dropped_step_that_must_stay_becomes_true() {
    for plan in [
        r#"[{"id": "a", "cmd": "x"}, {"id": "b", "cmd": "ls", "needs": ["a"]}]"#,
        r#"[{"step": 1, "cmd": "x"}, {"step": 2, "cmd": "ls", "depends_on": 1}]"#,
        r#"[{"cmd": "x"}, {"cmd": "ls", "after": [0]}]"#,
        r#"{"steps": [{"id": "a", "cmd": "x"}, {"cmd": "ls ${{ steps.a.out }}"}]}"#,
        r#"[{"name": "bash", "args": {"cmd": "x"}}, {"name": "bash", "args": {"cmd": "ls"}}]"#,
    ] {
        assert_eq!(repaired(plan, "x", ""), plan.replace("\"x\"", "\"true\""));
    }
}

#[test]
fn joined_steps_take_the_first_place() {
    let input = read(r#"[{"id": 1, "cmd": "a"}, {"id": 2, "cmd": "b"}, "c"]"#);
    let revision =
        |text: &str, origins: &[usize]| Revision { text: text.into(), origins: origins.into(), kept: vec![] };
    let revisions = [revision("a && b", &[0, 1]), revision("c", &[2])];
    assert_eq!(written(&input, &revisions), r#"[{"id": 1, "cmd": "a && b"}, "c"]"#);
}

#[test]
fn a_yaml_scalar_keeps_its_style_when_that_can_hold_the_text() {
    for (before, new, after) in [
        ("- x a # why\n", "y", "- y a # why\n"),
        ("- x a\n", "echo a: b #", "- \"echo a: b # a\"\n"),
        ("- x a\n", "[ -f y ] &&", "- \"[ -f y ] && a\"\n"),
        ("steps: [x a]\n", "y,", "steps: [\"y, a\"]\n"),
        ("- 'x a'  # why\n", "'y'", "- '''y'' a'  # why\n"),
        ("- \"x a\"\n", "y\nz", "- \"y\\nz a\"\n"),
        ("- |\r\n  b\r\n\r\n  x a\r\n- c\r\n", "y\n z", "- |\r\n  b\r\n\r\n  y\r\n   z a\r\n- c\r\n"),
        ("- >-\n  x a\n  b\n", "y -z", "- >-\n  y -z a\n  b\n"),
        ("- >-\n  x a\n  b\n", "y\nz", "- >-\n  y\n\n  z a b\n"),
        ("- !!str 'x a'\n", "y", "- !!str 'y a'\n"),
        ("- &a x a\n- *a\n", "y", "- &a y a\n- \"y a\"\n"),
    ] {
        assert_eq!(repaired(before, "x", new), after);
    }
}

#[test]
fn escapes_and_indentation_around_a_change_survive() {
    assert_eq!(repaired(r#"["a\u00e9 x \/"]"#, "x", "\"y\""), r#"["a\u00e9 \"y\" \/"]"#);
    assert_eq!(repaired("Go:\r\n  ```sh\r\n  x\r\n  ```", "x", "y\nz"), "Go:\r\n  ```sh\r\n  y\r\n  z\r\n  ```");
}

#[test]
fn placeholders_are_written_back() {
    let plan = |step: &str| format!(r#"{{"env": {{"D": "shop", "U": "x"}}, "plan": ["ls {{D}}", "{step}"]}}"#);
    assert_eq!(repaired(&plan("pip {U} shop"), "pip", "shop/bin/pip shops"), plan("{D}/bin/pip shops {U} shop"));
    let input = read(&plan("pip"));
    assert!(input.edits(&replacing(&input, "pip", "echo {U}")).unwrap_err().message.contains("would replace"));
}

#[test]
fn an_argv_stays_an_argv() {
    for (before, new, after) in [
        (r#"{"command": ["du","\/"]}"#, "du --max-depth=1 'a b'", r#"{"command": ["du","--max-depth=1","a b","\/"]}"#),
        (r#"{"command": ["sh", "-c", "du /"]}"#, "du -x", r#"{"command": ["sh", "-c", "du -x /"]}"#),
        (r#"{"command": ["du", "/"]}"#, "cd a && du", r#"{"command": ["bash", "-c", "cd a && du /"]}"#),
        (r#"{"command": "du", "args": ["/"]}"#, "timeout 5 du", r#"{"command": "timeout", "args": ["5", "du", "/"]}"#),
        ("- argv:\n    - du\n    - /\n", "du -x", "- argv:\n    - du\n    - \"-x\"\n    - /\n"),
    ] {
        assert_eq!(repaired(before, "du", new), after);
    }
}

#[test]
fn text_that_would_read_back_differently_is_refused() {
    for (text, new) in [
        ("Go:\n```sh\nx\n```", "cat <<E\n```\nE"),
        ("<function=bash><parameter=command>x</parameter></function>", "echo '</parameter>'"),
    ] {
        let input = read(text);
        assert!(input.edits(&replacing(&input, "x", new)).is_err(), "{text}");
    }
}
