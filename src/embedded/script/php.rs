//! PHP's built-in functions, by their names in lower case.

use super::Library;
use super::calls::Function;
use crate::catalog::Language;

pub static PHP: Library = Library { language: Language::Php, function, method };

fn function(name: &str) -> Option<Function> {
    Some(match name {
        "unlink" | "rmdir" => Function::Delete,
        "file_put_contents" => Function::Write(0),
        "copy" => Function::Write(1),
        "fopen" => Function::Open,
        "rename" => Function::Move,
        "chdir" => Function::ChangeDirectory,
        "system" | "exec" | "shell_exec" | "passthru" | "popen" => Function::Shell,
        "proc_open" => Function::Subprocess,
        "pcntl_exec" => Function::ProgramAndList,
        "eval" => Function::Evaluate,
        "getenv" => Function::Variable,
        "getcwd" => Function::WorkingDirectory,
        "tempnam" => Function::Temporary,
        "dirname" => Function::Parent,
        "realpath" | "glob" => Function::Identity,
        "array" => Function::List,
        "sprintf" => Function::Printf,
        _ => return None,
    })
}

fn method(name: &str) -> Option<Function> {
    matches!(name, "exec" | "query" | "prepare").then_some(Function::Query)
}
