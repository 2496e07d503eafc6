//! Servers and jobs: a step ends only when nothing holds its output open.

use std::rc::Rc;

use super::Scene;
use crate::catalog::{Trait, Wait};
use crate::interp::programs::credentials;
use crate::interp::{Access, Call, CallKind, Job, Sink};
use crate::model::{Edit, Effect, Executor, Finding, FixKind, Severity, Shell, Span, value};
use crate::syntax::quote;

/// Seconds that a server is given to fail, and to open a port that a later step uses.
const SETTLE_SECONDS: u32 = 2;
const LISTEN_SECONDS: u32 = 20;
/// How far ahead a use of the server's port or log is looked for.
const CALLS_AHEAD: usize = 64;

pub fn check(scene: &Scene<'_, '_>, out: &mut Vec<Finding>) {
    check_jobs(scene, false, out);
}

/// Once a server's step is enclosed or joined to others, it no longer shows that nothing waits for the server to start.
pub fn check_servers(scene: &Scene<'_, '_>, out: &mut Vec<Finding>) {
    check_jobs(scene, true, out);
}

fn check_jobs(scene: &Scene<'_, '_>, only_servers: bool, out: &mut Vec<Finding>) {
    if scene.executor == Executor::Human || scene.trace.jobs.is_empty() {
        return;
    }
    let calls = &scene.trace.calls;
    let ends_jobs = |call: &Call<'_>| {
        matches!(call.name(), "wait" | "fg" | "kill" | "pkill") && !call.args().iter().any(|arg| arg.value == "-0")
    };
    let enders: Vec<usize> =
        calls.iter().enumerate().filter(|(_, call)| ends_jobs(call)).map(|(index, _)| index).collect();
    let is_one_shell = scene.executor == Executor::Persistent;
    for job in &scene.trace.jobs {
        let own = calls.get(job.calls.clone()).unwrap_or_default();
        // What comes before the one command of a job is a substitution, which no redirect of that command reaches.
        let is_whole_job = |call: &Call<'_>| Rc::ptr_eq(&call.source, &job.source) && call.command == job.span;
        let main = own.iter().position(is_whole_job).filter(|_| job.single);
        let own = own.get(main.unwrap_or(0)..).unwrap_or_default();
        let is_waited_for = job.shell_holds_output && scene.shell == Shell::Bash;
        let holds_output = |call: &&Call<'_>| {
            [call.context.stdout, call.context.stderr].contains(&Sink::Step)
                || (is_waited_for && !call.context.replaces_shell && may_run_long(call))
        };
        let mut holders =
            own.iter().filter(|call| call.kind == CallKind::Program && !call.effects.is_empty()).filter(holds_output);
        let Some(holder) = holders.rfind(|call| !call.context.bounded && !call.context.glimpsed) else { continue };
        let next_ender =
            enders.get(enders.partition_point(|index| *index < job.calls.end)).and_then(|index| calls.get(*index));
        let is_ended = next_ender.is_some_and(|ender| is_one_shell || ender.step == job.step);
        let is_collected = scene.steps.get(job.step).is_some_and(|step| step.step.background);
        let is_task = is_one_shell || next_ender.is_some_and(|ender| matches!(ender.name(), "wait" | "fg"));
        let is_called = || !is_task && holder.has_effect(Effect::Execute) && awaited_port(scene, holder).is_some();
        let serves = own.iter().any(|call| waits(call, Wait::Server)) || is_called();
        let ends_by_itself = !serves && !own.iter().any(|call| waits(call, Wait::Follow));
        if is_ended || is_collected || (is_one_shell && ends_by_itself) || (only_servers && !serves) {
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
        out.push(finding.fix(FixKind::Repair, redirect_job(scene, job, main.and(own.first()), holder, serves)));
    }
}

pub fn waits(call: &Call<'_>, wait: Wait) -> bool {
    call.reading.iter().flat_map(|reading| &reading.matches).any(|found| found.rule.waits == Some(wait))
}

fn may_run_long(call: &Call<'_>) -> bool {
    call.has_effect(Effect::Execute) || waits(call, Wait::Server) || waits(call, Wait::Follow)
}

