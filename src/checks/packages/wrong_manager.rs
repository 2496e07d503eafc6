//! A package manager that the target does not have.

use super::request::{Action, Request};
use super::{Plan, availability, rewrite, system};
use crate::catalog::Packages;
use crate::catalog::lists::packages;
use crate::interp::Call;
use crate::model::{Finding, FixKind, NewWord, Remedy, Severity};
use crate::packages::{Family, Judgement, Supplier, System};

/// Returns whether it found one. Names are judged once they are in the target's terms.
pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) -> bool {
    let Some(target) = plan.target.map(System::of_target) else { return false };
    let is_native = |request: &Request<'_>| {
        request.family() == Some(target.family) && !(request.call.name() == "dnf" && target.predates_dnf())
    };
    let local: Vec<_> = plan.requests.iter().filter(|it| it.family().is_some() && it.call.is_local()).collect();
    if local.iter().all(|request| is_native(request)) {
        return false;
    }
    let before = findings.len();
    let adapts = plan.trace.calls.iter().any(|call| looks_at_the_system(plan, call));
    let mut refreshed = false;
    for step in local.chunk_by(|left, right| left.call.step == right.call.step) {
        let has_alternative = step.iter().any(|request| is_native(request));
        for request in step {
            let is_guarded = has_alternative || adapts && request.call.context.conditional;
            let is_there = plan.has_program(request.call.name());
            if !is_native(request) && !is_guarded && !is_there {
                let message = format!("{} has no `{}`", target.name(), request.call.name());
                let commands = translate(request, target, refreshed);
                let remedy = commands.map(|commands| Remedy::ReplaceCall { call: request.index, commands });
                let finding = Finding::new("wrong-package-manager", Severity::Error, request.call.place(), message);
                let help = format!("Use `{}`, with that distribution's package names.", program(target));
                findings.push(finding.help(help).remedy(FixKind::Repair, remedy));
            }
            refreshed |= matches!(request.action, Action::Refresh | Action::Upgrade | Action::Install);
        }
    }
    findings.len() > before
}

/// Such a plan chooses its package manager as it runs.
fn looks_at_the_system(plan: &Plan<'_>, call: &Call<'_>) -> bool {
    let names_release =
        |text: &str| text.starts_with("/etc/") && (text.ends_with("release") || text.ends_with("_version"));
    let is_manager = |name: &str| {
        plan.catalog
            .program(name)
            .and_then(|it| it.packages)
            .is_some_and(|kind| !matches!(kind, Packages::Python | Packages::Node))
    };
    call.name() == "lsb_release"
        || call.args().iter().any(|arg| names_release(&arg.value))
        || availability::probed(call).any(is_manager)
}

