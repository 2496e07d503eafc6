//! Servers and jobs, moved to the background and away from the step's output.

use crate::catalog::{Trait, Wait};
use crate::checks::Subject;
use crate::checks::background::{awaited_port, calls_after, waits};
use crate::interp::{Access, Call, CallKind, Job, Sink};
use crate::model::{Edit, Span};
use crate::syntax::quote;
use crate::{Executor, Shell};

/// Seconds that a server is given to fail, and to open a port that a later step uses.
const SETTLE_SECONDS: u32 = 2;
const LISTEN_SECONDS: u32 = 20;

fn log_file(subject: &Subject<'_, '_>, call: &Call<'_>) -> String {
    // nohup writes this file only at a terminal, but the plan counts on it.
    if calls_after(subject, call)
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
fn redirects(subject: &Subject<'_, '_>, call: &Call<'_>, server: &Call<'_>) -> String {
    let output = call.targets.iter().rfind(|target| matches!(target.access, Access::Write | Access::Edit));
    let writes_data = output.is_some_and(|file| !["log", ".out"].iter().any(|ending| file.path.ends_with(ending)));
    match (call.context.stdout, call.context.stderr) {
        (Sink::File, Sink::File) => String::new(),
        (Sink::File, _) if writes_data => format!(" 2>{}", log_file(subject, server)),
        (Sink::File, _) => " 2>&1".to_owned(),
        (_, Sink::File) => format!(" >{}", log_file(subject, server)),
        _ => format!(" >{} 2>&1", log_file(subject, server)),
    }
}

/// `main` is the job's one command, if it has no other.
pub fn redirect_job(
    subject: &Subject<'_, '_>,
    job: &Job,
    main: Option<&Call<'_>>,
    holder: &Call<'_>,
    serves: bool,
) -> Option<Vec<Edit>> {
    let mut edits = if job.single {
        vec![Edit::insert(job.span.end, redirects(subject, main.unwrap_or(holder), holder))]
    } else {
        vec![
            Edit::insert(job.span.start, "{ "),
            Edit::insert(job.span.end, format!("; }} >{} 2>&1", log_file(subject, holder))),
        ]
    };
    let is_last = Span::new(job.ampersand.end, job.source.text.len()).of(&job.source.text).trim().is_empty();
    if serves && is_last {
        // What only seems to be a server may be a task that has done its work.
        let is_server =
            subject.trace.calls.iter().take(job.calls.end).skip(job.calls.start).any(|it| waits(it, Wait::Server));
        let otherwise = if is_server { "" } else { " 2>/dev/null || wait $!" };
        let wait = await_start(subject, holder, holder.context.elevated);
        edits.push(Edit::insert(job.ampersand.end, format!(" {wait}{otherwise}")));
        // This executor's own `cd DIR &&` would otherwise go to the background with the job.
        if subject.executor == Executor::Aoss && !job.source.text.starts_with("sudo") {
            edits.insert(0, Edit::insert(job.span.start, "{ "));
            edits.push(Edit::insert(job.ampersand.end, "; }"));
        }
    }
    job.source.lift_all(edits)
}

/// Shell that waits for the job just started, and fails if it has died.
fn await_start(subject: &Subject<'_, '_>, server: &Call<'_>, is_another_user: bool) -> String {
    let is_alive = if is_another_user { "[ -d /proc/$! ]" } else { "kill -0 $!" };
    let has_bash = subject.shell == Shell::Bash && server.source.is_step(server.step);
    match awaited_port(subject, server).filter(|_| has_bash) {
        Some(port) => format!(
            "for _ in {{1..{LISTEN_SECONDS}}}; do sleep 1; {is_alive} && ! : </dev/tcp/localhost/{port} || break; done 2>/dev/null; {is_alive}"
        ),
        None => format!("sleep {SETTLE_SECONDS}; {is_alive}"),
    }
}

/// Runs the whole simple command of `server` in the background.
pub fn move_to_background(subject: &Subject<'_, '_>, server: &Call<'_>) -> Option<Vec<Edit>> {
    // A script that serves is moved as a whole, since its text cannot be edited from here.
    let is_editable = |call: &&Call<'_>| call.source.lift(Edit::insert(call.command.start, "")).is_some();
    let call = std::iter::once(server).chain(subject.trace.wrappers(server)).find(is_editable)?;
    let same_command = |other: &&Call<'_>| other.shares_command(call);
    let chain: Vec<&Call<'_>> =
        std::iter::once(call).chain(subject.trace.wrappers(call).take_while(same_command)).collect();
    let outermost = *chain.last()?;
    let has_document = outermost.command.of(&call.source.text).contains("<<");
    if call.context.looped
        || chain.iter().any(|link| link.kind != CallKind::Program)
        || (has_document && call.source.script.items.len() > 1)
    {
        return None;
    }
    if matches!(outermost.context.stdout, Sink::Pipe | Sink::FullPipe | Sink::ShortPipe) {
        return move_pipeline(subject, server, call);
    }
    let program =
        chain.iter().rev().find(|link| !link.is(Trait::Elevates) && !link.is(Trait::Assigns)).unwrap_or(&call);
    let nohup = if chain.iter().any(|link| link.canonical_name() == "nohup") { "" } else { "nohup " };
    let input = if outermost.context.stdin.is_open() { " </dev/null" } else { "" };
    let (start, end) = (program.span().start, call.command.end);
    let tail = format!("{input}{} &", redirects(subject, outermost, server));
    // This executor gives its password only to a step that starts with `sudo`.
    let is_plain = outermost.span() == call.command && !call.command.of(&call.source.text).contains(['$', '`', '~']);
    if subject.executor == Executor::Aoss && outermost.name() == "sudo" && is_plain && call.command.start == 0 {
        let inner =
            format!("{nohup}{}{tail} sleep {SETTLE_SECONDS}; kill -0 $!", Span::new(start, end).of(&call.source.text));
        return call.source.lift_all([Edit::replace(Span::new(start, end), format!("sh -c {}", quote(&inner)))]);
    }
    let wait = await_start(subject, server, chain.iter().any(|link| link.is(Trait::Elevates)));
    call.source.lift_all([
        Edit::insert(call.command.start, "{ "),
        Edit::insert(start, nohup),
        Edit::insert(end, format!("{tail} {wait}; }}")),
    ])
}

/// Runs the pipeline that `call` feeds in the background, so that its readers still get the server's output.
fn move_pipeline(subject: &Subject<'_, '_>, server: &Call<'_>, call: &Call<'_>) -> Option<Vec<Edit>> {
    let mut pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let span = pipelines.find(|pipeline| pipeline.stages.iter().any(|stage| stage.span == call.command))?.span;
    let tail =
        format!("; }} </dev/null >{} 2>&1 & {}; }}", log_file(subject, server), await_start(subject, server, false));
    let is_one_line = !span.of(&call.source.text).contains("<<");
    call.source.lift_all([Edit::insert(span.start, "{ { "), Edit::insert(span.end, tail)]).filter(|_| is_one_line)
}
