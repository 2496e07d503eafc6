//! The commands in `.pre-commit-hooks.yaml`, called as pre-commit calls them.

use crate::support::Scratch;

const MANIFEST: &str = include_str!("../../../.pre-commit-hooks.yaml");
const FILES: [(&str, &str); 4] = [
    ("sop.md", "```sh\napt-get install htop\n```\n"),
    ("package.json", r#"{"name": "app"}"#),
    ("compose.yaml", "services: {}\n"),
    ("broken.plan.json", r#"["ls", "#),
];

fn status(folder: &Scratch, id: &str, files: &[&str]) -> i32 {
    let (_, hook) = MANIFEST.split_once(&format!("- id: {id}\n")).unwrap();
    let entry = hook.lines().find_map(|line| line.strip_prefix("  entry: planlint ")).unwrap();
    let args: Vec<&str> = entry.split(' ').chain(files.iter().copied()).collect();
    folder.planlint(&args).status.code().unwrap()
}

#[test]
fn unrelated_data_is_skipped_and_a_broken_plan_is_not() {
    let folder = Scratch::with(&FILES);
    assert_eq!(status(&folder, "planlint", &["package.json", "compose.yaml"]), 0);
    assert_eq!(status(&folder, "planlint", &["broken.plan.json"]), 2);
}

#[test]
fn the_hooks_differ_in_their_reader_and_in_fixing() {
    let folder = Scratch::with(&FILES);
    assert_eq!(status(&folder, "planlint", &["sop.md"]), 1);
    assert_eq!(status(&folder, "planlint-human", &["sop.md"]), 0);
    assert_eq!(status(&folder, "planlint-fix", &["sop.md"]), 0);
    assert_eq!(folder.read("sop.md"), "```sh\napt-get install -y htop\n```\n");
}

#[test]
fn only_their_own_hook_fails_on_build_files() {
    let folder = Scratch::with(&[("Makefile", "all:\n\tcd app\n\tmake\n")]);
    assert_eq!(status(&folder, "planlint", &["Makefile"]), 0);
    assert_eq!(status(&folder, "planlint-build-files", &["Makefile"]), 1);
}
