//! What is known about packages: the tables of `rules/data`, searched where they lie in the binary.

mod names;
pub mod node;
mod programs;
pub mod python;
mod system;
mod table;

pub use names::{Judgement, Mistake, Supplier};
pub use programs::{Installed, successor};
pub use system::{Family, System};
