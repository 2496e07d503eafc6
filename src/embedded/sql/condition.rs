//! Whether a `WHERE` clause really picks out rows.

use sqlparser::ast::{BinaryOperator, Expr, Value};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::words::{Words, is_keyword};
use crate::flow::value::UNKNOWN;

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
            Expr::BinaryOp { left, right, .. } => return !(is_constant(left) && is_constant(right) || left == right),
            Expr::Like { negated: false, pattern, .. } | Expr::ILike { negated: false, pattern, .. } => {
                return !matches!(&**pattern, Expr::Value(text) if text.value == Value::SingleQuotedString("%".into()));
            }
            Expr::Identifier(name) => return !name.value.contains(UNKNOWN),
            other => return !is_constant(other),
        };
    }
}

fn is_constant(expression: &Expr) -> bool {
    matches!(expression, Expr::Value(_))
}
