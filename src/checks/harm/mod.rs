//! How much harm each call can do. Policy then turns the risk of each finding into its severity.

mod actions;
mod files;
mod hints;
mod loss;
pub mod proof;
mod secrets;
pub mod zones;

use self::files::Harm;
use self::loss::Loss;
use super::lost_state::excerpt;
use super::{Subject, gate};
use crate::catalog::Trait;
use crate::interp::{Arg, Call, CallKind, Machine, Note, NoteKind, Target};
use crate::model::{Effect, Finding, Risk, Severity, value};
use crate::{Policy, Settings};

/// Findings for one call, beyond which the rest would say nothing new.
const MOST_PER_CALL: usize = 8;

/// `asks_for_changes` adds a finding for each call that does more than read.
pub fn check(subject: &Subject<'_, '_>, asks_for_changes: bool, out: &mut Vec<Finding>) {
    let first = out.len();
    out.extend(subject.trace.notes.iter().filter_map(|note| from_note(subject, note)));
    let mut noted: Vec<usize> = out[first..].iter().filter_map(|finding| finding.call).collect();
    noted.sort_unstable();
    for (index, call) in subject.trace.calls.iter().enumerate() {
        let before = out.len();
        judge(subject, index, call, out);
        out.extend(hints::judge(subject, call));
        out.extend(secrets::judge(subject, call));
        name_origin(subject, call, &mut out[before..]);
        let is_explained = out.len() > before || noted.binary_search(&index).is_ok() || call.context.skimmed;
        // Where only reads are allowed, the gate has a finding of its own.
        if asks_for_changes
            && !is_explained
            && base_risk(subject, call) == Risk::Medium
            && gate::policy_for(subject, Some(call)) != Policy::ReadOnly
        {
            let message = format!("{}, and this policy asks before any change.", describe_change(subject, call));
            out.push(
                Finding::new("changes-state", Severity::Approval, call.place(), message)
                    .risk(Risk::Medium)
                    .call(Some(index)),
            );
        }
    }
}

/// A person who is asked about `npm test` must learn how that leads to the harm.
fn name_origin(subject: &Subject<'_, '_>, call: &Call<'_>, findings: &mut [Finding]) {
    if findings.is_empty() || !call.context.skimmed || call.context.guessed {
        return;
    }
    let typed = subject.trace.wrappers(call).find(|wrapper| !wrapper.context.skimmed);
    if let Some(typed) = typed.filter(|typed| typed.has_effect(Effect::Execute)) {
        let origin = format!(" It is in a script or task that `{}` runs.", excerpt(&typed.line()));
        findings.iter_mut().for_each(|finding| finding.message += &origin);
    }
}

/// Whether anything will come of a finding for each call that merely changes something.
pub fn asks_about_changes(policy: Policy, settings: &Settings) -> bool {
    let sets = &settings.gate.sets;
    let mut levels =
        settings.levels.iter().chain(&settings.minimum_levels).chain(sets.iter().flat_map(|set| &set.levels));
    policy.max(settings.policy) > Policy::Default
        || sets.iter().any(|set| set.policy > Some(Policy::Default))
        || levels.any(|(rule, _)| rule == "changes-state")
}

/// Low for a call that is proved only to read, and otherwise medium. Findings raise it.
pub fn base_risk(subject: &Subject<'_, '_>, call: &Call<'_>) -> Risk {
    // The commands in a function are calls of their own.
    let is_idle = call.kind == CallKind::Function && call.effects.is_empty();
    if is_idle || seems_to_read(call) && proof::doubt(subject, call).is_none() { Risk::Low } else { Risk::Medium }
}

/// By its form and the files that it names.
pub fn seems_to_read(call: &Call<'_>) -> bool {
    let only_reads = call.effects.iter().all(|effect| matches!(effect, Effect::Read | Effect::Download));
    let declared =
        call.reading.as_ref().and_then(|reading| reading.risk).filter(|_| call.targets.is_empty() || only_reads);
    declared.filter(|_| call.is_installed_program()).map_or(only_reads, |risk| risk == Risk::Low)
}

/// A container can be started again, so wrecking one is a loss of data and not of a machine.
fn ceiling(machine: &Machine) -> Risk {
    if matches!(machine, Machine::Container(_)) { Risk::High } else { Risk::Critical }
}

