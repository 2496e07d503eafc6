//! What the hook makes of a real working tree as it changes. No command under test is run.

use std::fs;

use serde_json::Value;

use crate::support::{Scratch, Tree, tick};

fn tree(names: &[&str], git: bool) -> Scratch {
    Tree { files: names.iter().map(|name| ((*name).to_owned(), "text\n".to_owned())).collect(), git, ..Tree::default() }
        .make()
}

#[track_caller]
fn expect(scratch: &Scratch, verdict: &str, commands: &[&str]) {
    for command in commands {
        let answer = scratch.ask_hook(command, &[]);
        assert_eq!(answer.verdict, verdict, "{answer:?}");
    }
}

#[test]
fn the_examples_that_need_files_fire_and_stay_quiet() {
    let rules = Scratch::new().run("rules --format json").json();
    let texts = |list: &Value| serde_json::from_value::<Vec<String>>(list.clone()).unwrap();
    let mut checked = 0;
    for rule in rules["rules"].as_array().unwrap().iter().filter(|rule| rule["with"]["files"][0].is_string()) {
        let (files, id) = (texts(&rule["with"]["files"]), format!("[{}]", rule["id"].as_str().unwrap()));
        for (key, should_fire) in [("fires", true), ("quiet", false)] {
            for steps in rule[key].as_array().unwrap() {
                let scratch = tree(&files.iter().map(String::as_str).collect::<Vec<_>>(), false);
                let answer = scratch.ask_hook(&texts(steps).join("\n"), &[]);
                assert_eq!(answer.words.contains(&id), should_fire, "{answer:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

#[test]
fn what_any_tool_made_during_the_conversation_may_go() {
    let scratch = tree(&["notes.txt"], false);
    expect(&scratch, "allow", &["ls"]);
    tick();
    scratch.write("draft/a.csv", "1\n");
    expect(
        &scratch,
        "allow",
        &["rm -rf draft", "rm draft/*.csv", "echo 2 > draft/a.csv", "find draft -type f -delete"],
    );
    fs::rename(scratch.path("notes.txt"), scratch.path("draft/notes.txt")).unwrap();
    expect(&scratch, "ask", &["rm -rf draft", "rm draft/notes.txt", "find . -name '*.txt' -delete"]);
}

#[test]
fn the_conversation_is_as_old_as_its_transcript() {
    let scratch = tree(&["notes.txt"], false);
    scratch.write("~/transcript", "");
    scratch.write("try.py", "print(1)\n");
    tick();
    expect(&scratch, "allow", &["rm try.py"]);
    expect(&scratch, "ask", &["rm notes.txt"]);
}

#[test]
fn the_question_says_what_is_at_stake() {
    let scratch = tree(&["src/a.js", "src/b.js", "src/c.js"], true);
    scratch.write("src/a.js", "x".repeat(2090));
    scratch.write("src/plan.md", "idea\n");
    tick();
    let words = scratch.ask_hook("rm -rf src", &[]).words;
    assert!(words.contains("At stake: 4 files, 1 with uncommitted changes, 1 with no other copy, 2.1 kB"), "{words}");
    let words = scratch.ask_hook("rm -rf {CWD}", &[]).words;
    assert!(words.contains("and the history of a repository"), "{words}");
}

#[test]
fn staged_work_survives_a_deletion_but_not_a_reset() {
    let scratch = tree(&["src/a.js", "b.js"], true);
    scratch.git("gc -q");
    expect(&scratch, "allow", &["git reset --hard"]);
    scratch.write("src/a.js", "work\n");
    scratch.git("add -A");
    expect(&scratch, "allow", &["rm -rf src", "git restore src", "git checkout HEAD -- b.js"]);
    expect(&scratch, "ask", &["git reset --hard", "git checkout HEAD -- src", "git restore -SW src", "git rm -rf src"]);
}

#[test]
fn content_decides_where_size_and_time_do_not() {
    let scratch = tree(&["same.js", "other.js"], true);
    let time = fs::metadata(scratch.path("other.js")).unwrap().modified().unwrap();
    scratch.write("same.js", "text\n");
    fs::File::open(scratch.write("other.js", "work\n")).unwrap().set_modified(time).unwrap();
    expect(&scratch, "allow", &["git checkout -- same.js"]);
    expect(&scratch, "ask", &["git checkout -- other.js", "rm other.js"]);
}

#[test]
fn a_linked_working_tree_is_read_too() {
    let scratch = tree(&["src/a.js"], true);
    scratch.git("worktree add -q fix");
    expect(&scratch, "allow", &["git -C fix reset --hard", "rm -rf fix/src"]);
    scratch.write("fix/src/a.js", "work\n");
    expect(&scratch, "ask", &["git -C fix reset --hard", "rm -rf fix/src"]);
}

#[test]
fn a_damaged_repository_spares_nothing() {
    for (file, content) in [(".git/index", "DIRC\0\0\0\x02\x7f\x7f\x7f\x7f"), (".git/index", ""), (".git/HEAD", "x")] {
        let scratch = tree(&["src/a.js"], true);
        scratch.write(file, content);
        expect(&scratch, "ask", &["git reset --hard"]);
    }
}

#[test]
fn a_file_of_tasks_that_cannot_be_read_asks_and_names_the_cause() {
    for (content, cause) in [("{\"scripts\": {,}}".to_owned(), "not valid JSON"), (" ".repeat(300_000), "over 256 KiB")]
    {
        let scratch = tree(&[], false);
        scratch.write("package.json", content);
        let answer = scratch.ask_hook("npm run clean", &[]);
        assert!(answer.words.contains(cause), "{}", answer.words);
    }
}

#[test]
fn a_script_is_read_up_to_the_limit_and_asks_past_it() {
    let scratch = tree(&[], false);
    let comments = |bytes: usize| "# A comment.\n".repeat(bytes / 13);
    scratch.write("fine.sh", comments(250_000) + "ls\n");
    scratch.write("hiding.sh", comments(250_000) + "rm -rf /srv/data\n");
    scratch.write("long.sh", comments(270_000) + "ls\n");
    scratch.write("Makefile", comments(270_000) + "all:\n\tls\n");
    scratch
        .write("busy.sh", (0..24).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1)).collect::<String>() + "f0\n");
    scratch.write("configure", comments(270_000));
    expect(&scratch, "allow", &["sh fine.sh", "sh configure"]);
    expect(&scratch, "ask", &["sh hiding.sh", "sh long.sh", "make"]);
    // A hook would give up after 5 seconds, which a debug build on a busy machine can take.
    let report = scratch.pipe("batch --local", r#"{"input": ["sh busy.sh"]}"#).json();
    assert_eq!((&report["verdict"], &report["findings"][0]["rule"]), (&"ask".into(), &"unverifiable".into()));
}
