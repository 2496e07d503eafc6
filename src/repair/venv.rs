//! Names a Python environment from a call, so that the name is right wherever and whenever the call runs.

use std::rc::Rc;

use super::call_edits::{insert_before, replace_arg};
use crate::catalog::Trait;
use crate::interp::{Call, CallKind, Trace};
use crate::model::path::{self, Route};
use crate::model::{Edit, Value, value};
use crate::syntax::quote;

/// In a step with more calls, the directories of one command are not compared.
const MOST_COMPARED: usize = 512;

/// The `PATH` that sudo gives a command on Debian.
const SECURE_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Whether the command may run in several directories, or in one at an unknown depth.
pub fn wanders(trace: &Trace<'_>, call: &Call<'_>) -> bool {
    let calls = trace.calls_of(call.step);
    let enters_folders = |wrapper: &Call<'_>| {
        wrapper.canonical_name() == "find"
            && wrapper.args().iter().any(|arg| matches!(arg.value.as_str(), "-execdir" | "-okdir"))
    };
    let is_elsewhere = |other: &Call<'_>| {
        other.command == call.command && other.directory != call.directory && other.span() == call.span()
    };
    call.directory.contains(value::FOUND)
        || trace.wrappers(call).any(enters_folders)
        || (call.context.looped && calls.len() > MOST_COMPARED)
        || (calls.len() <= MOST_COMPARED && calls.iter().any(is_elsewhere))
}

/// The way to `path` for `call`, which runs in `directory`.
pub fn route(trace: &Trace<'_>, call: &Call<'_>, directory: &str, path: &str) -> Option<Route> {
    Route::shortest(if wanders(trace, call) { "/" } else { directory }, path)
}

/// Like `route`, for a path that was named outside any `sudo` or `su` around `call`. Inside, `~` is another's.
pub fn route_from_outside(trace: &Trace<'_>, call: &Call<'_>, directory: &str, path: &str) -> Option<Route> {
    let switches = || trace.wrappers(call).filter(|wrapper| wrapper.is(Trait::Elevates));
    let has_moved = switches().any(|switch| switch.directory != call.directory || switch.is_login());
    let found =
        route(trace, call, if has_moved && directory.starts_with(value::HOME) { "/" } else { directory }, path)?;
    (!matches!(found, Route::FromHome(_)) || trace.is_expanded_by_caller(call)).then_some(found)
}

/// The call that the shell itself starts for the command of `call`.
pub fn head<'a, 'c>(trace: &'a Trace<'c>, call: &'a Call<'c>) -> &'a Call<'c> {
    trace.wrappers(call).take_while(|wrapper| wrapper.shares_command(call)).last().unwrap_or(call)
}

/// Text for double quotes that expands to `path` through `$OLDPWD`, where one `cd` led away from it.
fn before_cd(trace: &Trace<'_>, call: &Call<'_>, path: &str) -> Option<String> {
    let calls = Some(trace.calls_of(call.step)).filter(|calls| calls.len() <= MOST_COMPARED)?;
    let earlier = calls.iter().take_while(|other| !std::ptr::eq(*other, call));
    let mut moves =
        earlier.filter(|other| other.kind == CallKind::Builtin && matches!(other.name(), "cd" | "pushd" | "popd"));
    let (Some(cd), None) = (moves.next(), moves.next()) else { return None };
    let has_led_here = Rc::ptr_eq(&cd.source, &call.source)
        && cd.directory != head(trace, call).directory
        && (!cd.context.conditional || call.context.conditional);
    if !has_led_here || wanders(trace, cd) {
        return None;
    }
    Some(Route::shortest(&cd.directory, path)?.absolute_text()?.replacen("PWD", "OLDPWD", 1))
}

/// Text for double quotes in the command of `call` that expands to the absolute `path`.
fn absolute_text(trace: &Trace<'_>, call: &Call<'_>, path: &str) -> Option<String> {
    let head = head(trace, call);
    match route(trace, head, &head.directory, path) {
        Some(route) => route.absolute_text(),
        None => before_cd(trace, call, path).filter(|_| path.starts_with(value::START)),
    }
}

/// The file in the virtual environment that stands for the program of `call`.
pub fn program_in(venv: &str, call: &Call<'_>) -> Value {
    path::resolve(venv, &format!("bin/{}", call.name()))
}

/// Calls the program by its path in `venv`. `is_outside` says that the path was named outside any `sudo` around it.
pub fn call_from_venv(trace: &Trace<'_>, call: &Call<'_>, venv: &str, is_outside: bool) -> Option<Vec<Edit>> {
    let (program, find) = (program_in(venv, call), if is_outside { route_from_outside } else { route });
    let word = match find(trace, call, &call.directory, &program) {
        Some(route) => route.word(),
        None if program.starts_with(value::START) => format!("\"{}\"", absolute_text(trace, call, &program)?),
        None => return None,
    };
    replace_arg(call, 0, &word)
}

/// Calls the program through the variable in which an activation left the environment's path.
pub fn call_from_variable(trace: &Trace<'_>, call: &Call<'_>, variable: &str) -> Option<Vec<Edit>> {
    let word = format!("\"${variable}/bin/{}\"", call.name());
    replace_arg(call, 0, &word).filter(|_| trace.is_expanded_by_caller(call) && quote(call.name()) == call.name())
}

/// Puts the programs of `venv` first on the `PATH` of `call`.
pub fn put_on_path(trace: &Trace<'_>, call: &Call<'_>, venv: &str) -> Option<Vec<Edit>> {
    let folder = absolute_text(trace, call, venv)?;
    if trace.wrappers(call).any(|wrapper| wrapper.is(Trait::Elevates) && wrapper.shares_command(call)) {
        return insert_before(call, 0, &format!("env PATH=\"{folder}/bin:{SECURE_PATH}\""));
    }
    insert_before(head(trace, call), 0, &format!("PATH=\"{folder}/bin:$PATH\""))
}
