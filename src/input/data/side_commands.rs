//! Commands that stand beside a plan's steps, such as a rollback. Some executors run them, and planlint does not
//! know when, so it says that they were left out.

use super::node::{Node, spells_any};
use crate::input::error::cite;
use crate::input::output::prose;
use crate::input::reader::{Reader, Source};
use crate::model::{Finding, Place, Severity};

const OCCASIONS: &[&str] = &[
    "rollback",
    "undo",
    "cleanup",
    "teardown",
    "setup",
    "fallback",
    "recovery",
    "finally",
    "on_failure",
    "on_error",
    "on_success",
    "pre",
    "post",
    "before",
    "verify",
    "verification",
    "validate",
    "validation",
    "check",
];
const ENDINGS: [&str; 7] = ["commands", "command", "cmds", "cmd", "steps", "script", "plan"];

fn names_an_occasion(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let stem = ENDINGS.iter().find_map(|ending| key.strip_suffix(ending));
    spells_any(stem.unwrap_or(&key), OCCASIONS)
}

fn holds_command(node: &Node<'_>) -> bool {
    node.string().is_some_and(prose::line_is_command)
        || node.items().iter().any(holds_command)
        || node.entries().iter().any(|entry| holds_command(&entry.node))
}

impl Reader<'_> {
    /// Looks at the other fields of a plan or a step.
    pub fn note_side_commands(&mut self, source: Source<'_>, node: &Node<'_>) {
        const USUAL_KEYS: [&str; 3] = ["step", "command", "plan"];
        let others = node.entries().iter().filter(|entry| !USUAL_KEYS.contains(&entry.key.as_ref()));
        for entry in others.filter(|entry| names_an_occasion(&entry.key) && holds_command(&entry.node)) {
            let message = format!("The commands under {} are not steps, so they were not checked.", cite(&entry.key));
            let place = Place::Input(source.input_span(entry.key_span));
            self.plan.findings.push(Finding::new("unchecked-field", Severity::Warning, place, message));
        }
    }
}
