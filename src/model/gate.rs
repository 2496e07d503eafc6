//! The settings that make a gate of the checker: sets of targets, hours and allow-lists.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use clap::ValueEnum;
use serde::Deserialize;

use super::{Dimension, Hours, Level, Moment, Policy, Value};

#[derive(Clone, Debug, Default)]
pub struct Gate {
    pub sets: Vec<TargetSet>,
    /// No set of targets is more lenient than this.
    pub minimum_policy: Policy,
    /// A program must be on every one of these.
    pub allow_lists: Vec<Vec<String>>,
    pub role: Option<String>,
    pub grant: Option<Grant>,
    /// Without one, no hours apply.
    pub clock: Option<Clock>,
    /// The name of the machine that the plan starts on.
    pub host_name: Option<String>,
    /// Something uses targets, so the machine's files are read to resolve them.
    pub needs_targets: bool,
}

/// A `[targets.NAME]` table.
#[derive(Clone, Debug, Default)]
pub struct TargetSet {
    pub name: String,
    /// Globs. Any one dimension is enough, except that a namespace narrows a context.
    pub places: Vec<(Dimension, Vec<String>)>,
    pub policy: Option<Policy>,
    pub levels: Vec<(String, Level)>,
    /// If there are any, changes are made only in these.
    pub windows: Vec<Hours>,
    pub freezes: Vec<Hours>,
    /// From a source that may only tighten.
    pub tighten_only: bool,
}

/// What a hook lets past its host's own prompt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    /// Nothing
    None,
    /// Commands that are proved only to read the project
    ReadOnly,
}

/// A process such as `batch` outlives a change window, so the time is asked for at each check.
#[derive(Clone)]
pub struct Clock(pub Arc<dyn Fn() -> Moment + Send + Sync + RefUnwindSafe>);

impl fmt::Debug for Clock {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Clock")
    }
}

/// What went into a verdict besides its findings, for the audit log and for a grant.
#[derive(Clone, Debug, Default)]
pub struct Grounds {
    pub executor: Option<super::Executor>,
    /// The strictest that applied to any call.
    pub policy: Policy,
    /// The sets of targets that a call is in, or may be.
    pub sets: BTreeSet<String>,
    /// Each rule that an exception waived, and the exception's reason.
    pub waivers: BTreeSet<(String, String)>,
    /// Arguments that the catalogue marks as secret.
    pub secrets: Vec<String>,
    /// All that the plan looks at, if a grant is on and nothing else stands in its way.
    pub reach: Option<Vec<Reach>>,
}

/// A path that a command looks at, or a word that might be one.
#[derive(Clone, Debug)]
pub struct Reach {
    pub directory: Value,
    pub path: Value,
    pub depth: Depth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// It counts only if something is there.
    Word,
    Name,
    /// Its content, and that of all files in it, through links too.
    Content,
    /// The content of all files below it. No link is followed.
    Tree {
        skips_ignored: bool,
    },
    /// The repository that it lies in, and perhaps the content of any file that git tracks.
    Repository {
        shows_files: bool,
    },
}
