//! `low` is a proof. These are the reasons why a call that seems only to read may do more, or show a secret.

use std::path::Path;

use crate::catalog::lists::{reading as lists, secrets};
use crate::catalog::{GivenOption, Reading, Role, Style, Trait};
use crate::checks::Subject;
use crate::checks::lost_state::excerpt;
use crate::interp::programs::credentials::is_secret;
use crate::interp::programs::redirection::is_operators_file;
use crate::interp::{Access, Call, CallKind, Target};
use crate::model::value::{self, FOUND, HOME, SECRET};
use crate::model::{Effect, Policy, glob_matches, has_glob, path};

/// What stands in the way of the proof, as words that follow the call.
pub fn doubt(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    let of_program = || {
        let reading = call.reading.as_ref()?;
        redirected(subject, call, reading).or_else(|| (!reading.help).then(|| of_words(subject, call, reading))?)
    };
    let is_socket = |target: &&Target| target.path.starts_with("/dev/tcp/") || target.path.starts_with("/dev/udp/");
    let connects = || call.targets.iter().find(is_socket).map(|_| "opens a raw connection".to_owned());
    of_builtin(call).or_else(of_program).or_else(connects).or_else(|| secret(subject, call))
}

fn of_builtin(call: &Call<'_>) -> Option<String> {
    (call.kind == CallKind::Builtin).then_some(())?;
    let has_name = call.args().iter().any(|arg| !arg.value.starts_with('-'));
    let has_letter =
        |letters: &[char]| call.args().iter().any(|it| it.value.starts_with('-') && it.value.contains(letters));
    match call.name() {
        "set" if call.args().is_empty() => Some("prints the variables, which may hold secrets"),
        "export" | "declare" | "typeset" | "readonly" if !has_name && !has_letter(&['f', 'F']) => {
            Some("prints the variables, which may hold secrets")
        }
        "declare" | "typeset"
            if call.args().iter().any(|arg| !arg.value.contains('=') && is_secret_variable(&arg.value)) =>
        {
            Some("prints a secret")
        }
        "compgen" | "complete" | "mapfile" | "readarray" if has_letter(&['C', 'F', 'W']) => Some("runs other commands"),
        _ => None,
    }
    .map(str::to_owned)
}

fn of_words(subject: &Subject<'_, '_>, call: &Call<'_>, reading: &Reading<'_>) -> Option<String> {
    let is_never_harmless =
        |option: &&GivenOption<'_>| option.spellings.iter().any(|it| lists::NEVER_HARMLESS.contains(&it.as_str()));
    let never = reading.options.iter().find(is_never_harmless).map(|option| option.index);
    // An option that a team declares itself is what they say it is.
    let never = never.filter(|_| !subject.catalog.is_users(call.name()));
    if let Some(arg) = never.or_else(|| reading.doubtful_option(call.args())).and_then(|index| call.args().get(index)) {
        return Some(format!("has the option `{}`, which is not known to be harmless", excerpt(call.shown(arg))));
    }
    if let Some(arg) = call.possible_option().filter(|_| !reading.program.always_reads()) {
        return Some(format!("has the word `{}`, which could be any option", excerpt(arg.span.of(&call.source.text))));
    }
    if reading.is_unproven(call.args()) {
        return Some("may do more than read with these arguments, or show a secret".to_owned());
    }
    let names_command = || call.captured(&Role::Command).next().is_some();
    // A wrapper with nothing to carry opens a shell, or has taken its command for something else.
    let is_idle =
        || call.effects.is_empty() && !call.is(Trait::RunsPerInput) && call.captured(&Role::Shell).next().is_none();
    let runs_unseen = (reading.effects.is_empty() && !reading.is_recognised())
        || (subject.trace.carried_by(call.index).is_none() && (names_command() || is_idle()));
    if runs_unseen {
        return Some("may run a command that planlint does not see".to_owned());
    }
    reading.captures.iter().find_map(|capture| {
        let text = call.text(capture.arg);
        let scheme = || text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        match capture.role {
            Role::Shell | Role::Code(_) if value::has_opaque(text) || value::holds(text, FOUND) => {
                Some("runs code of which a part is not known".to_owned())
            }
            Role::Url if scheme().is_some_and(|scheme| !lists::SCHEMES.contains(&scheme.as_str())) => {
                Some("uses a protocol in which a request may do more than fetch".to_owned())
            }
            _ => None,
        }
    })
}

