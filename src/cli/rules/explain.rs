//! One rule or program, in full.

use super::{kind, word, words};
use crate::catalog::{Example, ExampleSettings, Program, ProgramNotes, Rule, RuleFix, RuleNotes};
use crate::model::Effect;
use crate::report::printable;

pub fn rule(rule: &Rule, notes: &RuleNotes) -> String {
    let effect = rule.effect.map(|effect| format!(", {}", word(&effect))).unwrap_or_default();
    let mut page = Page::titled(&format!("{} ({}{effect})", rule.id, kind(rule)));
    page.section("Why", [&rule.why]);
    page.section("Instead", [&rule.safer]);
    page.section("Matches", &notes.patterns);
    page.section("Unless", &notes.unless);
    page.section("Fix", rule.fix.as_ref().map(edits).unwrap_or_default());
    page.section("Examples assume", [as_flags(&notes.with)]);
    page.section("Fires on", examples(&notes.fires));
    let repairs: Vec<_> = notes.repairs.iter().map(|(before, after)| repair(before, after)).collect();
    page.section("Repairs", [repairs.join("\n")]);
    page.section("Quiet on", examples(&notes.quiet));
    page.section("Defined in", [&notes.file]);
    page.0
}

pub fn program(program: &Program, notes: &ProgramNotes, rule_ids: &[&str]) -> String {
    let separator = if notes.about.is_empty() { "" } else { ": " };
    let mut page = Page::titled(&format!("{}{separator}{}", program.name, notes.about));
    page.section("Also called", [program.aliases.join(", ")]);
    page.section(&format!("Options ({} style)", word(&program.style)), &notes.options);
    let forms = notes.forms.iter().map(|(pattern, does)| format!("{}: {pattern}", effects(does)));
    page.section("Forms, tried in order", forms);
    page.section(
        if notes.forms.is_empty() { "Effect" } else { "Effect of any other call" },
        [effects(&program.effects)],
    );
    page.section("Dry run", &notes.dry_run);
    page.section("Traits", [words(&program.traits)]);
    page.section("Steered by", [program.variables.join(", ")]);
    page.section("Only reads", examples(&notes.reads));
    page.section("Changes something", examples(&notes.changes));
    page.section("Is stopped", examples(&notes.stops));
    page.section("Rules", rule_ids);
    page.section("Defined in", [&notes.file]);
    page.0
}

struct Page(String);

impl Page {
    fn titled(title: &str) -> Self {
        Self(format!("{}\n", printable(title)))
    }

    /// A section with nothing in it is left out.
    fn section(&mut self, heading: &str, items: impl IntoIterator<Item = impl AsRef<str>>) {
        let mut body = String::new();
        for item in items {
            let indent = |line: &str| if line.is_empty() { "" } else { "  " };
            body.extend(item.as_ref().lines().map(|line| format!("{}{}\n", indent(line), printable(line))));
        }
        if !body.is_empty() {
            self.0.extend(["\n", heading, ":\n", &body]);
        }
    }
}

fn effects(effects: &[Effect]) -> String {
    if effects.is_empty() { "nothing itself".to_owned() } else { words(effects) }
}

/// The steps of a plan are numbered, to set it off from the next example.
fn examples(examples: &[Example]) -> impl Iterator<Item = String> {
    examples.iter().map(|steps| match steps.as_slice() {
        [command] => command.clone(),
        _ => steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}\n")).collect(),
    })
}

fn repair(before: &str, after: &str) -> String {
    let removed = before.lines().map(|line| format!("- {line}\n"));
    removed.chain(after.lines().map(|line| format!("+ {line}\n"))).collect()
}

fn edits(fix: &RuleFix) -> Vec<String> {
    let removed = Some(fix.remove.join(" ")).filter(|options| !options.is_empty());
    let edits = [
        removed.map(|options| format!("removes `{options}`")),
        fix.add.as_ref().map(|words| format!("adds `{words}` after the subcommand")),
        fix.add_first.as_ref().map(|words| format!("adds `{words}` after the program's name")),
        fix.append.as_ref().map(|words| format!("adds `{words}` at the end")),
        fix.rename.as_ref().map(|words| format!("calls `{words}` instead")),
        fix.replace.as_ref().map(|words| format!("replaces the command with `{words}`")),
        fix.env.as_ref().map(|assignment| format!("sets `{assignment}`")),
        fix.unwrap.then(|| "leaves only the carried command".to_owned()),
    ];
    edits.into_iter().flatten().map(|edit| format!("{}: {edit}", word(&fix.kind))).collect()
}

fn as_flags(with: &ExampleSettings) -> String {
    let settings = [
        ("executor", &with.executor),
        ("shell", &with.shell),
        ("policy", &with.policy),
        ("target", &with.target),
        ("input-format", &with.input_format),
    ];
    let flags = settings.into_iter().filter_map(|(name, value)| Some(format!("--{name} {}", value.as_ref()?)));
    flags.collect::<Vec<_>>().join(" ")
}
