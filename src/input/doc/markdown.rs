//! Markdown to an outline.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::outline::{Block, Element, Paragraph, indentation, language, lines, tail, trimmed};
use crate::model::Span;

/// How site generators open a tab.
const TAB_OPENERS: [&str; 9] =
    ["/// tab ", "//// tab ", "=== ", "===+", "<TabItem", "<Tab ", "{{% tab ", "{{< tab ", "{% tab "];
const TABS_CLOSERS: [&str; 4] = ["</Tabs", "{{% /tabs", "{{< /tabs", "{% endtabs"];
/// How Hugo and Jekyll open and close a block of code.
const HIGHLIGHT_TAGS: [&str; 4] = ["{{< highlight ", "{{< /highlight", "{% highlight ", "{% endhighlight"];
/// MyST directives whose fence holds more Markdown.
const CONTAINERS: [&str; 8] = ["note", "warning", "tip", "important", "admonition", "dropdown", "tab-set", "tab-item"];

pub fn outline(text: &str, start: usize) -> Vec<Element> {
    let source = as_common_mark(Span::new(start, text.len()).of(text));
    let mut reader = Reader {
        text,
        elements: Vec::new(),
        paragraph: None,
        block: None,
        depth: 0,
        is_struck: false,
        is_in_tabs: false,
    };
    for (event, range) in
        Parser::new_ext(&source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        reader.take(event, Span::new(start + range.start, start + range.end));
    }
    reader.end_paragraph();
    reader.elements
}

/// `text` with the extensions that would hide a fence made plain, and every offset as it was.
///
/// An MkDocs admonition or tab becomes a list item, which indents its content alike. A line that opens with a tag
/// becomes words, since an HTML block would take in the fence below it.
fn as_common_mark(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (indent, content) = line.split_at(indentation(line));
        if let Some(tag) = HIGHLIGHT_TAGS.iter().find(|tag| content.starts_with(**tag)) {
            // Tildes, so that a fence which only shows such a tag goes on.
            let blanked = if tag.contains("end") || tag.contains('/') { content.trim_end().len() } else { tag.len() };
            plain.extend([indent, "~~~~~~", &" ".repeat(blanked - 6), &content[blanked..]]);
            continue;
        }
        let opens_container = ["!!! ", "??? ", "???+", "=== \"", "===+"].iter().any(|mark| content.starts_with(mark));
        let opens_tag = content.strip_prefix('<').is_some_and(|tag| {
            tag.trim_start_matches('/').starts_with(char::is_alphabetic)
                && !["pre", "script", "style"].iter().any(|name| tag.trim_start_matches('/').starts_with(name))
        });
        let replacement = match (opens_container, opens_tag) {
            (true, _) if content.get(4..5) == Some(" ") => "-   x",
            (true, _) => "-   ",
            (_, true) => "(",
            _ => "",
        };
        plain.extend([indent, replacement, content.get(replacement.len()..).unwrap_or_default()]);
    }
    plain
}

struct Reader<'t> {
    text: &'t str,
    elements: Vec<Element>,
    paragraph: Option<Paragraph>,
    block: Option<Block>,
    depth: usize,
    is_struck: bool,
    /// Between tags, which do not indent a tab's content.
    is_in_tabs: bool,
}

