//! Finds and reads the settings files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

use super::file::SettingsFile;
use super::{Flags, SettingsError};
use crate::catalog::parts_match;
use crate::engine::Checker;
use crate::model::{FailOn, RuleFile, Settings};
use crate::report::Format;

const PROJECT_FILE: &str = "planlint.toml";
const SYSTEM_FILE: &str = "/etc/planlint/config.toml";
const MAX_FILES: usize = 64;
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The operator chose the directory, so a file found in it is trusted.
    Linting,
    /// The checked party may have written a file found in the working tree, so that can only tighten.
    Guarding,
}

/// One settings file in force.
#[derive(Debug)]
pub struct Layer {
    /// Absolute.
    pub path: PathBuf,
    pub text: String,
    pub file: SettingsFile,
    /// It was merely found in the working tree of a guard.
    pub tighten_only: bool,
    /// The keys that had no effect because of that.
    pub ignored: Vec<&'static str>,
}

/// The flags and every settings file, merged.
#[derive(Debug, Default)]
pub struct Configuration {
    pub settings: Settings,
    /// Absolute.
    pub audit_log: Option<PathBuf>,
    /// Nothing is stopped or changed. Only a guard observes.
    pub observes: bool,
    pub format: Format,
    pub fail_on: FailOn,
    pub proxy: super::ProxySettings,
    /// Never set in a guard.
    pub baseline: Option<PathBuf>,
    /// The files in force, from the lowest precedence to the highest.
    pub layers: Vec<Layer>,
    /// Where the search for `planlint.toml` began.
    pub directory: PathBuf,
}

impl Configuration {
    /// Looks for `planlint.toml` from `directory` upward. Paths in `flags` are from the process's own directory.
    pub fn load(flags: &Flags, directory: &Path, mode: Mode) -> Result<Self, SettingsError> {
        Self::load_also(flags, directory, None, mode)
    }

    /// Whether a guard that runs a command in `directory` would find a `planlint.toml` there that is not in force.
    pub fn misses_file_of(&self, directory: &Path) -> bool {
        project_files(directory).any(|path| self.layers.iter().all(|layer| layer.path != path))
    }

    /// Also looks from `other`, where a command runs that belongs to the work in `directory`.
    pub fn load_also(flags: &Flags, directory: &Path, other: Option<&Path>, mode: Mode) -> Result<Self, SettingsError> {
        let directory = absolute(directory)?;
        let standing: Vec<_> = [Some(PathBuf::from(SYSTEM_FILE)), user_file()].into_iter().flatten().collect();
        let mut layers = Vec::new();
        for path in standing.iter().filter(|path| is_present(path)) {
            Layer::add(&mut layers, path.clone(), false, &mut Vec::new())?;
        }
        if let Some(path) = &flags.config {
            Layer::add(&mut layers, absolute(path)?, false, &mut Vec::new())?;
        } else {
            // A guard reads them all, or an empty file in a subfolder would hide a strict one above it.
            let (tighten_only, wanted) = if mode == Mode::Guarding { (true, usize::MAX) } else { (false, 1) };
            let found = other.into_iter().flat_map(project_files).chain(project_files(&directory).take(wanted));
            for path in found.collect::<Vec<_>>().into_iter().rev() {
                Layer::add(&mut layers, path, tighten_only, &mut Vec::new())?;
            }
        }

        let mut configuration = Self { directory, ..Self::default() };
        configuration.settings.guarding = mode == Mode::Guarding;
        // Also when they do not exist yet: creating one would change the next check.
        configuration.settings.own_paths.extend(standing.iter().map(|path| path.display().to_string()));
        for layer in &mut layers {
            configuration.add_layer(layer)?;
        }
        configuration.layers = layers;
        configuration.add_flags(flags)?;
        configuration.finish_gate(flags)?;
        Ok(configuration)
    }

