//! State that commands use without naming it.
//!
//! These are the settings that the interpreter models. Any other change of the shell is `Mode::Opaque`: every later
//! command may depend on it, and it is never copied.

use serde::{Deserialize, Serialize};

use crate::catalog::lists::variables;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::trace::journal::{Stamp, Topic, Usage};
use crate::model::{LOG_VARIABLE, Span, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    ErrExit,
    NoUnset,
    PipeFail,
    AllExport,
    NoClobber,
    Trace,
    /// `set -f`, or the `shopt` of this name.
    Globbing(String),
    Umask,
    /// A `ulimit` with these options.
    Limit(String),
    /// A file or tool that may have set any variable; the text tells one from another.
    Sourced(Value),
    /// What this manager of tools, such as nvm, has chosen.
    Toolchain(String),
    /// A `trap` on these signals.
    Trap(String),
    Opaque(Opaque),
    Job(Which),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Opaque {
    /// A sourced script or an `eval` whose text is not known.
    Script,
    /// `exec` with redirects alone.
    Descriptors,
    /// `set --` and `shift`.
    Arguments,
    /// An option or an attribute that is not modelled, or one that may or may not have been set.
    Setting,
}

/// One among the background jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Which {
    /// The one that `$!` names.
    Latest,
    /// The one from which `%1` and `jobs` count.
    First,
    /// The first that is meant to end, and so to be waited for.
    FirstTask,
}

impl Mode {
    /// Whether a shell that this one starts has it too.
    pub fn is_inherited(&self) -> bool {
        matches!(self, Self::Umask | Self::Limit(_) | Self::Sourced(_) | Self::Toolchain(_))
    }

    /// Whether it may bear on any command at all.
    pub fn is_ambient(&self) -> bool {
        matches!(self, Self::Trap(_) | Self::Opaque(_) | Self::Trace)
    }
}

impl Interpreter<'_, '_> {
    /// `text` is what tells one setting of the mode from another.
    pub fn set_mode(&mut self, mode: Mode, topic: Topic, text: &str, span: Span) {
        let origin = self.stamp(topic, (&mode, text), span);
        self.clear_mode(&mode);
        self.shell.modes.push((mode, origin));
    }

    pub fn clear_mode(&mut self, mode: &Mode) {
        self.budget.spend(self.shell.modes.len());
        if let Some(at) = self.shell.modes.iter().position(|(existing, _)| existing == mode) {
            let (_, origin) = self.shell.modes.remove(at);
            if !matches!(mode, Mode::Job(_)) {
                self.replace(origin);
            }
        }
    }

    /// Notes a change of the shell that is not modelled. It builds on the last one of its kind.
    pub fn set_opaque(&mut self, kind: Opaque, frame: &Frame, span: Span) {
        self.act();
        self.read_modes(Usage::Inherited, frame, span, |mode| *mode == Mode::Opaque(kind));
        self.set_mode(
            Mode::Opaque(kind),
            if kind == Opaque::Script { Topic::Sourced } else { Topic::Setting },
            "",
            span,
        );
    }

    pub fn read_modes(&mut self, usage: Usage, frame: &Frame, span: Span, wanted: impl Fn(&Mode) -> bool) {
        if self.shell.modes.is_empty() || !self.budget.spend(self.shell.modes.len() / 16) {
            return;
        }
        let origins: Vec<_> =
            self.shell.modes.iter().filter(|(mode, _)| wanted(mode)).map(|(_, stamp)| *stamp).collect();
        origins.into_iter().for_each(|origin| self.read(origin, usage, frame, span));
    }

    /// Notes a use of the jobs from `which` on. A step that starts a job of its own means only its own.
    pub fn read_jobs(&mut self, which: Which, frame: &Frame, span: Span) {
        let has_own = self.recorder.jobs.last().is_some_and(|job| job.step == self.recorder.step);
        let latest = self
            .shell
            .modes
            .iter()
            .filter(|(mode, _)| *mode == Mode::Job(Which::Latest) || (!has_own && *mode == Mode::Job(which)));
        // Which jobs are meant depends on where steps end, so joining them must not change what is read.
        for setter in latest.filter_map(|(_, origin)| origin.map(|stamp| stamp.setter)).collect::<Vec<_>>() {
            self.note_read(setter, Usage::Named, frame, span, None);
        }
        self.read_modes(Usage::Named, frame, span, |mode| *mode == Mode::Job(Which::Latest));
    }

    /// Notes what any command that acts may depend on.
    pub fn read_ambient(&mut self, frame: &Frame, span: Span) {
        self.read_modes(Usage::Inherited, frame, span, Mode::is_ambient);
        self.read(self.control.exit, Usage::Named, frame, span);
        self.read_shell_variables(Usage::Inherited, frame, span);
    }

    /// Notes the variables that change how the shell itself expands and prints.
    pub fn read_shell_variables(&mut self, usage: Usage, frame: &Frame, span: Span) {
        if self.shell.variables.is_empty() || !self.tracks_state() {
            return;
        }
        for name in variables::OF_THE_SHELL {
            self.read(self.shell.variables.get(name).and_then(|variable| variable.origin), usage, frame, span);
        }
    }

    /// Notes that `set -e` or a trap on `ERR` decides what happens if the current command fails.
    pub fn read_errexit(&mut self, frame: &Frame, span: Span) {
        if frame.context.tested {
            return;
        }
        let (before, is_followed) = (self.recorder.seen.len(), frame.context.followed);
        self.read_modes(Usage::Inherited, frame, span, |mode| match mode {
            Mode::ErrExit | Mode::Opaque(Opaque::Script | Opaque::Setting) => is_followed,
            Mode::Trap(signals) => signals.to_uppercase().contains("ERR"),
            _ => false,
        });
        if self.recorder.seen.len() > before {
            self.rely_on_errexit(span);
        }
    }

    /// Notes that the current command would do something else in front of an `&&`.
    pub fn rely_on_errexit(&mut self, span: Span) {
        self.facts.relies_on_errexit = true;
        self.recorder.seen.push((span, 0));
    }

    /// For code that is not known, and for builtins that list the shell's state.
    pub fn read_everything(&mut self, frame: &Frame, span: Span) {
        self.act();
        let shell = &self.shell;
        if !self.tracks_state() || !self.budget.spend(shell.variables.weight() + shell.functions.weight()) {
            return;
        }
        // Nobody counts on a repair's own variable, or on `_`, which each command sets anew.
        let variables = shell
            .variables
            .iter()
            .filter(|(name, _)| !matches!(*name, LOG_VARIABLE | "_"))
            .map(|(_, variable)| variable.origin);
        let functions = shell.functions.iter().map(|(_, function)| function.origin);
        let modes = shell.modes.iter().filter(|(mode, _)| !matches!(mode, Mode::Job(_))).map(|(_, origin)| *origin);
        let environment = shell.environment.iter().map(|environment| environment.origin);
        let is_real = |stamp: &Stamp| {
            self.recorder.journal.behind(Some(*stamp)).is_none_or(|setter| setter.topic != Topic::PlanKey)
        };
        let mut stamps: Vec<Stamp> =
            variables.chain(functions).chain(modes).chain(environment).flatten().filter(is_real).collect();
        stamps.sort_unstable();
        stamps.into_iter().for_each(|stamp| self.read(Some(stamp), Usage::Inherited, frame, span));
    }
}
