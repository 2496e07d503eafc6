//! Finds the shell that runs what was allowed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::model::Shell;

/// `PATH` is not searched: a checked command can add to its folders, and planlint-sh may stand there as `bash`.
const FOLDERS: [&str; 5] = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/run/current-system/sw/bin"];

pub fn name(shell: Shell) -> &'static str {
    match shell {
        Shell::Bash => "bash",
        Shell::Sh => "sh",
    }
}

/// The `configured` program, or else the system's `shell`. It is never the running program.
pub fn find(shell: Shell, configured: Option<&Path>) -> Result<PathBuf, String> {
    let own = std::env::current_exe().and_then(fs::metadata);
    let own = own.map_err(|error| format!("cannot find planlint's own program file: {error}"))?;
    // The size gives away a copy as well as a link.
    let is_real = |path: &Path| fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() != own.len());
    if let Some(path) = configured {
        return is_real(path).then(|| path.to_owned()).ok_or_else(|| format!("{} is not a shell", path.display()));
    }
    let name = name(shell);
    let found = FOLDERS.iter().map(|folder| Path::new(folder).join(name)).find(|path| is_real(path));
    found.ok_or_else(|| format!("there is no {name} in {}; set `real_shell` under [proxy]", FOLDERS.join(", ")))
}
