//! Commands that overwrite the file that they read, as `sort a > a` does.

use std::rc::Rc;

use crate::catalog::{Language, Role, Trait};
use crate::checks::Subject;
use crate::interp::{Access, Call, CallKind, Target};
use crate::model::{Finding, Severity, Span, path, value};

/// How many calls back the stages of a pipeline are looked for, and how many files of each are compared.
const REACH: usize = 16;

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let calls = &subject.trace.calls;
    for (index, call) in calls.iter().enumerate().filter(|(_, call)| !call.context.skimmed) {
        out.extend(in_python(call));
        let outputs = call.targets.iter().rev().take(REACH).filter(|target| is_emptied_first(call, target));
        let is_read = |output: &&Target| {
            let mut files = stages(&calls[..=index]).flat_map(|stage| stage.targets.iter().take(REACH));
            files.any(|file| file.access == Access::Read && file.path == output.path)
        };
        let has_other_root = || subject.trace.wrappers(call).any(|wrapper| wrapper.is(Trait::ChangesRoot));
        if let Some(output) = outputs.into_iter().find(is_read).filter(|_| !has_other_root()) {
            let name = value::display(path::file_name(&output.path));
            let message = format!("`{name}` is emptied for the output before it is read, so its content is lost.");
            let place = call.source.place(output.span);
            out.push(Finding::new("overwrites-own-input", Severity::Error, place, message).call(Some(index)));
        }
    }
}

/// `open(f, "w").write(open(f).read())`, in which Python evaluates the first `open` first.
fn in_python(call: &Call<'_>) -> Option<Finding> {
    let code = call
        .captured(&Role::Code(Language::Python))
        .map(|piece| call.text(piece))
        .chain(call.context.stdin.text().filter(|_| call.is_python()));
    let file = code.flat_map(str::lines).flat_map(|line| line.split(';')).find_map(|statement| {
        let (opening, written) = statement.split_once(".write(")?;
        let (file, mode) = opening.rsplit_once("open(")?.1.split_once(',')?;
        let is_read = [")", ",'r", ",\"r", ",enc"]
            .iter()
            .any(|rest| written.replace(", ", ",").contains(&format!("open({file}{rest}")));
        (is_read && mode.trim_start().trim_start_matches(['"', '\'']).starts_with('w')).then_some(file)
    })?;
    let message =
        format!("Python empties {} for writing before it reads it, so its content is lost.", value::display(file));
    Some(
        Finding::new("overwrites-own-input", Severity::Error, call.place(), message)
            .call(Some(call.index))
            .help("Read the file into a variable first, and open it for writing then."),
    )
}

/// A program that names its own output, like `sort -o`, may read all of its input first.
fn is_emptied_first(call: &Call<'_>, target: &Target) -> bool {
    target.access == Access::Write
        && call.kind != CallKind::Redirect
        && !target.after_failed_cd
        && !target.path.starts_with("/dev/")
        && !target
            .path
            .contains(|character| value::is_opaque(character) || [value::WORD, value::FOUND].contains(&character))
        && (call.canonical_name() == "tee"
            || Span::new(0, target.span.start).of(&call.source.text).trim_end_matches([' ', '|']).ends_with('>'))
}

/// The last of `calls`, and the others of its command and its pipeline.
fn stages<'a, 'c>(calls: &'a [Call<'c>]) -> impl Iterator<Item = &'a Call<'c>> {
    let mut later = calls.last();
    calls.iter().rev().take(REACH).map_while(move |call| {
        let next = later.replace(call).filter(|next| Rc::ptr_eq(&next.source, &call.source))?;
        let feeds_next = call.command.end < next.command.start
            && Span::new(call.command.end, next.command.start).of(&call.source.text).trim_matches([' ', '\\', '\n'])
                == "|";
        (call.context.machine == next.context.machine && (call.shares_command(next) || feeds_next)).then_some(call)
    })
}
