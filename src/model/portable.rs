//! Constructs of bash for which POSIX sh has a spelling. Spans are ranges of the step.

use super::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Portable {
    /// The word `source`. `bare_file` is a name without a slash, which `.` would look for on `PATH` alone.
    Source { word: Span, bare_file: Option<Span> },
    /// The `==` of a test.
    DoubleEquals(Span),
    /// `echo -e`, up to its last option.
    EchoEscapes { words: Span, ends_line: bool },
    /// The `SIG` of a signal's name.
    SignalPrefix(Span),
    /// `[[ ]]`. Each bracket takes in the blanks beside it, and `unquoted` are the expansions that `[` would split.
    DoubleBrackets { open: Span, close: Span, equals: Option<Span>, unquoted: Vec<Span> },
    /// `name+=`
    Append { head: Span, name: String },
    /// `function name`
    FunctionKeyword { header: Span, name: String },
    /// `&>file`, `&>>file` or `>&file`.
    BothStreams { redirect: Span, appends: bool },
    /// `|&`
    PipeBoth(Span),
    /// The `$` of `$"..."`.
    Translated(Span),
    /// `$'...'`
    AnsiC { span: Span, value: String },
    /// The `<file` of `$(<file)`.
    FileContent(Span),
    /// A word with a list in braces, and the words that it stands for.
    Braces { word: Span, words: Vec<String> },
}