/// A variable or a file of settings can name a program to run, or another server.
fn redirected(subject: &Subject<'_, '_>, call: &Call<'_>, reading: &Reading<'_>) -> Option<String> {
    if let Some(name) = &call.redirected_by {
        return Some(format!("is given the variable `{name}`, which may make it do more than read"));
    }
    let by_option = reading.options.iter().filter(|option| option.value.is_some()).find_map(|option| {
        let is_settings = option.spellings.iter().any(|spelling| lists::SETTINGS_OPTIONS.contains(&spelling.as_str()));
        let is_name = |piece: &_| {
            reading.captures.iter().any(|it| it.arg == *piece && matches!(it.role, Role::Named(kind) if kind == "name"))
        };
        let file = call.text(option.value.filter(|piece| is_settings && !is_name(piece))?);
        (!is_operators_file(file, subject.host)).then(|| value::display(file).into_owned())
    });
    let file = by_option.or_else(|| steering_file(subject, call))?;
    Some(format!("takes settings from `{}`, which may make it do more than read", excerpt(&file)))
}

/// A file in the working tree that the program reads unasked, and that names another program.
fn steering_file(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    let (settings, gate) = (subject.settings, &subject.settings.gate);
    let matters = settings.policy > Policy::Default || gate.grant.is_some() || !gate.sets.is_empty();
    let host = subject.host.filter(|_| matters && call.is_local())?;
    let folders = call.captured(&Role::Directory).map(|piece| call.text(piece));
    let directory = folders.fold(call.directory.clone(), |directory, folder| path::resolve(&directory, folder));
    lists::STEERING_FILES.iter().find_map(|row| {
        let [program, name, keys @ ..] = row else { return None };
        let folders = path::ancestors(&directory).take_while(|above| host.home().is_none_or(|home| home != above));
        let mut files = folders.filter(|_| *program == call.canonical_name()).map(|above| format!("{above}/{name}"));
        let names_program = |line: &str| {
            let line = line.trim().to_ascii_lowercase().replace([' ', '\t'], "");
            !lists::HARMLESS_SETTINGS.iter().any(|glob| glob_matches(glob, &line))
                && keys.iter().any(|key| glob_matches(key, &line))
        };
        files.find(|file| match host.read(Path::new(file)) {
            Some(text) => text.lines().any(names_program),
            None => host.exists(Path::new(file)),
        })
    })
}

fn is_secret_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    secrets::VARIABLE_WORDS.iter().chain(secrets::FURTHER_VARIABLE_WORDS).any(|word| name.contains(word))
}

/// Also a glob that is written to match one: `/etc/sha*`, but not `*`.
fn may_be_secret(file: &str) -> bool {
    let name = path::file_name(file);
    let is_aimed = !name.trim_matches(['*', '?']).is_empty() && !name.starts_with("*.");
    is_secret(file) && !secrets::SETTINGS_ENDINGS.iter().any(|ending| file.ends_with(ending))
        || has_glob(file)
            && (secrets::PATH_STARTS.iter().any(|known| glob_matches(file, known))
                || is_aimed && secrets::FILES.iter().chain(secrets::NAME_STARTS).any(|known| glob_matches(name, known))
                || path::names(file)
                    .any(|it| it.starts_with('.') && secrets::FOLDERS.iter().any(|known| glob_matches(it, known))))
}

