//! Commands of packages that uv, poetry or npm put into a project, where `PATH` does not lead.

use std::path::Path;

use crate::catalog::lists::packages;
use crate::catalog::{Packages, Role, Trait};
use crate::checks::Subject;
use crate::interp::environments::python;
use crate::interp::{Call, CallKind};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, path};

const MOST_PROJECTS: usize = 16;
const MOST_PACKAGES: usize = 256;

struct Project<'a, 'c> {
    installer: &'a Call<'c>,
    /// The words that run a command in it.
    runner: &'static str,
    /// `*` stands for what the project's own files list.
    packages: Vec<String>,
}

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let (mut projects, mut is_new_project): (Vec<Project<'_, '_>>, _) = (Vec::new(), false);
    let mut global: Vec<&str> = Vec::new();
    for call in subject
        .trace
        .calls
        .iter()
        .filter(|call| call.kind == CallKind::Program && call.is_local() && !call.context.skimmed)
    {
        let around = || {
            projects.iter().rev().filter(|project| path::below(&project.installer.directory, &call.directory).is_some())
        };
        let fetcher = subject.trace.wrappers(call).next().filter(|wrapper| wrapper.canonical_name() == "npx");
        let is_global =
            || global.iter().any(|package| *package == call.name() || node_package_of(call.name()) == Some(package));
        match fetcher {
            Some(_) if is_global() => {}
            Some(npx) => out.extend(other_package(subject, npx, call, around(), is_new_project)),
            None => out.extend(
                around()
                    .find(|project| project.is_wanted_by(subject, call))
                    .filter(|_| !is_global())
                    .map(|project| project.finding(call)),
            ),
        }
        is_new_project |= call.packages() == Some(Packages::Node) && call.operands().eq(["init"]);
        if !call.has_effect(Effect::Install) {
            continue;
        }
        let named = call.captured(&Role::Package).map(|piece| call.text(piece)).take(MOST_PACKAGES);
        let Some(row) =
            packages::PROJECT_RUNNERS.iter().find(|row| row[0] == call.name() && call.is(Trait::InstallsIntoProject))
        else {
            global.extend(
                named
                    .filter(|_| call.canonical_name() != "uv")
                    .map(unversioned)
                    .take(MOST_PACKAGES.saturating_sub(global.len())),
            );
            continue;
        };
        let mut names: Vec<String> = if call.packages() == Some(Packages::Node) {
            named.map(|name| unversioned(name).to_owned()).collect()
        } else {
            python::installed_packages(call)
        };
        names.extend(names.is_empty().then(|| "*".to_owned()));
        projects.drain(..projects.len().saturating_sub(MOST_PROJECTS));
        projects.push(Project { installer: call, runner: row[1], packages: names });
    }
}

/// `@scope/name` of `@scope/name@2`.
fn unversioned(package: &str) -> &str {
    package.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(package)
}

fn node_package_of(command: &str) -> Option<&'static &'static str> {
    packages::NODE_COMMANDS.iter().find(|row| row[1..].contains(&command)).map(|row| &row[0])
}

impl Project<'_, '_> {
    fn is_for_node(&self) -> bool {
        self.installer.packages() == Some(Packages::Node)
    }

    fn is_wanted_by(&self, subject: &Subject<'_, '_>, call: &Call<'_>) -> bool {
        let is_bare = call.program() == call.name()
            && call.environment.is_none()
            && !call.context.managed
            && !call.context.elevated
            && call.name() != self.installer.name()
            && call.steering.iter().all(|(name, _)| name != "PATH")
            && subject.trace.wrappers(call).all(|wrapper| wrapper.effects.is_empty() && wrapper.name() != "command");
        if self.is_for_node() {
            return is_bare
                && node_package_of(call.name()).is_some_and(|package| self.packages.iter().any(|own| own == package));
        }
        let module = subject.trace.carried_by(call.index);
        // An environment that was active is the one that these tools install into.
        is_bare
            && self.installer.environment.is_none()
            && (call.is_python() || !call.is(Trait::ReadsActivation))
            && python::wants_packages(call, module, &self.packages)
            && (call.is_python()
                || !subject.host.is_some_and(|host| host.has_program(call.name()))
                || self.packages.iter().any(|package| python::provides(package, call)))
    }

    fn finding(&self, call: &Call<'_>) -> Finding {
        let message = format!(
            "`{}` installs into the project, but this `{}` is looked for on `PATH`.",
            self.installer.name(),
            call.name()
        );
        Finding::new("project-tool-called-bare", Severity::Error, call.place(), message)
            .call(Some(call.index))
            .remedy(FixKind::Repair, Remedy::wrap(call.index, self.runner))
    }
}

/// `npx tsc`, where no project has TypeScript: npx then fetches the unrelated package `tsc`.
fn other_package<'p>(
    subject: &Subject<'_, '_>,
    npx: &Call<'_>,
    call: &Call<'_>,
    mut projects: impl Iterator<Item = &'p Project<'p, 'p>>,
    is_new_project: bool,
) -> Option<Finding> {
    let package = *node_package_of(call.name()).filter(|package| {
        **package != call.name() && call.argv[0].editable && !npx.has_option(&["-p", "--no", "--no-install"])
    })?;
    let installed = |host: &dyn crate::model::Host| {
        path::ancestors(&call.directory)
            .any(|folder| host.exists(&Path::new(folder).join("node_modules/.bin").join(call.name())))
            || host.has_program(call.name())
    };
    if projects.any(|project| project.packages.iter().any(|own| own == package || own == "*" || !is_new_project))
        || subject.host.is_some_and(installed)
    {
        return None;
    }
    let message = format!(
        "`{0}` is a command of the package `{package}`. Unless that is installed, npx fetches another package that is called `{0}`.",
        call.name()
    );
    let starts_project =
        call.args().first().is_some_and(|word| matches!(word.value.as_str(), "--init" | "init" | "new" | "create"));
    let severity = match () {
        _ if is_new_project || subject.host.is_some() => Severity::Error,
        _ if starts_project => Severity::Warning,
        // It is most likely run in a project that has the package.
        _ => return None,
    };
    let remedy = Remedy::AddWords { call: npx.index, after: 0, words: vec!["-p".to_owned(), package.to_owned()] };
    Some(
        Finding::new("npx-fetches-other-package", severity, npx.place(), message)
            .call(Some(npx.index))
            .remedy(FixKind::Repair, remedy),
    )
}
