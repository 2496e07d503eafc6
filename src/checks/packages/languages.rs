//! Wrong names given to Python's and Node's package managers.

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use super::request::{Action, Manager, Name, Request};
use super::rewrite::{self, Change, Fault};
use super::{Plan, misspelled, requirements};
use crate::model::{Finding, Place, Severity};
use crate::packages::{node, node_slip, python, python_slip};

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    let mut faulty = Vec::new();
    for request in plan.requests.iter().filter(|request| request.action == Action::Install) {
        let call = request.call;
        let faults: Vec<_> = match request.manager {
            // Python 2 has other standard modules, and without an index the names are those of local files.
            Manager::Python if call.name().starts_with("pip2") || call.has_option(&["--no-index"]) => continue,
            Manager::Python => {
                let minor = plan.target_of(call).and_then(|system| system.python_minor());
                requirements::check(plan, request, minor, findings);
                let named = OnceCell::new();
                let fault = |name| {
                    let Name { text, .. } = name;
                    let (finding, change) = python_fault(text, minor, || request.place(name))?;
                    Some(Fault { name, finding, change: unless_named(change, named.get_or_init(|| projects(request))) })
                };
                request.names().filter_map(fault).collect()
            }
            Manager::Node => request.names().filter_map(|name| node_fault(request, name)).collect(),
            Manager::System(_) => continue,
        };
        if !faults.is_empty() {
            faulty.push((request, faults));
        }
    }
    rewrite::report(plan.trace, faulty, findings);
}

fn projects(request: &Request<'_>) -> FxHashSet<String> {
    request
        .names()
        .filter_map(|name| python::split_requirement(name.text))
        .map(|(name, _)| python::project(name))
        .collect()
}

/// A replacement that the call already names is a removal.
fn unless_named(change: Change, named: &FxHashSet<String>) -> Change {
    let is_named = |replacement: &String| named.contains(&python::project(replacement));
    match change {
        Change::Replace(replacements) if replacements.iter().all(is_named) => Change::Remove,
        other => other,
    }
}

/// `minor` is N when the plan is known to run Python 3.N.
pub fn python_fault(requirement: &str, minor: Option<u32>, place: impl Fn() -> Place) -> Option<(Finding, Change)> {
    let (name, constraints) = python::split_requirement(requirement)?;
    let error = |rule, message| Finding::new(rule, Severity::Error, place(), message);
    let warning = |rule, message| Finding::new(rule, Severity::Warning, place(), message);
    // A marker such as `; python_version < "3.4"` shows that the author knows when it applies.
    if constraints.contains(';') {
        return None;
    }
    Some(match python::judge(name, minor) {
        python::Judgement::Fine => {
            let meant = python_slip(name)?;
            (misspelled(place(), name, meant), Change::Suggest(format!("{meant}{constraints}")))
        }
        python::Judgement::Standard => {
            let finding =
                error("stdlib-module-installed", format!("`{name}` comes with Python, and pip cannot install it"));
            let is_split_off = name.eq_ignore_ascii_case("tkinter") || name == "venv";
            let help = "Debian and Ubuntu ship it separately, as `python3-tk` or `python3-venv`.";
            (if is_split_off { finding.help(help) } else { finding }, Change::Remove)
        }
        python::Judgement::Backport => {
            let message =
                format!("`{name}` comes with Python; the project of that name is an old backport or something else");
            (warning("stdlib-backport-installed", message), Change::None)
        }
        python::Judgement::Removed { last, successor } => {
            let message = format!("`{name}` was a standard module until Python 3.{last}");
            match successor {
                Some(project) => (
                    error("stdlib-module-installed", message).help(format!("`{project}` provides it now.")),
                    Change::Replace(vec![project.to_owned()]),
                ),
                None => (warning("stdlib-backport-installed", message), Change::None),
            }
        }
        // Placeholders such as `sklearn==0.0` install, and only a frozen environment names them so.
        python::Judgement::ImportName(_) if constraints.starts_with("==0.0") => return None,
        python::Judgement::ImportName(project) => {
            let finding =
                error("import-name-as-package", format!("`{name}` is what the code imports, not what pip installs"));
            (finding.help(format!("Install `{project}`.")), Change::Replace(vec![format!("{project}{constraints}")]))
        }
        python::Judgement::Ambiguous(_) if !constraints.is_empty() => return None,
        python::Judgement::Ambiguous(project) => {
            let message = format!("`import {name}` usually means `{project}`; the project `{name}` is another one");
            (warning("ambiguous-import-name", message), Change::Suggest(project.to_owned()))
        }
    })
}

fn node_fault<'a>(request: &Request<'_>, name: Name<'a>) -> Option<Fault<'a>> {
    let (rule, severity, ending, change) = match node::judge(name.text) {
        node::Judgement::Fine => {
            let (package, version) =
                name.text.split_at(name.text.rfind('@').filter(|at| *at > 0).unwrap_or(name.text.len()));
            let meant = node_slip(package)?;
            let finding = misspelled(request.place(name), package, meant);
            return Some(Fault { name, finding, change: Change::Suggest(format!("{meant}{version}")) });
        }
        node::Judgement::BuiltIn => ("node-builtin-installed", Severity::Error, "", Change::Remove),
        node::Judgement::Polyfill => {
            ("node-polyfill-installed", Severity::Warning, ", which ignores the package of that name", Change::None)
        }
    };
    let message = format!("`{}` is built into Node.js{ending}", name.text);
    Some(Fault { name, finding: Finding::new(rule, severity, request.place(name), message), change })
}
