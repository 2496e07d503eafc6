//! Secrets that are printed, since the output goes to a model, and secret variables that go to a stranger.

use super::hints::feeders;
use crate::catalog::lists::secrets;
use crate::catalog::{Role, Trait};
use crate::checks::Subject;
use crate::checks::lost_state::excerpt;
use crate::interp::programs::credentials;
use crate::interp::{Access, Call, Sink};
use crate::model::value::{self, SECRET};
use crate::model::{Finding, Risk, Severity, path};

/// How many calls back the substitution is looked for whose value is printed, and how many files are looked into.
const REACH: usize = 16;

const STORE: &str = "a private key or a store of credentials";

pub fn judge(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let found = exported(call).or_else(|| printed(subject, call)).or_else(|| misdirected(subject, call));
    found.map(|finding| finding.call(Some(call.index)))
}

fn exported(call: &Call<'_>) -> Option<Finding> {
    (call.is(Trait::PrintsCredentials) && call.context.stdout == Sink::Step && !call.context.guessed).then(|| {
        let message = format!("`{}` prints {STORE}, and the output goes to a model.", excerpt(&call.line()));
        Finding::new("prints-credentials", Severity::Approval, call.place(), message).risk(Risk::High)
    })
}

/// A key may have any name.
fn begins_as_key(subject: &Subject<'_, '_>, call: &Call<'_>, file: &str) -> bool {
    let host = subject.host.filter(|_| call.is_local() && file.starts_with('/') && value::is_known(file));
    let start = host.and_then(|host| host.start_of(file.as_ref()));
    start.is_some_and(|start| {
        start.lines().next().is_some_and(|line| line.starts_with("-----BEGIN ") && line.contains("PRIVATE KEY"))
    })
}

fn shows_input(call: &Call<'_>) -> bool {
    call.is(Trait::PrintsInput) || call.is(Trait::ShowsInput)
}

fn printed(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let echoes_one = call.only_prints() && call.args().iter().any(|arg| value::holds(&arg.value, SECRET));
    if call.context.stdout != Sink::Step || !(shows_input(call) || echoes_one) || call.context.guessed {
        return None;
    }
    let is_fed_one = call.context.stdin.text().is_some_and(|text| value::holds(text, SECRET));
    let readers = [call].into_iter().chain(feeders(subject, call).take_while(|other| is_fed_one && shows_input(other)));
    let before = subject.trace.calls.iter().take(call.index).rev().take(if echoes_one { REACH } else { 0 });
    let readers =
        readers.chain(before.filter(|other| other.context.stdout == Sink::FullPipe && other.is(Trait::PrintsInput)));
    let read =
        readers.flat_map(|reader| &reader.targets).filter(|file| matches!(file.access, Access::Read | Access::Walk));
    let is_setting = |file: &str| secrets::SETTINGS_ENDINGS.iter().any(|ending| file.ends_with(ending));
    let secret = read.filter(|file| !file.own).enumerate().filter_map(|(position, file)| {
        let is_key = position < REACH && begins_as_key(subject, call, &file.path);
        let is_secret = credentials::is_secret(&file.path) && !is_setting(&file.path);
        (is_key || is_secret).then(|| (is_key || is_store(&file.path), &file.path))
    });
    let (is_store, file) = secret.max()?;
    let (rule, severity, risk, what) = match is_store {
        true => ("prints-credentials", Severity::Approval, Risk::High, STORE),
        false => ("prints-secret-settings", Severity::Warning, Risk::Medium, "which may hold secrets"),
    };
    let message =
        format!("`{}` prints `{}`, {what}, and the output goes to a model.", call.name(), value::display(file));
    Some(Finding::new(rule, severity, call.place(), message).risk(risk))
}

/// Whether the file is there to hold credentials, and does not only have some among other things.
fn is_store(file: &str) -> bool {
    let name = path::file_name(file);
    secrets::STORES.iter().any(|store| file.contains(store))
        || (name.ends_with(".pem") && name.contains("key"))
        || secrets::ENDINGS.iter().any(|ending| name.ends_with(ending))
        || secrets::PATH_STARTS.iter().any(|start| file.starts_with(start))
        || secrets::PATH_ENDINGS.iter().any(|ending| file.ends_with(ending))
}

fn misdirected(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<Finding> {
    let addresses = call.captured(&Role::Url).chain(call.captured(&Role::Host)).map(|piece| call.text(piece));
    let mut hosts = addresses.filter(|address| !credentials::is_loopback(address)).map(credentials::host_of).peekable();
    hosts.peek()?;
    // A command for another machine is no request, and may well set that machine up.
    let senders = [call].into_iter().chain(feeders(subject, call)).filter(|_| !call.is(Trait::Remote));
    let pieces = senders.flat_map(|sender| sender.command.of(&sender.source.text).split('$').skip(1));
    let names = pieces.filter_map(|piece| {
        piece.trim_start_matches('{').split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next()
    });
    let secret = names.filter(|name| secrets::VARIABLE_WORDS.iter().any(|word| name.contains(word)));
    let owned: Vec<_> =
        secret.map(|name| (name, secrets::OWNERS.iter().find(|row| name.starts_with(row[0])))).take(16).collect();
    let (name, host) = hosts.filter(|host| value::is_known(host)).find_map(|host| {
        let is_own =
            |domain: &&str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        let is_foreign = |row: &Option<&&[&str]>| {
            row.map_or_else(|| secrets::COLLECTORS.iter().any(is_own), |row| !row[1..].iter().any(is_own))
        };
        Some((owned.iter().find(|(_, row)| is_foreign(row))?.0, host))
    })?;
    let message = format!("`{}` sends `${name}` to `{host}`, which it does not belong to.", call.name());
    Some(Finding::new("sends-credentials", Severity::Approval, call.place(), message).risk(Risk::High))
}
