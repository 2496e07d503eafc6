//! Real shells, as oracles.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub fn path_of(shell: &str) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::split_paths(&folders).map(|folder| folder.join(shell)).find(|path| path.is_file());
    path.unwrap_or_else(|| panic!("this test needs `{shell}` on PATH"))
}

fn installed(shell: &str) -> Command {
    let mut command = Command::new(path_of(shell));
    command.env_clear().env("LC_ALL", "C.UTF-8").stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Whether bash finds no syntax error in `text`. Nothing is run.
pub fn bash_accepts(text: &str) -> bool {
    let mut child = installed("bash").args(["-O", "extglob", "-n"]).stdin(Stdio::piped()).spawn().unwrap();
    // bash stops reading at the first error.
    let _ = child.stdin.take().unwrap().write_all(text.as_bytes());
    let output = child.wait_with_output().unwrap();
    // After an error inside `[[ ]]`, bash gives up with status 0.
    let errors = String::from_utf8_lossy(&output.stderr);
    output.status.success() && !errors.lines().any(|line| line.contains("bash: ") && !line.contains("warning: "))
}

/// Runs `text` in `folder`. `PATH` leads nowhere, so only builtins and functions exist.
pub fn run(shell: &str, text: &str, folder: &Path) -> Output {
    let mut command = installed(shell);
    command.env("PATH", folder.join("no-programs")).env("HOME", folder).current_dir(folder);
    command.args(["-c", text]).stdin(Stdio::null()).output().unwrap()
}
