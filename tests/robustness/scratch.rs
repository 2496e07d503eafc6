//! A folder in which the programs run under limits on memory and processor time.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use serde_json::Value;
use tempfile::TempDir;

pub const PLANLINT: &str = env!("CARGO_BIN_EXE_planlint");
pub const PLANLINT_SH: &str = env!("CARGO_BIN_EXE_planlint-sh");

/// Processor time does not depend on the machine's load. An unoptimized build is up to 30 times slower.
const SECONDS: u32 = if cfg!(debug_assertions) { 90 } else { 3 };
/// macOS cannot limit the address space.
const MEMORY: &str = if cfg!(target_os = "linux") { "ulimit -v 1048576" } else { ":" };

pub struct Scratch(TempDir);

pub struct Ran {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

impl Scratch {
    /// The shell behind `planlint-sh` is a stand-in that only says that it was started.
    pub fn new() -> Self {
        let scratch = Self(TempDir::new().unwrap());
        let shell = scratch.write("home/shell", "#!/bin/sh\necho started\n");
        fs::set_permissions(&shell, fs::Permissions::from_mode(0o755)).unwrap();
        scratch.write("home/.config/planlint/config.toml", format!("[proxy]\nreal-shell = {shell:?}\n"));
        fs::create_dir(scratch.path("work")).unwrap();
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `argv` in `work/`, after the shell commands `setup`.
    pub fn command(&self, setup: &str, argv: &[&str]) -> Command {
        let script = format!("{MEMORY} && ulimit -t {SECONDS} && ulimit -c 0 && {setup} && exec \"$@\"");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script, "sh"]).args(argv).current_dir(self.path("work"));
        command.env_clear().env("HOME", self.path("home")).env("PATH", "/usr/bin:/bin");
        command
    }

    pub fn run(&self, argv: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
        Ran::of(self.command(":", argv).stdin(File::open(self.write("stdin", stdin)).unwrap()))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status, out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// `None` if it was killed, or met a fault of its own.
    pub fn code(&self) -> Option<i32> {
        self.status.code().filter(|_| !self.out.contains("internal error") && !self.err.contains("internal error"))
    }

    pub fn reports(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap_or_default()).collect()
    }

    pub fn summary(&self) -> String {
        let start = |text: &str| text.chars().take(300).collect::<String>();
        format!("{}, stdout {:?}, stderr {:?}", self.status, start(&self.out), start(&self.err))
    }
}
