//! Where and how a step is written, as a reader notes it for a write-back. Spans are of the input's text.

use std::collections::HashSet;
use std::rc::Rc;

use crate::input::data::node::{Node, Style, spells_any};
use crate::input::data::substitute::Substitutions;
use crate::input::reader::Source;
use crate::model::{Span, TextMap};

#[derive(Debug, Default)]
pub struct Slot {
    pub holder: Holder,
    /// How many JSON strings enclose the holder.
    pub depth: u8,
    /// `None` when a dropped step must stay, as `true`.
    pub removal: Option<Removal>,
    pub substitutions: Option<Rc<Substitutions>>,
}

#[derive(Debug, Default)]
pub enum Holder {
    /// The step's text was made up from several values, so it cannot be changed.
    #[default]
    Fixed,
    Text(Written),
    /// Lines of a script, which a repair may turn into several steps.
    Lines(Written),
    Argv(Argv),
    /// Only the command after `head` is written in the input, as that of a tool which stands for `kubectl exec`.
    Tail {
        head: String,
        command: Box<Holder>,
    },
}

/// Text before substitution.
#[derive(Debug)]
pub struct Written {
    pub text: String,
    pub map: TextMap,
    pub span: Span,
    pub style: Style,
    /// What a line break in the text is written as, with the indentation that follows it.
    pub line_break: String,
}

#[derive(Debug)]
pub struct Argv {
    /// Set when the program has a key of its own, beside the list of its arguments.
    pub program: Option<Span>,
    pub list: Span,
    /// The list's items, before substitution.
    pub items: Vec<(Span, String)>,
    /// What stands between two items.
    pub separator: String,
    /// `OPERATORS` keep their meaning among the items, and there is no shell to fall back on.
    pub has_operators: bool,
}

pub const OPERATORS: [&str; 4] = ["|", "<", ">", ">>"];

/// A step's place among its neighbours.
#[derive(Clone, Copy, Debug)]
pub struct Removal {
    /// Where the item starts, as its neighbour's `next_start` has it.
    pub start: usize,
    /// With commas, the item alone. Without, its whole lines.
    pub span: Span,
    pub commas: bool,
    pub previous_end: Option<usize>,
    pub next_start: Option<usize>,
}

/// What precedes `at` on its line.
pub fn line_before(text: &str, at: usize) -> &str {
    Span::new(0, at).of(text).rsplit('\n').next().unwrap_or_default()
}

