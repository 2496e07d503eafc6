//! `planlint facts`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::{Failure, complain};
use crate::machine::files;
use crate::model::Target;
use crate::proxy::run::Site;

#[derive(Args, Debug)]
#[command(after_help = "Check a plan against the result with `planlint --target FILE`.")]
pub struct FactsArgs {
    /// Ask this host, through the system's ssh. It needs only a POSIX shell
    #[arg(long, value_name = "HOST")]
    ssh: Option<String>,
    /// Give ssh this configuration file
    #[arg(long, value_name = "PATH", requires = "ssh")]
    ssh_config: Option<PathBuf>,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

pub fn run(args: &FactsArgs) -> Result<ExitCode, Failure> {
    let site = match &args.ssh {
        Some(host) => Site::Remote { host, ssh_config: args.ssh_config.as_deref() },
        None => Site::Local { program: "/bin/sh".into() },
    };
    let facts = site.facts().map_err(|cause| format!("cannot gather the facts: {cause}"))?;
    let text = serde_json::to_string_pretty(&facts).map_err(|error| error.to_string())? + "\n";
    if let Err(cause) = Target::of_facts(facts) {
        complain(format_args!("--target will refuse these facts: {cause}"));
    }
    let Some(path) = &args.output else { return super::print(text) };
    files::replace(path, text.as_bytes()).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    Ok(ExitCode::SUCCESS)
}
