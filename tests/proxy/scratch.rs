//! A home, a working directory and stand-in programs that last for one test.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const PLANLINT: &str = env!("CARGO_BIN_EXE_planlint");
pub const PLANLINT_SH: &str = env!("CARGO_BIN_EXE_planlint-sh");

pub const ASKS: &str = "kubectl delete namespace planlint-test-none";
pub const DENIED: &str = "mkfs.ext4 /dev/mapper/planlint-test-none";
pub const PROMPTS: &str = "apt-get install jq";

pub struct Scratch {
    root: PathBuf,
    _folder: TempDir,
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: std::process::ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for folder in ["home", "work", "bin"] {
            fs::create_dir(scratch.path(folder)).unwrap();
        }
        for program in ["kubectl", "mkfs.ext4", "apt-get", "pip", "scp", "rsync", "ssh", "sudo", "npm"] {
            scratch.stand_in(&format!("bin/{program}"), program);
        }
        symlink(PLANLINT, scratch.path("bin/planlint")).unwrap();
        scratch
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Empty if the file is missing.
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn program(&self, relative: &str, body: &str) {
        let path = self.write(relative, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// A program that only adds a line to `calls`.
    pub fn stand_in(&self, relative: &str, label: &str) {
        self.program(relative, &format!("echo {label} \"$@\" >> '{}'", self.path("calls").display()));
    }

    pub fn calls(&self) -> Vec<String> {
        self.read("calls").lines().map(str::to_owned).collect()
    }

    pub fn venv(&self) {
        self.write("work/env/pyvenv.cfg", "");
        self.write("work/env/bin/activate", "");
        self.stand_in("work/env/bin/pip", "venv-pip");
    }

    /// Writes the user's settings.
    pub fn configure(&self, text: &str) {
        self.write("home/.config/planlint/config.toml", text);
    }

    pub fn audit_records(&self) -> Vec<Value> {
        self.read("home/audit.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(self.path("work")).env_clear().env("HOME", self.path("home"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command
    }

    pub fn planlint(&self, arguments: &[&str]) -> Ran {
        feed(&mut self.command(PLANLINT, arguments), "")
    }

    pub fn sh(&self, command: &str) -> Ran {
        feed(&mut self.command(PLANLINT_SH, &["-c", command]), "")
    }

    pub fn sh_in(&self, session: &str, command: &str) -> Ran {
        feed(self.command(PLANLINT_SH, &["-c", command]).env("PLANLINT_SESSION", session), "")
    }
}

pub fn feed(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The program may rightly end without reading.
    child.stdin.take().unwrap().write_all(stdin.as_ref()).ok();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn approval_id(&self) -> String {
        let both = format!("{}{}", self.stdout, self.stderr);
        let (_, rest) = both.split_once("planlint approve ").unwrap_or_else(|| panic!("no id in {self:#?}"));
        rest.chars().take_while(char::is_ascii_hexdigit).collect()
    }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process whose id is in `text` runs. One that waits to be reaped does not.
pub fn is_running(text: &str) -> bool {
    let pid: u32 = text.trim().parse().unwrap();
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|status| !status.contains(") Z "))
}
