//! Writes new text into a JSON string, a YAML scalar or raw text, in the style that it has.

use super::slot::{Written, line_before};
use crate::input::data::node::Style;
use crate::input::data::{json, yaml};
use crate::model::{Edit, Span};

/// The edit of `input` that makes `written` hold `new`.
pub fn edit<'a>(input: &str, written: &Written, new: &'a str) -> Edit {
    let (old_part, new_part): (Span, &'a str) = difference(&written.text, new);
    let in_place = |text: String| Edit::replace(written.map.span(old_part), text);
    let whole = |text: String| Edit::replace(written.span, text);
    match written.style {
        Style::Json => in_place(json::escape(new_part)),
        Style::Raw => in_place(new_part.replace('\n', &written.line_break)),
        Style::Literal => whole(block(new, &written.line_break, false)),
        Style::Folded if keeps_folding(input, written, old_part, new_part) => in_place(new_part.to_owned()),
        Style::Folded => whole(block(new, &written.line_break, true)),
        Style::Plain { in_flow } if reads_back_unquoted(new, in_flow) => whole(new.to_owned()),
        Style::SingleQuoted if !new.contains(char::is_control) => whole(format!("'{}'", new.replace('\'', "''"))),
        _ => whole(json::quote(new)),
    }
}

/// The range of `old` and the part of `new` that remain once their common start and end are left out.
fn difference<'a>(old: &str, new: &'a str) -> (Span, &'a str) {
    fn common(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
    }
    let start = common(old.chars(), new.chars());
    let (old_rest, new_rest) = (Span::new(start, old.len()).of(old), Span::new(start, new.len()).of(new));
    let end = common(old_rest.chars().rev(), new_rest.chars().rev());
    (Span::new(start, old.len() - end), Span::new(start, new.len() - end).of(new))
}

fn reads_back_unquoted(text: &str, in_flow: bool) -> bool {
    // YAML 1.1, which many executors still read, has more booleans.
    if ["y", "n", "yes", "no", "on", "off"].iter().any(|word| word.eq_ignore_ascii_case(text)) || text.contains('\n') {
        return false;
    }
    let sample = if in_flow { format!("key: [{text}]") } else { format!("key: {text}") };
    yaml::documents(&sample, Span::new(0, sample.len())).is_ok_and(|documents| {
        let value = documents.first().and_then(|document| document.get("key"));
        value.and_then(|value| if in_flow { value.items().first() } else { Some(value) }?.string()) == Some(text)
    })
}

/// Whether the change lies inside one line of a folded block, and leaves that line's edges as they are.
fn keeps_folding(input: &str, written: &Written, old_part: Span, new_part: &str) -> bool {
    let span = written.map.span(old_part);
    let before = line_before(input, span.start).trim_start();
    let after = Span::new(span.end, input.len()).of(input).lines().next().unwrap_or_default();
    let line = [before, new_part, after].concat();
    span.of(input) == old_part.of(&written.text) && !line.is_empty() && line.trim() == line && !line.contains('\n')
}

/// The content of a block scalar. Where lines are folded, it takes an empty line to keep two of them apart.
fn block(text: &str, line_break: &str, folded: bool) -> String {
    let (line_end, indent) = line_break.split_at(line_break.find('\n').map_or(0, |at| at + 1));
    let folds = |line: &str| folded && !line.is_empty() && !line.starts_with([' ', '\t']);
    let mut lines = text.trim_end_matches(crate::input::data::yaml::BLANKS).split('\n');
    let mut previous = lines.next().unwrap_or_default();
    let mut content = previous.to_owned();
    for line in lines {
        content.push_str(line_end);
        if !line.is_empty() {
            content.extend([if folds(previous) && folds(line) { line_end } else { "" }, indent, line]);
            previous = line;
        }
    }
    content
}
