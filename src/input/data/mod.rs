//! Finds the plan in well-formed data.

pub mod contract;
pub mod json;
pub mod node;
pub mod pasted;
mod side_commands;
pub mod steps;
pub mod substitute;
pub mod yaml;

use std::rc::Rc;

use self::json::Strings;
use self::node::{Entry, Node, Style, spells};
use self::steps::{LIST_KEYS, Scope, command_entries, env_entries, list_entries, running_entries, variables};
use self::substitute::Substitutions;
use super::error::{Result, cite};
use super::output::Tally;
use super::output::messages::{Voice, is_message};
use super::reader::{Reader, Source};
use super::write::embedded;
use super::write::slot::References;
use crate::model::{Edit, Executor, Finding, FixKind, Place, Severity, Span};

/// What a value turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// A whole plan. A second one beside it could be its alternative as well as its sequel.
    Plan,
    /// Tool calls, messages or a lone command, which more of the same may follow.
    Calls,
    /// Shell text.
    Commands,
}

impl Reader<'_> {
    /// One JSON value, or several, as in JSON Lines.
    pub fn json_values(&mut self, source: Source<'_>, range: Span) -> Result<Found> {
        let mut tally = Tally(Found::Nothing);
        let end = self.json_run(source, range, &mut tally)?;
        match json::content_start(source.text, Span::new(end, range.end)) {
            Some(at) => Err(source.fault(at, "invalid JSON: there is more text after the value")),
            None => Ok(tally.0),
        }
    }

    /// Reads the values that `range` opens with, and gives the offset after them.
    pub fn json_run(&mut self, source: Source<'_>, range: Span, tally: &mut Tally) -> Result<usize> {
        let (mut at, mut idle) = (range.start, None);
        loop {
            let node = source.first_json(Span::new(at, range.end), Strings::Strict)?;
            self.sibling(source, &node, tally, &mut idle)?;
            at = node.span.end;
            if !Span::new(at, range.end).of(source.text).trim_start().starts_with(['{', '[']) {
                return Ok(at);
            }
        }
    }

    pub fn yaml_documents(&mut self, source: Source<'_>, documents: &[Node<'_>]) -> Result<Found> {
        let (mut tally, mut idle) = (Tally(Found::Nothing), None);
        for node in documents.iter().filter(|node| !node.is_null()) {
            self.sibling(source, node, &mut tally, &mut idle)?;
        }
        Ok(tally.0)
    }

    /// Reads one of several values. Beside one that has commands, one without is more likely misspelt than idle.
    fn sibling(
        &mut self,
        source: Source<'_>,
        node: &Node<'_>,
        tally: &mut Tally,
        idle: &mut Option<usize>,
    ) -> Result<()> {
        let found = self.document(source, node)?;
        if found == Found::Nothing && node.get("jsonrpc").is_none() {
            idle.get_or_insert(node.span.start);
        }
        tally.add(source, node.span.start, found)?;
        match idle {
            Some(at) if tally.0 != Found::Nothing => Err(source.fault(*at, "no command was found in this value")),
            _ => Ok(()),
        }
    }

    pub fn document(&mut self, source: Source<'_>, node: &Node<'_>) -> Result<Found> {
        if node.is_list() {
            self.top_list(source, node)
        } else if node.string().is_some() && node.style() == Some(Style::Json) {
            source.inside(node, |text| self.any_text(text, text.whole()))
        } else {
            self.object(source, node, Voice::Model)
        }
    }

    /// The scope of a plan's steps. How they name each other matters only to a write-back.
    fn plan_scope(&self, plan: &Node<'_>) -> Scope {
        Scope { references: self.slots.as_ref().map(|_| Rc::new(References::of(plan))), ..Scope::default() }
    }

    /// A call, a plan, a lone command or a message.
    pub fn object(&mut self, source: Source<'_>, node: &Node<'_>, voice: Voice) -> Result<Found> {
        let is_plan = contract::is_record(node) || list_entries(node).next().is_some();
        let found = if is_plan {
            self.plan_object(source, node, &mut self.plan_scope(node))?;
            Found::Plan
        } else if self.is_call(node) {
            return self.call(source, node, &Scope::default()).map(|()| Found::Calls);
        } else if command_entries(node).next().is_some() {
            self.step(source, node, &Scope::default())?;
            Found::Calls
        } else {
            return match (self.message(source, node, voice)?, node.named(LIST_KEYS).next()) {
                (Found::Nothing, Some(entry)) => {
                    Err(source.fault(entry.node.span.start, format!("{} must be a list of steps", cite(&entry.key))))
                }
                (found, _) => Ok(found),
            };
        };
        let steps = self.plan.steps.len();
        self.message(source, node, Voice::Aside)?;
        if self.plan.steps.len() > steps || (is_plan && self.is_call_of_known_tool(node)) {
            return Err(source.fault(node.span.start, "the input is ambiguous: it holds both a plan and tool calls"));
        }
        Ok(found)
    }

    fn top_list(&mut self, source: Source<'_>, list: &Node<'_>) -> Result<Found> {
        let items = list.items();
        if items.is_empty() {
            return Err(source.fault(list.span.start, "the plan has no steps"));
        }
        if items.iter().all(|item| item.string().is_some()) {
            return self.step_list(source, list, &self.plan_scope(list)).map(|()| Found::Plan);
        }
        if items.iter().any(|item| item.get("execution_history").is_some() || item.get("test_id").is_some()) {
            return self.log(source, items);
        }
        if let Some(record) = items.iter().find(|item| item.get("action_plan").is_some()) {
            let message = "a record cannot stand in a list; `planlint replay` scores a file of them, one a line";
            return Err(source.fault(record.span.start, message));
        }
        if items.iter().any(is_message) {
            return self.conversation(source, items);
        }
        let is_step = |item: &Node<'_>| {
            item.string().is_some()
                || item.items().first().is_some_and(|word| word.string().is_some())
                || self.is_call(item)
                || item.get("step").is_some()
                || running_entries(item).next().is_some()
        };
        if !items.iter().any(is_step) {
            return Ok(Found::Nothing);
        }
        self.step_list(source, list, &self.plan_scope(list))?;
        Ok(if items.iter().all(|item| self.is_call(item)) { Found::Calls } else { Found::Plan })
    }

    /// An AOSS log: a list of runs, each with its own plan, which is `{}` where planning failed.
    fn log(&mut self, source: Source<'_>, runs: &[Node<'_>]) -> Result<Found> {
        for run in runs {
            self.starts_afresh = true;
            let failed = run.get("plan").is_some_and(|plan| plan.is_map() && plan.entries().is_empty());
            let has_more = running_entries(run).nth(1).is_some();
            if (!failed || has_more) && self.document(source, run)? == Found::Nothing {
                return Err(source.fault(run.span.start, "this run has no `plan`"));
            }
        }
        Ok(Found::Plan)
    }

    /// An object with a list of steps, perhaps inside another such object.
    fn plan_object(&mut self, source: Source<'_>, node: &Node<'_>, scope: &mut Scope) -> Result<()> {
        if contract::is_record(node) {
            self.declare(source, node)?;
            scope.in_record = true;
        }
        if let Some(env) = source.only(env_entries(node))? {
            if scope.substitutions.is_some() {
                return Err(source.fault(env.key_span.start, "the plan has a second `env`; keep one of them"));
            }
            scope.substitutions = self.substitutions(source, env)?;
        }
        *scope = self.scope_of(source, node, scope, false)?;
        let Some(entry) = source.only(running_entries(node))? else { return Ok(()) };
        let value = &entry.node;
        if command_entries(node).next().is_none() {
            self.note_side_commands(source, node);
        }
        let is_action_plan = spells(&entry.key, "action_plan");
        if command_entries(node).next().is_some() {
            self.step(source, node, scope)
        } else if value.is_list() && (is_action_plan || !value.items().is_empty()) {
            self.step_list(source, value, scope)
        } else if is_action_plan {
            // The contract's check has reported its type.
            Ok(())
        } else if contract::is_record(value) || list_entries(value).next().is_some() {
            self.plan_object(source, value, scope)
        } else if value.scalar().is_some() || command_entries(value).next().is_some() {
            self.step(source, value, scope)
        } else if value.entries().is_empty() {
            Err(source.fault(value.span.start, "the plan has no steps"))
        } else {
            Err(source.fault(value.span.start, format!("{} must be a list of steps", cite(&entry.key))))
        }
    }

    fn substitutions(&mut self, source: Source<'_>, env: &Entry<'_>) -> Result<Option<Rc<Substitutions>>> {
        let mut pairs = Vec::new();
        for variable in variables(source, env)?.iter() {
            let value = self.field_text(source, variable, &Scope::default())?;
            if variable.node.string().is_none() && self.options.executor == Some(Executor::Aoss) {
                let span = source.input_span(variable.node.span);
                let quoted = embedded(json::quote(&value), source.depth);
                let message = format!("The value of {} is {}.", cite(&variable.key), variable.node.type_name());
                self.plan.findings.push(
                    Finding::new("env-value-not-string", Severity::Error, Place::Input(span), message)
                        .fix(FixKind::Exact, Some(vec![Edit::replace(span, quoted)])),
                );
            }
            pairs.push((variable.key.to_string(), value));
        }
        if pairs.is_empty() {
            return Ok(None);
        }
        let substitutions = Substitutions::new(pairs);
        self.plan.substitutions.extend(substitutions.usable().cloned());
        Ok(Some(Rc::new(substitutions)))
    }
}
