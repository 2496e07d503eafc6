//! Commands that wait for ever, and the other rules of the catalogue that carry no risk.

use super::{Subject, background, guesses, walks};
use crate::catalog::lists::files;
use crate::catalog::{Rule, RuleMatch, Trait, Wait};
use crate::interp::{Access, Call, NoteKind, Sink, Stdin};
use crate::model::{Effect, Executor, Finding, FixKind, PlanKind, Remedy, Risk, Severity, Span};
use crate::packages::{Family, System};

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for (index, call) in subject.trace.calls.iter().enumerate().filter(|(_, call)| !call.context.skimmed) {
        for found in call.reading.iter().flat_map(|reading| &reading.matches) {
            match found.rule.waits {
                _ if is_answered(subject, call, found.rule) || guesses::is_needless(subject, call, found.rule) => {}
                Some(Wait::Walk) => out.extend(walks::check(subject, index, call, found)),
                Some(wait) => out.extend(severity(subject, call, wait).map(|severity| {
                    let goes_on = subject.kind.is_maintained()
                        && files::GOES_ON_WITHOUT_TERMINAL.contains(&found.rule.id.as_str());
                    let severity =
                        if goes_on { Severity::Warning } else { found.rule.severity.unwrap_or(severity).min(severity) };
                    let finding = from_rule(subject, index, call, found, severity);
                    if guesses::is_doubtful(subject, call, found.rule) { as_guess(finding) } else { finding }
                })),
                None if found.rule.risk.is_none() => {
                    out.push(from_rule(subject, index, call, found, found.rule.severity.unwrap_or(Severity::Warning)));
                }
                None => {}
            }
        }
        if reads_endless_device(call) && severity(subject, call, Wait::Flood).is_some() {
            let message = format!("`{}` reads to the end of a device that has none.", call.name());
            out.push(Finding::new("endless-output", Severity::Error, call.place(), message).call(Some(index)));
        }
    }
    if subject.executor == Executor::Human {
        return;
    }
    for note in &subject.trace.notes {
        let call = note.call.and_then(|index| subject.trace.calls.get(index));
        let error = |rule, message| Finding::new(rule, Severity::Error, note.place, message).call(note.call);
        out.extend(match (&note.kind, call) {
            (NoteKind::EndlessLoop, _) => Some(error("endless-loop", "Nothing ends this loop.")),
            (NoteKind::WaitsForInput, _)
                if !has_no_input(subject) && !call.is_some_and(|call| looks_first(subject, call)) =>
            {
                Some(error("waits-for-input", "This waits for input that nobody will type."))
            }
            (NoteKind::NeverEnds, Some(call)) if severity(subject, call, Wait::Server).is_some() => {
                let finding = error("endless-code", "This code serves or loops until it is interrupted.");
                let finding = finding.remedy(FixKind::Repair, Remedy::Background { call: call.index });
                let is_safe =
                    background::movable(subject, call).is_some() && !guesses::is_started_by_code(subject, call);
                Some(if is_safe { finding } else { as_guess(finding) })
            }
            _ => None,
        });
    }
}

fn as_guess(mut finding: Finding) -> Finding {
    finding.severity = Severity::Warning;
    finding.remedy.iter_mut().for_each(|(kind, _)| *kind = FixKind::Suggestion);
    finding
}

/// Whether the call's question is all that stands before a removal. What is graver is put to a person anyway.
fn guards_removal(call: &Call<'_>) -> bool {
    let risks = call.reading.iter().flat_map(|it| it.matches.iter().map(|found| found.rule.risk).chain([it.risk]));
    (call.has_effect(Effect::Uninstall) || call.is(Trait::Removes)) && risks.max().flatten() < Some(Risk::High)
}

