//! What was found on the machine that will run a plan, and the file that holds it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// Names only, so the file holds no secret. Unknown keys are passed over, so that a schema can grow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    pub schema: u32,
    pub distribution: OsRelease,
    /// Whether the account that gathered them is root.
    pub root: bool,
    pub sudo: Sudo,
    pub init: Init,
    /// Whether pip refuses to install outside a virtual environment (PEP 668). `None` without Python.
    pub pip_managed: Option<bool>,
    pub users: BTreeSet<String>,
    /// Units under systemd, and otherwise the scripts in `/etc/init.d`.
    pub services: BTreeSet<String>,
    /// On the account's `PATH`.
    pub programs: BTreeSet<String>,
    /// In a standard folder, such as `/usr/sbin`, that its `PATH` lacks.
    pub programs_off_path: BTreeSet<String>,
    pub installed: BTreeSet<String>,
    /// Names that the package manager would install. Empty if it has fetched no lists, or they could not be read.
    pub available: BTreeSet<String>,
}

/// Fields of `/etc/os-release`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with `id` and `version_id`")]
pub struct OsRelease {
    pub id: String,
    pub id_like: String,
    pub version_id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sudo {
    Missing,
    /// It wants a password, or refuses the account.
    Password,
    /// Some commands need no password.
    Limited,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Init {
    Systemd,
    Openrc,
    /// Neither is running, as in most containers.
    Other,
}

impl Facts {
    pub const SCHEMA: u32 = 1;

    pub fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(expecting = "a JSON object")]
        struct Version {
            schema: serde_json::Value,
        }
        let unreadable = |error| format!("it is not a file from `planlint facts`: {error}");
        // A later schema may differ in any other way, so its number is read first.
        let Version { schema } = serde_json::from_str(text).map_err(unreadable)?;
        if schema != Self::SCHEMA {
            return Err(format!("it has schema {schema}, and this planlint reads {}", Self::SCHEMA));
        }
        serde_json::from_str(text).map_err(unreadable)
    }

    /// On `PATH` or not.
    pub fn has_program(&self, name: &str) -> bool {
        self.programs.contains(name) || self.programs_off_path.contains(name)
    }

    /// Whether an install of this name finds a package.
    pub fn has_package(&self, name: &str) -> bool {
        self.available.contains(name) || self.installed.contains(name)
    }
}

impl OsRelease {
    pub fn read(text: &str) -> Self {
        let field = |key: &str| {
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            value.unwrap_or_default().trim().trim_matches(['"', '\'']).to_owned()
        };
        Self { id: field("ID"), id_like: field("ID_LIKE"), version_id: field("VERSION_ID") }
    }
}
