//! Finds where a fence, a tag or JSON starts in a model's words.

use crate::model::Span;
use crate::syntax::lookalike;

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub at: usize,
    pub kind: MarkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkKind {
    Fence,
    Json,
    /// A tag around JSON calls or `<function=...>`, with its closing tag.
    Calls(&'static str, &'static str),
    Function,
    /// The start of reasoning, with its closing tag.
    Reasoning(&'static str),
    ReasoningEnd(&'static str),
    /// smolagents' tag around Python.
    Code,
    /// The end of a call that has no start.
    Stray,
}

/// In characters. So much is looked at to tell pasted JSON from shell.
const LONGEST_PASTED_KEY: usize = 200;

const TAGS: &[(&str, MarkKind)] = &[
    ("<tool_call>", MarkKind::Calls("<tool_call>", "</tool_call>")),
    ("<tool_calls>", MarkKind::Calls("<tool_calls>", "</tool_calls>")),
    ("<tools>", MarkKind::Calls("<tools>", "</tools>")),
    ("<function_call>", MarkKind::Calls("<function_call>", "</function_call>")),
    ("<function=", MarkKind::Function),
    ("<think>", MarkKind::Reasoning("</think>")),
    ("<thinking>", MarkKind::Reasoning("</thinking>")),
    ("</think>", MarkKind::ReasoningEnd("</think>")),
    ("<code>\n", MarkKind::Code),
    ("<code>\r\n", MarkKind::Code),
    ("<parameter=", MarkKind::Stray),
];

/// Whether only blanks stand between the start of a line, or of `range`, and `at`.
pub fn opens_line(text: &str, range: Span, at: usize) -> bool {
    let before = Span::new(range.start, at).of(text).trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

pub fn next_mark(text: &str, range: Span) -> Option<Mark> {
    let bytes = range.of(text).bytes().zip(range.start..);
    bytes.filter(|(byte, _)| matches!(byte, b'`' | b'~' | b'<' | b'{' | b'[')).find_map(|(byte, at)| {
        let rest = Span::new(at, range.end).of(text);
        let kind = match byte {
            b'`' => rest.starts_with("```").then_some(MarkKind::Fence),
            b'~' => (rest.starts_with("~~~") && opens_line(text, range, at)).then_some(MarkKind::Fence),
            b'<' => TAGS.iter().find(|(tag, _)| rest.starts_with(tag)).map(|&(_, kind)| kind),
            _ => stands_as_json(Span::new(range.start, at).of(text), rest).then_some(MarkKind::Json),
        };
        kind.map(|kind| Mark { at, kind })
    })
}

/// The next tagged call, whatever else surrounds it.
pub fn next_tagged_call(text: &str, range: Span) -> Option<Mark> {
    range.of(text).match_indices('<').find_map(|(offset, _)| {
        let at = range.start + offset;
        let &(_, kind) = TAGS.iter().find(|(tag, _)| Span::new(at, range.end).of(text).starts_with(tag))?;
        matches!(kind, MarkKind::Calls(..) | MarkKind::Function).then_some(Mark { at, kind })
    })
}

/// Where a tag or JSON starts that the end of `text` cuts off before it can be recognised.
pub fn unfinished_mark(text: &str) -> Option<usize> {
    let text = text.trim_end();
    let at = text.rfind(['<', '{', '['])?;
    let tail = text.get(at..)?;
    let is_cut = tail.len() == 1 || TAGS.iter().any(|(tag, _)| tag.len() > tail.len() && tag.starts_with(tail));
    (is_cut && (tail.len() > 1 || opens_line(text, Span::new(0, at), at))).then_some(at)
}

/// Among words, JSON stands apart from them and opens with a string: `a["b"]` and `[1]` are no marks.
fn stands_as_json(before: &str, rest: &str) -> bool {
    let stands_apart = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || "$=_\\".contains(c));
    let inner = rest.get(1..).unwrap_or_default().trim_start();
    let inner = inner.strip_prefix(['{', '[']).filter(|_| rest.starts_with('[')).map_or(inner, str::trim_start);
    stands_apart && inner.starts_with(['"', '“', '”']) && opens_like_json(rest)
}

/// Whether `text` opens as JSON does, also broken JSON, and not as `[ -f x ]`, `[[ a ]]` or `{ a; }` do.
pub fn opens_like_json(text: &str) -> bool {
    let Some((bracket @ ("[" | "{"), rest)) = text.split_at_checked(1) else { return false };
    let inner = rest.trim_start();
    // JSON from a word processor must be refused as that, and not pass as a call of an unknown program.
    if inner.starts_with(|first| lookalike::lookalike(first).is_some()) {
        let opening: String = text.chars().take(LONGEST_PASTED_KEY).collect();
        return opens_like_json(&lookalike::plain(&opening));
    }
    let spaced = rest.starts_with([' ', '\t']) || (bracket == "{" && inner.len() < rest.len());
    match (bracket, inner.chars().next()) {
        (_, None) | ("[", Some(']' | '{')) | ("{", Some('}')) => true,
        (_, Some('"' | '\'')) if !spaced => true,
        (_, Some(quote @ ('"' | '\''))) => match after_string(inner, quote).map(str::trim_start) {
            // `[ "a" ]` is a test as well as a plan.
            Some(after) if after.starts_with(']') => {
                after.chars().skip(1).all(char::is_whitespace) && !inner.contains(['$', '`'])
            }
            Some(after) if bracket == "[" => after.is_empty() || after.starts_with([',', '"']),
            Some(after) => after.is_empty() || after.starts_with([':', '[', '{']),
            None => true,
        },
        ("[", Some('[')) => !rest.starts_with("[ ") && !rest.starts_with("[\t"),
        ("[", Some(first)) if spaced => first.is_ascii_digit() && is_followed_by(inner, ','),
        ("[", Some(first)) => !first.is_alphabetic() || inner.len() < rest.len() || is_followed_by(inner, ','),
        _ => inner.starts_with("//") || inner.starts_with("/*") || is_followed_by(inner, ':'),
    }
}

/// Whether `text` is a bare word and then `sign`.
fn is_followed_by(text: &str, sign: char) -> bool {
    let after = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    after.len() < text.len() && after.starts_with(sign)
}

/// What follows the string that `text` opens with, or `None` if it never ends.
fn after_string(text: &str, quote: char) -> Option<&str> {
    let mut rest = text.get(1..)?.chars();
    loop {
        match rest.next()? {
            '\\' => drop(rest.next()),
            c if c == quote => return Some(rest.as_str()),
            _ => {}
        }
    }
}
