//! The types that every other layer shares.

mod difference;
mod facts;
mod finding;
mod glob;
mod holdings;
mod host;
mod lines;
pub mod path;
mod plan;
mod portable;
mod remedy;
mod report;
mod risk;
mod settings;
mod span;
mod target;
mod tool;
pub mod value;

pub use difference::Difference;
pub use facts::{Facts, Init, OsRelease, Sudo};
pub use finding::*;
pub use glob::{glob_matches, has_glob};
pub use holdings::{Age, HeldFile, Holdings, Look, Standing};
pub use host::Host;
pub use lines::Lines;
pub use plan::*;
pub use portable::Portable;
pub use remedy::{NewWord, Remedy};
pub use report::*;
pub use risk::*;
pub use settings::*;
pub use span::{Edit, Span};
pub use target::ParseTargetError;
pub use tool::{Template, TemplatePart, ToolMapping};
pub use value::Value;
