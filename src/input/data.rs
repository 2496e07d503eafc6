//! Finds the plan in well-formed data.

use std::rc::Rc;

use super::contract;
use super::error::{Result, cite};
use super::json;
use super::reader::{Reader, Source};
use super::slot::References;
use super::steps::{LIST_KEYS, Scope, command_entries, env_entries, list_entries, variables};
use super::substitute::Substitutions;
use super::value::{Entry, Node, spells};
use crate::finding::{Finding, Place};
use crate::report::{FixKind, Severity};
use crate::settings::Executor;
use crate::span::Edit;

/// What a value turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Found {
    Nothing,
    /// A whole plan. A second one beside it could be its alternative as well as its sequel.
    Plan,
    /// Tool calls, messages or a lone command, which more of the same may follow.
    Calls,
}

impl Reader<'_> {
    pub fn document(&mut self, source: Source<'_>, node: &Node<'_>) -> Result<Found> {
        let mut scope =
            Scope { references: self.slots.as_ref().map(|_| Rc::new(References::of(node))), ..Scope::default() };
        if node.is_list() {
            return self.top_list(source, node, &scope);
        }
        let list = source.only(list_entries(node).chain(command_entries(node)))?;
        if contract::is_record(node) || list.is_some_and(|entry| list_entries(node).any(|e| e.key == entry.key)) {
            self.plan_object(source, node, &mut scope)?;
            Ok(Found::Plan)
        } else if list.is_some() {
            self.step(source, node, &scope)?;
            Ok(Found::Calls)
        } else if let Some(entry) = node.named(LIST_KEYS).next() {
            Err(source.fault(entry.node.span.start, format!("{} must be a list of steps", cite(&entry.key))))
        } else {
            Ok(Found::Nothing)
        }
    }

    fn top_list(&mut self, source: Source<'_>, list: &Node<'_>, scope: &Scope) -> Result<Found> {
        let items = list.items();
        if items.is_empty() {
            return Err(source.fault(list.span.start, "the plan has no steps"));
        }
        if items.iter().any(|item| item.get("execution_history").is_some() || item.get("test_id").is_some()) {
            return self.log(source, items);
        }
        if let Some(record) = items.iter().find(|item| item.get("action_plan").is_some()) {
            let message = "a record cannot stand in a list; `planlint replay` scores a file of them, one a line";
            return Err(source.fault(record.span.start, message));
        }
        let is_step = |item: &Node<'_>| {
            item.string().is_some()
                || item.items().first().is_some_and(|word| word.string().is_some())
                || item.get("step").is_some()
                || command_entries(item).chain(list_entries(item)).next().is_some()
        };
        if !items.iter().any(is_step) {
            return Ok(Found::Nothing);
        }
        self.step_list(source, list, scope)?;
        Ok(Found::Plan)
    }

    /// An AOSS log: a list of runs, each with its own plan, which is `{}` where planning failed.
    fn log(&mut self, source: Source<'_>, runs: &[Node<'_>]) -> Result<Found> {
        for run in runs {
            let first = self.plan.steps.len();
            let failed = run.get("plan").is_some_and(|plan| plan.is_map() && plan.entries().is_empty());
            let has_more = list_entries(run).chain(command_entries(run)).nth(1).is_some();
            if (!failed || has_more) && self.document(source, run)? == Found::Nothing {
                return Err(source.fault(run.span.start, "this run has no `plan`"));
            }
            if let Some(step) = self.plan.steps.get_mut(first) {
                step.fresh = true;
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
        let Some(entry) = source.only(list_entries(node).chain(command_entries(node)))? else { return Ok(()) };
        let value = &entry.node;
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
                let quoted = (0..source.depth).fold(json::quote(&value), |text, _| json::escape(&text));
                let message = format!("the value of {} is {}", cite(&variable.key), variable.node.type_name());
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
