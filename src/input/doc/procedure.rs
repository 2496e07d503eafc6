//! An outline to a plan.

use super::commands::{self, Command};
use super::cues::{self, Stance, Turn};
use super::excerpt::{Excerpt, Language, Masks};
use super::extent::Extents;
use super::likeness::{Likeness, likeness};
use super::outline::{Block, CODE, Element, Paragraph, fence, tail};
use super::prompt::{self, PromptKind};
use super::suppress::{self, Directive, Reach};
use super::tracks::{Rank, Tracks};
use super::write::Site;
use super::{Doc, Reading, fenced_plan};
use crate::catalog::lists::files;
use crate::input::error::{Fault, MAX_STEPS, Result};
use crate::model::{Plan, Span, Step, value};

/// How far around inline code its sentence is looked at, in characters.
const CONTEXT: usize = 200;

/// What the words so far say about the commands to come.
#[derive(Default)]
struct Context {
    /// Of each open section: its level, its stance, and whether it is for another system than the target.
    sections: Vec<(usize, Option<Stance>, bool)>,
    /// Of the last paragraph.
    lead: Option<Stance>,
    /// The depth of a paragraph such as `Never run these:`, which speaks for all that is nested under it.
    forbidding_depth: Option<usize>,
    /// The depth of the open tab or label, and whether it is for another system than the target.
    label: Option<(usize, bool)>,
    /// The last paragraph offers the next block in place of the one before.
    is_instead: bool,
    /// The last paragraph has the agent pass the next block on to a person.
    is_for_person: bool,
}

impl Context {
    fn stance(&self) -> Stance {
        let of_section = self.sections.iter().rev().find_map(|(_, stance, _)| *stance);
        self.lead.or(self.forbidding_depth.map(|_| Stance::Dont)).or(of_section).unwrap_or(Stance::Do)
    }

    fn is_for_other_system(&self) -> bool {
        self.label.is_some_and(|(_, is_other)| is_other) || self.sections.iter().any(|(.., is_other)| *is_other)
    }
}

pub struct Builder<'a> {
    pub text: &'a str,
    pub doc: &'a Doc,
    pub plan: Plan,
    pub masks: Masks,
    pub sites: Vec<Site>,
    pub tracks: Tracks,
    extents: Extents,
    context: Context,
    /// Directives that wait for the next block or paragraph.
    waiting: Vec<Directive>,
}

impl<'a> Builder<'a> {
    pub fn read(text: &'a str, doc: &'a Doc, plan: Plan, outline: &[Element], extents: Extents) -> Result<Reading> {
        let (masks, sites, tracks, context, waiting) = Default::default();
        let mut builder = Self { text, doc, plan, masks, sites, tracks, extents, context, waiting };
        for element in outline {
            match element {
                Element::Heading { level, title } => builder.heading(*level, title),
                Element::Tab { title, depth } => builder.label(title, *depth),
                Element::Paragraph(paragraph) => builder.paragraph(paragraph)?,
                Element::Block(block) => builder.nested_blocks(block)?,
                Element::Comment(comment) => builder.comment(*comment),
            }
        }
        let Self { mut plan, masks, sites, tracks, extents, waiting, .. } = builder;
        extents.finish()?;
        for directive in waiting {
            let nothing = Span::at(directive.comment.start);
            directive.cover(nothing, &mut plan);
        }
        plan.tracks = tracks.origins;
        Ok(Reading { plan, masks, sites })
    }

    fn is_other_system(&self, label: &str) -> bool {
        let platforms = cues::platforms(label);
        let target = self.plan.target.as_ref().or(self.doc.target.as_ref());
        !platforms.is_empty() && !platforms.iter().any(|platform| cues::fits(platform, target))
    }

    fn heading(&mut self, level: usize, title: &str) {
        let turn = match cues::turn(title, true) {
            Turn::Next if cues::is_numbered(title) => Turn::Next,
            // An agent turns to the one section that it needs.
            Turn::Next | Turn::Choice if self.plan.instructs_agent => Turn::Instead,
            turn => turn,
        };
        self.tracks.open(Rank::Section(level), turn);
        let mut sections = std::mem::take(&mut self.context).sections;
        sections.retain(|(open, ..)| *open < level);
        sections.push((level, cues::of_heading(title), level > 1 && self.is_other_system(title)));
        self.context.sections = sections;
        if let Some(place) = cues::place(title) {
            self.tracks.move_to(&place);
        }
    }

    fn label(&mut self, title: &str, depth: usize) {
        self.tracks.open(Rank::Labelled, Turn::Choice);
        self.context.label = Some((depth, self.is_other_system(title)));
        self.context.lead = cues::of_heading(title.split('"').nth(1).unwrap_or(title));
    }

