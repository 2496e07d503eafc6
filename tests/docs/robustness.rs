//! Damaged docs.

use std::fs;

use serde_json::Value;

use crate::{Folder, cases};

const INSERTS: [&str; 16] =
    ["é", "\n", "\t", "```", "`", "<", ">", "$ ", "# ", "\\", "'", "{{", "\r", "::", "..", "\u{a0}"];

#[test]
fn a_damaged_doc_is_checked_and_its_repair_settles() {
    let (folder, mut random) = (Folder::with(&[]), fastrand::Rng::with_seed(7));
    let mut names = Vec::new();
    for (name, case) in cases::all() {
        for copy in 0..12 {
            let mut doc: Vec<char> = case.doc.chars().collect();
            for _ in 0..3 {
                let at = random.usize(..doc.len());
                doc.splice(at..at + random.usize(..2), INSERTS[random.usize(..INSERTS.len())].chars());
            }
            names.push(format!("{copy}-{name}"));
            fs::write(folder.path(&names[names.len() - 1]), String::from_iter(doc)).unwrap();
        }
    }
    let printed = String::from_utf8(folder.run(&["--fix", "--format", "json", "."]).stdout).unwrap();
    assert_eq!(printed.lines().count(), names.len());
    for report in printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let doc = folder.read(report["path"].as_str().unwrap());
        assert!(report["error"].is_null() || doc.contains("planlint"), "{report}\n{doc}");
    }
    assert_eq!(String::from_utf8(folder.run(&["--diff", "."]).stdout).unwrap(), "");
}
