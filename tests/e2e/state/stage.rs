//! A scratch folder with stand-in programs that log how they were called, and executors that run plans in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use planlint::Executor;

use super::generate::FOLDERS;
use crate::support::Scratch;

const ACTIVATE: &str = r#"
if [ -n "${OLD_PATH-}" ]; then PATH=$OLD_PATH; fi
OLD_PATH=$PATH
export VIRTUAL_ENV=ROOT/env PATH=ROOT/env/bin:$PATH
deactivate() { PATH=$OLD_PATH; unset VIRTUAL_ENV OLD_PATH; unset -f deactivate; }
"#;

/// A stand-in logs its arguments and its whole environment, less what tells one shell from another.
const LOG: &str = r#"unset OLDPWD SHLVL _ HIDDEN; { printf '[%s]' NAME "$@"; export -p; AND; } >> ROOT/log"#;
/// A program of the virtual environment is told apart by its name, since a direct call has no `PATH` to show.
const ACTIVATION: &str = "PATH VIRTUAL_ENV";
const SURROUNDINGS: &str = "umask; ulimit -n; read -r name <NAME; echo $name";

/// Every folder has these.
const FILES: [(&str, &str); 5] = [
    ("a.log", ""),
    ("b.log", ""),
    (".env", "export LOADED=old\nB=loaded\n"),
    ("settings.sh", "export LOADED=yes\ngreeting=hello\n"),
    ("NAME", "FOLDER\n"),
];

pub struct Stage {
    scratch: Scratch,
    root: PathBuf,
}

impl Stage {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        let stage = Self { root: scratch.path(""), scratch };
        let logger = |name: &str, hidden: &str, and: &str| {
            LOG.replace("NAME", name).replace("HIDDEN", hidden).replace("AND", and)
        };
        stage.program("../bin/probe", &logger("probe", "", SURROUNDINGS));
        stage.program("../bin/fail", "exit 3");
        stage.program("../bin/counter", "echo counted >> ROOT/log; grep -c counted ROOT/log");
        for (folder, owner) in [("../bin", "system"), ("env/bin", "venv")] {
            stage.program(&format!("{folder}/python"), &logger(&format!("{owner}-python"), ACTIVATION, SURROUNDINGS));
            // `pip list` does the same in any directory and under any umask, so a step that runs it needs neither.
            stage
                .program(&format!("{folder}/pip"), &logger(&format!("{owner}-pip"), &format!("PWD {ACTIVATION}"), ":"));
        }
        stage.program("env/bin/activate", ACTIVATE);
        stage
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn program(&self, name: &str, body: &str) {
        self.scratch.program(name, &body.replace("ROOT", self.root.to_str().unwrap()));
    }

    /// Puts back what a plan may have changed.
    fn reset(&self) {
        for entry in
            fs::read_dir(&self.root).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("env"))
        {
            if entry.is_dir() { fs::remove_dir_all(entry) } else { fs::remove_file(entry) }.unwrap();
        }
        let inner = FOLDERS[0].iter().flat_map(|outer| FOLDERS[1].iter().map(move |inner| format!("{outer}/{inner}/")));
        for folder in inner.chain(FOLDERS[0].iter().map(|outer| format!("{outer}/"))).chain([String::new()]) {
            for (name, text) in FILES {
                self.scratch.write(&format!("{folder}{name}"), text.replace("FOLDER", &folder));
            }
        }
    }

    fn bash(&self, script: &str, directory: &Path) -> Output {
        let path = format!("{}:/usr/bin:/bin", self.scratch.path("../bin").display());
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", path).env("HOME", self.scratch.path("~")).env("PRESET", "old");
        bash.current_dir(directory).stdin(Stdio::null()).args(["--norc", "-c", script]).output().unwrap()
    }

    /// The status, the log and every file.
    fn outcome(&self, status: Option<i32>) -> String {
        let mut found = Vec::new();
        let mut folders = vec![self.root.clone()];
        while let Some(folder) = folders.pop() {
            for path in
                fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("env"))
            {
                found.push(format!("{}: {}\n", path.display(), fs::read_to_string(&path).unwrap_or_default()));
                folders.extend(Some(path).filter(|path| path.is_dir()));
            }
        }
        found.sort();
        // A direct call into a missing environment fails where its activation would have, but as a missing program.
        let status = status.map(|status| if status == 127 { 1 } else { status });
        format!("status {status:?}\n{}", found.concat().replace(self.root.to_str().unwrap(), ""))
    }

    /// `set -e` would do nothing in a step that an `||` tested, so the status is looked at afterwards.
    pub fn run_in_one_shell(&self, steps: &[String]) -> String {
        self.reset();
        let script: String = steps.iter().map(|step| format!("{step}\ncase $? in 0) ;; *) exit ;; esac\n")).collect();
        self.outcome(self.bash(&script, &self.root).status.code())
    }

    pub fn run_by_step(&self, steps: &[String], executor: Executor) -> String {
        self.reset();
        let (mut directory, kept) = (self.root.clone(), self.scratch.path("~/directory"));
        let mut statuses = steps.iter().map(|step| match (executor, step.trim().strip_prefix("cd ")) {
            (Executor::Aoss, Some(path)) => {
                Some(i32::from(directory.join(path).canonicalize().map(|path| directory = path).is_err()))
            }
            (Executor::Cwd, _) => {
                let script = format!("{step}\ncase $? in 0) pwd >|'{}' ;; *) exit ;; esac", kept.display());
                fs::write(&kept, directory.to_str().unwrap()).unwrap();
                let status = self.bash(&script, &directory).status.code();
                directory = fs::read_to_string(&kept).unwrap().trim_end().into();
                status
            }
            _ => self.bash(step, &directory).status.code(),
        });
        let status = statuses.find(|status| *status != Some(0)).unwrap_or(Some(0));
        self.outcome(status)
    }
}
