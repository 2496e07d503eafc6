//! Servers and jobs, moved to the background and away from the step's output.

use crate::catalog::Trait;
use crate::checks::Subject;
use crate::checks::background::{awaited_port, calls_after, is_known_server, movable, pipeline_of};
use crate::interp::{Access, Call, Job, Sink};
use crate::model::{Edit, Span};
use crate::syntax::quote;
use crate::{Executor, Shell};

/// Seconds that a server is given to fail, that what only seems to be one is given to end, and that either is given
/// to open a port that a later step uses.
const SETTLE_SECONDS: u32 = 2;
const TASK_SECONDS: u32 = 5;
const LISTEN_SECONDS: u32 = 20;

/// The word for a new log, whose path is in `LOG_VARIABLE`.
const NEW_LOG: &str = "\"$_log\"";

/// Where a job's output goes.
struct Log {
    /// Shell that makes the file.
    setup: &'static str,
    /// The word for the file.
    word: String,
    /// The redirects that the job still lacks.
    redirects: String,
    /// It takes what the step would have printed.
    takes_output: bool,
}

impl Log {
    /// For the streams of `server`. A name from `mktemp` is never another run's or another user's.
    fn new(subject: &Subject<'_, '_>, server: &Call<'_>) -> Self {
        // nohup writes this file only at a terminal, but the plan counts on it.
        let mut later = calls_after(subject, server).flat_map(Call::args);
        if later.any(|arg| matches!(arg.value.as_str(), "nohup.out" | "./nohup.out")) {
            return Self::at("", "nohup.out".to_owned());
        }
        // A conversation's `PATH` and `TMPDIR` are the model's own, and may lead anywhere.
        let setup =
            if subject.has_shell_per_step() { "_log=$(command -p mktemp -p /tmp); " } else { "_log=$(mktemp); " };
        Self::at(setup, NEW_LOG.to_owned())
    }

    fn at(setup: &'static str, word: String) -> Self {
        Self { setup, redirects: format!(" >{word} 2>&1"), word, takes_output: true }
    }

    /// Leaves the streams that `call` redirects itself where they are.
    fn beside_redirects(self, call: &Call<'_>) -> Self {
        let is_redirect = |span: Span| call.argv.iter().all(|arg| arg.span != span) && call.command.contains(span);
        let mut written = call.targets.iter().filter(|target| matches!(target.access, Access::Write | Access::Edit));
        let output = written.rfind(|target| is_redirect(target.span));
        let is_log = output.is_none_or(|file| ["log", ".out"].iter().any(|ending| file.path.ends_with(ending)));
        let own = |redirects: &str| {
            // A substitution in the name would run again, and may give another.
            let word = output.map(|file| file.span.of(&call.source.text)).filter(|word| !word.contains(['(', '`']));
            Self {
                setup: "",
                word: word.unwrap_or("").to_owned(),
                redirects: redirects.to_owned(),
                takes_output: false,
            }
        };
        match (call.context.stdout, call.context.stderr) {
            (Sink::File, Sink::File) => own(""),
            (Sink::File, _) if is_log && output.is_some() => own(" 2>&1"),
            (Sink::File, _) => Self { redirects: format!(" 2>{}", self.word), takes_output: false, ..self },
            (_, Sink::File) => Self { redirects: format!(" >{}", self.word), ..self },
            _ => self,
        }
    }

    /// Shell that tells the step's reader where the job just started is.
    fn announce(&self) -> String {
        match self.word.as_str() {
            "" => "echo \"pid $!\" >&2".to_owned(),
            NEW_LOG => "echo \"pid $!, log $_log\" >&2".to_owned(),
            word => format!("echo \"pid $!, log\" {word} >&2"),
        }
    }

    /// Shell that shows what the job has printed, and ends with its status.
    fn collect(&self) -> String {
        match self.word.as_str() {
            "" => "wait $!".to_owned(),
            word if self.takes_output => format!("{{ cat {word}; wait $!; }}"),
            word => format!("{{ tail -n 50 {word} >&2; wait $!; }}"),
        }
    }
}

/// Shell that gives the job just started time to start. It then says where the job is, or ends as the job did.
fn await_start(
    subject: &Subject<'_, '_>,
    server: &Call<'_>,
    log: &Log,
    is_another_user: bool,
    has_bash: bool,
) -> String {
    // Copilot CLI refuses a `kill` with no number in it.
    let avoids_kill = subject.host.is_some_and(|host| host.matches_text() && host.exists("/proc/self".as_ref()));
    let is_alive = if is_another_user || avoids_kill { "[ -d /proc/$! ]" } else { "kill -0 $!" };
    let has_bash = has_bash && subject.shell == Shell::Bash && server.source.is_step(server.step);
    let wait = match awaited_port(subject, server).filter(|_| has_bash) {
        Some(port) => format!(
            "for _ in {{1..{LISTEN_SECONDS}}}; do sleep 1; {is_alive} && ! : </dev/tcp/localhost/{port} || break; done 2>/dev/null"
        ),
        None if is_known_server(server) => format!("sleep {SETTLE_SECONDS}"),
        None => format!("sleep {TASK_SECONDS}"),
    };
    let quietly = if is_another_user { "" } else { " 2>&-" };
    format!("{wait}; {is_alive}{quietly} && {} || {}", log.announce(), log.collect())
}

