//! A repaired plan, run in a shell per step, does exactly what the original does in one shell.
//!
//! Plans are generated from a seed and call only logging stand-ins in a scratch folder.
//! `PLANLINT_PLANS=10000` runs more of them, and `PLANLINT_SEED` says where to start.

mod generate;
mod session;
mod stage;

use planlint::{Checker, Executor, Settings, Verdict};

use self::generate::generate;
use self::session::Sessions;
use self::stage::Stage;

const EXECUTORS: [Executor; 4] = [Executor::Stateless, Executor::Stateless, Executor::Cwd, Executor::Aoss];

struct Tally {
    plans: u64,
    rewritten: u64,
    refused: u64,
}

/// Runs each generated plan as written and as `repair` gives it back, which is `None` for a refusal.
fn compare(is_plain: bool, mut repair: impl FnMut(&[String], Executor) -> Option<Vec<String>>) -> Tally {
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse::<u64>().unwrap());
    let (first, plans) = (number("PLANLINT_SEED", 0), number("PLANLINT_PLANS", 100));
    let (stage, mut tally, mut faults) = (Stage::new(), Tally { plans, rewritten: 0, refused: 0 }, Vec::new());
    for seed in first..first + plans {
        let executor = EXECUTORS[seed as usize % EXECUTORS.len()];
        let plan = generate(seed, executor, stage.root(), is_plain);
        let Some(repaired) = repair(&plan.written, executor) else {
            tally.refused += 1;
            println!("seed {seed}, {executor:?}, is refused: {:?}", plan.written);
            continue;
        };
        tally.rewritten += u64::from(repaired != plan.written);
        let (expected, actual) = (stage.run_in_one_shell(&plan.meant), stage.run_by_step(&repaired, executor));
        if expected != actual {
            let written = &plan.written;
            let difference =
                similar::TextDiff::from_lines(&expected, &actual).unified_diff().context_radius(0).to_string();
            let difference = difference.lines().take(12).collect::<Vec<_>>().join("\n");
            faults.push(format!("seed {seed}, {executor:?}\n{written:?}\nbecame {repaired:?}\n{difference}"));
        }
    }
    println!("{plans} plans: {} rewritten, {} refused, {} differ", tally.rewritten, tally.refused, faults.len());
    faults.sort_by_key(String::len);
    assert!(faults.is_empty(), "{}", faults[..faults.len().min(10)].join("\n\n"));
    assert!(tally.rewritten * 2 > plans, "too few plans needed a repair to prove anything");
    tally
}

#[test]
fn whole_plans_are_repaired_exactly_and_once() {
    let mut repaired_twice = Vec::new();
    let tally = compare(false, |steps, executor| {
        let mut settings = Settings::default();
        settings.executor = Some(executor);
        let checker = Checker::new(settings);
        let report = Some(checker.check_commands(steps)).filter(|report| report.verdict <= Verdict::Rewrite)?;
        let again = checker.check_commands(&report.commands);
        if (again.verdict, &again.commands) != (Verdict::Allow, &report.commands) {
            repaired_twice.push(format!("{executor:?} {steps:?}\n{:?}\n{:?}", report.commands, again.commands));
        }
        Some(report.commands)
    });
    assert!(repaired_twice.is_empty(), "{}", repaired_twice.join("\n\n"));
    assert!(tally.refused * 50 <= tally.plans, "refusing is no repair");
}

#[test]
fn steps_that_arrive_one_at_a_time_are_repaired_exactly() {
    let mut sessions = Sessions::default();
    let tally = compare(true, |steps, executor| sessions.repair(steps, executor));
    assert!(tally.refused * 10 <= tally.plans, "known values can be set again");
}
