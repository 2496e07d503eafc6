//! `planlint filter`.

use std::io;
use std::process::ExitCode;

use super::{Failure, Status, complain, configure, tell_of_ignored_keys};
use crate::config::{Flags, Mode};
use crate::proxy::audit::AuditLog;
use crate::proxy::filter::Filter;
use crate::report::{Format, Printer};

pub fn run(stream: bool, flags: &Flags) -> Result<ExitCode, Failure> {
    let configuration = configure(flags, Mode::Guarding)?;
    tell_of_ignored_keys(&configuration);
    let checker = configuration.checker()?;
    let mut filter = Filter {
        checker: &checker,
        log: AuditLog::new(&configuration, &checker, if stream { "stream" } else { "filter" }),
        fail_on: configuration.fail_on,
        printer: Printer::new(io::stderr(), configuration.format, true),
        out: io::stdout().lock(),
    };
    let refusal = if stream { filter.stream(io::stdin().lock()) } else { filter.whole(io::stdin().lock()) }?;
    filter.printer.finish(None)?;
    if let Some(report) = refusal.as_ref().filter(|_| configuration.format == Format::Pretty) {
        let stopped = if stream { "the stream ends before this command" } else { "the plan was not passed on" };
        let cause = if report.error.is_some() { "of the error above" } else { "it may not run unattended" };
        complain(format_args!("{stopped}, because {cause}"));
    }
    let status = refusal.map(|report| Status::of(report.verdict, report.fails_on_warning(configuration.fail_on), true));
    Ok(status.unwrap_or_default().into())
}