    /// Loads the rule files, and fails if a setting names a rule that does not exist.
    pub fn checker(&self) -> Result<Checker, SettingsError> {
        let checker = Checker::load(self.settings.clone())?;
        for layer in &self.layers {
            let is_unknown = |id: &str| match id.contains('*') {
                true => !checker.catalog().rule_ids().any(|known| parts_match(id.split('*'), known)),
                false => checker.catalog().rule(id).is_none(),
            };
            if let Some(id) = layer.file.rule_ids().find(|id| is_unknown(id.get_ref())) {
                let message = format!("there is no rule `{}`; `planlint rules` lists them", id.get_ref());
                return Err(SettingsError::at(&layer.path, &layer.text, id.span(), message));
            }
        }
        self.check_set_names(&checker)?;
        Ok(checker)
    }

    /// A misspelt set of targets would leave its rule silent.
    fn check_set_names(&self, checker: &Checker) -> Result<(), SettingsError> {
        let settings = &self.settings;
        let of_rules = checker.catalog().users_rules().iter().flat_map(|(rule, _)| &rule.when);
        let mut names = of_rules.chain(settings.exceptions.iter().flat_map(|it| &it.when)).flat_map(|it| &it.sets);
        let Some(name) = names.find(|name| settings.gate.sets.iter().all(|set| set.name != **name)) else {
            return Ok(());
        };
        let message = format!("there is no table `[targets.{name}]`");
        let files = self
            .layers
            .iter()
            .map(|it| (&it.path, &it.text))
            .chain(settings.rule_files.iter().map(|it| (&it.path, &it.text)));
        let quoted = files.flat_map(|file| ['"', '\''].map(|mark| (file, format!("{mark}{name}{mark}"))));
        let mut placed = quoted
            .filter_map(|((path, text), word)| Some((path, text, text.rfind(&word)?..text.rfind(&word)? + word.len())));
        Err(match placed.next() {
            Some((path, text, range)) => SettingsError::at(path, text, range, message),
            None => SettingsError::of_file(Path::new(PROJECT_FILE), message),
        })
    }

    /// Changes with any built-in or loaded rule, settings file or option that bears on a verdict.
    pub fn version(&self, checker: &Checker) -> String {
        let Settings { policy, fixes, shell, require_contract, gate, .. } = &self.settings;
        let mut hasher = Sha256::new();
        hasher.update(format!(
            "{policy:?} {fixes:?} {shell:?} {require_contract} {:?}",
            (gate.minimum_policy, &gate.role, gate.grant, self.fail_on)
        ));
        for layer in &self.layers {
            hasher.update(format!("{} {} {}", layer.tighten_only, layer.text.len(), layer.text));
        }
        let digest = faster_hex::hex_string(&hasher.finalize()[..8]);
        format!("{}.{digest}", checker.catalog().version())
    }

    /// Whether the operator's own settings say to observe, whatever is wrong with a file in the working tree.
    pub fn is_observing(flags: &Flags) -> bool {
        Self::load(flags, Path::new("/"), Mode::Guarding).map_or(flags.observe == Some(true), |it| it.observes)
    }

    /// Marks a file or folder of planlint's own, which no checked step may change.
    pub fn add_own_path(&mut self, path: &Path) {
        // Where a guard knows nothing of the machine, a plan is taken to start in this directory and this home.
        let below = |folder: &Path| path.strip_prefix(folder).ok().filter(|_| self.settings.guarding);
        let from_here =
            below(&self.directory).filter(|rest| !rest.as_os_str().is_empty()).map(|rest| Path::new(".").join(rest));
        let from_home = std::env::home_dir().and_then(|home| Some(Path::new("~").join(below(&home)?)));
        for spelling in [Some(path.to_owned()), fs::canonicalize(path).ok(), from_here, from_home].into_iter().flatten()
        {
            let spelling = spelling.display().to_string();
            if !self.settings.own_paths.contains(&spelling) {
                self.settings.own_paths.push(spelling);
            }
        }
    }

