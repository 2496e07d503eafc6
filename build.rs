//! Validates `rules/*.toml` and `rules/analyses/*.toml`, and compiles them into the tables that
//! `src/catalog/built_in.rs` embeds. The lists in `rules/lists` become constants.
#![allow(dead_code, reason = "the modules shared with the library hold more than compiling needs")]

#[path = "src/catalog"]
mod catalog {
    pub mod entry;
    mod lazy;
    pub mod names;
    mod pattern;
    pub mod source;
    pub mod table;
    mod vocabulary;
}

#[path = "src/model"]
mod model {
    mod condition;
    mod hours;
    mod risk;
    mod span;

    pub use condition::{Condition, Dimension};
    pub use risk::*;
    pub use span::Span;
}

#[path = "build/link.rs"]
mod link;

use std::collections::BTreeMap;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs, io};

use catalog::entry::{Entry, Program, Trigger};
use catalog::source::{Definitions, Origin};
use catalog::{names, table};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let mut definitions = Definitions::default();
    let mut valid = true;
    for path in toml_files(&["rules", "rules/analyses"])? {
        let text = fs::read_to_string(&path).map_err(|error| format!("{path}: {error}"))?;
        for mistake in definitions.add_file(&path, &text, Origin::BuiltIn) {
            let line = text.bytes().take(mistake.span.start).filter(|&byte| byte == b'\n').count() + 1;
            eprintln!("{path}:{line}: {}", mistake.message);
            valid = false;
        }
    }
    if !valid {
        return Ok(ExitCode::FAILURE);
    }

    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut hasher = DefaultHasher::new();
    for (name, records) in compile(definitions)? {
        records.hash(&mut hasher);
        fs::write(out.join(name), table::encode(&records))?;
    }
    let lists = lists()?;
    lists.hash(&mut hasher);
    fs::write(out.join("lists.rs"), lists)?;
    println!("cargo::rustc-env=PLANLINT_CATALOG_VERSION={:016x}", hasher.finish());
    link::arguments(&out)?.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
    Ok(ExitCode::SUCCESS)
}

fn toml_files(folders: &[&str]) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for folder in folders {
        for entry in fs::read_dir(folder)? {
            paths.push(format!("{folder}/{}", entry?.file_name().to_string_lossy()));
        }
    }
    paths.retain(|path| path.ends_with(".toml"));
    paths.sort();
    Ok(paths)
}

/// Rust source with a module for each file of `rules/lists`, and a constant for each of its lists or tables.
fn lists() -> Result<String, Box<dyn Error>> {
    fn literal(item: &toml::Value) -> Option<String> {
        if let Some(text) = item.as_str() {
            // `model::value::HOME`
            return Some(format!(
                "{:?}",
                text.strip_prefix("~/").map_or(text.into(), |rest| format!("\u{FDD1}/{rest}"))
            ));
        }
        Some(format!("&[{}]", item.as_array()?.iter().map(literal).collect::<Option<Vec<_>>>()?.join(", ")))
    }
    let mut source = String::new();
    for path in toml_files(&["rules/lists"])? {
        source += &format!("pub mod {} {{\n", path.trim_start_matches("rules/lists/").trim_end_matches(".toml"));
        for (name, list) in
            fs::read_to_string(&path)?.parse::<toml::Table>().map_err(|error| format!("{path}: {error}"))?
        {
            let item = if list.get(0).is_some_and(toml::Value::is_array) { "&[&str]" } else { "&str" };
            let items = literal(&list).ok_or_else(|| format!("{path}: `{name}` is not a list of strings"))?;
            source += &format!("pub const {}: &[{item}] = {items};\n", name.to_uppercase());
        }
        source += "}\n";
    }
    Ok(source)
}

type Records = Vec<Vec<u8>>;

fn compile(definitions: Definitions) -> postcard::Result<[(&'static str, Records); 7]> {
    let Definitions { programs, mut rules, .. } = definitions;
    rules.sort_by(|a, b| a.rule.id.cmp(&b.rule.id));

    let mut index = BTreeMap::new();
    let mut entries = Vec::new();
    let mut program_notes = Vec::new();
    for defined in programs {
        index.extend(defined.program.names().map(|name| (name.to_owned(), entries.len())));
        entries.push(Entry { program: defined.program, triggers: Vec::new() });
        program_notes.push(defined.notes);
    }
    for (rule, defined) in rules.iter().enumerate() {
        for (name, pattern) in &defined.patterns {
            let position = entry_named(&index, name).unwrap_or_else(|| {
                index.insert(name.clone(), entries.len());
                entries.push(Entry { program: Program::undescribed(name), triggers: Vec::new() });
                entries.len() - 1
            });
            let trigger = Trigger { rule, has_risk: defined.rule.risk.is_some(), pattern: pattern.clone() };
            if !entries[position].triggers.contains(&trigger) {
                entries[position].triggers.push(trigger);
            }
        }
    }

    let keys = |wildcards: bool| {
        let names = index.iter().filter(|(name, _)| name.contains('*') == wildcards);
        names.map(|(name, &entry)| table::key_record(name, entry)).collect()
    };
    Ok([
        ("names", keys(false)),
        ("wildcard-names", keys(true)),
        ("entries", serialize(entries.iter())?),
        ("program-notes", serialize(program_notes.iter())?),
        ("rule-ids", rules.iter().enumerate().map(|(at, defined)| table::key_record(&defined.rule.id, at)).collect()),
        ("rules", serialize(rules.iter().map(|defined| &defined.rule))?),
        ("rule-notes", serialize(rules.iter().map(|defined| &defined.notes))?),
    ])
}

fn entry_named(index: &BTreeMap<String, usize>, name: &str) -> Option<usize> {
    names::with_less_version(name).find_map(|name| {
        let by_wildcard = || index.iter().find(|(known, _)| names::matches(known, name)).map(|(_, entry)| entry);
        index.get(name).or_else(by_wildcard).copied()
    })
}

fn serialize<'a, T: serde::Serialize + 'a>(values: impl Iterator<Item = &'a T>) -> postcard::Result<Records> {
    values.map(postcard::to_allocvec).collect()
}
