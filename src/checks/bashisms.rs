//! What works in bash, but is rejected or misread by dash, which is `/bin/sh` on Debian and Ubuntu.

mod builtins;
mod commands;
mod condition;

mod words;

use super::Subject;
use crate::model::{Distribution, Executor, Finding, FixKind, Place, Portable, Remedy, Severity, Span};
use crate::syntax::{self, Command, CommandKind, Part, PartKind, Pipeline, Quoting, Script, Visitor, Word};

const RULE: &str = "bashism";

/// Each finding may carry a copy of the step, so a step reports only this many.
const MOST_FINDINGS: usize = 16;

/// Builtins that are run for what they leave behind in the shell.
const SETS_STATE: [&str; 18] = [
    ".",
    "alias",
    "cd",
    "declare",
    "export",
    "let",
    "mapfile",
    "pushd",
    "read",
    "readarray",
    "readonly",
    "set",
    "shopt",
    "source",
    "trap",
    "typeset",
    "umask",
    "unset",
];

/// Finds the bashisms in one step. If each has a portable spelling, that is its fix. Otherwise they share one fix,
/// which hands the whole step to bash, unless an `obstacle` says why that would not work.
pub fn check(step: usize, text: &str, script: &Script, obstacle: Option<&'static str>, out: &mut Vec<Finding>) {
    let mut found = search(text, script);
    let is_portable = found.iter().all(|bashism| bashism.portable.is_some());
    if !is_portable {
        found.sort_by_key(|bashism| bashism.portable.is_some());
        found.truncate(MOST_FINDINGS);
    }
    found.sort_by_key(|bashism| bashism.span);
    out.extend(found.into_iter().map(|bashism| {
        let finding = Finding::new(RULE, Severity::Error, Place::Step(step, bashism.span), bashism.message);
        match bashism.portable.filter(|_| is_portable) {
            Some(Spelling { help, kind, construct }) => finding.help(help).remedy(kind, Remedy::Portable(construct)),
            None => hand_to_bash(finding, script, obstacle),
        }
    }));
}

fn search(text: &str, script: &Script) -> Vec<Bashism> {
    let mut search = Search { text, found: Vec::new(), quoted_expansion: Span::default() };
    syntax::walk(script, &mut search);
    search.found
}

pub fn needs_bash(text: &str) -> bool {
    syntax::parse(text).is_ok_and(|script| !search(text, &script).is_empty())
}

fn hand_to_bash(finding: Finding, script: &Script, obstacle: Option<&'static str>) -> Finding {
    let loses_state = "What this step sets would end with a `bash -c`. Put it in one with the commands that need it.";
    if let Some(help) = obstacle.or_else(|| ends_on_state(script).then_some(loses_state)) {
        return finding.help(help).remedy(FixKind::Suggestion, Remedy::HandToBash);
    }
    finding.help("Run the step with `bash -c`, or write it for POSIX sh.").remedy(FixKind::Repair, Remedy::HandToBash)
}

/// Why `bash -c` could not run this step as it stands.
pub fn obstacle(subject: &Subject<'_, '_>, step: usize, text: &str) -> Option<&'static str> {
    let (trace, is_one_shell) = (subject.trace, matches!(subject.executor, Executor::Persistent | Executor::Human));
    let lacks_bash = match subject.host {
        Some(host) => !host.has_program("bash"),
        None => subject.target.is_some_and(|target| {
            target.facts.as_ref().map_or(target.distribution == Distribution::Alpine, |it| !it.has_program("bash"))
        }),
    };
    if lacks_bash && !trace.world.installed.contains("bash") {
        return Some("The machine has no bash. Write the step for POSIX sh, or install bash first.");
    }
    let is_private = |name: &str| {
        trace.shell.functions.get(name).is_some()
            || (trace.shell.variables.get(name).is_some_and(|variable| !variable.exported)
                && !text.contains(&format!("{name}=")))
    };
    let mut names = text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    (is_one_shell && step > 0 && names.any(is_private))
        .then_some("`bash -c` would not see this shell's variables and functions. Write the step for POSIX sh.")
}

fn ends_on_state(script: &Script) -> bool {
    let last = script.items.last().and_then(|item| item.pipelines.last());
    let Some([command]) = last.map(|pipeline| pipeline.stages.as_slice()) else { return false };
    match &command.kind {
        CommandKind::Function { .. } => true,
        CommandKind::Group(body) => ends_on_state(body),
        CommandKind::Simple { assignments, words } => match words.first() {
            Some(name) if bare(name) == Some("popd") => !script
                .items
                .iter()
                .flat_map(|item| &item.pipelines)
                .flat_map(|pipeline| &pipeline.stages)
                .any(is_pushd),
            Some(name) => bare(name).is_some_and(|name| SETS_STATE.contains(&name)),
            None => !assignments.is_empty(),
        },
        _ => false,
    }
}

fn is_pushd(command: &Command) -> bool {
    matches!(&command.kind, CommandKind::Simple { words, .. } if words.first().and_then(bare) == Some("pushd"))
}

struct Bashism {
    span: Span,
    message: String,
    portable: Option<Spelling>,
}

/// A spelling that both shells read alike.
struct Spelling {
    help: &'static str,
    kind: FixKind,
    construct: Portable,
}

fn exact(help: &'static str, construct: Portable) -> Option<Spelling> {
    Some(Spelling { help, kind: FixKind::Exact, construct })
}

struct Search<'a> {
    text: &'a str,
    found: Vec<Bashism>,
    /// The last outermost expansion that stood in double quotes or a here-document.
    quoted_expansion: Span,
}

impl Search<'_> {
    fn report(&mut self, span: Span, message: impl Into<String>, portable: Option<Spelling>) {
        self.found.push(Bashism { span, message: message.into(), portable });
    }

    /// Reports something for which sh has no spelling.
    fn lacks(&mut self, span: Span, what: &str) {
        self.report(span, format!("sh has no {what}"), None);
    }
}

impl Visitor for Search<'_> {
    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.check_timing(pipeline);
    }

    fn command(&mut self, command: &Command) {
        self.check_command(command);
    }

    fn word(&mut self, word: &Word) {
        self.check_word(word);
    }

    /// Edits cannot be carried through the backticks' escapes.
    fn escaped_substitution(&mut self, part: &Part, text: &str, script: &Script) {
        let mut inner = Search { text, found: Vec::new(), quoted_expansion: Span::default() };
        syntax::walk(script, &mut inner);
        inner.found.into_iter().for_each(|bashism| self.report(part.span, bashism.message, None));
    }
}

fn literal(part: &Part) -> Option<&str> {
    match &part.kind {
        PartKind::Literal(text) => Some(text),
        _ => None,
    }
}

fn unquoted(part: &Part) -> Option<&str> {
    literal(part).filter(|_| part.quoting == Quoting::None)
}

/// The word's text, if it has neither quotes nor expansions.
fn bare(word: &Word) -> Option<&str> {
    match word.parts.as_slice() {
        [part] => unquoted(part),
        _ => None,
    }
}

/// The word's value, if it has no expansions.
fn constant(word: &Word) -> Option<String> {
    word.parts.iter().map(literal).collect()
}
