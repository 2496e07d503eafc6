//! Builtins, and options of builtins, that dash does not have.

use super::{Search, Spelling, bare, constant, exact, literal};
use crate::model::{FixKind, Portable, Span};
use crate::syntax::Word;

const BASH_ONLY: [&str; 15] = [
    "builtin",
    "caller",
    "compgen",
    "complete",
    "declare",
    "dirs",
    "disown",
    "history",
    "let",
    "mapfile",
    "popd",
    "pushd",
    "readarray",
    "shopt",
    "typeset",
];

/// Option letters that only bash's version of each builtin has.
const BASH_OPTIONS: [(&str, &str); 11] = [
    ("exec", "acl"),
    ("export", "fn"),
    ("local", "aAgilnrux"),
    ("printf", "v"),
    ("read", "adeinNstu"),
    ("readonly", "aAf"),
    ("set", "BEHPT"),
    ("trap", "lp"),
    ("type", "afptP"),
    ("unset", "n"),
    ("wait", "fnp"),
];
const BASH_SETTINGS: [&str; 6] = ["braceexpand", "errtrace", "functrace", "histexpand", "pipefail", "posix"];

/// The escapes that mean the same to bash's `echo -e` and to `printf %b` in both shells.
const PORTABLE_ESCAPES: &str = "abfnrtv0\\";

