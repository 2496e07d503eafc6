//! The two programs. This module is not part of the supported API.

use std::process::ExitCode;

/// The `planlint` program.
pub fn main() -> ExitCode {
    unimplemented!("SCAFFOLD")
}
