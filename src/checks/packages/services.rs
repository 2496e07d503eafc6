//! A service that the plan installed, called by its name in another distribution.

use super::Plan;
use crate::catalog::Trait;
use crate::catalog::lists::services;
use crate::model::{Finding, FixKind, Remedy, Severity};

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    // A plan that names several families' managers chooses among them, and among their services, as it runs.
    let mut families = plan.requests.iter().filter_map(|request| request.family());
    let Some(family) = families.next().filter(|first| families.all(|other| other == *first)) else { return };
    for row in services::RENAMED.iter().filter(|row| row[0] == family.key()) {
        let [_, package, foreign, native] = row else { continue };
        let mut installs = plan.requests.iter().filter(|request| request.family().is_some());
        let Some(install) = installs.find(|request| request.names().any(|name| name.text == *package)) else {
            continue;
        };
        let later =
            plan.trace.calls.iter().skip(install.index).filter(|call| {
                call.is(Trait::ControlsServices) && call.context.machine == install.call.context.machine
            });
        for call in later {
            for (position, arg) in call.argv.iter().enumerate() {
                let Some(ending @ ("" | ".service")) = arg.value.strip_prefix(foreign) else { continue };
                let message = format!("The service of the package `{package}` is `{native}`, not `{foreign}`");
                let finding =
                    Finding::new("foreign-service-name", Severity::Error, call.source.place(arg.span), message);
                findings.push(
                    finding
                        .remedy(FixKind::Repair, Remedy::set_word(call.index, position, format!("{native}{ending}"))),
                );
            }
        }
    }
}
