//! The syntax of patterns and of option declarations.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while1};
use nom::character::complete::{char, multispace0, multispace1};
use nom::combinator::{cut, eof, opt, recognize, verify};
use nom::error::{ContextError, ErrorKind, ParseError, context};
use nom::multi::{many0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{Finish, Parser};

use super::Mistake;
use crate::catalog::entry::{Arity, DeclaredOption};
use crate::catalog::pattern::{Glob, OptionTest, ValueTest};
use crate::catalog::vocabulary::Role;
use crate::model::Span;

const MAX_NESTING: usize = 16;
/// How much of the text after a mistake its message shows.
const QUOTED_CHARACTERS: usize = 40;

#[derive(Clone, Debug)]
pub enum Term {
    /// As written, without quotes.
    Word(String),
    Choice(Vec<Vec<Term>>),
    Optional(Vec<Vec<Term>>),
    Operand(Role),
    Operands(Role),
    AnyOperands,
    NoMoreOperands,
    Option(OptionTest),
}

/// Which names may stand in `<...>`.
#[derive(Clone, Copy, PartialEq)]
pub enum Roles {
    Known,
    Any,
}

/// The span of a mistake is within `text`.
pub fn pattern(text: &str, roles: Roles) -> Result<Vec<Term>, Mistake> {
    let grammar = Grammar { roles, depth: 0 };
    let end = context("expected a space and a term, or the end of the pattern", eof);
    whole(text, delimited(multispace0, |input| grammar.terms(input), (multispace0, end)))
}

pub fn declared_option(text: &str) -> Result<DeclaredOption, Mistake> {
    let grammar = Grammar { roles: Roles::Known, depth: 0 };
    let role = |input| grammar.role(input);
    let attached = delimited(tag("[="), cut(role), cut(context("expected `]`", char(']'))))
        .map(|role| (vec![role], Arity::OnlyAttached));
    let separate = (many0(preceded(alt((multispace1, tag("="))), role)), opt(tag("...")))
        .map(|(roles, dots)| (roles, if dots.is_some() { Arity::Repeated } else { Arity::Fixed }));
    let spellings = separated_list1(char('|'), cut(context("expected an option such as `-o`", spelling)));
    let end = context("expected `|`, ` <role>` or `[=<role>]`", eof);
    let (spellings, (values, arity)) = whole(text, terminated((spellings, alt((attached, separate))), end))?;
    Ok(DeclaredOption { spellings: spellings.into_iter().map(str::to_owned).collect(), values, arity })
}

/// The role with this name, unless the name has no meaning.
pub fn known_role(name: &str) -> Option<Role> {
    match Role::from_name(name) {
        Role::Named(name) if !matches!(name.as_str(), "name" | "value" | "word") => None,
        role => Some(role),
    }
}

/// In `word`, `*` is a wildcard and `\*` is a star.
pub fn glob(word: &str) -> Glob {
    let mut parts: Vec<String> = Vec::new();
    for piece in word.split('*') {
        match parts.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.extend(["*", piece]);
            }
            None => parts.push(piece.to_owned()),
        }
    }
    if parts.len() == 1 { Glob::Exact(parts.concat()) } else { Glob::Parts(parts) }
}

struct Stop<'a> {
    rest: &'a str,
    message: Option<&'static str>,
}

impl<'a> ParseError<&'a str> for Stop<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Self { rest, message: None }
    }

    fn append(_: &'a str, _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

impl<'a> ContextError<&'a str> for Stop<'a> {
    fn add_context(_: &'a str, message: &'static str, inner: Self) -> Self {
        Self { message: inner.message.or(Some(message)), ..inner }
    }
}

type Parsed<'a, T> = nom::IResult<&'a str, T, Stop<'a>>;

