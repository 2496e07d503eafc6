//! Steps that show that an earlier `cd app && make` was meant to last, as by going back from it.

use super::steps::StepText;
use super::world::World;
use super::{path, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Return<'a> {
    /// `cd ..` or `cd ../other`
    Up,
    /// `cd -`
    Back,
    Pop,
    /// `source NAME/bin/activate`
    Activation(&'a str),
}

/// For each step, the next such step, unless another change of directory comes first.
pub fn ahead<'a>(steps: &[StepText<'a>]) -> Vec<Option<Return<'a>>> {
    let mut found = vec![None; steps.len()];
    let mut next = None;
    for (slot, StepText { text, step }) in found.iter_mut().zip(steps).rev() {
        *slot = next;
        let mut words = text.split(|character: char| character.is_whitespace() || ";&|(".contains(character));
        let mut opening = words.clone().filter(|word| !word.is_empty());
        next = match (opening.next(), opening.next()) {
            _ if step.fresh || step.cwd.is_some() => None,
            (Some("cd"), Some(target)) if target == ".." || target.starts_with("../") => Some(Return::Up),
            (Some("cd"), Some("-")) => Some(Return::Back),
            (Some("popd"), _) => Some(Return::Pop),
            (Some("source" | "."), Some(file)) if file.ends_with("/bin/activate") && next.is_none() => {
                file.strip_suffix("/bin/activate").map(Return::Activation)
            }
            _ => next.filter(|_| !words.any(|word| matches!(word, "cd" | "pushd" | "popd"))),
        };
    }
    found
}

impl Return<'_> {
    /// Whether it builds on a step that went from `base` to `reached`, with `pushes` times `pushd`.
    pub fn builds_on(self, base: &str, reached: &str, pushes: usize, world: &World) -> bool {
        // After `cd ../lib` or `cd /tmp`, a `cd ../app` is more likely written from the start.
        let is_deep =
            reached.starts_with(['/', value::HOME]) && path::parent(reached).is_some_and(|above| above != "/");
        match self {
            Self::Up => is_deep || path::below(base, reached).is_some_and(|rest| !rest.is_empty()),
            Self::Back => true,
            Self::Pop => pushes > 0,
            Self::Activation(venv) => {
                let is_made_in = |folder| world.venvs.get(&path::resolve(folder, venv)).is_some_and(|it| it.is_made);
                is_made_in(reached) && !is_made_in(base)
            }
        }
    }
}
