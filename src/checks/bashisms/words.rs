//! Bash's own quotes, expansions and patterns.

use super::{Search, bare, exact, literal, unquoted};
use crate::model::{Portable, Span};
use crate::syntax::{CommandKind, Parameter, Part, PartKind, Quoting, RedirectKind, Script, Word, quote};

/// `BASH_VERSION` is not among them, since scripts read it to find out which shell they are in.
const BASH_VARIABLES: [&str; 14] = [
    "BASHPID",
    "BASH_LINENO",
    "BASH_REMATCH",
    "BASH_SOURCE",
    "EPOCHREALTIME",
    "EPOCHSECONDS",
    "EUID",
    "FUNCNAME",
    "OSTYPE",
    "PIPESTATUS",
    "RANDOM",
    "SECONDS",
    "SRANDOM",
    "UID",
];
const PORTABLE_OPERATORS: [&str; 13] = ["", "-", ":-", "=", ":=", "?", ":?", "+", ":+", "#", "##", "%", "%%"];

/// A longer word is handed to bash, not written out once for each alternative.
const LONGEST_EXPANDED_WORD: usize = 200;

impl Search<'_> {
    pub(super) fn check_word(&mut self, word: &Word) {
        let mut previous_end = word.span.start;
        for run in word.parts.chunk_by(|a, b| a.quoting == b.quoting && a.span.end == b.span.start) {
            let (Some(first), Some(last)) = (run.first(), run.last()) else { continue };
            let before = Span::new(previous_end, first.span.start);
            if first.quoting == Quoting::AnsiC {
                self.check_ansi_c(run, first.span.to(last.span));
            } else if before.of(self.text).ends_with("$\"") {
                let dollar = Span::new(before.end - 2, before.end - 1);
                self.report(
                    dollar,
                    "sh keeps the `$` of `$\"...\"`",
                    exact("Drop the `$`.", Portable::Translated(dollar)),
                );
            }
            previous_end = last.span.end;
        }
        word.parts.iter().for_each(|part| self.check_part(part));
    }

    fn check_ansi_c(&mut self, run: &[Part], inside: Span) {
        let span = Span::new(inside.start.saturating_sub(2), inside.end + 1);
        let value: String = run.iter().filter_map(literal).collect();
        // A real newline would break the step's layout, and other control characters cannot be seen.
        let is_printable = !value.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER);
        let is_exact = is_printable && span.of(self.text).starts_with("$'") && !self.quoted_expansion.contains(span);

        let portable = exact("Use ordinary quotes.", Portable::AnsiC { span, value }).filter(|_| is_exact);
        self.report(span, "sh has no `$'...'`", portable);
    }

    fn check_part(&mut self, part: &Part) {
        if part.quoting != Quoting::None && literal(part).is_none() && !self.quoted_expansion.contains(part.span) {
            self.quoted_expansion = part.span;
        }
        match &part.kind {
            PartKind::Array(_) => self.lacks(part.span, "arrays"),
            PartKind::ProcessSubstitution { .. } => self.lacks(part.span, "process substitution"),
            PartKind::Parameter(parameter) => self.check_parameter(parameter, part.span),
            PartKind::Arithmetic(expression) => self.check_arithmetic(expression, part.span),
            PartKind::Substitution(script) => self.check_file_substitution(script),
            PartKind::Literal(_) | PartKind::EscapedSubstitution { .. } => {}
        }
    }

    fn check_parameter(&mut self, parameter: &Parameter, span: Span) {
        let Parameter { name, prefix, subscript, operator, .. } = parameter;
        if subscript.is_some() {
            self.lacks(span, "arrays");
        } else if *prefix == Some('!') {
            self.lacks(span, "`${!name}`");
        } else if !PORTABLE_OPERATORS.contains(operator) {
            self.lacks(span, &format!("`${{name{operator}...}}`"));
        } else if BASH_VARIABLES.contains(&name.as_str()) && !operator.ends_with(['-', '=', '+']) {
            self.report(span, format!("sh does not set `${name}`"), None);
        }
    }

    fn check_arithmetic(&mut self, expression: &Word, span: Span) {
        let texts = || expression.parts.iter().filter_map(literal);
        let mut names = texts().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        if span.of(self.text).starts_with("$[") {
            self.lacks(span, "`$[ ]`");
        } else if let Some(sign) =
            ["**", "++", "--", "#", ",", "["].iter().find(|sign| texts().any(|text| text.contains(**sign)))
        {
            self.lacks(span, &format!("`{sign}` in arithmetic"));
        } else if let Some(name) = names.find(|name| BASH_VARIABLES.contains(name)) {
            self.report(span, format!("sh does not set `{name}`"), None);
        }
    }

    fn check_file_substitution(&mut self, script: &Script) {
        if let [item] = script.items.as_slice()
            && let [pipeline] = item.pipelines.as_slice()
            && let [command] = pipeline.stages.as_slice()
            && matches!(&command.kind, CommandKind::Simple { assignments, words } if assignments.is_empty() && words.is_empty())
            && matches!(command.redirects.as_slice(), [redirect] if redirect.kind == RedirectKind::Read)
        {
            let portable = exact("Use `cat`.", Portable::FileContent(command.span));
            self.report(command.span, "`$(<file)` is empty in sh", portable);
        }
    }

    /// A word in which bash expands braces and patterns.
    pub(super) fn check_argument(&mut self, word: &Word) {
        self.check_pattern(word);
        if has_brace_expansion(word) {
            let expanded = bare(word).and_then(written_out).map(|words| Portable::Braces { word: word.span, words });
            let portable = expanded.and_then(|construct| exact("Write the words out.", construct));
            self.report(word.span, "sh does not expand braces", portable);
        }
    }

    pub(super) fn check_pattern(&mut self, word: &Word) {
        if word.parts.iter().filter_map(unquoted).any(|text| text.contains('(')) {
            self.lacks(word.span, "extended patterns");
        }
    }
}

fn has_brace_expansion(word: &Word) -> bool {
    // For each open brace, its unquoted text so far, with `$` for anything else.
    let mut open: Vec<String> = Vec::new();
    for c in word.parts.iter().flat_map(|part| unquoted(part).unwrap_or("$").chars()) {
        match c {
            '{' => open.push(String::new()),
            '}' if open.pop().is_some_and(|inside| inside.contains(',') || is_sequence(&inside)) => return true,
            _ => open.last_mut().into_iter().for_each(|inside| inside.push(c)),
        }
    }
    false
}

fn is_sequence(inside: &str) -> bool {
    let is_number = |text: &str| text.parse::<i64>().is_ok();
    let is_letter = |text: &str| matches!(text.as_bytes(), [letter] if letter.is_ascii_alphabetic());
    let mut ends = inside.split("..");
    let (Some(from), Some(to)) = (ends.next(), ends.next()) else { return false };
    ((is_number(from) && is_number(to)) || (is_letter(from) && is_letter(to))) && ends.all(is_number)
}

/// The words that one list in braces stands for, if each reads the same when it is written alone.
fn written_out(text: &str) -> Option<Vec<String>> {
    let (before, rest) = text.split_once('{').filter(|_| text.len() <= LONGEST_EXPANDED_WORD)?;
    let (list, after) = rest.split_once('}').filter(|(list, _)| list.contains(','))?;
    let words: Vec<_> = list.split(',').map(|alternative| format!("{before}{alternative}{after}")).collect();
    let is_plain = |word: &String| {
        let word = word.strip_prefix("~/").unwrap_or(word).replace('*', "x");
        quote(&word) == word && word.parse::<u64>().is_err()
    };
    words.iter().all(is_plain).then_some(words)
}
