//! A linter and guard for the shell commands that language models plan.
#![allow(dead_code, unused_imports, unused_variables)] // SCAFFOLD: remove once the modules are joined

mod catalog;
mod checks;
#[doc(hidden)]
pub mod cli;
mod embedded;
mod engine;
mod files;
mod finding;
mod fix;
mod flow;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod host;
mod input;
mod packages;
mod policy;
mod proxy;
mod replay;
mod report;
mod settings;
mod span;
mod syntax;

pub use engine::Checker;
pub use report::{Report, Risk, Severity, Verdict};
pub use settings::{Executor, Fixes, ParseTargetError, Policy, Settings, Shell, Target};
