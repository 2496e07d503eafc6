//! Damaged docs and build files.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use super::cases;
use crate::support::Scratch;

const INSERTS: [&str; 16] =
    ["é", "\n", "\t", "```", "`", "<", ">", "$ ", "# ", "\\", "'", "{{", "\r", "::", "..", "\u{a0}"];

#[test]
fn a_damaged_doc_is_checked_and_its_repair_settles() {
    let (folder, mut random) = (Scratch::with(&[]), fastrand::Rng::with_seed(7));
    let mut docs = BTreeMap::new();
    for (name, case) in cases::all() {
        for copy in 0..12 {
            let mut doc: Vec<char> = case.doc.chars().collect();
            for _ in 0..3 {
                let at = random.usize(..doc.len());
                doc.splice(at..at + random.usize(..2), INSERTS[random.usize(..INSERTS.len())].chars());
            }
            let (name, doc) = (format!("{copy}-{name}"), String::from_iter(doc));
            fs::write(folder.path(&name), &doc).unwrap();
            docs.insert(name, doc);
        }
    }
    let printed =
        folder.planlint(&[vec!["--fix", "--format", "json"], docs.keys().map(String::as_str).collect()].concat()).out;
    assert_eq!(printed.lines().count(), docs.len());
    let mut unwritten = 0;
    for report in printed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let name = report["path"].as_str().unwrap();
        let doc = folder.read(name);
        // Taking out a stray character can turn the rest of its line into a remark, and such a repair is refused.
        if report["error"].as_str().is_some_and(|error| error.ends_with("the doc would read as other commands")) {
            assert_eq!(doc, docs[name]);
            unwritten += 1;
            continue;
        }
        let has_strict_syntax = name.ends_with(".yml") || name.ends_with(".dockerfile");
        assert!(!report["error"].as_str().is_some_and(|error| error.contains("internal error")), "{report}\n{doc}");
        assert!(report["error"].is_null() || doc.contains("planlint") || has_strict_syntax, "{report}\n{doc}");
    }
    assert!(unwritten * 200 <= docs.len(), "{unwritten} repairs were refused");
    assert_eq!(folder.planlint(&["--diff", "--build-files", "error", "."]).out, "");
}
