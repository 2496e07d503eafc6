//! Checks a plan, repairs it to a fixed point and decides the verdict.

mod assemble;
mod build_file;
mod carry;
mod checked;
mod draft;
mod fixes;
mod harm;
mod placed;
mod rounds;
#[cfg(test)]
mod tests;

use std::cell::{Cell, RefCell};

pub(crate) use checked::Checked;

use self::draft::PastLimit;
use crate::catalog::{Catalog, RuleFileError};
use crate::checks::Subject;
use crate::input::{Input, InputError};
use crate::interp::{Memory, StepText, Trace};
use crate::model::{Edit, Executor, Grounds, Host, Lines, PlanKind, Policy, Report, Revision, Settings};

const NO_PATH: &str = "-";

/// Checks plans under one set of settings. It is `Send + Sync`, and a fault of its own gives
/// `Verdict::Invalid`, not a panic.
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
    pub memory: Option<Box<Memory>>,
}

impl Outcome {
    pub fn take_memory(&mut self) -> Option<Memory> {
        self.memory.take().map(|memory| *memory)
    }

    fn past_limit(path: &str, text: &str, offset: usize, limit: &str) -> Self {
        let (line, column) = Lines::new(text).position(offset);
        let report = Report::invalid(path, format!("line {line}, column {column}: the plan is past a limit: {limit}"));
        Self { report, revisions: None, input_edits: Vec::new(), memory: None }
    }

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
    /// A checker with the built-in rules.
    pub fn new(settings: Settings) -> Self {
        Self { settings, catalog: Catalog::default() }
    }

    /// Checks a plan, a script or a model's raw output, as `planlint -` does.
    pub fn check(&self, input: impl AsRef<[u8]>) -> Report {
        Checked::from_bytes(self, input.as_ref(), NO_PATH, Situation::default()).outcome.report
    }

    /// Checks a plan that has one step for each command.
    pub fn check_commands(&self, commands: &[impl AsRef<str>]) -> Report {
        if commands.is_empty() {
            return Report::invalid(NO_PATH, "the plan has no commands");
        }
        Checked::from_input(self, Input::from_commands(commands), NO_PATH, Situation::default()).outcome.report
    }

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
        if input.units().is_some() {
            return build_file::check(self, input, path);
        }
        let case = self.case(input, situation);
        match rounds::settle(&case) {
            Ok(settled) => assemble::outcome(&case, path, settled),
            Err(PastLimit(step, limit)) => {
                let offset = input.plan.steps.get(step).map_or(0, |step| step.map.offset(0));
                Outcome::past_limit(path, &input.text, offset, &limit)
            }
        }
    }

    /// Whether the executor does with `repaired` what one shell does with `original`, each read anew.
    #[cfg(any(test, feature = "fuzzing"))]
    pub(crate) fn keeps_state(&self, original: &Input, repaired: &Input) -> bool {
        let (old, new) = (self.case(original, Situation::default()), self.case(repaired, Situation::default()));
        let actual = draft::Draft::as_meant(&new, None).and_then(|draft| draft.in_view(crate::interp::View::Actual));
        let (Ok(meant), Ok(actual)) = (draft::Draft::as_meant(&old, None), actual) else { return false };
        crate::verify::state(&meant.trace, &actual.trace, &Default::default(), true).is_ok()
    }

    fn case<'a>(&'a self, input: &'a Input, situation: Situation<'a>) -> Case<'a> {
        let (settings, plan) = (&self.settings, &input.plan);
        let usual_executor = match plan.kind {
            PlanKind::Steps | PlanKind::Build(_) => Executor::Stateless,
            PlanKind::Script => Executor::Persistent,
            PlanKind::Doc => Executor::Cwd,
        };
        Case {
            settings,
            catalog: &self.catalog,
            input,
            situation,
            executor: plan.executor.or(settings.executor).unwrap_or(usual_executor),
            policy: if plan.declared.is_some() { Policy::Production } else { Policy::Default },
            grounds: RefCell::default(),
            used_suppressions: vec![Cell::new(false); plan.suppressions.len()],
            work: Cell::new(0),
        }
    }
}

/// One input that is being checked.
struct Case<'a> {
    settings: &'a Settings,
    catalog: &'a Catalog,
    input: &'a Input,
    situation: Situation<'a>,
    executor: Executor,
    /// The least that any call gets.
    policy: Policy,
    grounds: RefCell<Grounds>,
    /// For each of the plan's suppressions, whether it has hidden a finding.
    used_suppressions: Vec<Cell<bool>>,
    /// What following the plan has taken so far.
    work: Cell<usize>,
}

impl Case<'_> {
    fn subject<'s, 'c>(&'s self, trace: &'s Trace<'c>, steps: &'s [StepText<'s>]) -> Subject<'s, 'c> {
        let (settings, plan) = (self.settings, &self.input.plan);
        Subject {
            trace,
            steps,
            kind: plan.kind,
            executor: self.executor,
            shell: plan.shell.unwrap_or(settings.shell),
            target: plan.target.as_ref().or(settings.target.as_ref()),
            host: self.situation.host,
            one_at_a_time: self.situation.memory.is_some(),
            settings,
            catalog: self.catalog,
        }
    }
}
