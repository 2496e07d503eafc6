//! Settings, and where they come from.

mod file;
mod flags;
mod gate;
mod load;
mod merge;
mod per_path;
mod proxy;

pub(crate) use self::flags::Flags;
pub(crate) use self::load::{Configuration, Layer, Mode};
pub(crate) use self::per_path::PerPath;
pub(crate) use self::proxy::{Approver, Period, ProxySettings};
pub(crate) use crate::report::SettingsError;
