//! The modes that stand between a model and its executor.

pub mod audit;
mod audit_secrets;
pub mod batch;
pub mod filter;
mod filter_pieces;
