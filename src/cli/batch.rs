//! `planlint batch`.

use std::io;
use std::process::ExitCode;

use super::{Failure, configure, tell_of_ignored_keys, unless_closed};
use crate::config::{Flags, Mode};
use crate::proxy::audit::AuditLog;
use crate::proxy::batch;
use crate::proxy::local::Local;
use crate::proxy::state::Store;

pub fn run(is_local: bool, flags: &Flags) -> Result<ExitCode, Failure> {
    let mut configuration = configure(flags, Mode::Guarding)?;
    tell_of_ignored_keys(&configuration);
    let local = is_local.then(Local::here).transpose()?;
    if is_local {
        let settings = &mut configuration.settings;
        settings.target = settings.target.take().or_else(crate::machine::target);
        settings.gate.host_name = Some(crate::machine::account::host_name());
        settings.own_paths.extend(Store::location().map(|folder| folder.display().to_string()));
    }
    let checker = configuration.checker()?;
    let log = AuditLog::new(&configuration, &checker, "batch");
    let (requests, replies) = (io::stdin().lock(), io::stdout().lock());
    unless_closed(batch::serve(&checker, &log, configuration.format, local.as_ref(), requests, replies))?;
    Ok(ExitCode::SUCCESS)
}
