//! Brace expansion.

use crate::interp::limits;
use crate::model::value::WORD;
use crate::syntax::{Part, PartKind, Quoting, Word};

/// A character that may be brace syntax, or a part that cannot.
#[derive(Clone, Copy)]
pub enum Atom<'w> {
    Bare(char),
    Part(&'w Part),
}

/// A longer sequence of numbers stands for any number.
const LONGEST_SEQUENCE: u64 = 256;
const MOST_ATOMS: usize = 1 << 21;

pub fn has_braces(word: &Word) -> bool {
    let bare = || word.parts.iter().filter(|part| part.quoting == Quoting::None);
    let holds =
        |wanted: &str| bare().any(|part| matches!(&part.kind, PartKind::Literal(text) if text.contains(wanted)));
    holds("{") && (holds(",") || holds(".."))
}

/// The words that `word` expands to, or `None` when they are too many.
pub fn expand(word: &Word) -> Option<Vec<Vec<Atom<'_>>>> {
    let mut atoms = Vec::new();
    for part in &word.parts {
        match &part.kind {
            PartKind::Literal(text) if part.quoting == Quoting::None => atoms.extend(text.chars().map(Atom::Bare)),
            _ => atoms.push(Atom::Part(part)),
        }
    }
    let (mut pending, mut done, mut work) = (vec![atoms], Vec::new(), 0);
    while let Some(atoms) = pending.pop() {
        let Some((open, close, choices)) = first_group(&atoms) else {
            done.push(atoms);
            continue;
        };
        work += atoms.len() * choices.len();
        if work > MOST_ATOMS || done.len() + pending.len() + choices.len() > limits::BRACE_WORDS {
            return None;
        }
        pending.extend(choices.iter().rev().map(|choice| [&atoms[..open], choice, &atoms[close + 1..]].concat()));
    }
    Some(done)
}

/// The leftmost pair of braces that expands, and its alternatives.
fn first_group<'w>(atoms: &[Atom<'w>]) -> Option<(usize, usize, Vec<Vec<Atom<'w>>>)> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut leftmost: Option<Vec<usize>> = None;
    for (index, atom) in atoms.iter().enumerate() {
        match atom {
            Atom::Bare('{') => open.push(vec![index]),
            Atom::Bare(',') => open.last_mut().into_iter().for_each(|cuts| cuts.push(index)),
            Atom::Bare('}') => {
                let Some(mut cuts) = open.pop() else { continue };
                let expands = cuts.len() > 1 || sequence(&atoms[cuts[0] + 1..index]).is_some();
                cuts.push(index);
                if expands && leftmost.as_ref().is_none_or(|best| cuts[0] < best[0]) {
                    leftmost = Some(cuts);
                }
            }
            _ => {}
        }
    }
    let cuts = leftmost?;
    let (first, last) = (*cuts.first()?, *cuts.last()?);
    let choices = if cuts.len() > 2 {
        cuts.windows(2).map(|pair| atoms[pair[0] + 1..pair[1]].to_vec()).collect()
    } else {
        sequence(&atoms[first + 1..last])?.iter().map(|text| text.chars().map(Atom::Bare).collect()).collect()
    };
    Some((first, last, choices))
}

/// `1..5`, `01..10..2` or `a..e`.
fn sequence(atoms: &[Atom<'_>]) -> Option<Vec<String>> {
    if atoms.len() > 64 {
        return None;
    }
    let text: String =
        atoms.iter().map(|atom| if let Atom::Bare(bare) = atom { Some(*bare) } else { None }).collect::<Option<_>>()?;
    let (from, rest) = text.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let letter = |text: &str| {
        matches!(text.as_bytes(), [only] if only.is_ascii_alphabetic()).then(|| i64::from(text.as_bytes()[0]))
    };
    let letters = letter(from).zip(letter(to));
    let (first, last) = letters.or_else(|| from.parse().ok().zip(to.parse().ok()))?;
    let count = first.abs_diff(last) / step;
    if count > LONGEST_SEQUENCE {
        return Some(vec![WORD.to_string()]);
    }
    let is_padded = |text: &str| text.len() > 1 && text.starts_with('0');
    let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()) } else { 0 };
    let numbers =
        (0..=count).map(|index| i128::from(first) + i128::from(index * step) * if last < first { -1 } else { 1 });
    let spell = |number: i128| match u8::try_from(number) {
        Ok(byte) if letters.is_some() => char::from(byte).to_string(),
        _ => format!("{number:0width$}"),
    };
    Some(numbers.map(spell).collect())
}
