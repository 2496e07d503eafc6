//! The tokens that need no context. bash removes a backslash and a newline before it looks at anything else,
//! so such a continuation may stand inside any of them.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{anychar, char, one_of, satisfy};
use nom::combinator::{eof, fail, map_opt, not, opt, peek, recognize, success, value};
use nom::multi::{many0_count, many1_count};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::{Descriptor, RedirectKind};

pub type Lexed<'a, T> = IResult<&'a str, T, ()>;

const CONTINUATION: &str = "\\\n";

pub const RESERVED_WORDS: [&str; 22] = [
    "!", "[[", "]]", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if",
    "in", "select", "then", "time", "until", "while",
];

/// Longest first, wherever one begins with another.
const PARAMETER_OPERATORS: [&str; 24] = [
    ":-", ":=", ":?", ":+", ":", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/#", "/%", "/", "^^", "^", ",,", ",",
    "~~", "~", "@",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Pipe,
    /// `|&`
    PipeBoth,
    Background,
    Semicolon,
    /// `;;`, `;&` and `;;&`
    EndOfArm,
    Newline,
    Open,
    Close,
    Redirect(RedirectKind),
    Document {
        strip_tabs: bool,
    },
}

pub const fn is_metacharacter(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

const fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn without_continuations(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { text.replace(CONTINUATION, "").into() } else { text.into() }
}

pub fn skip_continuations(mut input: &str) -> &str {
    while let Some(rest) = input.strip_prefix(CONTINUATION) {
        input = rest;
    }
    input
}

/// Exactly `expected`.
pub fn spelled<'a>(expected: &'static str) -> impl Fn(&'a str) -> Lexed<'a, &'static str> {
    move |input| {
        let first = input.as_bytes().first();
        if first != expected.as_bytes().first() && first != Some(&b'\\') {
            return Err(nom::Err::Error(()));
        }
        let rest = expected.chars().try_fold(input, |rest, c| skip_continuations(rest).strip_prefix(c));
        rest.map(|rest| (rest, expected)).ok_or(nom::Err::Error(()))
    }
}

/// Blanks, and then perhaps a comment, short of its newline.
pub fn gap(input: &str) -> Lexed<'_, ()> {
    let input = input.strip_prefix(' ').unwrap_or(input);
    if !input.starts_with([' ', '\t', '\\', '#']) {
        return Ok((input, ()));
    }
    let blanks = many0_count(alt((take_while1(|c| c == ' ' || c == '\t'), tag(CONTINUATION))));
    value((), (blanks, opt((char('#'), take_till(|c| c == '\n'))))).parse(input)
}

pub fn operator(input: &str) -> Lexed<'_, Operator> {
    use Operator::*;
    use RedirectKind::*;
    let then = |rest, operator| value(operator, spelled(rest));
    let (rest, first) = anychar(input)?;
    match first {
        '\n' => Ok((rest, Newline)),
        '(' => Ok((rest, Open)),
        ')' => Ok((rest, Close)),
        '|' => alt((then("|", Or), then("&", PipeBoth), success(Pipe))).parse(rest),
        ';' => alt((then(";&", EndOfArm), then(";", EndOfArm), then("&", EndOfArm), success(Semicolon))).parse(rest),
        '&' => {
            alt((then("&", And), then(">>", Redirect(AppendBoth)), then(">", Redirect(WriteBoth)), success(Background)))
                .parse(rest)
        }
        '<' => alt((
            then("<<", Redirect(HereString)),
            then("<-", Document { strip_tabs: true }),
            then("<", Document { strip_tabs: false }),
            then("&", Redirect(DuplicateIn)),
            then(">", Redirect(ReadWrite)),
            value(Redirect(Read), not(spelled("("))),
        ))
        .parse(rest),
        '>' => alt((
            then(">", Redirect(Append)),
            then("&", Redirect(DuplicateOut)),
            then("|", Redirect(Write)),
            value(Redirect(Write), not(spelled("("))),
        ))
        .parse(rest),
        _ => fail().parse(input),
    }
}

/// Succeeds, taking nothing, where an unquoted word would end.
pub fn word_end(input: &str) -> Lexed<'_, ()> {
    if input.starts_with(|c| c != '\\' && !is_metacharacter(c)) {
        return fail().parse(input);
    }
    let ends = alt((value((), eof), value((), satisfy(|c| c == ' ' || c == '\t')), value((), operator)));
    peek(ends).parse(skip_continuations(input)).map(|_| (input, ()))
}

/// `word`, unquoted and with nothing attached.
pub fn bare<'a>(word: &'static str) -> impl Fn(&'a str) -> Lexed<'a, &'static str> {
    move |input| terminated(spelled(word), word_end).parse(input)
}

/// The first of `words` that stands bare at the start of `input`.
pub fn bare_among<'a>(words: &[&'static str], input: &'a str) -> Lexed<'a, &'static str> {
    let first = input.as_bytes().first();
    let second = input.as_bytes().get(1);
    let may_go_on = |word: &[u8]| word.len() == 1 || word.get(1) == second || second == Some(&b'\\');
    let mut candidates = words.iter().filter(|word| word.as_bytes().first() == first && may_go_on(word.as_bytes()));
    candidates.find_map(|word| bare(word)(input).ok()).ok_or(nom::Err::Error(()))
}

pub fn reserved_word(input: &str) -> Lexed<'_, &'static str> {
    let letters = input.bytes().take_while(u8::is_ascii_lowercase).count();
    let (start, rest) = input.split_at(letters);
    let may_be_one = letters == 0 || rest.starts_with('\\') || RESERVED_WORDS.contains(&start);
    if may_be_one { bare_among(&RESERVED_WORDS, input) } else { fail().parse(input) }
}

