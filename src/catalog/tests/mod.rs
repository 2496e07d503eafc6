mod examples;
mod loading;
mod reading;

use super::{Catalog, RuleFileError};
use crate::model::RuleFile;

fn file(text: &str) -> RuleFile {
    RuleFile { path: "ours.toml".into(), text: text.to_owned(), inside_settings: false, tighten_only: false }
}

fn load(text: &str) -> Result<Catalog, RuleFileError> {
    Catalog::with_files(&[file(text)])
}

/// The ids of the rules that match a command of space-separated words.
fn matching(catalog: &Catalog, command: &str) -> Vec<String> {
    let words: Vec<_> = command.split(' ').collect();
    catalog.read(words[0], &words[1..]).unwrap().matches.iter().map(|found| found.rule.id.clone()).collect()
}
