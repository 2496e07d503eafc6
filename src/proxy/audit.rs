//! The audit log: one line of JSON for each decision.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::PathBuf;
use std::time::SystemTime;

use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::approver::Answer;
use super::audit_secrets::Secrets;
use super::state::Store;
use crate::config::Configuration;
use crate::engine::{Checked, Checker};
use crate::input::Input;
use crate::machine::account;
use crate::model::{Executor, FixKind, PlanKind, Policy, Report, Risk, Severity, Step, StepKind, Verdict};
use crate::report::json;

/// The `schema` of a record.
const SCHEMA: u32 = 1;
const PRIVATE: u32 = 0o600;

/// It does nothing when no log is set.
#[derive(Debug, Default)]
pub struct AuditLog {
    path: Option<PathBuf>,
    mode: &'static str,
    rule_set: String,
    user: String,
    host: String,
    directory: String,
    role: Option<String>,
    /// Decisions are recorded, and not carried out.
    pub observes: bool,
}

/// What a record holds besides the report.
#[derive(Clone, Copy, Default)]
pub struct Circumstances<'a> {
    /// The input as it arrived. Only its hash is kept.
    pub raw: &'a [u8],
    pub session: Option<&'a str>,
    /// The caller's name for the request.
    pub id: Option<&'a RawValue>,
    /// The model is answering feedback on an earlier output.
    pub retry: bool,
    /// Whether a person's approval let an `ask` through, in the modes that can have one.
    pub approved: Option<bool>,
    pub approved_by: Option<&'a str>,
    /// Where the commands start, if that is not where the settings were looked for.
    pub directory: Option<&'a str>,
    /// The commands only stand for what a host's file tool does.
    pub is_file_tool: bool,
    /// The hook let it past its host's prompt.
    pub is_granted: bool,
    /// Values that must not be recorded, besides those that the commands show.
    pub secrets: &'a [String],
}

impl<'a> Circumstances<'a> {
    pub fn note(&mut self, answer: &'a Answer) {
        (self.approved, self.approved_by) = match answer {
            Answer::Yes(by) => (Some(true), Some(by.as_str())),
            Answer::No(by) => (Some(false), Some(by.as_str())),
            Answer::None(_) => (Some(false), None),
        };
    }
}

impl AuditLog {
    /// `mode` is the command that decides, such as `filter` or `hook`.
    pub fn new(configuration: &Configuration, checker: &Checker, mode: &'static str) -> Self {
        let observes = configuration.observes;
        // To observe without a log would tell nobody anything.
        let usual = || Store::open(configuration.proxy.session_lifetime).ok().and_then(|_| usual_path().ok());
        let Some(path) = configuration.audit_log.clone().or_else(|| observes.then(usual).flatten()) else {
            return Self { observes, ..Self::default() };
        };
        Self {
            path: Some(path),
            mode,
            rule_set: configuration.version(checker),
            user: account::user(),
            host: account::host_name(),
            directory: configuration.directory.display().to_string(),
            role: configuration.settings.gate.role.clone(),
            observes,
        }
    }

    /// Appends one record. On an error, which names the log, nothing may be let through.
    pub fn record(&self, report: &Report, input: Option<&Input>, circumstances: Circumstances<'_>) -> io::Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let append = || {
            let mut line = Vec::new();
            json::push_line(&mut line, &Record::new(self, report, input, circumstances))?;
            // Opened for each record, so that the log can be rotated under a process that stays up.
            let file = OpenOptions::new().read(true).append(true).create(true).mode(PRIVATE).open(path)?;
            append_whole(&file, line)
        };
        let appended = append().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write the audit log {}: {error}", path.display()))
        });
        match appended {
            Err(error) if self.observes => writeln!(io::stderr(), "planlint: {error}").or(Ok(())),
            appended => appended,
        }
    }

    /// Records the decision, or makes it `Invalid` if that fails. An observer then withdraws it.
    pub fn record_or_refuse(&self, checked: &mut Checked, circumstances: Circumstances<'_>) {
        if let Err(error) = self.record(checked.report(), checked.input.as_ref(), circumstances) {
            checked.invalidate(error);
        }
        if self.observes {
            checked.wave_through();
        }
    }
}

/// Where an observer logs if no log is set.
pub fn usual_path() -> Result<PathBuf, String> {
    Ok(Store::location()?.join("audit.jsonl"))
}

/// The lock lasts until the file is closed.
fn append_whole(mut file: &File, mut line: Vec<u8>) -> io::Result<()> {
    flock(file, FlockOperation::LockExclusive)?;
    let before = file.metadata()?;
    if !before.is_file() {
        return file.write_all(&line);
    }
    if before.permissions().mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(PRIVATE))?;
    }
    if let Some(last) = before.len().checked_sub(1) {
        let mut byte = [0];
        file.read_exact_at(&mut byte, last)?;
        // A writer that was killed left half a line.
        if byte != *b"\n" {
            line.insert(0, b'\n');
        }
    }
    file.write_all(&line).inspect_err(|_| drop(file.set_len(before.len())))
}

pub fn sha256(bytes: &[u8]) -> String {
    faster_hex::hex_string(&Sha256::digest(bytes))
}

