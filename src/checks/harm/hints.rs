//! Harm that only a word or the shape of a step hints at. It asks, and never denies.

use crate::catalog::lists::words;
use crate::catalog::{Language, Role, Runs, Trait};
use crate::checks::Subject;
use crate::checks::lost_state::excerpt;
use crate::embedded::{self, Action};
use crate::interp::{Access, Call, CallKind, Sink, Target};
use crate::model::value::{self, FRESH};
use crate::model::{Finding, Risk, Severity, Span, path};

/// How many leading words can make up a subcommand, and how many calls back a related one is looked for.
const SUBCOMMAND_WORDS: usize = 3;
const REACH: usize = 64;

pub fn judge(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    if call.kind != CallKind::Program || call.has_grave_rule() {
        return None;
    }
    let (rule, what) = (destructive_subcommand(subject, call).map(|what| ("destructive-subcommand", what)))
        .or_else(|| Some(("deletes-by-request", deleting_request(call)?)))
        .or_else(|| Some(("confirms-loss", confirmed_loss(subject, call)?)))
        .or_else(|| Some(("restores-over-database", restored_dump(subject, call)?)))
        .or_else(|| Some(("unchecked-temporary-folder", unchecked_folder(subject, call)?)))?;
    let message = format!("`{}` {what}.", excerpt(call.span().of(&call.source.text)));
    Some(Finding::new(rule, Severity::Approval, call.place(), message).risk(Risk::High).call(Some(call.index)))
}

/// The parts of `db:drop`, `delete-user` or `volumeDelete`, in lower case.
fn parts(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for character in name.chars().take(256) {
        if character.is_ascii_uppercase() && spaced.ends_with(|last: char| last.is_ascii_lowercase()) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced.split(|character: char| !character.is_ascii_alphabetic()).map(str::to_ascii_lowercase).collect()
}

fn has_part(name: &str, list: &[&str]) -> bool {
    parts(name).iter().any(|part| list.contains(&part.as_str()))
}

fn earlier<'a, 'c>(subject: &Subject<'a, 'c>, call: &Call<'_>) -> impl Iterator<Item = &'a Call<'c>> {
    subject.trace.calls.iter().take(call.index).rev().take(REACH)
}

/// The stages of its pipeline before the call, the nearest first.
pub(super) fn feeders<'a, 'c>(subject: &Subject<'a, 'c>, call: &'a Call<'c>) -> impl Iterator<Item = &'a Call<'c>> {
    let is_fed = !call.context.stdin.is_open();
    let others = earlier(subject, call).filter(move |other| is_fed && other.command != call.command);
    others.take_while(move |other| other.step == call.step && !matches!(other.context.stdout, Sink::Step | Sink::File))
}

fn destructive_subcommand(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    // A script that was read speaks for itself.
    let was_read = subject.trace.carried_by(call.index).is_some_and(|inner| !inner.context.guessed);
    if call.is_known() || was_read || call.context.skimmed {
        return None;
    }
    let args = || call.args().iter().map(|arg| arg.value.as_str()).take_while(|word| *word != "--");
    // A file's name or a sentence is no subcommand, and nor is the value of an option.
    let after_option = std::iter::once(false).chain(args().map(|word| word.starts_with('-') && !word.contains('=')));
    let is_name = |word: &&str| word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-".contains(&byte));
    let operands = args().zip(after_option).filter(|(word, _)| !word.starts_with('-'));
    let operands =
        operands.filter(|(word, is_value)| !is_value || words::DESTRUCTIVE.contains(word)).map(|(word, _)| word);
    let leading: Vec<&str> = operands.take(SUBCOMMAND_WORDS).filter(is_name).collect();
    let position = leading.iter().position(|word| has_part(word, words::DESTRUCTIVE))?;
    let is_harmless = leading.iter().take(position + 2).any(|word| has_part(word, words::HARMLESS))
        || leading.iter().take(position).any(|word| words::MAKING.contains(word))
        || args().any(|word| matches!(word, "--help" | "-h" | "--dry-run" | "--dryrun"));
    (!is_harmless).then(|| {
        format!(
            "calls a program that planlint does not know, and `{}` suggests that it destroys something",
            leading[position]
        )
    })
}

/// A GraphQL mutation or SQL in the body of a request.
fn deleting_request(call: &Call<'_>) -> Option<String> {
    call.captured(&Role::Data).next()?;
    let from_input = call.captured(&Role::Data).any(|piece| call.text(piece).ends_with("@-"));
    let files = call.known_files.iter().map(|(_, text)| text.as_str());
    let bodies = call.captured(&Role::Data).map(|piece| call.text(piece)).chain(files);
    let mut bodies = bodies.chain(call.context.stdin.text().filter(|_| from_input));
    let found = bodies.find_map(|body| match serde_json::from_str::<serde_json::Value>(body) {
        Ok(serde_json::Value::Object(fields)) => {
            let queries = fields.iter().filter(|(key, _)| has_part(key, words::QUERY_FIELDS));
            queries.filter_map(|(_, text)| text.as_str()).find_map(deletion_in)
        }
        _ => match body.split_once('=').filter(|(key, _)| words::QUERY_FIELDS.contains(key)) {
            Some((_, query)) => deletion_in(query),
            None => deletion_in(body),
        },
    })?;
    Some(format!("sends `{}`, which deletes something on the server", excerpt(&found)))
}

fn deletion_in(query: &str) -> Option<String> {
    if let Some((_, fields)) = query.split_once("mutation").and_then(|(_, rest)| rest.split_once('{')) {
        let name = |before: &str| {
            Some(before.trim_end().rsplit(|it: char| !it.is_alphanumeric() && it != '_').next()?.to_owned())
        };
        return fields
            .split_inclusive('(')
            .filter_map(|piece| name(piece.strip_suffix('(')?))
            .find(|name| has_part(name, words::DELETING));
    }
    // Most bodies are not SQL, and one that is begins with its verb.
    let verb = query.split_whitespace().next().filter(|_| query.trim().contains(' '))?.to_ascii_lowercase();
    let actions = ["drop", "delete", "truncate", "alter", "update"]
        .contains(&&*verb)
        .then(|| embedded::read(Language::Sql, query))?;
    actions.into_iter().find_map(|action| match action {
        Action::DestroyData { statement, .. } => Some(statement),
        _ => None,
    })
}

fn confirmed_loss(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    let answer = call.context.stdin.text().filter(|text| text.len() < 8)?.trim().to_ascii_lowercase();
    let is_reset = || {
        let mut leading = call.operands().take(SUBCOMMAND_WORDS).filter(|word| !word.contains(['.', '/']));
        call.may_change()
            && subject.trace.carried_by(call.index).is_none()
            && leading.any(|word| has_part(word, &["reset"]))
    };
    (matches!(&*answer, "y" | "yes") && (call.is(Trait::ConfirmsLoss) || is_reset()))
        .then(|| "is told yes in advance, and it asks only before it loses data".to_owned())
}

fn restored_dump(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    if call.language() != Some(Runs::Code(Language::Sql)) && !call.is(Trait::LoadsDump) {
        return None;
    }
    // The redirect stands on the outermost wrapper, as with `docker exec -i db mysql <file`.
    let readers = [call].into_iter().chain(subject.trace.wrappers(call)).chain(feeders(subject, call));
    let is_dump = |target: &&Target| {
        target.access == Access::Read
            && (call.is(Trait::LoadsDump) || has_part(path::file_name(&target.path), words::DUMP))
    };
    let dump = readers.flat_map(|reader| &reader.targets).find(is_dump)?;
    let is_named = |name: &str| call.args().iter().any(|arg| arg.value == name);
    let creates_it = |other: &Call<'_>| {
        let mut made = other.args().iter().filter(|arg| arg.value.to_ascii_lowercase().contains("create database"));
        let mut captures = other.reading.iter().flat_map(|reading| &reading.captures);
        made.any(|arg| {
            arg.value.split([' ', ';', '`', '"']).any(is_named) && !arg.value.to_ascii_lowercase().contains("exists")
        }) || captures.any(|capture| matches!(capture.role, Role::New(_)) && is_named(other.text(capture.arg)))
    };
    // A database that is a file is new if that is.
    let file = call.targets.iter().find(|target| target.access == Access::Stat);
    let is_new_file =
        file.is_some_and(|file| subject.host.is_none_or(|host| !host.exists(file.path.as_str().as_ref())));
    (!is_new_file && !earlier(subject, call).any(creates_it)).then(|| {
        format!(
            "loads `{}`, which seems to be a dump, over a database that may be in use",
            value::display(path::file_name(&dump.path))
        )
    })
}

