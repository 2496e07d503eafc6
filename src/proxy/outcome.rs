//! What became of a command after it was checked, and what that leaves of the state that the check foresaw.

use crate::interp::Memory;
use crate::model::{FindingReport, Report, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    /// It was started, and nobody says how it ended.
    Unknown,
}

impl Outcome {
    pub fn of_status(status: i64) -> Self {
        if status == 0 { Self::Succeeded } else { Self::Failed }
    }

    /// `foreseen` is the memory that the check of `report` gave, starting from `before`.
    pub fn memory(self, before: &Memory, foreseen: Memory, report: &Report) -> Memory {
        let commands: Vec<&str> = report.steps.iter().map(|step| step.command.as_str()).collect();
        self.memory_of(before, foreseen, &commands)
    }

    pub fn memory_of(self, before: &Memory, foreseen: Memory, commands: &[&str]) -> Memory {
        if self == Self::Succeeded {
            return foreseen;
        }
        let mut memory = foreseen.in_doubt(before, commands, self == Self::Failed);
        if self == Self::Failed {
            memory.world.selections.doubt_changes_since(&before.world.selections);
        }
        memory
    }
}

pub fn is_about_lost_state(finding: &FindingReport) -> bool {
    finding.rule.starts_with("lost-") && finding.severity == Severity::Error
}

/// Whether `report` refuses a command for state that cannot be carried.
pub fn tells_of_loss(report: &Report) -> bool {
    report.findings.iter().any(|finding| is_about_lost_state(finding) && !finding.is_fixed())
}
