//! Writes remedies as shell. No other layer does.

mod call_edits;
mod carry;
mod compose;
mod portable;
mod remedy;
mod removal;
mod revision;
mod rule_fix;
mod runner;
mod server;
mod switch_user;
mod venv;

pub use self::carry::{Carried, carry_state};
pub use self::compose::enclose;
pub use self::remedy::write;
pub use self::revision::{apply_edits, overlaps};
pub use self::switch_user::run_as_switched_user;
