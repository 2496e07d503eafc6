//! What other steps show about a `cd` that its own step goes on to use.

use rustc_hash::FxHashMap;

use crate::catalog::Trait;
use crate::interp::{Access, Call, CallKind, CheckKind, StepText, Trace};
use crate::model::{path, value};

const STEPS_AHEAD: usize = 32;
/// Of each step, so many calls are looked at.
const CALLS_READ: usize = 64;

pub struct Directories<'a, 'c> {
    steps: &'a [StepText<'a>],
    trace: &'a Trace<'c>,
    /// For each path that the plan makes, the first step that does.
    made: FxHashMap<&'a str, usize>,
}

fn operand<'a>(cd: &'a Call<'_>) -> Option<&'a str> {
    cd.args().iter().map(|arg| arg.value.as_str()).find(|word| *word == "-" || !word.starts_with('-'))
}

impl<'a, 'c> Directories<'a, 'c> {
    pub fn new(steps: &'a [StepText<'a>], trace: &'a Trace<'c>) -> Self {
        let mut made = FxHashMap::default();
        for call in trace.calls.iter().filter(|call| call.is_local()) {
            let targets = call.targets.iter().filter(|target| matches!(target.access, Access::Create | Access::Write));
            for folder in targets.flat_map(|target| path::ancestors(&target.path)) {
                made.entry(folder).or_insert(call.step);
            }
        }
        Self { steps, trace, made }
    }

    /// Whether this is `cd app && ...` after an earlier step's `cd app`: its author knows that the first is lost.
    pub fn repeats_lost_cd(&self, index: usize) -> bool {
        let (step, calls) = (&self.trace.steps[index], self.trace.calls_of(index));
        // A repair may have put a `mktemp` and a redirect in front of the `cd`.
        let is_aside = |call: &Call<'_>| {
            matches!(call.kind, CallKind::Builtin | CallKind::Redirect) || call.is(Trait::PrintsTemporaryPath)
        };
        let first = calls.iter().find(|call| !is_aside(call) || call.changes_directory());
        let first =
            first.filter(|call| call.changes_directory() && calls.len() > 1 && call.directory == step.meant_directory);
        let Some(target) = first.and_then(operand).filter(|target| path::is_relative(target)) else { return false };
        let (meant, further) = (&step.meant_directory, path::resolve(&step.meant_directory, target));
        let checks = &self.trace.events.checks;
        let mut checks = checks[checks.partition_point(|check| check.time < step.time)..].iter().take(CALLS_READ);
        path::below(&step.base, meant).is_some_and(|rest| !rest.is_empty())
            && path::below(meant, &path::resolve(&step.base, target)).is_some()
            && !self.is_made_by(&further, index)
            && !checks.any(|check| check.path == further && check.kind == CheckKind::Sure)
    }

    /// Whether the later steps are written from where step `index` ends, as by going back from there.
    pub fn lasts(&self, index: usize, mut lasts: bool) -> bool {
        let is_same_shell = |later: &usize| !self.steps[*later].step.fresh && self.steps[*later].step.cwd.is_none();
        for later in (index + 1..self.steps.len()).take(STEPS_AHEAD).take_while(is_same_shell) {
            for call in self.trace.calls_of(later).iter().take(CALLS_READ).filter(|call| call.is_local()) {
                if call.changes_directory() {
                    let mut statements = call.source.script.items.iter().flat_map(|item| &item.pipelines);
                    let is_top_level =
                        call.source.is_step(later) && statements.any(|statement| statement.span == call.command);
                    return match (call.name(), operand(call)) {
                        (_, Some(folder)) if self.is_written_from_base(index, &format!("{folder}/")) => false,
                        _ if !is_top_level => lasts,
                        ("popd", _) => lasts || self.trace.calls_of(index).iter().any(|call| call.name() == "pushd"),
                        (_, Some("-")) => true,
                        (_, Some(folder))
                            if path::is_relative(folder)
                                && path::names(folder).find(|name| *name != ".") == Some("..") =>
                        {
                            lasts || self.goes_down(index)
                        }
                        _ => lasts,
                    };
                }
                if call.argv.iter().any(|arg| self.is_written_from_base(index, &arg.value)) {
                    return false;
                }
                lasts |= matches!(call.name(), "source" | ".")
                    && operand(call).is_some_and(|file| self.made_environment(index, file));
            }
        }
        lasts
    }

    /// After `cd ../lib` or `cd /tmp`, a `cd ../app` is more likely written from the start.
    fn goes_down(&self, index: usize) -> bool {
        let step = &self.trace.steps[index];
        let reached = &step.last_directory;
        (reached.starts_with(['/', value::HOME]) && path::parent(reached).is_some_and(|above| above != "/"))
            || [&step.base, &step.meant_directory]
                .iter()
                .any(|start| path::below(start, reached).is_some_and(|rest| !rest.is_empty()))
    }

    /// Whether the path starts with the folder that step `index` entered, or with one that the plan made beside it.
    fn is_written_from_base(&self, index: usize, word: &str) -> bool {
        let Some((first, _)) = word.trim_start_matches("./").split_once('/') else { return false };
        let step = &self.trace.steps[index];
        let is_made_in = |folder| self.is_made_by(&path::resolve(folder, first), index);
        let entered = path::below(&step.meant_directory, &step.last_directory).and_then(|rest| rest.split('/').next());
        !matches!(first, "" | "..")
            && (entered == Some(first) || is_made_in(&step.meant_directory))
            && !is_made_in(&step.last_directory)
    }

    fn is_made_by(&self, path: &str, step: usize) -> bool {
        self.made.get(path).is_some_and(|maker| *maker <= step)
    }

    fn made_environment(&self, index: usize, activate: &str) -> bool {
        let (step, Some(venv)) = (&self.trace.steps[index], activate.strip_suffix("/bin/activate")) else {
            return false;
        };
        let is_made_in = |folder| self.trace.world.venvs.get(&path::resolve(folder, venv)).is_some_and(|it| it.is_made);
        is_made_in(&step.last_directory) && !is_made_in(&step.meant_directory)
    }
}
