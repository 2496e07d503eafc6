//! Reports and their output formats.

mod model;

pub use model::*;
