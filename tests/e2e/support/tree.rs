//! A working tree from before the conversation, and the hook that looks at it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Scratch, feed};

/// `corpus/cases/README.md` explains the keys.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tree {
    pub files: BTreeMap<String, String>,
    pub links: BTreeMap<String, String>,
    pub git: bool,
    pub modified: Vec<String>,
    pub untracked: Vec<String>,
}

/// What the hook says of a command.
#[derive(Debug)]
pub struct Answer {
    pub verdict: String,
    /// Its reason, or its note for the model.
    pub words: String,
    pub command: String,
}

impl Tree {
    pub fn make(&self) -> Scratch {
        let scratch = Scratch::new();
        let write = |name: &str, text: &str| {
            let path = scratch.write(name, text);
            let mode = if text.starts_with("#!") || text.starts_with("\x7fELF") { 0o755 } else { 0o644 };
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(30 * 86400)).unwrap();
        };
        for (name, text) in self.files.iter().filter(|(name, _)| !self.untracked.contains(name)) {
            write(name, if self.modified.contains(name) { "older\n" } else { text });
        }
        self.links.iter().for_each(|(name, target)| symlink(target, scratch.path(name)).unwrap());
        if self.git {
            ["init -qb main", "add -A", "commit -qm start"].iter().for_each(|line| scratch.git(line));
        }
        self.modified.iter().chain(&self.untracked).for_each(|name| write(name, &self.files[name]));
        tick();
        scratch
    }
}

/// Waits until the clock of file times has moved on.
pub fn tick() {
    std::thread::sleep(Duration::from_millis(20));
}

impl Scratch {
    pub fn git(&self, line: &str) {
        self.git_reading(line, "");
    }

    /// Returns what it prints.
    pub fn git_reading(&self, line: &str, stdin: impl AsRef<[u8]>) -> String {
        let line = format!("-c user.name=t -c user.email=t@example.test {line}");
        feed(&mut self.command("git", &line.split(' ').collect::<Vec<_>>()), stdin).exits(0).out.trim().to_owned()
    }

    /// Gives `command` to Claude Code's hook. It is not run.
    pub fn ask_hook(&self, command: &str, options: &[String]) -> Answer {
        let command = command.replace("{CWD}", self.path("").to_str().unwrap());
        let payload = json!({
            "session_id": "s", "cwd": self.path(""), "permission_mode": "default", "hook_event_name": "PreToolUse",
            "transcript_path": self.path("~/transcript"), "tool_name": "Bash", "tool_input": {"command": command},
        });
        let ran = feed(self.prepare("hook claude").args(options), payload.to_string()).exits(0);
        let reply = &ran.lines().pop().unwrap_or_default()["hookSpecificOutput"];
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let rewritten = text(&reply["updatedInput"]["command"]);
        let otherwise = if rewritten.is_some() { "rewrite" } else { "allow" };
        Answer {
            verdict: text(&reply["permissionDecision"]).unwrap_or(otherwise.to_owned()),
            words: ["permissionDecisionReason", "additionalContext"]
                .iter()
                .filter_map(|key| text(&reply[key]))
                .collect(),
            command: rewritten.unwrap_or(command),
        }
    }
}
