//! What `--format feedback` offers a model must itself be right.

use serde_json::json;

use crate::support::{PLANLINT, Scratch, feed};

fn feedback(step: &str) -> String {
    let ran = feed(
        &mut Scratch::new().command(PLANLINT, &["--format", "feedback", "-"]),
        json!([step, "vi notes"]).to_string(),
    );
    ran.exits(1).out
}

#[test]
fn an_offered_command_has_all_its_faults_repaired() {
    assert!(
        feedback("apt-get install jq && tail -f app.log")
            .contains("Send instead: `apt-get install -y jq && tail app.log`")
    );
    assert!(!feedback("apt-get install jq && vi app.conf").contains("Send instead"));
}

#[test]
fn nothing_is_said_twice() {
    for (step, words) in [
        ("git push --force origin main", "git push --force origin main"),
        ("apt-get install jq df", "apt-get install jq df"),
        ("apt-get install jq df", "Send instead"),
        ("eval \"$X\"", "What runs here"),
        ("echo {HOST} {PORT}; curl {HOST}:{PORT}", "Put the real value"),
    ] {
        let text = feedback(step);
        assert_eq!(text.matches(words).count(), 1, "{text}");
    }
}

#[test]
fn a_plan_that_waits_for_approval_is_not_to_be_sent_again() {
    let ran = Scratch::new().pipe("--format feedback -", r#"["apt-get install jq", "git push --force"]"#);
    assert!(!ran.exits(3).prints("Once approved, it runs as:").out.contains("Send these"));
}

#[test]
fn filter_says_why_its_output_is_empty() {
    let scratch = Scratch::new();
    scratch.pipe("filter", "git push --force\n").exits(3).says("the plan was not passed on");
    scratch.pipe("filter --stream", "ls\nvi notes\n").exits(1).says("the stream ends before this command");
    assert_eq!(scratch.pipe("filter", "ls\n").exits(0).err, "");
}

#[test]
fn a_refusal_marks_what_only_needs_approval() {
    let text = feedback("git push --force");
    let marked: Vec<&str> = text.lines().filter(|line| line.contains("(needs approval)")).collect();
    assert!(matches!(marked[..], [line] if line.contains("git push")), "{text}");
}
