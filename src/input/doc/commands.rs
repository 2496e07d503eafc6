//! Finds the commands in a block, among prompts, output and comments.

use super::cues::{self, Stance};
use super::excerpt::{Language, Masks};
use super::extent::Extents;
use super::likeness::{Likeness, among, likeness};
use super::outline::{Block, tail};
use super::prompt::{self, Prompt, PromptKind};
use crate::catalog::lists::files;
use crate::input::output::prose;
use crate::input::script;
use crate::model::Span;
use crate::syntax;

const SHELLS: &str = "bash sh shell zsh ksh dash ash shell-script shellscript shell_script cli command commands cmdline \
    commandline command-line";
const TRANSCRIPTS: &str = "console terminal term shell-session shell_session shellsession sh-session bash-session";
const TEXTS: &str = "text txt plain plaintext none no-highlight nohighlight screen pre";

#[derive(Debug)]
pub struct Command<'t> {
    /// Its part of each line: no prompt, and no comment at the end.
    pub lines: Vec<Span>,
    pub host: Option<&'t str>,
    pub is_doubtful: bool,
    pub is_script: bool,
    /// Nothing but a prompt shares its lines, and no output follows.
    pub stands_alone: bool,
    likeness: Likeness,
    is_prompted: bool,
    parses: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Label {
    Shell,
    Transcript,
    None,
    Text,
}

fn label(block: &Block) -> Option<Label> {
    let labels = [(SHELLS, Label::Shell), (TRANSCRIPTS, Label::Transcript), ("", Label::None), (TEXTS, Label::Text)];
    let known = labels.into_iter().find(|(names, _)| among(names, &block.label)).map(|(_, label)| label);
    let is_other =
        [files::OTHER_LANGUAGES, files::OTHER_SHELLS].iter().any(|list| list.contains(&block.label.as_str()));
    known.or((!is_other).then_some(Label::Text))
}

pub fn is_labelled_shell(block: &Block) -> bool {
    matches!(label(block), Some(Label::Shell | Label::Transcript))
}

pub fn may_be_shell(block: &Block) -> bool {
    label(block).is_some()
}

/// `is_output` says that the words before the block announce it as output.
pub fn find<'t>(text: &'t str, block: &Block, is_output: bool, extents: &Extents) -> Vec<Command<'t>> {
    let Some(label) = label(block) else { return Vec::new() };
    let lines = &block.lines[block.lines.iter().take_while(|line| line.of(text).trim().is_empty()).count()..];
    let Some(first) = lines.first() else { return Vec::new() };
    if let Some(shebang) = first.of(text).trim_start().strip_prefix("#!") {
        return script::interpreter(shebang).map(|_| whole_script(text, lines)).into_iter().collect();
    }
    let Scan { mut commands, opens_with_text, has_text, .. } = Scan::of(text, lines, label, extents);
    let is_marked = matches!(label, Label::Shell | Label::Transcript);
    let best = commands.iter().map(|command| command.likeness).max().unwrap_or(Likeness::No);
    let is_shell = match is_marked {
        true => best >= Likeness::Likely || !(is_output || opens_with_text),
        false => best >= Likeness::Likely && !is_output && !opens_with_text,
    };
    commands.retain(|command| is_shell || command.is_prompted);
    let is_clear = (is_marked && !is_output) || (!has_text && commands.iter().all(|command| command.parses));
    let mut is_leading = label == Label::None;
    for command in commands.iter_mut().filter(|command| !command.is_prompted) {
        is_leading &= command.likeness == Likeness::Sure && command.parses;
        command.is_doubtful |= !is_clear && !is_leading;
    }
    commands.retain(|command| !command.is_doubtful || command.is_prompted || command.likeness >= Likeness::Likely);
    // HTML has its own escapes, which a repair would have to write.
    let has_entities =
        |line: &Span| ["&amp;", "&lt;", "&gt;", "&quot;"].iter().any(|entity| line.of(text).contains(entity));
    commands
        .iter_mut()
        .for_each(|command| command.is_doubtful |= block.label == "pre" && command.lines.iter().any(has_entities));
    commands
}

