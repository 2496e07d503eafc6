//! Commands that the client runs itself: psql's and MySQL's `\x`, and SQLite's `.x`.

use sqlparser::dialect::PostgreSqlDialect;

use super::Reading;
use crate::embedded::{Action, is_among};
use crate::model::value::UNKNOWN;

const READING_COMMANDS: &str = "a c C conninfo connect echo elif else encoding endif errverbose f gdesc gset h H help \
    if l list p print pset q qecho quit r s set sf sv t T timing u unset warn x z N ?";

const READING_DOT_COMMANDS: &str = "bail changes databases dbinfo dump echo eqp exit explain fullschema header headers \
    help indexes indices mode nullvalue open print quit schema separator show stats table tables timeout timer \
    version width";

/// Returns the SQL without the lines that are commands, in which quotes need not pair up.
pub fn take_command_lines(code: &str, actions: &mut Vec<Action>) -> String {
    let mut sql = String::with_capacity(code.len());
    let mut between_statements = true;
    for line in code.split_inclusive('\n') {
        let Some(found) = command_line(line.trim()).filter(|_| between_statements) else {
            sql.push_str(line);
            if !line.trim().is_empty() && !line.trim_start().starts_with("--") {
                between_statements = line.trim_end().ends_with(';');
            }
            continue;
        };
        actions.extend(found);
        // `\c shop; DROP TABLE t` and `\x \\ DROP TABLE t` go on as SQL.
        let more = line.split_once("\\\\").or_else(|| line.split_once(';')).map_or("", |(_, more)| more);
        if !line.trim_start().starts_with("\\!") && line.trim_start().starts_with('\\') {
            sql.push_str(more);
        }
    }
    sql
}

fn command_line(line: &str) -> Option<Vec<Action>> {
    let (first, argument) = split_word(line);
    if let Some(command) = line.strip_prefix('\\').filter(|_| line != "\\." && first != "\\N") {
        Some(backslash_command(command))
    } else if let Some(name) = first.strip_prefix('.').filter(|name| name.starts_with(char::is_alphabetic)) {
        Some(dot_command(name, argument).into_iter().collect())
    } else {
        // ClickHouse's SYSTEM statements are written in capitals.
        (first == "system" && !argument.starts_with(char::is_uppercase)).then(|| vec![Action::Shell(argument.into())])
    }
}

/// `line` is what follows the backslash.
pub fn backslash_command(line: &str) -> Vec<Action> {
    if let Some(command) = line.strip_prefix('!') {
        return vec![if command.trim().is_empty() { Action::NeverEnds } else { Action::Shell(command.trim().into()) }];
    }
    let mut actions: Vec<_> = line.split('`').skip(1).step_by(2).map(|text| Action::Shell(text.into())).collect();
    let (name, argument) = split_word(line);
    if name.eq_ignore_ascii_case("copy") {
        let statement = format!("COPY {}", argument.replace('\\', "/"));
        actions.extend(Reading::of(&statement, &PostgreSqlDialect {}).actions);
        return actions;
    }
    // One line may hold several commands.
    let commands = line.split("\\\\").next().unwrap_or(line).split(" \\");
    actions.extend(commands.filter_map(|command| {
        let (name, argument) = split_word(command.split(';').next().unwrap_or(command));
        plain_command(name.trim_end_matches('+'), argument)
    }));
    actions
}

fn plain_command(name: &str, argument: &str) -> Option<Action> {
    match name {
        "g" | "gx" | "o" | "out" | "w" | "write" => output(argument),
        "gexec" => Some(Action::RunComputed),
        "watch" if !argument.contains("c=") && !argument.contains("count=") => Some(Action::NeverEnds),
        "e" | "edit" | "ef" | "ev" | "prompt" => Some(Action::NeverEnds),
        "password" => Some(Action::DestroyData { statement: "\\password".to_owned(), object: None }),
        "i" | "ir" | "include" | "include_relative" | "." if !argument.is_empty() => Some(runs_file(name, argument)),
        "" | "." | "watch" => None,
        _ if name.starts_with('d') || is_among(name, READING_COMMANDS) => None,
        _ => Some(Action::unreadable(format!("`\\{name}` is no known client command"))),
    }
}

fn dot_command(name: &str, argument: &str) -> Option<Action> {
    let last = argument.rsplit(' ').next().unwrap_or(argument);
    match name {
        "shell" | "system" => Some(Action::Shell(argument.to_owned())),
        "output" | "once" if argument != "stdout" => output(argument),
        "backup" | "save" | "clone" => Action::write(unquote(last)),
        "restore" => Some(Action::DestroyData { statement: ".restore".to_owned(), object: None }),
        "open" if argument.contains("-new") => Some(Action::DeleteFile(unquote(last).to_owned())),
        "load" => Some(Action::RunComputed),
        "read" | "import" => Some(match unquote(argument).strip_prefix('|') {
            Some(_) => Action::RunComputed,
            None => runs_file(name, argument),
        }),
        _ if name == "output" || is_among(name, READING_DOT_COMMANDS) => None,
        _ => Some(Action::unreadable(format!("`.{name}` is no known client command"))),
    }
}

/// Like a local script, a file of SQL is taken to change things.
fn runs_file(name: &str, argument: &str) -> Action {
    Action::ChangeData { statement: format!("{name} {argument}") }
}

fn output(target: &str) -> Option<Action> {
    let target = unquote(target);
    match target.strip_prefix('|') {
        Some(command) => Some(Action::pipe_into(command.trim())),
        None if target.starts_with(['-', '(']) => Some(Action::WriteFile(UNKNOWN.to_string())),
        None => Action::write(target),
    }
}

/// A command that the data is written to, or read from.
pub fn pipe(command: &str, writes: bool) -> Action {
    if writes { Action::pipe_into(command) } else { Action::Shell(command.to_owned()) }
}

fn split_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}

fn unquote(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}
