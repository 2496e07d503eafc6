//! tree-sitter as an independent reader of the same text.
//!
//! Both trees are reduced to a list of marks: where each command and word starts, which operators join them, and
//! which compound commands hold them. Text that tree-sitter is known to misread, crash on or stall on is declined.

use std::cell::RefCell;

use tree_sitter::Node;

use super::{Command, CommandKind, Joiner, PartKind, Script, Visitor, Word, walk};
use crate::model::Span;

/// Its time on a pipeline that it cannot read grows with the square of the length.
const MOST_BYTES: usize = 8 << 10;
const MOST_PIPES: usize = 48;
/// Named descriptors, here-documents, backticks, continued lines, escaped blanks, `$'...'`, arithmetic and a lone `$`.
const MISREAD: [&str; 12] = ["}>", "}<", "<<", "`", "\\\n", "\\ ", "\n\\", "$'", "((", "$[", "$ ", "$\""];
/// Words that it takes for commands or operators where bash does not, or the other way round.
const MISREAD_WORDS: [&str; 8] = ["time", "coproc", "select", "!", "==", "=~", "-", "{}"];

thread_local! {
    /// Made on first use: most processes never need it.
    static PARSER: RefCell<Option<tree_sitter::Parser>> = RefCell::new(new_parser());
}

fn new_parser() -> Option<tree_sitter::Parser> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    Some(parser)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecondReading {
    Agrees,
    Declines,
    Disagrees,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    /// A command's name.
    Name(usize),
    Argument(usize),
    /// A compound command or a substitution, with all that it holds.
    Holder(Span),
    /// `&&`, `||` or `|`, by the offset of the command after it.
    Operator(usize, &'static str),
    /// The `&` after a job.
    Ampersand(usize),
}

/// Whether tree-sitter finds in `text` what `script`, our own tree of it, has.
pub fn second_reading(text: &str, script: &Script) -> SecondReading {
    let mut ours = Ours { text, marks: Vec::new(), has_trap: has_trap(text) };
    ours.jobs(script);
    walk(script, &mut ours);
    let Some(mut theirs) = (!ours.has_trap).then(|| their_marks(text)).flatten() else {
        return SecondReading::Declines;
    };
    ours.marks.sort_unstable();
    theirs.sort_unstable();
    if ours.marks == theirs { SecondReading::Agrees } else { SecondReading::Disagrees }
}

fn has_trap(text: &str) -> bool {
    let pipes = text.matches('|').count();
    text.len() > MOST_BYTES
        || pipes > MOST_PIPES
        // A pipeline of three can swallow the next line.
        || (pipes > 1 && text.trim().contains('\n'))
        || text.contains(|character: char| character.is_control() && !matches!(character, '\n' | '\t'))
        || MISREAD.iter().any(|trap| text.contains(trap))
        || text.split([' ', '\t', '\n', ';', '(', '&', '|']).any(|word| MISREAD_WORDS.contains(&word))
}

struct Ours<'t> {
    text: &'t str,
    marks: Vec<Mark>,
    has_trap: bool,
}

impl Ours<'_> {
    fn jobs(&mut self, script: &Script) {
        self.marks.extend(script.items.iter().filter_map(|item| Some(Mark::Ampersand(item.background?.start))));
    }
}

impl Visitor for Ours<'_> {
    fn pipeline(&mut self, pipeline: &super::Pipeline) {
        let operator = |joiner| if joiner == Joiner::And { "&&" } else { "||" };
        self.marks.extend(pipeline.joiner.map(|joiner| Mark::Operator(pipeline.span.start, operator(joiner))));
        self.marks.extend(pipeline.stages.iter().skip(1).map(|stage| Mark::Operator(stage.span.start, "|")));
    }

    fn command(&mut self, command: &Command) {
        let first_redirect = command.redirects.first().map_or(command.span.end, |redirect| redirect.span.start);
        let lists: Vec<&Script> = match &command.kind {
            CommandKind::Simple { words, .. } => {
                let Some((name, arguments)) = words.split_first() else { return };
                self.marks.push(Mark::Name(name.span.start));
                // It reads the operands of `[` as an expression, and gives a redirect the words after it.
                if name.span.of(self.text) != "[" {
                    self.marks.extend(arguments.iter().map(|word| Mark::Argument(word.span.start)));
                }
                self.has_trap |= words.last().is_some_and(|last| last.span.start > first_redirect);
                return;
            }
            CommandKind::Subshell(body) | CommandKind::Group(body) | CommandKind::For { body, .. } => vec![body],
            CommandKind::If { branches, otherwise } => {
                branches.iter().flat_map(|branch| [&branch.condition, &branch.body]).chain(otherwise).collect()
            }
            CommandKind::While { condition, body, .. } => vec![condition, body],
            CommandKind::Case { arms, .. } => arms.iter().map(|arm| &arm.body).collect(),
            _ => return,
        };
        lists.into_iter().for_each(|list| self.jobs(list));
        let length = Span::new(command.span.start, first_redirect).of(self.text).trim_end().len();
        self.marks.push(Mark::Holder(Span::new(command.span.start, command.span.start + length)));
    }

    fn word(&mut self, word: &Word) {
        for part in &word.parts {
            match &part.kind {
                PartKind::Substitution(script) | PartKind::ProcessSubstitution { script, .. } => {
                    self.marks.push(Mark::Holder(part.span));
                    self.jobs(script);
                }
                // It does not look for commands in most operands of `${...}`.
                PartKind::Parameter(parameter) => {
                    self.has_trap |= parameter.operand.span.of(self.text).contains(['(', '\'', '\\']);
                }
                _ => {}
            }
        }
        // After an unquoted `$name` or a backslash, it may end the word early or take the next one in.
        let written = word.span.of(self.text);
        let is_bare = |part: &&super::Part| part.quoting == super::Quoting::None;
        let mut bare = word.parts.iter().filter(is_bare).map(|part| part.span.of(self.text));
        self.has_trap |= bare.clone().filter(|text| text.starts_with('$') && !text.starts_with("$(")).count() > 1
            || bare
                .any(|text| text.ends_with('$') || matches!(text, "{" | "}" | "]" if written == text && text != "]"));
    }
}

