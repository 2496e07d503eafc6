//! What each source of settings may change.

use std::path::Path;
use std::time::SystemTime;

use super::file::{ExceptionEntry, Levels, Override};
use super::load::absolute;
use super::{Approver, Configuration, Flags, Layer, SettingsError};
use crate::model::{Exception, Level, RuleFile, Settings};

/// Copies the keys that flags, files and per-path overrides have in common.
macro_rules! set_shared_keys {
    ($settings:expr, $source:expr) => {{
        let (settings, source) = ($settings, $source);
        settings.executor = source.executor.or(settings.executor);
        settings.shell = source.shell.unwrap_or(settings.shell);
        settings.policy = source.policy.unwrap_or(settings.policy);
        settings.target = source.target.clone().or(settings.target.take());
        settings.fixes = source.fixes.unwrap_or(settings.fixes);
        settings.input_format = source.input_format.or(settings.input_format);
        settings.build_files = source.build_files.or(settings.build_files);
        settings.require_contract = source.require_contract.unwrap_or(settings.require_contract);
    }};
}

impl Settings {
    pub(super) fn apply_flags(&mut self, flags: &Flags) {
        set_shared_keys!(&mut *self, flags);
        self.gate.minimum_policy = self.gate.minimum_policy.max(flags.policy.unwrap_or_default());
    }

    pub(super) fn apply_override(&mut self, entry: &Override) {
        self.set_levels(&entry.levels);
        set_shared_keys!(self, entry);
    }

    /// Replaces what an earlier source said under the same id or pattern.
    fn set_levels(&mut self, levels: &Levels) {
        self.levels.retain(|(id, _)| !levels.contains_key(id.as_str()));
        self.levels.extend(pairs(levels));
    }
}

impl Configuration {
    pub(super) fn add_flags(&mut self, flags: &Flags) -> Result<(), SettingsError> {
        self.settings.apply_flags(flags);
        self.format = flags.format.unwrap_or(self.format);
        self.fail_on = flags.fail_on.unwrap_or(self.fail_on);
        for path in &flags.rules {
            self.add_rules(absolute(path)?, false)?;
        }
        if let Some(path) = flags.target.as_ref().and_then(|target| target.file.as_ref()) {
            self.add_own_path(path);
        }
        if let Some(path) = &flags.audit_log {
            self.audit_log = Some(absolute(path)?);
        }
        if let Some(path) = self.audit_log.clone() {
            self.add_own_path(&path);
        }
        Ok(())
    }

    pub(super) fn add_layer(&mut self, layer: &mut Layer) -> Result<(), SettingsError> {
        self.add_own_path(&layer.path);
        for written in &layer.file.rules.0 {
            self.add_rules(layer.resolve(written), layer.tighten_only)?;
        }
        if layer.file.program.is_some() || layer.file.rule.is_some() {
            let (path, text, tighten_only) = (layer.path.clone(), layer.text.clone(), layer.tighten_only);
            self.settings.rule_files.push(RuleFile { path, text, inside_settings: true, tighten_only });
        }
        for glob in &layer.file.protected_paths.0 {
            self.settings.protected_paths.extend(path_globs(glob, layer, &self.directory));
        }
        self.add_target_sets(layer);
        if layer.tighten_only {
            layer.ignored = self.loosening_keys(layer);
            layer.ignored.extend(self.proxy.tighten(&layer.file.proxy));
            self.tighten(layer);
        } else {
            self.proxy.trust(layer);
            self.trust(layer);
            for file in self.proxy.approver.iter().flat_map(Approver::files).collect::<Vec<_>>() {
                self.add_own_path(&file);
            }
        }
        Ok(())
    }

    fn trust(&mut self, layer: &Layer) {
        let (settings, file) = (&mut self.settings, &layer.file);
        set_shared_keys!(&mut *settings, file);
        settings.set_levels(&file.levels);
        settings.one_call_per_turn = file.one_call_per_turn.unwrap_or(settings.one_call_per_turn);
        settings.shell_tools.extend_from_slice(&file.shell_tools.0);
        settings.tools.extend(file.tools.iter().map(|tool| tool.get_ref().clone()));
        settings
            .scratch_paths
            .extend(file.scratch_paths.0.iter().flat_map(|glob| path_globs(glob, layer, &self.directory)));
        settings.exceptions.extend(file.exceptions.iter().map(|entry| exception(entry.get_ref())));
        self.format = file.format.unwrap_or(self.format);
        self.fail_on = file.fail_on.unwrap_or(self.fail_on);
        if let Some(written) = &file.audit_log {
            self.audit_log = Some(layer.resolve(written));
        }
        if let Some(written) = file.baseline.as_ref().filter(|_| !settings.guarding) {
            self.baseline = Some(layer.resolve(written));
        }
    }

