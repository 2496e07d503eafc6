//! Takes whole commands out of a step.

use crate::interp::Source;
use crate::model::{Edit, Span};
use crate::syntax::{Command, Item, Joiner};

/// Edits that remove the commands at `doomed`. One whose place cannot be closed up becomes `true`.
pub fn remove_commands(source: &Source, doomed: &[Span]) -> Vec<Edit> {
    let text = &source.text;
    let is_plain = |item: &Item| {
        item.background.is_none() && item.pipelines.iter().all(|pipeline| pipeline.joiner != Some(Joiner::Or))
    };
    let vanishes = |item: &Item| {
        (item.background.is_none() && doomed.contains(&item.span))
            || (is_plain(item) && item.pipelines.iter().all(|pipeline| doomed.contains(&pipeline.span)))
    };
    let items = &source.script.items;
    if items.iter().all(vanishes) {
        return vec![Edit::delete(Span::new(0, text.len()))];
    }
    let mut edits = Vec::new();
    let mut entries: Vec<(Span, bool)> = items.iter().map(|item| (item.span, vanishes(item))).collect();
    // The last command gives the step its status.
    if let Some((span, is_doomed)) = entries.last_mut().filter(|(_, is_doomed)| *is_doomed) {
        edits.push(Edit::replace(*span, "true"));
        *is_doomed = false;
    }
    close_up(&entries, |gap| gap.of(text).trim().trim_matches(';').is_empty(), &mut edits);
    for item in items.iter().filter(|item| !vanishes(item) && is_plain(item)) {
        let entries: Vec<_> =
            item.pipelines.iter().map(|pipeline| (pipeline.span, doomed.contains(&pipeline.span))).collect();
        close_up(&entries, |gap| gap.of(text).replace("\\\n", "").trim() == "&&", &mut edits);
    }
    let left: Vec<Span> =
        doomed.iter().copied().filter(|span| !edits.iter().any(|edit| edit.span.contains(*span))).collect();
    edits.extend(left.into_iter().map(|span| Edit::replace(span, "true")));
    edits
}

/// The command at `span`, with what only serves it: `yes |` before it, `| tail` after it, and its `||` fallbacks.
/// Left behind, `yes | true` would fail under `pipefail`.
pub fn with_attendants(source: &Source, span: Span) -> Span {
    let attends = |stage: &Command| {
        let text = stage.span.of(&source.text);
        matches!(text.split(' ').next(), Some("yes" | "echo" | "tail" | "head")) && !text.contains(['$', '`', '<', '>'])
    };
    for item in &source.script.items {
        let holds = |stages: &[Command]| stages.iter().any(|stage| stage.span == span);
        let Some(pipeline) = item.pipelines.iter().find(|pipeline| holds(&pipeline.stages)) else { continue };
        if pipeline.negated || !pipeline.stages.iter().all(|stage| stage.span == span || attends(stage)) {
            break;
        }
        let leads_fallbacks = item.span.start == pipeline.span.start
            && item.pipelines.iter().skip(1).all(|later| later.joiner == Some(Joiner::Or))
            && !item.span.of(&source.text).contains("<<");
        return if leads_fallbacks { item.span } else { pipeline.span };
    }
    span
}

/// Deletes each run of doomed entries together with the separator on one side, where only separators lie between.
fn close_up(entries: &[(Span, bool)], is_separator: impl Fn(Span) -> bool, edits: &mut Vec<Edit>) {
    let mut start = 0;
    for run in entries.chunk_by(|left, right| left.1 == right.1) {
        let (first, end) = (start, start + run.len());
        start = end;
        let (Some((head, true)), Some((tail, _))) = (run.first(), run.last()) else { continue };
        let (involved, span) = match (entries.get(end), first.checked_sub(1).and_then(|before| entries.get(before))) {
            (Some((next, _)), _) => (&entries[first..=end], Span::new(head.start, next.start)),
            (None, Some((previous, _))) => (&entries[first - 1..end], Span::new(previous.end, tail.end)),
            (None, None) => continue,
        };
        if involved.windows(2).all(|pair| is_separator(Span::new(pair[0].0.end, pair[1].0.start))) {
            edits.push(Edit::delete(span));
        }
    }
}
