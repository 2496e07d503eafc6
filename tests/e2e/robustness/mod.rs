//! Hostile input, failing writes and text from other editors. No command of an input is ever run.

mod hostile;
mod machine;
mod pasted;
mod template;
mod writes;
