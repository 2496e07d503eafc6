//! The figures in `docs/parser.md`. The commands are only parsed, by us and by `bash -n`; none is run.

use super::shell::bash_accepts;
use super::*;

/// The file that `PLANLINT_COMMANDS` names holds one JSON string a line.
fn corpus() -> Vec<String> {
    let path = std::env::var("PLANLINT_COMMANDS").expect("PLANLINT_COMMANDS must name a file of commands");
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
#[ignore = "needs a file of commands"]
fn agreement_with_bash() {
    let (mut valid, mut invalid, mut unread, mut wrongly_accepted) = (0, 0, 0, 0);
    for text in corpus() {
        let accepted = bash_accepts(&text);
        *(if accepted { &mut valid } else { &mut invalid }) += 1;
        match parse(&text) {
            Err(error) if accepted => {
                unread += 1;
                println!("unread: {text:?}: {:?}: {}", error.kind, error.message);
            }
            Ok(_) if !accepted => {
                wrongly_accepted += 1;
                println!("wrongly accepted: {text:?}");
            }
            _ => {}
        }
    }
    println!("{valid} valid, of which {unread} unread; {invalid} invalid, of which {wrongly_accepted} accepted");
    assert_eq!(wrongly_accepted, 0);
    assert!(unread * 1000 <= valid, "more than 0.1% of valid commands were not read");
}
