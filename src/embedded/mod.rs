//! Reads code of other languages that a command carries: SQL, Python, awk and so on.

mod awk;
mod lexer;
mod mongo;
mod script;
mod sed;
mod sql;
pub mod tasks;
#[cfg(test)]
mod tests;

pub use self::sed::prints_nothing as sed_prints_nothing;
use crate::catalog::Language;
use crate::model::value::UNKNOWN;

/// Something that embedded code does besides reading and printing.
///
/// A string here holds `model::value::UNKNOWN` wherever the code computes it, and starts with
/// `model::value::HOME` for the home directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Runs shell text.
    Shell(String),
    /// Starts a program with these arguments.
    Spawn(Vec<String>),
    DeleteFile(String),
    DeleteTree(String),
    WriteFile(String),
    /// Runs code that it computes, decodes or downloads.
    RunComputed,
    /// Adds or changes stored data; `statement` is a short label such as `INSERT INTO orders`.
    ChangeData {
        statement: String,
    },
    /// Creates a database or table, and fails if it exists.
    Create {
        object: Object,
    },
    /// Destroys stored data or access. `object` is set when exactly one database or table is hit.
    DestroyData {
        statement: String,
        object: Option<Object>,
    },
    /// Deletes something through a service's client or an HTTP request.
    DeleteRemote,
    /// Serves, loops or waits on the terminal for ever.
    NeverEnds,
    /// The program is sure to reject the code.
    Invalid,
    /// The code could not be read, and could do anything.
    Unreadable {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// `database` or `table`
    pub kind: &'static str,
    pub name: String,
}

/// What `code` does. It may itself hold `model::value::UNKNOWN` where the shell puts an unknown value.
///
/// For SQL, MongoDB, awk and sed, no action means that the code only reads. For general-purpose
/// languages it means only that nothing was found.
pub fn read(language: Language, code: &str) -> Vec<Action> {
    match language {
        Language::Sql => sql::read(code),
        // Its own reader names what is deleted.
        Language::Mongo => mongo::read(code).into_iter().filter(|action| *action != Action::DeleteRemote).collect(),
        Language::Awk => awk::read(code),
        Language::Sed => sed::read(code),
        Language::Python => script::read(&script::PYTHON, code),
        Language::Node => script::read(&script::NODE, code),
        Language::Perl => script::read(&script::PERL, code),
        Language::Ruby => script::read(&script::RUBY, code),
        Language::Php => script::read(&script::PHP, code),
    }
}

impl Action {
    fn unreadable(cause: impl Into<String>) -> Self {
        Self::Unreadable { cause: cause.into() }
    }

    /// Runs shell text with computed input.
    fn pipe_into(command: &str) -> Self {
        Self::Shell(format!("echo {UNKNOWN} | {command}"))
    }

    /// `None` for a standard stream, which is no file.
    fn write(path: &str) -> Option<Self> {
        let is_stream = matches!(path, "" | "-" | "/dev/stdout" | "/dev/stderr" | "/dev/null" | "/dev/tty");
        (!is_stream && !path.starts_with("php://")).then(|| Self::WriteFile(path.to_owned()))
    }
}

/// Whether `word` is among the space-separated `words`. Lists are kept as text, which costs nothing at start-up.
fn is_among(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|listed| listed == word)
}
