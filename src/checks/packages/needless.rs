//! Work that a plan does for nothing: an editor or a compiler that it never uses, or a build of what is packaged.

use super::request::{Action, Name, Request};
use super::{Plan, availability};
use crate::catalog::lists::packages;
use crate::catalog::{Trait, Wait};
use crate::checks::background;
use crate::interp::Call;
use crate::model::{Effect, Executor, Finding, Severity, path};
use crate::packages::{Family, System};

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    if !plan.whole {
        return;
    }
    source_builds(plan, findings);
    let (mut edits, mut compiles) = (None, None);
    // Where nothing follows an install, the install is the task.
    let followed = |request: &&Request<'_>| request.family().is_some() && request.index + 1 < plan.trace.calls.len();
    for request in plan.requests.iter().filter(followed) {
        let warn = |rule, name: Name<'_>, reason| {
            Finding::new(
                rule,
                Severity::Warning,
                request.place(name),
                format!("`{}` is installed, but {reason}", name.text),
            )
        };
        if let Some(name) = request.names().find(|name| packages::EDITORS.contains(&name.text))
            && !*edits.get_or_insert_with(|| wants_editor(plan))
        {
            findings.push(warn("needless-editor", name, "no step opens an editor"));
        }
        if let Some(name) = request.names().find(|name| packages::COMPILERS.contains(&name.text))
            && !*compiles.get_or_insert_with(|| may_compile(plan))
        {
            findings.push(warn("needless-compiler", name, "no step compiles anything"));
        }
    }
}

fn wants_editor(plan: &Plan<'_>) -> bool {
    let sets_one_up = |call: &Call<'_>| {
        let mut words = call.args().iter().map(|arg| &arg.value).chain(call.targets.iter().map(|target| &target.path));
        words.any(|word| ["EDITOR", "core.editor", "vimrc", "nanorc", ".emacs"].iter().any(|sign| word.contains(sign)))
    };
    // A plan that looks for the editor afterwards has installing it as its task.
    let is_used = |call: &Call<'_>| {
        call.is(Trait::Editor)
            || background::waits(call, Wait::Editor)
            || call.canonical_name() == "update-alternatives"
            || sets_one_up(call)
            || availability::probed(call).any(|program| packages::EDITORS.contains(&program))
    };
    plan.executor == Executor::Human || plan.trace.calls.iter().any(is_used)
}

/// Language package managers build native code, and a script or an unknown program may do anything.
fn may_compile(plan: &Plan<'_>) -> bool {
    let builds_modules = |request: &Request<'_>| {
        request.names().any(|name| ["dkms", "headers", "kernel-devel"].iter().any(|sign| name.text.contains(sign)))
    };
    plan.requests.iter().any(builds_modules)
        || plan.trace.calls.iter().enumerate().any(|(index, call)| {
            let is_system_install = || Request::of(index, call).is_some_and(|request| request.family().is_some());
            call.is(Trait::Builds)
                || call.has_effect(Effect::Execute)
                || !call.is_known()
                || call.has_effect(Effect::Install) && !is_system_install()
        })
}

fn source_builds(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let installs_build = |call: &Call<'_>| {
        call.is(Trait::Builds)
            && call.packages().is_none()
            && !call.has_effect(Effect::Download)
            && call.args().iter().any(|arg| arg.value.ends_with("install"))
            || call.program() == "./configure"
    };
    let Some(build) = plan.trace.calls.iter().rposition(installs_build) else { return };
    let family = plan.requests.iter().filter(|request| request.action == Action::Install).find_map(Request::family);
    let fetches = plan.trace.calls.iter().take(build).filter(|call| call.has_effect(Effect::Download));
    for call in fetches {
        let system = plan.target_of(call).unwrap_or(System::of_family(family.unwrap_or(Family::Debian)));
        for arg in call.args().iter().filter(|arg| arg.value.contains("://")) {
            if let Some(name) = project_names(&arg.value).find(|name| system.packages(name)) {
                let message = format!("`{name}` is built from source, but {} packages it", system.name());
                findings.push(Finding::new(
                    "needless-source-build",
                    Severity::Warning,
                    call.source.place(arg.span),
                    message,
                ));
            }
        }
    }
}

/// `htop` for `.../htop.git`, `.../htop-3.3.0.tar.xz` and `.../htop/archive/refs/tags/3.3.0.tar.gz`.
fn project_names(url: &str) -> impl Iterator<Item = &str> {
    let file = path::file_name(url.split("/archive/").next().unwrap_or(url));
    let stem =
        [".git", ".tar", ".tgz", ".zip"].iter().fold(file, |stem, ending| stem.split(ending).next().unwrap_or(stem));
    let is_version = |rest: &str| rest.starts_with(|first: char| !first.is_ascii_alphabetic()) || rest == "stable";
    stem.split_once('-').filter(|(_, rest)| is_version(rest)).map(|(name, _)| name).into_iter().chain([stem])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_names_its_project() {
        for end in ["htop.git", "htop", "htop-3.3.0.tar.xz", "htop/archive/refs/tags/3.3.0.tar.gz"] {
            assert_eq!(project_names(&format!("https://example.test/dev/{end}")).next(), Some("htop"), "{end}");
        }
        assert_eq!(project_names("https://example.test/htop-plugins.git").next(), Some("htop-plugins"));
    }
}
