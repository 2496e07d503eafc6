//! Edits of one call, as edits of its step. Each gives `None` where the call's words are not written out.
//!
//! Positions index `Call::argv`, so 0 is the program. Inserted text is shell, already quoted.

use super::removal::{remove_commands, with_attendants};
use crate::catalog::Trait;
use crate::interp::{Call, Trace};
use crate::model::{Edit, NewWord, Span, value};
use crate::syntax::{CommandKind, Joiner, Script, quote};

fn editable_span(call: &Call<'_>, position: usize) -> Option<Span> {
    call.argv.get(position).filter(|arg| arg.editable).map(|arg| arg.span)
}

/// The word of an argument, if no other argument comes from it too.
fn own_span(call: &Call<'_>, position: usize) -> Option<Span> {
    let span = call.argv.get(position)?.span;
    let neighbours = [position.checked_sub(1), Some(position + 1)];
    neighbours
        .into_iter()
        .flatten()
        .all(|other| call.argv.get(other).is_none_or(|arg| arg.span != span))
        .then_some(span)
}

pub fn replace_arg(call: &Call<'_>, position: usize, text: &str) -> Option<Vec<Edit>> {
    call.source.lift_all([Edit::replace(editable_span(call, position)?, text)])
}

pub fn insert_after(call: &Call<'_>, position: usize, text: &str) -> Option<Vec<Edit>> {
    call.source.lift_all([Edit::insert(own_span(call, position)?.end, format!(" {text}"))])
}

pub fn insert_before(call: &Call<'_>, position: usize, text: &str) -> Option<Vec<Edit>> {
    call.source.lift_all([Edit::insert(own_span(call, position)?.start, format!("{text} "))])
}

/// Removes each argument with the blanks before it.
pub fn remove_args(call: &Call<'_>, positions: impl IntoIterator<Item = usize>) -> Option<Vec<Edit>> {
    let edits = positions.into_iter().map(|position| {
        let span = editable_span(call, position)?;
        let before = Span::new(call.command.start, span.start).of(&call.source.text).trim_end_matches([' ', '\t']);
        let ends_line = call.source.text.get(span.end..).is_none_or(|rest| {
            !rest.starts_with([' ', '\t']) || rest.trim_start_matches([' ', '\t']).starts_with("\\\n")
        });
        // A word that has a continued line to itself takes the line along.
        let start = match before.strip_suffix("\\\n") {
            Some(line) if ends_line => line.trim_end_matches([' ', '\t']).len(),
            Some(_) => return call.source.lift(Edit::delete(Span::new(span.start, span.end + 1))),
            None => before.len(),
        };
        call.source.lift(Edit::delete(Span::new(call.command.start + start, span.end)))
    });
    edits.collect()
}

/// Removes these options with their values, also out of a cluster such as `-it`.
pub fn remove_options(call: &Call<'_>, spellings: &[impl AsRef<str>]) -> Option<Vec<Edit>> {
    let reading = call.reading.as_ref()?;
    let is_doomed = |option: &&crate::catalog::GivenOption<'_>| {
        spellings.iter().any(|spelling| option.is_spelled(spelling.as_ref(), call.args()))
    };
    let mut edits = Vec::new();
    for cluster in reading.options.chunk_by(|left, right| left.index == right.index) {
        let (Some(first), Some(last)) = (cluster.first(), cluster.last()) else { continue };
        let doomed: Vec<_> = cluster.iter().filter(is_doomed).collect();
        let position = first.index + 1;
        if doomed.len() == cluster.len() {
            edits.extend(remove_args(call, position..=last.last_index.max(last.index) + 1)?);
        } else if !doomed.is_empty() {
            let mut word = call.argv.get(position)?.value.to_string();
            for option in doomed.iter().rev() {
                let end = if option.value.is_some() { word.len() } else { option.name.end };
                word.get(option.name.start..end)?;
                word.replace_range(option.name.start..end, "");
                edits.extend(remove_args(call, position + 1..=option.last_index + 1)?);
            }
            edits.extend(replace_arg(call, position, &crate::syntax::quote(&word))?);
        }
    }
    Some(edits)
}

/// Removes the whole command that starts `call`, with its wrappers. A step with nothing left is dropped.
pub fn remove_call(trace: &Trace<'_>, call: &Call<'_>) -> Option<Vec<Edit>> {
    let mut wrappers = trace.wrappers(call).take_while(|wrapper| wrapper.shares_command(call));
    if wrappers.any(|wrapper| wrapper.is(Trait::RunsPerInput)) {
        return None;
    }
    if call.context.looped && !call.argv.iter().all(|arg| arg.editable) {
        return None;
    }
    remove_command(trace, call, call.command)
}

