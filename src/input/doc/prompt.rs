//! The prompts that docs show in front of commands.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptKind {
    Shell,
    /// A bare `#`, which is root's prompt or a comment.
    Hash,
    /// A bare `>`, which may be any shell's, Windows' included.
    Angle,
    /// That of a database, a switch, Python or Windows.
    Foreign,
}

#[derive(Clone, Copy, Debug)]
pub struct Prompt<'a> {
    pub kind: PromptKind,
    pub host: Option<&'a str>,
    /// The rest of the line.
    pub command: &'a str,
}

const LONGEST: usize = 120;

pub fn find(line: &str) -> Option<Prompt<'_>> {
    let line = without_environments(line.trim_start());
    let ends_prompt = |&(at, sign): &(usize, char)| {
        "$#%>❯➜".contains(sign) && line[at + sign.len_utf8()..].chars().next().is_none_or(char::is_whitespace)
    };
    let (at, sign) = line.char_indices().take(LONGEST).find(ends_prompt)?;
    let (lead, command) = (&line[..at], line[at + sign.len_utf8()..].trim_start());
    let prompt = |kind, host| Some(Prompt { kind, host, command });
    let is_windows = lead.starts_with("PS ") || lead == "PS" || lead.get(1..3) == Some(":\\");
    match sign {
        '#' if lead.is_empty() => prompt(PromptKind::Hash, None),
        '>' if lead.is_empty() => prompt(PromptKind::Angle, None),
        _ if lead.is_empty() => prompt(PromptKind::Shell, None),
        '>' if is_windows || lead == ">>" || lead.starts_with("MariaDB [") => prompt(PromptKind::Foreign, None),
        _ => {
            let place = place(lead, sign)?;
            let is_foreign =
                lead.ends_with(['=', '-', '#']) || lead.contains("(conf") || (sign == '>' && !lead.contains('@'));
            prompt(if is_foreign { PromptKind::Foreign } else { PromptKind::Shell }, host(place))
        }
    }
}

/// `line` without the `(env)` that an active environment puts before a prompt.
fn without_environments(mut line: &str) -> &str {
    while let Some((name, rest)) = line.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        if name.contains([' ', '$']) {
            break;
        }
        line = rest.trim_start();
    }
    line
}

/// The word of `lead` that names the user and machine, if `lead` can be a prompt's.
fn place(lead: &str, sign: char) -> Option<&str> {
    if let Some(inner) = lead.trim_end().strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return inner.split(' ').next().filter(|word| word.contains('@') || (sign != '>' && !lead.ends_with(' ')));
    }
    let is_plain =
        |word: &str| word.chars().all(|character| character.is_alphanumeric() || "@:~/._-()".contains(character));
    // What bash shows for a user that has no entry, as is common in a container.
    let lead = lead.strip_prefix("I have no name!").unwrap_or(lead);
    let mut words = lead.split(' ');
    let first = words.next()?;
    let others: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let is_directory = |word: &str| word == "/" || word.starts_with('~');
    let is_prompt = if !lead.contains(' ') {
        let name = lead.trim_end_matches(['=', '#']).replace(['<', '>'], "");
        let is_closed = lead.matches('<').count() == lead.matches('>').count();
        is_closed
            && is_plain(&name)
            && name.starts_with(|first: char| first.is_alphabetic() || "~/@".contains(first))
            && (sign != '%' || lead.contains('@'))
    } else {
        // With a blank before it, `#` more often opens a comment.
        let names_place = first.contains('@') || is_directory(first) || (sign == '$' && first.contains(':'));
        names_place && is_plain(first) && others.len() <= 2 && others.iter().all(|word| is_plain(word))
            || (others.is_empty()
                && sign == '$'
                && is_plain(first)
                && !super::likeness::among("echo grep printf", first))
            || (others.is_empty() && sign == '#' && is_plain(first) && first.contains(":~"))
    };
    is_prompt.then_some(first)
}

fn host(place: &str) -> Option<&str> {
    let host = place.rsplit('@').next()?.split(':').next()?;
    let is_shell = host.starts_with("sh-") || host.starts_with("bash") || matches!(host, "root" | "user" | "shell");
    (!is_shell && !host.starts_with(['~', '/']) && !host.is_empty()).then_some(host)
}
