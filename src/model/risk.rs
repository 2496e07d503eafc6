//! What a call does, how much harm that is, and what a finding demands.

use serde::{Deserialize, Serialize};

/// How much harm a command can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// Only reads.
    #[default]
    Low,
    /// Creates or changes.
    Medium,
    /// Destroys data or access, or disturbs what was there before.
    High,
    /// Wrecks the machine, a disk or a home directory, or switches off the guard.
    Critical,
}

/// What a finding demands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    /// Needs a person.
    Approval,
    /// Must not run as written.
    Error,
}

/// How far a fix departs from what was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FixKind {
    /// Does what the original would do in one shell.
    Exact,
    /// The nearest thing that works.
    #[default]
    Repair,
    /// Shown, never applied.
    Suggestion,
}

/// What a call does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    Read,
    Write,
    Delete,
    Permissions,
    Install,
    Uninstall,
    Start,
    Stop,
    Restart,
    Scale,
    Apply,
    Execute,
    Download,
    Send,
}