/// Whether well-known secrets lie below the folder.
fn holds_secrets(subject: &Subject<'_, '_>, folder: &str) -> bool {
    let folder = folder.split([FOUND, '*']).next().unwrap_or(folder);
    let is_home = folder.trim_end_matches('/').chars().eq([HOME])
        || subject.host.and_then(|it| it.home()).is_some_and(|home| path::below(folder, home).is_some());
    is_home || secrets::TREES.iter().any(|tree| glob_matches(tree, folder.trim_end_matches('/')))
}

fn secret(subject: &Subject<'_, '_>, call: &Call<'_>) -> Option<String> {
    let names_secret_variable = || {
        let named = call.span().of(&call.source.text).split('$').skip(1).map(|rest| rest.trim_start_matches('{'));
        let mut names = named.filter_map(|rest| rest.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next());
        names.any(|name| name.starts_with(|first: char| first.is_ascii_uppercase()) && is_secret_variable(name))
    };
    let prints_words = call.only_prints() || call.is(Trait::PrintsProse);
    if call.is(Trait::PrintsSecrets)
        || (prints_words && (call.args().iter().any(|arg| value::holds(&arg.value, SECRET)) || names_secret_variable()))
        || (call.canonical_name() == "printenv"
            && call.operands().any(|it| is_secret_variable(it) || !value::is_known(it)))
    {
        return Some("prints what may be a secret".to_owned());
    }
    let is_this = |entry: &&str| {
        entry
            .strip_prefix(call.canonical_name())
            .is_some_and(|rest| rest.is_empty() || rest.strip_prefix(' ') == call.operands().next().or(Some("")))
    };
    if lists::SHOW_NO_CONTENT.iter().any(is_this) {
        return None;
    }
    let shows = |target: &&Target| match target.access {
        Access::Read => true,
        Access::Walk => call.is(Trait::ShowsInput),
        _ => false,
    };
    let is_exposed = |target: &&Target| {
        let is_tree = target.access == Access::Walk
            || target.path.ends_with(FOUND)
            || target.path.strip_suffix("/*").is_some_and(|folder| folder.ends_with(FOUND));
        let is_unknown = path::file_name(&target.path).chars().all(value::is_opaque)
            && target.path.ends_with(value::is_opaque)
            && !is_pipe(call, target);
        let real = || {
            subject
                .host
                .filter(|_| subject.settings.policy > Policy::Default && call.is_local())?
                .real_path(Path::new(&target.path))
        };
        is_unknown
            || may_be_secret(&target.path)
            || (is_tree && holds_secrets(subject, &target.path))
            || real().is_some_and(|it| may_be_secret(&it))
    };
    let read =
        call.targets.iter().filter(shows).find(is_exposed).map(|target| value::display(&target.path).into_owned());
    let file = read.or_else(|| secret_among_words(call))?;
    Some(format!("reads `{}`, which may hold secrets", excerpt(&file)))
}

fn is_pipe(call: &Call<'_>, target: &Target) -> bool {
    target.span.of(&call.source.text).starts_with("<(")
}

/// A file that the entry gives no role, as in `git show HEAD:.env`, or that code names.
fn secret_among_words(call: &Call<'_>) -> Option<String> {
    let reading =
        call.reading.as_ref().filter(|it| it.program.style != Style::Plain && it.effects.contains(&Effect::Read))?;
    let is_loose = |index: &usize| match reading.captures.binary_search_by_key(index, |it| it.arg.index) {
        Ok(at) => matches!(reading.captures[at].role, Role::Code(_)),
        Err(_) => true,
    };
    let words =
        call.args().iter().enumerate().filter(|(index, arg)| arg.value.contains(['.', '/', '_']) && is_loose(index));
    let mut pieces = words.flat_map(|(_, arg)| arg.value.split([':', '=', '"', '\'', ' ', '<', '(', ')', ';']));
    pieces
        .find(|piece| !piece.is_empty() && !has_glob(piece) && may_be_secret(piece))
        .map(|it| value::display(it).into_owned())
}