fn program(target: System<'_>) -> &'static str {
    match target.family {
        Family::Debian => "apt-get",
        Family::Rpm if target.predates_dnf() => "yum",
        Family::Rpm => "dnf",
        Family::Alpine => "apk",
        Family::Suse => "zypper",
        Family::Arch => "pacman",
    }
}

/// The command line for `action`, up to the names of any packages.
pub fn command(target: System<'_>, action: Action) -> Option<String> {
    Some(format!("{} {}", program(target), arguments(target.family, action)?))
}

/// The commands that do the same on `target`; `None` when unsure.
fn translate(request: &Request<'_>, target: System<'_>, refreshed: bool) -> Option<Vec<Vec<NewWord>>> {
    let (call, from) = (request.call, request.family()?);
    if from == target.family {
        let arguments = call.args().first().map(|first| NewWord::Written(first.span.to(call.span())));
        return Some(vec![NewWord::all(program(target)).into_iter().chain(arguments).collect()]);
    }
    let mut options = call.args().iter().map(|arg| arg.value.as_str()).filter(|arg| arg.starts_with('-'));
    if !options.all(|option| is_inessential(from, option)) || !rewrite::is_fixed_text(request) {
        return None;
    }
    let operands = || call.operands().skip(usize::from(from != Family::Arch));
    let names = match request.action {
        _ if installs_compilers(call) => installed_as("build-essential", Family::Debian, target)?,
        Action::Install => {
            let each = request.names().map(|name| installed_as(name.text, from, target));
            each.collect::<Option<Vec<_>>>()?.concat()
        }
        // An equivalent may hold more than the original, so only the very same package is removed.
        Action::Remove if call.args().iter().all(|arg| arg.editable) => {
            operands().map(|name| target.translate(from, name).filter(|same| *same == name)).collect::<Option<_>>()?
        }
        Action::Refresh | Action::Upgrade | Action::Prune if operands().next().is_none() => Vec::new(),
        Action::Tidy => Vec::new(),
        _ => return None,
    };
    // With nothing left to install, the nearest harmless thing is to fetch the lists.
    let action = match request.action {
        Action::Install if names.is_empty() => Action::Refresh,
        Action::Other => Action::Install,
        same => same,
    };
    let command = |action| Some(NewWord::all(&command(target, action)?));
    let line =
        command(action)?.into_iter().chain(names.iter().map(|name| NewWord::Value((*name).to_owned()))).collect();
    let needs_lists =
        target.family == Family::Debian && !refreshed && matches!(action, Action::Install | Action::Upgrade);
    Some(command(Action::Refresh).filter(|_| needs_lists).into_iter().chain([line]).collect())
}

fn installs_compilers(call: &Call<'_>) -> bool {
    let operands = call.operands().collect::<Vec<_>>().join(" ").to_ascii_lowercase().replace('-', " ");
    let group = ["groupinstall ", "group install ", "install @"].iter().find_map(|verb| operands.strip_prefix(verb));
    group == Some("development tools")
}

fn is_inessential(family: Family, option: &str) -> bool {
    let letters = match family {
        Family::Debian | Family::Rpm => "yq",
        Family::Alpine => "qU",
        Family::Suse => "nyq",
        Family::Arch => "SRyuq",
    };
    packages::INESSENTIAL_OPTIONS.contains(&option) || option.chars().skip(1).all(|letter| letters.contains(letter))
}

/// The packages of `target` that stand for `name`; none if it needs no install there.
fn installed_as<'a>(name: &'a str, from: Family, target: System<'_>) -> Option<Vec<&'a str>> {
    if !system::is_plain_name(name) {
        return None;
    }
    if packages::MANAGERS_OWN.contains(&name) {
        return Some(Vec::new());
    }
    if let Some(found) = target.translate(from, name) {
        return Some(found.split(',').collect());
    }
    // The next round corrects a name that the target's own tables know to be wrong.
    let is_corrected = matches!(
        target.judge(name, false),
        Judgement::Mistaken(..) | Judgement::Core | Judgement::Elsewhere(Supplier::Npm, _)
    );
    if target.packages(name) || is_corrected {
        return Some(vec![name]);
    }
    match System::of_family(from).judge(name, false) {
        Judgement::Mistaken(_, meant) => Some(target.translate(from, meant)?.split(',').collect()),
        _ => None,
    }
}

fn arguments(family: Family, action: Action) -> Option<&'static str> {
    let [install, remove, refresh, upgrade, tidy] = match family {
        Family::Debian => ["install -y", "remove -y", "update", "upgrade -y", "clean"],
        Family::Rpm => ["install -y", "remove -y", "makecache", "upgrade -y", "clean packages"],
        Family::Alpine => ["add", "del", "update", "upgrade", ""],
        Family::Suse => ["-n install", "-n remove", "-n refresh", "-n update", "clean"],
        Family::Arch => ["-S --noconfirm --needed", "-R --noconfirm", "-Sy", "-Syu --noconfirm", "-Sc --noconfirm"],
    };
    let chosen = match action {
        Action::Install => install,
        Action::Remove => remove,
        Action::Refresh => refresh,
        Action::Upgrade => upgrade,
        Action::Tidy => tidy,
        Action::Prune if matches!(family, Family::Debian | Family::Rpm) => "autoremove -y",
        Action::Prune | Action::Other => "",
    };
    Some(chosen).filter(|words| !words.is_empty())
}
