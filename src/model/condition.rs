//! The `when` of a rule or an exception: what a call does, to what, where and at what time.

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::Effect;
use super::hours::Hours;

/// One part of where a call lands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    Host,
    KubeContext,
    KubeNamespace,
    AwsProfile,
    GcpProject,
    AzureSubscription,
    TerraformWorkspace,
    DatabaseHost,
    GitBranch,
    /// Of an in-house tool.
    Environment,
}

const DIMENSIONS: [&str; 10] = [
    "host",
    "kube-context",
    "kube-namespace",
    "aws-profile",
    "gcp-project",
    "azure-subscription",
    "terraform-workspace",
    "database-host",
    "git-branch",
    "environment",
];

impl Dimension {
    /// `others` are the further keys that might have been meant.
    pub fn named(key: &str, others: &str) -> Result<Self, String> {
        Self::deserialize(StrDeserializer::<Error>::new(&key.replace('_', "-")))
            .map_err(|_| format!("unknown key `{key}`, expected one of {others}{}", DIMENSIONS.join(", ")))
    }

    pub fn name(self) -> &'static str {
        DIMENSIONS[self as usize]
    }

    pub fn is_host(self) -> bool {
        matches!(self, Self::Host | Self::DatabaseHost)
    }
}

/// Every list that is not empty must hold, each by any one of its items. All but effects and hours are globs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Condition {
    pub effects: Vec<Effect>,
    pub things: Vec<String>,
    /// How many copies something is scaled to.
    pub counts: Vec<String>,
    pub programs: Vec<String>,
    /// Names of sets of targets.
    pub sets: Vec<String>,
    pub places: Vec<(Dimension, Vec<String>)>,
    pub during: Vec<Hours>,
}

impl Condition {
    /// Takes one key of the table.
    pub fn add(&mut self, key: &str, values: Vec<String>) -> Result<(), String> {
        if values.is_empty() || values.iter().any(String::is_empty) {
            return Err(format!("`{key}` names nothing"));
        }
        let effect = |name: &String| {
            Effect::deserialize(StrDeserializer::<Error>::new(name))
                .map_err(|error| error.to_string().replacen("variant", "effect", 1))
        };
        match key {
            "effect" => self.effects = values.iter().map(effect).collect::<Result<_, _>>()?,
            "during" => self.during = values.iter().map(|text| Hours::parse(text)).collect::<Result<_, _>>()?,
            "thing" => self.things = values,
            "count" => self.counts = values,
            "program" => self.programs = values,
            "targets" => self.sets = values,
            _ => self.places.push((Dimension::named(key, "effect, thing, count, program, during, targets, ")?, values)),
        }
        Ok(())
    }
}
