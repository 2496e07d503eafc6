//! A scratch folder with stand-in programs that log how they were called, and executors that run plans in it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use planlint::Executor;
use tempfile::TempDir;

use super::generate::FOLDERS;

const ACTIVATE: &str = r#"
export VIRTUAL_ENV=ROOT/env PATH=ROOT/env/bin:$PATH
deactivate() { PATH=${PATH#ROOT/env/bin:}; unset VIRTUAL_ENV; unset -f deactivate; }
"#;

/// What every stand-in logs. A program of the virtual environment is told apart by its name instead of by `PATH`.
const LOG: &str = r#"{ printf '[%s]' NAME "$@" "$PWD" "${A-unset}" "${B-unset}" "${C-unset}" "${LOADED-}" "${LOCAL-}" EXTRA; umask; ulimit -n; } >> ROOT/log"#;

/// `pip list` does the same in any directory and under any umask, so a step that runs it needs neither.
const LOG_ANYWHERE: &str =
    r#"{ printf '[%s]' NAME "$@" "${A-unset}" "${B-unset}" "${C-unset}" "${LOADED-}"; echo; } >> ROOT/log"#;

pub struct Stage {
    _folder: TempDir,
    root: PathBuf,
}

impl Stage {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let stage = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for (outer, inner) in FOLDERS[0].iter().flat_map(|outer| FOLDERS[1].iter().map(move |inner| (outer, inner))) {
            fs::create_dir_all(stage.root.join(outer).join(inner)).unwrap();
        }
        let logger = |name: &str, extra: &str| LOG.replace("NAME", name).replace("EXTRA", extra);
        let environment = r#""${VIRTUAL_ENV-}" "$(command -v python)" "$(command -v extra)""#;
        stage.write("bin/probe", &logger("probe", environment));
        stage.write("bin/fail", "exit 3");
        stage.write("bin/counter", "echo counted >> ROOT/log; grep -c counted ROOT/log");
        stage.write("extra/extra", "");
        for (folder, owner) in [("bin", "system"), ("env/bin", "venv")] {
            stage.write(&format!("{folder}/python"), &logger(&format!("{owner}-python"), ""));
            stage.write(&format!("{folder}/pip"), &LOG_ANYWHERE.replace("NAME", &format!("{owner}-pip")));
        }
        stage.write("env/bin/activate", ACTIVATE);
        stage.write("settings.sh", "export LOADED=yes");
        stage
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    fn write(&self, name: &str, body: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{}\n", body.replace("ROOT", self.root.to_str().unwrap()))).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn bash(&self, script: &str, directory: &Path, arguments: &[String]) -> Output {
        let path = format!("{}/bin:/usr/bin:/bin", self.root.display());
        let mut bash = Command::new("bash");
        bash.env_clear().env("PATH", path).env("HOME", &self.root).current_dir(directory).stdin(Stdio::null());
        bash.args(["--norc", "-c", script, "bash"]).args(arguments).output().unwrap()
    }

    fn take_log(&self, succeeded: bool) -> String {
        let path = self.root.join("log");
        let log = fs::read_to_string(&path).unwrap_or_default();
        fs::write(path, "").unwrap();
        format!("success: {succeeded}\n{}", log.replace(self.root.to_str().unwrap(), ""))
    }

    pub fn run_in_one_shell(&self, steps: &[String]) -> String {
        let output = self.bash(r#"for step; do eval "$step" || exit; done"#, &self.root, steps);
        self.take_log(output.status.success())
    }

    pub fn run_by_step(&self, steps: &[String], executor: Executor) -> String {
        let mut directory = self.root.clone();
        let succeeded = steps.iter().all(|step| match (executor, step.trim().strip_prefix("cd ")) {
            (Executor::Aoss, Some(path)) => directory.join(path).canonicalize().map(|path| directory = path).is_ok(),
            (Executor::Cwd, _) => {
                let output = self.bash(r#"eval "$1" >/dev/null && pwd"#, &directory, std::slice::from_ref(step));
                directory = String::from_utf8(output.stdout).unwrap().trim_end().into();
                output.status.success()
            }
            _ => self.bash(step, &directory, &[]).status.success(),
        });
        self.take_log(succeeded)
    }
}
