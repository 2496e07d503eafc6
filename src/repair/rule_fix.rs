//! The `fix` table of a rule, as edits.

use super::call_edits::{insert_after, insert_before, remove_options, replace_arg};
use crate::catalog::{Role, RuleFix, RuleMatch};
use crate::interp::{Call, Trace};
use crate::model::{Difference, Edit, Span};

pub fn differences(fix: &RuleFix) -> Vec<Difference> {
    if fix.replace.is_some() || fix.unwrap {
        return vec![Difference::DropCalls, Difference::AddCalls];
    }
    let added = [&fix.rename, &fix.add_first, &fix.add, &fix.append].into_iter().flatten();
    let added = Difference::Words(added.flat_map(|words| shell_words::split(words).unwrap_or_default()).collect());
    let options = (!fix.remove.is_empty()).then_some(Difference::Options);
    [added].into_iter().chain(options).chain(fix.rename.as_ref().map(|_| Difference::Program)).collect()
}

pub fn edits(trace: &Trace<'_>, index: usize, found: &RuleMatch<'_>, fix: &RuleFix) -> Option<Vec<Edit>> {
    let call = trace.calls.get(index)?;
    let mut edits = Vec::new();
    if let Some(assignment) = &fix.env {
        let wrapper = |call| trace.wrappers(call).next().filter(|parent| parent.shares_command(call));
        // A module of `python -m` is no program that `env` could start.
        let program = wrapper(call).filter(|parent| parent.captured(&Role::Module).next().is_some()).unwrap_or(call);
        let words = if wrapper(program).is_some() { format!("env {assignment}") } else { assignment.clone() };
        edits.extend(insert_before(program, 0, &words)?);
    }
    if let Some(template) = &fix.replace {
        return Some([edits, replace_whole(call, &filled(call, found, template)?)?].concat());
    }
    if fix.unwrap {
        return Some([edits, replace_whole(call, &carried_text(call)?)?].concat());
    }
    if let Some(name) = &fix.rename {
        edits.extend(replace_arg(call, 0, name)?);
    }
    let last = call.argv.len().checked_sub(1)?;
    for (words, position) in [(&fix.add_first, 0), (&fix.add, found.subcommand_end), (&fix.append, last)] {
        if let Some(words) = words {
            edits.extend(insert_after(call, position, words)?);
        }
    }
    edits.extend(remove_options(call, &fix.remove)?);
    (!edits.is_empty()).then_some(edits)
}

/// Replaces the program and its arguments, unless a redirect stands among them.
fn replace_whole(call: &Call<'_>, text: &str) -> Option<Vec<Edit>> {
    let gaps = call.argv.windows(2).map(|pair| Span::new(pair[0].span.end, pair[1].span.start));
    let is_plain = gaps.into_iter().all(|gap| !gap.of(&call.source.text).contains(['<', '>']));
    let is_written = call.argv.first()?.editable && call.argv.iter().all(|arg| call.command.contains(arg.span));
    (is_plain && is_written).then(|| call.source.lift_all([Edit::replace(call.span(), text)])).flatten()
}

/// The source text of the arguments that the rule captured, in place of each `<role>`.
fn filled(call: &Call<'_>, found: &RuleMatch<'_>, template: &str) -> Option<String> {
    let mut result = String::new();
    let mut rest = template;
    while let Some((before, (name, after))) =
        rest.split_once('<').and_then(|(before, tail)| Some((before, tail.split_once('>')?)))
    {
        let role = Role::from_name(name);
        let mut words = Vec::new();
        for capture in found.captures.iter().filter(|capture| *capture.role == role) {
            let arg = call.args().get(capture.arg.index)?;
            let attached = || {
                crate::model::value::is_known(&arg.value)
                    .then(|| crate::syntax::quote(call.text(capture.arg)).into_owned())
            };
            words.push(if capture.arg.start == 0 { arg.span.of(&call.source.text).to_owned() } else { attached()? });
        }
        words.dedup();
        result.push_str(if words.is_empty() { before.trim_end() } else { before });
        result.push_str(&words.join(" "));
        rest = after.strip_prefix("...").unwrap_or(after);
    }
    Some(result + rest)
}

/// The command that a wrapper such as `watch` carries, as shell that can stand in its place.
fn carried_text(call: &Call<'_>) -> Option<String> {
    let is_shell_text = call.captured(&Role::Shell).next().is_some();
    let first = call.captured(if is_shell_text { &Role::Shell } else { &Role::Command }).next()?;
    let args = call.args().get(first.index..)?;
    let written = args.first()?.span.to(args.last()?.span).of(&call.source.text);
    if !is_shell_text
        || args.iter().all(|arg| !arg.value.contains([' ', ';', '|', '&', '<', '>', '$', '\'', '"', '\n']))
    {
        return Some(written.to_owned());
    }
    let joined = args.iter().map(|arg| arg.value.as_str()).collect::<Vec<_>>().join(" ");
    let is_alone = call.parent.is_none() && call.source.text.trim().len() == call.span().len();
    match args {
        _ if is_alone && crate::model::value::is_known(&joined) && !written.contains(['$', '`']) => Some(joined),
        [_] => Some(format!("sh -c {written}")),
        _ => crate::model::value::is_known(&joined).then(|| format!("sh -c {}", crate::syntax::quote(&joined))),
    }
}
