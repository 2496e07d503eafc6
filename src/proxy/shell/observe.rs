//! `planlint-sh` as an observer: it logs a verdict, and then starts the real shell exactly as it was asked to.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::invocation::{Invocation, Source};
use super::{Call, FORCED_COMMAND, MAX_SCRIPT_BYTES, Proxy, post, transfer};
use crate::config::{Configuration, Mode};
use crate::machine::files::read_text;
use crate::machine::{Machine, Streams, lineage, real_shell};
use crate::proxy::guard::{Attempt, Guard, Ruling};

/// Returns only if the shell cannot be started. `proxy` is an error if the settings are.
pub fn become_shell(call: &Call<'_>, proxy: Result<Proxy<'_>, String>) -> String {
    let source = Invocation::parse(call.words.clone()).map(|invocation| invocation.source);
    let is_bare = matches!(source, Ok(Source::Stdin)) && !lineage::is_inside_checked_command();
    let forced = std::env::var_os(FORCED_COMMAND).filter(|_| is_bare);
    let text = match (&source, &forced) {
        (_, Some(command)) => Ok(command.to_string_lossy().into_owned()),
        (Ok(Source::Command(command)), _) => Ok(command.clone()),
        (Ok(Source::File(path)), _) => {
            read_text(Path::new(path), MAX_SCRIPT_BYTES).ok_or(format!("cannot read {path}"))
        }
        // To read it first would hold up a client that waits for each answer.
        (Ok(Source::Stdin), _) => Err("a login or a script on stdin is not observed".to_owned()),
        (Err(cause), _) => Err(cause.clone()),
    };
    match &proxy {
        Ok(proxy) => drop(
            text.and_then(|text| record(proxy, &text))
                .map_err(|cause| proxy.guard.record_refusal(cause, proxy.circumstances(b""))),
        ),
        Err(cause) => drop(
            Guard::load(&call.flags, &post(None, false)).map(|it| it.record_refusal(cause.clone(), Default::default())),
        ),
    }
    let configuration = Configuration::load(&call.flags, Path::new("/"), Mode::Guarding).unwrap_or_default();
    let dialect = if call.name == "sh" { crate::Shell::Sh } else { configuration.settings.shell };
    let mut shell = match real_shell::find(configuration.settings.shell, configuration.proxy.real_shell.as_deref()) {
        Ok(program) => Command::new(program),
        Err(cause) => return cause,
    };
    let is_login = call.login || (is_bare && forced.is_none() && std::env::var_os("SSH_CONNECTION").is_some());
    shell.arg0(format!("{}{}", if is_login { "-" } else { "" }, real_shell::name(dialect))).args(&call.words);
    if !is_bare || forced.is_some() {
        lineage::mark_as_checked();
    }
    shell.args(forced.into_iter().flat_map(|command| [OsString::from("-c"), "--".into(), command]));
    format!("cannot start the shell: {}", shell.env_remove(FORCED_COMMAND).exec())
}

fn record(proxy: &Proxy<'_>, text: &str) -> Result<(), String> {
    let (guard, machine) = (&proxy.guard, Machine::here()?.with_streams(Streams::Shared));
    let open = |conversation: &String| guard.session(&["planlint-sh, observed", conversation]);
    let mut session = proxy.conversation.as_ref().map(open).transpose()?.flatten();
    let mut attempt = Attempt {
        command: text,
        runner: "planlint-sh",
        host: &machine,
        own_directory: None,
        background: false,
        state: &[],
        can_ask: Box::new(|| false),
        can_rewrite: true,
        veto: None,
        circumstances: proxy.circumstances(text.as_bytes()),
    };
    let judged = guard.check(&attempt, session.as_ref());
    let mut calls = judged.checked.report().steps.iter().flat_map(|step| &step.calls);
    if !proxy.transfers() && calls.any(|call| transfer::is_server(&call.argv)) {
        attempt.veto = Some(super::NO_TRANSFERS.to_owned());
    }
    if let (Ruling::Run(cleared), Some(mut session)) = (guard.rule(&attempt, judged, session.as_mut())?, session) {
        *session.memory_mut() = cleared.memory.unwrap_or_default();
        session.save()?;
    }
    Ok(())
}
