//! What differs for the steps of a Dockerfile, workflow, Makefile or justfile.

mod executor;
mod state;

pub use self::executor::adjust;
pub use self::state::{advice, loss, provided_path};
