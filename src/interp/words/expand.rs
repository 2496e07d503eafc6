//! Words to arguments: tildes, substitutions, splitting and quote removal. Globs stay as they are.

use std::rc::Rc;

use ecow::EcoString;

use super::braces::{self, Atom};
use crate::interp::commands::control;
use crate::interp::interpreter::{Frame, Interpreter};
use crate::interp::limits;
use crate::interp::state::modes::Mode;
use crate::interp::state::shell::Binding;
use crate::interp::trace::NoteKind;
use crate::interp::trace::call::{Arg, Sink, Stdin};
use crate::interp::trace::journal::Usage;
use crate::interp::trace::source::{Origin, Source};
use crate::model::value::{self, HOME, WORD};
use crate::model::{Span, Value, has_glob, path};
use crate::syntax::{CommandKind, Part, PartKind, Quoting, RedirectKind, Script, Word};

/// The fields of one word, as they are built.
#[derive(Default)]
pub struct Fields {
    done: Vec<Value>,
    current: Option<Value>,
    /// The word is one string whatever it holds, as in an assignment.
    whole: bool,
}

impl Fields {
    fn end_field(&mut self) {
        self.done.extend(self.current.take());
    }

    fn finish(mut self) -> Vec<Value> {
        self.end_field();
        self.done
    }
}

impl Interpreter<'_, '_> {
    pub fn expand_words(&mut self, words: &[Word], frame: &Frame) -> Vec<Arg> {
        let declares =
            words.first().and_then(control::literal).is_some_and(crate::interp::builtins::variables::is_declaration);
        let mut args = Vec::with_capacity(words.len());
        for word in words {
            if !self.budget.spend(1) {
                break;
            }
            if let Some(text) = unexpanded(word) {
                args.push(Arg { value: Value::assembled(text.clone()), span: word.span, editable: true });
                continue;
            }
            let is_assignment = declares
                && word
                    .span
                    .of(&frame.source.text)
                    .split_once('=')
                    .is_some_and(|(name, _)| value::is_identifier(name.trim_end_matches('+')));
            let fields =
                if is_assignment { vec![self.expand_text(word, frame)] } else { self.expand_fields(word, frame) };
            let is_literal = word.parts.iter().all(|part| matches!(part.kind, PartKind::Literal(_)));
            let editable =
                fields.len() == 1 && (is_literal || (!frame.context.looped && self.control.choices.is_empty()));
            args.extend(fields.into_iter().map(|value| Arg { value, span: word.span, editable }));
        }
        args
    }

    /// The word as one string, with no splitting and no braces.
    pub fn expand_text(&mut self, word: &Word, frame: &Frame) -> Value {
        let mut fields = Fields { whole: true, ..Fields::default() };
        self.add_word(word, &mut fields, frame);
        Value::assembled(fields.finish().join(" "))
    }

    pub fn expand_fields(&mut self, word: &Word, frame: &Frame) -> Vec<Value> {
        let mut fields = Fields::default();
        if self.budget.is_spent() {
            return Vec::new();
        }
        if !braces::has_braces(word) {
            self.add_word(word, &mut fields, frame);
        } else if let Some(alternatives) = braces::expand(word) {
            for atoms in &alternatives {
                self.budget.spend(2 + atoms.len() / 8);
                self.add_atoms(atoms, &mut fields, frame, word.span);
                fields.end_field();
            }
        } else {
            self.budget.exceed(format!("a brace expansion gives more than {} words", limits::BRACE_WORDS));
        }
        let fields = fields.finish();
        let globs =
            word.parts.iter().any(|part| part.quoting == Quoting::None) && fields.iter().any(|field| has_glob(field));
        if globs {
            self.read_modes(Usage::Inherited, frame, word.span, |mode| matches!(mode, Mode::Globbing(_)));
            self.act();
            self.read_shell_variables(Usage::Named, frame, word.span);
            if fields.iter().any(|field| path::is_relative(field) && has_glob(field)) {
                self.read_directory(frame, word.span);
            }
        }
        fields
    }

    pub fn add_word(&mut self, word: &Word, fields: &mut Fields, frame: &Frame) {
        for (index, part) in word.parts.iter().enumerate() {
            match &part.kind {
                PartKind::Literal(text) if part.quoting == Quoting::None => {
                    self.add_bare(text, index == 0, fields, frame, word.span);
                }
                _ => self.add_part(part, fields, frame),
            }
        }
    }

