//! Whether a name that may be partly unknown fits a team's globs.

use crate::model::{glob_matches, has_glob, value};

/// What tightens applies unless it is `No`. What loosens applies only if it is `Sure`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It may, or it does in part.
    Maybe,
    Sure,
}

impl Fit {
    pub fn of(is_so: bool) -> Self {
        if is_so { Self::Sure } else { Self::No }
    }

    /// Of a call with several names. `None` if it has none.
    pub fn of_each(fits: impl Iterator<Item = Self>) -> Option<Self> {
        fits.reduce(|so_far, next| if so_far == next { next } else { Self::Maybe })
    }

    pub fn of_name(name: &str, globs: &[String]) -> Self {
        globs.iter().map(|glob| Self::of_glob(name, glob)).max().unwrap_or(Self::No)
    }

    fn of_glob(name: &str, glob: &str) -> Self {
        if value::is_known(name) && !has_glob(name) {
            return Self::of(glob_matches(glob, name));
        }
        // Only a star can have taken in what is not known.
        if !glob.contains(['?', '[']) && glob_matches(glob, name) {
            return Self::Sure;
        }
        let is_open = |mark: char| value::is_marker(mark) || "*?[]".contains(mark);
        let (start, other_start) = (name.split(is_open).next(), glob.split(is_open).next());
        let (end, other_end) = (name.rsplit(is_open).next(), glob.rsplit(is_open).next());
        let starts = start.zip(other_start).is_some_and(|(a, b)| a.starts_with(b) || b.starts_with(a));
        let ends = end.zip(other_end).is_some_and(|(a, b)| a.ends_with(b) || b.ends_with(a));
        if starts && ends { Self::Maybe } else { Self::No }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_part_fits_whatever_it_could_become() {
        for (name, glob, fit) in [
            ("db-1", "db-*", Fit::Sure),
            ("web-1", "db-*", Fit::No),
            ("db-…", "db-*", Fit::Sure),
            ("db-…", "db-?", Fit::Maybe),
            ("…", "db-*", Fit::Maybe),
            ("*-1", "db-*", Fit::Maybe),
            ("web-…", "db-*", Fit::No),
            ("…-test", "*-live", Fit::No),
        ] {
            assert_eq!(Fit::of_name(&name.replace('…', value::UNKNOWN_TEXT), &[glob.to_owned()]), fit, "{name} {glob}");
        }
    }
}
