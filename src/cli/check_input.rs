//! `planlint check`: all that is done for one input.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use similar::TextDiff;

use super::args::CheckArgs;
use super::{Status, walk};
use crate::config::PerPath;
use crate::engine::{Checked, Checker, Situation};
use crate::machine::files::{self, MAX_INPUT_BYTES, read_at_most};
use crate::model::{FailOn, Verdict};
use crate::proxy::audit::{AuditLog, Circumstances};
use crate::report::{Baseline, FileBaseline, Rendered, Style, Summary, printable};

/// The path of stdin, and of the steps from `--command`.
pub const STDIN: &str = "-";

pub enum Source {
    Commands,
    Stdin,
    File {
        path: PathBuf,
        /// It is passed over if it turns out to be another program's data.
        may_skip: bool,
    },
    Unreadable {
        path: PathBuf,
        cause: String,
    },
}

impl Source {
    pub fn path(&self) -> &Path {
        match self {
            Self::Commands | Self::Stdin => Path::new(STDIN),
            Self::File { path, .. } | Self::Unreadable { path, .. } => path,
        }
    }
}

/// What every input of one run shares.
pub struct Job<'a> {
    pub args: &'a CheckArgs,
    pub per_path: &'a PerPath<'a>,
    pub log: AuditLog,
    pub baseline: Option<Baseline>,
    pub style: Style,
    pub fail_on: FailOn,
}

/// What is kept of an input once it is checked.
#[derive(Default)]
pub struct Done {
    pub status: Status,
    pub summary: Summary,
    pub rendered: Rendered,
    pub diff: Vec<u8>,
    pub for_baseline: FileBaseline,
}

impl Job<'_> {
    pub fn check(&self, source: &Source) -> io::Result<Done> {
        let (path, is_unnamed) = (source.path(), matches!(source, Source::Commands | Source::Stdin));
        let own_checker = (!is_unnamed).then(|| self.per_path.checker(path)).transpose().map_err(io::Error::other)?;
        let checker = own_checker.as_deref().unwrap_or(self.per_path.plain());
        let Some((raw, mut checked)) = self.read(source, checker) else {
            return Ok(Done { summary: Summary::one_skipped(), ..Done::default() });
        };

        let mut done = Done::default();
        let repaired = if self.args.fix || self.args.diff { checked.repaired() } else { None };
        self.log.record_or_refuse(&mut checked, Circumstances { raw: &raw, ..Circumstances::default() });
        if let Some(repaired) = repaired.filter(|_| checked.report().verdict != Verdict::Invalid) {
            if self.args.diff {
                done.diff = unified_diff(&checked.report().path, &raw, &repaired).into_bytes();
            } else if let Err(error) = write_back(path, &raw, &repaired) {
                checked.invalidate(format_args!("cannot write the fixes, so the file is unchanged: {error}"));
            }
        }

        let found = checked.report().findings.len();
        let verdict = match &self.baseline {
            Some(baseline) => baseline.subtract(path, &mut checked),
            None => checked.report().verdict,
        };
        done.status = Status::of(verdict, checked.report().fails_on_warning(self.fail_on), self.args.fix);
        done.summary = Summary::of(&checked, is_unnamed);
        done.summary.in_baseline = found - checked.report().findings.len();
        if self.args.write_baseline.is_some() && verdict != Verdict::Invalid {
            done.for_baseline = Baseline::findings_of(&checked);
            done.status = Status::Passed;
        } else {
            done.rendered = self.style.render(&checked, &raw, checker)?;
        }
        Ok(done)
    }

    /// The input as it arrived, and its verdict; `None` for a file that is skipped.
    fn read(&self, source: &Source, checker: &Checker) -> Option<(Vec<u8>, Checked)> {
        let name = source.path().to_string_lossy();
        let read = match source {
            Source::Commands => {
                let checked = Checked::from_commands(checker, &self.args.commands, &name, Situation::default());
                return Some((checked.text().into(), checked));
            }
            Source::Unreadable { cause, .. } => return Some((Vec::new(), Checked::invalid(&name, cause))),
            Source::Stdin => read_at_most(io::stdin().lock(), MAX_INPUT_BYTES),
            Source::File { path, .. } => File::open(path).and_then(|file| read_at_most(file, MAX_INPUT_BYTES)),
        };
        let was_seen = read.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::FileTooLarge);
        let checked = match &read {
            Ok(raw) => Checked::from_bytes(checker, raw, &name, Situation::default()),
            Err(error) => Checked::invalid(&name, format_args!("cannot read it: {error}")),
        };
        let raw = read.unwrap_or_default();
        let skip = was_seen
            && matches!(source, Source::File { may_skip: true, .. })
            && checked.error.as_ref().is_some_and(|error| walk::is_unrelated(source.path(), &raw, error));
        (!skip).then_some((raw, checked))
    }
}

fn write_back(path: &Path, original: &[u8], repaired: &[u8]) -> io::Result<()> {
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // Renaming over a file needs no leave to write it, so ask for that.
    File::options().append(true).open(path)?;
    let now = fs::read(path)?;
    // The same file, under another name, may have been repaired a moment ago.
    if now == repaired {
        return Ok(());
    }
    if now != original {
        return Err(io::Error::other("it changed while it was being checked"));
    }
    files::replace(path, repaired)
}

/// Exact, for `patch -p0`, except on a terminal, where nothing in it may act.
fn unified_diff(path: &str, original: &[u8], repaired: &[u8]) -> String {
    let [original, repaired] = [original, repaired].map(|bytes| match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode_without_bom_handling(bytes).0,
        None => String::from_utf8_lossy(bytes),
    });
    // A tab tells `patch` where a name with blanks ends.
    let name = format!("{}{}", printable(path), if path.contains(' ') { "\t" } else { "" });
    let diff = TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&*original, &*repaired);
    let diff = diff.unified_diff().header(&name, &name).to_string();
    if !io::stdout().is_terminal() {
        return diff;
    }
    diff.lines().map(|line| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n").collect()
}
