//! `planlint run`.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

use super::{Status, complain, tell_of_ignored_keys};
use crate::config::{Flags, Period};
use crate::engine::{Checked, Situation};
use crate::input::{Input, InputError};
use crate::machine::files::{MAX_INPUT_BYTES, read_at_most};
use crate::machine::{Machine, account, lineage, real_shell};
use crate::model::{Executor, FindingReport, Host, Report, Settings, StepKind, Target, Verdict};
use crate::proxy::approver::Answer;
use crate::proxy::audit::Circumstances;
use crate::proxy::guard::{self, Guard, Post};
use crate::proxy::run::{Runner, Site};
use crate::proxy::{REFUSED, wording};
use crate::report::{Format, Printer};

#[derive(Args, Debug)]
#[command(after_help = "The exit status is that of the step that failed, 124 at a time limit, or 126 on a refusal.")]
pub struct RunArgs {
    /// The plan, or `-` for stdin
    plan: PathBuf,
    /// Run the steps on this host, through the system's ssh. Its facts are gathered first, unless --target is given
    #[arg(long, value_name = "HOST")]
    ssh: Option<String>,
    /// Give ssh this configuration file
    #[arg(long, value_name = "PATH", requires = "ssh")]
    ssh_config: Option<PathBuf>,
    /// Each step's time limit, such as 90 or 5m [default: 10m]
    #[arg(long, value_name = "TIME")]
    timeout: Option<Period>,
    /// Write a line of JSON for each step to this file
    #[arg(long, value_name = "PATH")]
    results: Option<PathBuf>,
    /// Show what would run, and run nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: &RunArgs, flags: &Flags) -> ExitCode {
    check_and_run(args, flags).unwrap_or_else(|cause| {
        complain(cause);
        REFUSED.into()
    })
}

fn check_and_run(args: &RunArgs, flags: &Flags) -> Result<ExitCode, String> {
    if flags.executor.is_some_and(|executor| executor != Executor::Stateless) {
        complain("--executor has no effect here: each step runs in a new shell");
    }
    let path = args.plan.to_string_lossy();
    let raw = read_plan(&args.plan).map_err(|error| format!("{path}: {error}"))?;
    let flags = &Flags { target: flags.target.clone().or_else(|| remote_target(args)), ..flags.clone() };
    let machine = Machine::here()?;
    let (directory, local) = (machine.directory(), args.ssh.is_none());
    let guard =
        Guard::load(flags, &Post { mode: "run", directory, executor: Executor::Stateless, on_this_machine: local })?;
    tell_of_ignored_keys(&guard.configuration);
    let (settings, proxy) = (&guard.configuration.settings, &guard.configuration.proxy);

    let situation = Situation { memory: None, host: local.then_some(&machine as &dyn Host) };
    let mut checked =
        Checked::reading(&guard.checker, || as_it_will_run(&raw, &path, settings, args), &path, situation);
    if let Some(cause) = step_that_cannot_run(&checked) {
        checked.invalidate(cause);
    }
    let mut circumstances = Circumstances { raw: &raw, ..Circumstances::default() };
    let observes = guard.configuration.observes && !args.dry_run;
    if observes {
        guard.record(&checked, circumstances)?;
        checked.wave_through();
    }
    let record = |circumstances: Circumstances<'_>| {
        if observes || args.dry_run { Ok(()) } else { guard.record(&checked, circumstances) }
    };
    let report = checked.report();
    show(&guard, &checked, &raw, args.dry_run).map_err(|error| error.to_string())?;
    if guard.denies(report) {
        record(circumstances)?;
        return Err("the plan is refused, and nothing ran".to_owned());
    }
    if args.dry_run {
        return Ok(Status::of(report.verdict, false, true).into());
    }
    let site = match &args.ssh {
        Some(host) => Site::Remote { host, ssh_config: args.ssh_config.as_deref() },
        None => Site::Local { program: real_shell::find(settings.shell, proxy.real_shell.as_deref())? },
    };
    let approval = (report.verdict == Verdict::Ask).then(|| seek_approval(&guard, args, directory, report));
    let approval = approval.transpose()?;
    approval.iter().for_each(|(answer, _)| circumstances.note(answer));
    record(circumstances)?;
    if let Some((_, Some(refusal))) = approval {
        return Err(refusal);
    }

    let results = args.results.as_deref().map(create_private).transpose()?;
    let limit = args.timeout.map_or(proxy.step_timeout, |period| period.0);
    let status =
        Runner { site, shell: settings.shell, limit, results }.run(report).map_err(|error| error.to_string())?;
    Ok(u8::try_from(status).unwrap_or(u8::MAX).into())
}

/// The host with its facts. One that will not tell them, as behind a strict guard, may still run the plan.
fn remote_target(args: &RunArgs) -> Option<Target> {
    let host = args.ssh.as_deref()?;
    let target = Site::Remote { host, ssh_config: args.ssh_config.as_deref() }.facts().and_then(Target::of_facts);
    target.inspect_err(|cause| complain(format_args!("checking without the facts of {host}: {cause}"))).ok()
}

fn read_plan(path: &Path) -> io::Result<Vec<u8>> {
    if path == Path::new("-") {
        read_at_most(io::stdin().lock(), MAX_INPUT_BYTES)
    } else {
        read_at_most(File::open(path)?, MAX_INPUT_BYTES)
    }
}

