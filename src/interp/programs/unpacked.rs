//! Folders into which the plan unpacked a download. The names in the archive are not known, only where they land.

use super::{CLONE, Trait};
use crate::catalog::Role;
use crate::catalog::lists::places;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::model::path;
use crate::model::value::DOWNLOADED;

const UNPACKED: &str = "unpacked";

impl Interpreter<'_, '_> {
    /// `input` is all that call `index` reads.
    pub fn note_unpacked(&mut self, index: usize, input: &str) {
        let Some(call) =
            self.recorder.calls.get(index).filter(|call| call.is(Trait::Unpacks) && input.contains(DOWNLOADED))
        else {
            return;
        };
        let folder = call.captured(&Role::Create).last().map_or(".", |piece| call.text(piece));
        self.world.note_thing(&call.context.machine, UNPACKED, &path::resolve(&call.directory, folder));
    }

    /// Whether `file`, which the plan did not write, is a download's installer, or a part of one that is run as root.
    pub fn runs_unpacked(&self, file: &str, frame: &Frame) -> bool {
        let name = path::file_name(file);
        let is_installer = name.to_ascii_lowercase().contains("install") || name == "setup.sh";
        // What lies at the top of the plan's own directory is more likely the project's than the archive's.
        let is_suspect = is_installer || (frame.context.elevated && path::parent(file) != Some(&*self.start));
        let is = |kind, folder| self.world.owns_thing(&frame.context.machine, kind, folder);
        is_suspect
            && !places::BUILD_SCRIPTS.contains(&name)
            && path::ancestors(file).take_while(|above| !is(CLONE, above)).any(|above| is(UNPACKED, above))
    }
}
