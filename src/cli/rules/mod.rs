//! `planlint rules` and `planlint explain`: the catalogue, with the user's own entries, for people to read.

mod explain;
mod json;
mod reference;
pub mod test;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use serde::Serialize;

use super::{Failure, configure, print};
use crate::catalog::{Catalog, Rule, RuleNotes};
use crate::config::{Flags, Mode};
use crate::report::{Format, printable};

/// How alike a known name must be, from 0 to 1, to be offered in place of an unknown one.
const NEAR: f64 = 0.6;
const MAX_SUGGESTIONS: usize = 3;

pub fn list(flags: &Flags) -> Result<ExitCode, Failure> {
    let checker = configure(flags, Mode::Linting)?.checker()?;
    let catalog = checker.catalog();
    match flags.format.unwrap_or_default() {
        Format::Pretty | Format::Concise => print(table(catalog)),
        Format::Json => print(json::rules(&sorted_rules(catalog))?),
        Format::Markdown => print(reference::page(catalog)),
        _ => Err(Failure::Message("`rules` has the formats pretty, json and markdown".to_owned())),
    }
}

/// Exits 1 if an example fails, or if there is none.
pub fn run_tests(flags: &Flags) -> Result<ExitCode, Failure> {
    let test::Results { count, failures } = test::run(flags)?;
    let total = match (count, failures.len()) {
        (0, _) => "Your rules and settings have no examples.".to_owned(),
        (_, 0) => format!("{count} of {count} examples pass."),
        (_, failed) => format!("{failed} of {count} examples fail."),
    };
    print(failures.iter().chain([&total]).map(|line| format!("{line}\n")).collect::<String>())?;
    Ok(if count > 0 && failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn explain(name: &str, flags: &Flags) -> Result<ExitCode, Failure> {
    let checker = configure(flags, Mode::Linting)?.checker()?;
    print(explanation(checker.catalog(), name, flags.format.unwrap_or_default())?)
}

fn explanation(catalog: &Catalog, name: &str, format: Format) -> Result<Vec<u8>, Failure> {
    if !matches!(format, Format::Pretty | Format::Concise | Format::Json) {
        return Err(Failure::Message("`explain` has the formats pretty and json".to_owned()));
    }
    let rules = sorted_rules(catalog);
    if let Some((rule, notes)) = rules.iter().find(|(rule, _)| rule.id == name) {
        return Ok(if format == Format::Json { json::rule(rule, notes)? } else { explain::rule(rule, notes).into() });
    }
    let described = catalog.program(name);
    let Some((program, notes)) = catalog.programs().find(|(it, _)| described.is_some_and(|p| std::ptr::eq(*it, p)))
    else {
        return Err(Failure::Message(no_such_name(catalog, name)));
    };
    // By name, since built-in rules also apply to a description that the user has replaced.
    let is_this = |named: &String| catalog.program(named).is_some_and(|other| other.name == program.name);
    let ids: Vec<&str> =
        rules.iter().filter(|(_, notes)| notes.programs.iter().any(is_this)).map(|(rule, _)| &*rule.id).collect();
    Ok(match format {
        Format::Json => json::program(program, &notes, &ids)?,
        _ => explain::program(program, &notes, &ids).into(),
    })
}

fn no_such_name(catalog: &Catalog, name: &str) -> String {
    let programs = catalog.programs().flat_map(|(program, _)| program.names());
    let likeness = |known: &str| {
        let is_part = name.len() > 3 && known.contains(name);
        strsim::normalized_damerau_levenshtein(name, known) + if is_part { NEAR } else { 0.0 }
    };
    let mut near: Vec<_> = catalog.rule_ids().chain(programs).map(|known| (likeness(known), known)).collect();
    near.retain(|(likeness, _)| *likeness >= NEAR);
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    let near: Vec<_> = near.iter().take(MAX_SUGGESTIONS).map(|(_, known)| format!("`{known}`")).collect();
    match near.as_slice() {
        [] => format!("there is no rule or program `{name}`; `planlint rules` lists the rules"),
        _ => format!("there is no rule or program `{name}`; did you mean {}?", near.join(" or ")),
    }
}

fn sorted_rules(catalog: &Catalog) -> Vec<(&Rule, RuleNotes)> {
    let mut rules: Vec<_> = catalog.rules().collect();
    rules.sort_by(|a, b| a.0.id.cmp(&b.0.id));
    rules
}

fn table(catalog: &Catalog) -> String {
    let heading = ["RULE", "KIND", "FIX", "WHY"].map(str::to_owned);
    let row = |(rule, _): (&Rule, RuleNotes)| {
        let fix = rule.fix.as_ref().map(|fix| word(&fix.kind));
        [rule.id.clone(), kind(rule), fix.unwrap_or_default(), printable(first_sentence(&rule.why)).into_owned()]
    };
    let rows: Vec<_> = std::iter::once(heading).chain(sorted_rules(catalog).into_iter().map(row)).collect();
    let [ids, kinds, fixes] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let lines = rows.iter().map(|[id, kind, fix, why]| format!("{id:ids$}  {kind:kinds$}  {fix:fixes$}  {why}\n"));
    let (rules, programs) = (rows.len() - 1, catalog.programs().count());
    let footer = format!("\n{rules} rules and {programs} programs. `planlint explain NAME` shows one in full.\n");
    lines.chain([footer]).collect()
}

fn first_sentence(text: &str) -> &str {
    text.split_inclusive(". ").next().unwrap_or(text).trim_end()
}

/// What a rule is about, in a word or two: `high risk`, `waits: pager`, `warning`.
fn kind(rule: &Rule) -> String {
    match (rule.risk, rule.waits, rule.severity) {
        (Some(risk), ..) => format!("{} risk", word(&risk)),
        (None, Some(waits), _) => format!("waits: {}", word(&waits)),
        (None, None, Some(severity)) => word(&severity),
        (None, None, None) => "varies".to_owned(),
    }
}

/// One of the rule format's fixed words, as it is written there.
fn word(value: &impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

fn words<T: Serialize>(values: &[T]) -> String {
    values.iter().map(word).collect::<Vec<_>>().join(", ")
}
