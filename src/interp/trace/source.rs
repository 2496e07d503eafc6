//! Parsed shell text, and the way from a place in it back to the step that holds it.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::model::{Edit, Place, Span};
use crate::syntax::{self, CommandKind, PartKind, Quoting, Script, Word};

#[derive(Debug)]
pub struct Source {
    pub text: String,
    pub script: Script,
    pub origin: Origin,
}

#[derive(Debug)]
pub enum Origin {
    /// The text stands verbatim in a step.
    Step { index: usize, offset: usize },
    /// The text is the value of the words at `region` of `parent`, as for `bash -c`.
    Words { parent: Rc<Source>, region: Span, layout: OnceCell<Layout> },
    /// The text is the value of this word of `parent`: a here-document or here-string.
    Input { parent: Rc<Source>, word: Word, layout: OnceCell<Layout> },
    /// The text was computed or read from a file; `at` is what runs it. It cannot be edited.
    Computed { parent: Rc<Source>, at: Span },
}

/// How a nested text is written in its parent. It is worked out once, and only if a place is asked for.
#[derive(Debug)]
pub struct Layout {
    words: usize,
    /// In ascending order.
    stretches: Vec<Stretch>,
}

/// A literal stretch of a nested text, and where it is written in the parent.
#[derive(Debug)]
struct Stretch {
    inner: Span,
    outer: Span,
    quoting: Quoting,
}

impl Source {
    /// Where `span` is in the plan; for computed text, the place of what runs it.
    pub fn place(&self, span: Span) -> Place {
        let (parent, whole) = match &self.origin {
            Origin::Step { index, offset } => {
                return Place::Step(*index, Span::new(span.start + offset, span.end + offset));
            }
            Origin::Computed { parent, at } => return parent.place(*at),
            Origin::Words { parent, region, .. } => (parent, *region),
            Origin::Input { parent, word, .. } => (parent, word.span),
        };
        parent.place(self.outer(span).map_or(whole, |(span, ..)| span))
    }

    /// `edit` as an edit of the step's own text, quoted as each level of nesting needs.
    pub fn lift(&self, edit: Edit) -> Option<Edit> {
        match &self.origin {
            Origin::Step { offset, .. } => {
                Some(Edit::replace(Span::new(edit.span.start + offset, edit.span.end + offset), edit.text))
            }
            Origin::Computed { .. } => None,
            Origin::Words { parent, .. } | Origin::Input { parent, .. } => {
                let (span, opens, closes) = self.outer(edit.span)?;
                // Between bare words that are joined by spaces anyway, a space needs no quotes.
                let is_plain = edit.text.split(' ').all(|word| word.is_empty() || syntax::quote(word) == word);
                let text = if opens == Quoting::None && is_plain && self.joins_words() {
                    edit.text
                } else {
                    syntax::escape_in(&edit.text, opens)?
                };
                parent.lift(Edit::replace(span, Some(text).filter(|_| opens == closes)?))
            }
        }
    }

    pub fn lift_all(&self, edits: impl IntoIterator<Item = Edit>) -> Option<Vec<Edit>> {
        edits.into_iter().map(|edit| self.lift(edit)).collect()
    }

    /// Whether this is the text of step `index` itself, and not nested in it.
    pub fn is_step(&self, index: usize) -> bool {
        matches!(self.origin, Origin::Step { index: own, offset: 0 } if own == index)
    }

    /// Whether it is text such as that of `bash -c`, which stands in a step with other quoting.
    pub fn is_spelled_out_in_parent(&self) -> bool {
        matches!(self.origin, Origin::Words { .. } | Origin::Input { .. })
    }

    fn joins_words(&self) -> bool {
        self.layout().is_some_and(|layout| layout.words > 1)
    }

    /// The parent's range for `span`, and the quoting at each of its ends.
    fn outer(&self, span: Span) -> Option<(Span, Quoting, Quoting)> {
        let stretches = &self.layout()?.stretches;
        let holding = |at: usize, leftwards: bool| {
            let first = stretches.partition_point(|stretch| stretch.inner.end < at);
            let end = stretches.partition_point(|stretch| stretch.inner.start <= at);
            let mut candidates = stretches.get(first..end)?.iter();
            let stretch = if leftwards { candidates.next() } else { candidates.next_back() }?;
            let offset = match at {
                _ if at == stretch.inner.end => stretch.outer.end,
                _ if at == stretch.inner.start => stretch.outer.start,
                _ if stretch.inner.len() == stretch.outer.len() => stretch.outer.start + at - stretch.inner.start,
                _ => return None,
            };
            Some((offset, if stretch.quoting == Quoting::Escaped { Quoting::None } else { stretch.quoting }))
        };
        let (start, opens) = holding(span.start, span.is_empty())?;
        let (end, closes) = holding(span.end, true)?;
        (start <= end).then_some((Span::new(start, end), opens, closes))
    }

    fn layout(&self) -> Option<&Layout> {
        match &self.origin {
            Origin::Words { parent, region, layout } => Some(layout.get_or_init(|| {
                let (words, shift) = words_at(parent, *region);
                self.lay_out(&words, shift)
            })),
            Origin::Input { word, layout, .. } => {
                Some(layout.get_or_init(|| self.lay_out(std::slice::from_ref(word), 0)))
            }
            Origin::Step { .. } | Origin::Computed { .. } => None,
        }
    }

    fn lay_out(&self, words: &[Word], shift: usize) -> Layout {
        let mut stretches = Vec::new();
        let mut at = 0;
        for part in words.iter().flat_map(|word| &word.parts) {
            let PartKind::Literal(literal) = &part.kind else { continue };
            let Some(skipped) = self.text.get(at..).and_then(|rest| rest.find(literal.as_str())) else { continue };
            let inner = Span::new(at + skipped, at + skipped + literal.len());
            let outer = Span::new(part.span.start + shift, part.span.end + shift);
            stretches.push(Stretch { inner, outer, quoting: part.quoting });
            at = inner.end;
        }
        Layout { words: words.len(), stretches }
    }
}

/// The words at `region`, and what to add to their spans to point into `parent`.
fn words_at(parent: &Source, region: Span) -> (Vec<Word>, usize) {
    const LEAD: &str = ": ";
    let parsed = syntax::parse(&format!("{LEAD}{}", region.of(&parent.text)));
    let command = parsed.ok().and_then(|mut script| script.items.pop()?.pipelines.pop()?.stages.pop());
    match (command.map(|command| command.kind), region.start.checked_sub(LEAD.len())) {
        (Some(CommandKind::Simple { words, .. }), Some(shift)) => (words.into_iter().skip(1).collect(), shift),
        _ => (Vec::new(), 0),
    }
}