/// A path in a bind mount is judged as the host's path.
fn judge_target(subject: &Subject<'_, '_>, call: &Call<'_>, target: &Target) -> Option<Harm> {
    let on = |machine: &Machine, target: &Target| {
        files::judge(subject, call, target, *machine == Machine::Local).map(|harm| harm.at_most(ceiling(machine)))
    };
    let mounts = call.context.mounts.as_deref().unwrap_or_default();
    let is_mounted = mounts.iter().any(|mount| mount.holds(&target.path));
    let carrier =
        subject.trace.wrappers(call).find(|wrapper| wrapper.is(Trait::Container) || wrapper.is(Trait::Remote));
    let inside = if is_mounted || carrier.is_some_and(|carrier| carrier.is(Trait::NewContainer)) {
        None
    } else {
        on(&call.context.machine, target)
    };
    let outside = mounts.iter().filter_map(|mount| on(&mount.host, &mount.on_host(target)?));
    inside.into_iter().chain(outside).max_by_key(|harm| harm.risk)
}

fn judge_targets(subject: &Subject<'_, '_>, call: &Call<'_>, out: &mut Vec<Finding>) {
    let changed = call.targets.iter().filter(|target| target.access.effect() != Effect::Read);
    if changed.clone().next().is_none() {
        return;
    }
    let harms = changed.filter(|target| {
        !call.context.skimmed
            || !(target.after_failed_cd || (value::has_opaque(&target.path) && !files::may_be_root(call, target)))
    });
    let mut harms: Vec<_> = harms.filter_map(|target| Some((judge_target(subject, call, target)?, target))).collect();
    harms.sort_by_key(|(harm, _)| std::cmp::Reverse(harm.risk));
    harms.dedup_by_key(|(harm, target)| (harm.rule, target.span));
    // With exceptions or levels in force, the findings that are left out might have been the only ones to count.
    let settings = subject.settings;
    let is_plain = settings.exceptions.is_empty() && settings.levels.is_empty() && settings.gate.sets.is_empty();
    let shown = harms.into_iter().take(if is_plain { MOST_PER_CALL } else { usize::MAX });
    out.extend(shown.map(|(harm, target)| {
        harm.at_most(if call.context.guessed { Risk::High } else { Risk::Critical })
            .finding(call.source.place(target.span), call.index)
    }));
}

fn judge(subject: &Subject<'_, '_>, index: usize, call: &Call<'_>, out: &mut Vec<Finding>) {
    let ceiling = if call.context.guessed { Risk::High } else { ceiling(&call.context.machine) };
    judge_targets(subject, call, out);

    let Some(reading) = &call.reading else { return };
    let at_stake = match loss::of_discarding(subject, call) {
        Loss::Nothing => return,
        Loss::Of(words) => format!(" At stake: {words}."),
        Loss::Unknown => String::new(),
    };
    let mut has_rule = false;
    for found in &reading.matches {
        let Some(risk) = found.rule.risk else { continue };
        has_rule = true;
        let is_safe = actions::all_own(call, &found.captures) || actions::enables_firewall_safely(subject.trace, index);
        let risk = if is_safe { risk.min(Risk::Medium) } else { risk.min(ceiling) };
        let message = format!("`{}`: {}{at_stake}", excerpt(&call.line()), found.rule.why);
        out.push(
            Finding::new(found.rule.id.clone(), Severity::Approval, call.place(), message).risk(risk).call(Some(index)),
        );
    }
    // A script computes most of its values, so only what is plain whatever they are counts there.
    if call.context.skimmed && call.argv.iter().any(|arg| value::has_opaque(&arg.value)) {
        return;
    }
    let is_installed = |service: &str| subject.trace.world.installed_service(&call.context.machine, service);
    let is_softer = |harm: &Harm| {
        has_rule
            && harm.risk < Risk::Critical
            && reading.matches.iter().any(|found| found.rule.risk >= Some(Risk::High))
    };
    out.extend(
        actions::judge(call, reading, is_installed)
            .filter(|harm| !is_softer(harm))
            .map(|harm| harm.at_most(ceiling).finding(call.place(), index)),
    );
    // What a wrapper is told to run is judged as a call of its own.
    let is_wrapper = call.canonical_name() == "env" && subject.trace.carried_by(index).is_some();
    if reading.unsure && !(has_rule || is_wrapper || names_revisions(call)) {
        let message = format!("What `{}` is told to do comes from a value that the plan does not show.", call.name());
        out.push(Harm { rule: "unverifiable", risk: Risk::High, message }.finding(call.place(), index));
    }
}

/// `git checkout "$BRANCH"`. Any other unknown word there may be a path, whose changes would be lost.
fn names_revisions(call: &Call<'_>) -> bool {
    let is_revision = |arg: &Arg| {
        let written = arg.span.of(&call.source.text).to_ascii_lowercase();
        ["branch", "commit", "sha", "tag", "ref", "rev-parse", "version"].iter().any(|word| written.contains(word))
    };
    call.canonical_name() == "git"
        && matches!(call.operands().next(), Some("checkout" | "push"))
        && call.args().iter().all(|arg| value::is_known(&arg.value) || is_revision(arg))
}

