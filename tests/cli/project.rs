//! A scratch folder with its own home, in which planlint is run.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;

pub const PLANLINT: &str = env!("CARGO_BIN_EXE_planlint");

pub const ALLOWED: &str = r#"["ls -l"]"#;
pub const REPAIRABLE: &str =
    "[\n  \"python3 -m venv env\",\n  \"source env/bin/activate\",\n  \"pip install flask\"\n]\n";
pub const REPAIRED: &str = "[\n  \"python3 -m venv env\",\n  \"env/bin/pip install flask\"\n]\n";
pub const RISKY: &str = r#"["rm -rf /srv/example-data"]"#;
pub const DENIED: &str = r#"["echo 'open"]"#;
pub const WARNED: &str = r#"["pip install flask"]"#;
pub const ASKS_FOR_NAME: &str = r#"{"name": "get_env", "arguments": {"key": "APP"}}"#;
pub const WRITES_NAME: &str = r#"{"name": "write_file", "arguments": {"path": "a", "content": "APP"}}"#;

pub struct Project(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.out)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        fs::create_dir(project.path("")).unwrap();
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        match name.strip_prefix("~/") {
            Some(rest) => self.0.path().join("home").join(rest),
            None => self.0.path().join("work").join(name),
        }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).env("XDG_CONFIG_HOME", self.path("~/.config"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `args` is split at blanks.
    pub fn planlint(&self, args: &str) -> Command {
        self.command(PLANLINT, &args.split_whitespace().collect::<Vec<_>>())
    }

    pub fn run(&self, args: &str) -> Run {
        self.pipe(args, "")
    }

    pub fn pipe(&self, args: &str, input: impl AsRef<[u8]>) -> Run {
        finish(&mut self.planlint(args), input)
    }

    pub fn start(self, args: &str) -> Dialogue {
        let mut child = self.planlint(args).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let out = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || out.lines().map_while(Result::ok).try_for_each(|line| sender.send(line).ok()));
        Dialogue { child, lines, _project: self }
    }
}

pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child = command.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
    std::thread::spawn(move || stdin.write_all(&input));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

/// A running planlint whose stdin stays open.
pub struct Dialogue {
    child: Child,
    lines: Receiver<String>,
    _project: Project,
}

impl Dialogue {
    pub fn send(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    /// `None` once it has closed its output.
    pub fn receive(&self) -> Option<String> {
        match self.lines.recv_timeout(Duration::from_secs(60)) {
            Err(mpsc::RecvTimeoutError::Timeout) => panic!("no answer"),
            line => line.ok(),
        }
    }

    pub fn end(mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap()
    }
}
