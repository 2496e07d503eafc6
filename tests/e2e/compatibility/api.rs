//! A program that uses every item of release 0.1.0's Rust API. If it stops compiling, so do users' programs.

use std::error::Error;
use std::fmt::Debug;

use planlint::{
    CallReport, Checker, Effect, Executor, FindingReport, FixKind, FixReport, Fixes, ParseTargetError, Policy, Report,
    Risk, Settings, Severity, Shell, StepReport, Target, Verdict,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

fn is_shared<T: Send + Sync + Debug>() {}
fn is_report<T: Clone + Debug + Serialize + Send + Sync>() {}
fn is_choice<T: Copy + Debug + Eq + Serialize + DeserializeOwned>(_: &[T]) {}
fn is_scale<T: Copy + Debug + Ord + Serialize>(rising: &[T]) {
    assert!(rising.is_sorted(), "{rising:?}");
}

/// These four may be matched with no wildcard, so they can have no new variant.
fn names(verdict: Verdict, risk: Risk, severity: Severity, kind: FixKind) -> [&'static str; 4] {
    [
        match verdict {
            Verdict::Allow | Verdict::Rewrite => "runs",
            Verdict::Ask | Verdict::Deny | Verdict::Invalid => "stops",
        },
        match risk {
            Risk::Low | Risk::Medium => "mild",
            Risk::High | Risk::Critical => "grave",
        },
        match severity {
            Severity::Warning => "warns",
            Severity::Approval | Severity::Error => "counts",
        },
        match kind {
            FixKind::Exact | FixKind::Repair => "made",
            FixKind::Suggestion => "offered",
        },
    ]
}

#[test]
fn the_types_keep_their_traits_and_variants() {
    use Effect::*;
    is_shared::<(Checker, Settings, Target, ParseTargetError)>();
    is_report::<(Report, StepReport, CallReport, FindingReport, FixReport)>();
    is_choice(&[Executor::Stateless, Executor::Aoss, Executor::Cwd, Executor::Persistent, Executor::Human]);
    is_choice(&[Shell::default(), Shell::Bash, Shell::Sh]);
    is_choice(&[(Policy::default(), Fixes::default(), Risk::default(), FixKind::default(), Severity::Error, Read)]);
    is_scale(&[Policy::Default, Policy::Production]);
    is_scale(&[Fixes::None, Fixes::Exact, Fixes::Repair]);
    is_scale(&[Verdict::Allow, Verdict::Rewrite, Verdict::Ask, Verdict::Deny, Verdict::Invalid]);
    is_scale(&[Risk::Low, Risk::Medium, Risk::High, Risk::Critical]);
    is_scale(&[Severity::Warning, Severity::Approval, Severity::Error]);
    is_scale(&[FixKind::Exact, FixKind::Repair, FixKind::Suggestion]);
    is_scale(&[
        Read,
        Write,
        Delete,
        Permissions,
        Install,
        Uninstall,
        Start,
        Stop,
        Restart,
        Scale,
        Apply,
        Execute,
        Download,
        Send,
    ]);
}

#[test]
fn a_program_of_that_release_gets_its_report() -> Result<(), Box<dyn Error>> {
    let target: Target = "ubuntu:24.04".parse::<Target>()?;
    assert_eq!(serde_json::from_value::<Target>(target.to_string().into())?, target.clone());
    assert!(
        !"plan9"
            .parse::<Target>()
            .map_or_else(|error: ParseTargetError| error.to_string(), |_| String::new())
            .is_empty()
    );

    let mut settings = Settings::default();
    (settings.executor, settings.shell, settings.policy) = (Some(Executor::Stateless), Shell::Bash, Policy::Default);
    (settings.target, settings.fixes, settings.require_contract) = (Some(target), Fixes::Repair, false);
    let checker = Checker::new(settings.clone());
    assert_eq!(checker.check(b"[").verdict, Verdict::Invalid);

    let report = checker.check_commands(&["cd app".to_owned(), "make".to_owned()]);
    let Report { schema, path, verdict, risk_level, requires_human_approval, blocked_by_policy, .. } = report.clone();
    let _: (u32, String, bool, bool) = (schema, path, requires_human_approval, blocked_by_policy);
    let Report { commands, origins, mut steps, mut findings, error, .. } = report;
    assert_eq!((commands, origins, error), (vec!["(cd app && make)".to_owned()], vec![vec![1_usize]], None::<String>));

    let StepReport { index, command, verdict: of_step, risk_level: risk_of_step, mut calls, .. } = steps.remove(1);
    assert_eq!((index, command, of_step, risk_of_step), (1_usize, "make".to_owned(), Verdict::Rewrite, Risk::Medium));
    let CallReport { argv, known, effects, .. } = calls.remove(0);
    assert_eq!((argv, known, effects), (vec!["make".to_owned()], true, vec![Effect::Execute]));

    let FindingReport { rule, severity, step, line, column, message, help, fix, .. } = findings.remove(0);
    let _: (usize, usize, String, String) = (line, column, message, help);
    assert_eq!((rule, step), ("lost-directory".to_owned(), Some(0_usize)));
    let FixReport { kind, applied, result, .. } = fix.ok_or("no fix")?;
    assert_eq!((applied, result), (true, "(cd app && make)".to_owned()));
    assert_eq!(names(verdict, risk_level, severity, kind), ["runs", "mild", "counts", "made"]);
    Ok(())
}
