//! Unquoted words that the shell cuts at a `>`, a `<` or an `&`.

use super::Stage;
use crate::catalog::Packages;
use crate::model::{Effect, Finding, FixKind, Remedy, Severity, Span};
use crate::syntax::{CommandKind, Word};

pub fn check(stage: &Stage<'_, '_>, out: &mut Vec<Finding>) {
    let CommandKind::Simple { words, .. } = &stage.command.kind else { return };
    let takes_versions = stage.calls.iter().any(|call| {
        call.has_effect(Effect::Install)
            && (matches!(call.packages(), Some(Packages::Python | Packages::Node)) || call.canonical_name() == "conda")
    });
    let mut taken = 0;
    for word in words.iter().skip(1).filter(|_| takes_versions && !stage.command.redirects.is_empty()) {
        if let Some(span) = requirement(stage, word).filter(|span| span.start >= taken) {
            taken = span.end;
            let message = format!(
                "The shell reads `{}` as a name and a redirect, so any version is installed.",
                stage.text(span)
            );
            out.push(finding(stage, "version-as-redirect", span, message));
        }
    }
    if let Some(span) = words.last().and_then(|word| address(stage, word)) {
        let message =
            "The shell ends the command at this address's `&`, and runs it in the background without the rest.";
        out.push(finding(stage, "ampersand-in-url", span, message.to_owned()));
    }
}

fn finding(stage: &Stage<'_, '_>, rule: &'static str, span: Span, message: String) -> Finding {
    let call = stage.first();
    Finding::new(rule, Severity::Error, call.source.place(span), message)
        .call(Some(call.index))
        .remedy(FixKind::Repair, Remedy::QuoteText { call: call.index, span })
}

/// `httpx>=0.27,<1` or `httpx >= 0.27`, where `word` is the name.
fn requirement(stage: &Stage<'_, '_>, word: &Word) -> Option<Span> {
    let (name, rest) = (stage.text(word.span), stage.text(Span::new(word.span.end, stage.command.span.end)));
    let signs = rest.len() - rest.trim_start_matches([' ', '<', '>', '=']).len();
    let version = &rest[signs..];
    let length = version
        .find(|next: char| !next.is_ascii_alphanumeric() && !".*,<>=!~+-".contains(next))
        .unwrap_or(version.len());
    let is_comparison = matches!(&rest[..signs], ">" | "<") || matches!(rest[..signs].trim(), ">=" | "<=");
    let is_whole = version[length..].chars().next().is_none_or(char::is_whitespace);
    (is_comparison
        && is_whole
        && version.starts_with(|first: char| first.is_ascii_digit())
        && name.starts_with(|first: char| first.is_alphabetic() || first == '@'))
    .then(|| Span::new(word.span.start, word.span.end + signs + length))
}

/// `https://host/?a=1&b=2`, where `word` is what comes before the first `&`.
fn address(stage: &Stage<'_, '_>, word: &Word) -> Option<Span> {
    let rest = stage.first().source.text.get(word.span.end..)?.strip_prefix('&')?;
    let query = rest
        .split(|next: char| next.is_whitespace() || ";|)<>".contains(next))
        .next()?
        .split("&&")
        .next()?
        .trim_end_matches('&');
    let is_address = stage
        .text(word.span)
        .split_once('?')
        .is_some_and(|(place, first)| place.contains('/') && first.contains('=') && !place.ends_with('['));
    (is_address && query.starts_with(|first: char| first.is_alphabetic() || first == '_'))
        .then(|| Span::new(word.span.start, word.span.end + 1 + query.len()))
}
