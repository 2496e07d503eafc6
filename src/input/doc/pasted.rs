//! Finds the commands that a pasted character hides, by breaking the markup around them.

use rustc_hash::FxHashMap;

use crate::model::{Finding, Place, Plan, Severity, Span, Step};
use crate::syntax::lookalike::{self, Kind, Lookalike, lookalike};

/// A doc with plain spaces, line ends and bullets.
pub struct Cleaned {
    pub text: String,
    /// For each character that was changed: its offset here, its offset in the doc, and what it was.
    changes: Vec<(usize, usize, Lookalike)>,
}

impl Cleaned {
    /// `None` for a doc that is so already.
    pub fn of(doc: &str) -> Option<Self> {
        let (mut cleaned, mut copied) = (Self { text: String::new(), changes: Vec::new() }, 0);
        for (at, found) in doc.char_indices().filter_map(|(at, character)| Some((at, lookalike(character)?))) {
            let opens_line =
                || matches!(doc[..at].trim_end_matches([' ', '\t', '\u{A0}']).bytes().last(), None | Some(b'\n'));
            let plain = match found.kind {
                Kind::Space | Kind::Invisible => found.plain,
                Kind::LineBreak if found.character != '\r' => found.plain,
                Kind::Dash if opens_line() => "-",
                _ => continue,
            };
            cleaned.text.push_str(&doc[copied..at]);
            cleaned.changes.push((cleaned.text.len(), at, found));
            cleaned.text.push_str(plain);
            copied = at + found.character.len_utf8();
        }
        cleaned.text.push_str(doc.get(copied..).filter(|_| !cleaned.changes.is_empty())?);
        Some(cleaned)
    }

    /// `meant` is the plan of the cleaned text, and `read` that of the doc.
    pub fn hidden_commands(&self, meant: &Plan, read: &Plan) -> Vec<Finding> {
        // The lines of a command may have been read as several, and its placeholders have other numbers.
        let opening = |step: &Step| {
            let line = lookalike::plain(step.text.lines().next().unwrap_or_default());
            (line.split_whitespace().next().map(str::to_owned), step.doubtful)
        };
        let mut seen: FxHashMap<_, usize> = FxHashMap::default();
        read.steps.iter().for_each(|step| *seen.entry(opening(step)).or_default() += 1);
        let mut is_hidden = |step: &&Step| {
            let count = seen.entry(opening(step)).or_default();
            std::mem::replace(count, count.saturating_sub(1)) == 0
        };
        let mut causes: Vec<usize> = (meant.steps.iter().filter(|step| !step.doubtful).filter(&mut is_hidden))
            .map(|step| self.changes.partition_point(|(at, ..)| *at <= step.map.offset(0)).saturating_sub(1))
            .collect();
        causes.dedup();
        let finding = |&(_, at, found): &(usize, usize, Lookalike)| {
            let place = Place::Input(Span::new(at, at + found.character.len_utf8()));
            let message = format!("The markup holds {found}, so a command near it is not read as one.");
            Finding::new("lookalike-character", Severity::Error, place, message)
        };
        causes.into_iter().filter_map(|index| self.changes.get(index)).map(finding).collect()
    }
}