    /// Adds a rule file, or every `*.toml` of a folder.
    pub(super) fn add_rules(&mut self, path: PathBuf, tighten_only: bool) -> Result<(), SettingsError> {
        let paths = if path.is_dir() {
            self.add_own_path(&path);
            rule_files_in(&path)?
        } else {
            vec![path]
        };
        for path in paths {
            self.add_own_path(&path);
            if let Some(loaded) = self.settings.rule_files.iter_mut().find(|loaded| loaded.path == path) {
                loaded.tighten_only &= tighten_only;
            } else {
                let text = read_text(&path, tighten_only)?;
                self.settings.rule_files.push(RuleFile { path, text, inside_settings: false, tighten_only });
            }
        }
        Ok(())
    }
}

impl Layer {
    /// Adds the file after those that it extends, which are trusted as far as it is. `chain` extends it in turn.
    fn add(
        layers: &mut Vec<Self>,
        path: PathBuf,
        tighten_only: bool,
        chain: &mut Vec<PathBuf>,
    ) -> Result<(), SettingsError> {
        if layers.iter().any(|layer| layer.path == path) {
            return Ok(());
        }
        let layer = Self::read(path, tighten_only)?;
        chain.push(layer.path.clone());
        for (list, written) in
            layer.file.extends.iter().flat_map(|list| list.get_ref().0.iter().map(move |it| (list, it)))
        {
            let base = layer.resolve(written);
            let mistake = match &base {
                _ if chain.contains(&base) => "leads back to this file, and `extends` cannot form a circle".to_owned(),
                _ if chain.len() + layers.len() > MAX_FILES => {
                    format!("is past the limit of {MAX_FILES} settings files")
                }
                _ if !is_present(&base) => "does not exist".to_owned(),
                _ => {
                    Self::add(layers, base, tighten_only, chain)?;
                    continue;
                }
            };
            return Err(SettingsError::at(
                &layer.path,
                &layer.text,
                list.span(),
                format_args!("{} {mistake}", base.display()),
            ));
        }
        chain.pop();
        layers.push(layer);
        Ok(())
    }

    fn read(path: PathBuf, tighten_only: bool) -> Result<Self, SettingsError> {
        let text = read_text(&path, tighten_only)?;
        let file = SettingsFile::parse(&path, &text)?;
        Ok(Self { path, text, file, tighten_only, ignored: Vec::new() })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// A path that the file gives: absolute, from `~`, or from the file's folder.
    pub fn resolve(&self, written: &str) -> PathBuf {
        let from_home = written.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        without_dots(&from_home.unwrap_or_else(|| self.folder().join(written)))
    }
}

fn project_files(directory: &Path) -> impl Iterator<Item = PathBuf> {
    directory.ancestors().map(|folder| folder.join(PROJECT_FILE)).filter(|path| is_present(path))
}

fn user_file() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".config")))?;
    folder.is_absolute().then(|| folder.join("planlint/config.toml"))
}

/// A dangling link counts, so that it is reported.
fn is_present(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(super) fn absolute(path: &Path) -> Result<PathBuf, SettingsError> {
    std::path::absolute(path).map(|path| without_dots(&path)).map_err(|error| SettingsError::of_file(path, error))
}

/// Removes each `..`, except after a symbolic link, where that would name another file.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir && plain.file_name().is_some() && !plain.is_symlink() {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

fn rule_files_in(folder: &Path) -> Result<Vec<PathBuf>, SettingsError> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.map_err(|error| SettingsError::of_file(folder, error))?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    if paths.is_empty() {
        return Err(SettingsError::of_file(folder, "the folder holds no `.toml` rule file"));
    }
    paths.sort();
    Ok(paths)
}

fn read_text(path: &Path, tighten_only: bool) -> Result<String, SettingsError> {
    let read = || {
        // A pipe planted in the working tree would stall the guard.
        if tighten_only && !fs::metadata(path)?.is_file() {
            return Err(std::io::Error::new(ErrorKind::InvalidInput, "not a regular file"));
        }
        crate::machine::files::read_at_most(fs::File::open(path)?, MAX_FILE_BYTES)
    };
    let bytes = read().map_err(|error| SettingsError::of_file(path, format_args!("cannot read it: {error}")))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(SettingsError::of_file(path, "it is not valid UTF-8")),
    }
}
