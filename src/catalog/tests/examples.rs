//! Checks the built-in entries against their own examples, as far as that needs no shell.

use std::collections::BTreeSet;

use crate::catalog::{Catalog, Example, Rule, Wait};

/// The words of an example that is one simple command, less a leading `sudo`.
fn simple_command(example: &Example) -> Option<Vec<String>> {
    let [command] = example.as_slice() else { return None };
    if command.contains(['|', '&', ';', '<', '>', '(', '$', '`', '\n', '{']) {
        return None;
    }
    let mut words = shell_words::split(command).ok()?;
    if words.first()? == "sudo" && !words.get(1)?.starts_with('-') {
        words.remove(0);
    }
    (!words[0].contains(['=', '/'])).then_some(words)
}

#[test]
fn examples_of_programs_are_read() {
    let catalog = Catalog::default();
    let mut faults = Vec::new();
    for (program, notes) in catalog.programs() {
        for words in [&notes.reads, &notes.changes, &notes.stops].into_iter().flatten().filter_map(simple_command) {
            if catalog.read(&words[0], &words[1..]).is_none() {
                faults.push(format!("{}: {}: no entry reads `{}`", notes.file, program.name, words.join(" ")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn firing_examples_match_their_rule() {
    let catalog = Catalog::default();
    let mut faults = Vec::new();
    for (rule, notes) in catalog.rules().filter(|(_, notes)| notes.with.input_format.is_none()) {
        let programs: Vec<_> = notes.programs.iter().filter_map(|name| catalog.program(name)).collect();
        let repaired: Vec<Example> = notes.repairs.iter().map(|(before, _)| vec![before.clone()]).collect();
        for words in notes.fires.iter().chain(&repaired).filter_map(simple_command) {
            // An example that reaches the program through a wrapper is left to the tests of the whole checker.
            let Some(reading) = catalog.read(&words[0], &words[1..]) else { continue };
            let is_direct = programs.iter().any(|program| std::ptr::eq(*program, reading.program));
            if is_direct && !reading.matches.iter().any(|found| found.rule.id == rule.id) {
                faults.push(format!("{}: {} does not match `{}`", notes.file, rule.id, words.join(" ")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn programs_that_rules_name_are_described() {
    let catalog = Catalog::default();
    let mut faults = Vec::new();
    for (rule, notes) in catalog.rules() {
        let undescribed = notes.programs.iter().filter(|name| catalog.program(name).is_none());
        faults.extend(undescribed.map(|name| format!("{}: {}: `{name}` is not described", notes.file, rule.id)));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn rules_that_stop_a_command_say_what_is_safer() {
    let catalog = Catalog::default();
    let stops =
        |rule: &Rule| rule.risk.is_some() || rule.fix.is_none() && !matches!(rule.waits, None | Some(Wait::Server));
    let rules = catalog.rules().filter(|(rule, notes)| !notes.patterns.is_empty() && stops(rule));
    let silent: Vec<_> = rules.filter(|(rule, _)| rule.safer.is_empty()).map(|(rule, _)| &rule.id).collect();
    assert!(silent.is_empty(), "{silent:?}");
}

/// Entries are counted, so an alias adds nothing.
#[test]
fn at_least_400_programs_are_described() {
    let count = Catalog::default().programs().count();
    println!("described: {count}");
    assert!(count >= 400);
}

#[test]
fn at_least_120_programs_have_a_rule_for_a_hang() {
    let catalog = Catalog::default();
    let names = catalog.rules().filter(|(rule, _)| rule.waits.is_some()).flat_map(|(_, notes)| notes.programs);
    let programs: BTreeSet<_> = names.filter_map(|name| Some(&catalog.program(&name)?.name)).collect();
    println!("with a rule for a hang: {}", programs.len());
    assert!(programs.len() >= 120);
}
