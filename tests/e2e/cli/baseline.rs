use super::*;

const OLD: &str = "```sh\nvim notes\n```\n";

fn adopted() -> Scratch {
    let project = Scratch::with(&[("docs/a.md", OLD)]);
    assert_eq!(project.run(".").code(), 1);
    assert_eq!(project.run(". --write-baseline known.json").code(), 0);
    project
}

#[test]
fn a_known_finding_passes_wherever_it_moves() {
    let project = adopted();
    project.write("docs/a.md", format!("# Title\n\n```sh\nls\n```\n\n{OLD}"));
    let run = project.run(". --baseline known.json");
    assert!(run.code() == 0 && run.out.contains("Left out 1 finding"), "{run:?}");
    project.write("planlint.toml", "baseline = 'known.json'");
    assert_eq!(feed(project.prepare("./a.md").current_dir(project.path("docs")), "").code(), 0);
}

#[test]
fn a_repeat_another_command_and_another_file_are_new() {
    for (name, text) in [("docs/a.md", OLD.repeat(2)), ("docs/a.md", OLD.replace("notes", "x")), ("b.md", OLD.into())] {
        let project = adopted();
        project.write(name, text);
        let run = project.run(". --baseline known.json --format concise");
        assert_eq!((run.code(), run.out.lines().count()), (1, 1), "{run:?}");
    }
}

#[test]
fn a_guard_uses_no_baseline() {
    let project = Scratch::with(&[("team.toml", "baseline = 'known.json'")]);
    project.pipe("--write-baseline known.json", RISKY);
    assert_eq!(project.pipe("--config team.toml", RISKY).code(), 0);
    assert_eq!(project.pipe("--config team.toml filter", RISKY).code(), 3);
}

#[test]
fn a_missing_or_newer_baseline_is_an_error() {
    let project = Scratch::with(&[("newer.json", r#"{"version": 2, "more": 1}"#)]);
    assert_eq!(project.pipe("--baseline gone.json", ALLOWED).code(), 2);
    assert!(project.pipe("--baseline newer.json", ALLOWED).err.contains("version 1 only"));
}