    fn paragraph(&mut self, paragraph: &Paragraph) -> Result<()> {
        let Paragraph { words, depth, .. } = paragraph;
        let turn = cues::turn(words, false);
        if turn == Turn::Choice || (turn == Turn::Instead && self.context.label.is_some()) {
            self.label(words, *depth);
        } else if self.context.label.take_if(|(open, _)| *open >= *depth).is_some() {
            self.tracks.end_labels();
        }
        self.context.is_instead = turn == Turn::Instead && self.context.label.is_none();
        self.context.forbidding_depth.take_if(|open| *open >= *depth);
        self.context.lead = None;
        let is_forbidden = self.context.stance() == Stance::Dont;
        self.context.lead = cues::of_lead(words);
        self.context.is_for_person = cues::hands_to_person(words.trim_end().trim_end_matches('.'));
        if self.context.lead == Some(Stance::Dont) && words.trim_end_matches([' ', '*']).ends_with(':') {
            self.context.forbidding_depth.get_or_insert(*depth);
        }
        self.move_as_told(paragraph);
        let first = self.plan.steps.len();
        if !is_forbidden || self.context.lead == Some(Stance::Do) {
            self.inline_code(paragraph)?;
        }
        let is_inside = |directive: &Directive| directive.comment.start >= paragraph.span.start;
        if self.plan.steps.len() > first || self.waiting.iter().any(is_inside) {
            let is_due = |directive: &mut Directive| directive.reach == Reach::Line || is_inside(directive);
            for directive in self.waiting.extract_if(.., is_due) {
                directive.cover(paragraph.span, &mut self.plan);
            }
        }
        Ok(())
    }

    fn move_as_told(&mut self, paragraph: &Paragraph) {
        let first_code = paragraph.codes.first().and_then(|code| code.first()).map_or("", |code| code.of(self.text));
        // As in: (`node1#`) Restart the service.
        let shown =
            prompt::find(first_code).filter(|prompt| prompt.kind == PromptKind::Shell && prompt.command.is_empty());
        if let Some(host) = shown.and_then(|prompt| prompt.host) {
            self.tracks.move_to(host);
        } else if let Some(place) = cues::place(&paragraph.words) {
            self.tracks.move_to(&place.replace(CODE, first_code));
        }
    }

    fn inline_code(&mut self, paragraph: &Paragraph) -> Result<()> {
        for ((at, _), code) in paragraph.words.match_indices(CODE).zip(&paragraph.codes) {
            let (before, after) = (&paragraph.words[..at], &paragraph.words[at + CODE.len_utf8()..]);
            let before = before.char_indices().nth_back(CONTEXT).map_or(before, |(start, _)| &before[start..]);
            let after = after.char_indices().nth(CONTEXT).map_or(after, |(end, _)| &after[..end]);
            let mut parts = code.clone();
            let Some(first) = parts.first_mut() else { continue };
            *first = first.of(self.text).strip_prefix("$ ").map_or(*first, |command| tail(*first, command));
            let excerpt = self.masks.excerpt(self.text, &parts, ' ', Language::Shell);
            // A name alone only mentions a program.
            let is_command = likeness(&excerpt.text) >= Likeness::Likely
                && (excerpt.text.contains(' ') || cues::orders_inline(before));
            let is_named_only = || cues::forbids_inline(before, after) || cues::mentions_inline(before, after);
            if is_command && !is_named_only() && !self.context.is_for_other_system() {
                let step = Step { doubtful: true, is_for_person: cues::hands_to_person(before), ..Step::default() };
                self.push_step(&parts, excerpt, step)?;
                self.sites.push(Site::Fixed);
            }
        }
        Ok(())
    }

    /// A fence inside a block is read too. If it is closed there, it is a sample, and doubtful. If not, a fence
    /// that was left open has swallowed it.
    fn nested_blocks(&mut self, outer: &Block) -> Result<()> {
        let text = self.text;
        let opens = |line: &Span| fence(line.of(text)).is_some_and(|(_, info)| !info.is_empty());
        // In a shell block it is the text of a here-document.
        let Some(first) = outer.lines.iter().position(opens).filter(|_| !commands::is_labelled_shell(outer)) else {
            return self.block(outer, false);
        };
        self.block(&Block { label: outer.label.clone(), lines: outer.lines[..first].to_vec(), ..*outer }, false)?;
        // A fence that is open itself ends at the next.
        for lines in outer.lines[first..].chunk_by(|_, next| !opens(next)) {
            let Some((inner, length)) = Block::fenced(text, lines, outer.depth) else { continue };
            self.block(&inner, length > inner.lines.len() + 1)?;
        }
        Ok(())
    }