    /// Takes only what makes a check stricter. A key that is not named here has no effect.
    fn tighten(&mut self, layer: &Layer) {
        let (settings, file) = (&mut self.settings, &layer.file);
        settings.policy = file.policy.map_or(settings.policy, |policy| policy.max(settings.policy));
        settings.gate.minimum_policy = settings.gate.minimum_policy.max(file.policy.unwrap_or_default());
        // An error that is not repaired is denied, so fewer fixes is stricter.
        settings.fixes = file.fixes.map_or(settings.fixes, |fixes| fixes.min(settings.fixes));
        settings.require_contract |= file.require_contract == Some(true);
        settings.one_call_per_turn |= file.one_call_per_turn == Some(true);
        settings.minimum_levels.extend(pairs(&file.levels));
        self.fail_on = file.fail_on.map_or(self.fail_on, |fail_on| fail_on.max(self.fail_on));
    }

    /// The keys that `tighten` passes over, so that the operator can be told.
    fn loosening_keys(&self, layer: &Layer) -> Vec<&'static str> {
        let (settings, file) = (&self.settings, &layer.file);
        let keys = [
            ("executor", file.executor.is_some()),
            ("shell", file.shell.is_some()),
            ("policy", file.policy.is_some_and(|policy| policy < settings.policy)),
            ("target", file.target.is_some()),
            ("fixes", file.fixes.is_some_and(|fixes| fixes > settings.fixes)),
            ("audit-log", file.audit_log.is_some()),
            ("input-format", file.input_format.is_some()),
            ("format", file.format.is_some()),
            ("fail-on", file.fail_on.is_some_and(|fail_on| fail_on < self.fail_on)),
            ("require-contract", file.require_contract == Some(false) && settings.require_contract),
            ("one-call-per-turn", file.one_call_per_turn == Some(false) && settings.one_call_per_turn),
            ("shell-tools", !file.shell_tools.0.is_empty()),
            ("tool", !file.tools.is_empty()),
            ("scratch-paths", !file.scratch_paths.0.is_empty()),
            ("levels that lower a rule", file.levels.values().any(|level| *level < Level::Approval)),
            ("exception", !file.exceptions.is_empty()),
            ("program", file.program.is_some()),
            ("observe", file.observe.is_some()),
            ("grant", file.grant.is_some()),
            ("timezone", file.timezone.is_some()),
            ("role", file.role.is_some()),
            ("roles", !file.roles.is_empty()),
        ];
        keys.into_iter().filter_map(|(key, ignored)| ignored.then_some(key)).collect()
    }
}

pub(super) fn pairs(levels: &Levels) -> impl Iterator<Item = (String, Level)> {
    levels.iter().map(|(id, level)| (id.get_ref().clone(), *level))
}

/// A relative glob is from its file. A plan's own directory is often unknown, so the glob is also given as
/// seen from `directory`, where the plan is taken to start.
fn path_globs(glob: &str, layer: &Layer, directory: &Path) -> Vec<String> {
    if glob.starts_with(['/', '~']) || glob.starts_with("**") {
        return vec![glob.to_owned()];
    }
    let whole = layer.resolve(glob);
    let relative = crate::machine::files::relative_to(directory, &whole);
    vec![whole.display().to_string(), relative.display().to_string()]
}

/// It holds through the whole of its last day, in UTC.
fn exception(entry: &ExceptionEntry) -> Exception {
    let is_past = |day: &String| {
        let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        now.split('T').next().is_some_and(|today| day.as_str() < today)
    };
    Exception {
        rule: entry.rule.as_ref().map(|id| id.get_ref().clone()),
        command: entry.command.clone(),
        when: entry.when.0.clone(),
        reason: entry.reason.clone(),
        expired: entry.expires.as_ref().map(|date| date.0.clone()).filter(is_past),
    }
}
