//! Exit codes.

use std::process::ExitCode;

use crate::model::Verdict;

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
    pub fn of(verdict: Verdict, fails_on_warning: bool, repairing: bool) -> Self {
        match verdict {
            Verdict::Invalid => Self::Invalid,
            Verdict::Deny => Self::Failed,
            Verdict::Rewrite if !repairing => Self::Failed,
            _ if fails_on_warning => Self::Failed,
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
