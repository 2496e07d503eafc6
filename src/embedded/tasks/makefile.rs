//! Explicit rules, prerequisites, includes and plain variables. Functions are unknown, and no goal leads to a pattern
//! rule.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{Line, MOST_BYTES, Recipe, Recipes, Unread, Written, in_order, joined, logical_lines};
use crate::model::Span;
use crate::model::value::UNKNOWN_TEXT;

const MOST_INCLUDES: usize = 32;
/// Of variables inside variables.
const MOST_DEPTH: usize = 16;

/// The folder that make runs in.
pub trait Folder {
    fn path(&self) -> &str;
    fn read(&self, name: &str) -> Option<String>;
    fn has(&self, name: &str) -> bool;
}

#[derive(Default)]
struct Rule {
    needs: Vec<String>,
    recipe: Vec<Command>,
}

struct Command {
    text: String,
    /// In the file that holds it.
    span: Span,
    is_conditional: bool,
}

struct Makefile<'f> {
    folder: &'f dyn Folder,
    variables: FxHashMap<String, String>,
    /// From the command line. No assignment changes them.
    given: FxHashMap<&'f str, &'f str>,
    rules: Vec<Rule>,
    by_target: FxHashMap<String, Vec<usize>>,
    first_target: Option<String>,
    includes: usize,
    /// It includes a file that could not be read.
    misses_file: bool,
    strays: Vec<Span>,
    /// `None` once it has run out.
    room: Cell<Option<usize>>,
}

/// `words` are the goals and the assignments of the command line.
pub fn lines<'f>(text: &str, words: &[&'f str], folder: &'f dyn Folder) -> Result<Vec<Line>, Unread> {
    let file = Makefile::of(text, words, folder);
    // The number after `-j` is no goal.
    let named = words.iter().filter(|word| !word.contains('=') && word.parse::<u32>().is_err());
    let mut goals: Vec<String> = named.map(|goal| (*goal).to_owned()).collect();
    if goals.is_empty() {
        goals.extend(file.variables.get(".DEFAULT_GOAL").or(file.first_target.as_ref()).cloned());
    }
    let phony = file.needs_of(".PHONY");
    let mut lines = Vec::new();
    for target in in_order(goals, |goal| file.needs_of(goal)) {
        let mut recipe = file.rules_of(&target).flat_map(|rule| &rule.recipe).peekable();
        let is_file =
            recipe.peek().is_some() && file.spend(phony.len()) && !phony.contains(&target) && folder.has(&target);
        let needs = file.needs_of(&target);
        if is_file && needs.is_empty() {
            continue;
        }
        let automatic =
            [("@", target.as_str()), ("<", needs.first().map_or("", String::as_str)), ("^", &needs.join(" "))];
        let mut own: Vec<Line> = recipe
            .map(|Command { text, is_conditional, .. }| Line {
                text: file.expand(text, &automatic, 0).trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned(),
                is_optional: is_file || *is_conditional,
            })
            .collect();
        if file.by_target.contains_key(".ONESHELL") && !own.is_empty() {
            let text = own.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
            own = vec![Line { text, is_optional: own.iter().any(|line| line.is_optional) }];
        }
        lines.extend(own);
    }
    file.room.get().map(|_| lines).ok_or(Unread::TooLarge)
}

/// The recipes of `text` alone, pattern rules too. What it includes is not read.
pub fn recipes(text: &str) -> Result<Recipes, Unread> {
    let file = Makefile::of(text, &[], &Nowhere);
    let written = |command: &Command| {
        let placed = |(own, name): (Span, &str)| {
            (Span::new(command.span.start + own.start, command.span.start + own.end), file.value(name, &[], 0))
        };
        Written { span: command.span, references: references(command.span.of(text)).map(placed).collect() }
    };
    let is_one_shell = file.by_target.contains_key(".ONESHELL");
    let recipe =
        |rule: &Rule| Recipe { lines: rule.recipe.iter().map(written).collect(), is_one_shell, interpreter: None };
    let all = file.rules.iter().map(recipe).collect();
    let shell = (file.variables.contains_key("SHELL") || file.misses_file).then(|| file.value("SHELL", &[], 0));
    file.room.get().map(|_| Recipes { all, shell, strays: file.strays }).ok_or(Unread::TooLarge)
}

struct Nowhere;

