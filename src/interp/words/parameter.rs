//! `$name` and `${name...}`.

use super::expand::Fields;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::state::modes::Mode;
use crate::interp::state::shell::Binding;
use crate::interp::trace::NoteKind;
use crate::model::value::{self, WORD};
use crate::model::{Value, glob_matches, has_glob};
use crate::syntax::{Parameter, Part, Quoting, Word};

/// Longer values are not searched for patterns, which takes quadratic time.
const LONGEST_SEARCHED: usize = 512;

impl Interpreter<'_, '_> {
    pub fn add_parameter(&mut self, parameter: &Parameter, part: &Part, fields: &mut Fields, frame: &Frame) {
        let Parameter { name, prefix, operator, operand, .. } = parameter;
        let span = part.span;
        let subscript = parameter.subscript.as_ref().map(|word| self.arithmetic(word, frame));
        let mut held = self.lookup(name, frame, span);
        if operator.ends_with('?') {
            self.act();
        }
        if *prefix == Some('!') {
            self.read_everything(frame, span);
            let target = held.as_ref().map(|held| held.first().to_owned()).unwrap_or_default();
            self.refuse_code_in_subscript(&target, frame, span);
            let is_direct = value::is_identifier(&target) && subscript.is_none();
            held = if is_direct { self.lookup(&target, frame, span) } else { Some(Binding::one(value::unknown())) };
        }
        let is_inherited = held.is_none();
        if is_inherited && matches!(part.quoting, Quoting::Double | Quoting::Document) && !self.may_have_set(name) {
            self.recorder.unset.push((frame.source.clone(), span));
        }
        let is_unset = held == Some(Binding::Unset);
        let items: Vec<Value> = match held.unwrap_or_else(|| Binding::one(value::unknown())) {
            Binding::Unset => Vec::new(),
            Binding::OneOf(mut choices) => vec![choices.swap_remove(self.choose(name, choices.len()))],
            Binding::Array(items) => match subscript.as_deref() {
                Some("@" | "*") => items,
                None if matches!(name.as_str(), "@" | "*") => items,
                index => match index.unwrap_or("0").parse::<usize>() {
                    Ok(index) => items.get(index).cloned().into_iter().collect(),
                    Err(_) => vec![value::unknown()],
                },
            },
        };
        if *prefix == Some('#') {
            return self.add_value(&Value::assembled(WORD), part.quoting, fields, frame, span);
        }
        let is_missing =
            is_inherited || is_unset || (operator.starts_with(':') && items.iter().all(|item| item.is_empty()));
        let items = match operator.trim_start_matches(':') {
            _ if operator.is_empty() => items,
            // A variable that the plan never sets is taken to be missing here, as its author expects.
            "-" if is_missing => return self.add_word(operand, fields, frame),
            "=" if is_missing => {
                let default = self.expand_text(operand, frame);
                self.assign(name, Binding::one(default.clone()), frame, span);
                vec![default]
            }
            "+" if !is_missing || is_inherited => return self.add_word(operand, fields, frame),
            kind => {
                let is_plain = is_plain_pattern(operand, frame);
                let operand = self.expand_text(operand, frame);
                if *operator == "@" && operand == "P" {
                    self.note(NoteKind::RunsComputed, frame, span, None);
                } else if *operator == ":" {
                    self.arithmetic_text(&operand, frame, span);
                }
                match kind {
                    "-" | "=" | "?" => items,
                    "+" => Vec::new(),
                    _ if !is_plain || (items.len() > 1 && *operator == ":") => {
                        vec![value::derived_from(items.iter().map(Value::as_str))]
                    }
                    _ => items.iter().map(|item| self.transformed(item, operator, &operand)).collect(),
                }
            }
        };
        if name == "@" || subscript.as_deref() == Some("@") {
            self.add_items(&items, part.quoting, fields, frame, span);
        } else {
            self.add_value(&items.join(" "), part.quoting, fields, frame, span);
        }
    }

    /// Whether a file that is not known, or the machine's own environment, may give the variable a value.
    fn may_have_set(&self, name: &str) -> bool {
        self.shell.modes.iter().any(|(mode, _)| matches!(mode, Mode::Sourced(_)) && value::is_identifier(name))
            || self.setup.host.is_some_and(|host| host.variable(name).is_some())
    }

    fn transformed(&mut self, text: &str, operator: &str, operand: &str) -> Value {
        let is_searchable =
            text.len() <= LONGEST_SEARCHED && operand.len() <= LONGEST_SEARCHED && value::is_known(operand);
        // Taking an ending off a path keeps its unknown start.
        let keeps_markers = operator == "%" && !text.ends_with(value::is_marker);
        // A pattern is tried at each cut of the text, and one with a star then goes over the rest.
        let tries = if operand.contains('*') { 1 + text.len() / 2 } else { 1 };
        let search_work = tries * text.len() * operand.len() / 64;
        let result = (is_searchable && (value::is_known(text) || keeps_markers) && self.budget.spend(search_work))
            .then(|| transform(text, operator, operand));
        result.flatten().unwrap_or_else(|| value::derived_from([text]))
    }
}

/// Quotes and backslashes make a pattern's signs literal, and `(` may be extglob. None of that is followed.
fn is_plain_pattern(operand: &Word, frame: &Frame) -> bool {
    let written = operand.span.of(&frame.source.text);
    !(written.contains(['\\', '\'', '"', '(']) && written.contains(['*', '?', '[', '$', '@', '+', '!']))
}

fn transform(text: &str, operator: &str, operand: &str) -> Option<Value> {
    let mut cuts = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    let heads = |at: &usize| glob_matches(operand, &text[..*at]);
    let tails = |at: &usize| glob_matches(operand, &text[*at..]);
    Some(match operator {
        "#" => Value::assembled(&text[cuts.find(heads).unwrap_or(0)..]),
        "##" => Value::assembled(&text[cuts.rfind(heads).unwrap_or(0)..]),
        "%" => Value::assembled(&text[..cuts.rfind(tails).unwrap_or(text.len())]),
        "%%" => Value::assembled(&text[..cuts.find(tails).unwrap_or(text.len())]),
        "^^" if operand.is_empty() => Value::assembled(text.to_uppercase()),
        ",," if operand.is_empty() => Value::assembled(text.to_lowercase()),
        "/" | "//" => {
            let (from, to) = operand.split_once('/').unwrap_or((operand, ""));
            if from.is_empty() || has_glob(from) || from.starts_with(['#', '%']) || to.contains(['/', '&']) {
                return None;
            }
            Value::assembled(text.replacen(from, to, if operator == "/" { 1 } else { usize::MAX }))
        }
        ":" => {
            let (start, length) =
                operand.split_once(':').map_or((operand, None), |(start, length)| (start, Some(length)));
            let length = length.map_or(Ok(usize::MAX), |length| length.trim().parse()).ok()?;
            Value::assembled(text.chars().skip(start.trim().parse().ok()?).take(length).collect::<String>())
        }
        _ => return None,
    })
}
