//! `planlint log`.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::{Failure, complain, configure, unless_closed};
use crate::config::{Flags, Mode};
use crate::machine::files::decoding;
use crate::model::{Report, glob_matches};
use crate::proxy::log::again::Judge;
use crate::proxy::log::summary::Summary;
use crate::proxy::log::{self, Entry};
use crate::proxy::{audit, wording};
use crate::report::{Format, json, printable};

const MOST_WARNINGS: u64 = 10;

#[derive(Args, Debug)]
pub struct LogArgs {
    /// Audit logs, the oldest first; `-` is stdin [default: the one in force]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Show so many of the latest decisions
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 20)]
    last: usize,

    /// Show every decision
    #[arg(long, conflicts_with = "last")]
    all: bool,

    /// Count the verdicts, and list the noisiest rules
    #[arg(long, conflicts_with_all = ["last", "all"])]
    summary: bool,

    /// Decide again under the settings given here, such as --config or --policy, and show what changes
    #[arg(long, conflicts_with_all = ["last", "all", "summary"])]
    what_if: bool,

    #[command(flatten)]
    filter: Filter,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Filters")]
struct Filter {
    /// Only these verdicts
    #[arg(long, value_delimiter = ',', value_parser = ["allow", "rewrite", "ask", "deny", "invalid"])]
    verdict: Vec<String>,

    /// Only where this rule fired; `*` stands for any text, here and in the next three
    #[arg(long, value_name = "ID")]
    rule: Option<String>,

    /// Only this session's
    #[arg(long, value_name = "NAME")]
    session: Option<String>,

    /// Only this account's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,

    /// Only what lands on this set of targets, host, context or the like
    #[arg(long, value_name = "NAME")]
    on: Option<String>,

    /// Only commands that hold this text
    #[arg(long, value_name = "TEXT")]
    grep: Option<String>,

    /// Only since this long ago, such as 2h or 7d, or since this date or time in UTC
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<Timestamp>,
}

fn since(text: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(humantime::parse_duration(text).ok()?).ok();
    let civil = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse().ok().or_else(civil).or_else(ago).ok_or_else(|| "expected such as 2h, 7d or 2030-01-31".to_owned())
}

impl Filter {
    fn admits(&self, entry: &Entry) -> bool {
        fn any<'a>(wanted: &Option<String>, mut names: impl Iterator<Item = &'a String>) -> bool {
            wanted.as_ref().is_none_or(|glob| names.any(|name| glob_matches(glob, name)))
        }
        (self.verdict.is_empty() || self.verdict.contains(&entry.verdict))
            && any(&self.rule, entry.findings.iter().map(|finding| &finding.rule))
            && any(&self.session, entry.session.iter())
            && any(&self.user, entry.user.iter())
            && any(
                &self.on,
                entry
                    .target_sets
                    .iter()
                    .chain(entry.target.values().flatten())
                    .chain(entry.host.iter().filter(|_| !entry.target.contains_key("host"))),
            )
            && self.grep.as_ref().is_none_or(|text| entry.original.iter().any(|command| command.contains(text)))
            && self.since.is_none_or(|since| entry.time.parse::<Timestamp>().is_ok_and(|time| time >= since))
    }
}

pub fn run(args: &LogArgs, flags: &Flags) -> Result<ExitCode, Failure> {
    let is_json = match flags.format {
        None | Some(Format::Pretty | Format::Concise) => false,
        Some(Format::Json) => true,
        Some(_) => return Err("`log` has the formats pretty and json".to_owned().into()),
    };
    let paths = if args.paths.is_empty() { vec![log_in_force(flags)?] } else { args.paths.clone() };
    let mut out = BufWriter::new(io::stdout().lock());
    let written = if args.what_if {
        what_if(Judge::new(configure(flags, Mode::Guarding)?)?, &paths, &args.filter, is_json, &mut out)
    } else if args.summary {
        summarize(&paths, &args.filter, is_json, &mut out)
    } else {
        list(&paths, args, is_json, &mut out)
    };
    unless_closed(written.and_then(|()| out.flush()))?;
    Ok(ExitCode::SUCCESS)
}

/// Settings that are only being tried may name no log.
fn log_in_force(flags: &Flags) -> Result<PathBuf, Failure> {
    let usual = || configure(&Flags::default(), Mode::Linting).ok()?.audit_log;
    match configure(flags, Mode::Linting)?.audit_log.or_else(usual) {
        Some(path) => Ok(path),
        None => Ok(Some(audit::usual_path()?)
            .filter(|path| path.exists())
            .ok_or("nothing has been logged: name a log, set `audit-log`, or observe".to_owned())?),
    }
}

