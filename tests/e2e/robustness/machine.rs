//! Hostile files on the machine: tasks, git's data, facts and a shell's state.

use serde_json::json;

use super::hostile::CORPUS;
use super::template::expand;
use crate::support::{PLANLINT, PLANLINT_SH, Scratch, Tree, feed};

/// The verdict on a command that may look at the machine. Nothing is run.
#[track_caller]
fn verdict(scratch: &Scratch, command: &str) -> String {
    let ran = scratch.run_limited(&[PLANLINT, "batch", "--local"], json!({"input": [command]}).to_string());
    assert_eq!(ran.code(), 0, "{command}: {}", ran.summary());
    ran.json()["verdict"].as_str().unwrap().to_owned()
}

fn repository() -> Scratch {
    Tree { files: [("src/a.js".to_owned(), "text\n".to_owned())].into(), git: true, ..Tree::default() }.make()
}

#[test]
fn harm_in_hostile_tasks_is_stopped() {
    for (name, [file, template, command]) in &CORPUS.tasks {
        let scratch = Scratch::without_shell();
        scratch.write(file, expand(template));
        let verdict = verdict(&scratch, command);
        assert!(matches!(&*verdict, "ask" | "deny" | "invalid"), "{name}: {verdict}");
    }
}

#[test]
fn a_commit_that_lists_a_trillion_files_is_not_unfolded() {
    let scratch = repository();
    let mut listing = scratch.git_reading("ls-tree HEAD", "") + "\n";
    let kept = listing.clone();
    for _ in 0..12 {
        let tree = scratch.git_reading("mktree", &listing);
        listing = (0..10).map(|number| format!("040000 tree {tree}\td{number}\n")).collect();
    }
    let commit =
        scratch.git_reading(&format!("commit-tree -m a {}", scratch.git_reading("mktree", listing + &kept)), "");
    scratch.write(".git/refs/heads/main", commit);
    assert_eq!(verdict(&scratch, "git reset --hard"), "allow");
    scratch.write("src/a.js", "staged");
    scratch.git("add src");
    assert_eq!(verdict(&scratch, "git reset --hard"), "ask");
}

#[test]
fn hostile_data_of_git_spares_nothing() {
    let huge = "«400000*100644 a§\0aaaaaaaaaaaaaaaaaaaa100644 b§\0aaaaaaaaaaaaaaaaaaaa»";
    let scratch = repository();
    let tree = scratch.git_reading("hash-object --literally -t tree -w --stdin", expand(huge));
    scratch.write(".git/refs/heads/main", scratch.git_reading(&format!("commit-tree -m a {tree}"), ""));
    assert_eq!(verdict(&scratch, "git reset --hard"), "ask");

    for (file, template) in [
        (".git/index", "DIRC\0\0\0\x04\x7f\x7f\x7f\x7f«4000000*\x7f»"),
        (".git/refs/heads/main", "ref: refs/heads/main\n"),
        (".git/refs/heads/main", "«4000000*a»"),
        (".git/commondir", "«100000*../»"),
    ] {
        let scratch = repository();
        scratch.write(file, expand(template));
        assert_eq!(verdict(&scratch, "git reset --hard"), "ask", "{file}");
    }
}

#[test]
fn a_hostile_list_of_ignored_files_is_answered() {
    for template in ["«12000**a*§*b*c*/**/d\n»", "«60000*{a,»", "«100000*[»", "«60000***/»x"] {
        let scratch = repository();
        scratch.write(".gitignore", expand(template));
        scratch.write("notes/only.txt", "text");
        crate::support::tick();
        assert_eq!(verdict(&scratch, "rm -rf notes"), "ask", "{template}");
    }
}

#[test]
fn hostile_facts_are_refused_by_name() {
    let scratch = Scratch::without_shell();
    for template in ["«1000000*[»", "{\"schema\": 1, \"programs\": [«500000*\"p§\",»", "«70*«1000000* »»"] {
        scratch.write("facts.json", expand(template));
        scratch.run_limited(&[PLANLINT, "--target", "facts.json", "-"], "ls").exits(2).says("facts.json");
    }
}

/// The commands only set and print values.
#[test]
fn a_shell_with_too_much_state_loses_some_and_says_so() {
    for (setter, reader) in [
        ("printf -v BIG %2000000s x", "echo ${#BIG}"),
        ("mapfile -t MANY < <(seq 150000)", "echo ${#MANY[@]}"),
        ("for n in 1 2 3 4 5 6 7 8 9; do printf -v V$n %100000s x; done", "echo ${#V9}"),
    ] {
        let scratch = Scratch::new();
        let run = |command| feed(scratch.limited(":", &[PLANLINT_SH, "-c", command]).env("PLANLINT_SESSION", "a"), "");
        run(setter).exits(0);
        run(reader).exits(126).says("cannot be kept");
    }
}