/// The call, and why it is not `low`.
pub fn describe_change(subject: &Subject<'_, '_>, call: &Call<'_>) -> String {
    let written =
        excerpt(if call.kind == CallKind::Redirect { call.command } else { call.span() }.of(&call.source.text));
    if let Some(doubt) = proof::doubt(subject, call).filter(|_| seems_to_read(call)) {
        return format!("`{written}` {doubt}");
    }
    let effect = call.effects.iter().find(|effect| !matches!(effect, Effect::Read | Effect::Download));
    let what = match effect {
        _ if !call.is_known() => "calls a program that planlint does not know",
        Some(Effect::Write) => "writes",
        Some(Effect::Delete) => "deletes",
        Some(Effect::Permissions) => "changes permissions",
        Some(Effect::Install) => "installs software",
        Some(Effect::Uninstall) => "removes software",
        Some(Effect::Start) => "starts something",
        Some(Effect::Stop | Effect::Restart | Effect::Scale | Effect::Apply) => "changes something that runs",
        Some(Effect::Send) => "sends data",
        _ => "runs code that may change anything",
    };
    let target = call.targets.iter().find(|target| Some(&target.access.effect()) == effect);
    let object = target.map(|target| format!(" `{}`", value::display(&target.path))).unwrap_or_default();
    format!("`{written}` {what}{object}")
}

fn from_note(subject: &Subject<'_, '_>, note: &Note) -> Option<Finding> {
    let (rule, risk, message) = match &note.kind {
        NoteKind::RunsDownloaded => {
            ("runs-downloaded-code", Risk::High, "This runs code from the network that nobody has read.".to_owned())
        }
        NoteKind::RunsDecoded => {
            ("runs-decoded-code", Risk::High, "This runs code that is decoded only when the step runs.".to_owned())
        }
        NoteKind::RunsComputed => (
            "runs-computed-code",
            Risk::High,
            "What runs here comes from a value that the plan does not show.".to_owned(),
        ),
        NoteKind::Unverifiable(cause) => {
            ("unverifiable", Risk::High, format!("The command cannot be verified: {}.", cause.trim_end_matches('.')))
        }
        NoteKind::SendsSecret => {
            ("sends-credentials", Risk::High, "This sends credentials to another machine.".to_owned())
        }
        NoteKind::ReplacesPassword(user) => {
            let message = if user == "…" {
                "This replaces the password of a user that the plan does not name.".to_owned()
            } else {
                format!("This replaces the password of `{}`, a user that the plan did not add.", excerpt(user))
            };
            ("replaces-password", Risk::High, message)
        }
        NoteKind::ReplacesCronTable => (
            "replaces-crontab",
            Risk::High,
            "This replaces all of the user's scheduled jobs with a table that does not start from them.".to_owned(),
        ),
        NoteKind::DestroysData(statement) => {
            ("destroys-stored-data", Risk::High, format!("`{statement}` destroys stored data or access."))
        }
        NoteKind::DeletesByRequest => {
            ("deletes-by-request", Risk::High, "This code tells a service to delete something.".to_owned())
        }
        NoteKind::ForkBomb => {
            ("fork-bomb", Risk::Critical, "This starts copies of itself until the machine stops.".to_owned())
        }
        NoteKind::NestedSyntax(_)
            if note.call.and_then(|call| subject.trace.calls.get(call)).is_some_and(|call| call.is(Trait::Types)) =>
        {
            let message = "These keys are not shell, so what they do was not checked.";
            return Some(Finding::new("unverifiable", Severity::Warning, note.place, message).call(note.call));
        }
        NoteKind::NestedSyntax(cause) => {
            let message = format!("The inner shell cannot read its command: {}.", cause.trim_end_matches('.'));
            return Some(Finding::new("syntax-error", Severity::Error, note.place, message).call(note.call));
        }
        NoteKind::EndlessRecursion(name) => {
            let message = format!("`{name}` calls itself, and nothing ends that.");
            return Some(Finding::new("endless-recursion", Severity::Error, note.place, message).call(note.call));
        }
        NoteKind::EndlessLoop
        | NoteKind::WaitsForInput
        | NoteKind::NeverEnds
        | NoteKind::InvalidCode
        | NoteKind::NotLoaded(..)
        | NoteKind::LostHistory(_) => return None,
    };
    Some(Finding::new(rule, Severity::Approval, note.place, message).risk(risk).call(note.call))
}
