//! Writes a remedy as edits of its step, and declares how they change what the plan does.

use super::call_edits::{self, insert_after, insert_before, run_before, written};
use super::compose::closing;
use super::{as_root, portable, quoting, rule_fix, runner, server, venv};
use crate::catalog::Trait;
use crate::checks::Subject;
use crate::interp::{CallKind, Source};
use crate::model::path::Route;
use crate::model::{Difference, Edit, NewWord, Remedy, Span};
use crate::syntax::{Item, quote};
use crate::{Shell, syntax};

/// One remedy as shell. Its edits are made together or not at all, and a step that they leave blank is dropped.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub edits: Vec<Edit>,
    pub differences: Vec<Difference>,
}

/// `None` where the remedy cannot be written into `step`, as when the words to change are computed.
pub fn write(subject: &Subject<'_, '_>, step: usize, remedy: &Remedy) -> Option<Patch> {
    let (edits, differences) = match remedy {
        Remedy::FirstOf(remedies) => return remedies.iter().find_map(|remedy| write(subject, step, remedy)),
        Remedy::OnFinalText(remedy) => return write(subject, step, remedy),
        Remedy::All(remedies) => {
            let patches: Vec<Patch> = remedies.iter().map(|it| write(subject, step, it)).collect::<Option<_>>()?;
            let differences = patches.iter().flat_map(|patch| patch.differences.clone()).collect();
            (patches.into_iter().flat_map(|patch| patch.edits).collect(), differences)
        }
        Remedy::Retype(edits) => (edits.clone(), vec![Difference::Reading]),
        Remedy::CorrectLine(edit) => {
            (vec![edit.clone()], vec![Difference::DropCalls, Difference::AddCalls, Difference::State])
        }
        Remedy::Portable(construct) => (
            portable::edits(&subject.trace.source(step)?.text, construct),
            vec![Difference::DropCalls, Difference::AddCalls],
        ),
        Remedy::Subshell | Remedy::Group | Remedy::HandToBash => (of_step(subject, step, remedy)?, Vec::new()),
        Remedy::DetachJob { job, main, holder, serves } => {
            let (job, calls) = (subject.trace.jobs.get(*job)?, &subject.trace.calls);
            let edits = server::redirect_job(
                subject,
                job,
                main.and_then(|main| calls.get(main)),
                calls.get(*holder)?,
                *serves,
            )?;
            (edits, vec![Difference::Background, Difference::AddCalls])
        }
        _ => of_call(subject, remedy)?,
    };
    Some(Patch { edits, differences })
}

fn of_step(subject: &Subject<'_, '_>, step: usize, remedy: &Remedy) -> Option<Vec<Edit>> {
    let Source { text, script, .. } = &**subject.trace.source(step)?;
    let (open, close) = match remedy {
        Remedy::Subshell => ("(", ")"),
        Remedy::Group => ("{ ", "}"),
        _ => return Some(vec![portable::hand_to_bash(text)]),
    };
    let start = script.items.first()?.span.start;
    Some(vec![Edit::insert(start, open), Edit::insert(text.trim_end().len(), closing(text, script, close))])
}

