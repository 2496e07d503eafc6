//! Compares what a repaired plan does with what the original does. The engine applies nothing else.

mod calls;
mod idiom;
mod state;
mod typed;

pub use self::calls::{StepEdit, edits};
pub use self::idiom::idiom;
pub use self::state::state;
pub use self::typed::{Typed, typed_steps};
use crate::interp::Trace;
use crate::syntax::{SecondReading, second_reading};

/// Proof that a candidate differs from its original in nothing but what it declares. Only this layer makes one.
#[must_use]
pub struct Verified(());

/// The candidate does something else, from this step of the original on.
#[derive(Debug)]
pub struct Mismatch(pub usize);

/// Whether a rewritten step parses, and a second parser finds the same commands in it.
fn is_read_alike(trace: &Trace<'_>, step: usize) -> bool {
    trace
        .source(step)
        .is_some_and(|source| !matches!(second_reading(&source.text, &source.script), SecondReading::Disagrees))
}
