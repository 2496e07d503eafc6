//! Wrong names given to apt, dnf, apk, zypper and pacman.

use rustc_hash::FxHashSet;

use super::request::{Action, Manager, Name, Request};
use super::rewrite::{self, Change, Fault};
use super::{Plan, facts, listed, runs_script};
use crate::catalog::lists::places;
use crate::catalog::{Packages, Trait};
use crate::interp::{Access, Call};
use crate::model::{Effect, Finding, FixKind, NewWord, Remedy, Severity};
use crate::packages::{Family, Judgement, Mistake, Supplier, System};

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let mut first_repository = None;
    let mut has_npm = None;
    let first_refresh = facts::first_refresh(plan);
    let mut faulty = Vec::new();
    for request in plan.requests.iter().filter(|request| request.action == Action::Install) {
        let Some(family) = request.family() else { continue };
        let added = *first_repository.get_or_insert_with(|| first_added_repository(plan));
        let install = Install {
            plan,
            request,
            system: plan.system_of(request.call, family),
            added_repository: added.is_some_and(|index| index <= request.index),
            is_refreshed: first_refresh.is_some_and(|index| index <= request.index),
        };
        let names = request.names().filter(|name| is_plain_name(name.text));
        let judged: Vec<_> =
            names.map(|name| (name, install.system.judge(name.text, install.added_repository))).collect();

        let tool = judged.iter().find_map(|(name, judgement)| match judgement {
            Judgement::Elsewhere(supplier @ (Supplier::Npm | Supplier::PythonTool), tool) => {
                Some((*name, *supplier, tool))
            }
            _ => None,
        });
        // Moving a tool rewrites the whole call, so its other names wait for the next round.
        if let Some((name, supplier, tool)) = tool {
            let npm_from = *has_npm.get_or_insert_with(|| first_with_npm(plan, added));
            findings.push(install.moved_tool(
                name,
                supplier,
                tool,
                npm_from.is_some_and(|index| index <= request.index),
            ));
            continue;
        }
        let mut named: FxHashSet<String> = request.names().map(|name| name.text.to_owned()).collect();
        let faults = judged.into_iter().filter_map(|(name, judgement)| install.fault(name, judgement, &mut named));
        faulty.push((request, faults.collect()));
    }
    rewrite::report(plan.trace, faulty, findings);
}

/// A version, a release, a pattern, a file and apt's trailing `-` all show that the author knows the package.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte))
        && ![".deb", ".rpm", ".apk", "-"].iter().any(|end| name.ends_with(end))
}

/// The index of the first call that may have added a repository.
fn first_added_repository(plan: &Plan<'_>) -> Option<usize> {
    let adds = |call: &Call<'_>| {
        let edits_sources = call.targets.iter().any(|target| {
            target.access.effect() != Effect::Read
                && target.access != Access::Delete
                && places::REPOSITORY_FILES.iter().any(|file| target.path.starts_with(file))
        });
        let is_source = |word: &str| {
            let is_release = call.packages() == Some(Packages::Rpm) && word.contains("-release");
            word.ends_with(".deb") || word.ends_with(".rpm") || is_release
        };
        let installs_file = || call.args().iter().any(|arg| is_source(&arg.value));
        edits_sources
            || call.is(Trait::AddsRepository)
            || call.has_effect(Effect::Install) && installs_file()
            || runs_script(call)
    };
    plan.trace.calls.iter().position(adds).into_iter().chain(plan.first_downloaded_code()).min()
}

/// The index of the first call by which npm is there. Debian's own `nodejs` comes without it, unlike its makers'.
fn first_with_npm(plan: &Plan<'_>, added_repository: Option<usize>) -> Option<usize> {
    if plan.has_program("npm") {
        return Some(0);
    }
    let brings_npm = |request: &&Request<'_>| {
        let makers_own = added_repository.is_some_and(|index| index < request.index);
        request.manager == Manager::Node
            || request.names().any(|name| name.text == "npm" || name.text == "nodejs" && makers_own)
    };
    plan.requests.iter().find(brings_npm).map(|request| request.index)
}

struct Install<'a> {
    plan: &'a Plan<'a>,
    request: &'a Request<'a>,
    system: System<'a>,
    added_repository: bool,
    /// The plan has fetched package lists by then.
    is_refreshed: bool,
}

