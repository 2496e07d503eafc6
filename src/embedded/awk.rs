//! awk: `system`, pipes to and from commands, and output to files.

use rustc_hash::FxHashMap;

use super::Action;
use super::lexer::{Piece, Token, tokenize};
use crate::catalog::Language;
use crate::model::value::UNKNOWN;

/// Longer values are unknown, so that using one many times stays cheap.
const MAX_VALUE: usize = 4096;

/// The value of each variable, or `None` where it may have several.
type Variables<'a> = FxHashMap<&'a str, Option<String>>;

pub fn read(code: &str) -> Vec<Action> {
    let mut actions = Vec::new();
    match tokenize(Language::Awk, code) {
        Ok(_) if code.trim().chars().all(|c| c == UNKNOWN) && code.contains(UNKNOWN) => {
            actions.push(Action::unreadable("the awk program is computed"));
        }
        Ok(tokens) => {
            let mut variables = Variables::default();
            collect_variables(&tokens, &mut variables);
            block(&tokens, &variables, &mut actions);
        }
        Err(fault) => actions.push(Action::unreadable(fault)),
    }
    actions
}

/// Follows the idiom `cmd = "date"; cmd | getline; close(cmd)`. Any other use of a variable may change it.
fn collect_variables<'a>(tokens: &[Token<'a>], variables: &mut Variables<'a>) {
    for statement in tokens.split(|token| *token == Token::End) {
        for (at, token) in statement.iter().enumerate() {
            let before = at.checked_sub(1).and_then(|at| statement.get(at));
            match (before, token, statement.get(at + 1..).unwrap_or_default()) {
                (None, Token::Word(name), [Token::Sign("="), value @ ..]) => {
                    let value = Some(text(value, &Variables::default())).filter(|value| value.len() <= MAX_VALUE);
                    variables.entry(name).and_modify(|known| *known = None).or_insert(value);
                }
                (_, Token::Word(_), [Token::Sign("|" | "|&"), ..])
                | (Some(Token::Sign("|" | "|&" | ">" | ">>")), Token::Word(_), []) => {}
                (Some(Token::Word("system" | "close")), Token::Group(_, inner), _) if inner.len() == 1 => {}
                (_, Token::Word(name), _) => _ = variables.insert(name, None),
                (_, Token::Group(_, inner), _) => collect_variables(inner, variables),
                _ => {}
            }
        }
    }
}

fn block(tokens: &[Token], variables: &Variables, actions: &mut Vec<Action>) {
    let text = |tokens| text(tokens, variables);
    for statement in tokens.split(|token| *token == Token::End) {
        let mut printing = false;
        let mut operand_start = 0;
        for (at, token) in statement.iter().enumerate() {
            let after = statement.get(at + 1..).unwrap_or_default();
            match (token, after.first()) {
                (Token::Word("print" | "printf"), _) => printing = true,
                (Token::Word("system"), Some(Token::Group('(', command))) => actions.push(Action::Shell(text(command))),
                (Token::Sign("|" | "|&"), Some(Token::Word("getline"))) => {
                    actions.push(Action::Shell(text(statement.get(operand_start..at).unwrap_or_default())));
                }
                (Token::Sign("|" | "|&"), _) => actions.push(Action::pipe_into(&text(after))),
                // Outside brackets, a `>` after `print` is never a comparison.
                (Token::Sign(">" | ">>"), _) if printing => actions.extend(Action::write(&text(after))),
                (Token::Sign("@"), Some(Token::Word(_))) => {
                    actions.push(Action::unreadable("`@` loads other code or calls a computed function"));
                }
                (Token::Group(_, inner), _) => block(inner, variables, actions),
                _ => {}
            }
            if ends_operand(token) {
                operand_start = at + 1;
            }
        }
    }
}

fn ends_operand(token: &Token) -> bool {
    matches!(token, Token::Sign(sign) if *sign != "$") || matches!(token, Token::Group('{', _) | Token::Word("else"))
}

/// The value of the concatenation that `tokens` start with.
fn text(tokens: &[Token], variables: &Variables) -> String {
    let length = tokens.iter().take_while(|token| !ends_operand(token)).count();
    if tokens.iter().skip(length).any(|token| matches!(token, Token::Sign(_))) {
        return UNKNOWN.to_string();
    }
    let mut value = String::new();
    let mut rest = tokens.get(..length).unwrap_or_default();
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        match (token, after) {
            (Token::Text(pieces), _) => value.extend(pieces.iter().filter_map(literal)),
            (Token::Group('(', inner), _) => value.push_str(&text(inner, variables)),
            (Token::Word("sprintf"), [Token::Group('(', arguments), after @ ..]) => {
                let format = arguments.split(|token| *token == Token::Sign(",")).next().unwrap_or_default();
                value.push_str(&super::script::fill_format(&text(format, variables), &[]));
                rest = after;
            }
            (Token::Word(_) | Token::Sign(_), [Token::Group(..), after @ ..]) => {
                value.push(UNKNOWN);
                rest = after;
            }
            (Token::Word(name), []) if tokens.len() == 1 => match variables.get(name) {
                Some(Some(known)) => value.push_str(known),
                _ => value.push(UNKNOWN),
            },
            _ if value.ends_with(UNKNOWN) => {}
            _ => value.push(UNKNOWN),
        }
    }
    value
}

fn literal<'a>(piece: &'a Piece) -> Option<&'a str> {
    match piece {
        Piece::Literal(text) => Some(text),
        Piece::Code(_) => None,
    }
}
