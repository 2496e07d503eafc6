//! Settings that depend on a file's path: excludes and overrides.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;
use toml::Spanned;

use super::file::{Override, Strings};
use super::load::without_dots;
use super::{Configuration, Flags, Layer, SettingsError};
use crate::engine::Checker;

pub struct PerPath<'c> {
    configuration: &'c Configuration,
    flags: &'c Flags,
    excludes: Vec<Patterns<'c>>,
    overrides: Vec<(Patterns<'c>, &'c Override)>,
    plain: Arc<Checker>,
    /// By the indexes of the overrides that apply.
    overridden: Mutex<FxHashMap<Vec<usize>, Arc<Checker>>>,
}

impl<'c> PerPath<'c> {
    pub fn new(configuration: &'c Configuration, flags: &'c Flags) -> Result<Self, SettingsError> {
        let (mut excludes, mut overrides) = (Vec::new(), Vec::new());
        for layer in &configuration.layers {
            if let Some(patterns) = &layer.file.exclude {
                excludes.push(Patterns::compile(patterns, layer)?);
            }
            for entry in &layer.file.overrides {
                overrides.push((Patterns::compile(&entry.paths, layer)?, entry));
            }
        }
        let plain = Arc::new(configuration.checker()?);
        Ok(Self { configuration, flags, excludes, overrides, plain, overridden: Mutex::default() })
    }

    /// For input that has no path.
    pub fn plain(&self) -> &Checker {
        &self.plain
    }

    pub fn is_excluded(&self, path: &Path, is_folder: bool) -> bool {
        self.excludes.iter().any(|patterns| patterns.cover(path, is_folder, &self.configuration.directory))
    }

    pub fn checker(&self, path: &Path) -> Result<Arc<Checker>, SettingsError> {
        let applies = |(_, (patterns, _)): &(usize, &(Patterns<'_>, _))| {
            patterns.cover(path, false, &self.configuration.directory)
        };
        let (indexes, entries): (Vec<_>, Vec<_>) = self.overrides.iter().enumerate().filter(applies).unzip();
        if indexes.is_empty() {
            return Ok(Arc::clone(&self.plain));
        }
        let mut overridden = self.overridden.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(checker) = overridden.get(&indexes) {
            return Ok(Arc::clone(checker));
        }
        let mut settings = self.configuration.settings.clone();
        for (_, entry) in entries {
            settings.apply_override(entry);
        }
        settings.apply_flags(self.flags);
        let checker = Arc::new(Checker::load(settings)?);
        overridden.insert(indexes, Arc::clone(&checker));
        Ok(checker)
    }
}

/// Patterns as in `.gitignore`, from the folder of their settings file.
struct Patterns<'c> {
    folder: &'c Path,
    matcher: Gitignore,
}

impl<'c> Patterns<'c> {
    fn compile(patterns: &Spanned<Strings>, layer: &'c Layer) -> Result<Self, SettingsError> {
        let placed = |error| SettingsError::at(&layer.path, &layer.text, patterns.span(), error);
        let mut builder = GitignoreBuilder::new(".");
        for pattern in &patterns.get_ref().0 {
            let anchored = pattern.strip_prefix("./").map(|rest| format!("/{rest}"));
            builder.add_line(None, anchored.as_ref().unwrap_or(pattern)).map_err(placed)?;
        }
        Ok(Self { folder: layer.folder(), matcher: builder.build().map_err(placed)? })
    }

    /// A file outside the folder is matched from the working directory, or else by its name.
    fn cover(&self, path: &Path, is_folder: bool, directory: &Path) -> bool {
        let path = without_dots(&directory.join(path));
        let relative = [self.folder, directory].into_iter().find_map(|base| path.strip_prefix(base).ok());
        let relative = relative.or_else(|| path.file_name().map(Path::new));
        relative.is_some_and(|relative| self.matcher.matched_path_or_any_parents(relative, is_folder).is_ignore())
    }
}
