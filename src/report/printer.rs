//! Prints reports in the chosen format.

use clap::ValueEnum;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Each finding in its source, with the reason and the repair
    #[default]
    Pretty,
    /// One line for each finding
    Concise,
    /// One line of JSON for each input
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// GitHub Actions annotations
    Github,
    /// A repair prompt for the model
    Feedback,
}