fn calls_after<'a, 'c>(scene: &Scene<'a, 'c>, call: &Call<'_>) -> impl Iterator<Item = &'a Call<'c>> {
    let next = scene.trace.calls.partition_point(|other| std::ptr::from_ref(other).cast() <= std::ptr::from_ref(call));
    scene.trace.calls.iter().skip(next).take(CALLS_AHEAD)
}

fn log_file(scene: &Scene<'_, '_>, call: &Call<'_>) -> String {
    // nohup writes this file only at a terminal, but the plan counts on it.
    if calls_after(scene, call)
        .flat_map(Call::args)
        .any(|arg| matches!(arg.value.as_str(), "nohup.out" | "./nohup.out"))
    {
        return "nohup.out".to_owned();
    }
    let name: String = call
        .name()
        .chars()
        .filter(|character| character.is_ascii_alphanumeric() || "._-".contains(*character))
        .collect();
    format!("/tmp/{name}.$$.log")
}

/// The redirects that `call` still lacks, to a log named after `server`.
fn redirects(scene: &Scene<'_, '_>, call: &Call<'_>, server: &Call<'_>) -> String {
    let output = call.targets.iter().rfind(|target| matches!(target.access, Access::Write | Access::Edit));
    let writes_data = output.is_some_and(|file| !["log", ".out"].iter().any(|ending| file.path.ends_with(ending)));
    match (call.context.stdout, call.context.stderr) {
        (Sink::File, Sink::File) => String::new(),
        (Sink::File, _) if writes_data => format!(" 2>{}", log_file(scene, server)),
        (Sink::File, _) => " 2>&1".to_owned(),
        (_, Sink::File) => format!(" >{}", log_file(scene, server)),
        _ => format!(" >{} 2>&1", log_file(scene, server)),
    }
}

/// `main` is the job's one command, if it has no other.
fn redirect_job(
    scene: &Scene<'_, '_>,
    job: &Job,
    main: Option<&Call<'_>>,
    holder: &Call<'_>,
    serves: bool,
) -> Option<Vec<Edit>> {
    let mut edits = if job.single {
        vec![Edit::insert(job.span.end, redirects(scene, main.unwrap_or(holder), holder))]
    } else {
        vec![
            Edit::insert(job.span.start, "{ "),
            Edit::insert(job.span.end, format!("; }} >{} 2>&1", log_file(scene, holder))),
        ]
    };
    let is_last = Span::new(job.ampersand.end, job.source.text.len()).of(&job.source.text).trim().is_empty();
    if serves && is_last {
        // What only seems to be a server may be a task that has done its work.
        let is_server =
            scene.trace.calls.iter().take(job.calls.end).skip(job.calls.start).any(|it| waits(it, Wait::Server));
        let otherwise = if is_server { "" } else { " 2>/dev/null || wait $!" };
        let wait = await_start(scene, holder, holder.context.elevated);
        edits.push(Edit::insert(job.ampersand.end, format!(" {wait}{otherwise}")));
        // This executor's own `cd DIR &&` would otherwise go to the background with the job.
        if scene.executor == Executor::Aoss && !job.source.text.starts_with("sudo") {
            edits.insert(0, Edit::insert(job.span.start, "{ "));
            edits.push(Edit::insert(job.ampersand.end, "; }"));
        }
    }
    job.source.lift_all(edits)
}

