//! Settings, and where they come from.

mod error;
mod file;
mod flags;
mod load;
mod merge;
mod model;
mod per_path;
mod proxy;
mod target;

pub(crate) use error::SettingsError;
pub(crate) use flags::{FailOn, Flags};
pub(crate) use load::{Configuration, Layer, Mode};
pub use model::*;
pub(crate) use per_path::PerPath;
pub(crate) use proxy::{Period, ProxySettings};
pub use target::ParseTargetError;
