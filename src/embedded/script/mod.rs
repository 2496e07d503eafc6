//! General-purpose languages: finds the calls that delete, write, spawn or evaluate.
//!
//! One pass over the tokens follows imports and simple variables, far enough to name each call and its targets.
//! Branches and loops are not followed, so a variable that is given two values is unknown.

mod calls;
mod evaluate;
mod imports;
mod node;
mod operand;
mod perl;
mod php;
mod python;
mod ruby;

use rustc_hash::FxHashMap;

use self::calls::Function;
pub use self::node::NODE;
use self::operand::Operand;
pub use self::operand::fill_format;
pub use self::perl::PERL;
pub use self::php::PHP;
pub use self::python::PYTHON;
pub use self::ruby::RUBY;
use super::lexer::{Token, tokenize};
use super::{Action, is_among};
use crate::catalog::Language;
use crate::model::value::UNKNOWN;

/// Of brackets, interpolations, evaluated strings and calls without brackets, together.
const MAX_DEPTH: usize = 64;
/// How many times its own length a script may have read again, through `eval` and interpolation.
const REREADING_FACTOR: usize = 8;

/// Any of these may end a loop or a server.
const WAYS_OUT: &str = "break last return raise throw die exit _exit quit abort kill close shutdown clearInterval \
    unref Thread daemon input next yield alarm terminate stop cancel Process";

/// With any of these, a web application may serve only on request, or beside something that ends it.
const WAYS_AROUND_SERVING: &str = "Thread Process Timer daemon fork shutdown _exit kill alarm argv argparse click typer terminate Popen test_client TestClient";

/// With any of these, the code is an application or its tests, which delete on request or what they made.
const OF_APPLICATIONS: &str =
    "route router Router APIRouter Blueprint Flask FastAPI express createServer pytest unittest TestCase describe";

/// What one language's library offers.
pub struct Library {
    language: Language,
    /// By its full name, with `.` between the parts.
    function: fn(&str) -> Option<Function>,
    /// A method that is known by its name alone. Its receiver is its first argument.
    method: fn(&str) -> Option<Function>,
}

pub fn read(library: &'static Library, code: &str) -> Vec<Action> {
    let mut reader = Reader {
        library,
        variables: FxHashMap::default(),
        open_modules: Vec::new(),
        directory: None,
        depth: 0,
        budget: (code.len() + operand::MAX_TEXT) * REREADING_FACTOR,
        runs_for_ever: false,
        has_way_out: false,
        serves: false,
        may_not_serve: false,
        is_application: false,
        actions: Vec::new(),
    };
    reader.program(code);
    if (reader.runs_for_ever && !reader.has_way_out) || (reader.serves && !reader.may_not_serve) {
        reader.actions.push(Action::NeverEnds);
    }
    reader.actions.retain(|action| !(reader.is_application && *action == Action::DeleteRemote));
    reader.actions.dedup();
    reader.actions
}

struct Reader {
    library: &'static Library,
    variables: FxHashMap<String, Operand>,
    /// Modules whose every name was imported.
    open_modules: Vec<String>,
    /// Where the script has changed to.
    directory: Option<String>,
    depth: usize,
    /// How many more bytes may be tokenized.
    budget: usize,
    runs_for_ever: bool,
    has_way_out: bool,
    serves: bool,
    may_not_serve: bool,
    is_application: bool,
    actions: Vec<Action>,
}

impl Reader {
    fn program(&mut self, code: &str) {
        if code.split(['\n', ';']).next().is_some_and(|first| first.trim().strip_prefix(UNKNOWN) == Some("")) {
            self.actions.push(Action::RunComputed);
        }
        self.code(code);
    }

    /// Reads source text, and returns its value if it is one expression.
    fn code(&mut self, code: &str) -> Operand {
        let budget = self.budget.checked_sub(code.len()).ok_or("it evaluates too much text");
        self.budget = budget.unwrap_or(0);
        match budget.and_then(|_| tokenize(self.library.language, code)) {
            Ok(tokens) => {
                self.note_endless_loops(&tokens);
                self.is_application |= has_word(&tokens, OF_APPLICATIONS);
                self.sequence(&tokens, false).into_single()
            }
            Err(fault) => {
                self.actions.push(Action::unreadable(fault));
                Operand::Unknown
            }
        }
    }

    fn note_endless_loops(&mut self, tokens: &[Token]) {
        let is_true = |token: &Token| matches!(token, Token::Word("True" | "true" | "1"));
        self.runs_for_ever |= tokens.windows(3).any(|window| match window {
            [Token::Word("while"), Token::Group('(', condition), _] => {
                matches!(&condition[..], [only] if is_true(only))
            }
            [Token::Word("while"), condition, Token::Sign(":") | Token::Word("do") | Token::End] => is_true(condition),
            _ => false,
        });
        self.has_way_out |= has_word(tokens, WAYS_OUT);
        self.may_not_serve |= self.library.language == Language::Python && has_word(tokens, WAYS_AROUND_SERVING);
    }
}

fn has_word(tokens: &[Token], words: &str) -> bool {
    tokens.iter().any(|token| match token {
        Token::Word(word) => is_among(word, words),
        Token::Group(_, inner) => has_word(inner, words),
        _ => false,
    })
}
