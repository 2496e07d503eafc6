//! Reads a program's `target`, `switches`, `thing`, `count` and `secret`, and a rule's `when`.

use super::compile::compile;
use super::fields::{Field, Fields};
use super::grammar::{self, Roles};
use crate::catalog::entry::{Answer, Arity, Clue, ClueTest, DeclaredOption, Program, Topic};
use crate::catalog::pattern::{Instruction, ValueTest};
use crate::catalog::vocabulary::Role;
use crate::model::{Condition, Dimension};

pub fn read(fields: &Fields) -> Vec<Clue> {
    let mut clues = Vec::new();
    for (key, topic) in [("target", Topic::Target as fn(_) -> _), ("switches", Topic::Switch)] {
        for (name, list) in fields.get(key).and_then(Field::table).iter().flat_map(Fields::entries) {
            match Dimension::named(name, "") {
                Ok(dimension) => clues.extend(list.items().into_iter().filter_map(|it| clue(topic(dimension), it))),
                Err(message) => list.reject(message),
            }
        }
    }
    for (key, topic) in [("thing", Topic::Thing), ("count", Topic::Count), ("secret", Topic::Secret)] {
        clues.extend(fields.list(key, |value| clue(topic, value)));
    }
    clues
}

/// `TEST`, `TEST => ANSWER` or `=> ANSWER`.
fn clue(topic: Topic, value: Field) -> Option<Clue> {
    let text = value.text()?;
    let (test, answer) = text.rsplit_once("=> ").unwrap_or((text, ""));
    let answer = match answer.trim() {
        "" => Answer::Given,
        "group" => Answer::Group,
        "current" => Answer::Current,
        "unknown" => Answer::Unknown,
        "none" => Answer::None,
        name => Answer::Fixed(name.to_owned()),
    };
    let variable = test.trim().strip_prefix('$').filter(|name| !name.is_empty());
    if matches!(answer, Answer::Given | Answer::Group) && variable.is_none() && !test.contains("<it>") {
        value.reject("expected a pattern with `<it>`, a `$VARIABLE`, or `=> ANSWER` at the end");
    }
    let test = match variable {
        Some(name) => ClueTest::Variable(name.to_owned()),
        None if test.trim().is_empty() => ClueTest::Always,
        None => ClueTest::Fits(compile(&value.parse(|_| grammar::pattern(test, Roles::Any))?)),
    };
    Some(Clue { topic, test, answer })
}

/// `--env=<it>` says that the option takes a value. Undeclared, `--env prod` would be a flag and an operand.
pub fn declare_options(program: &mut Program) {
    for clue in &program.clues {
        let ClueTest::Fits(pattern) = &clue.test else { continue };
        for instruction in pattern.instructions.iter() {
            let Instruction::Option(test) = instruction else { continue };
            let of_forms = program.forms.iter().filter_map(|form| form.options.as_ref()).flat_map(|it| it.iter());
            let is_declared = program.options.iter().chain(of_forms).any(|it| it.spellings.contains(&test.spelling));
            if matches!(test.value, ValueTest::Capture(_)) && !is_declared {
                let (spellings, values) = (vec![test.spelling.clone()], vec![Role::from_name("value")]);
                program.options.push(DeclaredOption { spellings, values, arity: Arity::Fixed });
            }
        }
    }
}

pub fn condition(value: Field) -> Option<Condition> {
    let (entries, mut condition) = (value.table()?.entries(), Condition::default());
    if entries.is_empty() {
        value.reject("this `when` says nothing");
    }
    for (key, values) in entries {
        if let Err(message) = condition.add(key, values.items().into_iter().filter_map(Field::string).collect()) {
            values.reject(message);
        }
    }
    Some(condition)
}
