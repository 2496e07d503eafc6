//! `$name` and backticks in double quotes or a here-document, where they belong to the text.

use rustc_hash::FxHashSet;

use super::Stage;
use crate::catalog::lists::variables;
use crate::catalog::{Language, Runs, Trait};
use crate::checks::Subject;
use crate::checks::lost_state::excerpt;
use crate::interp::Sink;
use crate::interp::commands::control::literal;
use crate::model::{Effect, Finding, FixKind, PlanKind, Remedy, Severity, Span, glob_matches, value};
use crate::syntax::{CommandKind, Part, PartKind, Quoting, RedirectKind, Script, Word};

/// A word with more expansions is not looked at.
const MOST_PARTS: usize = 512;
/// Files in which a backtick is everyday syntax.
const WITH_BACKTICKS: [&str; 10] = [".md", ".mdx", ".rst", ".js", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".sql"];
/// What these print would differ when the written text runs.
const OF_THE_WRITER: [&str; 9] = ["git", "pwd", "whoami", "id", "which", "command", "openssl", "mktemp", "realpath"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Meant {
    Expanded,
    /// As text, if the author has forgotten to quote anything else in it.
    LikeTheRest,
    PerhapsText,
    Text,
}

/// One word or here-document.
struct Text<'a, 'c> {
    subject: &'a Subject<'a, 'c>,
    stage: &'a Stage<'a, 'c>,
    word: &'a Word,
    unset: &'a FxHashSet<usize>,
    is_script: bool,
}

pub fn check(subject: &Subject<'_, '_>, stage: &Stage<'_, '_>, unset: &FxHashSet<usize>, out: &mut Vec<Finding>) {
    let CommandKind::Simple { words, .. } = &stage.command.kind else { return };
    let texts = stage
        .command
        .redirects
        .iter()
        .filter(|redirect| matches!(redirect.kind, RedirectKind::HereDocument { .. } | RedirectKind::HereString));
    let texts =
        texts.map(|redirect| (&redirect.target, (redirect.kind != RedirectKind::HereString).then_some(redirect.span)));
    for (word, redirect) in
        words.iter().map(|word| (word, None)).chain(texts).filter(|(word, _)| word.parts.len() <= MOST_PARTS)
    {
        let is_script = stage.destination.file.is_some_and(|file| {
            file.ends_with(".sh") || stage.text(word.span).trim_start_matches(['"', '\t']).starts_with("#!")
        });
        out.extend(Text { subject, stage, word, unset, is_script }.finding(redirect));
    }
}

fn first_word(script: &Script) -> Option<&str> {
    match &script.items.first()?.pipelines.first()?.stages.first()?.kind {
        CommandKind::Simple { words, .. } => literal(words.first()?),
        _ => None,
    }
}

/// Whether `text` gives the variable a value of its own, as a script does.
fn sets(text: &str, name: &str) -> bool {
    text.match_indices(name).take(64).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let lead = before.rsplit(['\n', ';', '"', '(', '&', '|']).next().unwrap_or_default();
        let (mut words, starts_word) = (lead.split_whitespace(), lead.is_empty() || lead.ends_with([' ', '\t']));
        let is_assigned = after.strip_prefix('=').is_some_and(|given| {
            !given.trim_start_matches(['"', '\'', '\\', '$', '{']).starts_with(name)
                && !given.is_empty()
                && given.contains(['\n', ';', '&'])
        });
        starts_word
            && match words.clone().next_back() {
                None | Some("export" | "local" | "readonly" | "do" | "then") if is_assigned => true,
                Some("for") => after.starts_with(" in "),
                _ => words.any(|word| word == "read") && after.starts_with([' ', ';', '\n']),
            }
    })
}

