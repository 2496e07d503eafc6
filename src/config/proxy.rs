//! The `[proxy]` table: settings of `run`, `planlint-sh` and the hooks.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use super::Layer;

#[derive(Debug)]
pub struct ProxySettings {
    /// `planlint-sh` hands a login with no command to the real shell, unchecked.
    pub interactive_logins: bool,
    /// `planlint-sh` starts the server end of sftp, scp and rsync.
    pub file_transfers: bool,
    pub step_timeout: Duration,
    /// How long a single-use approval waits for its command.
    pub approval_lifetime: Duration,
    /// How long a conversation is remembered after its last command.
    pub session_lifetime: Duration,
    pub real_shell: Option<PathBuf>,
    pub approver: Option<Approver>,
    pub approver_timeout: Duration,
}

/// A program that is asked for approvals.
#[derive(Debug)]
pub struct Approver {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// That of its settings file, and not one in which the checked party writes.
    pub directory: PathBuf,
}

impl Approver {
    /// The program, and any script that it is given.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.arguments.iter().map(|word| self.directory.join(word)).filter(|path| path.is_file());
        named.chain([self.program.clone()])
    }
}

impl Default for ProxySettings {
    fn default() -> Self {
        Self {
            interactive_logins: false,
            file_transfers: false,
            step_timeout: Duration::from_secs(10 * 60),
            approval_lifetime: Duration::from_secs(10 * 60),
            session_lifetime: Duration::from_secs(8 * 60 * 60),
            real_shell: None,
            approver: None,
            approver_timeout: Duration::from_secs(2 * 60),
        }
    }
}

/// The table as written.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProxyTable {
    interactive_logins: Option<bool>,
    file_transfers: Option<bool>,
    step_timeout: Option<Period>,
    approval_lifetime: Option<Period>,
    session_lifetime: Option<Period>,
    real_shell: Option<String>,
    approver: Option<super::file::Strings>,
    approver_timeout: Option<Period>,
}

impl ProxySettings {
    pub(super) fn trust(&mut self, layer: &Layer) {
        let table = &layer.file.proxy;
        self.interactive_logins = table.interactive_logins.unwrap_or(self.interactive_logins);
        self.file_transfers = table.file_transfers.unwrap_or(self.file_transfers);
        self.step_timeout = table.step_timeout.map_or(self.step_timeout, |period| period.0);
        self.approval_lifetime = table.approval_lifetime.map_or(self.approval_lifetime, |period| period.0);
        self.session_lifetime = table.session_lifetime.map_or(self.session_lifetime, |period| period.0);
        self.real_shell = table.real_shell.as_ref().map(|written| layer.resolve(written)).or(self.real_shell.take());
        self.approver_timeout = table.approver_timeout.map_or(self.approver_timeout, |period| period.0);
        if let Some(words) = &table.approver {
            self.approver = words.0.split_first().map(|(program, arguments)| Approver {
                program: layer.resolve(program),
                arguments: arguments.to_vec(),
                directory: layer.folder().to_owned(),
            });
        }
    }

    /// Takes only what is stricter, and returns the keys that it passed over.
    pub(super) fn tighten(&mut self, table: &ProxyTable) -> impl Iterator<Item = &'static str> + use<> {
        fn lower<T: Ord + Copy>(value: &mut T, wanted: Option<T>) -> bool {
            *value = wanted.map_or(*value, |wanted| wanted.min(*value));
            wanted.is_none_or(|wanted| wanted == *value)
        }
        let length = |period: Option<Period>| period.map(|period| period.0);
        let keys = [
            ("proxy.interactive-logins", lower(&mut self.interactive_logins, table.interactive_logins)),
            ("proxy.file-transfers", lower(&mut self.file_transfers, table.file_transfers)),
            ("proxy.step-timeout", lower(&mut self.step_timeout, length(table.step_timeout))),
            ("proxy.approval-lifetime", lower(&mut self.approval_lifetime, length(table.approval_lifetime))),
            // A shorter memory would forget what an earlier command wrote, and a longer one keeps approvals.
            ("proxy.session-lifetime", table.session_lifetime.is_none()),
            ("proxy.real-shell", table.real_shell.is_none()),
            ("proxy.approver", table.approver.is_none()),
            ("proxy.approver-timeout", table.approver_timeout.is_none()),
        ];
        keys.into_iter().filter_map(|(key, taken)| (!taken).then_some(key))
    }
}

/// A length of time above zero: a number of seconds, or text such as `90s` or `1h 30m`.
#[derive(Clone, Copy, Debug)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let length = seconds.or_else(|| humantime::parse_duration(text).ok()).filter(|length| !length.is_zero());
        length.map(Self).ok_or_else(|| "expected a time above zero, such as 90, \"90s\" or \"10m\"".to_owned())
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => text.parse(),
            other => other.to_string().parse(),
        }
        .map_err(de::Error::custom)
    }
}
