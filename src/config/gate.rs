//! The tables of a settings file that make a gate: `[targets.NAME]`, `[roles.NAME]`, `when` and `[[test]]`.

use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};

use super::file::{Levels, Strings};
use super::{Configuration, Flags, Layer, SettingsError};
use crate::model::{Clock, Condition, Dimension, Hours, Moment, Policy, TargetSet, glob_matches};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TargetsTable {
    host: Strings,
    kube_context: Strings,
    kube_namespace: Strings,
    aws_profile: Strings,
    gcp_project: Strings,
    azure_subscription: Strings,
    terraform_workspace: Strings,
    database_host: Strings,
    git_branch: Strings,
    environment: Strings,
    policy: Option<Policy>,
    pub levels: Levels,
    window: HoursList,
    freeze: HoursList,
}

impl TargetsTable {
    pub fn places(&self) -> Vec<(Dimension, Vec<String>)> {
        let places = [
            (Dimension::Host, &self.host),
            (Dimension::KubeContext, &self.kube_context),
            (Dimension::KubeNamespace, &self.kube_namespace),
            (Dimension::AwsProfile, &self.aws_profile),
            (Dimension::GcpProject, &self.gcp_project),
            (Dimension::AzureSubscription, &self.azure_subscription),
            (Dimension::TerraformWorkspace, &self.terraform_workspace),
            (Dimension::DatabaseHost, &self.database_host),
            (Dimension::GitBranch, &self.git_branch),
            (Dimension::Environment, &self.environment),
        ];
        places.into_iter().filter(|(_, globs)| !globs.0.is_empty()).map(|(it, globs)| (it, globs.0.clone())).collect()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RoleTable {
    /// Globs of the accounts that have the role unasked.
    users: Strings,
    policy: Option<Policy>,
    allow_programs: Option<Strings>,
}

/// Commands, and the verdict that the settings must give each.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TestTable {
    pub at: Option<LocalTime>,
    pub role: Option<String>,
    pub allow: Vec<Strings>,
    pub ask: Vec<Strings>,
    pub deny: Vec<Strings>,
}

#[derive(Debug, Default)]
struct HoursList(Vec<Hours>);

impl<'de> Deserialize<'de> for HoursList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = Strings::deserialize(deserializer)?.0;
        texts.iter().map(|text| Hours::parse(text)).collect::<Result<_, _>>().map(Self).map_err(de::Error::custom)
    }
}

/// One table, or a list of them.
#[derive(Debug, Default)]
pub struct When(pub Vec<Condition>);

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        fn items(value: &toml::Value) -> &[toml::Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        let condition = |value: &toml::Value| {
            let table = value.as_table().filter(|table| !table.is_empty());
            let mut condition = Condition::default();
            for (key, value) in table.ok_or("expected a table such as { effect = \"restart\" }")? {
                let texts: Option<_> = items(value).iter().map(|item| item.as_str().map(str::to_owned)).collect();
                condition.add(key, texts.ok_or_else(|| format!("`{key}` takes a string or a list of strings"))?)?;
            }
            Ok::<_, String>(condition)
        };
        let value = toml::Value::deserialize(deserializer)?;
        items(&value).iter().map(condition).collect::<Result<_, _>>().map(Self).map_err(de::Error::custom)
    }
}

#[derive(Debug)]
pub struct Zone(pub TimeZone);

impl<'de> Deserialize<'de> for Zone {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let unknown =
            |_| de::Error::custom(format!("this machine knows no time zone `{name}`; one is `Europe/Berlin`"));
        TimeZone::get(&name).map(Self).map_err(unknown)
    }
}

/// A time on the team's own clock, quoted or not.
#[derive(Debug)]
pub struct LocalTime(pub Moment);

impl<'de> Deserialize<'de> for LocalTime {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::Datetime(time) => time.to_string(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let time = text.parse().map_err(|_| de::Error::custom("expected a time such as \"2030-01-11 09:30\""))?;
        Ok(Self(moment(time)))
    }
}

