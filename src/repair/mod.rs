//! Writes remedies as shell. No other layer does.

mod call_edits;

mod compose;
mod first;
mod portable;
mod remedy;
mod removal;
mod revision;
mod rule_fix;
mod runner;
mod server;
mod state;
mod switch_user;
mod venv;

pub use self::compose::{enclose, keep_untracked};
pub use self::remedy::{Patch, write};
pub use self::revision::{apply_edits, overlaps};
pub use self::server::LOG_VARIABLE;
pub use self::state::{Candidate, Form, carry_state};
pub use self::switch_user::run_as_switched_user;