/// The port on which a later call reaches `server`.
fn awaited_port(scene: &Scene<'_, '_>, server: &Call<'_>) -> Option<u16> {
    let numbers =
        server.args().iter().flat_map(|arg| arg.value.split([':', '='])).filter_map(|word| word.parse::<u16>().ok());
    let given: Vec<u16> = numbers.filter(|number| *number >= 80).collect();
    // With no port in its own words, a request after another server may be for that one.
    let may_serve = |call: &Call<'_>| waits(call, Wait::Server) || (call.context.background && may_run_long(call));
    let is_before_next = |call: &&Call<'_>| !given.is_empty() || call.step == server.step || !may_serve(call);
    let addresses = calls_after(scene, server)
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

/// Shell that waits for the job just started, and fails if it has died.
fn await_start(scene: &Scene<'_, '_>, server: &Call<'_>, is_another_user: bool) -> String {
    let is_alive = if is_another_user { "[ -d /proc/$! ]" } else { "kill -0 $!" };
    let has_bash = scene.shell == Shell::Bash && server.source.is_step(server.step);
    match awaited_port(scene, server).filter(|_| has_bash) {
        Some(port) => format!(
            "for _ in {{1..{LISTEN_SECONDS}}}; do sleep 1; {is_alive} && ! : </dev/tcp/localhost/{port} || break; done 2>/dev/null; {is_alive}"
        ),
        None => format!("sleep {SETTLE_SECONDS}; {is_alive}"),
    }
}

/// Runs the whole simple command of `server` in the background.
pub fn move_to_background(scene: &Scene<'_, '_>, server: &Call<'_>) -> Option<Vec<Edit>> {
    // A script that serves is moved as a whole, since its text cannot be edited from here.
    let is_editable = |call: &&Call<'_>| call.source.lift(Edit::insert(call.command.start, "")).is_some();
    let call = std::iter::once(server).chain(scene.trace.wrappers(server)).find(is_editable)?;
    let same_command = |other: &&Call<'_>| other.shares_command(call);
    let chain: Vec<&Call<'_>> =
        std::iter::once(call).chain(scene.trace.wrappers(call).take_while(same_command)).collect();
    let outermost = *chain.last()?;
    let has_document = outermost.command.of(&call.source.text).contains("<<");
    if call.context.looped
        || chain.iter().any(|link| link.kind != CallKind::Program)
        || (has_document && call.source.script.items.len() > 1)
    {
        return None;
    }
    if matches!(outermost.context.stdout, Sink::Pipe | Sink::FullPipe | Sink::ShortPipe) {
        return move_pipeline(scene, server, call);
    }
    let program =
        chain.iter().rev().find(|link| !link.is(Trait::Elevates) && !link.is(Trait::Assigns)).unwrap_or(&call);
    let nohup = if chain.iter().any(|link| link.canonical_name() == "nohup") { "" } else { "nohup " };
    let input = if outermost.context.stdin.is_open() { " </dev/null" } else { "" };
    let (start, end) = (program.span().start, call.command.end);
    let tail = format!("{input}{} &", redirects(scene, outermost, server));
    // This executor gives its password only to a step that starts with `sudo`.
    let is_plain = outermost.span() == call.command && !call.command.of(&call.source.text).contains(['$', '`', '~']);
    if scene.executor == Executor::Aoss && outermost.name() == "sudo" && is_plain && call.command.start == 0 {
        let inner =
            format!("{nohup}{}{tail} sleep {SETTLE_SECONDS}; kill -0 $!", Span::new(start, end).of(&call.source.text));
        return call.source.lift_all([Edit::replace(Span::new(start, end), format!("sh -c {}", quote(&inner)))]);
    }
    let wait = await_start(scene, server, chain.iter().any(|link| link.is(Trait::Elevates)));
    call.source.lift_all([
        Edit::insert(call.command.start, "{ "),
        Edit::insert(start, nohup),
        Edit::insert(end, format!("{tail} {wait}; }}")),
    ])
}

/// Runs the pipeline that `call` feeds in the background, so that its readers still get the server's output.
fn move_pipeline(scene: &Scene<'_, '_>, server: &Call<'_>, call: &Call<'_>) -> Option<Vec<Edit>> {
    let mut pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let span = pipelines.find(|pipeline| pipeline.stages.iter().any(|stage| stage.span == call.command))?.span;
    let tail = format!("; }} </dev/null >{} 2>&1 & {}; }}", log_file(scene, server), await_start(scene, server, false));
    let is_one_line = !span.of(&call.source.text).contains("<<");
    call.source.lift_all([Edit::insert(span.start, "{ { "), Edit::insert(span.end, tail)]).filter(|_| is_one_line)
}
