//! The report, which is also the JSON format.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Effect, FixKind, Risk, Severity, Span};

/// The `schema` of the JSON report.
pub const SCHEMA: u32 = 1;

/// What may be done with a plan, from the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Runs as written.
    Allow,
    /// Had errors, all repaired.
    Rewrite,
    /// Needs a person's approval.
    Ask,
    /// An error remains.
    Deny,
    /// Unreadable, or past a limit.
    Invalid,
}

/// The result of checking one input. It serializes to the JSON report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub schema: u32,
    pub path: String,
    pub verdict: Verdict,
    pub risk_level: Risk,
    pub requires_human_approval: bool,
    pub blocked_by_policy: bool,
    /// The shell to run, in order. Empty on `Deny` and `Invalid`.
    pub commands: Vec<String>,
    /// For each command, the steps that it came from.
    pub origins: Vec<Vec<usize>>,
    pub steps: Vec<StepReport>,
    pub findings: Vec<FindingReport>,
    /// Why the input is `Invalid`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) grounds: super::Grounds,
}

/// One step of the input, as it was written.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    pub index: usize,
    pub command: String,
    pub verdict: Verdict,
    pub risk_level: Risk,
    pub calls: Vec<CallReport>,
}

/// One program or builtin that a step starts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallReport {
    /// A word whose value is unknown keeps its source text.
    pub argv: Vec<String>,
    /// Whether the catalogue describes the program.
    pub known: bool,
    pub effects: Vec<Effect>,
    /// Where it lands, by keys such as `host` and `kube-context`. `…` stands for what is not known.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub target: BTreeMap<String, Vec<String>>,
}

/// One thing that a rule found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FindingReport {
    pub rule: String,
    pub severity: Severity,
    /// `None` for a finding about the input as a whole.
    pub step: Option<usize>,
    /// From 1, in the input.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    pub message: String,
    pub help: String,
    pub fix: Option<FixReport>,
    /// In the input's decoded text.
    #[serde(skip)]
    pub(crate) span: Span,
}

/// The fix that a finding offers.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FixReport {
    pub kind: FixKind,
    pub applied: bool,
    /// The step with this fix made; empty when the fix drops the step.
    pub result: String,
}

impl Report {
    pub(crate) fn invalid(path: &str, error: impl Into<String>) -> Self {
        Self {
            schema: SCHEMA,
            path: path.to_owned(),
            verdict: Verdict::Invalid,
            risk_level: Risk::High,
            requires_human_approval: false,
            blocked_by_policy: false,
            commands: Vec::new(),
            origins: Vec::new(),
            steps: Vec::new(),
            findings: Vec::new(),
            error: Some(error.into()),
            grounds: super::Grounds::default(),
        }
    }
}
