//! How much a line looks like a command.

use std::sync::LazyLock;

use crate::catalog::Catalog;
use crate::input::output::prose;
use crate::model::value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// Output, words or another language.
    No,
    /// It could be a command, and nothing more speaks for that.
    Possible,
    /// An unknown program with options.
    Likely,
    /// A known program, or shell syntax.
    Sure,
}

const BUILTINS: &str = ". alias case cd deactivate declare echo eval exec exit export for function if logout popd \
    printf pushd pwd read set shopt source test trap true ulimit umask unset until wait while";

/// Names of programs that also open a sentence, a comment or a line of another language.
const EVERYDAY_WORDS: &str = "at case clear cut date dir edit expand file fold for format free function groups head \
    host hostname id if import info install join last less link list locate log look more move open paste patch print \
    read rename replace reset route run screen script see select service set sleep sort split start sync test time \
    timeout top tree type until update user users view wait watch which while who write yes";

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::default);

pub fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

pub fn likeness(line: &str) -> Likeness {
    let line = line.lines().next().unwrap_or_default();
    let line = line.split(" #").next().unwrap_or_default().trim();
    let inner = line.trim_start_matches(['(', '{', '!', ' ']);
    if line.starts_with("((")
        || ((inner.starts_with("[ ") || inner.starts_with("[[ ")) && inner.contains(['$', '-', '=']))
    {
        return if inner.contains(['$', '=']) || inner.contains("[ -") { Likeness::Sure } else { Likeness::No };
    }
    if inner.is_empty() {
        return if matches!(line, "(" | "{") { Likeness::Possible } else { Likeness::No };
    }
    let mut words = inner.split_whitespace();
    let first = words.next().unwrap_or_default();
    if first.split_once('=').is_some_and(|(name, _)| value::is_identifier(name.trim_end_matches('+'))) {
        let runs = inner.contains("$(")
            || words.find(|word| !word.contains('=')).is_some_and(|word| is_known(word) || is_program_path(word));
        return if runs { Likeness::Sure } else { Likeness::Possible };
    }
    if inner
        .split_once("()")
        .is_some_and(|(name, rest)| is_name(name.trim_end()) && matches!(rest.trim().get(..1), None | Some("{")))
    {
        return Likeness::Likely;
    }
    let program = first.split([';', '|', '&', ')']).next().unwrap_or_default();
    let has_option = words.clone().any(is_option);
    let is_table = !has_option
        && !inner.contains(['"', '\'', '\\'])
        && inner.split("  ").filter(|cell| !cell.is_empty()).count() > 2;
    let is_label = inner.ends_with(':') && !has_option && !inner.contains(['@', '/']);
    if is_table
        || is_label
        || matches!(words.clone().next(), Some(second) if among("= : => -> { == >= <= ~= !=", second))
    {
        return Likeness::No;
    }
    let ends_a_sentence =
        !has_option && inner.strip_suffix(['.', '?', '!']).is_some_and(|rest| rest.ends_with(char::is_alphabetic));
    if is_program_path(program) {
        Likeness::Sure
    } else if is_known(program) {
        let has_signs = has_option || inner.contains(['/', '$', '|', '=', '"', ';', '>']) || is_service_call(inner);
        let is_words = (prose::is_description(inner) && program != "for" && program != "if")
            || (ends_a_sentence && program != "echo");
        if is_words || (among(EVERYDAY_WORDS, program) && !has_signs) { Likeness::Possible } else { Likeness::Sure }
    } else if is_name(program) && has_option && !prose::is_description(inner) {
        let is_plain = !program.contains(char::is_uppercase) || words.next().is_some_and(is_option);
        if is_plain { Likeness::Likely } else { Likeness::No }
    } else if is_name(program) {
        if program.starts_with(char::is_uppercase) || ends_a_sentence { Likeness::No } else { Likeness::Possible }
    } else if is_computed(program)
        || (program.contains('/')
            && !program.ends_with('/')
            && program.split('/').all(|part| part.is_empty() || is_name(part)))
    {
        Likeness::Possible
    } else {
        Likeness::No
    }
}

fn is_known(program: &str) -> bool {
    among(BUILTINS, program) || (is_name(program) && CATALOG.program(program).is_some())
}

fn is_service_call(line: &str) -> bool {
    line.starts_with("service ")
        && line.split_whitespace().nth(2).is_some_and(|verb| among("start stop restart reload status", verb))
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
}

fn is_option(word: &str) -> bool {
    word == "--"
        || word.strip_prefix('-').is_some_and(|rest| rest.trim_start_matches('-').starts_with(char::is_alphabetic))
}

fn is_program_path(word: &str) -> bool {
    let is_script = word.ends_with(".sh") || (word.ends_with(".py") && word.contains('/'));
    (word.starts_with("./") || word.contains("bin/") || is_script)
        && !word.contains([':', '\\', '#'])
        && !word.ends_with(['/', ','])
}

fn is_computed(word: &str) -> bool {
    let word = word.trim_start_matches('"');
    word.starts_with(['`', '~', value::UNKNOWN])
        || word
            .strip_prefix('$')
            .is_some_and(|rest| rest.starts_with(|next: char| next.is_alphabetic() || "{(_".contains(next)))
}
