//! Strings, heredocs, regular expressions and the other quoted forms.

use super::{Fault, Lexer, Piece, Token};
use crate::catalog::Language::{Awk, Node, Perl, Php, Python, Ruby};
use crate::model::value;

const UNCLOSED: Fault = "a string is not closed";

/// What is special inside a string.
#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Nothing,
    Escapes,
    /// Escapes, and the language's interpolation.
    Code,
}

pub fn partner(open: char) -> char {
    match open {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        same => same,
    }
}

impl<'a> Lexer<'a> {
    /// The quoted form that starts with the character `next`, if one does.
    pub(super) fn quoted(&mut self, next: char, wants_operand: bool) -> Result<Option<Token<'a>>, Fault> {
        Ok(Some(match (self.language, next) {
            (Python, '"' | '\'') => self.python_string(Inside::Escapes)?,
            (Node, '"' | '\'') | (Awk, '"') => Token::Text(self.string(Inside::Escapes)?),
            (Perl | Ruby | Php, '\'') => Token::Text(self.string(Inside::Nothing)?),
            (Node, '`') | (Perl | Ruby | Php, '"') => Token::Text(self.string(Inside::Code)?),
            (Perl | Ruby | Php, '`') => Token::Command(self.string(Inside::Code)?),
            (Node | Perl | Ruby | Awk, '/') if wants_operand => self.regex()?,
            (Ruby, '%') if wants_operand => return self.percent_literal(),
            (Perl | Ruby | Php, '<') => return Ok(self.heredoc()),
            _ => return Ok(None),
        }))
    }

    /// The quoted form that `word` introduces, such as `f"..."` or `qx{...}`, if it does.
    pub(super) fn quoted_by_word(&mut self, word: &str) -> Result<Option<Token<'a>>, Fault> {
        if self.language == Python && word.len() <= 2 && self.rest.starts_with(['"', '\'']) {
            let inside = match word.to_ascii_lowercase().as_str() {
                "f" | "fr" | "rf" | "t" => Inside::Code,
                "r" | "rb" | "br" => Inside::Nothing,
                "b" | "u" => Inside::Escapes,
                _ => return Ok(None),
            };
            return self.python_string(inside).map(Some);
        }
        if self.language != Perl || !matches!(word, "q" | "qq" | "qx" | "qw" | "m" | "qr" | "s" | "tr" | "y") {
            return Ok(None);
        }
        let after = self.rest.trim_start_matches(' ');
        let is_delimiter = |c: char| c.is_ascii_punctuation() && !")]}_".contains(c);
        if !after.starts_with(is_delimiter) || after.starts_with("=>") {
            return Ok(None);
        }
        self.rest = after;
        Ok(Some(match word {
            "q" => Token::Text(self.string(Inside::Nothing)?),
            "qq" => Token::Text(self.string(Inside::Code)?),
            "qx" => Token::Command(self.string(Inside::Code)?),
            "qw" => Token::Words(self.delimited(Inside::Nothing)?),
            "m" | "qr" => self.regex()?,
            _ => self.substitution()?,
        }))
    }

    fn string(&mut self, inside: Inside) -> Result<Vec<Piece<'a>>, Fault> {
        let body = self.delimited(inside)?;
        Ok(self.pieces(body, inside))
    }

    /// Consumes a delimiter, the text up to its partner, and the partner.
    fn delimited(&mut self, inside: Inside) -> Result<&'a str, Fault> {
        let open = self.rest.chars().next().ok_or(UNCLOSED)?;
        self.advance(open.len_utf8());
        self.until(open, inside)
    }

    fn until(&mut self, open: char, inside: Inside) -> Result<&'a str, Fault> {
        let (text, close) = (self.rest, partner(open));
        let mut depth = 0usize;
        while let Some(next) = self.rest.chars().next() {
            let length = text.len() - self.rest.len();
            // In these two, interpolated code may hold the string's own quote.
            if inside == Inside::Code
                && matches!(self.language, Node | Ruby)
                && let Some((_, after)) = self.interpolation(self.rest)
            {
                self.rest = after;
                continue;
            }
            self.advance(next.len_utf8());
            if next == '\\' {
                self.advance(self.rest.chars().next().map_or(0, char::len_utf8));
            } else if next == close && depth == 0 {
                return text.get(..length).ok_or(UNCLOSED);
            } else if next == close {
                depth -= 1;
            } else if next == open {
                depth += 1;
            }
        }
        Err(UNCLOSED)
    }

    fn python_string(&mut self, inside: Inside) -> Result<Token<'a>, Fault> {
        let Some(quotes) = ["\"\"\"", "'''"].into_iter().find(|quotes| self.rest.starts_with(quotes)) else {
            return self.string(inside).map(Token::Text);
        };
        self.advance(quotes.len());
        let bytes = self.rest.as_bytes();
        let mut length = 0;
        while !bytes.get(length..).ok_or(UNCLOSED)?.starts_with(quotes.as_bytes()) {
            length += if bytes.get(length) == Some(&b'\\') { 2 } else { 1 };
        }
        let body = self.advance(length);
        self.advance(quotes.len());
        Ok(Token::Text(self.pieces(body, inside)))
    }

    fn regex(&mut self) -> Result<Token<'a>, Fault> {
        if matches!(self.language, Node | Awk) {
            self.advance(slashed_length(self.rest).ok_or("a regular expression is not closed")?);
        } else {
            self.delimited(Inside::Nothing)?;
        }
        if self.language != Awk {
            self.flags();
        }
        Ok(Token::Regex(None))
    }

    fn flags(&mut self) -> &'a str {
        self.advance(self.rest.bytes().take_while(u8::is_ascii_alphabetic).count())
    }

    /// Perl's `s/a/b/`, `s{a}{b}` and `tr/a/b/`.
    fn substitution(&mut self) -> Result<Token<'a>, Fault> {
        let open = self.rest.chars().next().ok_or(UNCLOSED)?;
        self.delimited(Inside::Nothing)?;
        let replacement = if partner(open) == open {
            self.until(open, Inside::Nothing)?
        } else {
            self.rest = self.rest.trim_start();
            self.delimited(Inside::Nothing)?
        };
        Ok(Token::Regex(match self.flags().matches('e').count() {
            0 => None,
            1 => Some(replacement),
            _ => Some("eval $_"),
        }))
    }

    /// Ruby's `%w[a b]` and its kin.
    fn percent_literal(&mut self) -> Result<Option<Token<'a>>, Fault> {
        let after = self.rest.get(1..).unwrap_or_default();
        let kind = after.chars().next().filter(|kind| "qQwWiIxr".contains(*kind));
        let body = kind.and_then(|kind| after.strip_prefix(kind)).unwrap_or(after);
        if !body.starts_with(|c: char| c.is_ascii_punctuation() && c != '=') {
            return Ok(None);
        }
        self.rest = body;
        Ok(Some(match kind {
            Some('q') => Token::Text(self.string(Inside::Nothing)?),
            Some('x') => Token::Command(self.string(Inside::Code)?),
            Some('r') => self.regex()?,
            Some('Q') | None => Token::Text(self.string(Inside::Code)?),
            Some(_) => Token::Words(self.delimited(Inside::Nothing)?),
        }))
    }

    fn heredoc(&mut self) -> Option<Token<'a>> {
        let head = self.rest.strip_prefix(if self.language == Php { "<<<" } else { "<<" })?;
        let head = head.strip_prefix(['~', '-']).unwrap_or(head);
        let name = head.strip_prefix(['"', '\'']).unwrap_or(head);
        let (tag, after) = name.split_at_checked(self.word_length(name))?;
        let is_quoted = name.len() < head.len();
        if !tag.starts_with(|c: char| c.is_ascii_uppercase() || is_quoted) {
            return None;
        }
        let lines = self.after_heredocs.unwrap_or_else(|| after.split_once('\n').map_or("", |(_, lines)| lines));
        let is_last = |line: &str| match line.trim().strip_prefix(tag) {
            Some(rest) => rest.is_empty() || self.language == Php && self.word_length(rest) == 0,
            None => false,
        };
        let length = lines.split_inclusive('\n').take_while(|line| !is_last(line)).map(str::len).sum();
        let (body, last) = lines.split_at_checked(length)?;
        self.after_heredocs = Some(last.trim_start().strip_prefix(tag).unwrap_or(last));
        self.rest = after.get(usize::from(is_quoted)..).unwrap_or_default();
        Some(Token::Text(self.pieces(body, if head.starts_with('\'') { Inside::Nothing } else { Inside::Code })))
    }

    fn pieces(&self, mut body: &'a str, inside: Inside) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let mut literal = String::new();
        loop {
            if inside == Inside::Code
                && let Some((code, after)) = self.interpolation(body)
            {
                pieces.extend([Piece::Literal(std::mem::take(&mut literal)), Piece::Code(code)]);
                body = after;
                continue;
            }
            let mut characters = body.chars();
            let Some(next) = characters.next() else { break };
            body = characters.as_str();
            let (character, after) = match next {
                '\\' if inside != Inside::Nothing => unescape(body),
                '\\' if self.language != Python && body.starts_with(['\\', '\'']) => unescape(body),
                '{' | '}' if self.language == Python && inside == Inside::Code => {
                    (next, body.strip_prefix(next).unwrap_or(body))
                }
                _ => (next, body),
            };
            literal.push(character);
            body = after;
        }
        pieces.push(Piece::Literal(literal));
        pieces
    }

    /// The interpolated code at the start of `text`, and what follows it.
    fn interpolation(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        match (self.language, text.as_bytes()) {
            (Python, [b'{', b'{', ..]) => None,
            (Python, [b'{', ..]) => {
                let (field, after) = braced(text);
                // A format such as `:#x` is not code.
                let format = field.rsplit_once(':').filter(|(_, format)| !format.contains([')', ']', '}', '"', '\'']));
                Some((format.map_or(field, |(code, _)| code), after))
            }
            (Php, [b'{', b'$', ..]) => Some(braced(text)),
            (Node | Perl | Php, [b'$', b'{', ..]) | (Perl, [b'@', b'{', ..]) | (Ruby, [b'#', b'{', ..]) => {
                text.get(1..).map(braced)
            }
            (Perl | Php, [b'$', ..]) | (Perl, [b'@', ..]) => {
                let name = self.word_length(text.get(1..)?);
                let after = text.get(1 + name..).filter(|_| name > 0)?;
                let after = if self.language == Perl && after.starts_with('{') { braced(after).1 } else { after };
                text.split_at_checked(text.len() - after.len())
            }
            _ => None,
        }
    }
}

