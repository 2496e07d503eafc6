//! Finds credentials in text that a command carries: URLs, `sed` scripts, code and written files.

use std::ops::Range;

use super::audit_secrets::is_secret_name;

/// How far a value is looked for behind its name.
const REACH: usize = 512;

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let is_name_part = |mark: char| mark.is_ascii_alphanumeric() || mark == '_';
    for (start, name) in pieces(text, |mark| !is_name_part(mark)) {
        ranges.extend(after_name(text, start, name));
    }
    for (start, word) in pieces(text, |mark| mark.is_whitespace() || "'\"`<>()\\".contains(mark)) {
        ranges.extend(in_url(word).into_iter().chain(in_fields(word)).map(|it| start + it.start..start + it.end));
    }
    if text.contains("sed") || text.contains("perl") {
        for (start, script) in pieces(text, |mark| mark == '\'').chain(pieces(text, |mark| mark == '"')) {
            ranges.extend(in_substitutions(script).into_iter().map(|it| start + it.start..start + it.end));
        }
    }
    ranges.retain(|range| !range.is_empty());
    ranges
}

/// The stretches between separators, each after its offset.
fn pieces(text: &str, is_separator: impl Fn(char) -> bool + Copy) -> impl Iterator<Item = (usize, &str)> {
    let all = text.split_inclusive(is_separator).scan(0, move |next, piece| {
        Some((std::mem::replace(next, *next + piece.len()), piece.trim_end_matches(is_separator)))
    });
    all.filter(|(_, piece)| !piece.is_empty())
}

fn near(text: &str) -> &str {
    &text[..text.char_indices().nth(REACH).map_or(text.len(), |(at, _)| at)]
}

/// `env['TOKEN'] = 'x'`, `define('PASSWORD', 'x')`, `<password>x`, `auth=('me', 'x')`, or a line `password x`.
fn after_name(text: &str, start: usize, name: &str) -> Option<Range<usize>> {
    let is_login = name == "login" || name.ends_with("Auth");
    let is_escaped_line = text[..start].ends_with('\\') && name.starts_with('n');
    (is_login || is_secret_name(name)).then_some(())?;
    let (before, end) = (&text[..start], start + name.len());
    let rest = near(&text[end..]);
    let place = |value: &str, length: usize| Some(end + rest.len() - value.len()).map(|at| at..at + length);
    let quoted = |from: &str| {
        let inside = from.trim_start_matches([' ', '\\']).strip_prefix(['\'', '"'])?;
        place(inside, inside.find(['\'', '"', '\\'])?)
    };
    if let Some(arguments) = rest.strip_prefix("=(").or(rest.strip_prefix('(')) {
        let inside = &arguments[..arguments.find(')')?];
        return quoted(&arguments[inside.find(',').map_or(0, |comma| comma + 1)..])
            .filter(|_| name == "auth" || is_login || name.eq_ignore_ascii_case("password"));
    }
    (!is_login).then_some(())?;
    if let Some(closed) = rest.trim_start_matches('\\').strip_prefix(['\'', '"']) {
        let assigned = closed.strip_prefix(']').and_then(|it| it.trim_start().strip_prefix('='));
        return quoted(assigned.or(closed.strip_prefix(',')).or(closed.trim_start().strip_prefix("=>"))?);
    }
    if let Some(value) = rest.strip_prefix('>').filter(|_| before.ends_with('<')) {
        return place(value, value.find('<')?);
    }
    let words_before = || before.rsplit([' ', '\n']).filter(|word| !word.is_empty()).take(2);
    let starts_line = is_escaped_line || (before.trim_end_matches([' ', '\t']).ends_with('\n') && name != "passwd");
    let value = rest.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t', '"']);
    let length = value.find([' ', '\n', '"', '\'', '\\', ';']).unwrap_or(value.len());
    let is_setting = (starts_line && name != "pass")
        || (name == "password" && words_before().nth(1).is_some_and(|it| it.ends_with("login")));
    place(value, length).filter(|_| is_setting && !value.starts_with(['=', ':', '-', '<', '>', '|', '&']))
}