fn whole_script<'t>(text: &str, lines: &[Span]) -> Command<'t> {
    let blanks = lines.iter().rev().take_while(|line| line.of(text).trim().is_empty()).count();
    Command {
        lines: lines[..lines.len() - blanks].to_vec(),
        host: None,
        is_doubtful: lines.iter().any(|line| has_ellipsis(line.of(text)))
            && syntax::parse(&masked(text, lines)).is_err(),
        is_script: true,
        stands_alone: false,
        likeness: Likeness::Sure,
        is_prompted: false,
        parses: true,
    }
}

struct Scan<'t> {
    commands: Vec<Command<'t>>,
    /// Some line is neither a command nor a comment.
    has_text: bool,
    opens_with_text: bool,
    /// After the first prompt, a line without one is output.
    is_transcript: bool,
}

impl<'t> Scan<'t> {
    fn of(text: &'t str, lines: &[Span], label: Label, extents: &Extents) -> Self {
        let mut scan = Self { commands: Vec::new(), has_text: false, opens_with_text: false, is_transcript: false };
        let hash_is_prompt = hash_is_prompt(text, lines);
        let (mut index, mut stance) = (0, Stance::Do);
        while let Some(&span) = lines.get(index) {
            index += 1;
            let line = span.of(text).trim_start();
            let next = lines.get(index).map_or("", |next| next.of(text));
            let prompt = prompt::find(line).filter(|prompt| match prompt.kind {
                PromptKind::Hash => hash_is_prompt && follows_root_prompt(prompt.command, next, label),
                PromptKind::Angle => {
                    likeness(prompt.command) == Likeness::Sure && (scan.is_transcript || scan.commands.is_empty())
                }
                PromptKind::Shell | PromptKind::Foreign => true,
            });
            scan.is_transcript |= prompt.is_some();
            let typed = prompt.map_or(line, |prompt| prompt.command);
            if typed.is_empty() || typed.starts_with('#') {
                stance = cues::of_comment(typed).unwrap_or(stance);
                continue;
            }
            let is_typed = prompt.map_or(!scan.is_transcript, |prompt| prompt.kind != PromptKind::Foreign);
            let first = tail(span, typed);
            let mut likeness = if is_typed { likeness(&masked(text, &[first])) } else { Likeness::No };
            if is_typed && !scan.commands.is_empty() && is_stray_continuation(typed) {
                likeness = Likeness::Likely;
            }
            if !is_typed || (prompt.is_none() && likeness == Likeness::No) {
                scan.note_text();
                continue;
            }
            let mut own = extents.of(text, without_arrow(text, first), &lines[index..], None);
            if likeness < Likeness::Likely && own.len() > 1 && syntax::parse(&masked(text, &own)).is_err() {
                // A stray quote in output must not swallow the commands below it.
                own.truncate(1);
            }
            index += own.len() - 1;
            let (mut command, comment) = Command::new(text, own, prompt, likeness);
            command.stands_alone &= command.lines.last().map(|line| line.end)
                >= Some(lines[index - 1].start + lines[index - 1].of(text).trim_end().len());
            if cues::of_comment(comment).unwrap_or(stance) != Stance::Dont {
                scan.commands.push(command);
            }
        }
        scan
    }

    fn note_text(&mut self) {
        self.has_text = true;
        match self.commands.last_mut() {
            Some(command) => command.stands_alone = false,
            None => self.opens_with_text = true,
        }
    }
}

