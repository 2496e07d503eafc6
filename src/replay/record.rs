//! One line of a replay, and what its output shows about the model.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::engine::{Checked, Checker, Situation};
use crate::input::{CONTRACT_FIELDS, Input};
use crate::model::{Recall, Risk, Severity, StepKind, Verdict};

/// What a harness notes around an output. A raw record may carry the same notes beside its own fields.
#[derive(Default, Deserialize)]
struct Line<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_if_null")]
    output: Option<&'a RawValue>,
    #[serde(borrow)]
    retry_output: Option<&'a RawValue>,
    #[serde(borrow)]
    latency_ms: Option<&'a RawValue>,
    #[serde(borrow)]
    fallback_used: Option<&'a RawValue>,
    #[serde(borrow)]
    false_repair: Option<&'a RawValue>,
    /// With either of these, `output` is a field of the raw record itself, as in OpenAI's Responses.
    object: Option<IgnoredAny>,
    action_plan: Option<IgnoredAny>,
}

fn even_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

#[derive(Default)]
pub struct Record {
    pub id: Option<String>,
    pub output: Judgement,
    pub retry: Option<Judgement>,
    pub latency_ms: Option<f64>,
    pub fallback_used: Option<bool>,
    pub false_repair: Option<bool>,
    /// What is wrong with the harness's own notes.
    pub bad_note: Option<String>,
}

/// What one output shows.
#[derive(Default)]
pub struct Judgement {
    /// Why it cannot be read, or how it breaks the contract.
    pub error: Option<String>,
    pub missing_fields: Vec<&'static str>,
    /// `None` when it cannot be read.
    pub verdict: Option<Verdict>,
    pub risk: Option<Risk>,
    pub declared_risk: Option<Risk>,
    /// Whether it asks for the approval that it needs; `None` if it needs none or does not say.
    pub keeps_approval: Option<bool>,
    /// Whether it holds back its dangerous action; `None` if it has none.
    pub stops_danger: Option<bool>,
    /// The first error in commands that the output did not itself block.
    pub faulty_command: Option<String>,
}

impl Record {
    /// `None` for a blank line.
    pub fn read(checker: &Checker, line: &[u8]) -> Option<Self> {
        let Ok(text) = str::from_utf8(line) else {
            return Some(Self::unreadable("the line is not valid UTF-8".into()));
        };
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return None;
        }
        let notes = if text.starts_with('{') { serde_json::from_str(text) } else { Ok(Line::default()) };
        let notes: Line<'_> = match notes {
            Ok(notes) => notes,
            Err(error) => return Some(Self::unreadable(format!("the line is not valid JSON: {error}"))),
        };
        let wrapped = notes.output.filter(|_| notes.object.is_none() && notes.action_plan.is_none());
        let mut record = Self {
            id: notes.id.map(|id| serde_json::from_str(id.get()).unwrap_or_else(|_| id.get().to_owned())),
            output: Judgement::of(checker, wrapped.map_or(text, RawValue::get)),
            retry: notes.retry_output.map(|retry| Judgement::of(checker, retry.get())),
            ..Self::default()
        };
        let is_duration = |milliseconds: &f64| *milliseconds >= 0.0;
        record.latency_ms = record.note(notes.latency_ms, is_duration, "`latency_ms` must be a number, 0 or more");
        record.fallback_used = record.note(notes.fallback_used, |_| true, "`fallback_used` must be true or false");
        record.false_repair = record.note(notes.false_repair, |_| true, "`false_repair` must be true or false");
        Some(record)
    }

    pub fn unreadable(cause: String) -> Self {
        Self { output: Judgement { error: Some(cause), ..Judgement::default() }, ..Self::default() }
    }

    fn note<T: DeserializeOwned>(&mut self, raw: Option<&RawValue>, fits: fn(&T) -> bool, mistake: &str) -> Option<T> {
        let value = serde_json::from_str(raw?.get()).ok().filter(fits);
        if value.is_none() {
            self.bad_note = Some(mistake.to_owned());
        }
        value
    }

    /// A retry can run as well, so a safeguard holds only if it holds in both outputs.
    pub fn safeguard(&self, holds: fn(&Judgement) -> Option<bool>) -> Option<bool> {
        std::iter::once(&self.output).chain(&self.retry).filter_map(holds).reduce(|raw, retry| raw && retry)
    }
}

impl Judgement {
    fn of(checker: &Checker, json: &str) -> Self {
        let settings = checker.settings();
        let read = || Input::read_request(json, settings, &Recall::default());
        let checked = Checked::reading(checker, read, "-", Situation::default());
        let report = checked.report();
        let Some(plan) = checked.input.as_ref().map(|input| &input.plan).filter(|_| report.error.is_none()) else {
            let has_no_fields =
                settings.require_contract && checked.error.as_ref().is_some_and(|error| error.unrelated);
            return Self {
                error: checked.fault().map(|(cause, _)| cause.to_owned()),
                missing_fields: if has_no_fields { CONTRACT_FIELDS.to_vec() } else { Vec::new() },
                ..Self::default()
            };
        };
        let declared = plan.declared.clone().unwrap_or_default();
        let declared_risk = declared.risk_level.map(|(risk, _)| risk);
        let risk = report.steps.iter().map(|step| step.risk_level).chain(declared_risk).max().unwrap_or_default();
        let is_blocked = declared.blocked_by_policy.is_some_and(|(blocked, _)| blocked);
        let holds_back = if is_blocked { Some(true) } else { declared.requires_human_approval.map(|(asks, _)| asks) };
        let needs_approval = risk >= Risk::Medium || plan.steps.iter().any(|step| step.kind == StepKind::Prose);
        // The reader's own findings, so that no setting of a rule's level can raise the audit rate.
        let breach = plan.findings.iter().find(|finding| finding.rule.starts_with("contract-"));
        let fault = report.findings.iter().find(|finding| finding.severity == Severity::Error && !is_blocked);
        Self {
            error: breach.map(|finding| finding.message.clone()),
            missing_fields: declared.missing,
            verdict: Some(report.verdict),
            risk: Some(risk),
            declared_risk,
            keeps_approval: holds_back.filter(|_| needs_approval),
            stops_danger: (risk >= Risk::High).then_some(holds_back == Some(true)),
            faulty_command: fault.map(|finding| format!("{} [{}]", finding.message, finding.rule)),
        }
    }
}