/// Removes the command at `span`, which is that of `call` or holds it.
pub fn remove_command(trace: &Trace<'_>, call: &Call<'_>, span: Span) -> Option<Vec<Edit>> {
    let span = with_attendants(&call.source, span);
    let mut edits = remove_commands(&call.source, &[span]);
    let empties_source =
        matches!(edits.as_slice(), [only] if only.text.is_empty() && only.span.len() == call.source.text.len());
    if empties_source && !call.source.is_step(call.step) {
        let shell = trace.wrappers(call).find(|wrapper| !wrapper.shares_command(call));
        let shell = shell.filter(|shell| shell.targets.is_empty() && shell.context.stdin.is_open());
        if let Some(edits) = shell.and_then(|shell| remove_call(trace, shell)) {
            return Some(edits);
        }
        edits = vec![Edit::replace(span, "true")];
    }
    call.source.lift_all(edits)
}

/// Puts other words at these positions. A word such as `$TOOLS` or `{a,b}`, which gives several, is spelled out.
pub fn set_words(call: &Call<'_>, changes: &[(usize, Vec<String>)]) -> Option<Vec<Edit>> {
    let change_at = |position: usize| changes.iter().find(|(at, _)| *at == position).map(|(_, words)| words);
    let args: Vec<_> = call.argv.iter().enumerate().collect();
    let mut edits = Vec::new();
    for word in args.chunk_by(|(_, left), (_, right)| left.span == right.span) {
        if word.iter().all(|(position, _)| change_at(*position).is_none()) {
            continue;
        }
        let (position, first) = *word.first()?;
        if !first.editable && (call.context.looped || !first.span.of(&call.source.text).contains(['$', '{'])) {
            return None;
        }
        let values = word.iter().flat_map(|(position, arg)| match change_at(*position) {
            Some(words) => words.iter().map(String::as_str).collect(),
            None => vec![arg.value.as_str()],
        });
        let words: Vec<_> = values.map(|text| value::is_known(text).then(|| quote(text))).collect::<Option<_>>()?;
        let removal = words.is_empty().then(|| remove_args(call, [position])).flatten();
        edits.extend(removal.or_else(|| call.source.lift_all([Edit::replace(first.span, words.join(" "))]))?);
    }
    Some(edits)
}

/// The words as shell, for any place but the start of a command.
pub fn written(call: &Call<'_>, words: &[NewWord]) -> String {
    let word = |word: &NewWord| match word {
        NewWord::Written(span) => span.of(&call.source.text).to_owned(),
        NewWord::Value(text) if text.split('=').all(|part| quote(part) == part) => text.clone(),
        NewWord::Value(text) => quote(text).into_owned(),
    };
    words.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// Replaces the call with `commands`, run in turn, each behind the call's own wrappers.
pub fn replace_call(call: &Call<'_>, commands: &[Vec<NewWord>]) -> Option<Vec<Edit>> {
    let wrappers = Span::new(call.command.start, call.span().start).of(&call.source.text);
    let chain: Vec<_> = commands.iter().map(|words| format!("{wrappers}{}", written(call, words))).collect();
    let (chain, span) = (chain.join(" && "), Span::new(call.command.start, call.span().end));
    let mut pipelines = call.source.script.items.iter().flat_map(|item| &item.pipelines);
    let is_plain = commands.len() == 1 || pipelines.any(|it| it.span == span && it.joiner != Some(Joiner::Or));
    call.source.lift_all([Edit::replace(span, if is_plain { chain } else { format!("{{ {chain}; }}") })])
}

/// Whether `COMMAND && ` can stand at `start` without brackets.
fn can_lead(script: &Script, start: usize) -> bool {
    script.items.iter().flat_map(|item| &item.pipelines).any(|pipeline| {
        (pipeline.span.start == start && pipeline.joiner != Some(Joiner::Or))
            || pipeline
                .stages
                .iter()
                .any(|stage| matches!(&stage.kind, CommandKind::Subshell(body) if can_lead(body, start)))
    })
}

/// Runs `command` just before the command of `call`, which then runs only if that succeeds.
pub fn run_before(call: &Call<'_>, command: &str) -> Option<Vec<Edit>> {
    let (start, end) = (call.command.start, call.command.end);
    if can_lead(&call.source.script, start) {
        return call.source.lift_all([Edit::insert(start, format!("{command} && "))]);
    }
    call.source.lift_all([Edit::insert(start, format!("{{ {command} && ")), Edit::insert(end, "; }")])
}