impl Reader<'_> {
    fn take(&mut self, event: Event<'_>, span: Span) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                self.end_paragraph();
                let label = if let CodeBlockKind::Fenced(info) = kind { language(&info) } else { String::new() };
                self.block = Some(Block { label, lines: Vec::new(), depth: self.depth });
            }
            Event::End(TagEnd::CodeBlock) => self.end_block(),
            Event::Text(words) => match &mut self.block {
                Some(block) => add_lines(self.text, block, span),
                None => self.paragraph(span).push_words(&words),
            },
            Event::Code(_) if !self.is_struck => {
                let (text, ticks) = (self.text, span.of(self.text).bytes().take_while(|&byte| byte == b'`').count());
                self.paragraph(span).push_code(text, Span::new(span.start + ticks, span.end.saturating_sub(ticks)));
            }
            Event::SoftBreak | Event::HardBreak => self.paragraph(span).push_words(" "),
            Event::InlineHtml(_) if span.of(self.text).starts_with("<!--") => {
                self.elements.push(Element::Comment(span))
            }
            Event::Start(Tag::HtmlBlock) => self.html(span),
            Event::Start(Tag::Strikethrough) => self.is_struck = true,
            Event::End(TagEnd::Strikethrough) => self.is_struck = false,
            Event::Start(Tag::Item | Tag::BlockQuote(_)) => {
                self.end_paragraph();
                self.tab(span);
                self.depth += 1;
            }
            Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => {
                self.end_paragraph();
                self.depth = self.depth.saturating_sub(1);
            }
            Event::End(TagEnd::Heading(level)) => {
                let title = self.paragraph.take().unwrap_or_default().words;
                self.elements.push(Element::Heading { level: level as usize, title });
            }
            Event::Start(Tag::Paragraph | Tag::Heading { .. }) | Event::End(TagEnd::Paragraph | TagEnd::TableRow) => {
                self.end_paragraph();
            }
            Event::End(TagEnd::TableCell) => self.paragraph(span).push_words(" "),
            _ => {}
        }
    }

    fn paragraph(&mut self, span: Span) -> &mut Paragraph {
        let paragraph = self.paragraph.get_or_insert(Paragraph { span, depth: self.depth, ..Paragraph::default() });
        paragraph.span.end = span.end;
        paragraph
    }

    fn end_paragraph(&mut self) {
        let Some(paragraph) = self.paragraph.take() else { return };
        let written = paragraph.span.of(self.text);
        if written.starts_with("{/*") {
            self.elements.push(Element::Comment(paragraph.span));
        } else if !lines(self.text, paragraph.span).any(|line| self.tab(line)) {
            self.is_in_tabs &= !TABS_CLOSERS.iter().any(|closer| written.contains(closer));
            let depth = paragraph.depth + usize::from(self.is_in_tabs);
            self.elements.push(Element::Paragraph(Paragraph { depth, ..paragraph }));
        }
    }

    /// Notes the tab that `span` opens with, if it does.
    fn tab(&mut self, span: Span) -> bool {
        let written = span.of(self.text).trim_start();
        let is_tab = TAB_OPENERS.iter().any(|opener| written.starts_with(opener));
        if is_tab {
            self.is_in_tabs = !written.starts_with('=');
            let title = written.lines().next().unwrap_or_default().to_owned();
            self.elements.push(Element::Tab { title, depth: self.depth });
        }
        is_tab
    }

    fn end_block(&mut self) {
        let Some(block) = self.block.take() else { return };
        let is_fence = |line: &Span| line.of(self.text).trim_start().starts_with("```");
        // A fence that is indented too far for its list is still meant as one.
        let holds_fences = CONTAINERS.contains(&block.label.as_str())
            || (block.label.is_empty() && block.lines.first().is_some_and(is_fence));
        if !holds_fences {
            return self.elements.push(Element::Block(block));
        }
        let mut rest = block.lines.as_slice();
        while let Some(line) = rest.first() {
            let (element, length) = match Block::fenced(self.text, rest, self.depth) {
                Some((inner, _)) if CONTAINERS.contains(&inner.label.as_str()) => (None, 1),
                Some((inner, length)) if !inner.lines.is_empty() => (Some(Element::Block(inner)), length),
                _ if line.of(self.text).trim().is_empty() => (None, 1),
                _ => (Some(Element::Paragraph(Paragraph::with_backticks(self.text, *line, self.depth))), 1),
            };
            self.elements.extend(element);
            rest = &rest[length..];
        }
    }

    fn html(&mut self, span: Span) {
        self.end_paragraph();
        let span = trimmed(self.text, span);
        let mut rest = span.of(self.text);
        if rest.starts_with("<!--") {
            return self.elements.push(Element::Comment(span));
        }
        if !rest.starts_with("<pre") {
            return;
        }
        while rest.starts_with("<pre") || rest.starts_with("<code") {
            rest = rest.split_once('>').map_or("", |(_, after)| after);
        }
        let start = tail(span, rest).start;
        let length = ["</code", "</pre"].iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len());
        let lines: Vec<Span> = lines(self.text, Span::new(start, start + length)).collect();
        self.elements.push(Element::Block(Block::dedented(self.text, "pre", &lines, self.depth)));
    }
}

/// The parser gives a block in pieces, which may break a line anywhere.
fn add_lines(text: &str, block: &mut Block, piece: Span) {
    for line in lines(text, piece) {
        match block.lines.last_mut() {
            Some(last) if !Span::new(last.end, line.start).of(text).contains('\n') => {
                last.end = if line.is_empty() { last.end } else { line.end };
            }
            _ => block.lines.push(line),
        }
    }
}
