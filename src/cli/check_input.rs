//! `planlint check`: all that is done for one input.

use std::fs::{self, File};
use std::io::{self, ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use similar::TextDiff;

use super::Status;
use super::args::CheckArgs;
use crate::config::PerPath;
use crate::engine::{Checked, Checker, Situation};
use crate::input::{self, Claim};
use crate::machine::files::{self, MAX_INPUT_BYTES, read_at_most};
use crate::model::{BuildFiles, FailOn, InputFormat, Lines, Span, StepKind, Verdict};
use crate::proxy::audit::{AuditLog, Circumstances};
use crate::report::{Baseline, FileBaseline, Rendered, Style, Summary, printable};

/// The path of stdin, and of the steps from `--command`.
pub const STDIN: &str = "-";

pub enum Source {
    Commands,
    Stdin,
    File {
        path: PathBuf,
        /// It was found and not named, so it is passed over if it turns out to be another program's.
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
    /// For `--list-skipped`.
    pub skipped: String,
}

impl Job<'_> {
    pub fn check(&self, source: &Source) -> io::Result<Done> {
        let (path, is_unnamed) = (source.path(), matches!(source, Source::Commands | Source::Stdin));
        let own_checker = (!is_unnamed).then(|| self.per_path.checker(path)).transpose().map_err(io::Error::other)?;
        let checker = own_checker.as_deref().unwrap_or(self.per_path.plain());
        let name = path.to_string_lossy();
        let (raw, mut checked) = match self.read(source, checker) {
            Ok(read) => read,
            Err(reason) => {
                let skipped = printable(&format!("{name}: skipped: {reason}")).into_owned() + "\n";
                return Ok(Done { summary: Summary::one_skipped(), skipped, ..Done::default() });
            }
        };
        let is_soft = checked.input.as_ref().is_some_and(|input| input.plan.kind.build().is_some())
            && build_files(source, checker) == BuildFiles::Warning;
        let is_softened = is_soft && checked.report().verdict != Verdict::Allow;
        if is_softened {
            checked.outcome.soften();
        }

        let mut done = Done { skipped: unread_lines(&name, &checked), ..Done::default() };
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
        done.status = Status::of(verdict, !is_soft && checked.report().fails_on_warning(self.fail_on), self.args.fix);
        done.summary = Summary::of(&checked, checker.catalog(), is_unnamed);
        done.summary.softened = usize::from(is_softened && !checked.report().findings.is_empty());
        done.summary.in_baseline = found - checked.report().findings.len();
        if self.args.write_baseline.is_some() && verdict != Verdict::Invalid {
            done.for_baseline = Baseline::findings_of(&checked);
            done.status = Status::Passed;
        } else {
            done.rendered = self.style.render(&checked, &raw, checker)?;
        }
        Ok(done)
    }

    /// The input as it arrived, and its verdict; or why it is skipped.
    fn read(&self, source: &Source, checker: &Checker) -> Result<(Vec<u8>, Checked), String> {
        let name = source.path().to_string_lossy();
        let read = match source {
            Source::Commands => {
                let checked = Checked::from_commands(checker, &self.args.commands, &name, Situation::default());
                return Ok((checked.text().into(), checked));
            }
            Source::Unreadable { cause, .. } => return Ok((Vec::new(), Checked::invalid(&name, cause))),
            Source::Stdin => read_at_most(io::stdin().lock(), MAX_INPUT_BYTES),
            Source::File { path, .. } => File::open(path).and_then(|file| read_at_most(file, MAX_INPUT_BYTES)),
        };
        let (raw, failure) = read.map_or_else(|error| (Vec::new(), Some(error)), |raw| (raw, None));
        let check = || match &failure {
            None => Checked::from_bytes(checker, &raw, &name, Situation::default()),
            Some(error) => Checked::invalid(&name, format_args!("cannot read it: {error}")),
        };
        let &Source::File { may_skip, .. } = source else {
            let checked = check();
            return Ok((raw, checked));
        };
        let given = checker.settings().input_format.filter(|format| *format != InputFormat::Auto);
        let format = given.unwrap_or_else(|| InputFormat::of_file(&name, &encoding_rs::UTF_8.decode(&raw).0));
        let level = format.build_file().map(|_| build_files(source, checker));
        let claim = if given.is_some() { Claim::Named } else { input::claim(&name, &raw) };
        let checked = match claim {
            _ if level == Some(BuildFiles::Off) => return Err("`build-files` is off".to_owned()),
            Claim::Foreign(reason) | Claim::Unclaimed(reason) if may_skip => return Err(reason.to_owned()),
            Claim::Foreign(reason) if failure.is_none() => {
                Checked::invalid(&name, format_args!("not checked: it is {reason}; --input-format reads it anyway"))
            }
            _ => check(),
        };
        let is_not_ours = match (claim, &failure) {
            _ if checked.fault().is_some() && level == Some(BuildFiles::Warning) => true,
            _ if !may_skip => false,
            (Claim::Named, _) => false,
            (Claim::IfPlan, _) => {
                checked.input.iter().flat_map(|input| &input.plan.steps).all(|step| step.kind != StepKind::Shell)
            }
            // A link that leads nowhere has no commands to hide.
            (_, Some(error)) => {
                error.kind() == ErrorKind::FileTooLarge || !source.path().exists() && source.path().is_symlink()
            }
            _ => checked.error.as_ref().is_some_and(|error| error.unrelated || raw.trim_ascii().is_empty()),
        };
        match is_not_ours {
            true => Err(checked.report().error.clone().unwrap_or_else(|| "it holds no command".to_owned())),
            false => Ok((raw, checked)),
        }
    }
}

/// Until something opts in, a build file that was merely found fails nothing.
fn build_files(source: &Source, checker: &Checker) -> BuildFiles {
    let is_found = matches!(source, Source::File { may_skip: true, .. });
    checker.settings().build_files.unwrap_or(if is_found { BuildFiles::Warning } else { BuildFiles::Error })
}

fn unread_lines(name: &str, checked: &Checked) -> String {
    let Some(input) = checked.input.as_ref().filter(|input| !input.plan.unread.is_empty()) else {
        return String::new();
    };
    let (name, lines) = (printable(name), Lines::new(&input.text));
    let line = |(span, reason): &(Span, _)| format!("{name}:{}: not read: {reason}\n", lines.position(span.start).0);
    input.plan.unread.iter().map(line).collect()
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
