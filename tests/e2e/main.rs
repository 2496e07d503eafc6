//! The two programs, end to end. `support` has the one helper that starts them.
//!
//! A command that should be refused names a stand-in program or a scratch folder, so that it does no harm if the
//! guard is broken.

mod cases;
mod cli;
mod compatibility;
mod docs;
mod facts;
mod gate;
mod golden;
mod layers;
mod loss;
mod manual;
mod proxy;
mod replay;
mod robustness;
mod servers;
mod state;
mod support;
