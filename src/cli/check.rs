//! `planlint check`.

use std::process::ExitCode;

use super::args::CheckArgs;
use super::{Failure, Status, configure};
use crate::engine::Situation;
use crate::input::Input;
use crate::report::{Checked, Format, json};
use crate::settings::{Flags, Mode};

// SCAFFOLD: folders, fixes and the other formats follow.
pub fn run(args: &CheckArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    let configuration = configure(flags, Mode::Linting)?;
    let checker = configuration.checker()?;
    let mut all = Vec::new();
    if !args.commands.is_empty() {
        all.push(Checked::from_input(&checker, Input::from_commands(&args.commands), "-", Situation::default()));
    }
    let stdin = ["-".into()];
    for path in if args.paths.is_empty() && all.is_empty() { &stdin[..] } else { &args.paths } {
        let bytes = std::fs::read(if *path == stdin[0] { "/dev/stdin".as_ref() } else { path.as_path() })?;
        all.push(Checked::from_bytes(&checker, &bytes, &path.to_string_lossy(), Situation::default()));
    }
    for report in all.iter().map(Checked::report) {
        if configuration.format == Format::Json {
            json::write_line(&mut std::io::stdout(), report)?;
            continue;
        }
        for f in &report.findings {
            println!("{}:{}:{}: {:?}[{}]: {}", report.path, f.line, f.column, f.severity, f.rule, f.message);
        }
        println!("{}: {:?} {}", report.path, report.verdict, report.error.as_deref().unwrap_or_default());
    }
    let status = all.iter().map(|checked| Status::of(checked.report(), false, configuration.fail_on)).max();
    Ok(status.unwrap_or_default().into())
}
