//! Perl's built-in functions and core modules.

use super::Library;
use super::calls::Function;
use crate::catalog::Language;

pub static PERL: Library = Library { language: Language::Perl, function, method };

fn function(name: &str) -> Option<Function> {
    let modules = ["CORE.", "File.Path.", "File.Copy.", "File.Spec.", "POSIX."];
    Some(match modules.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(name) {
        "unlink" | "rmdir" => Function::DeleteEach,
        "rmtree" => Function::DeleteTree,
        "remove_tree" => Function::DeleteEachTree,
        "truncate" | "write_file" => Function::Write(0),
        "copy" => Function::Write(1),
        "open" => Function::PerlOpen,
        "rename" | "move" => Function::Move,
        "chdir" => Function::ChangeDirectory,
        "readpipe" => Function::Shell,
        "system" | "exec" => Function::ShellOrProgram,
        "eval" => Function::Evaluate,
        "catfile" | "catdir" => Function::JoinPath,
        "glob" => Function::ExpandTilde,
        "sprintf" => Function::Printf,
        _ => return None,
    })
}

fn method(name: &str) -> Option<Function> {
    matches!(name, "do" | "prepare").then_some(Function::Query)
}
