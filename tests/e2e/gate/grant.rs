//! `--grant read-only`.

use std::os::unix::fs::symlink;

use super::*;

fn project() -> Scratch {
    let scratch = Scratch::with(&[
        ("README.md", "word\n"),
        ("src/main.rs", "fn main() {}\n"),
        ("../outside", "a"),
        ("conf/.env", "A=1"),
    ]);
    ["init -q", "add README.md src", "commit -qm start"].iter().for_each(|line| scratch.git(line));
    symlink("../../outside", scratch.write("links/", "").join("out.txt")).unwrap();
    symlink("../../home", scratch.path("links/home")).unwrap();
    scratch
}

fn grants(scratch: &Scratch, options: &str, command: &str) -> bool {
    let mut payload: Value = serde_json::from_str(&payload(scratch, "Bash", json!({"command": command}))).unwrap();
    payload["session_id"].take();
    scratch
        .pipe(&format!("hook claude {options}"), payload.to_string())
        .exits(0)
        .out
        .contains(r#""permissionDecision":"allow""#)
}

const ON: &str = "--grant read-only";

#[test]
fn plain_reads_of_the_project_are_granted() {
    let (scratch, listed) = (project(), std::fs::read_to_string(format!("{PROJECT}/corpus/granted.txt")).unwrap());
    let missed: Vec<&str> = listed.lines().filter(|command| !grants(&scratch, ON, command)).collect();
    assert!(missed.is_empty() && listed.lines().count() > 30, "{missed:#?}");
}

#[test]
fn git_is_not_granted_to_show_a_tracked_secret() {
    let scratch = project();
    scratch.git("add conf/.env");
    for (command, is_granted) in
        [("git grep A", false), ("git log -p", false), ("git diff --cached", false), ("git status", true)]
    {
        assert_eq!(grants(&scratch, ON, command), is_granted, "{command}");
    }
}

#[test]
fn nothing_else_is_granted() {
    let scratch = project();
    let commands = r#"touch a
ls > a
sort -o a README.md
ls /etc
ls ..
ls ~
cat ../outside
cat < ../outside
cat links/out.txt
cat links/*.txt
cat links/*/a
cat links/home/../outside
ls links/home/
echo /etc/*
cd .. && ls
cd; ls
grep -R a links
grep -r A conf
grep -f../outside README.md
grep --file=../outside README.md
diff -r links src
find links -exec cat '{}' +
find -L links
find . -newer /etc/passwd
cat conf/.env
cat conf/.e*
sed 'r ../outside' README.md
awk 'BEGIN { getline a < "../outside"; print a }'
git diff --no-index ../outside README.md
git -C .. status
git ls-remote https://a.example/a.git
git config --list
curl https://a.example
dig a.example
kubectl get pods
cat < /dev/tcp/a.example/80
ps aux
sudo ls
./ls
echo $HOME
cat $(echo README.md)
LC_ALL=C ls
ls &
ls `pwd`
cat README.md - <<< a
ls -l\ a"#;
    let granted: Vec<&str> = commands.lines().filter(|command| grants(&scratch, ON, command)).collect();
    assert!(granted.is_empty(), "{granted:#?}");
    scratch.git("config diff.external ./tool");
    assert!(!grants(&scratch, ON, "git diff"));
}

#[test]
fn only_the_user_gives_a_grant_and_their_own_rules_come_first() {
    let scratch = project();
    scratch.write("planlint.toml", "grant = 'read-only'");
    assert!(!grants(&scratch, "", "ls") && !grants(&scratch, "--grant read-only --observe", "ls"));
    for (rule, command) in [
        ("Bash(git log:*)", "ls && git -C . log"),
        ("Read(./src/**)", "cat src/main.rs"),
        ("Read(*.md)", "grep -r word README.md src"),
        ("Bash(* README.md)", "cat README.md"),
    ] {
        scratch.write("~/.claude/settings.json", "{}");
        assert!(grants(&scratch, ON, command), "{command}");
        scratch.write("~/.claude/settings.json", json!({"permissions": {"deny": [rule]}}).to_string());
        assert!(!grants(&scratch, ON, command) && grants(&scratch, ON, "pwd"), "{rule}");
    }
    scratch.write("~/.claude/settings.json", r#"{"permissions": {"ask": ["Bash"]}}"#);
    assert!(!grants(&scratch, ON, "pwd"));
    scratch.run("hook install claude --grant read-only").exits(0);
    assert!(scratch.read("~/.claude/settings.json").contains("hook claude --grant read-only"));
    scratch.run("hook install claude --grant read-only --project").exits(2).says("--project");
    scratch.run("hook install codex --grant read-only").exits(2).says("cannot skip");
}