    fn block(&mut self, block: &Block, is_sample: bool) -> Result<()> {
        let Some(span) = block.span() else { return Ok(()) };
        self.context.forbidding_depth.take_if(|open| *open > block.depth);
        let stance = match self.context.stance() {
            Stance::Do if is_sample => Stance::Unclear,
            stance => stance,
        };
        if stance != Stance::Dont && files::OTHER_SHELLS.contains(&block.label.as_str()) {
            self.plan.unread.push((span, "a block for another shell or tool"));
        }
        let is_for_person = std::mem::take(&mut self.context.is_for_person);
        let is_instead = std::mem::take(&mut self.context.is_instead);
        self.context.lead.take_if(|stance| *stance == Stance::Output);
        let mut found = Vec::new();
        if stance != Stance::Dont && !fenced_plan::read(self, block, stance)? {
            found = commands::find(self.text, block, stance == Stance::Output, &self.extents);
        }
        self.suppressions(block, span, &found);
        if !found.is_empty() {
            self.tracks.open(Rank::Block, if is_instead { Turn::Instead } else { Turn::Next });
        }
        let is_unclear = stance == Stance::Unclear || self.context.is_for_other_system();
        let is_whole_block = found.len() == 1;
        for command in found {
            if let Some(host) = command.host {
                self.tracks.move_to(host);
            }
            let excerpt = self.masks.excerpt(self.text, &command.lines, '\n', Language::Shell);
            let typed = excerpt.text.clone();
            let step = Step {
                doubtful: command.is_doubtful || is_unclear,
                isolated: command.is_script || is_for_person,
                block: Some(span.start),
                stays: is_whole_block || !command.stands_alone,
                is_for_person,
                ..Step::default()
            };
            self.push_step(&command.lines, excerpt, step)?;
            self.tracks.follow(&typed);
            self.sites.push(Site::Command { block: span, lines: command.lines, stands_alone: command.stands_alone });
        }
        Ok(())
    }

    fn push_step(&mut self, lines: &[Span], Excerpt { text, map }: Excerpt, step: Step) -> Result<()> {
        self.reject_markers(lines)?;
        self.push(Step { text, map, separate: true, ..step })
    }

    /// A marker that the doc itself holds would pass for a placeholder.
    pub fn reject_markers(&self, lines: &[Span]) -> Result<()> {
        match lines.iter().find_map(|line| Some(line.start + line.of(self.text).find(value::is_marker)?)) {
            Some(at) => Err(Fault::new(at, "a command cannot hold a Unicode noncharacter (U+FDD0 to U+FDEF)")),
            None => Ok(()),
        }
    }

    pub fn push(&mut self, mut step: Step) -> Result<()> {
        if self.plan.steps.len() >= MAX_STEPS {
            return Err(Fault::new(step.map.offset(0), format!("the input has more than {MAX_STEPS} steps")));
        }
        if step.doubtful {
            step.track = self.plan.steps.last().map_or(0, |last| last.track);
        } else {
            if step.fresh {
                self.tracks.set_aside();
            }
            (step.track, step.fresh) = self.tracks.next();
        }
        self.plan.steps.push(step);
        Ok(())
    }

    fn comment(&mut self, comment: Span) {
        match Directive::read(self.text, comment, &mut self.plan) {
            Some(directive) if directive.reach == Reach::File => {
                directive.cover(Span::new(0, self.text.len()), &mut self.plan)
            }
            directive => self.waiting.extend(directive),
        }
    }

    /// Settles the directives before `block` and in it.
    fn suppressions(&mut self, block: &Block, span: Span, found: &[Command<'_>]) {
        if commands::may_be_shell(block) && !found.is_empty() {
            let text = self.text;
            block
                .lines
                .iter()
                .filter_map(|line| suppress::shell_comment(text, *line))
                .for_each(|comment| self.comment(comment));
        }
        let extent = |command: &Command<'_>| Some(command.lines.first()?.to(*command.lines.last()?));
        for directive in std::mem::take(&mut self.waiting) {
            let before = Span::new(0, directive.comment.start).of(self.text);
            let line_start = before.rfind('\n').map_or(0, |at| at + 1);
            let own =
                found.get(found.partition_point(|command| extent(command).is_none_or(|own| own.end < line_start)));
            let covers = match (directive.reach, own) {
                (Reach::Line, Some(script)) if script.is_script => {
                    let rest = &script.lines[script.lines.partition_point(|line| line.end < line_start)..];
                    rest.iter().copied().find(|line| !line.of(self.text).trim_start().starts_with('#'))
                }
                (Reach::Line, Some(command)) => extent(command),
                (Reach::Line, None) if !found.is_empty() => None,
                _ => Some(span),
            };
            let nothing = Span::at(directive.comment.start);
            directive.cover(covers.unwrap_or(nothing), &mut self.plan);
        }
    }
}
