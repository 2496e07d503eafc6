//! `planlint rules --test`: runs the examples in a team's own rules and settings. No command is run.

use std::path::Path;
use std::sync::Arc;

use crate::catalog::{Example, RuleNotes};
use crate::config::{Configuration, Flags, Mode, SettingsError};
use crate::engine::Checker;
use crate::model::{Clock, Report, Risk, Verdict};
use crate::report::printable;

#[derive(Default)]
pub struct Results {
    pub count: usize,
    pub failures: Vec<String>,
}

impl Results {
    fn expect(&mut self, holds: bool, file: &str, steps: &[String], wanted: &str, report: &Report) {
        self.count += 1;
        if !holds {
            let verdict = format!("{:?} ({:?} risk)", report.verdict, report.risk_level).to_lowercase();
            let rules: String = report
                .findings
                .iter()
                .map(|it| it.rule.as_str())
                .chain(report.error.as_deref())
                .map(|it| format!(" [{it}]"))
                .collect();
            let failure = format!("{file}: `{}` should {wanted}, and gets {verdict}{rules}", steps.join("`, `"));
            self.failures.push(printable(&failure).into_owned());
        }
    }
}

/// Examples are checked without the machine and without a clock, so that they give the same result everywhere.
pub fn run(flags: &Flags) -> Result<Results, SettingsError> {
    let load = |flags: &Flags| {
        let mut configuration = Configuration::load(flags, Path::new("."), Mode::Linting)?;
        configuration.settings.gate.clock = None;
        Ok::<_, SettingsError>(configuration)
    };
    let (configuration, mut results) = (load(flags)?, Results::default());
    let checker = configuration.checker()?;
    for (rule, notes) in checker.catalog().users_rules() {
        let mut own = load(flags)?;
        apply(notes, &mut own).map_err(|message| {
            SettingsError::of_file(Path::new(&notes.file), format_args!("{}: {message}", rule.id))
        })?;
        if rule.risk == Some(Risk::Medium) {
            own.settings.policy = own.settings.policy.max(crate::Policy::Production);
        }
        test_rule(&own.checker()?, &rule.id, notes, &mut results);
    }
    for (_, notes) in checker.catalog().users_programs() {
        let kinds = [
            (&notes.reads, Risk::Low..=Risk::Low, "be low"),
            (&notes.changes, Risk::Medium..=Risk::Medium, "be medium"),
            (&notes.stops, Risk::High..=Risk::Critical, "be high"),
        ];
        for (examples, risks, wanted) in kinds {
            for steps in examples {
                let report = checker.check_commands(steps);
                results.expect(
                    risks.contains(&report.risk_level) && report.error.is_none(),
                    &notes.file,
                    steps,
                    wanted,
                    &report,
                );
            }
        }
    }
    for (layer, test) in
        configuration.layers.iter().flat_map(|layer| layer.file.tests.iter().map(move |test| (layer, test)))
    {
        let mut own = load(&Flags { role: test.role.clone().or(flags.role.clone()), ..flags.clone() })?;
        own.settings.gate.clock = test.at.as_ref().map(|at| at.0).map(|now| Clock(Arc::new(move || now)));
        let (checker, file) = (own.checker()?, layer.path.display().to_string());
        let kinds = [
            (&test.allow, Verdict::Allow..=Verdict::Rewrite, "run"),
            (&test.ask, Verdict::Ask..=Verdict::Ask, "ask"),
            (&test.deny, Verdict::Deny..=Verdict::Deny, "be denied"),
        ];
        for (examples, verdicts, wanted) in kinds {
            for steps in examples {
                let report = checker.check_commands(&steps.0);
                results.expect(verdicts.contains(&report.verdict), &file, &steps.0, wanted, &report);
            }
        }
    }
    Ok(results)
}

/// Takes a rule's `with` table.
fn apply(notes: &RuleNotes, configuration: &mut Configuration) -> Result<(), String> {
    fn choice<T: clap::ValueEnum>(name: &Option<String>) -> Result<Option<T>, String> {
        name.as_ref().map(|name| T::from_str(name, false)).transpose()
    }
    let (with, settings) = (&notes.with, &mut configuration.settings);
    settings.executor = choice(&with.executor)?.or(settings.executor);
    settings.shell = choice(&with.shell)?.unwrap_or(settings.shell);
    settings.policy = choice(&with.policy)?.unwrap_or(settings.policy);
    settings.input_format = choice(&with.input_format)?;
    settings.protected_paths.extend(with.protected_path.clone());
    if let Some(target) = &with.target {
        settings.target = Some(target.parse().map_err(|error: crate::ParseTargetError| error.to_string())?);
    }
    Ok(())
}

fn test_rule(checker: &Checker, id: &str, notes: &RuleNotes, results: &mut Results) {
    let check = |steps: &Example| match notes.with.input_format {
        Some(_) => checker.check(steps.join("\n")),
        None => checker.check_commands(steps),
    };
    for (examples, should_fire) in [(&notes.fires, true), (&notes.quiet, false)] {
        for steps in examples {
            let report = check(steps);
            let fires = report.findings.iter().any(|finding| finding.rule == id);
            let wanted = format!("{}fire `{id}`", if should_fire { "" } else { "not " });
            results.expect(fires == should_fire && report.error.is_none(), &notes.file, steps, &wanted, &report);
        }
    }
    for (before, after) in &notes.repairs {
        let steps: Example = before.lines().map(str::to_owned).collect();
        let report = check(&steps);
        let fix = report.findings.iter().find(|finding| finding.rule == id).and_then(|finding| finding.fix.as_ref());
        let is_made = fix.is_some_and(|fix| fix.result == *after || report.commands.join("\n") == *after);
        results.expect(is_made, &notes.file, &steps, &format!("become `{after}`"), &report);
    }
}
