//! SQL, and the commands of its usual clients.
//!
//! The dialect is not known, and dialects disagree on where a string or comment ends. So the text is read in each
//! dialect that could differ, and the reading that finds the most harm counts.

mod client;
mod condition;
mod statement;
mod words;

use sqlparser::dialect::{Dialect, GenericDialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use self::words::Words;
use super::Action;

/// The parser backtracks and recurses, so larger statements are judged by their keywords alone.
const MAX_PARSED_TOKENS: usize = 1000;
const MAX_PARSED_DEPTH: usize = 12;

pub fn read(code: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    let sql = client::take_command_lines(code, &mut actions);
    let mut best = Reading::of(&sql, &PostgreSqlDialect {});
    // Read in another dialect, the body of a function would look like statements.
    let is_postgres = best.parsed && best.has_dollar_quotes;
    let may_differ = sql.contains(['\\', '#', '$', '`', '[']) || sql.contains("/*") || sql.contains("--");
    if !is_postgres && (may_differ || !best.parsed) {
        let others: [&dyn Dialect; 3] = [&MySqlDialect {}, &SQLiteDialect {}, &GenericDialect {}];
        // MariaDB marks its executable comments differently.
        let sql = sql.replace("/*M!", "/*!");
        best = others.into_iter().map(|dialect| Reading::of(&sql, dialect)).fold(best, Reading::graver);
    }
    actions.extend(best.actions);
    actions.dedup();
    actions
}

struct Reading {
    actions: Vec<Action>,
    /// The parser accepted every statement.
    parsed: bool,
    has_dollar_quotes: bool,
}

impl Reading {
    fn of(sql: &str, dialect: &dyn Dialect) -> Self {
        let mut reading = Self { actions: Vec::new(), parsed: true, has_dollar_quotes: false };
        let mut located = Vec::new();
        let outcome = Tokenizer::new(dialect, sql).tokenize_with_location_into_buf(&mut located);
        let mut tokens = located.into_iter().map(|located| located.token).peekable();
        let mut statement = Vec::new();
        while let Some(token) = tokens.next() {
            match token {
                Token::Whitespace(_) => {}
                Token::SemiColon => reading.finish(&mut statement, dialect),
                Token::Backslash => {
                    reading.finish(&mut statement, dialect);
                    // MySQL's `\G` only ends a statement; any other command takes the rest of its line.
                    if tokens.next_if(|token| matches!(token, Token::Word(word) if word.value == "G")).is_none() {
                        let line = std::iter::from_fn(|| tokens.next_if(|token| !ends_command(token)));
                        let command: String = line.map(|token| token.to_string()).collect();
                        reading.actions.extend(client::backslash_command(&command));
                    }
                }
                Token::CopyData { terminated: true, .. } => {}
                Token::CopyData { data, .. } if data.contains(';') => {
                    reading.actions.push(Action::unreadable("the data of a COPY is not ended by `\\.`"));
                }
                Token::CopyData { .. } => {}
                token => {
                    reading.has_dollar_quotes |= matches!(token, Token::DollarQuotedString(_));
                    statement.push(token);
                }
            }
        }
        match outcome {
            Ok(()) => reading.finish(&mut statement, dialect),
            Err(error) => {
                reading.parsed = false;
                reading.actions.push(Action::unreadable(format!("the SQL is not valid: {}", error.message)));
            }
        }
        reading
    }

    fn finish(&mut self, statement: &mut Vec<Token>, dialect: &dyn Dialect) {
        if !statement.is_empty() {
            let parsed = parse(statement, dialect, Parser::parse_statement).is_some();
            self.parsed &= parsed;
            statement::read(Words(statement), parsed, &mut self.actions);
            statement.clear();
        }
    }

    fn graver(self, other: Self) -> Self {
        if other.gravity() > self.gravity() { other } else { self }
    }

    /// Harm comes first, then how well the dialect fits.
    fn gravity(&self) -> impl Ord + use<> {
        let count = |wanted: fn(&Action) -> bool| self.actions.iter().filter(|action| wanted(action)).count();
        let changes = count(|action| matches!(action, Action::ChangeData { .. } | Action::Create { .. }));
        let unreadable = count(|action| matches!(action, Action::Unreadable { .. }));
        (self.actions.len() - changes - unreadable, changes > 0, self.parsed, std::cmp::Reverse(unreadable))
    }
}

fn ends_command(token: &Token) -> bool {
    matches!(token, Token::Whitespace(Whitespace::Newline | Whitespace::SingleLineComment { .. }) | Token::Backslash)
}

/// What `rule` makes of the tokens, if it takes them all.
fn parse<'d, T, E>(
    tokens: &[Token],
    dialect: &'d dyn Dialect,
    rule: impl FnOnce(&mut Parser<'d>) -> Result<T, E>,
) -> Option<T> {
    if tokens.len() > MAX_PARSED_TOKENS {
        return None;
    }
    let mut parser = Parser::new(dialect).with_recursion_limit(MAX_PARSED_DEPTH).with_tokens(tokens.to_vec());
    rule(&mut parser).ok().filter(|_| parser.peek_token().token == Token::EOF)
}