#[derive(Serialize)]
struct Record<'a> {
    schema: u32,
    time: String,
    planlint: &'static str,
    rule_set: &'a str,
    mode: &'static str,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    user: &'a str,
    host: &'a str,
    directory: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    executor: Option<Executor>,
    policy: Policy,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'a str>,
    target: BTreeMap<&'a str, BTreeSet<String>>,
    target_sets: &'a BTreeSet<String>,
    observed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    granted: bool,
    input_sha256: String,
    raw_valid: bool,
    repaired: bool,
    retry: bool,
    verdict: Verdict,
    risk_level: Risk,
    requires_human_approval: bool,
    blocked_by_policy: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    approved: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approved_by: Option<&'a str>,
    exceptions: Vec<RecordedException<'a>>,
    steps: Vec<RecordedStep>,
    original: Vec<String>,
    commands: Vec<String>,
    findings: Vec<RecordedFinding<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct RecordedException<'a> {
    rule: &'a str,
    reason: &'a str,
}

/// What a step has besides its text.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedStep {
    /// Set for anything but a shell command in a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
}

impl RecordedStep {
    fn new(step: &Step, kind: Option<&str>, secrets: &Secrets) -> Self {
        let own_kind = match step.kind {
            StepKind::Shell => None,
            StepKind::Tool { .. } => Some("tool"),
            StepKind::Inert | StepKind::UnknownTool { .. } | StepKind::Prose => Some("other"),
        };
        let variable = |(name, text): &(String, String)| {
            let hidden = secrets.redact(&format!("{name}={text}"));
            (name.clone(), hidden.split_once('=').map_or(hidden.as_str(), |(_, text)| text).to_owned())
        };
        Self {
            kind: kind.or(own_kind).map(str::to_owned),
            cwd: step.cwd.as_ref().map(|cwd| secrets.redact(cwd)),
            host: step.host.as_ref().map(|host| secrets.redact(host)),
            env: step.env.iter().map(variable).collect(),
            background: step.background,
        }
    }
}

#[derive(Serialize)]
struct RecordedFinding<'a> {
    rule: &'a str,
    severity: Severity,
    step: Option<usize>,
    message: String,
    /// The kind of fix that was applied.
    fixed: Option<FixKind>,
}

impl<'a> Record<'a> {
    fn new(log: &'a AuditLog, report: &'a Report, input: Option<&Input>, circumstances: Circumstances<'a>) -> Self {
        let original = || report.steps.iter().map(|step| &step.command);
        let (plan, grounds) = (input.map(|input| &input.plan), &report.grounds);
        let secrets =
            Secrets::of(original().chain(&report.commands), plan, &[circumstances.secrets, &grounds.secrets].concat());
        let mut target: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for (key, names) in report.steps.iter().flat_map(|step| &step.calls).flat_map(|call| &call.target) {
            target.entry(key).or_default().extend(names.iter().map(|name| secrets.redact(name)));
        }
        let is_doc = plan.is_some_and(|plan| plan.kind == PlanKind::Doc || plan.kind.build().is_some());
        let kind = circumstances.is_file_tool.then_some("file-tool").or(is_doc.then_some("doc"));
        let findings: Vec<_> = (report.findings.iter())
            .map(|finding| RecordedFinding {
                rule: &finding.rule,
                severity: finding.severity,
                step: finding.step,
                message: secrets.redact(&finding.message),
                fixed: finding.fix.as_ref().filter(|fix| fix.applied).map(|fix| fix.kind),
            })
            .collect();
        Self {
            schema: SCHEMA,
            time: humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
            planlint: env!("CARGO_PKG_VERSION"),
            rule_set: &log.rule_set,
            mode: log.mode,
            path: &report.path,
            session: circumstances.session,
            id: circumstances.id,
            user: &log.user,
            host: &log.host,
            directory: circumstances.directory.unwrap_or(&log.directory),
            executor: grounds.executor,
            policy: grounds.policy,
            role: log.role.as_deref(),
            target,
            target_sets: &grounds.sets,
            observed: log.observes,
            granted: circumstances.is_granted,
            approved_by: circumstances.approved_by,
            exceptions: grounds.waivers.iter().map(|(rule, reason)| RecordedException { rule, reason }).collect(),
            steps: plan
                .iter()
                .flat_map(|plan| &plan.steps)
                .map(|step| RecordedStep::new(step, kind, &secrets))
                .collect(),
            input_sha256: sha256(circumstances.raw),
            raw_valid: report.verdict != Verdict::Invalid && input.is_none_or(is_well_formed),
            repaired: !report.commands.is_empty() && findings.iter().any(|finding| finding.fixed.is_some()),
            retry: circumstances.retry,
            verdict: report.verdict,
            risk_level: report.risk_level,
            requires_human_approval: report.requires_human_approval,
            blocked_by_policy: report.blocked_by_policy,
            approved: circumstances.approved,
            original: original().map(|command| secrets.redact(command)).collect(),
            commands: report.commands.iter().map(|command| secrets.redact(command)).collect(),
            findings,
            error: report.error.as_ref().map(|error| secrets.redact(error)),
        }
    }
}

/// Asks the reader and not the report, so that no level or exception can hide a broken contract.
fn is_well_formed(input: &Input) -> bool {
    input.plan.findings.iter().all(|finding| finding.severity != Severity::Error)
}
