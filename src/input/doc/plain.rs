//! Plain text to an outline. With no markup to go by, a block is a run of lines that opens with a clear command.

use super::extent::Extents;
use super::likeness::{Likeness, likeness};
use super::outline::{Block, Element, Paragraph, adornment, lines, list_item, margin, tail, trimmed};
use super::prompt::{self, PromptKind};
use crate::input::output::prose;
use crate::model::Span;

pub fn outline(text: &str, start: usize, extents: &Extents) -> Vec<Element> {
    let lines: Vec<Span> = lines(text, Span::new(start, text.len())).collect();
    let mut reader = Reader { text, extents, elements: Vec::new(), words: None };
    let mut rest = lines.as_slice();
    while !rest.is_empty() {
        rest = rest.get(reader.element(rest)..).unwrap_or_default();
    }
    reader.end_paragraph();
    reader.elements
}

struct Reader<'t> {
    text: &'t str,
    extents: &'t Extents,
    elements: Vec<Element>,
    /// The paragraph so far, and its depth.
    words: Option<(Span, usize)>,
}

/// Whether `line` is a command rather than words. One word alone may be an entry of any list.
fn is_command(line: &str) -> bool {
    match prompt::find(line) {
        Some(prompt) if prompt.kind == PromptKind::Hash => likeness(prompt.command) == Likeness::Sure,
        Some(prompt) => prompt.kind == PromptKind::Shell,
        None => {
            let has_operand = line.split(['#', ';']).next().unwrap_or_default().trim().contains([' ', '/']);
            line.starts_with("#!/") || (has_operand && likeness(line) >= Likeness::Likely)
        }
    }
}

/// The command in a line such as `2. Restart it: systemctl restart nginx`.
fn after_colon(line: &str) -> Option<&str> {
    let (words, command) = line.split_once(": ")?;
    let is_clear = likeness(command) == Likeness::Sure || command.trim_start().starts_with("$ ");
    (is_clear && words.starts_with(char::is_uppercase) && is_command(command.trim()) && !line.contains('`'))
        .then(|| command.trim_start())
}

/// The command in a line such as `Run systemctl restart nginx`.
fn after_order(line: &str) -> Option<&str> {
    let command = line.strip_prefix("Run ").or(line.strip_prefix("Execute "))?;
    (likeness(command) == Likeness::Sure && !line.contains('`') && !line.trim_end().ends_with(':')).then_some(command)
}

impl Reader<'_> {
    /// Reads what opens `lines`, and says how many of them that took.
    fn element(&mut self, lines: &[Span]) -> usize {
        let line = lines[0].of(self.text);
        let item = list_item(line).or_else(|| numbered_step(line));
        let content = item.unwrap_or(line.trim_start());
        let depth = margin(line) + usize::from(item.is_some());
        if item.is_some() {
            self.end_paragraph();
        }
        if let Some((block, length)) = Block::fenced(self.text, lines, depth) {
            self.push(Element::Block(block));
            return length;
        }
        let is_underlined = lines.get(1).and_then(|next| adornment(next.of(self.text))).filter(|mark| *mark != '`');
        if content.trim().is_empty() || adornment(content).is_some() {
            self.end_paragraph();
        } else if content.trim_start_matches(['#', '<', '!', '-', ' ']).starts_with("planlint:") {
            self.push(Element::Comment(trimmed(self.text, lines[0])));
        } else if !self.is_mid_sentence(line) && (is_command(content) || self.is_set_off(line)) {
            return self.block(lines, content, depth);
        } else if let Some(mark) = is_underlined {
            self.push(Element::Heading { level: if mark == '=' { 1 } else { 2 }, title: content.to_owned() });
        } else if self.words.is_none() && depth == 0 && is_title(content) {
            self.push(Element::Heading { level: 2, title: content.to_owned() });
        } else if let Some(command) = after_colon(content) {
            self.add_words(Span::new(tail(lines[0], content).start, tail(lines[0], command).start), depth);
            return self.block(lines, command, depth);
        } else if let Some(command) = after_order(content) {
            // Nothing shows where the command ends, so it counts as inline code does.
            let mut paragraph = Paragraph { span: lines[0], depth, ..Paragraph::default() };
            paragraph.push_code(self.text, tail(lines[0], command));
            self.push(Element::Paragraph(paragraph));
        } else {
            self.add_words(tail(lines[0], content), depth);
        }
        1
    }

    /// A wrapped sentence may break just before a word that names a program.
    fn is_mid_sentence(&self, line: &str) -> bool {
        self.words.is_some_and(|(words, depth)| {
            let words = words.of(self.text).trim_end();
            let is_wrapped = words.ends_with(|last: char| last.is_alphabetic() || last == ',') && margin(line) <= depth;
            is_wrapped && prompt::find(line).is_none() && !line.contains(" -") && !line.contains('/')
        })
    }

    /// A line that is indented under words that end in a colon needs less to pass for a command.
    fn is_set_off(&self, line: &str) -> bool {
        let is_announced = self.words.is_some_and(|(words, _)| words.of(self.text).trim_end().ends_with(':'));
        is_announced && margin(line) > 0 && likeness(line) >= Likeness::Likely
    }

    fn block(&mut self, lines: &[Span], first: &str, depth: usize) -> usize {
        let text = self.text;
        let column = margin(lines[0].of(text));
        let is_script = first.starts_with("#!");
        let mut length = 0;
        while let Some(span) = lines.get(length) {
            let line = if length == 0 { first } else { span.of(text) };
            let typed = prompt::find(line).filter(|prompt| prompt.kind != PromptKind::Hash || is_command(line));
            let is_words = list_item(line).or_else(|| numbered_step(line)).is_some()
                || prose::is_sentence(line)
                || line.trim_end().ends_with(':');
            let ends = match line.trim().is_empty() {
                true => !is_script,
                false => margin(line) < column || (is_words && typed.is_none()) || line.trim_start().starts_with("```"),
            };
            if length > 0 && ends {
                break;
            }
            let command = typed.map_or(line, |prompt| prompt.command);
            let is_typed = command.len() < line.len() || likeness(command) > Likeness::No;
            length += if is_typed {
                self.extents.of(text, tail(*span, command), &lines[length + 1..], Some(column)).len()
            } else {
                1
            };
        }
        let mut block = Block::dedented(text, "", &lines[..length], depth);
        block.lines[0] = tail(lines[0], first);
        self.push(Element::Block(block));
        length
    }

    fn add_words(&mut self, span: Span, depth: usize) {
        self.words = Some(self.words.map_or((span, depth), |(words, depth)| (words.to(span), depth)));
    }

    fn push(&mut self, element: Element) {
        self.end_paragraph();
        self.elements.push(element);
    }

    fn end_paragraph(&mut self) {
        let words = self.words.take().map(|(span, depth)| Paragraph::with_backticks(self.text, span, depth));
        self.elements.extend(words.map(Element::Paragraph));
    }
}

/// `line` after a label such as `Step 2:`.
fn numbered_step(line: &str) -> Option<&str> {
    let (word, rest) = line.trim_start().split_once(' ')?;
    let after_number = rest.trim_start_matches(|character: char| character.is_ascii_digit());
    (word.eq_ignore_ascii_case("step") && after_number.len() < rest.len())
        .then(|| after_number.trim_start_matches([':', '.', ')', '-', ' ', '\t']))
}

fn is_title(line: &str) -> bool {
    let is_shouted = line.contains(char::is_uppercase) && !line.contains(char::is_lowercase);
    line.starts_with("##") || (is_shouted && !line.trim_end().ends_with([':', '.', '!']) && !line.contains('='))
}
