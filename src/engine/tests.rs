//! Runs every example in `rules/` through the whole checker.

use std::collections::BTreeSet;

use clap::ValueEnum;
use regex::Regex;

use super::Checker;
use crate::catalog::{Catalog, ExampleSettings};
use crate::model::{Clock, Dimension, Executor, Gate, Hours, Moment, Report, Risk, Settings, TargetSet};

fn choice<T: ValueEnum>(name: &Option<String>) -> Option<T> {
    name.as_ref().map(|name| T::from_str(name, false).unwrap())
}

fn checker(with: &ExampleSettings) -> Checker {
    Checker::new(Settings {
        executor: choice(&with.executor),
        shell: choice(&with.shell).unwrap_or_default(),
        policy: choice(&with.policy).unwrap_or_default(),
        target: with.target.as_ref().map(|target| crate::Target::from_argument(target).unwrap()),
        input_format: choice(&with.input_format),
        one_call_per_turn: with.one_call_per_turn,
        protected_paths: with.protected_path.iter().cloned().collect(),
        gate: gate(with),
        ..Settings::default()
    })
}

/// It is always Monday.
fn gate(with: &ExampleSettings) -> Gate {
    let set = |kind: &String| {
        let hours = |wanted, text| Vec::from_iter((kind == wanted).then(|| Hours::parse(text).unwrap()));
        let places = vec![(Dimension::Host, vec!["*".to_owned()])];
        TargetSet { places, freezes: hours("freeze", "Mon"), windows: hours("window", "Tue"), ..TargetSet::default() }
    };
    Gate {
        sets: with.hours.iter().map(set).collect(),
        allow_lists: with.allow_program.iter().map(|program| vec![program.clone()]).collect(),
        clock: Some(Clock(std::sync::Arc::new(|| Moment { date: (2030, 1, 7), weekday: 0, minute: 0 }))),
        ..Gate::default()
    }
}

fn found(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.rule.as_str()).chain(report.error.as_deref()).collect()
}

#[test]
fn rule_examples_fire_stay_quiet_and_are_repaired() {
    let mut faults = Vec::new();
    // Those that need a machine run end to end.
    for (rule, notes) in Catalog::default().rules().filter(|(_, notes)| notes.with.files.is_empty()) {
        let mut checker = checker(&notes.with);
        // A rule of medium risk shows only where medium risk asks.
        if rule.risk == Some(Risk::Medium) && !notes.patterns.is_empty() {
            checker.settings.policy = crate::Policy::Production;
        }
        let check = |steps: &[String]| match notes.with.input_format {
            Some(_) => checker.check(steps.join("\n")),
            None => checker.check_commands(steps),
        };
        let mut fault = |what: &str, steps: &[String], report: &Report| {
            faults.push(format!(
                "{} {}: {what} {steps:?}: {:?} {:?}",
                notes.file,
                rule.id,
                found(report),
                report.commands
            ));
        };
        for (examples, should_fire) in [(&notes.fires, true), (&notes.quiet, false)] {
            for steps in examples {
                let report = check(steps);
                let is_wrong = match rule.id.as_str() {
                    "invalid-input" => report.error.is_some() != should_fire,
                    id => found(&report).contains(&id) != should_fire || report.error.is_some(),
                };
                if is_wrong {
                    fault(if should_fire { "misses" } else { "fires on" }, steps, &report);
                }
            }
        }
        for (before, after) in &notes.repairs {
            let steps: Vec<String> = before.lines().map(str::to_owned).collect();
            let report = check(&steps);
            let fix =
                report.findings.iter().find(|finding| finding.rule == rule.id).and_then(|finding| finding.fix.as_ref());
            let is_made = report.commands.join("\n") == *after && fix.is_some();
            if !is_made && fix.is_none_or(|fix| fix.result != *after) {
                fault(&format!("should give {after:?} for"), &steps, &report);
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn program_examples_have_their_risk() {
    let checker =
        Checker::new(Settings { executor: Some(Executor::Human), fixes: crate::Fixes::None, ..Settings::default() });
    let mut faults = Vec::new();
    for (_, notes) in Catalog::default().programs() {
        let expected = [
            (&notes.reads, Risk::Low..=Risk::Low),
            (&notes.changes, Risk::Medium..=Risk::Medium),
            (&notes.stops, Risk::High..=Risk::Critical),
        ];
        for (examples, risks) in expected {
            for steps in examples {
                let report = checker.check_commands(steps);
                if !risks.contains(&report.risk_level) || report.error.is_some() {
                    faults.push(format!(
                        "{}: {steps:?} is {:?}, not {:?}: {:?}",
                        notes.file,
                        report.risk_level,
                        risks.start(),
                        found(&report)
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}

/// Some aliases are no more than relatives, of which the distributions' own facts differ.
const FACTS_OF_ONE_NAME: [&str; 2] = ["wrong-package-manager", "program-not-installed"];

#[test]
fn every_example_gets_the_same_verdict_under_every_alias() {
    let catalog = Catalog::default();
    let of_rules = catalog.rules().filter(|(_, notes)| notes.with.input_format.is_none()).flat_map(|(_, notes)| {
        let repaired = notes.repairs.iter().map(|(before, _)| before.lines().map(str::to_owned).collect()).collect();
        [notes.fires, notes.quiet, repaired].concat().into_iter().map(move |steps| (steps, notes.with.clone()))
    });
    let of_programs = catalog.programs().flat_map(|(_, notes)| [notes.reads, notes.changes, notes.stops].concat());
    let (mut compared, mut faults) = (0, Vec::new());
    for (steps, with) in of_rules.chain(of_programs.map(|steps| (steps, ExampleSettings::default()))) {
        let checker = checker(&with);
        let report = checker.check_commands(&steps);
        let names: BTreeSet<&String> =
            report.steps.iter().flat_map(|step| &step.calls).map(|call| &call.argv[0]).collect();
        for name in names {
            let word = Regex::new(&format!(r"(^|[ (]){}($| )", regex::escape(name))).unwrap();
            // Where the name stands twice, one of them may be an argument.
            if steps.iter().map(|step| step.matches(name.as_str()).count()).sum::<usize>() != 1 {
                continue;
            }
            // An applet of busybox and a module of Python have the one name that their carrier knows.
            if steps
                .iter()
                .any(|step| ["busybox", "-m"].iter().any(|before| step.contains(&format!("{before} {name}"))))
            {
                continue;
            }
            for alias in catalog.program(name).iter().flat_map(|program| program.names()).filter(|it| !it.contains('*'))
            {
                let renamed: Vec<_> = steps.iter().map(|step| word.replace(step, format!("${{1}}{alias}$2"))).collect();
                let other = checker.check_commands(&renamed);
                let is_special = found(&report).iter().chain(&found(&other)).any(|id| FACTS_OF_ONE_NAME.contains(id));
                compared += 1;
                if (other.verdict, other.risk_level) != (report.verdict, report.risk_level) && !is_special {
                    faults.push(format!("{renamed:?} is {:?}, and {:?} with {name}", other.verdict, report.verdict));
                }
            }
        }
    }
    assert!(compared > 5000, "{compared}");
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
}
