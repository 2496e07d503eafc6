//! One tokenizer for the C-like and scripting languages. It knows just enough of each to tell code from
//! strings, comments and regular expressions.

mod quoting;

use super::is_among;
use crate::catalog::Language::{self, Awk, Node, Perl, Php, Python, Ruby};
use crate::model::value::is_marker;

const MAX_NESTING: usize = 48;

/// Longest first. Other signs stand alone.
const OPERATORS: [&str; 27] = [
    "===", "!==", "//=", "//", "==", "!=", "<=", ">=", "=>", "->", "::", "?.", "||", "&&", "|&", ">>", "<<", "+=",
    "-=", ".=", "/=", "=~", "!~", "++", "--", "..", ":=",
];

/// After these words a `/` starts a regular expression.
const BEFORE_OPERAND: &str = "if unless while until for and or not return when then else elsif case in of typeof print \
    printf say puts split grep map join push";

#[derive(Debug, PartialEq)]
pub enum Token<'a> {
    /// A name or a number; a variable keeps its sigil.
    Word(&'a str),
    Sign(&'a str),
    Text(Vec<Piece<'a>>),
    /// Shell text in backticks.
    Command(Vec<Piece<'a>>),
    /// `qw(a b)`, `%w[a b]`
    Words(&'a str),
    /// A regular expression, with the replacement if that is code.
    Regex(Option<&'a str>),
    /// What stands between this opening bracket and its partner.
    Group(char, Vec<Token<'a>>),
    /// A semicolon, or a line break that can end a statement.
    End,
}

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Literal(String),
    /// Interpolated code.
    Code(&'a str),
}

/// Why the code cannot be read.
pub type Fault = &'static str;

pub fn tokenize(language: Language, code: &str) -> Result<Vec<Token<'_>>, Fault> {
    Lexer { language, rest: code, after_heredocs: None }.group(None, 0)
}

struct Lexer<'a> {
    language: Language,
    rest: &'a str,
    /// Where code resumes after this line, once a heredoc's body has been taken.
    after_heredocs: Option<&'a str>,
}

impl<'a> Lexer<'a> {
    fn group(&mut self, close: Option<char>, depth: usize) -> Result<Vec<Token<'a>>, Fault> {
        if depth > MAX_NESTING {
            return Err("brackets nest too deeply");
        }
        let mut tokens = Vec::new();
        loop {
            let spaced = self.skip_blanks();
            let Some(next) = self.rest.chars().next() else {
                return if close.is_none() { Ok(tokens) } else { Err("a bracket is not closed") };
            };
            match next {
                '\n' => {
                    self.advance(1);
                    self.rest = self.after_heredocs.take().unwrap_or(self.rest);
                    if matches!(close, None | Some('}')) && self.line_break_ends(tokens.last()) {
                        tokens.push(Token::End);
                    }
                }
                ';' => {
                    self.advance(1);
                    tokens.push(Token::End);
                }
                '(' | '[' | '{' => {
                    self.advance(1);
                    tokens.push(Token::Group(next, self.group(Some(quoting::partner(next)), depth + 1)?));
                }
                ')' | ']' | '}' => {
                    self.advance(1);
                    // `perl -ne '... }{ ...'` closes and reopens the loop that the option wraps around the code.
                    if close.is_none() && self.language == Perl && self.rest.trim_start().starts_with('{') {
                        self.rest = self.rest.trim_start();
                        self.advance(1);
                        continue;
                    }
                    return if close == Some(next) { Ok(tokens) } else { Err("brackets do not match") };
                }
                _ => tokens.push(self.token(next, &tokens, spaced)?),
            }
        }
    }

    fn token(&mut self, next: char, before: &[Token], spaced: bool) -> Result<Token<'a>, Fault> {
        let wants_operand = matches!(next, '/' | '%') && self.wants_operand(before, spaced);
        if let Some(token) = self.quoted(next, wants_operand)? {
            return Ok(token);
        }
        let has_sigil = matches!((self.language, next), (Perl | Php | Ruby, '$') | (Perl | Ruby, '@'));
        if has_sigil {
            return Ok(Token::Word(self.variable()));
        }
        let length = self.word_length(self.rest);
        if length > 0 {
            let word = self.advance(length);
            let is_member = matches!(before.last(), Some(Token::Sign("->" | "::" | "-")));
            return Ok(if is_member { None } else { self.quoted_by_word(word)? }.unwrap_or(Token::Word(word)));
        }
        let operator = OPERATORS.into_iter().find(|operator| self.rest.starts_with(operator));
        Ok(Token::Sign(self.advance(operator.map_or(next.len_utf8(), str::len))))
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn word_length(&self, text: &str) -> usize {
        let in_word = |c: char| c.is_alphanumeric() || c == '_' || is_marker(c) || c == '$' && self.language == Node;
        text.find(|c| !in_word(c)).unwrap_or(text.len())
    }

    /// `$name`, or one of the variables that are named by a sign, such as `$'` and `$#`.
    fn variable(&mut self) -> &'a str {
        let name = self.rest.get(1..).unwrap_or_default();
        let by_sign = self.language != Php
            && self.rest.starts_with('$')
            && name.starts_with(|c: char| c.is_ascii_punctuation() && !"_{$()[]}".contains(c));
        self.advance(1 + if by_sign { 1 } else { self.word_length(name) })
    }

    /// Skips spaces and comments, and says whether there were any.
    fn skip_blanks(&mut self) -> bool {
        let start = self.rest.len();
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() && c != '\n');
            let has_c_comments = matches!(self.language, Node | Php);
            if self.rest.starts_with("\\\n") {
                self.advance(2);
            } else if self.rest.starts_with('#') && self.language != Node
                || self.rest.starts_with("#!")
                || self.rest.starts_with("//") && has_c_comments
            {
                let ends_line = |c| c == '\n' || c == '\r' && matches!(self.language, Python | Node | Php);
                self.advance(self.rest.find(ends_line).unwrap_or(self.rest.len()));
            } else if let Some(comment) = self.rest.strip_prefix("/*").filter(|_| has_c_comments) {
                self.rest = comment.split_once("*/").map_or("", |(_, after)| after);
            } else {
                return self.rest.len() < start;
            }
        }
    }

    fn line_break_ends(&self, last: Option<&Token>) -> bool {
        let chains = matches!(self.language, Node | Ruby) && self.rest.trim_start_matches([' ', '\t']).starts_with('.');
        let dangles = matches!(last, Some(Token::Sign("," | "+" | "=" | "." | "&&" | "||")));
        !(matches!(self.language, Perl | Php) || chains || dangles)
    }

    /// Whether a `/` or `%` here starts a literal, and is no operator.
    fn wants_operand(&self, before: &[Token], spaced: bool) -> bool {
        match before {
            [] | [.., Token::End] => true,
            [.., Token::Sign(sign)] => !matches!(*sign, "++" | "--"),
            [.., Token::Word("if" | "while"), Token::Group('(', _)] => true,
            [.., Token::Word(word), Token::Group('{', _)] if word.starts_with(['$', '@']) => false,
            [.., Token::Sign("->"), Token::Group('{', _)] => false,
            [.., Token::Group('{', _)] => self.language == Awk || self.language == Perl && spaced && self.hugs_next(),
            [.., Token::Word(word)] => {
                let is_method = self.language == Ruby && word.starts_with(char::is_alphabetic);
                is_among(word, BEFORE_OPERAND) || is_method && spaced && self.hugs_next()
            }
            _ => false,
        }
    }

    fn hugs_next(&self) -> bool {
        self.rest.chars().nth(1).is_some_and(|next| !next.is_whitespace() && !next.is_ascii_digit())
    }
}
