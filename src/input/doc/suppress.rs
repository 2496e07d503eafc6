//! Comments that switch a rule off: `planlint: disable-line RULE`, `disable-block` and `disable-file`.

use super::outline::tail;
use crate::input::error::cite;
use crate::model::{Finding, Place, Plan, Severity, Span, Suppression};

const MARK: &str = "planlint:";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Line,
    Block,
    File,
}

#[derive(Debug)]
pub struct Directive {
    pub reach: Reach,
    pub comment: Span,
    rules: Vec<String>,
}

impl Directive {
    /// The directive in `comment`. One that cannot be understood is reported in `plan`.
    pub fn read(text: &str, comment: Span, plan: &mut Plan) -> Option<Self> {
        let content =
            comment.of(text).trim_start_matches(['<', '!', '-', '#', '.', '{', '/', '*', ' ', '\t', '\r', '\n']);
        let content = content.strip_prefix(MARK)?;
        // A reason may follow `--`, with which an HTML comment ends too.
        let content = content.split("--").next().unwrap_or_default().trim_end_matches(['*', '/', '}', ' ']);
        let mut words = content
            .split(|character: char| character.is_whitespace() || character == ',')
            .filter(|word| !word.is_empty());
        let verb = words.next().unwrap_or_default();
        let rules: Vec<String> = words.map(str::to_owned).collect();
        let reaches = [("disable-line", Reach::Line), ("disable-block", Reach::Block), ("disable-file", Reach::File)];
        let message = match reaches.into_iter().find(|(name, _)| *name == verb) {
            Some((_, reach)) if !rules.is_empty() => return Some(Self { reach, comment, rules }),
            Some(_) => "This comment names no rule, so it switches nothing off.".to_owned(),
            None => format!("{} is not `disable-line`, `disable-block` or `disable-file`.", cite(verb)),
        };
        plan.findings.push(Finding::new("malformed-suppression", Severity::Warning, Place::Input(comment), message));
        None
    }

    pub fn cover(self, covers: Span, plan: &mut Plan) {
        let comment = self.comment;
        plan.suppressions.extend(self.rules.into_iter().map(|rule| Suppression { rule, covers, comment }));
    }
}

/// The shell comment on `line` that may hold a directive.
pub fn shell_comment(text: &str, line: Span) -> Option<Span> {
    let written = line.of(text);
    let before = written[..written.rfind(MARK)?].trim_end().strip_suffix('#')?;
    (before.is_empty() || before.ends_with([' ', '\t'])).then(|| tail(line, &written[before.len()..]))
}
