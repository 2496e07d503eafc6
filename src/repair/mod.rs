//! Writes remedies as shell. No other layer does.

mod as_root;
mod call_edits;
mod quoting;

mod compose;
mod first;
mod idiom;
mod mergeable;
mod portable;
mod remedy;
mod removal;
mod revision;
mod rule_fix;
mod runner;
mod server;
mod state;
mod typed_steps;
mod venv;

pub use self::compose::{enclose, keep_untracked};
pub use self::idiom::{Idiom, Lost};
pub use self::mergeable::{are_mergeable_calls, is_mergeable};
pub use self::remedy::{Patch, write};
pub use self::revision::{apply_edits, overlaps};
pub use self::state::{Candidate, Form, carry_state};
pub use self::typed_steps::feed_typed_steps;
