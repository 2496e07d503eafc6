//! The figures in `docs/parser.md`. The commands are only parsed, by us and by `bash -n`; none is run.

use super::shell::bash_accepts;
use super::*;
use crate::syntax::second_reader::{SecondReading, second_reading};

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

/// Fails if tree-sitter reads one of `texts` differently, or declines more than a fifth of them.
fn assert_second_reader_agrees(texts: impl Iterator<Item = String>) {
    let (mut agreed, mut declined, mut disputed) = (0, 0, Vec::new());
    for text in texts {
        match parse(&text).map(|script| second_reading(&text, &script)) {
            Ok(SecondReading::Agrees) => agreed += 1,
            Ok(SecondReading::Declines) => declined += 1,
            Ok(SecondReading::Disagrees) => disputed.push(text),
            Err(_) => {}
        }
    }
    println!("{agreed} agreed, {declined} declined, {} disputed", disputed.len());
    assert!(disputed.is_empty(), "{disputed:#?}");
    assert!(agreed > 4 * declined);
}

#[test]
fn tree_sitter_reads_the_corpus_as_we_do() {
    let golden = include_str!("../../../corpus/golden.txt").lines();
    let plans = golden.filter_map(|line| {
        serde_json::from_str::<Vec<String>>(line.split_once("] => ").map(|(plan, _)| &line[..=plan.len()])?).ok()
    });
    assert_second_reader_agrees(plans.flatten());
}

#[test]
#[ignore = "needs a file of commands"]
fn agreement_with_tree_sitter() {
    assert_second_reader_agrees(corpus().into_iter());
}
