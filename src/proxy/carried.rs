//! What a stream or a session of `batch` keeps from one input to the next.

use crate::engine::{Checked, Situation};
use crate::interp::Memory;
use crate::model::Recall;

#[derive(Default)]
pub struct Carried {
    memory: Memory,
    pub recall: Recall,
}

impl Carried {
    pub fn situation(&self) -> Situation<'_> {
        Situation { memory: Some(&self.memory), ..Situation::default() }
    }

    /// Takes in what an input leaves behind, if it may run.
    pub fn take_in(&mut self, checked: &mut Checked) {
        if checked.report().may_run()
            && let (Some(memory), Some(input)) = (checked.outcome.memory.take(), &mut checked.input)
        {
            *self = Self { memory, recall: std::mem::take(&mut input.plan.recall) };
        }
    }
}
