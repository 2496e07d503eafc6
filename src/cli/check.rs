//! `planlint check`: which inputs, and what is printed about them all.

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use clap::CommandFactory;

use super::args::{CheckArgs, Cli};
use super::check_input::{Job, STDIN, Source};
use super::{Failure, Status, complain, configure, parallel, unless_closed, walk};
use crate::config::{Configuration, Flags, Mode, PerPath, SettingsError};
use crate::model::Report;
use crate::proxy::audit::AuditLog;
use crate::report::{Baseline, Format, Printer, Summary, json};

pub fn run(args: &CheckArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    let has_no_input = args.paths.is_empty() && args.commands.is_empty();
    if has_no_input && io::stdin().is_terminal() {
        Cli::command().print_help().ok();
        return Ok(Status::Invalid.into());
    }
    let stdin_uses = usize::from(has_no_input) + args.paths.iter().filter(|path| path.as_os_str() == STDIN).count();
    if stdin_uses > 0 && args.fix {
        return Err(Failure::Message("--fix needs a file; `planlint filter` repairs a plan on stdin".to_owned()));
    }
    if stdin_uses > 1 {
        return Err(Failure::Message("stdin (`-`) can be read only once".to_owned()));
    }
    let configuration = configure(flags, Mode::Linting).map_err(|error| refuse(error, flags.format, args))?;
    match check_all(args, flags, &configuration) {
        Err(Failure::Settings(error)) => Err(refuse(error, Some(configuration.format), args)),
        done => done,
    }
}

/// A program that asked for JSON gets its line for each input, also when the settings are bad.
fn refuse(error: SettingsError, format: Option<Format>, args: &CheckArgs) -> Failure {
    if format == Some(Format::Json) && !args.diff {
        let unnamed = (args.paths.is_empty() || !args.commands.is_empty()).then_some(Path::new(STDIN));
        for path in unnamed.into_iter().chain(args.paths.iter().map(AsRef::as_ref)) {
            json::write_line(&mut io::stdout(), &Report::invalid(&path.to_string_lossy(), error.to_string())).ok();
        }
    }
    error.into()
}

fn check_all(args: &CheckArgs, flags: &Flags, configuration: &Configuration) -> Result<ExitCode, Failure> {
    let per_path = PerPath::new(configuration, flags)?;
    let baseline = args.baseline.as_ref().or(configuration.baseline.as_ref()).filter(|_| args.write_baseline.is_none());
    let baseline = baseline.map(|path| Baseline::read(path)).transpose()?;
    let mut new_baseline = args.write_baseline.as_deref().map(Baseline::empty).transpose()?;
    let mut printer = match args.diff {
        true => Printer::new(io::stderr(), configuration.format, false),
        false => Printer::new(io::stdout(), configuration.format, args.fix),
    };
    let job = Job {
        args,
        per_path: &per_path,
        log: AuditLog::new(configuration, per_path.plain(), if args.fix { "fix" } else { "check" }),
        baseline,
        style: printer.style(),
        fail_on: configuration.fail_on,
    };

    let (mut status, mut summary) = (Status::Passed, Summary::default());
    parallel::map_in_order(
        &sources(args, &per_path),
        |source| job.check(source),
        |source, done| {
            let done = done?;
            status = status.max(done.status);
            summary.add(done.summary);
            if let Some(baseline) = &mut new_baseline {
                baseline.insert(source.path(), done.for_baseline);
            }
            printer.print(done.rendered)?;
            if args.list_skipped {
                io::stderr().write_all(done.skipped.as_bytes()).ok();
            }
            unless_closed(io::stdout().write_all(&done.diff))
        },
    )?;
    printer.finish(Some(&summary))?;

    if let (Some(baseline), Some(path)) = (new_baseline, &args.write_baseline) {
        let failed = |error| Failure::Message(format!("cannot write the baseline {}: {error}", path.display()));
        baseline.write(path).map_err(failed)?;
        complain(format_args!("wrote the baseline {}", path.display()));
    }
    Ok(status.into())
}

fn sources(args: &CheckArgs, per_path: &PerPath<'_>) -> Vec<Source> {
    let mut sources = Vec::new();
    if !args.commands.is_empty() {
        sources.push(Source::Commands);
    } else if args.paths.is_empty() {
        sources.push(Source::Stdin);
    }
    for path in &args.paths {
        if path.as_os_str() == STDIN {
            sources.push(Source::Stdin);
        } else if path.is_dir() {
            sources.extend(walk::files_in(path, per_path).into_iter().map(|(path, failure)| match failure {
                Some(cause) => Source::Unreadable { path, cause },
                None => Source::File { path, may_skip: true },
            }));
        } else if !(args.skip_unrelated && per_path.is_excluded(path, false)) {
            sources.push(Source::File { path: path.clone(), may_skip: args.skip_unrelated });
        }
    }
    sources
}
