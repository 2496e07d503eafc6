//! Constructs of bash, as POSIX sh spells them.

#[cfg(test)]
mod tests;

use crate::model::{Edit, Portable, Span};
use crate::syntax::quote;

/// The edits of the step `text`, in order.
pub fn edits(text: &str, construct: &Portable) -> Vec<Edit> {
    // The space keeps an operator apart from a number before it.
    let space = |span: &Span| if Span::new(0, span.start).of(text).ends_with([' ', '\t']) { "" } else { " " };
    match construct {
        Portable::Source { word, bare_file } => [Edit::replace(*word, ".")]
            .into_iter()
            .chain(bare_file.map(|file| Edit::insert(file.start, "./")))
            .collect(),
        Portable::DoubleEquals(span) => vec![Edit::replace(*span, "=")],
        Portable::EchoEscapes { words, ends_line } => {
            vec![Edit::replace(*words, if *ends_line { r"printf '%b\n'" } else { "printf '%b'" })]
        }
        Portable::SignalPrefix(span) | Portable::Translated(span) => vec![Edit::delete(*span)],
        Portable::DoubleBrackets { open, close, equals, unquoted } => {
            let mut edits = vec![Edit::replace(*open, "[ "), Edit::replace(*close, " ]")];
            edits.extend(equals.map(|span| Edit::replace(span, "=")));
            edits.extend(unquoted.iter().flat_map(|span| [span.start, span.end]).map(|at| Edit::insert(at, "\"")));
            edits.sort_by_key(|edit| edit.span);
            edits
        }
        Portable::Append { head, name } => vec![Edit::replace(*head, format!("{name}=${{{name}-}}"))],
        Portable::FunctionKeyword { header, name } => vec![Edit::replace(*header, format!("{name}()"))],
        Portable::BothStreams { redirect, appends } => {
            let operator = if *appends { ">>" } else { ">" };
            let written = Span::new(redirect.start, redirect.start + operator.len() + 1);
            let touches_next = text.get(redirect.end..).is_some_and(|rest| rest.starts_with(['<', '>']));
            vec![
                Edit::replace(written, format!("{}{operator}", space(redirect))),
                Edit::insert(redirect.end, if touches_next { " 2>&1 " } else { " 2>&1" }),
            ]
        }
        Portable::PipeBoth(span) => vec![Edit::replace(*span, format!("{}2>&1 |", space(span)))],
        Portable::AnsiC { span, value } => {
            // Even plain text stays quoted, so that it cannot become a keyword or part of a name.
            let quoted = quote(value);
            vec![Edit::replace(*span, if quoted == *value { format!("'{value}'") } else { quoted.into_owned() })]
        }
        Portable::FileContent(redirect) => vec![Edit::insert(redirect.start, "cat ")],
        Portable::Braces { word, words } => vec![Edit::replace(*word, words.join(" "))],
    }
}

/// For a step with a construct that sh cannot spell.
pub fn hand_to_bash(text: &str) -> Edit {
    Edit::replace(Span::new(0, text.len()), format!("bash -c {}", quote(text)))
}
