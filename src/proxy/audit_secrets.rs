//! Finds credentials in commands, so that the audit log can leave them out.

use std::ops::Range;

use crate::model::Plan;

const REDACTED: &str = "[REDACTED]";
/// A shorter value is hidden only where it was recognised, since it would also match inside other words.
const MIN_REPEATED_BYTES: usize = 4;
/// Each costs a pass over the record.
const MAX_REPEATED: usize = 256;

/// The values that are hidden wherever they stand in one record.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn of<'a>(commands: impl Iterator<Item = &'a String>, plan: Option<&'a Plan>, known: &[String]) -> Self {
        let variables =
            plan.iter().flat_map(|plan| plan.substitutions.iter().chain(plan.steps.iter().flat_map(|step| &step.env)));
        let named = variables.filter(|(name, _)| is_secret_name(name)).map(|(_, value)| value.as_str());
        let found = commands.flat_map(|command| find(command).into_iter().filter_map(|range| command.get(range)));
        let mut values: Vec<&str> = named
            .chain(found)
            .filter(|value| value.len() >= MIN_REPEATED_BYTES)
            .chain(known.iter().filter_map(|value| without_name(value)))
            .collect();
        values.sort_unstable();
        values.dedup();
        // Those that no text gives away come first.
        values.sort_by_key(|value| !known.iter().take(MAX_REPEATED).any(|known| known.ends_with(value)));
        Self(values.into_iter().take(MAX_REPEATED).map(str::to_owned).collect())
    }

    pub fn redact(&self, text: &str) -> String {
        let mut ranges = find(text);
        let repeats = self.0.iter().flat_map(|value| text.match_indices(value.as_str()));
        let stands_alone = |range: &Range<usize>| {
            !text[..range.start].ends_with(char::is_alphanumeric)
                && !text[range.end..].starts_with(char::is_alphanumeric)
        };
        let repeats = repeats.map(|(start, value)| start..start + value.len());
        ranges.extend(repeats.filter(|range| range.len() >= MIN_REPEATED_BYTES || stands_alone(range)));
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for range in ranges {
            if let Some(kept) = text.get(done..range.start) {
                redacted.push_str(kept);
                if !redacted.ends_with(REDACTED) {
                    redacted.push_str(REDACTED);
                }
            }
            done = done.max(range.end);
        }
        redacted + text.get(done..).unwrap_or_default()
    }
}

/// The secret part of `NAME=value`, or else the whole.
fn without_name(known: &str) -> Option<&str> {
    match known
        .split_once('=')
        .filter(|(name, text)| crate::model::value::is_identifier(name) && !text.trim_matches('=').is_empty())
    {
        Some((_, text)) => (text.len() >= MIN_REPEATED_BYTES).then_some(text),
        None => (!known.is_empty()).then_some(known),
    }
}

/// A run of text between blanks, quotes and shell operators. Text is not parsed, because a command that
/// planlint could not read is logged too.
#[derive(Clone, Copy)]
struct Word<'t> {
    start: usize,
    text: &'t str,
}

impl Word<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || "'\"`;|&<>(){},\\".contains(character)
}

fn words(text: &str) -> impl Iterator<Item = Word<'_>> {
    let pieces = text.split_inclusive(is_separator).scan(0, |next, piece| {
        let start = std::mem::replace(next, *next + piece.len());
        Some(Word { start, text: piece.trim_end_matches(is_separator) })
    });
    pieces.filter(|word| !word.text.is_empty())
}

/// Where the credentials in `text` are, in no order.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = private_keys(text);
    ranges.extend(super::audit_secrets_nested::find(text).into_iter().filter(|range| is_literal(&text[range.clone()])));
    let piped = words(text)
        .any(|word| matches!(word.text, "chpasswd" | "passwd" | "--stdin" | "--password-stdin" | "--with-token"))
        || text.contains("sudo -S");
    let mut options: &[&str] = &[];
    let (mut previous, mut done) = ("", 0);
    for word in words(text) {
        if word.start >= done {
            let secret = secret_at(text, word, previous, options).or_else(|| fed_value(text, word).filter(|_| piped));
            if let Some(range) = secret {
                done = range.end;
                ranges.extend(Some(range).filter(|range| is_literal(&text[range.clone()])));
            }
            ranges.extend(tokens(word));
        }
        if text[..word.start].trim_end_matches([' ', '\t']).ends_with([';', '|', '&']) {
            options = &[];
        }
        options = secret_options(word.text.rsplit('/').next().unwrap_or_default()).unwrap_or(options);
        previous = word.text;
    }
    ranges
}

