//! Servers and jobs: a step ends only when nothing holds its output open.

use std::rc::Rc;

use super::Subject;
use crate::catalog::Wait;
use crate::interp::programs::credentials;
use crate::interp::{Call, CallKind, Sink};
use crate::model::{Edit, Effect, Executor, Finding, FixKind, Remedy, Severity, Shell, Span, value};

/// How far ahead a use of the server's port or log is looked for.
const CALLS_AHEAD: usize = 64;

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    if subject.executor == Executor::Human || subject.trace.jobs.is_empty() {
        return;
    }
    let calls = &subject.trace.calls;
    let ends_jobs = |call: &Call<'_>| {
        matches!(call.name(), "wait" | "fg" | "kill" | "pkill") && !call.args().iter().any(|arg| arg.value == "-0")
    };
    let enders: Vec<usize> =
        calls.iter().enumerate().filter(|(_, call)| ends_jobs(call)).map(|(index, _)| index).collect();
    let is_one_shell = subject.executor == Executor::Persistent && !subject.has_shell_per_step();
    for (number, job) in subject.trace.jobs.iter().enumerate() {
        let own = calls.get(job.calls.clone()).unwrap_or_default();
        // What comes before the one command of a job is a substitution, which no redirect of that command reaches.
        let is_whole_job = |call: &Call<'_>| Rc::ptr_eq(&call.source, &job.source) && call.command == job.span;
        let main = own.iter().position(is_whole_job).filter(|_| job.single);
        let own = own.get(main.unwrap_or(0)..).unwrap_or_default();
        let is_waited_for = job.shell_holds_output && subject.shell == Shell::Bash;
        let holds_output = |call: &&Call<'_>| {
            [call.context.stdout, call.context.stderr].contains(&Sink::Step)
                || (is_waited_for && !call.context.replaces_shell && may_run_long(call))
        };
        let mut holders =
            own.iter().filter(|call| call.kind == CallKind::Program && !call.effects.is_empty()).filter(holds_output);
        let Some(holder) = holders.rfind(|call| !call.context.bounded && !call.context.skimmed) else { continue };
        // `$!` stands for the latest job alone.
        let next_job = subject.trace.jobs.get(number + 1).map_or(usize::MAX, |next| next.calls.start);
        let is_for_another = |ender: &Call<'_>| {
            ender.index >= next_job && matches!(ender.args(), [only] if only.span.of(&ender.source.text) == "$!")
        };
        let later = enders.iter().skip(enders.partition_point(|index| *index < job.calls.end)).take(CALLS_AHEAD);
        let next_ender = later.filter_map(|index| calls.get(*index)).find(|ender| !is_for_another(ender));
        let block = |step: usize| subject.steps.get(step)?.step.block;
        // A doc's block is sent as a whole.
        let is_together = |step| step == job.step || (block(step).is_some() && block(step) == block(job.step));
        let is_ended = next_ender.is_some_and(|ender| is_one_shell || is_together(ender.step));
        let is_collected = subject.steps.get(job.step).is_some_and(|step| step.step.background);
        let is_task = is_one_shell || next_ender.is_some_and(|ender| matches!(ender.name(), "wait" | "fg"));
        let is_called = || !is_task && holder.has_effect(Effect::Execute) && awaited_port(subject, holder).is_some();
        let serves = own.iter().any(|call| waits(call, Wait::Server)) || is_called();
        let ends_by_itself = !serves && !own.iter().any(|call| waits(call, Wait::Follow));
        if is_ended || is_collected || (is_one_shell && ends_by_itself) {
            continue;
        }
        let who = if holder.context.stderr == Sink::File && holder.context.stdout == Sink::File {
            "the shell that waits for it keeps"
        } else {
            "keeps"
        };
        let message = format!(
            "`{}` runs in the background but {who} the step's output open, so the step does not end.",
            holder.name()
        );
        let finding =
            Finding::new("job-holds-output", Severity::Error, job.source.place(job.span.to(job.ampersand)), message);
        let main = main.and(own.first()).map(|call| call.index);
        out.push(
            finding.remedy(FixKind::Repair, Remedy::DetachJob { job: number, main, holder: holder.index, serves }),
        );
    }
}

