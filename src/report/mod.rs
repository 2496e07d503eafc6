//! Reports and their output formats.

mod baseline;
mod settings_error;

mod concise;
pub(crate) mod feedback;
mod github;
pub(crate) mod json;
pub(crate) mod pretty;
mod printer;
pub(crate) mod prompt;
mod sarif;
mod summary;
mod text;

pub(crate) use baseline::{Baseline, FileBaseline};
pub(crate) use printer::{Format, Printer, Rendered, Style};
pub(crate) use summary::Summary;
pub(crate) use text::printable;

pub(crate) use self::settings_error::SettingsError;
