//! Statements that give a module or its functions another name.

use super::Reader;
use super::operand::Operand;
use crate::catalog::Language::{Node, Python, Ruby};
use crate::embedded::lexer::{Piece, Token};

const MAX_OPEN_MODULES: usize = 16;
/// No import is longer, and looking no further keeps the search for its `from` linear.
const MAX_IMPORT_HEAD: usize = 16;

impl Reader {
    /// Consumes an import, if `tokens` start with one.
    pub(super) fn import(&mut self, tokens: &mut &[Token]) -> bool {
        match (self.library.language, *tokens) {
            (Python, [Token::Word("import"), rest @ ..]) => {
                *tokens = rest;
                self.bind_all("", take_statement(tokens), "as");
            }
            (Python, [Token::Word("from"), rest @ ..]) => {
                let Some((module, [_, rest @ ..])) = split_before(rest, "import") else { return false };
                *tokens = rest;
                match take_statement(tokens) {
                    [Token::Sign("*")] => self.open(dotted(module)),
                    [Token::Group('(', names)] => self.bind_all(&dotted(module), names, "as"),
                    names => self.bind_all(&dotted(module), names, "as"),
                }
            }
            (Node, [Token::Word("import"), rest @ ..]) => {
                let Some((names, [_, Token::Text(module), rest @ ..])) = split_before(rest, "from") else {
                    return false;
                };
                let [Piece::Literal(module)] = module.as_slice() else { return false };
                *tokens = rest;
                for name in names {
                    match name {
                        Token::Group('{', names) => self.bind_all(module, names, "as"),
                        Token::Word(name) if *name != "as" => self.assign(name, Operand::Name(module.clone())),
                        _ => {}
                    }
                }
            }
            (Node, [Token::Group('{', names), Token::Sign("="), rest @ ..]) => {
                *tokens = rest;
                if let Operand::Name(module) = self.expression(tokens) {
                    self.bind_all(&module, names, ":");
                }
            }
            (Ruby, [Token::Word("include"), Token::Word(module), rest @ ..]) => {
                *tokens = rest;
                self.open((*module).to_owned());
            }
            _ => return false,
        }
        true
    }

    fn open(&mut self, module: String) {
        if self.open_modules.len() < MAX_OPEN_MODULES {
            self.open_modules.push(module);
        }
    }

    /// Binds each of `a, b as c`, where `renames` stands for `as`.
    fn bind_all(&mut self, module: &str, names: &[Token], renames: &str) {
        for item in names.split(|token| matches!(token, Token::Sign(",") | Token::End)) {
            let (original, local) = match item {
                [original @ .., Token::Word(sign) | Token::Sign(sign), Token::Word(local)] if *sign == renames => {
                    (dotted(original), local)
                }
                [Token::Word(name)] => ((*name).to_owned(), name),
                _ => continue,
            };
            self.assign(
                local,
                Operand::Name(if module.is_empty() { original } else { format!("{module}.{original}") }),
            );
        }
    }
}

fn take_statement<'t, 'a>(tokens: &mut &'t [Token<'a>]) -> &'t [Token<'a>] {
    let (statement, rest) = tokens.split_at(tokens.iter().take_while(|token| **token != Token::End).count());
    *tokens = rest;
    statement
}

fn split_before<'t, 'a>(tokens: &'t [Token<'a>], word: &str) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let mut head = tokens.iter().take(MAX_IMPORT_HEAD).take_while(|token| **token != Token::End);
    tokens.split_at_checked(head.position(|token| matches!(token, Token::Word(found) if *found == word))?)
}

fn dotted(tokens: &[Token]) -> String {
    let text = |token: &Token<'_>| match token {
        Token::Word(text) | Token::Sign(text) => (*text).to_owned(),
        _ => String::new(),
    };
    tokens.iter().map(text).collect()
}
