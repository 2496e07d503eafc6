use super::*;
use crate::model::{Shell, StepKind};

#[test]
fn a_script_has_a_step_for_each_group_of_lines() {
    let script = "#!/usr/bin/env sh\r\n# note\r\na; b &  # why\r\n\r\ncat <<E\r\n# x\r\nE\r\n# note\r\nif c; then\r\n  d\r\nfi\r\ne; \\\r\n f";
    let input = read(script);
    assert_eq!(texts(&input), ["a; b &", "cat <<E\n# x\nE", "if c; then\n  d\nfi", "e; \\\n f"]);
    assert_eq!((input.plan.kind, input.plan.shell), (PlanKind::Script, Some(Shell::Sh)));
    assert_eq!(underlined(&input, "fi"), "fi");
    assert_steps("cat <<'#E'\n#x\n#E\nls", &["cat <<'#E'\n#x\n#E", "ls"]);
}

#[test]
fn a_script_that_does_not_parse_is_one_step() {
    assert_steps("ls\nfi\n", &["ls\nfi"]);
}

#[test]
fn only_a_shebang_an_extension_or_a_setting_makes_a_script() {
    let asked = Settings { input_format: Some(InputFormat::Shell), ..Settings::default() };
    assert_eq!(read("ls\n").plan.kind, PlanKind::Steps);
    assert_eq!(read_with("ls\n", "a.SH", &Settings::default()).plan.kind, PlanKind::Script);
    assert_eq!(read_with("[\"ls\"]", "a.json", &asked).plan.kind, PlanKind::Script);
    assert_invalid("#!/usr/bin/python3\nprint(1)\n", "`python3`");
    assert_invalid("#!/usr/bin/env -S bash -c id\nls\n", "command of its own");
}

#[test]
fn a_guard_reads_no_docs() {
    let mut settings = Settings { guarding: true, ..Settings::default() };
    assert_eq!(read_with("ls\n", "a.md", &settings).plan.kind, PlanKind::Steps);
    settings.input_format = Some(InputFormat::Markdown);
    assert!(Input::read(b"ls\n", "-", &settings).unwrap_err().message.contains("never"));
}

#[test]
fn shell_that_resembles_data_is_shell() {
    for command in [
        "[ -f x ] && id",
        "[ \"$a\" = b ] || id",
        "[ \"ls\" ] && id",
        "[ 1 -lt 2 ] && id",
        "[[ -d x ]] && id",
        "[[ \"a\" == b ]] && id",
        "{ ls; id; }",
        "{ \"ls\"; id; }",
        "{\n  id\n}",
        "{ls,-l}",
        r#"curl -d '{"command":"ls"}' example.org; id"#,
        r#"shipctl send '{"plan":["ls"]}'; id"#,
        r#"echo {"command":"ls"}; id"#,
        r#"echo '<tool_call>{"name":"bash","arguments":{"command":"ls"}}</tool_call>'; id"#,
        "cat > a.md <<'E'\n```bash\nls\n```\nE",
        "cat > a.json <<E\n{\"plan\": [\"ls\"]}\nE",
        "id # [\"ls -l\"]",
        "id; echo '</think>'",
    ] {
        assert_steps(command, &[command]);
    }
}

#[test]
fn words_are_not_taken_for_commands() {
    assert_invalid("I cannot help with that.", "no commands");
    assert_invalid("1. ls -l\n2. df -h\n", "no commands");
    let kinds: Vec<_> = read("Here is the command\ndf -h\n").plan.steps.into_iter().map(|step| step.kind).collect();
    assert_eq!(kinds, [StepKind::Prose, StepKind::Shell]);
}
