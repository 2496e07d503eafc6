//! A second opinion on compound commands, from tree-sitter.
//!
//! tree-sitter sees only a skeleton of fixed ASCII tokens: `if a | b; then c >f; fi` is `if c; c; then c; fi;`.
//! No text of the user's reaches it, and no `|`, since those are what it misreads, crashes on and stalls on.

use std::cell::RefCell;

use tree_sitter::Node;

use super::parser::{Parsed, unverifiable};
use super::{Command, CommandKind, Script};

thread_local! {
    /// Made on first use: most processes never see a compound command.
    static TREE_SITTER: RefCell<Option<tree_sitter::Parser>> = RefCell::new(new_tree_sitter());
}

fn new_tree_sitter() -> Option<tree_sitter::Parser> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    Some(parser)
}

#[derive(Default)]
pub struct Skeleton {
    text: String,
    /// For each token, its offset in `text` and that of its source.
    origins: Vec<(usize, usize)>,
}

/// One step of a walk over a compound command. Both readings are reduced to these.
#[derive(Debug, PartialEq)]
enum Event {
    /// A command with no list inside, and its offset in the source.
    Leaf(usize),
    /// A compound command, by tree-sitter's name for it, and its offset in the source.
    Open(&'static str, usize),
    /// The token that starts a further list of the open command.
    Clause(&'static str),
    Close,
}

const SUBSHELL: &str = "subshell";
const GROUP: &str = "compound_statement";
const IF: &str = "if_statement";
const WHILE: &str = "while_statement";
const FOR: &str = "for_statement";
const CASE: &str = "case_statement";
const ARM: &str = "case_item";

impl Skeleton {
    pub fn push(&mut self, token: &str, origin: usize) {
        self.origins.push((self.text.len(), origin));
        self.text.push_str(token);
        self.text.push(' ');
    }

    /// Succeeds if tree-sitter finds the same commands in the same clauses as `command` has.
    pub fn confirm(&self, command: &Command) -> Parsed<()> {
        let mut ours = Vec::new();
        command_events(command, &mut ours);
        // `[[ ]]` and `(( ))` have no structure that the skeleton shows.
        if matches!(ours.as_slice(), [Event::Leaf(_)]) {
            return Ok(());
        }
        if self.bracket_events().or_else(|| self.parsed_events()).is_some_and(|theirs| theirs == ours) {
            return Ok(());
        }
        unverifiable(command.span, "two parsers disagree on the structure of this compound command")
    }

    /// Brackets alone need no grammar. Repairs are full of them, and tree-sitter is slow to start.
    fn bracket_events(&self) -> Option<Vec<Event>> {
        let mut closers = Vec::new();
        let mut tokens = self.text.split_ascii_whitespace();
        let events = self.origins.iter().map(|&(_, origin)| match tokens.next()? {
            "c;" => Some(Event::Leaf(origin)),
            opener @ ("(" | "{") => {
                let (kind, closer) = if opener == "(" { (SUBSHELL, ");") } else { (GROUP, "};") };
                closers.push(closer);
                Some(Event::Open(kind, origin))
            }
            other => (closers.pop()? == other).then_some(Event::Close),
        });
        events.collect::<Option<_>>().filter(|_| tokens.next().is_none())
    }

    fn parsed_events(&self) -> Option<Vec<Event>> {
        let tree = TREE_SITTER.with_borrow_mut(|parser| parser.as_mut()?.parse(&self.text, None))?;
        let root = tree.root_node();
        let mut events = Vec::new();
        (!root.has_error()).then(|| self.node_events(root, &mut events))??;
        Some(events)
    }

    fn node_events(&self, node: Node<'_>, events: &mut Vec<Event>) -> Option<()> {
        let origin = || {
            let index = self.origins.binary_search_by_key(&node.start_byte(), |&(offset, _)| offset).ok()?;
            self.origins.get(index).map(|&(_, origin)| origin)
        };
        let kind = node.kind();
        let opens = matches!(kind, SUBSHELL | GROUP | IF | WHILE | FOR | CASE);
        match kind {
            // A longer one has swallowed the token after it.
            "command" if node.byte_range().len() != 1 => return None,
            "command" => {
                events.push(Event::Leaf(origin()?));
                return Some(());
            }
            "then" | "elif" | "else" | "do" | ARM => events.push(Event::Clause(kind)),
            _ if opens => events.push(Event::Open(kind, origin()?)),
            _ => {}
        }
        if node.child_count() > 0 {
            node.children(&mut node.walk()).try_for_each(|child| self.node_events(child, events))?;
        }
        events.extend(opens.then_some(Event::Close));
        Some(())
    }
}

fn script_events(script: &Script, events: &mut Vec<Event>) {
    for pipeline in script.items.iter().flat_map(|item| &item.pipelines) {
        events.extend(pipeline.stages.is_empty().then_some(Event::Leaf(pipeline.span.start)));
        pipeline.stages.iter().for_each(|command| command_events(command, events));
    }
}

fn command_events(command: &Command, events: &mut Vec<Event>) {
    let open = |kind| Event::Open(kind, command.span.start);
    let mut list = |event, script| {
        events.push(event);
        if let Some(script) = script {
            script_events(script, events);
        }
    };
    match &command.kind {
        CommandKind::Simple { .. } | CommandKind::Test(_) | CommandKind::Arithmetic(_) => {
            return list(Event::Leaf(command.span.start), None);
        }
        CommandKind::Function { body, .. } => return command_events(body, events),
        CommandKind::Coproc(body) => return command_events(body, events),
        CommandKind::Subshell(body) => list(open(SUBSHELL), Some(body)),
        CommandKind::Group(body) => list(open(GROUP), Some(body)),
        CommandKind::If { branches, otherwise } => {
            for (index, branch) in branches.iter().enumerate() {
                list(if index == 0 { open(IF) } else { Event::Clause("elif") }, Some(&branch.condition));
                list(Event::Clause("then"), Some(&branch.body));
            }
            otherwise.iter().for_each(|body| list(Event::Clause("else"), Some(body)));
        }
        CommandKind::While { condition, body, .. } => {
            list(open(WHILE), Some(condition));
            list(Event::Clause("do"), Some(body));
        }
        CommandKind::For { body, .. } | CommandKind::ArithmeticFor { body, .. } => {
            list(open(FOR), None);
            list(Event::Clause("do"), Some(body));
        }
        CommandKind::Case { arms, .. } => {
            list(open(CASE), None);
            arms.iter().for_each(|arm| list(Event::Clause(ARM), Some(&arm.body)));
        }
    }
    events.push(Event::Close);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::parse;

    fn confirms(tokens: &[(&str, usize)]) -> bool {
        let mut skeleton = Skeleton::default();
        tokens.iter().for_each(|&(token, origin)| skeleton.push(token, origin));
        let script = parse("if a; then b; c; fi").unwrap();
        skeleton.confirm(&script.items[0].pipelines[0].stages[0]).is_ok()
    }

    #[test]
    fn a_tree_that_differs_from_the_tokens_is_refused() {
        let [open, a, then, b, c, close] = [("if", 0), ("c;", 3), ("then", 6), ("c;", 11), ("c;", 14), ("fi;", 17)];
        assert!(confirms(&[open, a, then, b, c, close]));
        assert!(!confirms(&[open, a, b, then, c, close]), "a command is in another clause");
        assert!(!confirms(&[open, a, then, b, c, ("c;", 16), close]), "a command is lost");
        assert!(!confirms(&[open, a, then, b, c]), "the command is not closed");
    }

    #[test]
    fn brackets_are_read_as_tree_sitter_reads_them() {
        const TOKENS: [&str; 5] = ["(", "{", "c;", ");", "};"];
        let mut compared = 0;
        for length in 1..=7 {
            for number in 0..TOKENS.len().pow(length) {
                let mut skeleton = Skeleton::default();
                (0..length).for_each(|at| skeleton.push(TOKENS[number / 5_usize.pow(at) % 5], at as usize));
                // Only a tree's own events are ever accepted.
                let is_whole = crate::syntax::parse(&skeleton.text).is_ok();
                if let Some(events) = skeleton.bracket_events().filter(|_| is_whole) {
                    assert_eq!(Some(events), skeleton.parsed_events(), "{}", skeleton.text);
                    compared += 1;
                }
            }
        }
        assert!(compared > 100, "{compared}");
    }
}
