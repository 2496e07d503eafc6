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
mod lookalike;
mod packages;
mod policy;
mod proxy;
mod replay;
mod report;
mod settings;
mod span;
mod syntax;

pub use catalog::Effect;
pub use engine::Checker;
pub use report::{CallReport, FindingReport, FixKind, FixReport, Report, Risk, Severity, StepReport, Verdict};
pub use settings::{Executor, Fixes, ParseTargetError, Policy, Settings, Shell, Target};