impl Install<'_> {
    /// `named` holds the call's packages, so that a replacement is not written twice.
    fn fault<'n>(&self, name: Name<'n>, judgement: Judgement, named: &mut FxHashSet<String>) -> Option<Fault<'n>> {
        let (text, system) = (name.text, self.system.name());
        let error = |rule, message| Finding::new(rule, Severity::Error, self.request.place(name), message);
        let warning = |rule, message| Finding::new(rule, Severity::Warning, self.request.place(name), message);
        let mut replace = |meant: &str| {
            Change::Replace(meant.split(',').map(str::to_owned).filter(|name| named.insert(name.clone())).collect())
        };
        let (finding, change) = match judgement {
            Judgement::Fine | Judgement::Unknown | Judgement::Elsewhere(Supplier::Vendor, _)
                if self.is_unavailable(text) =>
            {
                (self.unavailable(name), Change::None)
            }
            Judgement::Fine | Judgement::Unknown if self.system.slip(text).is_some() => {
                let meant = self.system.slip(text)?;
                (super::misspelled(self.request.place(name), text, meant), Change::Suggest(meant.to_owned()))
            }
            Judgement::Fine => return None,
            Judgement::Renamed(new) => {
                (error("renamed-library", format!("this release of {system} calls `{text}` `{new}`")), replace(new))
            }
            Judgement::Dropped(successor) => {
                let finding = error("dropped-library", format!("this release of {system} no longer has `{text}`"));
                (
                    finding.help(successor.map(|it| format!("Its successor is `{it}`.")).unwrap_or_default()),
                    Change::None,
                )
            }
            Judgement::Core if self.is_deliberate() => return None,
            // An image may be stripped of it, and to name it does no harm.
            Judgement::Core if self.plan.kind.build().is_some() && self.system.may_be_package(text) => return None,
            Judgement::Core => {
                let message =
                    format!("`{text}` is part of every {system} installation, so there is nothing to install");
                (error("core-utility-installed", message), Change::Remove)
            }
            Judgement::StandardModule => {
                let message = format!("there is no package `{text}`; that module comes with Python");
                (error("stdlib-module-installed", message), Change::Remove)
            }
            // Its makers' packages conflict with the distribution's, and only the author knows which were meant.
            Judgement::Mistaken(Mistake::LookAlike(about), meant) if self.added_repository && meant == "docker.io" => {
                let finding = error("look-alike-package", format!("the package `{text}` is {about}"));
                (finding.help("Install `docker-ce` from Docker's repository, or else `docker.io`."), Change::None)
            }
            Judgement::Mistaken(mistake, meant) => {
                let (rule, what) = match mistake {
                    Mistake::Command => ("command-as-package", "is a command, not a package".to_owned()),
                    Mistake::Virtual => ("virtual-package", "is a virtual package with several providers".to_owned()),
                    Mistake::LookAlike(about) => ("look-alike-package", format!("as a package is {about}")),
                    Mistake::OtherName => ("foreign-package-name", format!("is not what {system} calls it")),
                };
                (error(rule, format!("`{text}` {what}")).help(format!("Install {}.", listed(meant))), replace(meant))
            }
            Judgement::Elsewhere(Supplier::SystemPython, package) => {
                let finding = error("other-ecosystem-package", format!("`{text}` is a name on PyPI, not on {system}"));
                (finding.help(format!("Install `{package}`, or use pip in a virtual environment.")), replace(&package))
            }
            // An earlier command of the session may have added the repository.
            Judgement::Elsewhere(Supplier::Vendor, _) | Judgement::Unknown if !self.plan.whole => return None,
            Judgement::Elsewhere(Supplier::Vendor, _) => {
                let message = format!("`{text}` comes from its makers' repository, which the plan does not add");
                (warning("package-needs-repository", message), Change::None)
            }
            Judgement::Elsewhere(supplier, project) => {
                let help = match supplier {
                    Supplier::Snap => format!("Use `snap install {project}`."),
                    Supplier::PythonLibrary => format!("Install `{project}` with pip, in a virtual environment."),
                    _ => "Use its makers' installer.".to_owned(),
                };
                let message = format!("{system} has no package `{text}`");
                // A repository that the plan added may well package it.
                let finding =
                    if self.added_repository { None } else { Some(error("other-ecosystem-package", message)) };
                (finding?.help(help), Change::None)
            }
            Judgement::Unknown => (
                warning("unknown-package", format!("`{text}` is not a package that {system} is known to have")),
                Change::None,
            ),
        };
        Some(Fault { name, finding, change })
    }

    /// Whether the target's own lists lack it. Those of apt are first refreshed, if the tables know the name.
    fn is_unavailable(&self, name: &str) -> bool {
        let call = self.request.call;
        let names_source = || call.args().iter().any(|arg| arg.value.starts_with('-') && arg.value.contains("repo"));
        self.system.facts().is_some_and(|facts| !facts.available.is_empty() && !facts.has_package(name))
            && self.plan.whole
            && !self.added_repository
            && !names_source()
            && !call.has_option(&["-X"])
            && (self.system.family != Family::Debian || self.is_refreshed || !self.system.packages(name))
    }

    fn unavailable(&self, name: Name<'_>) -> Finding {
        // New lists may bring a name that the tables know, or one with a new version in it.
        let is_versioned = name.text.contains(|digit: char| digit.is_ascii_digit()) && name.text.contains('-');
        let may_come = self.system.packages(name.text) || self.is_refreshed && is_versioned;
        let severity =
            if may_come { Severity::Warning } else { facts::severity_of_failure(self.plan, self.request.call) };
        let message = format!("the target's package lists have no `{}`", name.text);
        let help = self.system.slip(name.text).map(|meant| format!("`{meant}` is one slip away."));
        Finding::new("unknown-package", severity, self.request.place(name), message).help(help.unwrap_or_default())
    }

    /// These options ask for something other than "make sure that it is there".
    fn is_deliberate(&self) -> bool {
        self.request.call.has_option(match self.system.family {
            Family::Debian => &["--reinstall", "--only-upgrade", "--download-only", "--target-release"],
            Family::Rpm => &["--installroot", "--downloadonly", "--allowerasing"],
            Family::Alpine => &["--upgrade", "--root"],
            Family::Suse => &["--force", "-f", "--root", "--oldpackage"],
            Family::Arch => &["--root", "--downloadonly", "--overwrite"],
        })
    }

    fn moved_tool(&self, name: Name<'_>, supplier: Supplier, tool: &str, has_npm: bool) -> Finding {
        let (registry, installer, command) = if supplier == Supplier::Npm {
            ("npm", (!has_npm).then_some("npm"), "npm install -g")
        } else {
            // A system package is there for every user, so the tool goes on the system's PATH too.

            ("PyPI", Some("pipx"), "env PIPX_HOME=/opt/pipx PIPX_BIN_DIR=/usr/local/bin pipx install")
        };
        let message = format!("`{}` comes from {registry}, not from {}", name.text, self.system.name());
        let finding = Finding::new("other-ecosystem-package", Severity::Error, self.request.place(name), message);
        let help = format!("Install it with `{command} {tool}`.");
        let command = [NewWord::all(command), vec![NewWord::Value(tool.to_owned())]].concat();
        finding.help(help).remedy(FixKind::Repair, self.install_instead(name, installer, command))
    }

    /// The call with `installer` in place of `name`, followed by `command`.
    fn install_instead(&self, name: Name<'_>, installer: Option<&str>, command: Vec<NewWord>) -> Option<Remedy> {
        let call = self.request.call;
        let is_spelled_out = call.args().iter().all(|arg| arg.editable);
        if !is_spelled_out || installer.is_some_and(|installer| !self.system.packages(installer)) {
            return None;
        }
        let installer = installer.filter(|installer| self.request.names().all(|name| name.text != *installer));
        let words = call.argv.iter().enumerate().filter_map(|(index, arg)| {
            if index == name.arg.index + 1 {
                installer.map(|name| NewWord::Value(name.to_owned()))
            } else {
                Some(NewWord::Written(arg.span))
            }
        });
        let still_installs = installer.is_some() || self.request.names().count() > 1;
        let rest = still_installs.then(|| words.collect());
        Some(Remedy::ReplaceCall { call: call.index, commands: rest.into_iter().chain([command]).collect() })
    }
}