impl Folder for Nowhere {
    fn path(&self) -> &str {
        UNKNOWN_TEXT
    }

    fn read(&self, _: &str) -> Option<String> {
        None
    }

    fn has(&self, _: &str) -> bool {
        false
    }
}

/// Each `$(NAME)`, `${NAME}` or `$N` in `text`, with the name.
fn references(text: &str) -> impl Iterator<Item = (Span, &str)> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (_, after) = rest.split_once('$')?;
        let name;
        (name, rest) = match after.chars().next() {
            Some('(' | '{') => {
                let inside = &after[1..];
                find_outside(inside, &[')', '}']).map_or((inside, ""), |end| (&inside[..end], &inside[end + 1..]))
            }
            first => after.split_at(first.map_or(0, char::len_utf8)),
        };
        Some((Span::new(text.len() - after.len() - 1, text.len() - rest.len()), name))
    })
}

/// Where the first of `signs` stands outside brackets.
fn find_outside(text: &str, signs: &[char]) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|character| {
        let is_found = depth == 0 && signs.contains(&character);
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_found
    })
}

fn is_directive(word: &str) -> bool {
    ["export", "unexport", "override", "private", "vpath", "undefine", "load"].contains(&word) || word.starts_with('$')
}

/// Whether a line is nothing that make knows, as a command is that lacks its tab.
fn is_command(word: &str, line: &str) -> bool {
    !is_directive(word) && find_outside(line, &[':', '=']).is_none()
}

/// Whether it is a command with a `:` or `=` inside an argument, such as `curl https://…`. make takes it for a rule
/// or an assignment.
fn is_misread_command(word: &str, line: &str) -> bool {
    let Some((before, rest)) = find_outside(line, &[':', '=']).map(|at| line.split_at(at)) else { return false };
    let is_inside_word = !before.trim_end_matches(['+', '?', '!']).ends_with([' ', '\t'])
        && rest.trim_start_matches([':', '=']).starts_with(|next: char| !next.is_whitespace());
    !is_directive(word) && is_inside_word && before.contains([' ', '\t'])
}

