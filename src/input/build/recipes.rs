//! Makefiles and justfiles: each line of a recipe is a step.

use super::{OTHER_SHELL, Reader, Site};
use crate::embedded::tasks::{Recipe, Written, justfile, makefile};
use crate::input::doc::excerpt::Excerpt;
use crate::input::error::{Fault, Result};
use crate::input::script;
use crate::model::{Build, BuildFile, Shell, Span, Step, value};

/// What may stand before a command: do not show it, pass over its failure, run it in a dry run too.
const PREFIXES: [char; 5] = ['@', '-', '+', ' ', '\t'];

pub fn read(reader: &mut Reader<'_>, file: BuildFile) -> Result<()> {
    let recipes = if file == BuildFile::Makefile { makefile::recipes } else { justfile::recipes };
    let recipes = recipes(reader.text).map_err(|_| Fault::new(0, "its variables expand to more than can be read"))?;
    for stray in &recipes.strays {
        reader.leave_unread(*stray, "a command that is not indented with a tab, or a `define` with no `endef`");
    }
    for recipe in &recipes.all {
        let (Some(first), Some(last)) = (recipe.lines.first(), recipe.lines.last()) else { continue };
        let whole = first.span.to(last.span);
        let shell = match recipe.interpreter.as_ref().or(recipes.shell.as_ref()) {
            None => Some(Shell::Sh),
            Some(name) if !value::is_known(name) => Some(Shell::Bash),
            Some(name) => script::interpreter(name.split(" -").next().unwrap_or(name)).ok(),
        };
        if shell.is_none() {
            reader.leave_unread(whole, OTHER_SHELL);
            continue;
        }
        reader.open(Build { may_wait: true, ..Build::of(file) }, None);
        let step = |Excerpt { text, map }| Step { text, map, shell, ..Step::default() };
        if recipe.is_one_shell {
            let changes = as_script(reader.text, recipe, file);
            let excerpt = reader.excerpt(reader.text, whole, &changes);
            reader.push(step(excerpt), Site { whole, ..Site::default() })?;
            continue;
        }
        for line in &recipe.lines {
            let excerpt = reader.excerpt(reader.text, line.span, &without_prefix(reader.text, line));
            let command = line.span.of(reader.text);
            let prefix = &command[..command.len() - command.trim_start_matches(PREFIXES).len()];
            let may_bring_prefix = line.references.first().is_some_and(|(reference, text)| {
                reference.start == line.span.start + prefix.len()
                    && (text.starts_with(PREFIXES) || text.starts_with(value::UNKNOWN))
            });
            let is_plain = !prefix.contains(['-', '+']) && !may_bring_prefix;
            reader.push(step(excerpt), Site { whole: line.span, is_plain, ..Site::default() })?;
        }
    }
    Ok(())
}

/// The references of `line`, and the removal of its prefix, which may come from one of them, as in `$(Q)cc`.
fn without_prefix(text: &str, line: &Written) -> Vec<(Span, String)> {
    let start = line.span.end - line.span.of(text).trim_start_matches(PREFIXES).len();
    let mut changes = vec![(Span::new(line.span.start, start), String::new())];
    changes.extend(line.references.iter().cloned());
    if let Some((_, value)) = changes.get_mut(1).filter(|(reference, _)| reference.start == start) {
        *value = value.trim_start_matches(PREFIXES).to_owned();
    }
    changes
}

/// The changes that make one script of the recipe: all between its lines becomes a line end.
fn as_script(text: &str, recipe: &Recipe, file: BuildFile) -> Vec<(Span, String)> {
    let (mut changes, mut previous) = (Vec::new(), None);
    for line in &recipe.lines {
        changes.extend(previous.replace(line.span.end).map(|end| (Span::new(end, line.span.start), "\n".to_owned())));
        changes.extend(if file == BuildFile::Makefile { without_prefix(text, line) } else { line.references.clone() });
    }
    changes
}