fn their_marks(text: &str) -> Option<Vec<Mark>> {
    // Its scanner crashes on some code points, and no syntax is outside ASCII.
    let masked: Vec<u8> = text.bytes().map(|byte| if byte.is_ascii() { byte } else { b'%' }).collect();
    let tree = PARSER.with_borrow_mut(|parser| parser.as_mut()?.parse(&masked, None))?;
    let (mut marks, mut pending) = (Vec::new(), vec![Some(tree.root_node()).filter(|root| !root.has_error())?]);
    let (mut cursor, mut children) = (tree.walk(), Vec::new());
    while let Some(node) = pending.pop() {
        children.extend(node.children(&mut cursor));
        mark(node, &children, &masked, &mut marks);
        pending.extend(children.drain(..).filter(|child| child.child_count() > 0));
    }
    Some(marks)
}

fn mark(node: Node<'_>, children: &[Node<'_>], text: &[u8], marks: &mut Vec<Mark>) {
    match node.kind() {
        "command" | "declaration_command" | "unset_command" => {
            let is_prefix = |child: &&Node<'_>| child.kind() == "variable_assignment" && node.kind() == "command";
            let mut words = children.iter().skip_while(is_prefix).filter(|child| !child.kind().ends_with("redirect"));
            let Some(name) = words.next() else { return };
            marks.push(Mark::Name(name.start_byte()));
            // Nodes that touch are one word.
            let mut end = name.end_byte();
            let starts = words.filter(|word| std::mem::replace(&mut end, word.end_byte()) < word.start_byte());
            marks.extend(starts.map(|word| Mark::Argument(word.start_byte())));
        }
        "test_command" if children.first().is_some_and(|opener| opener.kind() == "[") => {
            marks.push(Mark::Name(node.start_byte()));
        }
        "subshell"
        | "compound_statement"
        | "if_statement"
        | "while_statement"
        | "for_statement"
        | "case_statement"
        | "command_substitution"
        | "process_substitution" => {
            // Inside quotes, a substitution's node starts with the blanks before it.
            let blanks = text[node.byte_range()].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            marks.push(Mark::Holder(Span::new(node.start_byte() + blanks, node.end_byte())));
        }
        _ => {}
    }
    if matches!(node.kind(), "binary_expression" | "case_item") && children.iter().all(|child| child.kind() != "&") {
        return;
    }
    for (index, child) in children.iter().enumerate() {
        let operator = match child.kind() {
            "&" => {
                marks.push(Mark::Ampersand(child.start_byte()));
                continue;
            }
            "&&" => "&&",
            "||" => "||",
            "|" | "|&" => "|",
            _ => continue,
        };
        let next = children[index + 1..].iter().find(|next| next.kind() != "comment");
        marks.extend(next.map(|next| Mark::Operator(next.start_byte(), operator)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse;

    /// Our tree is that of `ours`, which has the same length as `theirs`.
    fn reading(ours: &str, theirs: &str) -> SecondReading {
        second_reading(theirs, &parse(ours).unwrap())
    }

    #[test]
    fn any_difference_in_commands_words_or_grouping_shows() {
        let text = "(cd a && b cd) | e $(f)";
        assert_eq!(reading(text, text), SecondReading::Agrees);
        for other in [
            "(cd a || b cd) | e $(f)",
            "(cd a && b_cd) | e $(f)",
            "(cd a && b cd) & e $(f)",
            " cd a && b cd  | e $(f)",
            "(cd a && b cd) | e '(f'",
        ] {
            assert_eq!(reading(text, other), SecondReading::Disagrees, "{other}");
        }
    }

    #[test]
    fn text_that_breaks_tree_sitter_never_reaches_it() {
        for text in ["cat <<E\n`a`\nE", "echo \\ #; b", "a | b | c\nd && e", "echo a\r#b; c", &("a|".repeat(99) + "a")]
        {
            assert_eq!(reading(text, text), SecondReading::Declines, "{text}");
        }
        assert_ne!(reading("echo {\u{10FFFF}", "echo {\u{10FFFF}"), SecondReading::Disagrees);
    }
}
