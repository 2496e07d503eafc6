//! Reads the audit log, one record at a time.

pub mod again;
pub mod summary;

use std::collections::BTreeMap;
use std::io::{self, BufRead, ErrorKind};

use serde::Deserialize;

use super::audit::RecordedStep;
use crate::machine::files::append_line;
use crate::model::Executor;
use crate::report::printable;

const SCHEMA: u32 = 1;
/// How much of a command is shown in a line.
const SHOWN_CHARACTERS: usize = 100;

/// A record of this release or an earlier one, which has fewer keys.
#[derive(Deserialize)]
pub struct Entry {
    schema: u32,
    pub time: String,
    pub mode: String,
    pub verdict: String,
    pub session: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub directory: Option<String>,
    pub executor: Option<Executor>,
    pub approved: Option<bool>,
    pub approved_by: Option<String>,
    pub error: Option<String>,
    pub original: Vec<String>,
    pub findings: Vec<EntryFinding>,
    #[serde(default)]
    pub observed: bool,
    #[serde(default)]
    pub granted: bool,
    #[serde(default)]
    pub steps: Vec<RecordedStep>,
    #[serde(default)]
    pub target: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub target_sets: Vec<String>,
}

#[derive(Deserialize)]
pub struct EntryFinding {
    pub rule: String,
    pub severity: String,
    pub fixed: Option<String>,
}

impl Entry {
    /// The rules that fired, each once.
    pub fn rules(&self) -> Vec<&str> {
        let mut rules: Vec<&str> = self.findings.iter().map(|finding| finding.rule.as_str()).collect();
        rules.sort_unstable();
        rules.dedup();
        rules
    }

    /// Its commands on one line, or why there are none.
    pub fn excerpt(&self) -> String {
        let whole =
            if self.original.is_empty() { self.error.clone().unwrap_or_default() } else { self.original.join(" ; ") };
        let cut = whole.char_indices().nth(SHOWN_CHARACTERS).map(|(at, _)| format!("{}…", &whole[..at]));
        printable(&cut.unwrap_or(whole)).into_owned()
    }

    /// To the second.
    pub fn short_time(&self) -> String {
        printable(&self.time.chars().take(19).collect::<String>().replace('T', " ")).into_owned()
    }
}

/// Gives `take` each record with its line, or else the number of a line that is none and why.
pub fn read(
    mut log: impl BufRead,
    mut take: impl FnMut(Result<(Entry, &[u8]), (u64, String)>) -> io::Result<()>,
) -> io::Result<()> {
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        match append_line(&mut log, &mut line) {
            Ok(false) => break,
            Ok(true) if line.trim_ascii().is_empty() => {}
            Ok(true) => {
                take(parse(line.trim_ascii()).map(|entry| (entry, line.trim_ascii())).map_err(|why| (number, why)))?
            }
            Err(error) if error.kind() == ErrorKind::FileTooLarge => {
                log.skip_until(b'\n')?;
                take(Err((number, error.to_string())))?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

fn parse(line: &[u8]) -> Result<Entry, String> {
    match serde_json::from_slice::<Entry>(line) {
        Ok(entry) if entry.schema == SCHEMA => Ok(entry),
        Ok(entry) => Err(format!("it has schema {}, and this planlint reads {SCHEMA}", entry.schema)),
        Err(error) if error.is_eof() => Err("it is cut short".to_owned()),
        Err(_) => Err("it is not an audit record".to_owned()),
    }
}