/// The short options that take a password, after a word that names the program or its subcommand.
fn secret_options(word: &str) -> Option<&'static [&'static str]> {
    Some(match word {
        "mysql" | "mysqldump" | "mysqladmin" | "mariadb" | "mariadb-dump" | "7z" => &["-p*"],
        "sshpass" | "login" | "mongo" | "mongosh" | "mongodump" | "mongorestore" | "useradd" | "usermod" => &["-p"],
        "redis-cli" | "valkey-cli" => &["-a"],
        "sqlcmd" | "ipmitool" | "zip" | "unzip" | "mosquitto_pub" | "mosquitto_sub" => &["-P"],
        "ldapsearch" | "ldapadd" | "ldapmodify" | "ldapdelete" => &["-w"],
        "openssl" => &["-k", "-passin", "-passout"],
        "ssh-keygen" => &["-N", "-P"],
        "curl" => &["-u:", "--user:", "-U:", "--proxy-user:", "-b"],
        "secret" => &["--body", "-b"],
        "put-parameter" => &["--value"],
        _ => return None,
    })
}

/// The value that `word` introduces or holds. In `options`, `*` marks one whose value must be attached,
/// and `:` one whose value is `user:password`.
fn secret_at(text: &str, word: Word<'_>, previous: &str, options: &[&str]) -> Option<Range<usize>> {
    if let Some(range) = url_password(text, word) {
        return Some(range);
    }
    for option in options {
        let name = option.trim_end_matches(['*', ':']);
        if let Some(rest) = word
            .text
            .strip_prefix(name)
            .filter(|rest| name.len() == 2 || matches!(rest.bytes().next(), None | Some(b'=')))
        {
            let attached = !rest.is_empty() || option.ends_with('*');
            let value = if attached { value_at(text, word.start + name.len()) } else { value_after(text, word.end()) }?;
            let user = if option.ends_with(':') { text[value.clone()].find(':')? + 1 } else { 0 };
            return Some(value.start + user..value.end);
        }
    }
    let mut offset = word.start;
    for piece in word.text.split_inclusive(['=', ':', '?']) {
        offset += piece.len();
        if let Some(name) = piece.strip_suffix(['=', ':']).filter(|name| is_secret_name(name)) {
            let is_header = name.eq_ignore_ascii_case("authorization") || name.eq_ignore_ascii_case("cookie");
            return match piece.ends_with(':') {
                true if is_header => Some(rest_of_header(text, offset)),
                true => value_after(text, offset),
                false => quoted_assignment(text, word, offset).or_else(|| value_at(text, offset)),
            };
        }
    }
    let after = text[word.end()..].trim_start_matches(['\\', '"', '\'']).trim_start_matches(' ');
    if is_secret_name(word.text) && after.starts_with([':', '=']) {
        return value_after(text, text.len() - after.len() + 1);
    }
    let is = |word: &str, keyword| word.eq_ignore_ascii_case(keyword);
    let introduces = (is_secret_name(word.text) && (word.text.starts_with('-') || is(previous, "set")))
        || is(word.text, "bearer")
        || is(word.text, "requirepass")
        || ((is(word.text, "password") || is(word.text, "by") && is_identified(text, word))
            && text[word.end()..].starts_with(" '"));
    let value = introduces.then(|| value_after(text, word.end())).flatten();
    value.filter(|value| !text[value.clone()].starts_with('-')).or_else(|| htpasswd_value(text, word))
}

/// `IDENTIFIED BY` and `IDENTIFIED WITH plugin BY`, as against `TERMINATED BY`.
fn is_identified(text: &str, by: Word<'_>) -> bool {
    text[..by.start].rsplit(' ').take(4).any(|word| word.eq_ignore_ascii_case("identified"))
}

/// With `-b`, the last operand is the password.
fn htpasswd_value(text: &str, word: Word<'_>) -> Option<Range<usize>> {
    if word.text != "htpasswd" {
        return None;
    }
    let operands = std::iter::successors(value_after(text, word.end()), |last| {
        value_after(text, last.end + usize::from(text[last.end..].starts_with(['"', '\''])))
    });
    let operands: Vec<_> = operands.take(8).collect();
    let is_batch =
        operands.iter().map(|range| &text[range.clone()]).any(|word| word.starts_with('-') && word.contains('b'));
    operands.last().filter(|_| is_batch).cloned()
}

/// What `echo`, `printf` or `<<<` hands to a program that reads a password.
fn fed_value(text: &str, word: Word<'_>) -> Option<Range<usize>> {
    let rest = &text[word.end()..];
    if matches!(word.text, "echo" | "printf") {
        let start = text.len() - rest.trim_start().len();
        return Some(
            start
                ..text[start..]
                    .find(['|', '\n'])
                    .map_or(text.len(), |end| start + text[start..start + end].trim_end().len()),
        );
    }
    let redirect = rest.trim_start();
    match redirect.strip_prefix("<<<") {
        Some(value) => value_after(text, text.len() - value.len()),
        None if redirect.starts_with("<<") => {
            Some(text.len() - redirect.len() + redirect.find('\n').unwrap_or(redirect.len())..text.len())
        }
        None => None,
    }
}

