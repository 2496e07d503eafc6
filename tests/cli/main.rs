//! The `planlint` program, end to end. No test here runs a checked command, but for the example's `echo`.

mod audit;
mod baseline;
mod batch;
mod check;
mod filter;
mod fix;
mod formats;
mod project;
mod settings;
mod walk;
