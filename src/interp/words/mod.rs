//! Word expansion.

pub mod braces;
pub mod expand;
pub mod parameter;
