//! Files in `cron.d`, `sudoers.d` and their kin, which are skipped without a word if they break that folder's rules.

use super::is_on_debian;
use crate::catalog::lists::places;
use crate::checks::Subject;
use crate::checks::quoting::is_cron_file;
use crate::interp::{Access, Call};
use crate::model::{Finding, FixKind, Remedy, Severity, Span, path, value};

const MOST_FILES: usize = 16;

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let mut seen: Vec<&str> = Vec::new();
    for call in subject.trace.calls.iter().filter(|call| !call.context.skimmed) {
        for file in call.targets.iter().filter(|file| {
            matches!(file.access, Access::Write | Access::Edit | Access::Create) && file.path.starts_with("/etc/")
        }) {
            if seen.len() < MOST_FILES
                && !seen.contains(&file.path.as_str())
                && path::parent(&file.path).is_some_and(|folder| places::WITHOUT_DOTS.contains(&folder))
            {
                seen.push(&file.path);
                ignored_name(subject, &file.path, out);
                out.extend(missing_user(subject, call, &file.path));
            }
        }
    }
}

/// The name in the word at `span`, or the place after a folder where it would stand.
fn name_in(call: &Call<'_>, span: Span, file: &str) -> Option<(Span, &'static str)> {
    let (word, name) = (span.of(&call.source.text).trim_end_matches(['"', '\'']), path::file_name(file));
    let end = span.start + word.len();
    match word {
        _ if word.ends_with(name) => Some((Span::new(end - name.len(), end), "")),
        _ if word.trim_end_matches('/').ends_with(path::file_name(path::parent(file)?))
            && call.operands().count() == 2 =>
        {
            Some((Span::at(end), if word.ends_with('/') { "" } else { "/" }))
        }
        _ => None,
    }
}

fn ignored_name(subject: &Subject<'_, '_>, file: &str, out: &mut Vec<Finding>) {
    let name = path::file_name(file);
    let (stem, ending) = name.rsplit_once('.').unwrap_or_default();
    if stem.is_empty() || !value::is_known(name) || places::SET_ASIDE_ENDINGS.contains(&ending) || name.contains('*') {
        return;
    }
    let mut uses = Vec::new();
    for call in subject.trace.calls.iter().filter(|call| !call.context.skimmed) {
        // A file that is checked under this name and then moved into place is meant to be skipped until then.
        if call.targets.iter().any(|target| target.path == file && target.access == Access::Move) {
            return;
        }
        let targets = call.targets.iter().filter(|target| target.path == file).map(|target| target.span);
        let spans: Vec<Span> =
            targets.chain(call.argv.iter().filter(|arg| arg.value == file).map(|arg| arg.span)).collect();
        uses.extend(spans.into_iter().map(|span| (call, span, name_in(call, span, file))));
    }
    let new_name =
        if matches!(ending, "sh" | "cron" | "conf" | "py" | "txt" | "sudoers") { stem } else { name }.replace('.', "-");
    let can_rename = uses.iter().all(|(.., place)| place.is_some());
    // Other distributions' cron takes any name.
    let is_sure = file.starts_with("/etc/sudoers.d/") || is_on_debian(subject);
    let message = format!(
        "`{}` skips a file with a dot in its name, so `{name}` never takes effect.",
        path::parent(file).unwrap_or_default()
    );
    for (call, span, place) in uses.into_iter().take(if is_sure && can_rename { usize::MAX } else { 1 }) {
        let finding = Finding::new(
            "ignored-file-name",
            if is_sure { Severity::Error } else { Severity::Warning },
            call.source.place(span),
            message.clone(),
        );
        let remedy = place.filter(|_| can_rename).map(|(span, lead)| Remedy::RenameFile {
            call: call.index,
            span,
            name: format!("{lead}{new_name}"),
        });
        out.push(finding.help(format!("Call it `{new_name}`.")).remedy(FixKind::Repair, remedy));
    }
}

/// A line of a user's own table, written into a system table.
fn missing_user(subject: &Subject<'_, '_>, writer: &Call<'_>, file: &str) -> Option<Finding> {
    let table = subject.trace.world.content(&writer.context.machine, file).filter(|_| is_cron_file(file))?;
    let mut jobs = table
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with(|first: char| "*@".contains(first) || first.is_ascii_digit()));
    let is_command = |word: &&str| {
        word.starts_with(['/', '.', '~', '('])
            || (subject.catalog.program(word).is_some() && places::NEVER_USERS.contains(word))
    };
    let word =
        jobs.find_map(|job| job.split_whitespace().nth(if job.starts_with('@') { 1 } else { 5 }).filter(is_command))?;
    let message = format!(
        "In `{}` the field after the time names a user, but here it is `{}`.",
        value::display(file),
        value::display(word)
    );
    Some(Finding::new("cron-line-without-user", Severity::Error, writer.place(), message).call(Some(writer.index)))
}
