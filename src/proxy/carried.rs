//! What a stream or a session of `batch` keeps from one input to the next.

use super::outcome::{Outcome, tells_of_loss};
use crate::engine::{Checked, Situation};
use crate::interp::Memory;
use crate::model::{Recall, Report};

#[derive(Default)]
pub struct Carried {
    memory: Memory,
    pub recall: Recall,
    /// The last input that may run, until its exit status is reported.
    unreported: Option<Unreported>,
}

struct Unreported {
    before: Memory,
    foreseen: Memory,
    commands: Vec<String>,
}

impl Carried {
    pub fn situation(&self) -> Situation<'_> {
        Situation { memory: Some(&self.memory), ..Situation::default() }
    }

    /// Takes in what an input is sure to leave behind, if it may run.
    pub fn take_in(&mut self, checked: &mut Checked) {
        if checked.report().may_run() {
            return self.take_in_approved(checked);
        }
        self.after_refusal(tells_of_loss(checked.report()));
    }

    pub fn after_refusal(&mut self, is_loss_told: bool) {
        // A status that comes now is not that of the input before.
        self.unreported = None;
        if is_loss_told {
            self.memory.after_telling();
        }
    }

    pub fn take_in_approved(&mut self, checked: &mut Checked) {
        let (Some(foreseen), Some(input)) = (checked.outcome.take_memory(), &mut checked.input) else { return };
        self.foresee(foreseen, std::mem::take(&mut input.plan.recall), checked.report());
    }

    /// Takes in the memory that the check of `report` gave, as far as it is sure.
    pub fn foresee(&mut self, foreseen: Memory, recall: Recall, report: &Report) {
        self.recall = recall;
        let sure = Outcome::Unknown.memory(&self.memory, foreseen.clone(), report);
        let before = std::mem::replace(&mut self.memory, sure);
        // With no state on either side, the status changes nothing.
        let steps = report.steps.iter().filter(|_| foreseen.has_state());
        self.unreported =
            Some(Unreported { commands: steps.map(|step| step.command.clone()).collect(), before, foreseen });
    }

    /// Learns how the last input ended. False if none is waiting for that.
    pub fn learn(&mut self, outcome: Outcome) -> bool {
        let Some(Unreported { before, foreseen, commands }) = self.unreported.take() else { return false };
        self.memory = outcome.memory_of(&before, foreseen, &commands.iter().map(String::as_str).collect::<Vec<_>>());
        true
    }
}
