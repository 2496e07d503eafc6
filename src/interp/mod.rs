//! Follows a plan without running it, and lists the calls that it makes and the state between them.

mod budget;
mod builtins;
pub mod commands;
pub mod environments;
mod interpreter;
pub mod limits;
pub mod programs;

mod state;
mod steps;
mod trace;
mod tracks;
mod words;

pub use self::commands::control::STOP_ON_FAILURE;
pub use self::programs::destination::{Destination, Spot};
pub use self::state::captured::{Captured, CapturedValue};
pub use self::state::memory::Memory;
pub use self::state::shell::EnvironmentKind;
pub use self::steps::{Scope, Setup, StepText, View, follow, is_tracked_cd};
pub use self::trace::call::{Access, Arg, Call, CallKind, Machine, Sink, Stdin, Target};
pub use self::trace::events::{CheckKind, Event};
pub use self::trace::journal::{Read, Setter, SetterId, Topic, Usage};
pub use self::trace::source::Source;
pub use self::trace::{Job, Note, NoteKind, Trace};
