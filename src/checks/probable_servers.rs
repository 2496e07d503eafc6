//! A project's own server, which only a later request to its port gives away.

use std::collections::BTreeSet;

use super::{Subject, background, hangs};
use crate::catalog::lists::services;
use crate::catalog::{Role, Wait};
use crate::interp::programs::credentials;
use crate::interp::{Call, CallKind, NoteKind};
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, path, value};

pub fn check(subject: &Subject<'_, '_>, out: &mut Vec<Finding>) {
    if !subject.trace.calls.iter().any(|call| call.has_effect(Effect::Execute)) {
        return;
    }
    let mut candidate: Option<(usize, &Call<'_>)> = None;
    // Ports that something else may serve, or that were in use before.
    let mut explained = BTreeSet::new();
    let calls = subject.trace.calls.iter().enumerate().filter(|(_, call)| call.is_local() && !call.context.skimmed);
    for (index, call) in calls.filter(|(_, call)| call.kind == CallKind::Program && !call.effects.is_empty()) {
        if may_serve(subject, index, call) {
            let mut ports = named_ports(call).peekable();
            if ports.peek().is_none() {
                return;
            }
            explained.extend(ports);
            continue;
        }
        let requested = call.captured(&Role::Url).filter_map(|piece| local_port(call.text(piece)));
        for port in requested.filter(|port| !explained.contains(port)) {
            out.extend(candidate.take().map(|(index, server)| finding(index, server, port)));
        }
        let mut addresses = call.args().iter().filter_map(|arg| local_port(&arg.value)).peekable();
        let is_client = addresses.peek().is_some();
        explained.extend(addresses);
        if call.has_effect(Effect::Execute) && !is_client {
            candidate = (runs_application(call) && hangs::severity(subject, call, Wait::Server).is_some())
                .then_some((index, call));
        }
    }
}

fn finding(index: usize, server: &Call<'_>, port: u16) -> Finding {
    let message = format!(
        "`{}` is probably the server that a later command expects on port {port}, and then its step never ends.",
        super::lost_state::excerpt(&server.line())
    );
    Finding::new("probable-server", Severity::Warning, server.place(), message)
        .call(Some(index))
        .remedy(FixKind::Suggestion, Remedy::Background { call: index })
}

fn may_serve(subject: &Subject<'_, '_>, index: usize, call: &Call<'_>) -> bool {
    let never_ends =
        || subject.trace.notes.iter().any(|note| note.call == Some(index) && note.kind == NoteKind::NeverEnds);
    call.context.background
        || call.has_effect(Effect::Start)
        || call.has_effect(Effect::Restart)
        || background::waits(call, Wait::Server)
        || (!call.known_files.is_empty() && call.has_effect(Effect::Execute) && never_ends())
}

fn named_ports<'a>(call: &'a Call<'_>) -> impl Iterator<Item = u16> + 'a {
    let words = call.args().iter().flat_map(|arg| arg.value.split([':', '=', '/']));
    words.filter_map(|word| word.parse().ok()).filter(|number| *number >= 80)
}

fn local_port(address: &str) -> Option<u16> {
    if !address.as_bytes().contains(&b':') {
        return None;
    }
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (host, port) = rest.split(['/', '?', '#']).next()?.rsplit_once(':')?;
    port.parse().ok().filter(|_| !host.is_empty() && credentials::is_loopback(address))
}

/// Whether it runs a project's program. Shell scripts are left out, since they mostly start a server and return.
fn runs_application(call: &Call<'_>) -> bool {
    let script = call.captured(&Role::Script).next().map(|piece| call.text(piece));
    let program = match call.canonical_name() {
        "python" | "node" | "java" | "ruby" | "bun" | "deno" => script,
        "go" | "cargo" | "dotnet" if call.operands().next() == Some("run") => call.operands().last(),
        _ if !call.is_known() && !call.is_installed_program() => Some(call.program()),
        _ => None,
    };
    let names_job = |word: &str| services::JOB_WORDS.iter().any(|job| path::file_name(word).contains(job));
    program.is_some_and(|program| {
        value::is_known(path::file_name(program)) && !program.ends_with(".sh") && !names_job(program)
    }) && !call.args().iter().any(|arg| names_job(&arg.value) && !arg.value.contains(['-', '.']))
}