fn moment(time: jiff::civil::DateTime) -> Moment {
    Moment {
        date: (time.year().unsigned_abs(), time.month().unsigned_abs(), time.day().unsigned_abs()),
        weekday: time.weekday().to_monday_zero_offset().unsigned_abs(),
        minute: u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs()),
    }
}

impl Configuration {
    /// The team's clock, at the times that `now` gives.
    pub fn clock(&self, now: impl Fn() -> Timestamp + Send + Sync + std::panic::RefUnwindSafe + 'static) -> Clock {
        let trusted = self.layers.iter().rev().filter(|layer| !layer.tighten_only);
        let zone = trusted.filter_map(|layer| layer.file.timezone.as_ref()).next();
        let zone = zone.map_or(TimeZone::UTC, |zone| zone.0.clone());
        Clock(Arc::new(move || moment(zone.to_datetime(now()))))
    }

    pub(super) fn add_target_sets(&mut self, layer: &Layer) {
        let sets = &mut self.settings.gate.sets;
        for (name, table) in &layer.file.targets {
            let table = table.get_ref();
            sets.retain(|set| layer.tighten_only || set.name != *name);
            sets.push(TargetSet {
                name: name.clone(),
                places: table.places(),
                policy: table.policy,
                levels: super::merge::pairs(&table.levels).collect(),
                windows: table.window.0.clone(),
                freezes: table.freeze.0.clone(),
                tighten_only: layer.tighten_only,
            });
        }
    }

    /// Settles what depends on all sources together.
    pub(super) fn finish_gate(&mut self, flags: &Flags) -> Result<(), SettingsError> {
        let trusted = || self.layers.iter().rev().filter(|layer| !layer.tighten_only);
        let files = || trusted().map(|layer| &layer.file);
        let observes = flags.observe.or_else(|| files().find_map(|file| file.observe)).unwrap_or(false);
        // A checked command is not the operator.
        let is_own_flag = flags.observe.is_some() && crate::machine::lineage::is_inside_checked_command();
        self.observes = observes && self.settings.guarding && !is_own_flag;
        let clock = (!self.layers.is_empty() || !flags.rules.is_empty()).then(|| self.clock(Timestamp::now));
        let (settings, roles) = (&mut self.settings, || files().flat_map(|file| &file.roles));
        let gate = &mut settings.gate;
        gate.clock = clock;
        gate.grant = flags.grant.or_else(|| files().find_map(|file| file.grant));
        gate.grant.take_if(|grant| *grant == crate::model::Grant::None || observes);
        gate.needs_targets = self.observes
            || self.audit_log.is_some()
            || !gate.sets.is_empty()
            || !settings.rule_files.is_empty()
            || settings.exceptions.iter().any(|exception| !exception.when.is_empty());

        // Trusted lists add up. Each other one can only take programs away.
        let listed = files().filter_map(|file| file.allow_programs.as_ref()).map(|list| list.0.clone());
        gate.allow_lists.extend(listed.reduce(|all, more| [all, more].concat()));
        let found = self.layers.iter().filter(|layer| layer.tighten_only);
        gate.allow_lists.extend(found.filter_map(|layer| Some(layer.file.allow_programs.as_ref()?.0.clone())));

        let user = std::cell::LazyCell::new(crate::machine::account::user);
        let is_users = |(_, role): &(&String, &RoleTable)| role.users.0.iter().any(|glob| glob_matches(glob, &user));
        let named = flags.role.clone().or_else(|| files().find_map(|file| file.role.clone()));
        gate.role = named.or_else(|| roles().find(is_users).map(|(name, _)| name.clone()));
        let Some(name) = &gate.role else { return Ok(()) };
        let Some((_, role)) = roles().find(|(known, _)| *known == name) else {
            let place = trusted().next().map_or("--role".as_ref(), |layer| layer.path.as_path());
            return Err(SettingsError::of_file(
                place,
                format_args!("no trusted settings have a table `[roles.{name}]`"),
            ));
        };
        gate.allow_lists.extend(role.allow_programs.as_ref().map(|list| list.0.clone()));
        gate.minimum_policy = gate.minimum_policy.max(role.policy.unwrap_or_default());
        settings.policy = settings.policy.max(gate.minimum_policy);
        Ok(())
    }
}
