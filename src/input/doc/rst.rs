//! reStructuredText to an outline.

use super::outline::{Block, Element, Paragraph, adornment, language, lines, list_item, margin, tail, trimmed};
use crate::model::Span;

const CODE_DIRECTIVES: [&str; 5] = ["code", "code-block", "sourcecode", "parsed-literal", "prompt"];
const TAB_DIRECTIVES: [&str; 4] = ["tab", "group-tab", "tab-item", "code-tab"];
/// Directives whose content is neither code to run nor more text.
const OPAQUE_DIRECTIVES: [&str; 6] = ["raw", "math", "graphviz", "toctree", "doctest", "testcode"];

pub fn outline(text: &str, start: usize) -> Vec<Element> {
    let lines: Vec<Span> = lines(text, Span::new(start, text.len())).collect();
    let mut reader = Reader { text, elements: Vec::new(), title_styles: Vec::new(), highlight: String::new() };
    let mut rest = lines.as_slice();
    while !rest.is_empty() {
        rest = rest.get(reader.element(rest)..).unwrap_or_default();
    }
    reader.elements
}

struct Reader<'t> {
    text: &'t str,
    elements: Vec<Element>,
    /// A title's level is the order in which its style first appeared: the character, and whether it is above too.
    title_styles: Vec<(char, bool)>,
    /// The language of a block that names none.
    highlight: String,
}

impl Reader<'_> {
    /// Reads what opens `lines`, and says how many of them that took.
    fn element(&mut self, lines: &[Span]) -> usize {
        let line = |index: usize| lines.get(index).map_or("", |line| line.of(self.text));
        let content = list_item(line(0)).unwrap_or(line(0).trim_start());
        let column = margin(line(0)) + line(0).trim_start().len() - content.len();
        if content.trim().is_empty() {
            1
        } else if let Some(mark) =
            adornment(line(0)).filter(|mark| !line(1).is_empty() && adornment(line(2)) == Some(*mark))
        {
            self.title(line(1), (mark, true));
            3
        } else if let Some(mark) = adornment(line(1)).filter(|_| margin(line(0)) == 0) {
            self.title(line(0), (mark, false));
            2
        } else if content.starts_with(".. ") || content.trim_end() == ".." {
            self.explicit_markup(lines, content, column)
        } else {
            self.paragraph(lines, content, column)
        }
    }

    fn title(&mut self, title: &str, style: (char, bool)) {
        if !self.title_styles.contains(&style) {
            self.title_styles.push(style);
        }
        let level = 1 + self.title_styles.iter().take_while(|known| **known != style).count();
        self.elements.push(Element::Heading { level, title: title.trim().to_owned() });
    }

    /// The lines that open `lines` and are blank or indented past `column`.
    fn indented<'l>(&self, lines: &'l [Span], column: usize) -> &'l [Span] {
        let is_inside = |line: &&Span| line.of(self.text).trim().is_empty() || margin(line.of(self.text)) > column;
        &lines[..lines.iter().take_while(is_inside).count()]
    }

    fn block(&mut self, label: &str, lines: &[Span], depth: usize) {
        let label = if label.is_empty() { &self.highlight } else { label };
        self.elements.push(Element::Block(Block::dedented(self.text, label, lines, depth)));
    }

    fn explicit_markup(&mut self, lines: &[Span], content: &str, column: usize) -> usize {
        let directive = content[2..].split_once("::").map(|(name, argument)| (name.trim(), argument.trim()));
        let Some((name, argument)) = directive.filter(|(name, _)| !name.contains([' ', ':'])) else {
            let body = self.indented(&lines[1..], column);
            let comment = tail(lines[0], content).to(*body.last().unwrap_or(&lines[0]));
            self.elements.push(Element::Comment(trimmed(self.text, comment)));
            return 1 + body.len();
        };
        if TAB_DIRECTIVES.contains(&name) {
            self.elements.push(Element::Tab { title: argument.to_owned(), depth: column });
        }
        if CODE_DIRECTIVES.contains(&name) || name == "code-tab" {
            let body = self.indented(&lines[1..], column);
            let options = body.iter().take_while(|line| line.of(self.text).trim_start().starts_with(':')).count();
            self.block(argument, &body[options..], column + 1);
            return 1 + body.len();
        }
        if OPAQUE_DIRECTIVES.contains(&name) {
            return 1 + self.indented(&lines[1..], column).len();
        }
        if name == "highlight" {
            self.highlight = Some(language(argument)).filter(|label| label != "default").unwrap_or_default();
        } else if !argument.is_empty() && !TAB_DIRECTIVES.contains(&name) {
            let words = content.split_once("::").map_or("", |(_, words)| words);
            let first_indented = lines[1..].iter().map(|line| line.of(self.text)).find(|line| !line.trim().is_empty());
            return self.paragraph(lines, words, first_indented.map_or(0, margin).max(column + 1));
        }
        1
    }

    fn paragraph(&mut self, lines: &[Span], content: &str, column: usize) -> usize {
        let goes_on = |pair: &&[Span]| {
            let (previous, line) = (pair[0].of(self.text), pair[1].of(self.text));
            !line.trim().is_empty()
                && margin(line) == column
                && !previous.ends_with("::")
                && !line.trim_start().starts_with(".. ")
        };
        let length = 1 + lines.windows(2).take_while(|pair| goes_on(pair)).count();
        let span = trimmed(self.text, tail(lines[0], content).to(lines[length - 1]));
        // A bare `::` leaves the paragraph before it as the block's introduction.
        if span.of(self.text) != "::" {
            self.elements.push(Element::Paragraph(Paragraph::with_backticks(self.text, span, column)));
        }
        if !span.of(self.text).ends_with("::") {
            return length;
        }
        let body = self.indented(&lines[length..], column);
        self.block("", body, column);
        length + body.len()
    }
}
