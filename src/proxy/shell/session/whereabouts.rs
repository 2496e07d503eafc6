//! Decides in which directory a command of a conversation starts.

use std::path::Path;

use super::course::{Course, courses, located};
use super::place::Place;
use super::{START_IS_GONE, Turn, obstacles, view};
use crate::catalog::Catalog;
use crate::checks::lost_state::excerpt;
use crate::interp::Memory;
use crate::model::value::START;
use crate::model::{Value, has_glob};
use crate::proxy::state::Visit;

impl Turn<'_> {
    /// Sets `place` and `visit`. The course is worked out only where something hangs on it.
    pub(super) fn find_place(&mut self, catalog: &Catalog, text: &str) -> Result<Course, String> {
        // A caller that names another directory than before has chosen for itself.
        let is_in_force = |place: &&Place| self.start.is_none() || place.start.is_none() || place.start == self.start;
        let remembered = self.state.place.as_ref().filter(is_in_force);
        self.place = remembered.and_then(Place::found_again);
        let mut missing = match (remembered, &self.state.loss) {
            _ if self.place.is_some() => None,
            (Some(place), _) if Path::new(&place.path).is_dir() => {
                Some(format!("the directory {} is gone, and a new one has its name", place.path))
            }
            (Some(place), _) => Some(format!("the directory {} is gone", place.path)),
            (None, Some(loss)) if loss.directory => Some(loss.cause.clone()),
            (None, _) => self.start.is_none().then(|| START_IS_GONE.to_owned()),
        };

        let visit = self.session.trail().visit.clone();
        let is_untold = self.state.loss.as_ref().is_some_and(|loss| loss.is_open && !loss.has_stopped);
        let is_doubtful = visit.as_ref().is_some_and(|visit| visit.is_last);
        let mut course = Course::default();
        if self.leaves.moves || self.leaves.is_open || missing.is_some() || is_untold || is_doubtful {
            let captured = view::captured(&self.state, self.place.as_ref());
            let memory = captured.into_memory(&Memory::default(), &Value::assembled(START));
            course = courses(catalog, &memory, &[text]).remove(0);
            if let Some(visit) = visit.as_ref().filter(|_| self.leaves.moves)
                && let Ok([earlier, this]) = <[Course; 2]>::try_from(courses(catalog, &memory, &[&visit.command, text]))
                && earlier.visit.is_none()
                && !this.is_from_base
                && course.first_cd.as_ref().is_none_or(|target| located(target, None).is_none())
            {
                self.place = self.continued(visit);
                missing =
                    self.place.is_none().then(|| format!("where `{}` ended is not known", excerpt(&visit.command)));
                course.visit = course.visit.filter(|_| this.visit.is_some());
            }
        }
        if let Some(cause) = missing {
            let refuge = course.refuge(self.leaves.moves).and_then(|path| Place::at(&path, &path, self.start.clone()));
            if refuge.is_none() {
                self.tell();
                return Err(obstacles::no_directory(&cause, self.start.as_deref()));
            }
            (self.place, course.visit) = (refuge, None);
        }
        if let Some(visit) = visit.filter(|visit| visit.is_last && !self.leaves.moves) {
            self.session.trail().visit.iter_mut().for_each(|visit| visit.is_last = false);
            self.refuse_doubtful_loss(&visit, &course)?;
            if course.uses_directory && self.session.first_warning("step-only-state") {
                self.notice = Some(format!(
                    "the `cd` in `{}` held for that command alone, so this one runs in {}. A `cd` lasts when a command ends on it",
                    excerpt(&visit.command),
                    self.directory().unwrap_or("/")
                ));
            }
        }
        self.visit = course.visit.as_ref().map(|path| located(path, self.directory()));

        Ok(course)
    }

    /// Where the shell would be had `visit` lasted.
    fn continued(&self, visit: &Visit) -> Option<Place> {
        let path = visit.directory.as_deref()?;
        let mut place = Place::at(path, path, self.start.clone())?;
        place.previous = self.directory().map(str::to_owned);
        place.stack.extend(place.previous.clone().filter(|_| visit.command.contains("pushd")));
        place.stack.extend(self.place.iter().flat_map(|place| place.stack.clone()));
        Some(place)
    }

    /// After `cd app && make`, an `rm NAME` may be meant for either folder.
    fn refuse_doubtful_loss(&self, visit: &Visit, course: &Course) -> Result<(), String> {
        let is_in = |path: &str, directory| {
            located(path, directory).is_none_or(|path| has_glob(&path) || Path::new(&path).symlink_metadata().is_ok())
        };
        let (here, there) = (self.directory(), visit.directory.as_deref());
        if course.destroys.iter().any(|path| is_in(path, here) && is_in(path, there)) {
            return Err(format!(
                "the `cd` in `{}` held for that command alone, so this would delete or replace a file in {}. If that is meant, send \
                 it again; if not, put a `cd` in front of it",
                excerpt(&visit.command),
                here.unwrap_or("/")
            ));
        }
        Ok(())
    }
}
