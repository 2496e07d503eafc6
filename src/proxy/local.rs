//! `--local`: the commands of a long-lived guard run on its own machine, in the directory where it started.

use std::time::SystemTime;

use crate::engine::Situation;
use crate::machine::Machine;
use crate::model::Host;

pub struct Local {
    directory: String,
    started: SystemTime,
}

impl Local {
    pub fn here() -> Result<Self, String> {
        Ok(Self { directory: Machine::here()?.directory().to_string(), started: SystemTime::now() })
    }

    /// A machine keeps what it has seen, so each check needs a new one.
    pub fn machine(&self) -> Machine {
        let machine = Machine::at(self.directory.clone());
        machine.note_conversation(self.started);
        machine
    }
}

impl<'a> Situation<'a> {
    pub(super) fn on(self, machine: Option<&'a Machine>) -> Self {
        Self { host: machine.map(|machine| machine as &dyn Host), ..self }
    }
}
