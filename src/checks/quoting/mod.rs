//! Text that was meant for a file or a program, and that the shell takes for its own.

mod bare_words;
mod expansions;
mod written_text;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use crate::catalog::{Language, Runs};
use crate::interp::{Access, Call, CallKind, Source};
use crate::model::{Effect, Finding, Span, path};
use crate::syntax::{Command, CommandKind, Part, Pipeline, Script, Visitor, walk};

/// How many of the calls that one command starts are looked at.
const REACH: usize = 16;

/// Where a command's text ends up.
#[derive(Clone, Copy, Default)]
struct Destination<'a> {
    file: Option<&'a str>,
    is_cron_table: bool,
}

/// One simple command, as it is written and as it runs.
struct Stage<'a, 'c> {
    command: &'a Command,
    /// Its outermost call, then those that this carries.
    calls: &'a [Call<'c>],
    destination: Destination<'a>,
}

impl<'c> Stage<'_, 'c> {
    fn first(&self) -> &Call<'c> {
        &self.calls[0]
    }

    fn text(&self, span: Span) -> &str {
        span.of(&self.first().source.text)
    }
}

struct Search<'a, 'c> {
    subject: &'a Subject<'a, 'c>,
    /// For each command of the source, its first call.
    commands: FxHashMap<Span, usize>,
    /// Where the parameters start that nothing has set.
    unset: FxHashSet<usize>,
    cron_files: &'a FxHashSet<&'a str>,
    /// The compound commands around the current one whose output goes somewhere.
    around: Vec<(Span, Destination<'a>)>,
    out: &'a mut Vec<Finding>,
}

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let any = |test: fn(&Call<'_>) -> bool| subject.trace.calls.iter().any(test);
    let installs = any(|call| call.has_effect(Effect::Install));
    let writes_text =
        any(|call| call.may_change()) && any(|call| call.only_prints() || call.canonical_name() == "crontab");
    let has_signs = |text: &str| {
        let mut found = [false; 256];
        text.bytes().for_each(|byte| found[usize::from(byte)] = true);
        let has = |signs: &[u8]| signs.iter().any(|sign| found[usize::from(*sign)]);
        (has(b"$`") && has(b"\"<"))
            || (has(b"&") && has(b"?"))
            || (installs && has(b"<>"))
            || (writes_text && has(b"\\%"))
    };
    if !subject.steps.iter().any(|step| has_signs(step.text)) {
        return;
    }
    let mut sources: Vec<(&Rc<Source>, FxHashMap<Span, usize>)> = Vec::new();
    let mut positions: FxHashMap<*const Source, usize> = FxHashMap::default();
    for call in subject.trace.calls.iter().filter(|call| !call.context.skimmed) {
        let position = *positions.entry(Rc::as_ptr(&call.source)).or_insert_with(|| {
            sources.push((&call.source, FxHashMap::default()));
            sources.len() - 1
        });
        sources[position].1.entry(call.command).or_insert(call.index);
    }
    let mut unset: FxHashMap<*const Source, FxHashSet<usize>> = FxHashMap::default();
    for (source, span) in &subject.trace.unset {
        unset.entry(Rc::as_ptr(source)).or_default().insert(span.start);
    }
    let installers = subject.trace.calls.iter().filter(|call| call.canonical_name() == "crontab");
    let cron_files = installers
        .flat_map(|call| &call.targets)
        .filter(|file| file.access == Access::Read)
        .map(|file| file.path.as_str())
        .collect();
    for (source, commands) in sources.into_iter().filter(|(source, _)| has_signs(&source.text)) {
        let unset = unset.remove(&Rc::as_ptr(source)).unwrap_or_default();
        walk(
            &source.script,
            &mut Search { subject, commands, unset, cron_files: &cron_files, around: Vec::new(), out },
        );
    }
}

/// Whether cron reads this file as a table of jobs.
pub fn is_cron_file(file: &str) -> bool {
    file == "/etc/crontab"
        || matches!(path::parent(file), Some("/etc/cron.d" | "/var/spool/cron" | "/var/spool/cron/crontabs"))
}

impl<'a, 'c> Search<'a, 'c> {
    fn calls_of(&self, command: &Command) -> &'a [Call<'c>] {
        let Some(&first) = self.commands.get(&command.span) else { return &[] };
        let calls = &self.subject.trace.calls[first..];
        let carried =
            calls.iter().skip(1).take(REACH).take_while(|call| call.parent.is_some_and(|parent| parent >= first));
        &calls[..=carried.count()]
    }

    fn own_destination(&self, calls: &'a [Call<'c>]) -> Option<Destination<'a>> {
        let passes_text_on = |call: &Call<'_>| {
            call.only_prints() || call.kind == CallKind::Redirect || call.language() == Some(Runs::Code(Language::Sed))
        };
        let mut files = calls
            .iter()
            .flat_map(|call| &call.targets)
            .filter(|file| matches!(file.access, Access::Write | Access::Edit));
        let file = files.next().filter(|_| calls.iter().any(passes_text_on)).map(|file| file.path.as_str());
        let is_cron_table = calls.iter().any(|call| call.canonical_name() == "crontab" && !call.has_option(&["-l"]))
            || file.is_some_and(|file| is_cron_file(file) || self.cron_files.contains(file));
        (file.is_some() || is_cron_table).then_some(Destination { file, is_cron_table })
    }
}

impl Visitor for Search<'_, '_> {
    fn pipeline(&mut self, pipeline: &Pipeline) {
        self.around.retain(|(span, _)| span.contains(pipeline.span));
        let mut destination = self.around.last().map(|(_, destination)| *destination).unwrap_or_default();
        for command in pipeline.stages.iter().rev() {
            let calls = self.calls_of(command);
            let is_filter = calls.iter().all(|call| {
                call.only_prints()
                    || call.effects.is_empty()
                    || call.is(crate::catalog::Trait::Filter)
                    || call.is(crate::catalog::Trait::ReadsToEnd)
            });
            destination =
                self.own_destination(calls).unwrap_or(if is_filter { destination } else { Destination::default() });
            if !matches!(command.kind, CommandKind::Simple { .. }) {
                self.around.push((command.span, destination));
            } else if !calls.is_empty() {
                let stage = Stage { command, calls, destination };
                bare_words::check(&stage, self.out);
                expansions::check(self.subject, &stage, &self.unset, self.out);
                written_text::check(self.subject, &stage, self.out);
                // What a substitution prints goes into its word, and not where the command's own output does.
                self.around.push((command.span, Destination::default()));
            }
        }
    }

    fn escaped_substitution(&mut self, _part: &Part, _text: &str, _script: &Script) {}
}
