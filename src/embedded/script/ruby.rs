//! Ruby's core and standard library.

use super::Library;
use super::calls::Function;
use crate::catalog::Language;

pub static RUBY: Library = Library { language: Language::Ruby, function, method };

fn function(name: &str) -> Option<Function> {
    Some(match name.strip_prefix("Kernel.").unwrap_or(name) {
        "File.delete" | "File.unlink" => Function::DeleteEach,
        "FileUtils.rm" | "FileUtils.rm_f" | "FileUtils.remove" | "FileUtils.remove_file" | "FileUtils.rmdir" => {
            Function::Delete
        }
        "FileUtils.safe_unlink" | "Dir.delete" | "Dir.rmdir" | "Dir.unlink" => Function::Delete,
        "FileUtils.rm_r" | "FileUtils.rm_rf" | "FileUtils.rmtree" | "FileUtils.remove_dir" => Function::DeleteTree,
        "FileUtils.remove_entry" | "FileUtils.remove_entry_secure" => Function::DeleteTree,
        "File.write" | "File.binwrite" | "File.truncate" | "IO.write" => Function::Write(0),
        "FileUtils.cp" | "FileUtils.copy" | "FileUtils.copy_file" => Function::Write(1),
        "open" | "File.open" | "File.new" => Function::Open,
        "File.rename" | "FileUtils.mv" | "FileUtils.move" => Function::Move,
        "Dir.chdir" | "FileUtils.cd" => Function::ChangeDirectory,
        "system" | "exec" | "spawn" | "Process.spawn" | "Process.exec" | "PTY.spawn" => Function::ShellOrProgram,
        "Open3.capture2" | "Open3.capture2e" | "Open3.capture3" | "Open3.popen2" | "Open3.popen2e" | "Open3.popen3" => {
            Function::ShellOrProgram
        }
        "IO.popen" => Function::Subprocess,
        "eval" | "instance_eval" => Function::Evaluate,
        "ENV.fetch" => Function::Variable,
        "Dir.pwd" => Function::WorkingDirectory,
        "Dir.mktmpdir" => Function::Temporary,
        "Pathname" | "Pathname.new" => Function::MakePath,
        "File.join" => Function::JoinPath,
        "File.expand_path" => Function::ExpandTilde,
        "File.dirname" => Function::Parent,
        "Dir.glob" => Function::Identity,
        "format" | "sprintf" => Function::Printf,
        _ => return None,
    })
}

fn method(name: &str) -> Option<Function> {
    Some(match name {
        "unlink" => Function::Delete,
        "rmtree" => Function::DeleteTree,
        "execute" | "exec" | "query" => Function::Query,
        "expand_path" => Function::ExpandTilde,
        _ => return None,
    })
}