/// `main` is the job's one command, if it has no other.
pub fn redirect_job(
    subject: &Subject<'_, '_>,
    job: &Job,
    main: Option<&Call<'_>>,
    holder: &Call<'_>,
    serves: bool,
) -> Option<Vec<Edit>> {
    let is_aoss = subject.executor == Executor::Aoss;
    // This executor gives its password only to a step that starts with `sudo`, so nothing can come before that.
    let needs_password = is_aoss && job.span.start == 0 && job.source.text.starts_with("sudo");
    let log = if needs_password && job.single {
        let name = holder.name().replace(|character: char| !character.is_ascii_alphanumeric(), "-");
        Log::at("", format!("~/{name}.log"))
    } else {
        Log::new(subject, holder)
    };
    let log = if job.single { log.beside_redirects(main.unwrap_or(holder)) } else { log };
    let (open, close) = if job.single { ("", "") } else { ("{ ", "; }") };
    let rest = Span::new(job.ampersand.end, job.source.text.len()).of(&job.source.text);
    let is_last = rest.trim().is_empty();
    let report = if serves && is_last {
        await_start(subject, holder, &log, holder.context.elevated, true)
    } else if log.setup.is_empty() {
        String::new()
    } else {
        log.announce()
    };
    // This executor's own `cd DIR &&` would otherwise go to the background with the job.
    let is_grouped = is_aoss && is_last && !report.is_empty() && !needs_password;
    let after = match report.as_str() {
        "" => String::new(),
        _ if is_grouped => format!(" {report}; }}"),
        _ if is_last || rest.starts_with('\n') => format!(" {report}"),
        _ => format!(" {report};{}", if rest.starts_with(' ') { "" } else { " " }),
    };
    let edits = [
        Edit::insert(job.span.start, format!("{}{}{open}", if is_grouped { "{ " } else { "" }, log.setup)),
        Edit::insert(job.span.end, format!("{close}{}", log.redirects)),
        Edit::insert(job.ampersand.end, after),
    ];
    job.source.lift_all(edits.into_iter().filter(|edit| !edit.text.is_empty()))
}

/// Runs the whole simple command of `server` in the background.
pub fn move_to_background(subject: &Subject<'_, '_>, server: &Call<'_>) -> Option<Vec<Edit>> {
    let chain = movable(subject, server)?;
    let (call, outermost) = (*chain.first()?, *chain.last()?);
    if let Some(span) = pipeline_of(call) {
        return move_pipeline(subject, server, call, span);
    }
    let program =
        chain.iter().rev().find(|link| !link.is(Trait::Elevates) && !link.is(Trait::Assigns)).unwrap_or(&call);
    let nohup = if chain.iter().any(|link| link.canonical_name() == "nohup") { "" } else { "nohup " };
    let log = Log::new(subject, server).beside_redirects(outermost);
    let (start, end) = (program.span().start, call.command.end);
    // This executor gives its password only to a step that starts with `sudo`.
    let is_plain = outermost.span() == call.command && !call.command.of(&call.source.text).contains(['$', '`', '~']);
    if subject.executor == Executor::Aoss && outermost.name() == "sudo" && is_plain && call.command.start == 0 {
        let (command, wait) = (Span::new(start, end), await_start(subject, server, &log, false, false));
        let inner = format!("{}{nohup}{}{} & {wait}", log.setup, command.of(&call.source.text), log.redirects);
        return call.source.lift_all([Edit::replace(command, format!("sh -c {}", quote(&inner)))]);
    }
    let wait = await_start(subject, server, &log, chain.iter().any(|link| link.is(Trait::Elevates)), true);
    call.source.lift_all([
        Edit::insert(call.command.start, format!("{{ {}", log.setup)),
        Edit::insert(start, nohup),
        Edit::insert(end, format!("{} & {wait}; }}", log.redirects)),
    ])
}

/// Runs the pipeline at `span` in the background, so that the server keeps its input and its readers.
fn move_pipeline(subject: &Subject<'_, '_>, server: &Call<'_>, call: &Call<'_>, span: Span) -> Option<Vec<Edit>> {
    let log = Log::new(subject, server);
    let tail = format!("; }}{} & {}; }}", log.redirects, await_start(subject, server, &log, false, true));

    let edits = [Edit::insert(span.start, format!("{{ {}{{ ", log.setup)), Edit::insert(span.end, tail)];
    call.source.lift_all(edits)
}