/// The line end that `text` starts out with.
pub fn line_end(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// `span` with its indentation and line end, where it has its lines to itself.
pub fn own_lines(text: &str, span: Span) -> Span {
    let before = line_before(text, span.start);
    let after = Span::new(span.end, text.len()).of(text).split_inclusive('\n').next().unwrap_or_default();
    if before.trim().is_empty() && after.trim().is_empty() {
        Span::new(span.start - before.len(), span.end + after.len())
    } else {
        Span::new(span.start, span.end + after.len() - after.trim_start_matches([' ', '\t', ';']).len())
    }
}

impl Written {
    pub fn scalar(source: Source<'_>, node: &Node<'_>) -> Self {
        let style = node.style().unwrap_or(Style::Json);
        let line_break = match style {
            Style::Literal | Style::Folded => {
                [line_end(source.text), line_before(source.text, node.span.start)].concat()
            }
            Style::Raw => line_end(source.text).to_owned(),
            _ => String::new(),
        };
        let text = node.scalar().unwrap_or_default().to_owned();
        Self { text, map: source.scalar_map(node), span: source.input_span(node.span), style, line_break }
    }
}

impl Argv {
    pub fn new(source: Source<'_>, program: Option<&Node<'_>>, list: &Node<'_>) -> Self {
        let separator = match list.items() {
            [first, ..] if !list.span.of(source.text).starts_with('[') => {
                [line_end(source.text), line_before(source.text, first.span.start)].concat()
            }
            [first, second, ..] => Span::new(first.span.end, second.span.start).of(source.text).to_owned(),
            _ => ", ".to_owned(),
        };
        let item = |item: &Node<'_>| (source.input_span(item.span), item.scalar().unwrap_or_default().to_owned());
        Self {
            program: program.map(|program| source.input_span(program.span)),
            list: source.input_span(list.span),
            items: list.items().iter().map(item).collect(),
            separator,
            has_operators: false,
        }
    }
}

impl Removal {
    /// For the item at `index` of `list`; `None` when it cannot be taken out.
    pub fn of_item(source: Source<'_>, list: &Node<'_>, index: usize) -> Option<Self> {
        let items = list.items();
        let item = items.get(index)?;
        let commas = list.span.of(source.text).starts_with('[');
        let span = if commas { item.span } else { own_lines(source.text, with_dash(source.text, item)?) };
        let defines_anchor = |word: &str| word.strip_prefix('&').is_some_and(|w| w.starts_with(char::is_alphabetic));
        if span.of(source.text).split_whitespace().any(defines_anchor) {
            return None;
        }
        let start = |node: &Node<'_>| source.input_span(node.span).start;
        Some(Self {
            start: start(item),
            span: source.input_span(span),
            commas,
            previous_end: index.checked_sub(1).and_then(|i| items.get(i)).map(|node| source.input_span(node.span).end),
            next_start: items.get(index + 1).map(start),
        })
    }
}

/// An item of a YAML block list, from the dash that opens its first line to the end of its last.
fn with_dash(text: &str, item: &Node<'_>) -> Option<Span> {
    let mut before = Span::new(0, item.span.start).of(text).trim_end();
    if matches!(item.style(), Some(Style::Literal | Style::Folded)) {
        before = before.trim_end_matches(['-', '+']).strip_suffix(['|', '>'])?.trim_end();
    }
    let dash = before.strip_suffix('-')?.len();
    let rest_of_line = Span::new(item.span.end, text.len()).of(text).lines().next().unwrap_or_default();
    line_before(text, dash).trim().is_empty().then_some(Span::new(dash, item.span.end + rest_of_line.len()))
}

/// The ways in which the steps of a plan name each other.
#[derive(Debug, Default)]
pub struct References {
    mentioned: HashSet<String>,
    /// Some step depends on another, which for steps without ids can only be by position.
    has_dependencies: bool,
}

const ID_KEYS: &[&str] = &["id", "step", "step_id", "step_number", "name", "key", "label", "register"];
const DEPENDENCY_KEYS: &[&str] = &["depends_on", "depends", "dependencies", "deps", "needs", "after", "requires"];
const UNRELATED_KEYS: &[&str] = &["description", "timeout", "retries", "env", "cwd"];

impl References {
    pub fn of(plan: &Node<'_>) -> Self {
        let mut references = Self::default();
        references.collect(plan, false);
        references
    }

    fn collect(&mut self, node: &Node<'_>, in_dependency: bool) {
        if let Some(text) = node.scalar() {
            self.has_dependencies |= in_dependency;
            self.mentioned.insert(text.to_owned());
            // As in `${{ steps.build.outputs.path }}` and `build.stdout`.
            let paths = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).filter(|w| w.contains('.'));
            self.mentioned.extend(paths.flat_map(|path| path.split('.')).map(str::to_owned));
        }
        node.items().iter().for_each(|item| self.collect(item, in_dependency));
        for entry in node.entries() {
            let names_itself = !in_dependency && spells_any(&entry.key, ID_KEYS) && entry.node.scalar().is_some();
            if !names_itself && !spells_any(&entry.key, UNRELATED_KEYS) {
                self.collect(&entry.node, in_dependency || spells_any(&entry.key, DEPENDENCY_KEYS));
            }
        }
    }

    pub fn reach(&self, step: &Node<'_>) -> bool {
        let mut ids = step.named(ID_KEYS).filter_map(|entry| entry.node.scalar()).peekable();
        if ids.peek().is_none() { self.has_dependencies } else { ids.any(|id| self.mentioned.contains(id)) }
    }
}
