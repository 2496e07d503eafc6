use super::*;
use crate::input::error::MAX_STEPS;

#[test]
fn plans_are_read_in_their_usual_shapes() {
    for plan in [
        r#"{"env": {}, "plan": [{"step": 1, "command": "ls"}, {"step": 2, "command": "df -h"}]}"#,
        r#"["ls", "df -h"]"#,
        r#"[{"type": "api_call", "name": "look", "command": "ls"}, {"tool": "disk", "commands": ["df -h"]}]"#,
        r#"[{"cmd": "ls"}, {"run": "df -h", "shell": "bash"}]"#,
        r#"{"STEPS": [{"Command": "ls"}, "df -h"], "message": "Done.", "name": "x", "parameters": {}}"#,
        r#"{"plan": {"steps": [["ls"], {"command": "df", "args": ["-h"]}]}}"#,
        r#"{"plan": "Look at the files, then the disk.", "commands": [{"keystrokes": "ls"}, {"keystrokes": "df -h"}]}"#,
        r#"{"steps": [{"name": "look", "commands": ["ls", "df -h"]}]}"#,
        r#"{"steps": [{"type": "command", "command": {"command": "ls", "timeout": 5}}, {"tool": "bash", "args": {"cmd": "df -h"}}]}"#,
        "{\"command\": \"ls\"}\n{\"command\": \"df -h\"}\n",
        "steps:\n  - ls\n  - run: df -h\n",
        "# é\n---\n- command: |\n    ls\n- {cmd: 'df -h'}\n",
        "base: &base {command: ls}\nplan:\n- <<: *base\n- >\n  df\n  -h\n",
    ] {
        assert_steps(plan, &["ls", "df -h"]);
    }
}

#[test]
fn the_encoding_and_line_ends_make_no_difference() {
    let text = "steps:\r\n  - |\r\n    echo é\r\n    du /\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    type Encoder<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let encoders: [Encoder<'_>; 3] =
        [&|text| text.into(), &|text| utf16(text, u16::to_le_bytes), &|text| utf16(text, u16::to_be_bytes)];
    for encode in encoders {
        let input = Input::read(&encode(&format!("\u{feff}{text}")), "-", &Settings::default()).unwrap();
        assert_eq!(texts(&input), ["echo é\ndu /"]);
        let edits = input.edits(&replacing(&input, "du", "du -x")).unwrap();
        assert_eq!(input.rewritten(&edits), encode(&format!("\u{feff}{}", text.replace("du", "du -x"))));
    }
}

#[test]
fn bytes_that_are_no_text_are_placed() {
    let error = |bytes: &[u8]| Input::read(bytes, "-", &Settings::default()).unwrap_err().to_string();
    assert_eq!(error(b"ls\nab\xff"), "line 2, column 3: the input is not valid UTF-8");
    assert!(error(b"l\0s\0").starts_with("line 1, column 2: the input holds a NUL"));
    assert!(error(&vec![b' '; MAX_INPUT_BYTES + 1]).contains("16 MB"));
}

