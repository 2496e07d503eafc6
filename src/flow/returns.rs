//! Steps that go back from a directory. They show that an earlier `cd app && make` was meant to last.

use super::steps::StepText;
use super::{path, value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Return {
    /// `cd ..` or `cd ../other`
    Up,
    /// `cd -`
    Back,
    Pop,
}

/// For each step, how the next step that changes the directory starts, if that is by going back.
pub fn ahead(steps: &[StepText<'_>]) -> Vec<Option<Return>> {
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
            _ => next.filter(|_| !words.any(|word| matches!(word, "cd" | "pushd" | "popd"))),
        };
    }
    found
}

impl Return {
    /// Whether it is the way back for a step that went from `base` to `reached`, with `pushes` times `pushd`.
    pub fn undoes(self, base: &str, reached: &str, pushes: usize) -> bool {
        // After `cd ../lib` or `cd /tmp`, a `cd ../app` is more likely written from the start.
        let is_deep =
            reached.starts_with(['/', value::HOME]) && path::parent(reached).is_some_and(|above| above != "/");
        match self {
            Self::Up => is_deep || path::below(base, reached).is_some_and(|rest| !rest.is_empty()),
            Self::Back => true,
            Self::Pop => pushes > 0,
        }
    }
}