impl Search<'_> {
    pub(super) fn check_builtin(&mut self, words: &[Word]) {
        let Some((first, arguments)) = words.split_first() else { return };
        let Some(name) = constant(first) else { return };
        match name.as_str() {
            "source" => self.report(first.span, "sh has no `source`", as_dot(first, arguments)),
            "." if arguments.len() > 1 => self.report(first.span, "sh passes no arguments to a file read by `.`", None),
            "[" => self.check_test(arguments.split_last().map_or(&[], |(_, operands)| operands)),
            "test" => self.check_test(arguments),
            "echo" => self.check_echo(first, arguments),
            "trap" => arguments.iter().skip(1).for_each(|signal| self.check_signal(signal, "")),
            "kill" => self.check_kill(arguments),
            "set" => self.check_settings(arguments),
            "read" if arguments.iter().all(|word| bare(word) == Some("-r")) => {
                self.report(first.span, "`read` in sh needs a variable's name", None);
            }
            "printf"
                if arguments
                    .first()
                    .and_then(constant)
                    .is_some_and(|format| format.replace("%%", "").contains("%q")) =>
            {
                self.lacks(first.span, "`printf %q`");
            }
            name if BASH_ONLY.contains(&name) => self.lacks(first.span, &format!("`{name}`")),
            _ => {}
        }
        if let Some((_, letters)) = BASH_OPTIONS.iter().find(|(builtin, _)| *builtin == name) {
            self.check_options(&name, letters, arguments);
        }
    }

    fn check_options(&mut self, name: &str, letters: &str, arguments: &[Word]) {
        let mut arguments = arguments.iter();
        while let Some(word) = arguments.next() {
            let Some(cluster) = bare(word).and_then(|text| text.strip_prefix('-')).filter(|text| *text != "-") else {
                return;
            };
            // The text after `read -p` is a prompt.
            let (cluster, prompt) = cluster
                .split_once('p')
                .filter(|_| name == "read")
                .map_or((cluster, None), |(cluster, prompt)| (cluster, Some(prompt)));
            if let Some(letter) = cluster.chars().find(|&letter| letters.contains(letter)) {
                return self.lacks(word.span, &format!("`{name} -{letter}`"));
            }
            if prompt == Some("") {
                arguments.next();
            }
        }
    }

    fn check_settings(&mut self, arguments: &[Word]) {
        for pair in arguments.windows(2) {
            if let [option, setting] = pair
                && bare(option).is_some_and(|text| text.starts_with(['-', '+']) && text.ends_with('o'))
                && let Some(name) = constant(setting).filter(|name| BASH_SETTINGS.contains(&name.as_str()))
            {
                self.lacks(setting.span, &format!("`set -o {name}`"));
            }
        }
    }

    fn check_test(&mut self, operands: &[Word]) {
        let is = |word: &Word, texts: &[&str]| constant(word).is_some_and(|text| texts.contains(&text.as_str()));
        let mut rest = operands;
        loop {
            if rest.len() < operands.len() && rest.first().is_some_and(|word| is(word, &["-a", "-o"])) {
                rest = rest.get(1..).unwrap_or_default();
            }
            rest = match rest {
                [_, operator, _, after @ ..] if is(operator, &["=", "!="]) => after,
                [_, operator, _, after @ ..] if is(operator, &["=="]) => {
                    let portable = exact("Compare with `=`.", Portable::DoubleEquals(operator.span));
                    self.report(operator.span, "`[` in sh has no `==`", portable);
                    after
                }
                [operator, _, after @ ..] if is(operator, &["-v"]) => {
                    self.lacks(operator.span, "`[ -v name ]`");
                    after
                }
                [_, after @ ..] => after,
                [] => return,
            };
        }
    }

    fn check_echo(&mut self, echo: &Word, arguments: &[Word]) {
        let is_option = |word: &&Word| {
            let letters = bare(word).and_then(|text| text.strip_prefix('-'));
            letters.is_some_and(|letters| !letters.is_empty() && letters.chars().all(|c| "neE".contains(c)))
        };
        let (options, operands) = arguments.split_at(arguments.iter().take_while(is_option).count());
        let Some(last) = options.last() else { return };
        let letters: String = options.iter().filter_map(bare).collect();
        if letters == "-n" {
            return;
        }
        let span = echo.span.to(last.span);
        let construct = Portable::EchoEscapes { words: span, ends_line: !letters.contains('n') };
        let is_exact = letters.contains('e')
            && !letters.contains('E')
            && !span.of(self.text).contains(['<', '>'])
            && matches!(operands, [operand] if prints_alike(operand));
        let portable = exact("Use `printf`.", construct).filter(|_| is_exact);
        self.report(span, "`echo` in sh prints any option but a lone `-n` as text", portable);
    }

    fn check_kill(&mut self, arguments: &[Word]) {
        match arguments {
            [option, signal, ..] if bare(option) == Some("-s") => self.check_signal(signal, ""),
            [option, ..] => self.check_signal(option, "-"),
            [] => {}
        }
    }

    fn check_signal(&mut self, word: &Word, prefix: &str) {
        let Some(signal) = bare(word).and_then(|text| text.strip_prefix(prefix)) else { return };
        if signal.starts_with("SIG") {
            let start = word.span.start + prefix.len();
            let portable = exact("Leave out `SIG`.", Portable::SignalPrefix(Span::new(start, start + "SIG".len())));
            self.report(word.span, "sh knows signals only by their short names", portable);
        } else if ["ERR", "DEBUG", "RETURN"].contains(&signal) {
            self.lacks(word.span, &format!("`{signal}` trap"));
        }
    }
}

/// `.` in dash looks for a name without a slash on `PATH` alone, whereas bash goes on to the working directory.
fn as_dot(source: &Word, arguments: &[Word]) -> Option<Spelling> {
    let [file] = arguments else { return None };

    let has_slash = file.parts.iter().filter_map(literal).any(|text| text.contains('/'));
    let is_known = has_slash || constant(file).is_some();
    let construct = Portable::Source { word: source.span, bare_file: (is_known && !has_slash).then_some(file.span) };
    Some(Spelling { help: "Use `.`.", kind: if is_known { FixKind::Exact } else { FixKind::Repair }, construct })
}

/// Whether `word` is one argument whose escapes are all known to be portable.
fn prints_alike(word: &Word) -> bool {
    let may_split = word.parts.iter().filter_map(super::unquoted).any(|text| text.contains(['*', '?', '[', '{']));
    let Some(text) = constant(word).filter(|_| !may_split) else { return false };
    let mut characters = text.chars();
    while characters.any(|c| c == '\\') {
        if !characters.next().is_some_and(|escape| PORTABLE_ESCAPES.contains(escape)) {
            return false;
        }
    }
    true
}
