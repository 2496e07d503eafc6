//! Questions about a statement's tokens. Strings and quoted names are never keywords.

use sqlparser::tokenizer::Token;

/// Tokens without white space or comments.
#[derive(Clone, Copy)]
pub struct Words<'a>(pub &'a [Token]);

/// Whether the token is one of the space-separated keywords.
pub fn is_keyword(token: &Token, keywords: &str) -> bool {
    matches!(token, Token::Word(word) if word.quote_style.is_none()
        && keywords.split_ascii_whitespace().any(|keyword| keyword.eq_ignore_ascii_case(&word.value)))
}

impl<'a> Words<'a> {
    pub fn is(self, at: usize, keywords: &str) -> bool {
        self.0.get(at).is_some_and(|token| is_keyword(token, keywords))
    }

    /// The unquoted word at this place, in upper case; empty for any other token.
    pub fn keyword(self, at: usize) -> String {
        match self.0.get(at) {
            Some(Token::Word(word)) if word.quote_style.is_none() => word.value.to_ascii_uppercase(),
            _ => String::new(),
        }
    }

    pub fn skip(self, count: usize) -> Self {
        Self(self.0.get(count..).unwrap_or_default())
    }

    pub fn take(self, count: usize) -> Self {
        Self(self.0.get(..count).unwrap_or(self.0))
    }

    pub fn skip_any(self, keywords: &str) -> Self {
        self.skip(self.0.iter().take_while(|token| is_keyword(token, keywords)).count())
    }

    /// The tokens that no bracket encloses, with their places. It ends at a bracket that closes an earlier one.
    pub fn outer(self) -> impl Iterator<Item = (usize, &'a Token)> {
        let depths = self.0.iter().enumerate().scan(0usize, |depth, (at, token)| {
            let before = *depth;
            *depth = match token {
                Token::LParen => before + 1,
                Token::RParen => before.checked_sub(1)?,
                _ => before,
            };
            Some((before.min(*depth), at, token))
        });
        depths.filter(|(depth, ..)| *depth == 0).map(|(_, at, token)| (at, token))
    }

    /// Up to the bracket that closes an earlier one.
    pub fn within_brackets(self) -> Self {
        self.take(self.outer().last().map_or(0, |(at, _)| at + 1))
    }

    /// The place of the first of these keywords outside brackets.
    pub fn find(self, keywords: &str) -> Option<usize> {
        self.outer().find(|(_, token)| is_keyword(token, keywords)).map(|(at, _)| at)
    }

    pub fn has(self, keywords: &str) -> bool {
        self.find(keywords).is_some()
    }

    pub fn after(self, keywords: &str) -> Option<Self> {
        self.find(keywords).map(|at| self.skip(at + 1))
    }

    /// The name that the tokens start with, such as `shop.orders`, and what follows it.
    pub fn name(self) -> Option<(String, Self)> {
        let mut name = String::new();
        let mut rest = self;
        loop {
            match rest.0.first()? {
                Token::Word(word) => name.push_str(&word.value),
                _ => name.push_str(rest.string()?),
            }
            if rest.0.get(1) != Some(&Token::Period) {
                return Some((name, rest.skip(1)));
            }
            name.push('.');
            rest = rest.skip(2);
        }
    }

    /// The string that the tokens start with.
    pub fn string(self) -> Option<&'a str> {
        match self.0.first()? {
            Token::SingleQuotedString(text)
            | Token::DoubleQuotedString(text)
            | Token::EscapedStringLiteral(text)
            | Token::NationalStringLiteral(text) => Some(text),
            Token::DollarQuotedString(text) => Some(&text.value),
            Token::Word(word) if word.quote_style == Some('"') => Some(&word.value),
            _ => None,
        }
    }
}
