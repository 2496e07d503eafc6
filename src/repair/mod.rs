//! Edits of commands, and plans rebuilt from them.

mod call_edits;
mod carry;
mod compose;
mod removal;
mod revision;
mod rule_fix;
mod switch_user;
pub mod venv;

pub use self::call_edits::{
    insert_after, insert_before, is_same_command, remove_args, remove_call, remove_command, remove_options, replace_arg,
};
pub use self::carry::{Carried, carry_state};
pub use self::compose::{closing, enclose};
pub use self::revision::{apply_edits, overlaps};
pub use self::rule_fix::rule_edits;
pub use self::switch_user::run_as_switched_user;
