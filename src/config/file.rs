//! The format of a settings file.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::SettingsError;
use super::gate::{RoleTable, TargetsTable, TestTable, When, Zone};
use crate::model::{BuildFiles, Executor, FailOn, Fixes, Grant, InputFormat, Level, Policy, Shell, Target};
use crate::report::Format;

const VERSION: u32 = 1;

pub type Levels = BTreeMap<Spanned<String>, Level>;

/// One file, as written. Keys may be spelled with `_` or `-`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct SettingsFile {
    version: Option<u32>,
    pub extends: Option<Spanned<Strings>>,
    pub executor: Option<Executor>,
    pub shell: Option<Shell>,
    pub policy: Option<Policy>,
    pub target: Option<Target>,
    pub fixes: Option<Fixes>,
    pub rules: Strings,
    pub audit_log: Option<String>,
    pub input_format: Option<InputFormat>,
    pub build_files: Option<BuildFiles>,
    pub format: Option<Format>,
    pub fail_on: Option<FailOn>,
    pub require_contract: Option<bool>,
    pub one_call_per_turn: Option<bool>,
    pub shell_tools: Strings,
    #[serde(rename = "tool")]
    pub tools: Vec<Spanned<crate::model::ToolMapping>>,
    pub protected_paths: Strings,
    pub scratch_paths: Strings,
    pub exclude: Option<Spanned<Strings>>,
    pub baseline: Option<String>,
    pub levels: Levels,
    pub observe: Option<bool>,
    pub grant: Option<Grant>,
    pub timezone: Option<Zone>,
    pub allow_programs: Option<Strings>,
    pub role: Option<String>,
    pub roles: BTreeMap<String, RoleTable>,
    pub targets: BTreeMap<String, Spanned<TargetsTable>>,
    #[serde(rename = "test")]
    pub tests: Vec<TestTable>,
    pub proxy: super::proxy::ProxyTable,
    pub replay: crate::replay::Gates,
    #[serde(rename = "exception")]
    pub exceptions: Vec<Spanned<ExceptionEntry>>,
    #[serde(rename = "override")]
    pub overrides: Vec<Override>,
    /// Read by the catalogue, as is `rule`.
    pub program: Option<IgnoredAny>,
    pub rule: Option<IgnoredAny>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExceptionEntry {
    pub rule: Option<Spanned<String>>,
    pub command: Option<String>,
    #[serde(default)]
    pub when: When,
    pub reason: String,
    pub expires: Option<Date>,
}

/// Settings for the files that match `paths`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Override {
    pub paths: Spanned<Strings>,
    pub executor: Option<Executor>,
    pub shell: Option<Shell>,
    pub policy: Option<Policy>,
    pub target: Option<Target>,
    pub fixes: Option<Fixes>,
    pub input_format: Option<InputFormat>,
    pub build_files: Option<BuildFiles>,
    pub require_contract: Option<bool>,
    #[serde(default)]
    pub levels: Levels,
}

type Mistake = (Range<usize>, String);

impl SettingsFile {
    pub fn parse(path: &Path, text: &str) -> Result<Self, SettingsError> {
        Self::read(text).map_err(|(range, message)| SettingsError::at(path, text, range, message))
    }

