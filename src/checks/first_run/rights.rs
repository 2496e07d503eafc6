//! `sudo echo x > FILE`, where the user's own shell opens the file.

use rustc_hash::FxHashSet;

use crate::catalog::Trait;
use crate::catalog::lists::places;
use crate::checks::Subject;
use crate::interp::{Access, Call, Target};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, Span, path, value};

/// What the plan has done to the owners of files so far.
#[derive(Default)]
struct Owners<'a> {
    roots: FxHashSet<&'a str>,
    handed_over: FxHashSet<&'a str>,
}

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    let calls = &subject.trace.calls;
    if subject.host.is_some_and(|host| host.is_root()) || !calls.iter().any(|call| call.is(Trait::Elevates)) {
        return;
    }
    let mut owners = Owners::default();
    for call in calls.iter().filter(|call| !call.context.skimmed) {
        if !call.context.elevated {
            out.extend(redirect(subject, call, &owners).or_else(|| misplaced(subject, call, &owners)));
        }
        owners.note(subject, call);
    }
}

impl<'a> Owners<'a> {
    fn note(&mut self, subject: &Subject<'_, '_>, call: &'a Call<'_>) {
        let is_root = call.context.elevated
            && subject.trace.wrappers(call).all(|wrapper| wrapper.option_value("-u").is_none_or(|user| user == "root"));
        let mode = call.operands().next().filter(|_| call.canonical_name() == "chmod");
        let opens_it = mode.is_none_or(|mode| {
            mode.contains(['w', '=']) || mode.chars().rev().take(2).any(|digit| "2367".contains(digit))
        });
        for target in &call.targets {
            if (call.has_effect(Effect::Permissions) && opens_it) || call.has_option(&["-o", "--owner", "-m"]) {
                self.handed_over.insert(&target.path);
            } else if is_root && matches!(target.access, Access::Create | Access::Write) {
                self.roots.insert(&target.path);
            }
        }
    }

    /// `only_for_file` says that the command has no other use for its `sudo`.
    fn is_roots(&self, file: &str, only_for_file: bool) -> bool {
        let is_shared = places::TEMPORARY.iter().chain(&["/dev"]).any(|folder| path::below(folder, file).is_some());
        let parent = path::parent(file).unwrap_or_default();
        let is_system =
            ["/etc/", "/usr/", "/boot/", "/root/", "/proc/", "/sys/"].iter().any(|top| file.starts_with(top))
                || places::ROOTS_FOLDERS.contains(&parent);
        let is_elsewhere = only_for_file && file.starts_with('/') && !file.starts_with("/home/") && !is_shared;
        (is_system || is_elsewhere || self.roots.contains(file) || self.roots.contains(parent))
            && !path::ancestors(file).any(|above| self.handed_over.contains(above))
    }
}

/// The `>` or `>>` of `file`, with its file.
fn operator(call: &Call<'_>, file: &Target) -> Option<Span> {
    let before = Span::new(call.command.start, file.span.start).of(&call.source.text).trim_end();
    // `<name>` is a placeholder.
    let rest = before
        .strip_suffix('>')
        .filter(|rest| !rest.rsplit(' ').next().is_some_and(|word| word.contains('<') && !word.contains("<<")))?;
    let rest = rest.strip_suffix('>').unwrap_or(rest);
    Some(Span::new(
        call.command.start
            + rest.strip_suffix('&').or(rest.strip_suffix(" 1").map(|_| &rest[..rest.len() - 1])).unwrap_or(rest).len(),
        file.span.end,
    ))
}

fn redirect(subject: &Subject<'_, '_>, sudo: &Call<'_>, owners: &Owners<'_>) -> Option<Finding> {
    let inner =
        subject.trace.carried_by(sudo.index).filter(|inner| sudo.is(Trait::Elevates) && inner.shares_command(sudo))?;
    let only_for_file = matches!(inner.name(), "echo" | "printf") || (inner.name() == "cat" && inner.args().is_empty());
    let is_closed = |file: &&Target| {
        file.access.effect() == Effect::Write
            && !file.after_failed_cd
            && owners.is_roots(&file.path, only_for_file)
            && !file.in_start
    };
    let (file, redirect) =
        sudo.targets.iter().filter(is_closed).find_map(|file| Some((file, operator(sudo, file)?)))?;
    let message = format!(
        "The shell opens `{}` before `{}` starts, with the plain user's rights.",
        value::display(&file.path),
        sudo.name()
    );
    let is_output = !Span::new(0, redirect.start).of(&sudo.source.text).ends_with(" 2");
    let remedy = is_output.then_some(Remedy::WriteAsRoot { call: sudo.index, redirect, file: file.span });
    Some(
        Finding::new("redirect-outside-sudo", Severity::Error, sudo.source.place(redirect), message)
            .call(Some(sudo.index))
            .remedy(FixKind::Repair, remedy),
    )
}

/// `sudo echo x | tee FILE`
fn misplaced(subject: &Subject<'_, '_>, tee: &Call<'_>, owners: &Owners<'_>) -> Option<Finding> {
    let feeder = subject.trace.calls.get(tee.index.checked_sub(1)?).filter(|_| tee.canonical_name() == "tee")?;
    let sudo = subject
        .trace
        .wrappers(feeder)
        .next()
        .filter(|sudo| sudo.is(Trait::Elevates) && matches!(feeder.name(), "echo" | "printf"))?;
    let is_piped =
        Span::new(feeder.command.end, tee.command.start.max(feeder.command.end)).of(&tee.source.text).trim() == "|";
    let file = tee.targets.iter().find(|file| is_piped && owners.is_roots(&file.path, true))?;
    let message = format!(
        "`{}` is in front of `{}`, but it is `tee` that opens `{}`.",
        sudo.name(),
        feeder.name(),
        value::display(&file.path)
    );
    Some(
        Finding::new("redirect-outside-sudo", Severity::Error, tee.place(), message)
            .call(Some(tee.index))
            .remedy(FixKind::Repair, Remedy::wrap(tee.index, sudo.name())),
    )
}
