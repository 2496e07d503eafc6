//! The typed tree that the rest of planlint sees. Spans are byte ranges of the text given to `parse`.

use std::rc::Rc;

use ecow::EcoString;
use smallvec::SmallVec;

use crate::model::Span;

/// Commands run one after another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub items: Vec<Item>,
}

/// Pipelines joined by `&&` and `||`.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// Never empty. The first one's `joiner` is `None`.
    pub pipelines: Vec<Pipeline>,
    /// The `&` that follows, which is not part of `span`.
    pub background: Option<Span>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joiner {
    And,
    Or,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline {
    /// The operator before this pipeline.
    pub joiner: Option<Joiner>,
    pub negated: bool,
    /// Empty only for a lone `!` or `time`.
    pub stages: Vec<Command>,
    /// Includes a leading `!` or `time`.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub kind: CommandKind,
    /// `a |& b` gives `a` a last redirect `2>&1`, whose span is the `|&`.
    pub redirects: Vec<Redirect>,
    /// Includes the redirects, but no here-document body.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommandKind {
    /// Also `export`, `declare`, `unset` and `[`, whose arguments are ordinary words.
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Subshell(Script),
    Group(Script),
    If {
        branches: Vec<Branch>,
        otherwise: Option<Script>,
    },
    While {
        until: bool,
        condition: Script,
        body: Script,
    },
    /// `words` is `None` when there is no `in`.
    For {
        select: bool,
        variable: String,
        words: Option<Vec<Word>>,
        body: Script,
    },
    /// `header` is what stands between `((` and `))`.
    ArithmeticFor {
        header: Word,
        body: Script,
    },
    Case {
        subject: Word,
        arms: Vec<CaseArm>,
    },
    Function {
        name: String,
        body: Rc<Command>,
    },
    /// The words between `[[` and `]]`, with each operator as an unquoted literal word.
    Test(Vec<Word>),
    /// What stands between `((` and `))`.
    Arithmetic(Word),
    Coproc(Box<Command>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub condition: Script,
    pub body: Script,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: Script,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub name: String,
    pub subscript: Option<Word>,
    /// `+=`
    pub append: bool,
    pub value: Word,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub kind: RedirectKind,
    /// The file, descriptor or string. For a here-document it is the body: every part is quoted,
    /// `<<-` tabs are left out, and the span covers the body's lines without the end line.
    pub target: Word,
    /// From the descriptor to the end of the word after the operator.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Default,
    Number(u32),
    /// `{name}>file`
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    /// `<`
    Read,
    /// `>` and `>|`
    Write,
    /// `>>`
    Append,
    /// `<>`
    ReadWrite,
    /// `&>`
    WriteBoth,
    /// `&>>`
    AppendBoth,
    /// `<&`
    DuplicateIn,
    /// `>&`, whose target may also be a file
    DuplicateOut,
    /// `<<<`
    HereString,
    /// `<<` and `<<-`. `terminated` is false when the text ends before the end line.
    HereDocument { terminated: bool },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub parts: Parts,
    pub span: Span,
}

/// Most words have one.
pub type Parts = SmallVec<[Part; 1]>;

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub kind: PartKind,
    pub quoting: Quoting,
    /// Without the surrounding quotes.
    pub span: Span,
}

/// The context that a part was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    None,
    Single,
    /// `"..."` and `$"..."`
    Double,
    /// One character behind a backslash, outside quotes.
    Escaped,
    /// `$'...'`
    AnsiC,
    /// The body of a here-document whose delimiter is not quoted.
    Document,
    /// The body of a here-document whose delimiter is quoted.
    QuotedDocument,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PartKind {
    /// Text after quote removal; `''` is an empty one. A run that stands verbatim in the source is one
    /// part, and each backslash escape is a part of its own. Braces, tildes and globs are still text.
    Literal(EcoString),
    Parameter(Box<Parameter>),
    /// `$(...)`, or backticks whose body has no backslash escape.
    Substitution(Script),
    /// Backticks whose body had to be unescaped: the spans in `script` point into `text`.
    EscapedSubstitution {
        text: EcoString,
        script: Script,
    },
    /// `<(...)`, or `>(...)` when `writes`.
    ProcessSubstitution {
        writes: bool,
        script: Script,
    },
    /// `$((...))` and `$[...]`
    Arithmetic(Box<Word>),
    /// `(a b)` after the `=` of an assignment, or of an argument to `declare` and its kin.
    Array(Vec<Word>),
}

/// `$name` or `${...}`.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// A variable, a number, or one of `@*#?-$!`.
    pub name: String,
    /// The `#` of `${#name}` or the `!` of `${!name}`.
    pub prefix: Option<char>,
    pub subscript: Option<Word>,
    /// As written, such as `:-`, `%%`, `//`, `:`, `^^` or `@`; empty when there is none.
    pub operator: &'static str,
    /// Everything after the operator. Its parts are quoted when the expansion stands in double quotes.
    pub operand: Word,
}