impl Text<'_, '_> {
    fn finding(&self, redirect: Option<Span>) -> Option<Finding> {
        let is_expansion = |part: &&Part| {
            matches!(part.quoting, Quoting::Double | Quoting::Document) && !matches!(part.kind, PartKind::Literal(_))
        };
        let parts: Vec<(&Part, Meant)> =
            self.word.parts.iter().filter(is_expansion).map(|part| (part, self.meant(part))).collect();
        let (first, surest) =
            *parts.iter().rev().max_by_key(|(_, meant)| *meant).filter(|(_, meant)| *meant >= Meant::PerhapsText)?;
        let written = self.stage.text(self.word.span);
        // Who escapes one `$` knows that the others expand.
        let least = if surest == Meant::Text && !written.contains("\\$") { Meant::LikeTheRest } else { surest };
        let kept: Vec<&Part> = parts.iter().filter(|(_, meant)| *meant >= least).map(|(part, _)| *part).collect();
        let call = self.stage.first();
        let is_all_text =
            kept.len() == parts.len() && !["\\$", "\\`", "\\\\"].iter().any(|escape| written.contains(escape));
        let remedy = match redirect.filter(|_| is_all_text) {
            Some(redirect) => Some(Remedy::QuoteDocument { call: call.index, redirect }),
            None => kept
                .iter()
                .map(|part| self.signs(part))
                .collect::<Option<Vec<_>>>()
                .map(|signs| Remedy::Protect { call: call.index, signs: signs.concat() }),
        };
        let shown = excerpt(self.stage.text(first.span));
        let (rule, message) = match &first.kind {
            _ if shown.starts_with('`') => {
                ("backticks-run", format!("The shell runs {shown} as a command, and puts its output in place of it."))
            }
            PartKind::Parameter(_) => (
                "expanded-too-early",
                format!(
                    "This step's shell replaces `{shown}`, which it has no value for, before the text gets where it is meant."
                ),
            ),
            _ => (
                "expanded-too-early",
                format!("This step's shell runs `{shown}` once, now, and not each time that the written text runs."),
            ),
        };
        let (severity, kind) = if surest == Meant::Text {
            (Severity::Error, FixKind::Repair)
        } else {
            (Severity::Warning, FixKind::Suggestion)
        };
        Some(
            Finding::new(rule, severity, call.source.place(first.span), message)
                .call(Some(call.index))
                .remedy(kind, remedy),
        )
    }

    /// Where a backslash must go. Quotes inside a substitution would end the word once it is none.
    fn signs(&self, part: &Part) -> Option<Vec<usize>> {
        let written = self.stage.text(part.span);
        let is_safe = part.quoting == Quoting::Document || !written.contains('"');
        is_safe.then(|| {
            if written.starts_with('`') {
                vec![part.span.start, part.span.end - 1]
            } else if written == "$$" {
                vec![part.span.start, part.span.start + 1]
            } else {
                vec![part.span.start]
            }
        })
    }

