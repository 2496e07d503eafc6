//! What each program's options mean and what it does: `rules/*.toml`, and users' files like them.
//!
//! `source` turns files into the `model`, at build time for the `built_in` ones. To read a call, `scan` sorts its
//! arguments into options and operands, and `interpret` runs the program's patterns over them with the `matcher`.

mod built_in;
mod complete;
mod entry;
mod inquiry;
mod interpret;
mod lazy;
/// The lists in `rules/lists`, which say what each is.
pub mod lists {
    include!(concat!(env!("OUT_DIR"), "/lists.rs"));
}
mod matcher;
mod names;
mod option_test;
mod pattern;
mod reading;
mod scan;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

use sha2::{Digest, Sha256};

use self::entry::Trigger;
pub use self::entry::{
    Answer, ClueTest, EnvironmentTool, Example, ExampleSettings, Program, ProgramNotes, Rule, RuleFix, RuleNotes, Topic,
};
use self::interpret::Candidate;
use self::matcher::Words;
pub use self::names::parts_match;
pub use self::reading::{ArgRef, Capture, GivenOption, Reading, RuleMatch};
use self::source::{DefinedProgram, Definitions, Origin};
pub use self::vocabulary::*;
use crate::model::RuleFile;

/// The built-in entries, and a user's on top. It is `Send + Sync`.
#[derive(Debug, Default)]
pub struct Catalog {
    programs: Vec<DefinedProgram>,
    rules: Vec<(Rule, RuleNotes)>,
    triggers: Vec<UserTrigger>,
    /// Of the users' files; empty without any.
    digest: String,
}

/// A mistake in a rule file, at its place.
#[derive(Debug)]
pub struct RuleFileError {
    pub path: String,
    pub text: String,
    pub span: crate::model::Span,
    pub message: String,
}

#[derive(Debug)]
struct UserTrigger {
    trigger: Trigger,
    /// The program as the rule names it. It stands in if nothing describes the program.
    named: Program,
    entries: Entries,
}

/// Where a name leads, among the user's programs and among the built-in ones.
#[derive(Clone, Copy, Debug, Default)]
struct Entries {
    user: Option<usize>,
    built_in: Option<usize>,
}

impl UserTrigger {
    fn applies_to(&self, name: &str, entries: Entries) -> bool {
        let by_name = |name| names::matches(&self.named.name, name);
        entries.user.is_some() && entries.user == self.entries.user
            || entries.built_in.is_some() && entries.built_in == self.entries.built_in
            || names::with_less_version(name).any(by_name)
    }
}

impl Catalog {
    pub fn with_files(files: &[RuleFile]) -> Result<Self, RuleFileError> {
        if files.is_empty() {
            return Ok(Self::default());
        }
        let mut definitions = Definitions::default();
        let mut hasher = Sha256::new();
        for &RuleFile { ref path, ref text, inside_settings, tighten_only } in files {
            let path = path.display().to_string();
            let is_built_in_id = |id: &str| built_in::rule_index(id).is_some();
            let origin = Origin::User { inside_settings, tighten_only, is_built_in_id };
            if let Some(mistake) = definitions.add_file(&path, text, origin).into_iter().next() {
                return Err(RuleFileError { path, text: text.clone(), span: mistake.span, message: mistake.message });
            }
            hasher.update(format!("{tighten_only} {} ", text.len()));
            hasher.update(text);
        }

        let digest = faster_hex::hex_string(&hasher.finalize()[..8]);
        let mut catalog = Self { programs: definitions.programs, digest, ..Self::default() };
        for (index, defined) in definitions.rules.into_iter().enumerate() {
            for (name, pattern) in defined.patterns {
                let trigger = Trigger { rule: index, has_risk: defined.rule.risk.is_some(), pattern };
                let entries = catalog.entries(&name);
                catalog.triggers.push(UserTrigger { trigger, named: Program::undescribed(&name), entries });
            }
            catalog.rules.push((defined.rule, defined.notes));
        }
        Ok(catalog)
    }

