//! Exit codes.

use std::process::ExitCode;

use crate::report::{Report, Verdict};
use crate::settings::FailOn;

/// Ordered so that, over several inputs, the greatest decides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Passed,
    NeedsApproval,
    Failed,
    Invalid,
}

impl Status {
    /// `repairing` says that the fixes were delivered, as by `--fix` and `filter`.
    pub fn of(report: &Report, repairing: bool, fail_on: FailOn) -> Self {
        match report.verdict {
            Verdict::Invalid => Self::Invalid,
            Verdict::Deny => Self::Failed,
            Verdict::Rewrite if !repairing => Self::Failed,
            _ if report.fails_on_warning(fail_on) => Self::Failed,
            Verdict::Ask => Self::NeedsApproval,
            Verdict::Allow | Verdict::Rewrite => Self::Passed,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Passed => 0,
            Status::Failed => 1,
            Status::Invalid => 2,
            Status::NeedsApproval => 3,
        })
    }
}