/// The word that `input` starts with, if it has no quote, escape or expansion, and no bracket or redirect touches it.
pub fn plain_text(input: &str) -> Option<&str> {
    static IS_PLAIN: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < table.len() {
            let c = byte as u8 as char;
            table[byte] = !is_metacharacter(c) && !matches!(c, '\\' | '$' | '`' | '\'' | '"');
            byte += 1;
        }
        table
    };
    let length = input.bytes().take_while(|byte| IS_PLAIN[usize::from(*byte)]).count();
    let ends = matches!(input.as_bytes().get(length), None | Some(b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b')'));
    input.get(..length).filter(|_| ends && length > 0)
}

fn run_of<'a>(wanted: fn(char) -> bool) -> impl Parser<&'a str, Output = &'a str, Error = ()> {
    recognize((take_while1(wanted), many0_count((many1_count(tag(CONTINUATION)), take_while1(wanted)))))
}

/// A variable's name, with any continuations still in it.
pub fn name(input: &str) -> Lexed<'_, &str> {
    let length = input.bytes().take_while(|&byte| is_name_character(byte.into())).count();
    match input.split_at(length) {
        (name, _) if name.is_empty() || name.as_bytes()[0].is_ascii_digit() => fail().parse(input),
        (name, rest) if !rest.starts_with(CONTINUATION) => Ok((rest, name)),
        _ => run_of(is_name_character).parse(input),
    }
}

fn digits(input: &str) -> Lexed<'_, &str> {
    run_of(|c| c.is_ascii_digit()).parse(input)
}

/// `=` or `+=`; true for the latter.
pub fn assignment_operator(input: &str) -> Lexed<'_, bool> {
    alt((value(false, spelled("=")), value(true, spelled("+=")))).parse(input)
}

/// `name=`, `name+=` or `name[subscript]=`, where the subscript is plain.
pub fn assignment_head(input: &str) -> Lexed<'_, ()> {
    value((), (name, opt((char('['), take_while(|c| c != ']'), char(']'))), assignment_operator)).parse(input)
}

/// The `2` of `2>file` or the `{name}` of `{name}>file`.
pub fn descriptor(input: &str) -> Lexed<'_, Descriptor> {
    // A number too large for a C `int` is an ordinary word.
    let number = map_opt(digits, |digits| without_continuations(digits).parse::<i32>().ok());
    let named = (char('{'), |rest| name(skip_continuations(rest)), spelled("}"));
    let descriptor = alt((number.map(|n| Descriptor::Number(n.unsigned_abs())), value(Descriptor::Named, named)));
    terminated(descriptor, peek((alt((spelled("<"), spelled(">"))), not(spelled("("))))).parse(input)
}

/// What may follow a `$` without braces.
pub fn short_parameter(input: &str) -> Lexed<'_, &str> {
    alt((name, recognize(one_of("0123456789@*#?-$!")))).parse(skip_continuations(input))
}

fn braced_name(input: &str) -> Lexed<'_, &str> {
    // In `${$(a)}` and `${$'a'}` the dollar sign starts something else.
    let process_id = terminated(tag("$"), not(|rest| one_of("({['\"").parse(skip_continuations(rest))));
    alt((name, digits, recognize(one_of("@*#?-!")), process_id)).parse(skip_continuations(input))
}

/// The prefix and the name after `${`.
pub fn parameter_head(input: &str) -> Lexed<'_, (Option<char>, &str)> {
    // `${#-1}` is `$#` with a default, whereas `${#-}` is the length of `$-`.
    let length = (value(Some('#'), spelled("#")), terminated(braced_name, peek(alt((spelled("}"), spelled("["))))));
    let indirect = (value(Some('!'), spelled("!")), preceded(not(spelled("-")), braced_name));
    alt((length, indirect, (success(None), braced_name))).parse(input)
}

/// The operator after a parameter's name; empty before the closing brace.
pub fn parameter_operator(input: &str) -> Lexed<'_, &'static str> {
    let listed = |input| PARAMETER_OPERATORS.iter().find_map(|op| spelled(op)(input).ok()).ok_or(nom::Err::Error(()));
    alt((value("", peek(spelled("}"))), terminated(spelled("*"), peek(spelled("}"))), listed)).parse(input)
}

/// Text up to the first `close` that has no backslash before it, which is left in the input.
pub fn escaped_until<'a>(close: char) -> impl Fn(&'a str) -> Lexed<'a, &'a str> {
    move |input| {
        let piece = alt((take_while1(|c| c != close && c != '\\'), recognize((char('\\'), anychar))));
        terminated(recognize(many0_count(piece)), peek(char(close))).parse(input)
    }
}

/// What a reader finds that knows only quotes and one kind of bracket. In places, bash is such a reader.
#[derive(PartialEq, Eq)]
pub enum Balance {
    Even,
    /// A bracket closes that the text did not open.
    Closes,
    /// A bracket or quote is still open at the end.
    Open,
}

pub fn balance(text: &str, open: char, close: char) -> Balance {
    let mut depth = 0_usize;
    let mut rest = text;
    while let Ok((after, c)) = anychar::<_, ()>(rest) {
        let skipped: Lexed<'_, char> = match c {
            '\\' => anychar(after),
            '$' if after.starts_with('\'') => preceded((anychar, escaped_until('\'')), anychar).parse(after),
            '\'' => preceded(take_till(|c| c == '\''), anychar).parse(after),
            '"' | '`' => preceded(escaped_until(c), anychar).parse(after),
            _ if c == close && depth == 0 => return Balance::Closes,
            _ => {
                depth = depth + usize::from(c == open) - usize::from(c == close);
                Ok((after, c))
            }
        };
        let Ok((after, _)) = skipped else { return Balance::Open };
        rest = after;
    }
    if depth == 0 { Balance::Even } else { Balance::Open }
}