    fn meant(&self, part: &Part) -> Meant {
        let before = self.stage.text(Span::new(self.word.span.start, part.span.start));
        let is_remark = before.rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with("# "));
        let runs_later = (self.is_script || self.stage.destination.is_cron_table) && !is_remark;
        match &part.kind {
            PartKind::Parameter(parameter) => {
                self.of_parameter(&parameter.name, !parameter.operator.is_empty(), part, before)
            }
            PartKind::Substitution(script) | PartKind::EscapedSubstitution { script, .. } => {
                let (written, program) = (self.stage.text(part.span), first_word(script).unwrap_or_default());
                match self.of_backticks(program).filter(|_| written.starts_with('`')) {
                    Some(_) if self.changes_something(part) => Meant::Text,
                    Some(meant) => meant,
                    // A script may well print the day on which it was written.
                    None if runs_later && program == "date" && written.contains('%') => {
                        let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
                        let is_said =
                            self.is_script && line.starts_with("echo ") && !self.rest_of_line(part).contains('>');
                        if is_said { Meant::PerhapsText } else { Meant::Text }
                    }
                    None if runs_later && !OF_THE_WRITER.contains(&program) => Meant::LikeTheRest,
                    // `$(CC)` in a Makefile.
                    None if self.stage.destination.file.is_some_and(|file| file.ends_with("akefile"))
                        && !program.is_empty()
                        && !program.contains(char::is_lowercase) =>
                    {
                        Meant::Text
                    }
                    None => Meant::Expanded,
                }
            }
            _ if runs_later => Meant::LikeTheRest,
            _ => Meant::Expanded,
        }
    }

    fn rest_of_line(&self, part: &Part) -> &str {
        self.stage.text(Span::new(part.span.end, self.word.span.end)).lines().next().unwrap_or_default()
    }

    /// Nobody runs `git push` for its output.
    fn changes_something(&self, substitution: &Part) -> bool {
        let call = self.stage.first();
        let before = self.subject.trace.calls.iter().take(call.index).rev().take(super::REACH);
        let mut inside = before.filter(|other| other.step == call.step && substitution.span.contains(other.command));
        inside.any(|other| other.language().is_none() && other.may_change())
    }

    fn of_parameter(&self, name: &str, has_operator: bool, part: &Part, before: &str) -> Meant {
        let (call, is_written) =
            (self.stage.first(), self.stage.destination.file.is_some() || self.stage.destination.is_cron_table);
        // A script has arguments and a doc has a reader, who may each supply a value.
        let is_plan = self.subject.kind == PlanKind::Steps && call.source.is_step(call.step);
        let is_unset = self.unset.contains(&part.span.start);
        if !value::is_identifier(name) {
            let is_argument = name.parse().is_ok_and(|number: u8| number > 0);
            let is_code = is_written
                || self.stage.calls.iter().any(|call| call.language().is_some())
                || self.stage.text(self.word.span).matches('$').count() > 2;
            return match name {
                _ if is_argument && is_unset && is_plan && (is_code || self.is_message()) => Meant::Text,
                "@" | "*" | "#" | "?" if self.is_script && is_plan && (is_unset || matches!(name, "#" | "?")) => {
                    Meant::Text
                }
                _ if self.is_script && (is_unset || matches!(name, "0" | "$" | "!" | "?" | "#")) => Meant::LikeTheRest,
                _ => Meant::Expanded,
            };
        }
        // A replacement is as likely to name a variable that the plan forgot to set.
        let is_edit = self.stage.calls.iter().any(|call| call.language() == Some(Runs::Code(Language::Sed)));
        let is_listed = |list: &[&str]| list.iter().any(|pattern| glob_matches(pattern, name));
        let is_lower_case = !name.contains(char::is_uppercase) || name.starts_with(char::is_lowercase);
        match () {
            _ if !is_unset || is_listed(variables::OF_ENVIRONMENTS) => Meant::Expanded,
            _ if sets(before, name) || (is_written && is_listed(variables::OF_WRITTEN_FILES)) => Meant::Text,
            _ if is_written
                && is_lower_case
                && (!is_edit || self.stage.destination.file.is_some_and(|file| file.contains("nginx")))
                && !has_operator
                && self.subject.kind == PlanKind::Steps =>
            {
                Meant::Text
            }
            // The rest of a hash such as `$6$salt$digest`.
            _ if before.starts_with("\"$") && !before.contains(' ') => Meant::LikeTheRest,
            _ => Meant::Expanded,
        }
    }

    /// A commit message, also where `$(cat <<END ...)` supplies it.
    fn is_message(&self) -> bool {
        let call = self.stage.first();
        let later = self.subject.trace.calls.iter().skip(call.index).take(super::REACH);
        let feeds = |other: &&crate::interp::Call<'_>| {
            other.command.contains(call.command)
                && (other.command == call.command || (call.only_prints() && call.context.stdout == Sink::FullPipe))
        };
        later.filter(feeds).any(|other| other.is(Trait::TakesMessage))
    }

    /// `None` where backticks are as likely to be meant as a substitution.
    fn of_backticks(&self, program: &str) -> Option<Meant> {
        let is_sql = self.stage.calls.iter().any(|call| call.language() == Some(Runs::Code(Language::Sql)));
        let is_syntax = is_sql
            || self
                .stage
                .destination
                .file
                .is_some_and(|file| WITH_BACKTICKS.iter().any(|ending| file.ends_with(ending)));
        if !is_syntax && !self.is_message() {
            return None;
        }
        // People do put the date, or the id of a commit, into a text this way.
        let known = self.subject.catalog.program(program).filter(|known| known.described);
        let prints =
            matches!(program, "pwd" | "echo" | "printf") || self.subject.trace.shell.functions.get(program).is_some();
        match known {
            _ if prints => None,
            Some(known)
                if [Trait::PrintsWord, Trait::PrintsInput, Trait::PrintsBaseName]
                    .iter()
                    .any(|it| known.traits.contains(it)) =>
            {
                None
            }
            Some(known)
                if known.effects == [Effect::Read]
                    || known.traits.contains(&Trait::UsesProject)
                    || program == "git" =>
            {
                Some(Meant::PerhapsText)
            }
            _ => Some(Meant::Text),
        }
    }
}
