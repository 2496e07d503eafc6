//! Makes logged decisions again, under other settings.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::Entry;
use crate::config::{Configuration, SettingsError};
use crate::engine::{Checked, Checker, Situation};
use crate::input::Input;
use crate::interp::Memory;
use crate::machine::{Machine, Streams, account};
use crate::model::{Dimension, Executor, Host, Report, StepKind, Value};

/// With more sessions than this, the half that has been quiet longest is forgotten.
const MOST_SESSIONS: usize = 2048;

pub struct Judge {
    checker: Checker,
    /// The time of the record at hand.
    now: Arc<Mutex<Timestamp>>,
    host_name: String,
    /// By mode and name, each with the number of its last record.
    sessions: FxHashMap<(String, String), (u64, Memory)>,
    records: u64,
}

impl Judge {
    pub fn new(mut configuration: Configuration) -> Result<Self, SettingsError> {
        let now = Arc::new(Mutex::new(Timestamp::UNIX_EPOCH));
        let shared = Arc::clone(&now);
        let clock = configuration.clock(move || *shared.lock().unwrap_or_else(PoisonError::into_inner));
        let gate = &mut configuration.settings.gate;
        (gate.clock, gate.needs_targets, gate.grant) = (Some(clock), true, None);
        let folder = crate::proxy::state::Store::location().map(|folder| folder.display().to_string());
        configuration.settings.own_paths.extend(folder);
        let checker = configuration.checker()?;
        Ok(Self { checker, now, host_name: account::host_name(), sessions: FxHashMap::default(), records: 0 })
    }

    /// `None` if the record does not hold all that it takes, as for a doc or for input that could not be read.
    pub fn judge(&mut self, entry: &Entry) -> Option<Report> {
        let input = input_of(entry)?;
        *self.now.lock().unwrap_or_else(PoisonError::into_inner) = entry.time.parse().ok()?;
        let was_on_machine = matches!(entry.mode.as_str(), "hook" | "planlint-sh" | "run")
            && entry.steps.iter().all(|it| it.host.as_deref().is_none_or(|host| host == "localhost"));
        let is_here = |directory: &&String| {
            was_on_machine && entry.host.as_ref() == Some(&self.host_name) && Path::new(directory).is_dir()
        };
        let streams = if entry.mode == "run" { Streams::Unknown } else { Streams::NoInput };
        let machine = entry
            .directory
            .as_ref()
            .filter(is_here)
            .map(|directory| Machine::at(directory.clone()).with_streams(streams));

        let session = entry.session.clone().or((entry.mode == "stream").then(String::new));
        let key = session.map(|name| (entry.mode.clone(), name.chars().take(1024).collect()));
        let mut memory = key.as_ref().and_then(|key| self.sessions.remove(key)).unwrap_or_default().1;
        // The kubeconfig and its kin may have changed since, so what they said then is taken from the record.
        let assumed = &mut memory.world.selections.assumed;
        assumed.clear();
        if was_on_machine {
            let sole = entry.target.iter().filter(|(_, names)| names.len() == 1 && !names[0].contains('…'));
            assumed.extend(
                sole.filter_map(|(key, names)| Some((Dimension::named(key, "").ok()?, Value::from_outside(&names[0])))),
            );
            assumed.insert(Dimension::Host, Value::from_outside(entry.host.as_deref().unwrap_or("localhost")));
        }
        let has_memory = key.is_some() || was_on_machine;
        let situation =
            Situation { memory: has_memory.then_some(&memory), host: machine.as_ref().map(|it| it as &dyn Host) };
        let outcome = Checked::from_input(&self.checker, input, "-", situation).outcome;
        if let Some(key) = key {
            let has_run = entry.observed || entry.approved == Some(true) || outcome.report.may_run();
            self.remember(key, outcome.memory.filter(|_| has_run).map_or(memory, |after| *after));
        }
        Some(outcome.report)
    }

    fn remember(&mut self, key: (String, String), memory: Memory) {
        if self.sessions.len() >= MOST_SESSIONS {
            let mut uses: Vec<u64> = self.sessions.values().map(|(used, _)| *used).collect();
            let middle = *uses.select_nth_unstable(MOST_SESSIONS / 2).1;
            self.sessions.retain(|_, (used, _)| *used >= middle);
        }
        self.records += 1;
        self.sessions.insert(key, (self.records, memory));
    }
}

pub fn input_of(entry: &Entry) -> Option<Input> {
    (!entry.original.is_empty() && entry.error.is_none()).then_some(())?;
    let mut input = Input::from_commands(&entry.original);
    // The first release did not record it.
    let usual = (entry.mode == "planlint-sh" && entry.session.is_some()).then_some(Executor::Persistent);
    input.plan.executor = entry.executor.or(usual);
    for (step, recorded) in input.plan.steps.iter_mut().zip(&entry.steps) {
        step.kind = match recorded.kind.as_deref() {
            None => StepKind::Shell,
            Some("tool") => StepKind::Tool { name: "tool".to_owned() },
            Some(_) => return None,
        };
        (step.cwd, step.host, step.background) = (recorded.cwd.clone(), recorded.host.clone(), recorded.background);
        step.env = recorded.env.clone().into_iter().collect();
    }
    Some(input)
}
