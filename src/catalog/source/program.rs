//! Reads a `[[program]]` table.

use super::fields::{Field, Fields};
use super::grammar::{self, Roles};
use super::{DefinedProgram, Taken, read_pattern};
use crate::catalog::entry::{DeclaredOption, EnvironmentTool, Form, Program, ProgramNotes};
use crate::catalog::pattern::Pattern;
use crate::catalog::vocabulary::{Role, Runs, Trait};
use crate::model::Effect;

pub fn read(fields: &Fields, taken: &mut Taken) -> Option<DefinedProgram> {
    fields.allow_only("name aliases about style options effect forms dry_run traits when language packages environment variables reads \
         changes stops complete help harmless unproven target switches thing count secret");
    let mut claim = |value: Field| {
        let name = taken.claim("program", value, fields.file.path)?;
        if name.is_empty() || name.contains(|c: char| c == '/' || c.is_whitespace()) {
            value.reject("a program's name is one word, without its folder");
        }
        Some(name)
    };
    let name = fields.require("name").and_then(&mut claim);
    let aliases = fields.list("aliases", claim);
    let effects = effects(fields).unwrap_or_else(|| vec![Effect::Execute]);
    let (form_texts, forms): (Vec<_>, Vec<_>) =
        fields.list("forms", |value| form(&value.table()?, &effects)).into_iter().unzip();
    let notes = ProgramNotes {
        file: fields.file.path.to_owned(),
        about: fields.string("about").unwrap_or_default(),
        options: fields.strings("options"),
        forms: form_texts.into_iter().zip(forms.iter().map(|form| form.effects.clone())).collect(),
        dry_run: fields.strings("dry_run"),
        reads: fields.examples("reads"),
        changes: fields.examples("changes"),
        stops: fields.examples("stops"),
    };
    let mut program = Program {
        aliases,
        variables: fields.strings("variables"),
        described: true,
        complete: fields.list("complete", |value| value.word("list")),
        style: fields.word("style").unwrap_or_default(),
        effects,
        traits: traits(fields),
        when: conditional_traits(fields),
        language: fields.get("language").and_then(language),
        packages: fields.word("packages"),
        environment: fields.get("environment").and_then(Field::table).map(|table| Box::new(environment(&table))),
        options: options(fields),
        forms,
        dry_run: fields.list("dry_run", |value| read_pattern(value, Roles::Known)),
        help: fields.strings("help").join(" "),
        harmless: crate::catalog::entry::Harmless::listed(&fields.list("harmless", harmless)),
        unproven: fields.list("unproven", |value| read_pattern(value, Roles::Any)),
        clues: super::clues::read(fields),
        name: name?,
    };
    super::clues::declare_options(&mut program);
    Some(DefinedProgram { program, notes })
}

/// The form, after the text of its `match`.
fn form(fields: &Fields, program_effects: &[Effect]) -> Option<(String, Form)> {
    fields.allow_only("match effect options traits risk implied stdin");
    let source = fields.require("match")?;
    let text = source.string()?;
    let form = Form {
        effects: effects(fields).unwrap_or_else(|| program_effects.to_vec()),
        options: Some(options(fields)).filter(|options| !options.is_empty()).map(Into::into),
        traits: traits(fields),
        risk: fields.word("risk"),
        implied: fields.get("implied").and_then(role),
        stdin: fields.get("stdin").and_then(stdin),
        pattern: if text.is_empty() { super::compile::compile(&[]) } else { read_pattern(source, Roles::Known)? },
    };
    Some((text, form))
}

fn harmless(value: Field) -> Option<String> {
    let text = value.string()?;
    if !text.split_whitespace().all(|word| word == "*" || word.starts_with('-')) {
        value.reject("`harmless` lists options with their dashes, or is `*` if no option matters");
    }
    Some(text)
}

fn effects(fields: &Fields) -> Option<Vec<Effect>> {
    fields.get("effect").map(|_| fields.list("effect", |value| value.word("effect")))
}

fn traits(fields: &Fields) -> Vec<Trait> {
    fields.list("traits", |value| value.word("trait"))
}

fn conditional_traits(fields: &Fields) -> Vec<(Trait, Pattern)> {
    let mut found = Vec::new();
    for (name, patterns) in fields.get("when").and_then(Field::table).iter().flat_map(Fields::entries) {
        let Some(wanted) = patterns.named("trait", name) else { continue };
        found.extend(patterns.items().into_iter().filter_map(|text| Some((wanted, read_pattern(text, Roles::Any)?))));
    }
    found
}

fn language(value: Field) -> Option<Runs> {
    if value.text()? == "shell" { Some(Runs::Shell) } else { value.word("language").map(Runs::Code) }
}

fn environment(fields: &Fields) -> EnvironmentTool {
    fields.allow_only("loaders loaded_by tools folder");
    let loaders = fields.get("loaders").and_then(Field::table).map(|table| table.entries()).unwrap_or_default();
    EnvironmentTool {
        loaders: loaders.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text.string()?))).collect(),
        loaded_by: fields.strings("loaded_by"),
        tools: fields.strings("tools"),

        folder: fields.string("folder"),
    }
}

fn options(fields: &Fields) -> Vec<DeclaredOption> {
    fields.list("options", |value| value.parse(grammar::declared_option))
}

fn role(value: Field) -> Option<Role> {
    let name = value.text()?;
    let role = grammar::known_role(name);
    if role.is_none() {
        value.reject(format!("unknown role `{name}`"));
    }
    role
}

fn stdin(value: Field) -> Option<Role> {
    let role = Role::from_name(value.text()?);
    if !matches!(role, Role::Shell | Role::Code(_) | Role::Send) {
        value.reject("`stdin` is `shell`, a language or `send`");
    }
    Some(role)
}
