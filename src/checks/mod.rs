//! Calls to findings.

pub mod background;
pub mod bashisms;
pub mod build_files;
mod child_shell;
pub mod contract;
mod first_run;
pub mod gate;
mod guesses;
mod hangs;
pub mod harm;
mod invented;
pub mod lost_state;
mod packages;
pub mod pasted;
mod placeholders;
mod probable_servers;
mod python;
mod quoting;
mod scripts;
pub mod suppressions;
mod terminals;
mod text;
pub mod typed_steps;
mod walks;

use crate::catalog::Catalog;
use crate::interp::{StepText, Trace};
use crate::model::{Executor, Finding, FixKind, Host, PlanKind, Settings, Shell, Target};

/// A plan with more faults is past a limit, so a check may stop once there are more.
pub const MOST_FINDINGS: usize = 100_000;

/// What a check looks at.
#[derive(Clone, Copy)]
pub struct Subject<'a, 'c> {
    pub trace: &'a Trace<'c>,
    pub steps: &'a [StepText<'a>],
    pub kind: PlanKind,
    pub executor: Executor,
    pub shell: Shell,
    pub target: Option<&'a Target>,
    pub host: Option<&'a dyn Host>,
    /// Steps arrive one at a time, so what follows is not known.
    pub one_at_a_time: bool,
    pub settings: &'a Settings,
    pub catalog: &'a Catalog,
}

/// Everything that would keep the plan from running unattended, apart from lost state.
/// Where two fixes overlap, the earlier check's is applied first.
pub fn faults(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    lost_state::lost_history(subject, out);
    text::check(subject, out);
    text::check_for_executor(subject, out);
    quoting::check(subject, out);
    let before = out.len();
    child_shell::check(subject, out);
    let awaits_activation = out[before..].iter().any(|finding| matches!(finding.remedy, Some((FixKind::Repair, _))));
    packages::check(subject, out);
    if !awaits_activation {
        python::check(subject, out);
    }
    first_run::check(subject, out);
    invented::check(subject, out);

    let first_hang = out.len();
    hangs::check(subject, out);
    scripts::check(subject, out);
    probable_servers::check(subject, out);
    background::check(subject, out);
    terminals::spare(subject, first_hang, out);
    lost_state::idle_activations(subject, out);
    lost_state::unloaded_tools(subject, out);
    lost_state::step_only_state(subject, out);
}

impl Subject<'_, '_> {
    /// Whether state is to be set in plain commands in front, so that the executor's own rules still match.
    pub fn is_matched_as_text(&self) -> bool {
        self.host.is_some_and(|host| host.matches_text())
    }

    /// planlint-sh keeps the state as one shell does, but starts a new one for each step and waits for its output.
    pub fn has_shell_per_step(&self) -> bool {
        self.executor == Executor::Persistent && self.host.is_some()
    }
}
