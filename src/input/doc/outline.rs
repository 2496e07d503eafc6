//! A doc as its markup has it, before anything is known of its commands.

use crate::model::Span;

#[derive(Debug)]
pub enum Element {
    Heading {
        level: usize,
        title: String,
    },
    /// The title of one of several tabs, whose content is nested deeper.
    Tab {
        title: String,
        depth: usize,
    },
    Paragraph(Paragraph),
    Block(Block),
    /// A comment with its delimiters.
    Comment(Span),
}

/// Stands for inline code in a paragraph's words.
pub const CODE: char = '\u{FFFC}';

#[derive(Debug, Default)]
pub struct Paragraph {
    /// Without markup, and with `CODE` for each of `codes`.
    pub words: String,
    /// Each inline code, as its parts on successive lines.
    pub codes: Vec<Vec<Span>>,
    pub span: Span,
    /// Greater inside a list, a quote or a tab.
    pub depth: usize,
}

impl Paragraph {
    pub fn push_words(&mut self, words: &str) {
        self.words.extend(words.chars().filter(|&character| character != CODE));
    }

    pub fn push_code(&mut self, text: &str, code: Span) {
        let parts = lines(text, code).enumerate().map(|(index, line)| match index {
            0 => trimmed(text, line),
            _ => trimmed(text, tail(line, line.of(text).trim_start_matches([' ', '\t', '>']))),
        });
        self.codes.push(parts.collect());
        self.words.push(CODE);
    }

    /// A paragraph of text in which only backticks are markup.
    pub fn with_backticks(text: &str, span: Span, depth: usize) -> Self {
        let mut paragraph = Self { span, depth, ..Self::default() };
        let mut rest = span.of(text);
        while let Some(at) = rest.find('`') {
            let (words, quoted) = rest.split_at(at);
            let (run, after) = quoted.split_at(if quoted.starts_with("``") { 2 } else { 1 });
            let Some((code, remainder)) = after.split_once(run) else { break };
            let start = span.end - after.len();
            paragraph.push_words(words);
            paragraph.push_code(text, Span::new(start, start + code.len()));
            rest = remainder;
        }
        paragraph.push_words(rest);
        paragraph
    }
}

#[derive(Debug)]
pub struct Block {
    /// Its language in lower case, or nothing.
    pub label: String,
    /// Without the markup's indentation, and without line ends.
    pub lines: Vec<Span>,
    pub depth: usize,
}

impl Block {
    /// `lines` without the indentation that they share.
    pub fn dedented(text: &str, label: &str, lines: &[Span], depth: usize) -> Self {
        let filled = lines.iter().map(|line| line.of(text)).filter(|line| !line.trim().is_empty());
        let shared = filled.map(indentation).min().unwrap_or_default();
        let lines = lines.iter().map(|line| Span::new(line.start + shared.min(indentation(line.of(text))), line.end));
        Self { label: language(label), lines: lines.collect(), depth }
    }

    /// The fence that opens `lines`, and how many lines it takes. For where no Markdown parser sees it.
    pub fn fenced(text: &str, lines: &[Span], depth: usize) -> Option<(Self, usize)> {
        let (opening, rest) = lines.split_first()?;
        let (marks, info) = fence(opening.of(text))?;
        let length = rest.iter().take_while(|line| !closes(marks, line.of(text))).count();
        Some((Self::dedented(text, info, &rest[..length], depth), lines.len().min(length + 2)))
    }

    pub fn span(&self) -> Option<Span> {
        Some(self.lines.first()?.to(*self.lines.last()?))
    }
}

/// The backticks or tildes with which `line` opens a fence, and the words after them. Tildes alone underline a title.
pub fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|first| matches!(first, '`' | '~'))?;
    let (marks, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    let is_fence = if mark == '`' { !info.contains('`') } else { !info.is_empty() && !info.contains('~') };
    (marks.len() >= 3 && is_fence).then_some((marks, info))
}

fn closes(marks: &str, line: &str) -> bool {
    line.trim().strip_prefix(marks).is_some_and(|rest| rest.chars().all(|mark| marks.starts_with(mark)))
}

/// The language in a fence's info string, such as `bash title="x"`, `{.sh}` or `{code-block} console`.
pub fn language(info: &str) -> String {
    let words = info.split(|character: char| !character.is_alphanumeric() && !"_-+=".contains(character));
    let mut words = words.filter(|word| !matches!(*word, "" | "code" | "code-block" | "code-cell" | "sourcecode"));
    words.next().filter(|word| !word.contains('=')).unwrap_or_default().to_lowercase()
}

/// The lines in `range`, without their ends.
pub fn lines(text: &str, range: Span) -> impl Iterator<Item = Span> {
    range.of(text).split_inclusive('\n').scan(range.start, |at, line| {
        let start = std::mem::replace(at, *at + line.len());
        Some(Span::new(start, start + line.trim_end_matches(['\r', '\n']).len()))
    })
}

/// In bytes.
pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// In columns, with a tab stop at every eighth.
pub fn margin(line: &str) -> usize {
    line.bytes()
        .take(indentation(line))
        .fold(0, |column, byte| if byte == b'\t' { column / 8 * 8 + 8 } else { column + 1 })
}

/// The span of `rest`, which is how the text of `line` ends.
pub fn tail(line: Span, rest: &str) -> Span {
    Span::new(line.end - rest.len(), line.end)
}

pub fn trimmed(text: &str, span: Span) -> Span {
    let rest = tail(span, span.of(text).trim_start());
    Span::new(rest.start, rest.start + rest.of(text).trim_end().len())
}

/// `line` after the bullet or number that makes it an item of a list.
pub fn list_item(line: &str) -> Option<&str> {
    let (marker, rest) = line.trim_start().split_once([' ', '\t'])?;
    let counts = |counter: &str| match counter.as_bytes() {
        [only] => only.is_ascii_alphanumeric() || *only == b'#',
        [first, ..] => first.is_ascii_digit() && counter.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.'),
        [] => false,
    };
    let is_marker = matches!(marker, "-" | "*" | "+" | "•")
        || marker.strip_suffix(['.', ')']).is_some_and(|counter| counts(counter.trim_start_matches('(')));
    is_marker.then(|| rest.trim_start())
}

/// The character that `line` repeats, if it is a rule such as the one under a title.
pub fn adornment(line: &str) -> Option<char> {
    let line = line.trim_end();
    let first = line.chars().next().filter(char::is_ascii_punctuation)?;
    (line.len() >= 3 && line.chars().all(|character| character == first)).then_some(first)
}
