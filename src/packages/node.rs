//! What a name given to npm really is.

use super::table::{NODE_MODULES, NODE_PACKAGES};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Fine,
    BuiltIn,
    /// Built in, and also a real package.
    Polyfill,
}

pub fn judge(name: &str) -> Judgement {
    // A version is deliberate, but `latest` is what a bare name means.
    let name = name.strip_suffix("@latest").unwrap_or(name);
    match name.strip_prefix("node:") {
        Some(module) if NODE_MODULES.has(module) => Judgement::BuiltIn,
        _ if NODE_PACKAGES.has(name) => Judgement::Polyfill,
        _ if NODE_MODULES.has(name) => Judgement::BuiltIn,
        _ => Judgement::Fine,
    }
}
