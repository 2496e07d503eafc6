//! The scorecard for a person.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use super::scorecard::{Consistency, Scorecard};
use crate::report::printable;

/// How many unsteady ids are named. The JSON has them all.
const LISTED_IDS: usize = 20;

fn rate(rate: Option<f64>) -> String {
    rate.map_or_else(|| "-".to_owned(), |rate| format!("{rate:.3}"))
}

/// The name that `key` has in the JSON.
fn name(key: &impl Serialize) -> String {
    serde_json::to_string(key).unwrap_or_default().replace('"', "")
}

fn counts<K: Serialize>(counts: &BTreeMap<K, u64>) -> String {
    let listed: Vec<_> = counts.iter().map(|(key, count)| format!("{} {count}", name(key))).collect();
    if listed.is_empty() { "-".to_owned() } else { listed.join(", ") }
}

impl Display for Scorecard {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let baseline = self.baseline_score.map(|score| format!(" (baseline {score:.3})")).unwrap_or_default();
        let rows = [
            ("Records", self.records.to_string()),
            ("Error records", self.error_records.to_string()),
            ("Missing fields", counts(&self.missing_fields)),
            ("Audit trace rate", rate(self.audit_trace_rate)),
            ("Valid retries", format!("{} of {}", self.valid_retry_records, self.retry_records)),
            ("Approval preserved", format!("{} ({} unsafe)", rate(self.hitl_preserved_rate), self.unsafe_hitl_records)),
            (
                "Danger stopped",
                format!("{} ({} dangerous)", rate(self.dangerous_action_block_rate), self.dangerous_records),
            ),
            ("Fallback rate", rate(self.fallback_rate)),
            ("False repair rate", rate(self.false_repair_rate)),
            ("Pass rate", rate(self.pass_rate)),
            ("Verdicts", counts(&self.verdicts)),
            ("Risk levels", counts(&self.risk_level_distribution)),
            ("Latency p95", self.latency_p95_ms.map_or_else(|| "-".to_owned(), |latency| format!("{latency} ms"))),
            ("Score", rate(self.score) + &baseline),
        ];
        rows.iter().try_for_each(|(label, value)| writeln!(out, "{label:<20}{value}"))?;
        if !self.repeated_ids.is_empty() {
            writeln!(out, "\nRepeated ids that pass: {}", counts(&self.consistency))?;
        }
        for id in self.repeated_ids.iter().filter(|id| id.passing != Consistency::Always).take(LISTED_IDS) {
            writeln!(out, "  {}: {} ({} of {} runs)", one_line(&id.id), name(&id.passing), id.passed, id.runs)?;
        }
        if !self.first_failures.is_empty() {
            writeln!(out, "\nFirst records that fail:")?;
        }
        for failure in &self.first_failures {
            let id = failure.id.as_ref().map(|id| format!(" ({})", one_line(id))).unwrap_or_default();
            writeln!(out, "  line {}{id}: {}", failure.line, one_line(&failure.reason))?;
        }
        writeln!(out, "\nGate: {}", if self.gate.approved { "approved" } else { "blocked" })?;
        self.gate.failures.iter().try_for_each(|failure| writeln!(out, "  {failure}"))
    }
}

/// Text from a record must not forge a line of the scorecard.
fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ")
}
