//! The findings that a repository had when it adopted planlint.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::SettingsError;
use crate::engine::Checked;
use crate::machine::files;
use crate::model::{Severity, Verdict};

const VERSION: u32 = 1;
const FINGERPRINT_BYTES: usize = 8;

/// How often each finding of one file occurs, by `rule fingerprint`.
pub type FileBaseline = BTreeMap<String, usize>;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    /// By path from `folder`.
    files: BTreeMap<String, FileBaseline>,
    /// The real path of the folder that holds the baseline.
    #[serde(skip)]
    folder: PathBuf,
}

impl Baseline {
    /// One that is to be written to `path`.
    pub fn empty(path: &Path) -> Result<Self, SettingsError> {
        let real = real_location(path).map_err(|error| SettingsError::of_file(path, error))?;
        Ok(Self { version: VERSION, files: BTreeMap::new(), folder: real.parent().unwrap_or(&real).to_owned() })
    }

    pub fn read(path: &Path) -> Result<Self, SettingsError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let failed =
            |cause: &dyn std::fmt::Display| SettingsError::of_file(path, format!("cannot read the baseline: {cause}"));
        let text = std::fs::File::open(path).map(crate::machine::files::decoding).and_then(io::read_to_string);
        let bytes = text.map_err(|error| failed(&error))?.into_bytes();
        let foreign = |error: serde_json::Error| {
            failed(&format_args!("it is not a file that --write-baseline made (line {})", error.line()))
        };
        if serde_json::from_slice::<Versioned>(&bytes).map_err(foreign)?.version != VERSION {
            return Err(failed(&format_args!("this planlint reads version {VERSION} only")));
        }
        let Self { files, .. } = serde_json::from_slice(&bytes).map_err(|error| failed(&error))?;
        Ok(Self { files, ..Self::empty(path)? })
    }

    pub fn write(&self, path: &Path) -> io::Result<()> {
        files::replace(path, (serde_json::to_string_pretty(self)? + "\n").as_bytes())
    }

    pub fn findings_of(checked: &Checked) -> FileBaseline {
        let mut counts = FileBaseline::new();
        for key in keys(checked) {
            *counts.entry(key).or_default() += 1;
        }
        counts
    }

    pub fn insert(&mut self, file: &Path, findings: FileBaseline) {
        if !findings.is_empty() {
            self.files.insert(self.name_of(file), findings);
        }
    }

    /// Takes the known findings out of the report, and gives the verdict that the others would earn alone.
    /// The report keeps its own, since a baseline does not make a plan safe to run.
    pub fn subtract(&self, file: &Path, checked: &mut Checked) -> Verdict {
        let verdict = checked.report().verdict;
        let Some(mut known) = self.files.get(&self.name_of(file)).cloned() else { return verdict };
        let mut is_new = keys(checked).into_iter().map(|key| match known.get_mut(&key) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        });
        let findings = &mut checked.outcome.report.findings;
        let before = findings.len();
        findings.retain(|_| is_new.next().unwrap_or(true));
        if findings.len() == before || verdict == Verdict::Invalid {
            return verdict;
        }
        let is_maintained = checked.input.as_ref().is_some_and(|input| input.plan.kind.is_maintained());
        let earned = findings.iter().map(|finding| match finding.severity {
            Severity::Error if finding.is_fixed() => Verdict::Rewrite,
            Severity::Error => Verdict::Deny,
            Severity::Approval if !is_maintained => Verdict::Ask,
            Severity::Approval | Severity::Warning => Verdict::Allow,
        });
        earned.max().unwrap_or(Verdict::Allow).min(verdict)
    }

    /// The same however the path is spelled, and from whichever directory.
    fn name_of(&self, file: &Path) -> String {
        let real = real_location(file).unwrap_or_else(|_| file.to_owned());
        files::relative_to(&self.folder, &real).to_string_lossy().into_owned()
    }
}

/// Resolves the folder alone: the file may be a link, or may not exist yet.
fn real_location(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    Ok(path.parent().unwrap_or(&path).canonicalize()?.join(path.file_name().unwrap_or_default()))
}

fn keys(checked: &Checked) -> Vec<String> {
    let pairs = checked.report().findings.iter().zip(fingerprints(checked));
    pairs.map(|(finding, fingerprint)| format!("{} {fingerprint}", finding.rule)).collect()
}

/// For each finding, a hash of its rule and its step's words. Position, spacing and the message's wording
/// do not count, so it survives moved lines and upgrades.
pub(super) fn fingerprints(checked: &Checked) -> Vec<String> {
    let hash_words = |text: &str| {
        text.split_whitespace().fold(Sha256::new(), |hash, word| hash.chain_update(word).chain_update(" "))
    };
    let report = checked.report();
    // A long step may have many findings.
    let mut by_step = FxHashMap::default();
    let hashes = report.findings.iter().map(|finding| {
        let words = match finding.step.and_then(|index| report.steps.get(index)) {
            Some(step) => by_step.entry(step.index).or_insert_with(|| hash_words(&step.command)).clone(),
            None => hash_words(finding.span.of(checked.text())),
        };
        words.chain_update(&finding.rule).finalize()
    });
    hashes.map(|hash| faster_hex::hex_string(&hash[..FINGERPRINT_BYTES])).collect()
}