/// Lines that are no records are skipped with a warning. A file that has only such lines is an error.
fn each_entry(paths: &[PathBuf], mut take: impl FnMut(&Entry, &[u8]) -> io::Result<()>) -> io::Result<()> {
    for path in paths {
        let (name, mut read, mut skipped) = (path.display(), 0, 0);
        let source: io::Result<Box<dyn io::Read>> = if path == Path::new("-") {
            Ok(Box::new(io::stdin().lock()))
        } else {
            File::open(path).map(|file| Box::new(file) as _)
        };
        let each = |line: Result<(Entry, &[u8]), (u64, String)>| match line {
            Ok((entry, text)) => {
                read += 1;
                take(&entry, text)
            }
            Err((number, why)) => {
                skipped += 1;
                if skipped <= MOST_WARNINGS {
                    complain(format_args!("warning: {name}:{number}: skipped this line, because {why}"));
                }
                Ok(())
            }
        };
        let done = source.and_then(|source| log::read(decoding(source), each));
        done.map_err(|error| io::Error::new(error.kind(), format!("cannot read {name}: {error}")))?;
        if read == 0 && skipped > 0 {
            return Err(io::Error::other(format!("{name} holds no audit record")));
        } else if skipped > MOST_WARNINGS {
            complain(format_args!("warning: {name}: skipped {skipped} lines in all"));
        }
    }
    Ok(())
}

fn list(paths: &[PathBuf], args: &LogArgs, is_json: bool, out: &mut impl Write) -> io::Result<()> {
    let mut latest: VecDeque<Vec<u8>> = VecDeque::new();
    each_entry(paths, |entry, text| {
        if !args.filter.admits(entry) {
            return Ok(());
        }
        let mut shown = Vec::new();
        match is_json {
            true => json::push_line(&mut shown, &serde_json::from_slice::<&serde_json::value::RawValue>(text)?)?,
            false => writeln!(shown, "{}", row(entry))?,
        }
        if args.all {
            return out.write_all(&shown);
        }
        latest.push_back(shown);
        latest.drain(..latest.len().saturating_sub(args.last));
        Ok(())
    })?;
    latest.iter().try_for_each(|shown| out.write_all(shown))
}

fn row(entry: &Entry) -> String {
    let answer = entry
        .approved_by
        .as_ref()
        .map(|by| format!("{} by {by}", if entry.approved == Some(true) { "approved" } else { "declined" }));
    let notes = [
        (!entry.target_sets.is_empty()).then(|| format!("on {}", entry.target_sets.join(", "))),
        (!entry.findings.is_empty()).then(|| entry.rules().join(", ")),
        answer.or_else(|| (entry.approved == Some(true)).then(|| "approved".to_owned())),
        entry.granted.then(|| "granted".to_owned()),
        entry.observed.then(|| "observed".to_owned()),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let notes = if notes.is_empty() { notes } else { format!("  [{}]", printable(&notes)) };
    format!("{}  {:7}  {}{notes}", entry.short_time(), printable(&entry.verdict), entry.excerpt())
}

fn summarize(paths: &[PathBuf], filter: &Filter, is_json: bool, out: &mut impl Write) -> io::Result<()> {
    let mut summary = Summary::default();
    each_entry(paths, |entry, _| {
        if filter.admits(entry) {
            summary.add(entry);
        }
        Ok(())
    })?;
    if is_json { json::write_line(out, &summary.finish()) } else { write!(out, "{}", summary.finish()) }
}

/// Every record is followed, since one that the filter hides may have set state for one that it shows.
fn what_if(
    mut judge: Judge,
    paths: &[PathBuf],
    filter: &Filter,
    is_json: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let (mut same, mut skipped, mut changes) = (0u64, 0u64, BTreeMap::<String, u64>::new());
    each_entry(paths, |entry, _| {
        let report = judge.judge(entry);
        let verdict = |report: &Report| format!("{:?}", report.verdict).to_lowercase();
        match report {
            _ if !filter.admits(entry) => {}
            None => skipped += 1,
            Some(report) if verdict(&report) == entry.verdict => same += 1,
            Some(report) => {
                let (was, now) =
                    (printable(&entry.verdict.chars().take(7).collect::<String>()).into_owned(), verdict(&report));
                let mut rules: Vec<&str> = wording::objections(&report).map(|finding| finding.rule.as_str()).collect();
                rules.dedup();
                let change = format!("{was} -> {now}");
                if is_json {
                    let line = json!({"schema": 1, "time": entry.time, "session": entry.session, "original": entry.original, "was": was, "now": now, "rules": rules});
                    json::write_line(out, &line)?;
                } else {
                    let rules = if rules.is_empty() { String::new() } else { format!("  [{}]", rules.join(", ")) };
                    writeln!(out, "{}  {change:15}  {}{rules}", entry.short_time(), entry.excerpt())?;
                }
                *changes.entry(change).or_default() += 1;
            }
        }
        Ok(())
    })?;
    let changed: u64 = changes.values().sum();
    if is_json {
        return json::write_line(out, &json!({"schema": 1, "changed": changed, "same": same, "skipped": skipped}));
    }
    let kinds: String = changes.iter().map(|(change, count)| format!(" {count} {change}.")).collect();
    let skipped = if skipped > 0 { format!(" {skipped} more cannot be decided from the log.") } else { String::new() };
    writeln!(out, "{changed} of {} decisions would change.{kinds}{skipped}", changed + same)
}
