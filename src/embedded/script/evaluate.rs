//! Walks statements and expressions.

use super::calls::Function;
use super::operand::{Arguments, Operand, fill_format};
use super::{MAX_DEPTH, Reader};
use crate::catalog::Language::{Node, Perl, Php, Python, Ruby};
use crate::embedded::lexer::{Piece, Token};
use crate::embedded::{Action, is_among};

/// Words that leave the value after them as it is.
const TRANSPARENT: &str = "const let var my our local await new return";
/// Words that end the arguments of a call without brackets.
const MODIFIERS: &str = "or and if unless for foreach while until do end then rescue";

type Tokens<'t, 'a> = &'t [Token<'a>];

impl Reader {
    /// Reads statements, or the items of a list. In a call's brackets, `name=value` names an argument.
    pub(super) fn sequence(&mut self, mut tokens: Tokens, in_call: bool) -> Arguments {
        let mut arguments = Arguments::default();
        if self.depth == MAX_DEPTH {
            self.actions.push(Action::unreadable("it nests too deeply"));
            return arguments;
        }
        self.depth += 1;
        let mut after_comma = false;
        let mut starts_item = true;
        while let Some((first, rest)) = tokens.split_first() {
            if matches!(first, Token::End | Token::Sign(",")) {
                (tokens, starts_item, after_comma) = (rest, true, *first != Token::End);
                continue;
            }
            if matches!(first, Token::Word(word) if is_among(word, TRANSPARENT)) {
                tokens = rest;
                continue;
            }
            if self.import(&mut tokens) || self.declaration(&mut tokens) {
                continue;
            }
            match tokens {
                [Token::Word(name), Token::Sign(sign @ ("=" | ":" | "=>")), rest @ ..]
                    if starts_item && in_call && (*sign != "=" || self.library.language == Python) =>
                {
                    tokens = rest;
                    let value = self.whole_expression(&mut tokens);
                    arguments.named.push(((*name).to_owned(), value));
                }
                [Token::Word(name), Token::Sign(sign @ ("=" | ":=" | "+=" | ".=" | "/=")), rest @ ..] => {
                    tokens = rest;
                    let value = self.whole_expression(&mut tokens);
                    let in_tuple = after_comma || tokens.first() == Some(&Token::Sign(","));
                    let is_plain = *sign == "=" && (!in_tuple || self.library.language == Node);
                    self.assign(name, if is_plain { value } else { Operand::Unknown });
                }
                _ => {
                    let value = self.whole_expression(&mut tokens);
                    arguments.positional.extend(starts_item.then_some(value));
                }
            }
            starts_item = false;
        }
        self.depth -= 1;
        arguments
    }

    pub(super) fn assign(&mut self, name: &str, value: Operand) {
        let value = value.bounded();
        match self.variables.get_mut(name) {
            // A name that once meant a module or function may still do so.
            Some(known) if matches!(value, Operand::Name(_)) => *known = value,
            Some(known) if *known != value && !matches!(known, Operand::Name(_)) => *known = Operand::Unknown,
            Some(_) => {}
            None => _ = self.variables.insert(name.to_owned(), value),
        }
    }

    /// Consumes the head of a loop or a function, whose variables are unknown.
    fn declaration(&mut self, tokens: &mut Tokens) -> bool {
        let (names, rest) = match *tokens {
            [Token::Word("def" | "function" | "sub"), Token::Word(_), Token::Group('(', names), rest @ ..]
            | [Token::Word("function"), Token::Group('(', names), rest @ ..] => {
                self.sequence(names, true);
                (names.as_slice(), rest)
            }
            [Token::Word("def" | "sub"), Token::Word(_), rest @ ..] => (&[][..], rest),
            [Token::Word("for" | "foreach" | "lambda" | "as"), rest @ ..] => {
                let in_head = |token: &&Token| match token {
                    Token::Word(word) => !is_among(word, "in for foreach lambda as"),
                    other => **other == Token::Sign(","),
                };
                (rest.get(..rest.iter().take_while(in_head).count()).unwrap_or_default(), rest)
            }
            [Token::Word(_), Token::Word("of" | "in"), rest @ ..] if self.library.language == Node => {
                (tokens.get(..1).unwrap_or_default(), rest)
            }
            _ => return false,
        };
        for name in names {
            if let Token::Word(name) = name
                && let Some(known) = self.variables.get_mut(*name).filter(|known| !matches!(known, Operand::Name(_)))
            {
                *known = Operand::Unknown;
            }
        }
        *tokens = rest;
        true
    }

    /// An expression that is followed by an operator with no meaning here has no known value.
    fn whole_expression(&mut self, tokens: &mut Tokens) -> Operand {
        let value = self.expression(tokens);
        if matches!(tokens.first(), None | Some(Token::End | Token::Sign(","))) { value } else { Operand::Unknown }
    }

    pub(super) fn expression(&mut self, tokens: &mut Tokens) -> Operand {
        let joins = if matches!(self.library.language, Perl | Php) { "." } else { "+" };
        let mut value = self.chain(tokens);
        loop {
            match (*tokens, &value) {
                ([Token::Sign(sign), rest @ ..], _) if *sign == joins => *tokens = rest,
                ([Token::Sign("/"), rest @ ..], Operand::Path(_)) => *tokens = rest,
                ([Token::Text(_), ..], Operand::Text(_)) if self.library.language == Python => {}
                ([Token::Sign("%"), rest @ ..], Operand::Text(format)) => {
                    *tokens = rest;
                    value = Operand::Text(fill_format(format, &self.chain(tokens).texts())).bounded();
                    continue;
                }
                _ => return value,
            }
            value = value.plus(&self.chain(tokens));
        }
    }

