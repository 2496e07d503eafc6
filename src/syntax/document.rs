//! Here-documents. A body starts after the next newline token, when its redirect is already in the tree,
//! so bodies are kept aside and attached at the end.

use std::mem;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::parser::{Parsed, Parser, deferred, unverifiable};
use super::word::{Context, push_verbatim};
use super::*;

#[derive(Default)]
pub struct Documents {
    awaited: Vec<Awaited>,
    /// By the offset of the redirect: the body, and whether it has an end line.
    bodies: FxHashMap<usize, (Word, bool)>,
}

struct Awaited {
    redirect: Span,
    delimiter: String,
    quoted: bool,
    strip_tabs: bool,
    depth: usize,
}

impl Documents {
    /// The first redirect whose body has not begun.
    pub fn awaited(&self) -> Option<Span> {
        self.awaited.first().map(|document| document.redirect)
    }

    pub fn attach(&mut self, script: &mut Script) {
        if self.bodies.is_empty() {
            return;
        }
        for pipeline in script.items.iter_mut().flat_map(|item| &mut item.pipelines) {
            pipeline.stages.iter_mut().for_each(|command| self.attach_to_command(command));
        }
    }

    fn attach_to_command(&mut self, command: &mut Command) {
        for redirect in &mut command.redirects {
            if let Some((body, terminated)) = self.bodies.remove(&redirect.span.start) {
                redirect.kind = RedirectKind::HereDocument { terminated };
                redirect.target = body;
            }
        }
        match &mut command.kind {
            CommandKind::Simple { .. } | CommandKind::Test(_) | CommandKind::Arithmetic(_) => {}
            CommandKind::Subshell(body)
            | CommandKind::Group(body)
            | CommandKind::For { body, .. }
            | CommandKind::ArithmeticFor { body, .. } => self.attach(body),
            CommandKind::If { branches, otherwise } => {
                for branch in branches {
                    self.attach(&mut branch.condition);
                    self.attach(&mut branch.body);
                }
                otherwise.iter_mut().for_each(|body| self.attach(body));
            }
            CommandKind::While { condition, body, .. } => {
                self.attach(condition);
                self.attach(body);
            }
            CommandKind::Case { arms, .. } => arms.iter_mut().for_each(|arm| self.attach(&mut arm.body)),
            CommandKind::Function { body, .. } => self.attach_to_command(Rc::make_mut(body)),
            CommandKind::Coproc(body) => self.attach_to_command(body),
        }
    }
}

impl Parser<'_> {
    /// Notes that a body follows for the redirect at `start`, whose word has just been read.
    pub(super) fn expect_document(&mut self, start: usize, word: &Word, strip_tabs: bool) -> Parsed<()> {
        let mut delimiter = String::new();
        for part in &word.parts {
            let source = self.source(part.span);
            delimiter.push_str(match &part.kind {
                // bash uses U+0001 and U+007F for quoting, and U+FFFD stands for bytes that we do not keep.
                PartKind::Literal(text) if !text.contains(['\u{1}', '\u{7f}', '\u{fffd}']) => text,
                PartKind::Parameter(_) if !source.contains(['\\', '\'', '"', '(', '`']) => source,
                _ => return unverifiable(word.span, "this word is too unusual to tell where the here-document ends"),
            });
        }
        let quoted = word.parts.iter().any(|part| part.quoting != Quoting::None);
        let document = Awaited { redirect: self.since(start), delimiter, quoted, strip_tabs, depth: self.depth };
        self.unit.documents.awaited.push(document);
        Ok(())
    }

    /// Reads the bodies that start here, at the start of a line.
    pub(super) fn read_documents(&mut self) -> Parsed<()> {
        let mut awaited = mem::take(&mut self.unit.documents.awaited).into_iter().peekable();
        while let Some(document) = awaited.next() {
            let (span, terminated) = self.find_end_line(&document, awaited.peek().is_none())?;
            let depth = mem::replace(&mut self.depth, document.depth);
            let body = self.within(span, |parser| parser.document_body(&document));
            self.depth = depth;
            self.unit.documents.bodies.insert(document.redirect.start, (body?, terminated));
        }
        Ok(())
    }

    /// Moves past the body and its end line.
    fn find_end_line(&mut self, document: &Awaited, is_last: bool) -> Parsed<(Span, bool)> {
        let start = self.at;
        let mut joined = String::new();
        while !self.rest().is_empty() {
            let body = self.since(start);
            self.document_line(!document.quoted, &mut joined);
            let line = if document.strip_tabs { joined.trim_start_matches('\t') } else { &joined };
            if line == document.delimiter || joined == document.delimiter {
                return Ok((body, true));
            }
            // Inside `$( )`, bash also stops at a line that starts with the word and has a `)` anywhere after it.
            if self.unit.parenthesized
                && let Some(tail) = line.strip_prefix(&document.delimiter).filter(|tail| tail.contains(')'))
            {
                let span = self.since(body.end);
                let is_one_line = self.source(span).trim_end_matches('\n') == joined;
                if !(is_last && is_one_line && tail.trim_start_matches([' ', '\t']).starts_with(')')) {
                    return unverifiable(span, "versions of bash differ on whether this line ends the here-document");
                }
                self.at = body.end + joined.len() - tail.len();
                return Ok((body, true));
            }
        }
        Ok((self.since(start), false))
    }

    /// Takes one line into `line`, together with those that a backslash joins to it if `joins`.
    fn document_line(&mut self, joins: bool, line: &mut String) {
        line.clear();
        for piece in self.rest().split_inclusive('\n') {
            self.at += piece.len();
            let text = piece.strip_suffix('\n').unwrap_or(piece);
            line.push_str(text);
            let backslashes = text.len() - text.trim_end_matches('\\').len();
            if !(joins && text.len() < piece.len() && backslashes % 2 == 1) {
                break;
            }
            line.pop();
        }
    }

    fn document_body(&mut self, document: &Awaited) -> Parsed<Word> {
        let span = Span::new(self.at, self.text.len());
        let mut parts = Parts::new();
        if document.quoted {
            for line in self.rest().split_inclusive('\n') {
                let kept = if document.strip_tabs { line.trim_start_matches('\t') } else { line };
                self.grow(usize::from(kept.len() < line.len()))?;
                self.at += line.len();
                push_verbatim(&mut parts, kept, Quoting::QuotedDocument, self.at - kept.len());
            }
            return Ok(Word { parts, span });
        }
        if document.strip_tabs {
            self.skip_tabs();
        }
        self.parts(&mut parts, Context::document(document.strip_tabs))
            .map_err(|error| deferred(error, "in this here-document"))?;
        // bash joins lines and strips tabs before it expands, even inside quotes and comments. We read the source.
        for part in parts.iter().filter(|part| !matches!(part.kind, PartKind::Literal(_))) {
            let source = self.source(part.span);
            let joined = source.contains("\\\n") && has_context_for_lines(source, &['\'', '#', '`']);
            let stripped =
                document.strip_tabs && source.contains("\n\t") && has_context_for_lines(source, &['\'', '"']);
            if joined || stripped {
                return unverifiable(part.span, "the here-document changes the lines of this expansion before it runs");
            }
        }
        Ok(Word { parts, span })
    }

    pub(super) fn skip_tabs(&mut self) {
        self.at = self.text.len() - self.rest().trim_start_matches('\t').len();
    }
}

/// Whether `source` may hold a stretch in which the exact lines matter: a document, or one that `signs` open.
fn has_context_for_lines(source: &str, signs: &[char]) -> bool {
    source.contains(signs) || lexer::without_continuations(source).contains("<<")
}
