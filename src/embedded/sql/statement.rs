//! What one statement does.

use sqlparser::tokenizer::Token;

use super::client;
use super::condition::has_real_where;
use super::words::{Words, is_keyword};
use crate::embedded::{Action, Object, is_among};
use crate::model::value::UNKNOWN;

/// Each statement inside another is scanned to its end, so their number is bounded.
const MAX_INNER_STATEMENTS: usize = 64;

const READING: &str = "SELECT WITH VALUES TABLE FROM SHOW DESCRIBE DESC USE BEGIN COMMIT END ROLLBACK ABORT SAVEPOINT \
    RELEASE DECLARE FETCH CLOSE DEALLOCATE DISCARD LISTEN UNLISTEN UNLOCK HELP STATUS EXIT QUIT GO PRINT CHECK \
    CHECKSUM EXISTS LIST CONSISTENCY TRACING PAGING EXPAND SUMMARIZE PIVOT DELIMITER IF PREPARE";

const CHANGING: &str = "GRANT COMMENT VACUUM ANALYZE ANALYSE REINDEX CLUSTER REFRESH OPTIMIZE REPAIR FLUSH CHECKPOINT \
    LOCK NOTIFY RENAME ATTACH DETACH LOAD INSTALL IMPORT EXPORT BACKUP REASSIGN SECURITY APPLY CHANGE CALL";

const DESTROYING_FUNCTIONS: &str = "pg_terminate_backend pg_cancel_backend pg_drop_replication_slot pg_promote \
    lo_unlink drop_chunks pg_file_unlink";
const CHANGING_FUNCTIONS: &str = "setval nextval set_config pg_reload_conf pg_rotate_logfile pg_switch_wal \
    pg_stat_reset pg_stat_statements_reset pg_create_physical_replication_slot pg_create_logical_replication_slot \
    pg_wal_replay_pause pg_wal_replay_resume lo_import create_hypertable";
/// The first word of a function that a database's own team wrote to change something.
const CHANGING_VERBS: &str = "add archive cleanup clear create delete drop purge refresh remove reset set truncate update \
    insert upsert expire process apply run sync migrate rebuild";
const EXECUTING_FUNCTIONS: &str = "dblink dblink_exec query_to_xml load_extension sys_exec sys_eval";
const WRITING_FUNCTIONS: &str = "lo_export pg_file_write writefile";

/// `parsed` says that the parser took the tokens as exactly one statement.
pub fn read(mut words: Words, parsed: bool, actions: &mut Vec<Action>) {
    if words.is(0, "EXPLAIN") {
        let Some(verb) = words.find("SELECT WITH INSERT UPDATE DELETE MERGE CREATE REPLACE EXECUTE") else { return };
        if !words.take(verb).0.iter().any(|token| is_keyword(token, "ANALYZE ANALYSE")) {
            return;
        }
        words = words.skip(verb);
    }
    actions.extend(by_verb(words));
    // What a definition holds does not run now.
    if words.is(0, "CREATE") && words.take(8).has("FUNCTION PROCEDURE TRIGGER RULE POLICY VIEW") {
        return;
    }
    let may_run_on = !parsed && !words.is(0, "CREATE ALTER GRANT REVOKE SHOW DROP MERGE");
    let mut inner = (1..words.0.len()).filter(|&at| starts_inner_statement(words, at, may_run_on));
    for at in inner.by_ref().take(MAX_INNER_STATEMENTS) {
        actions.extend(by_verb(words.skip(at).within_brackets()));
    }
    if inner.next().is_some() {
        actions.push(Action::unreadable("a statement holds too many others"));
    }
    actions.extend(words.0.windows(2).filter_map(function_call));
}

/// Data-modifying CTEs and the like. T-SQL needs no semicolons, so what does not parse may run on into more.
fn starts_inner_statement(words: Words, at: usize, may_run_on: bool) -> bool {
    let (before, here) = (words.skip(at - 1), words.skip(at));
    let modifies = here.is(0, "INSERT MERGE") && here.is(1, "INTO")
        || here.is(0, "DELETE") && here.is(1, "FROM")
        || here.is(0, "UPDATE") && !before.is(0, "FOR DO KEY ON") && here.take(8).has("SET");
    let is_enclosed = matches!(before.0.first(), Some(Token::LParen | Token::RParen)) || before.is(0, "AS");
    let is_other = here.is(0, "DROP TRUNCATE ALTER") && here.is(1, "TABLE DATABASE SCHEMA USER LOGIN VIEW INDEX")
        || here.is(0, "EXEC SHUTDOWN");
    modifies && (is_enclosed || may_run_on) || is_other && may_run_on && !words.is(0, "TRUNCATE")
}