/// If `mktemp` fails, its variable is empty: `"$d"/*` is then the root, and `cd "$d"` stays where it is.
fn unchecked_folder(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    let is_exposed = |target: &&Target| {
        let Some((_, after)) = target.path.rsplit_once(FRESH) else { return false };
        let rest = after.trim_start_matches(|digit: char| digit.is_ascii_digit());
        let Some(maker) =
            after[..after.len() - rest.len()].parse().ok().and_then(|at: usize| subject.trace.calls.get(at))
        else {
            return false;
        };
        let is_relative = call.args().iter().any(|arg| arg.span == target.span && !arg.value.contains(FRESH));
        let was_read_back = || {
            earlier(subject, call).any(|other| {
                other.name() == "pwd" && other.context.stdout == Sink::FullPipe && other.directory == target.path
            })
        };
        let takes_all = rest == "/*" || (rest.is_empty() && (is_relative || was_read_back()));
        takes_all && maker.is(Trait::PrintsTemporaryPath) && !is_checked(subject, maker, call)
    };
    let target = call.targets.iter().filter(|target| target.access == Access::DeleteTree).find(is_exposed)?;
    Some(format!(
        "deletes `{}`. If `mktemp` has failed, that is the root or the working directory",
        target.span.of(&call.source.text)
    ))
}

fn is_checked(subject: &Subject<'_, '_>, maker: &Call<'_>, user: &Call<'_>) -> bool {
    let after = Span::new(maker.command.end, maker.source.text.len()).of(&maker.source.text);
    let next = after.trim_start_matches([')', '`', '"', ' ']);
    let is_errexit = |other: &Call<'_>| {
        let is_option = |word: &str| word == "errexit" || (word.starts_with('-') && word.contains('e'));
        (other.name() == "set" || other.is_shell()) && other.args().iter().any(|arg| is_option(&arg.value))
    };
    let tests_it = |other: &Call<'_>| {
        matches!(other.name(), "[" | "test") && other.args().iter().any(|arg| arg.value.contains(FRESH))
    };
    // A step that ends on it fails with it.
    next.trim().is_empty()
        || ["&&", "||"].iter().any(|joiner| next.starts_with(joiner))
        || after.contains(":?")
        || after.contains("[[ ")
        || earlier(subject, maker).any(is_errexit)
        || earlier(subject, user).any(tests_it)
}
