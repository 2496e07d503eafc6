//! What the readers share: the text that they read, and the plan that they fill.

use super::data::json::{self, Strings};
use super::data::node::{Entry, Node};
use super::data::substitute::MAX_SUBSTITUTED_BYTES;
use super::data::{pasted, yaml};
use super::error::{Fault, MAX_STEPS, Result, cite};
use super::output::mistakes::Conversation;
use super::write::slot::Slot;
use crate::model::{Executor, Plan, Recall, Settings, Span, Step, TextMap};

/// How many strings deep data may sit, as a call's arguments do in the text of a message.
const MAX_EMBEDDING: u8 = 4;

/// The settings that bear on reading.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub shell_tools: Vec<String>,
    pub tools: Vec<crate::model::ToolMapping>,
    pub relays_calls: bool,
    pub one_call_per_turn: bool,
    pub executor: Option<Executor>,
    pub recall: Recall,
}

impl From<&Settings> for Options {
    fn from(settings: &Settings) -> Self {
        Self {
            shell_tools: settings.shell_tools.clone(),
            tools: settings.tools.clone(),
            relays_calls: settings.relays_calls,
            one_call_per_turn: settings.one_call_per_turn,
            executor: settings.executor,
            recall: Recall::default(),
        }
    }
}

/// Text being read: the input's own, or the content of a string in it.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub text: &'a str,
    /// To the input's text; `None` when this is that text.
    map: Option<&'a TextMap>,
    /// How many JSON strings enclose it.
    pub depth: u8,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, map: None, depth: 0 }
    }

    pub fn whole(self) -> Span {
        Span::new(0, self.text.len())
    }

    pub fn input_span(self, span: Span) -> Span {
        self.map.map_or(span, |map| map.span(span))
    }

    /// Continues `map`, which leads from a text of `length` bytes to this one, on to the input.
    pub fn input_map(self, map: TextMap, length: usize) -> TextMap {
        match self.map {
            Some(outer) => map.through(outer, length),
            None => map,
        }
    }

    pub fn scalar_map(self, node: &Node<'_>) -> TextMap {
        self.input_map(node.text_map(self.text), node.scalar().map_or(0, str::len))
    }

    pub fn fault(self, at: usize, message: impl Into<String>) -> Fault {
        self.place(Fault::new(at, message))
    }

    fn place(self, fault: Fault) -> Fault {
        Fault { at: self.input_span(Span::at(fault.at)).start, ..fault }
    }

    /// Reads the content of the string `node` as a source of its own.
    pub fn inside<T>(self, node: &Node<'_>, read: impl FnOnce(Source<'_>) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_EMBEDDING {
            return Err(self.fault(node.span.start, format!("data sits more than {MAX_EMBEDDING} strings deep")));
        }
        let map = self.scalar_map(node);
        read(Source { text: node.scalar().unwrap_or_default(), map: Some(&map), depth: self.depth + 1 })
    }

    /// The first JSON value in `range`.
    pub fn first_json(self, range: Span, strings: Strings) -> Result<Node<'a>> {
        let node = json::first_value(self.text, range, strings).map_err(|fault| self.place(fault))?;
        self.reject_unclear_keys(&node)?;
        Ok(node)
    }

    /// Fails on keys that an executor or a person may read otherwise.
    pub fn reject_unclear_keys(self, node: &Node<'_>) -> Result<()> {
        node.reject_duplicate_keys(false)
            .and_then(|()| pasted::reject_disguised_keys(node))
            .map_err(|fault| self.place(fault))
    }

    /// The JSON value that is all of `range`.
    pub fn only_json(self, range: Span) -> Result<Node<'a>> {
        let node = self.first_json(range, Strings::Strict)?;
        match json::content_start(self.text, Span::new(node.span.end, range.end)) {
            Some(at) => Err(self.fault(at, "invalid JSON: there is more text after the value")),
            None => Ok(node),
        }
    }

    pub fn yaml(self, range: Span) -> Result<Vec<Node<'a>>> {
        let documents = yaml::documents(self.text, range).map_err(|fault| self.place(fault))?;
        documents.iter().try_for_each(|node| self.reject_unclear_keys(node))?;
        Ok(documents)
    }

    /// The one entry of `entries`. Two are an error, since an executor might take either.
    pub fn only<'n, 'v>(self, mut entries: impl Iterator<Item = &'n Entry<'v>>) -> Result<Option<&'n Entry<'v>>> {
        match (entries.next(), entries.next()) {
            (Some(first), Some(second)) => {
                let (first, other) = (cite(&first.key), cite(&second.key));
                Err(self.fault(second.key_span.start, format!("{first} and {other} compete; keep one of them")))
            }
            (first, _) => Ok(first),
        }
    }
}

pub struct Reader<'o> {
    pub options: &'o Options,
    pub plan: Plan,
    /// One for each step, when the reading is for a write-back.
    pub slots: Option<Vec<Slot>>,
    /// The bytes that substitution may still write.
    pub budget: usize,
    pub conversation: Conversation,
    /// No shell state reaches the next step.
    pub starts_afresh: bool,
}

impl<'o> Reader<'o> {
    pub fn new(options: &'o Options, for_writing: bool) -> Self {
        Self {
            options,
            plan: Plan { recall: options.recall.clone(), ..Plan::default() },
            slots: for_writing.then(Vec::new),
            budget: MAX_SUBSTITUTED_BYTES,
            conversation: Conversation::default(),
            starts_afresh: false,
        }
    }

    pub fn push(&mut self, mut step: Step, slot: impl FnOnce(&Step) -> Slot) -> Result<()> {
        if self.plan.steps.len() >= MAX_STEPS {
            return Err(Fault::new(step.map.offset(0), format!("the input has more than {MAX_STEPS} steps")));
        }
        if let Some(at) = memchr::memchr(0, step.text.as_bytes()) {
            return Err(Fault::new(step.map.offset(at), "a command cannot hold a NUL character"));
        }
        step.fresh = std::mem::take(&mut self.starts_afresh);
        if let Some(slots) = &mut self.slots {
            slots.push(slot(&step));
        }
        // `push` would reserve four for the many plans that have one.
        self.plan.steps.reserve_exact(usize::from(self.plan.steps.is_empty()));
        self.plan.steps.push(step);
        Ok(())
    }
}