#[test]
fn a_word_is_found_through_escapes() {
    let input = read(r#"{"plan": ["echo \"\ud83d\ude00\" &&\tdu -sh \/"]}"#);
    assert_eq!((underlined(&input, "du"), underlined(&input, "/")), ("du", r"\/"));
    let input = read(r#"{"env": {"A": "a long value", "B": "/"}, "plan": ["echo \"{A}\"; du {B} x"]}"#);
    assert_eq!((underlined(&input, "du"), underlined(&input, "/")), ("du", "{B}"));
    let input = read(r#"{"function": {"name": "bash", "arguments": "{\"command\": \"echo \\\"a\\\"; du /\"}"}}"#);
    assert_eq!(underlined(&input, "du /"), "du /");
    for yaml in ["- 'é ''a''; du /' # é", "- \"\\x41\\\n  é; du /\"", "# é\n- >\n  é\n\n  du /\n", "- é\n  du /"]
    {
        assert_eq!(underlined(&read(yaml), "du /"), "du /", "{yaml}");
    }
}

#[test]
fn bad_plans_are_errors_with_a_cause() {
    for (plan, cause) in [
        (" \n", "empty"),
        ("[]", "no steps"),
        (r#"{"plan": []}"#, "no steps"),
        (r#"{"plan": {}}"#, "no steps"),
        (r#"{"plan": ["ls", " "]}"#, "empty"),
        (r#"{"plan": ["ls", 7]}"#, "not a number"),
        (r#"{"plan": ["ls", null]}"#, "not null"),
        (r#"["l\u0000s"]"#, "NUL"),
        (r#"["\ud800"]"#, "no character"),
        (r#"{"plan": [{"comand": "ls"}]}"#, "`comand`"),
        (r#"[{"command": "ls"}, {"note": "x"}]"#, "no command"),
        (r#"[{"command": "ls", "command": "id"}]"#, "duplicate key"),
        (r#"[{"command": "ls", "COMMAND": "id"}]"#, "duplicate key"),
        (r#"[{"command": "ls", "\u0063ommand": "id"}]"#, "duplicate key"),
        ("- run: ls\n  run: id\n", "duplicate key"),
        (r#"[{"command": "ls", "cmd": "id"}]"#, "compete"),
        (r#"[{"command": "ls", "args": {"cmd": "id"}}]"#, "compete"),
        (r#"{"plan": ["ls"], "steps": ["id"]}"#, "compete"),
        (r#"{"plan": ["ls"], "command": "id"}"#, "compete"),
        (r#"[{"command": "ls", "env": {"A;B": "x"}}]"#, "name of a variable"),
        (r#"{"name": "bash", "args": ["-c", "id"]}"#, "not a program"),
        (r#"{"plan": ["ls",]}"#, "expected a value"),
        (r#"{"plan": ["ls"]} and"#, "more text"),
        ("{'plan': ['ls']}", "double quotes"),
        ("steps:\n  - 'ls\n", "invalid YAML"),
    ] {
        assert!(!assert_invalid(plan, cause).unrelated, "{plan}");
    }
    assert_eq!(assert_invalid("[\n \"é\", {}]", "no command").position, Some((2, 7)));
}

#[test]
fn data_that_is_no_plan_is_unrelated() {
    for text in [r#"{"name": "app", "scripts": {"test": "jest"}}"#, "[1, 2]", "kind: Pod\n---\nkind: Service\n"] {
        assert!(assert_invalid(text, "no commands").unrelated, "{text}");
    }
}

#[test]
fn limits_hold() {
    assert_invalid(&"[".repeat(100_000), "nested");
    assert_invalid(&format!("{}ls", "- ".repeat(200)), "nested");
    assert_invalid(&format!("[{}\"a\"]", "\"a\",".repeat(MAX_STEPS)), "100000 steps");
    let aliases: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert_invalid(&format!("a0: &a0 [ls]\n{aliases}steps: *a39\n"), "aliases");
    let doubling: String =
        (0..40).map(|n| format!(r#""K{n}": "{1}{{K{0}}}{{K{0}}}", "#, n + 1, "x".repeat(999))).collect();
    assert_invalid(&format!(r#"{{"env": {{{doubling}"Z": ""}}, "plan": ["echo {{K0}}"]}}"#), "limit");
}

#[test]
fn placeholders_are_replaced_as_text_in_key_order() {
    let plan = r#"{"env": {"A": "{B}/a", "B": "b", "C": "{A}", "N": 80}, "plan": ["x {A} {C} {{B}} ${B} $B {D} {N}"]}"#;
    assert_steps(plan, &["x b/a {A} {b} $b $B {D} 80"]);
}

#[test]
fn a_step_keeps_its_directory_and_variables() {
    let input = read(
        r#"{"env": {"D": "app"}, "steps": [
            {"run": "make", "workingDirectory": "{D}", "env": {"http_proxy": "a", "HTTP_PROXY": 1}},
            {"run": "make", "environment": ["A=b=c"], "run_in_background": true}]}"#,
    );
    let [first, second] = input.plan.steps.as_slice() else { panic!() };
    assert_eq!(first.cwd.as_deref(), Some("app"));
    assert_eq!(first.env, [("http_proxy".into(), "a".into()), ("HTTP_PROXY".into(), "1".into())]);
    assert_eq!((&second.cwd, &second.env, second.background), (&None, &vec![("A".into(), "b=c".into())], true));
}

#[test]
fn each_run_of_a_log_is_a_plan_of_its_own() {
    let input = read(
        r#"[{"test_id": 1, "plan": {"env": {"A": "a"}, "plan": [{"command": "ls {A}"}]}, "execution_history": []},
            {"test_id": 2, "plan": {}},
            {"test_id": 3, "plan": {"env": {"A": "b"}, "plan": [{"command": "ls {A}"}, {"command": "id"}]}}]"#,
    );
    assert_eq!(texts(&input), ["ls a", "ls b", "id"]);
    assert!(input.plan.steps[1].fresh && !input.plan.steps[2].fresh);
}

#[test]
fn a_request_is_a_plan_or_a_string_of_text() {
    for (request, step) in [(r#"["ls"]"#, "ls"), (r#""[ -f \"a\" ]""#, "[ -f \"a\" ]"), (r#""[\"ls\"]""#, "ls")] {
        assert_eq!(texts(&Input::read_request(request, &Settings::default(), &Recall::default()).unwrap()), [step]);
    }
    assert!(Input::read_request("7", &Settings::default(), &Recall::default()).is_err());
}
