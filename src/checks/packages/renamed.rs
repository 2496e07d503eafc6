//! Programs that Debian installs under another name than their makers gave them.

use crate::catalog::lists::packages;
use crate::catalog::{Packages, Role};
use crate::interp::Call;
use crate::model::{Effect, Finding, FixKind, Remedy, Severity};

pub(super) fn check(calls: &[Call<'_>], out: &mut Vec<Finding>) {
    for row in packages::RENAMED_PROGRAMS {
        let &[package, usual, debian] = *row else { continue };
        let installs = |call: &Call<'_>| {
            call.packages() == Some(Packages::Debian)
                && call.context.must_succeed
                && call.has_effect(Effect::Install)
                && call.captured(&Role::Package).any(|it| call.text(it) == package)
        };
        let Some(first) = calls.iter().position(installs) else { continue };
        // The plan knows, and makes a link or an alias, or it gets the program from elsewhere.
        let names_it =
            |call: &Call<'_>| call.args().iter().any(|arg| arg.value.contains(debian) || arg.value == package);
        let later = calls.iter().enumerate().skip(first + 1).take_while(|(_, call)| !names_it(call));
        let is_meant =
            |call: &Call<'_>| call.program() == usual && call.context.machine == calls[first].context.machine;
        out.extend(later.filter(|(_, call)| is_meant(call)).map(|(index, call)| {
            let message = format!("apt's package `{package}` installs `{usual}` as `{debian}`.");
            let finding = Finding::new("renamed-program", Severity::Error, call.place(), message).call(Some(index));
            finding.remedy(FixKind::Repair, Remedy::set_word(index, 0, debian))
        }));
    }
}
