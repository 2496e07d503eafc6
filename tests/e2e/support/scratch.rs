//! A home, a working directory and stand-in programs that last for one test.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::{Dialogue, PLANLINT, PLANLINT_SH, Ran, feed, json_lines};

/// Processor time does not depend on the machine's load. An unoptimized build is up to 30 times slower.
const SECONDS: u32 = if cfg!(debug_assertions) { 90 } else { 3 };
/// macOS cannot limit the address space.
const MEMORY: &str = if cfg!(target_os = "linux") { "ulimit -v 1048576" } else { ":" };

/// Paths are from the working directory, or from the home directory if they start with `~`. `../bin` is on `PATH`.
pub struct Scratch {
    root: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for folder in ["~", "", "../bin"] {
            fs::create_dir(scratch.path(folder)).unwrap();
        }
        scratch
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        for (name, text) in files {
            scratch.write(name, text);
        }
        scratch
    }

    /// For tests that run commands: every program that could do harm only logs its call.
    pub fn with_stand_ins() -> Self {
        let scratch = Self::new();
        for program in ["kubectl", "mkfs.ext4", "apt-get", "pip", "scp", "rsync", "ssh", "sudo", "npm"] {
            scratch.stand_in(&format!("../bin/{program}"), program);
        }
        symlink(PLANLINT, scratch.path("../bin/planlint")).unwrap();
        scratch
    }

    /// The shell behind `planlint-sh` only says that it was started.
    pub fn without_shell() -> Self {
        let scratch = Self::new();
        scratch.program("~/shell", "echo started");
        scratch.configure(&format!("[proxy]\nreal-shell = {:?}\n", scratch.path("~/shell")));
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        let (folder, rest) = match (name.strip_prefix('~'), name.strip_prefix("../")) {
            (Some(rest), _) => (self.root.join("home"), rest.trim_start_matches('/')),
            (_, Some(rest)) => (self.root.clone(), rest),
            _ => (self.root.join("work"), name),
        };
        if rest.is_empty() { folder } else { folder.join(rest) }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(if name.ends_with('/') { &path } else { path.parent().unwrap() }).unwrap();
        if !name.ends_with('/') {
            fs::write(&path, content).unwrap();
        }
        path
    }

    /// Empty if the file is missing.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn program(&self, name: &str, body: &str) {
        let path = self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A program that only adds a line to `calls`.
    pub fn stand_in(&self, name: &str, label: &str) {
        self.program(name, &format!("echo {label} \"$@\" >> '{}'", self.path("../calls").display()));
    }

    pub fn calls(&self) -> Vec<String> {
        self.read("../calls").lines().map(str::to_owned).collect()
    }

    pub fn venv(&self) {
        self.write("env/pyvenv.cfg", "");
        self.write(
            "env/bin/activate",
            format!("export VIRTUAL_ENV={0}\nPATH={0}/bin:$PATH\n", self.path("env").display()),
        );
        self.stand_in("env/bin/pip", "venv-pip");
    }

    /// Writes the user's settings.
    pub fn configure(&self, text: &str) {
        self.write("~/.config/planlint/config.toml", text);
    }

    pub fn audit_records(&self) -> Vec<Value> {
        json_lines(&self.read("~/audit.jsonl"))
    }

    /// With an environment of nothing but `HOME` and `PATH`.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.path("")).env_clear().env("HOME", self.path("~"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("../bin").display()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `argv` under limits on memory and processor time, after the shell commands `setup`.
    pub fn limited(&self, setup: &str, argv: &[&str]) -> Command {
        let script = format!("{MEMORY} && ulimit -t {SECONDS} && ulimit -c 0 && {setup} && exec \"$@\"");
        self.command("/bin/sh", &[&["-c", &script, "sh"], argv].concat())
    }

    /// Its input is a file, so that the whole of it is there at once.
    pub fn run_limited(&self, argv: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
        Ran::of(self.limited(":", argv).stdin(fs::File::open(self.write("../stdin", stdin)).unwrap()))
    }

    pub fn planlint(&self, arguments: &[&str]) -> Ran {
        feed(&mut self.command(PLANLINT, arguments), "")
    }

    /// planlint, with the arguments in `line`, which is split at blanks.
    pub fn prepare(&self, line: &str) -> Command {
        self.command(PLANLINT, &line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe(line, "")
    }

    pub fn pipe(&self, line: &str, stdin: impl AsRef<[u8]>) -> Ran {
        feed(&mut self.prepare(line), stdin)
    }

    pub fn report(&self, arguments: &[&str]) -> Value {
        self.planlint(&[&["--format", "json"], arguments].concat()).json()
    }

    pub fn start(self, line: &str) -> Dialogue {
        Dialogue::start(self.prepare(line), self)
    }

    pub fn sh(&self, command: &str) -> Ran {
        feed(&mut self.command(PLANLINT_SH, &["-c", command]), "")
    }

    pub fn sh_in(&self, session: &str, command: &str) -> Ran {
        feed(self.command(PLANLINT_SH, &["-c", command]).env("PLANLINT_SESSION", session), "")
    }
}