    /// An operand with its members, subscripts and calls.
    fn chain(&mut self, tokens: &mut Tokens) -> Operand {
        let mut value = match *tokens {
            // A member of something that was not followed.
            [Token::Sign(sign), Token::Word(_), ..] if self.is_member_sign(sign) => Operand::Unknown,
            [Token::Sign(":"), Token::Word(symbol), rest @ ..]
                if self.library.language == Ruby
                    && matches!(rest.first(), None | Some(Token::End | Token::Sign(","))) =>
            {
                *tokens = rest;
                Operand::Text((*symbol).to_owned())
            }
            _ => self.operand(tokens),
        };
        loop {
            value = match *tokens {
                [Token::Sign(sign), Token::Word(member), rest @ ..] if self.is_member_sign(sign) => {
                    *tokens = rest;
                    self.member(value, member, tokens)
                }
                [Token::Group('[', index), rest @ ..] => {
                    *tokens = rest;
                    match self.sequence(index, false).into_single() {
                        Operand::Text(member) => self.member(value, &member, tokens),
                        _ => Operand::Unknown,
                    }
                }
                [Token::Group('{', key), rest @ ..] if self.is_perl_hash(&value) => {
                    *tokens = rest;
                    let key = match key.as_slice() {
                        [Token::Word(key)] => (*key).to_owned(),
                        _ => self.sequence(key, false).into_single().text(),
                    };
                    self.member(value, &key, &mut &[][..])
                }
                _ => match (self.function_named(&value), *tokens) {
                    (Some(function), _) => match self.arguments(tokens) {
                        Some(arguments) => self.call(function, &arguments),
                        None => return value,
                    },
                    (None, [Token::Group('(', inner), rest @ ..]) => {
                        *tokens = rest;
                        self.sequence(inner, true);
                        Operand::Unknown
                    }
                    (None, _) => return value,
                },
            };
        }
    }

    fn is_member_sign(&self, sign: &str) -> bool {
        matches!((self.library.language, sign), (Python | Node | Ruby, "." | "?.") | (Perl | Php | Ruby, "->" | "::"))
    }

    fn is_perl_hash(&self, value: &Operand) -> bool {
        self.library.language == Perl && matches!(value, Operand::Name(name) if name.starts_with('$'))
    }

    pub(super) fn function_named(&self, value: &Operand) -> Option<Function> {
        let Operand::Name(name) = value else { return None };
        let function = self.library.function;
        function(name).or_else(|| self.open_modules.iter().find_map(|module| function(&format!("{module}.{name}"))))
    }

    fn member(&mut self, receiver: Operand, member: &str, tokens: &mut Tokens) -> Operand {
        let named = match &receiver {
            Operand::Name(name) => Operand::Name(format!("{name}.{member}")).bounded(),
            Operand::Path(path) if member == "parent" => Operand::Path(format!("{path}/..")).bounded(),
            _ => Operand::Unknown,
        };
        if self.function_named(&named).is_none()
            && let Some(method) = (self.library.method)(member).or_else(|| super::calls::of_client(member))
            && let Some(mut arguments) = self.arguments(tokens)
        {
            arguments.positional.insert(0, receiver);
            return self.call(method, &arguments);
        }
        named
    }

    /// Consumes the arguments of a call. `None` if no call is made here.
    fn arguments(&mut self, tokens: &mut Tokens) -> Option<Arguments> {
        let (inner, rest) = match *tokens {
            [Token::Group('(', inner), rest @ ..] => (inner.as_slice(), rest),
            _ if !matches!(self.library.language, Perl | Ruby) => return None,
            [Token::Sign("=>" | ":" | "=") | Token::Group('{', _), ..] => return None,
            [Token::Sign("."), ..] => (&[][..], *tokens),
            _ => {
                let ends = |token: &Token| match token {
                    Token::Word(word) => is_among(word, MODIFIERS),
                    other => matches!(other, Token::End | Token::Sign("||" | "&&")),
                };
                tokens.split_at(tokens.iter().position(ends).unwrap_or(tokens.len()))
            }
        };
        *tokens = rest;
        Some(self.sequence(inner, true))
    }

    fn operand(&mut self, tokens: &mut Tokens) -> Operand {
        while let [Token::Word("await" | "new"), rest @ ..] = *tokens {
            *tokens = rest;
        }
        let Some((first, rest)) = tokens.split_first() else { return Operand::Unknown };
        *tokens = rest;
        match first {
            Token::Word(word) if self.library.language == Php && !word.starts_with('$') => {
                Operand::Name(word.to_ascii_lowercase())
            }
            Token::Word(word) => {
                self.variables.get(*word).cloned().unwrap_or_else(|| Operand::Name((*word).to_owned()))
            }
            Token::Text(pieces) => Operand::Text(self.interpolate(pieces)),
            Token::Words(words) => Operand::List(words.split_whitespace().map(str::to_owned).collect()),
            Token::Command(pieces) => {
                let command = self.interpolate(pieces);
                self.run_shell(command, None);
                Operand::Unknown
            }
            Token::Regex(Some(replacement)) => {
                self.code(&replacement.replace("\\/", "/"));
                Operand::Unknown
            }
            Token::Group('{', inner) => {
                let entries = self.sequence(inner, self.library.language != Python).named;
                Operand::Table(entries.into_iter().map(|(key, value)| (key, value.setting())).collect())
            }
            Token::Group(bracket, inner) => match self.sequence(inner, false) {
                items if *bracket == '(' && items.positional.len() == 1 => items.into_single(),
                items => Operand::List(items.texts()),
            },
            Token::Sign(_) | Token::Regex(None) | Token::End => Operand::Unknown,
        }
    }

    fn interpolate(&mut self, pieces: &[Piece]) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Code(code) => self.code(code).text(),
        };
        pieces.iter().map(text).collect()
    }
}