pub fn waits(call: &Call<'_>, wait: Wait) -> bool {
    call.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.waits == Some(wait))
}

fn may_run_long(call: &Call<'_>) -> bool {
    call.has_effect(Effect::Execute) || waits(call, Wait::Server) || waits(call, Wait::Follow)
}

pub fn calls_after<'a, 'c>(subject: &Subject<'a, 'c>, call: &Call<'_>) -> impl Iterator<Item = &'a Call<'c>> {
    subject.trace.calls.iter().skip(call.index + 1).take(CALLS_AHEAD)
}

/// The port on which a later call reaches `server`.
pub fn awaited_port(subject: &Subject<'_, '_>, server: &Call<'_>) -> Option<u16> {
    let numbers =
        server.args().iter().flat_map(|arg| arg.value.split([':', '='])).filter_map(|word| word.parse::<u16>().ok());
    let given: Vec<u16> = numbers.filter(|number| *number >= 80).collect();
    // With no port in its own words, a request after another server may be for that one.
    let may_serve = |call: &Call<'_>| waits(call, Wait::Server) || (call.context.background && may_run_long(call));
    let is_before_next = |call: &&Call<'_>| !given.is_empty() || call.step == server.step || !may_serve(call);
    let addresses = calls_after(subject, server)
        .take_while(is_before_next)
        .filter(|call| call.context.machine == server.context.machine)
        .flat_map(Call::args);
    addresses
        .filter(|arg| {
            value::is_known(&arg.value) && !arg.value.starts_with('/') && credentials::is_loopback(&arg.value)
        })
        .find_map(|arg| {
            let port = arg.value.rsplit_once(':')?.1.split('/').next()?.parse().ok()?;
            (given.is_empty() || given.contains(&port)).then_some(port)
        })
}

/// Whether the catalogue knows that the call serves, and does not only guess it from a name.
pub fn is_known_server(call: &Call<'_>) -> bool {
    let mut rules = call.reading.iter().flat_map(|reading| &reading.matches).map(|found| found.rule);
    rules.any(|rule| rule.waits == Some(Wait::Server) && !rule.guess)
}

/// The calls of the simple command that takes `server` along to the background, innermost first.
pub fn movable<'a, 'c>(subject: &Subject<'a, 'c>, server: &Call<'_>) -> Option<Vec<&'a Call<'c>>> {
    let server = subject.trace.calls.get(server.index)?;
    // A script that serves is moved as a whole, since its text cannot be edited from here.
    let is_editable = |call: &&Call<'_>| call.source.lift(Edit::insert(call.command.start, "")).is_some();
    let call = std::iter::once(server).chain(subject.trace.wrappers(server)).find(is_editable)?;
    let wrappers = subject.trace.wrappers(call).take_while(|other| other.shares_command(call));
    let chain: Vec<&Call<'_>> = std::iter::once(call).chain(wrappers).collect();
    let has_document = call.command.of(&call.source.text).contains("<<");
    let is_piped = chain.last().is_some_and(|outermost| !matches!(outermost.context.stdout, Sink::Step | Sink::File));
    let is_bound = call.context.looped
        || pipeline_of(call).map_or(is_piped, |span| span.of(&call.source.text).contains("<<"))
        || chain.iter().any(|link| link.kind != CallKind::Program)
        || (has_document && call.source.script.items.len() > 1);
    (!is_bound).then_some(chain)
}

/// The pipeline of which the call is one stage among several, unless that lies in a compound command.
pub fn pipeline_of(call: &Call<'_>) -> Option<Span> {
    let pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let mut several = pipelines.filter(|pipeline| pipeline.stages.len() > 1);
    Some(several.find(|pipeline| pipeline.stages.iter().any(|stage| stage.span == call.command))?.span)
}
