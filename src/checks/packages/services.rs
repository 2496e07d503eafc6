//! A service that the plan installed, called by its name in another distribution.

use super::Plan;
use crate::model::{Finding, FixKind, Severity};
use crate::packages::Family;
use crate::repair;

/// A family, one of its packages, the service's name elsewhere, and its name here.
const RENAMED: [(Family, &str, &str, &str); 7] = [
    (Family::Debian, "apache2", "httpd", "apache2"),
    (Family::Debian, "cron", "crond", "cron"),
    (Family::Rpm, "httpd", "apache2", "httpd"),
    (Family::Rpm, "cronie", "cron", "crond"),
    (Family::Rpm, "redis", "redis-server", "redis"),
    (Family::Rpm, "openssh-server", "ssh", "sshd"),
    (Family::Arch, "apache", "apache2", "httpd"),
];

pub fn check(plan: &Plan<'_>, findings: &mut Vec<Finding>) {
    // A plan that names several families' managers chooses among them, and among their services, as it runs.
    let mut families = plan.requests.iter().filter_map(|request| request.family());
    let Some(family) = families.next().filter(|first| families.all(|other| other == *first)) else { return };
    for (_, package, foreign, native) in RENAMED.iter().filter(|row| row.0 == family) {
        let mut installs = plan.requests.iter().filter(|request| request.family().is_some());
        let Some(install) = installs.find(|request| request.names().any(|name| name.text == *package)) else {
            continue;
        };
        let later = plan.trace.calls.iter().skip(install.index).filter(|call| {
            matches!(call.name(), "systemctl" | "service") && call.context.machine == install.call.context.machine
        });
        for call in later {
            for (position, arg) in call.argv.iter().enumerate() {
                let Some(ending @ ("" | ".service")) = arg.value.strip_prefix(foreign) else { continue };
                let message = format!("the service of the package `{package}` is `{native}`, not `{foreign}`");
                let finding =
                    Finding::new("foreign-service-name", Severity::Error, call.source.place(arg.span), message);
                findings.push(
                    finding.fix(FixKind::Repair, repair::replace_arg(call, position, &format!("{native}{ending}"))),
                );
            }
        }
    }
}
