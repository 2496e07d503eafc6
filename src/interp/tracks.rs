//! A doc's steps are no single line: an alternative or another host goes on from the state at an earlier step.

use rustc_hash::{FxHashMap, FxHashSet};

use super::interpreter::Interpreter;
use super::state::shell::Shell;
use super::state::world::World;

pub struct Tracks<'a> {
    origins: &'a [Option<usize>],
    current: usize,
    /// The tracks that some track other than the next goes on from.
    forks: FxHashSet<usize>,
    saved: FxHashMap<usize, (Shell, World)>,
}

impl<'a> Tracks<'a> {
    pub fn new(origins: &'a [Option<usize>]) -> Self {
        let forks = origins.iter().enumerate().filter_map(|(track, origin)| origin.filter(|from| from + 1 != track));
        Self { origins, current: 0, forks: forks.collect(), saved: FxHashMap::default() }
    }

    /// Gives `interp` the state that `track` starts with. It passes each track between, whose steps a fix dropped.
    pub fn advance(&mut self, track: usize, interp: &mut Interpreter<'_, '_>) {
        for left in self.current..track {
            if self.forks.contains(&left) {
                self.saved.insert(left, (interp.shell.clone(), interp.world.clone()));
            }
            let origin = self.origins.get(left + 1).copied().flatten();
            if origin != Some(left) {
                let saved = origin.and_then(|origin| self.saved.get(&origin)).cloned();
                (interp.shell, interp.world) =
                    saved.unwrap_or_else(|| (Shell::new(interp.start.clone()), World::default()));
            }
        }
        self.current = self.current.max(track);
    }
}
