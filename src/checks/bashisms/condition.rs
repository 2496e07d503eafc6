//! `[[ ]]` as `[ ]`, where the two are exactly equal.

use super::{bare, constant, literal};
use crate::model::{Portable, Span};
use crate::syntax::{Command, Part, PartKind, Quoting, Word};

const UNARY: &str = "bcdefghknprstuwxzGLOS";
const NUMERIC: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

/// Only a single test is rewritten: `[ a ] && [ b ]` differs from `[[ a && b ]]` under `set -e`.
pub fn as_single_brackets(text: &str, command: &Command, words: &[Word]) -> Option<Portable> {
    let open = Span::new(command.span.start, words.first()?.span.start);
    let close = Span::new(words.last()?.span.end, command.span.end);
    let is_plain = |span: Span, bracket| span.of(text).trim_matches([' ', '\t']) == bracket;
    // A reserved word may follow `]]` at once, but not `]`.
    let next = text.get(close.end..)?.trim_start_matches([' ', '\t']);
    if !is_plain(open, "[[") || !is_plain(close, "]]") || next.starts_with(|c: char| c.is_alphabetic() || c == '}') {
        return None;
    }
    let (mut equals, mut unquoted) = (None, Vec::new());
    let test = match words {
        [not, test @ ..] if bare(not) == Some("!") && not.span.end + 1 == test.first()?.span.start => test,
        _ => words,
    };
    match test {
        [operand] => find_unquoted(text, operand, &mut unquoted)?,
        [operator, operand] => {
            bare(operator)?.strip_prefix('-').filter(|letter| letter.len() == 1 && UNARY.contains(letter))?;
            find_unquoted(text, operand, &mut unquoted)?;
        }
        [left, operator, right] => {
            match bare(operator)? {
                "=" | "!=" if is_no_pattern(right) => {}
                "==" if is_no_pattern(right) => equals = Some(operator.span),
                numeric if NUMERIC.contains(&numeric) && is_number(left) && is_number(right) => {}
                _ => return None,
            }
            find_unquoted(text, left, &mut unquoted)?;
            find_unquoted(text, right, &mut unquoted)?;
        }
        _ => return None,
    }
    Some(Portable::DoubleBrackets { open, close, equals, unquoted })
}

/// An unquoted expansion on the right of `==` is a pattern.
fn is_no_pattern(word: &Word) -> bool {
    word.parts.iter().all(|part| part.quoting != Quoting::None || literal(part).is_some())
}

/// `[[ ]]` evaluates numeric operands as arithmetic, so a variable that is empty or has a leading zero would differ.
fn is_number(word: &Word) -> bool {
    match word.parts.as_slice() {
        [Part { kind: PartKind::Parameter(parameter), .. }] => {
            parameter.operator.is_empty() && (parameter.prefix == Some('#') || ["#", "?"].contains(&&*parameter.name))
        }
        [Part { kind: PartKind::Arithmetic(_), .. }] => true,
        _ => constant(word).is_some_and(|text| text.parse::<i64>().is_ok_and(|number| number.to_string() == text)),
    }
}

/// Adds the parts that need double quotes for `word` to stay one argument of `[`. `None` if those would change its value.
fn find_unquoted(text: &str, word: &Word, unquoted: &mut Vec<Span>) -> Option<()> {
    for part in &word.parts {
        let source = part.span.of(text);
        let needs_quotes = match &part.kind {
            PartKind::Parameter(parameter) if ["@", "*"].contains(&&*parameter.name) => return None,
            _ if part.quoting != Quoting::None => false,
            PartKind::Literal(text) if !text.contains(['*', '?', '[', '{', '(', '$']) => false,
            PartKind::Parameter(_) if !source.contains(['\'', '"', '\\', '~']) => true,
            PartKind::Substitution(_) if !(source.starts_with('`') && source.contains('\\')) => true,
            PartKind::Arithmetic(_) => false,
            _ => return None,
        };
        if needs_quotes {
            unquoted.push(part.span);
        }
    }
    Some(())
}
