//! `planlint replay`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Args;

use super::status::Status;
use super::{Failure, configure, print};
use crate::config::{Flags, Mode};
use crate::engine::Checker;
use crate::machine::files::decoding;
use crate::replay::{self, Gates, Scorecard};
use crate::report::{Format, json};

#[derive(Args, Debug)]
pub struct ReplayArgs {
    /// A file of model outputs, one JSON value a line; `-` is stdin
    #[arg(value_name = "RECORDS")]
    records: PathBuf,
    /// The model must score better than this: a saved JSON scorecard, another file of records, or a number
    #[arg(long, value_name = "PATH|SCORE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    gates: Gates,
}

pub fn run(args: &ReplayArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    let mut configuration = configure(flags, Mode::Linting)?;
    let files = || configuration.layers.iter().rev().map(|layer| &layer.file);
    let gates = files().fold(args.gates, |gates, file| gates.over(file.replay));
    let require_contract = flags.require_contract.or_else(|| files().find_map(|file| file.require_contract));
    configuration.settings.require_contract = require_contract.unwrap_or(true);
    // An output is judged as a guard would judge it.
    configuration.settings.guarding = true;
    if matches!(flags.format, Some(Format::Sarif | Format::Github | Format::Feedback)) {
        return Err("a scorecard is printed with `--format pretty` or `--format json`".to_owned().into());
    }
    let checker = configuration.checker()?;

    let baseline_score = args.baseline.as_deref().map(|baseline| score_to_beat(&checker, baseline)).transpose()?;
    let mut card = score_file(&checker, &args.records)?;
    card.baseline_score = baseline_score;
    card.gate = gates.decide(&card);

    let mut output = Vec::new();
    match configuration.format {
        Format::Json => json::push_line(&mut output, &card)?,
        _ => write!(output, "{card}")?,
    }
    print(output)?;
    Ok(if card.gate.approved { Status::Passed } else { Status::Failed }.into())
}

fn score_to_beat(checker: &Checker, baseline: &Path) -> Result<f64, String> {
    let unusable = |cause: String| format!("cannot use the baseline {}: {cause}", baseline.display());
    if let Some(score) = baseline.to_str().and_then(|text| text.parse().ok()).filter(|_| !baseline.exists()) {
        return if (0.0..=1.0).contains(&score) { Ok(score) } else { Err(unusable("a score is from 0 to 1".into())) };
    }
    let file = File::open(baseline).map_err(|error| unusable(error.to_string()))?;
    if let Some(score) = replay::saved_score(decoding(file)).map_err(unusable)? {
        return Ok(score);
    }
    let card = score_file(checker, baseline)?;
    let was_read = card.risk_level_distribution.values().any(|&records| records > 0);
    card.score.filter(|_| was_read).ok_or_else(|| unusable("it holds no scorecard and no readable record".into()))
}

fn score_file(checker: &Checker, path: &Path) -> Result<Scorecard, String> {
    let scored = if path == Path::new("-") {
        let mut progress = Progress::new(0);
        replay::score(checker, decoding(io::stdin().lock()), |records, bytes| progress.update(records, bytes))
    } else {
        File::open(path).and_then(|file| {
            let mut progress = Progress::new(file.metadata()?.len());
            replay::score(checker, decoding(file), |records, bytes| progress.update(records, bytes))
        })
    };
    scored.map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// A line on the terminal that is rewritten as records are read, and erased at the end.
struct Progress {
    /// 0 when it is not known.
    total_bytes: u64,
    /// `None` when stderr is no terminal.
    last_update: Option<Instant>,
    is_shown: bool,
}

impl Progress {
    const INTERVAL: Duration = Duration::from_millis(100);
    const ERASE_LINE: &str = "\r\x1b[K";

    fn new(total_bytes: u64) -> Self {
        Self { total_bytes, last_update: io::stderr().is_terminal().then(Instant::now), is_shown: false }
    }

    fn update(&mut self, records: u64, bytes: u64) {
        if self.last_update.is_some_and(|last| last.elapsed() >= Self::INTERVAL) {
            let share = (bytes * 100).checked_div(self.total_bytes).map(|percent| format!(" ({percent}%)"));
            write!(io::stderr(), "{}{records} records{}", Self::ERASE_LINE, share.unwrap_or_default()).ok();
            (self.last_update, self.is_shown) = (Some(Instant::now()), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            write!(io::stderr(), "{}", Self::ERASE_LINE).ok();
        }
    }
}
