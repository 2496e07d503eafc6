//! Reads a `[[rule]]` table.

use super::compile::{by_program, compile};
use super::fields::{Field, Fields};
use super::grammar::{self, Roles};
use super::{DefinedRule, Origin, Taken, read_pattern};
use crate::catalog::entry::{ExampleSettings, QuietIf, Rule, RuleFix, RuleNotes};
use crate::catalog::pattern::Pattern;

pub fn read(fields: &Fields, origin: Origin, taken: &mut Taken) -> Option<DefinedRule> {
    fields.allow_only(
        "id match unless quiet_if why safer risk effect waits severity mandatory whole_commands for_people fix fires \
         guess quiet repairs with when denies",
    );
    let id = fields.require("id").and_then(|value| id(value, fields.file.path, origin, taken));
    let patterns: Vec<_> = fields.list("match", match_patterns).into_iter().flatten().collect();
    let notes = notes(fields, &patterns);
    let when = fields.list("when", super::clues::condition);
    if !when.is_empty() && ["waits", "fix"].iter().any(|key| fields.get(key).is_some()) {
        fields.reject("a rule with `when` has a `risk` or a `severity`, and no `waits` or `fix`");
    }
    match origin {
        Origin::BuiltIn if notes.quiet.is_empty() || notes.fires.is_empty() && notes.repairs.is_empty() => {
            fields.reject("a built-in rule needs a `quiet` example, and one in `fires` or `repairs`");
        }
        Origin::User { .. } if fields.list("match", Some).is_empty() && when.is_empty() => {
            fields.reject("missing key `match` or `when`")
        }
        _ => {}
    }
    if !(patterns.is_empty() && when.is_empty())
        && ["risk", "waits", "severity"].iter().all(|key| fields.get(key).is_none())
    {
        fields.reject("a rule needs `risk`, `waits` or `severity`");
    }
    let may_fix = !matches!(origin, Origin::User { tighten_only: true, .. });
    let rule = Rule {
        safer: fields.string("safer").unwrap_or_default(),
        effect: fields.word("effect"),
        risk: fields.word("risk"),
        severity: fields.word("severity"),
        waits: fields.word("waits"),
        fix: fields.get("fix").and_then(Field::table).map(|table| fix(&table)).filter(|_| may_fix),
        quiet_if: fields.get("quiet_if").and_then(Field::table).map(|table| quiet_if(&table)).unwrap_or_default(),
        guess: fields.flag("guess"),
        denies: fields.flag("denies"),
        mandatory: fields.flag("mandatory"),
        whole_commands: fields.flag("whole_commands"),
        for_people: fields.word("for_people"),
        unless: fields.list("unless", |value| read_pattern(value, Roles::Any)),
        why: fields.require("why").and_then(why)?,
        of_any_program: patterns.is_empty() && !when.is_empty(),
        when,
        id: id?,
    };
    Some(DefinedRule { rule, patterns, notes })
}

fn id(value: Field, path: &str, origin: Origin, taken: &mut Taken) -> Option<String> {
    let id = taken.claim("rule", value, path)?;
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    if !id.split('-').all(is_word) {
        value.reject(format!("the id `{id}` is not lower-case words joined by hyphens"));
    }
    if matches!(origin, Origin::User { is_built_in_id, .. } if is_built_in_id(&id)) {
        value.reject(format!("the id `{id}` belongs to a built-in rule"));
    }
    Some(id)
}

fn why(value: Field) -> Option<String> {
    let why = value.string()?;
    if why.trim().is_empty() {
        value.reject("`why` must say what goes wrong");
    }
    Some(why)
}

fn match_patterns(value: Field) -> Option<Vec<(String, Pattern)>> {
    let programs = by_program(&value.parse(|text| grammar::pattern(text, Roles::Any))?);
    if programs.is_none() {
        value.reject("a rule's `match` starts with the program's name");
    }
    Some(programs?.into_iter().map(|(name, terms)| (name, compile(&terms))).collect())
}

fn quiet_if(fields: &Fields) -> QuietIf {
    fields.allow_only("variable repeated program targets caller_feeds");
    QuietIf {
        variable: fields.string("variable"),
        repeated: fields.string("repeated"),
        program: fields.string("program"),
        targets: fields.list("targets", |value| value.word("family")),
        caller_feeds: fields.flag("caller_feeds"),
    }
}

fn fix(fields: &Fields) -> RuleFix {
    fields.allow_only("kind add add_first append remove rename replace env unwrap");
    if fields.entries().iter().all(|(key, _)| *key == "kind") {
        fields.reject("this fix edits nothing");
    }
    RuleFix {
        kind: fields.word("kind").unwrap_or_default(),
        add: fields.string("add"),
        add_first: fields.string("add_first"),
        append: fields.string("append"),
        remove: fields.strings("remove"),
        rename: fields.string("rename"),
        replace: fields.string("replace"),
        env: fields.string("env"),
        unwrap: fields.flag("unwrap"),
    }
}

fn notes(fields: &Fields, patterns: &[(String, Pattern)]) -> RuleNotes {
    let repairs = fields.get("repairs").and_then(Field::table).map(|table| table.entries()).unwrap_or_default();
    let mut programs: Vec<_> = patterns.iter().map(|(name, _)| name.clone()).collect();
    programs.sort();
    programs.dedup();
    RuleNotes {
        file: fields.file.path.to_owned(),
        patterns: fields.strings("match"),
        unless: fields.strings("unless"),
        programs,
        fires: fields.examples("fires"),
        quiet: fields.examples("quiet"),
        repairs: repairs.into_iter().filter_map(|(before, after)| Some((before.to_owned(), after.string()?))).collect(),
        with: fields.get("with").and_then(Field::table).map(|table| example_settings(&table)).unwrap_or_default(),
    }
}

fn example_settings(fields: &Fields) -> ExampleSettings {
    fields.allow_only(
        "executor shell policy target input_format one_call_per_turn protected_path files allow_program hours",
    );
    ExampleSettings {
        executor: fields.string("executor"),
        shell: fields.string("shell"),
        policy: fields.string("policy"),
        target: fields.string("target"),
        input_format: fields.string("input_format"),
        protected_path: fields.string("protected_path"),
        allow_program: fields.string("allow_program"),
        hours: fields.string("hours"),
        files: fields.strings("files"),
        one_call_per_turn: fields.flag("one_call_per_turn"),
    }
}
