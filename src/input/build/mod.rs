//! Build files to plans: one for each stage, job or recipe, since no shell state passes between them.

mod dockerfile;
mod image;
mod recipes;
mod workflow;

pub use self::workflow::is_workflow;
use super::doc::excerpt::{Excerpt, Masks};
use super::doc::outline::lines;
use super::doc::suppress::{self, Directive, Reach};
use super::error::{Fault, Result};
use crate::model::value::{self, UNKNOWN_TEXT};
use crate::model::{Build, BuildFile, Executor, Plan, PlanKind, Span, Step, Target, TextMap};
use crate::syntax;

const MAX_BYTES: usize = 2 << 20;
const MAX_STEPS: usize = 10_000;
const MAX_SUPPRESSIONS: usize = 200;
/// The text of all steps, and of the variables that each is given.
const MAX_EXPANDED_BYTES: usize = 8 << 20;

const OTHER_SHELL: &str = "a step for another shell or language";

/// A stage, job or recipe.
#[derive(Debug)]
pub struct Unit {
    pub plan: Plan,
    /// One for each step.
    pub sites: Vec<Site>,
}

/// What stands around a step, as far as a repair must know.
#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The instruction, the item of a list or the line of a recipe.
    pub whole: Span,
    /// It always runs, and its text stands in the file as the shell gets it.
    pub is_plain: bool,
    /// The file counts on the directory as it is: in a later `COPY`, or by the step's own `working-directory`.
    pub pins_directory: bool,
    /// Nothing but the command would be lost with `whole`.
    pub is_bare: bool,
    /// In a workflow, where the `run` key starts.
    pub key: Option<usize>,
}

/// The steps of the whole file as one plan, and its units.
pub fn read(text: &str, file: BuildFile) -> Result<(Plan, Vec<Unit>)> {
    if text.len() > MAX_BYTES {
        return Err(Fault::new(0, format!("the build file is larger than the limit of {} MB", MAX_BYTES >> 20)));
    }
    if let Some(at) = text.find(value::is_marker) {
        return Err(Fault::new(at, "a build file cannot hold a Unicode noncharacter (U+FDD0 to U+FDEF)"));
    }
    if let Some(at) = text.find('\r').filter(|_| !text.contains('\n')) {
        return Err(Fault::new(at, "the lines end in a carriage return alone; convert them to LF or CRLF"));
    }
    let whole = Plan { kind: PlanKind::Build(Build::of(file)), ..Plan::default() };
    let mut reader = Reader { text, whole, units: Vec::new(), masks: Masks::default(), room: MAX_EXPANDED_BYTES };
    match file {
        BuildFile::Dockerfile => dockerfile::read(&mut reader)?,
        BuildFile::Workflow => workflow::read(&mut reader)?,
        BuildFile::Makefile | BuildFile::Justfile => recipes::read(&mut reader, file)?,
    }
    reader.close();
    reader.suppressions()?;
    Ok((reader.whole, reader.units))
}

struct Reader<'t> {
    text: &'t str,
    whole: Plan,
    units: Vec<Unit>,
    /// Those of the last unit.
    masks: Masks,
    room: usize,
}

