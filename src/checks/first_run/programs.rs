//! Rules of single programs that a pattern over their arguments cannot express.

use super::is_on_linux;
use crate::catalog::{Language, Role, Runs, Trait};
use crate::checks::Subject;
use crate::interp::{Call, NoteKind};
use crate::model::{Executor, Finding, FixKind, Remedy, Severity};

/// PostgreSQL runs these only outside a transaction.
const OUTSIDE_TRANSACTIONS: [&str; 7] = [
    "CREATE DATABASE",
    "DROP DATABASE",
    "CREATE TABLESPACE",
    "ALTER SYSTEM",
    "VACUUM",
    "REINDEX DATABASE",
    "CREATE INDEX CONCURRENTLY",
];

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    for call in subject.trace.calls.iter().filter(|call| !call.context.skimmed) {
        let found = match call.canonical_name() {
            _ if call.is(Trait::BsdSpelling) => Some(bsd_spelling(subject, call)),
            "psql" => {
                call.captured(&Role::Code(Language::Sql)).find_map(|code| shared_transaction(call, code.index + 1))
            }
            "rm" | "mv" if subject.executor != Executor::Human => asks_after_all(call),
            _ => None,
        };
        out.extend(found.map(|finding| finding.call(Some(call.index))));
    }
    for note in subject.trace.notes.iter().filter(|note| note.kind == NoteKind::InvalidCode) {
        out.push(
            Finding::new(
                "invalid-sed-script",
                Severity::Error,
                note.place,
                "sed cannot read this script, so the command fails.",
            )
            .call(note.call),
        );
    }
}

fn bsd_spelling(subject: &Subject<'_, '_>, call: &Call<'_>) -> Finding {
    let message = format!(
        "This is how the `{}` of BSD and macOS is called, and the one on Linux reads it differently.",
        call.name()
    );
    let severity = if call.is_local() && is_on_linux(subject) { Severity::Error } else { Severity::Warning };
    let suffix =
        call.argv.iter().position(|arg| arg.value.is_empty() && call.language() == Some(Runs::Code(Language::Sed)));
    let remedy = suffix.map(|position| Remedy::SetWords { call: call.index, words: vec![(position, Vec::new())] });
    Finding::new("bsd-spelling", severity, call.place(), message).remedy(FixKind::Repair, remedy)
}

/// The offsets of the `;` that part the statements of `sql`, which is in the shell's quotes.
fn statement_ends(sql: &str) -> Vec<usize> {
    let (mut ends, mut open) = (Vec::new(), None);
    for (at, character) in sql.char_indices() {
        match character {
            ';' if open.is_none() && sql[at + 1..].contains(char::is_alphabetic) => ends.push(at),
            '\'' | '"' if open.is_none() => open = Some(character),
            _ => open = open.filter(|quote| *quote != character),
        }
    }
    ends
}

fn shared_transaction(psql: &Call<'_>, position: usize) -> Option<Finding> {
    let word = psql.argv.get(position)?;
    let (sql, ends) = (word.value.to_uppercase(), statement_ends(&word.value));
    let mut statements =
        sql.split(';').map(|statement| statement.split_whitespace().take(3).collect::<Vec<_>>().join(" "));
    let alone = statements
        .find_map(|start| OUTSIDE_TRANSACTIONS.iter().find(|words| start.starts_with(**words)))
        .filter(|_| !ends.is_empty() && !sql.contains("$$"))?;
    let message = format!("psql sends one `-c` as one transaction, in which PostgreSQL refuses `{alone}`.");
    let written = word.span.of(&psql.source.text);
    let inside = ['"', '\''].iter().find_map(|mark| {
        written.strip_prefix(*mark)?.strip_suffix(*mark).filter(|inside| !inside.replace("\\\"", "").contains(*mark))
    });
    let written_ends = inside
        .map(statement_ends)
        .filter(|written| written.len() == ends.len() && !sql.contains("--") && !sql.contains("BEGIN"));
    let remedy = written_ends.map(|ends| Remedy::SplitStatements {
        call: psql.index,
        position,
        ends: ends.iter().map(|at| word.span.start + 1 + at).collect(),
    });
    Some(
        Finding::new("statement-in-transaction", Severity::Error, psql.source.place(word.span), message)
            .remedy(FixKind::Repair, remedy),
    )
}

/// Of `-f` and `-i`, the later one counts.
fn asks_after_all(call: &Call<'_>) -> Option<Finding> {
    let options = &call.reading.as_ref()?.options;
    let [forces, asks] =
        ["-f", "-i"].map(|spelling| options.iter().rposition(|option| option.is_spelled(spelling, call.args())));
    let message = format!("`{}` takes the later of `-f` and `-i`, so it asks about each file.", call.name());
    (forces? < asks? && call.context.stdin.is_open())
        .then(|| Finding::new("file-confirmation", Severity::Error, call.place(), message))
}
