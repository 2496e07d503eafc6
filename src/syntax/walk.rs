//! A walk over every command and word part of a tree, those inside substitutions too.

use super::*;

pub trait Visitor {
    fn pipeline(&mut self, _pipeline: &Pipeline) {}

    fn command(&mut self, _command: &Command) {}

    fn word(&mut self, _word: &Word) {}

    /// Called for backticks whose spans point into `text`. The default goes on into them.
    fn escaped_substitution(&mut self, _part: &Part, _text: &str, script: &Script)
    where
        Self: Sized,
    {
        walk(script, self);
    }
}

/// Shows `visitor` each command and word of `script`, outer ones first.
pub fn walk(script: &Script, visitor: &mut impl Visitor) {
    for pipeline in script.items.iter().flat_map(|item| &item.pipelines) {
        visitor.pipeline(pipeline);
        pipeline.stages.iter().for_each(|command| walk_command(command, visitor));
    }
}

fn walk_command(command: &Command, visitor: &mut impl Visitor) {
    visitor.command(command);
    match &command.kind {
        CommandKind::Simple { assignments, words } => {
            for assignment in assignments {
                walk_words(assignment.subscript.iter().chain([&assignment.value]), visitor);
            }
            walk_words(words, visitor);
        }
        CommandKind::Subshell(body) | CommandKind::Group(body) => walk(body, visitor),
        CommandKind::If { branches, otherwise } => {
            let lists = branches.iter().flat_map(|branch| [&branch.condition, &branch.body]).chain(otherwise);
            lists.for_each(|list| walk(list, visitor));
        }
        CommandKind::While { condition, body, .. } => {
            walk(condition, visitor);
            walk(body, visitor);
        }
        CommandKind::For { words, body, .. } => {
            walk_words(words.iter().flatten(), visitor);
            walk(body, visitor);
        }
        CommandKind::ArithmeticFor { header, body } => {
            walk_word(header, visitor);
            walk(body, visitor);
        }
        CommandKind::Case { subject, arms } => {
            walk_word(subject, visitor);
            for arm in arms {
                walk_words(&arm.patterns, visitor);
                walk(&arm.body, visitor);
            }
        }
        CommandKind::Function { body, .. } => walk_command(body, visitor),
        CommandKind::Coproc(body) => walk_command(body, visitor),
        CommandKind::Test(words) => walk_words(words, visitor),
        CommandKind::Arithmetic(expression) => walk_word(expression, visitor),
    }
    walk_words(command.redirects.iter().map(|redirect| &redirect.target), visitor);
}

fn walk_words<'a>(words: impl IntoIterator<Item = &'a Word>, visitor: &mut impl Visitor) {
    words.into_iter().for_each(|word| walk_word(word, visitor));
}

fn walk_word(word: &Word, visitor: &mut impl Visitor) {
    visitor.word(word);
    for part in &word.parts {
        match &part.kind {
            PartKind::Literal(_) => {}
            PartKind::Parameter(parameter) => {
                walk_words(parameter.subscript.iter().chain([&parameter.operand]), visitor)
            }
            PartKind::Substitution(script) | PartKind::ProcessSubstitution { script, .. } => walk(script, visitor),
            PartKind::EscapedSubstitution { text, script } => visitor.escaped_substitution(part, text, script),
            PartKind::Arithmetic(expression) => walk_word(expression, visitor),
            PartKind::Array(elements) => walk_words(elements, visitor),
        }
    }
}

/// Whether a here-document has no end line, and so would take in any text that is added.
pub fn has_open_document(script: &Script) -> bool {
    struct Search(bool);
    impl Visitor for Search {
        fn command(&mut self, command: &Command) {
            self.0 |= command
                .redirects
                .iter()
                .any(|redirect| redirect.kind == RedirectKind::HereDocument { terminated: false });
        }

        fn word(&mut self, _word: &Word) {}

        fn escaped_substitution(&mut self, _part: &Part, _text: &str, _script: &Script) {}
    }
    let mut search = Search(false);
    walk(script, &mut search);
    search.0
}
