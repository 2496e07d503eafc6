//! Whether the later steps show that a `cd app && make` was meant to last, as by going back from it.

use super::state::world::World;
use super::steps::StepText;
use super::trace::call::Machine;
use crate::model::{path, value};

const STEPS_AHEAD: usize = 32;
/// Of each step, so many words are looked at.
const WORDS_READ: usize = 256;

/// A step's change of directory.
pub struct Move<'a> {
    /// Where the executor starts each step.
    pub base: &'a str,
    pub reached: &'a str,
    pub is_pushed: bool,
    /// The step itself is written for one shell, as when it ends on an activation.
    pub seems_lasting: bool,
    pub world: &'a World,
}

fn words(text: &str) -> impl Iterator<Item = &str> + Clone {
    let words = text.split(|character: char| character.is_whitespace() || ";&|(\"'".contains(character));
    words.filter(|word| !word.is_empty()).take(WORDS_READ)
}

impl Move<'_> {
    pub fn lasts(&self, later: &[StepText<'_>]) -> bool {
        let mut lasts = self.seems_lasting;
        let is_same_shell = |later: &&StepText<'_>| !later.step.fresh && later.step.cwd.is_none();
        for later in later.iter().take(STEPS_AHEAD).take_while(is_same_shell) {
            let mut words = words(later.text);
            let mut opening = words.clone();
            match (opening.next(), opening.next()) {
                (Some("cd"), Some(up)) if up == ".." || up.starts_with("../") => return lasts || self.goes_down(),
                (Some("cd"), Some("-")) => return true,
                (Some("popd"), _) => return lasts || self.is_pushed,
                (Some("cd"), Some(folder)) if self.is_written_from_base(&format!("{folder}/")) => return false,
                _ if words.clone().any(|word| self.is_written_from_base(word)) => return false,
                (Some("source" | "."), Some(file)) => lasts |= self.made_environment(file),
                _ if words.any(|word| matches!(word, "cd" | "pushd" | "popd")) => break,
                _ => {}
            }
        }
        lasts
    }

    /// After `cd ../lib` or `cd /tmp`, a `cd ../app` is more likely written from the start.
    fn goes_down(&self) -> bool {
        let is_absolute = self.reached.starts_with(['/', value::HOME]);
        (is_absolute && path::parent(self.reached).is_some_and(|above| above != "/"))
            || path::below(self.base, self.reached).is_some_and(|rest| !rest.is_empty())
    }

    /// Whether the path starts with the folder that was entered, or with one that the plan made beside it.
    fn is_written_from_base(&self, word: &str) -> bool {
        let Some((first, _)) = word.trim_start_matches("./").split_once('/') else { return false };
        let exists_in = |folder| self.world.exists(&Machine::Local, &path::resolve(folder, first));
        let entered = path::below(self.base, self.reached).and_then(|rest| rest.split('/').next());
        !matches!(first, "" | "..") && (entered == Some(first) || exists_in(self.base)) && !exists_in(self.reached)
    }

    fn made_environment(&self, activate: &str) -> bool {
        let Some(venv) = activate.strip_suffix("/bin/activate") else { return false };
        let is_made_in = |folder| self.world.venvs.get(&path::resolve(folder, venv)).is_some_and(|it| it.is_made);
        is_made_in(self.reached) && !is_made_in(self.base)
    }
}
