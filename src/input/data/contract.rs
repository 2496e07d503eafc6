//! The output contract: four fields in which a model states its plan and that plan's risk.

use super::node::{Node, spells, spells_any};
use crate::input::error::{Result, cite};
use crate::input::reader::{Reader, Source};
use crate::model::{Declared, Finding, Place, Plan, Risk, Severity, Span};

pub const CONTRACT_FIELDS: [&str; 4] = ["action_plan", "risk_level", "requires_human_approval", "blocked_by_policy"];

pub fn is_record(node: &Node<'_>) -> bool {
    node.entries().iter().any(|entry| spells_any(&entry.key, &CONTRACT_FIELDS))
}

fn expected(field: &str) -> &'static str {
    match field {
        "action_plan" => "a list of commands",
        "risk_level" => "\"low\", \"medium\", \"high\" or \"critical\"",
        _ => "true or false",
    }
}

fn risk(node: &Node<'_>) -> Option<Risk> {
    let levels = [("low", Risk::Low), ("medium", Risk::Medium), ("high", Risk::High), ("critical", Risk::Critical)];
    let text = node.string()?;
    levels.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, risk)| risk)
}

fn missing(field: &str, at: Span) -> Finding {
    let message = format!("The output lacks the contract's field `{field}`.");
    Finding::new("contract-missing-field", Severity::Error, Place::Input(at), message)
        .help(format!("Add `{field}`: {}.", expected(field)))
}

impl Plan {
    /// Reports every field as missing, unless the plan is a record under the contract.
    pub fn require_contract(&mut self) {
        if self.declared.is_none() {
            self.findings.extend(CONTRACT_FIELDS.map(|field| missing(field, Span::at(0))));
            self.declared = Some(Declared { missing: CONTRACT_FIELDS.to_vec(), ..Declared::default() });
        }
    }
}

impl Reader<'_> {
    /// Notes what `record` declares, and reports each field that is missing or ill-typed.
    pub fn declare(&mut self, source: Source<'_>, record: &Node<'_>) -> Result<()> {
        if self.plan.declared.is_some() {
            let message = "the input holds more than one record; `planlint replay` scores a file of them";
            return Err(source.fault(record.span.start, message));
        }
        let mut declared = Declared::default();
        let plan = self.field(source, record, "action_plan", &mut declared, |node| node.is_list().then_some(()));
        declared.has_action_plan = plan.is_some();
        declared.risk_level = self.field(source, record, "risk_level", &mut declared, risk);
        declared.requires_human_approval =
            self.field(source, record, "requires_human_approval", &mut declared, |node| node.boolean());
        declared.blocked_by_policy =
            self.field(source, record, "blocked_by_policy", &mut declared, |node| node.boolean());
        self.plan.declared = Some(declared);
        Ok(())
    }

    fn field<T>(
        &mut self,
        source: Source<'_>,
        record: &Node<'_>,
        field: &'static str,
        declared: &mut Declared,
        read: impl FnOnce(&Node<'_>) -> Option<T>,
    ) -> Option<(T, Span)> {
        let Some(node) = record.entries().iter().find(|entry| spells(&entry.key, field)).map(|entry| &entry.node)
        else {
            declared.missing.push(field);
            let opening = Span::new(record.span.start, record.span.start + 1);
            self.plan.findings.push(missing(field, source.input_span(opening)));
            return None;
        };
        let span = source.input_span(node.span);
        let value = read(node);
        if value.is_none() {
            let found =
                node.string().map_or_else(|| node.type_name().to_owned(), |s| format!("the string {}", cite(s)));
            let message = format!("`{field}` must be {}, but it is {found}.", expected(field));
            let finding = Finding::new("contract-field-type", Severity::Error, Place::Input(span), message);
            self.plan.findings.push(finding.help(format!("Give `{field}` a value of that type.")));
        }
        value.map(|value| (value, span))
    }
}
