//! Lists, pipelines, compound and simple commands, and their redirects.

mod compound;
pub mod control;
pub mod readers;
pub mod redirect;
pub mod simple;
