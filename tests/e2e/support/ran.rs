//! A program that has ended.

use std::io::Write;
use std::process::{Command, ExitStatus, Stdio};

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

pub fn feed(command: &mut Command, stdin: impl AsRef<[u8]>) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut pipe, bytes) = (child.stdin.take().unwrap(), stdin.as_ref().to_vec());
    // The program may rightly end without reading.
    std::thread::spawn(move || pipe.write_all(&bytes));
    child.wait_with_output().unwrap().into()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status, out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// -1 if it was killed, or met a fault of its own.
    pub fn code(&self) -> i32 {
        let is_sound = !self.out.contains("internal error") && !self.err.contains("internal error");
        self.status.code().filter(|_| is_sound).unwrap_or(-1)
    }

    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.out)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}", self.summary()))
    }

    pub fn summary(&self) -> String {
        let start = |text: &str| text.chars().take(300).collect::<String>();
        format!("{}, stdout {:?}, stderr {:?}", self.status, start(&self.out), start(&self.err))
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.err.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.out.contains(words), "no {words:?} in {self:#?}");
        self
    }

    #[track_caller]
    pub fn approval_id(&self) -> String {
        let both = format!("{}{}", self.out, self.err);
        let (_, rest) = both.split_once("planlint approve ").unwrap_or_else(|| panic!("no id in {self:#?}"));
        rest.chars().take_while(char::is_ascii_hexdigit).collect()
    }
}
