//! Keeps text from the shell, and parts what it has to hand over piece by piece.

use crate::interp::Call;
use crate::model::{Edit, Span};
use crate::syntax::quote;

/// Quotes the end word of `redirect`, whose text is `written`.
pub fn literal_document(written: &str, redirect: Span) -> Option<Edit> {
    let end_word = written.rsplit(['<', ' ', '\t']).next()?.trim_start_matches('-');
    let is_plain = !end_word.is_empty() && end_word.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    is_plain.then(|| Edit::replace(Span::new(redirect.end - end_word.len(), redirect.end), format!("'{end_word}'")))
}

/// Bare text as one word. Its variables still expand.
pub fn one_word(text: &str) -> Option<String> {
    match text {
        _ if text.contains(['\'', '"', '`', '\\', '(']) || text.contains("$$") => None,
        _ if text.contains('$') => Some(format!("\"{text}\"")),
        _ => Some(quote(text).into_owned()),
    }
}

/// `-c "a; b"` as `-c "a;" -c "b"`. psql would go on after a failure, which one `-c` does not.
pub fn split_statements(call: &Call<'_>, position: usize, ends: &[usize]) -> Option<Vec<Edit>> {
    let (text, word) = (&call.source.text, call.argv.get(position)?.span);
    let mark = word.of(text).chars().next()?;
    let gap = |end: &usize| {
        let rest = Span::new(end + 1, word.end).of(text);
        Edit::replace(Span::new(end + 1, word.end - rest.trim_start().len()), format!("{mark} -c {mark}"))
    };
    let stops = call.args().iter().any(|arg| arg.value.contains("ON_ERROR_STOP"));
    let stop = (!stops).then(|| Edit::insert(word.end, " -v ON_ERROR_STOP=1"));
    call.source.lift_all(ends.iter().map(gap).chain(stop))
}