fn by_verb(words: Words) -> Option<Action> {
    let words = words.skip(words.0.iter().take_while(|token| **token == Token::LParen).count());
    let verb = words.keyword(0);
    let rest = words.skip(1);
    Some(match verb.as_str() {
        "DROP" => drop(rest),
        "TRUNCATE" => destroy("TRUNCATE", "table", rest.skip_any("TABLE ONLY IF EXISTS")),
        "DELETE" => destroy("DELETE FROM", "table", rest.after("FROM").unwrap_or(rest).skip_any("ONLY")),
        "UPDATE" => update(rest.skip_any("ONLY LOW_PRIORITY IGNORE OR REPLACE")),
        "INSERT" if rest.is(0, "OVERWRITE") => destroy("INSERT OVERWRITE", "table", rest.skip_any("OVERWRITE TABLE")),
        "MERGE" if rest.has("DELETE") => destroy("MERGE INTO", "table", rest.skip_any("INTO")),
        "INSERT" | "REPLACE" | "UPSERT" | "MERGE" => {
            change(&format!("{verb} INTO"), rest.after("INTO").unwrap_or(rest))
        }
        "CREATE" => create(rest),
        "ALTER" => alter(rest),
        "COPY" => return copy(rest),
        "SET" if rest.is(0, "PASSWORD") => destroy_unnamed("SET PASSWORD"),
        "SET" if sets_server(rest) => Action::ChangeData { statement: "SET GLOBAL".to_owned() },
        "RESET" | "STOP" if rest.is(0, "MASTER SLAVE REPLICA BINARY GROUP_REPLICATION") => {
            destroy_unnamed(format!("{verb} {}", rest.keyword(0)))
        }
        "SET" | "RESET" => return None,
        "START" if rest.is(0, "TRANSACTION") => return None,
        "SYSTEM" if rest.is(0, "DROP SHUTDOWN KILL STOP") => destroy_unnamed(format!("SYSTEM {}", rest.keyword(0))),
        "SYSTEM" if rest.is(0, "RELOAD FLUSH START SYNC") => Action::ChangeData { statement: verb },
        "REVOKE" | "DENY" | "KILL" | "SHUTDOWN" | "RESTART" | "PURGE" | "RESTORE" | "UNINSTALL" => {
            destroy_unnamed(verb)
        }
        "DO" | "EXEC" | "EXECUTE" => Action::RunComputed,
        "PRAGMA" if !rest.0.contains(&Token::Eq) && !rest.is(0, "optimize wal_checkpoint") => return None,
        "PRAGMA" | "START" | "SOURCE" => Action::ChangeData { statement: verb },
        "SELECT" | "WITH" | "TABLE" => return select_into(rest),
        _ if is_among(&verb, READING) => return None,
        _ if is_among(&verb, CHANGING) => Action::ChangeData { statement: verb },
        _ if verb.contains(UNKNOWN) => Action::unreadable("the SQL statement is computed"),
        _ => Action::unreadable(format!("`{}` starts no known SQL statement", words.0.first()?)),
    })
}

fn label(verb: &str, target: Words) -> String {
    target.name().map_or_else(|| verb.to_owned(), |(name, _)| format!("{verb} {name}"))
}

fn change(verb: &str, target: Words) -> Action {
    Action::ChangeData { statement: label(verb, target) }
}

fn destroy_unnamed(statement: impl Into<String>) -> Action {
    Action::DestroyData { statement: statement.into(), object: None }
}

fn destroy(verb: &str, kind: &'static str, target: Words) -> Action {
    let is_alone = |rest: Words| rest.0.first() != Some(&Token::Comma) && !rest.has("CASCADE JOIN USING");
    let name = target.name().filter(|(name, rest)| is_alone(*rest) && !name.contains(UNKNOWN));
    Action::DestroyData { statement: label(verb, target), object: name.map(|(name, _)| Object { kind, name }) }
}

fn object_kind(keyword: &str) -> Option<&'static str> {
    match keyword {
        "TABLE" => Some("table"),
        "DATABASE" | "KEYSPACE" => Some("database"),
        _ => None,
    }
}

fn drop(words: Words) -> Action {
    let words = words.skip_any("TEMPORARY MATERIALIZED FOREIGN");
    let (verb, target) = (format!("DROP {}", words.keyword(0)), words.skip(1).skip_any("IF EXISTS CONCURRENTLY"));
    match object_kind(&words.keyword(0)) {
        Some(kind) => destroy(&verb, kind, target),
        None => destroy_unnamed(label(verb.trim_end(), target)),
    }
}