    fn read(text: &str) -> Result<Self, Mistake> {
        let placed = |error: toml::de::Error| (error.span().unwrap_or_default(), with_guess(error.message()));
        let mut document = DeTable::parse(text).map_err(placed)?;
        // First, because a later version's keys would otherwise be reported as unknown.
        if let Some(version) = document.get_ref().get("version")
            && version.get_ref().as_integer().is_none_or(|number| number.as_str().parse() != Ok(VERSION))
        {
            return Err((version.span(), format!("this planlint reads settings of version {VERSION} only")));
        }
        hyphenate_keys(document.get_mut())?;
        for name in ["proxy", "replay"] {
            if let Some(DeValue::Table(table)) = document.get_mut().get_mut(name).map(Spanned::get_mut) {
                hyphenate_keys(table)?;
            }
        }
        if let Some(DeValue::Array(overrides)) = document.get_mut().get_mut("override").map(Spanned::get_mut) {
            for entry in overrides.iter_mut() {
                if let DeValue::Table(table) = entry.get_mut() {
                    hyphenate_keys(table)?;
                }
            }
        }
        for name in ["targets", "roles"] {
            let Some(DeValue::Table(tables)) = document.get_mut().get_mut(name).map(Spanned::get_mut) else { continue };
            for (_, entry) in tables.iter_mut() {
                if let DeValue::Table(table) = entry.get_mut() {
                    hyphenate_keys(table)?;
                }
            }
        }
        let file = Self::deserialize(toml::de::Deserializer::from(document)).map_err(placed)?;
        file.exceptions.iter().try_for_each(check_exception)?;
        if let Some(tool) = file.tools.iter().find(|it| it.get_ref().command.is_some() && it.get_ref().runs.is_some()) {
            return Err((tool.span(), "a tool has `command` or `runs`, not both".to_owned()));
        }
        if let Some((name, table)) = file.targets.iter().find(|(_, table)| table.get_ref().places().is_empty()) {
            let message = format!("`{name}` names no target; give it a key such as `host` or `kube-context`");
            return Err((table.span(), message));
        }
        Ok(file)
    }

    /// Every rule id or pattern that the file names.
    pub fn rule_ids(&self) -> impl Iterator<Item = &Spanned<String>> {
        let overridden = self.overrides.iter().flat_map(|entry| entry.levels.keys());
        let excepted = self.exceptions.iter().filter_map(|entry| entry.get_ref().rule.as_ref());
        let of_sets = self.targets.values().flat_map(|table| table.get_ref().levels.keys());
        self.levels.keys().chain(of_sets).chain(overridden).chain(excepted)
    }
}

/// Shortens serde's list of every known key to the one that was probably meant.
fn with_guess(message: &str) -> String {
    let guess = message.strip_prefix("unknown field ").and_then(|rest| {
        let mut names = rest.split('`').skip(1).step_by(2);
        let written = names.next()?;
        let meant = names.min_by_key(|name| strsim::osa_distance(written, name))?;
        (strsim::osa_distance(written, meant) <= 2).then(|| format!("unknown key `{written}`; did you mean `{meant}`?"))
    });
    guess.unwrap_or_else(|| message.replacen("unknown field", "unknown key", 1))
}

fn hyphenate_keys(table: &mut DeTable<'_>) -> Result<(), Mistake> {
    for (key, value) in std::mem::take(table) {
        let (range, name) = (key.span(), key.get_ref().replace('_', "-"));
        if table.insert(Spanned::new(range.clone(), name.into()), value).is_some() {
            return Err((range, format!("`{}` is set twice, once with `-` and once with `_`", key.get_ref())));
        }
    }
    Ok(())
}

fn check_exception(entry: &Spanned<ExceptionEntry>) -> Result<(), Mistake> {
    let ExceptionEntry { rule, command, reason, when, .. } = entry.get_ref();
    if reason.trim().is_empty() {
        Err((entry.span(), "an exception needs a `reason`".to_owned()))
    } else if rule.is_none() && command.is_none() && when.0.is_empty() {
        Err((entry.span(), "an exception needs a `rule`, a `command` or a `when`".to_owned()))
    } else {
        Ok(())
    }
}

/// A list of strings, or one alone.
#[derive(Debug, Default)]
pub struct Strings(pub Vec<String>);

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Vec<String>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("a string or a list of strings")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(vec![text.to_owned()])
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list))
            }
        }

        let strings = deserializer.deserialize_any(Visitor)?;
        if strings.iter().any(String::is_empty) {
            return Err(de::Error::custom("an empty string names nothing"));
        }
        Ok(Self(strings))
    }
}

/// A day as `YYYY-MM-DD`, quoted or not. Such text sorts by time.
#[derive(Debug)]
pub struct Date(pub String);

impl<'de> Deserialize<'de> for Date {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = match toml::Value::deserialize(deserializer)? {
            toml::Value::Datetime(given) => Some(given),
            toml::Value::String(text) => text.parse().ok(),
            _ => None,
        };
        match given {
            Some(toml::value::Datetime { date: Some(date), time: None, .. }) => Ok(Self(date.to_string())),
            _ => Err(de::Error::custom("expected a date such as 2030-01-31")),
        }
    }
}