/// Each step is waited for, so a server needs its repair even where the plan marks it as `background`.
fn as_it_will_run(raw: &[u8], path: &str, settings: &Settings, args: &RunArgs) -> Result<Input, InputError> {
    let mut input = Input::read(raw, path, settings)?;
    for step in &mut input.plan.steps {
        step.background = false;
        // It runs where `run` is told to, so a host that the plan names can only add to that.
        let real = args.ssh.as_deref().unwrap_or("localhost");
        step.host = Some(step.host.take().map_or(real.to_owned(), |named| format!("{real},{named}")));
    }
    Ok(input)
}

/// Running such a plan would silently leave a step out, or run what was offered as an alternative.
fn step_that_cannot_run(checked: &Checked) -> Option<String> {
    checked.input.as_ref()?.plan.steps.iter().zip(1..).find_map(|(step, number)| match &step.kind {
        _ if step.fresh && number > 1 => {
            Some(format!("step {number} starts another plan, and `planlint run` takes one"))
        }
        StepKind::Shell | StepKind::Inert => None,
        StepKind::Tool { name } | StepKind::UnknownTool { name } => {
            Some(format!("step {number} calls the tool `{name}`, and `planlint run` runs only shell commands"))
        }
        StepKind::Prose => Some(format!("step {number} is described in words, so there is no command to run")),
    })
}

/// Tells what was found and what changed, on stderr. A dry run has stdout to itself, and prints there the
/// commands, or else the report if its format is one for programs.
fn show(guard: &Guard, checked: &Checked, raw: &[u8], dry_run: bool) -> io::Result<()> {
    let format = guard.configuration.format;
    let for_people = matches!(format, Format::Pretty | Format::Concise);
    let mut printer = if dry_run && !for_people {
        Printer::new(io::stdout(), format, true)
    } else {
        Printer::new(io::stderr(), format, true)
    };
    printer.print(printer.style().render(checked, raw, &guard.checker)?)?;
    printer.finish(None)?;
    if for_people {
        io::stderr().write_all(changes(checked.report()).as_bytes()).ok();
    }
    if for_people && dry_run {
        let commands: String = checked.report().commands.iter().map(|command| wording::indented(command, "")).collect();
        super::unless_closed(io::stdout().write_all(commands.as_bytes()))?;
    }
    Ok(())
}

fn changes(report: &Report) -> String {
    if report.commands.is_empty() || !report.findings.iter().any(FindingReport::is_fixed) {
        return String::new();
    }
    let mut text = "planlint repaired the plan:\n".to_owned();
    let mut commands = report.commands.iter().zip(&report.origins).peekable();
    for step in &report.steps {
        let last_from_here = |(_, origins): &(_, &Vec<usize>)| origins.last().is_none_or(|&last| last <= step.index);
        let made: Vec<_> =
            std::iter::from_fn(|| commands.next_if(last_from_here)).map(|(command, _)| command).collect();
        if made != [&step.command] {
            text += &wording::indented(&step.command, "  - ");
            text.extend(made.iter().map(|command| wording::indented(command, "  + ")));
        }
    }
    text
}

/// Asks on the terminal, or else looks for an approval by id or asks the approver. Gives the words of a refusal too.
fn seek_approval(
    guard: &Guard,
    args: &RunArgs,
    directory: &str,
    report: &Report,
) -> Result<(Answer, Option<String>), String> {
    let runner = match (&args.ssh, &args.ssh_config) {
        (None, _) => "planlint run".to_owned(),
        (Some(host), None) => format!("planlint run --ssh {host}"),
        (Some(host), Some(config)) => format!("planlint run --ssh {host} --ssh-config {}", config.display()),
    };
    let subject = guard::subject(&runner, directory, report.commands.clone(), report);
    if let Some(terminal) = terminal(&args.plan).filter(|_| guard.configuration.proxy.approver.is_none()) {
        let question = format!("\n{}Run this plan? [y/N] ", wording::subject(&subject));
        let agreed = ask(terminal, &question).map_err(|error| format!("cannot ask on the terminal: {error}"))?;
        return Ok(match agreed {
            true => (Answer::Yes(account::user()), None),
            false => (Answer::No(account::user()), Some("the plan was not approved, and nothing ran".to_owned())),
        });
    }
    let answer = guard.seek_approval(&subject, report, None)?;
    let refusal = match &answer {
        Answer::Yes(_) => None,
        Answer::No(by) => Some(format!("{by} declined the plan, and nothing ran")),
        Answer::None(cause) => {
            cause.iter().for_each(complain);
            let id = guard.store()?.request(subject, None)?;
            Some(format!(
                "the plan needs a person's approval, and nothing ran. After `planlint approve {id}`, run it again"
            ))
        }
    };
    Ok((answer, refusal))
}

/// The terminal that a person started this from. At a checked command's terminal there may be only a model.
fn terminal(plan: &Path) -> Option<File> {
    if lineage::is_inside_checked_command() || !io::stderr().is_terminal() {
        None
    } else if io::stdin().is_terminal() {
        rustix::io::fcntl_dupfd_cloexec(io::stdin(), 0).ok().map(File::from)
    } else if plan == Path::new("-") {
        File::open("/dev/tty").ok()
    } else {
        None
    }
}

fn ask(terminal: File, question: &str) -> io::Result<bool> {
    io::stderr().write_all(question.as_bytes())?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(["y", "yes"].iter().any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}

/// Commands may hold secrets.
fn create_private(path: &Path) -> Result<File, String> {
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.map_err(|error| format!("cannot write {}: {error}", path.display()))
}
