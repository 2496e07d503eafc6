//! Runs a call through `conda run`, `poetry run` or their kin, in place of an activation.

use super::venv;
use crate::interp::{Call, CallKind, EnvironmentKind, Trace};
use crate::model::path::Route;
use crate::model::{Edit, Value, path, value};
use crate::repair::call_edits::{insert_after, insert_before, replace_arg};
use crate::syntax::quote;

pub fn run_in_environment(trace: &Trace<'_>, call: &Call<'_>) -> Option<Vec<Edit>> {
    // Under `sudo`, the other user has neither the tool on `PATH` nor its environments.
    match &call.environment.as_ref().filter(|environment| !environment.cleared)?.kind {
        EnvironmentKind::Runner(words) => {
            let written = |word: &Value| match word.contains('/') {
                true => venv::route_from_outside(trace, call, &call.directory, word).map(|route| as_path(&route)),
                false => value::is_known(word).then(|| quote(word).into_owned()),
            };
            through_runner(call, &words.iter().map(written).collect::<Option<Vec<_>>>()?)
        }
        // `poetry run` looks for its project from the directory that it runs in.
        EnvironmentKind::Project(tool, project)
            if path::below(&project.path, &call.directory).is_some() && !venv::wanders(trace, call) =>
        {
            through_runner(call, &[tool.clone(), "run".to_owned()])
        }
        EnvironmentKind::Project(..) | EnvironmentKind::Venv(_) => None,
    }
}

fn as_path(route: &Route) -> String {
    let word = route.word();
    if word.contains('/') { word } else { format!("./{word}") }
}

/// `words` are shell, already quoted.
fn through_runner(call: &Call<'_>, words: &[String]) -> Option<Vec<Edit>> {
    let runner = words.first()?;
    let is_runner = path::file_name(runner) == call.name();
    if call.kind == CallKind::Builtin {
        return None;
    }
    if !is_runner && call.canonical_name() != "conda" {
        return insert_before(call, 0, &words.join(" "));
    }
    let mut edits = match runner.contains('/') {
        true => replace_arg(call, 0, runner).filter(|_| is_runner)?,
        false => Vec::new(),
    };
    let subcommand_length = match call.operands().take(3).collect::<Vec<_>>().as_slice() {
        ["install" | "list" | "remove" | "uninstall" | "update" | "upgrade", ..] => 1,
        ["export" | "run" | "compare" | "doctor", ..] => 1,
        ["env", "export", ..] => 2,
        ["env", "config", "vars"] => 4,
        _ => 0,
    };
    if let [_, _, .., selector, name] = words
        && subcommand_length > 0
        && !call.has_option(&["-n", "-p"])
    {
        let last = call.reading.as_ref()?.operands.get(subcommand_length - 1)?;
        edits.extend(insert_after(call, last + 1, &format!("{selector} {name}"))?);
    }
    Some(edits)
}
