//! Explicit rules, prerequisites, includes and plain variables. Functions are unknown, and pattern rules are left out.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{Line, MOST_BYTES, TooLarge, in_order};
use crate::model::value::{UNKNOWN, UNKNOWN_TEXT};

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
    /// Each with whether it stands under a condition.
    recipe: Vec<(String, bool)>,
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
    /// `None` once it has run out.
    room: Cell<Option<usize>>,
}

/// `words` are the goals and the assignments of the command line.
pub fn lines<'f>(text: &str, words: &[&'f str], folder: &'f dyn Folder) -> Result<Vec<Line>, TooLarge> {
    let built_in =
        [("MAKE", "make"), ("RM", "rm -f"), ("CURDIR", folder.path()), ("PWD", folder.path()), ("HOME", "$$HOME")];
    let mut file = Makefile {
        folder,
        variables: built_in.into_iter().map(|(name, text)| (name.to_owned(), text.to_owned())).collect(),
        given: words.iter().filter_map(|word| word.split_once('=')).collect(),
        rules: Vec::new(),
        by_target: FxHashMap::default(),
        first_target: None,
        includes: 0,
        room: Cell::new(Some(MOST_BYTES)),
    };
    file.read(text);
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
            .map(|(text, is_conditional)| Line {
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
    file.room.get().map(|_| lines).ok_or(TooLarge)
}

/// Lines, with those that end in a backslash joined to the next.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in text.lines() {
        match lines.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(' ');
                last.push_str(line.trim_start());
            }
            None => lines.push(line.to_owned()),
        }
    }
    lines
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

impl Makefile<'_> {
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
        let (mut conditions, mut in_definition, mut in_rule) = (0_usize, false, false);
        for line in logical_lines(text) {
            if let Some(command) = line.strip_prefix('\t').filter(|_| in_rule && !in_definition) {
                self.rules
                    .last_mut()
                    .into_iter()
                    .for_each(|rule| rule.recipe.push((command.to_owned(), conditions > 0)));
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (word, rest) = line.split_once([' ', '\t', '(']).unwrap_or((line, ""));
            match word {
                "define" | "endef" => in_definition = word == "define",
                _ if in_definition => {}
                "" | "else" => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => conditions += 1,
                "endif" => conditions = conditions.saturating_sub(1),
                "include" | "-include" | "sinclude" => {
                    in_rule = false;
                    self.include(rest);
                }
                _ => in_rule = self.statement(line, conditions > 0),
            }
        }
    }

    fn include(&mut self, names: &str) {
        for name in self.expand(names, &[], 0).split_whitespace() {
            if self.includes < MOST_INCLUDES
                && let Some(text) = self.folder.read(name)
            {
                self.includes += 1;
                self.read(&text);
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
        let (needs, command) = find_outside(rest, &[';']).map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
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
        let recipe = (!command.is_empty()).then(|| (command.to_owned(), is_conditional)).into_iter().collect();
        self.rules.push(Rule { needs, recipe });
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
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let name;
            (name, rest) = match after.chars().next() {
                Some('(' | '{') => {
                    let inside = &after[1..];
                    find_outside(inside, &[')', '}']).map_or((inside, ""), |end| (&inside[..end], &inside[end + 1..]))
                }
                first => after.split_at(first.map_or(0, char::len_utf8)),
            };
            let own = automatic.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
            match own.or(self.given.get(name).copied()).or(self.variables.get(name).map(String::as_str)) {
                _ if name == "$" => expanded.push('$'),
                Some(text) => expanded.push_str(&self.expand(text, automatic, depth + 1)),
                None => expanded.push(UNKNOWN),
            }
        }
        expanded + rest
    }
}