fn of_call(subject: &Subject<'_, '_>, remedy: &Remedy) -> Option<(Vec<Edit>, Vec<Difference>)> {
    use Difference::{AddCalls, Background, DropCalls, Options, Program, State, User, Words};
    let trace = subject.trace;
    let call = trace.calls.get(remedy.call()?)?;
    let text = |span: Span| span.of(&call.source.text);
    let edit = |edit| call.source.lift_all([edit]);
    let values = |words: &[String]| written(call, &words.iter().cloned().map(NewWord::Value).collect::<Vec<_>>());
    Some(match remedy {
        Remedy::ApplyRule { rule, keeps_input, .. } => {
            let found = call.reading.as_ref()?.matches.iter().find(|found| found.rule.id == *rule)?;
            let mut fix = found.rule.fix.clone()?;
            fix.remove.retain(|option| !keeps_input || option != "-i");
            (rule_fix::edits(trace, call.index, found, &fix)?, rule_fix::differences(&fix))
        }
        Remedy::SetWords { words, .. } => {
            let old =
                words.iter().filter_map(|(position, _)| call.argv.get(*position)).map(|arg| arg.value.to_string());
            let changed = old.chain(words.iter().flat_map(|(_, new)| new.clone())).collect();
            (call_edits::set_words(call, words)?, vec![Words(changed)])
        }
        Remedy::SetLoopList { list, words, .. } => {
            (edit(Edit::replace(*list, written(call, words)))?, vec![DropCalls, AddCalls, State])
        }
        Remedy::AddWords { after, words, .. } => {
            (insert_after(call, *after, &values(words))?, vec![Words(words.clone())])
        }
        Remedy::RemoveOption { option, .. } => {
            (call_edits::remove_options(call, &[option])?, vec![Words(vec![(*option).to_owned()])])
        }
        Remedy::Wrap { words, .. } => {
            let elevates =
                subject.catalog.program(words.first()?).is_some_and(|it| it.traits.contains(&Trait::Elevates));
            (insert_before(call, 0, &values(words))?, elevates.then_some(User).into_iter().collect())
        }
        Remedy::Unwrap { .. } => {
            let wrapper = trace.wrappers(call).next()?;
            (edit(Edit::delete(Span::new(wrapper.span().start, call.span().start)))?, vec![User, State])
        }
        Remedy::ReplaceCall { commands, .. } => (call_edits::replace_call(call, commands)?, vec![DropCalls, AddCalls]),
        Remedy::DropCall { .. } => {
            let state = (call.kind == CallKind::Builtin).then_some(State);
            (call_edits::remove_call(trace, call)?, [DropCalls].into_iter().chain(state).collect())
        }
        Remedy::DropCommand { span, .. } => (call_edits::remove_command(trace, call, *span)?, vec![DropCalls, State]),
        Remedy::Source { script, .. } => {
            let builtin = if subject.shell == Shell::Sh || !call.source.is_step(call.step) { ". " } else { "source " };
            let before = Some(Span::new(call.command.start, call.argv.get(*script)?.span.start));
            let before = before.filter(|before| !text(*before).contains(['<', '>']))?;
            (edit(Edit::replace(before, builtin))?, vec![DropCalls, AddCalls, State])
        }
        Remedy::ChangeDirectory { path, .. } => {
            let route = Route::between(&call.directory, path)?;
            (edit(Edit::replace(call.span(), format!("cd {}", route.word())))?, vec![DropCalls, AddCalls, State])
        }
        Remedy::Load { loader, .. } => (run_before(call, loader)?, vec![AddCalls]),
        Remedy::RunLines { lines, .. } => {
            (edit(Edit::insert(call.command.end, then_run(lines)?))?, vec![AddCalls, State])
        }
        Remedy::RunFirst { commands, .. } => (super::first::run_first(trace, call, commands)?, vec![AddCalls]),
        Remedy::MakeExecutable { .. } => {
            (run_before(call, &format!("chmod +x {}", text(call.argv.first()?.span)))?, vec![AddCalls])
        }
        Remedy::MakeVenv { name, switch, sees_system_packages, .. } => {
            let python = if call.name().starts_with("python3") { call.name() } else { "python3" };
            let option = if *sees_system_packages { "--system-site-packages " } else { "" };
            (run_before(call, &format!("{}{python} -m venv {option}{name}", switch.map_or("", text)))?, vec![AddCalls])
        }
        Remedy::CallFromVenv { venv, is_outside, .. } => {
            (venv::call_from_venv(trace, call, venv, *is_outside)?, vec![Program])
        }
        Remedy::CallFromVariable { variable, .. } => (venv::call_from_variable(trace, call, variable)?, vec![Program]),
        Remedy::PutOnPath { venv, .. } => (venv::put_on_path(trace, call, venv)?, Vec::new()),
        Remedy::RunInEnvironment { .. } => (runner::run_in_environment(trace, call)?, vec![Program, Options]),
        Remedy::ExpandAlias { text, .. } => (call_edits::replace_arg(call, 0, text)?, vec![Difference::Reading]),
        Remedy::Protect { signs, .. } => {
            (call.source.lift_all(signs.iter().map(|at| Edit::insert(*at, "\\")))?, vec![Difference::Reading])
        }
        Remedy::QuoteDocument { redirect, .. } => {
            (edit(quoting::literal_document(text(*redirect), *redirect)?)?, vec![Difference::Reading])
        }
        Remedy::QuoteText { span, .. } => {
            (edit(Edit::replace(*span, quoting::one_word(text(*span))?))?, vec![Difference::Reading])
        }
        Remedy::InterpretEscapes { .. } => (insert_after(call, 0, "-e")?, vec![Difference::Reading]),
        Remedy::WriteAsRoot { redirect, file, .. } => {
            (as_root::write_as_root(subject, call, *redirect, *file)?, vec![User, Background, DropCalls, AddCalls])
        }
        Remedy::RenameFile { span, name, .. } => {
            (edit(Edit::replace(*span, Some(name).filter(|name| quote(name) == **name)?))?, vec![State])
        }
        Remedy::SplitStatements { position, ends, .. } => {
            (quoting::split_statements(call, *position, ends)?, vec![Options])
        }
        Remedy::MakeFolder { position, .. } => {
            let wrappers = text(Span::new(call.command.start, call.span().start));
            (run_before(call, &format!("{wrappers}mkdir -p {}", text(call.argv.get(*position)?.span)))?, vec![AddCalls])
        }
        Remedy::Background { .. } => (server::move_to_background(subject, call)?, vec![Background, AddCalls]),
        _ => return None,
    })
}

/// ` && LINES`, through `eval` unless they are one plain command.
fn then_run(lines: &str) -> Option<String> {
    let script = syntax::parse(lines).ok()?;
    let is_plain =
        |item: &Item| item.span.len() == lines.len() && item.pipelines.len() == 1 && item.background.is_none();
    let is_one_command = matches!(script.items.as_slice(), [only] if is_plain(only)) && !lines.contains("<<");
    Some(if is_one_command { format!(" && {lines}") } else { format!(" && eval {}", quote(lines)) })
}
