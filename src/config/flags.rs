//! The options that every command shares.

use std::path::PathBuf;

use clap::Args;

use crate::model::{BuildFiles, Executor, FailOn, Fixes, Grant, InputFormat, Policy, Shell, Target};
use crate::report::Format;

/// What the operator gave on the command line. `Flags::default()` gives nothing.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Settings")]
pub struct Flags {
    /// What runs the steps [default: by the kind of input]
    #[arg(long, global = true)]
    pub executor: Option<Executor>,
    /// The shell that reads each step [default: bash]
    #[arg(long, global = true)]
    pub shell: Option<Shell>,
    /// Which risks need approval [default: default]
    #[arg(long, global = true)]
    pub policy: Option<Policy>,
    /// Apply the limits of this role, a `[roles.NAME]` table of the settings
    #[arg(long, global = true, value_name = "NAME")]
    pub role: Option<String>,

    /// Stop and change nothing, and log the verdict that enforcement would have given
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    pub observe: Option<bool>,

    /// What a hook lets past its host's own prompt [default: none]
    #[arg(long, global = true)]
    pub grant: Option<Grant>,

    /// The distribution that the plan runs on: ubuntu:24.04, debian:12, fedora, alpine, host, or a file from `planlint facts`
    #[arg(long, global = true, value_parser = Target::from_argument)]
    pub target: Option<Target>,
    /// Which fixes are applied [default: repair]
    #[arg(long, global = true)]
    pub fixes: Option<Fixes>,
    /// Load more rules from a file or a folder (repeatable)
    #[arg(long, global = true, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    /// Append a record of each decision to this file
    #[arg(long, global = true, value_name = "PATH")]
    pub audit_log: Option<PathBuf>,
    /// Read settings from this file instead of the nearest planlint.toml
    #[arg(long, global = true, value_name = "PATH")]
    pub config: Option<PathBuf>,
    /// How to read the input [default: auto]
    #[arg(long, global = true, value_name = "FORMAT")]
    pub input_format: Option<InputFormat>,
    /// Dockerfiles, workflows, Makefiles and justfiles [default: error if named, warning in a folder]
    #[arg(long, global = true, value_name = "LEVEL")]
    pub build_files: Option<BuildFiles>,
    /// How to print findings [default: pretty]
    #[arg(long, global = true)]
    pub format: Option<Format>,
    /// The mildest finding that fails the check [default: error]
    #[arg(long, global = true, value_name = "SEVERITY")]
    pub fail_on: Option<FailOn>,
    /// Demand the output contract of every input
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    pub require_contract: Option<bool>,
}
