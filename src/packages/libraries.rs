//! Library packages that a release renamed or dropped.

use super::names::Judgement;
use super::system::System;
use super::table::{DEBIAN_PACKAGES, LIBRARIES};
use crate::model::Distribution;

impl System<'_> {
    pub(super) fn changed_library(self, name: &str) -> Option<Judgement> {
        let release = match (self.release_of(Distribution::Debian), self.release_of(Distribution::Ubuntu)) {
            (Some(13), _) => "debian-13",
            (_, Some(24)) => "ubuntu-24",
            _ => return None,
        };
        let mut row = LIBRARIES.words(&format!("{release}/{name}")).collect::<Vec<_>>().into_iter();
        match (row.next(), row.next()) {
            (Some("renamed"), Some(new)) => Some(Judgement::Renamed(new)),
            (Some(_), successor) => Some(Judgement::Dropped(successor)),
            (None, _) if release == "debian-13" => dropped_from_debian(name),
            (None, _) => None,
        }
    }
}

/// From the two indexes. Another number means another binary interface, so that successor is only named.
fn dropped_from_debian(name: &str) -> Option<Judgement> {
    if !name.starts_with("lib") || DEBIAN_PACKAGES.get(name) != Some("12") {
        return None;
    }
    let with_wide_time = DEBIAN_PACKAGES.key(&format!("{name}t64"));
    let stem = without_version(name);
    let successor =
        || DEBIAN_PACKAGES.rows_under(stem).find(|(other, only)| *only != "12" && without_version(other) == stem);
    Some(match with_wide_time {
        Some(new) => Judgement::Renamed(new),
        None => Judgement::Dropped(successor().map(|(other, _)| other)),
    })
}

fn without_version(name: &str) -> &str {
    name.trim_end_matches("t64").trim_end_matches(|end: char| end.is_ascii_digit() || end == '.' || end == '-')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Target;

    fn on(target: &str, name: &str) -> Judgement {
        System::of_target(&Target::named(target).unwrap()).judge(name, false)
    }

    #[test]
    fn a_library_is_judged_by_its_release() {
        assert_eq!(on("ubuntu:24.04", "libasound2"), Judgement::Renamed("libasound2t64"));
        assert_eq!(on("ubuntu:22.04", "libasound2"), Judgement::Fine);
        assert_eq!(on("debian:13", "libaio1"), Judgement::Renamed("libaio1t64"));
        assert_eq!(on("debian:13", "libicu72"), Judgement::Dropped(Some("libicu76")));
        assert_eq!(on("debian:12", "libicu72"), Judgement::Fine);
    }

    #[test]
    fn the_rows_for_debian_agree_with_its_index() {
        for (key, row) in LIBRARIES.rows() {
            let Some(name) = key.strip_prefix("debian-13/") else { continue };
            assert!(DEBIAN_PACKAGES.get(name).is_none_or(|only| only == "12"), "{name} is there");
            let successor = row.split_whitespace().nth(1);
            assert!(successor.is_none_or(|it| DEBIAN_PACKAGES.get(it).is_some_and(|only| only != "12")), "{row}");
        }
    }
}