impl<'f> Makefile<'f> {
    fn of(text: &str, words: &[&'f str], folder: &'f dyn Folder) -> Self {
        let built_in =
            [("MAKE", "make"), ("RM", "rm -f"), ("CURDIR", folder.path()), ("PWD", folder.path()), ("HOME", "$$HOME")];
        let mut file = Self {
            folder,
            variables: built_in.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
            given: words.iter().filter_map(|word| word.split_once('=')).collect(),
            rules: Vec::new(),
            by_target: FxHashMap::default(),
            first_target: None,
            includes: 0,
            misses_file: false,
            strays: Vec::new(),
            room: Cell::new(Some(MOST_BYTES)),
        };
        file.read(text);
        file
    }

    fn spend(&self, bytes: usize) -> bool {
        self.room.set(self.room.get().and_then(|room| room.checked_sub(bytes + 1)));
        self.room.get().is_some()
    }

    fn rules_of(&self, target: &str) -> impl Iterator<Item = &Rule> {
        self.by_target.get(target).into_iter().flatten().filter_map(|index| self.rules.get(*index))
    }

    fn needs_of(&self, target: &str) -> Vec<String> {
        let needs = self.rules_of(target).flat_map(|rule| &rule.needs);
        needs.take_while(|need| self.spend(need.len())).cloned().collect()
    }

    fn read(&mut self, text: &str) {
        let (mut conditions, mut definition, mut in_rule) = (0_usize, None, false);
        for span in logical_lines(text) {
            let line = joined(span.of(text));
            let prefix = self.variables.get(".RECIPEPREFIX").and_then(|text| text.chars().next()).unwrap_or('\t');
            if line.starts_with(prefix) && in_rule && definition.is_none() {
                self.add_command(text, Span::new(span.start + prefix.len_utf8(), span.end), conditions > 0);
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (word, rest) = line.split_once([' ', '\t', '(']).unwrap_or((line, ""));
            let is_indented = in_rule && span.of(text).starts_with(' ');
            match word {
                "define" | "endef" => definition = (word == "define").then_some(span),
                "override" | "export" if rest.starts_with("define ") => definition = Some(span),
                _ if definition.is_some() => {}
                "" | "else" => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => conditions += 1,
                "endif" => conditions = conditions.saturating_sub(1),
                "include" | "-include" | "sinclude" => {
                    in_rule = false;
                    self.include(rest);
                }
                _ if is_indented && is_command(word, line) => self.strays.push(span),
                _ => {
                    self.strays.extend((is_indented && is_misread_command(word, line)).then_some(span));
                    in_rule = self.statement(line, conditions > 0);
                    if let Some(at) = find_outside(span.of(text), &[';', '#']).filter(|_| in_rule)
                        && span.of(text)[at..].starts_with(';')
                    {
                        self.add_command(text, Span::new(span.start + at + 1, span.end), conditions > 0);
                    }
                }
            }
        }
        self.strays.extend(definition);
    }

    fn add_command(&mut self, text: &str, span: Span, is_conditional: bool) {
        if let Some(rule) = self.rules.last_mut().filter(|_| !span.is_empty()) {
            rule.recipe.push(Command { text: joined(span.of(text)), span, is_conditional });
        }
    }

    fn include(&mut self, names: &str) {
        for name in self.expand(names, &[], 0).split_whitespace() {
            if self.includes < MOST_INCLUDES
                && let Some(text) = self.folder.read(name)
            {
                self.includes += 1;
                self.read(&text);
            } else {
                self.misses_file = true;
            }
        }
    }

    /// Says whether the line begins a rule.
    fn statement(&mut self, line: &str, is_conditional: bool) -> bool {
        let Some((head, rest)) = find_outside(line, &[':', '=']).map(|at| line.split_at(at)) else { return false };
        if let Some(text) = rest.trim_start_matches(':').strip_prefix('=') {
            let text =
                if rest.starts_with(':') { self.expand(text, &[], 0).replace('$', "$$") } else { text.to_owned() };
            self.assign(head, text.trim(), is_conditional);
            return false;
        }
        let rest = rest.trim_start_matches(':');
        let needs = find_outside(rest, &[';']).map_or(rest, |at| &rest[..at]);
        if let Some(at) = find_outside(needs, &['=']) {
            // The variable has this value for some targets only.
            self.assign(needs[..at].trim_end_matches([':', '?', '+']), UNKNOWN_TEXT, true);
            return false;
        }
        for target in self.expand(head, &[], 0).split_whitespace() {
            if self.first_target.is_none() && !target.starts_with('.') && !target.contains('%') {
                self.first_target = Some(target.to_owned());
            }
            self.by_target.entry(target.to_owned()).or_default().push(self.rules.len());
        }
        let needs =
            self.expand(needs, &[], 0).split_whitespace().filter(|need| *need != "|").map(str::to_owned).collect();
        self.rules.push(Rule { needs, recipe: Vec::new() });
        true
    }

    /// `head` is all that stands before the `=`.
    fn assign(&mut self, head: &str, text: &str, is_conditional: bool) {
        let name = head.trim_end_matches(['?', '+', '!']).split_whitespace().last().unwrap_or_default();
        let text = match (head.chars().last(), self.variables.get(name)) {
            (Some('?'), Some(_)) => return,
            (Some('+'), Some(old)) if self.spend(old.len()) => format!("{old} {text}"),
            (Some('!'), _) => UNKNOWN_TEXT.to_owned(),
            (_, Some(old)) if is_conditional && old != text => UNKNOWN_TEXT.to_owned(),
            _ => text.to_owned(),
        };
        self.variables.insert(name.to_owned(), text);
    }

    fn expand(&self, text: &str, automatic: &[(&str, &str)], depth: usize) -> String {
        if depth > MOST_DEPTH || !self.spend(text.len()) {
            return UNKNOWN_TEXT.to_owned();
        }
        let (mut expanded, mut copied) = (String::new(), 0);
        for (span, name) in references(text) {
            expanded.extend([&text[copied..span.start], &self.value(name, automatic, depth)]);
            copied = span.end;
        }
        expanded + &text[copied..]
    }

    fn value(&self, name: &str, automatic: &[(&str, &str)], depth: usize) -> String {
        let own = automatic.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
        match own.or(self.given.get(name).copied()).or(self.variables.get(name).map(String::as_str)) {
            _ if name == "$" => "$".to_owned(),
            Some(text) => self.expand(text, automatic, depth + 1),
            None if ["info ", "warning ", "error "].iter().any(|function| name.starts_with(function)) => String::new(),
            None => UNKNOWN_TEXT.to_owned(),
        }
    }
}
