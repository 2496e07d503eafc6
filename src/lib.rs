//! A linter and guard for the shell commands that language models plan.
//!
//! A [`Checker`] reads a plan, repairs what it can and gives a [`Report`]. It runs nothing and uses no network.
//!
//! ```
//! use planlint::{Checker, Settings, Verdict};
//!
//! let checker = Checker::new(Settings::default());
//!
//! let report = checker.check(r#"["python3 -m venv env", "source env/bin/activate", "pip install flask"]"#);
//! assert_eq!(report.verdict, Verdict::Rewrite);
//! assert_eq!(report.commands, ["python3 -m venv env", "env/bin/pip install flask"]);
//!
//! let report = checker.check_commands(&["kubectl delete namespace shop"]);
//! assert_eq!(report.verdict, Verdict::Ask);
//! ```

mod catalog;
mod checks;
#[doc(hidden)]
pub mod cli;
mod config;
mod embedded;
mod engine;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod input;
mod intent;
mod interp;
mod machine;
mod model;
mod packages;
mod policy;
mod proxy;
mod repair;
mod replay;
mod report;
mod syntax;
mod verify;

pub use engine::Checker;
pub use model::{
    CallReport, Effect, Executor, FindingReport, FixKind, FixReport, Fixes, ParseTargetError, Policy, Report, Risk,
    Settings, Severity, Shell, StepReport, Target, Verdict,
};
