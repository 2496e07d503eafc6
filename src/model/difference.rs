//! How a repair says that it changes what a plan does. `verify` allows no other change.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// These words may come or go in the edited calls.
    Words(Vec<String>),
    /// Options and their values may come or go.
    Options,
    /// The program may be another file.
    Program,
    AddCalls,
    DropCalls,
    /// The edited calls may run in the background, and their streams may lead elsewhere.
    Background,
    /// The edited calls may run as another user.
    User,
    /// The shell's state may differ from the edit on, and so may the calls after it.
    State,
    /// The step did not read as its author meant it, so there is nothing to compare it with.
    Reading,
}
