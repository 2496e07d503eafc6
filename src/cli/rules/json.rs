//! Rules and programs as one line of JSON. The keys follow the rule format.

use std::io;

use serde_json::{Map, Value, json};

use crate::catalog::{Program, ProgramNotes, Rule, RuleNotes};
use crate::report::json::push_line;

const SCHEMA: u32 = 1;

pub fn rules(rules: &[(&Rule, RuleNotes)]) -> io::Result<Vec<u8>> {
    line("rules", rules.iter().map(|(rule, notes)| rule_value(rule, notes)).collect())
}

pub fn rule(rule: &Rule, notes: &RuleNotes) -> io::Result<Vec<u8>> {
    line("rule", rule_value(rule, notes))
}

pub fn program(program: &Program, notes: &ProgramNotes, rule_ids: &[&str]) -> io::Result<Vec<u8>> {
    let forms: Value = notes.forms.iter().map(|(text, effects)| json!({"match": text, "effect": effects})).collect();
    let value = json!({
        "name": program.name,
        "aliases": program.aliases,
        "about": notes.about,
        "style": program.style,
        "options": notes.options,
        "effect": program.effects,
        "forms": forms,
        "dry_run": notes.dry_run,
        "traits": program.traits,
        "variables": program.variables,
        "reads": notes.reads,
        "changes": notes.changes,
        "stops": notes.stops,
        "rules": rule_ids,
        "file": notes.file,
    });
    line("program", value)
}

fn rule_value(rule: &Rule, notes: &RuleNotes) -> Value {
    let repairs: Map<_, _> = notes.repairs.iter().map(|(before, after)| (before.clone(), json!(after))).collect();
    json!({
        "id": rule.id,
        "why": rule.why,
        "safer": rule.safer,
        "risk": rule.risk,
        "effect": rule.effect,
        "waits": rule.waits,
        "severity": rule.severity,
        "match": notes.patterns,
        "unless": notes.unless,
        "fix": rule.fix,
        "fires": notes.fires,
        "repairs": repairs,
        "quiet": notes.quiet,
        "with": notes.with,
        "file": notes.file,
    })
}

fn line(key: &str, value: Value) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    push_line(&mut line, &json!({"schema": SCHEMA, key: value}))?;
    Ok(line)
}