/// In `"PASSWORD=a&b"` an operator is part of the value.
fn quoted_assignment(text: &str, word: Word<'_>, start: usize) -> Option<Range<usize>> {
    let quote = text[..word.start].chars().next_back().filter(|mark| matches!(mark, '"' | '\''))?;
    let length = text[start..].find([quote, ' ', '\n', '\\']).unwrap_or(text.len() - start);
    let is_plain = length > 0 && !text[start..].starts_with(['"', '\'']) && !word.text.contains('?');
    is_plain.then_some(start..start + length)
}

fn rest_of_header(text: &str, from: usize) -> Range<usize> {
    let value = text[from..].trim_start_matches(' ');
    let value = ["Bearer ", "Basic ", "token "].iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value);
    let start = text.len() - value.len();
    start..start + value.find(['"', '\'', '\n', '`']).unwrap_or(value.len())
}

fn value_after(text: &str, from: usize) -> Option<Range<usize>> {
    value_at(text, text.len() - text[from..].trim_start_matches([' ', '\t']).len())
}

/// One shell word, or the inside of the quotes that it consists of.
fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    if let Some(inside) = rest.strip_prefix("\\\"") {
        return Some(start + 2..start + 2 + inside.find("\\\"").unwrap_or(inside.len()));
    }
    let (mut quote, mut escaped, mut end) = (None, false, rest.len());
    for (offset, character) in rest.char_indices() {
        match (quote, character) {
            _ if escaped => escaped = false,
            (None | Some('"'), '\\') => escaped = true,
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            // A quote before a blank or the end closes the string that the value stands in.
            (None, '"' | '\'') if offset == 0 || rest[offset + 1..].starts_with(|next: char| !next.is_whitespace()) => {
                quote = Some(character);
            }
            (None, _) if character.is_whitespace() || "\"'`;|&<>)".contains(character) => {
                end = offset;
                break;
            }
            (None, ',' | '}') if rest[..offset].ends_with(['"', '\'']) => {
                end = offset;
                break;
            }
            (None, _) => {}
        }
    }
    let value = &rest[..end];
    let quoted = ['"', '\''].iter().any(|&mark| value.len() > 1 && value.starts_with(mark) && value.ends_with(mark));
    Some(start + usize::from(quoted)..start + end - usize::from(quoted)).filter(|range| !range.is_empty())
}

/// `$TOKEN` and `$(pass show x)` say where a secret is kept, which is worth recording.
fn is_literal(value: &str) -> bool {
    let is_variable = |name: &str| {
        let name = name.trim_start_matches('{').trim_end_matches('}');
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_')
    };
    !value.is_empty() && !value.starts_with("$(") && !value.strip_prefix('$').is_some_and(is_variable)
}

pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "credential",
        "credentials",
        "authorization",
    ];
    const LAST_WORDS: [&str; 10] = ["pass", "pwd", "pw", "key", "auth", "pat", "sig", "signature", "cookie", "sshpass"];
    if name.contains('/') || matches!(name, "PWD" | "--key" | "-key" | "key") {
        return false;
    }
    let name = name.to_ascii_lowercase();
    let name = name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
    let name = ["_base", "-string", "_hash"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || name.rsplit(['_', '-', '.']).next().is_some_and(|last| LAST_WORDS.contains(&last))
}

/// The password of `scheme://user:password@host`, or a lone token in the user's place.
fn url_password(text: &str, word: Word<'_>) -> Option<Range<usize>> {
    const LONGEST_AUTHORITY: usize = 2048;
    const SHORTEST_TOKEN: usize = 20;
    let start = word.start + word.text.find("://")? + 3;
    let authority = text[start..].bytes().take(LONGEST_AUTHORITY).take_while(|byte| !b" \t\n/\"'".contains(byte));
    let at = authority.enumerate().filter(|&(_, byte)| byte == b'@').last()?.0;
    match text[start..start + at].find(':') {
        Some(colon) => Some(start + colon + 1..start + at),
        None => (at >= SHORTEST_TOKEN).then_some(start..start + at),
    }
}

/// Tokens that their issuers give a fixed prefix, and JSON Web Tokens.
fn tokens(word: Word<'_>) -> impl Iterator<Item = Range<usize>> {
    const PREFIXES: &str = "AKIA ASIA AIza ya29. ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- sk- sk_live_ sk_test_ \
                            rk_live_ xoxb- xoxp- xoxa- xapp- hf_ npm_ pypi- hvs. dop_v1_ dckr_pat_ SG. eyJ";
    const SHORTEST: usize = 20;
    let is_boundary = |character: char| !character.is_ascii_alphanumeric() && !"_-.".contains(character);
    let pieces = word.text.split_inclusive(is_boundary).scan(word.start, move |next, piece| {
        Some((std::mem::replace(next, *next + piece.len()), piece.trim_end_matches(is_boundary)))
    });
    pieces
        .filter(|(_, piece)| piece.len() >= SHORTEST && PREFIXES.split(' ').any(|prefix| piece.starts_with(prefix)))
        .map(|(start, piece)| start..start + piece.len())
}

