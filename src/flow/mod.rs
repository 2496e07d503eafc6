//! Follows a plan and lists the calls that it makes.

pub mod value;

/// What earlier steps of a session left behind. Its size is bounded.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Memory {}