impl Reader<'_> {
    fn open(&mut self, build: Build, target: Option<Target>) {
        self.close();
        let plan =
            Plan { kind: PlanKind::Build(build), executor: Some(Executor::Stateless), target, ..Plan::default() };
        self.units.push(Unit { plan, sites: Vec::new() });
    }

    fn close(&mut self) {
        let masks = std::mem::take(&mut self.masks).pairs;
        self.units.last_mut().into_iter().for_each(|unit| unit.plan.masks.extend_from_slice(&masks));
        self.units.pop_if(|unit| unit.sites.is_empty());
    }

    fn spend(&mut self, bytes: usize, at: usize) -> Result<()> {
        let message = || format!("the build file expands to more than the limit of {} MB", MAX_EXPANDED_BYTES >> 20);
        self.room = self.room.checked_sub(bytes).ok_or_else(|| Fault::new(at, message()))?;
        Ok(())
    }

    /// `span` of `source`, with plain line ends and with `changes` made. They are in order. A change to an unknown
    /// value is masked, so that reports show what was written.
    fn excerpt(&mut self, source: &str, span: Span, changes: &[(Span, String)]) -> Excerpt {
        let (mut excerpt, mut at) = (Excerpt { text: String::new(), map: TextMap::default() }, span.start);
        let end = (Span::at(span.end), String::new());
        for (old, new) in changes.iter().filter(|(old, _)| span.contains(*old)).chain([&end]) {
            if old.start < at {
                continue;
            }
            for piece in Span::new(at, old.start).of(source).split_inclusive("\r\n") {
                excerpt.map.anchor(excerpt.text.len(), at);
                let line = piece.strip_suffix("\r\n");
                excerpt.text.extend([line.unwrap_or(piece), line.map_or("", |_| "\n")]);
                at += piece.len();
            }
            excerpt.map.anchor(excerpt.text.len(), old.start);
            excerpt.text.push_str(if new == UNKNOWN_TEXT { self.masks.mask(old.of(source)) } else { new });
            at = old.end;
        }
        excerpt
    }

    /// Adds a step to the open unit, and says whether it was read.
    fn push(&mut self, step: Step, site: Site) -> Result<bool> {
        let at = step.map.offset(0);
        if self.whole.steps.len() >= MAX_STEPS {
            return Err(Fault::new(at, format!("the build file has more than {MAX_STEPS} steps")));
        }
        let variables = step.env.iter().chain(step.provided.iter().flat_map(|provided| &provided.variables));
        let given: usize = variables.map(|(name, text)| name.len() + text.len() + size_of::<[String; 2]>()).sum();
        self.spend(step.text.len() + given, at)?;
        if step.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
            return Ok(false);
        }
        // What is filled in may be shell syntax, or all of the command.
        let is_filled_in = || step.text.chars().all(|it| value::is_marker(it) || it.is_whitespace());
        if !value::is_known(&step.text) && (is_filled_in() || syntax::parse(&step.text).is_err()) {
            self.leave_unread(site.whole, "a step that is put together when it runs");
            return Ok(false);
        }
        let Some(unit) = self.units.last_mut() else { return Ok(false) };
        let shown = Step { text: self.masks.restore(&step.text), map: step.map.clone(), ..Step::default() };
        self.whole.steps.push(shown);
        unit.plan.steps.push(Step { separate: true, ..step });
        unit.sites.push(site);
        Ok(true)
    }

    fn leave_unread(&mut self, span: Span, reason: &'static str) {
        self.whole.unread.push((span, reason));
    }

    /// A comment covers its own line or else the step after it, the unit of that step, or the file.
    fn suppressions(&mut self) -> Result<()> {
        let text = self.text;
        for line in lines(text, Span::new(0, text.len())) {
            let Some(comment) = suppress::shell_comment(text, line) else { continue };
            let Some(directive) = Directive::read(text, comment, &mut self.whole) else { continue };
            let mut sites = self.units.iter().flat_map(|unit| unit.sites.iter().map(move |site| (unit, site.whole)));
            let covers = match (directive.reach, sites.find(|(_, site)| site.end > line.start)) {
                (Reach::File, _) => Span::new(0, text.len()),
                (_, None) => Span::at(comment.start),
                (Reach::Block, Some((unit, _))) => unit.extent(),
                (Reach::Line, Some((_, site))) if comment.start < site.start => site,
                (Reach::Line, _) if !Span::new(line.start, comment.start).of(text).trim().is_empty() => line,
                (Reach::Line, Some((_, site))) => lines(text, Span::new(line.start, site.end)).nth(1).unwrap_or(line),
            };
            directive.cover(covers, &mut self.whole);
            if self.whole.suppressions.len() > MAX_SUPPRESSIONS {
                let message = format!("the build file has more than {MAX_SUPPRESSIONS} suppressions");
                return Err(Fault::new(comment.start, message));
            }
        }
        Ok(())
    }
}

impl Unit {
    /// From its first step to its last.
    pub fn extent(&self) -> Span {
        self.sites.first().zip(self.sites.last()).map(|(first, last)| first.whole.to(last.whole)).unwrap_or_default()
    }
}