fn whole<'a, T>(text: &'a str, mut parser: impl Parser<&'a str, Output = T, Error = Stop<'a>>) -> Result<T, Mistake> {
    parser.parse(text).finish().map(|(_, value)| value).map_err(|Stop { rest, message }| {
        let start = text.len() - rest.len();
        let length = rest.find([' ', '>']).unwrap_or(rest.len());
        let found: String = rest.chars().take(QUOTED_CHARACTERS).collect();
        let place = if found.is_empty() { "the end".to_owned() } else { format!("`{found}`") };
        let message = format!("{} at {place}", message.unwrap_or("unexpected text"));
        Mistake { span: Span::new(start, start + length), message }
    })
}

#[derive(Clone, Copy)]
struct Grammar {
    roles: Roles,
    depth: usize,
}

impl Grammar {
    fn terms(self, input: &str) -> Parsed<'_, Vec<Term>> {
        context("expected a term", separated_list1(multispace1, |input| self.term(input))).parse(input)
    }

    fn term(self, input: &str) -> Parsed<'_, Term> {
        alt((
            (|input| self.group(input, '(', ')', "expected `|` or `)`")).map(Term::Choice),
            (|input| self.group(input, '[', ']', "expected `|` or `]`")).map(Term::Optional),
            (|input| self.role(input), opt(tag("...")))
                .map(|(role, dots)| if dots.is_some() { Term::Operands(role) } else { Term::Operand(role) }),
            (|input| self.option(input)).map(Term::Option),
            quoted.map(|word| Term::Word(word.to_owned())),
            bare.map(|word| match word {
                "..." => Term::AnyOperands,
                "$" => Term::NoMoreOperands,
                _ => Term::Word(word.to_owned()),
            }),
        ))
        .parse(input)
    }

    fn group<'a>(self, input: &'a str, open: char, close: char, unclosed: &'static str) -> Parsed<'a, Vec<Vec<Term>>> {
        let (inside, _) = char(open).parse(input)?;
        if self.depth == MAX_NESTING {
            return Err(nom::Err::Failure(Stop { rest: input, message: Some("groups nest too deeply") }));
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let alternative = cut(delimited(multispace0, |input| inner.terms(input), multispace0));
        terminated(separated_list1(char('|'), alternative), cut(context(unclosed, char(close)))).parse(inside)
    }

    fn role(self, input: &str) -> Parsed<'_, Role> {
        let name = take_while1(|c: char| c.is_ascii_alphanumeric() || "-_:.".contains(c));
        let accepted = verify(name, |name: &str| self.roles == Roles::Any || known_role(name).is_some());
        delimited(char('<'), cut(context("unknown role", accepted)), cut(context("expected `>`", char('>'))))
            .map(Role::from_name)
            .parse(input)
    }

    fn option(self, input: &str) -> Parsed<'_, OptionTest> {
        let word = || alt((quoted, bare)).map(glob);
        let value = alt((
            (|input| self.role(input)).map(ValueTest::Capture),
            delimited(char('('), separated_list1(char('|'), word()), char(')')).map(ValueTest::AnyOf),
            word().map(|word| ValueTest::AnyOf(vec![word])),
        ));
        let value = preceded(char('='), cut(context("expected a word, `(a|b)` or `<role>`", value)));
        (opt(char('!')), spelling, opt(value))
            .map(|(bang, spelling, value)| OptionTest {
                spelling: spelling.to_owned(),
                negated: bang.is_some(),
                value: value.unwrap_or(ValueTest::Given),
            })
            .parse(input)
    }
}

fn is_word_character(character: char) -> bool {
    !character.is_whitespace() && !"()[]<>|'".contains(character)
}

fn spelling(input: &str) -> Parsed<'_, &str> {
    recognize((char('-'), take_while1(|c| is_word_character(c) && c != '='))).parse(input)
}

fn bare(input: &str) -> Parsed<'_, &str> {
    verify(take_while1(is_word_character), |word: &str| !word.starts_with('!')).parse(input)
}

fn quoted(input: &str) -> Parsed<'_, &str> {
    delimited(char('\''), take_while(|c| c != '\''), cut(context("expected a closing `'`", char('\'')))).parse(input)
}
