//! Counts of decisions, and the rules that fire most.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Entry;
use crate::report::printable;

const VERDICTS: [&str; 5] = ["allow", "rewrite", "ask", "deny", "invalid"];
const SHOWN_RULES: usize = 10;
/// A log may come from anywhere, so what is kept of it is bounded.
const MOST_RULES: usize = 10_000;
const LONGEST_ID: usize = 200;

#[derive(Default, Serialize)]
pub struct Summary {
    schema: u32,
    decisions: u64,
    first: String,
    last: String,
    observed: u64,
    approved: u64,
    granted: u64,
    verdicts: BTreeMap<&'static str, u64>,
    /// The noisiest first, once it is finished.
    rules: Vec<RuleCount>,
    #[serde(skip)]
    by_rule: BTreeMap<String, RuleCount>,
}

#[derive(Default, Serialize)]
struct RuleCount {
    rule: String,
    decisions: u64,
    /// Those in which it asked or denied, and those of them that a person then approved.
    stopped: u64,
    approved: u64,
    example: String,
}

impl Summary {
    pub fn add(&mut self, entry: &Entry) {
        let (time, is_approved) = (entry.short_time(), entry.approved == Some(true));
        if self.decisions == 0 || time < self.first {
            self.first.clone_from(&time);
        }
        self.last = time.max(std::mem::take(&mut self.last));
        self.decisions += 1;
        self.observed += u64::from(entry.observed);
        self.approved += u64::from(is_approved);
        self.granted += u64::from(entry.granted);
        *self.verdicts.entry(VERDICTS.into_iter().find(|it| *it == entry.verdict).unwrap_or("invalid")).or_default() +=
            1;
        for rule in entry.rules().into_iter().filter(|rule| rule.len() <= LONGEST_ID) {
            if self.by_rule.len() < MOST_RULES || self.by_rule.contains_key(rule) {
                let count = self.by_rule.entry(rule.to_owned()).or_default();
                let stops =
                    entry.findings.iter().any(|it| it.rule == rule && it.severity != "warning" && it.fixed.is_none());
                count.decisions += 1;
                count.stopped += u64::from(stops);
                count.approved += u64::from(stops && is_approved);
                count.example = entry.excerpt();
            }
        }
    }

    pub fn finish(mut self) -> Self {
        let counts = std::mem::take(&mut self.by_rule).into_iter().map(|(rule, count)| RuleCount { rule, ..count });
        self.rules = counts.collect();
        self.rules.sort_by_key(|count| std::cmp::Reverse((count.decisions, count.stopped)));
        Self { schema: 1, ..self }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.decisions == 0 {
            return writeln!(out, "No decisions.");
        }
        write!(out, "Decisions: {}, from {} to {} UTC", self.decisions, self.first, self.last)?;
        for (count, what) in [(self.observed, "only observed"), (self.approved, "approved"), (self.granted, "granted")]
        {
            if count > 0 {
                write!(out, "; {count} {what}")?;
            }
        }
        let counts = VERDICTS.iter().filter_map(|verdict| Some(format!("{} {verdict}", self.verdicts.get(verdict)?)));
        writeln!(out, "\nVerdicts:  {}", counts.collect::<Vec<_>>().join(", "))?;
        let shown = &self.rules[..self.rules.len().min(SHOWN_RULES)];
        let Some(width) = shown.iter().map(|count| count.rule.len().max(4)).max() else { return Ok(()) };
        writeln!(out, "\n{:width$}  FIRED  STOPPED  APPROVED  LATEST", "RULE")?;
        shown.iter().try_for_each(|RuleCount { rule, decisions, stopped, approved, example }| {
            writeln!(out, "{:width$}  {decisions:5}  {stopped:7}  {approved:8}  {example}", printable(rule))
        })
    }
}