/// Whether a script reads its input only after it has tested what that is, as with `[ -t 0 ]`.
fn looks_first(subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
    const REACH: usize = 64;
    let tests_input = |test: &Call<'_>| {
        matches!(test.name(), "[" | "[[" | "test")
            && test
                .args()
                .windows(2)
                .any(|pair| matches!((&*pair[0].value, &*pair[1].value), ("-t", "0") | ("-p", "/dev/stdin")))
    };
    let mut earlier =
        subject.trace.calls.iter().take(call.index).rev().take(REACH).take_while(|it| it.step == call.step);
    // `[[` is no call.
    let is_in_text = || {
        ["-t 0 ]]", "-p /dev/stdin ]]"]
            .iter()
            .any(|test| Span::new(0, call.command.start).of(&call.source.text).contains(test))
    };
    subject.kind == PlanKind::Script && call.context.conditional && (earlier.any(tests_input) || is_in_text())
}

fn has_no_input(subject: &Subject<'_, '_>) -> bool {
    subject.host.is_some_and(|host| host.has_no_input())
}

fn is_answered(subject: &Subject<'_, '_>, call: &Call<'_>, rule: &Rule) -> bool {
    let quiet = &rule.quiet_if;
    let is_repeated = quiet
        .repeated
        .as_ref()
        .zip(call.reading.as_ref())
        .is_some_and(|(option, reading)| reading.options_named(option, call.args()).count() > 1);
    let is_called = |name: &String| subject.trace.calls.iter().take(4096).any(|other| other.canonical_name() == name);
    let family = subject.target.filter(|_| call.is_local()).map(|target| System::of_target(target).family);
    is_repeated
        || (quiet.caller_feeds && matches!(call.context.stdin, Stdin::Caller))
        || call.steering.iter().any(|(name, _)| Some(name) == quiet.variable.as_ref())
        || quiet.program.as_ref().is_some_and(is_called)
        || quiet.targets.iter().any(|kind| family.is_some() && Family::of(*kind) == family)
}

/// As in `tr -dc a-z </dev/urandom`, which the patterns of the catalogue cannot see.
fn reads_endless_device(call: &Call<'_>) -> bool {
    let mut read = call.targets.iter().filter(|target| target.access == Access::Read);
    read.any(|target| matches!(target.path.as_str(), "/dev/zero" | "/dev/urandom" | "/dev/random"))
        && !background::waits(call, Wait::Flood)
        && call.is(Trait::ReadsToEnd)
}

fn from_rule(
    subject: &Subject<'_, '_>,
    index: usize,
    call: &Call<'_>,
    found: &RuleMatch<'_>,
    severity: Severity,
) -> Finding {
    let rule = found.rule;
    let finding = Finding::new(rule.id.clone(), severity, call.place(), message(call, rule, found)).call(Some(index));
    match &rule.fix {
        // In a doc, the commands below are meant for the session, and no option would bring them there.
        Some(_)
            if rule.waits == Some(Wait::Terminal) && subject.kind == PlanKind::Doc && asks(subject, index, call) =>
        {
            finding
        }
        Some(_) if rule.waits == Some(Wait::Prompt) && guards_removal(call) => finding
 .help("The question guards a removal, so planlint does not answer it. See what would go, then answer it in the command.")
 .remedy(FixKind::Suggestion, Remedy::ApplyRule { call: index, rule: rule.id.clone(), keeps_input: false }),
 Some(fix) => { let keeps_input = rule.waits == Some(Wait::Terminal) && uses_input(subject, index, call);
            finding.remedy(fix.kind, Remedy::ApplyRule { call: index, rule: rule.id.clone(), keeps_input })
        }
        None if rule.waits == Some(Wait::Server) => {
            finding.remedy(FixKind::Repair, Remedy::Background { call: call.index })
        }
        None => finding,
    }
}

/// Whether input is given to the call, or it runs something that asks for some. Without its `-i`, the input would
/// be lost, or a shell would end at once and look like a success.
fn uses_input(subject: &Subject<'_, '_>, index: usize, call: &Call<'_>) -> bool {
    !call.context.stdin.is_open() || asks(subject, index, call)
}

