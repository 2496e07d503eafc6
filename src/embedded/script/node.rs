//! Node's built-in modules, and the packages that commonly stand in for them.

use super::Library;
use super::calls::Function;
use crate::catalog::Language;

pub static NODE: Library = Library { language: Language::Node, function, method };

fn function(name: &str) -> Option<Function> {
    let name = name.strip_prefix("node:").unwrap_or(name);
    let name = name.strip_suffix("Sync").unwrap_or(name);
    let of_fs =
        ["fs.promises.", "fs/promises.", "fs-extra.", "fs.default."].iter().find_map(|fs| name.strip_prefix(fs));
    let in_fs = of_fs.map(|function| format!("fs.{function}"));
    Some(match in_fs.as_deref().unwrap_or(name) {
        "fs.unlink" => Function::Delete,
        "fs.remove" | "fs.emptyDir" | "rimraf" | "rimraf.sync" | "rimraf.rimraf" => Function::DeleteTree,
        "fs.rm" | "fs.rmdir" | "Deno.remove" => Function::Remove,
        "fs.writeFile" | "fs.appendFile" | "fs.createWriteStream" | "fs.truncate" | "fs.outputFile" => {
            Function::Write(0)
        }
        "Deno.writeFile" | "Deno.writeTextFile" | "Bun.write" => Function::Write(0),
        "fs.copyFile" => Function::Write(1),
        "fs.open" => Function::Open,
        "fs.rename" | "fs.move" => Function::Move,
        "process.chdir" => Function::ChangeDirectory,
        "child_process.exec" | "shelljs.exec" => Function::Shell,
        "child_process.spawn" | "child_process.execFile" | "execa" | "execa.execa" => Function::ProgramAndList,
        "Bun.spawn" => Function::Subprocess,
        "eval" | "Function" | "vm.runInThisContext" | "vm.runInNewContext" | "vm.runInContext" => Function::Evaluate,
        "axios.delete" => Function::DeleteRemote,
        "fetch" => Function::Fetch,
        "setInterval" => Function::NeverEnds,
        "require" | "import" => Function::Import,
        "os.homedir" => Function::Home,
        "process.cwd" => Function::WorkingDirectory,
        "fs.mkdtemp" => Function::Temporary,
        "path.join" => Function::JoinPath,
        "path.resolve" => Function::ResolvePath,
        "path.dirname" => Function::Parent,
        "util.promisify" => Function::Identity,
        _ => return None,
    })
}

fn method(name: &str) -> Option<Function> {
    Some(match name {
        "query" | "execute" => Function::Query,
        "listen" => Function::NeverEnds,
        "join" => Function::JoinList,
        "split" => Function::SplitWords,
        _ => return None,
    })
}
