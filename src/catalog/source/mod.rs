//! Reads and validates rule files. `build.rs` compiles this module too, for the built-in ones.

mod clues;
mod compile;
mod fields;
mod grammar;
mod program;
mod rule;

use std::collections::BTreeMap;

use toml::de::DeTable;

use self::fields::{Field, Fields, File};
use super::entry::{Program, ProgramNotes, Rule, RuleNotes};
use super::pattern::Pattern;
use crate::model::Span;

const FORMAT_VERSION: &str = "1";

#[derive(Debug)]
pub struct Mistake {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy)]
pub enum Origin {
    #[allow(dead_code, reason = "only build.rs reads the built-in files")]
    BuiltIn,
    /// The fields are those of `settings::RuleFile`.
    User { inside_settings: bool, tighten_only: bool, is_built_in_id: fn(&str) -> bool },
}

#[derive(Debug)]
pub struct DefinedProgram {
    pub program: Program,
    pub notes: ProgramNotes,
}

#[derive(Debug)]
pub struct DefinedRule {
    pub rule: Rule,
    /// Each program that `match` names, with the pattern for its arguments.
    pub patterns: Vec<(String, Pattern)>,
    pub notes: RuleNotes,
}

/// What a set of files defines.
#[derive(Debug, Default)]
pub struct Definitions {
    pub programs: Vec<DefinedProgram>,
    pub rules: Vec<DefinedRule>,
    program_names: Taken,
    rule_ids: Taken,
}

impl Definitions {
    /// Returns the file's mistakes in order. If there are any, the definitions are incomplete.
    pub fn add_file(&mut self, path: &str, text: &str, origin: Origin) -> Vec<Mistake> {
        let file = File { path, text, mistakes: Default::default() };
        match DeTable::parse(text) {
            Ok(table) => self.add_tables(&Fields::new(&file, table.get_ref(), 0..0), origin),
            Err(error) => file.reject(error.span().unwrap_or_default(), error.message()),
        }
        let mut mistakes = file.mistakes.into_inner();
        mistakes.sort_by_key(|mistake| mistake.span.start);
        mistakes.dedup_by_key(|mistake| (mistake.span, mistake.message.clone()));
        mistakes
    }

    fn add_tables(&mut self, top: &Fields, origin: Origin) {
        if !matches!(origin, Origin::User { inside_settings: true, .. }) {
            if let Some(version) = top.get("version")
                && version.digits().is_some_and(|digits| digits != FORMAT_VERSION)
            {
                return version.reject(format!("this planlint reads only version {FORMAT_VERSION} of the rule format"));
            }
            top.allow_only("version program rule");
        }
        if !matches!(origin, Origin::User { tighten_only: true, .. }) {
            self.programs.extend(top.list("program", |value| program::read(&value.table()?, &mut self.program_names)));
        }
        self.rules.extend(top.list("rule", |value| rule::read(&value.table()?, origin, &mut self.rule_ids)));
    }
}

/// Names that are in use, each with the file that defines it.
#[derive(Debug, Default)]
struct Taken(BTreeMap<String, String>);

impl Taken {
    fn claim(&mut self, kind: &str, value: Field, path: &str) -> Option<String> {
        let name = value.string()?;
        if let Some(other) = self.0.insert(name.clone(), path.to_owned()) {
            value.reject(format!("the {kind} `{name}` is already defined in {other}"));
        }
        Some(name)
    }
}

fn read_pattern(value: Field, roles: grammar::Roles) -> Option<Pattern> {
    value.parse(|text| grammar::pattern(text, roles)).map(|terms| compile::compile(&terms))
}