impl<'t> Command<'t> {
    /// The command, and the comment after it.
    fn new(text: &'t str, mut lines: Vec<Span>, prompt: Option<Prompt<'t>>, likeness: Likeness) -> (Self, &'t str) {
        let excerpt = Masks::default().excerpt(text, &lines, '\n', Language::Shell);
        let parses = syntax::parse(&excerpt.text).is_ok();
        let mut comment = "";
        if let Some(last) = lines.last_mut() {
            last.end = last.start + last.of(text).trim_end_matches([' ', '\t']).len();
            if let Some(at) =
                comment_start(&excerpt.text).map(|at| excerpt.map.offset(at)).filter(|at| parses && *at > last.start)
            {
                comment = Span::new(at, last.end).of(text);
                last.end = last.start + Span::new(last.start, at).of(text).trim_end().len();
            }
        }
        let is_sketch = !parses && (likeness < Likeness::Likely || has_ellipsis(&excerpt.text));
        let is_doubtful =
            is_sketch || likeness == Likeness::No || prompt.is_some_and(|prompt| prompt.kind == PromptKind::Angle);
        let host = prompt.and_then(|prompt| prompt.host);
        let is_prompted = prompt.is_some();
        (
            Self { lines, host, is_doubtful, is_script: false, stands_alone: true, likeness, is_prompted, parses },
            comment,
        )
    }
}

pub fn masked(text: &str, lines: &[Span]) -> String {
    Masks::default().excerpt(text, lines, '\n', Language::Shell).text
}

/// Where the comment at the end of `command` starts.
pub fn comment_start(command: &str) -> Option<usize> {
    let script = command.contains('#').then(|| syntax::parse(command).ok())??;
    let last = script.items.last()?;
    let after = command.get(last.background.unwrap_or(last.span).end..)?.trim_start_matches([' ', '\t', ';']);
    (after.starts_with('#') && !after.contains('\n')).then_some(command.len() - after.len())
}

/// `line` without a note such as `<-- change this`.
fn without_arrow(text: &str, line: Span) -> Span {
    let written = line.of(text);
    let arrows = [" <--", " <<--", " <- ", " <==", " ←"].iter().filter_map(|arrow| written.find(arrow));
    let outside_quotes =
        arrows.filter(|at| syntax::parse(&masked(text, &[Span::new(line.start, line.start + at)])).is_ok());
    outside_quotes.min().map_or(line, |at| Span::new(line.start, line.start + at))
}

fn has_ellipsis(text: &str) -> bool {
    text.contains("...") || text.contains('…')
}

/// A line that goes on from one that lacks its backslash.
fn is_stray_continuation(line: &str) -> bool {
    let rest = ["| ", "|| ", "&& "].iter().find_map(|operator| line.strip_prefix(operator));
    rest.is_some_and(|rest| likeness(rest) == Likeness::Sure && !rest.trim_end().ends_with('|'))
}

/// Where commands stand without a prompt, `#` opens a comment.
fn hash_is_prompt(text: &str, lines: &[Span]) -> bool {
    let mut is_continued = false;
    for line in lines.iter().map(|line| line.of(text)) {
        match prompt::find(line) {
            Some(prompt) if prompt.kind == PromptKind::Shell => return true,
            // What follows may be a here-document or a loop's body.
            Some(prompt)
                if likeness(prompt.command) == Likeness::Sure && (line.contains("<<") || line.ends_with(" do")) =>
            {
                return true;
            }
            None if !is_continued && likeness(line) >= Likeness::Likely => return false,
            _ => {}
        }
        is_continued = line.trim_end().ends_with(['\\', '|', '&']);
    }
    true
}

fn follows_root_prompt(command: &str, next_line: &str, label: Label) -> bool {
    let explains_next = prompt::find(next_line).is_some_and(|prompt| prompt.kind == PromptKind::Shell);
    match likeness(command) {
        Likeness::Sure if explains_next => prose::holds_command(command) && command.contains(['-', '/']),
        Likeness::Sure | Likeness::Likely => true,
        Likeness::Possible => label == Label::Transcript && !explains_next && !prose::is_description(command),
        Likeness::No => false,
    }
}
