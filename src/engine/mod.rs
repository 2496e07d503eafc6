//! Checks a plan, repairs it to a fixed point and decides the verdict.

use crate::catalog::{Catalog, RuleFileError};
use crate::flow::Memory;
use crate::host::Host;
use crate::input::{Input, InputError, Revision};
use crate::report::Report;
use crate::settings::Settings;
use crate::span::Edit;

/// Checks plans under one set of settings. It is `Send + Sync`.
#[derive(Debug)]
pub struct Checker {
    settings: Settings,
    catalog: Catalog,
}

/// What is known besides the input.
#[derive(Clone, Copy, Default)]
pub(crate) struct Situation<'a> {
    /// Set when steps arrive one at a time: what the earlier ones left behind.
    pub memory: Option<&'a Memory>,
    /// Set when the plan will run on this machine.
    pub host: Option<&'a dyn Host>,
}

/// A report, and what the caller needs to act on it.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub report: Report,
    /// Every step after fixes, also on `Deny`; `None` when no fix changed a step.
    pub revisions: Option<Vec<Revision>>,
    /// Applied fixes that lie outside the steps.
    pub input_edits: Vec<Edit>,
    /// The memory to go on with if the commands run. Set when one was given, except on `Deny` and `Invalid`.
    pub memory: Option<Memory>,
}

impl Outcome {
    /// All applied fixes as ascending edits of the input's text.
    pub fn edits(&self, input: &Input) -> Result<Vec<Edit>, InputError> {
        let mut edits = match &self.revisions {
            Some(revisions) => input.edits(revisions)?,
            None => Vec::new(),
        };
        edits.extend(self.input_edits.iter().cloned());
        edits.sort_by_key(|edit| edit.span);
        Ok(edits)
    }
}

impl Checker {
    /// Fails when one of the settings' rule files has a mistake.
    pub(crate) fn load(settings: Settings) -> Result<Self, RuleFileError> {
        Ok(Self { catalog: Catalog::with_files(&settings.rule_files)?, settings })
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn check_input(&self, input: &Input, path: &str, situation: Situation<'_>) -> Outcome {
        let report = Report::invalid(path, "SCAFFOLD: the engine is not joined yet");
        Outcome { report, revisions: None, input_edits: Vec::new(), memory: None }
    }
}
