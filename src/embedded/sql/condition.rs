//! Whether a `WHERE` clause really picks out rows.

use sqlparser::ast::{BinaryOperator, Expr, Value};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Words, is_keyword};
use crate::model::value::UNKNOWN;

pub fn has_real_where(statement: Words) -> bool {
    let Some(clause) = statement.after("WHERE") else { return false };
    let clause = clause.take(clause.find("RETURNING ORDER LIMIT").unwrap_or(usize::MAX));
    let dialects: [&dyn Dialect; 2] = [&PostgreSqlDialect {}, &MySqlDialect {}];
    let parsed = dialects.into_iter().find_map(|dialect| super::parse(clause.0, dialect, Parser::parse_expr));
    let names_column = |token: &Token| matches!(token, Token::Word(_)) && !is_keyword(token, "TRUE FALSE NOT AND OR");
    parsed.map_or_else(|| clause.0.iter().any(names_column), |condition| narrows(&condition))
}

fn narrows(mut condition: &Expr) -> bool {
    // A chain of `AND` or `OR` nests to the left without bound, so that side is a loop.
    loop {
        condition = match condition {
            Expr::Nested(inner) | Expr::UnaryOp { expr: inner, .. } => inner,
            Expr::BinaryOp { op: BinaryOperator::And, right, .. } if narrows(right) => return true,
            Expr::BinaryOp { op: BinaryOperator::Or, right, .. } if !narrows(right) => return false,
            Expr::BinaryOp { left, op: BinaryOperator::And | BinaryOperator::Or, .. } => left,
            Expr::BinaryOp { left, op, right } if takes_every_key(left, op, right) => return false,
            Expr::IsNotNull(column) => return !is_key(column),
            Expr::BinaryOp { left, right, .. } => return !(is_constant(left) && is_constant(right) || left == right),
            Expr::Like { negated: false, pattern, .. } | Expr::ILike { negated: false, pattern, .. } => {
                return !matches!(&**pattern, Expr::Value(text) if text.value == Value::SingleQuotedString("%".into()));
            }
            Expr::Identifier(name) => return !name.value.contains(UNKNOWN),
            other => return !is_constant(other),
        };
    }
}

/// As `id > 0` does, since keys count up from 1.
fn takes_every_key(left: &Expr, operator: &BinaryOperator, right: &Expr) -> bool {
    use BinaryOperator::{Gt, GtEq, Lt, LtEq, NotEq};
    let (bound, highest) = match operator {
        Gt | NotEq if is_key(left) => (right, 0),
        GtEq if is_key(left) => (right, 1),
        Lt | NotEq if is_key(right) => (left, 0),
        LtEq if is_key(right) => (left, 1),
        _ => return false,
    };
    let is_number = match bound {
        Expr::UnaryOp { expr, .. } => is_constant(expr),
        other => is_constant(other),
    };
    is_number && bound.to_string().parse::<i64>().is_ok_and(|number| number <= highest)
}

fn is_key(expression: &Expr) -> bool {
    let column = match expression {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(names) => names.last(),
        _ => None,
    };
    column.is_some_and(|name| ["id", "rowid", "pk"].iter().any(|key| name.value.eq_ignore_ascii_case(key)))
}

fn is_constant(expression: &Expr) -> bool {
    matches!(expression, Expr::Value(_))
}
