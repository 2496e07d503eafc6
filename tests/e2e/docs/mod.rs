//! Docs, end to end. Nothing here runs a checked command.

mod cases;
mod hooks;
mod robustness;

use serde_json::Value;

use crate::support::Scratch;

#[test]
fn a_doc_without_commands_says_so() {
    let run = Scratch::with(&[("a.md", "# Title\n\nOnly words.\n")]).planlint(&["a.md"]);
    let printed = run.out + &run.err;
    assert!(printed.contains("Checked 0 commands in 1 file: no commands were found."), "{printed}");
}

#[test]
fn a_path_can_be_marked_as_for_people() {
    let doc = "```sh\nvim /etc/hosts\n```\n";
    let settings = "[[override]]\npaths = [\"people.md\"]\nexecutor = \"human\"\n";
    let folder = Scratch::with(&[("people.md", doc), ("agents.md", doc), ("planlint.toml", settings)]);
    assert_eq!(folder.report(&["people.md"])["verdict"], "allow");
    assert_eq!(folder.report(&["agents.md"])["verdict"], "deny");
}

#[test]
fn bad_front_matter_is_an_error_with_its_place() {
    let report = Scratch::with(&[("a.md", "---\nplanlint:\n  executor: robot\n---\n")]).report(&["a.md"]);
    assert_eq!(report["verdict"], "invalid");
    assert!(report["error"].as_str().unwrap().starts_with("line 3, column 13: `robot` is not an executor"), "{report}");
}

#[test]
fn lone_carriage_returns_do_not_look_clean() {
    let report = Scratch::with(&[("a.md", "```sh\rvim x\r```\r")]).report(&["a.md"]);
    assert!(report["error"].as_str().unwrap().contains("carriage return"), "{report}");
}

#[test]
fn long_here_documents_end_at_their_last_line() {
    let body = "listen 80; # one line of a long file\n".repeat(2000);
    let doc = format!("```sh\ncat > a.conf <<'END'\n{body}END\nls -l\n```\n\n").repeat(5);
    let report = Scratch::with(&[("a.md", &doc)]).report(&["a.md"]);
    let commands: Vec<&Value> = report["steps"].as_array().unwrap().iter().map(|step| &step["command"]).collect();
    assert!(commands.len() == 10 && commands.iter().skip(1).step_by(2).all(|command| *command == "ls -l"));
}

#[test]
fn a_doc_of_commands_that_never_end_is_past_a_limit() {
    let doc = format!("```sh\n{}```\n", format!("a '{}' &&\n", "a".repeat(200)).repeat(1000));
    let report = Scratch::with(&[("a.md", &doc)]).report(&["a.md"]);
    assert!(report["error"].as_str().unwrap().contains("past a limit"), "{report}");
}

#[test]
fn only_a_doc_can_suppress_a_rule() {
    let text = "```sh\nvim x  # planlint: disable-line interactive-editor\n```\n";
    let folder = Scratch::with(&[("a.md", text), ("reply", text)]);
    assert_eq!(folder.report(&["a.md"])["verdict"], "allow");
    assert_eq!(folder.report(&["reply"])["verdict"], "deny");
}