    fn add_atoms(&mut self, atoms: &[Atom<'_>], fields: &mut Fields, frame: &Frame, span: Span) {
        let runs = atoms.chunk_by(|left, right| matches!((left, right), (Atom::Bare(_), Atom::Bare(_))));
        for (index, run) in runs.enumerate() {
            if let [Atom::Part(part)] = run {
                self.add_part(part, fields, frame);
            } else {
                let text: String = run
                    .iter()
                    .filter_map(|atom| if let Atom::Bare(bare) = atom { Some(*bare) } else { None })
                    .collect();
                self.add_bare(&text, index == 0, fields, frame, span);
            }
        }
    }

    /// Unquoted text, in which a tilde counts at the start of the word or of an assignment's value.
    fn add_bare(&mut self, text: &str, starts_word: bool, fields: &mut Fields, frame: &Frame, span: Span) {
        let sign = text.as_bytes().windows(2).position(|pair| pair == b"=~");
        let value_start = sign.filter(|at| value::is_identifier(&text[..*at])).map_or(0, |at| at + 1);
        let (lead, rest) = text.split_at(value_start);
        let Some(tilde) = rest.strip_prefix('~').filter(|_| starts_word) else {
            return self.add_quoted(text, fields);
        };
        let (user, rest) = tilde.split_at(tilde.find(['/', ':']).unwrap_or(tilde.len()));
        let home = match user {
            "" => self.scalar("HOME", frame, span),
            "+" => self.scalar("PWD", frame, span),
            "-" => self.scalar("OLDPWD", frame, span),
            "root" => Value::assembled("/root"),
            _ if value::is_identifier(&user.replace(['-', '.'], "_")) => Value::assembled(format!("/home/{user}")),
            _ => Value::assembled(format!("~{user}")),
        };
        self.add_quoted(&format!("{lead}{home}{rest}"), fields);
    }

    /// `path` with a leading `~`, as a tool's arguments may have it, expanded.
    pub fn with_home(&self, path: &str) -> Value {
        match path.strip_prefix('~').or_else(|| path.strip_prefix(HOME)) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                match self.setup.host.and_then(|host| host.home()) {
                    Some(home) => Value::assembled(format!("{home}{rest}")),
                    None => Value::assembled(format!("{HOME}{rest}")),
                }
            }
            _ => Value::assembled(path),
        }
    }

    fn add_quoted(&mut self, text: &str, fields: &mut Fields) {
        self.budget.grow(fields.current.get_or_insert_default(), text);
    }

    /// The result of an expansion, which is split unless it is quoted.
    pub fn add_value(&mut self, text: &str, quoting: Quoting, fields: &mut Fields, frame: &Frame, span: Span) {
        if quoting != Quoting::None || fields.whole {
            return self.add_quoted(text, fields);
        }
        let separators = self.scalar("IFS", frame, span);
        if !self.budget.spend_bytes(text.len() * (1 + separators.len() / 16)) {
            return;
        }
        for (index, piece) in text.split(|character| separators.contains(character)).enumerate() {
            if index > 0 {
                fields.end_field();
            }
            if !piece.is_empty() && self.budget.spend(1) {
                self.add_quoted(piece, fields);
            }
        }
    }

    /// The items of `"$@"` or `"${array[@]}"`, each a field of its own.
    pub fn add_items(&mut self, items: &[Value], quoting: Quoting, fields: &mut Fields, frame: &Frame, span: Span) {
        if items.is_empty() && fields.current.as_deref() == Some("") {
            fields.current = None;
        }
        self.budget.spend(items.len());
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                fields.end_field();
            }
            self.add_value(item, quoting, fields, frame, span);
        }
    }

    fn add_part(&mut self, part: &Part, fields: &mut Fields, frame: &Frame) {
        let text = match &part.kind {
            _ if self.budget.is_spent() => return,
            PartKind::Literal(text) => return self.add_quoted(text, fields),
            PartKind::Parameter(parameter) => {
                return self.nested(|interp| interp.add_parameter(parameter, part, fields, frame));
            }
            PartKind::Substitution(script) => self.substitute(script, Sink::FullPipe, frame),
            PartKind::EscapedSubstitution { text, script } => {
                let origin = Origin::Computed { parent: frame.source.clone(), at: part.span };
                let source = Rc::new(Source { text: text.to_string(), script: Script::default(), origin });
                self.substitute(script, Sink::FullPipe, &Frame { source, ..frame.clone() })
            }
            PartKind::ProcessSubstitution { writes, script } => {
                let fed = frame.with(|context| context.stdin = Stdin::fed(value::unknown()));
                let content = self.substitute(script, Sink::Pipe, if *writes { &fed } else { frame });
                let name = format!("/dev/fd/{}", 10 + self.recorder.new_name() % 54);

                self.world.write(&frame.context.machine, &name, Some(content));
                Value::assembled(name)
            }
            PartKind::Arithmetic(word) => {
                // It fails on a division by zero, or a value that is no number.
                self.act();
                self.arithmetic(word, frame);
                Value::assembled(WORD)
            }
            PartKind::Array(words) => {
                let items = self.nested(|interp| interp.expand_words(words, frame));
                let items: Vec<&str> = items.iter().map(|item| item.value.as_str()).collect();
                return self.add_quoted(&crate::interp::builtins::variables::pack_array(&items), fields);
            }
        };
        self.add_value(&text, part.quoting, fields, frame, part.span);
    }

    fn substitute(&mut self, script: &Script, sink: Sink, frame: &Frame) -> Value {
        self.act();
        let inner = frame.with(|context| (context.stdout, context.must_succeed) = (sink, false));
        let output = self.in_subshell(|interp| match lone_input(script) {
            Some(redirects) => interp
                .redirection(redirects, &inner)
                .frame
                .context
                .stdin
                .text()
                .map(Value::assembled)
                .unwrap_or_default(),
            None => interp.script(script, &inner),
        });
        Value::assembled(output.trim_end_matches('\n'))
    }

    /// Follows an arithmetic expression's reads and assignments, and returns its text.
    pub fn arithmetic(&mut self, word: &Word, frame: &Frame) -> Value {
        let text = self.nested(|interp| interp.expand_text(word, frame));
        self.arithmetic_text(&text, frame, word.span);
        text
    }

    pub fn arithmetic_text(&mut self, text: &str, frame: &Frame, span: Span) {
        self.refuse_code_in_subscript(text, frame, span);
        let is_name_part = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let mut rest = text;
        while let Some(start) = rest.find(is_name_part) {
            let (before, tail) = rest.split_at(start);
            let (name, after) = tail.split_at(tail.find(|character| !is_name_part(character)).unwrap_or(tail.len()));
            rest = after;
            if !value::is_identifier(name) || !self.budget.spend(1) {
                continue;
            }
            let after = after.trim_start();
            let is_replaced = after.starts_with('=') && !after.starts_with("==");
            let is_updated = ["++", "--", "+=", "-=", "*=", "/="].iter().any(|operator| after.starts_with(operator))
                || before.ends_with("++")
                || before.ends_with("--");
            if !is_replaced {
                let held = self.scalar(name, frame, span);
                self.refuse_code_in_subscript(&held, frame, span);
            }
            if is_replaced || is_updated {
                self.act();
                self.assign(name, Binding::one(Value::assembled(WORD)), frame, span);
            }
        }
    }

    /// bash runs a substitution that it finds in an array subscript, even one inside a variable's value.
    pub fn refuse_code_in_subscript(&mut self, text: &str, frame: &Frame, span: Span) {
        let subscript =
            text.split_once('[').filter(|(name, _)| name.ends_with(|last: char| last.is_alphanumeric() || last == '_'));
        if subscript.is_some_and(|(_, rest)| rest.contains("$(") || rest.contains('`')) {
            self.note(
                NoteKind::Unverifiable("a value hides a command in an array subscript".into()),
                frame,
                span,
                None,
            );
        }
    }
}

/// The text of a word that no expansion changes.
fn unexpanded(word: &Word) -> Option<&EcoString> {
    let [Part { kind: PartKind::Literal(text), quoting, .. }] = word.parts.as_slice() else { return None };
    let may_expand = || text != "{}" && text.bytes().any(|byte| matches!(byte, b'{' | b'~' | b'*' | b'?' | b'['));
    (*quoting != Quoting::None || !may_expand()).then_some(text)
}

/// The redirect of `$(<file)`.
fn lone_input(script: &Script) -> Option<&[crate::syntax::Redirect]> {
    let [item] = script.items.as_slice() else { return None };
    let [pipeline] = item.pipelines.as_slice() else { return None };
    let [command] = pipeline.stages.as_slice() else { return None };
    let is_bare = matches!(&command.kind, CommandKind::Simple { assignments, words } if assignments.is_empty() && words.is_empty());
    (is_bare && matches!(command.redirects.as_slice(), [only] if only.kind == RedirectKind::Read))
        .then_some(&command.redirects)
}
