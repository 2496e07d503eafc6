//! A running planlint whose stdin stays open.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::Value;

use super::Scratch;

pub struct Dialogue {
    child: Child,
    lines: Receiver<String>,
    _scratch: Scratch,
}

impl Dialogue {
    pub(super) fn start(mut command: Command, scratch: Scratch) -> Self {
        let mut child = command.spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let out = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || out.lines().map_while(Result::ok).try_for_each(|line| sender.send(line).ok()));
        Self { child, lines, _scratch: scratch }
    }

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

    pub fn ask(&mut self, request: &Value) -> Value {
        self.send(&format!("{request}\n"));
        serde_json::from_str(&self.receive().unwrap()).unwrap()
    }

    pub fn end(mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap()
    }
}
