//! An input together with what was decided about it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Checker, Outcome, Situation};
use crate::input::{Input, InputError};
use crate::model::{Edit, FailOn, FindingReport, Report, Severity, Verdict};

#[derive(Debug)]
pub(crate) struct Checked {
    /// `None` when it could not be read.
    pub input: Option<Input>,
    pub outcome: Outcome,
    /// Why it could not be read or written back. The report's `error` says the same.
    pub error: Option<InputError>,
}

impl Checked {
    pub fn from_bytes(checker: &Checker, bytes: &[u8], path: &str, situation: Situation<'_>) -> Self {
        Self::reading(checker, || Input::read(bytes, path, checker.settings()), path, situation)
    }

    pub fn from_commands(
        checker: &Checker,
        commands: &[impl AsRef<str>],
        path: &str,
        situation: Situation<'_>,
    ) -> Self {
        let mut input = Input::from_commands(commands);
        if checker.settings().require_contract {
            input.plan.require_contract();
        }
        Self::from_input(checker, input, path, situation)
    }

    pub fn from_input(checker: &Checker, input: Input, path: &str, situation: Situation<'_>) -> Self {
        Self::reading(checker, || Ok(input), path, situation)
    }

    /// A fault in planlint costs this one input its verdict, and never lets it through.
    pub fn reading(
        checker: &Checker,
        read: impl FnOnce() -> Result<Input, InputError>,
        path: &str,
        situation: Situation<'_>,
    ) -> Self {
        let check = || match read() {
            Ok(input) => {
                Self { outcome: checker.check_input(&input, path, situation), input: Some(input), error: None }
            }
            Err(error) => Self::unreadable(path, error),
        };
        let failed = |_| Self::invalid(path, "planlint met an internal error, so this input was not checked");
        catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(failed)
    }

    pub fn invalid(path: &str, message: impl ToString) -> Self {
        Self::unreadable(path, InputError { message: message.to_string(), position: None, unrelated: false })
    }

    pub fn unreadable(path: &str, error: InputError) -> Self {
        let report = Report::invalid(path, error.to_string());
        let outcome = Outcome { report, revisions: None, input_edits: Vec::new(), memory: None };
        Self { input: None, outcome, error: Some(error) }
    }

    pub fn report(&self) -> &Report {
        &self.outcome.report
    }

    /// The decoded text that findings point into.
    pub fn text(&self) -> &str {
        self.input.as_ref().map_or("", |input| &input.text)
    }

    /// Why the input is invalid, and the line and column if there are any.
    pub fn fault(&self) -> Option<(&str, Option<(usize, usize)>)> {
        match &self.error {
            Some(error) => Some((&error.message, error.position)),
            None => Some((self.report().error.as_deref()?, None)),
        }
    }

    /// Withdraws the verdict, because what had to follow from it failed.
    pub fn invalidate(&mut self, message: impl ToString) {
        *self = Self::invalid(&self.report().path, message);
    }

    /// Lets the input through as it was written. One that could not be read has no commands, and stays invalid.
    pub fn wave_through(&mut self) {
        let (Some(input), Outcome { report, revisions, input_edits, .. }) = (&self.input, &mut self.outcome) else {
            return;
        };
        (*revisions, *input_edits) = (None, Vec::new());
        (report.commands, report.origins) = super::assemble::commands(&input.plan, None);
        (report.verdict, report.requires_human_approval, report.blocked_by_policy) = (Verdict::Allow, false, false);
        (report.findings, report.error) = (Vec::new(), None);
        report.steps.iter_mut().for_each(|step| step.verdict = Verdict::Allow);
    }

    /// The applied fixes as edits of the input's text.
    pub fn edits(&self) -> Result<Vec<Edit>, InputError> {
        match &self.input {
            Some(input) if self.report().verdict != Verdict::Invalid => self.outcome.edits(input),
            _ => Ok(Vec::new()),
        }
    }

    /// The input with its fixes made, or `None` if there are none. If they cannot be written back,
    /// the verdict becomes `Invalid`.
    pub fn repaired(&mut self) -> Option<Vec<u8>> {
        match self.edits() {
            Ok(edits) if edits.is_empty() => None,
            Ok(edits) => self.input.as_ref().map(|input| input.rewritten(&edits)),
            Err(error) => {
                *self = Self::unreadable(&self.report().path, error);
                None
            }
        }
    }
}

impl Report {
    /// Whether `commands` may run with nobody asked.
    pub(crate) fn may_run(&self) -> bool {
        self.verdict <= Verdict::Rewrite
    }

    pub(crate) fn fails_on_warning(&self, fail_on: FailOn) -> bool {
        fail_on == FailOn::Warning && self.findings.iter().any(|finding| finding.severity == Severity::Warning)
    }
}

impl FindingReport {
    pub(crate) fn is_fixed(&self) -> bool {
        self.fix.as_ref().is_some_and(|fix| fix.applied)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_costs_one_input_its_verdict() {
        let checker = Checker::new(crate::Settings::default());
        let checked = Checked::reading(&checker, || panic!("a fault"), "-", Situation::default());
        assert_eq!(checked.report().verdict, Verdict::Invalid);
    }
}