/// A key in the query, and the random-looking parts of a webhook's address.
fn in_url(word: &str) -> Vec<Range<usize>> {
    let Some(path) = word.find("://").and_then(|scheme| Some(scheme + 3 + word[scheme + 3..].find(['/', '?'])?)) else {
        return Vec::new();
    };
    let is_hook = ["hook", "/bot", "trigger", "ping", "token"].iter().any(|mark| word.contains(mark));
    let secret = |(start, part): (usize, &str)| {
        let (key, value) = part.split_once('=').unwrap_or(("", part));
        let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
        let is_plain = value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:%".contains(&byte));
        let is_mixed =
            has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase) && value.matches(['-', '_']).count() < 3;
        let is_random = is_plain && has(u8::is_ascii_digit) && value.len() >= 16 && (is_hook || is_mixed);
        let is_keyed = matches!(
            key.to_ascii_lowercase().as_str(),
            "key" | "code" | "appid" | "jwt" | "sas" | "session" | "sessionid"
        );
        (is_random || is_keyed || is_secret_name(key))
            .then(|| path + start + part.len() - value.len()..path + start + part.len())
    };
    pieces(&word[path..], |mark| "/?&#;".contains(mark)).filter_map(secret).collect()
}

/// A line of `.pgpass`, `user:password@tcp` of Go's MySQL driver, and a token in the place of a URL's user.
fn in_fields(word: &str) -> Option<Range<usize>> {
    if let Some((user, _)) = word.strip_prefix("https://").and_then(|rest| rest.split('/').next()?.split_once('@')) {
        let is_token = user.len() >= 10 && user.contains(|mark: char| mark.is_ascii_digit()) && !user.contains(':');
        return is_token.then(|| "https://".len().."https://".len() + user.len());
    }
    if let Some(login) = word.strip_suffix("@tcp") {
        return Some(login.find(':')? + 1..login.len());
    }
    let [_, port, database, _, password] = word.splitn(5, ':').collect::<Vec<_>>()[..] else { return None };
    let is_port = port == "*" || (port.len() >= 4 && port.parse::<u16>().is_ok());
    (is_port && !database.is_empty() && !database.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| word.len() - password.len()..word.len())
}

/// The old and the new value in `s/password: old/password: new/`, and the new one in `s/\(TOKEN=\).*/\1new/`.
fn in_substitutions(script: &str) -> Vec<Range<usize>> {
    let names_secret =
        |text: &str| text.split(|mark: char| !mark.is_ascii_alphanumeric() && mark != '_').any(is_secret_name);
    let mut ranges = Vec::new();
    for (start, command) in pieces(script, |mark| mark == ';' || mark == '\n').filter(|(_, it)| it.len() < REACH) {
        let opens = |&(at, _): &(usize, &str)| {
            (at == 0 || command[..at].ends_with(['/', ' ']))
                && command[at + 1..].starts_with(['/', '|', '#', '@', '~', ',', '!'])
        };
        let Some((at, _)) = command.match_indices('s').find(opens) else { continue };
        let parts: Vec<&str> = command[at + 2..].splitn(3, &command[at + 1..at + 2]).collect();
        let [old, new, _] = parts[..] else { continue };
        if !(names_secret(&command[..at + 2 + old.len()]) || names_secret(new))
            || command[..at].contains("sed ") && !names_secret(old)
        {
            continue;
        }
        let value = |part: &str, offset: usize| {
            let skipped = part.find(['=', ':', ' ', '>']).filter(|_| names_secret(part)).map_or(0, |at| at + 1);
            let rest = part[skipped..].trim_start_matches([' ', '=', '"', '\\', '\'']);
            let rest =
                if part[skipped..].starts_with('\\') { rest.strip_prefix(['1', '2']).unwrap_or(rest) } else { rest };
            offset + part.len() - rest.len()
                ..offset + part.len() - rest.len() + rest.trim_end_matches(['"', '\\', '\'']).len()
        };
        let offset = start + at + 2;
        let is_literal = old.contains(['=', ':']) && !old.contains(['*', '+', '[', '(']);
        ranges.extend(is_literal.then(|| value(old, offset)));
        ranges.push(value(new, offset + old.len() + 1));
    }
    ranges
}
