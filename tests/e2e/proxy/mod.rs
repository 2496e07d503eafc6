//! `run`, `planlint-sh`, the hooks and approvals, through the real programs.

mod approvals;
mod conversation;
pub mod hooks;
mod hosts;
mod install;
mod mcp;
mod run;
mod shell;

use crate::support::*;

const ASKS: &str = "kubectl delete namespace planlint-test-none";
const DENIED: &str = "mkfs.ext4 /dev/mapper/planlint-test-none";
const PROMPTS: &str = "apt-get install jq";
