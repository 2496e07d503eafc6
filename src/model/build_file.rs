//! Dockerfiles, workflows, Makefiles and justfiles: the files whose steps each get a new shell.

use clap::ValueEnum;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildFile {
    Dockerfile,
    Workflow,
    Makefile,
    Justfile,
}

/// Where one stage, job or recipe runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Build {
    pub file: BuildFile,
    /// A person may be there to answer or interrupt, or the command is meant to serve.
    pub may_wait: bool,
    /// The machine is an image or a hosted runner, which is made anew for each run.
    pub is_disposable: bool,
    /// The system's package manager is set up to ask nothing.
    pub confirms_installs: bool,
    /// The machine has only what its distribution ships and the steps install, so its pip is the system's.
    pub is_stock: bool,
}

impl Build {
    /// On a machine of which nothing is known, with nobody at it.
    pub fn of(file: BuildFile) -> Self {
        Self { file, may_wait: false, is_disposable: false, confirms_installs: false, is_stock: false }
    }
}

/// What the executor gives a step and those after it, as `WORKDIR` and `ENV` do.
#[derive(Clone, Debug, Default)]
pub struct Provided {
    /// Absolute, or from the directory in which the plan starts.
    pub directory: Option<String>,
    pub variables: Vec<(String, String)>,
}

/// What becomes of the findings in build files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BuildFiles {
    /// They are not read
    Off,
    /// Their findings fail nothing, and --fix leaves them alone
    Warning,
    /// They are checked and repaired like any plan
    Error,
}
