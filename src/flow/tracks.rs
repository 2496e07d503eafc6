//! A doc's steps are no single line: an alternative or another host goes on from the state at an earlier step.

use rustc_hash::{FxHashMap, FxHashSet};

use super::shell::Shell;
use super::walker::Walker;
use super::world::World;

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

    /// Gives `walker` the state that `track` starts with. It passes each track between, whose steps a fix dropped.
    pub fn advance(&mut self, track: usize, walker: &mut Walker<'_, '_>) {
        for left in self.current..track {
            if self.forks.contains(&left) {
                self.saved.insert(left, (walker.shell.clone(), walker.world.clone()));
            }
            let origin = self.origins.get(left + 1).copied().flatten();
            if origin != Some(left) {
                let saved = origin.and_then(|origin| self.saved.get(&origin)).cloned();
                (walker.shell, walker.world) =
                    saved.unwrap_or_else(|| (Shell::new(walker.start.clone()), World::default()));
            }
        }
        self.current = self.current.max(track);
    }
}
