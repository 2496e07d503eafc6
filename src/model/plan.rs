//! What every reader makes of its input.

use std::collections::BTreeSet;

use smallvec::{SmallVec, smallvec};

use super::{Build, Executor, Finding, Provided, Risk, Shell, Span, Target};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub kind: PlanKind,
    pub steps: Vec<Step>,
    /// The plan's `env`: text that is already substituted for `{KEY}` in the steps, and never exported.
    pub substitutions: Vec<(String, String)>,
    /// Set for a record under the output contract.
    pub declared: Option<Declared>,
    /// What the reader itself found. Fixes at `Place::Input` are edits of the input's text.
    pub findings: Vec<Finding>,
    /// What its tool calls mean for those of a later input.
    pub recall: Recall,
    /// From a doc's front matter.
    pub executor: Option<Executor>,
    /// From a doc's front matter.
    pub target: Option<Target>,
    /// From a script's shebang.
    pub shell: Option<Shell>,
    /// In a doc, each placeholder such as `<name>` stands in the steps as a mask that holds
    /// `interp::value::UNKNOWN`. These are the pairs of mask and placeholder.
    pub masks: Vec<(String, String)>,
    /// Some steps are lines of the input itself, and not strings of a data format.
    pub has_bare_shell: bool,
    /// From a doc's comments.
    pub suppressions: Vec<Suppression>,
    /// In a doc, for each `Step::track`, the track whose state it goes on from. `None` is a new shell.
    pub tracks: Vec<Option<usize>>,
    /// Commands in a doc or a build file that were not read, each with the reason.
    pub unread: Vec<(Span, &'static str)>,
    /// By its name, the doc is an agent's instructions.
    pub instructs_agent: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlanKind {
    /// A list of steps or of tool calls.
    #[default]
    Steps,
    Script,
    Doc,
    /// A Dockerfile, workflow, Makefile or justfile, or one of its stages, jobs or recipes.
    Build(Build),
}

impl PlanKind {
    /// People keep the file and review its changes. Nobody is asked to approve it, and it may hold placeholders.
    pub fn is_maintained(self) -> bool {
        matches!(self, Self::Doc | Self::Build(_))
    }

    pub fn build(self) -> Option<Build> {
        match self {
            Self::Build(build) => Some(build),
            _ => None,
        }
    }
}

/// What a record says of itself. A field that is missing or ill-typed is `None`, and the reader reports it.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// `action_plan` is there, and is a list.
    pub has_action_plan: bool,
    pub risk_level: Option<(Risk, Span)>,
    pub requires_human_approval: Option<(bool, Span)>,
    pub blocked_by_policy: Option<(bool, Span)>,
    /// The contract's fields that are absent.
    pub missing: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Suppression {
    pub rule: String,
    /// The part of the input's text that it covers.
    pub covers: Span,
    pub comment: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Step {
    pub kind: StepKind,
    pub text: String,
    pub map: TextMap,
    /// A directory for this step alone.
    pub cwd: Option<String>,
    /// The machine that the executor runs this step on.
    pub host: Option<String>,
    /// Real variables for this step alone.
    pub env: Vec<(String, String)>,
    /// The executor runs it in the background and collects its output.
    pub background: bool,
    /// No state flows into it from the step before: in a doc, it starts a procedure or an alternative, or is on
    /// another host.
    pub fresh: bool,
    /// An index into `Plan::tracks`. It never falls from one step to the next.
    pub track: usize,
    /// It must stay a step of its own, so a fix cannot join it with another. One that is dropped
    /// is written back as `true` where the format needs it.
    pub separate: bool,
    /// It runs in a shell of its own from which no state flows: in a doc, a block with a shebang.
    pub isolated: bool,
    /// In a doc, inline code or text that may not be shell: warnings at most, no fixes, and no state flows from it.
    pub doubtful: bool,
    /// It stands among lines of shell, where each command of a repair would be read back as a step of its own.
    pub among_lines: bool,
    /// In a doc, where its block starts.
    pub block: Option<usize>,
    /// In a doc, words or output belong to it, so it cannot be dropped.
    pub stays: bool,
    /// In a doc, the agent is to pass it on to a person.
    pub is_for_person: bool,
    /// In a build file, the shell that reads it.
    pub shell: Option<Shell>,
    /// In a build file, what has been set for it since the step before.
    pub provided: Option<Box<Provided>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StepKind {
    #[default]
    Shell,
    /// A tool such as `write_file`. The text is shell that does the same; it is judged, but it is
    /// never edited and is not among the report's `commands`.
    Tool { name: String },
    /// A tool that changes nothing, such as `final_answer`. The text is a label.
    Inert,
    /// A tool that planlint does not know. The text is a label.
    UnknownTool { name: String },
    /// An action described in words.
    Prose,
}

/// Maps offsets in a step's text to offsets in the input's text.
#[derive(Clone, Debug, Default)]
pub struct TextMap {
    /// Pairs of step offset and input offset, ascending. Bytes correspond one to one after each.
    anchors: SmallVec<[(usize, usize); 2]>,
}

impl TextMap {
    /// For text that stands verbatim at `start`.
    pub fn starting_at(start: usize) -> Self {
        Self { anchors: smallvec![(0, start)] }
    }

    /// Notes that step offset `step` is at input offset `input`. Call it in ascending order of `step`.
    pub fn anchor(&mut self, step: usize, input: usize) {
        self.anchors.push((step, input));
    }

    /// The result may fall inside a character where the two texts differ in length.
    pub fn offset(&self, step: usize) -> usize {
        let after = self.anchors.partition_point(|&(from, _)| from <= step);
        let Some(&(from, to)) = after.checked_sub(1).and_then(|index| self.anchors.get(index)) else { return 0 };
        let limit = self.anchors.get(after).map_or(usize::MAX, |&(_, next)| next.max(to));
        (to + (step - from)).min(limit)
    }

    /// The map that follows `self`, from a text of `length` bytes, and then `outer`.
    pub fn through(&self, outer: &Self, length: usize) -> Self {
        let mut joined = Self::default();
        for (index, &(from, to)) in self.anchors.iter().enumerate() {
            joined.anchor(from, outer.offset(to));
            let end =
                self.anchors.get(index + 1).map_or(to + length.saturating_sub(from) + 1, |&(next_from, next_to)| {
                    next_to.min(to + next_from.saturating_sub(from))
                });
            let first = outer.anchors.partition_point(|&(at, _)| at <= to);
            for &(at, input) in outer.anchors.iter().skip(first).take_while(|&&(at, _)| at < end) {
                joined.anchor(from + (at - to), input);
            }
        }
        joined
    }

    pub fn span(&self, span: Span) -> Span {
        let start = self.offset(span.start);
        Span::new(start, self.offset(span.end).max(start))
    }
}

/// One step of a repaired plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Revision {
    pub text: String,
    /// The steps that it came from, ascending and never empty. Several means that they were joined.
    /// A step that is in no revision was dropped.
    pub origins: Vec<usize>,
    /// The stretches of `text` that are copies of original text, ascending. The rest was inserted.
    pub kept: Vec<Kept>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kept {
    /// Where the copy starts in the revision's text.
    pub at: usize,
    pub step: usize,
    /// The range of that step's text.
    pub from: Span,
}

/// What earlier calls mean for later ones. A session carries it from one input to the next.
#[derive(Clone, Debug, Default)]
pub struct Recall {
    /// The last call was made for its effect, so there may be nothing to report.
    pub last_call_acted: bool,
    /// The variables whose values the agent has asked for.
    pub variables: BTreeSet<String>,
}