/// What stands inside the braces that start `text`, and what follows them.
fn braced(text: &str) -> (&str, &str) {
    let mut depth = 0usize;
    let close = text.bytes().position(|byte| {
        depth = (depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
        depth == 0
    });
    let close = close.unwrap_or(text.len());
    (text.get(1..close).unwrap_or_default(), text.get(close + 1..).unwrap_or_default())
}

/// The length of `/.../`, in which a slash may stand unescaped inside brackets.
fn slashed_length(text: &str) -> Option<usize> {
    let mut in_class = false;
    let mut bytes = text.bytes().enumerate().skip(1);
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'[' | b']' => in_class = byte == b'[',
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
    }
    None
}

/// The character that a backslash before `text` stands for, and what follows the escape.
fn unescape(text: &str) -> (char, &str) {
    let numeric = |skip: usize, most: usize, radix: u32| {
        let digits = text.get(skip..)?;
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let (digits, after) = digits.split_at_checked(length)?;
        Some((value::from_escape(char::from_u32(u32::from_str_radix(digits, radix).ok()?)?), after))
    };
    let mut characters = text.chars();
    let decoded = match characters.next() {
        Some('n') => Some(('\n', characters.as_str())),
        Some('t') => Some(('\t', characters.as_str())),
        Some('x') => numeric(1, 2, 16),
        Some('u') => numeric(1, 4, 16),
        Some('0'..='7') => numeric(0, 3, 8),
        Some(sign) if !sign.is_alphanumeric() => Some((sign, characters.as_str())),
        _ => None,
    };
    decoded.unwrap_or(('\\', text))
}