fn create(words: Words) -> Action {
    let replaces = words.is(0, "OR");
    let words = words.skip_any("OR REPLACE TEMP TEMPORARY UNLOGGED UNIQUE MATERIALIZED VIRTUAL");
    let (verb, target) = (format!("CREATE {}", words.keyword(0)), words.skip(1));
    match (object_kind(&words.keyword(0)), target.name()) {
        (Some(kind), _) if replaces => destroy(&verb.replacen(' ', " OR REPLACE ", 1), kind, target),
        (Some(kind), Some((name, _))) if !target.is(0, "IF") && !name.contains(UNKNOWN) => {
            Action::Create { object: Object { kind, name } }
        }
        _ => change(&verb, target.skip_any("IF NOT EXISTS CONCURRENTLY")),
    }
}

fn update(target: Words) -> Action {
    let changes_password = target.after("SET").is_some_and(|set| set.is(0, "authentication_string rolpassword"));
    if has_real_where(target) && !changes_password {
        change("UPDATE", target)
    } else {
        destroy("UPDATE", "table", target)
    }
}

fn alter(words: Words) -> Action {
    let (verb, target) = (format!("ALTER {}", words.keyword(0)), words.skip(1).skip_any("IF EXISTS ONLY"));
    let changes = target.name().map_or(target, |(_, rest)| rest);
    // Dropping a default or a NOT NULL loses no data, and `ON DELETE` only describes a key.
    let loses_data = changes.outer().any(|(at, token)| {
        let is_action = at == 0 || !changes.is(at - 1, "ON");
        is_keyword(token, "DROP") && !changes.is(at + 1, "DEFAULT NOT")
            || is_keyword(token, "TRUNCATE DELETE DISCARD CLEAR") && is_action
            || at == 0 && is_keyword(token, "UPDATE") && !has_real_where(changes)
    });
    if words.is(0, "USER ROLE LOGIN") && changes.has("PASSWORD IDENTIFIED NOLOGIN LOCK DISABLE") || words.has("REVOKE")
    {
        destroy_unnamed(label(&verb, target))
    } else if loses_data && words.is(0, "TABLE") {
        destroy(&verb, "table", target)
    } else if loses_data {
        destroy_unnamed(label(&verb, target))
    } else {
        change(&verb, target)
    }
}

fn copy(words: Words) -> Option<Action> {
    let direction = words.find("FROM TO")?;
    let end = words.skip(direction + 1);
    if end.is(0, "PROGRAM") {
        let command = end.skip(1).string();
        let writes = words.is(direction, "TO");
        return Some(command.map_or(Action::RunComputed, |command| client::pipe(command, writes)));
    }
    if words.is(direction, "FROM") {
        return Some(change("COPY", words));
    }
    if end.is(0, "STDOUT PSTDOUT") { None } else { write(end) }
}

fn select_into(words: Words) -> Option<Action> {
    let target = words.after("INTO")?;
    let is_variable = target.0.first().is_some_and(|token| token.to_string().starts_with('@'));
    if target.is(0, "OUTFILE DUMPFILE") {
        write(target.skip(1))
    } else {
        // After `WITH`, an `INSERT INTO` is found as a statement of its own.
        (!is_variable && !words.has("INSERT MERGE")).then(|| change("SELECT INTO", target.skip_any("TEMP TABLE")))
    }
}

fn write(path: Words) -> Option<Action> {
    Action::write(path.string().unwrap_or(UNKNOWN.encode_utf8(&mut [0; 4])))
}

fn sets_server(words: Words) -> bool {
    let is_global = |token: &Token| matches!(token, Token::Word(word) if word.value.eq_ignore_ascii_case("@@global"));
    words.has("GLOBAL PERSIST PERSIST_ONLY CLUSTER") || words.0.iter().any(is_global)
}

fn function_call(pair: &[Token]) -> Option<Action> {
    let [Token::Word(name), Token::LParen] = pair else { return None };
    let name = name.value.to_ascii_lowercase();
    if is_among(&name, DESTROYING_FUNCTIONS) {
        Some(destroy_unnamed(name))
    } else if is_among(&name, CHANGING_FUNCTIONS)
        || name.split_once('_').is_some_and(|(verb, _)| is_among(verb, CHANGING_VERBS) && name != "add_months")
    {
        Some(Action::ChangeData { statement: name })
    } else if is_among(&name, WRITING_FUNCTIONS) {
        Some(Action::WriteFile(UNKNOWN.to_string()))
    } else {
        is_among(&name, EXECUTING_FUNCTIONS).then_some(Action::RunComputed)
    }
}
