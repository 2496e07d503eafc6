//! Text that reaches its file unchanged, and means something else there: `\n` from `echo`, and `%` in a cron line.

use super::Stage;
use crate::checks::Subject;
use crate::interp::Call;
use crate::model::{Finding, FixKind, Remedy, Severity, Shell, Span};
use crate::syntax::{CommandKind, PartKind, Quoting};

pub fn check(subject: &Subject<'_, '_>, stage: &Stage<'_, '_>, out: &mut Vec<Finding>) {
    let Some(printer) = stage.calls.iter().rfind(|call| call.shares_command(stage.first())) else { return };
    if printer.name() == "echo" && (stage.destination.file.is_some() || stage.destination.is_cron_table) {
        out.extend(unread_escapes(subject, stage, printer));
    }
    if stage.destination.is_cron_table && (printer.only_prints() || printer.canonical_name() == "crontab") {
        out.extend(percent_signs(stage, printer));
    }
}

fn unread_escapes(subject: &Subject<'_, '_>, stage: &Stage<'_, '_>, echo: &Call<'_>) -> Option<Finding> {
    // The `echo` of dash does turn them into line breaks.
    let is_bash = match subject.trace.wrappers(echo).find(|wrapper| !wrapper.shares_command(echo)) {
        Some(shell) => shell.name() == "bash",
        None => subject.shell == Shell::Bash,
    };
    let has_choice = echo.args().first().is_some_and(|option| {
        option.value.starts_with('-') && option.value.len() < 5 && option.value.contains(['e', 'E'])
    });
    if !is_bash
        || has_choice
        || stage
            .destination
            .file
            .is_some_and(|file| [".tex", ".sed", ".md", ".bat", ".rtf"].iter().any(|ending| file.ends_with(ending)))
    {
        return None;
    }
    let text = echo.args().iter().map(|arg| arg.value.as_str()).collect::<Vec<_>>().join(" ");
    // Between quotes of the written text, a backslash is that text's own.
    let (mut breaks, mut others, mut open) = (0, 0, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some('n') if open.is_none() => breaks += 1,
                Some('t') if open.is_none() => {}
                _ => others += 1,
            },
            '"' | '\'' if open.is_none() => open = Some(character),
            _ => open = open.filter(|quote| *quote != character),
        }
    }
    if breaks == 0 || text.contains('\n') {
        return None;
    }
    let message = "The `echo` of bash writes `\\n` as two characters, so the file gets one long line.";
    let finding = Finding::new(
        "escape-not-interpreted",
        if others == 0 { Severity::Error } else { Severity::Warning },
        echo.place(),
        message,
    )
    .call(Some(echo.index));
    Some(finding.remedy(FixKind::Repair, (others == 0).then_some(Remedy::InterpretEscapes { call: echo.index })))
}

fn percent_signs(stage: &Stage<'_, '_>, printer: &Call<'_>) -> Option<Finding> {
    let CommandKind::Simple { words, .. } = &stage.command.kind else { return None };
    let format = printer.args().first().filter(|_| printer.name() == "printf").map(|format| format.span);
    let mut signs = Vec::new();
    for word in words.iter().chain(stage.command.redirects.iter().map(|redirect| &redirect.target)) {
        for part in word.parts.iter().filter(|part| {
            matches!(part.kind, PartKind::Literal(_)) && !matches!(part.quoting, Quoting::None | Quoting::Escaped)
        }) {
            let percent = if format == Some(word.span) { "%%" } else { "%" };
            for at in stage.text(part.span).match_indices(percent).take(256).map(|(at, _)| part.span.start + at) {
                let line = stage.text(Span::new(word.span.start, at)).rsplit('\n').next().unwrap_or_default();
                let is_job = line
                    .trim_start_matches(['"', '\'', ' ', '\t'])
                    .starts_with(|first: char| "*@".contains(first) || first.is_ascii_digit());
                // The one common use of a bare `%` is to start the body of a mail.
                signs.extend((is_job && !line.ends_with('\\') && !line.contains("mail ")).then_some(at));
            }
        }
    }
    let message = "cron ends the command at an unescaped `%`, and gives it the rest as input.";
    let finding = Finding::new(
        "percent-in-cron",
        Severity::Error,
        printer.source.place(Span::new(*signs.first()?, signs.first()? + 1)),
        message,
    )
    .call(Some(printer.index));
    // In a format, `\%` would be an escape of printf's own.
    Some(
        finding.remedy(
            FixKind::Repair,
            format
                .is_none_or(|format| signs.iter().all(|at| !format.contains(Span::at(*at))))
                .then_some(Remedy::Protect { call: printer.index, signs }),
        ),
    )
}