fn private_keys(text: &str) -> Vec<Range<usize>> {
    const MARK: &str = "PRIVATE KEY-----";
    let mut marks = text.match_indices(MARK).map(|(start, _)| start);
    std::iter::from_fn(|| {
        let start = marks.next()? + MARK.len();
        let end = marks.next().and_then(|closing| text[start..closing].rfind("-----END"));
        Some(start..end.map_or(text.len(), |end| start + end))
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redacted(command: &str) -> String {
        Secrets::of([command.to_owned()].iter(), None, &[]).redact(command)
    }

    #[test]
    fn a_secret_is_hidden_and_the_rest_kept() {
        // Each `@@` stands for the secret.
        for command in [
            "export DB_PASSWORD=@@ && make",
            "echo \"PASSWORD=@@\" > .env",
            "PGPASSWORD='@@' psql",
            "bash -c 'API_KEY=@@' && ls",
            "tool --token @@ --verbose",
            "tool --client-secret=\"@@\"",
            "kubectl create secret generic db --from-literal=password=@@",
            "mysql -u root -p@@ shop",
            "sshpass -p '@@' ssh host",
            "docker login -u me -p @@ registry.example",
            "redis-cli -a @@ ping",
            "curl -u me:@@ https://example.com",
            "curl -H 'Authorization: Bearer @@' https://example.com",
            "curl -H \"X-Api-Key: @@\" https://example.com",
            "curl 'https://example.com/a?x=1&access_token=@@&y=2'",
            "curl 'https://example.com/a?token=@@'",
            r#"curl -d '{"user": "me", "password": "@@"}' example.com"#,
            r#"curl -d '{"password":"@@","user":"me"}' example.com"#,
            r#"curl -d "{\"password\": \"@@\"}" example.com"#,
            "git clone https://me:@@@git.example/a.git",
            "aws configure set aws_secret_access_key @@",
            "psql -c \"ALTER USER me WITH PASSWORD '@@';\"",
            "mysql -e \"CREATE USER me IDENTIFIED BY '@@'\"",
            "echo @@ | sudo chpasswd",
            "echo @@ | sudo -S ls",
            "echo @@ | docker login --password-stdin",
            "htpasswd -bc users me @@",
            "openssl enc -k @@",
            "cat > a.yaml <<END\npassword: @@\nuser: me\nEND",
            "echo '-----BEGIN RSA PRIVATE KEY-----@@-----END RSA PRIVATE KEY-----' > id",
        ] {
            for secret in ["p4é", "open-Sesame.1"] {
                assert_eq!(redacted(&command.replacen("@@", secret, 1)), command.replacen("@@", REDACTED, 1));
            }
        }
        assert_eq!(redacted("echo 'PASSWORD=a&b;c' > .env"), "echo 'PASSWORD=[REDACTED]' > .env");
        assert_eq!(redacted("TOKEN='a b'\\''c' make"), "TOKEN='[REDACTED]' make");
        assert_eq!(redacted(&format!("use ghp_{} now", "a1".repeat(18))), "use [REDACTED] now");
    }

    #[test]
    fn what_is_no_secret_stays() {
        for command in [
            "mkdir -p /srv/a && ssh -p 2222 host",
            "mysql -u root -p shop; mkdir -pv x",
            "export TOKEN=$(cat token) PASSWORD=\"$SECRET\"",
            "cat /etc/passwd | sort --key=2",
            "docker run -p 80:80 -u 1000:1000 nginx",
            "git clone ssh://git@git.example/a.git",
            "kubectl get secret db -o yaml",
            "tool --password-file a --token --verbose",
        ] {
            assert_eq!(redacted(command), command);
        }
    }

    #[test]
    fn no_text_makes_it_panic() {
        let pieces = "token|=|:|'|\"|\\| |\n|é|日|-p|-u|mysql|curl|echo|passwd|<<|<<<|://|@|htpasswd|-b|by|cookie|\
                      PRIVATE KEY-----|-----END|,|}|$|sed |s/|/|(|)|]|<|>|auth|login|password|?|@tcp|5432|https";
        let pieces: Vec<_> = pieces.split('|').collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..60_000 {
            let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let shown = redacted(&text);
            assert!(shown == text || shown.contains(REDACTED), "{text:?}");
        }
    }
}
