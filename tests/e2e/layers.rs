//! Each layer imports only those before it, and `docs/architecture.md` lists them in that order.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::PROJECT;

const LAYERS: [&str; 20] = [
    "model", "syntax", "catalog", "embedded", "packages", "input", "interp", "intent", "checks", "policy", "repair",
    "verify", "engine", "machine", "report", "replay", "config", "proxy", "cli", "fuzzing",
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|it| it == "rs"))
        .collect()
}

/// The top-level modules that `code` names, where its file lies `depth` modules below the crate's root.
fn imports(code: &str, depth: usize) -> Vec<String> {
    let path = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(\{{[^;]*|\w+)")).unwrap();
    let names = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    let found = path
        .captures_iter(code)
        .flat_map(|path| names.captures_iter(&path[1]).map(|name| name[1].to_owned()).collect::<Vec<_>>());
    // What the root exports is the engine's.
    found.map(|name| if name == "Checker" { "engine".to_owned() } else { name }).collect()
}

#[test]
fn no_layer_imports_a_later_one() {
    let (source, mut faults) = (Path::new(PROJECT).join("src"), Vec::new());
    for (index, layer) in LAYERS.iter().enumerate() {
        for file in sources(&source.join(layer)) {
            let name = file.strip_prefix(&source).unwrap();
            let depth = name.components().count() - usize::from(name.ends_with("mod.rs"));
            let upward = imports(&fs::read_to_string(&file).unwrap(), depth)
                .into_iter()
                .filter(|name| LAYERS[index + 1..].contains(&name.as_str()));
            faults.extend(upward.map(|other| format!("{} imports {other}", name.display())));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_to_write_an_import_is_seen() {
    let code = "use crate::{cli::run, repair}; use super::super::proxy::Guard; fn f() { crate::Checker::new(); super::near(); }";
    assert_eq!(imports(code, 2), ["cli", "repair", "proxy", "engine"]);
}

#[test]
fn every_module_is_a_layer_and_is_described() {
    let modules =
        fs::read_dir(format!("{PROJECT}/src")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let others: Vec<_> = modules
        .filter(|name| !LAYERS.contains(&name.as_str()) && !["bin", "lib.rs"].contains(&name.as_str()))
        .collect();
    assert!(others.is_empty(), "{others:?}");
    let doc = fs::read_to_string(format!("{PROJECT}/docs/architecture.md")).unwrap();
    let rows = Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap();
    assert_eq!(rows.captures_iter(&doc).map(|row| row[1].to_owned()).collect::<Vec<_>>(), LAYERS);
}

#[test]
fn the_engine_and_the_policy_name_no_rule() {
    let reference = fs::read_to_string(format!("{PROJECT}/docs/rules.md")).unwrap();
    let quoted = Regex::new(r#""([a-z]+(?:-[a-z]+)+)""#).unwrap();
    assert!(reference.contains("`lost-directory`"));
    for file in ["engine", "policy"]
        .iter()
        .flat_map(|layer| sources(&Path::new(PROJECT).join("src").join(layer)))
        .filter(|file| !file.ends_with("tests.rs"))
    {
        let code = fs::read_to_string(&file).unwrap();
        let named =
            quoted.captures_iter(&code).map(|id| id[1].to_owned()).find(|id| reference.contains(&format!("`{id}`")));
        assert_eq!(named, None, "{}", file.display());
    }
}
