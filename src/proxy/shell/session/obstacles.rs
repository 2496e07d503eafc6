//! Why a command cannot have what it counts on, in words that a model can act on.

use super::course::Course;
use super::keep::runs_unseen;
use super::leaves::Leaves;
use super::needs::Needs;
use super::report::OWN_PREFIX;
use super::state::{Loss, Name, State};
use crate::interp::Memory;
use crate::syntax::quote;

pub enum Lack {
    /// The command names something that was lost.
    Named(String),
    /// Its programs may count on what was lost, and the caller has not yet been told.
    Possible(String),
}

pub fn no_directory(cause: &str, start: Option<&str>) -> String {
    let example = start.map(|start| format!(", such as `cd {}`", quote(start))).unwrap_or_default();
    format!("{cause}, and this command depends on where it runs. First `cd` to an absolute path{example}")
}

/// What cannot pass from one shell to the next.
pub fn check(state: &State, leaves: &Leaves, needs: &Needs, has_status: bool) -> Result<(), String> {
    if let Some(obstacle) = leaves.obstacle {
        return Err(obstacle.to_owned());
    }
    if let Some(result) = needs.results.iter().find(|result| *result != "?" || !has_status) {
        return Err(format!(
            "`${result}` ended with the shell of the command before. Put both in one command, as in `make; echo $?`"
        ));
    }
    let wants_job =
        (needs.one_job && !state.jobs.is_empty()) || (needs.all_jobs && state.jobs.iter().any(|job| job.is_running()));
    if let Some(job) = state.jobs.last().filter(|_| wants_job && !leaves.starts_job) {
        return Err(format!(
            "the jobs of earlier commands are not this shell's own. Name one by its process id, as in `kill $!`, and \
             wait for it with `while kill -0 {} 2>/dev/null; do sleep 1; done`",
            job.id
        ));
    }
    let is_reopened = |number: &&u32| {
        state.get(&Name::Descriptor(**number)).is_some()
            || (leaves.descriptors.contains(number) && !leaves.uses_settings)
    };
    if let Some(number) = needs.locks.iter().find(is_reopened) {
        return Err(format!(
            "a lock on descriptor {number} would end with this command. Use `flock FILE COMMAND` around the work"
        ));
    }
    // A check takes an assignment at its word.
    let is_fixed = |name: &&String| state.attributes(name).contains(['r', 'n']);
    match leaves.assigns.iter().find(is_fixed).filter(|_| !leaves.ends_on_state && !needs.variables.is_empty()) {
        Some(name) => Err(format!("an earlier command made `{name}` read-only or a reference. Use another name")),
        None => Ok(()),
    }
}

pub fn after_loss(state: &mut State, leaves: &Leaves, needs: &Needs, course: &Course) -> Option<Lack> {
    let (loss, changes) = (state.loss.as_mut()?, &state.changes);
    // A sourced file may set it again.
    let is_set_here = |name: &String| {
        leaves.assigns.contains(name) || needs.assigned.contains(name) || leaves.is_open && leaves.ends_on_state
    };
    let is_missing =
        |name: &String| !changes.contains_key(&Name::Variable(name.clone())) && std::env::var_os(name).is_none();
    let variables = needs.variables.iter().filter(|name| {
        loss.names.contains(*name)
            || (loss.is_open && !loss.missed.contains(*name) && is_missing(name) && !is_shells_own(name))
    });
    let functions = needs.commands.iter().filter(|name| loss.names.contains(*name));
    let lacking: Vec<&str> = variables.chain(functions).filter(|name| !is_set_here(name)).map(String::as_str).collect();
    if !lacking.is_empty() {
        loss.missed.extend(lacking.iter().map(|&name| name.to_owned()));
        loss.has_stopped |= course.acts;
        let names = lacking.join("`, `");
        return Some(Lack::Named(format!("{}. This command needs `{names}`: set that again first", described(loss))));
    }
    (loss.is_open && !loss.has_stopped && course.acts).then(|| {
        loss.has_stopped = true;
        Lack::Possible(format!("{}. Set again what this command needs, and then send it again", described(loss)))
    })
}

fn is_shells_own(name: &str) -> bool {
    name.starts_with("BASH") || "EUID HOSTNAME IFS LINENO PPID PWD RANDOM SECONDS UID".split(' ').any(|it| it == name)
}

pub fn described(loss: &Loss) -> String {
    let names: Vec<String> = loss.names.iter().map(|name| format!("`{name}`")).collect();
    let what = match (loss.is_open, names.is_empty()) {
        (true, _) => "variables, functions and active environments".to_owned(),
        (false, true) => "what it set".to_owned(),
        (false, false) => names.join(", "),
    };
    format!("{}. Lost: {what}", loss.cause)
}

/// `foreseen` is the shell as the command would leave it.
pub fn hidden_code(foreseen: &Memory) -> Option<String> {
    let shell = foreseen.shell.as_ref()?;
    let functions = shell.functions.iter().map(|(name, _)| name).filter(|name| runs_unseen(name));
    let variables = shell.variables.iter().map(|(name, _)| name).filter(|name| name.starts_with(OWN_PREFIX));
    let name = functions.chain(variables).next()?;
    Some(format!("a definition of `{name}` would act outside the commands that are checked. Use another name"))
}