    /// Reads the arguments of the program with this base name. `None` if the program is not described
    /// and no rule names it.
    pub fn read<A: AsRef<str>>(&self, program: &str, args: &[A]) -> Option<Reading<'_>> {
        let entries = self.entries(program);
        let users = self.triggers.iter().filter(|user| user.applies_to(program, entries));
        let description = self.description(entries).or_else(|| users.clone().next().map(|user| &user.named))?;
        let built_in = entries.built_in.and_then(built_in::entry).map_or(&[][..], |entry| &entry.triggers);
        let candidates =
            built_in.iter().map(|trigger| Candidate { trigger, users_rule: None }).chain(users.map(|user| Candidate {
                trigger: &user.trigger,
                users_rule: self.rules.get(user.trigger.rule).map(|(rule, _)| rule),
            }));
        let args: Words = args.iter().map(AsRef::as_ref).collect();
        Some(interpret::read(description, candidates, &args))
    }

    /// The language of the files that the program with this base name runs.
    pub fn language(&self, name: &str) -> Option<Runs> {
        self.program(name)?.language
    }

    /// The description of the program with this base name.
    pub fn program(&self, name: &str) -> Option<&Program> {
        self.description(self.entries(name)).filter(|program| program.described)
    }

    /// Whether a user's file describes the program with this base name.
    pub fn is_users(&self, name: &str) -> bool {
        !self.programs.is_empty() && self.entries(name).user.is_some()
    }

    pub fn rule(&self, id: &str) -> Option<&Rule> {
        match built_in::rule_index(id) {
            Some(index) => built_in::rule(index),
            None => self.rules.iter().map(|(rule, _)| rule).find(|rule| rule.id == id),
        }
    }

    /// Every rule's id, without decoding the rules.
    pub fn rule_ids(&self) -> impl Iterator<Item = &str> {
        built_in::rule_ids().chain(self.rules.iter().map(|(rule, _)| rule.id.as_str()))
    }

    /// Every rule with its examples: the built-in ones by id, then the user's.
    pub fn rules(&self) -> impl Iterator<Item = (&Rule, RuleNotes)> {
        built_in::rules().chain(self.rules.iter().map(|(rule, notes)| (rule, notes.clone())))
    }

    /// The rules and the programs of the user's files.
    pub fn users_rules(&self) -> &[(Rule, RuleNotes)] {
        &self.rules
    }

    pub fn users_programs(&self) -> impl Iterator<Item = (&Program, &ProgramNotes)> {
        self.programs.iter().map(|defined| (&defined.program, &defined.notes))
    }

    /// Every described program with its examples: the built-in ones, then the user's.
    pub fn programs(&self) -> impl Iterator<Item = (&Program, ProgramNotes)> {
        built_in::programs().chain(self.programs.iter().map(|defined| (&defined.program, defined.notes.clone())))
    }

    /// Changes whenever a built-in entry or a user's file does.
    pub fn version(&self) -> String {
        let separator = if self.digest.is_empty() { "" } else { "+" };
        [built_in::VERSION, separator, &self.digest].concat()
    }

    fn entries(&self, name: &str) -> Entries {
        for name in names::with_less_version(name) {
            let user = self.user_index(name);
            // A user's alias for a built-in program keeps that program's rules.
            let through_alias = || self.programs.get(user?)?.program.names().find_map(built_in::entry_index);
            let built_in = built_in::entry_index(name).or_else(through_alias);
            if user.is_some() || built_in.is_some() {
                return Entries { user, built_in };
            }
        }
        Entries::default()
    }

    fn user_index(&self, name: &str) -> Option<usize> {
        let position = |fits: fn(&str, &str) -> bool| {
            self.programs.iter().position(|defined| defined.program.names().any(|known| fits(known, name)))
        };
        position(|known, name| known == name).or_else(|| position(names::matches))
    }

    fn description(&self, entries: Entries) -> Option<&Program> {
        match entries.user {
            Some(index) => self.programs.get(index).map(|defined| &defined.program),
            None => entries.built_in.and_then(built_in::entry).map(|entry| &entry.program),
        }
    }
}