fn asks(subject: &Subject<'_, '_>, index: usize, call: &Call<'_>) -> bool {
    let later = subject.trace.calls.iter().skip(index + 1);
    let carried = later.take_while(|inner| inner.parent.is_some_and(|parent| parent >= index));
    let mut matches = carried.chain([call]).flat_map(|call| &call.reading).flat_map(|reading| &reading.matches);
    matches.any(|found| matches!(found.rule.waits, Some(Wait::Input | Wait::Prompt)))
}

/// Under `xargs` or in a shell that reads its script from stdin, an installer's question meets the end of its input,
/// and it gives up. A `</dev/null` of its own may be meant that way.
fn gets_no_answer(call: &Call<'_>) -> bool {
    call.context.stdin.text() == Some("")
        && call.parent.is_some()
        && (call.has_effect(Effect::Install) || call.has_effect(Effect::Uninstall))
        && !call.command.of(&call.source.text).contains('<')
}

/// The program and its subcommand, then the rule's reason.
pub fn message(call: &Call<'_>, rule: &Rule, found: &RuleMatch<'_>) -> String {
    let operands =
        call.reading.iter().flat_map(|reading| &reading.operands).take_while(|index| **index < found.subcommand_end);
    let words = operands.filter_map(|index| call.args().get(*index)).map(|arg| format!(" {}", call.shown(arg)));
    format!("`{}{}`: {}", call.name(), words.collect::<String>(), rule.why)
}

/// How bad it is that the call waits in this way here; `None` when it does not wait at all.
pub fn severity(subject: &Subject<'_, '_>, call: &Call<'_>, wait: Wait) -> Option<Severity> {
    let context = &call.context;
    let asks_for_terminal =
        || subject.trace.wrappers(call).any(|wrapper| wrapper.is_local() && wrapper.has_option(&["-t"]));
    let is_at_terminal = subject.executor == Executor::Aoss || subject.host.is_some_and(|host| host.has_terminal());
    let has_terminal = is_at_terminal && (call.is_local() || asks_for_terminal());
    let is_set = |ending: &str, is_harmless: &dyn Fn(&str) -> bool| {
        let mut variables = call.steering.iter().filter(|(name, _)| name.ends_with(ending));
        variables.any(|(_, command)| is_harmless(command.split(' ').next().unwrap_or_default()))
    };
    let is_entry_point = context.replaces_shell && matches!(subject.kind, PlanKind::Script | PlanKind::Doc);
    let waits = match wait {
        _ if subject.executor == Executor::Human => false,
        Wait::Prompt => context.stdin.is_open() || gets_no_answer(call),
        Wait::Input => {
            context.stdin.is_open() && !context.bounded && !has_no_input(subject) && !looks_first(subject, call)
        }
        Wait::Password => true,
        Wait::Screen => !(context.background && context.stdout == Sink::File),
        Wait::Editor => {
            call.is(Trait::Editor)
                || !is_set("EDITOR", &|editor| {
                    subject.catalog.program(editor).is_none_or(|it| !it.traits.contains(&Trait::Editor))
                })
        }
        Wait::Terminal => !has_terminal,
        Wait::Pager => {
            let is_switched_off = !call.is(Trait::Pager) && is_set("PAGER", &|pager| matches!(pager, "" | "cat"));
            let pages = context.stdout == Sink::Step && !is_switched_off;

            pages && has_terminal
        }
        Wait::Follow => {
            let is_awaited = context.stdout == Sink::ShortPipe || guesses::is_awaited(subject, call);
            !context.bounded && !context.background && !is_awaited && !is_entry_point
        }
        Wait::Flood => {
            !context.bounded && !context.background && !matches!(context.stdout, Sink::Pipe | Sink::ShortPipe)
        }
        Wait::Server => !context.bounded && !context.background && !is_entry_point,
        Wait::Walk => !context.bounded,
    };
    waits.then_some(Severity::Error)
}
