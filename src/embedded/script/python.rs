//! Python's standard library.

use super::Library;
use super::calls::Function;
use crate::catalog::Language;

pub static PYTHON: Library = Library { language: Language::Python, function, method };

fn function(name: &str) -> Option<Function> {
    let name = name.strip_prefix("builtins.").or_else(|| name.strip_prefix("__builtins__.")).unwrap_or(name);
    Some(match name {
        "os.remove" | "os.unlink" | "os.rmdir" | "os.removedirs" => Function::Delete,
        "shutil.rmtree" | "distutils.dir_util.remove_tree" => Function::DeleteTree,
        "os.truncate" => Function::Write(0),
        "shutil.copy" | "shutil.copy2" | "shutil.copyfile" | "urllib.request.urlretrieve" => Function::Write(1),
        "open" | "io.open" | "codecs.open" | "gzip.open" | "bz2.open" | "lzma.open" => Function::Open,
        "os.rename" | "os.renames" | "os.replace" | "shutil.move" => Function::Move,
        "os.chdir" => Function::ChangeDirectory,
        "os.system" | "os.popen" | "subprocess.getoutput" | "subprocess.getstatusoutput" | "commands.getoutput" => {
            Function::Shell
        }
        "asyncio.create_subprocess_shell" | "pexpect.run" | "pexpect.spawn" => Function::Shell,
        "subprocess.run" | "subprocess.call" | "subprocess.check_call" | "subprocess.check_output" => {
            Function::Subprocess
        }
        "subprocess.Popen" | "pty.spawn" => Function::Subprocess,
        "asyncio.create_subprocess_exec" => Function::ShellOrProgram,
        "os.execl" | "os.execlp" | "os.execv" | "os.execvp" | "os.execve" | "os.execvpe" | "os.posix_spawn"
        | "os.posix_spawnp" => Function::Exec,
        "eval" | "exec" => Function::Evaluate,
        "os.spawnl" | "os.spawnlp" | "os.spawnv" | "os.spawnvp" => Function::RunsComputed,
        "requests.delete" | "httpx.delete" => Function::DeleteRemote,
        "signal.pause" | "http.server.test" => Function::NeverEnds,
        "Flask" | "flask.Flask" | "bottle.Bottle" | "quart.Quart" | "sanic.Sanic" | "dash.Dash" => {
            Function::Make("application()")
        }
        "application().run" | "uvicorn.run" | "bottle.run" | "waitress.serve" | "aiohttp.web.run_app" => {
            Function::Serves
        }
        "__import__" | "importlib.import_module" => Function::Import,
        "getattr" => Function::Member,
        "os.getenv" | "os.environ.get" => Function::Variable,
        "pathlib.Path.home" => Function::HomePath,
        "os.getcwd" => Function::WorkingDirectory,
        "tempfile.mkdtemp" | "tempfile.mktemp" => Function::Temporary,
        "pathlib.Path" | "pathlib.PosixPath" | "pathlib.Path.cwd" => Function::MakePath,
        "os.path.join" => Function::ResolvePath,
        "os.path.expanduser" => Function::ExpandTilde,
        "os.path.dirname" => Function::Parent,
        "os.path.abspath" | "os.path.realpath" | "os.path.normpath" | "glob.glob" | "compile" => Function::Identity,
        "str" | "os.fspath" => Function::AsText,
        "shlex.split" => Function::SplitWords,
        _ => return None,
    })
}

fn method(name: &str) -> Option<Function> {
    Some(match name {
        "unlink" | "rmdir" => Function::Delete,
        "rmtree" => Function::DeleteTree,
        "write_text" | "write_bytes" => Function::Write(0),
        "open" => Function::OpenPath,
        "execute" | "executemany" | "executescript" => Function::Query,
        "serve_forever" | "run_forever" => Function::NeverEnds,
        "joinpath" => Function::MakePath,
        "expanduser" => Function::ExpandTilde,
        "resolve" | "absolute" => Function::Identity,
        "split" => Function::SplitWords,
        "join" => Function::JoinList,
        "format" => Function::FormatBraces,
        _ => return None,
    })
}
