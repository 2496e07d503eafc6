//! What is known about packages: the tables of `rules/data`, searched where they lie in the binary.

mod libraries;
mod names;
pub mod node;
mod programs;
pub mod python;
mod slips;
mod spellings;
mod system;
mod table;

pub use names::{Judgement, Mistake, Supplier};
pub use programs::{Installed, is_builtin, successor};
pub use slips::{is_slip, nearest, node_slip, python_slip};
pub use spellings::{Spellings, Takes};
pub use system::{Family, System};
