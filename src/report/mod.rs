//! Reports and their output formats.

mod checked;
mod concise;
pub(crate) mod json;
mod lines;
mod model;
mod printer;
mod text;

pub(crate) use checked::Checked;
pub(crate) use lines::Lines;
pub use model::*;
pub(crate) use printer::Format;
pub(crate) use text::printable;
